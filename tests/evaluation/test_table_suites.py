"""Evaluation on tables of levels, and what its rows say of them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dred
from dred.evaluation.columns import joined, with_columns

POLES = pd.DataFrame(
    {
        "length": [0.3, 0.4, 0.5, 0.6, 0.7],
        "site": ["a", "b", "c", "=d", "e"],
        "split": ["train", "train", "train", "test", "test"],
    }
)
OURS = ["xpid", "checkpoint", "dataset", "split", "level_id", "structure", "episode", "return"]
OURS += ["solved", "length", "outcome", "last_x", "last_y"]


def left(observations):
    return np.zeros(len(observations), int)


def cart(**settings):
    return dred.GymDomain("CartPole-v1", **settings)


def test_a_curriculums_domain_is_tested_on_the_tables_test_rows(cli):
    domain = dred.Curriculum(cart(), "uniform", POLES).domain
    rows = dred.evaluate(left, domain=domain, episodes=2)
    assert list(rows) == [*OURS, "level_length", "site"]
    assert set(rows["dataset"]) == {"test"}
    assert rows["level_length"].tolist() == [0.6, 0.6, 0.7, 0.7]
    assert rows["site"].tolist() == ["=d", "=d", "e", "e"]
    assert rows["length"].tolist() == rows["return"].tolist()  # CartPole pays 1 a step
    assert dred.evaluate(left, domain=domain, datasets="train")["site"].tolist() == list("abc")


@pytest.mark.parametrize("table", [None, POLES.drop(columns="split")])
def test_random_levels_are_not_called_test(cli, table, capsys):
    domain = cart(parameters={"length": (0.3, 0.7)})
    rows = dred.evaluate(left, domain=domain if table is None else domain.adopt(table))
    assert set(rows["dataset"]) == {"test (gym_random)"}
    assert ("pass domain=curriculum.domain" in capsys.readouterr().err) == (table is None)


@pytest.mark.parametrize("parameters", [None, ["length"], {"length": (0.3, 0.4)}])
def test_a_frame_counts_as_its_file(cli, parameters):
    """Also where the domain names no parameters, or its bounds are narrower than the table's."""
    POLES.to_csv("poles.csv", index=False)
    frame, file = (
        dred.evaluate(left, domain=cart(parameters=parameters), datasets={"poles": given})
        for given in (POLES, Path("poles.csv"))
    )
    pd.testing.assert_frame_equal(frame, file)
    assert frame["level_length"].tolist() == [0.6, 0.7]
    whole = dred.evaluate(left, domain=cart(parameters=parameters), datasets=POLES[["length"]])
    assert whole["level_length"].tolist() == POLES["length"].tolist()


def test_seeds_stay_exact_beside_levels_that_have_none(cli):
    seeds = [2**62 + 1, 5]
    rows = dred.evaluate(left, domain=cart(), datasets=pd.DataFrame({"seed": seeds}))
    assert joined([rows, rows.drop(columns="seed")])["seed"][:2].tolist() == seeds


def test_a_stored_run_takes_a_frame_and_writes_its_columns(cli):
    POLES.to_csv("poles.csv", index=False)
    cli("train domain=gym domain.env=CartPole-v1 dataset.path=poles.csv method=uniform updates=1")
    cli("eval baselines=true")
    written = pd.read_csv("results/model.csv")
    assert written["site"].tolist() == ["'=d", "e"] * 2
    rows = dred.evaluate(datasets=POLES)
    assert rows["return"].tolist() == written["return"][:2].tolist()


def test_no_column_replaces_another():
    episodes = pd.DataFrame({"length": [7, 8], "level_id": [1, 1]})
    names = ["length", "level_length", "level_id", "self"]
    rows = with_columns(episodes, {name: np.array([name]) for name in names})
    assert rows.iloc[1].to_dict() == {
        "length": 8,
        "level_id": 1,
        "level_level_length": "length",
        "level_length": "level_length",
        "level_level_id": "level_id",
        "self": "self",
    }


@pytest.mark.parametrize(
    ("domain", "datasets", "message"),
    [
        (lambda: dred.Parameters({"length": (0, 1)}), "test", "cannot be played"),
        (dred.CaveEscape, POLES, "table of levels"),
        (cart, dred.Levels.none(), "is empty"),
    ],
)
def test_what_cannot_be_tested_is_refused(cli, domain, datasets, message):
    with pytest.raises(dred.DredError, match=message):
        dred.evaluate(left, domain=domain(), datasets=datasets)


def test_categories_are_rows_text_and_can_be_shown(cli):
    kinds = ["euler", "semi-implicit euler"]
    domain = cart().adopt(pd.DataFrame({"kinematics_integrator": kinds, "length": [0.4, 0.5]}))
    rows = dred.evaluate(left, domain=domain, datasets="train")
    assert rows["kinematics_integrator"].tolist() == kinds
    (picture,) = dred.show(domain.space.adopted, domain=domain).axes[0].images
    assert picture.get_array().std() > 0


@pytest.mark.parametrize(
    "given",
    [
        np.array([[0.6], [0.7]]),
        [0.6, 0.7],
        [[0.6], [0.7]],
        {"far": [{"length": 0.6}, {"length": 0.7}]},
        POLES["length"][3:],
    ],
)
def test_rows_of_any_usual_form_are_a_suite(cli, given):
    rows = dred.evaluate(left, domain=cart(parameters=["length"]), datasets=given)
    assert rows["level_length"].tolist() == [0.6, 0.7]


def test_a_range_of_seeds_is_a_suite(cli):
    seeds = range(2**62, 2**62 + 2)
    assert dred.evaluate(left, domain=cart(), datasets=seeds)["seed"].tolist() == list(seeds)


def test_a_dict_of_columns_is_not_taken_for_suites(cli):
    columns = {"length": [0.6], "gravity": [9.0]}
    with pytest.raises(dred.DredError, match="length is a parameter"):
        dred.evaluate(left, domain=cart(parameters=["length"]), datasets=columns)


@pytest.mark.parametrize("as_file", [False, True])
def test_a_table_with_no_test_rows_draws_a_warning(cli, capsys, as_file):
    POLES[:3].to_csv("poles.csv", index=False)
    rows = dred.evaluate(left, domain=cart(), datasets="poles.csv" if as_file else POLES[:3])
    assert len(rows) == 3
    assert "has no test rows, so all are scored" in capsys.readouterr().err


def test_test_rows_that_equal_training_rows_draw_a_warning(cli, capsys):
    table = POLES.assign(length=[0.3, 0.4, 0.5, 0.4, 0.7])
    known = dred.Curriculum(cart(), "uniform", table).domain
    for domain, datasets in ((known, "test"), (known, table[3:][["length"]]), (cart(), table)):
        dred.evaluate(left, domain=domain, datasets={"mine": datasets})
        assert "1 of 2 mine levels is also in train" in capsys.readouterr().err
    dred.evaluate(left, domain=known, datasets=["train", table[4:][["length"]]])
    assert "warning" not in capsys.readouterr().err


def test_a_split_of_a_file_is_scored_and_compared_with_its_training_rows(cli, capsys):
    Path("poles.csv").write_text("length,split\n0.3,train\n0.4,train\n0.4,test\n0.6,test\n")
    cart_pole = dred.GymDomain("CartPole-v1")
    scores = dred.evaluate(left, domain=cart_pole, datasets="poles.csv:test")
    assert scores["level_length"].tolist() == [0.4, 0.6]
    assert "1 of 2 poles.csv:test levels is also in train" in capsys.readouterr().err
    assert len(dred.evaluate(left, domain=cart_pole, datasets="poles.csv:train")) == 2
    assert not capsys.readouterr().err


def test_a_missing_test_split_draws_a_warning(cli, capsys):
    dred.evaluate(left, domain=dred.Curriculum(cart(), "uniform", POLES[:3]).domain)
    assert "random levels stand in for test, since none of your own" in capsys.readouterr().err


def test_added_rows_are_scored(cli):
    curriculum = dred.Curriculum(cart(parameters={"length": (0, 1)}), "uniform", POLES[:4])
    curriculum.add(pd.DataFrame({"length": [0.8, 0.9], "split": ["train", "test"]}))
    rows = dred.evaluate(left, domain=curriculum.domain, datasets=["train", "test"])
    assert rows["level_length"].tolist() == [0.3, 0.4, 0.5, 0.8, 0.6, 0.9]


def test_validation_rows_are_exported_and_not_dropped_by_import(cli):
    table = pd.DataFrame({"length": [0.3, 0.4], "split": ["train", "validation"]})
    table.to_csv("poles.csv", index=False)
    world = "domain=gym domain.env=CartPole-v1 source=poles.csv"
    cli(f"export {world} out=again.csv")
    pd.testing.assert_frame_equal(pd.read_csv("again.csv"), table)
    assert "give the validation levels a file of their own" in cli.fails(f"import {world} out=d")
