import json
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chisquare, kstest

from dred import Curriculum
from dred.core.levels import Levels
from dred.core.protocols import Bounded, Editable, Tabular
from dred.core.spaces import Drawable, LevelSpace, Modelled, Scaled
from dred.spaces.kinds import Choice, Log
from dred.spaces.parameters import Parameters
from dred.spaces.seeds import Seeds
from dred.support.errors import DredError

SPACE = Parameters(
    {
        "width": (1, 8),
        "mass": Log(0.01, 100),
        "terrain": Choice("mud", "ice", "sand"),
        "wind": bool,
        "gaps": range(1, 4),
        "odd": range(9, 2, -2),
    }
)


def test_each_space_has_its_own_abilities():
    abilities = (LevelSpace, Drawable, Tabular, Editable, Bounded, Scaled, Modelled)
    assert all(isinstance(SPACE, ability) for ability in abilities)
    assert [isinstance(Seeds(), ability) for ability in abilities] == [True] * 3 + [False] * 4


def test_sampling_imports_nothing_heavy():
    code = (
        "import sys, numpy; from dred.spaces.parameters import Parameters;"
        "Parameters({'a': bool}).random_levels(1, numpy.random.default_rng());"
        "sys.exit(bool({'torch', 'hydra', 'gymnasium', 'pandas', 'scipy'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("way", ["random", "unit"])
def test_levels_are_uniform_on_each_kinds_own_scale(way, rng):
    n = 3000
    levels = SPACE.random_levels(n, rng) if way == "random" else SPACE.from_unit(rng.random((n, 6)))
    items = SPACE.items(levels)
    assert [type(value) for value in items[0].values()] == [float, float, str, bool, int, int]
    frame = pd.DataFrame(items)
    assert kstest((frame["width"] - 1) / 7, "uniform").pvalue > 0.001
    assert kstest((np.log10(frame["mass"]) + 2) / 4, "uniform").pvalue > 0.001
    options = {
        "terrain": {"ice", "mud", "sand"},
        "wind": {0, 1},
        "gaps": {1, 2, 3},
        "odd": {3, 5, 7, 9},
    }
    for name, values in options.items():
        assert set(frame[name]) == values
        assert chisquare(frame[name].value_counts()).pvalue > 0.001
    assert SPACE.from_unit(SPACE.to_unit(levels)).data == pytest.approx(levels.data)
    assert pd.DataFrame(SPACE.features(levels)).to_dict("records") == items


def test_floats_and_integers_keep_their_random_streams():
    space, rng = Parameters({"a": (0.5, 2), "b": (1, 9)}, ["b"]), np.random.default_rng(0)
    levels = space.random_levels(2, rng)
    edited = space.mutate(levels, 3, rng)
    assert [*levels.ids, *edited.ids] == [
        7230535040204493293,
        4312268718662155556,
        451222351392406189,
        5912192453253734385,
    ]


def test_an_edit_changes_one_parameter_to_another_legal_value(rng):
    parents = SPACE.random_levels(2000, rng)
    children = SPACE.mutate(parents, 1, rng)
    for levels in (children, SPACE.simple_levels(50, rng)):
        SPACE.check(levels)
    changed = children.data != parents.data
    assert (changed.sum(1) == 1).all()
    ratios = np.log10(children.data[:, 1] / parents.data[:, 1])[changed[:, 1]]
    assert ratios.std() == pytest.approx(0.4, rel=0.2)
    swaps = np.column_stack([parents.data[:, 2], children.data[:, 2]])[changed[:, 2]]
    assert len(np.unique(swaps, axis=0)) == 6


def test_settings_and_tables_give_the_same_space_and_levels_back(rng, tmp_path):
    again = Parameters(**json.loads(json.dumps(SPACE.settings())))
    assert again.identity() == SPACE.identity()
    levels = SPACE.random_levels(40, rng)
    SPACE.to_frame(levels).to_csv(tmp_path / "levels.csv")
    assert np.array_equal(again.read_levels(tmp_path / "levels.csv").ids, levels.ids)
    implied = Parameters().adopt(tmp_path / "levels.csv")
    assert repr(implied.items(implied.adopted)) == repr(SPACE.items(levels))
    assert SPACE.adopted is None


@pytest.mark.parametrize(
    "make",
    [
        lambda: Parameters({"a": (2, 1)}),
        lambda: Parameters({"a": ["ice", "mud"]}),
        lambda: Parameters({"a": range(0)}),
        lambda: Parameters({"a": range(2**60)}),
        lambda: Parameters({"a": (0.2, 0.8)}, ["a"]),
        lambda: Log(0, 1),
        lambda: Choice(),
        lambda: Choice("a", "a"),
    ],
)
def test_senseless_kinds_are_refused(make):
    with pytest.raises(DredError):
        make()


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ([9, 1, 0, 0, 1, 3], "level 1: width is 9, outside 1 to 8"),
        ([np.nan, 1, 0, 0, 1, 3], "width is nan"),
        ([1, 1, 0, 0.5, 1, 3], "wind is 0.5"),
        ([1, 1, 0, 0, 1, 4], "steps of 2"),
        ([1, 1], "shape"),
    ],
)
def test_foreign_levels_are_refused(row, message):
    with pytest.raises(DredError, match=message):
        SPACE.check(Levels.of(np.array([row], float)), "levels")


@pytest.mark.parametrize(
    ("text", "items"),
    [
        ("pole length,self\n0.5,2\n", [{"pole length": 0.5, "self": 2}]),
        ("My levels\npole length;top speed\n0,5;2\n", [{"pole length": 0.5, "top speed": 2}]),
        ("Made today, by me\na,b\n1,2\n", [{"a": 1, "b": 2}]),
        ("Unnamed: 0.1,Unnamed: 0,a\n0,0,1.5\n", [{"a": 1.5}]),
        ("index,ID,a\n0,7,1.5\n1,9,2.5\n", [{"a": 1.5}, {"a": 2.5}]),
        ("index,a\n2,1\n2,3\n", [{"index": 2, "a": 1}, {"index": 2, "a": 3}]),
        ("terrain\nice\nmud\n", [{"terrain": "ice"}, {"terrain": "mud"}]),
        ("My levels,\nroad type,wind\nice,TRUE\n", [{"road type": "ice", "wind": True}]),
        ("level,a\neasy,1\nhard,1\n", [{"level": "easy", "a": 1}, {"level": "hard", "a": 1}]),
        ("a,Remarks,b\n1,checked,\n", [{"a": 1}]),
        ("a;b\n0,5;1.25\n", [{"a": 0.5, "b": 1.25}]),
        ("a\n1\n\n \n2\n", [{"a": 1}, {"a": 2}]),
    ],
)
def test_tables_are_read_as_meant(text, items, tmp_path):
    (tmp_path / "t.csv").write_text(text)
    space = Parameters().adopt(tmp_path / "t.csv")
    assert repr(space.items(space.adopted)) == repr(items)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a;b\n0,5;1.000\n", "line 2: in 1.000, the point may mark thousands"),
        ("a\n9007199254740993\n", "too large"),
        ("a\nNA\n1\n2\n", "line 2: a is 'NA'"),
        ('a\n1\n""\n2\n', "line 3: a is ''"),
        ("a,b\n1,10%\n2,20%\n", "b is '10%'"),
        ("a,b\n1,ice\n2,\n", "line 3: b is '', which is a missing value"),
        ("a,b\n1,ice\n2,Ice\n", "spell them alike"),
        ("a,b\n1,TRUE\n2,NA\n", "should be true or false"),
    ],
)
def test_doubtful_tables_are_refused(text, message, tmp_path):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(DredError, match=message):
        Parameters().adopt(tmp_path / "t.csv")


def test_a_frames_float32_that_is_nearest_to_a_bound_is_on_it():
    space = Parameters({"a": (0.7, 1.1)})
    assert len(space.adopt(pd.DataFrame({"a": np.float32([0.7, 1.1])})).adopted) == 2
    with pytest.raises(DredError, match="outside"):
        space.adopt(pd.DataFrame({"a": np.float32([1.100001])}))


def test_a_named_index_is_a_column():
    frame = pd.DataFrame({"a": [0.5, 0.9], "b": [1, 2]})
    assert Parameters().adopt(frame.set_index("a")).names == ["a", "b"]
    assert Parameters().adopt(frame[::-1]).names == ["a", "b"]


def test_equal_rows_are_drawn_in_proportion_to_their_number():
    curriculum = Curriculum(Parameters(), "uniform", {"a": [1.5] * 99 + [2.5]})
    levels, chances = curriculum.distribution()
    assert chances[levels.data[:, 0] == 2.5].sum() == pytest.approx(0.01)


def test_a_renamed_column_is_told(capsys):
    space = Parameters(["a"]).adopt({"a": [1.5, 2.5], "level": "easy"})
    said = capsys.readouterr().err
    assert "level is kept as level_" in said
    assert set(space.adopted.info["level_"]) == {"easy"}


def test_seeds_keep_all_their_digits():
    seeds = [2**63 - 1, 2**63 - 2, 0]
    assert Seeds().items(Seeds().adopt(seeds).adopted) == seeds
    for bad in ([2**63], [-1], [1.5], np.array([2.0**60])):
        with pytest.raises(DredError, match="seed is"):
            Seeds().adopt(bad)


@pytest.mark.parametrize("rows", [9, 400])
def test_the_generator_keeps_categories_and_what_depends_on_them(rows, rng):
    terrain = np.arange(rows) % 3
    frame = pd.DataFrame(
        {
            "grip": np.array([0.1, 0.9, 0.5])[terrain] + rng.uniform(0, 0.05, rows),
            "terrain": np.array(["ice", "mud", "sand"])[terrain],
            "wind": terrain == 1,
        }
    )
    space = Parameters().adopt(frame)
    generator = pickle.loads(pickle.dumps(space.fit_generator(space.adopted)))
    levels = generator.generate(3000, rng)
    space.check(levels)
    made = space.to_frame(levels)
    assert (made["wind"] == (made["terrain"] == "mud")).all()
    assert made["terrain"].value_counts(normalize=True).between(0.25, 0.42).all()
    means = made.groupby("terrain")["grip"].mean()
    assert means.tolist() == pytest.approx([0.125, 0.925, 0.525], abs=0.07)
    assert np.isin(levels.ids, space.adopted.ids).mean() < 0.2


@pytest.mark.parametrize("rows", [1, 2])
def test_the_generator_copes_with_very_few_rows(rows, rng):
    for space in (SPACE, Parameters({"a": (0, 1)}), Parameters({"a": bool, "b": Choice(1, 5)})):
        known = space.random_levels(rows, rng)
        made = space.fit_generator(known).generate(20, rng).data
        assert ((made >= known.data.min(0)) & (made <= known.data.max(0))).all()


def test_the_generator_fills_gaps_on_a_logarithmic_scale(rng):
    space = Parameters({"mass": Log(1e-3, 1e3)}).adopt({"mass": [1e-3, 1e3]})
    made = space.fit_generator(space.adopted).generate(2000, rng).data
    assert (made < 1).mean() == pytest.approx(0.5, abs=0.05)
