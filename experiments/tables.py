"""The tables and the plot of the pages in docs/results/, from the CSV files beside them."""

from collections.abc import Callable, Iterable
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from dred.reports.plotting import add_legend, colour, panels
from experiments import robots
from experiments.maze_tables import maze_tasks, mazes
from experiments.outside.tables import leads, overview
from experiments.rows import RESULTS, difference, spread, table
from experiments.tiles import tables as tiles

PAPERS = ["vae_dred", "el_dred", "plr", "uniform", "accel_d", "dr", "accel", "robust_plr"]
PAPER_UPDATES = 27_000
TUNED = ["plr_tuned", "uniform_tuned"]
METHODS = [*PAPERS, "frontier", "sfl", "paired", "minimax", *TUNED, "ceiling"]
ABLATIONS = [
    "no_priorities",
    "unsolved_too",
    "fixed_eta",
    "symmetries_only",
    "levels_128",
    "levels_64",
]
SUITES = ["test", "edge", "hardcore"]
HEADLINE = ["test_return", "edge_solved", "hardcore_solved"]
RIVALS = {
    "ladder": "a hand-made ladder",
    "adr": "hand-made widening",
    "legged_gym": "hand-made widening",
    "dr": "random levels",
    "plr": "PLR",
    "lp_acrl": "LP-ACRL",
    "alp_gmm": "ALP-GMM",
    "syllabus_plr": "Syllabus's PLR",
    "thompson": "Thompson sampling",
    "dapo": "DAPO",
    "turned": "turning and mirroring",
}


def runs(name: str, methods: Iterable[str] | None = None) -> dict[str, pd.DataFrame]:
    """Each method's rows in one CSV file. A method with none is left out."""
    path = RESULTS / f"{name}.csv"
    found = dict(iter(pd.read_csv(path).groupby("method", sort=False))) if path.exists() else {}
    return {method: found[method] for method in methods or found if method in found}


def _outcomes(rows: pd.DataFrame, suite: str, digits: int = 3) -> str:
    return " / ".join(f"{rows[f'{suite}_{o}'].mean():.{digits}f}" for o in ("return", "solved"))


def scores(name: str, suites: list[str]) -> str:
    return table(
        {"method": method, "seeds": len(rows)} | {suite: _outcomes(rows, suite) for suite in suites}
        for method, rows in runs(name).items()
    )


def paper() -> str:
    return table(
        {"method": method, "source": source, "updates": f"{rows['update'].max():,}"}
        | {suite: _outcomes(rows, suite, 2) for suite in SUITES}
        for method, ours in runs("paper_scores", PAPERS).items()
        for source, rows in (
            ("dred", ours),
            ("published", runs("published")[method].assign(update=PAPER_UPDATES)),
        )
    )


def paper_returns() -> str:
    """Ours, with the published ones in brackets."""
    titles = {"test": "unseen levels", "edge": "edge cases", "hardcore": "larger levels"}
    return table(
        {"method": method}
        | {
            title: "{:.2f} ({:.2f})".format(
                *(rows[f"{suite}_return"].mean() for rows in (ours, runs("published")[method]))
            )
            for suite, title in titles.items()
        }
        for method, ours in runs("paper_scores", PAPERS).items()
    )


def comparison() -> str:
    return table(
        {"method": method, "seeds": len(rows)}
        | {name: spread(rows[name]) for name in [*HEADLINE, "classic_solved"]}
        | {"scoring_steps": f"{rows['scoring_steps'].mean() / 1e6:.0f}M"}
        | {"core-minutes": f"{rows['seconds'].mean() / 60:.1f}"}
        for method, rows in runs("long", METHODS).items()
    )


def measures() -> str:
    published = runs("published")

    def cell(method: str, rows: pd.DataFrame, name: str) -> str:
        theirs = published.get(method, {})
        beside = f" ({theirs[name].mean():.2f})" if name in theirs else ""
        return f"{rows[name].mean():.3f}{beside}"

    titles = {
        "gen_gap": "GenGap",
        "shift_gap": "ShiftGap",
        "jsd": "JSD",
        "mutual_information": "mutual information",
        "cvar": "CVaR",
    }
    return table(
        {"method": method} | {title: cell(method, rows, name) for name, title in titles.items()}
        for method, rows in runs("long", PAPERS).items()
    )


def ablations() -> str:
    """Each one's mean less VAE-DRED's, with Welch's 95% interval."""
    whole = runs("long")["vae_dred"]
    return table(
        {"method": method} | {name: difference(rows[name], whole[name]) for name in HEADLINE}
        for method, rows in runs("long", ABLATIONS).items()
    )


def prompts(name: str, setups: list[str], *shares: str) -> str:
    """`shares` are of the groups, and each is a column of the file."""
    rows = pd.read_csv(RESULTS / f"{name}.csv")
    return table(
        {"setup": setup, "sampler": sampler, "seeds": len(own)}
        | {share: f"{own[share].mean():.3f}" for share in shares}
        | {f"accuracy at {spent}%": spread(own[f"accuracy_{spent}"]) for spent in (50, 100)}
        for setup in setups
        for sampler, own in rows[rows["setup"] == setup].groupby("sampler")
    )


def strongest_rivals(rows: pd.DataFrame, method: str) -> str:
    """The other method with the best mean `score`, and any within 0.01 of it. Uniform is apart."""
    scores = rows[~rows["method"].isin([method, "uniform"])].groupby("method")["score"]
    means = scores.mean().sort_values(ascending=False)
    return "; ".join(
        f"{spread(scores.get_group(name), 2)}, {RIVALS.get(name, name)}"
        for name in means.index[means > means.max() - 0.01]
    )


def headline() -> str:
    """One method beside uniform sampling and its strongest rival, on each kind of level."""
    outside = pd.read_csv(RESULTS / "outside.csv")
    outside = outside[outside["steps"] == outside.groupby("task")["steps"].transform("max")]
    tasks = dict(iter(outside.rename(columns={"test": "score"}).groupby("task")))
    sokoban = pd.read_csv(RESULTS / "sokoban.csv").query("suite == 'test'")
    asked = pd.read_csv(RESULTS / "prompts.csv").query("setup == 'fraction'")
    asked = asked.rename(columns={"sampler": "method", "accuracy_100": "score"})
    caves = pd.read_csv(RESULTS / "long.csv").rename(columns={"hardcore_solved": "score"})
    caves = caves[~caves["method"].isin([*ABLATIONS, "ceiling"])]  # which has 100,000 levels
    chosen = {
        "commanded speeds for a MuJoCo hopper (return, of 100)": ("frontier", tasks["hopper"]),
        "Jumanji's sliding puzzles (not the example's)": ("frontier", tasks["puzzle"]),
        "steering through a gap: all too narrow at first, so dred makes wider ones": (
            "frontier",
            tasks["narrow"],
        ),
        "the same, on a list of gaps that is easy enough as it is": (
            "frontier",
            tasks["wide_rows"],
        ),
        "prompts for a tiny language model": ("frontier", asked),
        "64 Sokoban levels": ("frontier", sokoban.rename(columns={"solved": "score"})),
        "512 Cave Escape levels, tested on larger ones": ("vae_dred", caves),
    }
    return table(
        {
            "training data": data,
            "method": f"{spread(rows['score'][rows['method'] == method], 2)}, {method}",
            "uniform sampling": spread(rows["score"][rows["method"] == "uniform"], 2),
            "strongest rival": strongest_rivals(rows, method),
        }
        for data, (method, rows) in chosen.items()
    )


def headline_plot() -> Figure:
    figure, axes = panels([name.replace("_", " ") for name in HEADLINE], height=4.0)
    ours, published = runs("long", METHODS), runs("published")
    for ax, name in zip(axes, HEADLINE, strict=True):
        for place, (method, rows) in enumerate(ours.items()):
            ax.barh(place, rows[name].mean(), color=colour(0), alpha=0.35, label="mean")
            ax.plot(rows[name], [place] * len(rows), ".", color=colour(0), label="one seed")
            if method in published:
                ax.plot(published[method][name], place, "x", color=colour(1), label="published")
        ax.set_yticks(range(len(ours)), list(ours))
        ax.set(xlim=(0, 1.02), ylim=(len(ours) - 0.5, -0.5))
    return add_legend(figure)


def by_seed(name: str, columns: list[str], keys: tuple[str, ...] = ("label",)) -> str:
    """The first column as its mean and every seed's value, and the others as means."""

    def number(value: float) -> str:
        if pd.isna(value):
            return ""
        return f"{value:,.0f}" if abs(value) >= 35 or not value else f"{value:.3f}"

    if not (path := RESULTS / f"{name}.csv").exists():
        return ""
    lines: list[dict[str, object]] = []
    for label, rows in pd.read_csv(path).groupby(list(keys), sort=False):
        means = {column: number(rows[column].mean()) for column in columns}
        if len(rows) > 1:
            means[columns[0]] += f" ({', '.join(f'{value:.2f}' for value in rows[columns[0]])})"
        lines.append({**dict(zip(keys, label, strict=True)), **means})
    return table(lines)


def montezuma() -> str:
    """Successful episodes for each task, and summed over the tasks: the mean, and every seed's."""
    wins = pd.read_csv(RESULTS / "montezuma.csv").pivot(
        index=["task", "seed"], columns="label", values="completions"
    )
    sum_of_all = partial(pd.Series.sum, skipna=False)
    parts = {**dict(iter(wins.groupby("task"))), "all": wins.groupby("seed").agg(sum_of_all)}
    titles = {"none": "none", "own": "its instruction", "other": "another task's"}

    def cell(values: pd.Series) -> str:
        return f"{values.mean():,.0f} ({'; '.join(f'{value:,.0f}' for value in values)})"

    return table(
        {"task": task} | {title: cell(rows[label]) for label, title in titles.items()}
        for task, rows in parts.items()
    )


TABLES: dict[str, Callable[[], str]] = {
    "headline": headline,
    "comparison": comparison,
    "measures": measures,
    "ablations": ablations,
    "best": partial(scores, "best", [*SUITES, "classic"]),
    "paper": paper,
    "paper_returns": paper_returns,
    "mazes": mazes,
    "maze_tasks": maze_tasks,
    "made_prompts": partial(prompts, "prompts", ["generators"], "not_flat"),
    "prompts": partial(prompts, "prompts", ["fraction", "many", "noisy"], "not_flat", "on_coins"),
    "smollm2": partial(prompts, "prompts_smollm2", ["smollm2"], "not_flat"),
    "montezuma": montezuma,
    "judges": partial(by_seed, "judges", ["mean_auc"], ("model", "members")),
    "outside": lambda: overview(pd.read_csv(RESULTS / "outside.csv"), dense=False),
    "outside_dense": lambda: overview(pd.read_csv(RESULTS / "outside.csv"), dense=True),
    "outside_leads": lambda: leads(pd.read_csv(RESULTS / "outside.csv")),
    "robots": lambda: robots.summary(pd.read_csv(RESULTS / "robots.csv")),
    "fast": partial(by_seed, "fast", ["hardcore_solved", "edge_solved", "test_return"]),
    "tiles": tiles.samples,
    "sokoban": tiles.sokoban,
    "grids": partial(
        by_seed, "grids", ["solvable", "untrained", "counted_only", "new", "needs_key"], ("data",)
    ),
    "samples": partial(by_seed, "samples", ["solvable", "jsd", "novelty"], ("levels",)),
    "corner_rooms": partial(by_seed, "corner_rooms", ["valid", "needs_key", "new"], ("vae",)),
    "generators": partial(by_seed, "generators", ["test_return", "hardcore_solved", "edge_solved"]),
    "key_door": partial(
        by_seed, "key_door", ["test_solved", "degen_solved", "large_solved", "scoring_steps"]
    ),
    "flocks": partial(by_seed, "flocks", ["test_return"]),
    "language": partial(by_seed, "language", ["solved", "prompts_seen"], ("setting", "method")),
    "instructions": partial(by_seed, "instructions", ["train_solved"]),
    "frozen_lake": partial(scores, "frozen_lake", ["train", "test"]),
    "boids": partial(scores, "boids", ["train", "test"]),
}
