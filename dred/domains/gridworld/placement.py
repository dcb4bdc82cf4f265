"""Turning layouts into levels: the goal, then each tile rule in order, then the start."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import ConfigDict
from pydantic.dataclasses import dataclass

from dred.domains.gridworld.tiles import EMPTY, GOAL, MOSS, SCHEMA, START
from dred.grids.paths import flood, wall_distances
from dred.support.jit import kernel
from dred.support.random import below, shuffle, uniform
from dred.support.types import Array, Fraction, Natural, Positive

_TILE, _ON, _FAR, _POWER, _DEPTH, _FRACTION, _TEMPERATURE = 0, 1, 2, 3, 4, 5, 7


@dataclass(frozen=True, config=ConfigDict(extra="forbid"))
class TileRule:
    """Put `tile` on a share of the `replaces` cells, favouring those near to or far from the goal.

    A fraction or temperature given as a pair is a range, drawn from once per level.
    """

    tile: Literal["moss", "lava", "wall", "empty"]
    replaces: Literal["empty", "wall", "moss", "lava"]
    prefer: Literal["near", "far"]
    fraction: Fraction | tuple[Fraction, Fraction]
    temperature: Positive | tuple[Positive, Positive] = 1.0
    weighting: Literal["rank", "power"] = "rank"
    sampling_depth: Natural = 3

    def row(self) -> list[float]:
        ranges = [*np.broadcast_to(self.fraction, 2), *np.broadcast_to(self.temperature, 2)]
        tiles = [SCHEMA.tiles[self.tile], SCHEMA.tiles[self.replaces]]
        return [
            *tiles,
            self.prefer == "far",
            self.weighting == "power",
            self.sampling_depth,
            *ranges,
        ]


def place(
    layouts: Array, seeds: Array, rules: Sequence[TileRule], median_start: bool
) -> tuple[Array, Array]:
    """Levels [n, height, width], and which of them had room for both a goal and a start."""
    levels = layouts.copy()
    table = np.array([rule.row() for rule in rules], np.float64).reshape(-1, 9)
    return levels, _place_all(levels, seeds, table, median_start)


@kernel
def _place_all(levels: Array, seeds: Array, rules: Array, median_start: bool) -> Array:
    n, height, width = levels.shape
    placed = np.zeros(n, np.bool_)
    passable, distance = np.empty((height, width), np.bool_), np.empty((height, width), np.int32)
    reached, cells = np.empty(height * width, np.int32), np.empty(height * width, np.int64)
    stream = np.empty(1, np.int64)
    for i in range(n):
        stream[0] = seeds[i]
        level = levels[i]
        count = 0
        for y in range(height):
            for x in range(width):
                cells[count] = y << 16 | x
                count += level[y, x] == EMPTY
        if count < 2:
            continue
        goal = cells[below(stream, count)]
        level[goal >> 16, goal & 0xFFFF] = GOAL
        count = _measure(level, goal, passable, distance, reached)
        for rule in rules:
            on_floor = _is_floor(rule[_ON])
            nearness = (
                distance if on_floor else wall_distances(passable, distance, int(rule[_DEPTH]))
            )
            _apply(level, nearness, rule, stream, cells)
            if _is_floor(rule[_TILE]) != on_floor:
                count = _measure(level, goal, passable, distance, reached)
        if count < 2:
            continue
        # `reached` lists the cells by distance, the goal first.
        first, last = 1, count
        if median_start:
            middle = _at(distance, reached[count // 2]) + _at(distance, reached[(count + 1) // 2])
            while _at(distance, reached[first]) < middle // 2:
                first += 1
            while _at(distance, reached[last - 1]) > middle // 2:
                last -= 1
        start = reached[first + below(stream, last - first)]
        level[start >> 16, start & 0xFFFF] = START
        placed[i] = True
    return placed


@kernel
def _at(grid: Array, cell: int) -> int:
    return int(grid[cell >> 16, cell & 0xFFFF])


@kernel
def _is_floor(tile: float) -> bool:
    return (tile == EMPTY) | (tile == MOSS) | (tile == GOAL)


@kernel
def _measure(level: Array, goal: int, passable: Array, distance: Array, reached: Array) -> int:
    for y in range(level.shape[0]):
        for x in range(level.shape[1]):
            passable[y, x] = _is_floor(level[y, x])
            distance[y, x] = -1
    return flood(passable, goal >> 16, goal & 0xFFFF, distance, reached)


@kernel
def _apply(level: Array, distance: Array, rule: Array, stream: Array, cells: Array) -> None:
    fraction = rule[_FRACTION] + uniform(stream) * (rule[_FRACTION + 1] - rule[_FRACTION])
    temperature = rule[_TEMPERATURE] + uniform(stream) * (
        rule[_TEMPERATURE + 1] - rule[_TEMPERATURE]
    )
    count = farthest = 0
    for y in range(level.shape[0]):
        for x in range(level.shape[1]):
            if level[y, x] == rule[_ON] and distance[y, x] > 0:
                cells[count] = y << 16 | x
                count += 1
                farthest = max(farthest, distance[y, x])
    wanted = int(fraction * count + 1e-9)
    if wanted == 0:
        return
    # A counting sort of the shuffled cells ranks them with ties broken at random.
    shuffle(stream, cells[:count])
    ahead = np.zeros(farthest + 2, np.int64)
    for k in range(count):
        ahead[_at(distance, cells[k]) + 1] += 1
    for d in range(farthest):
        ahead[d + 1] += ahead[d]
    # The least values of exponential noise over weight are a weighted draw without replacement.
    keys = np.empty(count)
    for k in range(count):
        d = _at(distance, cells[k])
        ahead[d] += 1
        if rule[_POWER]:
            cost = 1 / d if rule[_FAR] else float(d)
        else:
            cost = float(count + 1 - ahead[d] if rule[_FAR] else ahead[d])
        noise = -np.log(uniform(stream))
        keys[k] = noise * cost if temperature == 1 else np.log(noise) + np.log(cost) / temperature
    for k in range(count):
        smaller = 0
        for other in range(count):
            smaller += keys[other] < keys[k]
        if smaller < wanted:
            level[cells[k] >> 16, cells[k] & 0xFFFF] = int(rule[_TILE])
