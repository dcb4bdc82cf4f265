"""How well and how fast `dred.weaknesses` finds a known region, in seeded tables of 20 columns.

python -m benchmarks.weaknesses
"""

import time

import numpy as np
import pandas as pd

from benchmarks.common import show
from dred.api.weaknesses import weaknesses

TENTHS = ("x0 > 0.684 and x1 <= 0.316", 'x0 > 0.7 and ground == "ice"')


def levels(rng: np.random.Generator, count: int) -> pd.DataFrame:
    """Eighteen numbers, a tenth of one of them missing; a category; and a switch."""
    table = pd.DataFrame(rng.random((count, 18))).add_prefix("x")
    table["x2"] = table["x2"].mask(rng.random(count) < 0.1)
    ground = pd.array(["ice", "mud", "sand"], "str")[rng.integers(3, size=count)]
    return table.assign(ground=ground, wind=rng.random(count) < 0.5)


def episodes(
    rng: np.random.Generator, where: str | None, kind: str, rows: int = 5000
) -> pd.DataFrame:
    """The levels of `where` are one deviation worse. Repeated ones have luck of their own."""
    repeats = 5 if kind == "repeated" else 1
    table = levels(rng, rows // repeats)
    bad = table.eval(where).to_numpy() if where else np.zeros(len(table))
    if kind == "solved":
        return table.assign(solved=rng.random(rows) < 0.7 - 0.46 * bad)
    luck = rng.normal(size=len(table)).repeat(repeats) + rng.normal(size=rows)
    table = table.loc[table.index.repeat(repeats)].reset_index(drop=True)
    return table.assign(**{"return": luck / np.sqrt(2) - bad.repeat(repeats)})


def accuracy(kind: str, tables: int) -> None:
    rng = np.random.default_rng(0)
    population, overlaps, covered, false = levels(rng, 200_000), [], [], []
    for number in range(tables):
        table = episodes(rng, where := TENTHS[number % 2], kind)
        false.append(len(weaknesses(episodes(rng, None, kind))) > 0)
        if (found := weaknesses(table)).empty:
            overlaps.append(0)
            continue
        first = found.iloc[0]
        own, true = table.eval(first["where"]), table.eval(where)
        overlaps.append((own & true).sum() / (own | true).sum())
        share = population.eval(where)[population.eval(first["where"])].mean()
        mean = 0.7 - 0.46 * share if kind == "solved" else -share
        covered.append(first["low"] <= mean <= first["high"])
    enough = np.mean(np.array(overlaps) >= 0.7)
    show(f"{kind}: intersection over union", f"median {np.median(overlaps):.2f}, {enough:.0%} ≥ .7")
    show("  intervals that cover", f"{np.mean(covered):.1%} of {len(covered)}")
    show("  tables of noise with a region", f"{sum(false)} of {tables}")


if __name__ == "__main__":
    for kind, tables in {"return": 200, "solved": 60, "repeated": 60}.items():
        accuracy(kind, tables)
    for kind in ("return", "repeated"):
        table, began = (
            episodes(np.random.default_rng(0), TENTHS[1], kind, 10**6),
            time.process_time(),
        )
        where = weaknesses(table)["where"].tolist()
        show(f"{kind}: a million rows", f"{time.process_time() - began:.1f} s, {where}")
