"""Tables as CSV text and on the terminal."""

import re

import numpy as np
import pandas as pd

_FORMULA = ("=", "+", "-", "@", "\t", "\r")
_SIGNED_NUMBER = re.compile(r"[-+]((\d[\d.,]*|[.,]\d+)(e[-+]?\d+)? ?%?|inf)", re.IGNORECASE)


def csv_text(table: pd.DataFrame) -> str:
    """CSV in which text that a spreadsheet would run as a formula begins with an apostrophe.

    A number is no formula, even where it is held as text.
    """

    def quoted(value: object) -> object:
        if not (isinstance(value, str) and value.startswith(_FORMULA)):
            return value
        return value if _SIGNED_NUMBER.fullmatch(value) else f"'{value}"

    safe = table.rename(columns=quoted)
    for place, dtype in enumerate(table.dtypes):  # by place, since names may repeat
        if not pd.api.types.is_numeric_dtype(dtype):
            cells = [quoted(cell) for cell in table.iloc[:, place]]
            safe.isetitem(place, np.fromiter(cells, object, len(cells)))
    return str(safe.to_csv(index=False, lineterminator="\n"))


def print_table(table: pd.DataFrame) -> None:
    print(table.to_string(index=False, float_format="{:.3f}".format, na_rep=""), flush=True)
