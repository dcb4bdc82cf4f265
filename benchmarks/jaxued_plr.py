"""Prints the seconds of one jitted PLR update of the paper's shape, built on JaxUED's parts.

36 mazes of 13 x 13 are drawn from 512 and played for 256 steps; the conv and LSTM 256 student
then takes 5 epochs of one minibatch. It runs in an environment of its own: see the Makefile.
"""

import statistics
import sys
import time

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax

jax.tree_map = jax.tree.map  # JaxUED's release predates this function's removal

from jaxued.environments.maze import Maze, make_level_generator  # noqa: E402
from jaxued.level_sampler import LevelSampler  # noqa: E402
from jaxued.linen import ResetRNN  # noqa: E402
from jaxued.utils import positive_value_loss  # noqa: E402
from jaxued.wrappers import AutoReplayWrapper  # noqa: E402

ENVS = int(sys.argv[1]) if sys.argv[1:] else 36
STEPS, EPOCHS, LEVELS, HIDDEN = 256, 5, 512, 256
GAMMA, LAMBDA, CLIP = 0.995, 0.95, 0.2


class Student(nn.Module):
    @nn.compact
    def __call__(self, memory, seen, starts):
        view = nn.relu(nn.Conv(16, (3, 3), padding="VALID")(seen.image)).reshape(*starts.shape, -1)
        facing = nn.Dense(5)(jax.nn.one_hot(seen.agent_dir, 4))
        core = ResetRNN(nn.OptimizedLSTMCell(HIDDEN))
        memory, hidden = core((jnp.concatenate([view, facing], -1), starts), initial_carry=memory)
        logits, value = (nn.Dense(width)(nn.tanh(nn.Dense(32)(hidden))) for width in (7, 1))
        return memory, nn.log_softmax(logits), value[..., 0]


student = Student()
env = AutoReplayWrapper(Maze(max_height=13, max_width=13, agent_view_size=5, normalize_obs=True))
sampler = LevelSampler(
    LEVELS, replay_prob=1.0, staleness_coeff=0.3, prioritization_params={"temperature": 0.1}
)
adam = optax.chain(optax.clip_by_global_norm(0.5), optax.adam(1e-4, eps=1e-5))
blank = (jnp.zeros((ENVS, HIDDEN)),) * 2


def begin(key, levels):
    return jax.vmap(env.reset_to_level, (0, 0, None))(
        jax.random.split(key, ENVS), levels, env.default_params
    )


def one_step(tree):
    return jax.tree.map(lambda x: x[None], tree)


def chosen(log_p, actions):
    return jnp.take_along_axis(log_p, actions[..., None], -1)[..., 0]


@jax.jit
def update(weights, moments, buffer, key):
    key, draw_key, reset_key, play_key = jax.random.split(key, 4)
    buffer, (rows, levels) = sampler.sample_replay_levels(buffer, draw_key, ENVS)

    def act(carry, key):
        memory, seen, world, starts = carry
        memory, log_p, value = student.apply(weights, memory, *one_step((seen, starts)))
        keys = jax.random.split(key, ENVS + 1)
        actions = jax.random.categorical(keys[0], log_p[0])
        after, world, reward, ended, _ = jax.vmap(env.step, (0, 0, 0, None))(
            keys[1:], world, actions, env.default_params
        )
        return (memory, after, world, ended), (
            seen,
            starts,
            actions,
            chosen(log_p[0], actions),
            value[0],
            reward,
            ended,
        )

    first = (blank, *begin(reset_key, levels), jnp.ones(ENVS, bool))
    (memory, last_seen, _, last_starts), steps = jax.lax.scan(
        act, first, jax.random.split(play_key, STEPS)
    )
    seen, starts, actions, old_log_p, old_values, rewards, ends = steps
    last_value = student.apply(weights, memory, *one_step((last_seen, last_starts)))[2][0]

    def look_back(later, step):
        value, reward, ended = step
        advantage = reward - value + GAMMA * ~ended * (later[1] + LAMBDA * later[0])
        return (advantage, value), advantage

    _, advantages = jax.lax.scan(
        look_back, (jnp.zeros(ENVS), last_value), (old_values, rewards, ends), reverse=True
    )
    buffer = sampler.update_batch(buffer, rows, positive_value_loss(ends, advantages, 0.0))
    targets, scaled = (
        old_values + advantages,
        (advantages - advantages.mean()) / (advantages.std() + 1e-5),
    )

    def loss(weights):
        _, log_p, values = student.apply(weights, blank, seen, starts)
        ratio = jnp.exp(chosen(log_p, actions) - old_log_p)
        near = old_values + (values - old_values).clip(-CLIP, CLIP)
        critic = jnp.maximum((values - targets) ** 2, (near - targets) ** 2).mean() / 4
        return critic - jnp.minimum(ratio * scaled, ratio.clip(1 - CLIP, 1 + CLIP) * scaled).mean()

    def epoch(carry, _):
        change, moments = adam.update(jax.grad(loss)(carry[0]), carry[1])
        return (optax.apply_updates(carry[0], change), moments), None

    (weights, moments), _ = jax.lax.scan(epoch, (weights, moments), length=EPOCHS)
    return weights, moments, buffer, key


if __name__ == "__main__":
    key = jax.random.PRNGKey(0)
    levels = jax.vmap(make_level_generator(13, 13, 60))(jax.random.split(key, LEVELS))
    buffer = sampler.initialize(jax.tree.map(lambda x: x[0], levels))
    buffer, _ = sampler.insert_batch(buffer, levels, jax.random.uniform(key, (LEVELS,)))
    seen, _ = begin(key, jax.tree.map(lambda x: x[:ENVS], levels))
    weights = student.init(key, blank, *one_step((seen, jnp.ones(ENVS, bool))))
    state, times = (weights, adam.init(weights), buffer, key), []
    for _ in range(7):
        began = time.perf_counter()
        state = jax.block_until_ready(update(*state))
        times.append(time.perf_counter() - began)
    print(statistics.median(times[2:]))
