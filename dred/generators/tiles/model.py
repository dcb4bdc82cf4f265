"""New levels like a tile game's own. `docs/generators.md` says what is given and learned."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import asdict, fields

import numpy as np
import torch
from torch import Tensor, nn

from dred.generators.tiles.pieces import Pieces
from dred.generators.tiles.terrain import Terrain
from dred.grids.census import Census, edges
from dred.grids.symmetry import orientations
from dred.nn.devices import seeded, torch_threads
from dred.support.errors import DredError
from dred.support.messages import progress_bar
from dred.support.types import Array

MOST_CELLS, MOST_PIECES = 64 * 64, 256
STUDIED = 2**20  # cells, in all orientations
_AT_ONCE = 2**14  # cells that a convolution takes
_HELD_OUT, _STEPS, _EVERY, _PATIENCE = 0.1, 6000, 50, 8
_STEPS_A_LEVEL, _CUT = 20, 0.1


class TileModel:
    """Takes a size and the numbers of pieces from a real level, draws terrain, and places those.

    Levels are int32 [n, height, width], with 0 for padding. Nothing is repaired or filtered.
    """

    def __init__(self, census: Census, seed: int = 0):
        self.census, self.seed = census, seed
        is_ground = np.isin((0, *census.terrain), census.ground)
        with seeded(seed):
            self.terrain = Terrain(is_ground, np.isin(census.terrain, census.counted))
            beneath = [census.terrain.index(code) + 1 for code in census.beneath]
            self.pieces = Pieces(is_ground, np.array(beneath or [1]))
        self._nets = nn.ModuleDict({"terrain": self.terrain, "pieces": self.pieces})

    def state_dict(self) -> dict[str, Array]:
        """The roles of the tiles and the weights, as copies."""
        roles = {f"census.{name}": np.array(role) for name, role in asdict(self.census).items()}
        return roles | {name: held.numpy().copy() for name, held in self._nets.state_dict().items()}

    @classmethod
    def from_state(cls, state: Mapping[str, Array]) -> "TileModel":
        """A new model, which makes the same levels as the one whose `state_dict` this is."""
        roles = (np.asarray(state[f"census.{field.name}"]).tolist() for field in fields(Census))
        model = cls(Census(*(tuple(r) if isinstance(r, list) else r for r in roles)))  # type: ignore[arg-type]
        names = model._nets.state_dict()
        model._nets.load_state_dict({name: torch.tensor(state[name]) for name in names})
        model._nets.eval()
        return model

    def _check_size(self, grids: Array) -> None:
        terrain, pieces = self._layers(grids)
        for count, most, what in (
            (terrain[0].size, MOST_CELLS, "cells"),
            ((pieces > 0).sum((1, 2)).max(), MOST_PIECES, "counted or rare tiles"),
        ):
            if count > most:
                raise DredError(
                    f"a level has {count:,} {what}, and the model of tiles takes {most:,}: choose "
                    "el_dred, plr or dred.methods.Frontier(generator=None)"
                )

    def _layers(self, grids: Array) -> tuple[Array, Array]:
        """The terrain and the pieces within the frame, as their networks have them."""
        if self.census.frame:
            grids = np.where(edges(grids), 0, grids)[:, 1:-1, 1:-1]
        tables = np.zeros((2, max(self.census.terrain + self.census.pieces) + 1), np.uint8)
        for table, codes in zip(tables, (self.census.terrain, self.census.pieces), strict=True):
            table[list(codes)] = np.arange(len(codes)) + 1
        tables[0, list(self.census.pieces)] = tables[0, list(self.census.beneath)]
        return tables[0][grids], tables[1][grids]

    def fit(self, grids: Array, symmetries: bool) -> "TileModel":
        """The same levels give the same weights."""

        def turned(grids: Array) -> Array:
            return orientations(grids).reshape(-1, *grids.shape[1:]) if symmetries else grids

        self._check_size(grids)
        rng = np.random.default_rng(self.seed)
        grids = rng.permutation(np.unique(grids, axis=0))[: STUDIED // turned(grids[:1]).size]
        held = int(_HELD_OUT * len(grids))
        splits = [self._layers(turned(g)) for g in (grids[held:], grids[: held or None])]
        with seeded(self.seed), torch_threads(1), torch.enable_grad():
            if len(self.census.terrain) > 1:
                self._fit_terrain([terrain for terrain, _ in splits], rng)
            splits = [(t[p.any((1, 2))], p[p.any((1, 2))]) for t, p in splits]
            if all(len(terrain) for terrain, _ in splits):
                self._fit_pieces(splits, rng)
        return self

    def _fit_terrain(self, splits: list[Array], rng: np.random.Generator) -> None:
        examples = [self.terrain.examples(grids, _sizes(grids)) for grids in splits]

        def loss(net: Terrain, split: int, rng: np.random.Generator) -> Tensor:
            rows = rng.integers(len(examples[split][0]), size=(512, 8192)[split])
            return net.loss(*(torch.from_numpy(part[rows]) for part in examples[split]))

        _train("Learning terrain, at most", self.terrain, loss, len(splits[0]), rng)

    def _fit_pieces(self, splits: list[tuple[Array, Array]], rng: np.random.Generator) -> None:
        def loss(net: Pieces, split: int, rng: np.random.Generator) -> Tensor:
            terrain, pieces = splits[split]
            size = (4096, 32768)[split] // terrain[0].size + 1
            rows = rng.integers(len(terrain), size=min(size, (64, 512)[split]))
            return net.loss(terrain[rows], pieces[rows], rng)

        _train("Learning pieces, at most", self.pieces, loss, len(splits[0][0]), rng)

    @torch.no_grad()
    def sample(self, like: Array, rng: np.random.Generator) -> Array:
        """A new level for each of `like`, with its size and its numbers of pieces."""
        terrain, pieces = self._layers(like)
        with torch_threads(1):
            terrain = self.terrain.sample(terrain, _sizes(terrain), _CUT, rng)
            counts, step = self.pieces.counts(pieces), _AT_ONCE // terrain[0].size
            for part in (slice(start, start + step) for start in range(0, len(like), step)):
                pieces[part] = self.pieces.sample(terrain[part], counts[part], _CUT, rng)
        codes = np.array([0, *self.census.terrain, *self.census.pieces], like.dtype)
        made = codes[np.where(pieces > 0, pieces + len(self.census.terrain), terrain)]
        if not self.census.frame:
            return made
        return np.where(edges(like), like, np.pad(made, ((0, 0), (1, 1), (1, 1))))


def _sizes(grids: Array) -> Array:
    """[n, 2]: each one's height and width."""
    return np.column_stack([grids.any(2).sum(1), grids.any(1).sum(1)])


def _train(
    title: str, net: nn.Module, loss: Callable[..., Tensor], levels: int, rng: np.random.Generator
) -> None:
    """Keeps the running mean of the weights that does best on the levels held out (split 1)."""
    adam = torch.optim.AdamW(net.parameters(), 3e-3, weight_decay=0.1, fused=True)
    mean = deepcopy(net).eval().requires_grad_(False)
    least, best, when = np.inf, deepcopy(net.state_dict()), 0
    steps = min(_STEPS, _EVERY + _STEPS_A_LEVEL * levels)
    with progress_bar(title, steps) as show:
        for step in range(1, steps + 1):
            adam.zero_grad()
            loss(net, 0, rng).backward()
            adam.step()
            for kept, new in zip(mean.parameters(), net.parameters(), strict=True):
                kept.lerp_(new.detach(), max(0.01, 10 / (step + 10)))
            if step % _EVERY == 0:
                found = loss(mean, 1, np.random.default_rng(0)).item()
                if found < least - 1e-4:
                    least, best, when = found, deepcopy(mean.state_dict()), step
                elif step - when >= max(_PATIENCE * _EVERY, when // 3):
                    break
                show(step, f"loss {least:.3f}")
    net.load_state_dict(best)
    net.eval()
