"""A curriculum under Stable-Baselines3."""

from typing import Any

import numpy as np
import torch

from dred.api.curriculum import Curriculum
from dred.domains.gym.domain import GymDomain
from dred.integrations.slots import NOT_READY, Slots, ready
from dred.support.errors import DredError
from dred.support.messages import warn
from dred.support.types import Array

try:
    from stable_baselines3.common.buffers import DictRolloutBuffer, RolloutBuffer
    from stable_baselines3.common.callbacks import BaseCallback
    from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecEnvWrapper
except ImportError as error:
    raise DredError(
        "this needs Stable-Baselines3: pip install '.[sb3]' in dred's folder"
    ) from error

_COLUMNS = ("observations", "actions", "values", "log_probs", "advantages", "returns")


class CurriculumVecEnv(VecEnvWrapper):
    """Gives each episode a level of `curriculum`, and reports how it went.

    Pass its `callback` to `learn`. That tells the curriculum the critic's values, and keeps the
    levels that are only to be scored out of PPO's and A2C's updates. Put it inside `VecNormalize`.
    """

    def __init__(self, venv: VecEnv, curriculum: Curriculum):
        super().__init__(venv)
        base, domain = venv.unwrapped, curriculum.domain
        if isinstance(base, DummyVecEnv):
            base.envs = [ready(env, domain) for env in base.envs]
        elif not all(base.env_method("has_wrapper_attr", "next_level")):
            raise DredError(NOT_READY)
        elif isinstance(domain, GymDomain):
            base.env_method("set_wrapper_attr", "prepare", domain.prepare)
        self.curriculum, self.slots = curriculum, Slots(curriculum, venv.num_envs)
        self.callback = _Callback(self)
        self.watched = self._warned = False
        self._step: tuple[Array, Array, list[dict[str, Any]]] | None = None

    def reset(self) -> Any:
        self.slots.fill()
        self._send(self.slots.rows)
        observations = self.venv.reset()
        self.slots.begin(self.slots.rows)
        self._send(self.slots.rows)
        self._step = None
        return observations

    def step_wait(self) -> Any:
        self.settle()  # if another callback ended the training before ours saw the last step
        observations, rewards, dones, infos = self.venv.step_wait()
        self._step = rewards.copy(), dones, infos
        infos = list(infos)
        for slot in np.flatnonzero(dones):
            infos[slot] |= {
                "level_id": int(self.slots.ids[slot]),
                "learn": bool(self.slots.learn[slot]),
            }
        if not self.watched:
            self.note_unmasked()
            self.settle()
        return observations, rewards, dones, infos

    def settle(self, values: Array | None = None, last_values: Array | None = None) -> None:
        """Book the last step. `last_values` are for the environments that it ended."""
        if self._step is None:
            return
        (rewards, dones, infos), self._step = self._step, None
        self.slots.record(rewards, values)
        if len(ended := np.flatnonzero(dones)):
            if values is not None or not (self.watched and self.curriculum.needs):
                self.slots.report(ended, [infos[s].get("is_success") for s in ended], last_values)
            self.slots.begin(ended)
            self._send(ended)

    def note_unmasked(self) -> None:
        if not (self._warned or self.slots.learn.all()):
            self._warned = True
            warn(
                "levels that are only to be scored are being learned from: PPO and A2C leave them "
                "out when given learn(callback=env.callback)"
            )

    def _send(self, slots: Array) -> None:
        for slot in slots.tolist():
            self.venv.env_method("set_level", self.slots.upcoming[slot], indices=slot)


class _Callback(BaseCallback):
    def __init__(self, env: CurriculumVecEnv):
        super().__init__()
        self.env = env
        self.learn: list[Array] = []

    def _on_training_start(self) -> None:
        """Other algorithms have no critic of states, or no buffer whose rows can be exchanged."""
        buffer = getattr(self.model, "rollout_buffer", None)
        self.env.watched = type(buffer) in (RolloutBuffer, DictRolloutBuffer)

    def _on_training_end(self) -> None:
        self.env.settle()
        self.env.watched = False

    def _on_rollout_start(self) -> None:
        self.learn = []

    def _on_step(self) -> bool:
        if self.env.watched:
            self.learn.append(self.env.slots.learn.copy())
            if self.env.curriculum.needs:
                self.env.settle(*self._values())
            else:
                self.env.settle()
        return True

    def _values(self) -> tuple[Array, Array]:
        """In the task's unit: the last step's, and those after the episodes that it ended."""
        scaler, policy, ends = self.model.get_vec_normalize_env(), self.model.policy, []
        unit = np.sqrt(scaler.ret_rms.var + scaler.epsilon) if scaler and scaler.norm_reward else 1
        for slot in np.flatnonzero(self.locals["dones"]):
            info, value = self.locals["infos"][slot], 0.0
            if info.get("TimeLimit.truncated"):
                with torch.no_grad():
                    seen = policy.obs_to_tensor(info["terminal_observation"])[0]
                    value = float(policy.predict_values(seen))  # type: ignore[operator]
            ends.append(value)
        return unit * self.locals["values"].cpu().numpy().ravel(), unit * np.array(ends)

    def _on_rollout_end(self) -> None:
        for name, value in self.env.curriculum.stats.items():
            self.logger.record(f"curriculum/{name}", value)
        if self.env.watched and not (learn := np.array(self.learn)).all():
            _exchange(self.locals["rollout_buffer"], learn)


def _exchange(buffer: RolloutBuffer, learn: Array) -> None:
    """Put copies of other steps, evenly spread, in place of those not to be learned from.

    The buffer's size is fixed, and a zero advantage would still leave the entropy and value terms.
    If there are no others, that is all that can be done.
    """
    if not learn.any():
        buffer.advantages[:], buffer.returns[:] = 0, buffer.values
        return
    kept, dropped = np.argwhere(learn), tuple(np.argwhere(~learn).T)
    copies = tuple(kept[np.linspace(0, len(kept) - 1, len(dropped[0])).astype(int)].T)
    for column in (getattr(buffer, name) for name in _COLUMNS):
        for array in column.values() if isinstance(column, dict) else [column]:
            array[dropped] = array[copies]
