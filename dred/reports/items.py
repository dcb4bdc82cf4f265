"""One of a user's own levels as a picture or as text."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from dred.support.types import Array

_PIXELS, _MOST_NUMBERS = 96, 64


def as_array(item: Any) -> Array | None:
    """None unless it is several numbers in a regular shape."""
    if not isinstance(item, np.ndarray | list | tuple):
        return None
    try:
        array = np.asarray(item)
    except (ValueError, TypeError, RuntimeError):  # it is ragged, or holds tensors out of reach
        return None
    return array if array.dtype.kind in "biuf" and array.size > 1 else None


def is_image(array: Array) -> bool:
    return array.ndim == 2 or (array.ndim == 3 and array.shape[2] == 3)


def image_of(array: Array, low: float, high: float) -> Array:
    """RGB, of about one size whatever the array's."""
    from matplotlib import colormaps  # which a trainer would otherwise not load

    shades = np.nan_to_num((array - low) / (high - low or 1)).clip(0, 1)
    colours = shades if array.ndim == 3 else colormaps["viridis"](shades)[..., :3]
    zoom, stride = max(1, _PIXELS // max(array.shape[:2])), max(1, max(array.shape) // _PIXELS)
    return (255 * colours[::stride, ::stride]).astype(np.uint8).repeat(zoom, 0).repeat(zoom, 1)


def json_of(item: Any) -> str:
    return item if isinstance(item, str) else json.dumps(item, ensure_ascii=False)


def text_of(item: Any) -> str:
    """A row's prompt or else its longest text, and a conversation's last turn."""
    if (array := as_array(item)) is not None:
        return np.array2string(array, max_line_width=2**16, precision=3, threshold=_MOST_NUMBERS)
    item = item.tolist() if isinstance(item, np.ndarray) else item
    if isinstance(item, Mapping) and item:
        named = [item[key] for key in ("prompt", "content") if key in item]
        return max(map(text_of, named or item.values()), key=len)
    if isinstance(item, list | tuple) and item:
        if isinstance(item[-1], Mapping):
            return text_of(item[-1])
        if all(isinstance(row, str) for row in item):
            return "\n".join(item)
    return str(item)
