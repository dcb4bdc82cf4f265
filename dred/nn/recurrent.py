"""An LSTM or GRU whose memory is cleared wherever an episode starts."""

from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from dred.core.types import Array
from dred.nn import cells

Core = Literal["lstm", "gru"]


class Recurrent(nn.Module):
    """Holds an ordinary torch cell; on the CPU, fused kernels run on that cell's weights.

    The memory is [rows, H] for a GRU, and the hidden then the cell state [rows, 2 H] for an LSTM.
    """

    def __init__(self, kind: Core, inputs: int, hidden: int):
        super().__init__()
        self.is_lstm = kind == "lstm"
        self.hidden = hidden
        self.memory_size = 2 * hidden if self.is_lstm else hidden
        self.cell = nn.LSTMCell(inputs, hidden) if self.is_lstm else nn.GRUCell(inputs, hidden)
        for name, parameter in self.cell.named_parameters():
            (nn.init.zeros_ if "bias" in name else nn.init.orthogonal_)(parameter)

    def forward(self, inputs: Tensor, index: Array, starts: Array, memory: Tensor) -> Tensor:
        """Outputs [T, B, H] for the sequence `inputs[index]`, where `index` is [T, B]."""
        if inputs.device.type != "cpu":
            return self.plain(inputs, index, starts, memory)
        bias = None if self.is_lstm else self.cell.bias_hh
        out: Tensor = _Fused.apply(
            self._project(inputs), self.cell.weight_hh, bias, index, starts, memory
        )
        return out

    def plain(self, inputs: Tensor, index: Array, starts: Array, memory: Tensor) -> Tensor:
        """`forward` in plain torch."""
        keep = torch.as_tensor(~starts, device=inputs.device)[..., None]
        outputs = []
        for step, kept in zip(
            inputs[torch.as_tensor(index, device=inputs.device)], keep, strict=True
        ):
            memory = self._plain_step(step, memory * kept)
            outputs.append(memory[:, : self.hidden])
        return torch.stack(outputs)

    def step(self, inputs: Tensor, memory: Tensor) -> Tensor:
        """The next memory, without gradients."""
        if inputs.device.type != "cpu":
            return self._plain_step(inputs, memory)
        index, starts = np.arange(len(inputs))[None], np.zeros((1, len(inputs)), bool)
        given = (
            self._project(inputs).numpy(),
            index,
            starts,
            memory.numpy(),
            _array(self.cell.weight_hh).T,
        )
        if self.is_lstm:
            out, _, _, states = cells.lstm_forward(*given)
            return torch.from_numpy(np.concatenate([out[0], states[1]], 1))
        return torch.from_numpy(cells.gru_forward(*given, _array(self.cell.bias_hh))[0][0])

    def _plain_step(self, inputs: Tensor, memory: Tensor) -> Tensor:
        if self.is_lstm:
            return torch.cat(self.cell(inputs, memory.chunk(2, 1)), 1)
        out: Tensor = self.cell(inputs, memory)
        return out

    def _project(self, inputs: Tensor) -> Tensor:
        cell = self.cell
        return F.linear(
            inputs, cell.weight_ih, cell.bias_ih + cell.bias_hh if self.is_lstm else cell.bias_ih
        )


def _array(tensor: Tensor) -> Array:
    return tensor.detach().numpy()


class _Fused(torch.autograd.Function):
    """Backpropagation through time by hand. `bias` is the GRU's hidden bias, or None for an LSTM."""

    @staticmethod
    def forward(
        ctx: Any,
        projected: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        index: Array,
        starts: Array,
        memory: Tensor,
    ) -> Tensor:
        given = (_array(projected), index, starts, _array(memory), _array(weight).T)
        out, *saved = (
            cells.lstm_forward(*given) if bias is None else cells.gru_forward(*given, _array(bias))
        )
        ctx.kept = (*saved, index, starts, _array(weight), projected.shape, bias is None)
        return torch.from_numpy(out)

    @staticmethod
    def backward(ctx: Any, *d_outs: Tensor) -> tuple[Tensor | None, ...]:
        before, gates, states, index, starts, weight, shape, is_lstm = ctx.kept
        del ctx.kept  # the kernels overwrite the gates, so a second backward pass must fail
        d_projected = np.zeros(shape, np.float32)
        given = (_array(d_outs[0].contiguous()), index, starts, weight, gates, states)
        if is_lstm:
            cells.lstm_backward(*given, d_projected)
        else:
            cells.gru_backward(*given, before, d_projected)
        d_gates = torch.from_numpy(gates).flatten(0, 1)
        d_weight = d_gates.T @ torch.from_numpy(before).flatten(0, 1)
        return (
            torch.from_numpy(d_projected),
            d_weight,
            None if is_lstm else d_gates.sum(0),
            None,
            None,
            None,
        )
