"""The comparison as a table and a figure.

python -m experiments.outside.tables docs/results/outside.csv docs/images/outside.png
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import t

from dred.reports.figures import curves
from experiments.rows import table

HAND_MADE = ["ladder", "adr", "legged_gym"]  # at most one applies to a task
ORDER = ["frontier", "uniform", *HAND_MADE, "dr", "plr", "lp_acrl", "alp_gmm", "vae_dred"]
_WIDTH = 6.75  # inches, across both columns of a paper


def _curves(rows: pd.DataFrame, levels: str) -> dict[str, pd.DataFrame]:
    """Each method's scores [steps, seeds] on one task."""
    groups = dict(iter(rows.groupby("method")))
    return {
        method: groups[method].pivot(index="steps", columns="seed", values=levels)
        for method in dict.fromkeys([*ORDER, *groups])
        if method in groups
    }


def steps_to_reach(curve: pd.Series, score: float) -> float:
    """When the curve first gets there, interpolated, or NaN if it never does.

    The answer is never earlier than its first point.
    """
    reached = np.flatnonzero(curve.to_numpy() >= score)
    if not len(reached):
        return np.nan
    ends = curve.iloc[max(reached[0] - 1, 0) : reached[0] + 1]
    return float(np.interp(score, ends, ends.index))


def welch_interval(ours: pd.Series, theirs: pd.Series) -> tuple[float, float]:
    """The 95% interval of the difference of two means. It needs two seeds of each."""
    counts = np.array([len(ours), len(theirs)])
    if counts.min() < 2:
        return np.nan, np.nan
    difference, errors = ours.mean() - theirs.mean(), np.array([ours.var(), theirs.var()]) / counts
    if not errors.any():
        return difference, difference
    freedom = errors.sum() ** 2 / (errors**2 / (counts - 1)).sum()
    low, high = t.interval(0.95, freedom, difference, np.sqrt(errors.sum()))
    return low, high


def summary(results: pd.DataFrame, levels: str = "test") -> pd.DataFrame:
    """A row for each task and method.

    `worst` is the final score of the worst tenth of the levels. `low` and `high` bound the final
    mean's difference from uniform's, and `worst_low` and `worst_high` the worst tenth's. `reaches`
    is the share of the budget at which the mean curve reaches uniform's final mean, and `overhead`
    is the curriculum's share of the training time.
    """
    found, tenth = [], f"{levels}_worst"
    for task, rows in results.groupby("task", sort=False):
        last = rows[rows["steps"] == rows["steps"].max()]
        uniform = last[last["method"] == "uniform"]
        for method, curve in _curves(rows, levels).items():
            ends = last[last["method"] == method]
            theirs = uniform[:0] if method == "uniform" else uniform
            low, high = welch_interval(ends[levels], theirs[levels])
            worst_low, worst_high = welch_interval(ends[tenth].dropna(), theirs[tenth].dropna())
            # Rounding keeps the order of a sum from deciding whether a curve reaches its own end.
            reached = steps_to_reach(curve.mean(axis=1).round(9), round(uniform[levels].mean(), 9))
            training = (ends["seconds"] - ends["evaluation_seconds"]).sum()
            found.append(
                {
                    "task": task,
                    "method": method,
                    "seeds": len(ends),
                    "untrained": rows.loc[rows["steps"] == 0, levels].mean(),
                    "mean": ends[levels].mean(),
                    "sd": ends[levels].std(),
                    "worst": ends[tenth].mean(skipna=False),
                    "reaches": reached / curve.index[-1],
                    "low": low,
                    "high": high,
                    "worst_low": worst_low,
                    "worst_high": worst_high,
                    "seconds": ends["seconds"].mean(),
                    "overhead": ends["curriculum_seconds"].sum() / training,
                }
            )
    return pd.DataFrame(found)


def _shown(form: str, *numbers: float) -> str:
    """Nothing, if any is unknown."""
    return "" if np.isnan(numbers).any() else form.format(*numbers)


def comparison(results: pd.DataFrame, levels: str = "test") -> str:
    interval = "{:+.3f} to {:+.3f}"
    return table(
        {
            "task": row.task,
            "method": row.method,
            "seeds": row.seeds,
            "mean": f"{row.mean:.3f}" + _shown(" ± {:.3f}", row.sd),
            "over uniform, 95%": _shown(interval, row.low, row.high),
            "worst tenth": _shown("{:.3f}", row.worst),
            "over uniform's, 95%": _shown(interval, row.worst_low, row.worst_high),
            "steps to uniform's score": _shown("{:.0%}", row.reaches),
            "seconds": round(row.seconds),
            "in the curriculum": f"{row.overhead:.0%}",
        }
        for row in summary(results, levels).itertuples()
    )


def overview(results: pd.DataFrame, dense: bool) -> str:
    """A row for each dense task, or each other one. A cell is mean / worst tenth (seeds)."""
    is_share = results["test"].between(0, 1).groupby(results["task"]).transform("all")
    rows, number = summary(results[is_share != dense]), "{:.1f}" if dense else "{:.2f}"
    rows["cell"] = [
        number.format(row.mean) + _shown(f" / {number}", row.worst) + f" ({row.seeds})"
        for row in rows.itertuples()
    ]
    titles = dict.fromkeys(HAND_MADE, "hand-made")
    order = [titles.get(name, name) for name in [*ORDER, *rows["method"]]]
    cells = rows.replace({"method": titles}).pivot(index="task", columns="method", values="cell")
    cells = cells[[title for title in dict.fromkeys(order) if title in cells]]
    lead = f"{number} to {number}".replace(":", ":+")
    return table(
        {"task": own.task, "untrained": _shown(number, own.untrained), **cells.loc[own.task]}
        | {"frontier's lead": _shown(lead, own.low, own.high)}
        for own in rows[rows["method"] == "frontier"].itertuples()
    )


def leads(results: pd.DataFrame) -> str:
    """For each task, how soon `frontier` gets to uniform's score, and its lead over the best rival.

    That is the method with the best mean, or worst tenth, of those that are not told what is easy.
    """
    reaches, lines = summary(results).set_index(["task", "method"])["reaches"], []
    for task, rows in results.groupby("task"):
        last = rows[rows["steps"] == rows["steps"].max()]
        ours = last[last["method"] == "frontier"]
        rivals = last[~last["method"].isin(["frontier", *HAND_MADE])]
        hand_made = reaches[task].reindex(HAND_MADE).min()
        line = {
            "task": task,
            "steps to uniform's score": _shown("{:.0%}", reaches[task, "frontier"]) or "never",
            "the same, hand-made": _shown("{:.0%}", hand_made),
        }
        for title, column in (("mean", "test"), ("worst tenth", "test_worst")):
            if (means := rivals.groupby("method")[column].mean()).notna().any():
                theirs = rivals[column][rivals["method"] == means.idxmax()]
                interval = _shown("{:+.2f} to {:+.2f}", *welch_interval(ours[column], theirs))
                line[f"lead over the best rival's {title}"] = f"{interval}, {means.idxmax()}"
        lines.append(line)
    return table(lines)


def curves_plot(results: pd.DataFrame, levels: str = "test") -> Figure:
    """As `dred report` draws learning: the mean over seeds, in a band of their range."""
    tasks, present = list(results["task"].unique()), list(results["method"].unique())
    methods = [method for method in dict.fromkeys([*ORDER, *present]) if method in present]
    rates = results.pivot(index=["method", "seed", "steps"], columns="task", values=levels)
    rows = rates.reset_index().rename(columns={"seed": "xpid"})
    figure = curves(rows, methods, "steps", tasks, "training steps", _WIDTH, str)
    if figure is None:
        raise SystemExit("a curve needs scores at two numbers of steps")
    for ax in figure.axes:
        ax.set_xlim(left=0)
    figure.set_figheight(1.4 * figure.get_figheight())  # room for all methods' lines
    figure.supylabel(f"share of {levels} levels solved, or return", fontsize=8)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv", type=Path)
    parser.add_argument("figure", type=Path, nargs="?")
    parser.add_argument("--levels", choices=["test", "validation"], default="test")
    arguments = parser.parse_args()
    results = pd.read_csv(arguments.csv)
    print(comparison(results, arguments.levels))
    if arguments.figure:
        curves_plot(results, arguments.levels).savefig(arguments.figure, dpi=180)


if __name__ == "__main__":
    main()
