"""Tile levels in the files that people have."""

import numpy as np
import pytest

import dred
from dred import DredError, Tiles

A = ["#####", "#@$.#", "#   #", "#####"]
B = ["######", "#. $@#", "######"]
XSB = ["  ####", "###  #", "#@$ .#", "#  ###", "####"]
LAKES = [["SFF", "FHF", "FFG"], ["SHF", "FFF", "HFG"]]


def text(levels, before="", after=""):
    return "\n".join(
        before.format(n) + "".join(f"{row}\n" for row in rows) + after
        for n, rows in enumerate(levels)
    )


def read(tmp_path, content, name="levels.txt"):
    path = tmp_path / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    space = Tiles().adopt(path)
    return space, space.items(space.adopted)


@pytest.mark.parametrize(
    "content",
    [
        text([A, B]),
        text([A, B], "; {}\n"),
        text([A, B], "; level {}\n").replace("\n\n", "\n"),
        text([A, B], ";{}\n\n"),
        text([A, B], "Level {}\n").replace("\n\n", "\n"),
        *(
            text([A, B], f"{title}\n")
            for title in ("{}", "Intro", "; 1\n'Duh!'", "EASY", "1-{}", "--- {} ---", "# {}", "{}.")
        ),
        "# = wall\n$ = box\n@ = player\n\n" + text([A, B]),
        text([A, B]).replace("\n\n", "\n---\n"),
        text([A, B], "```\n", "```\n"),
        text([[f'"{row}",' for row in rows] for rows in (A, B)]),
        text([A, B]).replace("#@$.#", "#@$.#  <- too hard?"),
        text([A, B], "ID: {}\nAuthor:Bob\n", "\nrRdlU\n"),
        "::::\n\nhttps://example.org/a\nmade for the tests\nand free to use\n\n" + text([A, B]),
        text([A, B], "# room number {}\n"),
        text([A, B], after="Title: a ; b\nAuthor: me\nComment:\n# @ #\n\nhard\nComment-End:\n"),
        "My Sokoban levels\n\n\n" + text([A, B]) + "\n\n",
        text([A, B]).replace("\n\n", "\n  \n"),
        text([A, B]).replace("#@$.#", "#@$.# ; the start"),
        text([A, B], "Level {}\n", "\nSolution\ndrulrdlurdlu\nrdlurdlurdlu\nrR\n"),
        text([A, B], after="Solution (12 moves)\n3r2(dL)uu\n"),
        "::::::::::::\n:: my set ::\n::::::::::::\n\n" + text([A, B], ":: {}\n"),
        text([A, B], "// {}\n"),
        text([A, B]).replace("\n", " \n"),
        text([A, B]).replace("\n", "\t\n"),
        text([A, B]).replace("#@$.#", "#@$.#  "),
        text([map(",".join, rows) for rows in (A, B)]).replace("\n", " \n"),
        "".join(f"{','.join(row):,<11}\n" for row in [*A, "", *B]),  # as a spreadsheet fills it
        "\ufeff" + text([A, B]).replace("\n", "\r\n"),
        text([A, B]).encode("utf-16"),
        *(text([map(between.join, rows) for rows in (A, B)]) for between in ",;\t|"),
    ],
)
def test_files_as_people_save_them_read_alike(tmp_path, content):
    assert read(tmp_path, content)[1] == [A, B]


@pytest.mark.parametrize("row", ["{} ", "  {}", "{}\t"])
def test_spaces_around_rows_are_no_tile(tmp_path, row):
    assert read(tmp_path, text([map(row.format, rows) for rows in LAKES]))[1] == LAKES
    assert read(tmp_path, text([map(" ".join, rows) for rows in LAKES]))[1] == LAKES


def test_a_line_of_spaces_is_blank_where_no_row_has_any(tmp_path):
    assert read(tmp_path, text(LAKES).replace("\n\n", "\n   \n") + "   \n")[1] == LAKES


@pytest.mark.parametrize("characters", ["aA", "abcde", "01", "# ", ";.", "█·√", "🌲🌊.", "'/ab"])
def test_any_characters_come_back(tmp_path, characters, rng):
    levels = [["".join(row) for row in rng.choice(list(characters), (4, 6))] for _ in range(30)]
    space, items = read(tmp_path, text(levels))
    assert items == levels
    assert space.format(space.adopted) == text(levels)


@pytest.mark.parametrize(
    "levels",
    [
        [[";..#", "....", ".@.."], ["....", ";...", "..@."]],
        [["#####", "# ;a#", "sss: ", "#####"]],
        [["111", "10211", "1003111", "111111"]],
        [["  xxxx", "xxx  xxx", "x @ $ .xx", "xxxxxxxxx"]],
        [["XXXX", ".@..", "....", "===="], ["##E#", "#..#", "#.@#", "####"]],
        [["S..G"], ["G.S."]],
        [["....G.......", "..bbbb#..E..", ".M....#.....", "BBBBBBBBBBBB"]],
        [["CEILING", ".@.....", ".......", "qwertyu"]],
        [["......", ".@..$#", "DDDDDD", "LLLLLL"]],
        [["::::", ".@..", "////"]],
        [["      G", "  M  ##", " ###", "BBBBBBBBBB"]],
    ],
)
def test_rows_that_look_like_text_are_kept(tmp_path, levels):
    filled = [[row.ljust(max(map(len, rows))) for row in rows] for rows in levels]
    assert read(tmp_path, text(levels))[1] == filled


@pytest.mark.parametrize("title", ["Level {}", "ID: 00{}", "100000{}", "Warming"])
def test_a_title_may_be_as_wide_as_its_level(tmp_path, title):
    levels = [["#######", "#@ $ .#", "#######"], A]
    assert read(tmp_path, text(levels, f"{title}\n"))[1] == levels


@pytest.mark.parametrize("seed", range(4))
def test_what_dred_writes_reads_back_equal_or_is_refused(tmp_path, seed):
    rng, pool, refused = np.random.default_rng(seed), list("#.@$   ;;::/,|-=`'\"017abLlurdé█"), 0
    sources = [text([A, B]), text([XSB], "; {}\n"), "1,0,1\n0,2,1\n", "S F F\nF H G\n", MAPS]
    spaces = [read(tmp_path, source)[0] for source in sources]
    for _ in range(150):
        tiles = rng.choice(pool, rng.integers(2, 7))
        levels = []
        for _ in range(rng.integers(1, 4)):
            grid = rng.choice(tiles, rng.integers(2, 9, 2))
            grid[rng.choice([0, -1])] = rng.choice(pool, rng.choice([1, grid.shape[1]]))
            levels.append(list(map("".join, grid)))
        try:
            written = spaces[rng.integers(len(spaces))].format(Tiles().read_levels(levels))
        except DredError as error:
            refused += "would not read back" in str(error) or 150
        else:
            assert read(tmp_path, written)[1] == levels
    assert refused < 30


@pytest.mark.parametrize("seed", range(4))
def test_a_row_as_wide_as_its_level_is_a_row(tmp_path, seed):
    rng, edges = np.random.default_rng(seed), list("ABCXYZabcxyz0189=-~^[]")
    for _ in range(100):
        grids = [rng.choice(list(".#@$ME"), rng.integers(3, 12, 2)) for _ in range(seed + 1)]
        for grid in grids:
            for row in (0, -1):
                grid[row] = rng.choice(rng.choice(edges, rng.integers(1, 4)), grid.shape[1])
        levels = [list(map("".join, grid)) for grid in grids]
        assert read(tmp_path, text(levels, rng.choice(["", "; {}\n", "Level {}\n"])))[1] == levels


MAPS = "type octile\nheight 2\nwidth 3\nmap\n.@T\n..@\n"


@pytest.mark.parametrize(
    "content",
    [
        text([A, B], "; {}\n"),
        text([XSB, A]),
        MAPS,
        f"{MAPS}\n{MAPS}",
        "1,0,1\n0,2,1\n",
        "1, 0\n0, 2\n",
    ],
)
def test_levels_are_written_in_the_form_that_they_came_in(tmp_path, content):
    space, _ = read(tmp_path, content)
    assert space.format(space.adopted) == content


def test_ragged_rows_are_filled_and_a_lost_cell_is_noticed(tmp_path, capsys):
    assert read(tmp_path, text([XSB]))[1] == [[*XSB[:4], "####  "]]
    assert not capsys.readouterr().err
    read(tmp_path, text(LAKES).replace("HFG", "HG"))
    assert "line 5: this level's rows differ in length" in capsys.readouterr().err


def test_a_level_has_one_id_whatever_it_is_read_with(tmp_path):
    space, _ = read(tmp_path, text([A, B], "; {}\n"))
    assert space.adopted.info["line"].tolist() == [2, 8]
    for given in ([A], ["\n".join(A)], [np.array(list(map(list, A)))]):
        assert Tiles().read_levels(given).ids[0] == space.adopted.ids[0]


def test_a_folder_holds_its_test_files_out(tmp_path):
    for name, content in {"a.map": MAPS, "b.XSB": text([A]), "my_valid.txt": text([B])}.items():
        (tmp_path / name).write_text(content)
    (tmp_path / "README.txt").write_text("Some levels.")
    curriculum = dred.Curriculum(Tiles(), "uniform", tmp_path)
    assert set(map(tuple, curriculum.sample(40).items)) == {(".@T", "..@"), tuple(A)}


@pytest.mark.parametrize(
    "name", ["testing", "testset", "TestLevels", "eval", "dev", "heldout", "train_holdout"]
)
def test_a_held_out_file_is_not_trained_on(tmp_path, name):
    files = {tmp_path / f"{name}.txt": B, tmp_path / "latest.txt": A}
    for file, rows in files.items():
        file.write_text(text([rows]))
    for given in (tmp_path, list(files), list(map(str, files))):
        assert dred.Curriculum(Tiles(), "uniform", given).distribution()[0].items == [A]


def test_a_list_of_files_may_have_a_folder_for_each_split(tmp_path):
    for split, rows in {"train": A, "test": B}.items():
        (tmp_path / split).mkdir()
        (tmp_path / split / "000.txt").write_text(text([rows]))
    files = list(tmp_path.glob("*/*.txt"))
    assert dred.Curriculum(Tiles(), "uniform", files).distribution()[0].items == [A]


def test_a_file_whose_name_says_both_splits_is_refused(tmp_path):
    (tmp_path / "train_and_test.txt").write_text(text([A, B]))
    with pytest.raises(DredError, match="may be for training or held out"):
        Tiles().read_levels(tmp_path)


@pytest.mark.parametrize("files", [1, 4])
def test_too_many_levels_are_refused_before_any_is_read(tmp_path, monkeypatch, files):
    monkeypatch.setattr("dred.data.tile_levels.MOST_CELLS", 100 * files - 1)
    for number in range(files):  # reading would find another fault first
        (tmp_path / f"{number}.txt").write_text(text([["#\x07###", *A[1:]]] * 5))
    with pytest.raises(DredError, match=f"past the limit of {100 * files - 1} cells"):
        Tiles().read_levels(tmp_path)


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("; only a title\n", "a.txt", "holds no levels"),
        (MAPS.replace("..@\n", ""), "a.map", "line 5: this map is not 2 rows of 3 cells"),
        (MAPS + "...\n", "a.map", "this map is not 2 rows"),
        ("type octile\nwidth 1\nheight 1\nmap\n.", "a.map", "type, height, width and map"),
        ("10 2 3\n1 1 12\n", "a.txt", "one character for each cell"),
        ("#" * 2049, "a.txt", "past the limit of 2,048 a side"),
        ("###\n#\t@.#\n", "a.txt", r"line 1: this level has the control character '\\t'"),
        ("10,2\n3,11\n", "a.csv", "one character for each cell"),
        ("; 1\n7#\n#@$2-.#\n#5-#\n7#\n", "a.xsb", "line 2: '7#' is run-length encoded"),
        ("#######\n#@$2-.#\n#5-#\n#######\n", "a.xsb", "line 2: .* is run-length encoded"),
        ("7#\n#@$  .#\n7#\n", "a.txt", "line 1: '7#' is run-length encoded"),
        ("; 1\n7#|#@$2-.#|#5-#|7#\n", "a.sok", "line 2: .* is run-length encoded"),
        ("#####|#@$.#|#####\n", "a.sok", "line 1: .* is run-length encoded"),
        ("  #\n @ ##\n########\n==========\n", "a.txt", "line 4: .* may be a row or a rule"),
        ("NaN,1,1\n1,0,1\n1,1,1\n", "a.csv", "one character for each cell"),
        (b"#\xff#", "a.txt", "not valid UTF-8"),
    ],
)
def test_bad_files(tmp_path, content, name, message):
    with pytest.raises(DredError, match=message):
        read(tmp_path, content, name)


@pytest.mark.parametrize(
    ("given", "message"),
    [(A, "the rows of one level"), ([[1, 2]], "a list of strings"), ({"a": A}, "a file or a list")],
)
def test_bad_lists(given, message):
    with pytest.raises(DredError, match=message):
        dred.Curriculum(Tiles(), "uniform", given)
