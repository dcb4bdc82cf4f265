"""Games that exist only as levels and rules. The model was not developed on the last three."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from dred.support.types import Array

Rng = np.random.Generator


class Game(NamedTuple):
    """`make` draws a grid of characters, which may break the rules that `keeps` checks."""

    make: Callable[[Rng], Array]
    keeps: Callable[[Array], bool]
    symmetries: bool = True

    def valid(self, rows: list[str]) -> bool:
        return self.keeps(np.array(list(map(list, rows))))

    def levels(self, n: int, seed: int) -> list[list[str]]:
        rng, found = np.random.default_rng(seed), list[list[str]]()
        while len(found) < n:
            if self.keeps(grid := self.make(rng)):
                found.append(list(map("".join, grid)))
        return found


def _beside(cells: Array) -> Array:
    return ndimage.binary_dilation(cells) & ~cells


def _reached(grid: Array, start: str, through: str) -> Array:
    return ndimage.binary_propagation(grid == start, mask=np.isin(grid, list(start + through)))


def _put(grid: Array, tile: str, where: Array, rng: Rng) -> Array:
    """On one of the cells `where`, if there is any. Gives that cell, as a mask."""
    chosen = np.zeros(grid.shape, bool)
    if where.any():
        chosen.flat[rng.choice(np.flatnonzero(where))] = True
    grid[chosen] = tile
    return chosen


def make_crypt(rng: Rng) -> Array:
    grid = np.pad(np.full(rng.integers(7, 11, 2), "."), 1, constant_values="#")
    for _ in range(rng.integers(4, 8)):
        view = grid if rng.random() < 0.5 else grid.T
        y, x = rng.integers(2, len(view) - 2), rng.integers(1, view.shape[1] - 1)
        view[y, x : x + rng.integers(2, 6)] = "#"
    for _ in range(rng.integers(1, 4)):
        chest = _put(grid, "C", grid == ".", rng)
        _put(grid, "g", _beside(chest) & (grid == "."), rng)
    for tile in "@>":
        _put(grid, tile, grid == ".", rng)
    return grid


def keeps_crypt(grid: Array) -> bool:
    """One hero `@` and one stair `>`. As many guards `g` as chests `C`, each beside the other.
    The hero can reach the stair and every chest.
    """
    chests, guards = grid == "C", grid == "g"
    counted = (grid == "@").sum() == (grid == ">").sum() == 1 and chests.sum() == guards.sum() > 0
    paired = _beside(chests)[guards].all() and _beside(guards)[chests].all()
    return bool(counted and paired and _reached(grid, "@", ".Cg>")[chests | (grid == ">")].all())


def make_isles(rng: Rng) -> Array:
    heights = ndimage.gaussian_filter(rng.standard_normal((12, 12)), 1.6)
    land = heights > np.quantile(heights, rng.uniform(0.35, 0.55))
    grid = np.select([~land, _beside(~land)], ["~", ":"], '"')
    home = ndimage.binary_propagation(_put(grid, "P", grid == ":", rng), mask=land)
    for _ in range(rng.integers(2, 5)):
        _put(grid, "h", home & (grid == '"'), rng)
    return grid


def keeps_isles(grid: Array) -> bool:
    """Water `~` touches only sand `:` and the one port `P`, never grass `"` or a hut `h`. The port
    is beside water, and two to four huts can all be reached from it over land.
    """
    shore, huts, port = _beside(grid == "~"), grid == "h", grid == "P"
    counted = port.sum() == 1 and 2 <= huts.sum() <= 4
    coasted = np.isin(grid[shore], [":", "P"]).all() and shore[port].all()
    return bool(counted and coasted and _reached(grid, "P", ':"h')[huts].all())


def make_vault(rng: Rng) -> Array:
    grid, trail = np.full((11, 11), "#"), [2 * rng.integers(5, size=2) + 1]
    grid[tuple(trail[0])] = " "
    while trail:  # a maze, by a depth-first walk
        ahead = trail[-1] + 2 * np.array([(0, 1), (1, 0), (0, -1), (-1, 0)])
        if closed := [c for c in ahead if c.min() > 0 and c.max() < 11 and grid[tuple(c)] == "#"]:
            trail.append(closed[rng.integers(len(closed))])
            grid[tuple(trail[-1])] = grid[tuple((trail[-1] + trail[-2]) // 2)] = " "
        else:
            trail.pop()
    for tile in "D@":
        _put(grid, tile, grid == " ", rng)
    before = _reached(grid, "@", " ")
    for tile, side in zip("k***", (before, ~before, ~before, ~before), strict=True):
        _put(grid, tile, side & (grid == " "), rng)
    return grid


def keeps_vault(grid: Array) -> bool:
    """One thief `@`, key `k` and door `D`, and three gems `*`. The key can be reached without the
    door, and each gem only through it.
    """
    counted = [(grid == tile).sum() for tile in "@kD*"] == [1, 1, 1, 3]
    before, after, gems = _reached(grid, "@", " k*"), _reached(grid, "@", " k*D"), grid == "*"
    return bool(counted and before[grid == "k"].all() and (after & ~before)[gems].all())


def make_ledges(rng: Rng) -> Array:
    tops = np.clip(7 + rng.choice([-1, 0, 0, 1], 16).cumsum(), 5, 9)
    grid = np.where(np.arange(10)[:, None] >= tops, "#", "-")
    for y, x in rng.integers((2, 0), (5, 13), (rng.integers(1, 4), 2)):
        grid[y, x : x + rng.integers(2, 5)] = "="
    columns = np.arange(16)
    places = [("P", columns < 3), ("F", columns > 12)]
    places += [(tile, columns >= 0) for tile in "o" * rng.integers(2, 6) + "^" * rng.integers(1, 4)]
    for tile, where in places:
        _put(grid, tile, where & (grid == "-") & _rests(grid), rng)
    return grid


def _rests(grid: Array) -> Array:
    return np.isin(np.pad(grid, ((0, 1), (0, 0)))[1:], ["#", "="])


def keeps_ledges(grid: Array) -> bool:
    """Seen from the side. One player `P` left of one flag `F`. They, coins `o` and spikes `^` rest
    on earth `#` or a ledge `=`, and earth lies on earth down to the bottom.
    """
    player, flag, earth = grid == "P", grid == "F", grid == "#"
    counted = player.sum() == flag.sum() == 1 and player.any(0).argmax() < flag.any(0).argmax()
    is_solid = earth[-1].all() and earth[1:][earth[:-1]].all()
    return bool(counted and is_solid and _rests(grid)[np.isin(grid, list("PFo^"))].all())


def make_warren(rng: Rng) -> Array:
    grid = np.full((11, 13), "%")
    grid[1::2, 1:-1] = grid[1:-1, 1::2] = "."
    gaps = np.argwhere((grid == ".") & (np.indices(grid.shape).sum(0) % 2 == 1))
    for y, x in rng.permutation(gaps)[: rng.integers(10, 30)]:
        grid[y, x] = "%"
        if not _is_looped(grid != "%"):
            grid[y, x] = "."
    near = ndimage.binary_dilation(_put(grid, "C", grid == ".", rng), iterations=2)
    for _ in range(rng.integers(2, 5)):
        _put(grid, "G", (grid == ".") & ~near, rng)
    return grid


def _is_looped(paths: Array) -> bool:
    exits = ndimage.correlate(paths.astype(int), [[0, 1, 0], [1, 0, 1], [0, 1, 0]], mode="constant")
    return bool(ndimage.label(paths)[1] == 1 and (exits[paths] > 1).all())


def keeps_warren(grid: Array) -> bool:
    """All paths are linked, with no dead end. One eater `C`, and two to four ghosts `G`, none of
    which is within two cells of it.
    """
    eater, ghosts = grid == "C", grid == "G"
    is_safe = not ndimage.binary_dilation(eater, iterations=2)[ghosts].any()
    return bool(eater.sum() == 1 and 2 <= ghosts.sum() <= 4 and is_safe and _is_looped(grid != "%"))


def make_forge(rng: Rng) -> Array:
    side = rng.integers(9, 13)
    rock, heat = ndimage.gaussian_filter(rng.standard_normal((2, side, side)), (0, 1, 1.3))
    kinds = [rock > np.quantile(rock, 0.7), heat > np.quantile(heat, 0.78)]
    grid = np.pad(np.select(kinds, ["X", "L"], "_"), 1, constant_values="X")
    _put(grid, "S", grid == "_", rng)
    walked = _reached(grid, "S", "_")
    _put(grid, "E", walked & (grid == "_") & _beside(grid == "X"), rng)
    for _ in range(3):
        _put(grid, "a", walked & (grid == "_") & _beside(grid == "L"), rng)
    return grid


def keeps_forge(grid: Array) -> bool:
    """One smith `S`, one exit `E` beside rock `X`, and three anvils `a` beside lava `L`. The smith
    can reach all of them without crossing rock or lava.
    """
    door, anvils = grid == "E", grid == "a"
    counted = [(grid == tile).sum() for tile in "SEa"] == [1, 1, 3]
    placed = _beside(grid == "X")[door].all() and _beside(grid == "L")[anvils].all()
    return bool(counted and placed and _reached(grid, "S", "_Ea")[door | anvils].all())


GAMES = {
    "crypt": Game(make_crypt, keeps_crypt),
    "isles": Game(make_isles, keeps_isles),
    "vault": Game(make_vault, keeps_vault),
    "ledges": Game(make_ledges, keeps_ledges, symmetries=False),
    "warren": Game(make_warren, keeps_warren),
    "forge": Game(make_forge, keeps_forge),
}
