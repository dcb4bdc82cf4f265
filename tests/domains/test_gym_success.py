"""What a Gymnasium environment counts as solved, and when nothing says."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest

import dred
from dred.core.episodes import Episodes
from dred.core.levels import Levels
from dred.core.playing import play_out
from dred.core.success import verdicts
from dred.curriculum.rounds import Success
from dred.integrations.environments import DomainEnv


class Pays(gymnasium.Env):
    """Pays `pay`, then `tip`. With `flag_from`, it speaks of a success only when there is one."""

    observation_space = gymnasium.spaces.Box(0, 1, (1,))
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, kind=float, tip=0.0, flag_from=None):
        self.kind, self.tip, self.flag_from, self.pay = kind, tip, flag_from, 0.5

    def reset(self, *, seed=None, options=None):
        self.time = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.time += 1
        has_won = self.flag_from is not None and self.pay >= self.flag_from
        reward = self.kind(self.pay if self.time == 1 else self.tip)
        info = {"is_success": True} if has_won else {}
        return np.zeros(1, np.float32), reward, self.time == 2, False, info


def played(pays, env_kwargs=None, **settings):
    domain = dred.GymDomain(Pays, {"pay": (-1.0, 2.0)}, env_kwargs=env_kwargs or {}, **settings)
    levels = Levels.of(np.array(pays, float)[:, None])
    return play_out(domain, lambda world: np.zeros(len(world.slots)), levels, np.arange(len(pays)))


def test_a_dense_return_is_neither_a_success_nor_a_failure():
    episodes = played([0.015, 0, 1.5])
    assert not episodes.judged
    assert not episodes.solved.any()
    assert np.isnan(Success().rate(episodes))


def test_returns_of_0_and_1_are_their_own_flags():
    assert Success().rate(played([1, 0, 1, 1])) == 0.75
    assert np.isnan(Success().after(played([0.5])).rate(played([0, 0])))


def test_a_stored_run_keeps_its_rule_of_a_return_above_0():
    for kind in (float, np.float32):
        episodes = played([0.015, 0, -1], {"kind": kind}, positive_solves=True)
        assert episodes.judged
        assert episodes.solved.tolist() == [True, False, False]


@pytest.mark.parametrize(("pay", "tip"), [(0.9, 0), (0.7, 0.2)])
def test_a_return_is_compared_at_the_precision_of_its_rewards(pay, tip):
    episodes = played([pay, pay - 1e-6], {"kind": np.float32, "tip": tip}, solved_at=0.9)
    assert episodes.returns[0] < 0.9
    assert episodes.solved.tolist() == [True, False]


def test_an_environment_that_speaks_only_of_successes_has_failed_the_others(monkeypatch):
    monkeypatch.setattr(dred.GymDomain, "most_slots", 2)
    first, later = (played(pays, {"flag_from": 0.5}) for pays in ([0.3, 0.4, 0.1, 0.8], [0.3]))
    assert Success().rate(first) == 0.25
    assert Success().after(first).rate(later) == 0


def test_an_empty_batch_changes_no_verdict():
    for episodes in (played([0.3]), played([0.3], solved_at=0.2)):
        for empty in (Episodes.concatenate([]), played([0.3], solved_at=1)[np.zeros(1, bool)]):
            assert Episodes.concatenate([empty, episodes]).judged == episodes.judged


@pytest.mark.parametrize("domain", [dred.CaveEscape(max_steps=2), dred.FrozenLake()])
def test_a_world_of_our_own_states_the_least_return_that_is_a_success(domain, rng):
    levels = domain.random_levels(2000, rng)

    def at_random(world):
        return rng.integers(0, 3, len(world.observe()))

    episodes = play_out(domain, at_random, levels, np.arange(len(levels)))
    assert episodes.returns[episodes.solved].min() == domain.threshold
    assert np.array_equal(verdicts(episodes.returns, threshold=domain.threshold), episodes.solved)


def scored(suites, env_kwargs=None, **settings):
    domain = dred.GymDomain(Pays, {"pay": (-1.0, 2.0)}, env_kwargs=env_kwargs or {})
    tables = {name: Levels.of(np.array(pays, float)[:, None]) for name, pays in suites.items()}
    return dred.evaluate(lambda seen: [0] * len(seen), domain=domain, datasets=tables, **settings)


def test_evaluation_leaves_solved_empty_for_dense_returns_and_films_the_lowest(tmp_path):
    suites = {"dense": [0.4, 0.015, 0.3, 0.2], "round": [0, 1]}
    scores = scored(suites, gif=["worst"], result_path=str(tmp_path))
    assert scores["solved"].isna().all()
    assert set(scores["outcome"]) == {"ended"}
    assert sorted(path.stem[-1] for path in tmp_path.glob("*dense*.gif")) == ["1", "2", "3"]


def test_evaluation_takes_returns_of_0_and_1_for_flags():
    scores = scored({"round": [0, 1]})
    assert scores["solved"].tolist() == [0, 1]
    assert scores["outcome"].tolist() == ["ended", "goal"]


def test_a_suite_with_no_success_has_failed_if_another_has_one():
    scores = scored({"hard": [0.1, 0.2], "easy": [0.8]}, {"flag_from": 0.5}, batch_size=1)
    assert scores["solved"].tolist() == [0, 0, 1]


def test_a_run_on_dense_returns_shows_no_solved_rate(cli):
    swings = "domain=gym domain.env=Pendulum-v1 domain.max_steps=5 method=dr"
    cli(f"train {swings} updates=2 held_out_interval=1 screenshot_interval=0 xpid=run")
    assert "return" in cli.out
    assert "solved" not in cli.out
    logs = dred.Run("runs/run").logs
    assert logs[["mean_return", "held_out_return"]].notna().all(axis=None)
    assert logs[["solved_rate", "held_out_solved"]].isna().all(axis=None)
    for command in ("eval xpid=run datasets=test", "runs", "report"):
        cli(command)
        assert "nan" not in cli.out.lower()


def test_an_early_rate_does_not_stand_beside_a_later_dense_return(cli):
    cli("train domain=gym domain.env=CartPole-v1 method=dr updates=1 xpid=run")
    columns = "update,cycle,train_steps,scoring_steps,seconds,mean_return,solved_rate"
    Path("runs/run/logs.csv").write_text(f"{columns}\n1,1,8,0,1,0,0\n2,2,16,0,2,0.9,\n")
    latest = dred.Run("runs/run").latest
    assert latest["mean_return"] == 0.9
    assert "solved_rate" not in latest


def test_a_world_with_no_notion_of_success_gives_gymnasium_no_flag():
    for reward, says in (("dred", True), ("original", False)):
        env = DomainEnv(dred.Boids(flock=2, steps=1, reward=reward))
        env.reset(seed=0)
        assert ("is_success" in env.step(env.action_space.sample())[4]) == says
