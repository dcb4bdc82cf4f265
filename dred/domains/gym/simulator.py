"""A Gymnasium vector environment as a simulator."""

from collections.abc import Callable
from typing import Any, SupportsFloat

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from dred.core.levels import Levels, pad
from dred.core.protocols import Step
from dred.domains.gym.preparation import Preparation
from dred.domains.gym.solved import verdict
from dred.domains.gym.spaces import Translation
from dred.support.errors import DredError
from dred.support.types import Array, State

Env = gymnasium.Env[Any, Any]
Info = dict[str, Any]


class LevelEnv(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Each reset starts `next_level`, or the one in `options={"level": ...}`: `Levels` of one.

    `prepare` sets a level up, and gives its seed if it is one. With a domain's own `prepare`,
    each reset also checks that the level has reached the environment.
    """

    def __init__(self, env: Env, prepare: Callable[[Env, Array], int | None]):
        super().__init__(env)
        self.prepare = prepare
        # Up to Gymnasium 1.3, a vector environment writes into this, which is often the class's.
        self.metadata = dict(env.metadata)
        self.next_level: Levels | None = None

    def set_level(self, level: Levels) -> None:
        self.next_level = level

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        options = dict(options or {})
        level = options.pop("level", self.next_level)
        if level is None:
            return self.env.reset(seed=seed, options=options or None)
        prepare, row = self.prepare, level.data[0]
        own = prepare(self.env, row)
        held = prepare.held(self.env, row) if isinstance(prepare, Preparation) else {}
        start = self.env.reset(seed=seed if own is None else own, options=options or None)
        if held and isinstance(prepare, Preparation):
            prepare.confirm(self.env, held)
        return start


class _Slot(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Stands still once its episode has ended, which it keeps from the vector environment."""

    def __init__(self, env: LevelEnv, translation: Translation):
        super().__init__(env)
        self.inner, self.translation = env, translation
        self.observation_space = translation.observations
        self.seen = self.observation_space.sample()
        self.running = False
        self.ending: tuple[bool, bool, bool | None] = (False, False, None)
        self.precision: type[np.floating[Any]] = np.float64
        """That of its rewards, at which a return is compared with a threshold."""

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        self.seen, self.running = self.translation.kept(self.env.reset(seed=seed)[0]), True
        return self.seen, {}

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, Info]:
        reward: SupportsFloat = 0.0
        self.ending = False, False, None
        if self.running:
            seen, reward, terminated, truncated, info = self.env.step(action)
            self.seen, self.running = self.translation.kept(seen), not (terminated or truncated)
            self.ending = terminated, truncated, None if self.running else verdict(info)
            if isinstance(reward, np.floating):
                self.precision = type(reward)
            if info.get("task_reward", reward) != reward:
                self._warn_of_shaping()
        return self.seen, reward, False, False, {}

    def _warn_of_shaping(self) -> None:
        if isinstance(prepare := self.inner.prepare, Preparation):
            problem = (
                'returns here add up its rewards, which are not its info["task_reward"]: shape '
                "rewards outside the domain's env"
            )
            prepare.tell(self.unwrapped, [problem])

    def close(self) -> None:
        """A vector environment that is dropped must not close the slots that were kept."""


class GymSimulator:
    """An environment's own state cannot be stored safely, so this one's is each episode's actions.

    Loading plays them again. Where that gives another observation, as when an environment has
    randomness that its seed does not decide, the episode is cut short and a new one begins.
    """

    def __init__(
        self,
        make: Callable[[], LevelEnv],
        translation: Translation,
        judge: Callable[[Array, Array], Array],
        blank: Array,
        slots: int,
    ):
        self.make, self.translation, self.judge, self.blank = make, translation, judge, blank
        self.slots: list[_Slot] = []
        self._begin(slots)

    def _begin(self, n: int) -> None:
        spaces = self.translation.spaces
        self.slots = self.slots[:n] + [
            _Slot(self.make(), self.translation) for _ in range(n - len(self.slots))
        ]
        self.state = {
            "levels": np.repeat(self.blank[None], n, 0),
            "seeds": np.zeros(n, np.int64),
            "times": np.zeros(n, np.int64),
            "returns": np.zeros(n),
            "running": np.zeros(n, bool),
            "actions": np.zeros((n, 16, spaces.actions if spaces.continuous else 1), np.float32),
            "seen": np.zeros((n, spaces.features), np.float32),
        }
        self._gather()

    def _gather(self) -> None:
        makers = [lambda slot=slot: slot for slot in self.slots]
        if makers:
            self.envs = SyncVectorEnv(makers, copy=False, autoreset_mode=AutoresetMode.DISABLED)

    def reset(self, slots: Array, levels: Levels, seeds: Array) -> None:
        state = self.state
        if levels.data.ndim == state["levels"].ndim == 3:  # grids come in any size
            shape = np.maximum(levels.shape, state["levels"].shape[1:])
            levels, state["levels"] = (
                Levels(pad(levels.data, shape), levels.ids),
                pad(state["levels"], shape),
            )
        if levels.shape != state["levels"].shape[1:]:
            raise DredError(
                f"these levels have shape {levels.shape}, and the domain's {self.blank.shape}"
            )
        for slot, row, seed in zip(slots.tolist(), levels.data, seeds.tolist(), strict=True):
            self._start(slot, row, seed)
        state["levels"][slots], state["seeds"][slots] = levels.data, seeds
        state["times"][slots] = state["returns"][slots] = state["actions"][slots] = 0
        state["running"][slots], state["seen"][slots] = True, self._rows(slots.tolist())

    def _start(self, slot: int, level: Array, seed: int) -> None:
        self.slots[slot].inner.next_level = Levels(level[None], np.zeros(1, np.int64))
        self.slots[slot].reset(seed=seed % 2**31)

    def _rows(self, slots: list[int]) -> Array:
        batch = self.translation.batch([self.slots[slot].seen for slot in slots])
        return self.translation.to_rows(batch, len(slots))

    def observe(self) -> Array:
        return self.state["seen"].copy()

    def action_masks(self) -> Array:
        """[slots, choices], from each environment's method of this name. Ended slots allow all."""
        running = [number for number, slot in enumerate(self.slots) if slot.running]
        own = [np.ravel(self.slots[n].get_wrapper_attr("action_masks")()) for n in running]
        masks = np.ones((len(self.slots), len(own[0])), bool)
        masks[running] = own
        return masks

    def step(self, actions: Array) -> Step:
        state, n = self.state, len(self.slots)
        running = state["running"].copy()
        cut = running & ~np.array([slot.running for slot in self.slots])
        if state["times"].max() >= state["actions"].shape[1]:
            state["actions"] = pad(state["actions"], state["actions"].shape[1:] * np.array([2, 1]))
        actions = actions.astype(np.float32)  # as they are stored
        state["actions"][running, state["times"][running]] = actions.reshape(n, -1)[running]
        seen: Any
        seen, rewards, *_ = self.envs.step(self.translation.to_gym(actions))
        state["seen"][running] = self.translation.to_rows(seen, n)[running]
        if not (np.isfinite(rewards).all() and np.isfinite(state["seen"]).all()):
            raise DredError(
                "the environment gave a number that is not finite: check its parameters"
            )
        terminated, truncated, flags = zip(*(slot.ending for slot in self.slots), strict=True)
        ends = np.array(terminated, bool), np.array(truncated, bool) | cut
        state["times"] += running
        state["returns"] += rewards
        state["running"] = running & ~(ended := ends[0] | ends[1])
        found = np.full(n, np.nan)
        for slot in np.flatnonzero(ended):
            total = np.array([state["returns"][slot]], self.slots[slot].precision)
            found[slot] = self.judge(total, np.array([flags[slot]], float))[0]  # None becomes NaN
        return Step(rewards.copy(), *ends, found == 1, judged=not np.isnan(found).all())

    def keep(self, slots: Array) -> None:
        self.slots = [self.slots[slot] for slot in slots]
        self.state = {name: held[slots] for name, held in self.state.items()}
        self._gather()

    def state_dict(self) -> State:
        return {name: held.copy() for name, held in self.state.items()}

    def load_state_dict(self, state: State) -> None:
        self._begin(len(state["seeds"]))
        self.state = {name: held.copy() for name, held in state.items()}
        for number, slot in enumerate(self.slots):
            slot.running = False
            if state["running"][number]:
                self._start(number, state["levels"][number], int(state["seeds"][number]))
                for action in gym_actions(
                    self.translation, state["actions"][number], state["times"][number]
                ):
                    slot.step(action)
                slot.running &= np.array_equal(self._rows([number])[0], state["seen"][number])


def gym_actions(translation: Translation, stored: Array, steps: int) -> Array:
    """The first `steps` of one slot's stored actions, as its environment takes them."""
    return translation.to_gym(
        stored[:steps] if translation.spaces.continuous else stored[:steps, 0]
    )
