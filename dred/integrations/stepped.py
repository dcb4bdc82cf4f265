"""The slots of a wrapper, which sees every step and adds up the episodes itself."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from dred.core.levels import Levels, pad
from dred.core.success import verdicts
from dred.domains.gym.domain import GymDomain
from dred.integrations.slots import Slots
from dred.support.errors import DredError
from dred.support.messages import warn
from dred.support.types import Array

if TYPE_CHECKING:
    from dred.curriculum.curriculum import Curriculum

SetLevels = Callable[[Array, Levels], object]
"""`set_levels(slots, levels)` tells `slots` [n] what they take at their next reset."""


class SteppedSlots(Slots):
    """Environments reset themselves, so each is told its next level an episode in advance.

    Attributes:
        rewards_changed: whether a wrapper of each environment has changed the rewards.
    """

    def __init__(
        self, curriculum: Curriculum, count: int, set_levels: SetLevels, rewards_changed: bool
    ):
        if not callable(set_levels):
            raise DredError("set_levels should be a function of slots and their next levels")
        super().__init__(curriculum, count)
        self.set_levels, self.rewards_changed = set_levels, rewards_changed
        self._next_ids, self._next_learn = self.ids.copy(), self.learn.copy()
        self._returns, self._lengths = np.zeros(count), np.zeros(count, np.int64)
        self._rewards, self._values = np.zeros((2, count, 0))  # each step's, for a critic's score
        self._is_filled = False
        # Returns meet a threshold at the rewards' precision. The arrays' type does not tell it,
        # since Gymnasium keeps float32 rewards in float64.
        self._is_float32 = True
        world = curriculum.domain
        by_curriculum = partial(verdicts, solved_at=curriculum.solved_at)
        self._judge = world.judge if isinstance(world, GymDomain) else by_curriculum

    def fill(self) -> None:
        """Before the first reset, give every slot its first level."""
        if not self._is_filled:
            self._choose(self.rows)
            self._is_filled = True

    def begin(self, slots: Array) -> None:
        """Note that `slots` have started their next levels, and choose the ones after."""
        if len(slots):
            self._start(slots, self._next_ids[slots], self._next_learn[slots])
            self._lengths[slots] = self._returns[slots] = 0
            self._choose(slots)

    def _choose(self, slots: Array) -> None:
        levels = self.curriculum.sample(len(slots))
        self._next_ids[slots], self._next_learn[slots] = levels.ids, levels.info["learn"]
        self.set_levels(slots.copy(), levels)

    def record(
        self,
        rewards: Array,
        task_rewards: Array | None,
        values: Array | None,
        moved: Array | bool = True,
        scaled: Array | None = None,
    ) -> None:
        """Book a step of the slots that `moved`. All are [slots].

        Returns add up `task_rewards` if there are any, and else `rewards`. `values` are the
        critic's, of the `scaled` rewards if the trainer gets those in place of `rewards`.
        """
        if not self._is_filled:
            raise DredError("reset the environment through the curriculum's wrapper before a step")
        if self.rewards_changed and task_rewards is None:
            self.rewards_changed = False
            warn(
                "a wrapper of each environment changes the rewards, so the returns are not the "
                "task's: wrap the vector environment instead, or give the task's reward as "
                'info["task_reward"]'
            )
        if values is None and self.curriculum.needs:
            self.curriculum.do_without_critic()
        if self.curriculum.needs:
            if (longest := int(self._lengths.max())) >= self._rewards.shape[1]:
                room = [2 * longest + 64]
                self._rewards, self._values = pad(self._rewards, room), pad(self._values, room)
            self._rewards[self.rows, self._lengths] = rewards if scaled is None else scaled
            self._values[self.rows, self._lengths] = values
        earned = rewards if task_rewards is None else task_rewards
        if self._is_float32 and earned.dtype != np.float32:
            self._is_float32 = np.array_equal(earned, earned.astype(np.float32), equal_nan=True)
        self._returns += np.where(moved, earned, 0)
        self._lengths += moved

    def report(self, slots: Array, flags: Array, last_values: Array | None) -> None:
        """Report the episodes of `slots` [n], which have ended.

        Args:
            flags: [n], whether the environments say that they are solved: 1, 0, or NaN.
            last_values: [n], the critic's values after those that time cut short, and else 0.
        """
        precision = np.float32 if self._is_float32 else np.float64
        solved = self._judge(self._returns[slots].astype(precision), flags)
        said = ~np.isnan(solved)
        for chosen, is_said in ((said, True), (~said, False)):
            if not len(rows := slots[chosen]):
                continue
            results = {"returns": self._returns[rows], "lengths": self._lengths[rows]}
            if is_said:
                results["solved"] = solved[chosen] == 1
            if self.curriculum.needs and last_values is not None:
                results |= {"rewards": self._rewards[rows], "values": self._values[rows]}
                results["last_values"] = last_values[chosen]
            self._finish(rows, results)
