"""`dred.sample` on levels that come with the call."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import ROOM

import dred


@pytest.fixture
def measured(rng):
    """Ice is narrow and mud is wide. The test rows are far from both."""
    terrain = rng.choice(["ice", "mud"], 200)
    width = np.where(terrain == "ice", 1, 5) + 0.1 * rng.normal(size=200)
    split = np.where(np.arange(200) < 160, "train", "test")
    return pd.DataFrame(
        {"width": np.where(split == "train", width, 8), "terrain": terrain, "split": split}
    )


def space():
    return dred.Parameters({"width": (0.5, 8), "terrain": dred.Choice("ice", "mud")})


def test_a_space_generates_levels_like_its_training_rows(cli, measured):
    items = dred.sample(domain=space(), levels=measured, generator="vae", n=500).items
    made = pd.DataFrame(items)
    assert len(made) == 500
    means = made.groupby("terrain")["width"].mean().to_dict()
    assert means == pytest.approx({"ice": 1, "mud": 5}, abs=0.2)
    assert made["width"].max() < 7
    assert not list(Path().iterdir())

    measured.to_parquet("measured.parquet")
    assert dred.sample(domain=space(), levels="measured.parquet", n=500, out="m.csv").items == items
    pd.testing.assert_frame_equal(pd.read_csv("m.csv"), made)
    assert dred.sample(domain=space(), levels=measured, n=500, seed=1).items != items


@pytest.mark.parametrize("generator", ["random", "simple", "edit"])
def test_a_space_serves_the_other_generators(cli, measured, generator):
    items = dred.sample(domain=space(), levels=measured, generator=generator, n=20).items
    assert len({item["width"] for item in items}) > 10
    assert all(0.5 <= item["width"] <= 8 and item["terrain"] in ("ice", "mud") for item in items)


def test_a_domain_takes_levels_too(cli, rng):
    poles = pd.DataFrame({"length": rng.uniform(0.4, 0.5, 40)})
    items = dred.sample(domain=dred.GymDomain("CartPole-v1"), levels=poles, n=30).items
    assert all(0.4 <= item["length"] <= 0.5 for item in items)
    Path("room.txt").write_text(ROOM)
    rooms = dred.sample(levels="room.txt", generator="edit", overrides=["generator.edits=1"], n=3)
    assert rooms.shape == dred.CaveEscape().parse(ROOM).shape


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"levels": None}, "pass levels="),
        ({"report": "folder"}, "report needs"),
        ({"vae": "vector"}, "vae does not apply"),
        ({"dataset": "lakes"}, "not both"),
        ({"levels": "mine.csv", "out": "mine.csv", "overwrite": True}, "mine.csv"),
    ],
)
def test_a_mistake_is_refused_and_loses_nothing(cli, measured, settings, message):
    measured.to_csv("mine.csv", index=False)
    with pytest.raises(dred.DredError, match=message):
        dred.sample(domain=space(), **{"levels": measured} | settings)
    assert len(pd.read_csv("mine.csv")) == 200
