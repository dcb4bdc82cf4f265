"""What an environment itself says of an episode's success."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dred.support.errors import DredError

VERDICT_KEYS = ("is_success", "success")


def verdict(info: Mapping[str, Any]) -> bool | None:
    """What the `info` of an episode's last step says, or None if it says nothing."""
    for key in VERDICT_KEYS:
        if info.get(key) is not None:
            value = np.asarray(info[key])
            if value.size != 1 or value.dtype.kind not in "biuf":
                raise DredError(f"info[{key!r}] is {info[key]!r:.40}, and should be true or false")
            return None if np.isnan(value).any() else bool(value.item())
    return None
