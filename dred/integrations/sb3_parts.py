"""What `dred.integrations.sb3` needs of Stable-Baselines3's environments and buffers."""

import inspect
from collections.abc import Iterator
from typing import Any

import numpy as np
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper, VecMonitor, is_vecenv_wrapped

from dred.support.errors import DredError
from dred.support.types import Array

_WRAPPER: Any = VecEnvWrapper
_TRAINING, _EVALUATION = "collect_rollouts", "evaluate_policy"
_CALLERS = {_TRAINING, _EVALUATION, "on_step", "on_rollout_start", "on_rollout_end"}


class Purpose:
    """Whether a step is one of training. Stable-Baselines3 has no public way to ask.

    A callback cannot say so: `learn` may be given none, and `evaluate_policy` may come before the
    first. So this looks for the nearest of the library's public functions among the callers. Where
    there is a callback, it confirms each answer.
    """

    def __init__(self) -> None:
        if inspect.unwrap(evaluate_policy).__code__.co_name != _EVALUATION:
            raise _unclear(f"this Stable-Baselines3 has renamed {_EVALUATION}")
        self._has_model = self._has_trained = False

    def is_training(self) -> bool:
        """A loop of the user's own is the trainer, unless a model has learned here."""
        frame = inspect.currentframe()
        while frame is not None and frame.f_code.co_name not in _CALLERS:
            frame = frame.f_back
        caller = frame and frame.f_code.co_name
        if caller == _TRAINING:
            self._has_model = self._has_trained = True
        return caller == _TRAINING or not (caller == _EVALUATION or self._has_model)

    def check(self, model: Any) -> None:
        if not hasattr(model, _TRAINING):
            raise _unclear(f"{type(model).__name__} has no {_TRAINING}")

    def confirm(self, model: Any) -> None:
        """`model` says that it has taken a step of training since the last call."""
        if not self._has_trained:
            name = type(model).__name__
            raise _unclear(f"{name}.{_TRAINING} did not step this callback's environment")
        self._has_trained = False


def _unclear(why: str) -> DredError:
    return DredError(
        f"{why}, so training cannot be told from evaluation: use the curriculum's `sample` and "
        "`report`"
    )


class UnseenWrapper(VecEnv):
    """Passes everything on to `venv`, as a `VecEnvWrapper` does, without being one.

    `EvalCallback` walks down the training and the test environment side by side, and fails at the
    first `VecEnvWrapper` that only one of them has.
    """

    step_async = _WRAPPER.step_async
    seed = _WRAPPER.seed
    set_options = _WRAPPER.set_options
    close = _WRAPPER.close
    render = _WRAPPER.render
    get_images = _WRAPPER.get_images
    has_attr = _WRAPPER.has_attr
    get_attr = _WRAPPER.get_attr
    set_attr = _WRAPPER.set_attr
    env_method = _WRAPPER.env_method

    def __init__(self, venv: VecEnv):
        self.venv = venv
        super().__init__(venv.num_envs, venv.observation_space, venv.action_space)

    def __getattr__(self, name: str) -> Any:
        if name == "venv" or name.startswith("__"):  # while it is being copied
            raise AttributeError(name)
        return getattr(self.venv, name)

    def getattr_recursive(self, name: str) -> Any:
        return getattr(self, name)

    @property
    def unwrapped(self) -> VecEnv:
        return self.venv.unwrapped

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        found = self.venv.env_is_wrapped(wrapper_class, indices)
        # `evaluate_policy` asks this when it finds no VecMonitor, which it cannot see from outside.
        is_monitored = wrapper_class is Monitor and is_vecenv_wrapped(self.venv, VecMonitor)
        return [is_monitored or one for one in found]


def exchange(buffer: RolloutBuffer, learn: Array) -> None:
    """Put copies of other steps, evenly spread, where `learn` [steps, slots] is false.

    The buffer's size is fixed, and a zero advantage would still leave the entropy and value terms.
    If there are no others, that is all that can be done.
    """
    if not learn.any():
        buffer.advantages[:], buffer.returns[:] = 0, buffer.values
        return
    kept, dropped = np.argwhere(learn), tuple(np.argwhere(~learn).T)
    copies = tuple(kept[np.linspace(0, len(kept) - 1, len(dropped[0])).astype(int)].T)
    for column in vars(buffer).values():  # a subclass has more, such as action masks
        for array in column.values() if isinstance(column, dict) else [column]:
            if isinstance(array, np.ndarray) and array.shape[:2] == learn.shape:
                array[dropped] = array[copies]


def mask(buffer: Any, learn: Array) -> None:
    """For RecurrentPPO, whose steps must stay in order: treat those not to `learn` as padding.

    A NaN advantage marks them on their way through the buffer's shuffling and padding.
    """
    buffer.advantages[~learn], buffer.returns[~learn] = np.nan, buffer.values[~learn]

    def get(batch_size: int | None = None) -> Iterator[Any]:
        is_empty = True
        for batch in type(buffer).get(buffer, batch_size):
            kept = batch.mask * ~batch.advantages.isnan()
            batch = batch._replace(advantages=batch.advantages.nan_to_num())
            if kept.sum() > 1:  # advantages are divided by their spread
                is_empty = False
                yield batch._replace(mask=kept)
        if is_empty:  # an update needs one batch
            yield batch._replace(advantages=0 * batch.advantages)

    buffer.get = get


def unmask(buffer: RolloutBuffer) -> None:
    vars(buffer).pop("get", None)
