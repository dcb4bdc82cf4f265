"""A state that c8b6300 saved opens without the rows that are now held out."""

import json
import runpy

import numpy as np
import pytest
from helpers import ROOT

import dred

FOLDER = ROOT / "tests/stored/v3_splits"
made = runpy.run_path(str(FOLDER / "make.py"))
STORED = json.loads((FOLDER / "curricula.json").read_text())
TRAINED = {
    "labels": [row for row in range(24) if row % 6 in (0, 3, 5)],
    "files": [0, 1, 2, 6, 7, 8],
    "topics": list(range(24)),
}


@pytest.mark.parametrize("name", STORED)
def test_it_keeps_what_it_learned_of_the_other_rows(name, tmp_path):
    then, rows = STORED[name], TRAINED[name.split("-")[1]]
    curriculum = made["curriculum"](name, tmp_path, column="topic")
    curriculum.load_state_dict(then["state"])
    table = curriculum.table().query("index >= 0")
    places = [then["rows"].index(row) for row in rows]
    assert table.index.tolist() == rows
    assert table["visits"].tolist() == [then["visits"][place] for place in places]
    chances = [then["probability"][place] for place in places]
    assert np.corrcoef(table["probability"], chances)[0, 1] > 0.9
    made["drive"](curriculum, 12)
    assert set(curriculum.sample(200).index) <= {*rows, -1}
    made["curriculum"](name, tmp_path, column="topic").load_state_dict(curriculum.state_dict())


def test_a_state_of_rows_that_were_read_otherwise_says_what_to_do():
    with pytest.raises(dred.DredError, match="give the rows that it read"):
        dred.Curriculum(levels=list(range(23))).load_state_dict(STORED["frontier-topics"]["state"])
