"""The sets of levels that a user asks to be tested on."""

from collections.abc import Mapping
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from dred.core.levels import Levels
from dred.core.protocols import Domain, Tabular
from dred.core.spaces import space_of
from dred.data.catalog import Catalog
from dred.data.dataset import Dataset, LooseLevels, table_dataset
from dred.domains.gym.domain import GymDomain
from dred.spaces.base import DataSpace
from dred.support.errors import DredError
from dred.support.messages import warn

Rows: TypeAlias = pd.DataFrame | np.ndarray
Suite: TypeAlias = str | Levels | Rows | Dataset
"""Text is a suite's name, `name[:split]` or a path."""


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


def given_levels(name: str, suite: Levels | Rows | Dataset, domain: Domain) -> Levels:
    """A table counts as its file would: its test rows, or all if it has none."""
    if isinstance(suite, np.ndarray) and name in getattr(domain, "names", ()):
        raise DredError(f"datasets names suites, and {name} is a parameter: pass a DataFrame")
    if isinstance(suite, Rows):
        suite = table_dataset(suite, domain, name)
    if not len(levels := suite if isinstance(suite, Levels) else suite.held_out()):
        raise DredError(f"{name} is empty: there is nothing to test on")
    return levels


def adopt_tables(catalog: Catalog, suites: dict[str, Suite]) -> None:
    """A domain that cannot read a table yet takes from it what it was not told.

    One that can is left alone, since test levels may lie outside its bounds.
    """
    for suite in suites.values():
        is_file = isinstance(suite, str) and Path(suite).expanduser().is_file()
        if isinstance(catalog.domain, Tabular) and (is_file or isinstance(suite, pd.DataFrame)):
            table = Path(str(suite)).expanduser() if is_file else suite
            try:
                catalog.domain.read_levels(table)
            except DredError:
                catalog.domain = catalog.domain.adopt(table)


def domain_suites(catalog: Catalog, suites: dict[str, Suite]) -> dict[str, Levels]:
    """Each suite's levels by its label, for an agent that comes with no run.

    `train` and `test` are the rows of the table that the domain adopted, if there is one.
    """
    space = space_of(catalog.domain)
    adopted = space.adopted if isinstance(space, DataSpace) else None
    own = None if adopted is None else LooseLevels(Path("levels"), adopted)
    found = {}
    for name, suite in suites.items():
        if isinstance(suite, str):
            label = catalog.label(suite, own)
            if label != suite and own is None and isinstance(space, DataSpace):
                warn(
                    f"random levels stand in for {suite}, since this domain has no table: for your "
                    "own rows, pass domain=curriculum.domain, or the table as datasets="
                )
            found[label if name == suite else name] = catalog.levels(suite, own)
        else:
            found[name] = given_levels(name, suite, catalog.domain)
    if isinstance(catalog.domain, GymDomain):
        for levels in found.values():
            catalog.domain.try_out(levels)
    return found
