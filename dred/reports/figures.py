"""The report's figures."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dred.reports.plotting import add_legend, colour, panels, plain
from dred.reports.results import Results

_POINTS = 60
_CURRICULUM = ("dataset_share", "admission_rate", "solvable_share")


def curves(
    table: pd.DataFrame, methods: list[str], x: str, ys: list[str], xlabel: str
) -> Figure | None:
    """For each column of `ys` that has values: the mean over seeds, and a band over their range."""
    ys = [y for y in ys if y in table and table[y].notna().any()]
    if not ys:
        return None
    figure, axes = panels([y.replace("_", " ") for y in ys])
    for ax, y in zip(axes, ys, strict=True):
        ax.set_xlabel(xlabel, fontsize=9)
        for method, rows in table.dropna(subset=y).groupby("method", sort=False):
            _band(
                ax,
                [_thinned(run[x], run[y]) for _, run in rows.groupby("xpid")],
                method,
                methods.index(method),
            )
    return add_legend(figure)


def _thinned(x: pd.Series, y: pd.Series) -> np.ndarray:
    """[2, points]: means over equal stretches of one run."""
    points = np.stack([x, y]).astype(float)[:, np.argsort(x.to_numpy(), kind="stable")]
    return np.stack([part.mean(1) for part in np.array_split(points, min(_POINTS, len(x)), 1)], 1)


def _band(ax: Axes, runs: list[np.ndarray], label: str, index: int) -> None:
    grid = min(runs, key=lambda run: run[0, -1])[0]
    values = np.stack([np.interp(grid, *run) for run in runs])
    ax.plot(
        grid,
        values.mean(0),
        color=colour(index),
        label=plain(label),
        marker="." if len(grid) < 12 else None,
        linewidth=1.3,
    )
    ax.fill_between(
        grid, values.min(0), values.max(0), color=colour(index), alpha=0.15, linewidth=0
    )


def intervals(aggregates: pd.DataFrame, methods: list[str], outcome: str, statistic: str) -> Figure:
    """A dot and a 95% interval for each method on each suite; the baselines are dotted lines."""
    chosen = aggregates[(aggregates["outcome"] == outcome) & (aggregates["statistic"] == statistic)]
    suites = list(chosen["dataset"].unique())
    figure, axes = panels(suites, height=0.9 + 0.22 * len(methods))
    for position, (ax, suite) in enumerate(zip(axes, suites, strict=True)):
        for row in chosen[chosen["dataset"] == suite].itertuples():
            if row.method not in methods:
                ax.axvline(row.value, color="grey", linestyle=":", linewidth=1)
                continue
            index = methods.index(row.method)
            ax.plot(
                [row.low, row.high],
                [index, index],
                color=colour(index),
                linewidth=5,
                alpha=0.45,
                solid_capstyle="butt",
            )
            ax.plot(row.value, index, "o", color=colour(index), markersize=4)
        ax.set_yticks(
            range(len(methods)), [plain(name) if position % 3 == 0 else "" for name in methods]
        )
        ax.set_ylim(len(methods) - 0.5, -0.5)
        ax.set_xlabel(f"{statistic} {outcome}", fontsize=9)
    return figure


def all_figures(results: Results, aggregates: pd.DataFrame) -> dict[str, Figure]:
    methods, logs = results.methods, results.logs
    learning = ["mean_return", "held_out_return", "held_out_solved"]
    curriculum = [*_CURRICULUM, *(name for name in logs if name.startswith("level_"))]
    figures = {
        "mean_return": intervals(aggregates, methods, "return", "mean"),
        "iqm_return": intervals(aggregates, methods, "return", "iqm"),
        "learning_by_steps": curves(logs, methods, "train_steps", learning, "training steps"),
        "learning_by_time": curves(logs, methods, "seconds", learning, "seconds"),
        "gaps": curves(
            results.measures, methods, "update", ["gen_gap", "shift_gap", "jsd"], "updates"
        ),
        "curriculum": curves(logs, methods, "update", curriculum, "updates"),
    }
    return {name: figure for name, figure in figures.items() if figure is not None}
