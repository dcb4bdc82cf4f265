"""Draws without replacement, from any teacher."""

import numpy as np

from dred.core.levels import Levels
from dred.core.protocols import Teacher
from dred.support.errors import DredError

_REDRAWS = 16  # before distinct levels are sought in a pass over them all


def draw_distinct(teacher: Teacher, n: int, taken: Levels, turn: int) -> Levels:
    """`n` levels that differ, and are none of the `taken`. `turn` seeds the search for them."""
    if len(levels := distinct_up_to(teacher, n, taken, turn)) < n:
        raise DredError(
            f"there are only {len(levels) + len(taken):,} levels, so no {n + len(taken):,} "
            "distinct ones"
        )
    return levels


def distinct_up_to(teacher: Teacher, n: int, taken: Levels, turn: int) -> Levels:
    """The same, but fewer if it has no more."""
    if hasattr(teacher, "distinct_up_to"):
        own: Levels = teacher.distinct_up_to(n, taken, turn)
        return own
    batches, seen, missing = [], set(taken.ids.tolist()), n
    for attempt in range(_REDRAWS + 1):
        drawn = teacher.draw(missing) if attempt < _REDRAWS else _shuffled(teacher, turn)
        new: dict[int, int] = {}
        for row, level in enumerate(drawn.ids.tolist()):
            if level not in seen and len(new) < missing:
                new.setdefault(level, row)
        seen.update(new)
        batches.append(drawn[list(new.values())])
        if not (missing := missing - len(new)):
            break
    return batches[0] if len(batches) == 1 else Levels.concatenate(batches, fill=True)


def _shuffled(teacher: Teacher, turn: int) -> Levels:
    """All its levels in the order of draws without replacement, however sharp the chances."""
    rng = np.random.default_rng([turn, *teacher.draw(1).ids.view(np.uint64)])
    if hasattr(teacher, "queue"):  # it says itself what follows the levels with a chance
        queue: Levels = teacher.queue(rng)
        return queue
    levels, chances = teacher.distribution()
    return levels[np.argsort(rng.standard_exponential(len(levels)) / (chances + 1e-200))]
