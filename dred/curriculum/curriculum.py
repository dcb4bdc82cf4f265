"""A curriculum for anyone's trainer."""

import dataclasses
import math
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
from annotated_types import Ge, Gt, Lt

from dred.core.context import Context
from dred.core.episodes import Episodes
from dred.core.levels import IdIndex, Levels
from dred.core.protocols import Teacher
from dred.core.spaces import Identified, LevelSpace, World, space_of
from dred.curriculum.data import Data
from dred.curriculum.diagnosis import EVERY, diagnosis
from dred.curriculum.history import History
from dred.curriculum.lessons import BaseCurriculum
from dred.curriculum.methods import BY_NAME, Method
from dred.curriculum.scores import Score
from dred.curriculum.states import packed, unpacked
from dred.curriculum.teachers.cycles import Growing, SelfPaced, is_teacher, restore, state_of
from dred.curriculum.teachers.replay import ReplayTeacher
from dred.spaces.features import Chosen, Features
from dred.spaces.tiles import Tiles
from dred.support.components import checked, differences, flatten, suggestion
from dred.support.errors import DredError, first_line
from dred.support.files import check_version
from dred.support.messages import say, warn
from dred.support.types import Array, Config, Count, Fraction, Seed, State

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 2
_ROUND = 16
_TEACHER_HAS = ("needs", "distribution", "state_dict", "load_state_dict")
_DAMAGE = (LookupError, TypeError, ValueError, AttributeError, zlib.error)
_Finite = Annotated[float, Gt(-float("inf")), Lt(float("inf"))]


@runtime_checkable
class _Judging(Protocol):
    """A domain with a return that solves a level: its field `solved_at`, or else its own."""

    solved_at: float | None

    @property
    def threshold(self) -> float | None: ...


class _Parts(NamedTuple):
    """What a teacher's constructor may ask for."""

    domain: Any
    train_levels: Levels
    level_features: Features
    threads: int = 1
    device: str = "cpu"

    @property
    def vae(self) -> Any:
        raise DredError("a VAE is set up by a config: give the curriculum `overrides`")


class Curriculum(BaseCurriculum):
    """Says which level each episode should be on, and learns from what happened there.

    Args:
        domain: a level space such as `Parameters`, a domain such as `GymDomain`, or None for a
            plain list of tasks.
        method: a name, an object of `dred.methods`, a teacher, or a function that makes a teacher
            from a `Context`. By default `frontier`, or with a domain `vae_dred`.
        levels: any sequence of tasks, a table or a file. With a space or a domain: a table, a
            path, `Levels` or reset seeds. Rows whose `split` is `test` are left out.
        steps: the training budget, which schedules compare the reported lengths with.
        score: in place of the method's own.
        features: names of columns, an array with a row for each task, or a function of an item.
            The default ones leave out columns such as `id`, and read the last 1,024 characters
            of a text.
        solved_at: the least return that solves a level.
        round_size: the reported episodes between two changes of priorities. By default 16, or a
            32nd of the levels if that is more. `frontier` keeps its own pace.
        gamma, gae_lambda: make advantages from reported rewards and values.
    """

    def __init__(
        self,
        domain: Any = None,
        method: Any = None,
        levels: Any = None,
        steps: int | None = None,
        score: str | Score | None = None,
        seed: int = 0,
        *,
        features: Chosen = None,
        solved_at: float | None = None,
        round_size: int | None = None,
        gamma: float = 0.99,
        gae_lambda: float = 0.95,
    ):
        _check_domain(domain)
        if domain is None and levels is None:
            raise DredError("a curriculum needs levels=, a level space or a domain")
        if not (score is None or isinstance(score, str | Score)):
            raise DredError("score should be a name, or a function decorated with @dred.score()")
        steps = _checked(steps, Annotated[int, Ge(1)] | None, "steps")
        solved_at = _checked(solved_at, _Finite | None, "solved_at")
        seed = _checked(seed, Seed, "seed")
        gamma = _checked(gamma, Fraction, "gamma")
        gae_lambda = _checked(gae_lambda, Fraction, "gae_lambda")
        self._chosen_round_size = _checked(round_size, Count | None, "round_size")
        if solved_at is not None and isinstance(domain, _Judging):
            domain = dataclasses.replace(domain, solved_at=solved_at)  # type: ignore[type-var]
        has_world = self.positive_solves = isinstance(domain, World)
        method = as_method(default_method(domain) if method is None else method)

        self._data = data = Data(domain, levels)
        self.domain: Any = data.domain if has_world else None
        self.space = space_of(data.domain)
        self._items = self.space if isinstance(self.space, LevelSpace) else None
        self.features = Features(data.domain, features, data.levels)
        parts = _Parts(data.domain, data.levels, self.features)
        context = Context(parts, np.random.default_rng([seed, *b"teacher"]))
        self._score_chosen, self._has_critic = score is not None, True
        teacher = self._teacher(method, score, context, has_budget=steps is not None)
        solved_at = self.domain.threshold if isinstance(self.domain, _Judging) else solved_at
        super().__init__(teacher, steps, solved_at=solved_at, gamma=gamma, gae_lambda=gae_lambda)
        self._size_rounds()
        self.record = self._new_record()
        """What `history`, `table` and `figures` are made from."""
        self._diagnosed = False
        if isinstance(teacher, ReplayTeacher):
            teacher.warns = False
        if not (has_world or self._score_chosen) and isinstance(method, Method):
            self._lose_critic()

    def _new_record(self) -> History:
        return History(self._data, self.features, self._chosen_round_size or _ROUND, self.steps)

    def _size_rounds(self) -> None:
        """Ranking all levels takes time, which a longer round spreads over more episodes."""
        ranked = 0 if isinstance(self.teacher, SelfPaced) else len(self._data.levels)
        self.round_size = self._chosen_round_size or max(_ROUND, ranked // 32)

    def _teacher(self, method: Any, score: Any, context: Context, has_budget: bool) -> Teacher:
        if not isinstance(method, Method):
            if score is not None:
                raise DredError("score= is for a method's name: a teacher comes with its own")
            teacher: Teacher = method if is_teacher(method) else method(context)
            self.method = type(teacher).__name__
            if not is_teacher(teacher):
                raise DredError(f"the method made a {self.method}, which is no teacher")
            if lacking := [name for name in _TEACHER_HAS if not hasattr(teacher, name)]:
                raise DredError(f"{self.method} lacks {', '.join(lacking)}: see dred.Teacher")
            return teacher
        self.method, config, has_levels = method.name, method.config(), len(self._data.levels) > 0
        self._score_chosen |= method.has_chosen_score
        buffer = config.get("buffer") or {}
        _check_buffer(buffer, self.method, has_levels, has_budget)
        scored = [p for p in buffer.get("priorities", {}).values() if p and p.get("score")]
        for priority in scored if score else ():
            priority["score"] = score
        if scored or (buffer and self.domain is not None):  # a domain's random stream is released
            buffer.setdefault("unseen_first", True)
        teacher = method.build(config, context, self._data.dataset)
        if score and not scored:
            warn(f"{self.method} has no score to replace")
        plays_data = self.method not in BY_NAME or BY_NAME[self.method].uses_data
        is_used = buffer.get("use_dataset", plays_data) or isinstance(self.space, Tiles)
        if has_levels and not is_used:
            warn(
                f"{self.method} makes its own levels: those given are not played, and at most set "
                "the bounds"
            )
        return teacher

    def do_without_critic(self) -> None:
        """For a trainer with no values to report: `learnability` replaces the method's score."""
        if not self.needs:
            return
        if self._score_chosen or not isinstance(self.teacher, ReplayTeacher):
            raise DredError(
                f"this score needs each step's {' and '.join(sorted(self.needs))}, which the "
                'trainer does not give: choose score="learnability", or the method frontier'
            )
        self._lose_critic()
        say(f"The trainer gives no critic's values, so {self.method} scores by learnability")

    def _lose_critic(self) -> None:
        if isinstance(self.teacher, ReplayTeacher) and self.needs:
            self.teacher.do_without_critic()
            self._has_critic = False

    def _bound(self, levels: Levels, **columns: Array) -> Levels:
        positions = self._data.find(levels)
        return Levels(levels.data, levels.ids, levels.info | columns, self._items, positions)

    def _data_ids(self) -> IdIndex:
        return self._data.index

    def _note(self, levels: Levels) -> None:
        self.record.sampled(levels)

    def _take(self, episodes: Episodes) -> None:
        looks = self.record.episodes // EVERY
        self.record.reported(episodes)
        super()._take(episodes)
        if self.record.episodes // EVERY > looks and not self._diagnosed:
            message = diagnosis(self.record, self.solved_at)
            if not message and isinstance(self.teacher, ReplayTeacher):
                message = self.teacher.diagnosis()
            if message:
                self._diagnosed = True
                warn(message)

    @property
    def history(self) -> "pd.DataFrame":
        """A row for each round. Beyond 256 rounds, neighbours merge in pairs.

        `steps`, `episodes` and `sampled` are totals so far. `solved_rate`, `mean_return` and
        `wasted_share` are of the round's episodes. `generated_share`, and the mean of each feature
        under its own name, are of the levels sampled in it to learn on. `levels_in_play` counts
        the distinct ones among the last 1,000 of those.

        An episode outside a group counts towards `wasted_share` from its level's fourth visit. At
        most 256 features have a column, and a name that is taken gains `level_`.
        """
        import pandas as pd

        return pd.DataFrame(self.record.columns())

    def figures(self) -> dict[str, float]:
        """For a logger: what is known in the last row of `history`, and the teacher's `stats`."""
        latest = {name: rows[-1] for name, rows in self.record.columns().items() if len(rows)}
        figures = {name: float(value) for name, value in (latest | self.stats).items()}
        return {name: value for name, value in figures.items() if math.isfinite(value)}

    def table(self) -> "pd.DataFrame":
        """A row for each level: its own columns, `visits`, predicted and observed success, and
        the `probability` that it is drawn next.

        The index is the position in `levels`, or -1 for a generated level that may be drawn now.

        `frontier` predicts success after 64 episodes, for the 8,192 levels in its window.
        """
        from dred.curriculum.table import level_table

        return level_table(self._data, self.teacher, self.record)

    def add(self, levels: Any, features: Any = None) -> None:
        """More levels, after the others. What was learned stays.

        Give their `features` if the curriculum's are an array.
        """
        if not isinstance(self.teacher, Growing) or not len(self._data.levels):
            raise DredError(f"{self.method} was not given levels to train on, so none can be added")
        if isinstance(self.teacher, ReplayTeacher) and not self.teacher.buffer.use_dataset:
            raise DredError(f"{self.method} makes its own levels, so none can be added")
        self.record.settle()
        with self._undone_on_error():
            known, self._data = len(self._data.levels), self._data.extended(levels)
            added, self.space = self._data.levels[known:], self._data.space
            self.domain = None if self.domain is None else self._data.domain
            self._items = None if self._items is None else self.space
            grown = self.features.extended(self._data.domain, self._data.levels, features)
            vars(self.features).update(vars(grown))  # the teacher holds this object too
            if len(added):
                self.teacher.add(added)
                self._size_rounds()
        self.record._data = self._data

    @contextmanager
    def _undone_on_error(self) -> Iterator[None]:
        """The block may change the teacher, but must replace, not alter, what the others hold."""
        holders = [self, self._data, self.features, self.teacher]
        attributes = [dict(vars(holder)) for holder in holders]
        learned = deepcopy(state_of(self.teacher))
        try:
            yield
        except BaseException:
            for holder, kept in zip(holders, attributes, strict=True):
                vars(holder).clear()
                vars(holder).update(kept)
            restore(self.teacher, learned)
            raise

    def _identity(self) -> State:
        domain = self._data.domain
        known = domain.identity() if isinstance(domain, Identified) else {"domain": domain.name}
        return {"method": self.method, **known}

    def state_dict(self) -> State:
        """A copy of all its state, as JSON's kinds of values. It holds no task."""
        return super().state_dict() | {
            "curriculum_format": FORMAT_VERSION,
            "identity": self._identity(),
            "levels": [self._data.count, self._data.fingerprint(self._data.count)],
            "has_critic": self._has_critic,
            "history": packed(self.record.state_dict()),
            "diagnosed": self._diagnosed,
        }

    def load_state_dict(self, state: State) -> None:
        """Go on from a state of the same method, space and levels, or of the first of the levels.

        A state that is refused changes nothing.
        """
        if not isinstance(state, dict) or "identity" not in state:
            raise DredError("that is not the state of a curriculum")
        check_version("that state", state.get("curriculum_format", 1), FORMAT_VERSION)  # type: ignore[arg-type]
        try:
            added = self._data.levels[self._data.positions >= self._levels_of(state)]
            with self._undone_on_error():
                super().load_state_dict({k: v for k, v in state.items() if k != "history"})
                self.record, self._diagnosed = self._new_record(), state.get("diagnosed", False)
                if "history" in state:
                    self.record.load_state_dict(unpacked(state["history"]))
                if len(added) and isinstance(self.teacher, Growing):
                    self.teacher.add(added)
        except _DAMAGE as error:
            raise DredError(f"that state is damaged: {first_line(error)}") from error
        if not state.get("has_critic", True):
            self._lose_critic()

    def _levels_of(self, state: State) -> int:
        """How many of the levels `state` knows, if it is this curriculum's at all."""
        data = self._data
        if "curriculum_format" not in state:
            if list(state["identity"]) not in ([self.method, digest] for digest in data.digests()):
                raise DredError(
                    "that is the state of a curriculum with another method or other levels"
                )
            return data.count
        then, now = state["identity"], self._identity()
        other_kind = "space" in then and "space" in now and then["space"] != now["space"]
        if changed := differences(then, now, ["space"] if other_kind else None):
            raise DredError(f"that is the state of a curriculum that differs in {changed}")
        if not state.get("has_critic", True) and self._score_chosen and self.needs:
            raise DredError("that is the state of a curriculum with another score, and no critic")
        count, fingerprint = state["levels"]
        can_grow = isinstance(self.teacher, Growing) and count
        if count > data.count or (count < data.count and not can_grow):
            raise DredError(f"that state is of {count:,} levels, and there are {data.count:,} here")
        if not data.has_fingerprint(count, fingerprint):
            raise DredError(
                "that is the state of a curriculum with other levels: they have changed, or are "
                "in another order"
            )
        return count

    def __repr__(self) -> str:
        name = self._data.domain.name
        return f"<Curriculum: {self.method} on {name}, {self.steps:,} steps reported>"


def default_method(domain: Any) -> str:
    return "vae_dred" if isinstance(domain, World | str) else "frontier"


def as_method(method: Any) -> Any:
    if isinstance(method, str):
        if method in ("paired", "minimax"):
            raise DredError(f"{method} trains a second learner: use it with `dred.train`")
        if method not in BY_NAME:
            raise DredError(f"unknown method {method}{suggestion(method, BY_NAME)}")
        method = BY_NAME[method]
    if isinstance(method, type) and issubclass(method, Method):
        return method()
    if not (isinstance(method, Method) or is_teacher(method) or callable(method)):
        raise DredError(f"a {type(method).__name__} is no method or teacher: give tasks as levels=")
    return method


def _check_domain(domain: Any) -> None:
    if isinstance(domain, type):
        raise DredError(f"{domain.__name__} is a class: give an object, {domain.__name__}(...)")
    if isinstance(domain, dict):
        raise DredError("a dict is no level space: give dred.Parameters(...), or tasks as levels=")
    if not (domain is None or isinstance(domain, LevelSpace | World)):
        raise DredError(f"a {type(domain).__name__} is no level space: give tasks as levels=")


def _checked(value: Any, kind: Any, name: str) -> Any:
    return checked(value.item() if isinstance(value, np.generic) else value, kind, name)


def _check_buffer(buffer: Config, method: str, has_levels: bool, has_budget: bool) -> None:
    if buffer.get("use_dataset") and not has_levels:
        raise DredError(f"{method} needs levels: give them, or choose frontier, dr, sfl or accel")
    weights = (value for key, value in flatten(buffer).items() if key.endswith(".weight"))
    if not has_budget and any(isinstance(weight, list) for weight in weights):
        raise DredError(f"{method} has a schedule: give the training budget as steps=")
