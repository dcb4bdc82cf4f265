"""The recurrent PPO student."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial

import numpy as np
import torch

from dred.core.episodes import Episodes
from dred.core.errors import DredError, first_line
from dred.core.levels import Levels, pad
from dred.core.playing import Moment, agent_rows, play_out
from dred.core.protocols import (
    Domain,
    LevelSource,
    Policy,
    Simulator,
    Step,
    Tensorised,
    TensorRules,
)
from dred.core.random import children, draw_seeds, uniforms
from dred.core.types import Array, Count, State, Stats
from dred.nn.actor_critic import ActorCritic, Architecture
from dred.nn.inference import Stepper, stepper
from dred.nn.ppo import PPO, PPOSettings, Rollout, gae
from dred.nn.recurrent import as_array
from dred.students.episode_log import EpisodeLog
from dred.students.policy import Forgetful, NetworkPolicy
from dred.students.tensor_rollout import Carry, roll_out


class PPOStudent:
    """Learns from rollouts of `num_envs` x `rollout_steps`. Episodes go on from one to the next.

    With `forget_every`, the policy that is tested clears its memory after so many steps. Training
    is not affected.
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
    ):
        self.domain, self.rng = domain, rng
        self.num_envs, self.rollout_steps = num_envs, rollout_steps
        self.bootstrap_time_limit, self.forget_every = bootstrap_time_limit, forget_every
        self.agents = domain.spaces.agents
        self.network = ActorCritic(domain.spaces, network, int(draw_seeds(rng, 1)[0])).to(device)
        self.ppo = PPO(self.network, ppo, threads)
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

    @property
    def provides(self) -> frozenset[str]:
        return self.network.distribution.provides | {"value", "advantage", "td_error"}

    def collect(self, source: LevelSource, signals: Collection[str]) -> Episodes:
        self._step = stepper(self.network, self.ppo.threads)
        first_memory = self.memory.copy()
        seeds = draw_seeds(self.rng, self.rollout_steps * len(self.memory)).reshape(
            self.rollout_steps, -1
        )
        if self.rules is None:
            columns = list(
                map(np.stack, zip(*(self._advance(source, row) for row in seeds), strict=True))
            )
        else:
            columns = self._advance_on_device(self.rules, source, seeds)
        observations, starts, outputs, values, actions, log_probs, rewards, *task = columns
        level_ids, task_rewards, ended, solved = task

        last_values = self._step(self.simulator.observe(), self.memory)[1]
        advantages, found = self._assess(signals, outputs, values, rewards, ended, last_values)
        starts = starts.repeat(self.agents, 1)
        self.rollout = Rollout(
            first_memory, observations, starts, actions, log_probs, values, advantages
        )
        return self.log.add(level_ids, task_rewards, ended, solved, found)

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
        rewards = self._learning_rewards(step, self.simulator, self.memory)
        task = (self.level_ids.copy(), step.reward, self.ended, step.solved)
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
        bootstrap = self.ppo.settings.gamma * self.bootstrap_time_limit
        carry = Carry(state, sent(self.memory), sent(self.ended))
        carry, columns = roll_out(self.network, rules, carry, pool, noise, bootstrap)
        self.level_ids = as_array(carry.state.pop("level_ids"))
        self.simulator.load_state_dict({name: as_array(held) for name, held in carry.state.items()})
        self.memory, self.ended = as_array(carry.memory), as_array(carry.ended)
        self.draws = max(int(columns[1].sum()), -(-self.num_envs // 8))
        return list(map(as_array, columns))

    def update(self, progress: float) -> Stats:
        if self.rollout is None:
            raise RuntimeError("update() needs a collect() before it")
        rollout, self.rollout = self.rollout, None
        return self.ppo.update(rollout, progress, self.rng)

    def score(self, levels: Levels, signals: Collection[str]) -> Episodes:
        policy = NetworkPolicy(self.network, threads=self.ppo.threads)
        self._step = policy.step
        seeds = draw_seeds(self.rng, len(levels))
        if not signals:
            return play_out(self.domain, policy, levels, seeds)
        steps: list[tuple[Array, ...]] = []

        def watch(moment: Moment) -> None:
            rewards = self._learning_rewards(moment.outcome, moment.simulator, moment.memory)
            steps.append((moment.episodes, moment.live, policy.outputs, policy.values, rewards))

        episodes = play_out(self.domain, policy, levels, seeds, watch)
        owners, live, *per_row = map(np.concatenate, zip(*steps, strict=True))
        # Laid end to end, the episodes form the rollout of a single environment.
        order = np.flatnonzero(live)[np.argsort(owners[live], kind="stable")]
        outputs, values, rewards = (
            a.reshape(-1, self.agents, *a.shape[1:])[order] for a in per_row
        )
        ended = np.zeros((len(order), 1), bool)
        ended[np.cumsum(episodes.lengths) - 1] = True
        found = self._assess(
            signals, outputs, values, rewards, ended, np.zeros(self.agents, np.float32)
        )[1]
        return replace(episodes, signals={name: signal[:, 0] for name, signal in found.items()})

    def _learning_rewards(self, step: Step, simulator: Simulator, memory: Array) -> Array:
        rewards = (
            step.reward.repeat(self.agents)
            if step.shaped is None
            else step.shaped.astype(np.float64)
        )
        if self.bootstrap_time_limit and len(
            cut := np.flatnonzero(step.truncated & ~step.terminated)
        ):
            rows = agent_rows(cut, self.agents)
            rewards[rows] += (
                self.ppo.settings.gamma * self._step(simulator.observe()[rows], memory[rows])[1]
            )
        return rewards

    def _assess(
        self,
        names: Collection[str],
        outputs: Array,
        values: Array,
        rewards: Array,
        ended: Array,
        last_values: Array,
    ) -> tuple[Array, dict[str, Array]]:
        """Advantages [T, rows], and the named signals [T, slots] as means over the agents."""
        settings = self.ppo.settings
        ends = ended.repeat(self.agents, 1)
        advantages, errors = gae(
            rewards, values, ends, last_values, settings.gamma, settings.gae_lambda
        )
        known = {"value": values, "advantage": advantages, "td_error": errors}
        found = {
            name: known[name] if name in known else self.network.distribution.signal(name, outputs)
            for name in sorted(names)
        }
        return advantages, {name: s.reshape(*ended.shape, -1).mean(2) for name, s in found.items()}

    def policy(self, greedy: bool = False) -> Policy:
        policy = NetworkPolicy(self.network, greedy)
        return Forgetful(policy, self.forget_every) if self.forget_every else policy

    def weights(self) -> State:
        return dict(self.network.state_dict())

    def load_weights(self, weights: State) -> None:
        try:
            self.network.load_state_dict(weights)
        except RuntimeError as error:
            detail = first_line(RuntimeError(str(error).partition("\n")[2]))
            raise DredError(f"the weights do not fit this student's network ({detail})") from error

    def state_dict(self) -> State:
        return {
            "ppo": self.ppo.state_dict(),
            "simulator": self.simulator.state_dict(),
            "log": self.log.state_dict(),
            "rng": self.rng.bit_generator.state,
            "memory": self.memory.copy(),
            "level_ids": self.level_ids.copy(),
            "ended": self.ended,
            "draws": self.draws,
        }

    def load_state_dict(self, state: State) -> None:
        self.ppo.load_state_dict(state["ppo"])
        self.simulator.load_state_dict(state["simulator"])
        self.log.load_state_dict(state["log"])
        self.rng.bit_generator.state = state["rng"]
        self.memory, self.level_ids = state["memory"].copy(), state["level_ids"].copy()
        self.ended, self.draws = state["ended"], state["draws"]
