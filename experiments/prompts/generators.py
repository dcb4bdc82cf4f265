"""Three generators of `reasoning-gym` as one space, with the default range of each knob."""

from itertools import count, product
from math import prod
from typing import Any

import numpy as np

import dred
from experiments.prompts import tasks

KNOBS = {
    "chain_sum": {"terms": range(2, 7), "digits": range(1, 5)},
    "products": {"digits": range(1, 6)},
    "spell_backward": {"word_len": range(3, 11)},
}
SPACE = dred.Parameters({"task": dred.Choice(KNOBS)})
LADDERS = [
    {"task": task, **dict(zip(knobs, values, strict=True))}
    for task, knobs in KNOBS.items()
    for values in sorted(product(*knobs.values()), key=prod)
]
"""Every level. Each generator's are in the order of the product of their knobs."""


def make(level: dict[str, Any], seed: int, part: str = "train", wording: str = "{}") -> tasks.Row:
    """The first problem from this seed on that is in `part`, with its question put in `wording`."""
    task = level["task"]
    settings = {f"{end}_{knob}": level[knob] for knob in KNOBS[task] for end in ("min", "max")}
    entries = (tasks.generator(task, **settings)[seed + (skipped << 32)] for skipped in count())
    row = tasks.row(task, next(entry for entry in entries if tasks.part_of(entry) == part))
    return row | {"prompt": wording.format(row["prompt"])}


def rows(part: str, size: int, wording: str) -> list[tasks.Row]:
    """From the distribution that uniform sampling trains on."""
    levels = SPACE.items(SPACE.random_levels(size, np.random.default_rng(0)))
    return [make(level, seed, part, wording) for seed, level in enumerate(levels)]
