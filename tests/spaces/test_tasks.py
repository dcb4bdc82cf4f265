"""Lists, tables and files of tasks."""

import json
import re
from decimal import Decimal
from uuid import SafeUUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch
from PIL import Image

from dred import Curriculum, DredError, Parameters
from dred.core.levels import Levels
from dred.curriculum.rounds import OWN
from dred.spaces.features import Features
from dred.spaces.tasks import Tasks
from dred.spaces.text import text_features


def items_of(levels):
    return Curriculum(levels=levels, method="uniform").distribution()[0].items


@pytest.fixture
def file(tmp_path):
    def write(text, name="tasks.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("text", "items"),
    [
        ('q,n\r\n"a, ""b""\nc ",1\r\n', [{"q": 'a, "b"\nc ', "n": 1}]),
        ("\ufeffq;w\nCafé;0,5\n\n;\nb;1,250\n", [{"q": "Café", "w": 0.5}, {"q": "b", "w": 1.25}]),
        ("q\tw\na\t1.250\n", [{"q": "a", "w": 1.25}]),
        ('n, q\n1, "a, b"\n', [{"n": 1, "q": "a, b"}]),
        ("n,q\n1, indented\n", [{"n": 1, "q": " indented"}]),
        ("code,ok\n007,TRUE\n008,\n", [{"code": "007", "ok": True}, {"code": "008", "ok": None}]),
        ("q\nNA\nnull\n", [{"q": "NA"}, {"q": "null"}]),
        ("n\n9007199254740993\n0.5\n2\n", [{"n": 2**53 + 1}, {"n": 0.5}, {"n": 2.0}]),
        (",level,self\n0,easy,1\n", [{"level": "easy", "self": 1}]),
        ("q,SPLIT\na,train\nb, Test.\nc,test_hard\nd,held-out\n", [{"q": "a", "SPLIT": "train"}]),
    ],
)
def test_a_csv_file_is_read_as_meant(text, items, file, capsys):
    assert repr(items_of(file(text))) == repr(items)
    assert "warning" not in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "cells", "message"),
    [
        ("n;w\n5;0,5\n1.200;2\n", ["5", "1.200"], "line 3: n is '1.200'"),
        ("n;w\n5;1\n1,200;2\n", ["5", "1,200"], "line 3: n is '1,200'"),
        ("n\n1\nn/a\n2\n", ["1", "n/a", "2"], "line 3: n is 'n/a'"),
        ("n\n1\n1e999\n", ["1", "1e999"], "line 3: n is '1e999'"),
    ],
)
def test_what_is_in_doubt_is_kept_and_told(text, cells, message, file, capsys):
    assert [item["n"] for item in items_of(file(text))] == cells
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "name", "encoding", "message"),
    [
        ("q,n\nCafé,1\n", "t.csv", "cp1252", "line 2: not valid UTF-8"),
        ("q,n\na,1\nb,2\nc, d,3\n", "t.csv", "utf-8", "line 4 has 3 cells"),
        ("q,q\na,b\n", "t.csv", "utf-8", "two columns called q"),
        ("q,n\n", "t.csv", "utf-8", "levels is empty"),
        ('{"q": 1}\n{"q":\n', "t.jsonl", "utf-8", "line 2 is not JSON"),
        ("q\n", "t.xlsx", "utf-8", "not a CSV, JSONL or Parquet file"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused(text, name, encoding, message, file):
    with pytest.raises(DredError, match=message):
        items_of(file(text, name, encoding))


def test_a_split_that_only_some_rows_have_counts(file):
    rows = [{"q": "a\u2028b", "n": 2**64}, {"q": "c", "split": "test"}, {"q": None}]
    path = file("\n".join(json.dumps(row, ensure_ascii=False) for row in rows), "t.jsonl")
    assert items_of(path) == items_of(rows) == rows[::2]


def test_a_frame_keeps_its_named_index_and_its_whole_numbers(tmp_path):
    rows = [{"name": "b", "n": 2**53 + 1, "w": 0.5}, {"name": "a", "n": 2**53, "w": 1.5}]
    frame = pd.DataFrame(rows).set_index("name")
    frame.to_parquet(tmp_path / "t.parquet")
    assert items_of(frame) == items_of(tmp_path / "t.parquet") == rows


def test_equal_items_stay_separate_and_uncopied():
    tasks = [same := ["a"], same, ["b"]]
    batch = Curriculum(levels=tasks, method="plr").sample(3, distinct=True)
    assert sorted(batch.index) == [0, 1, 2]
    assert all(item is tasks[place] for item, place in zip(batch.items, batch.index, strict=True))


@pytest.mark.parametrize(
    ("tasks", "means"),
    [
        (pd.DataFrame({"c": pd.array(["a", None] * 2, "string")}), {"c=a": 0.5}),
        (pd.DataFrame({"c": pd.Categorical(["a", None] * 2)}), {"c=a": 0.5}),
        (pd.DataFrame({"on": pd.array([True, None, False, True], "boolean")}), {"on": 2 / 3}),
        ([Decimal(1), Decimal(2), Decimal(6), Decimal("NaN")], {"value": 3}),
        ([SafeUUID.safe] * 3 + [SafeUUID.unsafe], {"value=safe": 0.75, "value=unsafe": 0.25}),
        ([pd.Series, pd.Index] * 2, {"value=Series": 0.5, "value=Index": 0.5}),
        ([{"picture": Image.new("RGB", (2, 2)), "n": n} for n in range(4)], {"n": 1.5}),
        ([torch.ones(1, requires_grad=True) * n for n in range(4)], {"size": 1, "0": 1.5}),
        ([[{"content": "a"}, "b"]] * 4, {"value=a b": 1}),
    ],
)
def test_tasks_of_any_kind_have_features(tasks, means):
    curriculum = Curriculum(levels=tasks, method="uniform")
    curriculum.sample(4, distinct=True)
    features = curriculum.history.iloc[0].drop(list(OWN))
    assert features.to_dict() == pytest.approx(means)


@pytest.mark.parametrize("letters", ["ab", "é\ud800😀"])
def test_text_features_equal_a_plain_count(letters, rng):
    signs = [*letters, *"07 \n+(,\0"]
    texts = ["".join(signs[i] for i in rng.integers(len(signs), size=n)) for n in (0, 9, 2000, 70)]
    found = pd.DataFrame(text_features(texts))
    for text, (_, row) in zip(texts, found.iterrows(), strict=True):
        tail = text[-1024:].encode(errors="replace")
        words, numbers = re.findall(rb"[a-z\x80-\xff]+", tail), re.findall(rb"\d+", tail)
        assert (row["characters"], row["operators"]) == (len(text), tail.count(b"+"))
        assert row["words"] == row.filter(like="#").sum() == len(words)
        assert row["longest_number"] == max(map(len, numbers), default=0)


@pytest.mark.parametrize(
    ("last", "is_summary"),
    [("Total,8", True), ("Average:,2.67", True), ("mean,4", False), ("d,8", False)],
)
def test_a_row_that_sums_up_the_others_is_no_task(last, is_summary, file, capsys):
    path = file(f"q,n\na,1\nb,2\nc,5\n{last}\n")
    assert len(items_of(path)) == 4 - is_summary
    assert ("line 5 sums up" in capsys.readouterr().err) == is_summary
    Curriculum(Parameters(), "uniform", path)
    assert capsys.readouterr().err.count("sums up") == is_summary


def test_a_trainer_may_write_in_the_rows_of_a_file(file):
    path = file('{"chat": [{"content": "hi"}]}\n', "tasks.jsonl")
    curriculum = Curriculum(levels=path, method="uniform")
    curriculum.sample().items[0]["chat"].append({"content": "hello"})
    assert curriculum.sample().items == [{"chat": [{"content": "hi"}]}]
    Curriculum(levels=path, method="uniform").load_state_dict(curriculum.state_dict())


@pytest.mark.parametrize("given", [pd.Index, np.array, set, tuple])
def test_features_are_named_in_any_collection(given):
    frame = pd.DataFrame({"a": [1, 2], "b": [3, 4], "c": [5, 6]})
    curriculum = Curriculum(levels=frame, method="uniform", features=given(["b", "c"]))
    assert list(curriculum.features(curriculum.sample())) == ["b", "c"]


def test_what_has_no_tasks_by_position_is_refused():
    with pytest.raises(DredError, match="to_pandas"):
        items_of(pa.table({"a": [1, 2], "b": [3, 4]}))
    with pytest.raises(DredError, match="no positions"):
        items_of(np.array(3))
    longer = Curriculum(levels=range(9), method="uniform").teacher
    with pytest.raises(DredError, match="no task 8 among 2"):
        assert Curriculum(levels=["a", "b"], method=longer).distribution()[0].items


def test_extending_tasks_and_their_features_leaves_them_as_they_were():
    tasks, first = Tasks().extended(["a", "b"])
    features = Features(tasks, np.array([1.0, 2.0]), first)
    more, added = tasks.extended(["c"])
    levels = Levels.concatenate([first, added])
    grown = features.extended(more, levels, [3.0])
    assert (len(tasks), more.items(levels)) == (2, ["a", "b", "c"])
    assert grown(levels)["feature 0"].tolist() == [1, 2, 3]
    assert features.identity(3) == grown.identity(2) != grown.identity(3)


def test_other_features_have_another_identity():
    tasks, levels = Tasks().extended([{"a": 1, "b": 2}])
    chosen = [None, ["a"], ["a", "b"], len, np.ones(1), np.zeros(1), pd.DataFrame({"c": ["x"]})]
    assert len({json.dumps(Features(tasks, c, levels).identity(1)) for c in chosen}) == len(chosen)
