"""A size that only held-out levels have is not that of new levels."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.torch
from helpers import ROOT

import dred
from dred.data.dataset import Dataset, open_dataset
from dred.domains.key_door.domain import KeyDoor
from dred.generators.interpolation import Interpolator
from dred.generators.vae.storage import load_vae

SMALL = "#####\n#S.G#\n#...#\n#...#\n#####\n\n#####\n#S#G#\n#...#\n#.L.#\n#####\n"
LARGE = "########\n#S....G#\n#......#\n#......#\n#......#\n########\n"
TRAIN = "train method=dr preset=smoke dataset.path=d xpid=x"


@pytest.fixture
def dataset(cli):
    Path("typed").mkdir()
    Path("typed/Training.txt").write_text(SMALL)
    Path("typed/testing.txt").write_text(f"{LARGE}\n{SMALL.replace('L', 'm')}")
    cli("import source=typed out=d")
    return open_dataset("d", dred.CaveEscape())


def test_a_curriculum_makes_levels_of_the_training_size(dataset):
    assert dataset.counts == {"train": 2, "test": 3}
    for given in ("./d", dataset, dataset.read()):
        assert dred.Curriculum(dred.CaveEscape(), "dr", given).sample(4).shape == (5, 5)


def test_so_does_a_vae_and_its_report_takes_larger_levels(cli, dataset):
    settings = "dataset.path=d vae=grid vae.training.epochs=1 n=8 pretrained_root=."
    assert "test reconstructions" in cli(f"pretrain {settings}")
    cli(f"sample {settings} out=new.txt")
    assert dred.CaveEscape().parse(Path("new.txt").read_text()).shape == (5, 5)


@pytest.mark.parametrize("shape", [(5, 5), (6, 8)])
def test_a_run_goes_on_at_the_size_that_it_began_with(cli, dataset, monkeypatch, shape):
    with monkeypatch.context() as earlier:
        earlier.setattr(Dataset, "trains_at_full_size", shape == dataset.shape)
        cli(f"{TRAIN} updates=1")
    made, draw = set(), dred.CaveEscape.random_levels
    monkeypatch.setattr(
        dred.CaveEscape, "random_levels", lambda own, *a: made.add(own.shape) or draw(own, *a)
    )
    cli(f"{TRAIN} updates=2 extend=true")
    assert made == {shape}


def test_a_released_vae_of_grids_gives_the_levels_that_it_gave():
    stored = ROOT / "tests/stored/v2"
    keys = open_dataset(stored / "datasets/tiny_keys", KeyDoor())
    file = stored / "pretrained/local/grid-tiny_keys-e443799f53.safetensors"
    vae = load_vae(file, KeyDoor().sized(keys.shape), keys)
    made = Interpolator(vae, keys.read("train")).generate(64, np.random.default_rng(0))
    assert made.ids[:2].tolist() == [8648892064015499734, 6894961276549364451]  # by c8b6300


def test_a_vae_of_vectors_keeps_the_scale_that_it_was_fitted_at(cli):
    poles = pd.DataFrame({"length": [*np.linspace(0.4, 0.6, 40), 2.0], "split": "train"})
    poles.loc[40, "split"] = "test"
    poles.to_csv("poles.csv", index=False)
    settings = "domain=gym domain.env=CartPole-v1 dataset.path=poles.csv vae=vector n=200"
    cli(f"pretrain {settings} +domain.parameters.length=[0.4,2] pretrained_root=.")
    (new,) = Path("local").glob("*.safetensors")
    with safetensors.safe_open(new, "pt") as file:
        about = json.loads(file.metadata()["dred"]) | {"format_version": 1}
    del about["bounds"]  # which an earlier release took from all the rows
    safetensors.torch.save_file(
        safetensors.torch.load_file(new), "old", {"dred": json.dumps(about)}
    )
    for path in (new, "old"):
        cli(f"sample {settings} vae.path={path} out=new.csv overwrite=true")
        assert pd.read_csv("new.csv")["length"].mean() == pytest.approx(0.5, abs=0.03)
