"""Finding datasets and suites by name, and building the missing ones."""

from pathlib import Path

from dred.config.loader import Loader
from dred.core.levels import Levels
from dred.core.protocols import Domain
from dred.data.dataset import SPLITS, Dataset, open_dataset
from dred.data.generation import Generation
from dred.data.runs import check_name
from dred.support.components import build, checked, suggestion
from dred.support.errors import DredError
from dred.support.types import Config


def path_of(config: Config, key: str) -> Path:
    return checked(config[key], Path, key)


def group_config(group: str, name: str) -> Config:
    """One built-in option of a config group, composed alone."""
    return Loader().option(group, name)


class Catalog:
    """The datasets of one domain under `root`. `suites` maps a name to a list of `name[:split]`."""

    def __init__(
        self,
        root: Path,
        domain: Domain,
        suites: dict[str, list[str]],
        workers: int = 1,
        loader: Loader | None = None,
    ):
        self.root, self.domain, self.suites, self.workers = root, domain, suites, workers
        self.loader = loader or Loader()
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
            return open_dataset(path_of(config, "path"), self.domain)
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

        `train` and `test` are the splits of `own`.
        """
        name, split = split_spec(spec)
        if name in SPLITS and own is not None and own.count(name):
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
        return dataset.read(split or ("test" if dataset.count("test") else "all"))

    def label(self, spec: str, own: Dataset | None) -> str:
        """`spec`; with the dataset's name, where another one stands in for a split of `own`."""
        name = split_spec(spec)[0]
        if own is None or name not in SPLITS or own.count(name) or name not in self.suites:
            return spec
        return f"{spec} ({', '.join(split_spec(part)[0] for part in self.suites[name])})"


def split_spec(spec: str) -> tuple[str, str]:
    """The name and the split, if any, of `name[:split]`."""
    name, _, split = spec.rpartition(":")
    return (name, split) if name and split in (*SPLITS, "all") else (spec, "")
