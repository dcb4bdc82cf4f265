import json
from collections import Counter

import gymnasium
import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.stats import chisquare

import dred
from dred import Choice, Curriculum, DredError, Levels, Log, Parameters, methods

SPACE = Parameters(
    {
        "task": Choice(
            {
                "sums": {"size": range(2, 6), "op": Choice({"+": {"carry": bool}, "*": {}})},
                "words": {"size": range(10, 30), "noise": Log(0.01, 1)},
                "echo": {},
            }
        ),
        "hint": bool,
    }
)


def is_legal(item):
    """The same space, written out by hand."""
    rest = item.keys() - {"task", "hint"}
    if item["task"] == "sums":
        names = {"size", "op", "carry"} if item["op"] == "+" else {"size", "op"}
        return rest == names and item["size"] in (2, 3, 4, 5) and type(item["size"]) is int
    if item["task"] == "words":
        return rest == {"size", "noise"} and 10 <= item["size"] < 30 and 0.01 <= item["noise"] <= 1
    return not rest


def assert_sound(levels):
    items = SPACE.items(levels)
    assert all(map(is_legal, items))
    pairs = set(zip(levels.ids.tolist(), map(json.dumps, items), strict=True))
    assert len(pairs) == len({level for level, _ in pairs}) == len({item for _, item in pairs})


def test_every_way_of_making_levels_gives_one_id_to_each_legal_item(rng):
    some, width = SPACE.random_levels(300, rng), len(SPACE.ordered)
    start, end = SPACE.to_unit(some), SPACE.to_unit(some[::-1])
    made = [
        some,
        SPACE.mutate(some, 3, rng),
        SPACE.simple_levels(300, rng),
        SPACE.from_unit(start + rng.random((300, 1)) * (end - start)),
        Levels.of(SPACE.legal(rng.normal(0, 5, (300, width)))),
        SPACE.fit_generator(some[:40]).generate(300, rng),
    ]
    assert_sound(Levels.concatenate(made))
    assert SPACE.from_unit(start).data == pytest.approx(some.data)


def test_random_levels_are_uniform_over_the_options_and_within_each(rng):
    frame = pd.DataFrame(SPACE.items(SPACE.random_levels(3000, rng)))
    for column in (frame["task"], frame["op"], *(c for _, c in frame.groupby("task")["size"])):
        assert column.isna().all() or chisquare(column.value_counts()).pvalue > 0.001


def test_one_edit_changes_one_of_the_levels_own_parameters(rng):
    parents = SPACE.random_levels(1000, rng)
    children, entered = SPACE.mutate(parents, 1, rng), set()
    for parent, child in zip(SPACE.items(parents), SPACE.items(children), strict=True):
        if parent["task"] == child["task"]:
            changed = [name for name in parent.keys() & child.keys() if parent[name] != child[name]]
            assert len(changed) == 1 or parent["noise"] in (0.01, 1)
        elif child["task"] == "words":
            entered.add(child["size"])
    assert len(entered) > 15


def test_columns_by_name_are_blank_in_other_branches():
    rows = [
        {"task": "sums", "hint": True, "size": 2, "op": "+", "carry": False},
        {"task": "words", "hint": False, "size": 12, "noise": 0.5},
        {"task": "echo", "hint": False},
    ]
    levels = SPACE.read_levels(rows)
    assert SPACE.items(levels) == rows
    features, numbers = SPACE.features(levels), SPACE.numbers(levels)
    assert features["op"].tolist() == ["+", "", ""]
    for columns in (features, numbers, SPACE.metrics(levels)):
        np.testing.assert_equal(columns["size"], [2, 12, np.nan])
        np.testing.assert_equal(columns["carry"], [0, np.nan, np.nan])
    assert numbers["task"].tolist() == [0, 1, 2]
    assert SPACE.to_frame(levels).to_csv(index=False).splitlines() == [
        "task,hint,size,op,noise,carry",
        "sums,True,2,+,,False",
        "words,False,12,,0.5,",
        "echo,False,,,,",
    ]


def test_settings_yaml_and_files_give_the_same_space_and_levels_back(rng, tmp_path):
    text = """
    task:
      choice:
        sums: {size: {whole: [2, 5]}, op: {choice: {"+": {carry: bool}, "*": null}}}
        words: {size: {whole: [10, 29]}, noise: {log: [0.01, 1]}}
        echo: {}
    hint: bool
    """
    levels = SPACE.random_levels(60, rng)
    SPACE.to_frame(levels).to_csv(tmp_path / "t.csv")
    stored = json.loads(json.dumps(SPACE.settings()))
    for again in (Parameters(yaml.safe_load(text)), Parameters(**stored)):
        assert again.identity() == SPACE.identity()
        assert np.array_equal(again.adopt(tmp_path / "t.csv", True).adopted.ids, levels.ids)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"task": "echo", "size": 3}, "size is '3', and this row's branch has no size"),
        ({"task": "words", "size": 3, "noise": 0.1}, "size is 3, outside 10 to 29"),
        ({"task": "words", "size": 12, "noise": None}, "noise is '', and should be a number"),
        ({"task": "words", "size": 12}, "no column noise"),
    ],
)
def test_rows_that_do_not_fit_their_branch_are_refused(row, message):
    with pytest.raises(DredError, match=message):
        SPACE.adopt([row | {"hint": True}])


@pytest.mark.parametrize(
    ("kinds", "message"),
    [
        (lambda: {"a": Choice({"x": 0.3, "y": 0.7})}, "a dict of its own parameters"),
        (lambda: {"a": Choice({"x": {"n": None}})}, "no table gives its bounds"),
        (lambda: {"a": Choice({"x": {"n": bool}}), "n": bool}, "n twice"),
        (lambda: dict.fromkeys("ab", Choice({"x": {"n": bool}})), "n twice"),
        (lambda: {"a": Choice({"x": {"n": bool}, "y": {"n": (0, 1)}})}, "a bool in one branch"),
    ],
)
def test_senseless_branches_are_refused(kinds, message):
    with pytest.raises(DredError, match=message):
        Parameters(kinds())


@pytest.mark.parametrize("count", [4, 100])
def test_the_model_of_the_data_keeps_each_branchs_own_values(count, rng):
    rows = [{"task": "sums", "size": 4 + i % 2, "op": "*"} for i in range(count)]
    rows += [{"task": "words", "size": 20, "noise": 0.2 + 0.1 * i / count} for i in range(count)]
    rows += [{"task": "echo"}] * 2 * count
    known = SPACE.read_levels([row | {"hint": i % 2} for i, row in enumerate(rows)])
    made = SPACE.fit_generator(known).generate(2000, rng)
    frame = pd.DataFrame(SPACE.items(made))
    shares = frame["task"].value_counts(normalize=True).to_dict()
    assert shares == pytest.approx({"echo": 0.5, "sums": 0.25, "words": 0.25}, abs=0.04)
    sizes = frame.dropna(subset="size").groupby("task")["size"].agg(set).to_dict()
    assert sizes == {"sums": {4, 5}, "words": {20}}
    assert frame["noise"].dropna().between(0.2, 0.3).all()
    assert frame["noise"].nunique() > 100


def play(curriculum, rounds, solves):
    for _ in range(rounds):
        batch = curriculum.sample(32)
        curriculum.report(batch.ids, solved=list(map(solves, batch.items)), lengths=[1] * 32)


@pytest.mark.parametrize("method", ["dr", "sfl", "accel", "vae_dred", "el_dred", "alp_gmm"])
def test_methods_hand_out_only_legal_levels(method, rng):
    data = SPACE.to_frame(SPACE.random_levels(30, rng)) if "dred" in method else None
    method = methods.ALPGMM(fit_every=100, most_gaussians=3) if method == "alp_gmm" else method
    curriculum = Curriculum(SPACE, method, data, steps=400)
    play(curriculum, 10, lambda item: item["hint"])
    assert_sound(Levels.concatenate([curriculum.sample(100), curriculum.distribution()[0]]))
    table = curriculum.table()
    assert (table["size"].isna() == (table["task"] == "echo")).all()


TWO = Parameters({"task": Choice({"a": {"n": range(41)}, "b": {"n": range(20, 121)}})})
LIMITS = {"a": 8, "b": 90}


def test_frontier_finds_each_branchs_own_frontier(rng):
    curriculum = Curriculum(TWO)
    play(curriculum, 50, lambda item: item["n"] + rng.normal(0, 3) < LIMITS[item["task"]])
    items = curriculum.sample(1000).items
    near = Counter(item["task"] for item in items if abs(item["n"] - LIMITS[item["task"]]) <= 6)
    drawn = Counter(item["task"] for item in items)
    for task, of_uniform in {"a": 160, "b": 65}.items():
        assert near[task] > 2 * of_uniform
        assert near[task] > 0.7 * drawn[task]


def test_adr_moves_each_branchs_own_sides():
    curriculum = Curriculum(TWO, methods.ADR(start={"n": 2}, episodes=8))
    play(curriculum, 60, lambda item: item["n"] < LIMITS[item["task"]])
    reach = pd.DataFrame(curriculum.sample(1000).items).groupby("task")["n"].agg(["min", "max"])
    assert reach["min"].tolist() == [0, 20]
    assert abs(reach["max"]["a"] - 8) <= 2
    assert abs(reach["max"]["b"] - 90) <= 5


class Road(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(-9, 9, (2,), float)
    action_space = gymnasium.spaces.Discrete(2)
    weather, grip, wind, unread = "dry", 1.0, 0.0, 0.0

    def reset(self, *, seed=None, options=None):
        return np.array([self.grip, self.wind]), {}

    def step(self, action):
        return np.array([self.grip, self.wind]), 0.0, True, False, {}


WEATHER = {"ice": {"grip": (0.1, 0.3)}, "storm": {"grip": (0.5, 0.7), "wind": (2, 5)}, "dry": {}}
gymnasium.register("BranchedRoad-v0", Road)


def test_an_environment_gets_its_own_values_back_where_a_level_lacks_them(rng, capsys):
    domain = dred.GymDomain(Road, {"weather": Choice(WEATHER)})
    env, levels = domain.make(), domain.random_levels(30, rng)
    for row, item in enumerate(domain.space.items(levels)):
        seen = env.reset(options={"level": levels[row]})[0]
        assert seen.tolist() == [item.get("grip", 1.0), item.get("wind", 0.0)]
        assert domain.render(levels.data[row]).ndim == 3
    assert not capsys.readouterr().err


def test_a_branchs_parameter_is_checked_against_the_environment(rng, capsys):
    with pytest.raises(DredError, match="no number called wnd"):
        dred.GymDomain(Road, {"weather": Choice({"storm": {"wnd": (2, 5)}})})
    domain = dred.GymDomain(Road, {"weather": Choice(WEATHER | {"fog": {"unread": (0, 1)}})})
    domain.make().reset(options={"level": domain.random_levels(1, rng)})
    said = capsys.readouterr().err
    assert "unread made no difference" in said
    assert said.count("made no difference") == 1


@pytest.mark.slow
def test_a_run_trains_on_branches_from_the_command_line_and_stores_them(cli, tmp_path, rng):
    space = Parameters({"weather": Choice(WEATHER)})
    space.to_frame(space.random_levels(30, rng)).to_csv("roads.csv", index=False)
    branches = "{ice:{grip:[0.1,0.3]},storm:{grip:[0.5,0.7],wind:[2,5]},dry:{}}"
    line = (
        f"domain=gym domain.env=BranchedRoad-v0 domain.parameters={{weather:{{choice:{branches}}}}}"
    )
    cli(f"train {line} dataset.path=roads.csv xpid=roads updates=2")
    cli(f"sample {line} dataset.path=roads.csv n=50 out=new.csv")
    assert len(space.adopt(tmp_path / "new.csv").adopted.distinct()) > 20
    (run,) = (path.parent for path in tmp_path.rglob("roads/config.yaml"))
    assert dred.load_agent(run).domain.space.identity() == space.identity()
    assert pd.read_csv(run / "logs.csv").filter(like="wind").iloc[-1].between(2, 5).any()
    rows = dred.evaluate(run, datasets="test", episodes=1)
    assert (rows["wind"].notna() == (rows["weather"] == "storm")).all()
