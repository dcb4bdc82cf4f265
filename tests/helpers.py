"""Small things that several test files use."""

import multiprocessing
import os
import re
import shutil
import subprocess
import sys
import tarfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
import yaml

from dred import Episodes
from dred.cli.main import main
from dred.curriculum.states import unpacked
from dred.nn.checkpoints import load_state
from dred.support.components import build
from dred.training.logs import LogFile

ROOT = Path(__file__).resolve().parents[1]
CONF = ROOT / "conf"
REFERENCE = ROOT.parent / "shared" / "reference-dataset"
needs_reference = pytest.mark.skipif(
    not REFERENCE.is_dir(), reason="the reference's levels are absent"
)
TRAINING_STRUCTURES = ["maze_paths", "maze_wall", "obstacles_hogs3", "rooms_office"]
METHODS = sorted(path.stem for path in (CONF / "method").glob("*.yaml"))
DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available()]
ROOM = "#####\n#S.m#\n#.L.#\n#..G#\n#####\n"


def config(name):
    return yaml.safe_load((CONF / f"{name}.yaml").read_text())


def blocks(page, language):
    """A page's fenced code in one language, as one program."""
    return "".join(re.findall(f"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL))


def naming(name, *others):
    """A test's parameters, for a dotted `name`. Only the slow tests have Ray installed."""
    return pytest.param(name, *others, id=name, marks=[pytest.mark.slow] * (".ray." in name))


def recipe(**changes):
    settings = config("dataset/cave_escape") | {"structures": TRAINING_STRUCTURES} | changes
    return build({k: v for k, v in settings.items() if k not in ("name", "path")}, "dataset")


def student(domain, seed=0, network=(), ppo=(), **changes):
    settings = config("student/paper") | {"num_envs": 8, "rollout_steps": 16} | changes
    settings["network"] |= {"encoder": "dense", "width": 16, "hidden": 16} | dict(network)
    settings["ppo"] |= dict(ppo)
    return build(
        settings, "student", {"domain": lambda: domain, "rng": lambda: np.random.default_rng(seed)}
    )


def episodes(level_ids, advantages, solved=True, returns=0.0):
    """One-step episodes, each with the given advantage."""
    n = len(level_ids)
    signals = {"advantage": np.array(advantages, float)}
    returns, solved = np.broadcast_to(returns, n), np.broadcast_to(solved, n)
    return Episodes(np.array(level_ids), returns, np.ones(n, int), solved, signals, n)


def same(a, b):
    """Exact equality of nested states."""
    if isinstance(a, dict):
        return a.keys() == b.keys() and all(same(a[key], b[key]) for key in a)
    if isinstance(a, list | tuple):
        return len(a) == len(b) and all(map(same, a, b))
    return np.array_equal(a, b) if isinstance(a, np.ndarray | torch.Tensor) else a == b


def weights(run):
    return load_state(Path(run) / "model.tar")["weights"]


def replayed(run):
    """The state of a run's replay buffer."""
    return unpacked(load_state(Path(run) / "model.tar")["teacher"])["teacher"]["buffer"]


def assert_same_run(first, second):
    states = [load_state(Path(run) / "model.tar") for run in (first, second)]
    for part in ("weights", "student", "teacher"):
        assert same(states[0][part], states[1][part]), part
    logs = [
        pd.read_csv(Path(run) / "logs.csv").drop(columns=["seconds", "sps"])
        for run in (first, second)
    ]
    pd.testing.assert_frame_equal(*logs)


def in_child(arguments, prepare):
    """The exit code of a command run in a forked process, after `prepare()` there."""

    def run():
        prepare()
        raise SystemExit(main(arguments))

    child = multiprocessing.get_context("fork").Process(target=run)
    child.start()
    child.join()
    return child.exitcode


def signal_after(update, number):
    """Have a child process send itself a signal once it has logged `update`."""

    def prepare():
        write = LogFile.write

        def write_then_signal(log, row):
            write(log, row)
            if row["update"] == update:
                os.kill(os.getpid(), number)

        LogFile.write = write_then_signal

    return prepare


def quiet_ray():
    """Variables that keep Ray on the loopback interface, with no usage statistics."""
    # Even with those off, Ray asks cloud metadata servers where it is, unless it finds this file.
    Path("ray_bootstrap_config.yaml").write_text("{}")
    quiet = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    return quiet | {"HOME": str(Path.cwd())}


def unpack(stored, folder):
    """Copy what a release stored into `folder`, and open its archives there."""
    shutil.copytree(stored, folder, dirs_exist_ok=True)
    for path in folder.glob("*.tar.xz"):
        with tarfile.open(path) as archive:
            archive.extractall(folder, filter="data")
    return folder


def wait_until(condition):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("it never happened")


def python(*arguments, **settings):
    result = subprocess.run(
        [sys.executable, *map(str, arguments)], capture_output=True, text=True, **settings
    )
    assert result.returncode == 0, result.stderr
    return result


def listen(curriculum):
    """A list that gains (id, return, length) for each episode that passes the checks."""
    heard, take = [], curriculum._lessons.report

    def taking(episodes):
        heard.extend(zip(episodes.level_ids, episodes.returns, episodes.lengths, strict=True))
        take(episodes)

    curriculum._lessons.report = taking
    return heard
