"""Two tiny environments: one whose levels are parameters, and one whose levels are tiles."""

import gymnasium
import numpy as np

MOVES = [(0, 1), (1, 0), (0, -1), (-1, 0)]


class Track(gymnasium.Env):
    """Walk to the end of a track."""

    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (2,), np.float32)
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self):
        self.length, self.laps, self.surface, self.windy = 2.0, 1, "grass", False

    def _seen(self):
        return np.array([self.position, self.length * self.laps], np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position = 0.0
        return self._seen(), {}

    def step(self, action):
        stride = {"grass": 1.0, "ice": 1.5, "mud": 0.6}[self.surface]
        self.position += stride * int(action) - 0.1 * self.windy
        done = bool(self.position >= self.length * self.laps)
        return self._seen(), float(done), done, False, {}


class Walk(gymnasium.Env):
    """Walk from `@` to `*`."""

    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (2,), np.float32)
    action_space = gymnasium.spaces.Discrete(4)
    next_level = ("####", "#@*#", "####")

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.grid = np.array([list(row) for row in self.next_level])
        self.place, self.goal = (np.argwhere(self.grid == tile)[0] for tile in "@*")
        return (self.goal - self.place).astype(np.float32), {}

    def step(self, action):
        place = (self.place + MOVES[action]) % self.grid.shape
        if self.grid[tuple(place)] != "#":
            self.place = place
        done = bool((self.place == self.goal).all())
        return (self.goal - self.place).astype(np.float32), float(done), done, False, {}


def playable(rows):
    return all("".join(rows).count(tile) == 1 for tile in "@*")


for kind in (Track, Walk):
    if (name := f"Stored{kind.__name__}-v0") not in gymnasium.registry:
        gymnasium.register(name, kind, max_episode_steps=8)
