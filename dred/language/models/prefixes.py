"""The frozen model's keys and values for prompts, worked out once.

Where only the last token passes through the adapters, nothing before it changes in training. An
update then costs one token a prompt.
"""

from collections import OrderedDict
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from inspect import signature
from typing import Any

import torch
from torch import Tensor
from transformers import DynamicCache

Tokens = tuple[int, ...]
Prefix = tuple[Tokens, Tokens]
"""A first line, which many prompts share, and the tokens after it."""

MOST_BYTES = 4 * 2**30


class Prefixes:
    """Entries are bfloat16 [layers, 2, heads, tokens, width]. The least recently used go first."""

    def __init__(self) -> None:
        self.held: OrderedDict[Prefix, Tensor] = OrderedDict()
        self.size = 0

    def last_states(
        self,
        decoder: Any,
        frozen: Callable[[], AbstractContextManager[object]],
        prompts: Sequence[Prefix],
    ) -> Tensor:
        """[prompts, hidden]: the decoder's output at each one's last token."""
        before = [(head, rest[:-1]) for head, rest in prompts]
        heads = [((), head) for head, _ in prompts]
        for wanted in (heads, before):
            if missing := [prefix for prefix in dict.fromkeys(wanted) if prefix not in self.held]:
                with frozen(), torch.no_grad():
                    self._add(decoder, missing)
        past = [
            torch.cat([self._use(head), self._use(rest)], 3)
            for head, rest in zip(heads, before, strict=True)
        ]
        while self.size > MOST_BYTES:
            self.size -= self.held.popitem(last=False)[1].nbytes
        return _continue(decoder, past, [rest[-1:] for _, rest in prompts])[0][:, 0]

    def _use(self, prefix: Prefix) -> Tensor:
        self.held.move_to_end(prefix)
        return self.held[prefix]

    def _add(self, decoder: Any, prefixes: list[Prefix]) -> None:
        past = [self.held[(), head] for head, _ in prefixes if head]
        layers = _continue(decoder, past, [rest for _, rest in prefixes])[1].layers
        start = max((part.shape[3] for part in past), default=0)
        for row, prefix in enumerate(prefixes):
            own = (row, slice(None), slice(start, start + len(prefix[1])))
            pairs = [torch.stack([layer.keys[own], layer.values[own]]) for layer in layers]
            self.held[prefix] = torch.stack(pairs).bfloat16()
            self.size += self.held[prefix].nbytes


def _continue(decoder: Any, past: list[Tensor], tokens: Sequence[Tokens]) -> tuple[Tensor, Any]:
    """Run each row's `tokens` after its `past`, both padded at their ends: states and cache."""
    device, cache = decoder.device, DynamicCache()
    known = torch.tensor([part.shape[3] for part in past] or [0] * len(tokens), device=device)
    longest, width = int(known.max()), max(map(len, tokens))
    if past:
        layers, _, heads, _, size = past[0].shape
        joined = past[0].new_zeros(layers, 2, len(past), heads, longest, size)
        for row, part in enumerate(past):
            joined[:, :, row, :, : part.shape[3]] = part
        for layer in range(layers):
            cache.update(*joined[layer].to(decoder.dtype), layer)
    ids = torch.tensor([row + (0,) * (width - len(row)) for row in tokens], device=device)
    places = torch.arange(longest + width, device=device)
    name = "cache" if "cache" in signature(decoder.forward).parameters else "past_key_values"
    found = decoder(
        input_ids=ids,
        attention_mask=(places < known[:, None]) | (places >= longest),
        position_ids=known[:, None] + places[:width],
        use_cache=True,
        **{name: cache},  # transformers renamed it
    )
    return found.last_hidden_state, cache
