"""Each method, with its defaults. `dred.methods.PLR(staleness=0.1)` stands where "plr" does.

`Curriculum` has a method build its teacher once it knows the levels. The files in `conf/method/`
take their values from here too.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

from dred.core.context import Context
from dred.core.protocols import Teacher
from dred.curriculum.base import Generator, Method, Needs, generator_of
from dred.curriculum.buffer import BufferSettings
from dred.curriculum.priorities import Priority
from dred.curriculum.scores import Score
from dred.curriculum.table import LevelTable
from dred.curriculum.teachers.frontier import SOONEST, FrontierTeacher
from dred.curriculum.teachers.handmade import ADRTeacher, LadderTeacher
from dred.curriculum.teachers.random import RandomTeacher
from dred.curriculum.teachers.replay import Replay
from dred.curriculum.teachers.sfl import LearnabilityTeacher
from dred.curriculum.teachers.uniform import UniformTeacher
from dred.generators.basic import NoModel
from dred.support.types import Config, Count, Fraction, Natural, NonNegative, Positive

SIZES: Config = {
    "capacity": 256,
    "dataset_temperature": 1.0,
    "secondary_temperature": 1.0,
    "random_temperature": 1.0,
    "proposals": 8,
    "propose_every": 4,
    "scoring_episodes": 2,
    "edit_parents": "batch",
    "sfl_candidates": 64,
    "sfl_keep": 16,
    "sfl_every": 64,
}
"""For a trainer of a few dozen environments. Each preset of `dred train` has its own."""


@dataclass(frozen=True, kw_only=True)
class Uniform(Method):
    """Every level of the data is equally likely."""

    name = "uniform"

    @property
    def needs(self) -> Needs:
        return Needs(data="required")

    def build(self, context: Context, table: LevelTable) -> Teacher:
        return UniformTeacher(context.train_levels, context.rng())


@dataclass(frozen=True, kw_only=True)
class Frontier(Method):
    """Trains where outcomes vary and there is room to improve, for any reward. It needs no critic.

    It leaves the data for easier levels while they are too hard, and turns to new levels like them
    as they are solved. In a space of few values, a new level may equal one that you hold out.

    Args:
        new_levels: where the space can make levels, choose among those too.
        generator: makes levels like the data, if the space has a model of them.
        sharpness: a level's weight is its merit to this power. A higher one is choosier.
        uniform_share: the least share of the draws that is uniform over the data.
        memory: how many of the latest results its model is fitted to.
        candidates: how many new levels of each kind are made for each fit. Of random parameters
            there are four times as many.
    """

    name = "frontier"

    new_levels: bool = True
    generator: Generator | None = "vae"
    sharpness: NonNegative = 3.0
    uniform_share: Fraction = 0.05
    memory: Count = 1000
    candidates: Count = 256

    @property
    def needs(self) -> Needs:
        return Needs(data="optional", episodes=SOONEST)

    def build(self, context: Context, table: LevelTable) -> Teacher:
        generator = None
        if self.generator is not None and self.new_levels:
            with suppress(NoModel):
                generator = generator_of(self.generator, context)
        return FrontierTeacher(self, generator, context, table)


@dataclass(frozen=True, kw_only=True)
class Ladder(Method):
    """Uniform over the levels whose difficulty is within a limit, which follows the solved rate.

    Results that were drawn under a lower limit and come late do not move it.

    Args:
        by: the column or feature that gives each level's difficulty.
        easiest: which end of it is easy. The limit starts there.
        rungs: the most parts, of equally many levels, that the data are cut into.
        episodes: how many are played before the limit may move by one part.
        promote_at: the solved rate, from 0 to 1, at or above which it rises.
        demote_at: the solved rate below which it falls.
    """

    name = "ladder"

    by: str = "difficulty"
    easiest: Literal["lowest", "highest"] = "lowest"
    rungs: Count = 100
    episodes: Count = 128
    promote_at: Fraction = 0.6
    demote_at: Fraction = 0.2

    @property
    def needs(self) -> Needs:
        return Needs(data="required")

    def build(self, context: Context, table: LevelTable) -> Teacher:
        return LadderTeacher(self, context)


@dataclass(frozen=True, kw_only=True)
class ADR(Method):
    """Automatic domain randomisation (OpenAI, 2019): uniform within a box that grows.

    Args:
        start: the values that the box grows from, by name. The others are the environment's own, or
            else in the middle of their bounds.
        step: how far a side moves, as a share of its parameter's range.
        episodes: how many are played on a side before it may move.
        boundary_share: the share of levels that lie on one side of the box.
        promote_at: the solved rate, from 0 to 1, at or above which a side moves out.
        demote_at: the solved rate below which it moves in.
    """

    name = "adr"

    start: dict[str, Any] | None = None
    step: Fraction = 0.05
    episodes: Count = 16
    boundary_share: Fraction = 0.5
    promote_at: Fraction = 0.6
    demote_at: Fraction = 0.2

    def build(self, context: Context, table: LevelTable) -> Teacher:
        return ADRTeacher(self, context, table)


@dataclass(frozen=True, kw_only=True)
class PLR(Method):
    """Prioritised Level Replay of the data (Jiang et al., 2021), and the base of replay methods.

    Args:
        score: how much a level has left to teach. By default the method's own, or `learnability`
            where there is no critic.
        temperature: of the levels' ranks. A lower one concentrates the draws on the best.
        staleness: the share of draws that go by the time since a level was last drawn.
        capacity: the room for generated levels.
        explorer: makes new levels in the rounds that do not replay, which `replay_chance` leaves.
        generator: makes `proposals` new levels after every `propose_every` rounds of replay.
        edits: how many an editing generator makes.
        parents: what the generator gets of the levels just replayed: this many, or the `batch`.
        scoring_episodes: played on a new level to judge it.
        replay_chance: the chance that a round replays levels.
        proposals: how many new levels are made at a time.
        propose_every: the rounds of replay between two batches of proposals.
    """

    name = "plr"
    _score: ClassVar[str] = "value_l1"
    _support: ClassVar[str] = "dataset"
    _uses_data: ClassVar[bool] = True
    sized: ClassVar[dict[str, str]] = {
        "temperature": "dataset_temperature",
        **{key: key for key in ("proposals", "propose_every", "scoring_episodes")},
    }

    score: str | Score | None = None
    temperature: Positive = SIZES["dataset_temperature"]
    staleness: Fraction = 0.3
    capacity: Natural = 0
    explorer: Generator | None = None
    replay_chance: Fraction = 1.0
    generator: Generator | None = None
    proposals: Count = SIZES["proposals"]
    propose_every: Count = SIZES["propose_every"]
    edits: Count | None = None
    parents: Count | Literal["batch"] | None = None
    scoring_episodes: Count = SIZES["scoring_episodes"]

    def _buffer(self) -> BufferSettings:
        primary = Priority(self._score, self._support, temperature=self.temperature)  # type: ignore[arg-type]
        return BufferSettings(
            use_dataset=self._uses_data,
            capacity=self.capacity,
            staleness=self.staleness,
            admit_by="primary",
            priorities={"primary": primary},
        )

    def spelled_out(self) -> Method:
        shared = vars(self).keys() & Replay.__dataclass_fields__.keys()
        replay = Replay(buffer=self._buffer(), **{name: getattr(self, name) for name in shared})
        return replay if self.score is None else replay.with_score(self.score)


_GENERATING = PLR.sized | {"capacity": "capacity"}


@dataclass(frozen=True, kw_only=True)
class RobustPLR(PLR):
    """Replay of the best random levels. New ones are scored without learning."""

    name = "robust_plr"
    _score, _support, _uses_data = "positive_value_loss", "all", False
    sized = _GENERATING | {"temperature": "random_temperature"}

    capacity: Natural = SIZES["capacity"]
    explorer: Generator | None = "random"
    replay_chance: Fraction = 0.5


@dataclass(frozen=True, kw_only=True)
class ACCEL(RobustPLR):
    """Robust PLR that edits levels, from the simplest on (Parker-Holder et al., 2022)."""

    name = "accel"
    _score = "max_mc"

    explorer: Generator | None = "simple"
    replay_chance: Fraction = 0.8
    generator: Generator | None = "edit"
    edits: Count | None = 20
    parents: Count | Literal["batch"] | None = "batch"


@dataclass(frozen=True, kw_only=True)
class AccelSFL(ACCEL):
    """ACCEL's edits of random levels, scored by how near to half of the episodes are solved."""

    name = "accel_sfl"
    _score = "learnability"

    explorer: Generator | None = "random"
    replay_chance: Fraction = 0.9


@dataclass(frozen=True, kw_only=True)
class MNA(ACCEL):
    """ACCEL's edits of random levels, by maximised negative advantage (Mead et al., 2026)."""

    name = "mna"
    _score = "mna"

    explorer: Generator | None = "random"
    replay_chance: Fraction = 0.5


@dataclass(frozen=True, kw_only=True)
class AccelD(PLR):
    """ACCEL, started from the data."""

    name = "accel_d"
    _score, _support = "grounded_value_l1", "all"
    sized = _GENERATING | {"parents": "edit_parents"}

    capacity: Natural = SIZES["capacity"]
    generator: Generator | None = "edit"
    parents: Count | Literal["batch"] | None = SIZES["edit_parents"]


@dataclass(frozen=True, kw_only=True)
class VAEDRED(PLR):
    """DRED with levels from a model of the data (Garcin et al., 2024).

    Over the run, replay moves from the data to all levels that have been solved.

    Args:
        secondary_temperature: of the ranks of those levels. A lower one favours the best more.
    """

    name = "vae_dred"
    sized = _GENERATING | {"secondary_temperature": "secondary_temperature"}

    capacity: Natural = SIZES["capacity"]
    generator: Generator | None = "vae"
    secondary_temperature: Positive = SIZES["secondary_temperature"]

    def _buffer(self) -> BufferSettings:
        early = Priority(self._score, "dataset", temperature=self.temperature, weight=[1.0, 0.0])
        late = Priority(
            "grounded_value_l1", temperature=self.secondary_temperature, weight=[0.0, 1.0]
        )
        return replace(
            super()._buffer(),
            staleness_support="dataset",
            admit="solved",
            admit_by="secondary",
            priorities={"primary": early, "secondary": late},
        )


@dataclass(frozen=True, kw_only=True)
class ELDRED(VAEDRED):
    """DRED with edits of replayed levels."""

    name = "el_dred"
    sized = VAEDRED.sized | {"parents": "edit_parents"}

    generator: Generator | None = "edit"
    parents: Count | Literal["batch"] | None = SIZES["edit_parents"]


@dataclass(frozen=True, kw_only=True)
class VAESteered(ELDRED):
    """VAE-DRED whose interpolations start at the levels of highest regret. It needs a VAE."""

    name = "vae_steered"

    generator: Generator | None = "steered"


@dataclass(frozen=True, kw_only=True)
class DR(Method):
    """Domain randomisation: a new level for every episode.

    Args:
        generator: makes the levels.
    """

    name = "dr"

    generator: Generator = "random"

    def build(self, context: Context, table: LevelTable) -> Teacher:
        generator = generator_of(self.generator, context)
        return RandomTeacher(context.rng(), generator)


@dataclass(frozen=True, kw_only=True)
class SFL(Method):
    """Sampling for Learnability (Rutherford et al., 2024): levels that are solved half the time.

    Args:
        generator: makes new levels.
        candidates: how many new levels are tried at each refresh.
        episodes: how many are played on each candidate.
        keep: how many candidates are kept, those nearest to being solved half the time.
        refresh_every: the rounds between two refreshes.
        kept_share: the share of draws that go to the kept levels. New levels get the rest.
    """

    name = "sfl"
    sized: ClassVar[dict[str, str]] = {
        "candidates": "sfl_candidates",
        "keep": "sfl_keep",
        "refresh_every": "sfl_every",
    }

    generator: Generator = "random"
    candidates: Count = SIZES["sfl_candidates"]
    episodes: Count = 4
    keep: Count = SIZES["sfl_keep"]
    refresh_every: Count = SIZES["sfl_every"]
    kept_share: Fraction = 0.5

    @property
    def needs(self) -> Needs:
        return Needs(reads_scores=True)

    def build(self, context: Context, table: LevelTable) -> Teacher:
        generator = generator_of(self.generator, context)
        return LearnabilityTeacher(self, generator, context.rng(), table)


@dataclass(frozen=True, kw_only=True)
class ALPGMM(Method):
    """Parameters from where the return is changing most (Portelas et al., 2019).

    Args:
        fit_every: episodes between fits of its Gaussian mixture.
        random_share: of the levels, which are uniform within the bounds.
        returns: the lowest and the highest. By default, those seen so far.
        most_gaussians: the most components that the mixture may have.
    """

    name = "alp_gmm"

    fit_every: Count = 250
    most_gaussians: Count = 10
    random_share: Fraction = 0.2
    returns: tuple[float, float] | None = None

    def build(self, context: Context, table: LevelTable) -> Teacher:
        from dred.curriculum.teachers.alp_gmm import ALPGMMTeacher  # which loads scikit-learn

        return ALPGMMTeacher(self, context.domain, context.rng(), table)


BY_NAME: dict[str, type[Method]] = {
    kind.name: kind
    for kind in list(globals().values())
    if isinstance(kind, type) and issubclass(kind, Method) and kind.__module__ == __name__
}
