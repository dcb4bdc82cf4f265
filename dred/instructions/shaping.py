"""A judge's verdicts as a reward, for a batch of episodes."""

from collections.abc import Sequence
from itertools import chain
from typing import Literal, Protocol

import numpy as np
from pydantic import ConfigDict
from pydantic.dataclasses import dataclass

from dred.core.levels import content_ids
from dred.instructions.clips import NOTHING
from dred.instructions.memo import Memo
from dred.instructions.synthetic import SEPARATOR
from dred.support.types import Array, Count, Fraction, NonNegative, State

_MOST_REMEMBERED = 200_000


class Judging(Protocol):
    def read(self, sentences: Sequence[str]) -> object: ...

    def chances(self, sentences: Sequence[str], actions: Array) -> Array: ...


@dataclass(frozen=True, config=ConfigDict(extra="forbid"))
class Rules:
    """`conf/reward/instructions.yaml` explains these. The defaults are the original's."""

    form: Literal["original", "potential"] = "original"
    order: Literal["together", "in_turn"] = "together"
    interval: Count = 10
    coefficient: NonNegative = 0.05
    window: Count = 60
    gamma: Fraction = 0.99


def split(text: str) -> list[str]:
    return [part.strip() for part in text.split(SEPARATOR) if part.strip()]


class Shaper:
    """Holds each slot's instructions, and its last `window` actions other than `no_op`.

    `together` judges all of a slot's instructions and takes the mean. `in_turn` judges one, and
    once a full window fits it, moves on to the next with an empty window.
    """

    _STATE = ("texts", "recent", "times", "turn", "potential", "changed", "verdicts")

    def __init__(self, judge: Judging, rules: Rules, slots: int, no_op: int | None):
        self.judge, self.rules, self.no_op = judge, rules, no_op
        self.texts = np.full(slots, "", object)
        self.lists: list[list[str]] = [[] for _ in range(slots)]
        self.recent = np.full((slots, rules.window), NOTHING, np.int16)
        self.times, self.turn = np.zeros((2, slots), np.int64)
        self.potential, self.changed = np.zeros(slots), np.zeros(slots, bool)
        self.verdicts = np.zeros((slots, 2))  # the chance of a fit; whether that is likeliest
        self._known = Memo(_MOST_REMEMBERED)

    def reset(self, slots: Array, texts: Sequence[str]) -> None:
        for slot, text in zip(slots, texts, strict=True):
            self.texts[slot], self.lists[slot] = text, split(text)
        self.judge.read([sentence for slot in slots for sentence in self.lists[slot]])
        self.recent[slots], self.changed[slots] = NOTHING, False
        self.times[slots] = self.turn[slots] = self.potential[slots] = self.verdicts[slots] = 0

    def step(self, actions: Array, rewards: Array, ended: Array) -> Array:
        """What to learn from, in place of the task's `rewards`."""
        rules, acted = self.rules, actions != self.no_op
        self.recent[acted] = np.column_stack([self.recent[acted, 1:], actions[acted]])
        self.changed |= acted
        self.times += 1
        due = self.times % rules.interval == 0
        ready = self.recent[:, 0] != NOTHING if rules.order == "in_turn" else True
        self._judge(np.flatnonzero(due & self.changed & ready))
        related, fits = self.verdicts[:, 0].copy(), due & (self.verdicts[:, 1] > 0)
        potential = 2 * related - (self.verdicts.any(1) if rules.order == "together" else 0)
        if rules.order == "in_turn":
            self.turn += fits
            self.recent[fits], self.verdicts[fits], potential = NOTHING, 0, self.turn.astype(float)
        if rules.form == "original":
            capped = np.minimum(np.maximum(rewards, 1), rewards + rules.coefficient * related)
            return np.where(fits, capped, rewards)
        before, self.potential = self.potential, np.where(ended, 0, potential)
        return rewards + rules.coefficient * (rules.gamma * self.potential - before)

    def _judge(self, slots: Array) -> None:
        """Only windows that have changed are judged again, all in one batch."""
        self.changed[slots] = False
        lists, turns = self.lists, self.turn[slots].tolist()
        if self.rules.order == "together":
            asked = [lists[slot] for slot in slots.tolist()]
        else:
            asked = [lists[slot][k : k + 1] for slot, k in zip(slots.tolist(), turns, strict=True)]
        if not (sentences := list(chain.from_iterable(asked))):
            return
        counts = np.fromiter(map(len, asked), np.int64)
        slots, counts = slots[counts > 0], counts[counts > 0]
        chances = self._chances(sentences, self.recent[slots.repeat(counts)])
        means = np.add.reduceat(chances, counts.cumsum() - counts, dtype=float) / counts[:, None]
        self.verdicts[slots, 0], self.verdicts[slots, 1] = 1 - means[:, 0], means.argmax(1) > 0

    def _chances(self, sentences: list[str], windows: Array) -> Array:
        """Short windows come again and again, so the judge is asked about each pair once."""
        return self._known.rows(
            list(zip(sentences, content_ids(windows).tolist(), strict=True)),
            lambda new: self.judge.chances([sentences[row] for row in new], windows[new]),
        )

    def state_dict(self) -> State:
        return {name: getattr(self, name).copy() for name in self._STATE}

    def load_state_dict(self, state: State) -> None:
        for name in self._STATE:
            setattr(self, name, state[name].copy())
        self.lists = list(map(split, self.texts))
