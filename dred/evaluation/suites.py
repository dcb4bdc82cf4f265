"""The sets of levels that a user asks to be tested on."""

from collections.abc import Callable, Mapping
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from dred.core.levels import Levels
from dred.core.protocols import Domain, Tabular
from dred.core.spaces import space_of
from dred.data.catalog import Catalog, split_spec
from dred.data.dataset import Dataset, LooseLevels, table_dataset, warn_of_overlap
from dred.domains.gym.domain import GymDomain
from dred.spaces.base import DataSpace, RowSpace
from dred.support.errors import DredError
from dred.support.messages import warn

Rows: TypeAlias = pd.DataFrame | np.ndarray
Suite: TypeAlias = str | Levels | Rows | Dataset
"""Text is a suite's name, `name[:split]` or a path."""
_NO_SPLIT = "since none of your own levels has that split"
_NO_TABLE = (
    "since this domain has no table: for your own rows, pass domain=curriculum.domain, or the "
    "table as datasets="
)


def named_suites(datasets: Any) -> dict[str, Suite]:
    """From one suite, a list of them or a dict by name."""
    if not isinstance(datasets := _as_rows(datasets), Mapping):
        listed = [datasets] if isinstance(datasets, Suite | PathLike) else map(_as_rows, datasets)
        datasets = {_name(suite, number): suite for number, suite in enumerate(listed)}
    if not datasets:
        raise DredError("datasets is empty: name a suite, such as test")
    suites = {name: _as_rows(suite) for name, suite in datasets.items()}
    return {name: one if isinstance(one, Suite) else str(one) for name, one in suites.items()}


def _as_rows(given: Any) -> Any:
    """Seeds, rows of numbers, records or a Series as `Rows`, and anything else as it is."""
    if isinstance(given, pd.Series):
        return given.to_numpy() if given.name is None else given.to_frame()
    if isinstance(given, list | tuple | range) and given:
        if isinstance(given[0], Mapping):
            return pd.DataFrame(given)
        if isinstance(given[0], Real | list | tuple):
            return np.array(given, object)  # or one float would round large whole numbers
    return given


def _name(suite: Any, number: int) -> str:
    if isinstance(suite, Dataset):
        return suite.name
    return f"levels {number}" if isinstance(suite, Levels | Rows) else str(suite)


def suite_levels(
    suites: dict[str, Suite],
    catalog: Catalog,
    named: Callable[[str], tuple[str, Levels]],
    trained: Levels,
) -> dict[str, Levels]:
    """Each suite's levels by its label, after a warning about those that may not be held out.

    A table counts as its file would: its test rows, or else its validation rows, or else all.

    Args:
        named: gives the label and the levels of a suite that is text.
        trained: the levels that the agent learned on, or none if those are unknown.
    """
    found, space = {}, space_of(catalog.domain)
    for name, suite in suites.items():
        label, table = name, None
        if isinstance(suite, str):
            said, levels = named(suite)
            label, is_train = said if name == suite else name, "train" in split_spec(suite)
            table = catalog.find(str(file)) if (file := _file(suite)) else None
            if said != suite and isinstance(space, DataSpace):
                warn(f"random levels stand in for {suite}, {_NO_SPLIT if trained else _NO_TABLE}")
        elif isinstance(suite, Levels):
            levels, is_train = suite, set(suite.column("split", "")) == {"train"}
        else:
            dataset = _dataset(name, suite, catalog.domain)
            levels, is_train = dataset.held_out(), False
            table = None if isinstance(suite, np.ndarray) else dataset
        if not len(levels):
            raise DredError(f"{name} is empty: there is nothing to test on")
        found[label] = levels
        if is_train:
            continue
        if table is not None and not trained and isinstance(space, RowSpace):
            _check_table(label, levels, table)
        else:
            warn_of_overlap(label, levels.ids, trained.ids)
    return found


def _file(suite: Suite) -> Path | None:
    """The file that it names, with or without a split."""
    path = Path(split_spec(suite)[0]).expanduser() if isinstance(suite, str) else None
    return path if path and path.is_file() else None


def _dataset(name: str, suite: Rows | Dataset, domain: Domain) -> Dataset:
    if isinstance(suite, np.ndarray) and name in getattr(domain, "names", ()):
        raise DredError(f"datasets names suites, and {name} is a parameter: pass a DataFrame")
    return suite if isinstance(suite, Dataset) else table_dataset(suite, domain, name)


def _check_table(label: str, scored: Levels, table: Dataset) -> None:
    """Where only the table itself tells what was trained on."""
    if table.count("train") == table.count():
        warn(f"{label} has no test rows, so all are scored, with any that the agent trained on")
    elif table.count("train"):
        warn_of_overlap(label, scored.ids, table.read("train").ids)


def _adopt_tables(catalog: Catalog, suites: dict[str, Suite]) -> None:
    """A domain that cannot read a table yet takes from it what it was not told.

    One that can is left alone, since test levels may lie outside its bounds.
    """
    for suite in suites.values():
        table = suite if isinstance(suite, pd.DataFrame) else _file(suite)
        if isinstance(catalog.domain, Tabular) and table is not None:
            try:
                catalog.domain.read_levels(table)
            except DredError:
                catalog.domain = catalog.domain.adopt(table)


def domain_suites(catalog: Catalog, suites: dict[str, Suite]) -> dict[str, Levels]:
    """Each suite's levels by its label, for an agent that comes with no run.

    `train` and `test` are the rows of the table that the domain adopted, if there is one.
    """
    trained = training_levels(catalog.domain)  # before a table to be scored becomes the domain's
    _adopt_tables(catalog, suites)
    own = _own_levels(catalog.domain)
    found = suite_levels(
        suites, catalog, lambda name: (catalog.label(name, own), catalog.levels(name, own)), trained
    )
    if isinstance(catalog.domain, GymDomain):
        for levels in found.values():
            catalog.domain.try_out(levels)
    return found


def training_levels(domain: Domain) -> Levels:
    """The training rows of the table that it adopted, or none."""
    known = _own_levels(domain)
    return known.read("train") if known and known.count("train") else Levels.none()


def _own_levels(domain: Domain) -> Dataset | None:
    space = space_of(domain)
    if isinstance(space, DataSpace) and space.adopted:
        return LooseLevels(Path("levels"), space.adopted)
    return None
