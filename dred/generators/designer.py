"""A level designer that learns by PPO."""

import numpy as np

from dred.core.levels import Levels
from dred.core.protocols import Domain, Gridded, Spaces, require
from dred.nn.actor_critic import ActorCritic, Architecture
from dred.nn.inference import stepper
from dred.nn.kernels.advantages import gae
from dred.nn.ppo import PPO, PPOSettings, Rollout
from dred.support.errors import DredError
from dred.support.random import draw_seeds
from dred.support.types import Array, Count, Natural, State, Stats

_NOISE_SYMBOLS = 4


class GridDesigner:
    """Chooses a cell and a tile `objects` times, then the goal's cell, then the start's.

    It sees the grid, the step, and `noise` random symbols drawn for the level. An object aimed at
    a cell that is taken is not placed; a start aimed at the goal goes to a random other cell.

    With `ends_apart` a second network places the goal and the start. Those two choices decide most
    of a level's reward, and in one network the noise of the many others drowns them.
    """

    def __init__(
        self,
        domain: Domain,
        rng: np.random.Generator,
        objects: Natural,
        noise: Natural,
        network: Architecture,
        ppo: PPOSettings,
        threads: Count = 1,
        ends_apart: bool = False,
    ):
        gridded = require(domain, Gridded, "a learned designer")
        self.schema = schema = gridded.grid
        self.floor = schema.code_of("floor", "a learned designer")
        self.start = schema.code_of("start", "a learned designer")
        self.goal = schema.code_of("goal", "a learned designer")
        if schema.singles:
            raise DredError(
                f"a designer cannot place the objects of {domain.name}: choose another method"
            )
        self.shape = schema.interior_shape(gridded.shape)
        self.cells = int(np.prod(self.shape))
        self.tiles = np.array([code for code in schema.tiles.values() if code != self.floor])
        self.objects, self.noise = min(objects, self.cells - 2, 254), noise
        symbols = (
            (len(schema.codes),) * self.cells + (self.objects + 2,) + (_NOISE_SYMBOLS,) * noise
        )
        spaces = Spaces(len(symbols), self.cells * len(self.tiles), symbols=symbols)
        self.network = ActorCritic(spaces, network, int(draw_seeds(rng, 1)[0]))
        self.ppo = PPO(self.network, ppo, threads)
        self.stages = [(self.ppo, range(self.objects + (0 if ends_apart else 2)))]
        if ends_apart:
            ends = PPO(ActorCritic(spaces, network, int(draw_seeds(rng, 1)[0])), ppo)
            self.stages.append((ends, range(self.objects, self.objects + 2)))
        self.steps: list[tuple[Array, ...]] = []

    def generate(self, n: int, rng: np.random.Generator, parents: Levels | None = None) -> Levels:
        schema = self.schema
        grids = np.full((n, self.cells), self.floor, np.uint8)
        noise = rng.integers(0, _NOISE_SYMBOLS, (n, self.noise), np.uint8)
        self.steps = []
        for ppo, steps in self.stages:
            memory, forward = ppo.network.initial_memory(n), stepper(ppo.network)
            for step in steps:
                seen = np.hstack([schema.classes(grids), np.full((n, 1), step, np.uint8), noise])
                outputs, values, memory = forward(seen, memory)
                actions, log_probs = ppo.network.distribution.sample(outputs, draw_seeds(rng, n))
                self.steps.append((seen, actions, log_probs, values))
                self._place(grids, step, actions, rng)
        return Levels.of(schema.framed(grids.reshape(n, *self.shape)), origin="designer", depth=0)

    def _place(self, grids: Array, step: int, actions: Array, rng: np.random.Generator) -> None:
        rows = np.arange(len(grids))
        cells, kinds = np.divmod(actions, len(self.tiles))
        present = grids[rows, cells]
        if step < self.objects:
            grids[rows, cells] = np.where(present == self.floor, self.tiles[kinds], present)
        elif step == self.objects:
            grids[rows, cells] = self.goal
        else:
            elsewhere = (cells + rng.integers(1, self.cells, len(grids))) % self.cells
            grids[rows, np.where(present == self.goal, elsewhere, cells)] = self.start

    def learn(self, rewards: Array, progress: float, rng: np.random.Generator) -> Stats:
        """The statistics are those of the last network, which places the start."""
        for ppo, steps in (stage for stage in self.stages if stage[1]):
            stats = ppo.update(self._rollout(ppo, steps, rewards), progress, rng)
        return stats

    def _rollout(self, ppo: PPO, steps: range, rewards: Array) -> Rollout:
        taken = zip(*(self.steps[step] for step in steps), strict=True)
        observations, actions, log_probs, values = map(np.stack, taken)
        per_step, never = np.zeros(values.shape), np.zeros(values.shape, bool)
        per_step[-1] = rewards
        settings = ppo.settings
        advantages, _ = gae(
            per_step, values, never, np.zeros_like(values[0]), settings.gamma, settings.gae_lambda
        )
        memory = ppo.network.initial_memory(len(rewards))
        return Rollout(memory, observations, never, actions, log_probs, values, advantages)

    def state_dict(self) -> State:
        return self.ppo.state_dict() | {"ends": [ppo.state_dict() for ppo, _ in self.stages[1:]]}

    def load_state_dict(self, state: State) -> None:
        self.ppo.load_state_dict(state)
        for (ppo, _), own in zip(self.stages[1:], state["ends"], strict=True):
            ppo.load_state_dict(own)
