"""Add a report's runs to the published results, and bring the docs' tables up to date.

python -m experiments.record report/long docs/results/long.csv
"""

import argparse
import re
from pathlib import Path

import pandas as pd

from experiments.maze_tables import levels_plot
from experiments.rows import RESULTS
from experiments.tables import TABLES, headline_plot

ROOT = Path(__file__).resolve().parents[1]
PAGES = (ROOT / "README.md", *sorted(RESULTS.glob("*.md")))
# A page marks the place of a table with a comment that names it.
_MARKED_TABLE = re.compile(r"(<!-- table: (\w+) -->\n)(?:\|.*\n)*")


def run_rows(report: Path) -> pd.DataFrame:
    """A row for each run: its cost, its measures, and its return and solved rate on each suite."""
    scores = pd.read_csv(report / "tables/scores_by_run.csv")
    outcomes = scores[["return", "solved"]].mul(scores["episodes"], axis=0)
    sums = outcomes.join(scores["episodes"]).groupby([scores["xpid"], scores["dataset"]]).sum()
    means = sums[["return", "solved"]].div(sums["episodes"], axis=0).unstack()
    means.columns = [f"{suite}_{outcome}" for outcome, suite in means.columns]
    measures = pd.read_csv(report / "tables/measures_by_run.csv")
    final = measures[measures["checkpoint"] == "model"].drop(columns="checkpoint")
    rows = final.set_index("xpid").join(means.sort_index(axis=1))
    return rows[["method", *rows.columns.drop("method")]]


def with_current_tables(page: str) -> str:
    return _MARKED_TABLE.sub(lambda found: found[1] + TABLES[found[2]](), page)


def update_pages() -> None:
    for page in PAGES:
        page.write_text(with_current_tables(page.read_text("utf-8")), "utf-8")
    headline_plot().savefig(ROOT / "docs/images/results.png", dpi=110)
    levels_plot().savefig(ROOT / "docs/images/maze_levels.png", dpi=110)


def record(report: Path, csv: Path) -> None:
    rows = run_rows(report)
    if csv.exists():
        rows = rows.combine_first(pd.read_csv(csv, index_col="xpid"))[rows.columns]
    rows.sort_index().round(4).to_csv(csv)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", type=Path, nargs="?", help="the out folder of dred report")
    parser.add_argument("csv", type=Path, nargs="?", help="rows of the same runs are replaced here")
    arguments = parser.parse_args()
    if arguments.csv:
        record(arguments.report, arguments.csv)
    elif arguments.report:
        parser.error("a report needs a CSV file to be recorded in")
    update_pages()


if __name__ == "__main__":
    main()
