"""Which slot of a simulator plays which level. `docs/robots.md` describes its use."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from dred.core.levels import Levels
from dred.curriculum.arguments import checked_number
from dred.curriculum.reporting import LARGEST, read_numbers
from dred.spaces.kinds import Choice, Whole
from dred.spaces.parameters import Parameters
from dred.spaces.tasks import Tasks
from dred.support.errors import DredError
from dred.support.files import check_version
from dred.support.messages import warn
from dred.support.types import Array, Count, State

if TYPE_CHECKING:
    from dred.curriculum.curriculum import Curriculum

_FORMAT = 1
_FEWEST_JUDGED = 50  # episodes, before most of them can be said to have no return


def on_host(array: Any) -> Array:
    """A NumPy, JAX or torch array, on any device, as NumPy's."""
    return np.asarray(array.detach().cpu().double() if hasattr(array, "detach") else array)


class Slots:
    """The books that `CurriculumSlots` and the wrappers keep.

    Attributes:
        ids, learn: [slots], of the levels being played.
        counted: [slots], false where no episode is under way that is to be reported.
    """

    def __init__(self, curriculum: Curriculum, count: int):
        self.curriculum, self.rows = curriculum, np.arange(count)
        self.ids = np.zeros(count, np.int64)
        self.learn, self.counted = np.ones(count, bool), np.zeros(count, bool)
        self._ended = self._broken = 0  # episodes, since the two were last compared
        self._warned = set[str]()

    def _start(self, slots: Array, ids: Array, learn: Array) -> None:
        self.ids[slots], self.learn[slots], self.counted[slots] = ids, learn, True

    def _finish(self, slots: Array, results: dict[str, Array]) -> None:
        """Report the episodes of `slots` [n], with `results` [n] under the names of `report`.

        `rewards` and `values` are [n, steps], padded beyond the `lengths`.
        """
        kept = self.counted[slots]
        if "lengths" in results:
            kept &= results["lengths"] != 0  # reset twice, with no step between
        ended = int(np.count_nonzero(kept))
        if "returns" in results:
            kept &= np.abs(results["returns"]) < LARGEST  # which NaN is not
        if reported := int(np.count_nonzero(kept)):
            parts = {name: column[kept] for name, column in results.items()}
            for name in parts.keys() & {"rewards", "values"}:
                steps = np.arange(parts[name].shape[1]) < parts["lengths"][:, None]
                parts[name] = parts[name][steps]
            self.curriculum.report(self.ids[slots[kept]], **parts)
        self.counted[slots] = False
        self._count_broken(ended - reported, ended)

    def _count_broken(self, broken: int, ended: int) -> None:
        if broken:
            self.curriculum.count_nan_episodes(broken)
        self._broken, self._ended = self._broken + broken, self._ended + ended
        if self._ended >= max(_FEWEST_JUDGED, len(self.rows)):
            if 2 * self._broken > self._ended:
                self._warn_once(
                    "most of the latest episodes had a return of NaN or infinity, and are left "
                    "out: check the simulator and the rewards"
                )
            self._ended = self._broken = 0

    def _warn_once(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            warn(message)


class CurriculumSlots(Slots):
    """A curriculum for a simulator that resets its own slots by index.

    It has no critic's values to report, so a default score that needs them gives way to
    `learnability`.

    Args:
        curriculum: it chooses the levels, and is told of the episodes.
        count: the number of slots, or environments, that the simulator has.

    Attributes:
        ids: [slots], of the levels being played, in NumPy.
        learn: [slots], false where a level is only to be scored. `frontier` has none of those.
    """

    def __init__(self, curriculum: Curriculum, count: int):
        if not hasattr(curriculum, "report"):
            raise DredError(f"CurriculumSlots needs a Curriculum, not {curriculum!r:.40}")
        super().__init__(curriculum, checked_number(count, Count, "count"))
        curriculum.do_without_critic()
        self._was_reset = np.zeros(count, bool)

    def reset(
        self, env_ids: Any, returns: Any = None, lengths: Any = None, solved: Any = None
    ) -> dict[str, Any]:
        """Report the episodes that have ended in some slots, and give those their next levels.

        A slot's first reset reports nothing, and nor does one after a length of 0. An episode with
        a return of NaN or infinity is left out, and counted in the figure `nan_episodes`. A bad
        call changes nothing.

        Args:
            env_ids: the slots, as NumPy's or torch's indices or mask. There may be none.
            returns, lengths, solved: a value for each of those, as for `Curriculum.report`.

        Returns:
            Each parameter's values, in an array of the kind of `env_ids`, on its device, or like
            `returns` if those are a list or a slice. A category is its position in the `Choice`,
            and a parameter of another branch is 0. A list of tasks gives `index`, and any other
            space a plain list of `items`.
        """
        slots = self._slots_in(env_ids)
        given = {"returns": returns, "lengths": lengths, "solved": solved}
        results = {k: _one_each(k, v, len(slots)) for k, v in given.items() if v is not None}
        is_again = self._was_reset[slots]
        if returns is None and solved is None:
            if self.counted[slots[is_again]].any():
                raise DredError("these slots have been reset before: give their episodes' returns=")
        elif lengths is None:  # only those tell a restored simulator from a new one
            self._finish(slots[is_again], {k: v[is_again] for k, v in results.items()})
        else:
            self._finish(slots, results)
        levels = self.curriculum.sample(len(slots))
        self._start(slots, levels.ids, levels.info["learn"])
        self._was_reset[slots] = True
        if not levels.info["learn"].all():
            self._warn_once(
                "this method has levels that are only to be scored: leave the slots whose `learn` "
                "is false out of the loss, or choose frontier"
            )
        like = env_ids if hasattr(env_ids, "shape") else returns
        columns = _columns(self.curriculum.space, levels)
        return {k: _like(like, v) for k, v in columns.items()} or {"items": levels.items}

    def _slots_in(self, env_ids: Any) -> Array:
        if isinstance(env_ids, slice):
            return self.rows[env_ids]
        slots = np.atleast_1d(env_ids.cpu() if hasattr(env_ids, "cpu") else env_ids)
        if slots.dtype == bool and slots.shape == self.rows.shape:
            return np.flatnonzero(slots)
        if slots.ndim > 1 or (len(slots) and slots.dtype.kind not in "iu"):
            raise DredError(
                f"env_ids is {slots.dtype} of shape {slots.shape}, and should be a row of whole "
                f"numbers, or a mask of all {len(self.rows):,} slots"
            )
        numbers = slots.tolist()
        if numbers and not 0 <= min(numbers) <= max(numbers) < len(self.rows):
            raise DredError(f"env_ids should be from 0 to {len(self.rows) - 1}")
        if len(set(numbers)) < len(numbers):
            raise DredError("env_ids names a slot twice")
        return slots.astype(np.int64)

    def figures(self) -> dict[str, float]:
        """For a logger: the curriculum's figures, always with `nan_episodes`."""
        return {"nan_episodes": 0.0} | self.curriculum.figures()

    def state_dict(self) -> State:
        """The curriculum's state and each slot's level, as JSON's kinds of values."""
        books = {name: getattr(self, name).tolist() for name in ("ids", "learn", "counted")}
        return books | {"slots_format": _FORMAT, "curriculum": self.curriculum.state_dict()}

    def load_state_dict(self, state: State) -> None:
        """Go on from a `state`, which may be of another number of slots.

        A slot that has been reset here goes on playing the level that it was given. Unless the
        state has it on the same one, that episode is not reported. Any other slot is taken to be
        where it was, if its next reset gives a length above 0.
        """
        if not isinstance(state, dict) or "slots_format" not in state:
            raise DredError("that is not the state of CurriculumSlots")
        check_version(Path("that state"), state["slots_format"], _FORMAT)
        try:
            ids, learn, counted = np.array([state[k] for k in ("ids", "learn", "counted")], "i8")
            of_curriculum = state["curriculum"]
        except (KeyError, TypeError, ValueError):
            raise DredError("that state is damaged: it lacks its slots or its curriculum") from None
        self.curriculum.load_state_dict(of_curriculum)
        self.curriculum.expect_in_flight(len(self.rows))
        self.counted[:] = False
        if ids.shape == self.ids.shape:
            known = np.flatnonzero((counted > 0) & (~self._was_reset | (ids == self.ids)))
            self._start(known, ids[known], learn[known])


def _one_each(name: str, given: Any, count: int) -> Array:
    array = read_numbers(name, given)
    if array.shape not in ((count,), (count, 1)):
        raise DredError(
            f"{name} has shape {array.shape}, and there are {count:,} env_ids: give {name}[env_ids]"
        )
    return array.ravel()


def _columns(space: Any, levels: Levels) -> dict[str, Array]:
    """What arrays can say of the levels: nothing, unless they are parameters or a list's."""
    if isinstance(space, Tasks):
        return {"index": levels.index}
    if not isinstance(space, Parameters):
        return {}
    # Parameters of several branches may share a name, which then takes the widest of their types.
    types: dict[str, Any] = {}
    for name, kind, *_ in space.layout:
        is_whole = isinstance(kind, Choice | Whole) or name in space.integers
        is_switch = isinstance(kind, Choice) and kind.is_switch
        own = bool if is_switch else np.int64 if is_whole else np.float64
        types[name] = np.promote_types(own, types.get(name, own))
    numbers = space.numbers(levels).items()
    return {name: np.where(np.isnan(held), 0, held).astype(types[name]) for name, held in numbers}


def _like(example: Any, column: Array) -> Any:
    if not hasattr(example, "new_tensor"):
        return column
    import torch

    dtype = torch.get_default_dtype() if column.dtype.kind == "f" else None
    return torch.as_tensor(column, dtype=dtype, device=example.device)
