"""Gathering rollouts."""

from collections.abc import Collection
from functools import partial

import numpy as np
import torch

from dred.core.episodes import Episodes
from dred.core.levels import Levels, pad
from dred.core.playing import agent_rows
from dred.core.protocols import Domain, LevelSource, Tensorised, TensorRules
from dred.nn.inference import Stepper, stepper
from dred.nn.ppo import Rollout
from dred.nn.recurrent import as_array
from dred.students.episode_log import EpisodeLog
from dred.students.policy import NetworkPolicy
from dred.students.scoring import score_levels
from dred.students.signals import Assessor
from dred.students.tensor_rollout import Carry, roll_out
from dred.support.random import children, draw_seeds, uniforms
from dred.support.types import Array, State


class RolloutCollector:
    """Steps `num_envs` environments `rollout_steps` times. Episodes go on from call to call."""

    def __init__(
        self,
        domain: Domain,
        rng: np.random.Generator,
        num_envs: int,
        rollout_steps: int,
        assessor: Assessor,
        threads: int,
        device: str,
    ):
        self.domain, self.rng, self.assessor, self.threads = domain, rng, assessor, threads
        self.num_envs, self.rollout_steps = num_envs, rollout_steps
        self.network, self.agents = assessor.network, assessor.agents
        self.simulator = domain.simulator(num_envs)
        self.rules = (
            domain.tensor_rules(device)
            if device != "cpu" and isinstance(domain, Tensorised)
            else None
        )
        self.draws = num_envs
        self.log = EpisodeLog(num_envs)
        self.memory = self.network.initial_memory(num_envs * self.agents)
        self.level_ids = np.zeros(num_envs, np.int64)
        self.ended = np.ones(num_envs, bool)
        self.rollout: Rollout | None = None
        self._step: Stepper = self.network.step

    def stepper(self) -> Stepper:
        return stepper(self.network, self.threads, self.network.core.mixed)

    def collect(self, source: LevelSource, signals: Collection[str]) -> Episodes:
        self._step = self.stepper()
        first_memory = self.memory.copy()
        seeds = draw_seeds(self.rng, self.rollout_steps * len(self.memory)).reshape(
            self.rollout_steps, -1
        )
        if self.rules is None:
            steps = [self._advance(source, row) for row in seeds]
            *columns, judged = map(np.stack, zip(*steps, strict=True))
        else:
            columns = self._advance_on_device(self.rules, source, seeds)
            judged = np.ones(self.rollout_steps, bool)
        observations, starts, outputs, values, actions, log_probs, rewards, *task = columns
        level_ids, task_rewards, ended, solved = task

        last_values = self._step(self.simulator.observe(), self.memory)[1]
        if self.assessor.scale:
            self.assessor.scale.add(
                task_rewards.repeat(self.agents, 1), ended.repeat(self.agents, 1)
            )
        advantages, found = self.assessor.assess(
            signals, outputs, values, rewards, ended, last_values
        )
        starts = starts.repeat(self.agents, 1)
        self.rollout = Rollout(
            first_memory, observations, starts, actions, log_probs, values, advantages
        )
        return self.log.add(
            level_ids, task_rewards, ended, solved, found, bool(ended[judged].any())
        )

    def _advance(self, source: LevelSource, seeds: Array) -> tuple[Array, ...]:
        """Start episodes where the last step ended them, then take one step everywhere."""
        starts = self.ended
        if len(slots := np.flatnonzero(starts)):
            levels = source(len(slots))
            self.simulator.reset(slots, levels, children(seeds[slots * self.agents], 0))
            self.level_ids[slots] = levels.ids
            self.memory[agent_rows(slots, self.agents)] = 0
        observations = self.simulator.observe()
        outputs, values, self.memory = self._step(observations, self.memory)
        actions, log_probs = self.network.distribution.sample(outputs, seeds)
        step = self.simulator.step(actions)
        self.ended = step.terminated | step.truncated
        rewards = self.assessor.rewards(step, self.simulator, self.memory, self._step)
        task = (self.level_ids.copy(), step.reward, self.ended, step.solved, np.array(step.judged))
        return observations, starts, outputs, values, actions, log_probs, rewards, *task

    def _advance_on_device(
        self, rules: TensorRules, source: LevelSource, seeds: Array
    ) -> list[Array]:
        """A whole rollout, on as many levels drawn ahead as the last one needed."""
        levels = source(self.draws)
        fresh = self.domain.simulator(len(levels))
        fresh.reset(np.arange(len(levels)), levels, draw_seeds(self.rng, len(levels)))
        firsts = fresh.state_dict() | {"level_ids": levels.ids}
        now = self.simulator.state_dict() | {"level_ids": self.level_ids}
        shapes = {name: np.maximum(now[name].shape, firsts[name].shape)[1:] for name in now}
        sent = partial(torch.as_tensor, device=self.network.device)
        state, pool = (
            {name: sent(pad(part[name], shapes[name])) for name in part} for part in (now, firsts)
        )
        noise = sent(uniforms(seeds.ravel(), 1).reshape(seeds.shape))
        bootstrap = self.assessor.gamma * self.assessor.unit * self.assessor.bootstrap_time_limit
        carry = Carry(state, sent(self.memory), sent(self.ended))
        carry, columns = roll_out(self.network, rules, carry, pool, noise, bootstrap)
        self.level_ids = as_array(carry.state.pop("level_ids"))
        self.simulator.load_state_dict({name: as_array(held) for name, held in carry.state.items()})
        self.memory, self.ended = as_array(carry.memory), as_array(carry.ended)
        self.draws = max(int(columns[1].sum()), -(-self.num_envs // 8))
        return list(map(as_array, columns))

    def score(self, levels: Levels, signals: Collection[str]) -> Episodes:
        policy = NetworkPolicy(self.network, step=self.stepper())
        seeds = draw_seeds(self.rng, len(levels))
        return score_levels(self.domain, policy, self.assessor, levels, seeds, signals)

    def state_dict(self) -> State:
        return {
            "simulator": self.simulator.state_dict(),
            "log": self.log.state_dict(),
            "rng": self.rng.bit_generator.state,
            "memory": self.memory.copy(),
            "level_ids": self.level_ids.copy(),
            "ended": self.ended,
            "draws": self.draws,
        }

    def load_state_dict(self, state: State) -> None:
        self.simulator.load_state_dict(state["simulator"])
        self.log.load_state_dict(state["log"])
        self.rng.bit_generator.state = state["rng"]
        self.memory, self.level_ids = state["memory"].copy(), state["level_ids"].copy()
        self.ended, self.draws = state["ended"], state["draws"]
