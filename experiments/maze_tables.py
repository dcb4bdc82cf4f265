"""The maze benchmark's tables and plot."""

import pandas as pd
from matplotlib.figure import Figure

from dred.reports.plotting import add_legend, panels, styles
from experiments.rows import RESULTS, spread, table


def _labels(rows: pd.DataFrame) -> pd.Series:
    return rows["method"].where(
        rows["preset"] == "long", rows["method"] + " (" + rows["preset"] + ")"
    )


def maze_runs() -> dict[str, pd.DataFrame]:
    """The best method first."""
    rows = pd.read_csv(RESULTS / "mazes.csv")
    return dict(sorted(rows.groupby(_labels(rows)), key=lambda found: -found[1]["dcd"].mean()))


def mazes() -> str:
    return table(
        {"method": method}
        | {name: spread(rows[name], 2) for name in ("dcd", "dcd_large", "validation")}
        | {"scoring_steps": f"{rows['scoring_steps'].mean() / 1e6:.0f}M"}
        for method, rows in maze_runs().items()
    )


def maze_tasks() -> str:
    published = pd.read_csv(RESULTS / "published_mazes.csv", index_col="task")
    runs = maze_runs()
    ours = {name: runs[name][published.index].mean() for name in published}
    both = pd.DataFrame(ours).join(published.add_prefix("published "))
    both.loc["mean"] = both.mean()
    return table(both.map("{:.2f}".format).reset_index(names="task").to_dict("records"))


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
