import subprocess
import sys
from functools import partial

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from gymnasium.wrappers.vector import ClipReward, NormalizeReward, RecordEpisodeStatistics
from recorded import EVERY, TIMERS, Reports, Timer, Timers

import dred
import dred.gym
from dred import Curriculum, DredError, GymDomain
from dred.integrations import CurriculumVectorEnv, make_env

MODES = ["NextStep", "SameStep", "Disabled"]
TASKS = [{"duration": duration} for duration in range(2, 10)]
Workers = partial(AsyncVectorEnv, context="fork")


def play(envs, mode, steps=60, critic=False):
    """Gives the share of steps to learn from. The critic's value is minus the observation."""
    seen, learned = envs.reset(seed=0)[0], []
    for _ in range(steps):
        values = -seen[:, 0] if critic else None
        seen, _, terminated, truncated, info = envs.step(np.zeros(envs.num_envs, int), values)
        learned += info["learn"].tolist()
        if mode == "Disabled" and (ended := terminated | truncated).any():
            seen = envs.reset(options={"reset_mask": ended})[0]
    return np.mean(learned)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(("kind", "make"), [(SyncVectorEnv, Timer), (Workers, TIMERS.make)])
def test_separate_environments_are_reported_as_they_record(kind, make, mode):
    curriculum = Curriculum(TIMERS, "robust_plr", score="max_mc")
    reports, inner = Reports(curriculum), kind([make] * 2, autoreset_mode=mode)
    envs = CurriculumVectorEnv(inner, curriculum)
    assert 0.2 < play(envs, mode, 120, critic=True) < 0.9
    reports.assert_equal(*inner.get_attr("record"))
    assert reports.values == [-level for level, *_ in reports.episodes for _ in range(int(level))]
    inner.close()


@pytest.mark.parametrize("mode", MODES)
def test_a_batched_simulator_is_reported_as_it_records(mode):
    curriculum, inner = Curriculum(levels=TASKS, method="plr"), Timers(16, mode)
    reports = Reports(curriculum)
    play(CurriculumVectorEnv(inner, curriculum, set_levels=inner.give), mode)
    reports.assert_equal(inner.record)


def test_slots_that_wait_for_a_reset_are_neither_counted_nor_learned_from():
    curriculum, inner = Curriculum(levels=TASKS, method="uniform"), Timers(16, "Disabled")
    reports, envs = Reports(curriculum), CurriculumVectorEnv(inner, curriculum, inner.give)
    envs.reset()
    infos = [envs.step(None)[4] for _ in range(12)]
    reports.assert_equal(inner.record)
    assert sum(info["learn"].sum() for info in infos) == inner.played.sum()


def test_a_step_makes_no_more_calls_for_more_slots():
    def calls(count):
        curriculum, inner = (
            Curriculum(levels=TASKS[:1], method="uniform"),
            Timers(count, "SameStep"),
        )
        envs = CurriculumVectorEnv(inner, curriculum, lambda slots, _: inner.upcoming.fill(2))
        envs.reset()
        lines = []

        def trace(frame, event, argument):
            if "/dred/integrations/" in frame.f_code.co_filename:
                lines.append(event)
                return trace

        before = sys.gettrace()
        sys.settrace(trace)
        try:
            for _ in range(4):
                envs.step(None)
        finally:
            sys.settrace(before)
        return len(lines)

    assert 0 < calls(64) == calls(512)


class TaskTimer(Timer):
    next_level = None

    def reset(self, **options):
        self.duration = self.next_level["duration"]
        return super().reset(**options)


@pytest.mark.parametrize("kind", [SyncVectorEnv, Workers])
def test_without_a_domain_each_environment_is_given_its_item(kind):
    curriculum, inner = Curriculum(levels=TASKS, method="plr"), kind([TaskTimer] * 2)
    reports = Reports(curriculum)
    play(envs := CurriculumVectorEnv(inner, curriculum), "NextStep")
    reports.assert_equal(*inner.get_attr("record"))
    envs.close()
    with pytest.raises(DredError, match="next_level"):
        CurriculumVectorEnv(SyncVectorEnv([Timer]), curriculum)


def test_a_simulator_may_give_tensors():
    curriculum, inner = Curriculum(levels=TASKS, method="plr"), Timers(16, "NextStep")
    step, reports = inner.step, Reports(curriculum)

    def in_torch(actions):
        *arrays, info = step(actions)
        return *map(torch.tensor, arrays), {key: torch.tensor(info[key]) for key in info}

    inner.step = in_torch
    play(CurriculumVectorEnv(inner, curriculum, inner.give), "NextStep")
    reports.assert_equal(inner.record)


def test_a_curriculums_own_solved_at_comes_before_the_verdict():
    curriculum, inner = Curriculum(levels=TASKS, method="plr", solved_at=3), Timers(8, "SameStep")
    reports = Reports(curriculum)
    play(CurriculumVectorEnv(inner, curriculum, inner.give), "SameStep")
    reports.assert_equal([(*episode, episode[1] >= 3) for *episode, _ in inner.record])


class Paying(gymnasium.Env):
    """Pays the same few rewards in each episode, and says nothing of success."""

    observation_space, action_space = Timer.observation_space, gymnasium.spaces.Discrete(2)

    def __init__(self, pays=(0.7, 0.2)):
        self.pays = pays

    def reset(self, *, seed=None, options=None):
        self.left = list(self.pays)
        return np.float32([0]), {}

    def step(self, action):
        return np.float32([0]), self.left.pop(0), not self.left, False, {}


def told(curriculum):
    """Grows by the named arguments of each report."""
    reports, report = [], curriculum.report
    curriculum.report = lambda ids, **parts: (reports.append(parts), report(ids, **parts))
    return reports


def test_no_success_is_reported_where_nothing_says_what_one_is():
    curriculum = Curriculum(GymDomain(Paying), "dr")
    reports = told(curriculum)
    play(CurriculumVectorEnv(SyncVectorEnv([Paying]), curriculum), "NextStep", 2)
    assert reports == [{"returns": pytest.approx([0.9]), "lengths": [2]}]


@pytest.mark.parametrize(
    "kind", [np.float64, np.float32, partial(torch.tensor, dtype=torch.float32)]
)
@pytest.mark.parametrize(("pays", "solved"), [([0.9], 1), ([0.7, 0.2], 1), ([0.899999], 0)])
def test_float32_rewards_meet_solved_at_in_their_own_precision(kind, pays, solved):
    class Single(gymnasium.vector.VectorWrapper):
        def step(self, actions):
            seen, rewards, *rest = self.env.step(actions)
            return seen, kind(rewards), *rest

    curriculum = Curriculum(GymDomain(lambda: Paying(np.float32(pays))), "dr", solved_at=0.9)
    reports, inner = told(curriculum), Single(SyncVectorEnv([curriculum.domain.make]))
    play(CurriculumVectorEnv(inner, curriculum), "NextStep", len(pays))
    assert [parts["solved"].tolist() for parts in reports] == [[solved]]


def test_levels_that_are_added_during_training_are_played():
    curriculum, inner = Curriculum(TIMERS, "uniform", [2, 3]), SyncVectorEnv([Timer] * 2)
    reports, envs = Reports(curriculum), CurriculumVectorEnv(inner, curriculum)
    play(envs, "NextStep", 20)
    curriculum.add([7, 8])
    play(envs, "NextStep")
    reports.assert_equal(*inner.get_attr("record"))
    assert {episode[0] for episode in reports.episodes} == {2, 3, 7, 8}


def test_a_lambda_reaches_the_workers():
    domain = GymDomain(
        Timer,
        {"duration": (2, 9)},
        apply=lambda env, level: setattr(env.unwrapped, "duration", level["duration"]),
        integers=("duration",),
    )
    curriculum, inner = Curriculum(domain, "dr"), Workers([domain.make] * 2)
    reports = Reports(curriculum)
    play(envs := CurriculumVectorEnv(inner, curriculum), "NextStep")
    reports.assert_equal(*inner.get_attr("record"))
    envs.close()


class Forgetful(Timer):
    def reset(self, **options):
        self.duration = 2
        return super().reset(**options)


def test_workers_check_that_a_level_outlasts_the_reset():
    domain = GymDomain(Forgetful, {"duration": (5, 9)}, integers=("duration",))
    inner = Workers([domain.make] * 2)
    envs = CurriculumVectorEnv(inner, Curriculum(domain, "dr"))
    envs.reset()
    assert min(inner.get_attr("duration")) >= 5
    inner.close()


def test_the_mode_is_the_environments_own_though_its_metadata_is_shared():
    curriculum, inner = Curriculum(TIMERS, "dr"), SyncVectorEnv([Timer] * 2)
    inner.metadata = inner.metadata | {"autoreset_mode": AutoresetMode.DISABLED}
    reports = Reports(curriculum)
    play(CurriculumVectorEnv(inner, curriculum), "NextStep")
    reports.assert_equal(*inner.get_attr("record"))


def test_without_values_a_default_score_gives_way_and_a_chosen_one_is_refused(capsys):
    curriculum = Curriculum(TIMERS, "plr", EVERY)
    play(CurriculumVectorEnv(SyncVectorEnv([Timer] * 2), curriculum), "NextStep")
    assert curriculum.steps
    assert capsys.readouterr().err.count("learnability") == 1
    chosen = Curriculum(TIMERS, "plr", EVERY, score="max_mc")
    with pytest.raises(DredError, match="learnability"):
        play(CurriculumVectorEnv(SyncVectorEnv([Timer] * 2), chosen), "NextStep", 1)


def test_a_native_vector_environment_is_told_what_to_do():
    curriculum = Curriculum(GymDomain("CartPole-v1"), "dr")
    with pytest.raises(DredError, match=r'set_levels=.*vectorization_mode="sync"'):
        CurriculumVectorEnv(gymnasium.make_vec("CartPole-v1", 2), curriculum)


def test_a_batched_simulator_of_another_form_gets_a_line_that_names_it():
    def start(inner, wrapper=lambda env: env):
        play(CurriculumVectorEnv(wrapper(inner), Curriculum(levels=TASKS), inner.give), "SameStep")

    with pytest.raises(DredError, match="info is a list"):
        start(Timers(3, "SameStep"), gymnasium.wrappers.vector.DictInfoToList)
    inner = Timers(3, "SameStep")
    inner.step = lambda _: (None, np.zeros((3, 2)), *np.zeros((2, 3, 2), bool), {})
    with pytest.raises(DredError, match="6 rewards for 3 environments"):
        start(inner)
    inner.metadata = {"autoreset_mode": "same_step"}
    with pytest.raises(DredError, match=r"'same_step'.*SameStep"):
        start(inner)


def test_another_environment_is_refused(caves):
    with pytest.raises(DredError, match="for CartPole-v1, and this is Acrobot-v1"):
        CurriculumVectorEnv(
            gymnasium.make_vec("Acrobot-v1", 2, "sync"), Curriculum(GymDomain("CartPole-v1"), "dr")
        )
    for inner in (
        gymnasium.make_vec("dred/FrozenLake-v0", 2),
        SyncVectorEnv([partial(make_env, dred.FrozenLake())]),
    ):
        with pytest.raises(DredError, match="the curriculum is for"):
            CurriculumVectorEnv(inner, Curriculum(dred.CaveEscape(), "uniform", caves))


@pytest.mark.parametrize(
    ("domain", "made", "told"),
    [
        ({}, {}, None),
        ({"env_kwargs": {"g": 10.0}}, {"render_mode": "rgb_array"}, None),
        ({"env_kwargs": {"g": 3.0}}, {}, "g=10.0 for 3.0"),
        ({}, {"g": 3.0}, "g=3.0 for 10.0"),
        ({"max_steps": 50}, {}, "max_steps=200 for 50"),
    ],
)
def test_other_settings_than_the_domains_are_told(domain, made, told, capsys):
    curriculum = Curriculum(GymDomain("Pendulum-v1", **domain), "dr")
    capsys.readouterr()
    CurriculumVectorEnv(gymnasium.make_vec("Pendulum-v1", 2, "sync", **made), curriculum)
    lines = capsys.readouterr().err.splitlines()
    assert [told in line for line in lines] == [True] * bool(told)


def test_other_settings_in_workers_are_told(capfd):
    curriculum = Curriculum(GymDomain("Pendulum-v1", env_kwargs={"g": 3.0}), "dr")
    envs = CurriculumVectorEnv(Workers([GymDomain("Pendulum-v1").make] * 2), curriculum)
    envs.reset()
    envs.close()
    assert capfd.readouterr().err.count("g=10.0 for 3.0") == 1


def test_another_environment_in_workers_is_refused():
    inner = Workers([GymDomain("Acrobot-v1").make] * 2)
    with pytest.raises(DredError, match="for CartPole-v1, and this is Acrobot-v1"):
        CurriculumVectorEnv(inner, Curriculum(GymDomain("CartPole-v1"), "dr"))
    inner.close()


class Halved(gymnasium.Wrapper):
    def step(self, action):
        seen, reward, *ends, info = self.env.step(action)
        return seen, reward / 2, *ends, info | {"task_reward": reward}


@pytest.mark.parametrize("mode", MODES)
def test_returns_are_of_the_tasks_reward(mode):
    curriculum = Curriculum(TIMERS, "dr")
    inner = SyncVectorEnv([lambda: Halved(Timer())] * 2, autoreset_mode=mode)
    reports = Reports(curriculum)
    play(CurriculumVectorEnv(inner, curriculum), mode)
    reports.assert_equal(*inner.get_attr("record"))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("kind", "zero"), [(SyncVectorEnv, 0), (Workers, 0), (SyncVectorEnv, np.array(0))]
)
def test_a_tasks_reward_keeps_its_fraction_beside_a_whole_number(kind, zero, mode):
    curriculum = Curriculum(GymDomain(Paying), "dr")
    makers = [
        lambda pay=pay: Halved(GymDomain(lambda: Paying([pay])).make()) for pay in (zero, 0.955)
    ]
    reports, inner = told(curriculum), kind(makers, autoreset_mode=mode)
    play(CurriculumVectorEnv(inner, curriculum), mode, 1)
    inner.close()
    assert reports[0]["returns"].tolist() == [0, 0.955]


@pytest.mark.parametrize("mode", MODES[:2])
def test_around_wrappers_that_scale_it_takes_values_and_reports_the_tasks_returns(mode, capsys):
    curriculum = Curriculum(TIMERS, "plr", EVERY, score="max_mc")
    inner = SyncVectorEnv([Timer] * 2, autoreset_mode=mode)
    reports, parts = Reports(curriculum), told(curriculum)
    scaled = ClipReward(RecordEpisodeStatistics(ClipReward(inner, None, 0.5)), None, 0.25)
    play(CurriculumVectorEnv(scaled, curriculum), mode, critic=True)
    reports.assert_equal(*inner.get_attr("record"))
    assert {reward for part in parts for reward in part["rewards"]} == {0.25}  # as the critic has
    assert "warning" not in capsys.readouterr().err


def test_within_wrappers_that_scale_it_reports_the_tasks_returns():
    curriculum, inner = Curriculum(TIMERS, "dr"), SyncVectorEnv([Timer] * 2)
    reports = Reports(curriculum)
    envs = NormalizeReward(CurriculumVectorEnv(inner, curriculum))
    envs.reset()
    for _ in range(50):
        envs.step(envs.action_space.sample())
    reports.assert_equal(*inner.get_attr("record"))


@pytest.mark.parametrize(
    "make",
    [
        lambda: NormalizeReward(SyncVectorEnv([lambda: gymnasium.wrappers.ClipReward(Timer(), 0)])),
        lambda: SyncVectorEnv([lambda: gymnasium.wrappers.NormalizeReward(Timer())]),
        lambda: SyncVectorEnv([lambda: gymnasium.wrappers.ClipReward(Timer(), 0, 1)]),
    ],
)
def test_rewards_that_are_changed_inside_are_told(make, capsys):
    play(CurriculumVectorEnv(make(), Curriculum(TIMERS, "dr")), "NextStep", 3)
    assert capsys.readouterr().err.count("changes the rewards") == 1


def test_our_own_vector_environment_plays_the_curriculums_levels(caves):
    curriculum = Curriculum(dred.CaveEscape(), "uniform", caves[:2])
    inner = gymnasium.make_vec("dred/CaveEscape-v0", num_envs=4, dataset=caves, max_steps=5)
    envs = CurriculumVectorEnv(inner, curriculum)
    envs.reset(seed=0)
    for _ in range(30):
        info = envs.step(np.zeros(4, int))[4]
        assert np.array_equal(info["level_id"], inner._world.ids)
    assert curriculum.steps == 100
    assert set(inner._world.ids) <= set(caves.ids[:2])


def test_each_integration_imports_only_its_own_library():
    program = """
import sys, dred.integrations
assert not {"torch", "gymnasium", "dred.instructions"} & sys.modules.keys()
dred.integrations.CurriculumVectorEnv
assert not {"torch", "hydra", "stable_baselines3", "dred.instructions"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", program], check=True)
