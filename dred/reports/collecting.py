"""Evaluating runs for a report, each result only once."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import dred
from dred.core.levels import Levels
from dred.core.protocols import Domain
from dred.data.dataset import SPLITS
from dred.evaluation.agents import Agent, baselines
from dred.evaluation.evaluator import Evaluator
from dred.evaluation.scoring import ENDINGS, episode_table
from dred.reports.results import Results
from dred.support.files import atomic, checksum, fingerprint
from dred.support.types import Config

# Gaps at earlier checkpoints only draw a curve, so they come from samples of this size.
_CURVE_LEVELS = 512
_TASK = ("_target_", "env", "max_steps", "reward")
_RULES = ("structure", "direction", "max_steps", "opaque", "trial")


class Tested(NamedTuple):
    """One run's episodes, its measures at each checkpoint, and its log."""

    episodes: pd.DataFrame
    measures: pd.DataFrame
    logs: pd.DataFrame


class Collector:
    """Keeps each result in `folder`, under a hash of all that decides it.

    If domains are `mixed`, a suite's name begins with its domain's.
    """

    def __init__(self, folder: Path, suites: list[str] | None, mixed: bool = False):
        self.folder, self.suites, self.mixed = folder, suites, mixed
        self.levels: list[pd.DataFrame] = []
        self.outcomes: list[pd.DataFrame] = []
        self._metrics: dict[str, pd.DataFrame] = {}
        self.scores: list[pd.DataFrame] = []
        self.bounds: list[pd.DataFrame] = []
        self.measures: list[pd.DataFrame] = []
        self.logs: list[pd.DataFrame] = []
        self.origins: dict[str, tuple[str, str]] = {}
        self.firsts: dict[str, tuple[Evaluator, Tested]] = {}

    def _suites(self, evaluator: Evaluator) -> list[str]:
        return list(dict.fromkeys(self.suites or evaluator.reported_suites))

    def test(self, evaluator: Evaluator) -> Tested:
        """Changes only the cache, so that other processes can test runs meanwhile."""
        run, load = evaluator.run, cache(evaluator.agent)
        logs, digest = run.read_logs(), checksum(run.checkpoint())
        final = partial(load, "model")
        episodes = pd.concat(
            [self._episodes(evaluator, final, digest, s) for s in self._suites(evaluator)]
        )
        own = episodes[episodes["dataset"].isin(SPLITS)]
        known = own.groupby("level_id")["return"].mean().to_dict()
        data = [evaluator.levels(split).ids.tolist() for split in SPLITS]

        def measured(name: str, make: Callable[[], pd.DataFrame]) -> pd.DataFrame:
            weights = digest if name == "model" else checksum(run.checkpoint(name))
            key = [weights, name, evaluator.options.cvar_alpha, data]
            return self._cached(evaluator, key, make)

        last = measured("model", lambda: _measures(evaluator, final(), known))
        earlier = [
            measured(name, partial(_earlier, evaluator, name, last))
            for name in run.checkpoints()[:-1]
        ]
        return Tested(episodes, pd.concat([*earlier, last]), logs)

    def add(self, evaluator: Evaluator, label: str, tested: Tested) -> None:
        names = {"method": label, "xpid": evaluator.run.name}
        before = set(self.origins)
        origins = {suite: self._origin(evaluator, suite) for suite in self._suites(evaluator)}
        costs = tested.logs[["update", "train_steps", "scoring_steps", "seconds"]]
        self.scores.append(_by_structure(tested.episodes, names, origins))
        self.measures.append(tested.measures.merge(costs, "left", "update").assign(**names))
        self.logs.append(tested.logs.assign(**names))
        self._add_failures(evaluator, tested.episodes, names, origins)
        self.firsts.setdefault(label, (evaluator, tested))
        for baseline in baselines(evaluator.domain):
            for suite in (suite for suite in origins if origins[suite] not in before):
                played = self._episodes(evaluator, partial(replace, baseline), baseline.name, suite)
                names = {"method": f"({baseline.name})", "xpid": baseline.name}
                self.bounds.append(_by_structure(played, names, origins))

    def _add_failures(
        self, evaluator: Evaluator, episodes: pd.DataFrame, names: Config, origins: dict[str, str]
    ) -> None:
        for suite, rows in episodes.groupby("dataset", sort=False):
            shares = rows["outcome"].value_counts(normalize=True).rename("share").reset_index()
            self.outcomes.append(shares.assign(dataset=origins[suite], **names))
            if origins[suite] not in self._metrics:
                self._metrics[origins[suite]] = _metrics(evaluator.domain, evaluator.levels(suite))
            if suite != "train" or len(origins) == 1:
                solved = rows.groupby("level_id")["solved"].mean()
                measured = self._metrics[origins[suite]].join(solved, how="inner")
                self.levels.append(measured.assign(**names))

    def _origin(self, evaluator: Evaluator, suite: str) -> str:
        """A hash of a suite's levels and rules, under which its name and dataset's are noted."""
        levels = np.sort(evaluator.levels(suite).ids).tolist()
        origin = fingerprint([suite, levels, [evaluator.domain_config.get(key) for key in _TASK]])
        own = evaluator.dataset.name if suite in SPLITS else origin[:6]
        self.origins.setdefault(
            origin, (f"{evaluator.domain.name}: " * self.mixed + evaluator.label(suite), own)
        )
        return origin

    def _suite_names(self) -> dict[str, str]:
        """Different levels never share a name."""
        labels = Counter(label for label, _ in self.origins.values())
        pairs = Counter(self.origins.values())
        return {
            origin: label
            if labels[label] == 1
            else f"{label} ({own if pairs[label, own] == 1 else origin[:6]})"
            for origin, (label, own) in self.origins.items()
        }

    def _episodes(
        self, evaluator: Evaluator, load: Callable[[], Agent], identity: str, suite: str
    ) -> pd.DataFrame:
        levels = evaluator.levels(suite)
        texts = {
            name: column.astype(str).tolist()
            for name, column in levels.info.items()
            if name in _RULES
        }
        key = [identity, suite, levels.ids.tolist(), texts, ENDINGS]
        return self._cached(
            evaluator, key, lambda: episode_table(load(), suite, levels, evaluator.settings)
        )

    def _cached(
        self, evaluator: Evaluator, key: list[object], make: Callable[[], pd.DataFrame]
    ) -> pd.DataFrame:
        settings = [
            dred.__version__,
            evaluator.settings.episodes,
            evaluator.settings.seed,
            evaluator.options.greedy,
            evaluator.domain_config,
        ]
        path = self.folder / f"{fingerprint([settings, key])[:24]}.parquet"
        try:
            return pd.read_parquet(path)
        except (OSError, ValueError):
            table = make()
        with atomic(path) as scratch:
            table.to_parquet(scratch)
        return table

    def results(self, notes: list[str]) -> Results:
        """Without the pictures."""
        parts = (self.scores, self.bounds, self.measures, self.logs, self.levels, self.outcomes)
        scores, bounds, measures, logs, levels, outcomes = (
            pd.concat(part, ignore_index=True) for part in parts
        )
        for table in (scores, bounds, outcomes):
            table["dataset"] = table["dataset"].map(self._suite_names())
        domains = {label: evaluator.domain.name for label, (evaluator, _) in self.firsts.items()}
        return Results(
            scores,
            bounds,
            measures,
            logs,
            notes=notes,
            levels=levels,
            outcomes=outcomes,
            domains=domains,
        )


def _metrics(domain: Domain, levels: Levels) -> pd.DataFrame:
    """The numbers of the solvable levels, by id. Stored ones are not worked out again."""
    levels, names = levels.distinct(), domain.metrics(levels[:1]).keys()
    columns = levels.info if names <= levels.info.keys() else domain.metrics(levels)
    table = pd.DataFrame({name: columns[name] for name in names}, levels.ids)
    solvable = table.pop("solvable").astype(bool)
    return table[solvable].select_dtypes(["number", "bool"]).astype(float).add_prefix("level_")


def _measures(evaluator: Evaluator, agent: Agent, known: dict[int, float]) -> pd.DataFrame:
    found = evaluator.gaps(agent, known=known) | evaluator.final_measures(agent, known)
    return pd.DataFrame([{"checkpoint": "model", "update": agent.update, **found}])


def _earlier(evaluator: Evaluator, checkpoint: str, last: pd.DataFrame) -> pd.DataFrame:
    agent = evaluator.agent(checkpoint)
    if agent.update == last["update"][0]:  # the same weights
        return last.drop(columns=["mutual_information", "cvar"]).assign(checkpoint=checkpoint)
    found = evaluator.gaps(agent, most=_CURVE_LEVELS)
    return pd.DataFrame([{"checkpoint": checkpoint, "update": agent.update, **found}])


def _by_structure(
    episodes: pd.DataFrame, names: dict[str, str], origins: dict[str, str]
) -> pd.DataFrame:
    episodes = episodes.assign(dataset=episodes["dataset"].map(origins))
    groups = episodes.assign(**names).groupby([*names, "dataset", "structure"], sort=False)
    return groups[["return", "solved"]].mean().assign(episodes=groups.size()).reset_index()
