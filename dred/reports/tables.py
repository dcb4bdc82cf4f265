"""The report's tables, as numbers and as Markdown and LaTeX."""

import math
import re
from functools import partial
from itertools import permutations

import pandas as pd

from dred.reports.results import OUTCOMES, Results
from dred.reports.saved import MEASURES
from dred.reports.statistics import Estimate, estimate, improvement, iqm, mean
from dred.support.types import Array

_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "[": "{[}",
    "]": "{]}",
    "|": r"\textbar{}",
} | {c: f"\\{c}" for c in "&%$#_{}"}


def _matrix(rows: pd.DataFrame, outcome: str) -> tuple[Array, Array, tuple[str, ...]]:
    """Scores [seeds, structures], and the structures' weights and names."""
    scores = rows.pivot(index="xpid", columns="structure", values=outcome)
    return (
        scores.to_numpy(),
        rows.groupby("structure")["episodes"].mean().to_numpy(),
        tuple(scores.columns),
    )


def aggregates(results: Results) -> pd.DataFrame:
    """Mean and IQM for each method, suite and outcome."""
    found = []
    for (method, suite), rows in pd.concat([results.scores, results.bounds]).groupby(
        ["method", "dataset"], sort=False
    ):
        for outcome in (outcome for outcome in OUTCOMES if rows[outcome].notna().any()):
            scores, weights, _ = _matrix(rows.dropna(subset=outcome), outcome)
            place = {"method": method, "seeds": len(scores), "dataset": suite, "outcome": outcome}
            for name, statistic in (("mean", partial(mean, weights=weights)), ("iqm", iqm)):
                value = estimate(statistic, scores)
                value = value.within(0, 1) if outcome == "solved" else value
                if method not in results.methods:  # a baseline has no seeds
                    value = value._replace(no_interval="")
                found.append(place | {"statistic": name} | value._asdict())
    return pd.DataFrame(
        found, columns=["method", "seeds", "dataset", "outcome", "statistic", *Estimate._fields]
    )


def comparisons(results: Results) -> pd.DataFrame:
    """The probability of improvement and the difference of means, for each pair of methods."""
    found = []
    for suite, rows in results.scores.groupby("dataset", sort=False):
        for outcome in OUTCOMES:
            matrices = {
                method: _matrix(part, outcome)
                for method, part in rows.dropna(subset=outcome).groupby("method", sort=False)
            }
            for (method, (x, weights, names)), (other, (y, _, theirs)) in permutations(
                matrices.items(), 2
            ):
                if names != theirs:  # the two were tested on datasets of their own
                    continue
                place = {"method": method, "other": other, "dataset": suite, "outcome": outcome}
                for name, statistic in (
                    ("improvement", improvement),
                    ("difference", partial(_difference, weights)),
                ):
                    value = estimate(statistic, x, y)
                    value = value.within(-1, 1) if outcome == "solved" else value
                    found.append(place | {"statistic": name} | value._asdict())
    return pd.DataFrame(
        found, columns=["method", "other", "dataset", "outcome", "statistic", *Estimate._fields]
    )


def _difference(weights: Array, x: Array, y: Array) -> Array:
    return mean(x, weights) - mean(y, weights)


def final_measures(results: Results) -> pd.DataFrame:
    found = []
    for method, rows in results.measures[results.measures["checkpoint"] == "model"].groupby(
        "method", sort=False
    ):
        for name in (name for name in MEASURES if name in rows):
            if len(values := rows[[name]].dropna().to_numpy()):
                found.append({"method": method, "measure": name} | estimate(mean, values)._asdict())
    return pd.DataFrame(found, columns=["method", "measure", *Estimate._fields])


def regrets(results: Results) -> pd.DataFrame:
    """The oracle's mean return less each method's, on the suites where there is an oracle."""
    oracle = results.bounds[results.bounds["xpid"] == "oracle"]
    best = oracle.set_index(["dataset", "structure"])["return"].rename("best")
    joined = results.scores.join(best, ["dataset", "structure"], how="inner")
    joined = joined.reset_index(drop=True)  # an empty join is indexed by its keys
    joined["regret"], found = joined["best"] - joined["return"], []
    joined = joined.dropna(subset="regret")
    for (method, suite), rows in joined.groupby(["method", "dataset"], sort=False):
        scores, weights, _ = _matrix(rows, "regret")
        place = {"method": method, "dataset": suite}
        found.append(place | estimate(partial(mean, weights=weights), scores)._asdict())
    return pd.DataFrame(found, columns=["method", "dataset", *Estimate._fields])


def outcomes(results: Results) -> pd.DataFrame:
    """How a method's episodes ended, as shares."""
    keys = ["dataset", "method", "outcome"]
    sums = results.outcomes.groupby(keys, sort=False)["share"].sum()
    return (sums / sums.groupby(keys[:2]).transform("sum")).reset_index()


def per_structure(results: Results) -> pd.DataFrame:
    groups = results.scores.groupby(["dataset", "structure", "method"], sort=False)
    return groups[list(OUTCOMES)].mean().reset_index()


def form_of(value: float) -> str:
    """How to write a value and its interval: with three decimals, or fewer from 10 on."""
    return f"%.{sum(abs(value) < limit for limit in (10, 100, 1000))}f"


def spread(
    table: pd.DataFrame, rows: list[str], columns: str, value: str = "value"
) -> pd.DataFrame:
    """A long table as text for reading: a value, and its interval or why it has none."""
    cells: dict[tuple[str, ...], dict[str, str]] = {}
    for record in table.to_dict("records"):
        form = form_of(record[value])
        text = "-" if math.isnan(record[value]) else form % record[value]
        if record.get("no_interval"):
            text += f" ({record['no_interval']})"
        elif not math.isnan(record.get("low", math.nan)):
            text += f" [{form % record['low']}, {form % record['high']}]"
        cells.setdefault(tuple(str(record[key]) for key in rows), {})[str(record[columns])] = text
    labels = [key[0] for key in cells]
    names = sorted(
        table[columns].astype(str).unique(),
        key=lambda name: labels.index(name) if name in labels else 0,
    )
    return pd.DataFrame(
        [[*key, *(row.get(name, "") for name in names)] for key, row in cells.items()],
        columns=[*rows, *names],
    )


def _lines(table: pd.DataFrame) -> list[list[str]]:
    return [list(map(str, row)) for row in (table.columns, *table.to_numpy())]


def markdown(table: pd.DataFrame) -> str:
    header, *body = (
        [re.sub(r"[\\|<>&*`]|\](?=\()", r"\\\g<0>", cell) for cell in row] for row in _lines(table)
    )
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *body))


def latex(table: pd.DataFrame) -> str:
    """A `tabular` that needs the booktabs package."""
    header, *body = (
        " & ".join(cell.translate(str.maketrans(_LATEX)) for cell in row) + r" \\"
        for row in _lines(table)
    )
    opening = r"\begin{tabular}{l" + "r" * (len(table.columns) - 1) + "}"
    return "\n".join(
        [opening, r"\toprule", header, r"\midrule", *body, r"\bottomrule", r"\end{tabular}", ""]
    )
