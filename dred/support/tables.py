"""Tables as CSV text and on the terminal."""

import pandas as pd

_FORMULA = ("=", "+", "-", "@", "\t", "\r")


def csv_text(table: pd.DataFrame) -> str:
    """CSV in which text that a spreadsheet would run as a formula begins with an apostrophe."""

    def quoted(value: object) -> object:
        return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA) else value

    texts = table.select_dtypes(exclude=["number", "bool"]).columns
    safe = table.assign(**{name: table[name].map(quoted) for name in texts}).rename(columns=quoted)
    return str(safe.to_csv(index=False, lineterminator="\n"))


def print_table(table: pd.DataFrame) -> None:
    print(table.to_string(index=False, float_format="{:.3f}".format, na_rep=""), flush=True)
