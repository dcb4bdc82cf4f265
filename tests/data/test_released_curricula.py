"""A curriculum that a release saved keeps all that it learned, though not its random draws.

Release eed5394 saved `stored/v2/curricula`, and c8b6300 `stored/v3/curricula.tar.xz`, with episodes
unreported and any trial open. Each folder's `driver.py` says how they were set up and driven.
"""

import json
import runpy
import sys
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, unpack

import dred

STORED = ROOT / "tests/stored"


def driver_of(release):
    sys.path.insert(0, str(STORED / release))  # for the environments beside it
    try:
        return SimpleNamespace(**runpy.run_path(str(STORED / release / "driver.py")))
    finally:
        del sys.path[0]


v2, v3 = driver_of("v2"), driver_of("v3")


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    return {name: unpack(STORED / name, tmp_path_factory.mktemp(name)) for name in ("v2", "v3")}


def chances(known):
    """By the levels' contents, so that their order does not count."""
    found = Counter()
    for level, chance in zip(known["levels"], known["chances"], strict=True):
        found[level] += chance
    return +found


def assert_draws_alike(now, then):
    assert now["steps"] == then["steps"]
    assert chances(now) == pytest.approx(chances(then), abs=1e-9)


def assert_draws_within_the_training_rows(now, then, name):
    """The table's test rows took `g` up to 11.98, and its training rows to 11.61."""
    new, old = (np.array([json.loads(one)["g"] for one in of["levels"]]) for of in (now, then))
    assert new[np.array(now["chances"]) > 0].max() <= 11.61
    if name == "alp_gmm":  # whose Gaussians, with four fifths of the draws, stay where they were
        assert np.isclose(new, old.clip(max=11.61)).mean() > 0.75


def assert_draws_the_repeated_row_more(now, then):
    """The release counted it once. What it gains, the table's other rows lose."""
    (new, old), repeated = map(chances, (now, then)), '{"g": 10.38, "max_speed": 5}'
    assert (now["steps"], new.keys()) == (then["steps"], old.keys())
    assert 1 < new.pop(repeated) / old.pop(repeated) < 2
    assert all(0.9 < new[level] / old[level] <= 1 + 1e-9 for level in new)


def assert_knows_the_same(now, then):
    assert_draws_alike(now, then)
    assert now["positions"] == then["positions"]
    for key in ("table", "history"):
        found, wanted = pd.DataFrame(now[key]), pd.DataFrame(then[key])
        if key == "table":  # in which the release left generated levels' measures at 0
            wanted = wanted.loc[:, "visits":]
            # Predictions are made anew from the stored results.
            if (predicted := wanted.pop("predicted_success")).notna().any():
                assert (found["predicted_success"] - predicted).abs().mean(skipna=False) < 0.2
        pd.testing.assert_frame_equal(found[wanted.columns], wanted, check_dtype=False)


def opened(name):
    # Nothing steers a mixture, so that method was `vae_dred` there.
    curriculum = v3.curriculum(name.replace("vae_steered-gym", "vae_dred-gym"))
    if "added" in name:
        v3.add(curriculum, name)
    if "json" in name:
        curriculum.load_state_dict(json.loads(Path(f"curricula/{name}.state").read_text()))
    else:
        curriculum.load(f"curricula/{name}.tar")
    return curriculum, json.loads(Path(f"curricula/{name}.json").read_text())


@pytest.mark.parametrize("name", v3.NAMES)
def test_a_state_keeps_what_was_learned_and_goes_on(name, folders, monkeypatch):
    monkeypatch.chdir(folders["v3"])
    curriculum, then = opened(name)
    assert_knows_the_same(v3.learned(curriculum), then)

    again = opened(name)[0]
    again.load_state_dict(json.loads(json.dumps(curriculum.state_dict())))
    assert_knows_the_same(v3.learned(again), then)

    size = v3.GROUP if "groups" in name else 1
    episodes = then["history"]["episodes"][-1] + size * len(then["pending"])
    v3.report(curriculum, name, then["pending"], np.random.default_rng(0))
    assert curriculum.history["episodes"].iloc[-1] == episodes

    learn = v3.drive(curriculum, name, range(then["turn"], then["turn"] + 30))[1]
    assert any(learn)  # an open trial has closed
    episodes += size * (30 * v3.BATCH - v3.IN_FLIGHT)
    assert curriculum.history["episodes"].iloc[-1] == episodes


@pytest.mark.parametrize("name", v2.NAMES)
def test_a_state_without_a_history_keeps_its_priorities_and_goes_on(name, folders, monkeypatch):
    monkeypatch.chdir(folders["v2"])
    then = json.loads((folders["v3"] / "curricula/v2.json").read_text())[name]
    curriculum = v2.curriculum(name)
    curriculum.load(f"curricula/{name}.tar")
    if name in ("dr", "sfl", "alp_gmm"):
        assert_draws_within_the_training_rows(v3.learned(curriculum), then, name)
    elif name in ("uniform", "plr", "vae_dred", "el_dred", "accel_d"):
        assert_draws_the_repeated_row_more(v3.learned(curriculum), then)
    else:
        assert_draws_alike(v3.learned(curriculum), then)

    with np.load(f"curricula/{name}.npz") as stored:
        pending = zip(stored["pending_ids"].tolist(), stored["pending_chances"], strict=True)
        turn = int(stored["saved_at"])
    drawn, _ = v2.drive(curriculum, range(turn, turn + 30), pending)
    assert drawn["learn"].any()
    assert curriculum.history["episodes"].iloc[-1] == 30 * v2.BATCH


@pytest.mark.parametrize("kind", ["scored", "unscored"])
def test_saved_runs_give_a_report(kind, folders, tmp_path):
    runs = folders["v3"] / "saved" / kind
    tables = dred.report(runs, out=tmp_path / "report").parent / "tables"
    history = pd.read_csv(tables / "history_by_run.csv").groupby("xpid")["episodes"].max()
    assert history.tolist() == [30 * v3.BATCH - v3.IN_FLIGHT] * 3
    if kind == "scored":
        found = pd.read_csv(tables / "scores_by_run.csv").groupby("xpid")["solved"].mean()
        last = pd.read_csv(runs / "frontier-table/scores.csv").query("steps == 400")
        assert found.tolist() == pytest.approx([last["solved"].mean()] * 3)
