"""The one reader of tables, as tasks and parameters meet it."""

import tempfile
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dred import Curriculum, DredError, Parameters
from dred.data.tables import read_table
from dred.data.task_files import read_tasks
from dred.spaces.columns import Columns
from dred.support.tables import csv_text

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)


@pytest.fixture
def file(tmp_path):
    def write(text, name="table.csv"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return write


def rows_of(path):
    table = read_table(path)
    return [list(table.columns), *table.to_numpy().tolist()]


def drawn(*arguments, **named):
    levels = Curriculum(*arguments, **named).distribution()[0]
    return sorted(zip(levels.index.tolist(), levels.items, strict=True))


@pytest.mark.parametrize(
    "columns",
    [
        {"prompt": ["x = 1; print(x)", "y = 2; print(y)", "z = 3; print(z)"]},
        {"prompt": ["Solve x; then y", "Solve a; then b", "Find c; then d", "Name a bird"]},
        {"prompt": ["Name a bird", "Add", "Say it", "Go on", "then;this", "x;1"]},
        {"id": [0, 1, 2, 3], "word": ["Part", "Some", "Half", "Total"]},
        {"this; then that": ["a", "b", "c;d"]},
        {"prompt": ["ls|wc", "cat|sort", "ps|head"]},
        {"prompt": ["a b", "c d", "e f"], "2024": ["x", "y", "z"]},
        {"prompt": ["a b", "c d"], "2024": [1, 2]},
        {"prompt": ["a b", "c d"], "How hard was it, from easy to very hard? " * 2 + "Say": [1, 2]},
        {"prompt": ["a", "b"], "answer": ["1,2", "3,4"], "sure": ["yes", "no"]},
        {"name": ["min", "max", "mean"], "n": [1, 3, 2]},
        {"prompt": ["Sum these:\n1,2,3\n4,5,6", "'+' adds"], "n": [21, 0]},
        {"prompt": ["x" * 131_072]},
        {"first part": ["x", "1", "3"], "last part": ["y", "2", "4"]},
        {"0": [1.5, 2.5], "1": [2, 3]},
    ],
)
@pytest.mark.parametrize(("name", "separator"), [("t.csv", ","), ("t.tsv", "\t"), ("t.csv", ";")])
def test_what_pandas_wrote_reads_back_the_same(columns, name, separator, tmp_path):
    frame = pd.DataFrame(columns)
    frame.to_csv(tmp_path / name, sep=separator if len(columns) > 1 else ",", index=False)
    assert read_tasks(tmp_path / name) == frame.to_dict("records")


@pytest.mark.parametrize("last", ["1", "x"])
@pytest.mark.parametrize(
    "text",
    [
        "q;n\na;{0}\nb;{0}\n",
        "q|n\na|{0}\nb|{0}\n",
        "q, n\na, {0}\nb, {0}\n",
        "sep=;\nq;n\na;{0}\nb;{0}\n",
        "Tasks\nq,n\na,{0}\nb,{0}\n",
        "My tasks,\n,\nq,n\na,{0}\n,\nb,{0}\n",
        "My tasks;\nq;n\na;{0}\nb;{0}\n",
        'My "best"\nMade today, by me\n\nq,n\na,{0}\nb,{0}\n',
        "My tasks\n\nq\tn\na\t{0}\nb\t{0}\n",
        "\ufeff\r\nq,n\r\na,{0}\r\n\r\nb,{0}",
    ],
)
def test_a_table_as_people_save_it(text, last, file):
    assert rows_of(file(text.format(last))) == [["q", "n"], ["a", last], ["b", last]]


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("My levels\nmass\n1\n2\n", [["mass"], ["1"], ["2"]]),
        ("q,n\na,1\nQ,N\nb,2\n", [["q", "n"], ["a", "1"], ["b", "2"]]),
        ("q,note\na\nb,x\n", [["q", "note"], ["a", ""], ["b", "x"]]),
        ("mass, kg;n;k\n0,5;1,5;1\n", [["mass, kg", "n", "k"], ["0,5", "1,5", "1"]]),
    ],
)
def test_an_irregular_table(text, rows, file):
    assert rows_of(file(text)) == rows


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        ("prompt\nHello, world\nHi, you\n", "t.csv", "line 2 has 2 cells, and the header 1"),
        ("q;n\na;1\nb;2\nc\n", "t.csv", "line 4 has 1 cell"),
        ("q,n\na,b,c\nd,e,f\n", "t.csv", "line 2 has 3 cells"),
        ("My tasks\nq;topic\na;b\n", "t.csv", "line 1 may be a title or the name of the only"),
        ("a;b,c\n1;2,5\n", "t.csv", "may be separated by commas or by ';'"),
        ("0.5,1\n0.7,2\n", "t.csv", "has no header: line 1 holds the number 0.5"),
        ("q,a\nb,c\nq,a\n", "t.csv", "line 3 repeats the header"),
        ('q,n\n"a,1\n', "t.csv", "line 2: a quote is unclosed"),
        pytest.param(f"q\n{'x' * 131_073}", "t.csv", "line 2 .* limit of 131,072 .* JSONL", id="q"),
        ('[{"q": 1}, {"q": 2}]\n', "t.jsonl", "one JSON array"),
        ('[\n  {"q": 1}\n]\n', "t.jsonl", "one JSON array"),
    ],
)
def test_a_doubtful_table_is_refused(text, name, message, file):
    for read in (read_table, read_tasks):
        with pytest.raises(DredError, match=message):
            read(file(text, name))


@pytest.mark.parametrize("index", [[0, 1], [5, 2], ["b", "a"]])
def test_a_parquet_files_named_index_is_its_first_column(index, tmp_path):
    labels = pd.RangeIndex(2) if index == [0, 1] else pd.Index(index)
    pd.DataFrame({"n": [7, 8]}, labels.rename("name")).to_parquet(tmp_path / "t.parquet")
    assert rows_of(tmp_path / "t.parquet") == [["name", "n"], [index[0], 7], [index[1], 8]]


@pytest.mark.parametrize("signs", [["+", "-"], ["+x", "-x"], ["=a", "@b"]])
def test_categories_that_dred_wrote_come_back(signs, file):
    path = file(csv_text(pd.DataFrame({"sign": signs, "n": [1, 2]})))
    items = [(0, {"sign": signs[0], "n": 1}), (1, {"sign": signs[1], "n": 2})]
    assert drawn(Parameters(), "uniform", path) == drawn(levels=path, method="uniform") == items


def test_an_earlier_releases_escaped_signs_come_back(file):
    assert rows_of(file("sign\n'+\n'-\n")) == [["sign"], ["+"], ["-"]]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("n,Split\n1,Train\n2,validation\n4,train\n8,gsm8k_test\n", "t.csv"),
        ("My levels\nn;split\n1;train\n\n2;dev\n4;train\nn;split\n8;TEST\n15;Total\n", "t.csv"),
        (
            '{"n": 1}\n{"n": 2, "extra": {"split": "val"}}\n'
            '{"n": 4}\n{"n": 8, "extra": {"split": "test"}}\n',
            "t.jsonl",
        ),
    ],
)
def test_a_file_has_the_same_rows_and_splits_as_tasks_and_as_parameters(text, name, file):
    path = file(text, name)
    assert Columns(path, ()).splits.tolist() == ["train", "validation", "train", "test"]
    for space in (None, Parameters()):
        assert [(row, item["n"]) for row, item in drawn(space, "uniform", path)] == [(0, 1), (2, 4)]
    assert drawn(Parameters(), "uniform", path)[0] == (0, {"n": 1})


def test_only_parameters_make_values_of_words_and_decimal_commas(file):
    path = file("wind\tmass\nyes\t1,2\nno\t3,4\n", "t.tsv")
    assert drawn(levels=path, method="uniform")[0][1] == {"wind": "yes", "mass": "1,2"}
    assert drawn(Parameters(), "uniform", path)[0][1] == {"wind": True, "mass": 1.2}


PIECES = [*"ab;|,\"\t\n é'=+-", "1,2", "mean", "2024", "yes", "NA", "; "]
texts = st.lists(st.sampled_from(PIECES), max_size=5).map("".join)
words = st.tuples(st.sampled_from("xyz"), texts).map("".join)
names = st.sampled_from(["q", "my prompt", "2024", "a;b", "P(a|b)", "mass, kg", "n" * 80])
numbers = [st.integers(-(2**60), 2**60), st.floats(allow_nan=False, allow_infinity=False)]


@st.composite
def frames(draw, kinds):
    rows = draw(st.integers(1, 6))
    return pd.DataFrame(
        {
            name: draw(st.lists(draw(st.sampled_from(kinds)), min_size=rows, max_size=rows))
            for name in draw(st.lists(names, min_size=1, max_size=3, unique=True))
        }
    )


WRITERS = {
    "plain.csv": lambda frame, path: frame.to_csv(path, index=False),
    "indexed.csv": lambda frame, path: frame.to_csv(path),
    "t.tsv": lambda frame, path: frame.to_csv(path, sep="\t", index=False),
    "t.parquet": lambda frame, path: frame.to_parquet(path),
    "dred.csv": lambda frame, path: path.write_text(csv_text(frame), "utf-8"),
}


def read_back(frame, name, read):
    """None if it is refused."""
    with tempfile.TemporaryDirectory() as folder:
        WRITERS[name](frame, Path(folder, name))
        try:
            return read(Path(folder, name))
        except DredError:
            return None


@pytest.mark.parametrize("name", WRITERS)
@seeded
@given(frames([words, st.booleans(), *numbers]))
def test_a_written_table_reads_back_equal_or_is_refused(name, frame):
    is_doubtful = any(mark in column for column in frame for mark in ";|,")
    if is_doubtful and len(frame.columns) == 1:
        return  # such a header asks for another separator
    found = read_back(frame, name, read_tasks)
    assert repr(found) == repr(frame.to_dict("records")) or (found is None and is_doubtful)


@seeded
@given(st.lists(st.tuples(st.sampled_from(["", "'", "''"]), st.sampled_from("=+-@\t"), words)))
def test_text_that_looks_like_a_formula_comes_back(parts):
    cells = ["=a", *(start + sign + text.replace("'", "") for start, sign, text in parts)]
    assert read_back(pd.DataFrame({"q": cells}), "dred.csv", read_tasks) == [
        {"q": c} for c in cells
    ]


@pytest.mark.parametrize("name", WRITERS)
@settings(seeded, max_examples=30)
@given(frames([st.sampled_from(["+", "-x", "a, b", "é"]), st.booleans(), st.floats(-1e9, 1e9)]))
def test_written_parameters_read_back_equal(name, frame):
    frame = frame.set_axis(["mass", "road type", "2024"][: len(frame.columns)], axis=1)
    found = read_back(frame, name, lambda path: dict(drawn(Parameters(), "uniform", path)))
    rows = frame.to_dict("records")
    assert found == {rows.index(row): row for row in rows}
