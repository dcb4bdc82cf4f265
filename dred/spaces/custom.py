"""Levels of any kind that JSON can hold, which a user's own functions make."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

import numpy as np

from dred.core.levels import Levels
from dred.spaces.tasks import Tasks
from dred.support.errors import DredError
from dred.support.types import Array, State

MOST_BYTES, MOST_BYTES_IN_ALL, DEEPEST = 2**16, 2**30, 100
_SIMPLEST_OF, _MOST_ENTRIES = 4, 32
_EXAMPLES, _EXAMPLES_EDITS = 128, 5


class Space:
    """Levels of any kind that JSON can hold, such as programs or graphs.

    A level is stored as JSON of at most 65,536 bytes, nested at most 100 deep. Tuples and NumPy's
    values become lists and plain numbers. Each function, and each trainer, gets a copy of its own.

    Args:
        sample: `sample(rng)` gives a random level. `rng` is a NumPy `Generator`, which should be
            its only source of randomness.
        mutate: `mutate(level, rng)` gives the level after one small edit. Without it, levels
            cannot be edited.
        features: `features(level)` gives a dict of numbers or text that may predict success. By
            default these are a level's own fields, its size, its depth and counts of its text.
    """

    def __init__(
        self,
        sample: Callable[[np.random.Generator], Any],
        mutate: Callable[[Any, np.random.Generator], Any] | None = None,
        features: Callable[[Any], Any] | None = None,
    ):
        for name, given in {"sample": sample, "mutate": mutate, "features": features}.items():
            if not (callable(given) or (given is None and name != "sample")):
                raise DredError(f"a Space's {name} should be a function, and is {given!r:.40}")
        self._sample, self._mutate, self._features = sample, mutate, features or described
        self.name = "a Space" if mutate else "a Space without mutate="
        self.mutate = self._edited if mutate else None  # only then is it `Editable`

    def identity(self) -> State:
        return {"space": "json"}

    def items(self, levels: Levels) -> list[Any]:
        """`levels.data` is uint8 [n, bytes]: each one's JSON, padded with zeros."""
        return [json.loads(row.tobytes().rstrip(b"\0")) for row in levels.data]

    def features(self, levels: Levels) -> dict[str, Any]:
        """What the function gives for each, under no name. `Features` reads that."""
        return {"": list(map(self._features, self.items(levels)))}

    def metrics(self, levels: Levels) -> dict[str, Array]:
        return {"solvable": np.ones(len(levels), bool)}

    def random_levels(self, n: int, rng: np.random.Generator) -> Levels:
        return _levels(_stored(self._sample(rng), "what sample gave") for _ in range(n))

    def simple_levels(self, n: int, rng: np.random.Generator) -> Levels:
        """Each is the shortest of a few random levels."""
        levels = self.random_levels(n * _SIMPLEST_OF, rng)
        sizes = np.count_nonzero(levels.data, axis=1).reshape(n, _SIMPLEST_OF)
        return levels[sizes.argmin(1) + _SIMPLEST_OF * np.arange(n)]

    def examples(self, data: Levels) -> Levels:
        """The data and some new levels, edited if they can be: a few texts may then become many."""
        rng = np.random.default_rng(0)
        made = self.random_levels(_EXAMPLES, rng)
        made = self.mutate(made, _EXAMPLES_EDITS, rng) if self.mutate else made
        return Levels.concatenate([data, made], fill=True) if len(data) else made

    def _edited(self, parents: Levels, edits: int, rng: np.random.Generator) -> Levels:
        assert self._mutate is not None
        texts = []
        for row in parents.data:
            text = row.tobytes().rstrip(b"\0")
            for _ in range(edits):
                text = _stored(self._mutate(json.loads(text), rng), "what mutate gave")
            texts.append(text)
        return _levels(texts)

    def read_levels(self, given: Any) -> Levels:
        """From whatever can hold a list of tasks, with the same rule for their `split`."""
        if isinstance(given, Levels):
            try:
                items = self.items(given)
            except ValueError:
                raise DredError("these Levels are not those of a Space") from None
        else:
            tasks, given = Tasks().extended(given)
            items = tasks.items(given)
        texts = (_stored(item, f"levels[{place}]") for place, item in enumerate(items))
        return _levels(texts).with_info(split=given.column("split", "train"))

    def __getstate__(self) -> bytes:
        """With lambdas too."""
        import cloudpickle

        return bytes(cloudpickle.dumps((self._sample, self._mutate, self._features)))

    def __setstate__(self, state: bytes) -> None:
        import cloudpickle

        Space.__init__(self, *cloudpickle.loads(state))

    def __repr__(self) -> str:
        return f"<{self.name}>"


def _levels(texts: Iterable[bytes]) -> Levels:
    rows = list(texts)
    if len(rows) * (width := max(map(len, rows), default=1)) > MOST_BYTES_IN_ALL:
        raise DredError(
            f"{len(rows):,} levels of up to {width:,} bytes are past the limit of 1 GiB, as each "
            "takes the room of the longest: give fewer, or leave the longest out"
        )
    return Levels.of(np.array(rows, f"S{width}").view(np.uint8).reshape(len(rows), width))


def _stored(level: Any, source: str) -> bytes:
    """The JSON of a level, which has no zero byte."""
    if level is None:
        raise DredError(f"{source} is None, which is no level")
    text = json.dumps(_plain(level, source, 0), ensure_ascii=False, separators=(",", ":"))
    stored = text.encode(errors="surrogatepass")
    if len(stored) > MOST_BYTES:
        raise DredError(
            f"{source} takes {len(stored):,} bytes as JSON, past the limit of {MOST_BYTES:,}"
        )
    return stored


def _plain(value: Any, source: str, depth: int) -> Any:
    """Refuses what would not come back from JSON as it was."""
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biufUO":
        value = value.tolist()
    if value is None or type(value) in (str, int, bool):
        return value
    if type(value) is float and math.isfinite(value):
        return value
    if depth >= DEEPEST:
        fault = f"it is nested over {DEEPEST} deep"
    elif isinstance(value, list | tuple):
        return [_plain(item, source, depth + 1) for item in value]
    elif not isinstance(value, Mapping):
        fault = f"JSON cannot hold the {type(value).__name__} {value!r:.40}"
    elif keys := [key for key in value if not isinstance(key, str)]:
        fault = f"it has the key {keys[0]!r:.40}, and JSON's keys are text"
    else:
        return {key: _plain(item, source, depth + 1) for key, item in value.items()}
    raise DredError(f"{source} cannot be stored: {fault}")


def described(level: Any) -> dict[Any, Any]:
    """The default features. Text, also the level's JSON, is read as a list of tasks' is."""
    if isinstance(level, list):
        is_vector = all(isinstance(item, int | float) for item in level)
        entries = dict(enumerate(level[:_MOST_ENTRIES])) if is_vector else {}
        return _measures(level) | {"json": json.dumps(level)} | entries
    if not isinstance(level, dict):
        return {"": level}  # a dict like the others, as a space may have both trees and bare leaves
    found = {
        key: _measures(value) if isinstance(value, list | dict) else value
        for key, value in islice(level.items(), _MOST_ENTRIES)
    }
    is_flat = not any(isinstance(value, list | dict) for value in level.values())
    return found if is_flat else {"json": json.dumps(level)} | found


def _measures(value: Any) -> dict[str, Any]:
    """Of a list or a dict: its own entries, and the values at any depth within it."""
    leaves = list(_leaves(value, 0))
    found = {"length": len(value), "values": len(leaves)}
    found["depth"] = max((depth for _, depth in leaves), default=1)
    numbers = [leaf for leaf, _ in leaves if type(leaf) in (int, float) and abs(leaf) < 1e300]
    if not numbers:
        return found
    return found | {"mean": sum(numbers) / len(numbers), "largest": max(numbers)}


def _leaves(value: Any, depth: int) -> Iterator[tuple[Any, int]]:
    if isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item, depth + 1)
    else:
        yield value, depth
