"""Run folders: `config.yaml`, `meta.json`, `logs.csv`, checkpoints and screenshots."""

import re
import shutil
from pathlib import Path

import yaml

from dred.core.components import differences
from dred.core.errors import DredError, first_line
from dred.core.files import check_version, read_json, read_text, write_json, write_text
from dred.core.types import Config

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
        "checkpoint_interval",
    ]
)
"""Settings that may change when a run is resumed."""


def check_name(name: str, key: str) -> str:
    if not re.fullmatch(r"\w[\w.,=+@ -]{0,199}", name):
        raise DredError(
            f"bad value {key}={name!r}: use up to 200 letters, digits and . , _ - + = @, "
            "beginning with a letter or digit"
        )
    return name


def essential(config: Config) -> Config:
    return {key: value for key, value in config.items() if key not in OPERATIONAL}


class Run:
    def __init__(self, path: Path):
        self.path = path
        self.name = path.name
        self.logs = path / "logs.csv"
        self.screenshots = path / "screenshots"
        self._config, self._meta = path / "config.yaml", path / "meta.json"

    @property
    def started(self) -> bool:
        return self._config.is_file()

    @property
    def finished(self) -> bool:
        return self.started and bool(self.meta().get("finished")) and self.checkpoint().is_file()

    def config(self) -> Config:
        try:
            config = yaml.safe_load(read_text(self._config))
        except yaml.YAMLError as error:
            raise DredError(f"{self._config} is damaged: {first_line(error)}") from error
        if (
            not isinstance(config, dict)
            or not {"domain", "student", "dataset", "method"} <= config.keys()
        ):
            raise DredError(f"{self._config} is not the config of a dred run")
        return config

    def meta(self) -> Config:
        meta = read_json(self._meta)
        check_version(self._meta, meta.get("format_version"), FORMAT_VERSION)
        return meta

    def checkpoint(self, name: str = "model") -> Path:
        return self.path / f"{name}.tar"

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
            self._refuse(differences(essential(self.config()), essential(config)))
        elif self.path.is_file() or any(path != self._meta for path in self.path.glob("[!.]*")):
            raise DredError(f"{self.path} exists and is not a run: choose another xpid")

    def start(self, config: Config, meta: Config) -> None:
        """Record a new run, or check that a resumed one has the inputs it began with."""
        if self.started:
            self._refuse(differences(self.meta().get("inputs", {}), meta["inputs"]))
            for leftover in self.path.rglob(".*.tmp"):
                leftover.unlink()
            return
        write_json(self._meta, {"format_version": FORMAT_VERSION, **meta, "finished": False})
        write_text(self._config, yaml.safe_dump(config, sort_keys=False))

    def finish(self) -> None:
        write_json(self._meta, self.meta() | {"finished": True})

    def erase(self) -> None:
        """Delete what training wrote, and nothing else."""
        if not self.started:
            return
        for name in ("screenshots", "tensorboard"):
            shutil.rmtree(self.path / name, ignore_errors=True)
        for path in (
            *map(self.checkpoint, self.checkpoints()),
            self.logs,
            self._config,
            self._meta,
        ):
            path.unlink(missing_ok=True)

    def _refuse(self, changed: str) -> None:
        if changed:
            raise DredError(
                f"{self.path} holds a run that differs in {changed}: choose another xpid, or "
                "pass overwrite=true"
            )


def find_runs(base: Path, xpid: str | None, prefix: str | None) -> list[Run]:
    """The run called `xpid`, or those whose names begin with `prefix`, or all of them."""
    if not base.is_dir():
        raise DredError(f"base_path={base} is not a folder: point it at the log_dir of your runs")
    if xpid is not None and prefix is not None:
        raise DredError("give xpid or prefix, not both")
    runs = [
        run for run in map(Run, sorted(base.iterdir())) if run.started or run.checkpoint().exists()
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
