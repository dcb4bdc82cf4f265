"""RLlib's PPO, with one curriculum for all its workers. Needs `pip install 'ray[rllib]'`.

python examples/rllib_cartpole.py [ITERATIONS]
"""

import sys
from functools import partial

import gymnasium
from ray.rllib.algorithms.ppo import PPOConfig
from ray.tune import register_env

import dred

POLES = dred.Parameters({"length": (0.1, 2.0), "force": dred.Log(1, 20)})


class OnLevels(gymnasium.Wrapper):
    """Takes a level at each reset, and reports each episode that ends."""

    def __init__(self, env, curriculum):
        super().__init__(env)
        self.curriculum = curriculum

    def reset(self, *, seed=None, options=None):
        self.level, self.rewards = self.curriculum.sample(), []
        [pole], cart = self.level.items, self.unwrapped
        cart.length, cart.force_mag = pole["length"], pole["force"]
        cart.polemass_length = cart.masspole * cart.length
        return super().reset(seed=seed, options=options)

    def step(self, action):
        _, reward, terminated, truncated, _ = result = super().step(action)
        self.rewards.append(reward)
        if terminated or truncated:
            total, steps = sum(self.rewards), len(self.rewards)
            self.curriculum.report(self.level.ids, returns=total, lengths=steps)
        return result


def train(shared, make, iterations, steps=2000):
    # Not through `env_config`, which RLlib would put in its checkpoints.
    register_env("poles", lambda _: OnLevels(make(), shared))
    algorithm = (
        PPOConfig()
        .environment("poles")
        .env_runners(num_env_runners=2, num_envs_per_env_runner=4, num_cpus_per_env_runner=0.5)
        .training(train_batch_size_per_learner=steps, num_epochs=6, lr=1e-3, vf_loss_coeff=0.01)
        .debugging(seed=0)
        .build_algo()
    )
    for _ in range(iterations):
        algorithm.train()
    algorithm.stop()


if __name__ == "__main__":
    shared = dred.integrations.ray.share(dred.Curriculum(POLES, "frontier"))  # this starts Ray
    train(shared, partial(gymnasium.make, "CartPole-v1"), int(sys.argv[1]) if sys.argv[1:] else 10)
    print(shared.history[["steps", "episodes", "mean_return", "length", "force"]])
