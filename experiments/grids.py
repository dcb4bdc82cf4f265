"""How well `vae=grid` learns three kinds of level, and it and `vae=tiles` a fourth, from 512 each.

python -m experiments.grids runs/grids docs/results/grids.csv
python -m experiments.grids runs/grids docs/results/corner_rooms.csv --corner-rooms
"""

import argparse
import time
from contextlib import AbstractContextManager, nullcontext
from itertools import product
from pathlib import Path
from unittest.mock import patch

import gymnasium
import minigrid
import numpy as np
from scipy import ndimage

import dred
from dred.config.jobs import compose
from dred.config.workspace import Workspace
from dred.domains.gridworld.tiles import EMPTY, GOAL, KEY, LOCKED, START, WALL
from dred.generators.interpolation import Interpolator
from dred.generators.vae.base import LevelVAE
from dred.generators.vae.storage import make_vae
from dred.grids.links import links
from dred.grids.text import cropped
from dred.support.types import Array
from experiments.rows import add_row

ENVS = {"DoorKey": "MiniGrid-DoorKey-8x8-v0", "MultiRoom": "MiniGrid-MultiRoom-N4-S5-v0"}
SAMPLES = 1024


def minigrid_levels(name: str, n: int) -> dred.Levels:
    """The layouts of `minigrid`'s first seeds. A door that is not locked becomes a gap."""
    gymnasium.register_envs(minigrid)
    env, grids = gymnasium.make(name).unwrapped, []
    assert isinstance(env, minigrid.minigrid_env.MiniGridEnv)
    for seed in range(n):
        env.reset(seed=seed)
        kind, _, state = env.grid.encode().transpose(2, 1, 0)
        found = [kind == 2, kind == 5, (kind == 4) & (state == 2), kind == 8]
        grid = np.select(found, [WALL, KEY, LOCKED, GOAL], EMPTY).astype(np.uint8)
        grid[tuple(env.agent_pos)[::-1]] = START
        grid[[0, -1]] = grid[:, [0, -1]] = WALL
        grids.append(grid)
    return dred.Levels.of(np.stack(grids))


def corner_rooms(n: int, rng: np.random.Generator) -> dred.Levels:
    """11 by 11: the goal in a locked corner room of 3 to 5 cells a side, and pillars outside."""
    grids = np.full((n, 9, 9), EMPTY, np.uint8)
    for grid in grids:
        height, width = rng.integers(3, 6, 2)
        grid[height, : width + 1] = grid[: height + 1, width] = WALL
        doors = [*((height, x) for x in range(width)), *((y, width) for y in range(height))]
        grid[doors[rng.integers(len(doors))]] = LOCKED
        grid[rng.integers(height), rng.integers(width)] = GOAL
        y, x = np.indices(grid.shape)
        clear = np.argwhere((y > height + 1) | (x > width + 1))  # so that no pillar bars the door
        things = [START, KEY, *[WALL] * rng.integers(2, 6)]
        grid[*rng.choice(clear, len(things), replace=False).T] = things
        grid[:] = np.rot90(grid, int(rng.integers(4))).copy()
    levels = dred.Levels.of(np.pad(grids, ((0, 0), (1, 1), (1, 1)), constant_values=WALL))
    is_valid = dred.KeyDoor().metrics(levels)["needs_key"] > 0
    return levels[is_valid]


def has_corner_room(level: Array) -> bool:
    """Whether the door shuts the goal in a bare rectangle of that size, in a corner."""
    regions = ndimage.label(~np.isin(level, (WALL, LOCKED)))[0]
    room = np.argwhere(regions == regions[level == GOAL])
    first, last = room.min(0), room.max(0)
    sides, in_corner = last - first + 1, (first == 1) | (last == np.array(level.shape) - 2)
    return bool(len(room) == sides.prod() and in_corner.all() and set(sides) <= {3, 4, 5})


def corner_row(vae: str, seed: int, folder: Path) -> dict[str, object]:
    """A valid level has one of each object, needs its key, and has such a room."""
    domain, path = dred.KeyDoor(), folder / "corner_rooms.txt"
    path.write_text(domain.format(corner_rooms(600, np.random.default_rng(0))[:512]))
    words = [f"vae={vae}", f"vae.training.seed={seed}", f"dataset.path={path}"]
    job = compose("pretrain", words, domain="key_door", pretrained_root=folder, threads=1)
    parts = Workspace(job.config)
    parts.pretrain(overwrite=True)
    assert parts.vae is not None
    made = Interpolator(parts.vae, parts.train_levels).generate(SAMPLES, np.random.default_rng(0))
    needs_key = domain.metrics(made)["needs_key"] > 0
    return {
        "vae": vae,
        "seed": seed,
        "valid": np.mean(needs_key & list(map(has_corner_room, made.data))),
        "needs_key": needs_key.mean(),
        "new": 1 - np.isin(made.ids, parts.train_levels.ids).mean(),
    }


def judged(model: LevelVAE, real: dred.Levels) -> dict[str, float]:
    """Shares of raw samples. A valid one has one of each object that the data has."""
    domain, made = (
        dred.KeyDoor(),
        Interpolator(model, real).generate(SAMPLES, np.random.default_rng(0)),
    )
    counts = [(made.data == c).sum((1, 2)) == (real.data[0] == c).sum() for c in (KEY, LOCKED)]
    valid = np.all(counts, 0) & [domain.fault(cropped(level)) is None for level in made.data]
    metrics = domain.metrics(made[valid]) if valid.any() else {}
    shares = {name: np.sum(metrics.get(name, 0)) / SAMPLES for name in ("solvable", "needs_key")}
    return shares | {"new": 1 - np.isin(made.ids, real.ids).mean()}


def without_paths() -> AbstractContextManager[object]:
    """The model's features of paths and chokepoints are all zero."""
    return patch("dred.generators.vae.autoregressive.links", lambda *given: 0 * links(*given))


def row(data: str, folder: Path, overrides: list[str]) -> dict[str, object]:
    if data in ENVS:
        path = folder / f"{data}.txt"
        path.write_text(dred.KeyDoor().format(minigrid_levels(ENVS[data], 512)))
        overrides = [*overrides, f"dataset.path={path}"]
    job = compose("pretrain", overrides, domain="key_door", pretrained_root=folder, threads=1)
    parts = Workspace(job.config)
    real, began = parts.train_levels, time.process_time()
    parts.pretrain(overwrite=True)
    found = {"data": data, "levels": len(real), "core_seconds": time.process_time() - began}
    blank = make_vae(job.config["vae"], parts.domain, "torch")
    found["untrained"] = judged(blank, real)["solvable"]
    blank.study(real.data, turned=False)
    found["counted_only"] = judged(blank, real)["solvable"]
    found["data_needs_key"] = parts.domain.metrics(real)["needs_key"].mean()
    assert parts.vae is not None
    return found | judged(parts.vae, real)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("csv", type=Path)
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("--data", default=",".join(["keys", "keys with no paths", *ENVS]))
    parser.add_argument("--corner-rooms", action="store_true", help="compare the two models")
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    if given.corner_rooms:
        for seed, vae in product(range(2), ("tiles", "grid")):
            add_row(given.csv, corner_row(vae, seed, given.folder), ["vae", "seed"])
    else:
        for data in given.data.split(","):
            with without_paths() if data.endswith("no paths") else nullcontext():
                found = row(data.split()[0], given.folder, ["vae=grid", *given.overrides])
            add_row(given.csv, found | {"data": data}, ["data"])
