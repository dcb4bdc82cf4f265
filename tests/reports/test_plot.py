import io
import json
import subprocess
import sys

import matplotlib
import numpy as np
import pandas as pd
import pytest
from simulated import COLUMN, train

import dred
from dred.curriculum.teachers.uniform import UniformTeacher
from dred.reports.plotting import print_panels


class InOrder(UniformTeacher):
    def __init__(self, context):
        super().__init__(context.train_levels, context.rng())
        self.drawn = 0

    def draw(self, n):
        self.drawn += n
        return self.levels[self.drawn - n : self.drawn]


def panels(figure):
    return {ax.get_title("left").replace(r"\$", "$"): ax for ax in figure.axes}


def play(curriculum, rounds=8):
    """The items drawn, a list for each round."""
    drawn = []
    for _ in range(rounds):
        batch = curriculum.sample(16)
        curriculum.report(batch.ids, returns=np.arange(16) % 2)
        drawn.append(batch.items)
    return drawn


def test_numbers_and_categories_are_those_that_were_drawn():
    space = dred.Parameters({"gap": dred.Log(0.5, 8), "terrain": dred.Choice("ice", "mud")})
    data = pd.DataFrame({"gap": [2, 3, 4, 7], "terrain": ["ice", "mud", "mud", "mud"]})
    curriculum = dred.Curriculum(space, "dr", data)
    rounds = list(map(pd.DataFrame, play(curriculum)))
    drawn = panels(curriculum.plot())

    gap = drawn["gap"]
    usual, means = gap.lines
    assert gap.collections[0].get_offsets().tolist() == [
        [16 * number, value] for number, rows in enumerate(rounds) for value in rows["gap"]
    ]
    assert means.get_ydata() == pytest.approx([rows["gap"].mean() for rows in rounds])
    band = gap.patches[0].get_patch_transform().transform(gap.patches[0].get_path().vertices)
    assert (band[:, 1].min(), usual.get_ydata()[0], band[:, 1].max()) == pytest.approx((2, 4, 7))
    assert gap.get_yscale() == "log"

    outline = drawn["terrain"].collections[0].get_paths()[0].vertices
    for number, rows in enumerate(rounds):
        top = outline[outline[:, 0] == 16 * number + 8, 1].max()
        assert top == pytest.approx((rows["terrain"] == "ice").mean())
    assert [bar.get_height() for bar in drawn["terrain"].child_axes[0].patches] == [0.25, 0.75, 0]


def test_of_many_features_it_shows_the_one_that_moved(rng):
    tasks = pd.DataFrame(rng.random((300, 12)), columns=list("abcdefghijkl"))
    curriculum = dred.Curriculum(levels=tasks)
    for _ in range(30):
        batch = curriculum.sample(16)
        chances = np.where(tasks["l"].to_numpy()[batch.index] > 0.8, 0.5, 0)
        curriculum.report(batch.ids, returns=1.0 * (rng.random((16, 4)) < chances[:, None]))
    shown = set(panels(curriculum.plot())) & set(tasks)
    assert "l" in shown
    assert len(shown) == 6


@pytest.mark.parametrize("count", [300, 2000])
def test_many_categories_hide_no_other_feature(count):
    topics = dred.Choice(*(f"t{number}" for number in range(count)))
    space = dred.Parameters({"topic": topics, "gap": (0, 1), "ground": dred.Choice("ice", "mud")})
    curriculum = dred.Curriculum(space, "dr")
    batch = curriculum.sample(4000)
    curriculum.report(batch.ids, returns=np.arange(4000) % 2)
    assert {"topic", "gap", "ground"} <= set(panels(curriculum.plot()))
    shares, drawn = curriculum.history.iloc[0], pd.DataFrame(batch.items)
    assert shares["gap"] == pytest.approx(drawn["gap"].mean())
    assert shares["ground=ice"] == pytest.approx((drawn["ground"] == "ice").mean())
    assert len(shares.filter(like="topic=")) == min(count, 512)


def test_the_commonest_of_many_categories_may_come_last():
    topics = [f"t{number}" for number in range(300)]
    data = pd.DataFrame({"topic": topics + topics[-7:] * 60, "step": range(720)})
    space = dred.Parameters({"topic": dred.Choice(*topics), "step": range(720)})
    curriculum = dred.Curriculum(space, InOrder, data)
    for _ in range(12):
        curriculum.report(curriculum.sample(60).ids, returns=np.arange(60) % 2)
    named = {text.get_text() for text in panels(curriculum.plot())["topic"].texts}
    assert named == {*topics[-7:], "others"}


def test_prompts_stay_text_and_show_what_differs():
    curriculum, _ = train("prompts", "uniform")
    with matplotlib.rc_context({"text.usetex": True}):
        figure = curriculum.plot()
        assert matplotlib.rcParams["text.usetex"]
    assert figure._repr_png_().startswith(b"\x89PNG")  # bad mathtext would raise
    drawn = panels(figure)
    assert {COLUMN, "terms"} <= set(drawn)
    assert ["What is" in text.get_text() for text in drawn["after 0 episodes"].texts] == [True] * 3


def test_tiles_are_pictures_of_the_first_levels(domain, caves):
    curriculum = dred.Curriculum(domain, "uniform", caves)
    first = play(curriculum)[0][0]
    cell = panels(curriculum.plot())["after 0 episodes"].child_axes[0]
    assert np.array_equal(cell.images[0].get_array(), domain.render(first))


def test_arrays_are_shown_whole_and_by_how_unusual_they_are(rng):
    boards = np.tile(np.arange(9), (64, 1))
    changed = rng.random(boards.shape) < 0.2
    boards[changed] = 9
    curriculum = dred.Curriculum(levels=boards, method=InOrder)
    play(curriculum, 4)
    drawn = panels(curriculum.plot())
    dots = drawn["entries unlike their commonest value"].collections[0].get_offsets()
    assert dots[:, 1].tolist() == changed.sum(1).tolist()
    assert [text.get_text() for text in drawn["after 0 episodes"].texts] == list(
        map(str, boards[:3])
    )
    assert sum(title.startswith("entry ") for title in drawn) == 2
    assert not any(title.isdecimal() for title in drawn)


def test_arrays_of_two_axes_are_pictures(rng):
    heights = rng.random((64, 4, 6))
    curriculum = dred.Curriculum(levels=heights, method=InOrder)
    play(curriculum, 4)
    drawn = panels(curriculum.plot())
    picture = drawn["after 0 episodes"].child_axes[0].images[0].get_array()[::16, ::16]
    assert np.corrcoef(picture[..., 1].ravel(), heights[0].ravel())[0, 1] > 0.99
    scaled = (heights - heights.mean(0)) / heights.std(0, ddof=1)
    dots = drawn["deviations from the mean level"].collections[0].get_offsets()
    assert dots[:, 1].tolist() == pytest.approx(np.sqrt(np.mean(scaled**2, (1, 2))))


def test_an_entry_of_a_ragged_array_names_its_row(rng):
    curriculum = dred.Curriculum(levels=[rng.random((2 + n % 2, 1 + n % 3)) for n in range(64)])
    play(curriculum, 4)
    titles = [title for title in panels(curriculum.plot()) if title.startswith("entry ")]
    assert titles
    assert all(" of row " in title for title in titles)


def test_long_titles_break_at_their_joints():
    _, axes = print_panels(["terrain_type=stairs_down", "data/my/held_out_levels.txt"] * 2, 3.25)
    titles = [ax.get_title("left") for ax in axes[:2]]
    assert titles == ["terrain_type=\nstairs_down", "data/my/\nheld_out_levels.txt"]


def test_a_spaces_levels_are_shown_whole():
    space = dred.Space(lambda rng: {"a": int(rng.integers(9)), "b": [1, "x"]})
    curriculum = dred.Curriculum(space, "dr")
    first = play(curriculum)[0][0]
    shown = panels(curriculum.plot())["after 0 episodes"].texts[0].get_text()
    assert json.loads(shown) == first


@pytest.mark.parametrize("method", ["frontier", "dr"])
def test_the_predicted_return_is_mapped_over_the_two_parameters_that_matter(method):
    kinds = {"a": (0, 1), "speed": (0, 1), "b": dred.Log(1, 9), "ground": dred.Choice("ice", "mud")}
    curriculum, drawn = dred.Curriculum(dred.Parameters(kinds), method), []
    for _ in range(6):
        rows = pd.DataFrame((batch := curriculum.sample(128)).items)
        curriculum.report(batch.ids, returns=50 * (rows["ground"] == "mud") - 100 * rows["speed"])
        drawn.append(rows)
    before, found = curriculum.state_dict(), panels(curriculum.plot())
    assert curriculum.state_dict() == before
    ax = found["predicted return"]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("speed", "ground")
    truth = np.array([[0], [50]]) - 100 * (np.arange(8) + 0.5) / 8
    assert np.abs(ax.collections[0].get_array() - truth).max() < 20
    shares = found["% of the last third of the draws"].collections[0].get_array()
    on_ice = 100 * (pd.concat(drawn[4:])["ground"] == "ice").mean()
    assert shares.sum(1).tolist() == pytest.approx([on_ice, 100 - on_ice])


def test_a_branchs_parameter_is_mapped_beside_the_levels_that_lack_it():
    space = dred.Parameters({"task": dred.Choice({"sums": {"terms": range(2, 6)}, "words": {}})})
    curriculum = dred.Curriculum(space, "dr")
    batch = curriculum.sample(256)
    curriculum.report(batch.ids, returns=[-item.get("terms", 0) for item in batch.items])
    ax = panels(curriculum.plot())["predicted return"]
    assert [text.get_text() for text in ax.get_xticklabels()] == ["2", "3", "4", "5", "none"]
    sums, words = ax.collections[0].get_array().tolist()
    assert (sums[4], words[:4]) == (None, [None] * 4)
    assert words[4] > sums[0] > sums[3]


@pytest.mark.parametrize(
    ("space", "levels", "title"),
    [
        (None, [object()] * 5, "position in the list"),
        (None, [{"x": 1.0, "y": None}, {"x": np.nan, "y": "a"}, {"x": 2.0, "y": "b"}] * 4, "y"),
        (None, [[{"role": "user", "content": f"{n} + 1"}] for n in range(99)], "after 0 episodes"),
        (dred.Parameters({"size": range(3)}), None, "size"),
    ],
)
def test_any_space_is_drawn_after_one_round(space, levels, title):
    curriculum = dred.Curriculum(space, levels=levels)
    with pytest.raises(dred.DredError, match="nothing to plot yet"):
        curriculum.plot()
    play(curriculum, 1)
    figure = curriculum.plot()
    figure.savefig(io.BytesIO(), format="png", dpi=30)
    assert title in panels(figure)


@pytest.mark.slow
def test_watching_needs_neither_pyplot_nor_torch(tmp_path):
    script = """
import sys, dred
curriculum = dred.Curriculum(levels=range(9), method="uniform")
curriculum.report(curriculum.sample(4).ids, returns=[0, 1, 0, 1])
assert "matplotlib" not in sys.modules
curriculum.plot().savefig("plot.png")
curriculum.save_run("runs/one", {"solved": 0.5})
assert dred.report().is_file()
assert not {"matplotlib.pyplot", "torch"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
