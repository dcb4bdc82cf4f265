"""A call that fails, or is interrupted, leaves the state as it was before it or after it."""

import copy
import json
import os
import pickle
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import dred
from dred import Curriculum, DredError, Levels, Parameters, methods

ROWS = pd.DataFrame(np.random.default_rng(0).random((100, 2)), columns=["a", "b"])
SPACE = Parameters({"a": (0.0, 1.0), "b": (0.0, 1.0)})


class Users:
    """A user's functions, which call `fail` on their nth use from when they are armed."""

    def __init__(self, fail=None):
        self.fail, self.left, self.made = fail, -1, 0

    def used(self):
        self.left -= 1
        if self.left == 0:
            self.fail()

    def features(self, item):
        self.used()
        return item

    def score(self, episodes, history):
        self.used()
        return history.solved_rate

    def generate(self, n, rng, parents=None):
        data, self.made = rng.random((n, 2)), self.made + n
        self.used()
        return Levels.of(data)

    def state_dict(self):
        return {"made": self.made}

    def load_state_dict(self, state):
        self.made = state["made"]


def make(name, users):
    score = dred.score()(users.score)
    method = {
        "frontier": methods.Frontier(generator=users, candidates=8, memory=200),
        "el_dred": methods.ELDRED(generator=users, score=score, propose_every=1),
        "plr": methods.PLR(score=score),
        "ladder": methods.Ladder(by="a", episodes=16),
    }[name]
    return Curriculum(SPACE, method, ROWS[:40], steps=5000, features=users.features)


def timeout():
    raise TimeoutError


@pytest.fixture(autouse=True)
def interruptible():
    """A shell starts its background jobs with Ctrl-C ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def ctrl_c():
    os.kill(os.getpid(), signal.SIGINT)


@pytest.mark.parametrize("fail", [timeout, ctrl_c])
@pytest.mark.parametrize("name", ["frontier", "el_dred", "plr", "ladder"])
def test_a_failure_in_a_users_function_changes_all_or_nothing(name, fail, rng):
    users = Users(fail)
    curriculum, twin, count, failures = make(name, users), make(name, Users()), 40, 0
    for turn in range(45):
        batch, _ = curriculum.sample(16), twin.sample(16)
        results = {"ids": batch.ids, "returns": batch.data[:, 0] < 0.5, "lengths": np.ones(16)}
        before = twin.state_dict()
        call, named = "report", results
        if turn % 9 == 4:
            call, named, count = "add", {"levels": ROWS[count : count + 3]}, count + 3
        elif turn % 9 == 8:
            call, named = "load_state_dict", {"state": before}
        getattr(twin, call)(**named)
        curriculum.state_dict()  # so that the history's features are not what fails each time
        users.left = rng.choice([1, 2, 3, 30, 90, 120])
        try:
            getattr(curriculum, call)(**named)
        except (TimeoutError, KeyboardInterrupt):
            failures, users.left = failures + 1, -1
            if curriculum.state_dict() != twin.state_dict():
                assert curriculum.state_dict() == before
                getattr(curriculum, call)(**named)
        users.left = -1
        assert curriculum.state_dict() == twin.state_dict()
    assert failures >= 3


@pytest.mark.parametrize(
    ("method", "fit"),
    [
        ("frontier", "frontier.fit_forest"),
        (methods.ALPGMM(fit_every=64), "alp_gmm.absolute_progress"),
    ],
)
def test_a_fit_that_fails_changes_nothing(method, fit, monkeypatch):
    curriculum = Curriculum(SPACE, method)
    ids = curriculum.sample(64).ids
    before = curriculum.state_dict()
    monkeypatch.setattr(f"dred.curriculum.teachers.{fit}", lambda *_: timeout())
    with pytest.raises(TimeoutError):
        curriculum.report(ids, returns=ids % 2)
    assert curriculum.state_dict() == before


def test_a_second_report_in_a_row_that_fails_changes_nothing():
    users = Users(timeout)
    curriculum = make("el_dred", users)
    ids = curriculum.sample(16).ids
    curriculum.report(ids, returns=ids % 2, lengths=np.ones(16))
    before, users.left = curriculum.state_dict(), 1
    with pytest.raises(TimeoutError):
        curriculum.report(np.repeat(ids, 9), returns=np.ones(144), lengths=np.ones(144))
    assert curriculum.state_dict() == before


def test_a_users_error_on_loading_is_not_called_damage():
    users = Users(lambda: int("the service is down"))
    curriculum = make("plr", users)
    state, users.left = curriculum.state_dict(), 1
    with pytest.raises(ValueError, match="the service is down"):
        curriculum.load_state_dict(state)


def test_a_damaged_state_leaves_a_users_generator_as_it_was():
    users = Users()
    curriculum = make("frontier", users)
    damaged = curriculum.state_dict()
    del damaged["teacher"]["window"]
    before = train(curriculum, 8).state_dict()
    with pytest.raises(DredError, match="damaged"):
        curriculum.load_state_dict(damaged)
    assert users.made
    assert curriculum.state_dict() == before


def train(curriculum, turns):
    for _ in range(turns):
        batch = curriculum.sample(16)
        curriculum.report(batch.ids, returns=batch.data[:, 0] < 0.5, lengths=np.ones(16))
    return curriculum


@pytest.mark.parametrize("method", ["frontier", "vae_dred", "uniform", "adr"])
def test_four_threads_lose_no_result(method):
    curriculum = Curriculum(SPACE, method, ROWS, steps=10**5)
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda _: [train(curriculum, 10).figures() for _ in range(4)], range(4)))
    finally:
        sys.setswitchinterval(interval)
    assert curriculum.history[["episodes", "sampled"]].iloc[-1].tolist() == [2560, 2560]


@pytest.mark.parametrize("method", ["frontier", "vae_dred", "el_dred", "uniform", "plr"])
def test_resuming_after_add_is_exact(method):
    first = train(Curriculum(SPACE, method, ROWS[:50], steps=5000), 20)
    first.add(ROWS[50:])
    second = Curriculum(SPACE, method, ROWS, steps=5000)
    second.load_state_dict(json.loads(json.dumps(train(first, 3).state_dict())))
    for other in (second, copy.deepcopy(first), pickle.loads(pickle.dumps(first))):
        train(other, 40)
        assert other.state_dict() == train(copy.deepcopy(first), 40).state_dict()


def test_added_rows_reach_the_generator():
    low = ROWS * 0.2
    curriculum = train(Curriculum(SPACE, methods.VAEDRED(propose_every=1), low, steps=5000), 5)
    curriculum.add(low + 0.8)
    train(curriculum, 3)
    batches = [train(curriculum, 1).sample(16) for _ in range(30)]
    made = np.concatenate([batch.data[batch.index < 0, 0] for batch in batches])
    assert (made > 0.7).any()


@pytest.mark.parametrize(
    ("then", "now"),
    [({"solved_at": 0.5}, {"solved_at": 0.9}), ({}, {"solved_at": 1}), ({"features": ["a"]}, {})],
)
def test_a_state_of_another_threshold_or_other_features_is_refused(then, now):
    state = train(Curriculum(levels=ROWS, **then), 2).state_dict()
    with pytest.raises(DredError, match=f"differs in {next(iter(then | now))}"):
        Curriculum(levels=ROWS, **now).load_state_dict(state)


def test_another_function_of_features_is_told_of(capsys):
    state = Curriculum(levels=ROWS, features=lambda row: row["a"]).state_dict()
    Curriculum(levels=ROWS, features=lambda row: row["a"] * 1.0).load_state_dict(state)
    assert not capsys.readouterr().err
    Curriculum(levels=ROWS, features=lambda row: row["b"]).load_state_dict(state)
    assert "features= gives other values" in capsys.readouterr().err


def test_a_gym_domain_with_a_table_loads_no_hydra_and_writes_no_file(tmp_path):
    code = """
import sys, dred
rows = [{"length": 0.2 + row / 50} for row in range(40)]
for method in (None, "frontier"):
    curriculum = dred.Curriculum(dred.GymDomain("CartPole-v1"), method, rows, 999, "learnability")
    for _ in range(9):
        curriculum.report(curriculum.sample(16).ids, returns=[500] * 16, lengths=[1] * 16)
    assert (curriculum.distribution()[0].index < 0).any()
assert not {"hydra", "omegaconf", "torch"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=False).returncode == 0
    assert not list(tmp_path.iterdir())


def test_a_worlds_vae_is_kept_only_where_asked_and_goes_with_the_state(
    caves, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)

    def make(seed, **settings):
        small = ["vae.model.channels=4", "vae.training.epochs=1", f"vae.training.seed={seed}"]
        return Curriculum(dred.CaveEscape(), "frontier", caves[:8], overrides=small, **settings)

    first = make(0)
    assert not list(tmp_path.iterdir())
    second = make(1, pretrained_root="kept")
    assert len(list(tmp_path.glob("kept/local/*.safetensors"))) == 1
    second.load_state_dict(first.state_dict())
    for each in (first, second):
        each.report(ids := each.sample(64).ids, returns=ids % 2)
    assert first.sample(200).ids.tolist() == second.sample(200).ids.tolist()
