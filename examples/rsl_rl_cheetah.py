"""Gymnasium's half cheetah learns to run at a commanded speed, under rsl_rl's PPO.

python examples/rsl_rl_cheetah.py    # needs: pip install "gymnasium[mujoco]" "rsl-rl-lib>=5.4"
"""

import mujoco.rollout
import numpy as np
import torch
from gymnasium.envs.mujoco.half_cheetah_v5 import HalfCheetahEnv
from rsl_rl.env import VecEnv
from rsl_rl.runners import OnPolicyRunner
from tensordict import TensorDict

import dred
from dred.integrations import CurriculumSlots

FASTEST = 6.0  # m/s
SPACE = dred.Parameters({"speed": (0.0, FASTEST)})
ROBOTS, ROLLOUT, ITERATIONS, TEST_EVERY = 256, 24, 240, 10


class Cheetahs(VecEnv):
    """Each has five seconds to follow its command, and is reset early if it tips over."""

    num_actions, max_episode_length, device, cfg = 6, 100, "cpu", None

    def __init__(self, count, slots, seed):
        self.num_envs, self.slots = count, slots
        self.body, self.rng = HalfCheetahEnv(), np.random.default_rng(seed)
        self.states = np.zeros((count, 19))  # the time, nine positions and nine velocities
        self.commands, self.returns, self.lengths = np.zeros((3, count))
        self.episode_length_buf = torch.zeros(count, dtype=torch.long)  # rsl_rl randomises this
        self.reset_idx(np.arange(count))

    def reset_idx(self, env_ids):
        levels = self.slots.reset(env_ids, self.returns[env_ids], self.lengths[env_ids])
        self.commands[env_ids] = levels["speed"]
        self.returns[env_ids] = self.lengths[env_ids] = self.episode_length_buf[env_ids] = 0
        self.states[env_ids, 1:] = self.rng.uniform(-0.1, 0.1, (len(env_ids), 18))

    def get_observations(self):
        seen = torch.tensor(np.c_[self.states[:, 2:], self.commands], dtype=torch.float32)
        return TensorDict({"policy": seen}, [self.num_envs])

    def step(self, actions):
        body, before = self.body, self.states
        held = actions.numpy()[:, None].repeat(body.frame_skip, axis=1)
        self.states = mujoco.rollout.rollout(body.model, body.data, before, held)[0][:, -1]
        speeds = (self.states[:, 1] - before[:, 1]) / body.dt
        rewards = np.exp(-((speeds - self.commands) ** 2) / 0.25)  # as in legged_gym and mjlab
        self.returns += rewards
        self.lengths += 1
        self.episode_length_buf += 1
        time_outs = self.episode_length_buf >= self.max_episode_length
        dones = time_outs | torch.from_numpy(abs(self.states[:, 3]) > 1.3)
        self.reset_idx(np.flatnonzero(dones))
        rewards = torch.tensor(rewards * body.dt, dtype=torch.float32)
        return self.get_observations(), rewards, dones, {"time_outs": time_outs}


def settings():
    network = {"class_name": "MLPModel", "hidden_dims": [64, 64], "obs_normalization": True}
    noise = {"class_name": "GaussianDistribution", "init_std": 0.5}
    return {
        "num_steps_per_env": ROLLOUT,
        "obs_groups": {"actor": ["policy"], "critic": ["policy"]},
        "actor": network | {"distribution_cfg": noise},
        "critic": network,
        "algorithm": {"class_name": "PPO", "gamma": 0.97, "entropy_coef": 0.0},
    }


def evaluate(policy, count=100):
    """The mean return, out of 100, on new commands that are uniform over the whole range."""
    env = Cheetahs(count, CurriculumSlots(dred.Curriculum(SPACE, "dr", seed=2000), count), 2000)
    total, running = 0.0, torch.ones(count, dtype=torch.bool)
    with torch.inference_mode():
        for _ in range(env.max_episode_length):
            _, rewards, dones, _ = env.step(policy(env.get_observations()))
            total += float(rewards[running].sum()) / env.body.dt
            running &= ~dones
    return total / count


def train(slots, seed=0, iterations=ITERATIONS):
    """Yields the steps so far and the test's return, at the start and now and then."""
    torch.manual_seed(seed)
    torch.set_num_threads(1)
    runner = OnPolicyRunner(Cheetahs(ROBOTS, slots, seed), settings())
    yield 0, evaluate(runner.get_inference_policy())
    for done in range(0, iterations, TEST_EVERY):
        runner.learn(TEST_EVERY, init_at_random_ep_len=not done)
        yield (done + TEST_EVERY) * ROLLOUT * ROBOTS, evaluate(runner.get_inference_policy())


if __name__ == "__main__":
    slots = CurriculumSlots(dred.Curriculum(SPACE), ROBOTS)
    for steps, score in train(slots):
        speed = slots.figures()["speed"]
        print(f"{steps:>9,} steps: return {score:.1f}, training at a mean of {speed:.1f} m/s")
