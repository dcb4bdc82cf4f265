"""Other people's agents as policies."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from inspect import signature
from itertools import chain
from typing import Any

import gymnasium
import numpy as np
import torch

from dred.core.playing import is_policy
from dred.core.protocols import Domain, Policy, Simulator
from dred.domains.gym.simulator import GymSimulator
from dred.domains.gym.view import GymObservations, GymView
from dred.support.errors import DredError
from dred.support.messages import warn
from dred.support.types import Array


def as_policy(agent: Any, domain: Domain, greedy: bool) -> Policy:
    if is_policy(agent) and hasattr(agent, "initial_memory"):  # a model may have an `act` too
        return agent
    if hasattr(agent, "predict"):
        return _PredictorPolicy(agent, domain, greedy)
    if callable(agent):
        return _Reacting(agent, domain)
    raise DredError(
        f"cannot evaluate a {type(agent).__name__}: give a run, a Policy, a function of "
        "observations, or an object with `predict`"
    )


class _Reacting:
    """A function of observations. A torch module gets them as a tensor on its own device."""

    def __init__(self, function: Any, domain: Domain):
        self.function, self.spaces = function, domain.spaces
        own = domain.gym_spaces()[1] if isinstance(domain, GymObservations) else None
        self.is_wider = isinstance(own, gymnasium.spaces.Box) and bool(
            own.is_bounded() and np.abs([own.low, own.high]).max() > 1
        )
        """Whether the environment's own actions reach beyond -1 to 1."""

    def initial_memory(self, rows: int) -> Array:
        return np.zeros((rows, 0))

    def act(self, observations: Array, memory: Array, seeds: Array) -> tuple[Array, Array]:
        given: Any = observations
        device = torch.device("cpu")
        if isinstance(module := self.function, torch.nn.Module):
            given = torch.as_tensor(observations)
            if (held := next(chain(module.parameters(), module.buffers()), None)) is not None:
                is_real = given.is_floating_point() and held.is_floating_point()
                given = given.to(device := held.device, held.dtype if is_real else None)
        with torch.no_grad(), _seeded(int(seeds[0]), device), _evaluating(self.function):
            actions = self._checked(self.function(given), len(observations))
        if self.is_wider and np.abs(actions).max() > 1:
            self.is_wider = False  # once
            warn(
                "a function's actions from -1 to 1 span the environment's range, and these go "
                "beyond: if they are in its own units, rescale them"
            )
        return actions, memory

    def _checked(self, actions: Any, rows: int) -> Array:
        actions = np.asarray(
            actions.cpu().double() if isinstance(actions, torch.Tensor) else actions
        )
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


class _PredictorPolicy(_Reacting):
    """A model with Stable-Baselines3's `predict`.

    A row's memory is a dictionary of its recurrent state and its past frames.
    """

    def __init__(self, model: Any, domain: Domain, greedy: bool):
        super().__init__(model, domain)
        self.greedy, self.view = greedy, GymView(domain, getattr(model, "observation_space", None))
        self.device, self.expected, self.stages = torch.device("cpu"), None, []
        sb3 = sys.modules.get("stable_baselines3.common.base_class")  # an extra, so never imported
        if sb3 is not None and isinstance(model, sb3.BaseAlgorithm):
            from dred.evaluation.sb3_inputs import stages

            self.device, self.expected = model.device, model.observation_space.shape
            self.stages = stages(model, domain)
        self.wants_masks = "action_masks" in signature(model.predict).parameters
        self.masks: Callable[[], Array] | None = None

    def look_at(self, simulator: Simulator) -> None:
        if not self.wants_masks:
            return
        if isinstance(simulator, GymSimulator) and simulator.has_masks():
            self.masks = simulator.action_masks
        else:
            self.wants_masks = False
            warn("the model is evaluated without action masks: the domain's env has no such method")

    def initial_memory(self, rows: int) -> Array:
        return np.full(rows, {})

    def act(self, observations: Array, memory: Array, seeds: Array) -> tuple[Array, Array]:
        kept = {name: np.stack([row[name] for row in memory]) for name in memory[0]}
        seen, rows = self.view.observations(observations), len(memory)
        for stage in self.stages:
            seen = stage(seen, kept)
        self._check_shape(seen)
        more: dict[str, Any] = {"action_masks": self.masks()} if self.masks else {}
        if state := [part.swapaxes(0, 1) for name, part in kept.items() if name[:5] == "state"]:
            more |= {"state": tuple(state), "episode_start": np.zeros(rows, bool)}
        with _seeded(int(seeds[0]), self.device):
            actions, after = self.function.predict(seen, deterministic=self.greedy, **more)
        for number, part in enumerate(() if after is None else after):
            kept[f"state {number}"] = part.swapaxes(0, 1)
        if kept:
            memory = np.array([{name: kept[name][row] for name in kept} for row in range(rows)])
        return self._checked(self.view.actions(np.asarray(actions)), rows), memory

    def _check_shape(self, seen: Any) -> None:
        """The order of the axes is left out, since a model transposes an image itself."""
        found = "a dictionary" if isinstance(seen, dict) else np.shape(seen)[1:]
        if self.expected is not None and sorted(found) != sorted(self.expected):
            raise DredError(
                f"the model expects observations of shape {self.expected}, and the domain gives "
                f"{found}: load it with its env=, or put its wrappers in the domain's env"
            )


@contextmanager
def _evaluating(function: Any) -> Iterator[None]:
    """A module neither drops units out nor updates its statistics, and then has its modes back."""
    parts = function.modules() if isinstance(function, torch.nn.Module) else ()
    training = [part for part in parts if part.training]
    for part in training:
        part.training = False
    try:
        yield
    finally:
        for part in training:
            part.training = True


@contextmanager
def _seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seeds the generators that a model on `device` draws from, and then puts them back."""
    gpus = [device] if device.type == "cuda" else []
    with torch.random.fork_rng(devices=gpus):
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            with torch.cuda.device(gpu):
                torch.cuda.manual_seed(seed)
        numpys = np.random.get_state()  # noqa: NPY002, as DQN explores with it
        np.random.seed(seed % 2**32)  # noqa: NPY002
        try:
            yield
        finally:
            np.random.set_state(numpys)  # noqa: NPY002
