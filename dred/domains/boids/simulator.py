"""A batch of flocks on the unit torus."""

import math
from collections.abc import Sequence

import numpy as np

from dred.core.levels import Levels
from dred.core.protocols import Step
from dred.core.simulator import ArraySimulator
from dred.domains.boids.rules import ORIGINAL_FEATURES, Group, original_view
from dred.support.jit import kernel
from dred.support.random import uniform, uniforms
from dred.support.types import Array

PARAMETERS = ("view_radius", "collision_radius", "min_speed", "max_speed", "turn_limit", "noise")
VIEW, COLLISION, MIN_SPEED, MAX_SPEED, TURN, NOISE = range(6)
X, Y, SPEED, HEADING = range(4)
FEATURES = 7
COMPANY = 3
"""A boid's reward grows with its neighbours up to this many, where it is 1."""
COLLISION_COST = 1.0
SOLVED_RETURN = 0.65
# A full push on the accelerator changes the speed by this share of its range.
_THROTTLE = 0.25


class FlockSimulator(ArraySimulator):
    """Actions are a turn and an acceleration, each clipped to [-1, 1].

    A boid sees, of the others within its view radius: their number over `COMPANY`; their mean
    offset ahead and to its left, in view radii; their mean speed less its own, in top speeds; the
    mean cosine and sine of their headings less its own. Last comes its own speed.
    """

    STATE = ("parameters", "boids", "streams", "times", "returns", "seen")

    def __init__(self, slots: int, flock: int, steps: int, groups: Sequence[Group] = ()):
        self.steps, groups = steps, groups or [Group(flock)]
        self.features = features(groups)

        def each(setting: str) -> Array:
            return np.repeat([getattr(g, setting) or 0 for g in groups], [g.size for g in groups])

        self.sees_original, self.paid_original = (
            each(setting) == "original" for setting in ("observation", "reward")
        )
        self.penalties, self.squashed = each("collision_penalty"), each("squash") > 0
        self.limits = np.stack([each("max_rotate") * math.pi, each("max_accelerate")], 1)
        self.parameters = np.ones((slots, len(PARAMETERS)))
        self.boids = np.zeros((slots, flock, 4))
        self.seen = np.zeros((slots, flock, FEATURES), np.float32)
        self.streams = np.zeros((slots, 1), np.int64)
        self.times, self.returns = np.full(slots, steps), np.zeros(slots)

    def reset(self, slots: Array, levels: Levels, seeds: Array) -> None:
        self.parameters[slots] = levels.data
        low, high = levels.data[:, MIN_SPEED, None], levels.data[:, MAX_SPEED, None]
        boids = uniforms(seeds, self.boids.shape[1] * 4).reshape(len(slots), -1, 4)
        boids[..., SPEED] = low + boids[..., SPEED] * (high - low)
        boids[..., HEADING] *= math.tau
        self.boids[slots], self.streams[slots, 0] = boids, ~seeds
        self.times[slots] = self.returns[slots] = 0
        self._look(slots)

    def _look(self, slots: Array) -> Array:
        """Fill `seen`, and give each boid's reward."""
        found = _sense(slots, self.parameters, self.boids, self.seen, self.sees_original.any())
        rewards, closeness, collisions, headings = np.moveaxis(found, 2, 0)
        if self.sees_original.any():
            low, high = self.parameters[slots][:, [MIN_SPEED, MAX_SPEED], None].swapaxes(0, 1)
            view = original_view(self.seen[slots], headings[slots], high, high - low)
            view = np.pad(view, ((0, 0), (0, 0), (0, FEATURES - ORIGINAL_FEATURES)))
            self.seen[slots] = np.where(self.sees_original[:, None], view, self.seen[slots])
        original = closeness - self.penalties * collisions
        return np.where(self.paid_original, original, rewards / self.steps)

    def observe(self) -> Array:
        return self.seen[..., : self.features].reshape(-1, self.features).copy()

    def step(self, actions: Array) -> Step:
        running = self.times < self.steps
        slots = np.flatnonzero(running)
        controls = actions.astype(np.float64).reshape(*self.boids.shape[:2], 2)
        controls = np.where(self.squashed[:, None], np.tanh(controls), controls.clip(-1, 1))
        _fly(slots, self.parameters, self.boids, controls, self.streams, self.limits)
        own = self._look(slots)
        reward = own.mean(1)
        self.times += running
        self.returns += reward
        over = running & (self.times == self.steps)
        judged = not self.paid_original.any()
        solved = over & (self.returns >= SOLVED_RETURN) & judged
        return Step(reward, np.zeros_like(over), over, solved, own.ravel(), judged)


def features(groups: Sequence[Group]) -> int:
    return FEATURES if any(group.observation == "dred" for group in groups) else ORIGINAL_FEATURES


@kernel
def _fly(
    slots: Array, parameters: Array, boids: Array, controls: Array, streams: Array, limits: Array
) -> None:
    for i in slots:
        low, high, stream = parameters[i, MIN_SPEED], parameters[i, MAX_SPEED], streams[i]
        for b in range(boids.shape[1]):
            gust = parameters[i, NOISE] * (2 * uniform(stream) - 1)
            turn = controls[i, b, 0] * (limits[b, 0] or parameters[i, TURN])
            push = controls[i, b, 1] * (limits[b, 1] or _THROTTLE * (high - low))
            heading = (boids[i, b, HEADING] + turn + gust) % math.tau
            speed = min(max(boids[i, b, SPEED] + push, low), high)
            boids[i, b, X] = (boids[i, b, X] + speed * math.cos(heading)) % 1.0
            boids[i, b, Y] = (boids[i, b, Y] + speed * math.sin(heading)) % 1.0
            boids[i, b, SPEED], boids[i, b, HEADING] = speed, heading


@kernel
def _sense(slots: Array, parameters: Array, boids: Array, seen: Array, angles: bool) -> Array:
    """Fill `seen`, and give [slots, flock, 4]: dred's reward; the sum of exp(-50 d) over the boids
    in view that do not collide; the number that do; with `angles`, their mean heading less its own.

    Boids are filed in cells at least a view radius wide, so each looks at nine cells alone.
    """
    flock = boids.shape[1]
    found = np.zeros((len(boids), flock, 4))
    following, cos, sin = np.empty(flock, np.int64), np.empty(flock), np.empty(flock)
    for i in slots:
        view, collision = parameters[i, VIEW], parameters[i, COLLISION]
        side = min(int(1 / max(view, collision)), 2 * int(math.sqrt(flock)))
        side, span = (side, 3) if side > 3 else (1, 1)
        first = np.full((side, side), -1)
        for b in range(flock):
            row, column = int(boids[i, b, Y] * side) % side, int(boids[i, b, X] * side) % side
            following[b], first[row, column] = first[row, column], b
            cos[b], sin[b] = math.cos(boids[i, b, HEADING]), math.sin(boids[i, b, HEADING])
        for b in range(flock):
            row, column = int(boids[i, b, Y] * side), int(boids[i, b, X] * side)
            count, hit = 0, False
            east = north = faster = along = across = 0.0
            for near in range(span * span):
                other = first[(row + near // span - 1) % side, (column + near % span - 1) % side]
                while other >= 0:
                    dx, dy = (
                        boids[i, other, X] - boids[i, b, X],
                        boids[i, other, Y] - boids[i, b, Y],
                    )
                    dx, dy = dx - np.rint(dx), dy - np.rint(dy)
                    square = dx * dx + dy * dy
                    hit |= other != b and square < collision * collision
                    if other != b and square < view * view:
                        count += 1
                        east, north = east + dx, north + dy
                        faster += boids[i, other, SPEED] - boids[i, b, SPEED]
                        along, across = along + cos[other], across + sin[other]
                        if square < collision * collision:
                            found[i, b, 2] += 1
                        else:
                            found[i, b, 1] += math.exp(-50 * math.sqrt(square))
                        if angles:
                            apart = boids[i, other, HEADING] - boids[i, b, HEADING]
                            found[i, b, 3] += (apart + math.pi) % math.tau - math.pi
                    other = following[other]
            share, top = 1 / max(count, 1), parameters[i, MAX_SPEED]
            seen[i, b, 0] = count / COMPANY
            seen[i, b, 1] = (east * cos[b] + north * sin[b]) * share / view
            seen[i, b, 2] = (north * cos[b] - east * sin[b]) * share / view
            seen[i, b, 3] = faster * share / top
            seen[i, b, 4] = (along * cos[b] + across * sin[b]) * share
            seen[i, b, 5] = (across * cos[b] - along * sin[b]) * share
            seen[i, b, 6] = boids[i, b, SPEED] / top
            found[i, b, 0] = min(count, COMPANY) / COMPANY - COLLISION_COST * hit
            found[i, b, 3] *= share
    return found
