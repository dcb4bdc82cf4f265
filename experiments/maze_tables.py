"""The maze benchmark's tables and plot."""

import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import ttest_1samp

from dred.reports.plotting import add_legend, panels, styles
from experiments.rows import RESULTS, table


def _labels(rows: pd.DataFrame) -> pd.Series:
    return rows["method"].where(
        rows["preset"] == "long", rows["method"] + " (" + rows["preset"] + ")"
    )


def maze_runs() -> dict[str, pd.DataFrame]:
    """The best method first."""
    rows = pd.read_csv(RESULTS / "mazes.csv")
    return dict(sorted(rows.groupby(_labels(rows)), key=lambda found: -found[1]["dcd"].mean()))


def _interval(solved: pd.Series) -> str:
    if len(solved) == 1:
        return ""
    low, high = ttest_1samp(solved, 0).confidence_interval()
    return f"[{max(low, 0):.2f}, {min(high, 1):.2f}]"


def mazes() -> str:
    return table(
        {
            "method": method,
            "dcd": f"{rows['dcd'].mean():.3f}",
            "seeds": ", ".join(f"{solved:.2f}" for solved in rows["dcd"]),
            "95% interval": _interval(rows["dcd"]),
            "dcd_large": f"{rows['dcd_large'].mean():.2f}",
            "validation": f"{rows['validation'].mean():.3f}",
        }
        | {name: f"{rows[name].mean() / 1e6:.0f}M" for name in ("train_steps", "scoring_steps")}
        | {"core-minutes": f"{rows['seconds'].mean() / 60:.1f}"}
        for method, rows in maze_runs().items()
    )


def maze_tasks() -> str:
    published = pd.read_csv(RESULTS / "published_mazes.csv", index_col="task")
    ours = {name: rows[published.index].mean() for name, rows in maze_runs().items()}
    both = pd.DataFrame(ours).join(published.add_prefix("published "))
    both.loc["mean"] = both.mean()
    return table(both.map("{:.2f}".format).reset_index(names="task").to_dict("records"))


def designers() -> str:
    rows = pd.read_csv(RESULTS / "designers.csv").sort_values("seed")
    digits = {"solved": 2, "solvable": 2, "shortest_path": 1, "regret": 2}
    return table(
        {"method": method, "designer": designer}
        | {
            name: ", ".join(f"{value:.{places}f}" for value in own[name].dropna())
            for name, places in digits.items()
        }
        for (method, designer), own in rows.groupby(["method", "designer"])
    )


def levels_plot() -> Figure:
    rows = pd.read_csv(RESULTS / "maze_levels.csv").query("preset == 'long'")
    names = ["shortest_path", "walls", "solvable"]
    figure, axes = panels([name.replace("_", " ") for name in names])
    looks = styles(list(rows["method"].unique()))
    for ax, name in zip(axes, names, strict=True):
        for method, own in rows.groupby("method"):
            ax.plot(own["train_steps"] / 1e6, own[name], label=method, **looks[method])
        ax.set_xlabel("million steps learned from", fontsize=8)
    return add_legend(figure)
