"""Finding datasets and suites by name, and building the missing ones."""

from pathlib import Path
from typing import cast

from hydra import compose
from hydra.core.global_hydra import GlobalHydra
from omegaconf import OmegaConf

from dred.core.components import build, checked, suggestion
from dred.core.errors import DredError
from dred.core.levels import Levels
from dred.core.protocols import Domain
from dred.core.types import Config
from dred.data.dataset import SPLITS, Dataset, open_dataset
from dred.data.generation import Generation
from dred.data.runs import check_name


def path_of(config: Config, key: str) -> Path:
    path: Path = checked(config[key], Path, key)
    return path.expanduser()


def group_config(group: str, name: str) -> Config:
    """One option of a config group, composed alone."""
    return cast(Config, OmegaConf.to_container(compose(f"{group}/{name}"), resolve=True))


class Catalog:
    """The datasets of one domain under `root`. `suites` maps a name to a list of `name[:split]`."""

    def __init__(self, root: Path, domain: Domain, suites: dict[str, list[str]], workers: int = 1):
        self.root, self.domain, self.suites, self.workers = root, domain, suites, workers
        self._opened: dict[str, Dataset] = {}

    def generation(self, config: Config) -> Generation:
        recipe = {key: value for key, value in config.items() if key not in ("name", "path")}
        path = self.root / check_name(str(config["name"]), "dataset.name")
        context = {"find_dataset": lambda: self.find, "domain": lambda: self.domain}
        return Generation(path, build(recipe, "dataset", context), self.domain, self.workers)

    def configured(self, config: Config) -> Dataset:
        """The dataset that a `dataset` config stands for."""
        if config.get("path") is not None:
            return open_dataset(path_of(config, "path"), self.domain)
        return self.generation(config).run()

    def find(self, name: str) -> Dataset:
        """A built-in dataset, a path, or a folder under the root."""
        if name not in self._opened:
            built_in = GlobalHydra.instance().config_loader().get_group_options("dataset")
            paths = [path for path in (Path(name).expanduser(), self.root / name) if path.exists()]
            if name in built_in:
                self._opened[name] = self.configured(group_config("dataset", name)["dataset"])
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

    def levels(self, spec: str, own: Dataset | None = None) -> Levels:
        """The levels of a suite or of `name[:split]`.

        `train` and `test` are the splits of `own`.
        """
        name, _, split = spec.rpartition(":")
        if not name or split not in (*SPLITS, "all"):
            name, split = spec, ""
        if name in SPLITS and own is not None and own.count(name):
            return own.read(name)
        if name in self.suites:
            parts = [
                f"{part.rpartition(':')[0] or part}:{split}" if split else part
                for part in self.suites[name]
            ]
            return Levels.concatenate([self.levels(part) for part in parts])
        dataset = self.find(name)
        return dataset.read(split or ("test" if dataset.count("test") else "all"))
