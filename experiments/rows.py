"""Results files that gain a row as each run ends, and rows as a table for the docs."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd
from scipy.stats import ttest_ind

from dred.reports.tables import markdown
from dred.support.files import locked

RESULTS = Path(__file__).resolve().parents[1] / "docs/results"


def add_row(path: Path, row: Mapping[str, object], keys: list[str]) -> None:
    """It replaces any row with the same `keys`."""
    with locked(path):
        rows = pd.read_csv(path).to_dict("records") if path.exists() else []
        frame = pd.DataFrame([*rows, row]).drop_duplicates(keys, keep="last")
        frame.sort_values(keys).round(4).to_csv(path, index=False)


def spread(values: pd.Series, digits: int = 3) -> str:
    """The mean, and the standard deviation if there are several."""
    shown = (values.mean(), values.std())[: len(values)]
    return " ± ".join(f"{value:.{digits}f}" for value in shown)


def difference(ours: pd.Series, theirs: pd.Series) -> str:
    """Of the means, with Welch's 95% interval."""
    low, high = ttest_ind(ours, theirs, equal_var=False).confidence_interval()
    return f"{ours.mean() - theirs.mean():+.3f} [{low:+.3f}, {high:+.3f}]"


def table(rows: Iterable[Mapping[str, object]]) -> str:
    frame = pd.DataFrame(rows).rename(columns=lambda name: name.replace("_", " "))
    return markdown(frame.fillna("")) if len(frame) else ""
