"""Whether a saved state is that of some curriculum."""

import numpy as np

from dred.core.spaces import Identified
from dred.curriculum.data import Data
from dred.spaces.features import Features
from dred.spaces.kinds import has_grown, kind_of
from dred.spaces.parameters import Parameters
from dred.support.components import differences
from dred.support.errors import DredError
from dred.support.messages import warn
from dred.support.types import State

_PROBED = 8


def identity(
    method: str, data: Data, features: Features, solved_at: float | None, count: int
) -> State:
    """What decides the meaning of all that was learned about the first `count` levels."""
    domain = data.domain
    known = domain.identity() if isinstance(domain, Identified) else {"domain": domain.name}
    return {"method": method, **known, "solved_at": solved_at, "features": features.identity(count)}


def check_identity(then: State, now: State) -> None:
    """Parameters may have grown since."""
    if then.get("space") == now.get("space") == Parameters.name:
        old, new = then["parameters"], now["parameters"]
        shared = (name for name in old if name in new)
        grown = [n for n in shared if has_grown(kind_of(n, old[n]), kind_of(n, new[n]))]
        then = then | {"parameters": old | {name: new[name] for name in grown}}
    if then["method"] != now["method"]:
        raise DredError(
            f"that state differs in method: it was saved under {then['method']}, and this "
            f'curriculum has {now["method"]}. Make one with method="{then["method"]}" to open it'
        )
    other_kind = "space" in then and "space" in now and then["space"] != now["space"]
    if changed := differences(then, now, ["space"] if other_kind else None):
        raise DredError(f"that is the state of a curriculum that differs in {changed}")


def check_levels(count: int, fingerprint: str, data: Data, can_grow: bool) -> None:
    if count > data.count or (count < data.count and not can_grow):
        raise DredError(f"that state is of {count:,} levels, and there are {data.count:,} here")
    if fingerprint != data.fingerprint(count):
        raise DredError(
            "that is the state of a curriculum with other levels: they have changed, or are in "
            "another order"
        )


def probe(data: Data, features: Features, count: int) -> list[float]:
    """A function of features cannot be compared, but what it gives for the first levels can."""
    first = data.levels[: min(_PROBED, int(data.positions.searchsorted(count)))]
    if not (features.is_function and len(first)):
        return []
    numbers = (c for c in features(first).values() if c.dtype != object)
    return np.nan_to_num(np.concatenate([[], *numbers])[: _PROBED**2]).tolist()


def check_probe(then: list[float], now: list[float]) -> None:
    """Only a warning, since a function may be noisy, or round otherwise on another device."""
    if then and (len(then) != len(now) or not np.allclose(then, now, 1e-2, 1e-2 * np.std(then))):
        warn("features= gives other values than when that state was saved")
