"""A curriculum for anyone's trainer."""

import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import wraps
from inspect import signature
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Concatenate, ParamSpec, TypeVar

import numpy as np
from annotated_types import Gt, Lt

from dred.core.episodes import Episodes
from dred.core.levels import WHOLE, Levels
from dred.core.protocols import Lesson, Teacher
from dred.core.spaces import World
from dred.curriculum import arguments
from dred.curriculum.arguments import checked_number
from dred.curriculum.assembly import Assembly, read_positions
from dred.curriculum.data import Data
from dred.curriculum.diagnosis import diagnosis
from dred.curriculum.parts import Host, Parts
from dred.curriculum.reporting import read_ids, read_report
from dred.curriculum.resuming import resumed, saved
from dred.curriculum.scores import Score
from dred.curriculum.shares import Shares, Stated
from dred.spaces.features import Chosen, Features, orders_in
from dred.support.errors import DredError
from dred.support.failures import calling
from dred.support.messages import say, warn
from dred.support.types import Array, Count, Fraction, Seed, State, Stats

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from dred.reports.watching import Watched

P = ParamSpec("P")
T = TypeVar("T")
_REPORTED = ("returns", "solved", "lengths", "rewards", "values", "last_values", "scores", "where")
_Finite = Annotated[float, Gt(-float("inf")), Lt(float("inf"))]


def _locked(
    call: Callable[Concatenate["Curriculum", P], T],
) -> Callable[Concatenate["Curriculum", P], T]:
    @wraps(call)
    def one_at_a_time(self: "Curriculum", /, *args: P.args, **named: P.kwargs) -> T:
        with self._lock:
            return call(self, *args, **named)

    return one_at_a_time


class Curriculum:
    """Says which level each episode should be on, and learns from what happened there.

    Any thread may call it. `report`, `add`, `remove` and `load` change everything or nothing. It
    writes no file unasked.

    Args:
        domain: a level space such as `Parameters` or `Space`, a domain such as `GymDomain`, or None
            for a plain list of tasks.
        method: a name, an object of `dred.methods`, a teacher, or a function that makes a teacher
            from a `Context`. By default `frontier`.
        levels: any sequence of tasks, a table or a file. With a space or a domain: a table, a
            path, `Levels` or reset seeds. Rows whose `split` is held out are left out.
        steps: the training budget, in environment steps. Reported lengths count towards it.
        score: in place of the method's own.
        overrides: as on the command line. These, any other `settings` of `conf/curriculum.yaml`
            and a `config_dir` load Hydra. So does what only YAML defines: a plug-in's method, a
            dataset's name, or the VAE of one of dred's worlds. That, and a tile game's model, is
            fitted anew in each process, unless you name a `pretrained_root` to keep it in.
        features: names of columns, an array with a row for each task, or a function of an item.
            The default ones leave out columns such as `id`, and read the last 1,024 characters
            of a text.
        shares: a column of the levels or a `Choice` of the space, whose values part the levels into
            at most 256 parts. Each part keeps its share of the draws, and the method chooses within
            it. `"topic"` keeps the data's proportions, or equal ones if there are no data;
            `{"topic": {"maths": 3, "code": 1}}` states them, in any unit.
        solved_at: the least return that solves a level.
        round_size: the reported episodes between two changes of priorities. By default 16, or a
            32nd of the levels if that is more, or a 32nd of the largest batch, up to 128.
            `frontier` keeps its own pace.
        gamma: the discount per step, for advantages from reported rewards and values. By default
            the trainer's own, where a wrapper can see it, and else 0.99.
        gae_lambda: those advantages' λ, from 0 to 1. By default the trainer's own too, or 0.95.
        host: the config of a trainer that calls `ask`, `draw` and `tell`, as `dred train` does.
        seed: of its random numbers.
        settings: any others of `conf/curriculum.yaml`, as keywords.
    """

    _assembly: Assembly

    @calling()
    def __init__(
        self,
        domain: Any = None,
        method: Any = None,
        levels: Any = None,
        steps: int | None = None,
        score: str | Score | None = None,
        seed: int = 0,
        overrides: Sequence[str] = (),
        *,
        features: Chosen = None,
        shares: Stated | None = None,
        solved_at: float | None = None,
        round_size: int | None = None,
        gamma: float | None = None,
        gae_lambda: float | None = None,
        host: Host | None = None,
        **settings: Any,
    ):
        arguments.check_names(settings, signature(Curriculum.__init__).parameters)
        arguments.check_domain(domain, levels)
        method = "frontier" if method is None else method
        is_hosted = host is not None
        given = {"round_size": round_size, "gamma": gamma, "gae_lambda": gae_lambda}
        stated: State = {name: value for name, value in given.items() if value is not None}
        if overrides or settings or arguments.names_a_config(domain, method, levels):
            from dred.config.curricula import configured

            found = configured(domain, method, levels, seed, overrides, settings)
            domain, method, levels, seed, host, of_config = found
            stated = of_config | stated
        self.budget = checked_number(steps, Count | None, "steps")
        self._seed = checked_number(seed, Seed, "seed")
        self._resumed_at = math.inf
        self.gamma = checked_number(stated.get("gamma", 0.99), Fraction, "gamma")
        self.gae_lambda = checked_number(stated.get("gae_lambda", 0.95), Fraction, "gae_lambda")
        round_size = checked_number(stated.get("round_size"), Count | None, "round_size")
        self._stated, self._warned, self._lock = set(stated), set[str](), threading.RLock()
        solved_at = checked_number(solved_at, _Finite | None, "solved_at")
        if solved_at is not None and hasattr(domain, "solved_at"):
            domain = replace(domain, solved_at=solved_at)
        self.solved_at = getattr(domain, "threshold", None) if solved_at is None else solved_at

        method = arguments.as_method(method)
        name, method = method.name, method.spelled_out()
        if not isinstance(score, str | Score | None):
            raise DredError("score should be a name, or a function decorated with @dred.score()")
        method = method if score is None else method.with_score(score)
        if not isinstance(domain, World):  # whose trainers seldom have a critic
            method = method.without_critic()
        data = Data(domain, levels)
        known = Features(data.domain, features, data.levels)
        known.orders = orders_in(levels)
        parts, parted = (
            Parts.of(data, known, host),
            None if shares is None else Shares(shares, data),
        )
        assembly = Assembly(name, method, parts, parted, self._seed, round_size, self.budget)
        if not is_hosted:
            assembly.check_needs()
        self._rebuild(assembly)
        self.method = name or type(self.teacher).__name__
        self._assembly = replace(self._assembly, name=self.method)

    def _rebuild(self, assembly: Assembly, state: State | None = None) -> None:
        """Make a new teacher and records, give them `state`, and only then take them on."""
        lessons = assembly.lessons(state)
        assembly = replace(assembly, parts=replace(assembly.parts, host=None))
        self._assembly, self._lessons = assembly, lessons

    @property
    def _parts(self) -> Parts:
        return self._assembly.parts

    @property
    def domain(self) -> Any:
        """The domain, which knows the levels, or None if there is only a space."""
        return self._parts.domain if isinstance(self._parts.domain, World) else None

    @property
    def space(self) -> Any:
        """The level space, which knows the levels."""
        return self._parts.data.space

    @property
    def features(self) -> Features:
        """Called with levels, gives their features as named columns."""
        return self._parts.level_features

    @property
    def part_names(self) -> list[str]:
        """The parts that `shares` keeps, as `history` names them, or none."""
        return list(self._assembly.shares.names) if self._assembly.shares else []

    @property
    def teacher(self) -> Teacher:
        return self._lessons.teacher

    @property
    def needs(self) -> frozenset[str]:
        """The per-step signals that the scores read."""
        return self._lessons.teacher.needs

    @property
    def steps(self) -> int:
        """The sum of the reported lengths."""
        return self._lessons.rounds.steps

    @property
    def progress(self) -> float:
        return self._lessons.progress

    @property
    def stats(self) -> Stats:
        """The latest of each figure that the teacher gives, such as `admission_rate`."""
        return self._lessons.stats

    @_locked
    def expect_in_flight(self, count: int) -> None:
        """Say that `count` levels are played at once, if that is more than any one batch."""
        self._lessons.largest = max(self._lessons.largest, count)

    @_locked
    def count_nan_episodes(self, count: int) -> None:
        """Add `count` to the figure `nan_episodes`: those that their returns kept from a report."""
        stats = self._lessons.stats
        self._lessons.stats = stats | {"nan_episodes": stats.get("nan_episodes", 0) + count}

    def follow_trainer(self, gamma: float, gae_lambda: float) -> None:
        """Make advantages as the trainer does, unless the user has said how.

        Args:
            gamma: the trainer's discount per step.
            gae_lambda: its λ, from 0 to 1.
        """
        self.gamma = self.gamma if "gamma" in self._stated else gamma
        self.gae_lambda = self.gae_lambda if "gae_lambda" in self._stated else gae_lambda

    @_locked
    def do_without_critic(self) -> None:
        """For a trainer with no values to report: `learnability` replaces the method's score."""
        if not (needs := self.needs):
            return
        if (method := self._assembly.method.without_critic()) != self._assembly.method:
            self._rebuild(replace(self._assembly, method=method), self._lessons.state_dict())
        if self.needs:
            raise DredError(
                f"this score needs each step's {' and '.join(sorted(needs))}, which the trainer "
                'does not give: choose score="learnability", or the method frontier'
            )
        say(f"The trainer gives no critic's values, so {self.method} scores by learnability")

    @_locked
    def sample(self, n: int = 1, distinct: bool = False) -> Levels:
        """Levels for the next `n` episodes. If `distinct`, none comes twice.

        Their `items` are in the user's own terms, and `index` has their positions in `levels`.
        Those whose `learn` column is false are only to be scored. At most every second level is
        one of those, so that a trainer always has some to learn on.
        """
        if isinstance(n, bool) or not isinstance(n, WHOLE) or n < 0:
            raise DredError(f"bad value n={n!r}: it should be a whole number from 0")
        if not n:
            return self._bound(self._parts.train_levels[:0].with_info(learn=True))
        return self._bound(self._lessons.sample(int(n), distinct))

    def _bound(self, levels: Levels) -> Levels:
        return levels.bound(self._parts.items, self._parts.data.find(levels))

    @_locked
    def report(
        self,
        ids: Any,
        returns: Any = None,
        solved: Any = None,
        lengths: Any = None,
        *,
        rewards: Any = None,
        values: Any = None,
        last_values: Any = None,
        scores: Any = None,
        where: Any = None,
    ) -> None:
        """Tell of finished episodes, in any order and at any time. A bad report changes nothing.

        A generated level's id is remembered until 131,072 newer ones await their reports, and after
        a report until 8,192 others have had theirs.

        Args:
            ids: [episodes], of levels that `sample` gave. One may be reported many times.
            returns: each episode's total reward, or [levels, G] for a group of G on each level.
            solved: whether each succeeded. Without it, `solved_at` decides.
            lengths: each one's number of steps.
            rewards, values: a sequence of steps for each episode, for scores that need a critic.
            last_values: [episodes], the value after an episode that time cut short, and else 0.
            scores: [episodes], in place of the method's own.
            where: which entries count. With it, the arrays may have any one shape, and may be
                NumPy's, torch's or JAX's.
        """
        arrays = (returns, solved, lengths, rewards, values, last_values, scores, where)
        given = {name: arrays[i] for i, name in enumerate(_REPORTED) if arrays[i] is not None}
        rules = (self.solved_at, self.gamma, self.gae_lambda)
        episodes = read_report(read_ids(ids), given, self.needs, *rules)
        if not len(episodes):
            return
        self._lessons.table.check(episodes.level_ids)
        if scores is not None and not self._assembly.method.needs.reads_scores:
            if returns is None and solved is None and rewards is None:
                raise DredError("this method has no use for scores: report returns or solved")
            self._warn_once("this method has no use for scores, and goes by the rest of a report")
        if self.budget and not episodes.steps:
            self._warn_once("no lengths were reported, so the curriculum's schedules stand still")
        self._lessons.report(episodes)
        self._diagnose(len(episodes))

    @_locked
    def ask(self, progress: float) -> Lesson:
        """Beneath `sample` and `report`, for a loop that can play a whole lesson at a time.

        `ask` and `tell` take turns, as with a `Teacher`, and each episode is told once.

        Args:
            progress: the share of the training that is done, from 0 to 1.
        """
        return self._lessons.ask(progress)

    @_locked
    def draw(self, n: int) -> Levels:
        """`n` levels to learn on, in the lesson that `ask` gave."""
        return self._lessons.draw(n)

    @_locked
    def tell(self, episodes: Episodes) -> Stats:
        """End the lesson that `ask` gave, with its `episodes`."""
        stats = self._lessons.tell(episodes)
        self._diagnose(len(episodes))
        return stats

    def solved_rate(self, episodes: Episodes) -> float:
        """Of `episodes` that it has not been told of, or NaN if nothing says what a success is."""
        return self._lessons.rounds.success.rate(episodes)

    def _warn_once(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            warn(message)

    def _diagnose(self, count: int) -> None:
        lessons = self._lessons
        if not lessons.is_diagnosed and (message := diagnosis(lessons, count, self.solved_at)):
            lessons.is_diagnosed = True
            warn(message)

    @_locked
    def add(self, levels: Any, features: Any = None, shares: Stated | None = None) -> None:
        """More levels, after the others. What was learned stays.

        Bounds and categories that came from a table grow to hold them.

        Args:
            levels: in any form that the curriculum's own `levels` may have.
            features: a row for each, if the curriculum's are an array.
            shares: in place of the curriculum's. A new part needs them if those were stated.
        """
        self._rebuild(self._assembly.extended(levels, features, shares), self._lessons.state_dict())

    @_locked
    def remove(self, positions: Any) -> None:
        """Never draw these levels again. The others keep their positions, and what was learned.

        Results on them may still be reported, and count only in the history.

        Args:
            positions: in `levels`, as in a batch's `index` or that of `table()`.
        """
        if len(found := read_positions(positions)):
            self._rebuild(self._assembly.without(found), self._lessons.state_dict())

    @_locked
    def distribution(self) -> tuple[Levels, Array]:
        """The levels that it now trains on, and their probabilities."""
        levels, chances = self.teacher.distribution()
        return self._bound(levels[np.arange(len(levels))]), chances.copy()

    @property
    @_locked
    def history(self) -> "pd.DataFrame":
        """A row for each round. Beyond 256 rounds, neighbours merge in pairs.

        `steps`, `episodes` and `sampled` are totals so far. `solved_rate`, `mean_return` and
        `wasted_share` are of the round's episodes. `generated_share`, and the mean of each feature
        under its own name, are of the levels sampled in it to learn on. `levels_in_play` counts
        the distinct ones among the last 1,000 of those.

        An episode outside a group counts towards `wasted_share` from its level's fourth visit. At
        most 256 features and 512 categories have columns, and a name that is taken gains `level_`.

        With `shares`, each part has its `share/PART` of the levels sampled to learn on, and its
        `solved_rate/PART` and `mean_return/PART`.
        """
        import pandas as pd

        return pd.DataFrame(self._lessons.rounds.columns())

    @_locked
    def figures(self) -> dict[str, float]:
        """For a logger: what is known in the last row of `history`, and the teacher's `stats`."""
        columns = self._lessons.rounds.columns()
        latest = {name: rows[-1] for name, rows in columns.items() if len(rows)}
        figures = {name: float(value) for name, value in (latest | self.stats).items()}
        return {name: value for name, value in figures.items() if math.isfinite(value)}

    @_locked
    def table(self) -> "pd.DataFrame":
        """A row for each level: its own columns, `visits`, success and return as `predict` expects
        them and as observed, and the `probability` that it is drawn next.

        The index is the position in `levels`, or -1 for a generated level that may be drawn now.
        """
        from dred.curriculum.frame import level_frame

        return level_frame(self._parts, self._lessons, self._assembly.shares)

    @_locked
    def predict(self, items: Any) -> "pd.DataFrame":
        """A row for each item: the `return` that it now expects there, and the chance that it is
        `solved`, where success is defined.

        `items` are what `levels=` takes, or levels that `sample` gave. It goes by the latest 2,048
        episodes, and most by the last of them if the agent has changed. Far from their levels it
        is only a guess. Each part of `shares` goes by its own episodes, and has NaN without any.
        """
        from dred.curriculum.forecast import predicted_frame

        return predicted_frame(self._parts, self._lessons, self._assembly.shares, items)

    @_locked
    def plot(self) -> "Figure":
        """What it trains on, over time and beside the data. Pyplot does not hold the figure."""
        from dred.reports.overview import overview

        return overview(self._watched(), self.method, self.predict)

    @_locked
    @calling()
    def save_run(
        self, folder: str | PathLike[str], scores: Any = None, label: str | None = None
    ) -> None:
        """Write the history and `scores` to a folder of this run's own, for `dred.report`.

        It writes `history.csv`, `scores.csv` and `dred_run.json`, replaces them only for the same
        run, and touches no other file. A report draws the scores against any of their columns that
        is named as a feature is, and refuses files that were edited.

        Args:
            scores: what `dred.evaluate` returns, or any table with a column `solved` or `return`.
                A column `dataset` parts its rows, and `steps` of training make learning curves.
            label: in place of the method's name. Runs with one label are seeds of one experiment.
            folder: where the files go.
        """
        from dred.reports.saving import save_run

        place, method = Path(folder).expanduser(), self.method if label is None else label
        save_run(place, self._watched(), scores, method, self._seed, self._resumed_at)

    @_locked
    def host_files(self) -> dict[str, str]:
        """For a `host`, which keeps its own folder: the text of each file of `save_run`."""
        from dred.reports.saving import run_files

        watched = self._watched()
        return (
            {} if watched.is_empty else run_files(watched, self.method, self._seed, has_agent=True)
        )

    def _watched(self) -> "Watched":
        from dred.reports.watching import Watched

        return Watched(self._parts.data, self._lessons.rounds)

    @_locked
    def state_dict(self) -> State:
        """A copy of all its state, as JSON's kinds of values. It holds no task."""
        return saved(self._assembly, self._lessons, self.solved_at)

    @_locked
    def load_state_dict(self, state: State) -> None:
        """Go on from a state of the same method, space and levels, or of the first of the levels.

        The bounds of `Parameters` may be wider than they were, and the parts may have other shares.
        Levels that were removed, here or there, stay so. A state that is refused changes nothing.

        Args:
            state: what `state_dict` gave.
        """
        self._rebuild(*resumed(self._assembly, self._lessons, self.solved_at, state))
        self._resumed_at = self._lessons.rounds.episodes

    def save(self, path: str | PathLike[str]) -> None:
        """Write `state_dict()` to a file that loads without running code.

        It replaces only a curriculum's state, or an empty file.

        Args:
            path: the file to write.
        """
        from dred.nn.checkpoints import holds, save_state

        path = Path(path).expanduser()
        if path.is_file() and path.stat().st_size and not holds(path, "identity"):
            raise DredError(f"{path} exists and is no curriculum's state: choose another name")
        save_state(path, self.state_dict())

    def load(self, path: str | PathLike[str]) -> None:
        """Go on from the file at `path`, which `save` wrote."""
        from dred.nn.checkpoints import load_state

        self.load_state_dict(load_state(Path(path).expanduser()))

    def __getstate__(self) -> State:
        return {name: held for name, held in vars(self).items() if name != "_lock"}

    def __setstate__(self, state: State) -> None:
        vars(self).update(state, _lock=threading.RLock())
        self._resumed_at = self._lessons.rounds.episodes

    def __repr__(self) -> str:
        name = self._parts.domain.name
        return f"<Curriculum: {self.method} on {name}, {self.steps:,} steps reported>"
