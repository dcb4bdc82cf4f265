"""Several PPO learners in one environment."""

from typing import Literal

import numpy as np
import torch

from dred.core.protocols import Domain, Policy
from dred.nn.actor_critic import ActorCritic, Architecture
from dred.nn.inference import Stepper, stepper
from dred.nn.kernels.advantages import FROM_VALUES
from dred.nn.ppo import PPO, PPOSettings, Rollout
from dred.students.collecting import RolloutCollector
from dred.students.policy import NetworkPolicy, load_into
from dred.students.signals import Assessor
from dred.support.errors import DredError
from dred.support.random import draw_seeds
from dred.support.types import Array, Count, State, Stats

MOST_LEARNERS = 256


class TeamStudent(RolloutCollector):
    """A network and an optimiser for `each` agent, or for each of the domain's `groups`.

    A learner sees only its own agents' observations and rewards.
    """

    def __init__(
        self,
        domain: Domain,
        rng: np.random.Generator,
        policies: Literal["each", "groups"],
        num_envs: Count,
        rollout_steps: Count,
        network: Architecture,
        ppo: PPOSettings,
        bootstrap_time_limit: bool = False,
        forget_every: None = None,
        device: str = "cpu",
    ):
        agents = domain.spaces.agents
        if policies == "groups":
            if not hasattr(domain, "teams"):
                raise DredError(f"student.policies=groups needs teams, which {domain.name} lacks")
            sizes = domain.teams
        else:
            sizes = {f"agent_{number}": 1 for number in range(agents)}
        if len(sizes) > MOST_LEARNERS:
            raise DredError(f"{len(sizes):,} policies are past the limit of {MOST_LEARNERS}")
        self.owners = np.repeat(list(sizes), list(sizes.values()))
        self.learners = {
            name: PPO(ActorCritic(domain.spaces, network, int(seed)).to(device), ppo)
            for name, seed in zip(sizes, draw_seeds(rng, len(sizes)), strict=True)
        }
        self.networks = torch.nn.ModuleList(each.network for each in self.learners.values())
        alike = self.learners[self.owners[0]].network
        assessor = Assessor(alike, agents, ppo.gamma, ppo.gae_lambda, bootstrap_time_limit)
        super().__init__(domain, rng, num_envs, rollout_steps, assessor, 1, "cpu")

    @property
    def provides(self) -> frozenset[str]:
        return self.network.distribution.provides | FROM_VALUES

    def _rows(self, name: str, rows: int) -> Array:
        return np.flatnonzero(np.tile(self.owners == name, rows // self.agents))

    def stepper(self) -> Stepper:
        steps = {name: stepper(learner.network) for name, learner in self.learners.items()}

        def step(observations: Array, memory: Array) -> tuple[Array, Array, Array]:
            shares = [self._rows(name, len(memory)) for name in steps]
            found = (
                f(observations[r], memory[r]) for f, r in zip(steps.values(), shares, strict=True)
            )
            order = np.argsort(np.concatenate(shares))
            outputs, values, held = (np.concatenate(p)[order] for p in zip(*found, strict=True))
            return outputs, values, held

        return step

    def update(self, progress: float) -> Stats:
        if self.rollout is None:
            raise RuntimeError("update() needs a collect() before it")
        (memory, *columns), self.rollout = self.rollout, None
        found = []
        for name, learner in self.learners.items():
            rows = self._rows(name, len(memory))
            own = Rollout(memory[rows], *(column.take(rows, 1) for column in columns))
            found.append(learner.update(own, progress, self.rng))
        return {name: float(np.mean([stats[name] for stats in found])) for name in found[0]}

    def policy(self, greedy: bool = False) -> Policy:
        return NetworkPolicy(self.network, greedy, step=self.stepper())

    def weights(self) -> State:
        return dict(self.networks.state_dict())

    def load_weights(self, weights: State) -> None:
        load_into(self.networks, weights)

    def state_dict(self) -> State:
        learners = {name: learner.state_dict() for name, learner in self.learners.items()}
        return super().state_dict() | {"learners": learners}

    def load_state_dict(self, state: State) -> None:
        for name, learner in self.learners.items():
            learner.load_state_dict(state["learners"][name])
        super().load_state_dict(state)
