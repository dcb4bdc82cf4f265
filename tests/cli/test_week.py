"""Tuning, extending, watching and understanding runs."""

import curses
from pathlib import Path

import pandas as pd
import pytest
from helpers import ROOM
from PIL import Image

import dred
from dred.cli.game import Board
from dred.cli.terminal import Screen
from dred.config.jobs import compose
from dred.reports.plotting import styles

TRAIN = "train method=uniform"


def test_a_search_resumes(cli):
    search = f"{TRAIN} -m updates=2 hydra/sweeper=optuna hydra.sweeper.direction=maximize"
    search += " hydra.sweeper.storage=sqlite:///search.db"
    search += " hydra.sweeper.study_name=lr hydra.sweeper.n_trials=2"
    for _ in range(2):
        cli(search, "student.ppo.lr=interval(0.001,0.01)")
    import optuna

    values = [trial.value for trial in optuna.load_study("lr", "sqlite:///search.db").trials]
    listed = dred.runs()
    assert listed["score"].tolist() == sorted(values, reverse=True)
    assert listed["student.ppo.lr"].nunique() == 4
    assert listed["run"].str.len().max() < 30


def test_only_a_student_with_stages_stops_after_one(cli):
    assert "PPOStudent has none" in cli.fails(f"{TRAIN} until=collect")


@pytest.mark.parametrize(
    ("line", "module", "extra"),
    [
        (f"{TRAIN} wandb=true", "wandb", "wandb"),
        (f"{TRAIN} domain=frozen_lake student=grpo", "peft", "llm"),
        (f"{TRAIN} domain=gym domain.env=dred/Montezuma-v0", "ale_py", "atari"),
    ],
)
def test_a_missing_extra_gets_its_line(cli, monkeypatch, line, module, extra):
    monkeypatch.setattr(
        "dred.support.extras.find_spec", lambda name: None if name == module else name
    )
    assert f"pip install '.[{extra}]'" in cli.fails(line)


def test_episodes_say_how_and_where_they_ended():
    domain = dred.CaveEscape(deterministic_start_state=True, max_steps=4)
    levels = domain.parse("#####\n#S.G#\n#####\n\n#####\n#SLG#\n#####\n\n######\n#S.#G#\n######")
    table = dred.evaluate(lambda rows: [2] * len(rows), domain=domain, datasets=levels)
    assert table.iloc[:, -3:].to_numpy().tolist() == [
        ["goal", 3, 1],
        ["lava", 2, 1],
        ["time", 2, 1],
    ]


def test_failures_are_filmed_and_a_report_mixes_domains(cli, no_figures):
    cli(f"{TRAIN} updates=1 xpid=caves")
    cli("eval gif=worst")
    rows, films = pd.read_csv("results/model.csv"), list(Path("results").glob("*.gif"))
    assert len(films) == 3
    for film in films:
        row = rows.iloc[int(film.stem.rpartition("_")[2])]
        with Image.open(film) as frames:
            assert (row["solved"], frames.n_frames) == (0, row["length"] + 1)

    cli(f"{TRAIN} updates=1 domain=frozen_lake xpid=lakes")
    cli("report datasets=test")
    scores = pd.read_csv("report/tables/aggregates.csv").query(
        "outcome == 'return' and statistic == 'mean'"
    )
    means = scores.set_index(["dataset", "method"])["value"]
    assert "frozen_lake: uniform" in means["frozen_lake: test"]
    gap = means["minigrid: test"]["(oracle)"] - means["minigrid: test"]["minigrid: uniform"]
    assert pd.read_csv("report/tables/regret.csv")["value"].tolist() == pytest.approx([gap])


def test_a_colour_stays_with_its_method():
    few, many = styles(["plr"]), styles(["mine", "maze: plr (lr=1)", "maze: plr (lr=2)", "accel"])
    first, second = (many[f"maze: plr (lr={lr})"] for lr in (1, 2))
    assert few["plr"]["color"] == first["color"] == second["color"] != many["accel"]["color"]
    assert first["linestyle"] != second["linestyle"]


def test_playing_editing_and_watching(cli):
    Path("mine.txt").write_text(ROOM)
    assert "needs a terminal" in cli.fails("play source=mine.txt")
    board = Board(compose("play", ["domain.deterministic_start_state=true"], source="mine.txt"))
    screen = Screen(None, board)

    def press(*keys):
        return [screen.press(ord(key) if isinstance(key, str) else key) for key in keys][-1]

    press(curses.KEY_UP, curses.KEY_RIGHT, curses.KEY_UP)
    assert board.note == "Ended by lava at step 3, return 0.00."
    press("e", "g", "e", "a", -1, -1, -1)
    assert board.note.startswith("Ended by goal at step 3")
    assert press("q")  # not with unsaved edits
    assert not press("w", "q")
    assert Path("edited.txt").read_text() == "#####\n#S.m#\n#.G.#\n#...#\n#####\n"
    press("e", "#", "e")
    assert "no goal" in board.note
    assert Path("mine.txt").read_text() == ROOM
