import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import ROOM

import dred.gym  # noqa: F401
from dred import CaveEscape, DredError, Levels
from dred.domains.gridworld import tiles
from dred.integrations.cave_escape import CaveEscapeEnv, CaveEscapeVectorEnv
from dred.integrations.environments import DomainEnv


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


@pytest.fixture
def level_file(tmp_path, domain, caves):
    (tmp_path / "levels.txt").write_text(domain.format(caves))
    return tmp_path / "levels.txt"


def test_gymnasium_env_passes_the_checks_and_renders(level_file):
    env = gymnasium.make("dred/CaveEscape-v0", dataset=str(level_file), render_mode="rgb_array")
    check_env(env.unwrapped)
    drawn = [env.reset(seed=seed)[1]["level_id"] for seed in (1, 2, 1)]
    assert drawn[0] == drawn[2] != drawn[1]
    assert env.render().shape == (480, 480, 3)


def test_vector_env_equals_gymnasiums_own_vectoriser(domain, rng):
    settings = {"dataset": domain.parse(ROOM), "deterministic_start_state": True}
    ours = CaveEscapeVectorEnv(num_envs=4, **settings)
    theirs = gymnasium.vector.SyncVectorEnv([lambda: CaveEscapeEnv(**settings)] * 4)
    ours, theirs = map(gymnasium.wrappers.vector.RecordEpisodeStatistics, (ours, theirs))
    assert np.array_equal(ours.reset(seed=0)[0]["image"], theirs.reset(seed=0)[0]["image"])
    for actions in rng.integers(0, 3, (200, 4)):
        mine, expected = ours.step(actions), theirs.step(actions)
        assert mine[0] in ours.observation_space
        assert all(np.array_equal(mine[0][key], expected[0][key]) for key in mine[0])
        assert np.array_equal(mine[1:4], expected[1:4])
    assert list(ours.length_queue) == list(theirs.length_queue) != []


def test_vector_env_takes_a_level_as_gymnasiums_own_vectoriser_does(level_file):
    ours = CaveEscapeVectorEnv(level_file, 8)
    theirs = gymnasium.vector.SyncVectorEnv([lambda: CaveEscapeEnv(level_file)] * 8)
    for level in (0, 1):
        ids = [env.reset(seed=0, options={"level": level})[1]["level_id"] for env in (ours, theirs)]
        assert np.array_equal(*ids)
    _, info = ours.reset(options={"level": np.array([0]), "reset_mask": np.arange(8) < 3})
    assert np.array_equal(info["level_id"], ours.levels.ids[[0] * 3 + [1] * 5])


def test_a_list_of_seeds_holds_on_chosen_levels(level_file):
    seeds, envs = list(range(16)), CaveEscapeVectorEnv(level_file, 16)
    single, levels = DomainEnv(CaveEscape(), level_file), envs.levels[[0, 1] * 8]
    seen, info = envs.reset(seed=seeds, options={"levels": levels})
    alone = [single.reset(seed=seed, options={"level": seed % 2})[0] for seed in seeds]
    assert seen["direction"].tolist() == [one["direction"] for one in alone]
    assert np.array_equal(info["level_id"], levels.ids)


def test_vector_env_refuses_levels_that_it_cannot_place(level_file):
    envs = CaveEscapeVectorEnv(level_file, 2)
    two = envs.levels[[0, 1]]
    for options, cause in (
        ({"level": 999}, "has no level 999"),
        ({"level": two}, "one position, or Levels of one"),
        ({"level": [0, 1]}, "one position, or Levels of one"),
        ({"levels": [0, 1]}, "Levels of 2"),
        ({"levels": two.repeat(2)}, "Levels of 2"),
        ({"level": 0, "levels": two}, "not both"),
    ):
        with pytest.raises(DredError, match=cause):
            envs.reset(options=options)


class OneOfMany(gymnasium.Env):
    """A vector environment of size one as a plain one, which Gymnasium's checker can test."""

    def __init__(self, vector):
        self.vector = vector
        self.observation_space, self.action_space = (
            vector.single_observation_space,
            vector.single_action_space,
        )

    def reset(self, *, seed=None, options=None):
        observations, _ = self.vector.reset(seed=seed, options=options)
        self.np_random = self.vector.np_random
        return {key: value[0] for key, value in observations.items()}, {}

    def step(self, action):
        observations, reward, terminated, truncated, _ = self.vector.step([action])
        return (
            {key: value[0] for key, value in observations.items()},
            reward[0],
            bool(terminated[0]),
            bool(truncated[0]),
            {},
        )


def test_vector_env_passes_the_checks_and_repeats(level_file):
    check_env(
        OneOfMany(gymnasium.make_vec("dred/CaveEscape-v0", 1, dataset=level_file)),
        skip_render_check=True,
    )
    env = gymnasium.make_vec("dred/CaveEscape-v0", 8, dataset=level_file)
    assert isinstance(env, CaveEscapeVectorEnv)
    drawn = [env.reset(seed=seed)[1]["level_id"].tolist() for seed in (1, 2, 1)]
    assert drawn[0] == drawn[2] != drawn[1]
