"""Stable-Baselines3's PPO, set up to be cheap on one core, and its score on held-out levels."""

import math

import numpy as np
import pandas as pd
import torch
from gymnasium.spaces import Box
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

from experiments.outside.task import Task


def learner(task: Task, env: VecEnv, seed: int) -> PPO:
    policy = {"activation_fn": torch.nn.ReLU, "optimizer_kwargs": {"eps": 1e-5, "fused": True}}
    model = PPO(
        "MlpPolicy",
        VecNormalize(env, gamma=task.ppo["gamma"]) if task.normalised else env,
        policy_kwargs={**policy, **task.policy},
        seed=seed,
        device="cpu",
        **task.ppo,
    )
    model.set_logger(Logger(None, []))
    # Before the first reward, a random critic's normalised advantages drive the policy away.
    torch.nn.init.zeros_(model.policy.value_net.weight)
    return model


def scores(model: PPO, task: Task, levels: pd.DataFrame, episodes: int, seed: int) -> pd.Series:
    """The mean score of each level that was played.

    Actions are sampled, and the levels share the episodes evenly. Training is not disturbed.
    """
    world, rng, scaler = task.world, np.random.default_rng(seed), model.get_vec_normalize_env()
    rows = np.resize(rng.permutation(len(levels)), episodes)
    states = world.start(levels[task.features].to_numpy()[rows], rng)
    returns, playing = np.zeros(episodes), np.arange(episodes)
    with torch.no_grad(), torch.random.fork_rng([]):
        torch.manual_seed(seed)
        for age in range(world.limit):
            seen = world.observe(states)
            given = torch.as_tensor(scaler.normalize_obs(seen) if scaler else seen)
            actions = model.policy.get_distribution(given).sample().numpy()
            if isinstance(world.action_space, Box):
                actions = actions.clip(world.action_space.low, world.action_space.high)
            step = world.step(states, actions, rng)
            returns[playing] += task.discount**age * step.rewards
            states, playing = step.states[~step.ended], playing[~step.ended]
            if not len(playing):
                break
    return pd.Series(returns).groupby(rows).mean()


def worst_tenth(by_level: pd.Series) -> float:
    return float(by_level.nsmallest(math.ceil(len(by_level) / 10)).mean())
