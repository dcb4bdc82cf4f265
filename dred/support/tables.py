"""Tables as CSV text and on the terminal."""

import re

import numpy as np
import pandas as pd

_FORMULA = re.compile(r"[=@\t\r]|[-+].", re.DOTALL)
_ESCAPED = re.compile(r"'+[-+=@\t\r\n](?![^']*'(?!\w))")  # and no quotation, as in '+' adds
_SIGNED_NUMBER = re.compile(r"[-+]((\d[\d.,]*|[.,]\d+)(e[-+]?\d+)? ?%?|inf)", re.IGNORECASE)


def csv_text(table: pd.DataFrame) -> str:
    """CSV in which text that a spreadsheet would run as a formula begins with an apostrophe.

    A number is no formula, even where it is held as text.
    """
    safe = table.rename(columns=_escaped)
    for place, dtype in enumerate(table.dtypes):  # by place, since names may repeat
        if not pd.api.types.is_numeric_dtype(dtype):
            cells = [_escaped(cell) for cell in table.iloc[:, place]]
            safe.isetitem(place, np.fromiter(cells, object, len(cells)))
    return str(safe.to_csv(index=False, lineterminator="\n"))


def _escaped(value: object) -> object:
    is_risky = isinstance(value, str) and (_is_formula(value) or _ESCAPED.match(value))
    return f"'{value}" if is_risky else value


def _is_formula(text: str) -> bool:
    return bool(_FORMULA.match(text)) and not _SIGNED_NUMBER.fullmatch(text)


def unescaped(rows: list[list[str]]) -> list[list[str]]:
    """Without the apostrophes of `csv_text`, unless a bare formula shows that it wrote none."""
    if any(_is_formula(cell) for row in rows for cell in row):
        return rows
    return [[cell[1:] if _ESCAPED.match(cell) else cell for cell in row] for row in rows]


def print_table(table: pd.DataFrame) -> None:
    print(table.to_string(index=False, float_format="{:.3f}".format, na_rep=""), flush=True)
