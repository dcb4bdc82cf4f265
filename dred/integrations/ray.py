"""One curriculum for many workers, in a Ray actor. `docs/many-workers.md` describes it."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable
from functools import cached_property
from operator import attrgetter, methodcaller
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar
from unittest.mock import patch

import numpy as np
from annotated_types import Ge

from dred.core.levels import Levels
from dred.curriculum.curriculum import Curriculum
from dred.support.components import checked
from dred.support.errors import DredError, first_line
from dred.support.extras import install
from dred.support.messages import warn
from dred.support.types import Count, State, Stats

try:
    import ray

    # All that crosses is pickled here first: arrays that Ray itself carries arrive read-only.
    from ray.cloudpickle import dumps, loads
    from ray.exceptions import RayActorError, RayTaskError
except ImportError as error:
    raise DredError(f"this needs Ray: {install('ray')}") from error

if TYPE_CHECKING:
    import pandas as pd

MOST_UNANSWERED = 256
"""A worker that is this many reports ahead of the actor waits, so that no queue grows for ever."""
_T = TypeVar("_T")


def share(curriculum: Curriculum, batch: int = 32) -> SharedCurriculum:
    """Put a copy of `curriculum` in a Ray actor. Pass what this returns to any worker.

    It uses the Ray that you have started, or the cluster that `RAY_ADDRESS` names. With neither, it
    starts a Ray that only this machine can reach.

    Args:
        batch: a worker fetches up to this many levels at once, and plays them before newer ones.
        curriculum: the one to copy. It stays as it is while the copy learns.
    """
    if not isinstance(curriculum, Curriculum):
        raise DredError(f"share takes a dred.Curriculum, not a {type(curriculum).__name__}")
    batch = checked(batch, Count, "batch")
    try:
        pickled = dumps(curriculum)
    except Exception as error:  # a user's objects may raise anything
        raise DredError(f"the curriculum cannot be sent to Ray: {first_line(error)}") from error
    if not ray.is_initialized():
        address = os.environ.get("RAY_ADDRESS") or "local"
        if address == "local":
            _start_ray()
        else:
            _join_ray(address)
    actor = ray.remote(num_cpus=0)(_Host).remote()  # the cores are the workers' to reserve
    _answer(actor.hold.remote(pickled))
    return SharedCurriculum(actor, curriculum, batch)


def _join_ray(address: str) -> None:
    try:
        ray.init(address=address)
    except (ConnectionError, ValueError) as error:
        raise DredError(f"cannot join RAY_ADDRESS={address}: {first_line(error)}") from error


def _start_ray() -> None:
    """On loopback, with no usage statistics and no dashboard. Ray has no arguments for all that."""
    quiet = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    with (
        patch.dict(os.environ, quiet),
        # This process read the second variable when it imported Ray.
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        # With the dashboard and the statistics off, the dashboard's process would still start, and
        # ask the metadata servers of three clouds which of them it is in.
        patch("ray._private.node.Node.start_api_server"),
    ):
        ray.init(address="local", include_dashboard=False)


class _Host:
    """The actor. Ray runs one call at a time, and each worker's in the order that it made them."""

    def hold(self, pickled: bytes) -> None:
        self.curriculum: Curriculum = loads(pickled)
        self.batches: dict[str, int] = {}

    def apply(self, function: bytes) -> bytes:
        return dumps((loads(function)(self.curriculum), self.curriculum.needs))

    def sample(self, worker: str, n: int, distinct: bool) -> bytes:
        curriculum = self.curriculum
        levels = curriculum.sample(n, distinct)
        # How long a curriculum waits for late reports goes by its largest batch. Here, all the
        # workers' batches are being played at once.
        self.batches[worker] = max(n, self.batches.get(worker, 0))
        curriculum.expect_in_flight(sum(self.batches.values()))
        return dumps((levels, curriculum.needs))

    def report(self, pickled: bytes) -> None:
        try:
            arguments, named = loads(pickled)
            self.curriculum.report(*arguments, **named)
        except Exception as error:
            # Ray shows this in the driver, even if the worker never asks again.
            warn(f"the shared curriculum refused a report: {first_line(error)}")
            raise DredError(f"an earlier report was refused: {first_line(error)}") from error


class SharedCurriculum:
    """Stands for the curriculum in any process of the Ray cluster, in dred's wrappers too."""

    def __init__(self, actor: Any, curriculum: Curriculum, batch: int):
        self._actor, self._batch = actor, batch
        self.domain, self.solved_at = curriculum.domain, curriculum.solved_at
        self.needs = curriculum.needs
        self._stock, self._used = Levels.none(), 0
        self._unanswered: deque[Any] = deque()

    def __getstate__(self) -> dict[str, Any]:
        """A copy fetches its own levels, and answers for its own reports."""
        return vars(self) | {"_stock": Levels.none(), "_used": 0, "_unanswered": deque()}

    def sample(self, n: int = 1, distinct: bool = False) -> Levels:
        """As `Curriculum.sample`. It waits for the actor only when its batch has run out."""
        n = checked(n.item() if isinstance(n, np.generic) else n, Annotated[int, Ge(0)], "n")
        if distinct or not n:
            return self._fetch(n, distinct)
        if (held := len(self._stock)) < n:
            # Batches start small, since a short task would drop what it has not played.
            more = self._fetch(max(n - held, min(self._used, self._batch)), False)
            self._stock = Levels.concatenate([self._stock, more], fill=True) if held else more
        levels, self._stock = self._stock[:n], self._stock[n:]
        self._used += n
        return levels

    def _fetch(self, n: int, distinct: bool) -> Levels:
        return self._ask(self._actor.sample, ray.get_runtime_context().get_worker_id(), n, distinct)

    def report(self, ids: Any, *arguments: Any, **named: Any) -> None:
        """As `Curriculum.report`, but it is sent at once and not waited for.

        If it is refused, the actor prints a warning, and the next call that waits raises the error.

        It does wait once 256 reports are unconfirmed. If this process dies before a `flush`, its
        last report may be lost, and so may any of over 100 kB, which Ray keeps with its sender.
        """
        ids = ids.ids if isinstance(ids, Levels) else ids
        given = _in_numpy([ids, *arguments]), {k: _in_numpy(v) for k, v in named.items()}
        self._unanswered.append(self._actor.report.remote(dumps(given)))
        if len(self._unanswered) > MOST_UNANSWERED:
            _answer(self._unanswered.popleft())

    def flush(self) -> None:
        """Wait until the actor has taken the reports that were made here."""
        while self._unanswered:
            _answer(self._unanswered.popleft())

    def apply(self, function: Callable[[Curriculum], _T]) -> _T:
        """Call `function` with the curriculum itself, in the actor, and give its result."""
        return self._ask(self._actor.apply, dumps(function))

    def _ask(self, method: Any, *arguments: Any) -> Any:
        self.flush()
        result, self.needs = loads(_answer(method.remote(*arguments)))
        return result

    def follow_trainer(self, gamma: float, gae_lambda: float) -> None:
        self.apply(lambda curriculum: curriculum.follow_trainer(gamma, gae_lambda))

    def do_without_critic(self) -> None:
        self.apply(methodcaller("do_without_critic"))

    def expect_in_flight(self, count: int) -> None:
        self.apply(methodcaller("expect_in_flight", count))

    def count_nan_episodes(self, count: int) -> None:
        self.apply(methodcaller("count_nan_episodes", count))

    @cached_property
    def space(self) -> Any:
        return self.apply(attrgetter("space"))

    @property
    def steps(self) -> int:
        return self.apply(attrgetter("steps"))

    @property
    def stats(self) -> Stats:
        return self.apply(attrgetter("stats"))

    @property
    def history(self) -> pd.DataFrame:
        return self.apply(attrgetter("history"))

    def figures(self) -> dict[str, float]:
        return self.apply(methodcaller("figures"))

    def state_dict(self) -> State:
        return self.apply(methodcaller("state_dict"))

    def load_state_dict(self, state: State) -> None:
        """Load before the workers start: the state may not know the levels that they hold.

        Args:
            state: what `state_dict` gave.
        """
        self.apply(methodcaller("load_state_dict", state))
        self._stock = Levels.none()

    def save(self, path: str | os.PathLike[str]) -> None:
        """The file at `path` is on the caller's machine, and a plain `Curriculum` can load it."""
        from dred.nn.checkpoints import save_state

        save_state(Path(path).expanduser(), self.state_dict())

    def load(self, path: str | os.PathLike[str]) -> None:
        from dred.nn.checkpoints import load_state

        self.load_state_dict(load_state(Path(path).expanduser()))


def _answer(reference: Any) -> Any:
    try:
        return ray.get(reference)
    except RayTaskError as error:
        if isinstance(error.cause, DredError):
            raise DredError(str(error.cause)) from None
        raise
    except RayActorError as error:
        raise DredError(
            "the shared curriculum's actor has ended: load a saved state, and share that"
        ) from error


def _in_numpy(given: Any) -> Any:
    """The actor has no GPU, and should not have to import torch or JAX."""
    if isinstance(given, list | tuple):
        return list(map(_in_numpy, given))
    is_foreign = hasattr(given, "tolist") and not isinstance(given, np.ndarray | np.generic)
    return np.array(given.tolist()) if is_foreign else given
