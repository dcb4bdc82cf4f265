"""A table of runs."""

import pandas as pd

from dred.data.runs import RunFolder, essential
from dred.reports.labels import telling_keys
from dred.support.components import flatten
from dred.support.errors import DredError
from dred.support.files import is_locked
from dred.support.messages import warn
from dred.support.types import Config, Stats

_FIRST = ["run", "state", "updates", "score", "solved"]
_RATES = {"solved_rate": "mean_return", "held_out_solved": "held_out_return"}


def latest_values(run: RunFolder) -> Stats:
    """The last value in each column of the log. A solved rate is that of the last return."""
    if not (run.logs.exists() and run.logs.stat().st_size):
        return {}
    logs = run.read_logs()
    for solved, returns in _RATES.items():  # early returns of 0 give a rate, and dense ones none
        if solved in logs and returns in logs:
            logs[solved] = logs[solved].loc[logs[returns].last_valid_index() :]
    return {name: float(v) for name, c in logs.items() for v in c.dropna().tail(1)}


def run_table(runs: list[RunFolder]) -> pd.DataFrame:
    """Each run's state, its latest validation scores and the settings that differ, best first."""
    rows, configs, stated = [], [], set()
    for folder in runs:
        try:
            rows.append(_row(folder))
            configs.append(flatten(essential(folder.config())))
            stated |= set(folder.meta()["stated"] or ())
        except DredError as error:
            warn(str(error))
            rows[len(configs) :] = [{"run": folder.name, "state": "damaged"}]
            configs.append({})
    whole = [config for config in configs if config]
    first = ["method", "seed", *sorted(stated - {"updates"})]
    keys = [key for key in dict.fromkeys(first) if len({str(c.get(key)) for c in whole}) > 1]
    keys = [key for key in telling_keys(whole, keys) if key != "updates"]
    shown = [{key: _text(config.get(key)) for key in keys} for config in configs]
    table = pd.concat([pd.DataFrame(rows, columns=_FIRST), pd.DataFrame(shown)], axis=1)
    return table.sort_values("score", ascending=False, kind="stable", ignore_index=True)


def _text(value: object) -> str:
    return "" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)


def _row(folder: RunFolder) -> Config:
    latest = latest_values(folder)
    state = "finished" if folder.finished else "running" if is_locked(folder.path) else "stopped"
    return {
        "run": folder.name,
        "state": state,
        "updates": f"{latest.get('update', 0):.0f}/{folder.config().get('updates')}",
        "score": latest.get("held_out_return", float("nan")),
        "solved": latest.get("held_out_solved", float("nan")),
    }
