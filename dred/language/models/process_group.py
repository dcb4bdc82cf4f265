"""Several processes under `accelerate launch` or Ray Train, each with its own copy of every model.

The first runs the whole program. It announces each call of a model, the others make the same call,
and each takes its share of the batch.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

import torch

P = ParamSpec("P")
T = TypeVar("T")
_PATIENCE = timedelta(days=365)
_members: list[Any] = []
_channel: Any = None
"""The group for announcements. Workers wait there while the leader does anything else, such as
asking an endpoint, which may pass NCCL's time-out. Gloo still tells them at once if it dies."""


def is_launched() -> bool:
    return int(os.environ.get("WORLD_SIZE", "1")) > 1 and "MASTER_ADDR" in os.environ


def _state() -> Any:
    """Accelerate's view of the processes, or None if this one works alone."""
    from accelerate import PartialState

    return PartialState() if is_launched() and torch.distributed.is_initialized() else None


def is_assembled() -> bool:
    return _state() is not None


def _announce(message: object) -> Any:
    messages = [message]
    torch.distributed.broadcast_object_list(messages, src=0, group=_channel)
    return messages[0]


@contextmanager
def assembled(cpu: bool) -> Iterator[bool]:
    """Yields whether this process leads. Any other has by then served the leader to its end."""
    from accelerate import PartialState

    global _channel
    ours = not torch.distributed.is_initialized()  # Ray Train makes the group itself
    state = PartialState(cpu=cpu)
    _channel = torch.distributed.new_group(backend="gloo", timeout=_PATIENCE)
    if not state.is_main_process:
        while (order := _announce(None)) is not None:
            number, kind, name, arguments, keywords = order
            member = _members[number] if number < len(_members) else kind.__new__(kind)
            getattr(member, name)(*arguments, **keywords)
    try:
        yield state.is_main_process
    finally:
        if state.is_main_process:
            _announce(None)
        torch.distributed.destroy_process_group(_channel)
        if ours:
            state.destroy_process_group()
        _members.clear()


def together(method: Callable[Concatenate[Any, P], T]) -> Callable[Concatenate[Any, P], T]:
    """A method that every process runs. It must not call another such method."""

    @wraps(method)
    def call(self: Any, /, *arguments: P.args, **keywords: P.kwargs) -> T:
        if state := _state():
            if self not in _members:
                _members.append(self)
            if state.is_main_process:
                _announce((_members.index(self), type(self), method.__name__, arguments, keywords))
        return method(self, *arguments, **keywords)

    return call


def share(items: Sequence[T]) -> Sequence[T]:
    """This process's stretch of `items`."""
    if not (state := _state()):
        return items
    first, last = (len(items) * (state.process_index + k) // state.num_processes for k in (0, 1))
    return items[first:last]


def gathered(results: list[T]) -> list[T]:
    """Every process's results, in the order of their shares."""
    from accelerate.utils import gather_object

    return gather_object(results) if _state() else results


def summed(tensor: torch.Tensor) -> torch.Tensor:
    from accelerate.utils import reduce

    return reduce(tensor, "sum") if _state() else tensor
