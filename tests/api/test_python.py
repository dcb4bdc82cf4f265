"""The Python calls, against the commands that they stand for."""

import re
import signal
import sys
import threading
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import hydra
import nbclient
import nbformat
import numpy as np
import pandas as pd
import pytest
import torch
from helpers import ROOM, ROOT, same, weights
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra

import dred
from dred.core.protocols import Tensorised
from dred.evaluation.agents import RandomPolicy
from dred.support.components import build

SMALL = {"preset": "smoke", "method": "plr", "threads": 1}
TOUR = re.search(r"```python\n(.*?)```", (ROOT / "docs/api.md").read_text(), re.DOTALL)[1]


@pytest.fixture
def tour(cli):
    """The manual's tour, with dred's large defaults replaced by small ones."""
    Path("my_levels.txt").write_text(ROOM)
    return (
        TOUR.replace('"fast"', '"smoke"')
        .replace('"lakes"', '"lakes_small"')
        .replace('"hardcore"', '"my_levels.txt"')
        .replace('"cave_escape_512_4ts_varp"', '"cave_escape_8_4ts_varp", preset="smoke", n=12')
        .replace("n=64", 'n=64, preset="smoke"')
        .replace('out="report"', 'out="report", datasets=["test"]')
    )


@pytest.mark.slow
def test_the_tour_in_a_notebook_gives_the_commands_results(cli, tour):
    cells = [
        tour,
        "run",
        "levels",
        "dataset",
        "dred.show(levels)",
        "scores.to_csv('mine.csv', index=False)",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    nbclient.NotebookClient(notebook, timeout=600).execute()
    shown = [cell.outputs[0].data for cell in notebook.cells[1:5]]
    assert "held_out_return" in shown[0]["text/html"]
    assert "64 of shape (15, 15)" in shown[1]["text/html"]
    assert "64 train and 32 test" in shown[2]["text/html"]
    assert "image/png" in shown[3]
    assert not Path("results").exists()
    assert not Path("samples.txt").exists()
    assert Path("report/index.html").exists()

    own = ("datasets_root=datasets", "threads=null")
    cli(
        "train xpid=demo log_dir=typed student.ppo.lr=1e-3 pretrained_root=pretrained",
        *own,
    )
    assert same(weights("runs/demo"), weights("typed/demo"))
    cli("eval base_path=typed datasets=test,my_levels.txt episodes=2", *own)
    pd.testing.assert_frame_equal(*map(pd.read_csv, ("mine.csv", "results/model.csv")))


def test_a_call_leaves_the_program_as_it_was_and_prints_no_result(cli, roots, capsys):
    def state():
        handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
        return (
            Path.cwd(),
            handlers,
            torch.get_num_threads(),
            GlobalHydra.instance().is_initialized(),
        )

    torch.set_num_threads(2)
    before, found = state(), []
    settings = SMALL | {"datasets_root": roots / "datasets"}
    run = dred.train(xpid="main", **settings)
    assert state() == before
    torch.set_num_threads(1)
    thread = threading.Thread(target=lambda: found.append(dred.train(xpid="thread", **settings)))
    thread.start()
    thread.join()
    assert same(weights(run), weights(found[0]))
    assert capsys.readouterr().out == ""
    assert (run.config["seed"], len(run.logs), run.agent().update) == (0, 6, 6)


def test_inside_another_hydra_program(cli, roots):
    @dataclass
    class Theirs:
        width: int = 3

    ConfigStore.instance().store("train", Theirs)
    try:
        with hydra.initialize(version_base="1.2"):
            run = dred.train(datasets_root=roots / "datasets", updates=1, **SMALL)
            assert hydra.compose("train").width == 3
            assert str(hydra.version.getbase()) == "1.2"
    finally:
        del ConfigStore.instance().repo["train.yaml"]
    assert run.path == Path("runs/plr-smoke-updates=1-seed0")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: dred.train(lr=0.1), "student.ppo.lr"),
        (lambda: dred.train(method="pler"), "unknown method pler"),
        (lambda: dred.train(seed=object()), "bad value seed"),
        (lambda: dred.Run("nowhere"), "is not a run"),
        (lambda: dred.evaluate(lambda seen: 0), "needs its domain"),
        (lambda: dred.evaluate(3, domain="minigrid", datasets="mine.txt"), "cannot evaluate"),
        (
            lambda: dred.evaluate(len, domain="minigrid", datasets="mine.txt", episodes=9),
            "one action",
        ),
        (lambda: dred.show(dred.Boids().random_levels(2, np.random.default_rng())), "not minigrid"),
    ],
)
def test_a_mistake_is_a_dred_error(cli, call, message):
    Path("mine.txt").write_text(ROOM)
    with pytest.raises(dred.DredError, match=message):
        call()


class Forward(torch.nn.Module, RandomPolicy):
    """A policy that is callable too."""

    def __init__(self):
        torch.nn.Module.__init__(self)

    def act(self, observations, memory, seeds):
        return np.full(len(observations), 2), memory


class Predictor:
    def predict(self, observation, deterministic):
        assert observation["image"].shape[1:] == (5, 5, 3)
        return np.where(observation["direction"] == 0, 2, 1), None


@pytest.mark.parametrize("policy", [Forward(), Predictor(), lambda seen: np.full(len(seen), 2)])
def test_other_peoples_policies(cli, policy):
    domain = dred.CaveEscape(deterministic_start_state=True)
    levels = domain.parse("######\n#S..G#\n######\n\n#####\n#SLG#\n#####")
    scores = dred.evaluate(policy, domain=domain, datasets={"mine": levels})
    assert scores["length"].tolist() == [3, 1]
    assert scores["return"].tolist() == pytest.approx([1 - 0.9 * 3 / 20, 0])
    assert not list(Path().iterdir())


def test_threads_do_not_share_a_policys_outputs(cli):
    cli("train method=plr student.network.hidden=20 updates=1 domain.max_steps=20")
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        for threads in (1, 2):
            cli(f"eval episodes=70 threads={threads} batch_size=280 result_path={threads}")
    finally:
        sys.setswitchinterval(interval)
    assert Path("1/model.csv").read_text() == Path("2/model.csv").read_text()


@dataclass(frozen=True)
class Wider(dred.CaveEscape):
    margin: int = 1


class OtherRules(dred.CaveEscape):
    def simulator(self, slots):
        return dred.FrozenLake().simulator(slots)


class Anything:
    def __init__(self, context, *others, size=1, **settings):
        self.domain, self.settings = context.domain, settings


def test_subclasses_and_open_constructors_are_built():
    wider = build({"_target_": f"{__name__}.Wider", "margin": "2", "view_size": 7}, "domain")
    assert (wider.margin, wider.spaces.features) == (2, 50)
    with pytest.raises(dred.DredError, match=r"domain\.view_size=1"):
        build({"_target_": f"{__name__}.Wider", "view_size": 1}, "domain")
    assert isinstance(wider, Tensorised)
    assert not isinstance(OtherRules(), Tensorised)
    context = dred.Context(SimpleNamespace(domain=wider), np.random.default_rng())
    made = context.build({"_target_": f"{__name__}.Anything", "colour": "red"}, "thing")
    assert (made.domain, made.settings) == (wider, {"colour": "red"})
