"""What a trainer reports, checked and made into `Episodes`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dred.core.episodes import Episodes
from dred.core.levels import Levels
from dred.core.success import are_flags, own_flags, verdicts
from dred.support.errors import DredError
from dred.support.types import Array

LARGEST = 1e30  # advantages are float32
_PER_STEP = ("rewards", "values")


def _plain(given: Any) -> Any:
    """Tensors as lists, wherever they are and whether or not they need gradients."""
    if type(given) is np.ndarray:  # a masked array's list has None where it is masked
        return given
    if isinstance(given, list | tuple):
        return given if not given or isinstance(given[0], float) else list(map(_plain, given))
    return given.tolist() if hasattr(given, "tolist") else given


def read_numbers(name: str, given: Any) -> Array:
    try:
        return np.array(_plain(given), np.float64, ndmin=1)
    except (TypeError, ValueError, OverflowError):
        raise DredError(f"{name} should be numbers, with as many in each row") from None


def _finite(name: str, array: Array) -> Array:
    # Python is the quicker for the few numbers of a usual report. NaN fails either comparison.
    is_small = len(array) < 32 and sum(map(abs, array.tolist())) < LARGEST
    if not (is_small or np.abs(array).max() < LARGEST):
        kind = "a number beyond 1e30" if np.isfinite(array).all() else "NaN or infinity"
        raise DredError(f"{name} holds {kind}")
    return array


def _steps(name: str, given: Any, count: int | None = None) -> Array:
    array = read_numbers(name, given)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1 or (count is not None and len(array) != count):
        raise DredError(f"{name} has shape {array.shape}, and there are {count} steps")
    return _finite(name, array)


def _per_step(name: str, given: Any, count: int, lengths: Array | None) -> tuple[Array, Array]:
    """All steps end to end, and the lengths, from a sequence for each episode or one flat one."""
    given = _plain(given)
    if np.isscalar(given):
        given = [given]
    if not isinstance(given, Sequence | np.ndarray):
        raise DredError(f"{name} needs a list or an array, not a {type(given).__name__}")
    if len(given) and np.ndim(given[0]) == 0:
        if lengths is None and count != 1:
            raise DredError(f"{name} needs a sequence for each episode, or `lengths` to cut it by")
        steps = _steps(name, given, None if lengths is None else int(lengths.sum()))
        return steps, np.array([len(steps)]) if lengths is None else lengths
    if len(given) != count:
        raise DredError(f"{name} has {len(given)} episodes, and there are {count} ids")
    parts = [_steps(name, part) for part in given]
    found = np.array([len(part) for part in parts])
    if not found.all() or (lengths is not None and not np.array_equal(found, lengths)):
        raise DredError(f"{name} should have one number for each step of each episode")
    return np.concatenate(parts), found


def read_ids(ids: Any) -> Array:
    try:
        found = np.array(ids.ids if isinstance(ids, Levels) else _plain(ids), ndmin=1)
    except ValueError:
        raise DredError("ids should have as many in each row") from None
    if found.size and found.dtype.kind not in "iu":
        why = ": a float rounds them" if found.dtype.kind == "f" else ", and not their items"
        raise DredError(f"ids should be the int64 `ids` of sampled levels{why}")
    return found.astype(np.int64, copy=False)


def _flattened(ids: Array, each: dict[str, Array]) -> tuple[Array, dict[str, Array], Array | None]:
    """Ids and values for each episode, and which episodes begin a group, if there are groups.

    An array has the shape of `ids`, or one more axis, for several episodes on each level.
    """
    for name, array in each.items():
        if array.shape[: ids.ndim] != ids.shape or array.ndim > ids.ndim + 1:
            counted = f"{len(ids)} ids" if ids.ndim == 1 else f"ids of shape {ids.shape}"
            raise DredError(f"{name} has shape {array.shape}, and there are {counted}")
    sizes = {name: array.size // max(ids.size, 1) for name, array in each.items()}
    size = max(sizes.values(), default=1)
    if odd := [name for name in sizes if sizes[name] not in (1, size)]:
        raise DredError(f"{odd[0]} has {sizes[odd[0]]} episodes a level, and others have {size}")
    if size > 1 and 1 in (sizes.get("returns"), sizes.get("solved")):
        raise DredError(f"with groups of {size}, returns and solved need a value for each episode")
    each = {name: np.repeat(array, size // (sizes[name] or 1)) for name, array in each.items()}
    where = each.pop("where", np.ones(ids.size * size))
    if ((where != 0) & (where != 1)).any():
        raise DredError("where should be true or false")
    kept = np.flatnonzero(where)
    firsts = np.diff(kept // size, prepend=-1) > 0 if size > 1 else None
    return ids.ravel()[kept // size], {name: array[kept] for name, array in each.items()}, firsts


def read_report(
    ids: Array,
    given: dict[str, Any],
    needs: frozenset[str],
    solved_at: float | None,
    gamma: float,
    gae_lambda: float,
) -> Episodes:
    """`given` holds those of `Curriculum.report`'s arguments that are not None."""
    each, firsts = {k: read_numbers(k, v) for k, v in given.items() if k not in _PER_STEP}, None
    if solved_at is not None and "returns" in each and "solved" not in each:
        exact = given["returns"] if hasattr(given["returns"], "dtype") else each["returns"]
        each["reached"] = verdicts(exact, solved_at=solved_at).reshape(each["returns"].shape)
    if ids.ndim > 1 or "where" in each or any(a.shape != ids.shape for a in each.values()):
        if "where" in each and given.keys() & _PER_STEP:
            raise DredError("with where=, report returns and lengths, not each step's numbers")
        ids, each, firsts = _flattened(ids, each)
    if not (n := len(ids)):
        return Episodes.concatenate([])
    for name, array in each.items():
        _finite(name, array)
    if (lengths := each.get("lengths")) is not None:
        numbers = lengths.tolist()
        if min(numbers) < 1 or max(numbers) > 2**53 or not all(map(float.is_integer, numbers)):
            raise DredError("lengths should be whole numbers from 1")
        lengths = lengths.astype(np.int64)
    steps = {}
    for name in _PER_STEP:
        if name in given:
            steps[name], lengths = _per_step(name, given[name], n, lengths)
    counted = 0 if lengths is None else sum(lengths.tolist())
    lengths = np.array([1] * n) if lengths is None else lengths
    if "rewards" in steps and "returns" not in each:
        each["returns"] = np.add.reduceat(steps["rewards"], np.cumsum(lengths) - lengths)
    returns = each.get("returns", each.get("solved"))
    if returns is None and "scores" not in each:
        raise DredError("report needs returns, solved, rewards or scores")
    returns = np.zeros(n) if returns is None else returns
    if "solved" in each and not are_flags(each["solved"]):
        raise DredError("solved should be true or false")
    flags = each.get("solved", each.get("reached"))
    if flags is None and solved_at is not None:
        flags = verdicts(returns, solved_at=solved_at)
    judged = flags is not None
    solved = own_flags(returns) if flags is None else flags == 1
    signals = _signals(needs, each, steps, lengths, gamma, gae_lambda) if needs else {}
    scores = each.get("scores")
    return Episodes(ids, returns, lengths, solved, signals, counted, scores, judged, firsts)


def _signals(
    needs: frozenset[str],
    each: dict[str, Array],
    steps: dict[str, Array],
    lengths: Array,
    gamma: float,
    gae_lambda: float,
) -> dict[str, Array]:
    from dred.nn.kernels.advantages import FROM_VALUES, critic_signals  # which loads Numba

    ends = np.cumsum(lengths)
    if needs <= FROM_VALUES and len(steps) == 2:
        rewards, last = steps["rewards"], np.zeros(ends[-1], bool)
        last[ends - 1] = True
        rewards[last] += gamma * each.get("last_values", 0.0)
        columns = (rewards[:, None], steps["values"][:, None], last[:, None], np.zeros(1))
        known = critic_signals(needs, *columns, gamma, gae_lambda)
        return {name: known[name][:, 0] for name in sorted(needs)}
    if "scores" in each:
        return {name: np.zeros(ends[-1]) for name in sorted(needs)}
    wanted = "rewards= and values=" if needs <= FROM_VALUES else "scores="
    raise DredError(
        f"this score needs each step's {' and '.join(sorted(needs))}: report {wanted}, or "
        'choose one that needs no values, such as score="learnability"'
    )
