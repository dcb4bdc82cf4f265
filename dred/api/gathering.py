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
from dred.api.examinee import Examinee
from dred.data.dataset import SPLITS
from dred.evaluation.agents import Agent, baselines
from dred.evaluation.filming import trail
from dred.evaluation.scoring import episode_table
from dred.reports.results import Results
from dred.support.files import atomic, checksum, fingerprint
from dred.support.types import Array

_WORST_LEVELS = 6
# Gaps at earlier checkpoints only draw a curve, so they come from samples of this size.
_CURVE_LEVELS = 512
_RULES = ("structure", "direction", "max_steps", "opaque", "trial")


class Tested(NamedTuple):
    """One run's episodes, its measures at each checkpoint, its log, and its last weights' hash."""

    episodes: pd.DataFrame
    measures: pd.DataFrame
    logs: pd.DataFrame
    digest: str


class Gathering:
    """Keeps each result in `folder`, under a hash of all that decides it."""

    def __init__(self, folder: Path, suites: list[str] | None):
        self.folder, self.suites = folder, suites
        self.scores: list[pd.DataFrame] = []
        self.bounds: list[pd.DataFrame] = []
        self.measures: list[pd.DataFrame] = []
        self.logs: list[pd.DataFrame] = []
        self.origins: dict[str, tuple[str, str]] = {}
        self.firsts: dict[str, tuple[Examinee, Tested]] = {}

    def _suites(self, examinee: Examinee) -> list[str]:
        return list(dict.fromkeys(self.suites or examinee.reported_suites))

    def test(self, examinee: Examinee) -> Tested:
        """Changes nothing here, so that several runs can be tested at once."""
        run, load = examinee.run, cache(examinee.agent)
        logs, digest = run.read_logs(), checksum(run.checkpoint())
        final = partial(load, "model")
        episodes = pd.concat(
            [self._episodes(examinee, final, digest, s) for s in self._suites(examinee)]
        )
        own = episodes[episodes["dataset"].isin(SPLITS)]
        known = own.groupby("level_id")["return"].mean().to_dict()
        data = [examinee.levels(split).ids.tolist() for split in SPLITS]

        def measured(name: str, make: Callable[[], pd.DataFrame]) -> pd.DataFrame:
            key = [checksum(run.checkpoint(name)), name, examinee.cvar_alpha, data]
            return self._cached(examinee, key, make)

        last = measured("model", lambda: _measures(examinee, final(), known))
        earlier = [
            measured(name, partial(_earlier, examinee, name, last))
            for name in run.checkpoints()[:-1]
        ]
        return Tested(episodes, pd.concat([*earlier, last]), logs, digest)

    def add(self, examinee: Examinee, label: str, tested: Tested) -> None:
        names = {"method": label, "xpid": examinee.run.name}
        before = set(self.origins)
        origins = {suite: self._origin(examinee, suite) for suite in self._suites(examinee)}
        costs = tested.logs[["update", "train_steps", "scoring_steps", "seconds"]]
        self.scores.append(_by_structure(tested.episodes, names, origins))
        self.measures.append(tested.measures.merge(costs, "left", "update").assign(**names))
        self.logs.append(tested.logs.assign(**names))
        self.firsts.setdefault(label, (examinee, tested))
        for baseline in baselines(examinee.domain):
            for suite in (suite for suite in origins if origins[suite] not in before):
                played = self._episodes(examinee, partial(replace, baseline), baseline.name, suite)
                names = {"method": f"({baseline.name})", "xpid": baseline.name}
                self.bounds.append(_by_structure(played, names, origins))

    def _origin(self, examinee: Examinee, suite: str) -> str:
        """A hash of a suite's levels and rules, under which its name and dataset's are noted."""
        levels = np.sort(examinee.levels(suite).ids).tolist()
        origin = fingerprint([suite, levels, examinee.domain_config.get("max_steps")])
        own = examinee.dataset.name if suite in SPLITS else origin[:6]
        self.origins.setdefault(origin, (examinee.label(suite), own))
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
        self, examinee: Examinee, load: Callable[[], Agent], identity: str, suite: str
    ) -> pd.DataFrame:
        levels = examinee.levels(suite)
        texts = {
            name: column.astype(str).tolist()
            for name, column in levels.info.items()
            if name in _RULES
        }
        key = [identity, suite, levels.ids.tolist(), texts]
        return self._cached(
            examinee, key, lambda: episode_table(load(), suite, levels, examinee.exam)
        )

    def _cached(
        self, examinee: Examinee, key: list[object], make: Callable[[], pd.DataFrame]
    ) -> pd.DataFrame:
        exam = examinee.exam
        settings = [
            dred.__version__,
            exam.episodes,
            exam.seed,
            examinee.greedy,
            examinee.domain_config,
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
        """Without the pictures of `worst`."""
        parts = (self.scores, self.bounds, self.measures, self.logs)
        scores, bounds, measures, logs = (pd.concat(part, ignore_index=True) for part in parts)
        for table in (scores, bounds):
            table["dataset"] = table["dataset"].map(self._suite_names())
        return Results(scores, bounds, measures, logs, {}, notes)

    def worst(self) -> dict[str, list[tuple[Array, str]]]:
        return {
            label: _worst(examinee, examinee.agent("model"), tested.episodes)
            for label, (examinee, tested) in self.firsts.items()
        }


def _measures(examinee: Examinee, agent: Agent, known: dict[int, float]) -> pd.DataFrame:
    found = examinee.gaps(agent, known=known) | examinee.final_measures(agent, known)
    return pd.DataFrame([{"checkpoint": "model", "update": agent.update, **found}])


def _earlier(examinee: Examinee, checkpoint: str, last: pd.DataFrame) -> pd.DataFrame:
    agent = examinee.agent(checkpoint)
    if agent.update == last["update"][0]:  # the same weights
        return last.drop(columns=["mutual_information", "cvar"]).assign(checkpoint=checkpoint)
    found = examinee.gaps(agent, most=_CURVE_LEVELS)
    return pd.DataFrame([{"checkpoint": checkpoint, "update": agent.update, **found}])


def _by_structure(
    episodes: pd.DataFrame, names: dict[str, str], origins: dict[str, str]
) -> pd.DataFrame:
    episodes = episodes.assign(dataset=episodes["dataset"].map(origins))
    groups = episodes.assign(**names).groupby([*names, "dataset", "structure"], sort=False)
    return groups[["return", "solved"]].mean().assign(episodes=groups.size()).reset_index()


def _worst(examinee: Examinee, agent: Agent, episodes: pd.DataFrame) -> list[tuple[Array, str]]:
    """Each suite's worst level, then each one's second worst, and so on."""
    firsts = episodes[episodes["episode"] == 0].sort_values("return", kind="stable")
    ranked = firsts.assign(rank=firsts.groupby("dataset").cumcount()).sort_values(
        "rank", kind="stable"
    )
    cells = []
    for row in ranked.head(_WORST_LEVELS).to_dict("records"):
        levels = examinee.levels(row["dataset"])
        position = int((levels.ids == row["level_id"]).argmax())
        picture = agent.domain.render(
            levels.data[position], trail(agent, levels[position], examinee.exam)
        )
        caption = (
            f"{row['dataset']} {position}, {row['structure']}: return {row['return']:.2f} in "
            f"{row['length']} steps"
        )
        cells.append((picture, caption))
    return cells
