"""Sokoban: a Gymnasium environment, a solver and Stable-Baselines3's PPO. No dred is here.

A level is rows of `#` wall, ` ` floor, `$` box, `.` target and `@` player, with `*` and `+` for a
box and the player on a target.
"""

from typing import Any

import gymnasium
import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecEnv

LIMIT, REACH = 40, 4


def solvable(rows: list[str]) -> bool:
    """A search over pushes. A set of cells is an integer, with a bit for each."""
    width = max(map(len, rows)) + 1
    text = "".join(row.ljust(width, "#") for row in ["", *rows])
    room, boxes, targets, player = (
        sum(1 << cell for cell, tile in enumerate(text) if tile in tiles)
        for tiles in (" $.@*+", "$*", ".*+", "@+")
    )
    if player.bit_count() != 1 or boxes.bit_count() != targets.bit_count():
        return False
    moves = (1, -1, width, -width)

    def shifted(cells: int, move: int) -> int:
        return cells << move if move > 0 else cells >> -move

    alive, before = targets, 0  # where a box can still reach a target from
    while alive != before:
        before = alive
        for move in moves:
            alive |= shifted(alive, -move) & room & shifted(room, move)
    stack, seen = [] if boxes & ~alive else [(boxes, player)], set()
    while stack:
        boxes, walk = stack.pop()
        if boxes == targets:
            return True
        free, before = room & ~boxes, 0
        while walk != before:
            before = walk
            walk |= (walk << 1 | walk >> 1 | walk << width | walk >> width) & free
        if (boxes, walk) in seen:
            continue
        seen.add((boxes, walk))
        for move in moves:
            pushable = shifted(walk, move) & boxes & shifted(free & alive, -move)
            while pushable:
                box = pushable & -pushable
                pushable ^= box
                stack.append((boxes ^ box | shifted(box, move), box))
    return False


class Sokoban(gymnasium.Env[np.ndarray, int]):
    """Shows the walls, boxes and targets around the player. Pays 1 once all boxes are on targets,
    and 0.25 for each as it arrives, which is taken back if it leaves.
    """

    observation_space = gymnasium.spaces.Box(0, 1, ((2 * REACH + 1) ** 2 * 3,))
    action_space: gymnasium.Space[Any] = gymnasium.spaces.Discrete(4)
    next_level: Any = None  # the rows that the next reset begins with

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, ...]:
        super().reset(seed=seed)
        tiles = np.array([list(row) for row in self.next_level])
        self.map = np.zeros((*np.add(tiles.shape, 2 * REACH), 3), np.float32)  # room, box, target
        layers = [tiles != "#", (tiles == "$") | (tiles == "*"), np.isin(tiles, list(".*+"))]
        self.map[REACH:-REACH, REACH:-REACH] = np.stack(layers, 2)
        self.y, self.x = (np.argwhere((tiles == "@") | (tiles == "+"))[0] + REACH).tolist()
        self.astray, self.steps = int((tiles == "$").sum()), 0
        return self.view(), {}

    def view(self) -> np.ndarray:
        return self.map[
            self.y - REACH : self.y + REACH + 1, self.x - REACH : self.x + REACH + 1
        ].flatten()

    def step(self, action: int) -> tuple[Any, ...]:
        dy, dx = ((-1, 0), (0, 1), (1, 0), (0, -1))[action]
        near, far = self.map[self.y + dy, self.x + dx], self.map[self.y + 2 * dy, self.x + 2 * dx]
        arrived = 0
        if near[1] and far[0] and not far[1]:
            near[1], far[1], arrived = 0, 1, int(far[2] - near[2])
        if near[0] and not near[1]:
            self.y, self.x = self.y + dy, self.x + dx
        self.astray, self.steps = self.astray - arrived, self.steps + 1
        solved = self.astray == 0
        ended = solved or self.steps == LIMIT
        return self.view(), solved + arrived / 4, ended, False, {"is_success": solved}


def make_ppo(env: VecEnv, seed: int = 0) -> PPO:
    torch.set_num_threads(1)
    policy = {"net_arch": [128, 128], "activation_fn": torch.nn.ReLU}
    settings: dict[str, Any] = {"n_steps": 32, "batch_size": 1024, "n_epochs": 3, "gamma": 0.95}
    return PPO("MlpPolicy", env, 2e-3, ent_coef=0.02, policy_kwargs=policy, seed=seed, **settings)


gymnasium.register("Sokoban-v0", f"{__name__}:Sokoban")
