"""Results files that gain a row as each run ends."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from dred.support.files import locked


def add_row(path: Path, row: Mapping[str, object], keys: list[str]) -> None:
    """It replaces any row with the same `keys`."""
    with locked(path):
        rows = pd.read_csv(path).to_dict("records") if path.exists() else []
        table = pd.DataFrame([*rows, row]).drop_duplicates(keys, keep="last")
        table.sort_values(keys).round(4).to_csv(path, index=False)
