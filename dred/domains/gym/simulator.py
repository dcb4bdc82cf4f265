"""Gymnasium environments as a simulator."""

from collections.abc import Callable
from typing import Any, TypeVar

import gymnasium
import numpy as np

from dred.core.levels import Levels, pad
from dred.core.protocols import Step
from dred.domains.gym.preparation import Env, Info, Preparation, Start
from dred.domains.gym.solved import verdict
from dred.domains.gym.spaces import Translation
from dred.support.errors import DredError
from dred.support.types import Array, State

_T = TypeVar("_T")


class LevelEnv(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Each reset starts `next_level`, or the one in `options={"level": ...}`: `Levels` of one."""

    def __init__(self, env: Env, prepare: Preparation):
        super().__init__(env)
        self.prepare = prepare
        # Up to Gymnasium 1.3, a vector environment writes into this, which is often the class's.
        self.metadata = dict(env.metadata)
        self.next_level: Levels | None = None

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> Start:
        options = dict(options or {})
        level = options.pop("level", self.next_level)
        if level is None:
            return self.env.reset(seed=seed, options=options or None)
        return self.prepare.reset(self.env, level, seed, options or None)

    def shown_to(self, function: Callable[[Env], _T]) -> _T:
        """A way to look at an environment that is in a worker process."""
        return function(self)


class _Slot:
    """An environment that stands still once its episode has ended."""

    def __init__(self, env: LevelEnv):
        self.env, self.running = env, False
        self.seen: Any = None
        self.precision: type[np.floating[Any]] = np.float64
        """That of its rewards, at which a return is compared with a threshold."""

    def reset(self, level: Array, seed: int) -> None:
        self.env.next_level = Levels(level[None], np.zeros(1, np.int64))
        self.seen, self.running = self.env.reset(seed=seed % 2**31)[0], True

    def step(self, action: Any) -> tuple[Any, bool, bool, bool | None]:
        """The reward, whether it terminated or was truncated, and its verdict if so."""
        if not self.running:
            return 0.0, False, False, None
        self.seen, reward, terminated, truncated, info = self.env.step(action)
        self.running = not (terminated or truncated)
        if isinstance(reward, np.ndarray):  # as one that is worked out from a Box action often is
            (reward,) = reward.ravel()
        if isinstance(reward, np.floating):
            self.precision = type(reward)
        if info.get("task_reward", reward) != reward:
            problem = (
                'returns here add up its rewards, which are not its info["task_reward"]: shape '
                "rewards outside the domain's env"
            )
            self.env.prepare.tell(self.env.unwrapped, [problem])
        return reward, terminated, truncated, None if self.running else verdict(info)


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
        self.slots = self.slots[:n] + [_Slot(self.make()) for _ in range(n - len(self.slots))]
        self.state = {
            "levels": np.repeat(self.blank[None], n, 0),
            "seeds": np.zeros(n, np.int64),
            "times": np.zeros(n, np.int64),
            "returns": np.zeros(n),
            "running": np.zeros(n, bool),
            "actions": np.zeros((n, 16, spaces.actions if spaces.continuous else 1), np.float32),
            "seen": np.zeros((n, spaces.features), np.float32),
        }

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
            self.slots[slot].reset(row, seed)
        state["levels"][slots], state["seeds"][slots] = levels.data, seeds
        state["times"][slots] = state["returns"][slots] = state["actions"][slots] = 0
        state["running"][slots], state["seen"][slots] = True, self._rows(slots.tolist())

    def _rows(self, slots: list[int]) -> Array:
        return self.translation.to_rows([self.slots[slot].seen for slot in slots])

    def observe(self) -> Array:
        return self.state["seen"].copy()

    def has_masks(self) -> bool:
        return self.slots[0].env.has_wrapper_attr("action_masks")

    def action_masks(self) -> Array:
        """[slots, choices], from each environment's method of this name. Ended slots allow all."""
        running = [number for number, slot in enumerate(self.slots) if slot.running]
        own = [np.ravel(self.slots[n].env.get_wrapper_attr("action_masks")()) for n in running]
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
        outcomes = map(_Slot.step, self.slots, self.translation.to_gym(actions))
        paid, terminated, truncated, flags = zip(*outcomes, strict=True)
        rewards = np.array(paid, np.float64)
        state["seen"][running] = self._rows(np.flatnonzero(running).tolist())
        if not (np.isfinite(rewards).all() and np.isfinite(state["seen"]).all()):
            raise DredError(
                "the environment gave a number that is not finite: check its parameters"
            )
        ends = np.array(terminated, bool), np.array(truncated, bool) | cut
        state["times"] += running
        state["returns"] += rewards
        state["running"] = running & ~(ended := ends[0] | ends[1])
        found = np.full(n, np.nan)
        for slot in np.flatnonzero(ended):
            total = np.array([state["returns"][slot]], self.slots[slot].precision)
            found[slot] = self.judge(total, np.array([flags[slot]], float))[0]  # None becomes NaN
        return Step(rewards, *ends, found == 1, judged=not np.isnan(found).all())

    def keep(self, slots: Array) -> None:
        self.slots = [self.slots[slot] for slot in slots]
        self.state = {name: held[slots] for name, held in self.state.items()}

    def state_dict(self) -> State:
        return {name: held.copy() for name, held in self.state.items()}

    def load_state_dict(self, state: State) -> None:
        self._begin(len(state["seeds"]))
        self.state = {name: held.copy() for name, held in state.items()}
        for number, slot in enumerate(self.slots):
            slot.running = False
            if state["running"][number]:
                slot.reset(state["levels"][number], int(state["seeds"][number]))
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
