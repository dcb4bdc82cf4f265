"""The curves and scores that are recorded of the paper's experiment."""

from types import SimpleNamespace

import pandas as pd
import pytest

from experiments.paper import curve, scores

LOGS = pd.DataFrame(
    {
        "update": [1, 2, 3, 4, 5],
        "train_steps": [10, 20, 30, 40, 50],
        "mean_return": [0.2, 0.6, None, 0.8, 0.0],
        "episodes": [3, 1, 0, 2, 9],
        "held_out_return": [None, 0.1, None, 0.4, None],
        "held_out_solved": [None, 0.2, None, 0.5, None],
    }
)


def curve_of(logs):
    return curve(SimpleNamespace(logs=logs, config={"method": "plr"}))


def test_a_point_has_the_mean_of_the_episodes_since_the_last_validation():
    rows = curve_of(LOGS)
    assert rows[["update", "held_out_return"]].to_numpy().tolist() == [[2, 0.1], [4, 0.4]]
    assert rows["mean_return"].tolist() == pytest.approx([0.3, 0.8])


def test_a_run_that_was_never_validated_has_no_points():
    assert curve_of(LOGS.head(1).dropna(axis=1)).empty


def run_with(folder, method, updates):
    (path := folder / method).mkdir()
    for update in updates:
        (path / f"model_{update}.tar").touch()
    return SimpleNamespace(path=path, config={"method": method})


def test_runs_are_scored_at_the_last_update_that_all_have_kept(tmp_path, monkeypatch):
    def evaluate(run, model_tar, **_):
        (update,) = (int(name.removeprefix("model_")) for name in model_tar)
        returns = [update / 15, 0.5, 0]
        return pd.DataFrame(
            {"dataset": ["test", "edge", "test"], "return": returns, "solved": [1, 1, 0]}
        )

    monkeypatch.setattr("dred.evaluate", evaluate)
    runs = [run_with(tmp_path, "plr", [9, 12, 15]), run_with(tmp_path, "vae_dred", [9, 12])]
    means = {"test_return": 0.4, "test_solved": 0.5, "edge_return": 0.5, "edge_solved": 1}
    assert scores(runs).to_dict("records") == [
        {"method": method, "update": 12} | means for method in ("plr", "vae_dred")
    ]
    assert scores([*runs, run_with(tmp_path, "dr", [])]).empty
