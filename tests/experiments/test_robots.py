"""The comparison of commands for the cheetah, without its training."""

from types import SimpleNamespace

import numpy as np
import pandas as pd

from experiments import robots


def test_the_hand_made_rule_widens_once_in_a_span_of_good_tracking(monkeypatch):
    example = SimpleNamespace(Cheetahs=SimpleNamespace(max_episode_length=10), FASTEST=2.2)
    monkeypatch.setattr(robots, "_example", lambda: example)
    rule, ids, fastest = robots.slots_for("widening_80", 0), np.arange(500), []
    for paid in (7.9, 8.1, 7.9, 8.1, 8.1, 8.1):
        for _ in range(10):
            speeds = rule.reset(ids, np.full(500, paid), np.full(500, 10))["speed"]
        fastest.append(round(speeds.max(), 1))
    assert fastest == [1.0, 1.5, 1.5, 2.0, 2.2, 2.2]


def test_the_goal_is_the_mean_of_uniforms_last_tests():
    curves = {
        ("frontier", 0): [2, 40, 50, 60, 70],
        ("frontier", 1): [4, 0, 10, 20, 30],
        ("uniform", 0): [2, 0, 10, 20, 60],
        ("uniform", 1): [4, 0, 30, 40, 50],
    }
    results = pd.DataFrame(
        {"method": method, "seed": seed, "steps": 100 * test, "return": score}
        for (method, seed), curve in curves.items()
        for test, score in enumerate(curve)
    )
    heading, _, *rows = robots.summary(results).splitlines()
    assert "steps to 35.0" in heading
    assert rows == [
        "| frontier | 3.0 | 40.0 (60, 20) | 75% (25%, never) |",
        "| uniform | 3.0 | 35.0 (30, 40) | 100% (100%, 75%) |",
    ]
