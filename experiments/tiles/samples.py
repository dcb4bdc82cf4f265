"""How well the model of tiles learns a game, with no `valid` to filter its samples.

python -m experiments.tiles.samples docs/results/tiles.csv crypt,isles,vault model,no_paths 0,1,2
python -m experiments.tiles.samples docs/results/tiles.csv boxoban model 0 --boxoban FOLDER
"""

import argparse
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import cross_val_score

import dred
from dred.generators.tiles import pieces, terrain
from dred.generators.tiles.model import TileModel
from dred.grids.census import Census
from dred.grids.symmetry import orientations
from dred.support.types import Array
from examples.sokoban import solvable
from experiments.rows import add_row
from experiments.tiles.games import GAMES

LEVELS, SAMPLES = 500, 1000


def scattered(grids: Array, census: Census, rng: np.random.Generator) -> Array:
    """Real layouts, with their pieces on random cells of the floor."""
    made = grids.copy()
    for grid in made:
        movable = np.isin(grid, (census.floor, *census.pieces))
        grid[movable] = rng.permutation(grid[movable])
    return made


def auc(space: dred.Tiles, made: Array, real: Array) -> float:
    """Of boosted trees, over five folds. They see each cell, how often each tile has each other
    one at each offset of up to two cells, and the space's features.
    """
    grids = np.concatenate([made[: len(real)], real[: len(made)]])
    hot = (grids[..., None] == np.unique(grids)).astype(np.float32)
    columns = [hot.reshape(len(hot), -1), *space.features(dred.Levels.of(grids)).values()]
    for offset in np.argwhere(np.ones((5, 5)))[:12] - 2:
        pairs = np.einsum("nyxa,nyxb->nab", hot, np.roll(hot, offset, (1, 2)))
        columns.append(pairs.reshape(len(hot), -1))
    is_made = np.arange(len(grids)) < len(grids) // 2
    trees = HistGradientBoostingClassifier(max_iter=60, max_leaf_nodes=8, random_state=0)
    return float(
        cross_val_score(trees, np.column_stack(columns), is_made, scoring="roc_auc").mean()
    )


def _blind(function: Callable[..., Array]) -> Callable[..., Array]:
    return lambda *arguments: 0 * function(*arguments)


def row(game: str, source: str, seed: int, boxoban: Path | None) -> dict[str, object]:
    """For a game of ours, the seed also decides the data."""
    given: list[Any]
    if game == "boxoban":
        assert boxoban is not None, "give --boxoban, a folder with train.txt and valid.txt"
        given, keeps = [boxoban / "train.txt", boxoban / "valid.txt"], solvable
    else:
        rows, keeps = GAMES[game].levels(LEVELS + SAMPLES, seed), GAMES[game].valid
        given = [rows[:LEVELS], rows[LEVELS:]]
    is_sound = game == "boxoban" or GAMES[game].symmetries
    space, rng = dred.Tiles().adopt(given[0]), np.random.default_rng(seed)
    data, real = (space.read_levels(part).data for part in given)
    like, began = data[rng.integers(len(data), size=SAMPLES)], time.process_time()
    if source == "scattered":  # each layout once, or the classifier would know it by heart
        like = data
    with ExitStack() as patches:
        if source == "no_paths":
            for owner, name in ((pieces, "reach"), (terrain.Regions, "seen_from")):
                patches.enter_context(patch.object(owner, name, _blind(getattr(owner, name))))
        model = TileModel(space.census, seed)
        if source not in ("untrained", "scattered"):
            model.fit(data, is_sound and source != "unturned")
        seconds = round(time.process_time() - began)
        made = (
            scattered(like, space.census, rng) if source == "scattered" else model.sample(like, rng)
        )
    levels, known = dred.Levels.of(made), dred.Levels.of(np.concatenate(orientations(data)))
    is_new = ~np.isin(levels.ids, known.ids)
    is_kept = np.array(list(map(keeps, space.items(levels))))
    counts = [[(g == c).sum((1, 2)) for c in space.census.counted] for g in (made, data)]
    seen = set(zip(*counts[1], strict=True))
    return {"game": game, "source": source, "seed": seed, "core_seconds": seconds} | {
        "right_counts": np.mean([numbers in seen for numbers in zip(*counts[0], strict=True)]),
        "new": is_new.mean(),
        "distinct": len(levels.distinct()) / len(levels),
        "keeps_rules": is_kept.mean(),
        "new_and_keeps_rules": (is_new & is_kept).mean(),
        "classifier_auc": auc(space, made, real),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv", type=Path)
    parser.add_argument("games")
    parser.add_argument("sources", help="of model, unturned, no_paths, untrained and scattered")
    parser.add_argument("seeds")
    parser.add_argument("--boxoban", type=Path)
    asked = parser.parse_args()
    for seed in map(int, asked.seeds.split(",")):
        for game in asked.games.split(","):
            for source in asked.sources.split(","):
                add_row(
                    asked.csv, row(game, source, seed, asked.boxoban), ["game", "source", "seed"]
                )
