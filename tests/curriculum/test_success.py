"""Success is what the user or the environment says it is, and is never invented."""

import numpy as np
import pandas as pd
import pytest
import torch

import dred
from dred import Curriculum, DredError, methods

TABLE = pd.DataFrame({"g": np.linspace(5, 15, 40)})
WORDS = [f"prompt {row}" for row in range(64)]


@pytest.mark.parametrize(
    "kind",
    [
        torch.tensor,
        lambda rows: torch.tensor(rows, dtype=torch.bfloat16),
        lambda rows: torch.tensor(rows).tolist(),
        np.float32,
        np.float16,
        list,
    ],
)
def test_a_reward_reaches_solved_at_in_its_own_precision(kind):
    curriculum = Curriculum(levels=WORDS, solved_at=0.9)
    curriculum.report(curriculum.sample(16).ids, returns=kind([[0.9, 0.9, 0.89, 0.0]] * 16))
    assert curriculum.figures()["solved_rate"] == 0.5


def test_a_float64_just_short_of_solved_at_is_not_solved():
    curriculum = Curriculum(levels=WORDS, solved_at=0.9)
    curriculum.report(curriculum.sample(2).ids, returns=[0.9 - 1e-12, 0.9])
    assert curriculum.figures()["solved_rate"] == 0.5


@pytest.mark.parametrize("offset", [0.01, -100])
def test_dense_returns_have_no_success_and_admit_levels_by_score(offset, rng):
    curriculum = Curriculum(dred.GymDomain("Pendulum-v1"), "vae_dred", TABLE, steps=10**4)
    for _ in range(60):
        rewards = offset + rng.random((16, 2)) / 100
        curriculum.report(curriculum.sample(16).ids, rewards=rewards, values=rng.random((16, 2)))
    figures, table = curriculum.figures(), curriculum.table()
    assert "solved_rate" not in figures
    assert figures["wasted_share"] == 0
    assert table["observed_success"].isna().all()
    generated = table.query("origin != 'dataset'")
    assert generated["probability"].nunique() > 8
    assert generated["solvable"].all()


def test_returns_of_0_and_1_are_their_own_flags_until_another_comes():
    curriculum = Curriculum(dred.GymDomain("Pendulum-v1"), "uniform", TABLE)
    curriculum.report(curriculum.sample(4).ids, returns=[0, 1, 1, 1])
    assert curriculum.figures()["solved_rate"] == 0.75
    curriculum.report(curriculum.sample(1).ids, returns=[0.5])
    assert "solved_rate" not in curriculum.figures()


@pytest.mark.parametrize("method", [methods.Ladder(by="g"), "adr"])
def test_a_method_that_needs_success_asks_for_it(method):
    curriculum = Curriculum(dred.Parameters({"g": (5.0, 15.0)}), method, TABLE)
    with pytest.raises(DredError, match="give solved_at="):
        curriculum.report(curriculum.sample(16).ids, returns=np.full(16, 0.3))


def test_a_predicted_return_does_not_outlast_the_first_successes(rng):
    curriculum = Curriculum(levels=rng.random(200), solved_at=2)
    for gain in (1, 4):
        for _ in range(8):
            batch = curriculum.sample(32)
            curriculum.report(batch.ids, returns=gain * np.array(batch.items))
        known = curriculum.figures().keys() & {"predicted_return", "predicted_success"}
        assert known == {"predicted_return" if gain == 1 else "predicted_success"}


def test_any_sharpness_gives_chances_for_groups(rng):
    difficulty = rng.uniform(-2, 10, 3000)
    curriculum = Curriculum(levels=difficulty, method=methods.Frontier(sharpness=2))
    for _ in range(40):
        batch = curriculum.sample(64, distinct=True)
        chances = 1 / (1 + np.exp(difficulty[batch.index, None]))
        curriculum.report(batch.ids, returns=rng.random((64, 8)) < chances)
        assert curriculum.distribution()[1].sum() == pytest.approx(1)


def test_scores_alone_admit_levels(rng):
    curriculum = Curriculum(dred.Parameters(), "vae_dred", TABLE, steps=10**4)
    for _ in range(30):
        curriculum.report(curriculum.sample(16).ids, scores=rng.random(16), lengths=np.ones(16))
    assert (curriculum.distribution()[0].index < 0).sum() >= 8


@pytest.mark.parametrize(("unit", "offset"), [(1, -1e6), (1e-13, 0), (0.1, -1e5)])
def test_learnability_does_not_depend_on_the_returns_unit_or_offset(unit, offset):
    def chances(unit, offset):
        curriculum, rng = Curriculum(levels=range(40), method="plr"), np.random.default_rng(0)
        for _ in range(60):
            batch = curriculum.sample(16)
            curriculum.report(batch.ids, offset + unit * rng.normal(3, batch.index < 4))
        return curriculum.distribution()[1]

    assert chances(unit, offset) == pytest.approx(chances(1, 0))
    assert chances(1, 0)[:4].sum() > 0.25
