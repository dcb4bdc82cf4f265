"""Testing agents on suites of levels."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal

import pandas as pd
from annotated_types import MinLen

from dred.api.calls import Failures, calling, split_domain
from dred.config.jobs import Job, compose
from dred.config.workspace import Workspace
from dred.core.levels import Levels
from dred.core.protocols import Domain
from dred.data.dataset import check_levels
from dred.data.runs import RunFolder
from dred.domains.gym.view import GymView
from dred.evaluation.agents import Agent, baselines
from dred.evaluation.evaluator import Examinee, chosen_exam, chosen_runs
from dred.evaluation.filming import save_gif
from dred.evaluation.foreign import as_policy
from dred.evaluation.scoring import ENDINGS, Exam, episode_table
from dred.nn.devices import tuned
from dred.support.components import pick
from dred.support.errors import DredError
from dred.support.files import read_text, refuse_existing, write_text
from dred.support.folders import begins_with
from dred.support.messages import say
from dred.support.tables import csv_text
from dred.support.types import Config, Natural

_WORST_FILMED = 3


@dataclass(frozen=True)
class Request:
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
        return pd.concat(tables + self.bounds, ignore_index=True)

    def all_measures(self) -> pd.DataFrame:
        return pd.DataFrame([row for rows in self.measures.values() for row in rows])

    def play(self, agent: Agent, suites: dict[str, Levels], exam: Exam) -> None:
        for name, levels in suites.items():
            check_levels(levels, agent.domain, name)
        played = [episode_table(agent, *suite, exam) for suite in suites.items()]
        self.episodes[agent.checkpoint] += played
        if self.request.baselines and not self.bounds:
            others = baselines(agent.domain)
            self.bounds = [episode_table(a, *s, exam) for a in others for s in suites.items()]
        for (name, levels), table in zip(suites.items(), played, strict=True):
            self._film(agent, name, levels, exam, self._positions(name, table))

    def _positions(self, suite: str, table: pd.DataFrame) -> list[int]:
        """`worst` stands for the lowest returns among the levels whose first episode failed."""
        positions = [position for position in self.request.gif if isinstance(position, int)]
        if "worst" in self.request.gif:
            firsts = table[table["episode"] == 0].reset_index()
            failed = firsts[firsts["solved"] == 0].nsmallest(_WORST_FILMED, "return")
            positions += failed.index.tolist()
            if failed.empty:
                say(f"No level of {suite} failed, so gif=worst films none")
        return list(dict.fromkeys(positions))

    def _film(
        self, agent: Agent, suite: str, levels: Levels, exam: Exam, positions: list[int]
    ) -> None:
        for position in positions:
            if position >= len(levels):
                raise DredError(
                    f"bad value gif={position}: {suite} has levels 0 to {len(levels) - 1}"
                )
            label = Path(suite.partition(" (")[0]).name.replace(":", "-")
            path = self.request.file(f"{agent.name}_{agent.checkpoint}_{label}_{position}.gif")
            refuse_existing(path, self.request.overwrite)
            transcript = save_gif(path, agent, levels[position], exam).transcript
            self.written.append(path)
            if transcript:
                refuse_existing(path := path.with_suffix(".txt"), self.request.overwrite)
                write_text(path, "".join(f"{asked}\n>>> {said}\n\n" for asked, said in transcript))
                self.written.append(path)

    def write(self) -> None:
        tables = {
            f"{name}.csv": pd.concat(rows + self.bounds) for name, rows in self.episodes.items()
        }
        tables |= {
            f"{name}_measures.csv": pd.DataFrame(rows) for name, rows in self.measures.items()
        }
        for name, table in tables.items():
            with self.failures.catching():
                path, text = self.request.file(name), csv_text(table)
                if path.exists() and not begins_with(path, "xpid,checkpoint,"):
                    raise DredError(f"{path} is not dred's: set result_filename_prefix=NAME_")
                earlier = csv_text(
                    table.drop(columns=list(ENDINGS), errors="ignore")
                )  # a release's
                keep = path.exists() and not self.request.overwrite
                if keep and read_text(path) not in (text, earlier):
                    raise DredError(
                        f"{path} holds other results: set result_filename_prefix=NAME_, or pass "
                        "overwrite=true"
                    )
                write_text(path, text)
                self.written.append(path)


@calling()
def evaluate(
    agent: Any = None,
    *,
    domain: Domain | str | None = None,
    datasets: Any = None,
    overrides: Sequence[str] = (),
    **settings: Any,
) -> pd.DataFrame:
    """A row for each episode, as in the CSV file of `dred eval`, which `result_path` also writes.

    Args:
        agent: a run or its path, a list of runs, or anyone's policy with its `domain`. By default,
            the runs that `base_path`, `xpid` and `prefix` choose.
        datasets: suites, names, paths or `Levels`: one, a list, or a dict by name.

    With `measures=True`, those are in the result's `attrs["measures"]`, a dict for each agent.
    """
    job = compose("eval", overrides, **settings)
    suites = _named(job.config["datasets"] if datasets is None else datasets)
    if agent is None or isinstance(agent, str | PathLike | list | tuple):
        if domain is not None:
            raise DredError("a run is tested in its own domain: for another, pass `run.agent()`")
        paths = [agent] if isinstance(agent, str | PathLike) else agent
        runs = [RunFolder(Path(path).expanduser()) for path in paths or ()]
        result = evaluate_job(job, runs, suites)
    else:
        result = _evaluate_policy(job, agent, domain, suites)
    if "result_path" in job.typed:
        result.write()
    result.failures.conclude()
    table = result.all_episodes()
    if result.measures:
        table.attrs["measures"] = result.all_measures().to_dict("records")
    return table


def _named(datasets: Any) -> dict[str, str | Levels]:
    if not isinstance(datasets, Mapping):
        listed = [datasets] if isinstance(datasets, str | PathLike | Levels) else datasets
        datasets = {
            f"levels {number}" if isinstance(item, Levels) else str(item): item
            for number, item in enumerate(listed)
        }
    if not datasets:
        raise DredError("datasets is empty: name a suite, such as test")
    return {
        name: item if isinstance(item, Levels) else str(item) for name, item in datasets.items()
    }


@tuned()
def evaluate_job(
    job: Job, runs: list[RunFolder] | None = None, suites: dict[str, str | Levels] | None = None
) -> Evaluation:
    result = Evaluation(pick(Request, job.config))
    request, suites = result.request, suites or _named(result.request.datasets)
    for run in runs or chosen_runs(job.config):
        with result.failures.catching():
            examinee, levels = Examinee(run, job.config, job.loader), {}
            for name, suite in suites.items():
                if isinstance(suite, Levels):
                    levels[name] = suite
                else:
                    levels[examinee.label(suite) if name == suite else name] = examinee.levels(
                        suite
                    )
                    examinee.warn_of_overlap(suite)
            for checkpoint in request.checkpoints(run):
                with result.failures.catching():
                    agent = examinee.agent(checkpoint)
                    result.play(agent, levels, examinee.exam)
                    if request.measures:
                        found = examinee.gaps(agent) | examinee.final_measures(agent)
                        names = {"xpid": run.name, "checkpoint": checkpoint}
                        result.measures[checkpoint].append(names | found)
    return result


@tuned()
def _evaluate_policy(
    job: Job, policy: Any, domain: Domain | str | None, suites: dict[str, str | Levels]
) -> Evaluation:
    result = Evaluation(pick(Request, job.config))
    if result.request.measures:
        raise DredError("measures=true needs a stored run, with its training levels")
    if job.config["max_steps"] or job.config["deterministic_start_state"] is not None:
        raise DredError("with a policy, give the step limit and the start's rule to its domain")
    stored = policy if isinstance(policy, Agent) else None
    if (domain := domain or (stored.domain if stored else None)) is None:
        raise DredError("a policy needs its domain: pass domain=dred.CaveEscape(), or another")
    group, given = split_domain(domain)
    shared = {key: job.config[key] for key in ("datasets_root", "threads")}
    config = compose("show", source="none", config_dir=job.loader.folder, **group, **shared).config
    catalog = Workspace(config, job.loader, given).catalog
    world = catalog.domain
    levels = {n: s if isinstance(s, Levels) else catalog.levels(s) for n, s in suites.items()}
    if stored:
        result.play(replace(stored, domain=world), levels, chosen_exam(job.config))
        return result
    view = GymView(world, getattr(policy, "observation_space", None))
    player = as_policy(policy, world, job.config["greedy"], view.observations, view.actions)
    name = getattr(policy, "__name__", type(policy).__name__).strip("<>")
    exam = replace(chosen_exam(job.config), threads=1)  # it may not be safe in threads
    result.play(Agent(name, "model", world, player), levels, exam)
    return result
