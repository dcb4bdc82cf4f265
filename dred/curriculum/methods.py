"""Each method, with its defaults. `dred.methods.PLR(staleness=0.1)` stands where "plr" does.

A method is a recipe for a teacher, which `Curriculum` follows once it knows the levels. The files
in `conf/method/` take their values from here too.
"""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from dred.core.context import Context
from dred.core.protocols import LevelGenerator, Teacher
from dred.core.spaces import Modelled, space_of
from dred.curriculum.scores import Score
from dred.support.components import TARGET
from dred.support.types import Config

Generator = Literal["random", "simple", "edit", "symmetries", "vae"] | LevelGenerator
"""`vae` is the model of the user's levels: for parameters, a mixture."""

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

GENERATORS = {
    "random": "dred.generators.basic.RandomLevels",
    "simple": "dred.generators.basic.SimpleLevels",
    "edit": "dred.generators.basic.Editor",
    "symmetries": "dred.generators.basic.Symmetries",
    "vae": "dred.generators.basic.like_data",
}
_TEACHERS = "dred.curriculum.teachers"


def _generator(choice: Generator, **options: Any) -> Any:
    given = {name: value for name, value in options.items() if value is not None}
    return {TARGET: GENERATORS[choice], **given} if choice in list(GENERATORS) else choice


@dataclass(frozen=True, kw_only=True)
class Method:
    name: ClassVar[str]
    teacher: ClassVar[str]
    sized: ClassVar[dict[str, str]] = {}
    """The arguments that a preset sets, each with its key in `SIZES`."""
    uses_data: ClassVar[bool] = False

    @property
    def has_chosen_score(self) -> bool:
        return vars(self).get("score") is not None

    def build(self, config: Config, context: Context, dataset: Any) -> Teacher:
        return context.build(config, "teacher")

    def config(self) -> Config:
        """The teacher's class and arguments."""
        values = dict(vars(self))
        if values.get("generator") is not None:
            values["generator"] = _generator(values["generator"])
        return {TARGET: f"{_TEACHERS}.{self.teacher}", **values}


@dataclass(frozen=True, kw_only=True)
class Frontier(Method):
    """Predicts each level's outcome, and trains where it is uncertain. It needs no critic.

    Its model is fitted after 64 episodes, then whenever their number has grown by an eighth, and at
    least every 1,024 (2,048 on over 131,072 levels). Its guess counts as one or two visits beside a
    level's own results, which fade.

    Random levels, edits and bridges start with nine tenths of the weight, and have none once 80% of
    the data is predicted to be solved. With `steps`, they also fade out over the last fifth of the
    run. They need a notion of success: if returns vary and nothing says what solves a level, it
    stays with the data. In a space of few values, a new level may equal one that you hold out.

    Args:
        new_levels: where the space can make levels, choose among those too.
        generator: makes levels like the data, if the space has a model of them.
        sharpness: a level's weight is the variance of its success, p(1 - p), to this power.
            For returns the power is a half of it, and for groups a quarter.
        uniform_share: the least share of the draws that is uniform over the data.
        in_play: more levels are mixed in until the draws are spread as if evenly over this many, a
            quarter as many for groups, or over half of the data if that is fewer.
        memory: how many of the latest results the model is fitted to.
        candidates: how many new levels of each kind are made for each fit.
        edits: how many an edited level has.
        pull: how strongly new levels near the data are preferred, as more of the data is solved.
    """

    name = "frontier"
    teacher = "frontier.FrontierTeacher"
    uses_data = True

    new_levels: bool = True
    generator: Generator | None = "vae"
    sharpness: float = 4.0
    uniform_share: float = 0.02
    in_play: int = 256
    memory: int = 3000
    candidates: int = 256
    edits: int = 2
    pull: float = 12.0

    def build(self, config: Config, context: Context, dataset: Any) -> Teacher:
        has_model = isinstance(space_of(context.domain), Modelled) and len(context.train_levels)
        if self.generator == "vae" and not (has_model and self.new_levels):
            config = config | {"generator": None}
        return super().build(config, context, dataset)


@dataclass(frozen=True, kw_only=True)
class Ladder(Method):
    """Uniform over the levels whose column `by` is within a limit, which starts at the `easiest`.

    The data are cut into at most `rungs` equal parts. After each `episodes`, the limit rises by one
    of those if their solved rate is `promote_at` or more, and falls if it is below `demote_at`.
    """

    name = "ladder"
    teacher = "handmade.LadderTeacher"
    uses_data = True

    by: str = "difficulty"
    easiest: Literal["lowest", "highest"] = "lowest"
    rungs: int = 100
    episodes: int = 128
    promote_at: float = 0.6
    demote_at: float = 0.2


@dataclass(frozen=True, kw_only=True)
class ADR(Method):
    """Automatic domain randomisation (OpenAI, 2019): uniform within a box that grows from `start`.

    A `boundary_share` of the levels lie on one side of the box. After `episodes` there, that side
    moves out by `step` of the range if their solved rate is `promote_at` or more, and in if it is
    below `demote_at`. `start` has values by name. The others are the environment's own, or else in
    the middle of their bounds.
    """

    name = "adr"
    teacher = "handmade.ADRTeacher"

    start: dict[str, Any] | None = None
    step: float = 0.05
    episodes: int = 16
    boundary_share: float = 0.5
    promote_at: float = 0.6
    demote_at: float = 0.2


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
    """

    name = "plr"
    teacher = "replay.ReplayTeacher"
    own_score: ClassVar[str | None] = "value_l1"
    support: ClassVar[str] = "dataset"
    uses_data = True
    sized: ClassVar[dict[str, str]] = {
        "temperature": "dataset_temperature",
        **{key: key for key in ("proposals", "propose_every", "scoring_episodes")},
    }

    score: str | Score | None = None
    temperature: float = SIZES["dataset_temperature"]
    staleness: float = 0.3
    capacity: int = 0
    explorer: Generator | None = None
    replay_chance: float = 1.0
    generator: Generator | None = None
    proposals: int = SIZES["proposals"]
    propose_every: int = SIZES["propose_every"]
    edits: int | None = None
    parents: int | Literal["batch"] | None = None
    scoring_episodes: int = SIZES["scoring_episodes"]

    def _priority(self, own_score: str | None, support: str, **changes: Any) -> Config:
        score = self.score or own_score
        return {
            "score": score,
            "support": support,
            "transform": "rank" if score else "uniform",
            "temperature": self.temperature,
            "epsilon": 0.05,
            "weight": 1.0,
            **changes,
        }

    def _buffer(self) -> Config:
        return {
            TARGET: "dred.curriculum.buffer.ReplayBuffer",
            "use_dataset": self.uses_data,
            "capacity": self.capacity,
            "staleness": self.staleness,
            "staleness_support": "all",
            "smoothing": 0.0,
            "admit": "all",
            "admit_by": "primary",
            "admit_above": None,
            "priorities": {"primary": self._priority(self.own_score, self.support)},
        }

    def _generators(self) -> Config:
        makers = {"explorer": self.explorer, "generator": self.generator}
        return {
            key: _generator(maker, edits=self.edits if maker == "edit" else None)
            for key, maker in makers.items()
            if maker is not None
        }

    def config(self) -> Config:
        plain = ("replay_chance", "proposals", "propose_every", "scoring_episodes", "parents")
        return {
            TARGET: f"{_TEACHERS}.{self.teacher}",
            **{key: getattr(self, key) for key in plain},
            **self._generators(),
            "schedule": "fixed",
            "min_fill": 0.5,
            "buffer": self._buffer(),
        }


_GENERATING = PLR.sized | {"capacity": "capacity"}


@dataclass(frozen=True, kw_only=True)
class Uniform(PLR):
    """Every level of the data is equally likely."""

    name = "uniform"
    own_score = None

    staleness: float = 0.0


@dataclass(frozen=True, kw_only=True)
class RobustPLR(PLR):
    """Replay of the best random levels. New ones are scored without learning."""

    name = "robust_plr"
    own_score, support, uses_data = "positive_value_loss", "all", False
    sized = _GENERATING | {"temperature": "random_temperature"}

    capacity: int = SIZES["capacity"]
    explorer: Generator | None = "random"
    replay_chance: float = 0.5


@dataclass(frozen=True, kw_only=True)
class ACCEL(RobustPLR):
    """Robust PLR that edits levels, from the simplest on (Parker-Holder et al., 2022)."""

    name = "accel"
    own_score = "max_mc"

    explorer: Generator | None = "simple"
    replay_chance: float = 0.8
    generator: Generator | None = "edit"
    edits: int | None = 20
    parents: int | Literal["batch"] | None = "batch"


@dataclass(frozen=True, kw_only=True)
class AccelSFL(ACCEL):
    """ACCEL's edits of random levels, scored by how near to half of the episodes are solved."""

    name = "accel_sfl"
    own_score = "learnability"

    explorer: Generator | None = "random"
    replay_chance: float = 0.9


@dataclass(frozen=True, kw_only=True)
class MNA(ACCEL):
    """ACCEL's edits of random levels, by maximised negative advantage (Mead et al., 2026)."""

    name = "mna"
    own_score = "mna"

    explorer: Generator | None = "random"
    replay_chance: float = 0.5


@dataclass(frozen=True, kw_only=True)
class AccelD(PLR):
    """ACCEL, started from the data."""

    name = "accel_d"
    own_score, support = "grounded_value_l1", "all"
    sized = _GENERATING | {"parents": "edit_parents"}

    capacity: int = SIZES["capacity"]
    generator: Generator | None = "edit"
    parents: int | Literal["batch"] | None = SIZES["edit_parents"]


@dataclass(frozen=True, kw_only=True)
class VAEDRED(PLR):
    """DRED with levels from a model of the data (Garcin et al., 2024).

    Over the run, replay moves from the data to all levels that have been solved, whose ranks have
    the `secondary_temperature`.
    """

    name = "vae_dred"
    sized = _GENERATING | {"secondary_temperature": "secondary_temperature"}

    capacity: int = SIZES["capacity"]
    generator: Generator | None = "vae"
    secondary_temperature: float = SIZES["secondary_temperature"]

    def _buffer(self) -> Config:
        later = {"temperature": self.secondary_temperature, "weight": [0.0, 1.0]}
        return super()._buffer() | {
            "staleness_support": "dataset",
            "admit": "solved",
            "admit_by": "secondary",
            "priorities": {
                "primary": self._priority(self.own_score, "dataset", weight=[1.0, 0.0]),
                "secondary": self._priority("grounded_value_l1", "all", **later),
            },
        }


@dataclass(frozen=True, kw_only=True)
class ELDRED(VAEDRED):
    """DRED with edits of replayed levels."""

    name = "el_dred"
    sized = VAEDRED.sized | {"parents": "edit_parents"}

    generator: Generator | None = "edit"
    parents: int | Literal["batch"] | None = SIZES["edit_parents"]


@dataclass(frozen=True, kw_only=True)
class VAESteered(ELDRED):
    """VAE-DRED whose interpolations start at the levels of highest regret."""

    name = "vae_steered"

    generator: Generator | None = "vae"

    def _generators(self) -> Config:
        return super()._generators() | {"generator": _generator("vae", steered=True)}


@dataclass(frozen=True, kw_only=True)
class DR(Method):
    """Domain randomisation: a new level from the `generator` for every episode."""

    name = "dr"
    teacher = "random.RandomTeacher"

    generator: Generator = "random"


@dataclass(frozen=True, kw_only=True)
class SFL(Method):
    """Sampling for Learnability (Rutherford et al., 2024).

    Every `refresh_every` rounds, `candidates` new levels are played `episodes` times each, and it
    keeps those `keep` that are nearest to being solved half the time. They get `kept_share` of the
    draws, and new levels the rest.
    """

    name = "sfl"
    teacher = "sfl.LearnabilityTeacher"
    sized: ClassVar[dict[str, str]] = {
        "candidates": "sfl_candidates",
        "keep": "sfl_keep",
        "refresh_every": "sfl_every",
    }

    generator: Generator = "random"
    candidates: int = SIZES["sfl_candidates"]
    episodes: int = 4
    keep: int = SIZES["sfl_keep"]
    refresh_every: int = SIZES["sfl_every"]
    kept_share: float = 0.5


@dataclass(frozen=True, kw_only=True)
class ALPGMM(Method):
    """Parameters from where the return is changing most (Portelas et al., 2019).

    Args:
        fit_every: episodes between fits of its Gaussian mixture.
        random_share: of the levels, which are uniform within the bounds.
        returns: the lowest and the highest. By default, those seen so far.
    """

    name = "alp_gmm"
    teacher = "alp_gmm.ALPGMMTeacher"

    fit_every: int = 250
    most_gaussians: int = 10
    random_share: float = 0.2
    returns: tuple[float, float] | None = None


BY_NAME: dict[str, type[Method]] = {
    kind.name: kind
    for kind in list(globals().values())
    if isinstance(kind, type) and issubclass(kind, Method) and kind is not Method
}
