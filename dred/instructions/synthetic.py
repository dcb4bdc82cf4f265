"""Synthetic instructions and clips for grid worlds, from the oracle's routes.

An instruction tells `SPAN` consecutive actions, such as "walk two cells east, then take the key".
"""

from collections.abc import Sequence
from functools import cache
from itertools import groupby
from typing import Literal

import numpy as np

from dred.core.levels import Levels
from dred.core.playing import Moment, play_out
from dred.core.protocols import Domain, Planner, Simulator, require
from dred.grids.actions import ACTIONS, IDLE, TAKE, Acting
from dred.instructions.clips import Clips, stacked
from dred.support.types import Array

SPAN, SEPARATOR = 4, "[SEP]"
_VARIANTS = 3  # wordings of one span in instructions: each costs a pass of the text encoder
Wording = Literal["seen", "unseen"]
_NUMBERS = ("one", "two", "three", "four")
_PHRASES: dict[Wording, dict[str, tuple[str, ...]]] = {
    "seen": {
        "move": (
            "go {way} {n} {cells}",
            "walk {n} {cells} {way}",
            "move {way} for {n} {cells}",
            "take {n} {steps} {way}",
            "{n} {steps} to the {way}",
            "head {way} by {n}",
        ),
        "take": ("pick up the key", "take the key", "get the key"),
        "drop": ("drop the key", "put the key down"),
        "open": ("open the door", "unlock the door"),
        "shut": ("close the door", "shut the door"),
        "then": (", then ", " and ", ", ", " and then "),
    },
    "unseen": {
        "move": ("travel {n} {squares} {way}", "proceed {way} over {n} {squares}", "run {n} {way}"),
        "take": ("grab the key", "collect the key"),
        "drop": ("leave the key",),
        "open": ("get the door open", "use the door"),
        "shut": ("slam the door",),
        "then": ("; next, ", ", after that "),
    },
}


def sentence(actions: Sequence[int], wording: Wording, rng: np.random.Generator) -> str:
    phrases, parts = _PHRASES[wording], []

    def any_of(name: str) -> str:
        return phrases[name][rng.integers(len(phrases[name]))]

    for action, run in groupby(actions):
        count = len(list(run))
        nouns = {f"{noun}s": noun + "s" * (count > 1) for noun in ("cell", "step", "square")}
        name = ACTIONS[action]
        phrase = any_of(name if name in phrases else "move")
        parts += [any_of("then"), phrase.format(way=name, n=_NUMBERS[count - 1], **nouns)]
    return "".join(parts[1:])


def routes(domain: Domain, levels: Levels) -> list[list[int]]:
    """The actions of the oracle on each level; none where it cannot be solved."""
    planner = require(domain, Planner, "making synthetic instructions")
    acting = require(domain, Acting, "making synthetic instructions")
    found: list[list[int]] = [[] for _ in range(len(levels))]
    before: dict[str, Array] = {}

    def oracle(world: Simulator) -> Array:
        before.update(world.state_dict())
        return planner.best_actions(before)

    def watch(moment: Moment) -> None:
        taken = acting.actions_taken(before, moment.simulator.state_dict())
        for slot in np.flatnonzero(taken != IDLE):
            found[solvable[moment.episodes[slot]]].append(int(taken[slot]))

    solvable = np.flatnonzero(domain.metrics(levels)["solvable"])
    play_out(domain, oracle, levels[solvable], levels.ids[solvable], watch)
    return found


@cache
def _told(span: tuple[int, ...], wording: Wording, variant: int) -> str:
    return sentence(span, wording, np.random.default_rng([variant, *span]))


def instructions(domain: Domain, levels: Levels, wording: Wording, shuffled: bool) -> list[str]:
    """Each level's route as one text. `shuffled` puts its actions in a random order first."""
    texts = []
    for level, route in zip(levels.ids.tolist(), routes(domain, levels), strict=True):
        steps = np.random.default_rng(level).permutation(route).tolist() if shuffled else route
        spans = (steps[start : start + SPAN] for start in range(0, len(steps) - SPAN + 1, SPAN))
        told = (_told(tuple(span), wording, level % _VARIANTS) for span in spans)
        texts.append(SEPARATOR.join(told))
    return texts


def clips(domain: Domain, count: int, rng: np.random.Generator) -> Clips:
    """Spans of the oracle's routes on random levels, and as many of aimless walks.

    The walks teach a judge the clips that it will have to turn down. Spans of the same actions in
    any order count as one clip, since they lead to the same place.
    """
    found = routes(domain, domain.random_levels(count // 4, rng))
    kinds = np.arange(1, len(ACTIONS))
    spans = [route[k : k + SPAN] for route in found for k in range(len(route) - SPAN + 1)]
    spans = [spans[row] for row in rng.permutation(len(spans))[: count // 2]]
    often = np.where(kinds < TAKE, 5.0, 1.0)
    spans += rng.choice(kinds, (count - len(spans), SPAN), p=often / often.sum()).tolist()
    actions = stacked(spans)
    sentences = np.array([sentence(span, "seen", rng) for span in spans], object)
    alike = np.unique(np.sort(actions, 1), axis=0, return_inverse=True)[1].ravel()
    return Clips(sentences, actions, rng.integers(0, 20, count), alike)
