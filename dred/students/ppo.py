"""The recurrent PPO student."""

from collections.abc import Callable
from concurrent.futures import Future
from copy import deepcopy
from typing import Literal

import numpy as np

from dred.core.protocols import Domain, Policy, Simulator
from dred.nn.actor_critic import ActorCritic, Architecture
from dred.nn.kernels.advantages import FROM_VALUES
from dred.nn.kernels.products import BFLOAT16_PAYS
from dred.nn.ppo import MEASURED, PPO, PPOSettings, Rollout
from dred.students.collecting import RolloutCollector
from dred.students.policy import Forgetful, NetworkPolicy, load_into
from dred.students.return_scale import ReturnScale
from dred.students.signals import Assessor
from dred.support.random import draw_seeds
from dred.support.threads import in_background
from dred.support.types import Count, State, Stats


class PPOStudent(RolloutCollector):
    """Learns from rollouts of `num_envs` x `rollout_steps`. Episodes go on from one to the next.

    With `forget_every`, the policy that is tested clears its memory after so many steps. Training
    is not affected. With `normalise`, observations and returns are scaled by their running
    statistics, which stand still when it is tested.

    With `overlap` and a second thread, an update runs while the next rollout is gathered, by a copy
    of the network from before that update. The threads then meet only once an update.

    `precision` is that of the recurrent core's products on a CPU, in training; tests use float32.
    `auto` is bfloat16 where that is faster. A state keeps the precision that it began with.
    """

    def __init__(
        self,
        domain: Domain,
        rng: np.random.Generator,
        num_envs: Count,
        rollout_steps: Count,
        network: Architecture,
        ppo: PPOSettings,
        bootstrap_time_limit: bool = False,
        forget_every: Count | None = None,
        threads: Count = 1,
        device: str = "cpu",
        normalise: bool = False,
        overlap: bool = False,
        precision: Literal["auto", "float32", "bfloat16"] = "float32",
    ):
        model = ActorCritic(domain.spaces, network, int(draw_seeds(rng, 1)[0]), normalise).to(
            device
        )
        model.core.mixed = precision == "bfloat16" or (precision == "auto" and BFLOAT16_PAYS)
        self.overlap = overlap and threads > 1 and device == "cpu"
        self.ppo = PPO(model, ppo, threads - self.overlap, self.overlap)
        self.forget_every = forget_every
        self.scale = ReturnScale(num_envs * domain.spaces.agents, ppo.gamma) if normalise else None
        acting = deepcopy(model) if self.overlap else model
        assessor = Assessor(
            acting,
            domain.spaces.agents,
            ppo.gamma,
            ppo.gae_lambda,
            bootstrap_time_limit,
            self.scale,
        )
        gathering = 1 if self.overlap else self.ppo.threads
        super().__init__(domain, rng, num_envs, rollout_steps, assessor, gathering, device)
        self._learning: Future[Stats] | None = None
        self._stats: Stats = dict.fromkeys(MEASURED, np.nan)
        self._shaping: Callable[[float], Stats] | None = None

    @property
    def provides(self) -> frozenset[str]:
        """A critic of a shaped reward is no guide to the task, so it is not shown."""
        return self.network.distribution.provides | (set() if self._shaping else FROM_VALUES)

    def learn_in(self, simulator: Simulator, stats: Callable[[float], Stats]) -> None:
        """Train in a simulator that shapes the reward, and log its `stats(progress)`."""
        self.simulator, self.rules, self._shaping = simulator, None, stats

    def update(self, progress: float) -> Stats:
        return self._update(progress) | (self._shaping(progress) if self._shaping else {})

    def _update(self, progress: float) -> Stats:
        if self.rollout is None:
            raise RuntimeError("update() needs a collect() before it")
        rollout, self.rollout = self.rollout, None
        if not self.overlap:
            return self._learn(rollout, progress, self.rng)
        self.network.load_state_dict(self.weights())
        rng = np.random.default_rng(draw_seeds(self.rng, 1))
        self._learning = in_background(self._learn, rollout, progress, rng)
        return self._stats  # of the update before

    def _learn(self, rollout: Rollout, progress: float, rng: np.random.Generator) -> Stats:
        stats = self.ppo.update(rollout, progress, rng)
        self.ppo.network.note(rollout.observations)  # only now: PPO needs the policy that acted
        return stats

    def _learned(self) -> ActorCritic:
        """The network, once any update in the background has ended."""
        if self._learning is not None:
            self._stats, self._learning = self._learning.result(), None
        return self.ppo.network

    def policy(self, greedy: bool = False) -> Policy:
        policy = NetworkPolicy(self._learned(), greedy)
        return Forgetful(policy, self.forget_every) if self.forget_every else policy

    def weights(self) -> State:
        return dict(self._learned().state_dict())

    def load_weights(self, weights: State) -> None:
        for network in (self._learned(), self.network):
            load_into(network, weights)

    def state_dict(self) -> State:
        self._learned()
        return super().state_dict() | {
            "ppo": self.ppo.state_dict(),
            "mixed": self.network.core.mixed,
            "scale": self.scale and self.scale.state_dict(),
            "overlap": [self.network.state_dict(), self._stats] if self.overlap else None,
        }

    def load_state_dict(self, state: State) -> None:
        self._learned()
        self.ppo.load_state_dict(state["ppo"])
        self.network.core.mixed = self.ppo.network.core.mixed = state.get("mixed", False)
        if self.overlap:
            # It may have been saved on one thread, and so without the overlap.
            acting, self._stats = state["overlap"] or (self.weights(), self._stats)
            self.network.load_state_dict(acting)
        if self.scale:
            self.scale.load_state_dict(state["scale"])
        super().load_state_dict(state)
