"""Finding datasets and suites by name, and building the missing ones."""

from pathlib import Path
from typing import Protocol

import numpy as np

from dred.core.levels import Levels
from dred.core.protocols import Domain
from dred.data.dataset import SPLITS, Dataset, open_dataset
from dred.data.generation import Generation
from dred.data.runs import check_name
from dred.support.components import build, checked, suggestion
from dred.support.errors import DredError
from dred.support.types import Config


class Options(Protocol):
    """The settings that go by a name, in groups such as `dataset` and `domain`."""

    def options(self, group: str) -> list[str]: ...
    def option(self, group: str, name: str) -> Config: ...


class Catalog:
    """The datasets of one domain under `root`.

    `suites` maps a name to a list of `name[:split]`, and `loader` knows the built-in recipes.
    """

    def __init__(
        self,
        root: Path,
        domain: Domain,
        suites: dict[str, list[str]],
        workers: int,
        loader: Options,
    ):
        self.root, self.domain, self.suites, self.workers = root, domain, suites, workers
        self.loader = loader
        self._opened: dict[str, Dataset] = {}

    @property
    def opened(self) -> list[Dataset]:
        return list(self._opened.values())

    def generation(self, config: Config) -> Generation:
        recipe = {key: value for key, value in config.items() if key not in ("name", "path")}
        path = self.root / check_name(str(config["name"]), "dataset.name")
        context = {"find_dataset": lambda: self.find, "domain": lambda: self.domain}
        return Generation(path, build(recipe, "dataset", context), self.domain, self.workers)

    def configured(self, config: Config) -> Dataset:
        """The dataset that a `dataset` config stands for."""
        if config.get("path") is not None:
            return open_dataset(checked(config["path"], Path, "path"), self.domain)
        return self.generation(config).run()

    def find(self, name: str) -> Dataset:
        """A built-in dataset, a path, or a folder under the root."""
        if name not in self._opened:
            built_in = self.loader.options("dataset")
            paths = [path for path in (Path(name).expanduser(), self.root / name) if path.exists()]
            if name in built_in:
                self._opened[name] = self.configured(self.loader.option("dataset", name)["dataset"])
            elif paths:
                self._opened[name] = open_dataset(paths[0], self.domain)
            else:
                hint = (
                    ""
                    if Path(name).suffix
                    else suggestion(name, [*SPLITS, *self.suites, *built_in])
                )
                raise DredError(
                    f"{name} is no file, suite or dataset, here or in {self.root}{hint}"
                )
        return self._opened[name]

    def levels(
        self, spec: str, own: Dataset | None = None, _within: tuple[str, ...] = ()
    ) -> Levels:
        """The levels of a suite or of `name[:split]`.

        `train`, `validation` and `test` are the splits of `own`, where it has them.
        """
        name, split = split_spec(spec)
        if own is not None and own.counts.get(name):
            return own.read(name)
        if name in self.suites:
            parts = [
                f"{split_spec(part)[0]}:{split}" if split else part for part in self.suites[name]
            ]
            if not parts or name in _within:
                raise DredError(f"the suite {name} is empty, or is a part of itself")
            found = [self.levels(part, None, (*_within, name)) for part in parts]
            return Levels.concatenate(found, fill=True)
        dataset = self.find(name)
        return dataset.read(split) if split else dataset.held_out()

    def levels_of(self, source: str, split: str = "all", most: int | None = None) -> Levels:
        """A whole suite, or a dataset's split, thinned evenly to about `most` levels."""
        if source in self.suites:
            return self.levels(source)
        dataset = self.find(source)
        stride = dataset.count(split) // most + 1 if most else 1
        parts = [batch[np.arange(0, len(batch), stride)] for batch in dataset.batches(split)]
        return Levels.concatenate(parts) if parts else dataset.read(split)

    def label(self, spec: str, own: Dataset | None) -> str:
        """`spec`; with the dataset's name, where that stands in for a split of the user's own.

        With no `own`, a domain's standard split is no stand-in, but random levels are.
        """
        name = split_spec(spec)[0]
        if name not in SPLITS or name not in self.suites or (own is not None and own.count(name)):
            return spec
        parts = [split_spec(part)[0] for part in self.suites[name]]
        if own is None and not any(map(self._is_random, parts)):
            return spec
        return f"{spec} ({', '.join(parts)})"

    def _is_random(self, name: str) -> bool:
        is_built_in = name in self.loader.options("dataset")
        return is_built_in and is_random(self.loader.option("dataset", name)["dataset"])


def is_random(config: Config) -> bool:
    """Whether a `dataset` config stands for the domain's random levels."""
    return not config.get("path") and str(config.get("_target_")).endswith(".RandomRecipe")


def split_spec(spec: str) -> tuple[str, str]:
    """The name and the split, if any, of `name[:split]`."""
    name, _, split = spec.rpartition(":")
    return (name, split) if name and split in (*SPLITS, "all") else (spec, "")
