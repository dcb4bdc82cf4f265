import json
import shutil
import signal
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("trl")

import trl_runs
from language.test_students import launch_two

from dred.integrations.trl import STATE_FILE

pytestmark = pytest.mark.slow


def last_state():
    return json.loads(Path("out/checkpoint-12", STATE_FILE).read_text())


@pytest.fixture(scope="module")
def undisturbed(tiny_model, tmp_path_factory, source):
    """The batches and the last state of one process that is never stopped."""
    judge = trl_runs.Judge()
    with chdir(tmp_path_factory.mktemp("one")):
        trl_runs.long_run(tiny_model, judge, source).train()
        state = last_state()
    assert np.mean(np.array(judge.batches[5:]) % 5 == 2) > 0.4, "the rewards should matter"
    return judge.batches, state


@pytest.mark.parametrize(
    ("source", "start"), [("dataset", 0), ("dataset", 5), ("make", 5)], scope="module"
)
def test_two_processes_draw_the_batches_of_one(tiny_model, undisturbed, tmp_path, source, start):
    """From the start, and from a checkpoint."""
    batches, state = undisturbed
    with chdir(tmp_path):
        if start:
            trl_runs.long_run(tiny_model, trl_runs.Judge(), source).train()
            for step in (10, 12):
                shutil.rmtree(f"out/checkpoint-{step}")
        launch_two(trl_runs.__file__, tiny_model, source, "resume" if start else "begin")
        shares = [json.loads(Path(f"batches-{rank}.json").read_text()) for rank in (0, 1)]
        assert np.hstack(shares).tolist() == batches[start:]
        assert last_state() == state


@pytest.mark.parametrize("source", ["dataset"], scope="module")
def test_a_killed_run_goes_on_with_its_curriculum(tiny_model, undisturbed, tmp_path, source):
    batches, state = undisturbed
    with chdir(tmp_path):
        command = [sys.executable, trl_runs.__file__, tiny_model, source, "die"]
        assert subprocess.run(command, check=False).returncode == -signal.SIGKILL
        judge = trl_runs.Judge()
        trl_runs.long_run(tiny_model, judge, source).train(resume_from_checkpoint=True)
        assert judge.batches == batches[5:]
        assert last_state() == state


@pytest.mark.parametrize(
    ("name", "needs", "steps"), [("sampler", "trl", 64), ("generators", "reasoning_gym", 48)]
)
def test_an_example_reports_to_its_curriculum(tiny_model, tmp_path, name, needs, steps):
    pytest.importorskip(needs)
    example = Path(__file__).parents[2] / f"examples/trl_{name}.py"
    command = [sys.executable, example, tiny_model, "2"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert f", {steps} steps reported>" in done.stdout, done.stderr[-2000:]
