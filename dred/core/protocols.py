"""The contracts between domains, students, teachers and generators.

Having the members is enough: nothing is subclassed. `isinstance` of a protocol takes microseconds,
so ask once, outside a loop over steps.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeVar, runtime_checkable

import numpy as np

from dred.core.episodes import Episodes
from dred.core.levels import Levels
from dred.core.spaces import Drawable, LevelSpace, Modelled, Scaled, World, space_of
from dred.support.errors import DredError
from dred.support.types import Array, State, Stats

if TYPE_CHECKING:
    from dred.grids.tiles import TileSet

T = TypeVar("T")

LevelSource = Callable[[int], Levels]
"""Draws that many levels; called whenever episodes start."""


@dataclass(frozen=True, eq=False)
class Spaces:
    """What one agent sees and does.

    Attributes:
        features: the length of an observation.
        actions: the number of choices, or of numbers in [-1, 1] if `continuous`.
        symbols: if observations are uint8 symbols, how many values each entry takes.
        picture: if the leading entries form a picture, its two sides.
        palette: [symbol, channel], the picture's values for convolutional encoders.
        agents: agents per environment. They take consecutive rows.
        image: if the leading entries are pixels from 0 to 255, their array's shape.
        continuous: whether an action is numbers, and not one choice.
    """

    features: int
    actions: int
    continuous: bool = False
    symbols: tuple[int, ...] | None = None
    picture: tuple[int, int] | None = None
    palette: Array | None = None
    agents: int = 1
    image: tuple[int, ...] | None = None


class Step(NamedTuple):
    """One step's outcome.

    Attributes:
        reward: [slots], the task's own.
        terminated: [slots], whether the task ended the episode.
        truncated: [slots], whether a time limit did.
        solved: [slots], whether it ended in success.
        shaped: [slots * agents], which replaces `reward` in learning.
        judged: false if nothing says whether any episode that ends here is solved.
    """

    reward: Array
    terminated: Array
    truncated: Array
    solved: Array
    shaped: Array | None = None
    judged: bool = True


@runtime_checkable
class Stateful(Protocol):
    """State is nested dicts and lists of arrays, tensors, numbers and strings."""

    def state_dict(self) -> State: ...
    def load_state_dict(self, state: State) -> None:
        """Go on from a `state` that `state_dict` gave."""


class Simulator(Stateful, Protocol):
    """A batch of environments. A finished slot stands still, with no reward, until it is reset.

    Every array in its state has the slots as its first axis, so that loading some rows of a state
    gives a smaller simulator.
    """

    # Optional: `keep(slots)` drops the other slots, where loading rows would be slow. `peek()`
    # gives the state uncopied, good until the next step.

    def reset(self, slots: Array, levels: Levels, seeds: Array) -> None:
        """Start episodes.

        Args:
            slots: [n], the positions of the environments.
            levels: [n], a level for each.
            seeds: [n], from which all of each episode's randomness comes.
        """

    def observe(self) -> Array:
        """[slots * agents, features]."""

    def step(self, actions: Array) -> Step:
        """`actions` is [slots * agents], or [slots * agents, actions] if continuous."""


class Domain(Protocol):
    # Optional: `space`, where levels are an object of their own. `most_slots`, the largest
    # simulator to ask for. `teams`, the size of each named group of agents. The static method
    # `imports(config)` names the modules that a stored run would need `trust` for.

    @property
    def name(self) -> str: ...

    @property
    def spaces(self) -> Spaces: ...

    def sized(self, shape: tuple[int, ...]) -> Domain:
        """This domain, set up for a dataset whose levels have `shape`."""

    def simulator(self, slots: int) -> Simulator:
        """A batch of `slots` environments."""

    def random_levels(self, n: int, rng: np.random.Generator) -> Levels:
        """`n` levels, whose randomness all comes from `rng`."""

    def metrics(self, levels: Levels) -> dict[str, Array]:
        """Named columns with a value for each of `levels`, among them the boolean `solvable`."""

    def render(self, level: Array, trail: Sequence[State] = ()) -> Array:
        """An RGB picture of `level`. `trail` holds one slot's states so far in an episode."""


@runtime_checkable
class Editable(Protocol):
    """A domain whose levels can be edited."""

    def mutate(self, parents: Levels, edits: int, rng: np.random.Generator) -> Levels: ...

    def simple_levels(self, n: int, rng: np.random.Generator) -> Levels:
        """The easy levels that ACCEL starts from."""


@runtime_checkable
class Textual(Protocol):
    """A domain whose levels can be typed as text."""

    def parse(self, text: str, source: str) -> Levels: ...
    def format(self, levels: Levels) -> str: ...


@runtime_checkable
class Portable(Protocol):
    """A domain that exchanges levels with other programs."""

    def import_levels(self, path: Path) -> Iterator[Levels]:
        """The batches in a file or folder that is neither text nor a dred dataset."""

    def export_array(self, levels: Levels) -> Array: ...


@runtime_checkable
class Tabular(Protocol):
    """A domain whose levels are the rows of a table: a file, a DataFrame or an array."""

    def adopt(self, table: Any, extend: bool = False) -> Any:
        """This domain, with what it was not told taken from the table. `extend` adds columns."""

    def settings(self) -> State:
        """The arguments that `adopt` may have changed, as plain values."""

    def read_levels(self, table: Any) -> Levels: ...
    def to_frame(self, levels: Levels) -> Any: ...


@runtime_checkable
class Gridded(Protocol):
    """A domain whose levels are grids of tiles."""

    @property
    def grid(self) -> TileSet: ...

    @property
    def shape(self) -> tuple[int, ...]: ...


@runtime_checkable
class Planner(Protocol):
    """A domain that knows the best possible play."""

    def best_actions(self, state: State) -> Array:
        """The optimal action in each slot of a simulator's state."""


@runtime_checkable
class Bounded(Protocol):
    """A domain whose levels are vectors, any of which is legal within `bounds` [2, parameters].

    One with further rules, such as whole numbers, has `legal(vectors)`: the nearest levels.
    """

    @property
    def bounds(self) -> Array: ...


class Whereabouts(NamedTuple):
    """Each slot's cell, and the name of what ends an episode badly there, or empty text."""

    x: Array
    y: Array
    hazard: Array


@runtime_checkable
class Located(Protocol):
    """A domain whose agent stands on a cell."""

    def whereabouts(self, state: State) -> Whereabouts: ...


class TensorRules(Protocol):
    """A simulator's `observe` and `step` on its state as torch tensors, which `step` changes."""

    def observe(self, state: State) -> Any: ...

    def step(self, state: State, actions: Any) -> tuple[Any, Any, Any, Any]:
        """Reward, terminated, truncated and solved."""


class Tensorised(ABC):
    """A domain of one agent and discrete actions that can be simulated on a GPU.

    It needs no subclassing. A subclass that replaces `simulator` and only inherits `tensor_rules`
    does not count, since those are its parent's rules.
    """

    @abstractmethod
    def tensor_rules(self, device: str) -> TensorRules: ...

    @classmethod
    def __subclasshook__(cls, other: type) -> bool:
        if cls is not Tensorised:
            return NotImplemented
        kinds = (kind for kind in other.__mro__ if {"tensor_rules", "simulator"} & set(vars(kind)))
        return "tensor_rules" in vars(next(kinds, object))


class Policy(Protocol):
    # Optional: `look_at(simulator)` is called before each batch, as for action masks. If `costly`
    # is true, no ended episode is asked about. `transcript(memory)` gives one row's questions and
    # answers.

    def initial_memory(self, rows: int) -> Array:
        """The memory of `rows` agents at the start of an episode: [rows, ...]."""

    def act(self, observations: Array, memory: Array, seeds: Array) -> tuple[Array, Array]:
        """Actions and the next memory.

        Args:
            observations: [rows, features], one for each agent.
            memory: [rows, ...], from `initial_memory` or the last call.
            seeds: [rows], from which each row's randomness comes.
        """

    def representation(self, memory: Array) -> Array:
        """[rows, width]: the last layer that actor and critic share, given this `memory`."""


class Student(Stateful, Protocol):
    # Optional:
    # - `record_in(folder, until)`, to keep files with its run. It tells `dred.support.files.wrote`
    #   of each, and raises `Paused` after the stage `until`, which is one of its `stages`.
    # - The static method `process_group(device)`, a context around training that yields whether
    #   this process leads the others, and so writes the run.
    # - The static method `reads(config)`: the folders that a stored run would need `trust` for.

    @property
    def provides(self) -> frozenset[str]:
        """The per-step signals that it can put in `Episodes`."""

    def collect(self, source: LevelSource, signals: Collection[str]) -> Episodes:
        """Gather the experience for one `update`; return the episodes that finished.

        Args:
            source: `source(n)` draws n levels, whenever episodes start.
            signals: the names of the per-step signals to put in the episodes.
        """

    def update(self, progress: float) -> Stats:
        """Learn from the last `collect`. `progress` runs from 0 to 1."""

    def score(self, levels: Levels, signals: Collection[str]) -> Episodes:
        """Play one whole episode on each of `levels`, in order, without learning.

        `signals` are as in `collect`.
        """

    def policy(self, greedy: bool = False) -> Policy:
        """What plays when it is tested. A `greedy` one takes the likeliest action."""

    def weights(self) -> State:
        """The part of its state that `policy` needs."""

    def load_weights(self, weights: State) -> None:
        """Take on `weights`, as the method of that name gave them."""


class LevelGenerator(Protocol):
    def generate(self, n: int, rng: np.random.Generator, parents: Levels | None = None) -> Levels:
        """Make levels, unfiltered. A generator that is `Stateful` is checkpointed.

        Args:
            n: how many to make.
            rng: the source of all their randomness.
            parents: levels that were just replayed, which it may start from.
        """


class Lesson(NamedTuple):
    """What a teacher wants played next.

    Attributes:
        trial: levels to play once each, without learning. If None, the student learns from one
            batch of episodes on levels from `Teacher.draw`.
        last: whether it ends a cycle, which has one batch of learning at most. Logs and
            checkpoints are written between cycles.
    """

    trial: Levels | None = None
    last: bool = True


class Teacher(Stateful, Protocol):
    """Hands out levels and is told what happened on them. `ask` and `tell` take turns."""

    @property
    def needs(self) -> frozenset[str]:
        """The per-step signals that it reads."""

    def ask(self, progress: float) -> Lesson:
        """`progress` runs from 0 to 1."""

    def draw(self, n: int) -> Levels:
        """`n` levels to learn on. It may be called in a trial, whose results are yet to come."""

    def tell(self, episodes: Episodes) -> Stats:
        """The lesson's `episodes`, in any order. Some may be missing, or be of other levels."""

    def distribution(self) -> tuple[Levels, Array]:
        """The levels it now trains on, and their probabilities. Changes no state."""


_MAKING = (Editable, Bounded, Scaled, Modelled, Gridded)


def is_fixed(space: Any) -> bool:
    """Whether it is a level space with no way to edit or generate levels, as seeds are."""
    return isinstance(space, LevelSpace) and not isinstance(space, (World, *_MAKING))


def why_fixed(space: LevelSpace) -> str:
    others = ", robust_plr, sfl, uniform or dr" if isinstance(space, Drawable) else " or uniform"
    return (
        f"these levels are {space.name}, which cannot be edited or generated: "
        f"choose frontier, plr{others}"
    )


def require(domain: Any, ability: Callable[..., T], user: str) -> T:
    """`domain`, or else its level space, checked to have the `ability` of `user`."""
    space = space_of(domain)
    for holder in (domain, space):
        if isinstance(holder, ability):  # type: ignore[arg-type]
            return holder
    if ability in (*_MAKING, Drawable) and is_fixed(space):
        raise DredError(f"{user} is not possible: {why_fixed(space)}")
    raise DredError(
        f"{user} needs a domain that is {ability.__name__}, and {domain.name} is not: "
        "choose another method or domain"
    )
