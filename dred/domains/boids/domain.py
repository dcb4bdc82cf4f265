"""The boids domain, and the recipe of its datasets. A level is float32 [6], as in `PARAMETERS`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, ClassVar

import numpy as np
from annotated_types import Ge, Le
from PIL import Image, ImageDraw
from scipy.special import expit, ndtri

from dred.core.levels import Levels
from dred.core.protocols import Spaces
from dred.core.recipes import Quota, candidate_seeds
from dred.domains.boids.rules import Group, Version
from dred.domains.boids.simulator import (
    COLLISION,
    HEADING,
    MAX_SPEED,
    MIN_SPEED,
    PARAMETERS,
    SOLVED_RETURN,
    VIEW,
    FlockSimulator,
    features,
)
from dred.spaces.vectors import nudged
from dred.support.components import checked
from dred.support.errors import DredError
from dred.support.random import uniforms
from dred.support.types import (
    Array,
    Config,
    Count,
    Fraction,
    Natural,
    NonNegative,
    Positive,
    Seed,
    State,
)

BOUNDS = np.array(
    [(0.10, 0.005, 0.002, 0.015, 0.2, 0.0), (0.24, 0.04, 0.015, 0.05, 1.0, 0.4)], np.float32
)
# Generators keep to the bounds. A typed level may have any least speed up to its greatest.
_TYPED = np.array([BOUNDS[0], np.where(np.arange(6) == MIN_SPEED, 0.05, BOUNDS[1])], np.float32)
ORIGINAL_LEVEL = np.array([0.1, 0.01, 0.025, 0.05, 0.1 * math.pi, 0.0], np.float32)
_SIMPLE = (0.9, 0.1, 0.1, 0.5, 0.9, 0.1)  # far sight, small bodies, sharp turns, calm air
_PIXELS, _TAIL = 240, 6
_GROUP_COLOURS = ((30, 30, 40), (213, 94, 0), (0, 158, 115), (204, 121, 167))


def _scaled(unit: Array) -> Array:
    """Levels from coordinates in the unit cube."""
    return np.clip((BOUNDS[0] + unit * (BOUNDS[1] - BOUNDS[0])).astype(np.float32), *BOUNDS)


@dataclass(frozen=True)
class Boids:
    """A flock on a torus. The return is the boids' mean reward over the episode.

    A boid's own reward is min(neighbours, 3) / 3, less 1 if another is within the collision radius.
    The original's is the sum over its neighbours of exp(-50 * distance), or `-collision_penalty`
    for one that collides. Under that, the return is their mean sum, and nothing says what a success
    is.

    Args:
        flock: how many boids there are.
        steps: the steps in an episode.
        observation, reward: "dred", or "original" for those of Esquilax's example.
        collision_penalty: the reward lost in a collision, under the original's reward.
        max_rotate: the largest turn in a step, in units of pi. By default the level's `turn_limit`.
        max_accelerate: the largest change of speed in a step. By default a quarter of the level's
            range of speeds.
        squash: bound actions by tanh, and not by clipping.
        groups: divides the flock among named kinds of boid, each with a `size` and any of the
            arguments from `observation` to `squash`.
    """

    name: ClassVar[str] = "boids"
    bounds: ClassVar[Array] = BOUNDS

    flock: Annotated[int, Ge(2), Le(100_000)] = 16
    steps: Count = 64
    observation: Version = "dred"
    reward: Version = "dred"
    collision_penalty: NonNegative = 0.1
    max_rotate: Positive | None = None
    max_accelerate: Positive | None = None
    squash: bool = False
    groups: dict[str, Config] | None = field(default=None, hash=False)

    def __post_init__(self) -> None:
        if (total := sum(self.teams.values())) != self.flock:
            raise DredError(f"domain.groups hold {total} boids: set domain.flock={total}")

    @cached_property
    def _groups(self) -> dict[str, Group]:
        shared = {name: getattr(self, name) for name in list(Group.__annotations__)[1:]}
        return {
            name: checked(shared | own, Group, f"domain.groups.{name}")
            for name, own in (self.groups or {"flock": {"size": self.flock}}).items()
        }

    @property
    def teams(self) -> dict[str, int]:
        return {name: group.size for name, group in self._groups.items()}

    @property
    def threshold(self) -> float | None:
        """The least return that is a success."""
        paid_original = any(group.reward == "original" for group in self._groups.values())
        return None if paid_original else SOLVED_RETURN

    @cached_property
    def spaces(self) -> Spaces:
        seen = features(list(self._groups.values()))
        return Spaces(seen, 2, continuous=True, agents=self.flock)

    @property
    def space(self) -> Boids:
        return self

    def sized(self, shape: tuple[int, ...]) -> Boids:
        return self

    def simulator(self, slots: int) -> FlockSimulator:
        return FlockSimulator(slots, self.flock, self.steps, list(self._groups.values()))

    def random_levels(self, n: int, rng: np.random.Generator) -> Levels:
        return Levels.of(_scaled(rng.random((n, len(PARAMETERS)))))

    def simple_levels(self, n: int, rng: np.random.Generator) -> Levels:
        return Levels.of(_scaled(_SIMPLE + rng.uniform(-0.1, 0.1, (n, len(PARAMETERS)))))

    def mutate(self, parents: Levels, edits: int, rng: np.random.Generator) -> Levels:
        children = nudged(parents.data, BOUNDS, edits, rng)
        return Levels.of(np.clip(children.astype(np.float32), *BOUNDS))

    def metrics(self, levels: Levels) -> dict[str, Array]:
        """No test tells whether a flock could reach the solved return, so every level counts."""
        return dict(zip(PARAMETERS, levels.data.T, strict=True)) | {
            "solvable": np.ones(len(levels), bool)
        }

    def render(self, level: Array, trail: Sequence[State] = ()) -> Array:
        """The flock with the first boid's view and body; with no trail, one boid and its speeds."""
        picture = Image.new("RGB", (_PIXELS, _PIXELS), (240, 244, 250))
        draw = ImageDraw.Draw(picture, "RGBA")
        boids = trail[-1]["boids"] if trail else np.array([[0.5, 0.5, 0, 0]])
        for radius, fill in (
            (level[VIEW], (37, 99, 235, 40)),
            (level[COLLISION], (220, 38, 90, 120)),
        ):
            draw.regular_polygon((*boids[0, :2] * _PIXELS, float(radius * _PIXELS)), 48, fill=fill)
        for state in trail[-_TAIL:]:
            draw.point((state["boids"][:, :2] * _PIXELS).ravel().tolist(), (90, 90, 110))
        if not trail:
            for speed, width in ((level[MAX_SPEED], 1), (level[MIN_SPEED], 3)):
                draw.line(
                    [_PIXELS / 2, _PIXELS / 2, (0.5 + 8 * float(speed)) * _PIXELS, _PIXELS / 2],
                    (30, 30, 40),
                    width,
                )
        kinds = np.repeat(range(len(self.teams)), list(self.teams.values()))
        for boid, kind in zip(boids, kinds, strict=False):
            angles = boid[HEADING] + np.array([0, 2.6, -2.6])
            corners = boid[:2] * _PIXELS + 5 * np.stack([np.cos(angles), np.sin(angles)], 1)
            draw.polygon(corners.ravel().tolist(), _GROUP_COLOURS[kind % len(_GROUP_COLOURS)])
        return np.asarray(picture)

    def parse(self, text: str, source: str = "text") -> Levels:
        """One level a line: six numbers apart by spaces. `#` starts a comment."""
        vectors, lines = [], []
        for number, line in enumerate(text.split("\n"), 1):
            if not (words := line.partition("#")[0].split()):
                continue
            try:
                vector = np.array(
                    [word.rstrip(",").replace(",", ".") for word in words], np.float32
                ).reshape(len(PARAMETERS))
            except ValueError:
                raise DredError(
                    f"{source}, line {number}: expected six numbers: {' '.join(PARAMETERS)}"
                ) from None
            for name, value, low, high in zip(PARAMETERS, vector, *_TYPED, strict=True):
                if not low <= value <= high:
                    raise DredError(
                        f"{source}, line {number}: {name} is {value:g}, outside {low:g} to {high:g}"
                    )
            if vector[MIN_SPEED] > vector[MAX_SPEED]:
                raise DredError(f"{source}, line {number}: min_speed is above max_speed")
            vectors.append(vector)
            lines.append(number)
        if not vectors:
            raise DredError(f"{source} holds no levels")
        return Levels.of(np.stack(vectors), line=lines)

    def format(self, levels: Levels) -> str:
        return f"# {' '.join(PARAMETERS)}\n" + "".join(
            " ".join(map(str, row)) + "\n" for row in levels.data
        )


class FlockRecipe:
    """Parameters that vary together, as if by the animal's size and by the weather.

    Large birds see farther, take more room, fly faster and turn less sharply; in rough air they
    see less and are pushed about more. `correlation` is the share of each parameter's variance,
    before it is squashed into its bounds, that those two causes explain.
    """

    domain_name = Boids.name
    _LOADINGS = np.array([(0.8, -0.6), (1, 0), (0.8, 0.6), (1, 0), (-1, 0), (0, 1)])

    def __init__(self, seed: Seed, train: Natural, test: Natural, correlation: Fraction):
        self.seed, self.train, self.test, self.correlation = seed, train, test, correlation

    def quotas(self) -> list[Quota]:
        return [Quota("train", "flock", self.train), Quota("test", "flock", self.test)]

    def candidates(self, quota: Quota, start: int, stop: int) -> Levels:
        normal = ndtri(
            uniforms(candidate_seeds(self.seed, quota, start, stop), 2 + len(PARAMETERS))
        )
        shared = (normal[:, None, :2] * self._LOADINGS).sum(2)
        mixed = self.correlation**0.5 * shared + (1 - self.correlation) ** 0.5 * normal[:, 2:]
        levels = Levels.of(_scaled(expit(mixed)))
        return levels.with_info(**Boids().metrics(levels))

    def describe(self) -> Config:
        return dict(vars(self))


class OriginalRecipe:
    """The original's one level. Each row is another flight."""

    domain_name = Boids.name

    def __init__(self, train: Natural, test: Natural):
        self.train, self.test = train, test

    def quotas(self) -> list[Quota]:
        return [Quota("train", "original", self.train), Quota("test", "original", self.test)]

    def candidates(self, quota: Quota, start: int, stop: int) -> Levels:
        trials = np.arange(start, stop) * 2 + (quota.split == "test")
        levels = Levels.of(ORIGINAL_LEVEL[None]).repeat(len(trials))
        return levels.with_info(**Boids().metrics(levels), trial=trials, layout_id=trials)

    def describe(self) -> Config:
        return dict(vars(self))
