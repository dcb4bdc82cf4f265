"""What earlier releases stored, and what the repository ships, must keep working.

`stored/v1` holds format 1: `dred train method=vae_dred preset=smoke xpid=unfinished`, stopped after
update 4, with its levels as text and its scores. Never remake it: a new release gets a new folder.
`test_released.py` and `test_released_curricula.py` open the rest of `stored/`.
"""

import shutil
from pathlib import Path

import pandas as pd
from helpers import ROOT

from dred import open_dataset

OWN_FOLDERS = "datasets_root=datasets"


def test_stored_files_open_and_the_run_resumes(cli, domain, monkeypatch):
    monkeypatch.setattr("dred.support.messages._FIRST_SECONDS", float("inf"))  # no progress lines
    shutil.copytree(ROOT / "tests/stored/v1", ".", dirs_exist_ok=True)
    levels = open_dataset("datasets/cave_escape_8_4ts_varp", domain).read()
    assert domain.format(levels) == Path("levels.txt").read_text()

    cli("eval xpid=unfinished", OWN_FOLDERS)
    now, then = map(pd.read_csv, ("results/model.csv", "scores_model.csv"))
    pd.testing.assert_frame_equal(now.iloc[:, : then.shape[1]], then)

    cli("train method=vae_dred xpid=unfinished pretrained_root=pretrained", OWN_FOLDERS)
    assert cli.err.splitlines() == [
        "runs/unfinished keeps its stored teacher.buffer.admit_above (0.0 there, None here)",
        "Resuming runs/unfinished from update 4",
    ]
    assert pd.read_csv("runs/unfinished/logs.csv")["update"].tolist() == [1, 2, 3, 4, 5, 6]


def test_the_shipped_agent_solves_the_test_levels(cli):
    cli("eval xpid=vae_dred", f"base_path={ROOT / 'pretrained'}")
    scores = pd.read_csv("results/model.csv")
    assert len(scores) == 2048
    assert scores["solved"].mean() > 0.99
    assert scores["return"].mean() > 0.92


def test_the_shipped_maze_agent_solves_the_benchmark(cli):
    assert sum(path.stat().st_size for path in (ROOT / "pretrained/maze").iterdir()) < 2 * 10**6
    cli("eval xpid=maze datasets=dcd", f"base_path={ROOT / 'pretrained'}")
    tasks = pd.read_csv("results/model.csv").groupby("structure")["solved"].mean()
    assert len(tasks) == 12
    assert tasks.mean() > 0.9


def test_the_shipped_key_and_door_agent_solves_most_of_the_benchmark(cli):
    cli("eval xpid=key_door datasets=degen", f"base_path={ROOT / 'pretrained'}")
    assert pd.read_csv("results/model.csv")["solved"].mean() > 0.55


def test_the_shipped_vae_is_the_default_one(cli):
    Path("shipped").mkdir()
    for path in (ROOT / "pretrained").glob("*.safetensors"):
        shutil.copy(path, "shipped")
    cli("sample preset=fast pretrained_root=shipped n=240 report=r")
    assert not Path("shipped/local").exists()
    measures = pd.read_csv("r/measures.csv").iloc[0]
    assert measures["jsd"] < 0.02
    assert measures["novelty"] > 0.3
