"""Adam, by torch's own kernel."""

import torch
from torch import Tensor
from torch.optim.adam import adam

from dred.support.types import Array, State


class Adam:
    """The steps of `torch.optim.Adam`, which would first spend seconds on importing a compiler."""

    def __init__(self, parameters: list[Tensor], eps: float):
        self.parameters, self.eps = parameters, eps
        self.held = {
            "step": [one.new_zeros((), dtype=torch.float32) for one in parameters],
            "exp_avg": list(map(torch.zeros_like, parameters)),
            "exp_avg_sq": list(map(torch.zeros_like, parameters)),
        }

    @torch.no_grad()
    def step(self, gradients: list[Tensor], lr: float) -> None:
        adam(
            self.parameters,
            gradients,
            self.held["exp_avg"],
            self.held["exp_avg_sq"],
            [],
            self.held["step"],
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=lr,
            weight_decay=0,
            eps=self.eps,
            maximize=False,
        )

    def as_vectors(self) -> tuple[tuple[Array, ...], ...]:
        """Views of the steps, the means and the mean squares, for a kernel to move on."""
        return tuple(tuple(one.numpy().reshape(-1) for one in held) for held in self.held.values())

    def state_dict(self) -> State:
        """As torch lays it out: by each parameter's number."""
        numbers = range(len(self.parameters))
        return {"state": {n: {name: held[n] for name, held in self.held.items()} for n in numbers}}

    def load_state_dict(self, state: State) -> None:
        for number, stored in state["state"].items():
            for name, held in self.held.items():
                held[number].copy_(stored[name])
