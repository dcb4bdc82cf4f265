"""Run folders: `config.yaml`, `meta.json`, `logs.csv`, checkpoints and screenshots."""

import re
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, suppress
from copy import deepcopy
from functools import lru_cache
from pathlib import Path

import pandas as pd
import yaml
from pydantic import BaseModel, Field, ValidationError

from dred.data.migrations import CONFIG_VERSION, migrate
from dred.support.components import differences, flatten
from dred.support.errors import DredError, first_line
from dred.support.files import (
    check_version,
    names_in,
    read_json,
    read_text,
    refuse_foreign,
    replace_files,
    reporting_writes,
    write_json,
    write_text,
)
from dred.support.types import Config

FORMAT_VERSION = 1
OPERATIONAL = frozenset(
    [
        "log_dir",
        "xpid",
        "datasets_root",
        "pretrained_root",
        "overwrite",
        "threads",
        "device",
        "tensorboard",
        "wandb",
        "extend",
        "until",
        "checkpoint_interval",
    ]
)
"""Settings that may change when a run is resumed."""

REPLACEMENT = ".replacement"
"""The folder inside a run in which the run that is to overwrite it trains."""

_ALWAYS_WRITTEN = frozenset(["config.yaml", "meta.json", "logs.csv", "model.tar"])
_SCRATCH = re.compile(  # what a killed process leaves of a file that it was writing
    r"(\.(config\.yaml|(meta|dred_run)\.json|(logs|history)\.csv|model(_\d+)?\.tar)"
    r"|screenshots/\.update_\d+\.png)\.[0-9a-f]{8}\.tmp"
)
_parsed = lru_cache(maxsize=64)(yaml.safe_load)
_COUNTS = ("update", "train_steps", "scoring_steps")


class _Component(BaseModel):
    target: str = Field(alias="_target_")


class _StoredConfig(BaseModel):
    domain: _Component
    student: _Component
    dataset: Config
    method: str
    suites: dict[str, list[str]] = {}
    reported_suites: list[str] = []


class _Inputs(BaseModel):
    dataset: str


class _Meta(BaseModel):
    """Each default is what a release that did not write the key meant."""

    shape: list[int]
    inputs: _Inputs
    dataset_path: str | None = None
    code: dict[str, str] = {}
    finished: bool = False
    stated: dict[str, str | None] | None = None
    files: list[str] | None = None
    extended_from: list[int] = []


def _checked(content: Config, model: type[BaseModel], path: Path) -> BaseModel:
    try:
        return model.model_validate(content)
    except ValidationError as error:
        key = ".".join(map(str, error.errors()[0]["loc"])) or "its content"
        raise DredError(
            f"{path} is damaged or not of a dred run: {key} is missing or bad"
        ) from None


def _leaves(config: object) -> int:
    return sum(map(_leaves, config.values())) if isinstance(config, dict) and config else 1


def check_name(name: str, key: str) -> str:
    if not re.fullmatch(r"\w[\w.,=+@ -]{0,199}", name):
        raise DredError(
            f"bad value {key}={name!r}: use up to 200 letters, digits and . , _ - + = @, "
            "beginning with a letter or digit"
        )
    return name


def essential(config: Config) -> Config:
    return {key: value for key, value in config.items() if key not in OPERATIONAL}


class RunFolder:
    def __init__(self, path: Path):
        self.path = path
        self.name = path.name or path.resolve().name
        self.logs = path / "logs.csv"
        self.screenshots = path / "screenshots"
        self.language = path / "language"
        self._config, self._meta = path / "config.yaml", path / "meta.json"

    def __fspath__(self) -> str:
        return str(self.path)

    def _own(self, path: Path) -> Path:
        """`path`, unless a link would lead a reader or a writer out of the folder."""
        if not path.resolve().is_relative_to(self.path.resolve()):
            raise DredError(f"{path} is a link out of its run: put the file itself in its place")
        return path

    @property
    def started(self) -> bool:
        return self._config.is_file()

    @property
    def finished(self) -> bool:
        return self.started and self.meta()["finished"] and self.checkpoint().is_file()

    def config(self) -> Config:
        try:
            config = deepcopy(_parsed(read_text(self._own(self._config))))
        except (yaml.YAMLError, ValueError, RecursionError) as error:
            raise DredError(f"{self._config} is damaged: {first_line(error)}") from error
        _checked(config, _StoredConfig, self._config)
        if len(flatten(config)) < _leaves(config):  # a comparison of configs would miss one
            raise DredError(f"{self._config} is damaged: two of its keys have one dotted name")
        return migrate(config, self._config)

    def meta(self) -> Config:
        meta = read_json(self._own(self._meta))
        check_version(self._meta, meta.get("format_version"), FORMAT_VERSION)
        return meta | _checked(meta, _Meta, self._meta).model_dump(exclude={"inputs"})

    def read_logs(self, rows: int | None = None) -> pd.DataFrame:
        try:
            logs = pd.read_csv(self._own(self.logs), dtype=float, index_col=False, nrows=rows)
            return logs.astype(dict.fromkeys(_COUNTS, int) | {"seconds": float})
        except (OSError, ValueError, KeyError) as error:
            raise DredError(f"{self.logs} is missing or damaged: {first_line(error)}") from error

    def checkpoint(self, name: str = "model") -> Path:
        return self._own(self.path / f"{name}.tar")

    def checkpoints(self) -> list[str]:
        """The archives in order, then the latest."""
        found = (re.fullmatch(r"model_(\d+)\.tar", path.name) for path in self.path.iterdir())
        archives = [
            f"model_{number}" for number in sorted(int(match[1]) for match in found if match)
        ]
        return archives + ["model"] * self.checkpoint().is_file()

    def check_config(self, config: Config) -> None:
        """Refuse to put `config` in a folder that holds anything else."""
        if self.started:
            self.refuse(differences(essential(self.config()), essential(config)))
        elif self.path.is_file() or any(path != self._meta for path in self.path.glob("[!.]*")):
            raise DredError(f"{self.path} exists and is not a run: choose another xpid")
        elif self._meta.exists():  # left by a start that was cut short, or else someone's own
            self.meta()

    def start(self, config: Config, meta: Config) -> None:
        """Record a new run, or check that a resumed one has the inputs it began with."""
        if self.started:
            self.refuse(differences(self.meta()["inputs"], meta["inputs"]))
            for path in (
                self.logs,
                self.screenshots,
                self.path / "tensorboard",
                self.language,
                *self.language.rglob("*"),
            ):
                self._own(path)
            for name in filter(_SCRATCH.fullmatch, names_in(self.path)):
                (self.path / name).unlink()
            return
        meta = {"format_version": FORMAT_VERSION, **meta, "finished": False, "files": []}
        write_json(self._meta, meta)
        stored = {"version": CONFIG_VERSION} | config
        write_text(self._config, yaml.safe_dump(stored, sort_keys=False))

    def extend(self, updates: int) -> None:
        """Give the run another budget. `meta.json` keeps the earlier ones."""
        config, meta = self.config(), self.meta()
        earlier = list(dict.fromkeys([*meta["extended_from"], config["updates"]]))
        write_json(self._meta, meta | {"finished": False, "extended_from": earlier})
        stored = {"version": CONFIG_VERSION} | config | {"updates": updates}
        write_text(self._config, yaml.safe_dump(stored, sort_keys=False))

    def finish(self) -> None:
        write_json(self._meta, self.meta() | {"finished": True})

    def record(self, names: Iterable[str]) -> None:
        """Note files as the run's own, by their paths from the folder."""
        meta = self.meta()
        if meta["files"] is None:  # a part of the record would pass for the whole
            return
        files = sorted({*meta["files"], *names} - _ALWAYS_WRITTEN)
        if files != meta["files"]:
            write_json(self._meta, meta | {"files": files})

    def recording(self) -> AbstractContextManager[None]:
        """Within the block, the files that dred writes in the folder are recorded."""
        folder = self.path.resolve()

        def note(path: Path) -> None:
            if (place := path.parent.resolve() / path.name).is_relative_to(folder):
                name = place.relative_to(folder).as_posix()
                if name not in _ALWAYS_WRITTEN:
                    self.record([name])

        return reporting_writes(note)

    def claim(self, name: str) -> Path | None:
        """Where to write the file `name`. Someone else's there is refused.

        A run without a record cannot tell whose it is. The file then stays, and this gives None.
        """
        path, recorded = self._own(self.path / name), self.meta()["files"]
        if recorded is None and path.exists():
            return None
        refuse_foreign(self.path, [name], recorded or ())
        return path

    def written(self) -> list[str]:
        """The files that every run has, and those that this one recorded, as paths from it."""
        try:
            own = _ALWAYS_WRITTEN.union(self.meta()["files"] or ())
        except DredError:
            self.config()  # either file shows that this is a run
            own = _ALWAYS_WRITTEN
        return [name for name in names_in(self.path) if name in own]

    def erase(self) -> None:
        """Delete what training wrote, and nothing else."""
        for name in self.written() if self.started else ():
            (self.path / name).unlink()

    def check_replaceable(self) -> None:
        try:
            recorded = self.meta()["files"]
        except DredError:  # to start afresh is the way out of a damaged run
            return
        if recorded is None:
            raise DredError(
                f"{self.path} has no record of which files are its own, so it is not overwritten: "
                "delete it yourself, or choose another xpid"
            )

    def replacement(self) -> "RunFolder":
        new = RunFolder(self._own(self.path / REPLACEMENT))
        new.name = self.name
        return new

    def replace_with(self, other: "RunFolder") -> None:
        """Move `other` here, in place of the recorded files."""
        for name in ("screenshots", "tensorboard", "language"):
            self._own(self.path / name)
        owned = set(self.written())
        refuse_foreign(self.path, names_in(other.path), owned)
        with suppress(DredError):  # so that a move which is cut short leaves no unrecorded file
            self.record([*owned, *other.written()])
        replace_files(other.path, self.path, owned, last=self._meta.name)

    def refuse(self, changed: str) -> None:
        if changed:
            raise DredError(
                f"{self.path} holds a run that differs in {changed}: choose another xpid, or "
                "pass overwrite=true"
            )


def find_runs(
    base: Path, xpid: str | None, prefix: str | None, also: Callable[[Path], bool] = lambda _: False
) -> list[RunFolder]:
    """The run called `xpid`, or those whose names begin with `prefix`, or all of them.

    Beside those of `dred train`, a folder counts as a run if `also` says so.
    """
    if not base.is_dir():
        raise DredError(f"base_path={base} is not a folder: point it at the log_dir of your runs")
    if xpid is not None and prefix is not None:
        raise DredError("give xpid or prefix, not both")
    runs = [
        run
        for run in map(RunFolder, sorted(base.iterdir()))
        if run.started or (run.path / "model.tar").exists() or also(run.path)
    ]
    chosen = [
        run
        for run in runs
        if run.name == xpid or (xpid is None and run.name.startswith(prefix or ""))
    ]
    if not chosen:
        wanted = f" called {xpid}" if xpid else f" with prefix {prefix}" if prefix else ""
        others = (
            f": it has {', '.join(run.name for run in runs[:8])}" if runs else ": train one first"
        )
        raise DredError(f"{base} has no run{wanted}{others}")
    return chosen
