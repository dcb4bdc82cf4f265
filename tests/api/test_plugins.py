import signal
from pathlib import Path

import pandas as pd
import pytest
from helpers import assert_same_run, in_child, replayed, signal_after

from dred.core.playing import play_out
from dred.evaluation.agents import RandomPolicy


class Bandit(RandomPolicy):
    """A student with no value function: it plays groups of whole episodes."""

    provides = frozenset()

    def __init__(self, domain, rng, device, threads):
        assert (device, threads) == ("cpu", 1)
        super().__init__(domain.spaces)
        self.domain, self.rng, self.best = domain, rng, 0.0

    def score(self, levels, signals):
        return play_out(self.domain, self, levels, self.rng.integers(0, 2**62, len(levels)))

    def collect(self, source, signals):
        self.played = self.score(source(8).repeat(8), signals)
        return self.played

    def update(self, progress):
        self.best = max(self.best, self.played.returns.mean())
        return {"best": self.best}

    def policy(self, greedy=False):
        return self

    def weights(self):
        return {"best": self.best}

    def load_weights(self, weights):
        self.best = weights["best"]

    def state_dict(self):
        return self.weights() | {"rng": self.rng.bit_generator.state}

    def load_state_dict(self, state):
        self.best, self.rng.bit_generator.state = state["best"], state["rng"]


@pytest.fixture
def bandit(cli):
    Path("mine/student").mkdir(parents=True)
    Path("mine/student/bandit.yaml").write_text(f"_target_: {__name__}.Bandit")
    return "train domain=frozen_lake method=plr student=bandit xpid=r --config-dir=mine"


def test_a_student_without_values_trains_under_learnability(cli, bandit):
    cli(bandit, "teacher.buffer.priorities.primary.score=learnability")
    scores = replayed("runs/r")["scores"]
    assert scores.min() >= 0
    assert 0.2 < scores.max() <= 0.25  # as p(1 - p) is
    assert len(pd.read_csv("runs/r/logs.csv")["best"]) == 6


def test_a_student_without_values_is_refused_value_scores(cli, bandit):
    assert "needs the signal advantage, which Bandit does not provide" in cli.fails(bandit)


def test_a_plugins_student_resumes_and_is_evaluated(cli, bandit, monkeypatch):
    line = f"{bandit} teacher.buffer.priorities.primary.score=learnability"
    cli(line, "log_dir=whole")
    assert in_child(cli.arguments(line), signal_after(3, signal.SIGKILL)) == -signal.SIGKILL
    cli(line)
    assert_same_run("runs/r", "whole/r")
    monkeypatch.setattr("dred.support.components.plugin_packages", lambda: [__name__])
    cli("eval baselines=true")
    returns = pd.read_csv("results/model.csv").groupby("xpid")["return"].agg(list)
    assert returns["r"] == returns["random"]  # it plays as the random policy does
