"""The frozen model's keys and values for prompts, worked out once.

Where the adapters act only from the last token on, nothing before it changes in training. An
update then costs one token a prompt, and those of its answer.
"""

from collections import OrderedDict
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache
from inspect import signature
from typing import Any

import torch
from torch import Tensor
from transformers import DynamicCache

from dred.language.models.forward import Tokens, agree, last_logits

Prefix = tuple[Tokens, Tokens]
"""A first line, which many prompts share, and the tokens after it."""
Frozen = Callable[[], AbstractContextManager[object]]

MOST_BYTES = 4 * 2**30
_TRIAL: list[Prefix] = [((5, 6, 7, 8), (9, 10)), ((11,), (12, 13, 14, 15))]


class Prefixes:
    """Entries are [layers, 2, heads, tokens, width]. The least recently used go first."""

    def __init__(self) -> None:
        self.held: OrderedDict[Prefix, Tensor] = OrderedDict()
        self.size = 0

    def logits(
        self, net: Any, frozen: Frozen, prompts: Sequence[Prefix], answers: Sequence[Tokens] = ()
    ) -> Tensor:
        """[tokens, vocabulary]: after each prompt's last token, and after each of its answer's."""
        pairs = zip(prompts, answers or [()] * len(prompts), strict=True)
        ends = [rest[-1:] + answer for (_, rest), answer in pairs]
        return _continue(net, self._past(net, frozen, prompts), ends, list(map(len, ends)))[0]

    def cache(self, net: Any, frozen: Frozen, prompts: Sequence[Prefix]) -> dict[str, Any]:
        """The input by which `generate` starts at each prompt's last token."""
        return _cache(net, self._past(net, frozen, prompts))

    def _past(self, net: Any, frozen: Frozen, prompts: Sequence[Prefix]) -> list[Tensor]:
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
        return past

    def _use(self, prefix: Prefix) -> Tensor:
        self.held.move_to_end(prefix)
        return self.held[prefix]

    def _add(self, net: Any, prefixes: list[Prefix]) -> None:
        past = [self.held[(), head] for head, _ in prefixes if head]
        layers = _continue(net, past, [rest for _, rest in prefixes], [1] * len(prefixes))[1].layers
        start = max((part.shape[3] for part in past), default=0)
        for row, prefix in enumerate(prefixes):
            own = (row, slice(None), slice(start, start + len(prefix[1])))
            pairs = [torch.stack([layer.keys[own], layer.values[own]]) for layer in layers]
            self.held[prefix] = torch.stack(pairs)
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


def _cache(net: Any, past: list[Tensor]) -> dict[str, Any]:
    """Each past is padded at its start, since a sliding window would count a gap as distance."""
    cache = DynamicCache()
    if past:
        layers, _, heads, _, size = past[0].shape
        longest = max(part.shape[3] for part in past)
        joined = past[0].new_zeros(layers, 2, len(past), heads, longest, size)
        for row, part in enumerate(past):
            joined[:, :, row, :, longest - part.shape[3] :] = part
        for layer in range(layers):
            cache.update(*joined[layer].to(net.dtype), layer)
    renamed = "cache" in signature(net.forward).parameters  # by transformers
    return {"cache" if renamed else "past_key_values": cache}


def _continue(
    net: Any, past: list[Tensor], tokens: Sequence[Tokens], counts: Sequence[int]
) -> tuple[Tensor, Any]:
    """Run each row's `tokens` after its `past`: the logits after its last `counts`; the cache."""
    device, cache = net.device, _cache(net, past)
    known = torch.tensor([part.shape[3] for part in past] or [0] * len(tokens), device=device)
    longest, width = int(known.max()), max(map(len, tokens))
    places = torch.arange(longest + width, device=device)
    logits = last_logits(
        net,
        tokens,
        counts,
        attention_mask=(places >= longest - known[:, None]).long(),
        position_ids=known[:, None] + places[:width],
        **cache,
    )
    return logits, next(iter(cache.values()))
