"""Stable-Baselines3's PPO, set up to be cheap on one core, and its score on held-out levels."""

import numpy as np
import pandas as pd
import torch
from gymnasium.spaces import Box
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnv

from experiments.outside.task import Task


def learner(task: Task, env: VecEnv, seed: int) -> PPO:
    policy = {"activation_fn": torch.nn.ReLU, "optimizer_kwargs": {"eps": 1e-5, "fused": True}}
    model = PPO(
        "MlpPolicy",
        env,
        policy_kwargs={**policy, **task.policy},
        seed=seed,
        device="cpu",
        **task.ppo,
    )
    model.set_logger(Logger(None, []))
    # Before the first reward, a random critic's normalised advantages drive the policy away.
    torch.nn.init.zeros_(model.policy.value_net.weight)
    return model


def solved_rate(model: PPO, task: Task, levels: pd.DataFrame, episodes: int, seed: int) -> float:
    """Actions are sampled, and the levels share the episodes evenly. Training is not disturbed."""
    world, rng, solved = task.world, np.random.default_rng(seed), 0
    rows = np.resize(rng.permutation(len(levels)), episodes)
    states = world.start(levels[task.features].to_numpy()[rows], rng)
    with torch.no_grad(), torch.random.fork_rng([]):
        torch.manual_seed(seed)
        for _ in range(world.limit):
            seen = torch.from_numpy(world.observe(states))
            actions = model.policy.get_distribution(seen).sample().numpy()
            if isinstance(world.action_space, Box):
                actions = actions.clip(world.action_space.low, world.action_space.high)
            step = world.step(states, actions, rng)
            solved += int(step.solved.sum())
            if not len(states := step.states[~(step.solved | step.failed)]):
                break
    return solved / episodes
