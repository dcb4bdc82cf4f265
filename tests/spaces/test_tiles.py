"""A tile game's level space: what it counts, its edits, and `valid`."""

import json
import pickle

import numpy as np
import pytest
from helpers import ROOT

import dred
from dred import DredError, Tiles
from examples.sokoban import solvable

ROOMS = ROOT / "examples/data/sokoban.txt"
XSB = [
    ["  ####", "###  #", "#@$ .#", "#  ###", "####"],
    ["#####", "#+$ ##", "# *  #", "######"],
    [" #####", "##@  #", "# $$ ##", "#.. * #", "#######"],
    ["######", "#+$$.#", "#    #", "#   ##", "#####"],
    ["#####", "#@$.#", "# * #", "# * #", "#   #", "#####"],
    ["   ####", "####  #", "#@ $ .#", "#  $ .#", "# $  .#", "#######"],
    ["######", "#@ $.#", "#    #", "######"],
    ["########", "#@ $  .#", "########"],
]


def count(rows, tiles):
    return sum(map("".join(rows).count, tiles))


def made(space, rng, n=200):
    parents = space.adopted[np.arange(n) % len(space.adopted)]
    batches = [space.random_levels(n, rng), space.simple_levels(n, rng)]
    batches += [space.mutate(parents, edits, rng) for edits in (1, 5, 20)]
    return [space.items(batch) for batch in batches]


def test_it_counts_the_roles():
    assert repr(Tiles().adopt(ROOMS)) == (
        "<Tiles: 64 levels; floor ' ', other terrain '#', counted '$.@', frame '#'>"
    )
    assert set(map(chr, Tiles().adopt(XSB).census.counted)) == set("@+$.")


def test_numbers_that_match_are_found_among_common_tiles(rng):
    def level(pairs):
        cells = list("a" * pairs + "b" * pairs + "#" * rng.integers(20, 40))
        return np.reshape(rng.permutation(cells + ["."] * (200 - len(cells))), (10, 20))

    census = Tiles().adopt([level(pairs) for pairs in rng.integers(20, 30, 30)]).census
    assert (census.counted, census.floor) == ((ord("a"), ord("b")), ord("."))


def test_new_levels_keep_tied_numbers_and_stay_shut_in(rng, capsys):
    space = Tiles().adopt(XSB)
    for levels in [*made(space, rng), dred.sample(domain=space, levels=XSB, n=200).items]:
        assert len(set(map(tuple, levels))) > len(XSB)
        for rows in levels:
            assert count(rows, "@+") == 1
            assert count(rows, "$*") == count(rows, ".*+") > 0
            rim = rows[0] + rows[-1] + "".join(row.strip()[0] + row.strip()[-1] for row in rows)
            assert set(rim) <= set("# ")
    assert "of the model's levels are copies" in capsys.readouterr().err


def test_a_stray_piece_or_an_entrance_does_not_open_the_walls(rng):
    space = Tiles().adopt([*XSB, ["#####", "#@$.# *", "#####"]])
    for rows in space.items(space.random_levels(100, rng)):
        assert set(rows[0] + rows[-1]) <= set("# ")
    mazes = [["#" * n + "S" + "#" * (7 - n), "#....G.#", "#..#...#", "#" * 8] for n in (1, 4, 6)]
    space = Tiles().adopt(mazes)
    assert {rows[-1] for rows in space.items(space.random_levels(20, rng))} == {"#" * 8}


def test_a_space_follows_the_levels_that_it_is_given_last():
    space, lakes = Tiles().adopt(ROOMS), Tiles().parse("SFF\nFHG\n\nSHF\nFFG")
    assert dred.sample(domain=space, levels=lakes, generator="random", n=3).shape == (2, 3)
    assert dred.Curriculum(space, "dr", lakes).sample(3).shape == (2, 3)


def test_an_edit_changes_one_cell_or_moves_one_piece(rng):
    space = Tiles().adopt(ROOMS)
    changed = (space.mutate(space.adopted, 1, rng).data != space.adopted.data).sum((1, 2))
    assert set(changed) == {1, 2}


def test_features_are_counts_and_steps():
    space = Tiles().adopt(ROOMS)
    level = space.parse("######\n#@#$ #\n#   .#\n#$#. #\n######")
    features = {name: column[0] for name, column in space.features(level).items()}
    assert (features["height"], features["width"], features["count '$'"]) == (5, 6, 2)
    assert features["steps '$' to '@'"] == (4 + 2) / 2
    assert features["steps '$' to '.'"] == (2 + 4) / 2


def test_valid_filters_all_that_is_made(rng):
    unfiltered, filtered = (made(Tiles(v).adopt(ROOMS), rng, 40) for v in (None, solvable))
    known = Tiles().items(Tiles().read_levels(ROOMS))
    for raw, kept in zip(unfiltered, filtered, strict=True):
        assert not all(map(solvable, raw))
        assert all(map(solvable, kept))
        assert sum(rows in known for rows in kept) <= 4  # an edit may fail, and leave its parent


def test_a_valid_that_rejects_all_is_reported_and_costs_little(capsys):
    known, calls = Tiles().items(Tiles().read_levels(ROOMS)), []
    space = Tiles(lambda rows: calls.append(rows) or rows in known)
    curriculum = dred.Curriculum(space, "dr", ROOMS)
    assert all(curriculum.sample(1).items[0] in known for _ in range(100))
    assert len(calls) < 1200
    assert capsys.readouterr().err.count("`valid` accepts 0 of 1,000 random levels") == 1
    with pytest.raises(DredError, match="accepts 0 of 1,000 random levels"):
        dred.sample(domain=space, levels=ROOMS, generator="random", n=5)


def test_a_valid_that_raises(capsys, rng):
    with pytest.raises(DredError, match=r"raised KeyError .* on the level \['########'"):
        dred.Curriculum(Tiles(lambda rows: {}[0]), "vae_dred", ROOMS, steps=10)
    space = Tiles(lambda rows: 1 / solvable(rows)).adopt(ROOMS)
    assert all(map(solvable, space.items(space.random_levels(20, rng))))
    assert capsys.readouterr().err.count("`valid` raised ZeroDivisionError") == 1


def test_a_valid_that_forgets_to_answer_is_noticed(capsys, rng):
    Tiles(lambda rows: None).adopt(ROOMS).random_levels(1, rng)
    assert "rejects 16 of 16 of your own levels" in capsys.readouterr().err


def test_levels_are_turned_only_if_that_is_sound():
    levels = [["ab", "cd"], ["efg", "hij"]]
    with pytest.raises(DredError, match=r"symmetries=True"):
        dred.sample(domain=Tiles(), levels=levels, generator="symmetries", n=1)
    turned = dred.sample(
        domain=Tiles(symmetries=True), levels=levels, generator="symmetries", n=300
    )
    assert {"/".join(rows) for rows in turned.items} == {
        *("ab/cd", "ba/dc", "cd/ab", "dc/ba", "ac/bd", "ca/db", "bd/ac", "db/ca"),
        *("efg/hij", "gfe/jih", "hij/efg", "jih/gfe"),
    }


@pytest.mark.parametrize("method", ["frontier", "vae_dred", "el_dred", "accel", "sfl"])
def test_a_curriculum_resumes_exactly_on_mixed_sizes(method):
    def go_on(curriculum, rounds):
        seen = []
        for _ in range(rounds):
            batch = curriculum.sample(16)
            curriculum.report(batch.ids, returns=batch.ids % 3 > 0, lengths=np.full(16, 5))
            seen += batch.items
        return seen

    first, second = (dred.Curriculum(Tiles(solvable), method, XSB, steps=4000) for _ in range(2))
    go_on(first, 25)
    second.load_state_dict(json.loads(json.dumps(first.state_dict())))
    third = pickle.loads(pickle.dumps(first))
    later = go_on(first, 25)
    assert later == go_on(second, 25) == go_on(third, 25)
    new = [rows for rows in later if [row.rstrip() for row in rows] not in XSB]
    assert new
    assert all(map(solvable, new))


def test_levels_of_a_curriculum_serve_another(tmp_path):
    levels = dred.sample(domain=Tiles(), levels=XSB, generator="edit", n=9, out=tmp_path / "a.xsb")
    assert Tiles().items(Tiles().read_levels(tmp_path / "a.xsb")) == levels.items
    assert len(dred.Curriculum(Tiles(), "accel", levels).sample(3).items) == 3
    with pytest.raises(DredError, match="made from your own"):
        dred.Curriculum(Tiles(), "dr")
