"""What a trainer reports, checked and made into `Episodes`."""

from typing import Any

import numpy as np

from dred.core.episodes import Episodes
from dred.nn.kernels.advantages import FROM_VALUES, critic_signals
from dred.support.errors import DredError
from dred.support.types import Array


def _numbers(name: str, given: Any, count: int | None = None, unit: str = "ids") -> Array:
    try:
        array = np.array(given.tolist() if hasattr(given, "detach") else given, np.float64, ndmin=1)
    except (TypeError, ValueError):
        raise DredError(f"{name} should be numbers") from None
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1 or (count is not None and len(array) != count):
        raise DredError(f"{name} has shape {array.shape}, and there are {count} {unit}")
    if not np.isfinite(array).all():
        raise DredError(f"{name} holds NaN or infinity")
    return array


def _per_step(name: str, given: Any, count: int, lengths: Array | None) -> tuple[Array, Array]:
    """All steps end to end, and the lengths, from a sequence for each episode or one flat one."""
    if len(given) and np.ndim(given[0]) == 0:
        if lengths is None and count != 1:
            raise DredError(f"{name} needs a sequence for each episode, or `lengths` to cut it by")
        steps = _numbers(name, given, None if lengths is None else int(lengths.sum()), "steps")
        return steps, np.array([len(steps)]) if lengths is None else lengths
    if len(given) != count:
        raise DredError(f"{name} has {len(given)} episodes, and there are {count} ids")
    parts = [_numbers(name, part) for part in given]
    found = np.array([len(part) for part in parts])
    if not found.all() or (lengths is not None and not np.array_equal(found, lengths)):
        raise DredError(f"{name} should have one number for each step of each episode")
    return np.concatenate(parts), found


def read_report(
    ids: Array,
    given: dict[str, Any],
    needs: frozenset[str],
    solved_at: float | None,
    gamma: float,
    gae_lambda: float,
) -> Episodes:
    """`given` holds those of `Curriculum.report`'s arguments that are not None."""
    n = len(ids)
    each = {k: _numbers(k, v, n) for k, v in given.items() if k not in ("rewards", "values")}
    lengths = each.get("lengths")
    if lengths is not None:
        if (lengths < 1).any() or (lengths % 1).any():
            raise DredError("lengths should be whole numbers from 1")
        lengths = lengths.astype(np.int64)
    steps = {}
    for name in (name for name in ("rewards", "values") if name in given):
        steps[name], lengths = _per_step(name, given[name], n, lengths)
    counted = 0 if lengths is None else int(lengths.sum())
    lengths = np.ones(n, np.int64) if lengths is None else lengths
    ends = np.cumsum(lengths)
    if "rewards" in steps:
        each.setdefault("returns", np.add.reduceat(steps["rewards"], ends - lengths))
    if not each.keys() & {"returns", "solved", "scores"}:
        raise DredError("report needs returns, solved, rewards or scores")
    returns = each.get("returns", each.get("solved", np.zeros(n)))
    solved = each.get("solved", returns > 0 if solved_at is None else returns >= solved_at)
    if ((solved != 0) & (solved != 1)).any():
        raise DredError("solved should be true or false")
    if needs and needs <= FROM_VALUES and len(steps) == 2:
        rewards, last = steps["rewards"], np.zeros(ends[-1], bool)
        last[ends - 1] = True
        rewards[last] += gamma * each.get("last_values", 0.0)
        columns = (rewards[:, None], steps["values"][:, None], last[:, None], np.zeros(1))
        known = critic_signals(needs, *columns, gamma, gae_lambda)
        signals = {name: known[name][:, 0] for name in sorted(needs)}
    elif not needs or "scores" in each:
        signals = {name: np.zeros(ends[-1]) for name in sorted(needs)}
    else:
        wanted = "rewards= and values=" if needs <= FROM_VALUES else "scores="
        raise DredError(
            f"this score needs each step's {' and '.join(sorted(needs))}: report {wanted}, or "
            'choose one that needs no values, such as score="learnability"'
        )
    return Episodes(
        ids, returns, lengths, solved.astype(bool), signals, counted, each.get("scores")
    )
