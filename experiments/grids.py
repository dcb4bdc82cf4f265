"""How well `vae=grid` learns three kinds of level, from 512 of each.

python -m experiments.grids runs/grids docs/results/grids.csv
"""

import argparse
import time
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from unittest.mock import patch

import gymnasium
import minigrid
import numpy as np

import dred
from dred.config.jobs import compose
from dred.config.workspace import Workspace
from dred.domains.gridworld.tiles import EMPTY, GOAL, KEY, LOCKED, START, WALL
from dred.generators.interpolation import Interpolator
from dred.generators.vae.base import LevelVAE
from dred.generators.vae.storage import make_vae
from dred.grids.links import links
from dred.grids.text import cropped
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
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    for data in given.data.split(","):
        with without_paths() if data.endswith("no paths") else nullcontext():
            found = row(data.split()[0], given.folder, given.overrides)
        add_row(given.csv, found | {"data": data}, ["data"])
