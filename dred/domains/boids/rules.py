"""What a boid sees, can do and is paid for: by dred's rules, or by those of Esquilax's example."""

import math
from typing import Literal

import numpy as np
from pydantic import ConfigDict
from pydantic.dataclasses import dataclass

from dred.support.types import Array, Count, NonNegative, Positive

Version = Literal["dred", "original"]
ORIGINAL_FEATURES = 4


@dataclass(frozen=True, config=ConfigDict(extra="forbid"))
class Group:
    """`size` boids that follow the same rules.

    Attributes:
        collision_penalty: of the original's reward, for each boid that is too close.
        max_rotate: the largest turn over pi, in place of the level's `turn_limit`.
        max_accelerate: the largest change of speed, in place of a quarter of the level's range.
        squash: bound actions by tanh, and not by clipping.
    """

    size: Count
    observation: Version = "dred"
    reward: Version = "dred"
    collision_penalty: NonNegative = 0.1
    max_rotate: Positive | None = None
    max_accelerate: Positive | None = None
    squash: bool = False


def original_view(seen: Array, headings: Array, top_speed: Array, speed_range: Array) -> Array:
    """[..., 4]: the neighbours' mean offset as a distance and a bearing, their mean difference of
    heading, and their mean speed less the boid's own. `seen` is dred's view.

    A bearing of 0 is straight ahead. The original adds pi to it, which its text does not mean.
    """
    count, ahead, left, faster = np.moveaxis(seen[..., :4], -1, 0)
    distance = np.where(count > 0, np.hypot(ahead, left), -1)
    bearing = np.where(count > 0, np.arctan2(left, ahead), 0) / math.pi
    faster = faster * top_speed / np.maximum(speed_range, 1e-12)
    return np.stack([distance, bearing, headings / math.pi, faster], -1)
