"""Drawing from a replay buffer, whose staleness moves with every draw."""

from bisect import bisect_left

import numpy as np

from dred.core.levels import Levels
from dred.curriculum.buffer import ReplayBuffer
from dred.support.splitmix import Stream
from dred.support.types import Array, State


class Draws:
    """Draws for one rollout: the mixture stays fixed, and staleness moves with every draw.

    Rows `first` to `stop` can be stale. None was last drawn before `oldest`, which was found at
    draw number `found`.
    """

    def __init__(
        self,
        buffer: ReplayBuffer,
        cumulative: Array,
        first: int,
        stop: int,
        oldest: int,
        stream: Array,
        found: int | None = None,
    ):
        self.buffer, self.cumulative, self.stream = buffer, cumulative, Stream(stream)
        self.first, self.stop, self.oldest = first, stop, int(oldest)
        self.found = buffer.draws if found is None else found

    @classmethod
    def of(cls, buffer: ReplayBuffer, mixture: Array, rng: np.random.Generator) -> "Draws":
        span = buffer.span(buffer.settings.staleness_support)
        oldest = buffer.last_drawn[span].min(initial=buffer.draws)
        stream = rng.integers(0, 2**63 - 1, 1)
        return cls(buffer, np.cumsum(mixture), span.start, span.stop, oldest, stream)

    def __call__(self, n: int) -> Levels:
        buffer, first, count = self.buffer, self.first, self.stop - self.first
        # Single numbers come out of a memoryview several times faster than out of an array.
        cumulative, last_drawn = self.cumulative.data, buffer.last_drawn.data
        staleness = buffer.settings.staleness * (count > 0)
        uniform, rows = self.stream.__next__, []
        for draws in range(buffer.draws, buffer.draws + n):
            if uniform() < staleness:
                if draws - self.found > 256 + 8 * count:  # or ever more tries would be rejected
                    self.oldest, self.found = min(last_drawn[first : self.stop]), draws
                # Rejection sampling draws in proportion to age without a pass over the buffer.
                row, longest = first + int(uniform() * count), draws - self.oldest
                while count > 1 and uniform() * longest > draws - last_drawn[row]:
                    row = first + int(uniform() * count)
            else:
                row = bisect_left(cumulative, uniform() * cumulative[-1])
            last_drawn[row] = draws + 1
            rows.append(row)
        buffer.draws += n
        return buffer.levels(np.array(rows, np.int64))

    def state_dict(self) -> State:
        state = vars(self) | {"stream": self.stream.state}
        return {name: value for name, value in state.items() if name != "buffer"}
