"""The runs of earlier releases open, score as they did, and resume.

Release 69d5064 made `stored/v1/kinds`, eed5394 `stored/v2`, and c8b6300 `stored/v3`. For each line
of its `commands.txt`, each has a finished run and one that was stopped part way, with their scores.
eed5394 also made `stored/v2_tables`, of runs on tables with text, switches and repeated rows, which
it read otherwise.
"""

import shutil
from importlib.metadata import version
from pathlib import Path

import pandas as pd
import pytest
import torch
import yaml
from helpers import CONF, ROOT, unpack, weights

from dred import Run
from dred.config.jobs import compose
from dred.config.naming import job_name
from dred.support.files import fingerprint

STORED = {
    "v1": ROOT / "tests/stored/v1/kinds",
    "v2": ROOT / "tests/stored/v2",
    "v3": ROOT / "tests/stored/v3",
}
QUOTED = "dataset.path='~/a.txt'"
OWN_FOLDERS = ("datasets_root=datasets", "pretrained_root=pretrained")
STOPPED_AT = {"grpo": 2, "actor_critic": 1}  # the others after update 3


def lines(release, name):
    return [line.split() for line in (STORED[release] / name).read_text().splitlines()]


COMMANDS = {
    (release, name): " ".join(["train", *rest, f"xpid={name}"])
    for release in STORED
    for name, *rest in lines(release, "commands.txt")
}


def lay_out(release):
    """Put a release's files in the current folder."""
    unpack(STORED[release], Path())
    if release == "v2" and version("transformers").startswith("4."):
        # Transformers 5 saved this model, and 4 knows its tokenizer by another name.
        path = Path("tiny_model/tokenizer_config.json")
        path.write_text(path.read_text().replace("TokenizersBackend", "PreTrainedTokenizerFast"))


@pytest.mark.parametrize("state", ["finished", "unfinished"])
@pytest.mark.parametrize("release", STORED)
def test_every_run_gives_its_scores(cli, release, state):
    lay_out(release)
    cli(f"eval base_path={state} trust=[tiny_model,games]", OWN_FOLDERS[0])
    now, then = map(pd.read_csv, ("results/model.csv", f"{state}_model.csv"))
    pd.testing.assert_frame_equal(now.iloc[:, : then.shape[1]], then)


@pytest.mark.parametrize("kind", ["frequency", "sequence"])
def test_a_judge_gives_its_verdicts(cli, kind):
    lay_out("v2")
    cli(f"judge model=judges/{kind} data=asked.csv")
    now, then = map(pd.read_csv, ("judged.csv", f"judges/{kind}.csv"))
    pd.testing.assert_frame_equal(now, then, atol=1e-5)


def assert_as_released(folder, name):
    # Equal to the last bit where the matrix routines are those that made the stored runs.
    # That release rounded a language model's keys and values. One step is four times this margin.
    margin = {"atol": 5e-3, "rtol": 0} if name in STOPPED_AT else {}
    torch.testing.assert_close(weights(f"{folder}/{name}"), weights(f"finished/{name}"), **margin)
    now, then = (pd.read_csv(f"{place}/{name}/logs.csv") for place in (folder, "finished"))
    counts = ["update", "cycle", "train_steps", "scoring_steps", "episodes", "mean_return"]
    counts += list(then.columns.intersection(["shaped_return", "admission_rate", "buffer_size"]))
    pd.testing.assert_frame_equal(now[counts], then[counts], atol=1e-4)


ASKING = """
    def ask(self, progress):
        self.is_trial = not getattr(self, "is_trial", False)
        return dred.Lesson(self.levels, last=False) if self.is_trial else dred.Lesson()

    def draw(self, n):
        return self.levels[self.rng.choice(self.chosen, n)]

    def tell(self, episodes):
        if self.is_trial:
            self.chosen = np.argsort(-episodes.returns, kind="stable")[:4]
        return {}

import dred
"""


@pytest.mark.parametrize(("release", "name"), [key for key in COMMANDS if key[0] != "v3"])
def test_a_run_resumes_to_the_released_weights(cli, release, name):
    lay_out(release)
    if name == "easiest":  # its own teacher had `step`, and takes the upgrade step
        with Path("mine/easiest.py").open("a") as file:
            file.write(ASKING)
    assert "finished already" in cli(COMMANDS[release, name], "log_dir=finished", *OWN_FOLDERS)
    cli(COMMANDS[release, name], "log_dir=unfinished", *OWN_FOLDERS)
    assert f"from update {STOPPED_AT.get(name, 3)}" in cli.err
    assert "Training the VAE" not in cli.err
    if name == "table":  # whose repeated row the release counted once
        assert Run("unfinished/table").logs["buffer_size"].is_monotonic_increasing
    else:
        assert_as_released("unfinished", name)


@pytest.mark.parametrize("name", [name for release, name in COMMANDS if release == "v3"])
def test_a_run_resumes_with_what_it_had_learned(cli, name):
    lay_out("v3")
    assert "finished already" in cli(COMMANDS["v3", name], "log_dir=finished", *OWN_FOLDERS)
    cli(COMMANDS["v3", name], "log_dir=unfinished", *OWN_FOLDERS)
    assert "from update 3" in cli.err
    assert "Training the VAE" not in cli.err

    now, then = (pd.read_csv(f"{place}/{name}/logs.csv") for place in ("unfinished", "finished"))
    assert set(then.columns) <= set(now.columns)
    assert now["update"].iloc[-1] == 6
    kept = then.loc[then["update"] <= 3, ["update", "cycle", "train_steps", "mean_return"]]
    pd.testing.assert_frame_equal(now.loc[kept.index, kept.columns], kept)
    for total in then.columns.intersection(["train_steps", "scoring_steps", "buffer_size"]):
        assert now[total].dropna().is_monotonic_increasing


def test_runs_on_tables_keep_the_columns_that_they_began_with(cli):
    shutil.copytree(ROOT / "tests/stored/v2_tables", ".", dirs_exist_ok=True)
    cli("eval base_path=unfinished trust=[windy]", OWN_FOLDERS[0])
    now, then = map(pd.read_csv, ("results/model.csv", "unfinished_model.csv"))
    pd.testing.assert_frame_equal(now[then.columns], then)
    for name, *rest in map(str.split, Path("commands.txt").read_text().splitlines()):
        line = " ".join(["train", *rest, f"xpid={name}", *OWN_FOLDERS])
        assert "finished already" in cli(line, "log_dir=finished")
        cli(line, "log_dir=unfinished")
        assert "from update 3" in cli.err
        assert "Training the VAE" not in cli.err
        # Their weights may differ: the release counted a repeated row once.
        now, then = Run(f"unfinished/{name}"), Run(f"finished/{name}")
        assert now.finished
        assert now.config["domain"]["parameters"] == then.config["domain"]["parameters"]
        assert [key for key in now.logs if key.startswith("level_")] == [
            key for key in then.logs if key.startswith("level_")
        ]
    pd.read_csv("repeats.csv").assign(tau=0.03).to_csv("repeats.csv", index=False)
    assert "differs in domain.parameters.tau" in cli.fails(line, "log_dir=finished")


def test_a_run_keeps_its_values_when_keys_and_defaults_change(cli):
    lay_out("v1")
    shutil.copytree(CONF, "later")
    student = yaml.safe_load(Path("later/student/smoke.yaml").read_text())
    student["ppo"] |= {"lr": 0.5, "added_later": True}
    Path("later/student/smoke.yaml").write_text(yaml.safe_dump(student))
    with Path("later/train.yaml").open("a") as file:
        file.write("added_later: 1\n")
    line = (COMMANDS["v1", "sfl"], "log_dir=unfinished", *OWN_FOLDERS, "--config-path=later")
    assert "student.ppo.lr (0.003 there, 0.2 here)" in cli.fails(*line, "student.ppo.lr=0.2")
    cli(*line)
    assert "keeps its stored student.ppo.lr" in cli.err
    assert_as_released("unfinished", "sfl")


@pytest.mark.parametrize(
    ("overrides", "name"),
    [
        ("held_out=train updates=3", "vae_dred-fast-held_out=train,updates=3-seed0"),
        ("seed=4 dataset.seed=${seed}", "vae_dred-fast-dataset.seed=4-seed4"),
        ("dataset.path=~/a.txt", f"vae_dred-fast-{fingerprint(QUOTED)[:8]}-seed0"),
    ],
)
def test_a_command_finds_its_run_under_the_released_name(overrides, name):
    assert job_name(compose("train", overrides.split())) == name
