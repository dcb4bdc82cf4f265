"""The state of a teacher's generators, which need not have any."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from dred.core.protocols import Stateful
from dred.support.types import State


def state_of(generator: object) -> State | None:
    return generator.state_dict() if isinstance(generator, Stateful) else None


def restore(generator: object, state: State | None) -> None:
    if isinstance(generator, Stateful) and state is not None:
        generator.load_state_dict(state)


@contextmanager
def rewinding(rng: np.random.Generator, generator: object = None) -> Iterator[None]:
    """If the block fails, it has used up no random numbers and none of the generator's levels."""
    numbers, levels = rng.bit_generator.state, state_of(generator)
    try:
        yield
    except BaseException:
        rng.bit_generator.state = numbers
        restore(generator, levels)
        raise
