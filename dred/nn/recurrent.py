"""An LSTM or GRU whose memory is cleared wherever an episode starts."""

from functools import partial
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

from dred.nn.kernels import cells
from dred.nn.kernels.layers import linear
from dred.nn.kernels.products import outer, pack
from dred.nn.kernels.simd import LANES, zeros
from dred.support.types import Array

Core = Literal["lstm", "gru"]


def as_array(tensor: Tensor) -> Array:
    return tensor.detach().cpu().numpy()


class Recurrent(nn.Module):
    """Holds an ordinary torch cell; where they can, fused kernels run on that cell's weights.

    The memory is [rows, H] for a GRU, and the hidden then the cell state [rows, 2 H] for an LSTM.
    If `mixed`, the kernels round the factors of their matrix products to bfloat16.
    """

    def __init__(self, kind: Core, inputs: int, hidden: int):
        super().__init__()
        self.is_lstm = kind == "lstm"
        self.hidden, self.mixed = hidden, False
        self.memory_size = 2 * hidden if self.is_lstm else hidden
        self.cell = nn.LSTMCell(inputs, hidden) if self.is_lstm else nn.GRUCell(inputs, hidden)
        for name, parameter in self.cell.named_parameters():
            (nn.init.zeros_ if "bias" in name else nn.init.orthogonal_)(parameter)

    @property
    def fused(self) -> bool:
        weight = self.cell.weight_hh
        return weight.is_cpu and weight.dtype == torch.float32 and self.hidden % LANES == 0

    @property
    def input_bias(self) -> Tensor:
        """What can be added before the step.

        A GRU's hidden bias cannot: its reset gate scales it.
        """
        return self.cell.bias_ih + self.cell.bias_hh if self.is_lstm else self.cell.bias_ih

    def forward(self, inputs: Tensor, index: Array, starts: Array, memory: Tensor) -> Tensor:
        """Outputs [T * B, H] for the sequence `inputs[index]`, where `index` is [T, B]."""
        if inputs.is_cuda:
            return self.by_episode(inputs, index, starts, memory)
        if not self.fused:
            return self.plain(inputs, index, starts, memory)
        projected = linear(inputs, self.cell.weight_ih, self.input_bias, mixed=self.mixed)
        bias = None if self.is_lstm else self.cell.bias_hh
        return _Fused.apply(projected, self.cell.weight_hh, bias, index, starts, memory, self.mixed)

    def plain(self, inputs: Tensor, index: Array, starts: Array, memory: Tensor) -> Tensor:
        """`forward` in plain torch."""
        keep = torch.as_tensor(~starts, device=inputs.device)[..., None]
        steps = inputs.index_select(0, torch.as_tensor(index.ravel(), device=inputs.device))
        outputs = []
        for step, kept in zip(steps.view(*index.shape, -1), keep, strict=True):
            memory = self.step(step, memory * kept)
            outputs.append(memory[:, : self.hidden])
        return torch.cat(outputs)

    def by_episode(self, inputs: Tensor, index: Array, starts: Array, memory: Tensor) -> Tensor:
        """`forward` in one call of cuDNN, to which each piece of an episode is a sequence."""
        steps, rows = starts.shape
        row, time = np.nonzero(starts.T | (np.arange(steps) == 0))
        lengths = np.diff(row * steps + time, append=starts.size)
        longest_first = np.argsort(-lengths, kind="stable")
        row, time, lengths = row[longest_first], time[longest_first], lengths[longest_first]
        age, piece = np.nonzero(np.arange(lengths[0])[:, None] < lengths)
        places = (time[piece] + age) * rows + row[piece]
        sent = partial(torch.as_tensor, device=inputs.device)
        first = (memory[sent(row)] * sent(~starts[time, row])[:, None])[None]
        data, counts = inputs[sent(index.ravel()[places])], torch.as_tensor(np.bincount(age))
        # cuDNN wants the weights side by side in one buffer.
        own = list(self.cell.parameters())
        joined = torch.cat([weight.flatten() for weight in own]).split([w.numel() for w in own])
        weights = [part.view_as(weight) for part, weight in zip(joined, own, strict=True)]
        # With biases, one layer, no dropout, for training, and one way.
        if self.is_lstm:
            states = [state.contiguous() for state in first.chunk(2, 2)]
            outputs = torch.lstm(data, counts, states, weights, True, 1, 0.0, True, False)[0]
        else:
            outputs = torch.gru(data, counts, first, weights, True, 1, 0.0, True, False)[0]
        return torch.empty_like(outputs).index_copy(0, sent(places), outputs)

    def step(self, inputs: Tensor, memory: Tensor) -> Tensor:
        """The next memory, in plain torch."""
        if self.is_lstm:
            return torch.cat(self.cell(inputs, memory.chunk(2, 1)), 1)
        return self.cell(inputs, memory)


class _Fused(torch.autograd.Function):
    """Backpropagation through time by hand.

    `bias` is the GRU's hidden bias, or None for an LSTM.
    """

    @staticmethod
    def forward(
        ctx: Any,
        projected: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        index: Array,
        starts: Array,
        memory: Tensor,
        mixed: bool,
    ) -> Tensor:
        given = (
            as_array(projected),
            index,
            starts,
            as_array(memory).copy(),
            pack(as_array(weight).T, mixed),
        )
        out, *saved = (
            cells.lstm_forward(*given)
            if bias is None
            else cells.gru_forward(*given, as_array(bias)[None])
        )
        ctx.kept = (*saved, index, starts, as_array(weight), projected.shape, bias is None, mixed)
        return torch.from_numpy(out)

    @staticmethod
    def backward(ctx: Any, *d_outs: Tensor) -> tuple[Tensor | None, ...]:
        before, gates, states, index, starts, weight, shape, is_lstm, mixed = ctx.kept
        del ctx.kept  # the kernels overwrite the gates, so a second backward pass must fail
        d_projected = zeros(*shape)
        given = (
            as_array(d_outs[0].contiguous()),
            index,
            starts,
            pack(weight, mixed),
            gates,
            states,
        )
        if is_lstm:
            cells.lstm_backward(*given, d_projected)
        else:
            cells.gru_backward(*given, before, d_projected)
        d_weight, d_bias = map(torch.from_numpy, outer(before, gates, mixed))
        return (
            torch.from_numpy(d_projected),
            d_weight.T,
            None if is_lstm else d_bias[0],
            *[None] * 4,
        )
