"""A curriculum under Stable-Baselines3."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from dred.curriculum.rounds import OWN
from dred.domains.gym.solved import verdict
from dred.integrations.separate import changes_rewards, connect
from dred.integrations.slots import on_host
from dred.integrations.stepped import SetLevels, SteppedSlots
from dred.support.errors import DredError
from dred.support.extras import install
from dred.support.messages import warn
from dred.support.types import Array

try:
    import torch
    from stable_baselines3.common.buffers import RolloutBuffer
    from stable_baselines3.common.callbacks import BaseCallback
    from stable_baselines3.common.vec_env import (
        DummyVecEnv,
        SubprocVecEnv,
        VecEnv,
        unwrap_vec_normalize,
    )

    from dred.integrations.sb3_parts import Purpose, UnseenWrapper, exchange, mask, unmask
except ImportError as error:
    raise DredError(f"this needs Stable-Baselines3: {install('sb3')}") from error

if TYPE_CHECKING:
    from dred.curriculum.curriculum import Curriculum


class _Step(NamedTuple):
    rewards: Array
    ended: Array
    infos: Sequence[dict[str, Any]]


class CurriculumVecEnv(UnseenWrapper):
    """Gives each episode a level of `curriculum`, and reports those that were trained on.

    Pass its `callback` to `learn`. That tells the curriculum the critic's values, with the model's
    `gamma` and `gae_lambda` unless it was given its own. It also keeps the levels that are only to
    be scored out of an on-policy algorithm's updates.

    It belongs inside `VecNormalize`, where rewards are the task's. Given one, it puts itself inside
    and gives that back.

    PPO, A2C and MaskablePPO replace steps that only score a level, and RecurrentPPO masks them.
    Under SAC or DQN, or without the callback, they are learned from, with a warning, and a default
    score that needs a critic gives way to `learnability`. ARS is refused.

    Once a model has learned on it, steps outside `learn` are not reported. Use `VecNormalize` and
    not Gymnasium's `NormalizeObservation`, which `dred.evaluate` cannot repeat.

    Args:
        set_levels: for a batched simulator. `set_levels(slots, levels)` tells `slots`, an array of
            integers, which `Levels` they take at their next reset.
        venv: a Stable-Baselines3 `VecEnv`.
        curriculum: chooses the levels, and is told the results.
    """

    def __new__(cls, venv: Any = None, *arguments: Any, **named: Any) -> Any:
        if (scaler := unwrap_vec_normalize(venv)) is None:
            return super().__new__(cls)
        scaler.venv = cls(scaler.venv, *arguments, **named)
        return venv

    def __init__(self, venv: VecEnv, curriculum: Curriculum, set_levels: SetLevels | None = None):
        if not isinstance(venv, VecEnv):
            raise DredError(f"{type(venv).__name__} is not a VecEnv: make one with make_vec_env")
        super().__init__(venv)
        base = venv.unwrapped
        give = _own_set_levels(base, curriculum) if set_levels is None else set_levels
        is_separate = isinstance(base, DummyVecEnv | SubprocVecEnv)
        changed = is_separate and changes_rewards(base.env_method, curriculum.domain)
        self.curriculum = curriculum
        self.slots = SteppedSlots(curriculum, venv.num_envs, give, changed)
        self.callback = _Callback(self)
        self.watched = False
        """Whether the callback follows each step of training."""
        self.learned = self.slots.learn.copy()
        """[slots]: whether the last step of training is one to learn from."""
        self.purpose, self._warned = Purpose(), False
        self._step: _Step | None = None  # waits for the critic's values

    def reset(self) -> Any:
        self.settle()
        self.slots.fill()
        observations = self.venv.reset()
        self.slots.begin(self.slots.rows)
        return observations

    def step_wait(self) -> Any:
        slots, is_training = self.slots, self.purpose.is_training()
        if self._step is not None:  # the callback has gone, as after an interrupted `learn`
            self.watched = False
            self.settle()
        observations, rewards, dones, infos = self.venv.step_wait()
        ended, infos = np.flatnonzero(dones), list(infos)
        for slot in ended.tolist():
            level = {"level_id": int(slots.ids[slot]), "learn": bool(slots.learn[slot])}
            infos[slot] = infos[slot] | level
        step = _Step(np.array(rewards), ended, infos)
        if not is_training:
            slots.counted[:] = False
            slots.begin(ended)
            return observations, rewards, dones, infos
        self.learned = slots.learn.copy()
        if self.watched and self.curriculum.needs:
            self._step = step
        else:
            self._book(step, None, None)
        if not (self.watched or self._warned or self.learned.all()):
            self._warned = True
            warn(
                "levels that are only to be scored are being learned from: on-policy algorithms "
                "leave them out when given learn(callback=env.callback)"
            )
        return observations, rewards, dones, infos

    def settle(self, values: Array | None = None, last_values: Array | None = None) -> None:
        """Book the step that waits for `values` [slots], and `last_values` [slots that it ended].

        Without them, the episodes under way have a gap, and are not reported.
        """
        step, self._step = self._step, None
        if step is not None and values is not None:
            self._book(step, values, last_values)
        elif step is not None:
            self.slots.counted[:] = False
            self.slots.begin(step.ended)

    def _book(self, step: _Step, values: Array | None, last_values: Array | None) -> None:
        task = None
        if any("task_reward" in info for info in step.infos):
            pairs = zip(step.infos, step.rewards, strict=True)
            task = np.array([info.get("task_reward", paid) for info, paid in pairs], np.float64)
        self.slots.record(step.rewards, task, values)
        if len(step.ended):
            flags = np.array([verdict(step.infos[slot]) for slot in step.ended], np.float64)
            self.slots.report(step.ended, flags, last_values)
            self.slots.begin(step.ended)


def _own_set_levels(base: VecEnv, curriculum: Curriculum) -> SetLevels:
    if not isinstance(base, DummyVecEnv | SubprocVecEnv):
        raise DredError(
            f"{type(base).__name__} is one batched simulator: pass set_levels=, a function that "
            "gives slots their next levels"
        )

    def tell(name: str, slots: Sequence[int], values: Sequence[Any]) -> None:
        for slot, value in zip(slots, values, strict=True):
            base.env_method("set_wrapper_attr", name, value, indices=slot)

    local = base.envs if isinstance(base, DummyVecEnv) else None
    return connect(curriculum, local, base.env_method, tell)


class _Callback(BaseCallback):
    def __init__(self, env: CurriculumVecEnv):
        super().__init__()
        self.env = env
        self.buffer: RolloutBuffer | None = None
        self.learn: list[Array] = []

    def _on_training_start(self) -> None:
        """Off-policy algorithms have no rollout buffer, and no critic of states."""
        self.env.purpose.check(self.model)
        buffer = getattr(self.model, "rollout_buffer", None)
        self.buffer = buffer if isinstance(buffer, RolloutBuffer) else None
        self.env.settle()
        self.env.watched = self.buffer is not None
        if self.buffer is not None:
            self.env.curriculum.follow_trainer(self.buffer.gamma, self.buffer.gae_lambda)
        elif self.env.curriculum.needs:
            self.env.curriculum.do_without_critic()

    def _on_training_end(self) -> None:
        self.env.settle()
        self.env.watched = False

    def _on_rollout_start(self) -> None:
        self.learn = []
        if self.buffer is not None:
            unmask(self.buffer)

    def _on_step(self) -> bool:
        self.env.purpose.confirm(self.model)
        if self.buffer is not None:
            self.learn.append(self.env.learned)
            if self.env.curriculum.needs:
                self.env.settle(*self._values())
        return True

    def _values(self) -> tuple[Array, Array]:
        """In the task's unit: the last step's, and those after the episodes that it ended."""
        scaler = self.model.get_vec_normalize_env()
        unit = np.sqrt(scaler.ret_rms.var + scaler.epsilon) if scaler and scaler.norm_reward else 1
        ends = [self._value_after(int(slot)) for slot in np.flatnonzero(self.locals["dones"])]
        return unit * on_host(self.locals["values"]).ravel(), unit * np.array(ends)

    def _value_after(self, slot: int) -> float:
        info, policy = self.locals["infos"][slot], self.model.policy
        if not info.get("TimeLimit.truncated") or "terminal_observation" not in info:
            return 0.0
        given: list[Any] = [policy.obs_to_tensor(info["terminal_observation"])[0]]
        if states := self.locals.get("lstm_states"):
            given.append(tuple(part[:, slot : slot + 1].contiguous() for part in states.vf))
            given.append(torch.zeros(1, device=policy.device))  # it does not start an episode
        with torch.no_grad():
            return float(policy.predict_values(*given))  # type: ignore[operator]

    def _on_rollout_end(self) -> None:
        curriculum = self.env.curriculum
        for name, value in curriculum.figures().items():
            # Its printed table refuses long names that begin alike, and its CSV quotes no heading.
            hidden = None if name in OWN or name in curriculum.stats else ("stdout", "log")
            self.logger.record("curriculum/" + re.sub(r'[,"\r\n]', "_", name), value, hidden)
        if self.buffer is not None and not (learn := np.array(self.learn)).all():
            (mask if "lstm_states" in self.locals else exchange)(self.buffer, learn)
