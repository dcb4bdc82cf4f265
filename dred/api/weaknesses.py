"""Finding where an agent fails, in any table of episodes."""

from typing import Any

import pandas as pd

from dred.reports.described import described
from dred.reports.saved import as_frame
from dred.reports.weaknesses import as_table, weak_regions
from dred.support.messages import warn


def weaknesses(results: Any) -> pd.DataFrame:
    """A row for each region of levels that is surely worse than the rest, worst first.

    Regions are found on half of the levels and measured on the others, so noise gives no row, but
    for one table in forty at most. There are up to five, each of up to three columns.

    Args:
        results: a table with a row for each episode, such as `evaluate` gives, of at least 20
            levels. It is judged by its column `return`, or else by `solved`. Rows with one
            `level_id` are one level. Ids, free text and outcomes such as `length` define no region.

    Returns:
        `where`, for `results.query`; the number of `episodes` there; and their `mean`, with its 95%
        interval from `low` to `high`. The mean and its interval are of the measured levels.
    """
    levels = described(as_frame(results, "results"))
    found = weak_regions(levels)
    for note in levels.notes:
        warn(note)
    if levels.unused and not found:
        warn(
            f"no region is surely worse, but {levels.unused!r:.160} were not searched. Columns "
            "count if they vary, hold numbers or categories, and are not named like ids or outcomes"
        )
    return as_table(found)
