"""The frozen model's keys and values for prompts, worked out once.

Where only the last token passes through the adapters, nothing before it changes in training. An
update then costs one token a prompt.
"""

from collections import OrderedDict
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property, lru_cache
from inspect import signature
from typing import Any

import torch
from torch import Tensor
from transformers import DynamicCache

from dred.language.models.forward import Tokens as Tokens
from dred.language.models.forward import agree, last_logits

Prefix = tuple[Tokens, Tokens]
"""A first line, which many prompts share, and the tokens after it."""

MOST_BYTES = 4 * 2**30
_TRIAL: list[Prefix] = [((5, 6, 7, 8), (9, 10)), ((11,), (12, 13, 14, 15))]


class Prefixes:
    """Entries are [layers, 2, heads, tokens, width]. The least recently used go first."""

    def __init__(self, dtype: torch.dtype | None = None):
        self.dtype = dtype
        self.held: OrderedDict[Prefix, Tensor] = OrderedDict()
        self.size = 0

    @cached_property
    def rounded(self) -> "Prefixes":
        """A store for the same model, whose entries are rounded to bfloat16."""
        return Prefixes(torch.bfloat16)

    def logits(
        self,
        net: Any,
        frozen: Callable[[], AbstractContextManager[object]],
        prompts: Sequence[Prefix],
    ) -> Tensor:
        """[prompts, vocabulary], after each one's last token."""
        before = [(head, rest[:-1]) for head, rest in prompts]
        heads = [((), head) for head, _ in prompts]
        for wanted in (heads, before):
            if missing := [prefix for prefix in dict.fromkeys(wanted) if prefix not in self.held]:
                with frozen(), torch.no_grad():
                    self._add(net, missing)
        past = [
            torch.cat([self._use(head), self._use(rest)], 3)
            for head, rest in zip(heads, before, strict=True)
        ]
        while self.size > MOST_BYTES:
            self.size -= self.held.popitem(last=False)[1].nbytes
        return _continue(net, past, [rest[-1:] for _, rest in prompts])[0]

    def _use(self, prefix: Prefix) -> Tensor:
        self.held.move_to_end(prefix)
        return self.held[prefix]

    def _add(self, net: Any, prefixes: list[Prefix]) -> None:
        past = [self.held[(), head] for head, _ in prefixes if head]
        layers = _continue(net, past, [rest for _, rest in prefixes])[1].layers
        start = max((part.shape[3] for part in past), default=0)
        for row, prefix in enumerate(prefixes):
            own = (row, slice(None), slice(start, start + len(prefix[1])))
            pairs = [torch.stack([layer.keys[own], layer.values[own]]) for layer in layers]
            self.held[prefix] = torch.stack(pairs).to(self.dtype)
            self.size += self.held[prefix].nbytes


@torch.no_grad()
def prefixes_of(net: Any) -> Prefixes | None:
    """The store of an untuned model, or None if keys and values are not all that it remembers.

    A trial tells: a recurrent or convolutional layer fails on such a cache, or gives other logits.
    """
    own = last_logits(net, [head + rest for head, rest in _TRIAL], [1] * len(_TRIAL))
    try:
        cached = Prefixes().logits(net, nullcontext, _TRIAL)
    except (AttributeError, IndexError, KeyError, RuntimeError, TypeError, ValueError):
        return None
    if not agree(cached, own, net.dtype):
        return None
    return _shared(net.config.to_json_string(), str(net.device), own.cpu().numpy().tobytes())


@lru_cache(maxsize=2)
def _shared(*_model: object) -> Prefixes:
    """One for all copies of a model. Its logits identify it, since a folder's files may change."""
    return Prefixes()


def _continue(net: Any, past: list[Tensor], tokens: Sequence[Tokens]) -> tuple[Tensor, Any]:
    """Run each row's `tokens` after its `past`: the logits after the last, and the cache.

    A past is padded at its start, since a sliding window would count a gap as distance.
    """
    device, cache = net.device, DynamicCache()
    known = torch.tensor([part.shape[3] for part in past] or [0] * len(tokens), device=device)
    longest, width = int(known.max()), max(map(len, tokens))
    if past:
        layers, _, heads, _, size = past[0].shape
        joined = past[0].new_zeros(layers, 2, len(past), heads, longest, size)
        for row, part in enumerate(past):
            joined[:, :, row, :, longest - part.shape[3] :] = part
        for layer in range(layers):
            cache.update(*joined[layer].to(net.dtype), layer)
    places = torch.arange(longest + width, device=device)
    name = "cache" if "cache" in signature(net.forward).parameters else "past_key_values"
    logits = last_logits(
        net,
        tokens,
        [1] * len(tokens),
        attention_mask=(places >= longest - known[:, None]).long(),
        position_ids=known[:, None] + places[:width],
        **{name: cache},  # transformers renamed it
    )
    return logits, cache
