"""Graph isomorphism layers (Xu et al., 2019), on plain torch or on DGL with the same weights."""

import os
from typing import Any, Literal

import torch
from torch import Tensor, nn

from dred.support.errors import DredError, first_line
from dred.support.host import kept_variables

Backend = Literal["torch", "dgl"]


def import_dgl() -> Any:
    try:
        with kept_variables("DGLBACKEND"):
            os.environ.setdefault("DGLBACKEND", "pytorch")
            import dgl
    except ImportError as error:
        raise DredError(
            f"this needs DGL ({first_line(error)}): pip install dgl==1.1.3, on Python 3.11"
        ) from error
    return dgl


class TorchGINConv(nn.Module):
    """apply_func((1 + eps) * a node's features + the sum of its neighbours'). Named as in DGL."""

    def __init__(self, apply_func: nn.Module):
        super().__init__()
        self.eps = nn.Parameter(torch.zeros(1))
        self.apply_func = apply_func

    def forward(self, graph: tuple[Tensor, Tensor], features: Tensor) -> Tensor:
        sources, targets = graph
        summed = ((1 + self.eps) * features).index_add(
            0, targets, features.index_select(0, sources)
        )
        out: Tensor = self.apply_func(summed)
        return out


class GIN(nn.Module):
    """Gives each node its input features joined with every layer's output."""

    def __init__(self, inputs: int, width: int, layers: int, backend: Backend):
        super().__init__()
        self.backend = backend
        self.outputs = inputs + layers * width
        self.layers = nn.ModuleList(
            self._layer(width if i else inputs, width) for i in range(layers)
        )

    def _layer(self, inputs: int, width: int) -> nn.Module:
        mlp = nn.Sequential(
            *(nn.Linear(inputs, width, bias=False), nn.BatchNorm1d(width), nn.ReLU()),
            *(nn.Linear(width, width, bias=False), nn.BatchNorm1d(width), nn.ReLU()),
            *(nn.BatchNorm1d(width), nn.ReLU()),
        )
        if self.backend == "torch":
            return TorchGINConv(mlp)
        layer: nn.Module = import_dgl().nn.GINConv(mlp, "sum", learn_eps=True)
        return layer

    def forward(self, sources: Tensor, targets: Tensor, features: Tensor) -> Tensor:
        graph: Any = (sources, targets)
        if self.backend == "dgl":
            graph = import_dgl().graph(graph, num_nodes=len(features))
        joined = [features]
        for layer in self.layers:
            joined.append(layer(graph, joined[-1]))
        return torch.cat(joined, 1)
