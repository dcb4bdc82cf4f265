"""Each container of tasks: what it holds out, and how it is known again."""

import pickle
import random
from collections import UserList, namedtuple
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from dred import Curriculum, DredError
from dred.curriculum.data import Data
from dred.data.migrations import _on_todays_rows
from dred.spaces.task_rows import rows_of
from dred.spaces.tasks import Tasks

datasets = pytest.importorskip("datasets")
Dataset = datasets.Dataset
Row = namedtuple("Row", "n split")


@dataclass
class Task:
    n: int
    split: str = "train"


def nested(rows):
    return [{"n": row["n"], "extra_info": {"index": 0, "split": row["split"]}} for row in rows]


def labelled(rows, inner):
    classes = datasets.ClassLabel(names=sorted({row["split"] for row in rows}))
    if not inner:
        return Dataset.from_list(rows).cast_column("split", classes)
    kinds = {"index": datasets.Value("int64"), "split": classes}
    return Dataset.from_list(nested(rows)).cast_column("extra_info", kinds)


CONTAINERS = {
    "list": list,
    "other sequence": UserList,
    "nested": nested,
    "objects": lambda rows: [Task(**row) for row in rows],
    "named tuples": lambda rows: tuple(Row(**row) for row in rows),
    "series": pd.Series,
    "records": lambda rows: pd.DataFrame(rows).to_records(),
    "upper case": lambda rows: pd.DataFrame(rows).rename(columns=str.upper),
    "categorical": lambda rows: pd.DataFrame(rows).astype({"split": "category"}),
    "index": lambda rows: pd.DataFrame(rows).set_index("split"),
    "nested frame": lambda rows: pd.DataFrame(nested(rows)),
    "nested as text": lambda rows: pd.DataFrame(nested(rows)).astype(str),
    "flattened": lambda rows: pd.json_normalize(nested(rows)),
    "dataset": lambda rows: Dataset.from_list(rows[::-1]).select(range(len(rows))[::-1]),
    "hidden": lambda rows: Dataset.from_list(nested(rows)).with_format("numpy", ["n"]),
    "class label": lambda rows: labelled(rows, inner=False),
    "nested class label": lambda rows: labelled(rows, inner=True),
}
TRAIN, HELD = ["train", "Train", "train_sft"], ["test", "Testing", "dev", "train_holdout", "a_eval"]


@pytest.mark.parametrize("container", CONTAINERS)
@settings(derandomize=True, database=None, deadline=None, max_examples=5)
@given(st.lists(st.sampled_from(TRAIN + HELD), max_size=40))
def test_no_held_out_task_is_drawn(container, labels):
    labels = ["train", *labels, "test"]
    rows = [{"n": n, "split": label} for n, label in enumerate(labels)]
    levels, _ = Curriculum(levels=CONTAINERS[container](rows), method="uniform").distribution()
    assert sorted(levels.index) == [n for n, label in enumerate(labels) if label in TRAIN]


def test_splits_that_have_lost_their_names_are_refused():
    frame = labelled([{"split": "train"}, {"split": "test"}], inner=False).to_pandas()
    with pytest.raises(DredError, match="levels, row 1: split is '1', and should be train"):
        Curriculum(levels=frame)


def train(curriculum, touch=repr):
    for _ in range(5):
        batch = curriculum.sample(16)
        list(map(touch, batch.items))
        curriculum.report(batch.ids, returns=batch.index % 2, lengths=[1] * 16)
    return curriculum


@pytest.mark.parametrize(
    ("make", "touch"),
    [
        (lambda: [{"q": n} for n in range(25)] * 2, lambda item: item.update(completion="x")),
        (lambda: [[{"content": "a"}] for _ in range(50)], lambda chat: chat[0].clear()),
        (lambda: [Task(n) for n in range(50)], lambda task: setattr(task, "n", -1)),
        (lambda: pd.DataFrame({"c": [[n] for n in range(50)]}), lambda row: row["c"].append(0)),
    ],
)
def test_a_trainer_may_write_in_its_items(make, touch):
    curriculum = train(Curriculum(levels=make()), touch)
    copy = pickle.loads(pickle.dumps(curriculum.space))
    assert copy.fingerprint(50) == Tasks().extended(make())[0].fingerprint(50)
    resumed = Curriculum(levels=make())
    resumed.load_state_dict(curriculum.state_dict())
    assert resumed.steps == 80


@pytest.mark.parametrize(
    ("make", "change"),
    [
        (list, random.Random(0).shuffle),
        (list, list.pop),
        (list, lambda tasks: tasks.__setitem__(7, "other")),
        (np.array, np.random.default_rng(0).shuffle),
        (pd.DataFrame, lambda frame: frame.isetitem(0, frame[0].tolist()[::-1])),
    ],
)
def test_tasks_that_move_are_told_of_by_the_time_of_saving(make, change, tmp_path):
    tasks = make([f"q {n}" for n in range(50)])
    curriculum = train(Curriculum(levels=tasks))
    curriculum.save(tmp_path / "state.pt")
    change(tasks)
    with pytest.raises(DredError, match="levels has changed since it was given"):
        curriculum.save(tmp_path / "state.pt")


def test_changes_that_move_no_task_are_allowed():
    rows = [{"q": n, "seen": n % 2} for n in range(50)]
    frame = pd.DataFrame(rows)
    spaces = [Tasks().extended(tasks)[0] for tasks in (rows, frame)]
    rows[3:4], frame["seen"], frame["new"] = [dict(rows[3])], 7, 1
    rows.append({})
    assert spaces[0].fingerprint(50) == spaces[1].fingerprint(50)


def test_a_random_transform_leaves_a_dataset_the_same_tasks():
    rng = random.Random(0)
    prompts = Dataset.from_dict({"q": [f"q {n}" for n in range(50)]})
    reworded = prompts.with_transform(
        lambda rows: {"q": [f"{rng.random()} {q}" for q in rows["q"]]}
    )
    state = train(Curriculum(levels=reworded)).state_dict()
    Curriculum(levels=reworded).load_state_dict(state)
    with pytest.raises(DredError, match="other levels"):
        Curriculum(levels=reworded.shuffle(0)).load_state_dict(state)


def test_the_fingerprints_in_released_states_still_hold():
    rows = [{"q": "é", "n": 1, "chat": [{"content": "a"}]}, {"q": "b", "n": 2, "chat": []}]
    upper = Dataset.from_dict({"q": ["a", "b"]}).with_transform(
        lambda rows: {"q": [text.upper() for text in rows["q"]]}
    )
    pictures = Dataset.from_dict({"image": [Image.new("RGB", (2, 2), c) for c in ("red", "blue")]})
    plain = "f976fe8bad8164616584f046e735e6b683fefffd34bbe9fc87416d0aa058bf3a"
    for tasks, fingerprint in [
        *((make(rows), plain) for make in (list, pd.DataFrame, Dataset.from_list)),
        (upper, "bdf20b1a921a0a6e7400bfe45367353c05b628aa77984b4b75be76c16526e608"),
        (pictures, "4bb3c9dba2347481c1948a883b760c96260ba4462982817fb89d4c568a1363df"),
    ]:
        data, state = Data(None, tasks), {"levels": [2, fingerprint]}
        assert _on_todays_rows(state, data) == {"levels": [2, data.fingerprint(2)]}
        with pytest.raises(DredError, match="give the rows that it read"):
            _on_todays_rows({"levels": [1, fingerprint]}, data)


@pytest.mark.parametrize("form", ["arrow", "pandas", "numpy"])
def test_a_dataset_in_any_format_gives_rows(form):
    dataset = Dataset.from_dict({"q": ["a", "b"], "n": [1, 2]}).with_format(form)
    curriculum = train(Curriculum(levels=dataset))
    batch = curriculum.sample(2, distinct=True)
    assert batch.items == [{"q": "ab"[n], "n": n + 1} for n in batch.index]


@pytest.mark.parametrize(("features", "transform"), [(None, None), (["n"], None), (["n"], dict)])
def test_only_the_pictures_that_are_asked_for_are_decoded(features, transform, monkeypatch):
    pictures = [Image.new("RGB", (2, 2), (n, 0, 0)) for n in range(40)]
    dataset = Dataset.from_dict({"n": range(40), "image": pictures})
    dataset = dataset.with_transform(transform) if transform else dataset
    decoded, decode = [], datasets.Image.decode_example
    monkeypatch.setattr(
        datasets.Image, "decode_example", lambda *a, **k: decoded.append(1) or decode(*a, **k)
    )
    curriculum = Curriculum(levels=dataset, features=features)
    curriculum.add(dataset)
    batch = curriculum.sample(1)
    curriculum.state_dict()
    assert batch.items[0]["image"].getpixel((0, 0)) == (batch.index[0] % 40, 0, 0)
    assert len(decoded) == 1


@pytest.mark.parametrize("rows", [[], [2, 3, 4], [0, 1, 2, 3, 4, 5], [4, 1, 1], [1, 3, 2, 4]])
@pytest.mark.parametrize("shuffled", [False, True])
def test_a_datasets_rows_are_read_as_arrow_reads_them(rows, shuffled):
    tasks = [
        {
            "id": 2**62 + n,
            "prompt": [{"role": "user", "content": f"é\n{k}"} for k in range(n % 3)],
            "tests": [[n, None], []] if n % 2 else None,
            "about": {"score": n / 3, "note": "x" if n else None, "hard": n > 2},
        }
        for n in range(6)
    ]
    dataset = datasets.concatenate_datasets(list(map(Dataset.from_list, (tasks[:3], tasks[3:]))))
    dataset = dataset.shuffle(seed=0) if shuffled else dataset
    expected = dataset.with_format("arrow")[rows].to_pylist()
    assert repr(rows_of(dataset).as_given(rows)) == repr(expected)
