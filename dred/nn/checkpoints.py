"""State files that load without running code."""

import io
import pickle
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import torch

from dred.support.errors import DredError, first_line
from dred.support.files import atomic, check_version
from dred.support.types import State

FORMAT_VERSION = 2
_ARRAY, _STRINGS = "__array__", "__strings__"


def save_state(path: Path, state: State) -> None:
    buffer = io.BytesIO()
    torch.save(_pack({"format_version": FORMAT_VERSION, **state}), buffer)
    with atomic(path) as scratch:
        scratch.write_bytes(buffer.getbuffer())


def load_state(path: Path) -> State:
    if not path.is_file():
        raise DredError(f"{path} does not exist")
    try:
        with zipfile.ZipFile(path) as archive:  # torch does not verify the archive's checksums
            if (bad := archive.testzip()) is not None:
                raise DredError(f"{path} is damaged: {bad} fails its checksum")
        state = _unpack(torch.load(path, map_location="cpu", weights_only=True))
    except pickle.UnpicklingError as error:
        raise DredError(f"{path} is refused: it holds more than tensors and plain data") from error
    except (zipfile.BadZipFile, RuntimeError, OSError, EOFError, ValueError, KeyError) as error:
        raise DredError(f"{path} is damaged: {first_line(error)}") from error
    check_version(
        path, state.get("format_version") if isinstance(state, dict) else None, FORMAT_VERSION
    )
    return dict(state)


def holds(path: Path, key: str) -> bool:
    """Whether `path` is a state file that has `key`."""
    try:
        return key in load_state(path)
    except DredError:
        return False


def _pack(value: Any) -> Any:
    """NumPy arrays as tagged tensors, which `weights_only` loading allows."""
    if isinstance(value, dict):
        return {key: _pack(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_pack(item) for item in value]
    if isinstance(value, np.ndarray) and value.dtype.kind in "OU":
        names, index = np.unique(value.astype(str), return_inverse=True)
        return {_STRINGS: names.tolist(), "index": torch.from_numpy(index)}
    if isinstance(value, np.ndarray):
        return {_ARRAY: torch.from_numpy(value.copy())}
    return value.item() if isinstance(value, np.generic) else value


def _unpack(value: Any) -> Any:
    if isinstance(value, list):
        return [_unpack(item) for item in value]
    if not isinstance(value, dict):
        return value
    if _STRINGS in value:
        return np.array(value[_STRINGS], object)[value["index"].numpy()]
    return value[_ARRAY].numpy() if _ARRAY in value else {k: _unpack(v) for k, v in value.items()}
