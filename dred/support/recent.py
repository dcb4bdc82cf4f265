"""A mapping that forgets its oldest entries."""

from collections.abc import Iterable
from typing import Generic, TypeVar

T = TypeVar("T")


class Recent(Generic[T]):
    """Holds at least the last `size` keys put in, and about twice that at most."""

    def __init__(self, size: int):
        self.size = size
        self.newer: dict[int, T] = {}
        self.older: dict[int, T] = {}

    def update(self, pairs: Iterable[tuple[int, T]]) -> None:
        if len(self.newer) >= self.size:
            self.older, self.newer = self.newer, {}
        self.newer.update(pairs)

    def get(self, key: int) -> T | None:
        return self.newer.get(key, self.older.get(key))
