"""Stable-Baselines3 on a table of measured poles, and on new ones generated from it.

python examples/sb3_cartpole.py [STEPS]
"""

import sys
from pathlib import Path

from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

import dred
from dred.integrations.sb3 import CurriculumVecEnv

if __name__ == "__main__":
    steps, table = (
        int(sys.argv[1]) if sys.argv[1:] else 100_000,
        Path(__file__).parent / "data/poles.csv",
    )
    curriculum = dred.Curriculum(dred.GymDomain("CartPole-v1"), "vae_dred", table, steps)
    env = CurriculumVecEnv(make_vec_env(curriculum.domain.make, n_envs=8), curriculum)
    model = PPO("MlpPolicy", env, n_steps=128, batch_size=256, learning_rate=1e-3, seed=0)

    before = dred.evaluate(model, domain=curriculum.domain, datasets=table)["return"].mean()
    model.learn(steps, callback=env.callback)
    after = dred.evaluate(model, domain=curriculum.domain, datasets=table)["return"].mean()
    print(f"Return on the table's test rows: {before:.0f} before, {after:.0f} after")
