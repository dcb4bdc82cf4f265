"""A curriculum is an ordinary Python object, and says so when what it is given cannot count."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import same

from dred import Curriculum, DredError, GymDomain, Lesson, Levels, Parameters, methods
from dred.curriculum.scores import score

BOUNDS = {"length": (0.2, 1.0), "force_mag": (5.0, 15.0)}
ROWS = np.array([[0.3, 6], [0.5, 9], [0.9, 14]])
TASKS = [f"task {i}" for i in range(20)]


def played(curriculum, rounds=12):
    for _ in range(rounds):
        ids = curriculum.sample(8).ids
        curriculum.report(ids, returns=ids % 2, lengths=np.ones(8))
    return curriculum


def test_a_fresh_process_loads_nothing_heavy_and_is_left_as_it_was():
    code = """
import ctypes, logging, os, random, sys, threading, warnings, numpy as np, dred
def host():
    streams = random.getstate(), np.random.get_state()[1].tolist()
    return streams, sys.path[:], dict(os.environ), logging.root.handlers[:], np.geterr()
before, ctypes.CDLL = host(), None  # which mallopt would need
for method in ("uniform", "plr"):
    curriculum = dred.Curriculum(levels=["a", "b", "c"], method=method)
    for _ in range(20):
        curriculum.report(curriculum.sample(2).ids, returns=[0, 1])
    curriculum.load_state_dict(curriculum.state_dict())
assert host() == before and threading.active_count() == 1
assert not {"torch", "hydra", "numba", "pandas", "sklearn"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("method", ["uniform", "frontier"])
def test_levels_with_test_rows_or_out_of_bounds_count_as_a_table(method):
    levels = Levels.of(ROWS, split=["train", "test", "train"])
    batch = Curriculum(Parameters(BOUNDS), method, levels).sample(200)
    assert set(batch.index) == {0, 2}
    with pytest.raises(DredError, match=r"level 3: length is 1\.8, outside"):
        Curriculum(Parameters(BOUNDS), method, Levels.of(ROWS * [2, 1]))


@pytest.mark.parametrize("method", ["sfl", "dr", "robust_plr"])
def test_seeds_that_will_not_be_played_are_told_of(method, capsys):
    Curriculum(GymDomain("CartPole-v1"), method, range(5))
    assert "those given are not played" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "bounds", "told"),
    [
        ("CartPole-v1", dict(reversed(BOUNDS.items())), "names"),
        ("CartPole-v1", {"length": (0.2, 1.0), "gravity": (5.0, 15.0)}, "names"),
        ("CartPole-v1", BOUNDS | {"length": (0.2, 0.5)}, "length"),
        ("CartPole-v0", BOUNDS, "CartPole-v"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*out of date")
def test_a_state_of_another_space_is_refused(name, bounds, told):
    old, new = (
        Curriculum(domain, "robust_plr", score="learnability")
        for domain in (GymDomain("CartPole-v1", BOUNDS), GymDomain(name, bounds))
    )
    with pytest.raises(DredError, match=f"differs in .*{told}"):
        new.load_state_dict(played(old).state_dict())


@pytest.mark.parametrize(
    ("tasks", "method", "message"),
    [
        (TASKS[::-1], "plr", "in another order"),
        (["other", *TASKS[1:]], "plr", "they have changed"),
        (TASKS[:-1], "plr", "is of 20 levels"),
        (TASKS, "uniform", "differs in method"),
    ],
)
def test_a_state_of_other_tasks_is_refused_and_changes_nothing(tasks, method, message):
    state, other = (
        played(Curriculum(None, "plr", TASKS)).state_dict(),
        Curriculum(None, method, tasks),
    )
    before = played(other).state_dict()
    with pytest.raises(DredError, match=message):
        other.load_state_dict(state)
    assert other.state_dict() == before


@pytest.mark.parametrize("method", ["plr", "accel_d", "frontier"])
@pytest.mark.parametrize("way", ["file", "torch", "pickle"])
def test_columns_of_any_kind_come_back_exactly(way, method, tmp_path):
    notes = [{"a": [1, None]}, None, (2.5, "2.5")]
    levels = Levels.of(
        ROWS, notes=np.fromiter(notes, object), self=np.array([1, "1", True], object)
    )
    first, second = (Curriculum(Parameters(BOUNDS), method, levels, seed=s) for s in (0, 1))
    played(first)
    if way == "file":
        first.save(tmp_path / "state.tar")
        second.load(tmp_path / "state.tar")
    elif way == "torch":
        torch.save(first.state_dict(), tmp_path / "state.pt")
        second.load_state_dict(torch.load(tmp_path / "state.pt"))
    else:
        second = pickle.loads(pickle.dumps(first))
    columns = second.distribution()[0][:3].info
    assert repr([columns[name].tolist() for name in ("notes", "self")]) == repr(
        [notes, [1, "1", True]]
    )
    assert played(first).sample(50).ids.tolist() == played(second).sample(50).ids.tolist()


def test_a_lambda_for_features_is_pickled():
    first = played(Curriculum(levels=TASKS, features=lambda task: {"size": len(task)}))
    second = pickle.loads(pickle.dumps(first))
    assert played(first).history["size"].equals(played(second).history["size"])


@pytest.mark.parametrize("method", ["dr", "frontier", "uniform"])
def test_scores_that_a_method_ignores_are_told_of(method, capsys):
    curriculum = Curriculum(Parameters(BOUNDS), method, ROWS if method == "uniform" else None)
    ids = curriculum.sample(2).ids
    with pytest.raises(DredError, match="no use for scores"):
        curriculum.report(ids, scores=[1, 2])
    for _ in range(2):
        curriculum.report(ids, returns=[0, 1], scores=[1, 2])
    assert capsys.readouterr().err.count("no use for scores") == 1


def test_sfl_keeps_the_levels_with_the_highest_reported_scores():
    curriculum = Curriculum(Parameters(BOUNDS), methods.SFL(candidates=8, episodes=1, keep=2))
    batch = curriculum.sample(16)
    tried = batch[~batch.info["learn"]]
    curriculum.report(tried.ids, scores=tried.data[:, 0])
    assert sorted(curriculum.teacher.kept.data[:, 0]) == sorted(tried.data[:, 0])[-2:]


@pytest.mark.parametrize("method", ["robust_plr", "accel_d"])
def test_a_score_that_is_always_zero_does_not_shut_the_buffer(method):
    zero = score()(lambda episodes, history: np.zeros(len(episodes)))
    curriculum = played(Curriculum(Parameters(BOUNDS), method, ROWS, score=zero), 40)
    assert (curriculum.distribution()[0].index < 0).sum() >= 8


def test_usual_forms_of_bounds_and_levels():
    space = Parameters({"pole length": np.array([0.2, 1.0]), "self": [5, 15]})
    table = pd.DataFrame(ROWS, columns=["pole length", "self"])
    assert Curriculum(space, "plr", table).distribution()[0].items == table.to_dict("records")
    for seeds in ([2**63 - 1, 2**63 - 2], Levels.of(np.array([2**63 - 1, 2**63 - 2]))):
        levels = Curriculum(GymDomain("CartPole-v1"), "uniform", seeds).distribution()[0]
        assert levels.items == [2**63 - 1, 2**63 - 2]


def test_values_count_alike_as_arrays_lists_and_tensors_and_too_large_ones_not_at_all():
    rewards, values, states = np.array([[0, 1.0], [1, 0]]), np.array([[0.5, 2], [0, 0.25]]), []
    tensor = torch.tensor(values, requires_grad=True)
    for given in (values, values.tolist(), tensor, list(tensor), [list(row) for row in tensor]):
        curriculum = Curriculum(None, methods.PLR(score="value_l1"), TASKS, round_size=2)
        ids = curriculum.sample(2, distinct=True).ids
        if given is not values:
            with pytest.raises(DredError, match="values holds a number beyond"):
                curriculum.report(ids, rewards=rewards, values=np.full((2, 2), 1e39))
        curriculum.report(ids, rewards=rewards, values=given)
        states.append(curriculum.state_dict())
    assert np.count_nonzero(curriculum.teacher.buffer.scores) == 2
    assert all(same(states[0], state) for state in states)


def test_staleness_takes_no_more_tries_after_many_draws_with_no_report():
    curriculum, counts = Curriculum(None, "plr", TASKS), []
    curriculum.sample()
    draws = curriculum.teacher.draws
    draws.stream = (counts.append(1) or number for number in draws.stream)
    curriculum.sample(2000)
    early = len(counts)
    curriculum.sample(20_000)
    assert len(counts) - early < 1.2 * 10 * early


def test_levels_of_one_split_are_trained_on_whatever_its_name():
    curriculum = Curriculum(Parameters(BOUNDS), "uniform", Levels.of(ROWS, split="test"))
    assert set(curriculum.sample(200).index) == {0, 1, 2}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"space": Parameters(BOUNDS)}, "did you mean domain"),
        ({"tasks": TASKS}, "did you mean levels"),
        ({"levels": TASKS, "teacher": "plr"}, "did you mean method"),
        ({"levels": TASKS, "feature": "a"}, "did you mean features"),
        ({"levels": TASKS, "distinct": True}, r"help\(dred.Curriculum\)"),
        ({"domain": Parameters}, "is a class"),
        ({"domain": BOUNDS}, "dred.Parameters"),
    ],
)
def test_a_mistaken_argument_is_named(arguments, message):
    with pytest.raises(DredError, match=message):
        Curriculum(**arguments)


def test_a_state_does_not_replace_a_chosen_score():
    state = played(Curriculum(levels=TASKS, method="plr")).state_dict()
    curriculum = Curriculum(levels=TASKS, method="plr", score="value_l1")
    with pytest.raises(DredError, match="another score"):
        curriculum.load_state_dict(state)
    assert curriculum.needs


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"returns": np.ma.array([1, 9], mask=[False, True])}, "NaN"),
        ({"rewards": iter([[1], [0]])}, "needs a list or an array"),
        ({"ids": [[1], [1, 2]]}, "as many in each row"),
        ({"ids": TASKS[:2]}, "not their items"),
    ],
)
def test_a_report_of_the_wrong_things_is_refused(change, message):
    curriculum = Curriculum(levels=TASKS, method="plr")
    with pytest.raises(DredError, match=message):
        curriculum.report(**{"ids": curriculum.sample(2).ids, "returns": [1, 0]} | change)


def test_a_teacher_is_told_what_it_lacks_and_need_give_no_figures():
    class Partial:
        def ask(self, progress):
            return Lesson()

        def draw(self, n):
            return Levels.of(np.full(n, 3))

        def tell(self, episodes):
            self.told = len(episodes)

    with pytest.raises(DredError, match="Partial lacks needs, distribution, state_dict"):
        Curriculum(levels=TASKS, method=Partial())
    Partial.needs = frozenset()
    Partial.distribution = Partial.state_dict = Partial.load_state_dict = None
    curriculum = played(Curriculum(levels=TASKS, method=Partial()))
    assert (curriculum.teacher.told, curriculum.sample().items) == (16, ["task 3"])


@pytest.mark.parametrize("arguments", [{"levels": TASKS}, {"domain": Parameters(BOUNDS)}])
def test_a_sample_of_none_is_empty_and_changes_nothing(arguments):
    curriculum = Curriculum(**arguments)
    before, batch = curriculum.state_dict(), curriculum.sample(0)
    curriculum.report(batch.ids, returns=[])
    assert (batch.items, batch.index.tolist(), batch.info["learn"].tolist()) == ([], [], [])
    assert curriculum.state_dict() == before


def test_a_list_takes_no_generator():
    class Own:
        def generate(self, n, rng, parents=None):
            return ["a new task"] * n

    with pytest.raises(DredError, match="describe the levels as"):
        Curriculum(levels=TASKS, method=methods.Frontier(generator=Own()))


@pytest.mark.parametrize("overrides", [[], ["vae=mixture"]])
def test_steering_is_refused_where_nothing_steers(overrides):
    with pytest.raises(DredError, match="choose vae_dred"):
        Curriculum(Parameters(BOUNDS), "vae_steered", ROWS, steps=99, overrides=overrides)


def test_a_ladder_goes_by_the_order_of_a_categorical():
    grades = pd.Categorical(
        ["medium", "hard", "easy"] * 4, ["easy", "medium", "hard"], ordered=True
    )
    curriculum = Curriculum(levels=pd.DataFrame({"difficulty": grades}), method="ladder")
    seen = []
    for _ in range(3):
        batch = curriculum.sample(128)
        seen.append({item["difficulty"] for item in batch.items})
        curriculum.report(batch.ids, solved=np.ones(128))
    assert seen == [{"easy"}, {"easy", "medium"}, {"easy", "medium", "hard"}]


def test_a_name_and_its_config_build_the_same_teacher():
    for name in methods.BY_NAME.keys() - {"vae_steered", "ladder"}:
        plain, composed = (
            played(Curriculum(Parameters(BOUNDS), name, ROWS, steps=99, overrides=overrides))
            for overrides in ([], ["seed=0"])
        )
        assert plain.state_dict() == composed.state_dict(), name


def test_a_file_that_builds_on_a_method_states_only_its_own_keys(tmp_path):
    (tmp_path / "method").mkdir()
    generator = "{_target_: dred.generators.basic.RandomLevels}"
    (tmp_path / "method/mine.yaml").write_text(f"built_in: vae_dred\ngenerator: {generator}")
    curriculum = Curriculum(Parameters(BOUNDS), "mine", ROWS, steps=999, config_dir=tmp_path)
    assert "random" in played(curriculum, 30).distribution()[0].info["origin"]


def test_a_distribution_can_be_written_in():
    curriculum = Curriculum(levels=[{"difficulty": 1}] * 3, method="ladder")
    curriculum.distribution()[0].data[:] = 0
    assert set(curriculum.sample(50).index) == {0, 1, 2}
