"""States as plain JSON values, which any checkpoint can hold and `torch.load` accepts."""

import base64
import sys
import zlib
from typing import Any

import numpy as np

from dred.support.errors import DredError
from dred.support.types import Array

_KIND = "__kind__"
_COLLECTIONS = {"tuple": tuple, "set": set, "frozenset": frozenset}


def packed(value: Any) -> Any:
    """Each array, and each other thing that JSON lacks, as a dict that names its kind."""
    if isinstance(value, np.ndarray):
        return _packed_array(value)
    if isinstance(value, np.generic):
        is_plain = value.dtype.kind in "biufU"
        return value.item() if is_plain else {_KIND: "scalar", "array": packed(np.array(value))}
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, list):
        return [packed(item) for item in value]
    if isinstance(value, dict):
        if all(type(key) is str and key != _KIND for key in value):
            return {key: packed(item) for key, item in value.items()}
        return {_KIND: "dict", "items": packed([list(pair) for pair in value.items()])}
    for name, kind in _COLLECTIONS.items():
        if isinstance(value, kind):
            return {_KIND: name, "items": packed(list(value))}
    if isinstance(value, bytes):
        return {_KIND: "bytes", "bytes": _text(value)}
    if type(value).__module__.partition(".")[0] == "torch":  # in a user's own generator
        return {_KIND: "tensor", "array": packed(value.detach().cpu().numpy())}
    raise DredError(
        f"a state cannot hold {value!r:.40}, which is a {type(value).__name__}: keep the levels' "
        "columns to numbers, text, arrays, and lists and dicts of those"
    )


def _packed_array(array: Array) -> dict[str, Any]:
    head = {_KIND: "array", "dtype": array.dtype.str, "shape": list(array.shape)}
    if array.dtype != object:
        return head | {"bytes": _text(array.tobytes())}
    items = array.ravel().tolist()
    if set(map(type, items)) != {str}:
        return head | {"items": packed(items)}
    numbers = {text: number for number, text in enumerate(dict.fromkeys(items))}
    index = np.fromiter(map(numbers.get, items), np.int32, len(items))
    return head | {"items": list(numbers), "index": packed(index)}


def _text(raw: bytes) -> str:
    return base64.b64encode(zlib.compress(raw, 1)).decode()


def unpacked(value: Any) -> Any:
    if isinstance(value, list):
        return [unpacked(item) for item in value]
    if not isinstance(value, dict):
        return value.copy() if isinstance(value, np.ndarray) else value
    parts = {key: unpacked(item) for key, item in value.items()}
    raw = (
        zlib.decompress(base64.b64decode(parts["bytes"]))
        if _KIND in parts and "bytes" in parts
        else b""
    )
    match parts.get(_KIND):
        case None:
            return parts
        case "array" if "items" in parts:
            items = np.fromiter(parts["items"], object, len(parts["items"]))
            return items[parts.get("index", slice(None))].reshape(parts["shape"])
        case "array":
            return np.frombuffer(raw, parts["dtype"]).reshape(parts["shape"]).copy()
        case "scalar":
            return parts["array"][()]
        case "dict":
            return dict(parts["items"])
        case "bytes":
            return raw
        case "tensor":  # the generator that held it has loaded torch
            return sys.modules["torch"].from_numpy(parts["array"])
        case kind:
            return _COLLECTIONS[kind](parts["items"])
