"""Whatever slip is made in a file, it is read whole or refused."""

import re
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from dred import Boids, CaveEscape, DredError, FrozenLake, GymDomain
from dred.domains.frozen_lake.tasks import read_tasks

seeded = settings(derandomize=True, deadline=None, max_examples=200, database=None)
seeds = st.integers(0, 2**32)
# No slip is a comment's opening mark, since what follows one is meant to be dropped.
slips = st.tuples(
    st.floats(0, 1, exclude_max=True), st.sampled_from([*"K0 ,.\"'[](=x\t", "", "é"]), st.booleans()
)
POLES = GymDomain("CartPole-v1", {"length": (0, 2), "gravity": (0, 20)})


def slipped(text, slip):
    """One character other than a line's end replaced, dropped, or with another put before it."""
    places = [found.start() for found in re.finditer(".", text)]
    place, character, replaces = places[int(slip[0] * len(places))], *slip[1:]
    return text[:place] + character + text[place + replaces :]


def sizes(levels):
    return np.count_nonzero(levels.data, (1, 2)).tolist()


@seeded
@given(seeds, slips, st.sampled_from(["", " ", ",", "\t"]))
def test_caves(seed, slip, separator):
    domain = CaveEscape(shape=(5, 6))
    levels = domain.random_levels(2, np.random.default_rng(seed))
    text = "; a title\n" + "\n".join(map(separator.join, domain.format(levels).split("\n")))
    assert np.array_equal(domain.parse(text).ids, levels.ids)
    with suppress(DredError):
        assert sizes(domain.parse(slipped(text, slip))) == [30, 30]


FORMS = [
    "\n".join,
    lambda rows: "\n".join(map(" ".join, rows)),
    lambda rows: f"desc = {tuple(rows)}  # mine",
    lambda rows: str(rows).replace(", ", ",\n  "),
    lambda rows: str([list(row) for row in rows]),
]


@settings(seeded, max_examples=1000)
@given(seeds, slips, st.lists(st.sampled_from(FORMS), min_size=3, max_size=3))
def test_lakes(seed, slip, forms):
    domain = FrozenLake(shape=(3, 3))
    levels = domain.random_levels(3, np.random.default_rng(seed))
    text = "\n\n".join(form(domain.format(levels[row]).split()) for row, form in enumerate(forms))
    assert np.array_equal(domain.parse(text).ids, levels.ids)
    with suppress(DredError):
        assert sizes(domain.parse(slipped(text, slip))) == [9, 9, 9]


@seeded
@given(seeds, slips)
def test_boids(seed, slip):
    domain = Boids()
    text = domain.format(domain.random_levels(3, np.random.default_rng(seed)))
    with suppress(DredError):
        assert len(domain.parse(slipped(text, slip))) == 3


def table(text):
    folder = tempfile.TemporaryDirectory()
    Path(folder.name, "t.csv").write_text(text, "utf-8")
    return folder, Path(folder.name, "t.csv")


@seeded
@given(st.lists(slips, min_size=1, max_size=2), st.sampled_from(",;\t"))
def test_task_tables(several, separator):
    text = "seed,size,p,note\n1,4,0.8,a\n22,3,0.7,b\n3,4,0.9,c\n".replace(",", separator)
    for slip in several:
        text = slipped(text, slip)
    folder, path = table(text)
    with folder, suppress(DredError):
        assert len(read_tasks(path, 8)) == 3


@seeded
@given(st.lists(slips, min_size=1, max_size=2), st.sampled_from(",;\t"))
def test_parameter_tables(several, separator):
    text = "length,gravity,note\n0.5,9.8,a\n1.5,9,b\n0.25,10.1,c\n".replace(",", separator)
    for slip in several:
        text = slipped(text, slip)
    folder, path = table(text)
    with folder, suppress(DredError):
        assert len(POLES.read_levels(path)) == 3
