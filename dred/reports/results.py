"""What a report is made from, and which runs count as seeds of one experiment."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from dred.data.runs import essential
from dred.reports.saved import About
from dred.support.components import flatten
from dred.support.files import fingerprint
from dred.support.types import Array, Config

# Settings that change what is recorded, not what is learned.
_RECORDING = (
    "seed",
    "archive_interval",
    "screenshot_interval",
    "checkpoint_basis",
    "held_out",
    "held_out_interval",
    "held_out_levels",
    "held_out_first",
    "held_out_greedy",
)
_MOST_KEYS = 3


def _empty(*columns: str) -> pd.DataFrame:
    return pd.DataFrame(columns=["method", "xpid", *columns])


@dataclass
class Results:
    """Every table has the columns `method` and `xpid`.

    Attributes:
        scores: a row for each run, `dataset` and `structure`, with `episodes`, `return` and
            `solved`.
        bounds: the same for the random policy and the oracle.
        measures: a row for each run and checkpoint, with its `update` and the steps and `seconds`
            spent until then.
        logs: the runs' `logs.csv`.
        worst, taught: for a method, pictures with captions: of its worst levels, and of those that
            its teacher drew at each checkpoint.
        transcripts: for a language model, its turns on each of the worst levels.
        levels: a row for each run and held-out level, with `solved` and the level's metrics.
        outcomes: the `share` of each run's episodes on a `dataset` that had each `outcome`.
        domains: each method's.
        saved: for runs under other trainers, what each method's first one says of itself. Their
            `logs` are histories along the column `clock`, with `level_` before each feature.
        learning: their mean `return` and `solved` on each `dataset` at each number of `steps`.
    """

    scores: pd.DataFrame
    bounds: pd.DataFrame
    measures: pd.DataFrame
    logs: pd.DataFrame
    worst: dict[str, list[tuple[Array, str]]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    taught: dict[str, list[tuple[Array, str]]] = field(default_factory=dict)
    transcripts: dict[str, dict[str, list[tuple[str, str]]]] = field(default_factory=dict)
    levels: pd.DataFrame = field(default_factory=lambda: _empty("solved"))
    outcomes: pd.DataFrame = field(default_factory=lambda: _empty("dataset", "outcome", "share"))
    domains: dict[str, str] = field(default_factory=dict)
    figure_width: float = 3.25
    saved: dict[str, About] = field(default_factory=dict)
    clock: str = "steps"
    learning: pd.DataFrame = field(default_factory=lambda: _empty("dataset", "steps"))

    @property
    def methods(self) -> list[str]:
        return list(self.saved or self.scores["method"].unique())

    @property
    def suites(self) -> list[str]:
        return list(self.scores["dataset"].unique())


def experiment_labels(configs: dict[str, Config]) -> dict[str, str]:
    """Each run's method, with the settings that set it apart from other runs of that method."""
    settings = {
        name: flatten(
            {key: value for key, value in essential(config).items() if key not in _RECORDING}
        )
        for name, config in configs.items()
    }
    variants: dict[str, dict[str, Config]] = defaultdict(dict)
    for flat in settings.values():
        variants[flat["method"]][fingerprint(flat)] = flat
    labels = {}
    for method, group in variants.items():
        keys = telling_keys(list(group.values()))
        for digest, flat in group.items():
            shown = [f"{key}={flat.get(key)}" for key in keys[:_MOST_KEYS]] + [digest[:6]] * (
                len(keys) > _MOST_KEYS
            )
            labels[digest] = f"{method} ({', '.join(shown)})" if shown else str(method)
    return {name: labels[fingerprint(flat)] for name, flat in settings.items()}


def telling_keys(variants: list[Config], given: Sequence[str] = ()) -> list[str]:
    """Few keys that tell all `variants` apart: those `given`, then names and shallow keys."""
    keys = {key for flat in variants for key in flat}
    chosen = list(given)

    def kinds(used: list[str]) -> int:
        return len({str([flat.get(key) for key in used]) for flat in variants})

    for key in sorted(
        keys, key=lambda key: (key != "preset", not key.endswith(".name"), key.count("."), key)
    ):
        if kinds([*chosen, key]) > kinds(chosen):
            chosen.append(key)
    return chosen
