"""Reports on runs under other trainers."""

import itertools
import json
import os
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT
from scipy import stats
from simulated import train

from dred import Curriculum, DredError, GymDomain, Parameters, evaluate, report
from dred.nn.checkpoints import save_state
from dred.reports.figures import all_figures
from dred.reports.results import gather
from dred.reports.saved import is_saved, read_saved
from dred.reports.tables import aggregates


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    monkeypatch.setattr("dred.reports.page.all_figures", lambda *_: {})


def played(seed=0, rounds=2, space=None, levels=None):
    levels = pd.DataFrame({"=size": range(20)}) if levels is None else levels
    curriculum = Curriculum(space, "uniform", levels, seed=seed)
    for _ in range(rounds):
        curriculum.report(curriculum.sample(16).ids, returns=np.arange(16) % 2)
    return curriculum


def results():
    return gather([read_saved(folder) for folder in sorted(Path("runs").iterdir())])


def sections():
    page = Path("report/index.html").read_text()
    found = re.findall(r'<h2 id="(\w+)"', page)
    assert re.findall(r'href="#(\w+)"', page) == found
    assert found[-1] == "files"
    return found[:-1]


def test_methods_are_compared_over_seeds(cli):
    curves = {"uniform": [], "frontier": []}
    for method, seeds in curves.items():
        for seed in range(3):
            curriculum, scores = train("prompts", method, seed, rounds=4)
            curriculum.save_run(f"runs/{method}-{seed}", scores)
            seeds.append(scores.groupby("steps")["solved"].mean().to_numpy())
    cli("report")
    finals = np.array(curves["frontier"])[:, -1]
    interval = np.clip(stats.ttest_1samp(finals, 0).confidence_interval(), 0, 1)
    found = pd.read_csv("report/tables/aggregates.csv").query("statistic == 'mean'")
    assert found["outcome"].tolist() == ["solved", "solved"]
    row = found.set_index("method").loc["frontier", ["seeds", "value", "low", "high"]]
    assert row.tolist() == pytest.approx([3, finals.mean(), *interval])
    assert sections() == ["scores", "weak", "learning", "improvement", "curriculum", "runs"]

    read = results()
    lines = all_figures(read, aggregates(read))["learning_by_steps"].axes[0].lines
    for line in lines:
        assert line.get_ydata() == pytest.approx(np.mean(curves[line.get_label()], 0))
    assert len(lines) == 2


def test_evaluation_rows_keep_baselines_and_episode_lengths_apart():
    poles, domain = pd.DataFrame({"length": [0.4, 0.5, 0.6]}), GymDomain("CartPole-v1")
    scores = evaluate(lambda seen: seen[:, 2] > 0, domain=domain, datasets=poles, baselines=True)
    played(space=domain, levels=poles).save_run("runs/a", scores)
    read, means = results(), scores.groupby("xpid")["return"].mean()
    assert read.scores["return"].tolist() == pytest.approx([means["lambda"]])
    assert read.bounds["return"].tolist() == pytest.approx([means["random"]])
    assert read.levels["level_length"].tolist() == [0.4, 0.5, 0.6]
    assert "Dotted lines mark the baselines" in report().read_text()
    assert sections() == ["scores", "learning", "runs"]


def test_a_history_alone_is_reported_and_names_come_back():
    curriculum = played()
    curriculum.save_run("runs/a")
    assert "'=size" in Path("runs/a/history.csv").read_text()
    pd.testing.assert_frame_equal(read_saved(Path("runs/a")).history, curriculum.history * 1.0)
    report("runs/a")
    assert sections() == ["learning", "runs"]
    read = results()
    assert set(all_figures(read, aggregates(read))) == {"training", "curriculum"}

    curriculum.save_run("runs/a", {"dataset": ["NA", "-1", "=a"], "return": [1, 2, 3]})
    assert results().scores["dataset"].tolist() == ["NA", "-1", "=a"]
    with pytest.raises(DredError, match="no run has scores on test: they have NA, -1, =a"):
        report(datasets=["test"])


def test_what_makes_a_comparison_unfair_is_noted():
    played().save_run("runs/a", {"solved": 1, "level_id": 1})
    played().save_run("runs/again", {"solved": 0})
    played(rounds=4).save_run("runs/b", {"solved": 0, "level_id": 2}, label="longer")
    played(seed=1).save_run("runs/c")
    read = results()
    assert read.scores[["method", "solved"]].to_numpy().tolist() == [["uniform", 1], ["longer", 0]]
    assert read.notes[0].startswith("again is left out: it repeats a, with the same method")
    assert read.notes[1:] == [
        "These runs have no scores here: c.",
        "On evaluation, b was scored after 64 episodes and a after 32.",
        "On evaluation, the methods were not scored on the same levels.",
    ]


def test_other_spaces_and_missing_columns_are_kept_apart():
    played().save_run("runs/a", {"solved": [1, 0], "structure": ["x", "y"]})
    played(1).save_run("runs/b", {"solved": 1, "return": 3, "structure": "x"})
    played(space=Parameters()).save_run("runs/c", {"return": 7})
    read = results()
    means = aggregates(read).query("statistic == 'mean'")
    assert means[["method", "outcome", "seeds", "value"]].to_numpy().tolist() == [
        ["tasks: uniform", "return", 1, 3],
        ["tasks: uniform", "solved", 2, 0.75],
        ["parameters: uniform", "return", 1, 7],
    ]
    assert {"mean_solved-tasks", "training-parameters"} <= set(all_figures(read, aggregates(read)))
    assert "tasks: evaluation" in report().read_text()


def test_the_lengths_of_episodes_are_not_taken_for_the_time_of_training(rng, tmp_path):
    """The report would score only the longest episodes."""
    curriculum = played(levels=pd.DataFrame({"size": range(9)}))
    lengths = np.minimum(rng.geometric(0.02, 100), 100)
    with pytest.raises(DredError, match="call the column length"):
        curriculum.save_run(tmp_path / "a", {"solved": lengths < 100, "steps": lengths})
    uneven = np.repeat([1, 2, 3], [5, 6, 7])
    for steps in (uneven, rng.permutation(uneven) * 1000, np.tile([1, 2, 3], 6)):
        curriculum.save_run(tmp_path / "b", {"return": rng.random(18), "steps": steps})
    suites = {"dataset": np.repeat(["easy", "hard"], 18), "steps": np.tile(uneven, 2)}
    curriculum.save_run(tmp_path / "b", suites | {"return": rng.random(36)})


@pytest.mark.parametrize(
    ("scores", "message"),
    [
        (0.5, "scores should be a table"),
        ({"reward": [1]}, "needs rows with a column solved or return"),
        ({"solved": 85}, "solved=85, which should be a number from 0 to 1"),
        ({"return": [1, None]}, "return=nan, which should be a finite number"),
        ({"solved": [1, 0], "xpid": ["a", "b"]}, "several agents' rows"),
        ({"solved": [1, 0], "steps": [3, 4]}, "give theirs as level_steps"),
    ],
)
def test_bad_scores_are_refused(scores, message):
    with pytest.raises(DredError, match=message):
        played(levels=pd.DataFrame({"steps": range(9)})).save_run("run", scores)
    assert not Path("run").exists()


@pytest.mark.parametrize("name", ["scores.csv", "history.csv", "dred_run.json"])
def test_a_users_file_is_never_replaced(name):
    Path(name).write_text("mine")
    with pytest.raises(DredError, match=name):
        played().save_run(".", {"solved": 1})
    assert {path.name: path.read_text() for path in Path().iterdir()} == {name: "mine"}


def test_saving_again_replaces_only_the_same_run(monkeypatch):
    played().save_run("runs/a", {"solved": 1})
    Path("runs/a/config.yaml").write_text("mine")
    with pytest.raises(DredError, match="holds uniform with seed 0"):
        played(seed=1).save_run("runs/a", {"solved": 0})
    with monkeypatch.context() as patch:
        patch.setattr("dred.reports.saving.csv_text", lambda _: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            played().save_run("runs/a", {"solved": 0})
    assert results().scores["solved"].tolist() == [1]
    played().save_run("runs/a", {"solved": 0.5})
    assert "0.500" in report().read_text()
    assert Path("runs/a/config.yaml").read_text() == "mine"


def going_on(curriculum, gain):
    for _ in range(3):
        curriculum.report(curriculum.sample(16).ids, returns=np.arange(16) % 2 * gain)
    return curriculum


def test_another_experiment_with_the_same_method_and_seed_is_refused():
    going_on(played(), 1).save_run("runs/a", {"solved": 1})
    for other in (played(levels=list("abcdef")), going_on(played(), 2), played()):
        with pytest.raises(DredError, match="holds another run of uniform with seed 0"):
            other.save_run("runs/a", {"solved": 0})
    with pytest.raises(DredError, match="holds scores, which this would delete"):
        going_on(played(), 1).save_run("runs/a")
    assert results().scores["solved"].tolist() == [1]


def test_a_run_is_saved_again_once_it_is_longer_or_resumed():
    curriculum = played()
    state = curriculum.state_dict()
    going_on(curriculum, 1).save_run("runs/a")
    for _ in range(100):  # until its rounds have merged, and its examples are thinned
        going_on(curriculum, 0.1)
    curriculum.save_run("runs/a")
    resumed = played(rounds=0)
    resumed.load_state_dict(state)
    for episodes in (80, 128):
        going_on(resumed, 2).save_run("runs/a")
        assert results().history["episodes"].max() == episodes


def test_a_state_replaces_only_a_state():
    Path("tasks.csv").write_text("size\n1\n2\n")
    save_state(Path("model.tar"), {"teacher": played().state_dict()})
    curriculum = played(levels="tasks.csv")
    for name in ("tasks.csv", "model.tar"):
        before = Path(name).read_bytes()
        with pytest.raises(DredError, match=f"{name} exists and is no curriculum's state"):
            curriculum.save(name)
        assert Path(name).read_bytes() == before
    Path("state").touch()
    curriculum.save("state")
    going_on(curriculum, 1).save("state")
    curriculum.load("state")
    assert curriculum.history["episodes"].max() == 80


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it kills a forked process")
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("before", [None, {}, {"scores": {"solved": 0.5}}])
def test_a_kill_at_any_moment_leaves_the_old_run_or_the_new(before):
    old, new, seen = played(), played(rounds=3), []
    for moment in itertools.count():
        folder = Path(f"runs{moment}/a")
        if before is not None:
            old.save_run(folder, **before)
        if not (child := os.fork()):
            changes = itertools.count()

            def die(event, _, changes=changes, moment=moment):
                if event in ("os.rename", "os.remove", "os.rmdir") and next(changes) == moment:
                    os._exit(9)

            sys.addaudithook(die)
            try:
                new.save_run(folder, {"solved": 0.6})
            finally:
                os._exit(0)
        status = os.waitpid(child, 0)[1]
        run = read_saved(folder) if is_saved(folder) else None
        seen.append(run and (run.history["episodes"].max(), run.scores.to_numpy().tolist()))
        new.save_run(folder, {"solved": 0.7})
        assert pd.read_csv(folder / "scores.csv")["solved"].tolist() == [0.7]
        if not status:
            break
    first = None if before is None else (32, [[0.5]] if before else [])
    assert [state for state, _ in itertools.groupby(seen)] == [first, (48, [[0.6]])]


def test_with_no_notion_of_success_a_report_goes_by_the_return():
    sizes = np.arange(4.0)
    for label, lead in (("a", 10), ("b", 0)):
        for seed in range(2):
            scores = {"return": sizes + lead + seed, "solved": np.nan, "=size": sizes}
            played(seed).save_run(
                f"runs/{label}{seed}", scores | {"structure": list("xxyy")}, label
            )
    page = report().read_text()
    assert "has a higher return" in page
    assert "nan" not in re.sub(r'src="[^"]*"', "", page)
    assert "| evaluation | y | 13.00 | 3.000 |" in Path("report/tables/structures.md").read_text()
    read = results()
    (panel,) = all_figures(read, aggregates(read))["solved_by_metric"].axes
    assert panel.get_title("left") == "return"
    assert panel.lines[0].get_ydata() == pytest.approx(sizes + 10.5)


def test_a_damaged_run_is_named_and_the_others_are_reported(cli):
    for seed in range(2):
        played(seed).save_run(f"runs/{seed}", {"solved": 1})
    Path("runs/0/scores.csv").write_text("solved\n")
    assert "runs/0 is not as it was saved" in cli.fails("report")
    assert pd.read_csv("report/tables/scores_by_run.csv")["xpid"].tolist() == [1]
    Path("runs/0/.dred.json").unlink()
    Path("runs/0/dred_run.json").write_text(json.dumps({"format_version": 2}))
    assert "upgrade dred" in cli.fails("report")


@pytest.mark.slow
def test_the_manuals_example_compares_two_methods_under_sb3():
    pytest.importorskip("stable_baselines3")
    Path("examples").symlink_to(ROOT / "examples")
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/watching.md").read_text(), re.DOTALL)
    exec("".join(blocks).replace("100_000", "10_000"), {})
    assert Path("frontier.png").read_bytes().startswith(b"\x89PNG")
    found = pd.read_csv("report/tables/scores_by_run.csv").set_index("method")["return"]
    for method in ("uniform", "frontier"):
        rows = pd.read_csv(f"runs/{method}-0/scores.csv")
        assert set(rows["split"]) == {"test"}
        assert found[method] == pytest.approx(rows["return"].mean())
