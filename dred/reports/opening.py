"""The sentences that open a report: what was compared, which leads, by how much and how surely."""

from typing import Any

import pandas as pd

from dred.reports.results import UNNAMED, Results
from dred.reports.statistics import ONE_SEED


def opening(results: Results, aggregates: pd.DataFrame, comparisons: pd.DataFrame) -> list[str]:
    """One for the methods, then a paragraph for each suite."""
    means = aggregates[aggregates["method"].isin(results.methods)].query("statistic == 'mean'")
    leads = comparisons.query("statistic == 'difference'")
    found = [_methods(results.history.groupby("method", sort=False)["xpid"].nunique())]
    for suite in results.suites:
        if (outcome := results.compared(suite)) is None:
            found.append(
                f"{_place(results, suite)}, nothing is compared: some runs lack the return."
            )
            continue
        own, pairs = (
            table[(table["dataset"] == suite) & (table["outcome"] == outcome)]
            for table in (means, leads)
        )
        verdict = _verdict(own.sort_values("value", ascending=False, kind="stable"), pairs, outcome)
        is_doubted = any(note.startswith(f"On {suite}, ") for note in results.notes)
        caution = " The comparison may be unfair: see below." * is_doubted
        found.append(f"{_place(results, suite)}, {verdict}{caution}")
    return found if results.suites else [*found, "No scores were saved, so nothing says who leads."]


def _methods(seeds: pd.Series) -> str:
    names = [f"{method} ({_counted(count, 'seed')})" for method, count in seeds.items()]
    if len(names) == 1:
        return f"This is a report on {names[0]}."
    return f"This report compares {', '.join(names[:-1])} and {names[-1]}."


def _counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"


def _place(results: Results, suite: str) -> str:
    """Without ids, rows may be repeats of a level. One row is a mean of unknown levels."""
    runs = [run for rows in results.episodes[suite].values() for _, run in rows.groupby("xpid")]
    has_ids = all("level_id" in run and run["level_id"].notna().all() for run in runs)
    least, *_, most = sorted(2 * [r["level_id"].nunique() if has_ids else len(r) for r in runs])
    if least == 1 and not has_ids:
        return "In evaluation" if suite == UNNAMED else f"On {suite}"
    size = f"{least:,} to " * (least < most) + _counted(most, "level" if has_ids else "episode")
    return f"On {size}" + f" of {suite}" * (suite != UNNAMED)


def _verdict(ranked: pd.DataFrame, leads: pd.DataFrame, outcome: str) -> str:
    first, *others = ranked.itertuples()
    measure = "solved rate" if outcome == "solved" else "mean return"
    has = f"a {measure} of {_number(first.value, outcome)}"
    if not others:
        interval = f" (95% interval over seeds: {_range(first, outcome)})"
        return f"{first.method} has {has}{interval * (not first.no_interval)}."
    second = others[0]
    lead = next(leads[(leads.method == first.method) & (leads.other == second.method)].itertuples())
    if first.value == second.value:
        return f"{first.method} and {second.method} tie, with {has}."
    gap = _number(lead.value, outcome).replace("%", " points")
    rival = f"{second.method}{', the next best,' * (len(others) > 1)}"
    said = f"{first.method} leads {rival} by {gap}: {has} against {_number(second.value, outcome)}."
    if lead.no_interval == ONE_SEED:
        return f"{said} One seed cannot tell a better method from luck: run a few of each."
    if lead.no_interval:
        return f"{said} The seeds tie, so they do not show how sure that is."
    sure = "so it is unlikely to be luck" if lead.low > 0 else "so it may be luck"
    interval = _range(lead, outcome).replace("%", "") + " points" * (outcome == "solved")
    return f"{said} Over seeds, the lead's 95% interval is {interval}, {sure}."


def _range(row: Any, outcome: str) -> str:
    return f"{_number(row.low, outcome)} to {_number(row.high, outcome)}"


def _number(value: float, outcome: str) -> str:
    if outcome == "solved":
        return f"{value:.1%}"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
