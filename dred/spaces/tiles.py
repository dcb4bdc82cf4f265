"""Levels that are rows of characters, as a tile game keeps them in a text file."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from dred.core.levels import Levels
from dred.data.tile_levels import read_tiles, rows_of, text_levels
from dred.grids.level_files import Form, Rows
from dred.spaces.base import DataSpace
from dred.spaces.sieve import Draw, Pool, Sieve
from dred.support.components import checked, locate
from dred.support.errors import DredError, first_line
from dred.support.messages import warn
from dred.support.types import Array, State

if TYPE_CHECKING:  # these load Numba, so they are imported when first used
    from dred.core.protocols import LevelGenerator
    from dred.generators.tiles.model import TileModel
    from dred.grids.census import Census

_CHECKED, _MOST_PAIRED = 16, 6


class Tiles(DataSpace):
    """Levels are int32 [n, height, width] of Unicode code points. An item is a list of its rows.

    The characters, the sizes and the numbers of pieces come from the levels that it is given.

    Your own levels are always kept. If `valid` raises on them, dred stops; if on a new level, that
    one is left out with a warning. If it accepts under 5 of 1,000 levels of some kind, dred warns
    and lets your own levels stand in, and `dred.sample` stops.

    The model learns from at most a million cells, in levels of up to 4,096 cells and 256 pieces.
    For larger ones, choose `el_dred` or `Frontier(generator=None)`.

    Args:
        valid: `valid(rows)` says whether a new level may be played. It may be `module.function`.
        symmetries: whether a level that is turned or mirrored is as good a level.
    """

    name, rearranges = "tiles", True

    def __init__(self, valid: Callable[[Rows], Any] | str | None = None, symmetries: bool = False):
        if not (
            valid is None or callable(valid) or (isinstance(valid, str) and "." in valid[1:-1])
        ):
            raise DredError(f"valid is {valid!r:.40}, and should be a function of a level's rows")
        self.valid, self.symmetries = valid, checked(symmetries, bool, "symmetries")
        self._form = Form()
        self._training: Levels | None = None
        self._model: TileModel | None = None

    def adopt(self, table: Any, extend: bool = False) -> Tiles:
        """This space, for the levels of a file, a folder, a list or `Levels`."""
        if isinstance(table, Levels):
            return self.holding(table)
        levels, form = read_tiles(table)
        space = self.holding(levels)
        space._form = form
        return space

    @property
    def is_whole(self) -> bool:
        return self.adopted is not None

    def _fitted(self, training: Levels) -> Tiles:
        space = Tiles(self.valid, self.symmetries)
        # Without the padding that larger held-out levels bring.
        height, width = np.argwhere(training.data.any(0)).max(0) + 1
        space._training = Levels(training.data[:, :height, :width], training.ids)
        space._form = self._form
        return space

    def extended(self, levels: Levels) -> Tiles:
        """It keeps its model, which takes minutes to fit, and draws like the new levels too."""
        space = super().extended(levels)
        space._model = self._model
        return space

    def read_levels(self, table: Any) -> Levels:
        return read_tiles(table)[0]

    def parse(self, text: str, source: str = "text") -> Levels:
        return text_levels(text, source)[0]

    def format(self, levels: Levels) -> str:
        """In the form of the file that was adopted."""
        return self._form.write(self.items(levels))

    def to_frame(self, levels: Levels) -> Any:
        raise DredError("tile levels are written as text: end the file's name in .txt")

    def check(self, levels: Levels, source: object = "levels") -> None:
        if levels.data.dtype != np.int32 or levels.data.ndim != 3:
            raise DredError(f"{source}: these are not tile levels: give their file or their rows")

    def identity(self) -> State:
        return {"space": self.name}

    def settings(self) -> State:
        return {"valid": self.valid, "symmetries": self.symmetries}

    def items(self, levels: Levels) -> list[Rows]:
        return list(map(rows_of, levels.data))

    @property
    def _data(self) -> Array:
        if self._training is None:
            raise DredError(
                "new tile levels are made from your own: give levels=, datasets= or dataset.path="
            )
        return self._training.data

    @cached_property
    def census(self) -> Census:
        """The roles that were counted in the training levels."""
        from dred.grids.census import Census

        return Census.of(self._data)

    @cached_property
    def _characters(self) -> list[int]:
        return [] if self.adopted is None else np.setdiff1d(self._data, 0).tolist()

    def _counts(self, grids: Array) -> dict[str, Array]:
        counts = {f"count {chr(c)!r}": (grids == c).sum((1, 2)) for c in self._characters}
        return {"height": grids.any(2).sum(1), "width": grids.any(1).sum(1)} | counts

    def metrics(self, levels: Levels) -> dict[str, Array]:
        """All count as solvable: the user's own are trusted, and new ones have passed `valid`."""
        return self._counts(levels.data) | {"solvable": np.ones(len(levels), bool)}

    def features(self, levels: Levels) -> dict[str, Array]:
        """The size, each tile's number, and the mean steps between each two kinds of piece."""
        from dred.grids.reach import mean_steps

        grids, found = levels.data, self._counts(levels.data)
        if self.adopted is not None and len(levels):
            ground = np.isin(grids, self.census.ground)
            for one, other in combinations(sorted(self.census.pieces[:_MOST_PAIRED]), 2):
                name = f"steps {chr(one)!r} to {chr(other)!r}"
                found[name] = mean_steps(grids == one, grids == other, ground)
        return found

    def render(self, level: Array) -> Array:
        from dred.grids.pictures import draw_tiles

        return draw_tiles(level, None if self.adopted is None else self.census)

    @cached_property
    def _sieve(self) -> Sieve:
        """Made after trying `valid` on some of the user's own levels, where it must not raise."""
        valid = locate(self.valid) if isinstance(self.valid, str) else self.valid

        def accepts(level: Array) -> bool:
            rows = rows_of(level)
            try:
                verdict = valid is None or valid(rows.copy())
                if isinstance(verdict, tuple) and verdict and isinstance(verdict[0], bool):
                    raise TypeError(f"it gave {verdict!r:.40}, and should give one true or false")
                return bool(verdict)
            except Exception as error:
                problem = f"{type(error).__name__} ({first_line(error)})"
                raise DredError(f"`valid` raised {problem} on the level {rows!r:.300}") from error

        tried = self._data[:: -(-len(self._data) // _CHECKED)]
        if rejected := len(tried) - sum(map(accepts, tried)):
            warn(f"`valid` rejects {rejected} of {len(tried)} of your own levels, which are kept")
        return Sieve(accepts, self._data)

    def check_made(self, advice: str = "") -> None:
        """Refuse what was made so far, if `valid` rejected so much that other levels stood in."""
        for fault in filter(None, self._sieve.faults.values()):
            raise DredError(fault + advice)

    def _new(self, source: str, draw: Draw, n: int, rng: np.random.Generator) -> Levels:
        return Levels.of(self._sieve.new(source, draw, n, rng))

    def random_levels(self, n: int, rng: np.random.Generator) -> Levels:
        """The user's levels, shuffled, with anything from none to all of their walls."""
        from dred.grids.rearranging import shuffled

        def draw(grids: Array, rng: np.random.Generator) -> Array:
            return shuffled(grids, self.census, rng.random((len(grids), 1, 1)), rng)

        return self._new("random levels", draw, n, rng)

    def simple_levels(self, n: int, rng: np.random.Generator) -> Levels:
        """A level's pieces, at random on bare floor."""
        from dred.grids.rearranging import shuffled

        return self._new("simple levels", lambda of, rng: shuffled(of, self.census, 0, rng), n, rng)

    def mutate(self, parents: Levels, edits: int, rng: np.random.Generator) -> Levels:
        from dred.grids.rearranging import edited

        def draw(grids: Array, rng: np.random.Generator) -> Array:
            return edited(grids, self.census, edits, rng)

        return Levels.of(
            self._sieve.children(f"levels with {edits} edits", draw, parents.data, rng)
        )

    def turned_levels(self, n: int, rng: np.random.Generator) -> Levels:
        from dred.grids.symmetry import orientations

        if not self.symmetries:
            raise DredError(
                "tile levels are turned only if that is sound: say Tiles(symmetries=True)"
            )

        def draw(grids: Array, rng: np.random.Generator) -> Array:
            return orientations(grids)[rng.integers(8, size=len(grids)), np.arange(len(grids))]

        return self._new("turned levels", draw, n, rng)

    def fit_generator(self, levels: Levels, folder: Path | None = None) -> LevelGenerator:
        from dred.generators.tiles.storage import fitted

        if self._training is None or not np.array_equal(levels.ids, self._training.ids):
            space = self.holding(levels.with_info(split="train"))
            if self._training is not None and np.isin(levels.ids, self._training.ids).all():
                space._model = self._model  # some were removed, and a fit takes minutes
            return space.fit_generator(levels, folder)
        if self._model is None:
            self._sieve  # noqa: B018  a broken `valid` is found before the minutes of fitting
            self._model = model = fitted(self._data, self.symmetries, folder)
            like = np.resize(self._data, (_CHECKED * 4, *self._data.shape[1:]))
            tried = Levels.of(model.sample(like, np.random.default_rng(0)))
            if (copies := np.isin(tried.ids, levels.ids).mean()) > 0.5:
                warn(
                    f"{copies:.0%} of the model's levels are copies: give it more than "
                    f"{len(levels)}"
                )
        return Pool(self._model, self._generated)

    def _generated(self, model: TileModel, n: int, rng: np.random.Generator) -> Levels:
        known = (0, model.census.frame, *model.census.terrain, *model.census.pieces)

        def draw(like: Array, rng: np.random.Generator) -> Array:
            like = like[np.isin(like, known).all((1, 2))]  # added levels may have other tiles
            made = model.sample(like, rng) if len(like) else like
            return made[~self.census.leaks(made)]

        return self._new("generated levels", draw, n, rng)

    def __getstate__(self) -> bytes:
        """With a lambda too, and without what can be worked out again."""
        import cloudpickle

        kept = {key: held for key, held in vars(self).items() if key not in ("_sieve", "_model")}
        return bytes(cloudpickle.dumps(kept))

    def __setstate__(self, state: bytes) -> None:
        import cloudpickle

        vars(self).update(cloudpickle.loads(state), _model=None)

    def __repr__(self) -> str:
        if self.adopted is None:
            return "<Tiles: no levels yet>"
        return f"<Tiles: {len(self._data):,} levels; {self.census}>"
