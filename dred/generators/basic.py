"""The generators that configs name."""

from typing import Annotated, Literal

import numpy as np
from annotated_types import Ge

from dred.core.context import Context
from dred.core.levels import Levels
from dred.core.protocols import (
    Bounded,
    Domain,
    Editable,
    Gridded,
    LevelGenerator,
    is_fixed,
    require,
    why_fixed,
)
from dred.core.spaces import Drawable, Modelled, World, space_of
from dred.support.errors import DredError
from dred.support.types import Count

EDITS = 5
_OF_PARENT = ("split", "line", "index", "uid", "layout_id")


class RandomLevels:
    def __init__(self, domain: Domain):
        self.domain = require(domain, Drawable, "drawing random levels")

    def generate(self, n: int, rng: np.random.Generator, parents: Levels | None = None) -> Levels:
        return self.domain.random_levels(n, rng).with_info(origin="random", depth=0)


class SimpleLevels:
    """The domain's easiest levels, such as empty rooms."""

    def __init__(self, domain: Domain):
        self.domain = require(domain, Editable, "starting from simple levels")

    def generate(self, n: int, rng: np.random.Generator, parents: Levels | None = None) -> Levels:
        return self.domain.simple_levels(n, rng).with_info(origin="simple", depth=0)


class Editor:
    """Makes `edits` random edits to each parent in turn, or to random training levels.

    A child keeps its parent's columns, except those that describe the parent's content or file.
    """

    def __init__(self, domain: Domain, train_levels: Levels, edits: Count = EDITS):
        self.domain = require(domain, Editable, "editing levels")
        example = train_levels[:1] or domain.random_levels(1, np.random.default_rng(0))
        self.outdated = {*domain.metrics(example), *_OF_PARENT}
        self.train_levels, self.edits = train_levels, edits

    def generate(self, n: int, rng: np.random.Generator, parents: Levels | None = None) -> Levels:
        if parents is None:
            parents = self.train_levels[rng.permutation(len(self.train_levels))[:n]]
        parents = parents[np.arange(n) % len(parents)]
        children = self.domain.mutate(parents, self.edits, rng)
        kept = {name: column for name, column in parents.info.items() if name not in self.outdated}
        made = {"origin": "edit", "depth": parents.column("depth", 0) + 1}
        return children.with_info(**kept | children.info | made)


class Symmetries:
    """Random training levels, rotated and reflected, or the space's own `turned_levels`."""

    def __init__(self, domain: Domain, train_levels: Levels):
        self.space, self.train_levels = space_of(domain), train_levels
        if not hasattr(self.space, "turned_levels"):
            self.schema = require(domain, Gridded, "turning levels").grid

    def generate(self, n: int, rng: np.random.Generator, parents: Levels | None = None) -> Levels:
        from dred.grids.symmetry import random_symmetry  # which loads Numba

        if hasattr(self.space, "turned_levels"):
            turned: Levels = self.space.turned_levels(n, rng)
            return turned.with_info(origin="symmetry", depth=0)
        chosen = self.schema.unpadded(
            self.train_levels.data[rng.integers(0, len(self.train_levels), n)]
        )
        return Levels.of(
            self.schema.framed(random_symmetry(chosen, rng)), origin="symmetry", depth=0
        )


class NoModel(DredError):
    """These levels have no model that could generate more."""


def takes_vae(space: object) -> bool:
    """Whether the VAEs that a config can name fit these levels."""
    return isinstance(space, Bounded | Gridded)


def like_data(
    context: Context,
    points: Annotated[int, Ge(2)] = 6,
    interpolation: Literal["polar", "linear"] = "polar",
    fixed_point: bool = False,
    symmetries: bool = False,
    steered: bool = False,
) -> LevelGenerator:
    """What `vae` stands for: an `Interpolator` of the config's VAE, or the space's own model."""
    domain, levels = context.domain, context.train_levels
    space = space_of(domain)
    if not len(levels):
        raise NoModel("generator=vae needs levels to learn from: pass levels=")
    vae = context.vae if takes_vae(space) and context.has_vae else None
    if vae is None and not isinstance(space, Modelled):
        if is_fixed(space):
            raise NoModel(f"generating levels is not possible: {why_fixed(space)}")
        if not isinstance(domain, World):
            raise NoModel(f"{domain.name} has no model of its levels: choose frontier or el_dred")
        raise NoModel(
            f"{domain.name} has no default VAE: choose one with vae=NAME, or another method"
        )
    if steered and (vae is None or vae.samples_directly):
        raise DredError(
            "vae_steered steers a VAE, and the model of these levels is none: choose vae_dred, "
            "which is the same without the steering"
        )
    if vae is None:
        return space.fit_generator(levels, context.models_folder)
    from dred.generators.interpolation import Interpolator  # which loads torch

    return Interpolator(vae, levels, points, interpolation, fixed_point, symmetries, steered)
