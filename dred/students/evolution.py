"""A student that learns by evolution strategies (Salimans et al., 2017)."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from scipy.stats import rankdata

from dred.core.episodes import Episodes
from dred.core.levels import Levels
from dred.core.playing import play_out
from dred.core.protocols import Domain, LevelSource, Policy
from dred.nn.recurrent import as_array
from dred.students.policy import load_into
from dred.support.errors import DredError
from dred.support.random import draw_seeds
from dred.support.types import Array, Count, Positive, State, Stats


@dataclass(frozen=True)
class TanhPolicy:
    """Layers of `widths`, with tanh after each. Episode i plays with row i of `weights`.

    A row's memory is that number.
    """

    widths: tuple[int, ...]
    weights: Array
    agents: int

    def initial_memory(self, rows: int) -> Array:
        return (np.arange(rows) // self.agents % len(self.weights))[:, None]

    def act(self, observations: Array, memory: Array, seeds: Array) -> tuple[Array, Array]:
        weights = self.weights[memory[:: self.agents, 0]]
        values = observations.reshape(len(weights), self.agents, -1)
        for inputs, outputs in pairwise(self.widths):
            matrix, bias, weights = np.split(weights, [inputs * outputs, (inputs + 1) * outputs], 1)
            layer = values @ matrix.reshape(-1, inputs, outputs) / inputs**0.5
            values = np.tanh(layer + bias[:, None])
        return values.reshape(len(observations), -1), memory

    def representation(self, memory: Array) -> Array:
        return memory[:, :0]


class EvolutionStudent:
    """Each update plays `pairs` pairs of opposite changes to the weights, a level for each pair."""

    provides: frozenset[str] = frozenset()

    def __init__(
        self,
        domain: Domain,
        rng: np.random.Generator,
        hidden: list[Count],
        pairs: Count,
        sigma: Positive,
        lr: Positive,
    ):
        spaces = domain.spaces
        if not spaces.continuous or spaces.symbols:
            raise DredError(
                f"student=evolution needs continuous actions, which {domain.name} lacks"
            )
        if (most := getattr(domain, "most_slots", None)) and 2 * pairs > most:
            raise DredError(f"bad value student.pairs={pairs}: {domain.name} allows {most // 2}")
        self.domain, self.rng, self.pairs, self.sigma = domain, rng, pairs, sigma
        self.widths = (spaces.features, *hidden, spaces.actions)
        layers = [np.append(rng.normal(size=a * b), np.zeros(b)) for a, b in pairwise(self.widths)]
        self.network = torch.nn.ParameterDict(
            {"mean": torch.tensor(np.concatenate(layers)).float()}
        )
        self.optimiser = torch.optim.Adam(self.network.parameters(), lr, maximize=True)

    def _playing(self, changes: Array) -> TanhPolicy:
        weights = as_array(self.network["mean"]) + changes.astype(np.float32)
        return TanhPolicy(self.widths, weights, self.domain.spaces.agents)

    def collect(self, source: LevelSource, signals: Collection[str]) -> Episodes:
        noise = self.rng.normal(size=(self.pairs, len(self.network["mean"])))
        noise = np.stack([noise, -noise], 1).reshape(2 * self.pairs, -1)
        levels, seeds = source(self.pairs).repeat(2), draw_seeds(self.rng, self.pairs).repeat(2)
        episodes = play_out(self.domain, self._playing(self.sigma * noise), levels, seeds)
        merit = (rankdata(episodes.returns) - 0.5) / len(noise) - 0.5
        self.network["mean"].grad = torch.tensor(merit @ noise / len(noise) / self.sigma).float()
        return episodes

    def update(self, progress: float) -> Stats:
        self.optimiser.step()
        return {"grad_norm": self.network["mean"].grad.norm().item()}

    def score(self, levels: Levels, signals: Collection[str]) -> Episodes:
        return play_out(self.domain, self.policy(), levels, draw_seeds(self.rng, len(levels)))

    def policy(self, greedy: bool = False) -> Policy:
        return self._playing(np.zeros((1, 1)))

    def weights(self) -> State:
        return dict(self.network.state_dict())

    def load_weights(self, weights: State) -> None:
        load_into(self.network, weights)

    def state_dict(self) -> State:
        own = {"optimiser": self.optimiser.state_dict(), "rng": self.rng.bit_generator.state}
        return own | {"weights": self.weights()}

    def load_state_dict(self, state: State) -> None:
        self.load_weights(state["weights"])
        self.optimiser.load_state_dict(state["optimiser"])
        self.rng.bit_generator.state = state["rng"]
