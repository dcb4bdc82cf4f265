import numpy as np
import pytest
from helpers import ROOM

import dred.gym  # noqa: F401
from dred import CaveEscape, Levels
from dred.domains.gridworld import tiles
from dred.integrations.cave_escape import CaveEscapeEnv


@pytest.mark.parametrize(
    ("view", "see_through", "limit"), [(5, True, None), (7, False, 40), (3, False, None)]
)
def test_equals_minigrid_step_for_step(rng, caves, view, see_through, limit):
    world = {"view_size": view, "see_through_walls": see_through, "max_steps": limit}
    domain = CaveEscape(**world)
    small = domain.sized((5, 8)).random_levels(8, rng)
    levels = Levels.concatenate(
        [
            domain.random_levels(5, rng),
            caves[::16],
            small,
            domain.sized((5, 5)).simple_levels(4, rng),
        ]
    )
    n = len(levels)
    simulator, oracles = domain.simulator(n), [CaveEscapeEnv(levels, **world) for _ in range(n)]
    endings = set()

    def check(expected):
        seen = simulator.observe()
        for i, observation in expected.items():
            assert np.array_equal(
                tiles.ENCODING[seen[i, :-1]].reshape(view, view, 3), observation["image"]
            )
            assert seen[i, -1] == observation["direction"]

    for _episode in range(2):
        simulator.reset(np.arange(n), levels, rng.integers(0, 2**62, n))
        for i, oracle in enumerate(oracles):
            oracle.reset(options={"level": i})
            oracle.agent_dir = int(simulator.observe()[i, -1])
        live = {i: oracle.gen_obs() for i, oracle in enumerate(oracles)}
        check(live)
        while live:
            actions = rng.choice(7, n, p=[0.2, 0.2, 0.4, 0.05, 0.05, 0.05, 0.05])
            step = simulator.step(actions)
            results = {i: oracles[i].step(actions[i]) for i in live}
            check({i: result[0] for i, result in results.items()})
            for i in range(n):
                _, reward, terminated, truncated, _ = results.get(i, (None, 0, False, False, None))
                assert (step.reward[i], step.terminated[i], step.truncated[i]) == (
                    reward,
                    terminated,
                    truncated,
                )
                assert step.solved[i] == (reward > 0)
                endings.add(
                    "goal" if reward else "lava" if terminated else "time" if truncated else ""
                )
            live = [i for i, result in results.items() if not (result[2] or result[3])]
    assert endings == {"goal", "lava", "time", ""}


@pytest.mark.parametrize(("side", "limit"), [(15, 250), (45, 2250)])
def test_time_limit(rng, side, limit):
    domain = CaveEscape(shape=(side, side))
    simulator = domain.simulator(1)
    simulator.reset(np.arange(1), domain.simple_levels(1, rng), np.arange(1))
    assert [simulator.step(np.zeros(1, int)).truncated[0] for _ in range(limit)] == [False] * (
        limit - 1
    ) + [True]


@pytest.mark.parametrize(("fixed", "directions"), [(False, {0, 1, 2, 3}), (True, {0})])
def test_first_direction(caves, fixed, directions):
    simulator = CaveEscape(deterministic_start_state=fixed).simulator(64)
    simulator.reset(np.arange(64), caves, np.arange(64))
    assert set(simulator.observe()[:, -1]) == directions


def test_minigrid_encodes_our_tiles_as_we_do(domain):
    env = CaveEscapeEnv(domain.parse(ROOM))
    env.reset()
    encoded = env.grid.encode()
    assert [encoded[x, y].tolist() for x, y in [(0, 0), (2, 1), (3, 1), (2, 2), (3, 3)]] == [
        [2, 5, 0],
        [1, 0, 0],
        [3, 2, 0],
        [9, 0, 0],
        [8, 1, 0],
    ]
    encoded[1, 1] = 10, 0, 0
    assert np.array_equal(encoded, domain.export_array(env.levels)[0])
