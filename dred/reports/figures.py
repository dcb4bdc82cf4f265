"""The report's figures, drawn at the size at which a paper prints them."""

import re
from collections.abc import Callable, Mapping
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dred.reports.plotting import COLUMN, add_legend, count_axis, plain, print_panels, styles
from dred.reports.results import Results
from dred.reports.tables import OUTCOMES
from dred.reports.watching import shortened

_POINTS, _HISTORY_POINTS, _BINS, _PANELS = 60, 20, 6, 4
_RATES = (-0.03, 1.03)
_CURRICULUM = ("dataset_share", "admission_rate", "solvable_share")
_TITLES = {
    "mean_return": "training return",
    "held_out_return": "validation return",
    "held_out_solved": "validation solved",
    "solvable_share": "solvable, proposed",
    "level_solvable": "solvable, drawn",
    "gen_gap": "GenGap",
    "shift_gap": "ShiftGap",
    "jsd": "JSD",
}
_OF_LANGUAGE = ("flat_groups", "invalid_rate", "wins", "losses", "invalid_answers")
_OF_TRAINING = {
    "solved_rate": "solved in training",
    "mean_return": "return in training",
    "wasted_share": "episodes wasted",
    "levels_in_play": "levels in play",
    "generated_share": "levels generated",
}


def _title(column: str) -> str:
    return _TITLES.get(column, column.removeprefix("level_").replace("_", " "))


def curves(
    table: pd.DataFrame,
    methods: list[str],
    x: str,
    ys: list[str],
    xlabel: str,
    width: float = COLUMN,
    title: Callable[[str], str] = _title,
    marks: Mapping[str, float | None] | None = None,
    points: int = _POINTS,
) -> Figure | None:
    """For each column of `ys` that has values: the mean over seeds, and a band over their range.

    `table` has a `method` and an `xpid` for each run. A column's mark is a dotted line.
    """
    ys = [y for y in ys if y in table and table[y].notna().any()]
    if not ys or table[x].nunique() < 2:
        return None
    (figure, axes), look = print_panels(list(map(title, ys)), width), styles(methods)
    for ax, y in zip(axes, ys, strict=True):
        ax.set_xlabel(xlabel)
        count_axis(ax.xaxis, table[x].max())
        if marks and (mark := marks.get(y)) is not None:
            ax.axhline(mark, color="grey", linestyle=":", linewidth=1)
        for method in methods:
            rows = table[table["method"] == method].dropna(subset=y)
            if runs := [_thinned(run[x], run[y], points) for _, run in rows.groupby("xpid")]:
                _band(ax, runs, method, look[method])
        if table[y].nunique() == 1 and table[y].max() in (0, 1):
            ax.set_ylim(_RATES)
    return add_legend(figure)


def _thinned(x: pd.Series, y: pd.Series, most: int) -> np.ndarray:
    """[2, points]: means over equal stretches of one run."""
    points = np.stack([x, y]).astype(float)[:, np.argsort(x.to_numpy(), kind="stable")]
    return np.stack([part.mean(1) for part in np.array_split(points, min(most, len(x)), 1)], 1)


def _band(ax: Axes, runs: list[np.ndarray], label: str, style: dict[str, Any]) -> None:
    grid = min(runs, key=lambda run: run[0, -1])[0]
    values = np.stack([np.interp(grid, *run) for run in runs])
    marker = "." if len(grid) < 12 else None
    ax.plot(grid, values.mean(0), label=plain(label), marker=marker, ms=4, linewidth=1.1, **style)
    ax.fill_between(grid, values.min(0), values.max(0), color=style["color"], alpha=0.15, lw=0)


def by_metric(
    levels: pd.DataFrame, methods: list[str], width: float, title: Callable[[str], str] = _title
) -> Figure | None:
    """The solved rate in up to six equal shares of the held-out levels, by each metric."""
    metrics = levels.drop(columns=["method", "xpid", "solved"]).dropna(axis=1, how="all")
    names = [name for name in metrics if metrics[name].nunique() > 1]
    if not names or levels["solved"].nunique() < 2:
        return None
    (figure, axes), look = print_panels(["solved"] * len(names), width), styles(methods)
    for ax, name in zip(axes, names, strict=True):
        ax.set_xlabel(plain(title(name)))
        edges = np.unique(metrics[name].quantile(np.arange(1, _BINS) / _BINS))
        few = metrics[name].nunique() <= _BINS
        shares = metrics[name] if few else np.digitize(metrics[name], edges, right=True)
        binned = levels.assign(x=metrics[name].groupby(shares).transform("median"))
        for method, rows in binned.groupby("method", sort=False):
            means = (run.groupby("x")["solved"].mean() for _, run in rows.groupby("xpid"))
            if runs := [np.stack([m.index, m]) for m in means if len(m)]:
                _band(ax, runs, method, look[method])
    return add_legend(figure)


def intervals(
    aggregates: pd.DataFrame,
    methods: list[str],
    outcome: str,
    statistic: str,
    width: float = COLUMN,
) -> Figure | None:
    """A dot and a 95% interval for each method on each suite; the baselines are dotted lines."""
    chosen = aggregates[(aggregates["outcome"] == outcome) & (aggregates["statistic"] == statistic)]
    if not len(chosen):
        return None
    suites, look = list(chosen["dataset"].unique()), styles(methods)
    names = [fill(plain(name), 22) for name in methods]
    lines = len(methods) * max(name.count("\n") + 1 for name in names)
    figure, axes = print_panels(suites, width, height=0.62 + 0.14 * lines)
    for ax, suite in zip(axes, suites, strict=True):
        for row in chosen[chosen["dataset"] == suite].itertuples():
            if row.method not in methods:
                ax.axvline(row.value, color="grey", linestyle=":", linewidth=1)
                continue
            place, own = methods.index(row.method), look[row.method]["color"]
            ax.hlines(place, row.low, row.high, color=own, linewidth=4, alpha=0.45)
            ax.plot(row.value, place, "o", color=own, markersize=3)
        at_left = ax.get_subplotspec().is_first_col()  # type: ignore[union-attr]
        ax.set_yticks(range(len(methods)), names if at_left else [""] * len(names))
        ax.set_ylim(len(methods) - 0.5, -0.5)
        if outcome == "solved":
            ax.set_xlim(_RATES)
        ax.set_xlabel(f"{statistic.replace('iqm', 'IQM')} {outcome}")
    return figure


def all_figures(results: Results, aggregates: pd.DataFrame) -> dict[str, Figure]:
    """Where domains are mixed, each has its own, with its name after a hyphen."""
    found: dict[str, Figure | None] = {}
    domains = {method: results.domains.get(method, "") for method in results.methods}
    for domain in dict.fromkeys(domains.values()):
        methods = [method for method in domains if domains[method] == domain]
        own = aggregates[aggregates["dataset"].isin(_of(results.scores, methods)["dataset"])]
        draw = _saved_figures if results.saved else _own_figures
        suffix = "-" + re.sub(r"[^\w-]+", "_", domain) if len(set(domains.values())) > 1 else ""
        found |= {name + suffix: figure for name, figure in draw(results, methods, own).items()}
    return {name: figure for name, figure in found.items() if figure is not None}


def _of(table: pd.DataFrame, methods: list[str]) -> pd.DataFrame:
    return table[table["method"].isin(methods)]


def _own_figures(
    results: Results, methods: list[str], aggregates: pd.DataFrame
) -> dict[str, Figure | None]:
    logs, measures = _of(results.logs, methods), _of(results.measures, methods)
    learning = ["mean_return", "shaped_return", "held_out_return", "held_out_solved"]
    curriculum = [*_CURRICULUM, *(name for name in logs if name.startswith("level_"))]
    plots = {
        "learning_by_steps": (logs, "train_steps", learning, "training steps"),
        "learning_by_time": (logs, "seconds", learning, "seconds of training"),
        "gaps": (measures, "update", ["gen_gap", "shift_gap", "jsd"], "updates"),
        "curriculum": (logs, "update", curriculum, "updates"),
        "language": (logs, "update", list(_OF_LANGUAGE), "updates"),
    }
    width = results.figure_width
    return {
        "mean_return": intervals(aggregates, methods, "return", "mean", width),
        "iqm_return": intervals(aggregates, methods, "return", "iqm", width),
        "solved_by_metric": by_metric(_of(results.levels, methods), methods, width),
    } | {
        name: curves(table, methods, x, ys, label, width)
        for name, (table, x, ys, label) in plots.items()
    }


def _saved_figures(
    results: Results, methods: list[str], aggregates: pd.DataFrame
) -> dict[str, Figure | None]:
    """A user's names stand as they were given."""

    def title(column: str) -> str:
        return _OF_TRAINING.get(column) or shortened(column.removeprefix("level_"), 40)

    logs, clock, width = _of(results.logs, methods), results.clock, results.figure_width
    training = [name for name in _OF_TRAINING if name != "generated_share" or logs[name].any()]
    if logs["mean_return"].equals(logs["solved_rate"]):
        training.remove("mean_return")
    features = [name for name in logs if name.startswith("level_") and logs[name].notna().any()]
    shown = (pair for method in methods for pair in results.saved[method].shown.items())
    means = {f"level_{name}": feature.mean for name, feature in shown}

    def history(columns: list[str]) -> Figure | None:
        return curves(logs, methods, clock, columns, clock, width, title, means, _HISTORY_POINTS)

    stages = _of(results.learning, methods).melt(["method", "xpid", "steps", "dataset"], OUTCOMES)
    stages["panel"] = [f"{row.variable} on {row.dataset}" for row in stages.itertuples()]
    tested = stages.pivot(index=["method", "xpid", "steps"], columns="panel", values="value")
    panels = list(stages["panel"].unique())
    return {
        "mean_solved": intervals(aggregates, methods, "solved", "mean", width),
        "mean_return": intervals(aggregates, methods, "return", "mean", width),
        "learning_by_steps": curves(
            tested.reset_index(), methods, "steps", panels, "training steps", width, str
        ),
        "training": history(training),
        "curriculum": history(features[:_PANELS]),
        "curriculum-more": history(features[_PANELS:]),
        "solved_by_metric": by_metric(_of(results.levels, methods), methods, width, title),
    }
