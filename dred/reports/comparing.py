"""The report on runs under other people's trainers, which bring their own scores."""

from pathlib import Path

import pandas as pd

from dred.curriculum.history import OWN
from dred.reports.page import ReportOptions, publish, refuse_foreign_page
from dred.reports.results import Results
from dred.reports.saved import Saved, is_baseline, read_saved
from dred.reports.tables import OUTCOMES
from dred.support.errors import DredError
from dred.support.failures import Failures
from dred.support.messages import warn

_MOST_FEATURES = 8
_UNEQUAL = 1.1  # trainers overshoot a budget by part of a rollout
_NAMES = ["method", "xpid"]


def compare_saved(folders: list[Path], options: ReportOptions, failures: Failures) -> None:
    refuse_foreign_page(options.out)
    read = []
    for folder in folders:
        with failures.catching():
            read.append(read_saved(folder))
    if not read:
        failures.conclude()
    results = saved_results(read, options.datasets)
    for note in results.notes:
        warn(note)
    results.notes += failures.messages
    publish(options, results)


def saved_results(runs: list[Saved], datasets: list[str] | None = None) -> Results:
    mixed, notes = len({run.about.space for run in runs}) > 1, list[str]()
    labels = {run.name: f"{run.about.space}: " * mixed + run.about.method for run in runs}
    runs = _distinct(runs, labels, notes)
    clock = "steps" if all(run.history["steps"].any() for run in runs) else "episodes"
    shown = {run.about.space: _moved_most(runs, run.about.space) for run in runs}
    logs = pd.concat(_log(run, labels[run.name], shown[run.about.space]) for run in runs)
    parts = [_rows(run, labels[run.name], shown[run.about.space], mixed) for run in runs]
    rows = pd.concat(parts, ignore_index=True)
    if datasets is not None:
        if unknown := [name for name in datasets if name not in set(rows["suite"])]:
            known = ", ".join(rows["suite"].unique()) or "none"
            raise DredError(f"no run has scores on {unknown[0]}: they have {known}")
        rows = rows[rows["suite"].isin(datasets)]
    baselines, rows = rows[rows["baseline"].notna()], rows[rows["baseline"].isna()]
    last = rows.groupby(["xpid", "dataset"])["steps"].transform("max")
    final = _with_shared_structures(rows[(rows["steps"] == last) | rows["steps"].isna()])
    baselines = baselines.assign(structure="custom", xpid=baselines["baseline"])
    stages = rows.groupby([*_NAMES, "dataset", "steps"], sort=False)[list(OUTCOMES)]
    metrics = [name for name in final if name.startswith("level_")]
    endings = final.groupby([*_NAMES, "dataset"], sort=False)["outcome"]
    firsts = {labels[run.name]: run.about for run in reversed(runs)}
    firsts = {label: firsts[label] for label in logs["method"].unique()}
    return Results(
        _by_structure(final),
        _by_structure(baselines.assign(method=[f"({name})" for name in baselines["baseline"]])),
        pd.DataFrame(columns=[*_NAMES, "checkpoint"]),
        logs,
        notes=notes + _doubts(runs, logs.groupby("xpid")[clock].max(), clock, final),
        levels=final[[*_NAMES, "solved", *metrics]].dropna(subset="solved"),
        outcomes=endings.value_counts(normalize=True).rename("share").reset_index(),
        domains={label: about.space for label, about in firsts.items()},
        saved=firsts,
        clock=clock,
        learning=stages.mean().reset_index(),
    )


def _distinct(runs: list[Saved], labels: dict[str, str], notes: list[str]) -> list[Saved]:
    firsts: dict[tuple[str, int], Saved] = {}
    for run in runs:
        if (first := firsts.setdefault((labels[run.name], run.about.seed), run)) is not run:
            notes.append(
                f"{run.name} is left out: it has the method and seed of {first.name}. Give the "
                "curriculum another seed=, or save_run another label=."
            )
    return list(firsts.values())


def _moved_most(runs: list[Saved], space: str) -> list[str]:
    pairs = [pair for run in runs if run.about.space == space for pair in run.about.shown.items()]
    return list(dict(sorted(pairs, key=lambda pair: -pair[1].shift)))[:_MOST_FEATURES]


def _log(run: Saved, label: str, features: list[str]) -> pd.DataFrame:
    log = run.history[list(OWN)].join(run.history.filter(features).add_prefix("level_"))
    unknown = {} if run.about.knows_waste else {"wasted_share": float("nan")}
    return log.assign(method=label, xpid=run.name, **unknown)


def _rows(run: Saved, label: str, features: list[str], mixed: bool) -> pd.DataFrame:
    """Its scores with the same columns as any other run's, and its levels' after `level_`."""
    given = pd.DataFrame() if run.scores is None else run.scores
    rows = given.reindex(columns=[*OUTCOMES, "steps"]).astype(float)
    texts = given.reindex(columns=["dataset", "split", "structure", "outcome", "xpid"])
    texts = texts.astype(object)
    suite = texts["dataset" if "dataset" in given else "split"].fillna("evaluation")
    numbers = given.select_dtypes(["number", "bool"]).drop(columns=list(rows), errors="ignore")
    # `evaluate` gives an episode's `length`, and a pole's as `level_length`.
    sources = {name: f"level_{name}" if f"level_{name}" in given else name for name in features}
    own = {f"level_{name}": numbers[key] for name, key in sources.items() if key in numbers}
    return rows.join(pd.DataFrame(own, rows.index, dtype=float)).assign(
        method=label,
        xpid=run.name,
        suite=suite,
        dataset=[f"{run.about.space}: " * mixed + name for name in suite],
        structure=texts["structure"].fillna("custom"),
        outcome=texts["outcome"],
        baseline=texts["xpid"].where(is_baseline(given)),
        tested_on=given["level_id"].astype(str) if "level_id" in given else "",
    )


def _with_shared_structures(rows: pd.DataFrame) -> pd.DataFrame:
    """A dataset's structures count as one unless every run has them all."""
    runs = rows.groupby("dataset")["xpid"].transform("nunique")
    having = rows.groupby(["dataset", "structure"])["xpid"].transform("nunique")
    uneven = rows["dataset"][having < runs]
    return rows.assign(structure=rows["structure"].mask(rows["dataset"].isin(uneven), "custom"))


def _by_structure(rows: pd.DataFrame) -> pd.DataFrame:
    groups = rows.groupby([*_NAMES, "dataset", "structure"], sort=False)
    return groups[list(OUTCOMES)].mean().assign(episodes=groups.size()).reset_index()


def _doubts(runs: list[Saved], ends: pd.Series, clock: str, final: pd.DataFrame) -> list[str]:
    """What may make the comparison unfair."""
    notes = []
    if len(final) and (bare := [run.name for run in runs if run.scores is None]):
        notes.append(f"Saved without scores: {', '.join(bare)}.")
    for dataset, rows in final.groupby("dataset", sort=False):
        scored, unit = rows.groupby("xpid")["steps"].max(), "steps"
        if scored.isna().any():
            scored, unit = ends[scored.index], clock
        if scored.max() > _UNEQUAL * scored.min():
            notes.append(
                f"On {dataset}, {scored.idxmax()} was scored after {scored.max():,.0f} {unit} "
                f"and {scored.idxmin()} after {scored.min():,.0f}."
            )
        by_method = rows.groupby("method")["tested_on"].agg(frozenset)
        if by_method[by_method != frozenset([""])].nunique() > 1:
            notes.append(f"On {dataset}, the methods were not scored on the same levels.")
    return notes
