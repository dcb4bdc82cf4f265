import json
import pickle

import gymnasium
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dred
from dred import Curriculum, DredError, Levels, Space
from dred.integrations import CurriculumVectorEnv
from dred.spaces.features import Features

OPS = ["inc", "dec", "double", "swap"]


def sample(rng):
    return list(rng.choice(OPS, rng.integers(1, 41)))


def mutate(program, rng):
    if len(program) > 1 and rng.random() < 0.5:
        program.pop(rng.integers(len(program)))
    else:
        program.insert(rng.integers(len(program) + 1), rng.choice(OPS))
    return program


PROGRAMS = Space(sample, mutate)
DATA = [[OPS[i % 4]] * (30 + i // 4) for i in range(40)]


def play(curriculum, rounds, rng, limit=8):
    """As a student that solves programs of up to about `limit` steps."""
    for _ in range(rounds):
        batch = curriculum.sample(32)
        sizes = np.array(list(map(len, batch.items)))
        curriculum.report(batch.ids, solved=sizes + rng.normal(0, 2, 32) < limit, lengths=sizes)


leaves = (
    st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
)
values = st.recursive(
    leaves,
    lambda inner: st.lists(inner | st.none()) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@settings(max_examples=30, derandomize=True, deadline=None, phases=["generate"])
@given(st.lists(values, min_size=1, max_size=4))
def test_any_json_comes_back_as_it_was_with_one_id_and_with_features(items):
    space = Space(lambda rng: items[rng.integers(len(items))])
    levels = space.read_levels(items)
    assert repr(space.items(levels)) == repr(items)
    assert [space.read_levels([item]).ids[0] for item in items] == levels.ids.tolist()
    assert len(set(levels.ids)) == len(set(map(repr, items)))
    columns = Features(space, None, levels)(levels)
    assert {column.shape for column in columns.values()} <= {(len(items),)}


def test_tuples_and_numpys_values_become_plain():
    level = {"edges": [(np.int64(0), 1)], "weights": np.ones(2, np.float32), "on": np.True_}
    (item,) = Curriculum(Space(lambda rng: level), "dr").sample().items
    assert repr(item) == "{'edges': [[0, 1]], 'weights': [1.0, 1.0], 'on': True}"


def endless():
    level = []
    level.append(level)
    return level


@pytest.mark.parametrize(
    ("level", "message"),
    [
        ({"a": {1, 2}}, "cannot hold the set"),
        ({0: [1]}, "has the key 0"),
        ([1.0, np.nan], "cannot hold the float nan"),
        ([object()], "cannot hold the object"),
        (None, "is None"),
        ("x" * 70_000, "70,002 bytes"),
        (endless(), "nested over 100 deep"),
    ],
    ids=range(7),
)
def test_a_level_that_cannot_be_stored_is_refused_when_it_is_made(level, message, rng):
    with pytest.raises(DredError, match=f"what sample gave .*{message}"):
        Curriculum(Space(lambda rng: level))
    with pytest.raises(DredError, match=f"what mutate gave .*{message}"):
        Space(sample, lambda *_: level).mutate(PROGRAMS.random_levels(1, rng), 1, rng)
    curriculum = Curriculum(PROGRAMS, "uniform", DATA)
    with pytest.raises(DredError, match=rf"levels\[1\] .*{message}"):
        curriculum.add([["inc"], level])
    assert len(curriculum.table()) == len(DATA)


def test_an_edit_and_a_trainer_change_only_their_own_copies(rng):
    space = Space(sample, lambda program, rng: (program.append("swap"), program)[1])
    parents = space.read_levels([["inc"]])
    space.items(parents)[0].clear()
    assert space.items(space.mutate(parents, 2, rng)) == [["inc", "swap", "swap"]]
    assert space.items(parents) == [["inc"]]


def test_default_features_measure_the_level():
    graphs = [{"kind": "ring", "edges": [[0, 1], [1, 2], [2, 0]]}, {"kind": "line", "edges": []}]
    levels = PROGRAMS.read_levels(graphs)
    found = Features(PROGRAMS, None, levels.repeat(2))(levels)
    expected = {"length": [3, 0], "values": [6, 0], "depth": [2, 1], "largest": [2, np.nan]}
    for name, column in expected.items():
        np.testing.assert_equal(found[f"edges.{name}"], column)
    assert found["kind"].tolist() == ["ring", "line"]
    texts = Space(lambda rng: "x = 1\n" * rng.integers(1, 999))
    assert Features(texts, None, Levels.none())(texts.read_levels(["a\nb\n"]))[
        "lines"
    ].tolist() == [2]


@pytest.mark.parametrize("data", [None, [{"kind": "sum", "code": "x"}] * 9])
def test_text_that_edits_vary_is_measured_however_few_programs_there_are_at_first(data):
    def lengthened(level, rng):
        return level | {"code": f"{level['code']}+{rng.integers(99)}"}

    space = Space(lambda rng: {"kind": "sum", "code": rng.choice(["x", "y"])}, lengthened)
    level = space.read_levels([{"kind": "sum", "code": "x+1+2"}])
    found = Curriculum(space, levels=data).features(level)
    assert (found["kind"].tolist(), found["code.operators"].tolist()) == (["sum"], [2])


@pytest.mark.parametrize("leaves", [[1, 2], ["x"], [1, "x"]], ids=str)
def test_trees_are_measured_though_some_are_a_bare_leaf(leaves, rng):
    def tree(rng):
        leaf = leaves[rng.integers(len(leaves))]
        return ["+", *rng.integers(99, size=rng.integers(30))] if rng.random() < 0.9 else leaf

    curriculum = Curriculum(space := Space(tree))
    found = curriculum.features(space.read_levels([["+", 1, 2], leaves[0]]))
    np.testing.assert_equal(found["length"], [3, np.nan])
    for _ in range(8):
        batch = curriculum.sample(32)
        sizes = np.array([len(item) if isinstance(item, list) else 0 for item in batch.items])
        curriculum.report(batch.ids, sizes + rng.normal(0, 2, 32) < 10)
    assert curriculum.stats["model_trust"] > 0.5


@pytest.mark.parametrize("data", [None, DATA])
@pytest.mark.parametrize("features", [None, lambda program: {"size": len(program)}])
def test_frontier_finds_the_programs_that_are_solved_half_the_time(data, features, rng):
    curriculum = Curriculum(Space(sample, mutate, features), levels=data)
    play(curriculum, 15, rng)
    sizes = np.array(list(map(len, curriculum.sample(500).items)))
    assert np.mean(abs(sizes - 8) <= 3) > 0.4  # of random ones 0.175, and of the data none


@pytest.mark.parametrize(
    "method", ["uniform", "plr", "accel_d", "el_dred", "dr", "sfl", "robust_plr", "accel", "mna"]
)
def test_a_method_goes_on_exactly_from_a_state_and_from_a_pickle(method, rng):
    data = DATA if method in ("uniform", "plr", "accel_d", "el_dred") else None
    space = Space(lambda rng: sample(rng)[:35], lambda level, rng: mutate(level, rng))
    kept, loaded = (Curriculum(space, method, data, steps=9000, seed=seed) for seed in (0, 1))
    play(kept, 12, rng, limit=35)
    loaded.load_state_dict(json.loads(json.dumps(kept.state_dict())))
    copies = [kept, loaded, pickle.loads(pickle.dumps(kept))]
    for copy in copies:
        play(copy, 3, np.random.default_rng(1), limit=35)
    first, *others = (pickle.loads(pickle.dumps(copy.sample(40))).items for copy in copies)
    assert others == [first, first]
    assert {op for program in first for op in program} == set(OPS)
    is_made = kept.table()["origin"] != "dataset"
    assert is_made.any() == (method not in ("uniform", "plr"))


@pytest.mark.parametrize(
    ("space", "method", "message"),
    [
        (Space(sample), "accel", "a Space without mutate=, which cannot be edited"),
        (PROGRAMS, "vae_dred", "no model of its levels: choose frontier or el_dred"),
        (PROGRAMS, "adr", "choose another method"),
    ],
)
def test_a_method_that_cannot_work_on_it_is_refused(space, method, message):
    with pytest.raises(DredError, match=message):
        Curriculum(space, method, DATA, steps=10)


def test_data_come_from_files_and_tables_without_their_held_out_rows(tmp_path):
    rows = [{"code": [1, n], "split": "test" if n == 1 else "train"} for n in range(3)]
    (tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, rows)))
    for data in (rows, pd.DataFrame(rows), tmp_path / "t.jsonl"):
        batch = Curriculum(Space(lambda rng: {"code": []}), "uniform", data).sample(30)
        assert set(batch.index) == {0, 2}
        assert batch.items == [rows[place] for place in batch.index]
    with pytest.raises(DredError, match="not those of a Space"):
        Curriculum(PROGRAMS, "uniform", Levels.of(np.ones((2, 2))))


def test_a_ladder_goes_by_one_of_its_features():
    space = Space(sample, features=lambda program: {"size": len(program)})
    batch = Curriculum(space, dred.methods.Ladder(by="size"), DATA).sample(20)
    assert set(map(len, batch.items)) == {30}


def test_it_shows_in_the_table_the_plot_and_a_report(rng, tmp_path):
    curriculum = Curriculum(PROGRAMS, levels=DATA)
    play(curriculum, 6, rng)
    assert curriculum.table()["item"][: len(DATA)].tolist() == DATA
    assert curriculum.history["length"].between(1, 45).all()
    assert "length" in [ax.get_title("left") for ax in curriculum.plot().axes]
    curriculum.save_run(tmp_path)
    assert "length" in pd.read_csv(tmp_path / "history.csv")


class Interpreter(gymnasium.Env):
    observation_space = gymnasium.spaces.Discrete(99)
    action_space = gymnasium.spaces.Discrete(2)
    next_level = None

    def reset(self, *, seed=None, options=None):
        self.program = self.next_level
        return 0, {}

    def step(self, action):
        return 0, float(len(self.program)), True, False, {}


def test_a_wrapper_gives_environments_the_levels_themselves():
    curriculum = Curriculum(PROGRAMS, "uniform", DATA)
    envs = CurriculumVectorEnv(gymnasium.vector.SyncVectorEnv([Interpreter] * 4), curriculum)
    envs.reset()
    for _ in range(20):
        envs.step(np.zeros(4, int))
    played = curriculum.table().query("visits > 0")
    assert played["visits"].sum() == 40
    assert played["mean_return"].tolist() == played["item"].map(len).tolist()
