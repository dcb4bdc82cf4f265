"""A mixture keeps its proportions, and the method chooses within each part."""

import copy
import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import dred
from dred import Choice, Curriculum, DredError, Parameters, methods

TOPICS = ["maths", "code", "law"]
ROWS = pd.DataFrame(
    {"topic": np.repeat(TOPICS, [300, 150, 50]), "difficulty": np.random.default_rng(0).random(500)}
)
SPACE = Parameters({"topic": Choice(TOPICS), "difficulty": (0.0, 1.0)})
WANTED = {"maths": 0.1, "code": 0.3, "law": 0.6}
STATED = {"topic": WANTED}
SMALL = methods.Frontier(candidates=16)


def topics(batch):
    return [item["topic"] for item in batch.items]


def train(curriculum, turns, size=16, distinct=False):
    """Only maths has anything to learn, so a method left alone would stay there."""
    drawn = []
    for _ in range(turns):
        batch = curriculum.sample(size, distinct)
        assert not distinct or len(set(batch.ids)) == size
        luck = np.random.default_rng(curriculum.steps).random(size)
        solved = (np.array(topics(batch)) == "maths") & (luck < 0.5)
        curriculum.report(batch.ids, solved, lengths=np.ones(size))
        drawn += topics(batch[batch.info["learn"]])
    return drawn


def furthest(drawn, shares, window):
    """The most draws by which any part is off its share, in any window."""
    counts = pd.get_dummies(pd.Categorical(drawn, list(shares))).rolling(window).sum().dropna()
    return (counts - window * pd.Series(shares)).abs().max().max()


@pytest.mark.parametrize(("size", "distinct"), [(1, False), (7, False), (48, True), (1500, False)])
def test_any_stretch_of_draws_keeps_the_shares(size, distinct):
    curriculum = Curriculum(levels=ROWS.to_dict("records"), shares=STATED)
    drawn = train(curriculum, -(-2100 // size), size, distinct)
    assert furthest(drawn, WANTED, 2000) <= 4
    assert furthest(drawn, WANTED, 50) <= 4


def test_without_shares_that_mixture_is_lost():
    assert train(Curriculum(levels=ROWS), 40)[-300:].count("maths") > 0.75 * 300


@pytest.mark.parametrize("size", [1, 5, 3000])
def test_many_small_parts_do_not_come_in_bursts(size):
    shares = {0: 0.5} | dict.fromkeys(range(1, 256), 0.5 / 255)
    rows = [{"topic": part} for part in shares]
    curriculum = Curriculum(levels=rows, method="uniform", shares={"topic": shares})
    drawn = np.concatenate([curriculum.sample(size).index for _ in range(-(-4000 // size))])
    assert furthest(drawn, shares, 2000) < 0.015 * 2000


@pytest.mark.parametrize("method", sorted(set(methods.BY_NAME) - {"vae_steered"}))
def test_every_method_keeps_the_shares_of_a_choice_and_resumes(method):
    def make():
        levels = (
            ROWS[::10] if methods.BY_NAME[method]().spelled_out().needs.data != "unused" else None
        )
        return Curriculum(SPACE, method, levels, steps=2000, shares=STATED)

    first, second = make(), make()
    assert furthest(train(first, 24), WANTED, 100) <= 4
    levels, chances = first.distribution()
    assert pd.Series(chances).groupby(topics(levels)).sum().to_dict() == pytest.approx(WANTED)
    second.load_state_dict(json.loads(json.dumps(first.state_dict())))
    assert train(first, 8) == train(second, 8)
    assert first.state_dict() == second.state_dict()


@pytest.mark.parametrize("method", [SMALL, "el_dred", "vae_dred"], ids=str)
def test_new_levels_stay_within_their_part(method):
    curriculum = Curriculum(SPACE, method, ROWS[::10], 2000, shares={"topic": WANTED | {"law": 0}})
    assert "law" not in train(curriculum, 40)
    table = curriculum.table()
    assert set(table.query("origin != 'dataset'")["topic"]) >= {"maths"}
    sums = table.groupby("topic")["probability"].sum().to_dict()
    assert sums == pytest.approx({"maths": 0.25, "code": 0.75, "law": 0})


def test_with_no_numbers_the_shares_are_the_datas_or_else_equal():
    of_data = topics(Curriculum(levels=ROWS, shares="topic").sample(100))
    assert [of_data.count(topic) for topic in TOPICS] == [60, 30, 10]
    of_space = topics(Curriculum(SPACE, shares="topic").sample(99))
    assert [of_space.count(topic) for topic in TOPICS] == [33, 33, 33]


@pytest.mark.parametrize("method", ["frontier", "plr"])
def test_each_part_goes_where_groups_vary_on_its_own_scale(method):
    rows = ROWS.assign(topic=TOPICS * 166 + TOPICS[:2])
    bands = rows["topic"].map({"maths": 0.0, "code": 0.35, "law": 0.7})
    varies = (rows["difficulty"] - bands).between(0, 0.3).to_numpy()

    def chances(*scales):
        scale = rows["topic"].map(dict(zip(TOPICS, scales, strict=True))).to_numpy()[:, None]
        curriculum = Curriculum(levels=rows, method=method, shares="topic")
        rng = np.random.default_rng(0)
        for _ in range(40):
            batch = curriculum.sample(24, distinct=True)
            noise = rng.random((24, 4)) * varies[batch.index, None]
            curriculum.report(batch.ids, scale[batch.index] * (2 + noise))
        return curriculum.table()["probability"]

    found = chances(1024, 1, 1 / 1024)
    within = found[varies].groupby(rows["topic"]).sum() / found.groupby(rows["topic"]).sum()
    assert within.min() > 1.5 * varies.mean()
    np.testing.assert_allclose(found, chances(1, 1, 1))


def test_the_history_has_each_parts_figures():
    curriculum = Curriculum(SPACE, "dr", shares=STATED, solved_at=4, round_size=20)
    for _ in range(300):  # so that rounds merge
        batch = curriculum.sample(20)
        curriculum.report(batch.ids, [len(topic) for topic in topics(batch)])
    wanted = {f"share/{topic}": share for topic, share in WANTED.items()}
    wanted |= {"mean_return/maths": 5, "mean_return/code": 4, "mean_return/law": 3}
    wanted |= {"solved_rate/maths": 1, "solved_rate/code": 1, "solved_rate/law": 0}
    history, figures = curriculum.history, curriculum.figures()
    assert len(history) == 150
    np.testing.assert_allclose(history[list(wanted)], np.tile(list(wanted.values()), (150, 1)))
    assert {name: figures[name] for name in wanted} == pytest.approx(wanted)


def test_each_part_climbs_its_own_ladder():
    curriculum = Curriculum(levels=ROWS, method=methods.Ladder(episodes=16), shares=STATED)
    for _ in range(30):
        batch = curriculum.sample(32)
        curriculum.report(batch.ids, np.array(topics(batch)) == "code")
    lowest = ROWS.groupby("topic")["difficulty"].min()
    assert curriculum.figures()["ladder_limit/law"] == lowest["law"]
    assert curriculum.figures()["ladder_limit/code"] > lowest["code"] + 0.05


def test_a_small_part_has_no_more_trials_than_its_share():
    curriculum = Curriculum(SPACE, "el_dred", ROWS[::10], steps=10**4, shares=STATED)
    tried = []
    for _ in range(150):
        batch = curriculum.sample(16)
        curriculum.report(batch.ids, batch.data[:, 1] < 0.5, lengths=np.ones(16))
        tried += topics(batch[~batch.info["learn"]])
    assert 0 < 3 * tried.count("maths") < tried.count("law")


def test_added_levels_bring_new_parts_and_an_earlier_state_still_loads():
    more = pd.DataFrame({"topic": ["art"] * 500, "difficulty": 0.5})
    curriculum = Curriculum(levels=ROWS, shares="topic")
    train(curriculum, 10)
    earlier, late = curriculum.state_dict(), curriculum.sample(10)
    curriculum.add(more)
    curriculum.report(late.ids, np.ones(10))
    grown = Curriculum(levels=pd.concat([ROWS, more]), shares="topic")
    grown.load_state_dict(earlier)
    for each in (curriculum, grown):
        shares = {"maths": 0.3, "code": 0.15, "law": 0.05, "art": 0.5}
        assert furthest(train(each, 20), shares, 200) <= 3
        assert each.history["share/art"].iloc[0] == 0
        assert each.figures()["mean_return/art"] == 0


def test_a_new_part_needs_a_share_if_the_others_have_one():
    more, curriculum = [{"topic": "art", "difficulty": 0.5}], Curriculum(levels=ROWS, shares=STATED)
    before = curriculum.state_dict()
    with pytest.raises(DredError, match="lacks the topic art"):
        curriculum.add(more)
    with pytest.raises(DredError, match="parts are by topic"):
        curriculum.add(more, shares="difficulty")
    assert curriculum.state_dict() == before
    curriculum.add(more, shares={"topic": WANTED | {"art": 1}})
    assert topics(curriculum.sample(20)).count("art") == 10


def test_a_state_may_have_other_shares_but_not_other_parts():
    state = Curriculum(levels=ROWS, shares="topic").state_dict()
    curriculum = Curriculum(levels=ROWS, shares=STATED)
    curriculum.load_state_dict(state)
    assert topics(curriculum.sample(10)).count("law") == 6
    with pytest.raises(DredError, match="differs in shares"):
        Curriculum(levels=ROWS).load_state_dict(state)
    with pytest.raises(DredError, match="differs in shares"):
        curriculum.load_state_dict(Curriculum(levels=ROWS).state_dict())


def test_a_distinct_batch_may_use_up_a_part_but_not_ask_for_more():
    rows = ROWS[::25]
    curriculum = Curriculum(levels=rows, method="plr", shares="topic")
    drawn = (
        train(curriculum, 10, 3) + train(curriculum, 5, 20, True) + train(curriculum, 9, 19, True)
    )
    assert furthest(drawn, {"maths": 0.6, "code": 0.3, "law": 0.1}, 200) <= 3
    with pytest.raises(DredError, match=r"law has too few levels \(2\)"):
        Curriculum(levels=rows, shares=STATED).sample(8, distinct=True)


@pytest.mark.parametrize("method", ["frontier", "plr"])
def test_a_failure_in_one_part_takes_back_the_report_to_the_others(method):
    broken = []

    def features(item):
        if broken and (item["topic"] == "law" or len(broken) > 1):
            broken.append(True)  # and from then on for every part
            raise TimeoutError
        return item

    @dred.score()
    def score(episodes, history):
        features({"topic": "law" if episodes.returns.max() > 50 else ""})
        return history.solved_rate

    def make():
        chosen = SMALL if method == "frontier" else methods.PLR(score=score)
        return Curriculum(SPACE, chosen, ROWS[::10], features=features, shares="topic")

    curriculum, twin = make(), make()
    batch, _ = curriculum.sample(700), twin.sample(700)
    returns = batch.data[:, 1] + 100 * (np.array(topics(batch)) == "law")
    for each in (curriculum, twin):
        each.report(batch.ids[:1], returns[:1])
    before = curriculum.state_dict()
    broken.append(True)
    with pytest.raises(TimeoutError):
        curriculum.report(batch.ids, returns)
    broken.clear()
    assert curriculum.state_dict() == before
    for each in (curriculum, twin):
        each.report(batch.ids, returns)
    assert curriculum.state_dict() == twin.state_dict()


def test_copies_go_on_alike_and_threads_keep_the_shares():
    curriculum = Curriculum(SPACE, SMALL, shares=STATED)
    train(curriculum, 10)
    copies = [copy.deepcopy(curriculum), pickle.loads(pickle.dumps(curriculum))]
    assert train(copies[0], 10) == train(copies[1], 10) == train(curriculum, 10)
    assert copies[1].state_dict() == curriculum.state_dict()
    with ThreadPoolExecutor(4) as pool:
        drawn = np.concatenate(list(pool.map(lambda _: train(curriculum, 25, 4), range(4))))
    assert furthest(drawn, WANTED, 400) <= 2


@pytest.mark.parametrize("values", [(True, False), (1, 2), (0.5, 2.0), ("a", "\ud800")], ids=ascii)
@pytest.mark.parametrize("form", ["list", "choice"])
def test_parts_may_be_numbers_switches_or_any_text(values, form):
    given = {"levels": [{"kind": value} for value in values]}
    given = given if form == "list" else {"domain": Parameters({"kind": Choice(values)})}
    shares = {"kind": dict(zip(values, (1, 3), strict=True))}
    curriculum = Curriculum(**given, method="uniform" if form == "list" else "dr", shares=shares)
    assert [item["kind"] for item in curriculum.sample(8).items].count(values[1]) == 6


def test_a_whole_number_names_the_option_that_it_equals():
    space = Parameters({"force": Choice(5.0, 10.0)})
    batch = Curriculum(space, "dr", shares={"force": {5: 0, 10: 1}}).sample(4)
    assert batch.items == [{"force": 10.0}] * 4


def test_levels_that_are_added_to_a_space_with_none_set_its_parts():
    curriculum = Curriculum(SPACE, SMALL, shares="topic")
    late = curriculum.sample(90)
    curriculum.add(ROWS[250:400:10])
    curriculum.report(late.ids, np.arange(90) % 2)
    assert furthest(train(curriculum, 4), {"maths": 1 / 3, "code": 2 / 3, "law": 0}, 60) <= 1


def test_a_nested_column_that_is_no_feature_parts_the_training_rows():
    rows = [{"meta": {"source": n % 2}, "size": n, "split": "train"} for n in range(8)]
    rows.append({"meta": {"source": 2}, "size": 0, "split": "test"})
    curriculum = Curriculum(levels=rows, features=["size"], shares={"meta.source": {0: 1, 1: 3}})
    assert (curriculum.sample(8).index % 2).sum() == 6


def test_by_a_column_that_is_no_choice_a_space_makes_no_new_levels(capsys):
    space = Parameters({"difficulty": (0.0, 1.0)})
    curriculum = Curriculum(space, levels=ROWS, shares=STATED)
    assert "makes no new levels" in capsys.readouterr().err
    for _ in range(4):
        batch = curriculum.sample(200)
        curriculum.report(batch.ids, batch.data[:, 0] < 0.05)
        assert (batch.index >= 0).all()
        assert ROWS["topic"][batch.index].value_counts(normalize=True).to_dict() == WANTED
    for method in ("vae_dred", "el_dred", "dr"):
        with pytest.raises(DredError, match="no Choice of a space"):
            Curriculum(space, method, ROWS, steps=100, shares="topic")


class Own:
    def generate(self, n, rng, parents=None):
        return SPACE.random_levels(n, rng)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"shares": "topik"}, "no feature topik: did you mean topic"),
        ({"shares": WANTED}, "should name one column"),
        ({"shares": ["topic"]}, "should name one column"),
        ({"shares": {"topic": {"maths": 1, "code": 1}}}, "lacks the topic law"),
        ({"shares": {"topic": WANTED | {"lore": 1}}}, "names lore, and no level has that topic"),
        ({"shares": {"topic": WANTED | {"law": -1}}}, "share of law is -1"),
        ({"shares": {"topic": WANTED | {"law": np.nan}}}, "share of law is nan"),
        ({"shares": {"topic": WANTED | {"law": "1"}}}, "share of law is '1'"),
        ({"shares": {"topic": dict.fromkeys(TOPICS, 0)}}, "no part a share"),
        ({"shares": "difficulty"}, "over 256 values"),
        ({"levels": [{"topic": "a"}, {"topic": None}]}, "position 1 is in no part"),
        ({"levels": [{"topic": ["a", "b"]}]}, "position 0 is in no part"),
        ({"levels": ["a", "b"]}, "the items have no columns"),
        ({"domain": SPACE, "levels": ROWS[:450], "shares": STATED}, "names law, and no level"),
        ({"domain": SPACE, "levels": None, "shares": "difficulty"}, "or Parameters with a Choice"),
        (
            {"domain": SPACE, "method": methods.Frontier(generator=Own())},
            "generator or VAE of your",
        ),
        ({"method": lambda context: None}, "for dred's own methods"),
        (
            {"domain": Parameters({"difficulty": (0, 1)}), "levels": ROWS.assign(difficulty=0.5)},
            "positions 0 and 300 hold the same level",
        ),
    ],
)
def test_doubtful_shares_are_refused_in_one_line(given, message):
    with pytest.raises(DredError, match=message) as refusal:
        Curriculum(**{"levels": ROWS, "shares": "topic"} | given)
    assert "\n" not in str(refusal.value)
