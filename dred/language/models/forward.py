"""The one path from a model to its logits: its own forward pass.

Whatever a model does after its output matrix, such as a scale, a cap or a bias, is so included.
"""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from inspect import signature
from typing import Any

import torch
from torch import Tensor

Tokens = tuple[int, ...]
_ROUNDING = {torch.float32: 1e-3, torch.bfloat16: 0.1}  # as a share of the largest logit


def last_logits(net: Any, rows: Sequence[Tokens], counts: Sequence[int], **past: Any) -> Tensor:
    """[sum(counts), vocabulary]: the logits after each row's last `counts` tokens, end to end.

    Rows are padded at their ends, where no causal layer can see it, even one that takes no mask.
    `past` has the inputs by which rows go on from a cache.
    """
    width, device = max(map(len, rows)), net.device
    ids = torch.tensor([row + (0,) * (width - len(row)) for row in rows], device=device)
    wanted = [
        (number, place)
        for number, (row, count) in enumerate(zip(rows, counts, strict=True))
        for place in range(len(row) - count, len(row))
    ]
    numbers, places = torch.tensor(wanted, device=device).T
    inputs = {"input_ids": ids, "use_cache": bool(past), **past}
    if "logits_to_keep" in signature(net.forward).parameters:
        inputs["logits_to_keep"], places = places.unique(return_inverse=True)
    return net(**inputs).logits[numbers, places].float()


def agree(logits: Tensor, own: Tensor, dtype: torch.dtype) -> bool:
    """Whether a short cut gave a model's `own` logits, but for rounding in `dtype`."""
    return bool((logits - own).abs().max() <= _ROUNDING[dtype] * own.abs().max())


def generate(net: Any, rows: Sequence[Tokens], **settings: Any) -> Any:
    """The library's generation, after rows that are padded at their starts."""
    width, device = max(map(len, rows)), net.device
    ids = torch.tensor([(0,) * (width - len(row)) + row for row in rows], device=device)
    mask = torch.tensor([[0] * (width - len(r)) + [1] * len(r) for r in rows], device=device)
    return net.generate(ids, attention_mask=mask, do_sample=False, **settings)


@torch.no_grad()
def ignores_padding(net: Any) -> bool:
    """Whether `generate` treats a row as it would alone. Padding leaks into some recurrences."""
    rows: list[Tokens] = [(5, 6, 7, 8, 9, 10), (11, 12)]
    settings = {"output_logits": True, "return_dict_in_generate": True, "pad_token_id": 0}
    found = generate(net, rows, max_new_tokens=2, min_new_tokens=2, **settings)
    longer = [(*row, int(new)) for row, new in zip(rows, found.sequences[:, -2], strict=True)]
    own = last_logits(net, longer, [2, 2])
    return agree(torch.stack(found.logits, 1).flatten(0, 1), own, net.dtype)


def computing(net: Any, dtype: str) -> AbstractContextManager[object]:
    """Has a model whose weights are float32 compute in `dtype`."""
    mixed = dtype == "bfloat16" and net.dtype == torch.float32
    return torch.autocast(net.device.type, torch.bfloat16, enabled=mixed)
