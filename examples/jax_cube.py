"""A jitted PPO loop on Jumanji's 2x2x2 Rubik's cube. Needs `pip install jumanji`.

python examples/jax_cube.py [frontier|uniform] [SEED]

Python does not run between the episodes of a jitted rollout. So they draw from a pool of levels
that was sampled beforehand, and are reported together afterwards: see `train`.
"""

import sys
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.example_libraries import optimizers, stax
from jumanji.environments.logic.rubiks_cube import RubiksCube, State, utils
from jumanji.environments.logic.rubiks_cube.generator import ScramblingGenerator

import dred

ENVS, STEPS, POOL, ROLLOUTS = 1024, 32, 4096, 30
ACTIONS, LIMIT, WIDTH = 18, 10, 256
EPOCHS, MINIBATCHES, RATE, GAMMA, LAMBDA, CLIP, ENTROPY = 3, 32, 2e-3, 0.8, 0.95, 0.2, 0.01

env = RubiksCube(ScramblingGenerator(2, 0), time_limit=LIMIT)
hidden = [stax.Dense(WIDTH), stax.Relu] * 2
initialise, network = stax.serial(*hidden, stax.Dense(ACTIONS + 1, jax.nn.initializers.zeros))
start_adam, adam, weights_of = optimizers.adam(RATE)


class Rollout(NamedTuple):
    """Each is [STEPS, ENVS, ...]. `slots` are the rows of the pool that were being played."""

    slots: jax.Array
    states: State
    actions: jax.Array
    rewards: jax.Array
    finished: jax.Array


@jax.vmap
def start(cube):
    return State(cube=cube, step_count=jnp.int32(0), key=jax.random.PRNGKey(0))


@jax.vmap
def step(state, action):
    return env.step(state, utils.unflatten_action(action, 2))


def policy(weights, cubes):
    """Log probabilities [..., ACTIONS] and values [...] of cubes [..., 6, 2, 2]."""
    out = network(weights, jax.nn.one_hot(cubes, 6).reshape(*cubes.shape[:-3], -1))
    return jax.nn.log_softmax(out[..., :-1]), out[..., -1]


@jax.jit
def play(weights, states, pool, key):
    """The first ENVS cubes of `pool` are those under way. New episodes draw from the rest."""

    def one_step(carry, key):
        (states, slots), (acting, drawing) = carry, jax.random.split(key)
        actions = jax.random.categorical(acting, policy(weights, states.cube)[0])
        moved, timestep = step(states, actions)
        finished, drawn = timestep.last(), jax.random.randint(drawing, (ENVS,), ENVS, len(pool))
        choose = jax.vmap(jnp.where)
        after = jax.tree.map(
            lambda new, old: choose(finished, new, old), (start(pool[drawn]), drawn), (moved, slots)
        )
        return after, Rollout(slots, states, actions, timestep.reward, finished)

    return jax.lax.scan(one_step, (states, jnp.arange(ENVS)), jax.random.split(key, STEPS))


def loss(weights, cubes, actions, old_log_probs, advantages, targets):
    log_probs, values = policy(weights, cubes)
    ratios = jnp.exp(jnp.take_along_axis(log_probs - old_log_probs, actions[:, None], 1)[:, 0])
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    gain = jnp.minimum(ratios * advantages, ratios.clip(1 - CLIP, 1 + CLIP) * advantages)
    entropy = -(jnp.exp(log_probs) * log_probs).sum(1)
    return (0.5 * (values - targets) ** 2 - gain - ENTROPY * entropy).mean()


@jax.jit
def learn(optimiser, number, rollout, last_cubes, key):
    cubes, discounts = rollout.states.cube, GAMMA * ~rollout.finished
    log_probs, values = policy(weights_of(optimiser), jnp.concatenate([cubes, last_cubes[None]]))
    errors = rollout.rewards + discounts * values[1:] - values[:-1]

    def look_back(later, now):
        return (now[0] + LAMBDA * now[1] * later,) * 2

    _, advantages = jax.lax.scan(look_back, jnp.zeros(ENVS), (errors, discounts), reverse=True)
    batch = (cubes, rollout.actions, log_probs[:-1], advantages, advantages + values[:-1])

    def descend(carry, rows):
        count, optimiser = carry
        gradients = jax.grad(loss)(weights_of(optimiser), *(x[divmod(rows, ENVS)] for x in batch))
        return (count + 1, adam(count, gradients, optimiser)), None

    order = jnp.tile(jnp.arange(STEPS * ENVS), (EPOCHS, 1))
    order = jax.random.permutation(key, order, 1, True).reshape(EPOCHS * MINIBATCHES, -1)
    return jax.lax.scan(descend, (number * len(order), optimiser), order)[0][1]


def train(curriculum, cubes, seed):
    key = jax.random.key(seed)
    optimiser = start_adam(initialise(key, (6 * 24,))[1])
    under_way = curriculum.sample(ENVS)
    states = start(cubes[under_way.index])
    for number in range(ROLLOUTS):
        key, playing, learning = jax.random.split(key, 3)
        pool = dred.Levels.concatenate([under_way, curriculum.sample(POOL)])
        (states, slots), rollout = play(weights_of(optimiser), states, cubes[pool.index], playing)
        curriculum.report(
            pool.ids[np.asarray(rollout.slots)],  # in NumPy: JAX would cut the ids to 32 bits
            returns=rollout.rewards,  # only an episode's last step is paid
            lengths=rollout.states.step_count + 1,
            where=rollout.finished,
        )
        under_way = pool[np.asarray(slots)]
        optimiser = learn(optimiser, number, rollout, states.cube, learning)
    return weights_of(optimiser)


@jax.jit
def solved_share(weights, cubes):
    def one_step(states, key):
        actions = jax.random.categorical(key, policy(weights, states.cube)[0])
        states, timestep = step(states, actions)
        return states, timestep.reward

    keys = jax.random.split(jax.random.key(0), LIMIT)
    return jax.lax.scan(one_step, start(cubes), keys)[1].max(0).mean()


def make_cubes():
    """To train on, cubes scrambled by 1 to 20 moves. To test on, others scrambled by 5."""
    rng, places = np.random.default_rng(0), jnp.arange(24).reshape(6, 2, 2)
    turns = np.array(jax.vmap(utils.rotate_cube, (None, 0))(places, jnp.arange(ACTIONS)))

    def scrambled(moves):
        cubes = np.tile(utils.make_solved_cube(2).ravel(), (len(moves), 1))
        for done in range(moves.max()):
            turn = turns[rng.integers(ACTIONS, size=len(moves))].reshape(-1, 24)
            cubes = np.where(done < moves[:, None], np.take_along_axis(cubes, turn, 1), cubes)
        return cubes[np.ptp(cubes.reshape(-1, 6, 4), axis=2).any(1)].reshape(-1, 6, 2, 2)

    cubes = scrambled(rng.integers(1, 21, 10_000))
    seen, others = {cube.tobytes() for cube in cubes}, scrambled(np.full(8000, 5))
    others = np.unique([cube for cube in others if cube.tobytes() not in seen], axis=0)
    return cubes, rng.permutation(others)


if __name__ == "__main__":
    method = sys.argv[1] if sys.argv[1:] else "frontier"
    seed = int(sys.argv[2]) if sys.argv[2:] else 0
    cubes, held_out = make_cubes()
    weights = train(dred.Curriculum(levels=cubes, method=method, seed=seed), cubes, seed)
    print(f"{method} solves {solved_share(weights, held_out[:2000]):.1%} of new cubes")
