import runpy
from functools import partial

import gymnasium
import numpy as np
import pandas as pd
import pytest
import torch
from helpers import ROOT
from recorded import EVERY, SEEN, TIMERS, Reports, Timer, Timers, timers
from sb3_contrib import MaskablePPO, RecurrentPPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from stable_baselines3 import A2C, DQN, PPO, SAC
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.callbacks import BaseCallback, EvalCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.logger import configure
from stable_baselines3.common.vec_env import (
    DummyVecEnv,
    SubprocVecEnv,
    VecEnv,
    VecMonitor,
    VecNormalize,
)

from dred import Curriculum, DredError, score
from dred.integrations.sb3 import CurriculumVecEnv

pytestmark = pytest.mark.filterwarnings("ignore:Training and eval env are not of the same type")

ON = {"n_steps": 16, "batch_size": 16, "n_epochs": 1}
OFF = {"learning_starts": 48, "train_freq": 8, "batch_size": 4, "buffer_size": 99}


class VecTimers(VecEnv):
    """`Timers`, as Stable-Baselines3 has it."""

    def __init__(self, count):
        self.batch = Timers(count, "SameStep")
        super().__init__(count, SEEN, Timers.single_action_space)

    def reset(self):
        return self.batch.reset()[0]

    def step_wait(self):
        seen, reward, ended, _, info = self.batch.step(None)
        verdicts = zip(*info["final_info"].values(), strict=True)
        infos = [{"is_success": success} if says else {} for success, says in verdicts]
        return seen, np.float32(reward), ended, infos

    def get_attr(self, attr_name, indices=None):
        return [None] * self.num_envs

    def step_async(self, actions):
        pass

    def env_is_wrapped(self, wrapper_class, indices=None):
        return [False] * self.num_envs

    close = set_attr = env_method = None


def small(algorithm, env, policy="MlpPolicy", **settings):
    sizes = {"net_arch": [4]} | ({"lstm_hidden_size": 4} if algorithm is RecurrentPPO else {})
    return algorithm(policy, env, seed=0, policy_kwargs=sizes, **settings)


ALGORITHMS = {
    "PPO": partial(small, PPO, **ON),
    "A2C": partial(small, A2C, n_steps=16),
    "SAC": partial(small, SAC, **OFF),
    "DQN": partial(small, DQN, **OFF),
    "MaskablePPO": partial(small, MaskablePPO, **ON),
    "RecurrentPPO": partial(small, RecurrentPPO, policy="MlpLstmPolicy", **ON),
}
Workers = partial(SubprocVecEnv, start_method="fork")


def wrapped(curriculum, kind=DummyVecEnv):
    return CurriculumVecEnv(
        make_vec_env(curriculum.domain.make, 2, 0, vec_env_cls=kind), curriculum
    )


@pytest.mark.parametrize("evaluated", [False, True], ids=["", "EvalCallback"])
@pytest.mark.parametrize("kind", [DummyVecEnv, Workers], ids=["here", "workers"])
@pytest.mark.parametrize("scaled", [False, True], ids=["", "VecNormalize"])
@pytest.mark.parametrize("name", ALGORITHMS)
def test_episodes_are_reported_as_the_environments_record_them(name, scaled, kind, evaluated):
    domain = timers(continuous=name == "SAC")
    curriculum = Curriculum(domain, "plr", EVERY)
    reports, env, test = Reports(curriculum), wrapped(curriculum, kind), make_vec_env(domain.make)
    if scaled:
        env, test = VecNormalize(env), VecNormalize(test, training=False)
    watching = MaskableEvalCallback if name == "MaskablePPO" else EvalCallback
    watch = watching(test, eval_freq=16, n_eval_episodes=1, verbose=0)
    ALGORITHMS[name](env).learn(96, callback=[watch] * evaluated + [env.callback])
    reports.assert_equal(*env.get_attr("record"))
    env.close()
    assert len(reports.values) == (0 if name in ("SAC", "DQN") else curriculum.steps)
    if scaled and evaluated:
        assert test.obs_rms.mean == env.obs_rms.mean


def test_the_logger_gets_the_last_row_of_the_history(tmp_path):
    names = [f"a long name, which begins like another: {i}" for i in range(2)]
    curriculum = Curriculum(
        TIMERS, "plr", EVERY, features=lambda item: dict.fromkeys(names, item["duration"])
    )
    model = ALGORITHMS["PPO"](env := wrapped(curriculum))
    model.set_logger(configure(str(tmp_path), ["stdout", "csv"]))
    model.learn(192, callback=env.callback)
    logged, last = pd.read_csv(tmp_path / "progress.csv").iloc[-1], curriculum.history.iloc[-1]
    assert {"solved_rate", "levels_in_play", *names} < set(last.dropna().index)
    for name, value in last.dropna().items():
        assert logged["curriculum/" + name.replace(",", "_")] == pytest.approx(value)


def test_given_vec_normalize_it_goes_inside():
    curriculum, scaler = Curriculum(TIMERS, "plr", EVERY), VecNormalize(make_vec_env(Timer, 2))
    reports, env = Reports(curriculum), CurriculumVecEnv(scaler, curriculum)
    model = ALGORITHMS["PPO"](env).learn(96, callback=env.callback)
    reports.assert_equal(*env.get_attr("record"))
    assert model.get_vec_normalize_env() is scaler


def test_a_batched_simulator_is_reported_as_it_records():
    curriculum = Curriculum(levels=[{"duration": n} for n in range(2, 10)], method="plr")
    reports, inner = Reports(curriculum), VecTimers(4)
    with pytest.raises(DredError, match="set_levels="):
        CurriculumVecEnv(inner, curriculum)
    env = VecNormalize(CurriculumVecEnv(VecMonitor(inner), curriculum, set_levels=inner.batch.give))
    ALGORITHMS["PPO"](env).learn(128, callback=env.callback)
    reports.assert_equal(inner.batch.record)


@pytest.mark.parametrize("guided", [True, False], ids=["callback", "no callback"])
def test_evaluation_on_the_training_environment_is_not_reported(guided):
    curriculum = Curriculum(TIMERS, "plr", EVERY)
    reports, env = Reports(curriculum), wrapped(curriculum)
    model, callback = ALGORITHMS["PPO"](env), env.callback if guided else None
    evaluate_policy(model, env, 4)
    assert not reports.episodes
    assert curriculum.needs
    for _ in range(2):
        reports.episodes.clear()
        for record in env.get_attr("record"):
            record.clear()
        model.learn(96, callback=callback)
        trained = [list(record) for record in env.get_attr("record")]
        evaluate_policy(model, model.get_env(), 4)
        seen = env.reset()
        for _ in range(12):
            seen = env.step(model.predict(seen)[0])[0]
        reports.assert_equal(*trained)


@pytest.mark.parametrize("order", [1, -1])
def test_evaluation_in_the_middle_of_training_is_not_reported(order):
    class Training(BaseCallback):
        """Keeps the episodes whose every step was one of training."""

        def _on_step(self):
            self.times += 1
            for slot in np.flatnonzero(self.locals["dones"]):
                if (episode := env.get_attr("record")[slot][-1])[2] == self.times[slot]:
                    self.kept.append(episode)
                self.times[slot] = 0
            if self.n_calls % 20 == 0:
                self.times[:] = 0  # the evaluation takes over
            return True

    curriculum, training = Curriculum(TIMERS, "plr", EVERY), Training()
    training.times, training.kept = np.zeros(2), []
    reports, env = Reports(curriculum), wrapped(curriculum)
    watch = EvalCallback(env, eval_freq=20, n_eval_episodes=3, verbose=0)
    ALGORITHMS["PPO"](env).learn(256, callback=[training, *[env.callback, watch][::order]])
    assert len(reports.episodes) > 12
    assert set(reports.episodes) <= set(training.kept)


def trials():
    """The dataset has the short timers alone, and no edit is admitted: long ones are only tried."""
    overrides = [
        "teacher.buffer.admit_above=1e9",
        "curriculum.propose_every=1",
        "curriculum.round_size=4",
        "teacher.generator.edits=50",
    ]
    return Curriculum(TIMERS, "accel_d", [2, 3], score="max_mc", overrides=overrides)


class OwnBuffer(RolloutBuffer):
    pass


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("PPO", {}),
        ("PPO", {"rollout_buffer_class": OwnBuffer}),
        ("MaskablePPO", {}),
        ("RecurrentPPO", {}),
    ],
)
def test_nothing_is_learned_from_a_trial(name, settings):
    curriculum = trials()
    reports, env = Reports(curriculum), wrapped(curriculum)
    model, learned = ALGORITHMS[name](env, **settings), []
    train = model.train

    def training():
        for batch in model.rollout_buffer.get(16):
            levels = batch.observations[:, 0]
            learned.extend((levels[batch.mask > 0] if name == "RecurrentPPO" else levels).tolist())
            if name == "MaskablePPO":
                assert batch.action_masks[:, 1].tolist() == (levels % 2 == 0).tolist()
        train()

    model.train = training
    model.learn(320, callback=env.callback)
    reports.assert_equal(*env.get_attr("record"))
    assert max(learned) == 3 < max(reports.episodes)[0]
    assert all(torch.isfinite(weights).all() for weights in model.policy.parameters())


def test_the_values_are_the_critics_also_after_a_time_limit():
    curriculum, told = Curriculum(TIMERS, "plr", EVERY), []
    curriculum.report = lambda ids, **parts: told.append(parts)
    env = wrapped(curriculum)
    model = ALGORITHMS["PPO"](env, learning_rate=0.0).learn(64, callback=env.callback)
    lengths, values, last = (
        np.concatenate([parts[name] for parts in told])
        for name in ("lengths", "values", "last_values")
    )
    own = model.policy.predict_values(torch.tensor(lengths[:, None])).detach().numpy().ravel()
    assert values == pytest.approx(own.repeat(lengths), abs=1e-5)
    assert last == pytest.approx(own * (lengths % 2), abs=1e-5)


class Steady(gymnasium.Env):
    """Shows its level's number, and pays it at each step, until a time limit."""

    observation_space, action_space, next_level = SEEN, gymnasium.spaces.Discrete(2), None

    def reset(self, *, seed=None, options=None):
        self.pay, self.time = float(self.next_level), 0
        return np.float32([self.pay]), {}

    def step(self, action):
        self.time += 1
        return np.float32([self.pay]), self.pay, False, self.time == 20, {}


@pytest.mark.parametrize("worth", [10, 3], ids=["a perfect critic", "a poor one"])
def test_advantages_are_the_models_own(worth):
    heard = []

    @score("advantage")
    def listening(episodes, history):
        heard.append(episodes.signals["advantage"])
        return np.ones(len(episodes))

    curriculum = Curriculum(levels=[2], method="plr", score=listening, round_size=1)
    env = CurriculumVecEnv(DummyVecEnv([Steady]), curriculum)
    sizes = {"net_arch": []}
    model = PPO("MlpPolicy", env, 0.0, 20, 20, 1, gamma=0.9, gae_lambda=0.5, policy_kwargs=sizes)
    torch.nn.init.constant_(model.policy.value_net.weight, worth)
    model.learn(20, callback=env.callback)
    assert heard[0] == pytest.approx(model.rollout_buffer.advantages.ravel(), abs=1e-4)
    assert heard[0][-1] == pytest.approx(2 - 0.1 * 2 * worth, abs=1e-4)


def test_steps_that_cannot_be_told_from_evaluation_are_refused():
    curriculum = Curriculum(TIMERS, "plr", EVERY)
    with pytest.raises(DredError, match="did not step this callback's environment"):
        ALGORITHMS["PPO"](wrapped(curriculum)).learn(16, callback=wrapped(curriculum).callback)


def test_without_the_callback_trials_are_told_of(capsys):
    ALGORITHMS["PPO"](wrapped(Curriculum(TIMERS, "robust_plr"))).learn(64)
    told = capsys.readouterr().err
    assert told.count("callback=env.callback") == told.count("learnability") == 1


def test_a_chosen_score_that_needs_a_critic_is_refused_before_the_first_step():
    env = wrapped(Curriculum(TIMERS, "plr", EVERY, score="max_mc"))
    model = ALGORITHMS["DQN"](env)
    with pytest.raises(DredError, match="learnability"):
        model.learn(64, callback=env.callback)
    assert model.num_timesteps == 0


@pytest.mark.parametrize(
    ("name", "steps"),
    [("sb3_cartpole", 10_000), ("torch_loop", 30_000), ("doorkey_seeds", 25_000)],
)
@pytest.mark.slow
def test_each_example_learns(cli, monkeypatch, name, steps):
    monkeypatch.setattr("sys.argv", [name, str(steps)])
    found = runpy.run_path(str(ROOT / f"examples/{name}.py"), run_name="__main__")
    assert found["after"] > 2 * found["before"]


def test_a_tasks_reward_counts_where_the_first_environment_gives_none():
    class Paying(gymnasium.Env):
        observation_space = action_space = gymnasium.spaces.Discrete(1)
        next_level = None

        def __init__(self, info):
            self.info = info

        def reset(self, *, seed=None, options=None):
            return 0, {}

        def step(self, action):
            return 0, 5.0, True, False, dict(self.info)

    curriculum, heard = Curriculum(levels=range(4)), []
    curriculum.report = lambda ids, returns, **_: heard.extend(returns)
    inner = DummyVecEnv([partial(Paying, {}), partial(Paying, {"task_reward": 0.25})])
    env = CurriculumVecEnv(inner, curriculum)
    env.reset()
    env.step(np.zeros(2, int))
    assert heard == [5, 0.25]
