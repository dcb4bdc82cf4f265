"""A stored run."""

from __future__ import annotations

import html
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from dred.data.runs import RunFolder
from dred.reports.listing import latest_values
from dred.support.errors import DredError
from dred.support.types import Config, Stats

if TYPE_CHECKING:
    from dred.evaluation.agents import Agent

_SHOWN = ("update", "train_steps", "seconds", "mean_return", "held_out_return", "held_out_solved")


class Run:
    """A stored run. Its properties are read from its folder each time.

    Args:
        path: the run's folder.
    """

    def __init__(self, path: str | PathLike[str]):
        self.path = Path(path).expanduser()
        self._folder = RunFolder(self.path.absolute())
        if not self._folder.started:
            raise DredError(f"{self.path} is not a run: it has no config.yaml")

    def __fspath__(self) -> str:
        return str(self._folder.path)

    @property
    def name(self) -> str:
        return self._folder.name

    @property
    def finished(self) -> bool:
        return self._folder.finished

    @property
    def config(self) -> Config:
        return self._folder.config()

    @property
    def logs(self) -> pd.DataFrame:
        """A row for each update."""
        return self._folder.read_logs()

    @property
    def score(self) -> float:
        """The latest mean return on the held-out levels, or NaN if they were never played."""
        return self.latest.get("held_out_return", float("nan"))

    @property
    def latest(self) -> Stats:
        """The last value in each column of the log."""
        return latest_values(self._folder)

    def agent(
        self, checkpoint: str = "model", greedy: bool = False, trust: Sequence[str] = ()
    ) -> Agent:
        """As `load_agent` gives it, for this run."""
        from dred.evaluation.agents import load_agent

        return load_agent(self, checkpoint, greedy, trust=trust)

    def __repr__(self) -> str:
        config, state = self.config, "finished" if self.finished else "unfinished"
        return f"<Run {self.path}: {config['method']}, seed {config.get('seed')}, {state}>"

    def _repr_html_(self) -> str:
        title = f"<p>{html.escape(repr(self)[1:-1])}</p>"
        if not self._folder.logs.exists():
            return title
        logs = self.logs.filter(_SHOWN)
        tested = logs.dropna(subset=logs.filter(["held_out_return"]).columns)
        return title + (tested if len(tested) else logs).to_html(index=False, max_rows=10)
