"""Giving a stored run another budget."""

from pathlib import Path

import pandas as pd
import pytest
from helpers import same, weights

import dred
from dred.nn.checkpoints import load_state

TRAIN = "train method=uniform"


def test_a_finished_run_is_extended(cli):
    assert "Validation: return" in cli(f"{TRAIN} updates=3")
    assert "Next: dred eval xpid=uniform-smoke-updates=3-seed0" in cli.out
    run = dred.Run("runs/uniform-smoke-updates=3-seed0")
    logs, before = run.logs, weights(run)
    assert "extend=true" in cli.fails(f"{TRAIN} updates=5 xpid={run.name}")
    assert "differs in" in cli.fails(f"{TRAIN} updates=2 extend=true")
    for updates in (5, 6):
        cli(f"{TRAIN} updates={updates} extend=true")
        assert (run.finished, run.config["updates"], len(run.logs)) == (True, updates, updates)
    pd.testing.assert_frame_equal(run.logs[:3], logs)
    assert same(load_state(run.path / "model_3.tar")["weights"], before)
    assert not same(weights(run), before)


def test_extending_needs_one_stored_run(cli):
    assert "has no run demo" in cli.fails(f"{TRAIN} xpid=demo extend=true")
    cli(f"{TRAIN} updates=1 xpid=demo")
    assert "did you mean demo?" in cli.fails(f"{TRAIN} updates=2 xpid=dmeo extend=true")
    assert not Path("runs/dmeo").exists()
    for updates in (1, 2):
        cli(f"{TRAIN} updates={updates}")
    assert "choose one with xpid=" in cli.fails(f"{TRAIN} updates=3 extend=true")


@pytest.mark.parametrize("updates", [3, 4])
def test_a_mistyped_budget_is_lowered(cli, updates):
    cli(f"{TRAIN} updates=2")
    mistyped = cli.arguments(f"{TRAIN} updates=100000 extend=true")[1:]
    run = dred.train(overrides=mistyped, callbacks=[lambda row: row["update"] < 3])
    assert "3 are done" in cli.fails(f"{TRAIN} updates=2 extend=true")
    assert "pass extend=true" in cli.fails(f"{TRAIN} updates={updates} xpid={run.name}")
    cli(f"{TRAIN} updates={updates} extend=true")
    assert (run.finished, run.config["updates"], len(run.logs)) == (True, updates, updates)
