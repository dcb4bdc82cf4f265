import runpy
from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv
from helpers import ROOT
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv

import dred as api
import dred.gym
from dred import Curriculum, DredError, GymDomain
from dred.integrations import CurriculumVectorEnv
from dred.integrations.sb3 import CurriculumVecEnv


class Timer(gymnasium.Env):
    """Shows its `duration`, lasts that many steps, and pays 1 for each."""

    observation_space = gymnasium.spaces.Box(0, 99, (1,))
    action_space = gymnasium.spaces.Discrete(2)
    duration = 2

    def reset(self, *, seed=None, options=None):
        self.left = self.duration
        return np.float32([self.duration]), {}

    def step(self, action):
        self.left -= 1
        return np.float32([self.duration]), 1.0, not self.left, False, {}


TIMERS = GymDomain(Timer, {"duration": (2, 9)}, integers=("duration",))
EVERY = TIMERS.read_levels(np.arange(2, 10))
DURATIONS = dict(zip(EVERY.ids.tolist(), range(2, 10), strict=True))


def watched(curriculum):
    """The episodes that it takes in, as they come."""
    told, take = [], curriculum._take
    curriculum._take = lambda episodes: (told.append(episodes), take(episodes))
    return told


def assert_credited_rightly(told):
    episodes = api.Episodes.concatenate(told)
    assert len(episodes) > 20
    assert (
        [DURATIONS[level] for level in episodes.level_ids]
        == episodes.returns.tolist()
        == episodes.lengths.tolist()
    )
    return episodes


@pytest.mark.parametrize(
    ("kind", "make", "mode"),
    [
        (SyncVectorEnv, Timer, "NextStep"),
        (SyncVectorEnv, TIMERS.make, "SameStep"),
        (SyncVectorEnv, TIMERS.make, "Disabled"),
        (AsyncVectorEnv, TIMERS.make, "NextStep"),
    ],
)
def test_gymnasium_vector_environments(kind, make, mode):
    curriculum = Curriculum(TIMERS, "robust_plr", score="max_mc")
    told, envs = (
        watched(curriculum),
        CurriculumVectorEnv(kind([make] * 2, autoreset_mode=mode), curriculum),
    )
    seen, learned = envs.reset(seed=0)[0], []
    for _ in range(120):
        after, _, ended, _, info = envs.step(np.zeros(2, int), values=-seen[:, 0])
        learned += info["learn"].tolist()
        assert all(
            DURATIONS[info["level_id"][slot]] == seen[slot, 0]
            for slot in np.flatnonzero(info["learn"])
        )
        seen = (
            envs.reset(options={"reset_mask": ended})[0]
            if mode == "Disabled" and ended.any()
            else after
        )
    envs.close()
    episodes = assert_credited_rightly(told)
    assert np.array_equal(episodes.signals["value"], -episodes.returns.repeat(episodes.lengths))
    assert 0.2 < np.mean(learned) < 0.9


def test_our_own_vector_environment_plays_the_curriculums_levels(caves):
    curriculum = Curriculum(api.CaveEscape(), "uniform", caves[:2])
    inner = gymnasium.make_vec("dred/CaveEscape-v0", num_envs=4, dataset=caves, max_steps=5)
    envs = CurriculumVectorEnv(inner, curriculum)
    envs.reset(seed=0)
    for _ in range(30):
        info = envs.step(np.zeros(4, int))[4]
        assert np.array_equal(info["level_id"], inner._world.ids)
    assert curriculum.steps == 100
    assert set(inner._world.ids) <= set(caves.ids[:2])


@pytest.mark.parametrize(
    "kind", [DummyVecEnv, partial(SubprocVecEnv, start_method="fork")], ids=["here", "workers"]
)
def test_stable_baselines_learns_from_no_trial_and_reports_its_values(kind):
    # The dataset has the short timers alone, and no edit is admitted: long ones are only tried.
    overrides = [
        "teacher.buffer.admit_above=1e9",
        "curriculum.propose_every=1",
        "curriculum.round_size=4",
        "teacher.generator.edits=50",
    ]
    curriculum = Curriculum(TIMERS, "accel_d", [2, 3], score="max_mc", overrides=overrides)
    told, env = (
        watched(curriculum),
        CurriculumVecEnv(make_vec_env(TIMERS.make, 2, vec_env_cls=kind), curriculum),
    )
    model, learned = PPO("MlpPolicy", env, n_steps=32, seed=0), []
    model.train = lambda: learned.append(model.rollout_buffer.observations.max())
    model.learn(320, callback=env.callback)
    env.close()
    episodes = assert_credited_rightly(told)
    assert max(learned) == 3 < episodes.lengths.max()
    values = model.policy.predict_values(model.policy.obs_to_tensor(episodes.returns[:, None])[0])
    assert episodes.mean_over_steps(episodes.signals["value"]) == pytest.approx(
        values.tolist() and values.detach().numpy().ravel(), abs=1e-5
    )
    assert api.evaluate(model, domain=TIMERS, datasets=EVERY)["return"].tolist() == list(
        range(2, 10)
    )


def test_stable_baselines_without_the_callback(capsys):
    def learn(score):
        env = CurriculumVecEnv(
            make_vec_env(Timer, 2), Curriculum(TIMERS, "robust_plr", score=score)
        )
        PPO("MlpPolicy", env, n_steps=32, n_epochs=1).learn(64)

    learn("learnability")
    assert capsys.readouterr().err.count("callback=env.callback") == 1
    with pytest.raises(DredError, match="needs no values"):
        learn(None)


@pytest.mark.parametrize(
    ("name", "steps"),
    [("sb3_cartpole", 10_000), ("torch_loop", 30_000), ("doorkey_seeds", 25_000)],
)
@pytest.mark.slow
def test_each_example_learns(dred, monkeypatch, name, steps):
    monkeypatch.setattr("sys.argv", [name, str(steps)])
    found = runpy.run_path(str(ROOT / f"examples/{name}.py"), run_name="__main__")
    assert found["after"] > 2 * found["before"]
