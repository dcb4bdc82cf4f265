from pathlib import Path

import numpy as np
import pytest
from helpers import ROOM

import dred
from dred.config.jobs import compose
from dred.generators.interpolation import Interpolator
from dred.generators.vae.autoregressive import AutoregressiveVAE
from dred.training.pretraining import VAETraining, fit
from experiments.grids import corner_rooms, has_corner_room, judged, minigrid_levels


def test_it_finds_the_objects_and_the_ground_itself(domain, caves):
    model = AutoregressiveVAE(domain, 8, 1, 1.0)
    model.study(caves.data, turned=False)
    names = np.array([*domain.grid.tiles, "start", "goal"])
    assert set(names[model.ground]) == {"moss", "empty", "start", "goal"}
    assert set(names[model.tiles]) == set(domain.grid.tiles)


def test_it_learns_door_key_from_examples(tmp_path):
    levels = minigrid_levels("MiniGrid-DoorKey-6x6-v0", 192)
    domain = dred.KeyDoor().sized(levels.shape)
    settings = VAETraining(20, 16, 8e-3, True, False, [], 0, 1)
    assert judged(AutoregressiveVAE(domain, 32, 2, 0.7), levels)["needs_key"] < 0.1
    model = fit(lambda: AutoregressiveVAE(domain, 32, 2, 0.7), levels, settings, tmp_path / "part")
    found = judged(model, levels)
    assert min(found["solvable"], found["needs_key"]) > 0.8


def test_levels_of_mixed_size_and_optional_objects_stay_well_formed(rng):
    text = "#####\n#SKD#\n#..G#\n#####\n\n######\n#S...#\n#.##.#\n#G...#\n######"
    levels = dred.KeyDoor().parse(text)
    domain = dred.KeyDoor().sized(levels.shape)
    model = AutoregressiveVAE(domain, 8, 1, 1.0)
    model.study(levels.data, turned=True)
    made = Interpolator(model, levels, symmetries=True).generate(96, rng)
    assert np.array_equal(domain.parse(domain.format(made)).ids, made.ids)
    assert {np.count_nonzero(level) for level in made.data} == {20, 30}
    assert set((made.data == domain.grid.singles[0]).sum((1, 2))) == {0, 1}


@pytest.mark.parametrize(
    ("words", "name"),
    [
        ("", "staged"),
        ("domain=key_door", "grid"),
        ("dataset.path=mine.txt", "tiles"),
        ("dataset.path=mine.txt domain=key_door", "tiles"),
        ("dataset.path=mine.txt domain=frozen_lake", "tiles"),
        ("dataset.path=mine.txt vae=grid", "grid"),
        ("dataset.path=mine.txt vae.training.epochs=5", "grid"),
        ("dataset.path=mine.txt method=vae_steered", "grid"),
        ("dataset.path=mine.txt vae.model.channels=8", "staged"),
    ],
)
def test_the_default_model(cli, words, name):
    Path("mine.txt").write_text(ROOM)
    assert compose("train", words.split()).config["vae"]["name"] == name


def test_the_model_of_tiles_serves_every_command(cli):
    text = "#####\n#SKD#\n#..G#\n#####\n\n######\n#S...#\n#.##.#\n#G...#\n######"
    Path("mine.txt").write_text(text)
    own = "domain=key_door dataset.path=mine.txt pretrained_root=models"
    cli(f"pretrain {own}")
    (file,) = Path("models/local").glob("tiles-*.safetensors")
    stored = file.stat().st_mtime_ns
    cli(f"sample {own} n=96 out=made.txt")
    cli(f"train {own} method=vae_dred held_out=train updates=1")
    assert file.stat().st_mtime_ns == stored
    made = dred.KeyDoor().parse(Path("made.txt").read_text()).data
    keys = (made == dred.KeyDoor.grid.singles[0]).sum((1, 2))
    assert set(zip(np.count_nonzero(made, (1, 2)), keys, strict=True)) == {(20, 1), (30, 0)}


def test_the_experiments_corner_rooms_are_what_it_calls_valid(rng):
    levels = corner_rooms(40, rng)
    assert all(map(has_corner_room, levels.data))
    assert not any(map(has_corner_room, dred.KeyDoor(shape=(11, 11)).simple_levels(9, rng).data))
