"""A call from Python leaves its program as it was."""

import logging
import os
import platform
import random
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import threadpoolctl
import torch

import dred
from dred.config.jobs import compose
from dred.nn.devices import torch_threads
from dred.support.components import locate


def settings():
    pools = threadpoolctl.threadpool_info()
    return {
        "path": list(sys.path),
        "threads": torch.get_num_threads(),
        "blas": {p["filepath"]: p["num_threads"] for p in pools if p["user_api"] == "blas"},
        "torch": torch.get_rng_state().tolist(),
        "numpy": np.random.get_state()[1].tolist(),  # noqa: NPY002
        "random": random.getstate(),
        "world": os.environ.get("WORLD_SIZE"),
        "lightning": logging.getLogger("pytorch_lightning").level,
    }


@pytest.fixture
def lasting(monkeypatch):
    """Stands in for the calls whose effects cannot be read back here."""
    calls = Mock()
    monkeypatch.setattr("dred.support.host.ctypes", calls.ctypes)
    monkeypatch.setattr("dred.support.host.platform.libc_ver", lambda: ("glibc", ""))
    monkeypatch.setattr(torch.cuda, "manual_seed_all", calls.manual_seed_all)
    return calls


def test_pretraining_training_and_evaluation_change_nothing(cli, lasting, monkeypatch):

    locate("dred.training.pretraining.fit")  # importing Lightning sets its logger's level

    monkeypatch.setenv("WORLD_SIZE", "1")
    small = {"preset": "smoke", "threads": 1, "updates": 1}
    with torch_threads(3), threadpoolctl.threadpool_limits(2, "blas"):
        before = settings()
        run = dred.train(overrides=["vae.training.epochs=1"], **small)
        dred.evaluate(run, datasets="train")
        after = settings()
    after["blas"] = {library: after["blas"][library] for library in before["blas"]}
    assert [key for key in before if before[key] != after[key]] == []
    assert lasting.mock_calls == []


FAULTS = """
import resource
from dred.cli.main import main

def faults():
    for _ in range(4):  # the last round counts
        before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
        buffers = [b"x" * 2**23 for _ in range(12)]
        del buffers
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before

untuned = faults()
main(["eval", "base_path=."])  # which finds no run, once the process is set up
print(untuned, faults())
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="it tunes glibc")
def test_under_the_command_line_freed_buffers_are_reused(tmp_path):
    printed = subprocess.check_output([sys.executable, "-c", FAULTS], cwd=tmp_path)
    untuned, tuned = map(int, printed.split()[-2:])
    assert tuned < untuned / 10


def test_a_users_modules_are_found_later_and_from_elsewhere(cli, monkeypatch):
    Path("mine").mkdir()
    Path("mine/beside_configs.py").write_text("from in_working_folder import VALUE")
    Path("in_working_folder.py").write_text("VALUE = 3")
    path = list(sys.path)
    compose("train", config_dir="mine")
    monkeypatch.chdir("mine")
    assert locate("beside_configs.VALUE") == 3
    assert sys.path == path


def test_a_users_code_imports_its_neighbours_while_it_trains(cli):
    Path("imported_late.py").write_text("GO_ON = False")
    words = cli.arguments("train method=uniform updates=2")[1:]
    run = dred.train(overrides=words, callbacks=[lambda row: __import__("imported_late").GO_ON])
    assert len(run.logs) == 1
