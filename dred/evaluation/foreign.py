"""Other people's agents as policies."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from dred.core.playing import is_policy
from dred.core.protocols import Domain, Policy, Spaces
from dred.support.errors import DredError
from dred.support.types import Array

Translate = Callable[[Array], Any]


def as_policy(
    agent: Any, domain: Domain, greedy: bool, observe: Translate, act: Translate
) -> Policy:
    """`observe` and `act` translate to and from the domain's Gymnasium environment."""
    if is_policy(agent):
        return agent
    if hasattr(agent, "predict"):
        return _Predicting(agent, domain.spaces, greedy, observe, act)
    if callable(agent):
        return _Reacting(agent, domain.spaces)
    raise DredError(
        f"cannot evaluate a {type(agent).__name__}: give a run, a Policy, a function of "
        "observations, or an object with `predict`"
    )


class _Reacting:
    """A function of observations. A torch module gets them as a tensor."""

    def __init__(self, function: Any, spaces: Spaces):
        self.function, self.spaces = function, spaces

    def initial_memory(self, rows: int) -> Array:
        return np.zeros((rows, 0))

    def act(self, observations: Array, memory: Array, seeds: Array) -> tuple[Array, Array]:
        is_module = isinstance(self.function, torch.nn.Module)
        with torch.no_grad():
            actions = self.function(torch.as_tensor(observations) if is_module else observations)
        return self._checked(actions, len(observations)), memory

    def _checked(self, actions: Any, rows: int) -> Array:
        actions = np.asarray(actions.cpu() if isinstance(actions, torch.Tensor) else actions)
        count = self.spaces.actions
        if self.spaces.continuous:
            if actions.size == rows * count and np.isfinite(actions).all():
                return actions.reshape(rows, count)
            raise DredError(f"the policy must give finite actions [{rows}, {count}] here")
        if actions.size == rows and np.isin(actions, np.arange(count)).all():
            return actions.astype(np.int64).ravel()
        raise DredError(
            f"the policy must give one action from 0 to {count - 1} for each observation"
        )

    def representation(self, memory: Array) -> Array:
        return memory


class _Predicting(_Reacting):
    """Stable-Baselines3's `predict`. A recurrent state, arrays [layers, rows, width], is kept."""

    def __init__(
        self, model: Any, spaces: Spaces, greedy: bool, observe: Translate, act: Translate
    ):
        super().__init__(model, spaces)
        self.greedy, self.observe, self.translate = greedy, observe, act

    def initial_memory(self, rows: int) -> Array:
        return np.full(rows, None)

    def act(self, observations: Array, memory: Array, seeds: Array) -> tuple[Array, Array]:
        recurrent = {}
        if memory[0] is not None:
            state = tuple(np.stack(parts, 1) for parts in zip(*memory, strict=True))
            recurrent = {"state": state, "episode_start": np.zeros(len(memory), bool)}
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(int(seeds[0]))
            actions, after = self.function.predict(
                self.observe(observations), deterministic=self.greedy, **recurrent
            )
        memory = memory.copy()
        for row in range(len(memory) if after is not None else 0):
            memory[row] = tuple(part[:, row] for part in after)
        return self._checked(self.translate(np.asarray(actions)), len(memory)), memory
