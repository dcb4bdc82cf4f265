"""Removed levels are never drawn again, and the rest goes on as it was."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest

import dred
from dred import Curriculum, DredError, Parameters, methods

ROWS = pd.DataFrame({"topic": ["a", "b"] * 50, "difficulty": np.arange(100)})
SPACE = Parameters({"topic": dred.Choice("a", "b"), "difficulty": range(120)})
GONE = list(range(30))


def train(curriculum, turns, distinct=False):
    """Only the levels that are to be removed have results that vary."""
    drawn = []
    for _ in range(turns):
        batch = curriculum.sample(16, distinct)
        luck = np.random.default_rng(curriculum.steps).random(16)
        curriculum.report(batch.ids, np.isin(batch.index, GONE) & (luck < 0.5), lengths=np.ones(16))
        drawn += batch.index.tolist()
    return drawn


@pytest.mark.parametrize("shares", [None, "topic"])
@pytest.mark.parametrize(
    "method", ["uniform", "frontier", "plr", "ladder", "vae_dred", "el_dred", "accel_d"]
)
def test_they_are_never_drawn_again_even_if_a_generator_makes_them(method, shares):
    def make(rows):
        return Curriculum(SPACE, method, rows, steps=2000, shares=shares)

    curriculum = make(ROWS[:90])
    assert set(train(curriculum, 12)) & set(GONE)
    late = curriculum.sample(32)
    curriculum.remove(GONE[:10])
    curriculum.remove(np.array(GONE[5:]))
    curriculum.report(late.ids, np.arange(32) % 2, lengths=np.ones(32))
    drawn = train(curriculum, 10)
    curriculum.add(ROWS[90:])
    resumed, copied = make(ROWS), pickle.loads(pickle.dumps(curriculum))
    resumed.load_state_dict(json.loads(json.dumps(curriculum.state_dict())))
    later = train(curriculum, 10, distinct=True)
    assert later == train(resumed, 10, distinct=True) == train(copied, 10, distinct=True)
    assert not {*drawn, *later, *curriculum.distribution()[0].index} & set(GONE)
    table = curriculum.table()
    assert not table.loc[GONE, "probability"].any()
    assert table["probability"].sum() == pytest.approx(1)
    assert curriculum.steps == 34 * 16


def test_the_others_keep_their_scores_and_move_up_in_rank():
    curriculum = Curriculum(levels=list("abcd"), method=methods.PLR(staleness=0), round_size=4)
    ids = curriculum.table()["level_id"].to_numpy()
    curriculum.report(ids, scores=[4, 3, 2, 1])
    curriculum.remove(0)
    curriculum.report(ids[[0, 0, 0, 0]], scores=[9] * 4)
    assert curriculum.table()["probability"].tolist() == pytest.approx([0, 6 / 11, 3 / 11, 2 / 11])


def test_a_ladder_goes_on_without_the_rung_that_it_was_on():
    rows = [{"difficulty": n // 10} for n in range(40)]
    curriculum = Curriculum(levels=rows, method=methods.Ladder(episodes=16))
    curriculum.report(curriculum.sample(16).ids, np.ones(16))
    assert curriculum.stats["ladder_limit"] == 1
    curriculum.remove(range(10, 20))
    for _ in range(6):
        curriculum.report(curriculum.sample(16).ids, np.ones(16))
    assert curriculum.stats["ladder_limit"] == 3


def test_they_leave_a_trial_that_is_under_way():
    class Trying:
        needs = frozenset()

        def __init__(self, context):
            self.levels = context.train_levels

        def ask(self, progress):
            return dred.Lesson(self.levels)

        def draw(self, n):
            return self.levels[np.random.default_rng(n).integers(4, size=n)]

        tell = load_state_dict = lambda self, given: {}
        state_dict = dict

        def distribution(self):
            return self.levels, np.full(len(self.levels), 1 / len(self.levels))

    curriculum = Curriculum(levels=list("abcdefgh"), method=Trying)
    first = curriculum.sample(4)
    curriculum.remove([0, 5])
    second = curriculum.sample(10)
    assert second.index[~second.info["learn"]].tolist() == [2, 3, 4, 6, 7]
    curriculum.report(np.append(first.ids, second.ids), np.ones(14))
    third = curriculum.sample(12)
    assert third.index[~third.info["learn"]].tolist() == [1, 2, 3, 4, 6, 7]
    assert 0 not in third.index
    curriculum.remove([1, 2, 3])
    with pytest.raises(DredError, match="Trying draws only levels that were removed"):
        curriculum.sample(2)


def test_positions_count_held_out_rows():
    rows = [{"name": name, "split": "test" if name == "a" else "train"} for name in "abcd"]
    curriculum = Curriculum(levels=rows, method="uniform")
    curriculum.remove({0, 2})
    assert {item["name"] for item in curriculum.sample(50).items} == {"b", "d"}


@pytest.mark.parametrize("shares", [None, "topic"])
@pytest.mark.parametrize("method", ["frontier", "plr", "accel_d"])
def test_a_load_brings_back_no_level_that_was_removed_before_it(method, shares):
    stopped, early, late = (Curriculum(SPACE, method, ROWS, shares=shares) for _ in range(3))
    stopped.remove(GONE[:10])
    train(stopped, 12)
    early.remove(GONE[10:])
    for each in (early, late):
        each.load_state_dict(stopped.state_dict())
    late.remove(GONE[10:])
    drawn = train(early, 10)
    assert drawn == train(late, 10)
    assert not set(drawn) & set(GONE)


def test_the_datas_shares_are_of_what_is_left():
    curriculum = Curriculum(levels=ROWS, method="uniform", shares="topic")
    curriculum.remove(range(0, 50, 2))
    assert (curriculum.sample(30).index % 2).sum() == 20
    late = curriculum.sample(32)
    curriculum.remove(range(0, 100, 2))
    curriculum.report(late.ids, np.ones(32))
    assert (curriculum.sample(30).index % 2).all()


@pytest.mark.parametrize(
    ("positions", "message"),
    [
        ([3, 100], "no position 100"),
        ([-1], "no position -1"),
        ([2**70], "is none"),
        (ROWS["difficulty"] > 3, "False is none"),
        (pd.DataFrame([5, 6]), "not a table"),
        ([1.0], "1.0 is none"),
        (None, "None is none"),
        (range(100), "no level to train on"),
        (range(0, 100, 2), "no level for the share of a"),
    ],
)
def test_a_doubtful_removal_changes_nothing(positions, message):
    curriculum = Curriculum(levels=ROWS, method="plr", shares={"topic": {"a": 1, "b": 1}})
    before = curriculum.state_dict()
    with pytest.raises(DredError, match=message):
        curriculum.remove(positions)
    assert curriculum.state_dict() == before


def test_a_method_that_makes_all_its_levels_has_none_to_remove():
    with pytest.raises(DredError, match="none can be removed"):
        Curriculum(SPACE, "dr").remove([0])
