import numpy as np
import pytest
from helpers import TRAINING_STRUCTURES, recipe
from minigrid.envs.wfc.wfclogic.control import execute_wfc
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image
from scipy import ndimage, stats

from dred import DredError
from dred.core.recipes import Quota
from dred.domains.gridworld.structures import (
    TEMPLATES,
    Structure,
    built_in_structures,
    read_template,
)
from dred.domains.gridworld.wfc import Solver
from dred.grids.paths import largest_regions

# Mean navigable cells and shortest path of layouts from the reference's templates.
TARGETS = {
    "dungeon_": (76, 9.9), "dungeon_lessrooms": (58, 9.5), "dungeon_mazescaled": (56, 8.4),
    "dungeon_rooms": (67, 8.8), "dungeon_spirals_neg": (47, 7.2), "maze_": (44, 8.9),
    "maze_knot": (45, 10.0), "maze_like": (22, 6.8), "maze_paths": (57, 10.6),
    "maze_simple": (52, 9.1), "maze_spirals": (44, 9.6), "maze_wall": (97, 9.4),
    "obstacles_angular": (94, 8.6), "obstacles_blackdots": (137, 8.9), "obstacles_hogs2": (68, 8.2),
    "obstacles_hogs3": (123, 9.7), "rooms_fabric": (103, 11.2), "rooms_magicoffice": (121, 9.7),
    "rooms_office": (91, 9.5), "skew_2": (79, 9.2), "skew_cave": (49, 6.2), "skew_lake": (83, 9.7),
}  # fmt: skip


def test_the_built_in_structures():
    assert built_in_structures() == sorted(TARGETS)


@pytest.mark.parametrize("name", TARGETS)
def test_structure_matches_the_papers_statistics(name):
    found = recipe(structures=[name]).candidates(Quota("train", name, 2000), 0, 2000).info
    means = found["navigable"].mean(), found["shortest_path"].mean()
    assert means == pytest.approx(TARGETS[name], rel=0.10 if name in TRAINING_STRUCTURES else 0.15)
    assert len(set(found["layout_id"])) >= 1800


def windows(grid, size, wrap):
    grid = np.pad(grid, (0, size - 1), "wrap") if wrap else grid
    return {
        window.tobytes()
        for window in sliding_window_view(grid, (size, size)).reshape(-1, size, size)
    }


def assert_made_of_patterns(solver, template, height, width):
    size = solver.patterns.shape[1]
    turned = [np.rot90(side, k) for side in (template, template[::-1]) for k in range(4)]
    allowed = set().union(*(windows(side, size, True) for side in turned))
    for layout in solver.solve(np.arange(10), height, width, 2000):
        assert windows(layout, size, solver.wrap) <= allowed


@pytest.mark.parametrize("name", TARGETS)
def test_every_window_is_a_pattern(name):
    assert_made_of_patterns(
        Structure().solver(name), read_template(TEMPLATES / f"{name}.txt"), 13, 17
    )


@pytest.mark.parametrize("seed", range(6))
def test_every_window_is_a_pattern_of_a_random_template(seed):
    template = np.random.default_rng(seed).integers(0, 3, (5 + seed, 6), np.uint8)
    assert_made_of_patterns(Solver("random", template, 2, False, "occurrences"), template, 7, 9)


def test_pattern_weights():
    dot = np.pad(np.zeros((1, 1), np.uint8), 1, constant_values=1)
    assert Solver("dot", dot, 2, True, "orientations").weights.tolist() == [8] * 5
    assert Solver("dot", dot, 2, True, "occurrences").weights.tolist() == [8, 8, 8, 8, 40]


@pytest.mark.parametrize(
    ("wall", "wrap"), [([[1, 1], [1, 1]], True), ([[0, 1, 0], [1, 1, 1], [0, 1, 0]], False)]
)
@pytest.mark.slow
def test_agrees_with_minigrids_solver(wall, wrap, rng):
    """On symmetric templates, where using four or eight orientations gives the same weights."""
    template = 1 - np.pad(np.array(wall, np.uint8), 1)
    image = np.repeat(255 * template[..., None], 3, 2)
    settings = {
        "pattern_width": 2,
        "output_size": (8, 8),
        "output_periodic": wrap,
        "attempt_limit": 100,
    }
    theirs = np.stack(
        [execute_wfc(image, **settings, np_random=rng)[0][..., 0] > 0 for _ in range(120)]
    )
    ours = Solver("test", template, 2, wrap, "orientations").solve(np.arange(4000), 8, 8, 100) > 0
    for measure in (lambda x: (~x).mean((1, 2)), lambda x: largest_regions(x).sum((1, 2))):
        assert stats.ttest_ind(measure(ours), measure(theirs), equal_var=False).pvalue > 0.01


def test_largest_region_equals_scipy(rng):
    grids = rng.random((50, 9, 12)) < 0.55
    for grid, kept in zip(grids, largest_regions(grids), strict=True):
        labels = ndimage.label(grid)[0]
        assert np.array_equal(kept, labels == 1 + np.bincount(labels.ravel())[1:].argmax())


def test_a_template_that_cannot_be_solved_fails_by_name():
    checks = np.eye(2, dtype=np.uint8)
    with pytest.raises(DredError, match="checks gave no 13 x 13 layout"):
        Solver("checks", checks, 2, True, "orientations").solve(np.arange(100), 13, 13, 2000)


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA", "I;16"])
def test_png_templates_read_like_text(tmp_path, mode):
    template = read_template(TEMPLATES / "rooms_office.txt")
    picture = Image.fromarray(
        template.astype(np.uint16) * 65535 if mode == "I;16" else template * 255
    )
    picture.convert(mode).save(tmp_path / "Rooms_Office.PNG")
    assert np.array_equal(read_template(tmp_path / "Rooms_Office.PNG"), template)
    solver = Structure().solver("rooms_office", tmp_path)
    assert np.array_equal(solver.patterns, Structure().solver("rooms_office").patterns)


def test_colours_are_distinct_open_tiles_and_clear_pixels_are_open(tmp_path):
    pixels = [[(0, 0, 0, 255), (255, 0, 0, 255)], [(0, 0, 0, 0), (255, 255, 255, 255)]]
    Image.fromarray(np.array(pixels, np.uint8)).save(tmp_path / "t.png")
    assert read_template(tmp_path / "t.png").tolist() == [[0, 1], [2, 2]]


def test_text_templates_as_people_save_them(tmp_path):
    (tmp_path / "t.txt").write_bytes(b"\xef\xbb\xbf; mine\r\n\r\n#.. \r\n\r\n.#.\t\r\n\r\n")
    assert read_template(tmp_path / "t.txt").tolist() == [[0, 1, 1], [1, 0, 1]]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.txt", b"#..\n.#\n", r"t.txt, line 2"),
        ("t.txt", b"##\n", "all wall"),
        ("t.png", b"no", r"cannot read .*t.png"),
        ("t.txt", b"." * 200, "limit of 128"),
    ],
)
def test_bad_templates(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(DredError, match=message):
        read_template(tmp_path / name)
