"""The curves and scores of the paper's experiment, as far as seed 0 of each method has come.

python -m experiments.paper runs/paper
"""

import argparse
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

import dred
from dred.data.runs import RunFolder
from dred.reports.plotting import panels, styles
from experiments.record import update_pages
from experiments.rows import RESULTS
from experiments.tables import SUITES

_TITLES = {
    "held_out_return": "validation return",
    "held_out_solved": "validation solved",
    "mean_return": "return on the levels drawn",
}


def curve(run: dred.Run) -> pd.DataFrame:
    """A row for each validation, with the mean return of the episodes since the one before."""
    logs = run.logs.set_index("update")
    rows = logs.reindex(columns=["train_steps", "held_out_return", "held_out_solved"]).dropna()
    sums = logs.assign(returns=logs["mean_return"] * logs["episodes"])[["returns", "episodes"]]
    sums = sums.groupby(rows.index.to_series().reindex(logs.index).bfill()).sum()
    rows["mean_return"] = sums["returns"] / sums["episodes"]
    return rows.reset_index().assign(method=run.config["method"])


def scores(runs: list[dred.Run]) -> pd.DataFrame:
    """A row for each run, all at the last update that every one has archived, if there is one."""
    archives = [set(RunFolder(run.path).checkpoints()) - {"model"} for run in runs]
    shared = [int(name.removeprefix("model_")) for name in set.intersection(*archives)]
    if not shared:
        return pd.DataFrame()
    update, rows = max(shared), []
    for run in runs:
        played = dred.evaluate(run, datasets=SUITES, model_tar=[f"model_{update}"], episodes=2)
        means = played.groupby("dataset", sort=False)[["return", "solved"]].mean().stack()
        named = {f"{suite}_{outcome}": mean for (suite, outcome), mean in means.items()}
        rows.append({"method": run.config["method"], "update": update} | named)
    return pd.DataFrame(rows)


def curves_plot(rows: pd.DataFrame) -> Figure:
    figure, axes = panels(list(_TITLES.values()))
    looks = styles(list(rows["method"].unique()))
    for ax, name in zip(axes, _TITLES, strict=True):
        for method, own in rows.groupby("method"):
            ax.plot(own["update"], own[name], label=method, **looks[method])
        ax.set(xlim=(0, None), ylim=(0, 1))
        ax.set_xlabel("updates", fontsize=8)
    axes[0].legend(loc="lower right", frameon=False, fontsize=9)  # where a phone shows it
    return figure


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path)
    logs = sorted(parser.parse_args().runs.glob("*-seed0/logs.csv"))
    runs = [dred.Run(path.parent) for path in logs]
    curves = pd.concat(map(curve, runs))
    curves.set_index("method").round(4).to_csv(RESULTS / "paper.csv")
    curves_plot(curves).savefig(RESULTS.parent / "images/paper.png", dpi=110)
    if len(scored := scores(runs)):
        scored.round(4).to_csv(RESULTS / "paper_scores.csv", index=False)
        update_pages()
