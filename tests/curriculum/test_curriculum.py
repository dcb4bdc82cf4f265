import numpy as np
import pandas as pd
import pytest
from helpers import same

import dred
from dred import Curriculum, DredError, GymDomain
from dred.curriculum.teachers.alp_gmm import absolute_progress

POLES = GymDomain("CartPole-v1", {"length": (0.1, 2.0), "force_mag": (2.0, 20.0)}, solved_at=0.5)
TABLE = pd.DataFrame({"Force_Mag": np.linspace(3, 19, 40), "length": np.linspace(0.2, 1.9, 40)})
METHODS = [
    "uniform",
    "plr",
    "vae_dred",
    "el_dred",
    "accel_d",
    "accel",
    "robust_plr",
    "dr",
    "sfl",
    "alp_gmm",
]


def make(method="plr", levels=TABLE, **settings):
    method = dred.methods.ALPGMM(most_gaussians=4) if method == "alp_gmm" else method
    return Curriculum(POLES, method, levels, **{"steps": 20_000} | settings)


def outcomes(levels, rng):
    """Short poles are always solved, long ones never, and the middle ones half the time."""
    solved = rng.random(len(levels)) < np.select(
        [levels.data[:, 0] < 0.8, levels.data[:, 0] < 1.2], [1, 0.5]
    )
    return {"rewards": [[0, won] for won in solved], "values": rng.random((len(levels), 2))}


def drive(curriculum, rng, rounds, waiting):
    """Reports come late and shuffled, and a fifth never do."""
    given = []
    for _ in range(rounds):
        given.append(curriculum.sample(rng.integers(1, 12)))
        waiting.append(given[-1])
        while len(waiting) > 3:
            levels = waiting.pop(rng.integers(len(waiting)))
            levels = levels[rng.random(len(levels)) < 0.8]
            curriculum.report(levels.ids, **outcomes(levels, rng))
    return dred.Levels.concatenate(given, fill=True)


@pytest.mark.parametrize("method", METHODS)
def test_any_method_takes_ragged_reports_and_restores_exactly(cli, method):
    first, second, waiting = make(method), make(method, seed=1), []
    early = drive(first, np.random.default_rng(0), 137, waiting)
    first.save("state.tar")
    second.load("state.tar")
    later = [drive(each, np.random.default_rng(1), 200, list(waiting)) for each in (first, second)]
    assert same(*([levels.ids, levels.info["learn"]] for levels in later))
    levels, chances = first.distribution()
    assert (len(levels), chances.sum()) == (len(chances), pytest.approx(1))
    tries = method not in ("uniform", "plr", "dr", "alp_gmm")
    assert early.info["learn"].all() != tries
    assert early.info["learn"].mean() >= 0.5
    own = np.isin(later[0].ids[later[0].info["learn"]], POLES.read_levels(TABLE).ids)
    assert own.all() == (method in ("uniform", "plr"))


@pytest.mark.parametrize("score", ["learnability", "learning_progress", None])
def test_draws_go_where_the_outcome_is_open(score, rng):
    curriculum = make(score=score)
    for _ in range(60):
        levels = curriculum.sample(32)
        told = outcomes(levels, rng)
        own = {"scores": np.abs(levels.data[:, 0] - 1) < 0.2} if score is None else {}
        curriculum.report(levels.ids, rewards=told["rewards"], **own)
    levels, chances = curriculum.distribution()
    middle = np.abs(levels.data[:, 0] - 1) < 0.2
    assert chances[middle].sum() > 2 * middle.mean()


def test_advantages_from_reported_values_by_hand():
    curriculum = make(
        levels=TABLE[:1], gamma=0.5, gae_lambda=0.5, overrides=["curriculum.round_size=1"]
    )
    # TD errors 0 + 0.5 * 2 - 3 = -2 and 1 + 0.5 * 4 - 2 = 1; advantages -1.75 and 1.
    curriculum.report(curriculum.sample().ids, rewards=[[0, 1]], values=[[3, 2]], last_values=[4])
    assert curriculum.teacher.buffer.scores[0, 0] == pytest.approx(1.375)
    assert curriculum.steps == 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda ids: {"ids": [ids[0], 12345]}, "unknown level id 12345"),
        (lambda ids: {"ids": ids.astype(float)}, "a float rounds them"),
        (lambda _: {"returns": [1, np.nan]}, "returns holds NaN"),
        (lambda _: {"solved": [True]}, "there are 2 ids"),
        (lambda _: {"solved": [0.5, 1]}, "true or false"),
        (lambda _: {"lengths": [0, 3]}, "whole numbers from 1"),
        (lambda _: {"values": [[1], [1]]}, "one number for each step"),
        (lambda _: {"values": None}, 'score="learnability"'),
    ],
)
def test_a_bad_report_changes_nothing(change, message):
    curriculum = make()
    ids = curriculum.sample(2).ids
    before = repr(curriculum.state_dict())
    with pytest.raises(DredError, match=message):
        curriculum.report(
            **{"ids": ids, "rewards": [[0, 1], [1]], "values": [[0, 0], [0]]} | change(ids)
        )
    assert repr(curriculum.state_dict()) == before


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "paired"}, "second learner"),
        ({"levels": None}, "plr needs levels"),
        ({"method": "el_dred", "steps": None}, "give the training budget"),
        ({"levels": TABLE.assign(length=3)}, "row 1: length is 3, outside 0.1 to 2"),
        ({"levels": TABLE[["length"]]}, "no column force_mag"),
        ({"score": "learnable"}, "did you mean learnability"),
    ],
)
def test_mistakes(settings, message):
    with pytest.raises(DredError, match=message):
        make(**settings)


def test_schedules_follow_the_reported_lengths():
    curriculum = make("el_dred", score="learnability", steps=6400)
    for _ in range(2):
        curriculum.report(curriculum.sample(16).ids, returns=np.ones(16), lengths=np.full(16, 100))
    assert (curriculum.progress, curriculum.stats["eta"]) == (0.5, 0.25)


def test_columns_travel_through_edits_and_saves(cli, rng):
    table = TABLE.assign(site=[f"site {row}" for row in range(40)])
    first, second = make("el_dred", table), make("el_dred", table)
    drive(first, rng, 60, [])
    first.save("state.tar")
    second.load("state.tar")
    levels = second.distribution()[0]
    assert "edit" in levels.info["origin"]
    assert set(levels.info["site"]) == set(table["site"])
    assert np.array_equal(levels.info["length"], levels.data[:, 0])


class Counting:
    """A generator with state: its nth level has the seed n."""

    made = 0

    def generate(self, n, rng, parents=None):
        self.made += n
        return dred.Levels.of(np.arange(self.made - n, self.made)[:, None])

    def state_dict(self):
        return {"made": self.made}

    def load_state_dict(self, state):
        self.made = state["made"]


@pytest.mark.parametrize(("method", "key"), [("dr", "generator"), ("robust_plr", "explorer")])
def test_a_generators_state_is_saved(method, key):
    overrides = [f"teacher.{key}._target_={__name__}.Counting"]
    first, second = (
        Curriculum(GymDomain("CartPole-v1"), method, overrides=overrides) for _ in "ab"
    )
    first.sample(9), first.distribution()
    second.load_state_dict(first.state_dict())
    assert second.sample(9).data.max() == first.sample(9).data.max() < 30


def test_absolute_progress_by_hand():
    points, returns = np.array([0, 1, 2, 3, 4, 5, 0.9, 4.6, 0.92])[:, None], np.arange(9.0) ** 2
    assert absolute_progress(points, returns, 4).tolist() == [0, 0, 35, 24, 28]


def test_alp_gmm_follows_progress(rng):
    curriculum = make("alp_gmm", None)
    for time in range(12):
        levels = curriculum.sample(125)
        improving = levels.data[:, 0] < 0.5  # a fifth of the range
        curriculum.report(levels.ids, returns=improving * time, lengths=np.ones(125))
    assert (curriculum.sample(1000).data[:, 0] < 0.5).mean() > 0.5
