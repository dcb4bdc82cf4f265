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
from dred.reports.results import OUTCOMES, Results
from dred.reports.watching import readable, shortened

_POINTS, _HISTORY_POINTS, _BINS, _PANELS = 60, 20, 6, 4
_RATES = (-0.03, 1.03)
_TITLES = {
    "solved_rate": "solved in training",
    "mean_return": "return in training",
    "wasted_share": "episodes wasted",
    "generated_share": "levels generated",
    "held_out_return": "validation return",
    "held_out_solved": "validation solved",
    "solvable_share": "solvable, proposed",
    "gen_gap": "GenGap",
    "shift_gap": "ShiftGap",
    "jsd": "JSD",
}
_OF_TRAINING = ("solved_rate", "mean_return", "wasted_share", "levels_in_play", "generated_share")
_OF_VALIDATION = ["held_out_return", "held_out_solved"]
_OF_LANGUAGE = ("flat_groups", "invalid_rate", "wins", "losses", "invalid_answers")
_LOGGED = ["shaped_return", "admission_rate", "solvable_share", *_OF_LANGUAGE]


def _title(column: str) -> str:
    """A feature's name stands as the user gave it."""
    if column.startswith("level_"):
        return shortened(readable(column.removeprefix("level_")), 40)
    return _TITLES.get(column, column.replace("_", " "))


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


def by_metric(levels: pd.DataFrame, methods: list[str], width: float) -> Figure | None:
    """The solved rate, or else the return, in up to six equal shares of the levels by a metric."""
    outcome = "solved" if levels["solved"].nunique() > 1 else "return"
    levels = levels.dropna(subset=outcome)
    names = [name for name in levels.filter(regex="^level_") if levels[name].nunique() > 1]
    if not names or levels[outcome].nunique() < 2:
        return None
    (figure, axes), look = print_panels([outcome] * len(names), width), styles(methods)
    for ax, name in zip(axes, names, strict=True):
        ax.set_xlabel(plain(_title(name)))
        known = levels.dropna(subset=name)
        edges = np.unique(known[name].quantile(np.arange(1, _BINS) / _BINS))
        few = known[name].nunique() <= _BINS
        shares = known[name] if few else np.digitize(known[name], edges, right=True)
        binned = known.assign(x=known[name].groupby(shares).transform("median"))
        for method, rows in binned.groupby("method", sort=False):
            means = (run.groupby("x")[outcome].mean() for _, run in rows.groupby("xpid"))
            _band(ax, [np.stack([m.index, m]) for m in means], method, look[method])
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
        ax.set_xlabel(
            f"{statistic.replace('iqm', 'IQM')} {outcome.replace('solved', 'solved rate')}"
        )
    return figure


def all_figures(
    results: Results, aggregates: pd.DataFrame, width: float = COLUMN
) -> dict[str, Figure]:
    """Where spaces are mixed, each has its own, with its name after a hyphen."""
    found: dict[str, Figure | None] = {}
    spaces = {method: run.about.space for method, run in results.firsts.items()}
    for space in dict.fromkeys(spaces.values()):
        methods = [method for method in spaces if spaces[method] == space]
        own = aggregates[aggregates["dataset"].isin(_of(results.scores, methods)["dataset"])]
        suffix = "-" + re.sub(r"[^\w-]+", "_", space) if len(set(spaces.values())) > 1 else ""
        figures = _of_scores(results, methods, own, width) | _of_history(results, methods, width)
        found |= {name + suffix: figure for name, figure in figures.items()}
    return {name: figure for name, figure in found.items() if figure is not None}


def _of(table: pd.DataFrame, methods: list[str]) -> pd.DataFrame:
    return table[table["method"].isin(methods)]


def _of_scores(
    results: Results, methods: list[str], aggregates: pd.DataFrame, width: float
) -> dict[str, Figure | None]:
    logs, measures = _of(results.logs, methods), _of(results.measures, methods)
    stages = _of(results.learning, methods)
    repeated = stages["dataset"][stages.duplicated(["xpid", "dataset"])]  # scored at several steps
    stages = stages[stages["dataset"].isin(repeated)]
    stages = stages.melt(["method", "xpid", "steps", "dataset"], OUTCOMES)
    stages["panel"] = [f"{row.variable} on {row.dataset}" for row in stages.itertuples()]
    tested = stages.pivot(index=["method", "xpid", "steps"], columns="panel", values="value")
    tested = pd.concat([tested.reset_index(), logs.rename(columns={"train_steps": "steps"})])
    panels = [*stages["panel"].unique(), *_OF_VALIDATION]

    def title(panel: str) -> str:
        return _TITLES.get(panel, panel)

    return {
        "mean_return": intervals(aggregates, methods, "return", "mean", width),
        "mean_solved": intervals(aggregates, methods, "solved", "mean", width),
        "iqm_return": intervals(aggregates, methods, "return", "iqm", width),
        "solved_by_metric": by_metric(_of(results.levels, methods), methods, width),
        "learning_by_steps": curves(
            tested, methods, "steps", panels, "training steps", width, title
        ),
        "learning_by_time": curves(
            logs, methods, "seconds", _OF_VALIDATION, "seconds of training", width
        ),
        "gaps": curves(
            measures, methods, "update", ["gen_gap", "shift_gap", "jsd"], "updates", width
        ),
    }


def _of_history(results: Results, methods: list[str], width: float) -> dict[str, Figure | None]:
    history, clock = _of(results.history, methods), results.clock
    training = [n for n in _OF_TRAINING if n != "generated_share" or history[n].nunique() > 1]
    if history["mean_return"].equals(history["solved_rate"]):
        training.remove("mean_return")
    features = [name for name in history.filter(regex="^level_") if history[name].notna().any()]
    shown = (pair for method in methods for pair in results.firsts[method].about.shown.items())
    means = {f"level_{name}": feature.mean for name, feature in shown if feature.mean is not None}

    def drawn(columns: list[str]) -> Figure | None:
        return curves(
            history, methods, clock, columns, clock, width, _title, means, _HISTORY_POINTS
        )

    return {
        "training": drawn(training),
        "log": curves(_of(results.logs, methods), methods, "update", _LOGGED, "updates", width),
        "curriculum": drawn(features[:_PANELS]),
        "curriculum-more": drawn(features[_PANELS:]),
    }
