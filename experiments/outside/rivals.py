"""Two curricula for dense rewards that people write by hand. Both follow `dred.Teacher`.

Each level carries a number in its column `drawn_under`, which comes back with its episode.
"""

from copy import deepcopy
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.special import softmax

from dred.core.context import Context
from dred.core.episodes import Episodes
from dred.core.levels import Levels
from dred.core.protocols import Lesson
from dred.support.types import Array, State, Stats

_SAMPLE = 512


class _Rival:
    """What both share. All that one has learned is in the attributes that `learned` names."""

    needs: frozenset[str] = frozenset()
    learned: tuple[str, ...]

    def __init__(self, context: Context):
        self.space: Any = context.domain
        self.rng = context.rng()

    def _sample(self, n: int, rng: Generator) -> Levels:
        raise NotImplementedError

    def ask(self, progress: float) -> Lesson:
        return Lesson()

    def draw(self, n: int) -> Levels:
        return self._sample(n, self.rng)

    def distribution(self) -> tuple[Levels, Array]:
        return self._sample(_SAMPLE, np.random.default_rng(0)), np.full(_SAMPLE, 1 / _SAMPLE)

    def state_dict(self) -> State:
        learned = {name: deepcopy(getattr(self, name)) for name in self.learned}
        return learned | {"rng": self.rng.bit_generator.state}

    def load_state_dict(self, state: State) -> None:
        vars(self).update({name: deepcopy(state[name]) for name in self.learned})
        self.rng.bit_generator.state = state["rng"]


class LPACRL(_Rival):
    """LP-ACRL (2026): a softmax, over a grid, of each cell's gain in mean return in the last stage.

    The grid has about `cells` cells, and a stage has `episodes`. A cell that was not played in a
    stage has gained nothing. So that one setting serves all tasks, `temperature` is a share of the
    range of the cells' latest and previous means.
    """

    learned = ("sums", "counts", "means", "chances")

    def __init__(
        self, context: Context, cells: int = 25, episodes: int = 256, temperature: float = 0.1
    ):
        super().__init__(context)
        self.episodes, self.temperature = episodes, temperature
        axes = len(self.space.bounds[0])
        self.side = round(cells ** (1 / axes))
        self.corners = np.array(list(np.ndindex((self.side,) * axes)))
        count = len(self.corners)
        self.sums, self.counts = np.zeros((2, count))
        self.means, self.chances = np.full(count, np.nan), np.full(count, 1 / count)

    def _sample(self, n: int, rng: Generator) -> Levels:
        cells = rng.choice(len(self.corners), n, p=self.chances)
        points = (self.corners[cells] + rng.random((n, self.corners.shape[1]))) / self.side
        return self.space.from_unit(points).with_info(drawn_under=cells.astype(float))

    def tell(self, episodes: Episodes) -> Stats:
        in_cell = _drawn_under(episodes)[:, None] == np.arange(len(self.corners))
        self.sums += episodes.returns @ in_cell
        self.counts += in_cell.sum(0)
        if self.counts.sum() >= self.episodes:
            means = np.divide(self.sums, self.counts, out=self.means.copy(), where=self.counts > 0)
            span = np.nanmax([means, self.means]) - np.nanmin([means, self.means])
            gains = np.nan_to_num(means - self.means) / (span or 1)
            self.means, self.chances = means, softmax(gains / self.temperature)
            self.sums[:] = self.counts[:] = 0
        return {}


class CommandRange(_Rival):
    """legged_gym's rule (Rudin et al., 2022): commands are uniform up to a top speed.

    That is 1 m/s at first, and rises by 0.5 m/s when the mean return of `episodes` under it passes
    80% of `best_return`.
    """

    learned = ("top", "returns")

    def __init__(self, context: Context, best_return: float, episodes: int = 64):
        super().__init__(context)
        self.best_return, self.episodes = best_return, episodes
        self.slowest, self.fastest = (bound.item() for bound in self.space.bounds)
        self.top, self.returns = 1.0, np.zeros(0)

    def _sample(self, n: int, rng: Generator) -> Levels:
        reach = (self.top - self.slowest) / (self.fastest - self.slowest)
        return self.space.from_unit(reach * rng.random((n, 1))).with_info(drawn_under=self.top)

    def tell(self, episodes: Episodes) -> Stats:
        self.returns = np.append(self.returns, episodes.returns[_drawn_under(episodes) == self.top])
        if len(self.returns) >= self.episodes:
            if self.returns.mean() > 0.8 * self.best_return:
                self.top = min(self.top + 0.5, self.fastest)
            self.returns = np.zeros(0)
        return {"top_speed": self.top}


def _drawn_under(episodes: Episodes) -> Array:
    return np.full(len(episodes), np.nan) if episodes.drawn_under is None else episodes.drawn_under
