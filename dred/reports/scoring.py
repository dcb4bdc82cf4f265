"""Scoring the agents of `dred train` for a report, each result only once. It needs torch."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

import dred
from dred.core.levels import Levels
from dred.core.protocols import Domain
from dred.core.spaces import space_of
from dred.data.dataset import SPLITS
from dred.data.runs import RunFolder
from dred.evaluation.agents import Agent, baselines
from dred.evaluation.columns import level_columns, with_columns
from dred.evaluation.evaluator import Evaluator
from dred.evaluation.filming import trace
from dred.evaluation.scoring import ENDINGS, episode_table
from dred.nn.checkpoints import load_state
from dred.nn.devices import tuned
from dred.reports.labels import experiment_labels
from dred.reports.saved import SavedMoment, StoredRun, Worst, from_log, space_name
from dred.spaces.parameters import Parameters
from dred.support.failures import Failures
from dred.support.files import atomic, checksum, fingerprint
from dred.support.messages import progress_bar
from dred.support.pictures import png_text
from dred.support.processes import helping
from dred.support.types import Config

# Gaps at earlier checkpoints only draw a curve, so they come from samples of this size.
_CURVE_LEVELS = 512
_WORST_LEVELS, _MOMENTS, _PICTURES = 6, 3, 4
_TASK = ("_target_", "env", "max_steps", "reward")
_RULES = ("structure", "direction", "max_steps", "opaque", "trial")
_KEPT = ["xpid", "checkpoint", "dataset", "level_id", "structure", "return", "solved", "outcome"]

OpenRun = Callable[[RunFolder], Evaluator]
"""It must pickle, since other processes evaluate some of the runs."""


@tuned()
def score_runs(
    stored: dict[RunFolder, StoredRun | None],
    open_run: OpenRun,
    scorer: "Scorer",
    failures: Failures,
) -> tuple[list[StoredRun], list[Path]]:
    """The runs with their scores, logs and measures, and the datasets that were read."""
    evaluators: dict[RunFolder, Evaluator] = {}
    for folder in stored:
        with failures.catching():
            evaluators[folder] = open_run(folder)
    if not (folders := list(evaluators)):
        return [], []
    labels, threads = _labels(list(evaluators.values())), evaluators[folders[0]].settings.threads
    workers = min(threads, len(folders)) if evaluators[folders[0]].device == "cpu" else 1
    share, read = threads // workers, list[Path]()
    with (
        progress_bar("Evaluating runs", len(folders)) as show,
        helping(partial(_test, scorer, open_run, share), folders, workers - 1) as reach,
    ):
        for position, folder in enumerate(folders):
            show(reach(position), "")
            each = evaluators.pop(folder)  # to free its levels
            each.settings = replace(each.settings, threads=share)
            with failures.catching():
                scorer.add(each, stored[folder], labels[folder.name])
                read += [dataset.path for dataset in (each.dataset, *each.catalog.opened)]
        show(len(folders), "")
    return scorer.runs(), read


@tuned()
def _test(scorer: "Scorer", open_run: OpenRun, threads: int, run: RunFolder) -> None:
    """What another process does: it leaves the run's results in the scorer's folder."""
    evaluator = open_run(run)
    evaluator.settings = replace(evaluator.settings, threads=threads)
    scorer.test(evaluator)


class Scorer:
    """Keeps each result in `folder`, under a hash of all that decides it."""

    def __init__(self, folder: Path, suites: list[str] | None, measures: bool):
        self.folder, self.suites, self.measures = folder, suites, measures
        self._runs: list[StoredRun] = []
        self._origins: dict[str, tuple[str, str, str]] = {}
        self._metrics: dict[str, pd.DataFrame] = {}
        self._columns: dict[str, pd.DataFrame] = {}

    def test(self, evaluator: Evaluator) -> tuple[dict[str, pd.DataFrame], pd.DataFrame]:
        """The episodes on each suite, and the measures at each checkpoint.

        It changes only the cache, so that other processes can test runs meanwhile.
        """
        run, final = evaluator.run, cache(partial(evaluator.agent, "model"))
        digest, suites = checksum(run.checkpoint()), self.suites or evaluator.reported_suites
        episodes = {suite: self._episodes(evaluator, final, digest, suite) for suite in suites}
        if not self.measures:
            return episodes, pd.DataFrame(columns=["checkpoint", "update"])
        own = pd.concat(episodes.values())
        known = own[own["dataset"].isin(SPLITS)].groupby("level_id")["return"].mean().to_dict()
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
        return episodes, pd.concat([*earlier, last])

    def add(self, evaluator: Evaluator, stored: StoredRun | None, label: str) -> None:
        log, space = evaluator.run.read_logs(), space_name(evaluator.domain)
        episodes, measures = self.test(evaluator)
        run = stored or from_log(evaluator.run.name, log)
        told = {"method": label, "seed": evaluator.config.get("seed"), "space": space}
        run.about, run.log = run.about.model_copy(update=told), log
        costs = log[["update", "train_steps", "scoring_steps", "seconds"]]
        run.measures = measures.merge(costs, "left", "update")
        if not any((each.about.space, each.about.method) == (space, label) for each in self._runs):
            run.worst = _worst(evaluator, pd.concat(episodes.values()))
            run.about.moments = run.about.moments or _taught(evaluator)
        parts, columns = [], []
        for suite, rows in episodes.items():
            origin, rows = self._origin(evaluator, suite), rows[_KEPT]
            if origin not in self._metrics:
                for agent in baselines(evaluator.domain):
                    played = self._episodes(evaluator, partial(replace, agent), agent.name, suite)
                    parts.append(played[_KEPT].assign(dataset=origin))
                levels = evaluator.levels(suite).distinct()
                self._metrics[origin] = _metrics(evaluator.domain, levels)
                self._columns[origin] = _columns(evaluator.domain, levels, self._metrics[origin])
            columns.append(self._columns[origin])
            if suite != "train" or len(episodes) == 1:
                rows = rows.join(self._metrics[origin], "level_id")
            parts.append(rows.assign(dataset=origin, steps=log["train_steps"].max()))
        run.scores = pd.concat(parts, ignore_index=True)
        run.levels = pd.concat(columns).groupby(level=0).first()
        self._runs.append(run)

    def runs(self) -> list[StoredRun]:
        """In which different levels of one space never share a suite's name."""
        labels = Counter(names[:2] for names in self._origins.values())
        owners, found = Counter(self._origins.values()), {}
        for origin, (space, label, own) in self._origins.items():
            mark = own if owners[space, label, own] == 1 else origin[:6]
            found[origin] = label if labels[space, label] == 1 else f"{label} ({mark})"
        return [
            replace(run, scores=run.scores.assign(dataset=run.scores["dataset"].map(found)))
            for run in self._runs
        ]

    def _origin(self, evaluator: Evaluator, suite: str) -> str:
        """A hash of a suite's levels and rules, under which its name and dataset's are noted."""
        levels = np.sort(evaluator.levels(suite).ids).tolist()
        origin = fingerprint([suite, levels, [evaluator.domain_config.get(key) for key in _TASK]])
        own = evaluator.dataset.name if suite in SPLITS else origin[:6]
        self._origins.setdefault(
            origin, (space_name(evaluator.domain), evaluator.label(suite), own)
        )
        return origin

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


def _metrics(domain: Domain, levels: Levels) -> pd.DataFrame:
    """The numbers of the solvable levels, by id. Stored ones are not worked out again."""
    names = domain.metrics(levels[:1]).keys()
    columns = levels.info if names <= levels.info.keys() else domain.metrics(levels)
    table = pd.DataFrame({name: columns[name] for name in names}, levels.ids)
    solvable = table.pop("solvable").astype(bool)
    table = table.drop(columns="id", errors="ignore")  # `level_id` is taken
    return table[solvable].select_dtypes(["number", "bool"]).astype(float).add_prefix("level_")


def _columns(domain: Domain, levels: Levels, metrics: pd.DataFrame) -> pd.DataFrame:
    """By id, the columns that `dred eval` gives; and the `metrics`, unless those are parameters."""
    columns = {"solvable": np.isin(levels.ids, metrics.index)} | level_columns(domain, levels)
    if not isinstance(space_of(domain), Parameters):
        numbers = metrics.reindex(levels.ids).items()
        columns |= {name.removeprefix("level_"): column.to_numpy() for name, column in numbers}
    taken = [*_KEPT, "length"]
    return with_columns(pd.DataFrame(index=levels.ids, columns=taken), columns).drop(columns=taken)


def _measures(evaluator: Evaluator, agent: Agent, known: dict[int, float]) -> pd.DataFrame:
    found = evaluator.gaps(agent, known=known) | evaluator.final_measures(agent, known)
    return pd.DataFrame([{"checkpoint": "model", "update": agent.update, **found}])


def _earlier(evaluator: Evaluator, checkpoint: str, last: pd.DataFrame) -> pd.DataFrame:
    agent = evaluator.agent(checkpoint)
    if agent.update == last["update"][0]:  # the same weights
        return last.drop(columns=["mutual_information", "cvar"]).assign(checkpoint=checkpoint)
    found = evaluator.gaps(agent, most=_CURVE_LEVELS)
    return pd.DataFrame([{"checkpoint": checkpoint, "update": agent.update, **found}])


def _worst(evaluator: Evaluator, episodes: pd.DataFrame) -> list[Worst]:
    """Each suite's worst level, then each one's second worst, and so on."""
    agent, found = evaluator.agent("model"), []
    firsts = episodes[episodes["episode"] == 0]
    firsts = firsts.assign(position=firsts.groupby("dataset").cumcount())
    firsts = firsts.sort_values("return", kind="stable").drop_duplicates(["dataset", "level_id"])
    ranked = firsts.assign(rank=firsts.groupby("dataset").cumcount())
    for row in ranked.sort_values("rank", kind="stable").head(_WORST_LEVELS).to_dict("records"):
        level = evaluator.levels(row["dataset"])[row["position"]]
        played = trace(agent, level, evaluator.settings)
        caption = (
            f"{row['dataset']} {row['position']}, {row['structure']}: {played.outcome} at step "
            f"{len(played.actions)}, return {played.rewards.mean(1).sum():.2f}"
        )
        picture = png_text(agent.domain.render(level.data[0], played.states))
        found.append(Worst(picture=picture, caption=caption, turns=played.transcript))
    return found


def _taught(evaluator: Evaluator) -> list[SavedMoment]:
    """Draws from the teacher's distribution at the first, a middle and the last checkpoint."""
    states = (load_state(evaluator.run.checkpoint(name)) for name in evaluator.run.checkpoints())
    taught = {state["counters"]["updates"]: state["curriculum"] for state in states}
    updates = [update for update, held in taught.items() if len(held["levels"])]
    found, rng = [], np.random.default_rng(0)
    for place in np.linspace(0, len(updates) - 1, min(_MOMENTS, len(updates))).round():
        update = updates[int(place)]
        chances = taught[update]["probabilities"]
        levels = rng.choice(taught[update]["levels"], _PICTURES, p=chances / chances.sum())
        pictures = [png_text(evaluator.domain.render(level)) for level in levels]
        found.append(SavedMoment(title=f"at update {update:,}", pictures=pictures, texts=[]))
    return found


def _labels(evaluators: list[Evaluator]) -> dict[str, str]:
    """Each run's experiment, among the runs in its space."""
    configs: dict[str, dict[str, Config]] = {}
    for each in evaluators:
        configs.setdefault(space_name(each.domain), {})[each.run.name] = _with_hashes(each)
    return {
        run: label for alike in configs.values() for run, label in experiment_labels(alike).items()
    }


def _with_hashes(evaluator: Evaluator) -> Config:
    """Its config, in which hashes stand for the paths of its levels and its VAE."""
    config, inputs = dict(evaluator.config), evaluator.run.meta()["inputs"]
    for name in ("dataset", "vae"):
        if config.get(name, {}).get("path"):
            config[name] = config[name] | {"path": str(inputs.get(name))[:8]}
    return config
