"""Small Sokoban levels with two boxes, made by playing backwards from the solution.

python -m experiments.tiles.rooms examples/data
"""

import sys
from pathlib import Path

import numpy as np

SIDE, BOXES, DIGS, PULLS = 8, 2, 9, 60
MOVES = (-SIDE, 1, SIDE, -1)
FILES = {"sokoban": 64, "sokoban_validation": 256, "sokoban_test": 512}


def room(rng: np.random.Generator) -> list[int]:
    """The cells that a random walk digs out with a brush of two by two."""
    dug, place = np.zeros((SIDE, SIDE), bool), rng.integers(1, SIDE - 2, 2)
    for _ in range(DIGS):
        dug[place[0] : place[0] + 2, place[1] : place[1] + 2] = True
        axis = rng.integers(2)
        place[axis] = np.clip(place[axis] + rng.choice([-2, -1, 1, 2]), 1, SIDE - 3)
    return np.flatnonzero(dug).tolist()


def level(rng: np.random.Generator) -> tuple[str, ...] | None:
    """None if a box or the player ends on a target."""
    floor = room(rng)
    player, *targets = rng.choice(floor, BOXES + 1, replace=False).tolist()
    boxes = set(targets)
    for move in rng.choice(MOVES, PULLS).tolist():
        if player + move in floor and player + move not in boxes:
            if player - move in boxes:
                boxes = boxes - {player - move} | {player}
            player += move
    if {player, *boxes} & set(targets):
        return None
    cells = np.full(SIDE**2, "#")
    cells[floor], cells[targets], cells[list(boxes)], cells[player] = " .$@"
    return tuple(map("".join, cells.reshape(SIDE, SIDE)))


def levels(n: int) -> list[list[str]]:
    """The first `n` of one endless list, in which none comes twice."""
    rng, found = np.random.default_rng(0), dict[tuple[str, ...], None]()
    while len(found) < n:
        if rows := level(rng):
            found[rows] = None
    return list(map(list, found))


if __name__ == "__main__":
    made = iter(levels(sum(FILES.values())))
    for name, size in FILES.items():
        blocks = ("\n".join([f"; {number}", *next(made), ""]) for number in range(size))
        Path(sys.argv[1], f"{name}.txt").write_text("\n".join(blocks))
