"""The base of the recipes that lay levels out by Wave Function Collapse."""

from collections.abc import Callable
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

from dred.core.levels import Levels, content_ids
from dred.core.recipes import Quota, candidate_seeds
from dred.data.dataset import Dataset
from dred.domains.gridworld.placement import TileRule, place
from dred.domains.gridworld.structures import Structure, describe_solver
from dred.domains.gridworld.tiles import EMPTY, SCHEMA, WALL, check_size
from dred.grids.paths import largest_regions
from dred.support.errors import DredError
from dred.support.random import children, named_seed
from dred.support.types import Array, Config, Count, Natural, Seed


class LayoutRecipe:
    """Layouts from Wave Function Collapse or from another dataset, with tiles placed on them.

    A subclass names its domain, and adds that domain's metrics to the `candidates`.
    """

    domain_name: str

    def __init__(
        self,
        seed: Seed,
        width: Count,
        height: Count,
        train: Natural,
        test: Natural,
        structures: dict[str, Structure | None] | list[str],
        task: Literal["cave_escape", "navigate_to_goal", "layouts"],
        tiles: dict[str, TileRule | None],
        tries: Count,
        templates: Path | None = None,
        source_dataset: str | None = None,
        find_dataset: Callable[[str], Dataset] | None = None,
    ):
        check_size(height, width, "dataset.width and dataset.height")
        if min(height, width) < 5:
            raise DredError(
                f"a {width} x {height} level is too small to generate: the least is 5 a side"
            )
        self.seed, self.width, self.height, self.task, self.tries = seed, width, height, task, tries
        self.rules = {name: rule for name, rule in tiles.items() if rule and task == "cave_escape"}
        if isinstance(structures, list):
            structures = dict.fromkeys(structures)
        entries = {name: entry or Structure() for name, entry in structures.items()}
        self._quotas = [
            Quota(split, name, default if own is None else own)
            for name, entry in entries.items()
            for split, own, default in (("train", entry.train, train), ("test", entry.test, test))
        ]
        self.source = find_dataset(source_dataset) if source_dataset and find_dataset else None
        if self.source and self.source.shape != (height, width):
            raise DredError(
                f"source_dataset {source_dataset} is {self.source.shape[1]} x "
                f"{self.source.shape[0]}: "
                "set dataset.width and dataset.height to match"
            )
        solved = {} if self.source else entries
        self.solvers = {name: entry.solver(name, templates) for name, entry in solved.items()}

    def quotas(self) -> list[Quota]:
        return self._quotas

    def describe(self) -> Config:
        structures = {name: describe_solver(solver) for name, solver in self.solvers.items()}
        for quota in self._quotas:
            structures.setdefault(quota.structure, {})[quota.split] = quota.levels
        return {
            "seed": self.seed,
            "width": self.width,
            "height": self.height,
            "task": self.task,
            "structures": structures,
            "tiles": {name: asdict(rule) for name, rule in self.rules.items()},
            "order": [*structures, *self.rules],
            "source_dataset": self.source and self.source.digest,
        }

    def candidates(self, quota: Quota, start: int, stop: int) -> Levels:
        seeds = candidate_seeds(self.seed, quota, start, stop)
        layouts = (
            self._borrow(quota, start, stop)
            if self.source
            else self.layouts(quota.structure, seeds)
        )
        if self.task == "layouts":
            levels, usable = layouts, (layouts == EMPTY).sum((1, 2)) >= 2
        else:
            rules = list(self.rules.values())
            levels, usable = place(layouts, children(seeds, 1), rules, self.task == "cave_escape")
        return Levels.of(levels, layout_id=content_ids(layouts))[usable]

    def layouts(self, structure: str, seeds: Array) -> Array:
        raw = self.solvers[structure].solve(seeds, self.height - 2, self.width - 2, self.tries)
        return _walled(raw > 0)

    def _borrow(self, quota: Quota, start: int, stop: int) -> Array:
        """Source layouts in a seeded order, which the test split reads from the other end."""
        pool = self._source_layouts.get(quota.structure)
        if pool is None:
            raise DredError(
                f"source_dataset has no structure {quota.structure}: it has "
                f"{', '.join(self._source_layouts)}"
            )
        packed = (pool[::-1] if quota.split == "test" else pool)[start:stop]
        floor = np.unpackbits(packed, 1, self.height * self.width).reshape(
            -1, self.height, self.width
        )
        return _walled(floor[:, 1:-1, 1:-1] > 0)

    @cached_property
    def _source_layouts(self) -> dict[str, Array]:
        """Each structure's layouts in the source, at one bit a cell."""
        assert self.source is not None
        pools: dict[str, list[Array]] = {}
        for batch in self.source.batches():
            packed = np.packbits(SCHEMA.navigable(batch.data).reshape(len(batch), -1), 1)
            for name in dict.fromkeys(batch.info["structure"]):
                pools.setdefault(name, []).append(packed[batch.info["structure"] == name])
        return {
            name: np.random.default_rng(named_seed(self.seed, name)).permutation(
                np.concatenate(parts)
            )
            for name, parts in pools.items()
        }


def _walled(floor: Array) -> Array:
    """Layouts that keep the largest open region of each grid, inside a border."""
    return SCHEMA.framed(np.array([WALL, EMPTY], np.uint8)[largest_regions(floor).view(np.uint8)])
