"""`predict`, against students whose results are a known function of the level."""

import numpy as np
import pandas as pd
import pytest

import dred
from dred import Curriculum, DredError

SPACE = dred.Parameters({"mass": (0.0, 2.0), "ground": dred.Choice("ice", "mud")})
ASKED = pd.DataFrame({"mass": [0.2, 1.8, 0.2], "ground": ["ice", "ice", "mud"]}, index=[7, 8, 9])


def rows(rng):
    return pd.DataFrame({"mass": rng.uniform(0, 2, 500), "ground": rng.choice(["ice", "mud"], 500)})


def played(curriculum, gain=0):
    for _ in range(32):
        batch = curriculum.sample(64)
        returns = [
            gain - 10 * item["mass"] + 20 * (item["ground"] == "mud") for item in batch.items
        ]
        curriculum.report(batch.ids, returns=returns)
    return curriculum


@pytest.mark.parametrize(
    ("space", "method"), [(None, "uniform"), (SPACE, "uniform"), (SPACE, "dr"), (SPACE, "frontier")]
)
def test_it_predicts_unseen_items_under_any_method(space, method, rng):
    curriculum = played(Curriculum(space, method, None if method == "dr" else rows(rng)))
    before = curriculum.state_dict()
    found = curriculum.predict(ASKED.assign(split="test"))
    assert list(found) == ["return"]
    assert found["return"].to_dict() == pytest.approx({7: -2, 8: -18, 9: 18}, abs=2)
    assert curriculum.state_dict() == before


def test_it_follows_the_agent_and_gives_success_where_that_is_defined(rng):
    curriculum = played(played(Curriculum(SPACE, "dr", solved_at=90)), gain=100)
    found = curriculum.predict(ASKED.to_dict("records"))
    assert found["solved"].tolist() == pytest.approx([1, 0, 1], abs=0.1)
    assert found["return"].tolist() == pytest.approx([98, 82, 118], abs=2)


def test_the_table_has_each_levels_own_results_where_features_tell_nothing():
    curriculum = Curriculum(levels=["the same"] * 4, method="uniform")
    batch = curriculum.sample(400)
    curriculum.report(batch.ids, returns=10.0 * batch.index)
    assert curriculum.table()["predicted_return"].tolist() == pytest.approx(
        [0, 10, 20, 30], abs=0.3
    )


@pytest.mark.parametrize("kind", [list, pd.DataFrame])
def test_a_task_of_the_list_is_predicted_from_its_own_results(kind):
    tasks = [{"id": n} for n in range(5)]
    curriculum = Curriculum(levels=kind(tasks[:4]), method="uniform")
    batch = curriculum.sample(400)
    curriculum.report(batch.ids, returns=10.0 * batch.index)
    found = curriculum.predict(tasks[::-1])["return"].tolist()
    assert found == pytest.approx([15, 30, 20, 10, 0], abs=0.3)


def test_what_it_cannot_predict_is_refused():
    curriculum = Curriculum(levels=range(9), features=np.arange(9.0))
    batch = curriculum.sample(9)
    with pytest.raises(DredError, match="report some episodes first"):
        curriculum.predict(batch)
    curriculum.report(batch.ids, returns=np.ones(9))
    assert curriculum.predict(batch)["solved"].tolist() == [1] * 9
    with pytest.raises(DredError, match="no rows in the array of features"):
        curriculum.predict([3])


@pytest.mark.parametrize("count", [10, 1000])
@pytest.mark.parametrize("gain", [0, 400])
def test_it_predicts_for_the_agent_as_it_is_now(count, gain, rng):
    levels = pd.DataFrame({"x": np.linspace(0, 1, count)})
    curriculum = Curriculum(levels=levels, method="uniform")
    for turn in range(150):  # the agent gains only in its last 100 episodes
        batch = curriculum.sample(10)
        expected = 50 * levels["x"] + gain * (turn >= 140)
        curriculum.report(batch.ids, expected.to_numpy()[batch.index] + rng.normal(0, 5, 10))
    assert (curriculum.predict(levels)["return"] - expected).abs().mean() < (8 if gain else 2)


def test_levels_that_are_no_longer_drawn_keep_their_results(rng):
    levels = pd.DataFrame({"x": np.linspace(0, 1, 300)})
    curriculum = Curriculum(levels=levels)
    for turn in range(64):
        batch = curriculum.sample(32)
        curriculum.report(batch.ids, np.where(batch.index < 150, 100, rng.normal(turn, 3, 32)))
    found = curriculum.predict(levels)["return"]
    assert [found[:150].mean(), found[150:].mean()] == pytest.approx([100, 63], abs=3)


def test_failures_that_end_first_are_no_change_of_the_agent(rng):
    levels = pd.DataFrame({"x": np.linspace(0, 1, 300)})
    curriculum = Curriculum(levels=levels, method="uniform")
    for _ in range(4):
        batch = curriculum.sample(1024)
        won = rng.random(1024) > batch.index / 300
        curriculum.report(batch.ids[np.argsort(won)], solved=np.sort(won))
    assert (curriculum.predict(levels)["solved"] - (1 - levels["x"])).abs().mean() < 0.12


def test_each_part_of_a_mixture_goes_by_its_own_episodes(rng):
    levels = pd.DataFrame({"task": ["walk"] * 200 + ["grasp"] * 20 + ["fly"], "x": rng.random(221)})
    curriculum = Curriculum(levels=levels, shares={"task": {"walk": 49, "grasp": 1, "fly": 0}})
    for turn in range(64):
        batch = curriculum.sample(32)
        curriculum.report(batch.ids, np.where(batch.index < 200, 10 * turn, 0.5))
    for found in (curriculum.predict(levels)["return"], curriculum.table()["predicted_return"]):
        assert found[:200].mean() == pytest.approx(630, abs=20)
        assert found[200:220].tolist() == pytest.approx([0.5] * 20)
        assert np.isnan(found[220])
