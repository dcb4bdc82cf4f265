"""The history of `dred train`, and one report on its runs and another trainer's."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from helpers import ROOT, unpack

import dred
from dred.reports.saved import read_saved

POLES = "train domain=gym domain.env=CartPole-v1 dataset.path=poles.csv method=uniform updates=2"


@pytest.fixture
def poles(cli):
    table = pd.DataFrame({"length": [0.4, 0.5, 0.6, 0.7], "split": ["train"] * 2 + ["test"] * 2})
    table.to_csv("poles.csv", index=False)


def test_one_report_covers_both_trainers_and_a_run_with_no_history(cli, poles, no_figures):
    cli(POLES, "xpid=own")
    cli(POLES, "xpid=plain", "seed=1")
    for name in ("history.csv", "dred_run.json"):
        Path("runs/plain", name).unlink()
    domain = dred.GymDomain("gymnasium.envs:CartPole-v1")  # the same, with its module
    curriculum = dred.Curriculum(domain, "uniform", "poles.csv")
    curriculum.report(curriculum.sample(16).ids, returns=range(16), lengths=[10] * 16)
    scores = dred.evaluate(lambda seen: seen[:, 2] > 0, domain=domain, datasets="poles.csv")
    curriculum.save_run("runs/theirs", scores)
    with pytest.raises(dred.DredError, match="from dred train: choose another folder"):
        curriculum.save_run("runs/own", scores)

    cli("report datasets=test")
    found = pd.read_csv("report/tables/scores_by_run.csv")
    assert found[["method", "xpid", "dataset"]].to_numpy().tolist() == [
        ["uniform (dred train)", "own", "test"],
        ["uniform (dred train)", "plain", "test"],
        ["uniform", "theirs", "test"],
    ]
    assert found["return"].iloc[-1] == pytest.approx(scores["return"].mean())
    assert len(pd.read_csv("report/tables/comparisons.csv"))
    history = pd.read_csv("report/tables/history_by_run.csv").groupby("xpid")
    logs = [pd.read_csv(f"runs/{name}/logs.csv") for name in ("own", "plain")]
    assert history["episodes"].max().tolist() == [*(log["episodes"].sum() for log in logs), 16]
    assert history["level_length"].mean().between(0.4, 0.5).tolist() == [True] * 3
    own, theirs = (read_saved(Path("runs", name)).history for name in ("own", "theirs"))
    assert list(own) == list(theirs)


def test_released_runs_of_both_kinds_give_one_report(cli, no_figures):
    unpack(ROOT / "tests/stored/v3", Path())
    shutil.copytree("saved/scored", "runs")
    for name in ("plr_dense", "uniform"):
        shutil.copytree(f"finished/{name}", f"runs/{name}")
    cli("report trust=[games] datasets_root=datasets")
    history = pd.read_csv("report/tables/history_by_run.csv")
    scores = pd.read_csv("report/tables/scores_by_run.csv")
    assert set(history["xpid"]) == set(scores["xpid"]) == {p.name for p in Path("runs").iterdir()}
    logged = pd.read_csv("runs/uniform/logs.csv")["mean_return"].tolist()
    assert history.query("xpid == 'uniform'")["mean_return"].tolist() == logged
    page = Path("report/index.html").read_text()
    last = len(logged)
    assert page.count(f'alt="a level drawn at update {last}"') >= 4


def test_dense_returns_are_reported_with_no_solved_rate(cli):
    pd.DataFrame({"g": [8, 9, 10, 11], "split": ["train"] * 2 + ["test"] * 2}).to_csv("g.csv")
    cli("train domain=gym domain.env=Pendulum-v1 domain.max_steps=8 dataset.path=g.csv method=plr")
    cli("report datasets=test")
    assert set(pd.read_csv("report/tables/aggregates.csv")["outcome"]) == {"return"}
    assert pd.read_csv("report/tables/history_by_run.csv")["solved_rate"].isna().all()
    figures = {path.stem for path in Path("report/figures").iterdir()}
    assert {"mean_return", "solved_by_metric", "training"} <= figures
    assert "mean_solved" not in figures


def test_a_stopped_run_has_its_history_and_overwriting_replaces_it(cli):
    class Stop(dred.Callback):
        def on_update(self, row):
            return False

    def episodes():
        log, history = pd.read_csv("runs/a/logs.csv"), read_saved(Path("runs/a")).history
        assert history["episodes"].max() == log["episodes"].sum()
        return len(log)

    line = "train method=uniform xpid=a updates=3"
    dred.train(overrides=cli.arguments(line)[1:], callbacks=[Stop()])
    assert episodes() == 1
    cli(line)
    assert episodes() == 3
    cli("train method=uniform xpid=a updates=2 overwrite=true")
    assert episodes() == 2


def test_a_users_history_file_stays(cli):
    class Mine(dred.Callback):
        def on_update(self, row):
            Path("runs/a/history.csv").write_text("mine")

    dred.train(overrides=cli.arguments("train method=uniform xpid=a")[1:], callbacks=[Mine()])
    assert "the history is not written" in cli.capsys.readouterr().err
    assert Path("runs/a/history.csv").read_text() == "mine"
    assert dred.runs()["state"].tolist() == ["finished"]


def test_a_run_whose_own_code_was_edited_gives_a_warning(cli):
    shutil.copytree(Path(dred.__file__).parents[1] / "examples/my_method", "mine")
    code = Path("mine/detours.py").rename("mine/edited_detours.py")
    config = Path("mine/method/detours.yaml")
    config.write_text(config.read_text().replace("detours.", "edited_detours."))
    line = "train --config-dir mine method=detours updates=1"
    for _ in range(2):
        cli(line)
        assert "was edited" not in cli.err
    code.write_text(code.read_text() + "\nSCALE = 2\n")
    cli(line)
    assert "edited_detours.slow_success" in cli.err
    assert "was edited after runs/" in cli.err
