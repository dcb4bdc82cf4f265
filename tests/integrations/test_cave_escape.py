"""Cave Escape as a Gymnasium environment, single and vectorised."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import ROOM

import dred.gym  # noqa: F401
from dred import CaveEscape, DredError
from dred.integrations.cave_escape import CaveEscapeEnv, CaveEscapeVectorEnv
from dred.integrations.environments import DomainEnv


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
    envs.set_levels(np.arange(16), levels)
    seen, info = envs.reset(seed=seeds)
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
