"""A student's training simulator, with instructions added to what it learns from."""

from collections.abc import Callable, Sequence

import numpy as np

from dred.core.levels import Levels
from dred.core.playing import state_reader
from dred.core.protocols import Domain, Simulator, Step
from dred.grids.actions import Acting
from dred.instructions.shaping import Shaper
from dred.support.messages import warn
from dred.support.types import Array, State, Stats

_LEAST_UPDATES = 8


def is_farming(task: Sequence[float], shaped: Sequence[float]) -> bool:
    """Whether, from the first half of the updates to the second, only the shaped return grew."""
    if len(task) < _LEAST_UPDATES:
        return False
    (task_then, task_now), (then, now) = (
        [half.mean() for half in np.array_split(np.array(returns), 2)] for returns in (task, shaped)
    )
    return bool(task_now - task_then < 0.01 and now - then > max(0.05, 0.1 * abs(then)))


class ShapedSimulator:
    """The judge sees what actions achieved if the domain tells that, and else the actions."""

    def __init__(
        self,
        domain: Domain,
        world: Simulator,
        shaper: Shaper,
        instruct: Callable[[Levels], Sequence[str]],
    ):
        self.acting = domain if isinstance(domain, Acting) else None
        self.world, self.shaper, self.instruct = world, shaper, instruct
        self._peek = state_reader(world)
        self.returns = np.zeros((len(shaper.times), 2))  # the task's, and the shaped
        self.finished: list[Array] = []
        self.history: list[list[float]] = []
        self.warned = False

    def reset(self, slots: Array, levels: Levels, seeds: Array) -> None:
        self.world.reset(slots, levels, seeds)
        self.shaper.reset(slots, self.instruct(levels))
        self.returns[slots] = 0

    def observe(self) -> Array:
        return self.world.observe()

    def step(self, actions: Array) -> Step:
        before = self.world.state_dict() if self.acting else {}
        step = self.world.step(actions)
        done = self.acting.actions_taken(before, self._peek()) if self.acting else actions
        ended = step.terminated | step.truncated
        shaped = self.shaper.step(done, step.reward, ended)
        self.returns += np.column_stack([step.reward, shaped])
        self.finished.append(self.returns[ended])
        return step._replace(shaped=shaped)

    def stats(self, progress: float) -> Stats:
        """Of the episodes since the last call. Past half way, it warns once of farming."""
        finished, self.finished = np.concatenate(self.finished), []
        if not len(finished):
            return {"shaped_return": np.nan}
        self.history.append(finished.mean(0).tolist())
        if progress >= 0.5 and not self.warned and is_farming(*zip(*self.history, strict=True)):
            self.warned = True
            warn(
                "the shaped return grows and the task's does not, so the agent may be farming "
                "its instructions: lower reward.coefficient, or set reward.form=potential"
            )
        return {"shaped_return": self.history[-1][1]}

    def state_dict(self) -> State:
        own = {"returns": self.returns.copy(), "history": self.history, "warned": self.warned}
        return own | {"world": self.world.state_dict(), "shaper": self.shaper.state_dict()}

    def load_state_dict(self, state: State) -> None:
        self.world.load_state_dict(state["world"])
        self.shaper.load_state_dict(state["shaper"])
        self.returns, self.history = state["returns"], state["history"]
        self.warned = state["warned"]
