"""The episodes, measures and films of one evaluation, and their files."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

import pandas as pd
from annotated_types import MinLen

from dred.core.levels import Levels
from dred.data.dataset import check_levels
from dred.data.runs import RunFolder
from dred.evaluation.agents import Agent, baselines
from dred.evaluation.columns import joined, level_columns, with_columns
from dred.evaluation.evaluator import Evaluator
from dred.evaluation.filming import save_gif
from dred.evaluation.measures import agent_cvar, gaps
from dred.evaluation.scoring import EvalSettings, episode_tables
from dred.evaluation.suites import Suite
from dred.support.errors import DredError
from dred.support.failures import Failures
from dred.support.files import read_text, refuse_existing, write_text
from dred.support.folders import begins_with
from dred.support.messages import say
from dred.support.tables import csv_text
from dred.support.types import Config, Natural

_WORST_FILMED = 3


@dataclass(frozen=True)
class Request:
    """What to test and to write. `conf/eval.yaml` explains each."""

    datasets: Annotated[list[str], MinLen(1)]
    model_tar: Annotated[list[str], MinLen(1)]
    result_path: Path
    result_filename_prefix: str
    baselines: bool
    measures: bool
    gif: list[Natural | Literal["worst"]]
    overwrite: bool

    def checkpoints(self, run: RunFolder) -> list[str]:
        named = [name.removesuffix(".tar") for name in self.model_tar]
        return (run.checkpoints() or ["model"]) if "all" in named else list(dict.fromkeys(named))

    def file(self, name: str) -> Path:
        return self.result_path.expanduser() / f"{self.result_filename_prefix}{name}"


@dataclass
class Evaluation:
    """`episodes` and `measures` are by checkpoint, and `bounds` are the baselines' episodes."""

    request: Request
    episodes: dict[str, list[pd.DataFrame]] = field(default_factory=lambda: defaultdict(list))
    measures: dict[str, list[Config]] = field(default_factory=lambda: defaultdict(list))
    bounds: list[pd.DataFrame] = field(default_factory=list)
    written: list[Path] = field(default_factory=list)
    failures: Failures = field(default_factory=Failures)

    def all_episodes(self) -> pd.DataFrame:
        tables = [table for tables in self.episodes.values() for table in tables]
        return joined(tables + self.bounds)

    def all_measures(self) -> pd.DataFrame:
        return pd.DataFrame([row for rows in self.measures.values() for row in rows])

    def add_run(self, evaluator: Evaluator, suites: dict[str, Suite]) -> None:
        """Each checkpoint asked for. One that fails does not stop the others."""
        levels = evaluator.suites(suites)
        for checkpoint in self.request.checkpoints(evaluator.run):
            with self.failures.catching():
                agent = evaluator.agent(checkpoint)
                self.play(agent, levels, evaluator.settings)
                if self.request.measures:
                    found = evaluator.gaps(agent) | evaluator.final_measures(agent)
                    names = {"xpid": agent.name, "checkpoint": checkpoint}
                    self.measures[checkpoint].append(names | found)

    def add_agent(
        self,
        agent: Agent,
        suites: dict[str, Levels],
        settings: EvalSettings,
        trained: Levels,
        alpha: float,
    ) -> None:
        """One with no run. Its test levels are those of every suite but `train`, together.

        It has gaps only if its training levels are known: that suite, or else `trained`.
        """
        self.play(agent, suites, settings)
        if not self.request.measures:
            return
        played = pd.concat(self.episodes[agent.checkpoint])
        known = played.groupby("level_id")["return"].mean().to_dict()
        others = [levels for name, levels in suites.items() if name != "train"]
        test = Levels.concatenate(others, fill=True) if others else suites["train"]
        found: Config = {"xpid": agent.name, "checkpoint": agent.checkpoint}
        if others and len(train := suites.get("train", trained)):
            found |= gaps(agent, train, test, settings, known=known)
        found["cvar"] = agent_cvar(agent, test, settings, alpha, known)
        self.measures[agent.checkpoint].append(found)

    def play(self, agent: Agent, suites: dict[str, Levels], settings: EvalSettings) -> None:
        for name, levels in suites.items():
            check_levels(levels, agent.domain, name)
        columns = {name: level_columns(agent.domain, levels) for name, levels in suites.items()}

        def tables(player: Agent) -> list[pd.DataFrame]:
            found = episode_tables(player, suites, settings)
            return list(map(with_columns, found, columns.values()))

        played = tables(agent)
        self.episodes[agent.checkpoint] += played
        if self.request.baselines and not self.bounds:
            self.bounds = [table for other in baselines(agent.domain) for table in tables(other)]
        for (name, levels), table in zip(suites.items(), played, strict=True):
            firsts = table[table["episode"] == 0].reset_index(drop=True)
            self._film(agent, name, levels, settings, firsts)

    def _positions(self, suite: str, firsts: pd.DataFrame) -> list[int]:
        """`worst` stands for the lowest returns among the first episodes that are no success."""
        positions = [position for position in self.request.gif if isinstance(position, int)]
        if "worst" in self.request.gif:
            failed = firsts[firsts["solved"] != 1].nsmallest(_WORST_FILMED, "return")
            positions += failed.index.tolist()
            if failed.empty:
                say(f"No level of {suite} failed, so gif=worst films none")
        return list(dict.fromkeys(positions))

    def _film(
        self, agent: Agent, suite: str, levels: Levels, settings: EvalSettings, firsts: pd.DataFrame
    ) -> None:
        """`firsts` has the row of each level's first episode."""
        for position in self._positions(suite, firsts):
            if position >= len(levels):
                raise DredError(
                    f"bad value gif={position}: {suite} has levels 0 to {len(levels) - 1}"
                )
            label = Path(suite.partition(" (")[0]).name.replace(":", "-")
            path = self.request.file(f"{agent.name}_{agent.checkpoint}_{label}_{position}.gif")
            refuse_existing(path, self.request.overwrite)
            outcome = firsts["outcome"][position]
            transcript = save_gif(path, agent, levels[position], settings, outcome).transcript
            self.written.append(path)
            if transcript:
                refuse_existing(path := path.with_suffix(".txt"), self.request.overwrite)
                write_text(path, "".join(f"{asked}\n>>> {said}\n\n" for asked, said in transcript))
                self.written.append(path)

    def write(self) -> None:
        tables = {f"{name}.csv": joined(rows + self.bounds) for name, rows in self.episodes.items()}
        tables |= {
            f"{name}_measures.csv": pd.DataFrame(rows) for name, rows in self.measures.items()
        }
        for name, table in tables.items():
            with self.failures.catching():
                path, text = self.request.file(name), csv_text(table)
                if path.exists() and not begins_with(path, "xpid,checkpoint,"):
                    raise DredError(f"{path} is not dred's: set result_filename_prefix=NAME_")
                if path.exists() and not self.request.overwrite and read_text(path) != text:
                    raise DredError(
                        f"{path} holds other results: set result_filename_prefix=NAME_, or pass "
                        "overwrite=true"
                    )
                write_text(path, text)
                self.written.append(path)
