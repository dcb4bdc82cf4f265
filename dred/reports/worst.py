"""A report's worst cases: each method's worst tenth, and the regions in which it is weak."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from dred.evaluation.tails import cvar
from dred.reports.described import Described, described
from dred.reports.results import Results
from dred.reports.statistics import TIE, Estimate, estimate, mean
from dred.reports.weaknesses import Weakness, weak_regions
from dred.support.errors import DredError
from dred.support.types import Array

_TENTH, _GROUPS = 0.1, 20


def worst_tenths(results: Results) -> pd.DataFrame:
    """The mean of the worst tenth `of` levels, or of episodes where some level was played once.

    The interval is `over` seeds, or else over the levels or episodes of the one seed.
    """
    found = []
    for suite, tables in results.episodes.items():
        runs = {name: [run for _, run in rows.groupby("xpid")] for name, rows in tables.items()}
        outcome, every = results.compared(suite), [run for own in runs.values() for run in own]
        if outcome is None:
            continue
        by_level = all(_repeats_levels(run) for run in every)
        for method, own in runs.items():
            pairs = [_pairs(run, outcome, by_level) for run in own]
            if min(map(len, pairs)) < _GROUPS:  # such as one mean that stands for all
                continue
            place = {"method": method, "dataset": suite, "outcome": outcome}
            place["of"] = "levels" if by_level else "episodes"
            place["over"] = place["of"] if len(own) == 1 else "seeds"
            value = _over_levels(pairs[0], place["of"]) if len(own) == 1 else _over_seeds(pairs)
            found.append(place | (value.within(0, 1) if outcome == "solved" else value)._asdict())
    names = ["method", "dataset", "outcome", "of", "over"]
    return pd.DataFrame(found, columns=[*names, *Estimate._fields])


def _repeats_levels(run: pd.DataFrame) -> bool:
    return "level_id" in run and run["level_id"].value_counts().min() > 1


def _pairs(run: pd.DataFrame, outcome: str, by_level: bool) -> Array:
    """[levels, 2]: the means of a level's even and odd episodes, or else each episode twice."""
    values = (run := run.dropna(subset=outcome))[outcome]
    if by_level:
        halves = run.groupby("level_id").cumcount() % 2
        return values.groupby([run["level_id"], halves]).mean().unstack().dropna().to_numpy()
    return np.column_stack([values, values])


def _tenth(pairs: Array) -> float:
    return (cvar(pairs[:, 0], pairs[:, 1], _TENTH) + cvar(pairs[:, 1], pairs[:, 0], _TENTH)) / 2


def _over_seeds(runs: list[Array]) -> Estimate:
    return estimate(mean, np.array([[_tenth(pairs)] for pairs in runs]))


def _over_levels(pairs: Array, unit: str) -> Estimate:
    """The jackknife leaves out a twentieth of the levels, or of the episodes, at a time."""
    groups = np.random.default_rng(0).permutation(len(pairs)) % _GROUPS
    statistic = np.vectorize(lambda kept: _tenth(pairs[np.isin(groups, kept)]), signature="(n)->()")
    found = estimate(statistic, np.arange(_GROUPS))
    return found._replace(no_interval=found.no_interval.replace(TIE, f"{unit} tie"))


class Searched(NamedTuple):
    """One method's levels of one suite, with all its seeds together, and its weak regions there."""

    method: str
    suite: str
    levels: Described
    regions: list[Weakness]


def searched(results: Results) -> tuple[list[Searched], list[str]]:
    """The searches, and what they left out. Scores that are only a few means need no word."""
    found, notes = [], []
    for suite in results.suites:
        for method, rows in results.episodes[suite].items():
            try:
                levels = described(rows.drop(columns="xpid"))
                found.append(Searched(method, suite, levels, weak_regions(levels)))
                notes += [f"{method} on {suite}: {note}." for note in levels.notes]
            except DredError as error:
                if rows.groupby("xpid").size().max() >= _GROUPS:
                    notes.append(f"{method} on {suite} was not searched, as its table of {error}.")
    return found, notes


def regions_table(searches: list[Searched]) -> pd.DataFrame:
    rows = [
        (each.method, each.suite, each.levels.outcome, *region[:-1], each.levels.results.mean())
        for each in searches
        for region in each.regions
    ]
    names = ["method", "dataset", "outcome", *Weakness._fields[:-1], "all_levels"]
    return pd.DataFrame(rows, columns=names)
