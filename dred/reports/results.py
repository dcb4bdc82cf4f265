"""The runs of a report, gathered into tables."""

from dataclasses import dataclass

import pandas as pd

from dred.curriculum.rounds import OWN
from dred.reports.saved import StoredRun, is_baseline
from dred.support.errors import DredError

OUTCOMES = ("return", "solved")
UNNAMED = "evaluation"
"""The dataset of scores that name none."""
_MOST_FEATURES = 8
_UNEQUAL = 1.1  # trainers overshoot a budget by part of a rollout
_NAMES = ["method", "xpid"]


@dataclass
class Results:
    """Every table has the columns `method` and `xpid`.

    Attributes:
        firsts: each method's first run.
        scores: a row for each run, `dataset` and `structure`, with `episodes`, `return` and
            `solved`.
        bounds: the same for the baselines, such as the random policy and the oracle.
        learning: the mean `return` and `solved` on each `dataset` at each number of `steps`.
        levels: the rows of the last evaluation, with `level_` before each of the level's features.
        episodes: the same rows with their own columns and `xpid`, by dataset and then by method.
        outcomes: the `share` of each run's episodes on a `dataset` that had each `outcome`.
        history: the runs' histories along the column `clock`, with `level_` before each feature.
        logs, measures: those of the runs that have them.
        notes: what was left out, and what may make the comparison unfair.
    """

    firsts: dict[str, StoredRun]
    scores: pd.DataFrame
    bounds: pd.DataFrame
    learning: pd.DataFrame
    levels: pd.DataFrame
    episodes: dict[str, dict[str, pd.DataFrame]]
    outcomes: pd.DataFrame
    history: pd.DataFrame
    clock: str
    logs: pd.DataFrame
    measures: pd.DataFrame
    notes: list[str]

    @property
    def methods(self) -> list[str]:
        return list(self.firsts)

    @property
    def suites(self) -> list[str]:
        """Those that say most come first: tests, then others; the training levels only if alone."""
        unseen = [name for name in self.episodes if name.rpartition(": ")[2] != "train"]
        return sorted(unseen or self.episodes, key=lambda name: "test" not in name)

    def compared(self, suite: str) -> str | None:
        """The first outcome that every run has there."""
        scores = self.scores[self.scores["dataset"] == suite]
        return next((outcome for outcome in OUTCOMES if scores[outcome].notna().all()), None)


def gather(runs: list[StoredRun], datasets: list[str] | None = None) -> Results:
    """Where spaces are mixed, a method's name and a dataset's begin with their space's."""
    mixed, notes = len({run.about.space for run in runs}) > 1, list[str]()
    labels = {run.name: _label(run, runs, mixed) for run in runs}
    runs = _distinct(runs, labels, notes)
    shown = {run.about.space: _moved_most(runs, run.about.space) for run in runs}

    def joined(tables: list[pd.DataFrame], *columns: str) -> pd.DataFrame:
        named = [
            table.assign(method=labels[run.name], xpid=run.name)
            for run, table in zip(runs, tables, strict=True)
        ]
        whole = pd.concat([table for table in named if len(table)] or named, ignore_index=True)
        return whole.reindex(columns=list(dict.fromkeys([*_NAMES, *columns, *whole])))

    history = joined([_history(run, shown[run.about.space]) for run in runs])
    clock = "steps" if history.groupby("xpid")["steps"].any().all() else "episodes"
    rows = joined([_rows(run, shown[run.about.space]) for run in runs])
    rows = _chosen(_with_shared_names(rows), datasets)
    rows["dataset"] = rows["space"] + ": " + rows["suite"] if mixed else rows["suite"]
    is_bound = rows["baseline"].notna()
    rows.loc[is_bound, "xpid"] = rows["baseline"][is_bound].astype(str)
    rows.loc[is_bound, "method"] = "(" + rows["xpid"][is_bound] + ")"
    last = rows.groupby([*_NAMES, "dataset"])["steps"].transform("max")
    final = _with_shared_structures(rows[(rows["steps"] == last) | rows["steps"].isna()])
    baselines, final = final[final["baseline"].notna()], final[final["baseline"].isna()]
    stages = rows[~is_bound].groupby([*_NAMES, "dataset", "steps"], sort=False)[list(OUTCOMES)]
    endings = final.groupby([*_NAMES, "dataset"], sort=False)["outcome"]
    firsts: dict[str, StoredRun] = {}
    for run in runs:
        firsts.setdefault(labels[run.name], run)
    return Results(
        firsts,
        scores=_by_structure(final),
        bounds=_by_structure(baselines),
        learning=stages.mean().reset_index(),
        levels=final[[*_NAMES, *OUTCOMES, *final.filter(regex="^level_")]],
        episodes=_episodes(final, {run.name: run for run in runs}),
        outcomes=endings.value_counts(normalize=True).rename("share").reset_index(),
        history=history,
        clock=clock,
        logs=joined([run.log for run in runs], "update", "train_steps", "seconds"),
        measures=joined([run.measures for run in runs], "checkpoint", "update"),
        notes=notes + _doubts(final, history.groupby("xpid")[clock].max(), clock),
    )


def _label(run: StoredRun, runs: list[StoredRun], mixed: bool) -> str:
    """One method under two trainers is two experiments."""
    own = run.about
    others = {(each.about.space, each.about.method) for each in runs if not each.about.has_agent}
    is_shared = own.has_agent and (own.space, own.method) in others
    return f"{own.space}: " * mixed + own.method + " (dred train)" * is_shared


def _distinct(runs: list[StoredRun], labels: dict[str, str], notes: list[str]) -> list[StoredRun]:
    """One run for each seed of an experiment."""
    firsts: dict[tuple[str, int], StoredRun] = {}
    for run in runs:
        if (first := firsts.setdefault((labels[run.name], run.about.seed), run)) is not run:
            notes.append(
                f"{run.name} is left out: it repeats {first.name}, with the same method and seed."
                + " Give save_run another label=." * (not run.about.has_agent)
            )
    return list(firsts.values())


def _moved_most(runs: list[StoredRun], space: str) -> list[str]:
    pairs = [pair for run in runs if run.about.space == space for pair in run.about.shown.items()]
    return list(dict(sorted(pairs, key=lambda pair: -pair[1].shift)))[:_MOST_FEATURES]


def _history(run: StoredRun, features: list[str]) -> pd.DataFrame:
    table = run.history[list(OWN)].join(run.history.filter(features).add_prefix("level_"))
    return table if run.about.knows_waste else table.assign(wasted_share=float("nan"))


def _rows(run: StoredRun, features: list[str]) -> pd.DataFrame:
    """Its scores with the same columns as any other run's, and its levels' after `level_`."""
    given = run.scores
    rows = given.reindex(columns=[*OUTCOMES, "steps"]).astype(float)
    texts = given.reindex(columns=["dataset", "split", "structure", "outcome", "xpid", "level_id"])
    texts = texts.astype(object)
    numbers = given.select_dtypes(["number", "bool"])
    numbers = numbers.drop(columns=[*rows, "level_id"], errors="ignore")
    # `evaluate` gives an episode's `length`, and a pole's as `level_length`.
    own = dict(numbers.filter(features).add_prefix("level_").items())
    own |= dict(numbers.filter(regex="^level_").items())
    return rows.join(pd.DataFrame(own, rows.index, dtype=float)).assign(
        row=given.index,
        space=run.about.space,
        suite=texts["dataset" if "dataset" in given else "split"].fillna(UNNAMED),
        structure=texts["structure"].fillna("custom"),
        outcome=texts["outcome"],
        baseline=texts["xpid"].where(is_baseline(given)),
        tested_on=texts["level_id"].where(texts["level_id"].notna(), ""),
        is_given=not run.about.has_agent,
    )


def _episodes(
    final: pd.DataFrame, runs: dict[str, StoredRun]
) -> dict[str, dict[str, pd.DataFrame]]:
    found: dict[str, dict[str, pd.DataFrame]] = {}
    for (suite, method), rows in final.groupby(["dataset", "method"], sort=False):
        own = rows.groupby("xpid", sort=False)["row"]
        parts = [_own_rows(runs[xpid], places) for xpid, places in own]
        found.setdefault(suite, {})[method] = pd.concat(parts, ignore_index=True)
    return found


def _own_rows(run: StoredRun, places: pd.Series) -> pd.DataFrame:
    rows = run.scores.loc[places].assign(xpid=run.name)
    if run.levels is None:
        return rows
    return rows[["xpid", "level_id", "structure", *OUTCOMES]].join(run.levels, "level_id")


def _with_shared_names(rows: pd.DataFrame) -> pd.DataFrame:
    """Scores on the very levels of a suite that the report played take that suite's name."""
    suites = rows.groupby(["xpid", "space", "is_given", "suite"])["tested_on"].agg(frozenset)
    played = {(key[1], ids): key[3] for key, ids in suites.items() if not key[2]}
    rows = rows.copy()
    for (xpid, space, is_given, suite), ids in suites.items():
        own, name = suites[xpid, space, is_given], played.get((space, ids))
        # A run that was scored twice on those levels, say greedily too, keeps its names.
        if is_given and name and name not in own and list(own).count(ids) == 1:
            rows.loc[(rows["xpid"] == xpid) & (rows["suite"] == suite), "suite"] = name
    return rows


def _chosen(rows: pd.DataFrame, datasets: list[str] | None) -> pd.DataFrame:
    """The report has played `datasets` and no others. A run that came with scores may have any."""
    if datasets is None:
        return rows
    unknown = [name for name in datasets if name not in set(rows["suite"])]
    if unknown and rows["is_given"].all():
        known = ", ".join(rows["suite"].unique()) or "none"
        raise DredError(f"no run has scores on {unknown[0]}: they have {known}")
    played = rows["suite"][~rows["is_given"]].unique()
    return rows[rows["suite"].isin([*datasets, *played])].copy()


def _with_shared_structures(rows: pd.DataFrame) -> pd.DataFrame:
    """A dataset's structures count as one unless every run has them all."""
    runs = rows.groupby("dataset")["xpid"].transform("nunique")
    having = rows.groupby(["dataset", "structure"])["xpid"].transform("nunique")
    uneven = rows["dataset"][having < runs]
    return rows.assign(structure=rows["structure"].mask(rows["dataset"].isin(uneven), "custom"))


def _by_structure(rows: pd.DataFrame) -> pd.DataFrame:
    groups = rows.groupby([*_NAMES, "dataset", "structure"], sort=False)
    return groups[list(OUTCOMES)].mean().assign(episodes=groups.size()).reset_index()


def _doubts(final: pd.DataFrame, ends: pd.Series, clock: str) -> list[str]:
    """What may make the comparison unfair. `ends` says how long each run trained."""
    notes = []
    if len(final) and len(bare := ends.index.difference(final["xpid"].unique())):
        notes.append(f"These runs have no scores here: {', '.join(bare)}.")
    for dataset, rows in final.groupby("dataset", sort=False):
        scored, unit = rows.groupby("xpid")["steps"].max(), "steps"
        if scored.isna().any():
            scored, unit = scored.fillna(ends) if clock == unit else ends[scored.index], clock
        if scored.max() > _UNEQUAL * scored.min():
            notes.append(
                f"On {dataset}, {scored.idxmax()} was scored after {scored.max():,.0f} {unit} "
                f"and {scored.idxmin()} after {scored.min():,.0f}."
            )
        by_method = rows.groupby("method")["tested_on"].agg(frozenset)
        if by_method[by_method != frozenset([""])].nunique() > 1:
            notes.append(f"On {dataset}, the methods were not scored on the same levels.")
    return notes
