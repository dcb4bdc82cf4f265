"""A sliding puzzle and Stable-Baselines3's PPO, for the README's first example."""

from typing import Any

import gymnasium
import numpy as np
import pandas as pd
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecEnv

SIDE, LIMIT = 4, 40
GOAL = [*range(1, SIDE**2), 0]  # the cells row by row, with 0 for the gap
MOVES = [(-1, 0), (0, 1), (1, 0), (0, -1)]
ONE_HOT = np.eye(SIDE**2, dtype=np.float32)


def slide(board: list[int], move: int) -> bool:
    """Move the gap, unless it would leave the board."""
    gap = board.index(0)
    row, column = gap // SIDE + MOVES[move][0], gap % SIDE + MOVES[move][1]
    if is_legal := 0 <= row < SIDE and 0 <= column < SIDE:
        board[gap], board[row * SIDE + column] = board[row * SIDE + column], 0
    return is_legal


def shuffled(count: int, fewest: int, most: int, seed: int) -> np.ndarray:
    """Boards [count, cells], each some random moves from the goal."""
    rng, boards = np.random.default_rng(seed), []
    for moves in rng.integers(fewest, most + 1, count).tolist():
        board = GOAL.copy()
        while moves > 0 or board == GOAL:
            for move in rng.integers(len(MOVES), size=max(moves, 1)).tolist():
                moves -= slide(board, move)
        boards.append(board)
    return np.array(boards)


def make_boards() -> tuple[np.ndarray, np.ndarray]:
    """10,000 to train on, of 1 to 200 moves, and 1,000 others that are made alike."""
    training = shuffled(10_000, 1, 200, seed=0)
    known = set(map(tuple, training))
    others = [board for board in shuffled(2000, 1, 200, seed=1) if tuple(board) not in known]
    return training, np.array(others[:1000])


class Puzzle(gymnasium.Env[np.ndarray, int]):
    """Pays 1 for reaching the goal in time. Each episode begins on the board in `next_level`."""

    observation_space = gymnasium.spaces.Box(0, 1, (SIDE**4,))
    action_space: gymnasium.Space[Any] = gymnasium.spaces.Discrete(len(MOVES))
    next_level: Any = None

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, ...]:
        super().reset(seed=seed)
        self.board, self.steps = list(map(int, self.next_level)), 0
        return ONE_HOT.take(self.board, 0).ravel(), {}

    def step(self, action: int) -> tuple[Any, ...]:
        slide(self.board, action)
        self.steps += 1
        solved = self.board == GOAL
        # Running out of time is a loss, and not a cut, after which PPO would expect more.
        ended = solved or self.steps == LIMIT
        return ONE_HOT.take(self.board, 0).ravel(), float(solved), ended, False, {}


def solved_rate(model: PPO, boards: np.ndarray) -> float:
    playing = boards.tolist()
    for _ in range(LIMIT):
        moves, _ = model.predict(ONE_HOT[playing].reshape(len(playing), -1))
        for board, move in zip(playing, moves.tolist(), strict=True):
            slide(board, move)
        if not (playing := [board for board in playing if board != GOAL]):
            break
    return 1 - len(playing) / len(boards)


def train(env: VecEnv, steps: int, unseen: np.ndarray, seed: int = 0) -> pd.DataFrame:
    """Gives the learning curve: the share of the `unseen` boards that is solved, ten times."""
    torch.set_num_threads(1)
    policy = {"net_arch": [128, 128], "activation_fn": torch.nn.ReLU}
    settings: dict[str, Any] = {"n_steps": 32, "batch_size": 1024, "n_epochs": 3}
    settings |= {"gamma": 0.97, "ent_coef": 0.01}
    model = PPO("MlpPolicy", env, 2e-3, policy_kwargs=policy, seed=seed, device="cpu", **settings)
    curve = []
    for tenth in range(1, 11):
        model.learn(steps * tenth // 10 - model.num_timesteps, reset_num_timesteps=False)
        curve.append({"steps": model.num_timesteps, "solved": solved_rate(model, unseen)})
    print(f"Solves {curve[-1]['solved']:.0%} of the unseen boards")
    return pd.DataFrame(curve)
