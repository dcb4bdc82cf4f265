"""Weak regions, on tables whose true regions are known."""

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, blocks
from scipy import stats

from dred import DredError
from dred.api.weaknesses import weaknesses

GROUNDS = ["ice", "mud", "sand"]
TENTHS = {
    "corner": "x0 > 0.684 and x1 <= 0.316",
    "category": 'x0 > 0.7 and ground == "ice"',
    "bands": "0.3 < x0 < 0.616 and 0.4 < x1 < 0.716",
    "whole": "terms >= 8 and wind",
}


def levels(rng, count, columns=20):
    table = pd.DataFrame(rng.random((count, columns - 3))).add_prefix("x")
    return table.assign(
        ground=rng.choice(GROUNDS, count),
        terms=rng.integers(10, size=count),
        wind=rng.random(count) < 0.5,
    )


def planted(rng, where, count=5000, columns=20):
    """The levels of `where` are one deviation worse."""
    table = levels(rng, count, columns)
    return table.assign(**{"return": rng.normal(size=count) - table.eval(where)})


def overlap(table, found, true):
    found, true = table.eval(found).fillna(False), table.eval(true)
    return (found & true).sum() / (found | true).sum()


@pytest.mark.parametrize("where", TENTHS.values(), ids=TENTHS)
def test_a_planted_tenth_is_found_and_nothing_else(where, rng):
    table = planted(rng, where)
    found = weaknesses(table)
    assert list(found) == ["where", "episodes", "mean", "low", "high"]
    ((text, episodes, mean, low, high),) = found.to_numpy()
    assert overlap(table, text, where) > 0.8
    assert episodes == len(table.query(text))
    assert -1.3 < low < mean < high < -0.7
    assert high - low == pytest.approx(2 * 1.96 / np.sqrt(episodes / 2), rel=0.2)


def test_regions_are_plain_and_come_worst_first(rng):
    table = levels(rng, 20_000, 6).assign(mass=rng.integers(1, 25, 20_000).astype("float32") / 10)
    heavy, long = 'ground == "ice" and mass > 1.8', "terms > 7"
    table["return"] = rng.normal(size=20_000) / 4 - 1.5 * table.eval(heavy) - table.eval(long)
    assert weaknesses(table)["where"].tolist() == [heavy, long]


def test_the_manuals_example_prints_what_the_manual_shows(capsys):
    exec(blocks(page := ROOT / "docs/evaluation.md", "python"), {})
    assert capsys.readouterr().out == blocks(page, "text")


@pytest.mark.slow
def test_intervals_cover_the_true_mean_of_their_own_region(rng):
    where, covered = TENTHS["corner"], []
    population = levels(rng, 100_000, 5)
    truth = -1.0 * population.eval(where)
    for _ in range(150):
        first = weaknesses(planted(rng, where, 2000, 5)).iloc[0]
        covered.append(
            first["low"] <= truth[population.eval(first["where"])].mean() <= first["high"]
        )
    assert 0.9 <= np.mean(covered) < 1


@pytest.mark.parametrize("known_by", ["level_id", "task_id", "values", "one number"])
def test_a_levels_own_luck_is_no_region_however_often_it_is_played(known_by, rng):
    """Taken for 4,000 levels, nearly every such table would give one."""
    count = 0
    for _ in range(10):
        table = levels(rng, 100, 5).assign(**{"return": rng.normal(size=100)})
        if known_by == "one number":
            table = table[["x0", "ground", "return"]]
        elif known_by != "values":
            table = table[["ground", "terms", "return"]].assign(**{known_by: range(100)})
        table = table.loc[table.index.repeat(40)]
        count += len(weaknesses(table.assign(**{"return": table["return"] + rng.random(4000)}))) > 0
    assert count <= 1


@pytest.mark.parametrize("other", ["method", "seconds"])
def test_a_column_that_differs_between_a_levels_episodes_does_not_hide_the_repeats(other, rng):
    table = planted(rng, "x0 > 0.7", 400, 4)
    table = table.loc[table.index.repeat(6)]
    expected = weaknesses(table.assign(level_id=table.index))
    assert len(expected) == 1
    more = {"method": ["a", "b"] * 1200}
    if other == "seconds":
        more = {"seconds": rng.random(2400), "task_id": table.index}
    pd.testing.assert_frame_equal(weaknesses(table.assign(**more)), expected)


@pytest.mark.parametrize("name", ["env_id", "seed", "episode"])
def test_a_slot_that_keeps_its_terrain_is_not_one_level(name, rng):
    table, slots = planted(rng, "x0 > 0.7", 3000, 4), np.arange(3000) % 500
    (where,) = weaknesses(table.assign(**{name: slots}, terrain=slots % 4))["where"]
    assert overlap(table, where, "x0 > 0.7") > 0.8


def test_a_seed_that_sets_most_columns_is_one_level(rng):
    table = planted(rng, "x0 > 0.7", 400, 4).loc[np.arange(400).repeat(6)]
    found = weaknesses(table.assign(seed=table.index, seconds=rng.random(2400)))
    assert len(found) == 1
    pd.testing.assert_frame_equal(found, weaknesses(table.assign(level_id=table.index)))


def test_branches_are_a_small_grid_in_which_each_episode_counts_alone(rng):
    sums = [{"task": "sums", "terms": n // 2, "negative": n % 2} for n in range(36)]
    grid = pd.DataFrame(sums + [{"task": "spelling", "letters": n} for n in range(27)])
    table = grid.sample(1500, replace=True, random_state=0)
    table["solved"] = rng.random(1500) < 0.7 - 0.5 * table.eval("letters > 20")
    found = weaknesses(table)
    assert overlap(table, found["where"][0], "letters > 20") > 0.8
    pd.testing.assert_frame_equal(found, weaknesses(table.assign(level_id=range(1500))))


def test_scattered_blanks_do_not_hide_the_repeats(rng):
    table = pd.DataFrame(rng.choice([1, np.nan], (100, 20))).add_prefix("x")
    table = table.assign(**{"return": rng.normal(size=100)})
    assert weaknesses(table.loc[table.index.repeat(40)]).empty


def test_a_method_or_a_topic_may_be_the_region_where_it_describes_the_levels(rng):
    table = planted(rng, 'ground == "ice"', 600, 4).rename(columns={"ground": "model"})
    for given in (table, table[["model", "return"]].assign(seed=np.arange(600) % 3)):
        assert weaknesses(given)["where"].tolist() == ['model == "ice"']
    table = planted(rng, "x0 > 0.5", 2000, 4).assign(topic=[f"t{n % 100}" for n in range(2000)])
    (where,) = weaknesses(table.assign(field=np.arange(2000) % 4))["where"]
    assert overlap(table, where, "x0 > 0.5") > 0.8


def test_several_agents_are_said_to_be_taken_together(rng, capsys):
    table = planted(rng, "x0 > 0.5", 200, 4).assign(level_id=range(200), checkpoint="model")
    weaknesses(table.assign(xpid="a"))
    assert not capsys.readouterr().err
    weaknesses(pd.concat([table.assign(xpid=xpid) for xpid in "ab"]))
    assert "the rows of every xpid are taken together" in capsys.readouterr().err


def test_an_empty_answer_names_the_columns_that_were_not_searched(rng, capsys):
    table = planted(rng, "x0 > 0.5", 500, 4)
    table["band"] = pd.cut(table["x0"], 4)
    assert weaknesses(table.rename(columns={"x0": "length"})).empty
    assert "['length', 'band'] were not searched" in capsys.readouterr().err


def test_names_of_levels_are_ids_and_many_topics_are_categories(rng):
    names = np.arange(200).repeat(25)
    table = pd.DataFrame({"name": [f"cave {n}" for n in names], "wind": names % 2 == 0})
    assert weaknesses(table.assign(**{"return": rng.normal(size=200)[names]})).empty
    table = pd.DataFrame({"topic": [f"t{n % 100}" for n in range(5000)], "x": rng.random(5000)})
    table["solved"] = table["topic"] != "t7"
    assert weaknesses(table)["where"].tolist() == ['topic == "t7"']


def test_repeats_do_not_narrow_an_interval(rng):
    table = planted(rng, "x0 > 0.7", 600, 4).assign(level_id=range(600))
    once, often = weaknesses(table), weaknesses(pd.concat([table] * 5))
    pd.testing.assert_frame_equal(often, once.assign(episodes=5 * once["episodes"]))
    assert len(once) == 1


def test_in_a_small_grid_of_settings_each_episode_counts(rng):
    table = planted(rng, 'ground == "mud" and wind', 600)[["ground", "wind", "return"]]
    assert weaknesses(table)["where"].tolist() == ['ground == "mud" and wind == True']


def test_solved_alone_has_wilsons_interval(rng):
    table = pd.DataFrame({"wind": np.arange(400) < 100})
    table["solved"] = ~table["wind"] & (rng.random(400) < 0.7)
    for given in (table, table.assign(**{"return": np.nan}), table.to_dict("records")):
        ((where, episodes, mean, low, high),) = weaknesses(given).to_numpy()
        assert (where, episodes, mean, low) == ("wind == True", 100, 0, 0)
        wilson = stats.binomtest(0, 50).proportion_ci(method="wilson")
        assert high == pytest.approx(wilson.high, rel=0.2)


def test_outcomes_ids_and_baselines_define_no_region(rng, capsys):
    returns = np.sort(rng.normal(size=(500, 2)).ravel())
    table = levels(rng, 500, 4).loc[np.arange(500).repeat(2)].assign(**{"return": returns})
    telling = ["length", "episode_length", "last_x", "id", "seed", "Unnamed: 0", "taskId", "energy"]
    telling.append("rewards/correct")
    table = table.assign(**dict.fromkeys(telling, returns), level_id=table.index, xpid="mine")
    table = table.assign(solved=returns > 0, outcome=np.where(returns > 0, "goal", "lava"))
    random = table.query("wind").assign(xpid="random", checkpoint="baseline", **{"return": -9})
    found = weaknesses(pd.concat([table, random]))
    assert found.empty
    assert list(found) == ["where", "episodes", "mean", "low", "high"]
    assert "['energy'] differ between rows that are taken as one level" in capsys.readouterr().err


@pytest.mark.parametrize("kind", ["float64", "float32", "Int64", "object", "category", "string"])
@pytest.mark.parametrize("is_missing_bad", [False, True])
def test_missing_values(kind, is_missing_bad, rng):
    size = pd.Series(rng.integers(5, size=1000), dtype="Int64").mask(rng.random(1000) < 0.2)
    bad = size.isna() if is_missing_bad else (size >= 3).fillna(False).astype(bool)
    table = pd.DataFrame({"size": size.astype(kind), "return": rng.random(1000) - bad})
    (where,) = weaknesses(table)["where"]
    assert table.query(where).index.equals(table.index[bad])


@pytest.mark.parametrize(
    "name", ["mass (kg)", "class", "a.b", "2nd", "größe", "index_of", "$x^$ &"]
)
@pytest.mark.parametrize("value", ['say "no"', "it's", "a\\b\nc", "x & y | @z", "", 3])
def test_any_name_and_category_can_be_queried(name, value, rng):
    column = np.array([value, "other", "third"], object)[np.arange(120) % 3]
    table = pd.DataFrame({name: column, "return": rng.random(120) - (column == value)})
    (where,) = weaknesses(table)["where"]
    assert table.query(where).index.tolist() == list(range(0, 120, 3))


def test_what_is_left_out_is_said(rng, capsys):
    table = planted(rng, "x0 > 0.5", 500, 4).rename(columns={"wind": "\N{MICRO SIGN}"})
    table["route"], table["day"] = [[1, 2]] * 500, pd.date_range("2020", periods=500)
    table["inf"], table["blank"] = table["x0"], pd.array([None] * 500, "Int64")
    table.loc[:2, "return"] = np.nan
    (where,) = weaknesses(table.set_index("x0"))["where"]
    assert overlap(table, where, "x0 > 0.5") > 0.8
    said = capsys.readouterr().err
    assert "3 episodes with no return are left out" in said
    assert "cannot name the columns ['\N{MICRO SIGN}', 'inf']" in said


@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_units_change_nothing(unit, rng):
    table = planted(rng, "x0 > 0.7", 1000, 4)
    scaled = table.assign(x0=table["x0"] * unit, **{"return": table["return"] * unit})
    plain, other = weaknesses(table).iloc[0], weaknesses(scaled).iloc[0]
    assert other["episodes"] == plain["episodes"]
    assert other["high"] / unit == pytest.approx(plain["high"])


@pytest.mark.parametrize(
    ("results", "message"),
    [
        ("results.csv", "should be a table, and is a str"),
        (pd.DataFrame(), "needs rows with a column return or solved"),
        ({"x": range(50), "reward": range(50)}, "needs rows with a column return or solved"),
        ({"x": range(50), "return": ["good"] * 50}, "return='good', which should be a finite"),
        ({"x": range(50), "return": [np.inf] * 50}, "return=inf"),
        ({"x": range(50), "solved": range(50)}, "solved=2, which should be a number from 0 to 1"),
        ({"id": range(50), "return": range(50)}, "no column that tells its levels apart"),
        ({"x": range(19), "return": range(19)}, "has 19 levels, and regions need 20"),
        (pd.DataFrame([[1, 2, 3]], columns=["x", "x", "return"]), "two columns of one name"),
    ],
)
def test_a_table_that_cannot_be_used_gets_one_line(results, message):
    with pytest.raises(DredError, match=message):
        weaknesses(results)
