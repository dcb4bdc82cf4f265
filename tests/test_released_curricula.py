"""A curriculum that release eed5394 saved goes on as it would have there.

`stored/v2/curricula` has each one's state, saved with episodes unreported and any trial open, and
all that it sampled before and after under the trainer in `stored/v2/driver.py`.
"""

import runpy
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import ROOT

STORED = ROOT / "tests/stored/v2"
driver = SimpleNamespace(**runpy.run_path(str(STORED / "driver.py")))


@pytest.fixture(params=driver.NAMES)
def name(request, tmp_path, monkeypatch):
    shutil.copy(STORED / "pendulums.csv", tmp_path)
    for folder in ("datasets", "pretrained"):
        shutil.copytree(STORED / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    return request.param


@pytest.fixture
def released(name):
    with np.load(STORED / f"curricula/{name}.npz") as arrays:
        return dict(arrays)


def assert_goes_on_as_released(curriculum, released, turn, pending=()):
    drawn, _ = driver.drive(curriculum, range(turn, len(released["ids"]) // driver.BATCH), pending)
    ids, data, learn = (released[key][turn * driver.BATCH :] for key in ("ids", "data", "learn"))
    np.testing.assert_array_equal(drawn["learn"], learn)
    np.testing.assert_allclose(drawn["data"], data, rtol=1e-9)
    # Other matrix routines may change the last bit of a mixture's level, and with it the id.
    is_equal = (drawn["data"] == data).reshape(len(data), -1).all(1)
    np.testing.assert_array_equal(drawn["ids"][is_equal], ids[is_equal])

    levels, chances = curriculum.distribution()
    np.testing.assert_allclose(levels.data, released["final_data"], rtol=1e-9)
    np.testing.assert_allclose(chances, released["final_chances"])
    assert curriculum.steps == released["final_steps"]


def test_a_state_takes_late_reports_and_samples_the_released_levels(name, released):
    curriculum = driver.curriculum(name)
    curriculum.load(STORED / f"curricula/{name}.tar")
    pending = zip(released["pending_ids"].tolist(), released["pending_chances"], strict=True)
    assert_goes_on_as_released(curriculum, released, int(released["saved_at"]), pending)


def test_the_same_seed_samples_the_released_levels(name, released, tmp_path):
    curriculum = driver.curriculum(name)
    if hasattr(curriculum.teacher, "buffer"):  # the release counted the table's repeated row once
        curriculum.teacher.buffer.copies = None
    assert_goes_on_as_released(curriculum, released, 0)
    now, then = ({p.name for p in root.rglob("*.safetensors")} for root in (tmp_path, STORED))
    assert now <= then  # it found its stored generator
