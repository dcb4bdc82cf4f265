"""The example under rsl_rl. `make test-mjlab` installs that."""

from importlib import import_module

import pytest

from dred import Curriculum
from dred.integrations import CurriculumSlots

pytest.importorskip("rsl_rl", reason="make test-mjlab runs this")


def test_the_example_reports_what_rsl_rl_was_paid(monkeypatch):
    example = import_module("examples.rsl_rl_cheetah")
    monkeypatch.setattr(example, "ROBOTS", 8)
    slots, step = CurriculumSlots(Curriculum(example.SPACE), 8), example.Cheetahs.step
    paid, played = [[] for _ in range(8)], []

    def stepping(env, actions):
        result = _, rewards, dones, _ = step(env, actions)
        for slot in range(8 * (env.slots is slots)):
            paid[slot].append(float(rewards[slot]) / env.body.dt)
            if dones[slot]:
                played.append((sum(paid[slot]), len(paid[slot])))
                paid[slot] = []
        return result

    monkeypatch.setattr(example.Cheetahs, "step", stepping)
    _, (steps, score) = example.train(slots, iterations=10)
    assert steps == 8 * 240
    assert 0 < score < 100
    history, (returns, lengths) = slots.curriculum.history, zip(*played, strict=True)
    assert slots.curriculum.steps == sum(lengths) > 8 * 140
    episodes = history["episodes"].diff().fillna(history["episodes"])
    assert (history["mean_return"] * episodes).sum() == pytest.approx(sum(returns), rel=1e-4)
