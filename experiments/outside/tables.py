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

ORDER = ["frontier", "uniform", "ladder", "adr", "dr", "plr", "vae_dred", "syllabus_plr"]
_WIDTH = 6.75  # inches, across both columns of a paper


def _curves(rows: pd.DataFrame, levels: str) -> dict[str, pd.DataFrame]:
    """Each method's solved rates [steps, seeds] on one task."""
    groups = dict(iter(rows.groupby("method")))
    return {
        method: groups[method].pivot(index="steps", columns="seed", values=levels)
        for method in dict.fromkeys([*ORDER, *groups])
        if method in groups
    }


def steps_to_reach(curve: pd.Series, score: float) -> float:
    """When the curve first gets there, interpolated, or NaN if it never does.

    Nothing is known before its first point, so the answer is never earlier than that.
    """
    reached = np.flatnonzero(curve.to_numpy() >= score)
    if not len(reached):
        return np.nan
    ends = curve.iloc[max(reached[0] - 1, 0) : reached[0] + 1]
    return float(np.interp(score, ends, ends.index))


def welch_interval(ours: pd.Series, theirs: pd.Series) -> tuple[float, float]:
    """The 95% interval of the difference of two mean rates. It needs two seeds of each."""
    counts = np.array([len(ours), len(theirs)])
    if counts.min() < 2:
        return np.nan, np.nan
    difference, errors = ours.mean() - theirs.mean(), np.array([ours.var(), theirs.var()]) / counts
    if not errors.any():
        return difference, difference
    freedom = errors.sum() ** 2 / (errors**2 / (counts - 1)).sum()
    low, high = t.interval(0.95, freedom, difference, np.sqrt(errors.sum()))
    return max(low, -1.0), min(high, 1.0)


def summary(results: pd.DataFrame, levels: str = "test") -> pd.DataFrame:
    """A row for each task and method.

    `reaches` is the share of the budget at which the mean curve reaches uniform's final mean,
    `low` and `high` bound the final difference from uniform, and `overhead` is the curriculum's
    share of the training time.
    """
    found = []
    for task, rows in results.groupby("task", sort=False):
        rates = _curves(rows, levels)
        uniform = rates["uniform"].iloc[-1] if "uniform" in rates else pd.Series(dtype=float)
        for method, curve in rates.items():
            final = curve.iloc[-1]
            ends = rows[(rows["method"] == method) & (rows["steps"] == curve.index[-1])]
            training = (ends["seconds"] - ends["evaluation_seconds"]).sum()
            low, high = (np.nan, np.nan) if method == "uniform" else welch_interval(final, uniform)
            # Rounding keeps the order of a sum from deciding whether a curve reaches its own end.
            reached = steps_to_reach(curve.mean(axis=1).round(9), round(uniform.mean(), 9))
            found.append(
                {
                    "task": task,
                    "method": method,
                    "seeds": len(final),
                    "mean": final.mean(),
                    "sd": final.std(),
                    "reaches": reached / curve.index[-1],
                    "low": low,
                    "high": high,
                    "seconds": ends["seconds"].mean(),
                    "overhead": ends["curriculum_seconds"].sum() / training,
                }
            )
    return pd.DataFrame(found)


def comparison(results: pd.DataFrame, levels: str = "test") -> str:
    return table(
        {
            "task": row.task,
            "method": row.method,
            "seeds": row.seeds,
            "solved": f"{row.mean:.3f}" + (f" ± {row.sd:.3f}" if row.seeds > 1 else ""),
            "over uniform, 95%": "" if np.isnan(row.low) else f"{row.low:+.3f} to {row.high:+.3f}",
            "steps to uniform's score": "" if np.isnan(row.reaches) else f"{row.reaches:.0%}",
            "seconds": round(row.seconds),
            "in the curriculum": f"{row.overhead:.0%}",
        }
        for row in summary(results, levels).itertuples()
    )


def overview(results: pd.DataFrame) -> str:
    """A row for each task: every method's final score, and `frontier` against `uniform`."""
    rows = summary(results).replace({"ladder": "hand-made", "adr": "hand-made"})
    means = rows.pivot(index="task", columns="method", values="mean")[rows["method"].unique()]
    cells = means.map("{:.2f}".format, na_action="ignore")
    return table(
        {"task": own.task, **cells.loc[own.task]}
        | {"frontier's lead": f"{own.low:+.2f} to {own.high:+.2f}"}
        for own in rows[rows["method"] == "frontier"].itertuples()
    )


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
        ax.set(xlim=(0, None), ylim=(-0.02, 1.02))
    figure.set_figheight(1.4 * figure.get_figheight())  # room for eight methods' lines
    figure.supylabel(f"{levels} levels solved", fontsize=8)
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
