"""Bounds that grow: by `add`, and by loading a state into wider ones."""

import gymnasium
import numpy as np
import pandas as pd
import pytest

import dred
from dred import Choice, Curriculum, DredError, Log, Parameters, methods
from dred.integrations import CurriculumVectorEnv

FIRST = pd.DataFrame({"mass": np.arange(10, 22), "ground": ["ice", "mud"] * 6})
MORE = pd.DataFrame({"mass": [30.5, 99.0], "ground": ["clay", "lava"], "split": ["train", "test"]})
ALP = methods.ALPGMM(fit_every=96, most_gaussians=3)
FRONTIER = methods.Frontier(candidates=32)
WITH_DATA = [FRONTIER, "uniform", "plr", "accel_d", "el_dred", "vae_dred"]
WITHOUT = ["dr", "sfl", "accel", "robust_plr", "adr", ALP]


def play(curriculum, rounds, solves=lambda item: item["mass"] < 15):
    items = []
    for _ in range(rounds):
        batch = curriculum.sample(32)
        items += batch.items
        curriculum.report(batch.ids, solved=list(map(solves, batch.items)), lengths=[1] * 32)
    return pd.DataFrame(items)


def visits(curriculum):
    table = curriculum.table().query("visits > 0")
    return {(row.mass, row.ground, row.level_id): row.visits for row in table.itertuples()}


@pytest.mark.parametrize("method", WITH_DATA + WITHOUT, ids=lambda m: getattr(m, "name", m))
def test_add_widens_what_came_from_a_table_and_keeps_what_was_learned(method):
    curriculum = Curriculum(Parameters(), method, FIRST, steps=2000)
    play(curriculum, 4)
    before, early = visits(curriculum), curriculum.sample(4)
    curriculum.add(MORE)
    assert before.items() <= visits(curriculum).items() or method in WITHOUT
    assert curriculum.space.items(early) == early.items
    curriculum.report(early.ids, solved=[True] * 4, lengths=[1] * 4)
    assert curriculum.steps == 132
    items = play(curriculum, 30 if method == "adr" else 8, lambda item: True)
    assert items["mass"].min() >= 10
    assert 21 < items["mass"].max() <= 30.5
    assert set(items["ground"]) == {"ice", "mud", "clay"}


def test_stated_bounds_do_not_grow_and_a_refusal_changes_nothing():
    curriculum = Curriculum(Parameters({"mass": (0, 25), "ground": None}), "uniform", FIRST)
    before = curriculum.state_dict()
    with pytest.raises(DredError, match=r"mass is 30\.5, outside 0 to 25"):
        curriculum.add(MORE)
    assert curriculum.state_dict() == before
    assert curriculum.space.kinds["ground"] == Choice("ice", "mud")


def test_a_state_of_the_first_rows_loads_into_a_longer_table():
    first = Curriculum(Parameters(), "plr", FIRST)
    play(first, 2)
    longer = Curriculum(
        Parameters(), "plr", [*FIRST.to_dict("records"), {"mass": 2.5, "ground": "sand"}]
    )
    longer.load_state_dict(first.state_dict())
    assert visits(longer) == visits(first)


@pytest.mark.parametrize("rows", [FIRST, FIRST[:1]])
def test_add_gives_a_table_to_a_curriculum_that_began_with_none(rows):
    curriculum = Curriculum(Parameters({"mass": (0, 99), "ground": Choice("mud", "ice")}), FRONTIER)
    play(curriculum, 4)
    state, early = curriculum.state_dict(), curriculum.sample(4)
    curriculum.add(rows)
    curriculum.report(early.ids, solved=[True] * 4)
    assert play(curriculum, 12, lambda item: True)["mass"][-64:].between(10, 21).mean() > 0.7
    assert curriculum.table()["mass"][: len(rows)].tolist() == rows["mass"].tolist()
    again = Curriculum(curriculum.space, FRONTIER, rows)
    again.load_state_dict(state)
    assert again.steps == 128


def test_add_makes_no_parameters_of_a_curriculum_of_seeds():
    curriculum = Curriculum(dred.GymDomain("CartPole-v1"), "frontier")
    with pytest.raises(DredError, match="other parameters"):
        curriculum.add({"length": [0.4, 0.6]})


def spaces(low, high):
    yield Parameters({"mass": (low, high), "ground": Choice("ice", "mud")})
    yield Parameters({"mass": Log(low, high), "ground": Choice("ice", "mud")})
    yield Parameters({"mass": range(low, high + 1), "ground": Choice("ice", "mud")})
    yield Parameters({"ground": Choice({"ice": {"mass": (5, 9)}, "mud": {"mass": (low, high)}})})


@pytest.mark.parametrize(("narrow", "wide"), [*zip(spaces(10, 20), spaces(1, 200), strict=True)])
def test_adr_keeps_its_box_in_wider_bounds_and_goes_on_from_there(narrow, wide):
    old, new = (Curriculum(space, methods.ADR(episodes=4)) for space in (narrow, wide))
    play(old, 30, lambda item: item["mass"] > 13)
    new.load_state_dict(old.state_dict())
    before, after = (
        pd.DataFrame(each.sample(500).items).query("ground == 'mud'")["mass"] for each in (old, new)
    )
    assert before.max() == pytest.approx(20)
    assert (after.min(), after.max()) == pytest.approx((before.min(), before.max()))
    assert 20 < play(new, 2, lambda item: True)["mass"].max() < 95


def test_alp_gmm_aims_at_the_same_values_in_wider_bounds():
    method = methods.ALPGMM(fit_every=96, most_gaussians=3, random_share=0)
    old, new = (Curriculum(Parameters({"mass": ends}), method) for ends in ((10, 20), (-50, 500)))
    play(old, 6)
    new.load_state_dict(old.state_dict())
    before, after = (each.sample(300).data[:, 0] for each in (old, new))
    assert after.clip(10, 20) == pytest.approx(before)
    assert new.teacher.history[:, 0] * 550 - 50 == pytest.approx(
        old.teacher.history[:, 0] * 10 + 10
    )


@pytest.mark.parametrize(
    "method", [FRONTIER, "vae_dred", "accel"], ids=["frontier", "vae", "accel"]
)
def test_a_state_loads_into_wider_bounds_with_its_levels_and_its_generator(method):
    narrow = Parameters({"mass": (10, 21), "ground": Choice("ice", "mud")})
    wide = Parameters({"mass": (0, 50), "ground": Choice("ice", "mud", "clay")})
    data = None if method == "accel" else FIRST[::3]
    old, new = (Curriculum(space, method, data, steps=900) for space in (narrow, wide))
    play(old, 12)
    new.load_state_dict(old.state_dict())
    assert (old.table()["origin"] != "dataset").any()
    pd.testing.assert_frame_equal(new.table()[old.table().columns], old.table())


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ((0, 10), (1, 20)),
        ((1, 10), Log(1, 20)),
        ((0, 10), range(20)),
        (range(0, 9, 2), range(-1, 20, 2)),
        (Choice("a", "b"), Choice("b", "a", "c")),
        (Choice(0, 1), bool),
        (Choice({"a": {"n": (0, 2)}}), Choice({"a": {"n": (0, 1)}})),
        (Choice({"a": {"n": bool}}), Choice({"a": {"n": bool}, "b": {"n": bool}})),
        (Choice({"a": {"n": bool}, "b": {}}), Choice({"a": {}, "b": {"n": bool}})),
    ],
)
def test_a_state_is_refused_where_its_levels_would_not_stay_the_same(old, new):
    old, new = (Curriculum(Parameters({"x": kind}), "dr") for kind in (old, new))
    with pytest.raises(DredError, match="differs in"):
        new.load_state_dict(old.state_dict())


class Robot(gymnasium.Env):
    observation_space = gymnasium.spaces.Discrete(1)
    action_space = gymnasium.spaces.Discrete(2)
    mass, ground = 1.0, "ice"

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, self.mass + 100 * len(self.ground), True, False, {}


def test_environments_that_are_running_take_the_added_levels():
    curriculum = Curriculum(dred.GymDomain(Robot), "uniform", FIRST[:2])
    vector = gymnasium.vector.SyncVectorEnv([curriculum.domain.make] * 4)
    envs = CurriculumVectorEnv(vector, curriculum)
    envs.reset()
    curriculum.add(MORE)
    for _ in range(20):
        envs.step(np.zeros(4, int))
    assert curriculum.table()["mean_return"].tolist() == [310, 311, 430.5]
