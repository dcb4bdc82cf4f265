"""Sparing a second fit of the same levels: in this process, and through a file in others."""

import hashlib
from functools import lru_cache
from pathlib import Path

import numpy as np

from dred.generators.tiles.model import TileModel
from dred.grids import census
from dred.nn.checkpoints import load_state, save_state
from dred.support.errors import DredError, first_line
from dred.support.files import checksum, fingerprint, locked
from dred.support.types import Array

_CODE = (Path(__file__).parent, Path(census.__file__).parent)
"""The folders whose code decides what a fit gives, and what its weights mean."""


def fitted(grids: Array, symmetries: bool, folder: Path | None = None) -> TileModel:
    """The model of these levels. It is kept in `folder`, under a hash of them and of the code."""
    levels = (grids.tobytes(), grids.shape, symmetries)
    if folder is None:
        return _fitted(*levels)
    code = [checksum(file) for home in _CODE for file in sorted(home.glob("*.py"))]
    digest = fingerprint([code, hashlib.sha256(levels[0]).hexdigest(), *levels[1:]])
    path = folder / f"tiles-{digest[:16]}.tar"
    if not path.exists():
        with locked(path):
            if not path.exists():
                save_state(path, {"tiles": _fitted(*levels).state_dict()})
    try:
        return TileModel.from_state(load_state(path)["tiles"])
    except (KeyError, RuntimeError, TypeError, ValueError) as error:
        raise DredError(f"{path} is no model of tiles ({first_line(error)}): delete it") from error


@lru_cache(maxsize=4)
def _fitted(cells: bytes, shape: tuple[int, ...], symmetries: bool) -> TileModel:
    grids = np.frombuffer(cells, np.int32).reshape(shape)
    return TileModel(census.Census.of(grids)).fit(grids, symmetries)
