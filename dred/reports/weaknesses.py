"""Where an agent is surely worse: regions found on half of the levels, and measured on the rest."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from dred.reports.described import Described, spelled
from dred.reports.regions import FEWEST, Condition, search
from dred.support.errors import DredError
from dred.support.types import Array

_FEWEST_LEVELS, _MOST_SEARCHED = 4 * FEWEST, 50_000
_RISK = 0.025  # that a table of noise gives any region
_COLUMNS = {"where": str, "episodes": np.int64, "mean": float, "low": float, "high": float}


class Weakness(NamedTuple):
    where: str
    episodes: int
    mean: float
    low: float
    high: float
    conditions: list[Condition]


def weak_regions(levels: Described) -> list[Weakness]:
    """Worst first. Each must also be worse without the levels of those found before it."""
    if (count := len(levels.results)) < _FEWEST_LEVELS:
        raise DredError(
            f"results has {count} levels, and regions need {_FEWEST_LEVELS}: they are found on "
            "some levels, and measured on others"
        )
    order = np.random.default_rng(0).permutation(count)
    finding, measuring = np.split(order, [min(count // 2, _MOST_SEARCHED)])
    regions = search(levels.columns.iloc[finding], levels.results[finding])
    results, taken = levels.results[measuring], np.zeros(len(measuring), bool)
    found: list[Weakness] = []
    for conditions in regions:
        where = " and ".join(map(text_of, conditions))
        whole = levels.columns.eval(where).to_numpy(bool, na_value=False)
        inside, risk = whole[measuring], _RISK / len(regions)
        is_new = not found or (inside.mean() <= 0.5 and taken[inside].sum() < inside.sum() / 2)
        if is_new and all(_is_worse(results[m], inside[m], risk) for m in (slice(None), ~taken)):
            interval = _interval(results[inside], levels.results)
            found.append(Weakness(where, int(levels.episodes[whole].sum()), *interval, conditions))
            taken |= inside
    return sorted(found, key=lambda weakness: weakness.mean)


def as_table(found: list[Weakness]) -> pd.DataFrame:
    return pd.DataFrame(found, columns=Weakness._fields)[list(_COLUMNS)].astype(_COLUMNS)


def _is_worse(results: Array, inside: Array, risk: float) -> bool:
    """By both Welch's test and Student's. Either alone is fooled by results that are lopsided."""
    own, rest = results[inside], results[~inside]
    if min(len(own), len(rest)) < FEWEST:
        return False
    squares, sizes = np.array([own.var(ddof=1), rest.var(ddof=1)]), np.array([len(own), len(rest)])
    variance = max((squares / sizes).sum(), results.var(ddof=1) * (1 / sizes).sum())
    return bool(rest.mean() - own.mean() > stdtrit(sizes.min() - 1, 1 - risk) * np.sqrt(variance))


def _interval(own: Array, results: Array) -> tuple[float, float, float]:
    """The mean, and Student's 95% interval; or Wilson's, for results from 0 to 1.

    One more level with the whole table's variance keeps equal results from looking certain.
    """
    n, mean = len(own), float(own.mean())
    variance, z = (own.var() + results.var() / n) / (n - 1), stdtrit(n - 1, 0.975)
    if results.min() < 0 or results.max() > 1:
        return mean, mean - z * np.sqrt(variance), mean + z * np.sqrt(variance)
    trials = max(n, mean * (1 - mean) / variance)  # as many flips of a coin would be as sure
    centre = (trials * mean + z**2 / 2) / (trials + z**2)
    half = z * np.sqrt(trials * mean * (1 - mean) + z**2 / 4) / (trials + z**2)
    return mean, float(np.clip(centre - half, 0, mean)), float(np.clip(centre + half, mean, 1))


def text_of(condition: Condition) -> str:
    """As `DataFrame.query` reads it."""
    name, values = spelled(condition.cells.name), sorted(map(_literal, condition.categories))
    if values:
        return f"{name} == {values[0]}" if len(values) == 1 else f"{name} in [{', '.join(values)}]"
    low, high = ("" if end is None else repr(end).removesuffix(".0") for end in condition.ends)
    if low and high:
        return f"{low} < {name} <= {high}"
    if low or high:
        return f"{name} > {low}" if low else f"{name} <= {high}"
    return f"{name}.isna()" if condition.allowed == (len(condition.cells),) else f"{name}.notna()"


def _literal(value: Any) -> str:
    text = repr(value.item() if isinstance(value, np.generic) else value)
    return f'"{text[1:-1]}"' if text[0] == "'" and '"' not in text else text
