import copy
import math
import os
import signal
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import ROOM, config, in_child

from dred import Levels
from dred.config.jobs import compose
from dred.config.workspace import Workspace
from dred.domains.gridworld.tiles import fault
from dred.generators.interpolation import Interpolator, interpolate
from dred.generators.vae.storage import make_vae
from dred.training import pretraining


def model(name, domain, backend="torch"):
    torch.manual_seed(0)
    return make_vae(config(f"vae/{name}"), domain, backend)


def test_dgl_and_torch_agree_in_outputs_and_gradients(domain, caves):
    pytest.importorskip("dgl")
    plain, with_dgl = model("paper", domain), model("paper", domain, "dgl")
    assert type(with_dgl.gin.layers[0]).__module__.startswith("dgl.")
    for layer in plain.gin.layers:
        layer.eps.data.uniform_(-0.5, 0.5)
    with_dgl.load_state_dict(plain.state_dict())
    found = []
    for vae in (plain, with_dgl):
        mean, std = vae.encode(caves.data[::4])
        vae.loss(caves.data[::4], mean + std, mean.square()).backward()
        found.append(
            {"mean": mean, "std": std} | {name: p.grad for name, p in vae.named_parameters()}
        )
    torch.testing.assert_close(*found, atol=2e-4, rtol=2e-3)


def test_the_papers_loss_by_hand(domain):
    level = domain.parse(ROOM).data
    vae = model("paper", domain.sized((5, 5))).eval()
    for parameter in vae.parameters():  # every head is uniform over what it may choose
        parameter.data.zero_()
    expected = 0.04 * math.log(4) + 0.013 * (math.log(8) + math.log(7)) + 0.0448 * 2
    assert vae.loss(
        level, torch.zeros(1, 1024), torch.full((1, 1024), 2.0)
    ).item() == pytest.approx(expected)


@pytest.mark.parametrize("name", ["paper", "staged"])
@pytest.mark.parametrize("shape", [(15, 15), (3, 4), (8, 11)])
def test_any_latent_vector_decodes_to_a_well_formed_level(domain, rng, name, shape):
    vae = model(name, domain.sized(shape)).eval()
    scales = torch.tensor([0, 1e-3, 1, 10, 1e3, 1e30, math.inf, math.nan]).repeat(12)
    for shift in (0, -50, 50):  # as built, then pushed towards all wall or all floor
        shifted = copy.deepcopy(vae)
        (
            shifted.tiles.bias[: 2 * vae.cells : 1] if name == "paper" else shifted.fine[1].bias
        ).data.add_(shift)
        levels = shifted.decode(torch.randn(96, vae.latent) * scales[:, None], rng)
        assert levels.shape[1:] == shape
        assert not any(map(fault, levels))
        assert name == "paper" or domain.metrics(Levels.of(levels))["solvable"].all()


def test_interpolation_by_hand():
    east, north, near = (
        torch.tensor([[1.0, 0]]),
        torch.tensor([[0, 1.0]]),
        torch.tensor([[2.0, 0.2]]),
    )
    arc = [[math.cos(a), math.sin(a)] for a in np.radians([0, 30, 60, 90])]
    assert np.allclose(interpolate(east, north, 4, polar=True)[0], arc, atol=1e-6)
    assert interpolate(east, north, 3, polar=False)[0, 1].tolist() == [0.5, 0.5]
    assert interpolate(east, near, 3, polar=True)[0, 1].tolist() == pytest.approx([1.5, 0.1])


@pytest.mark.parametrize("fixed_point", [False, True])
def test_paths_run_from_one_levels_mean_to_the_others(domain, caves, rng, fixed_point):
    vae, seen = model("paper", domain).eval(), []
    decode = vae.decode
    vae.decode = lambda z, rng: seen.append(z) or decode(z, rng)
    assert len(Interpolator(vae, caves, fixed_point=fixed_point).between(caves.data[:4], rng)) == 12
    mean, std = vae.encode(caves.data[:4])
    assert ((seen[0][[0, 5, 6, 11]] - mean) / std).square().mean().item() == pytest.approx(
        1 - fixed_point, abs=0.1
    )


LONGER = "vae.training.epochs=150 vae.training.symmetries=false vae.model.kl_weight=0.01"


@pytest.mark.parametrize("name", ["paper", "staged"])
def test_pretraining_learns_and_reports(cli, name):
    cli(f"pretrain vae={name} n=120 pretrained_root=. {LONGER}")
    (report,) = Path("local").glob("*-report")
    assert {path.name for path in report.glob("[!.]*")} == {
        "measures.csv",
        "hints.png",
        "reconstructions.png",
        "interpolations.png",
        "prior.png",
    }
    assert len(pd.read_csv(report / "measures.csv")) == 5

    # Each reconstruction is nearer to its own level than to the others, as no untrained one is.
    job = compose("sample", cli.arguments(f"sample vae={name} pretrained_root=. {LONGER}")[1:])
    workspace = Workspace(job.config)
    levels, schema = workspace.train_levels, workspace.domain.grid

    def own_is_nearest(model):
        made = Interpolator(model, levels, fixed_point=True).reconstruct(
            levels, np.random.default_rng(0)
        )
        agreement = (schema.navigable(made.data)[:, None] == schema.navigable(levels.data)).mean(
            (2, 3)
        )
        return (agreement.argmax(1) == np.arange(len(levels))).mean()

    assert own_is_nearest(workspace.vae) >= 7 / 8
    assert own_is_nearest(make_vae(job.config["vae"], workspace.domain, "torch").eval()) <= 3 / 8


def test_pretraining_resumes_exactly(cli, monkeypatch):
    monkeypatch.setattr(pretraining, "_SAVE_SECONDS", 0)
    line = "sample n=1 overwrite=true vae.training.epochs=4"

    def prepare():
        save = pretraining.save_state
        pretraining.save_state = lambda *state: (save(*state), os.kill(os.getpid(), signal.SIGKILL))

    assert in_child(cli.arguments(line, "pretrained_root=cut"), prepare) == -signal.SIGKILL
    cli(line, "pretrained_root=cut")
    assert "Resuming from epoch 1" in cli.err
    cli(line, "pretrained_root=whole", "seed=3")
    (cut,), (whole,) = (Path(root).glob("local/[!.]*") for root in ("cut", "whole"))
    assert cut.read_bytes() == whole.read_bytes()


def test_structures_can_be_held_out(caves):
    settings = pretraining.VAETraining(
        **config("vae/paper")["training"] | {"hold_out": ["maze_wall"]}
    )
    assert set(settings.kept(caves).info["structure"]) == {
        "maze_paths",
        "obstacles_hogs3",
        "rooms_office",
    }


def test_a_saved_model_knows_its_dataset(cli, domain, caves):
    cli("sample n=1 pretrained_root=. vae.training.epochs=1")
    (saved,) = Path("local").glob("*.safetensors")
    Path("other.txt").write_text(domain.format(caves))
    Path("small.txt").write_text(ROOM + "\n" + ROOM)
    Path("old.pt").touch()
    Path("broken.safetensors").write_bytes(saved.read_bytes()[:-9])
    cli(f"sample n=1 out=a.txt vae.path={saved} dataset.path=other.txt")
    assert "warning" in cli.err
    assert "shape (15, 15)" in cli.fails(
        f"sample out=b.txt vae.path={saved} dataset.path=small.txt"
    )
    assert "dred pretrain" in cli.fails("sample out=b.txt vae.path=old.pt")
    assert "damaged" in cli.fails("sample out=b.txt vae.path=broken.safetensors")
    cli("sample n=1 out=b.txt dataset.path=small.txt vae.training.epochs=1")
    assert len(Path("b.txt").read_text()) == len(ROOM)


def test_only_the_dgl_features_need_dgl(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "dgl", None)
    cli("sample vae=paper vae.training.epochs=1 n=2")
    assert "needs DGL" in cli.fails(
        "sample vae=paper vae.training.epochs=1 vae.backend=dgl out=b.txt"
    )
    assert "needs DGL" in cli.fails("export source=samples.txt out=graphs.bin")


@pytest.mark.parametrize("generator", ["vae", "edit", "random", "simple", "symmetries"])
def test_sample_writes_raw_levels_from_any_generator(cli, domain, generator):
    cli(f"sample generator={generator} n=200 report=r")
    solvable = domain.metrics(domain.parse(Path("samples.txt").read_text()))["solvable"]
    measures = pd.read_csv("r/measures.csv").iloc[0]
    assert len(solvable) == 200
    assert measures["solvable"] == solvable.mean()
    assert solvable.all() == (generator not in ("edit", "random"))
    assert (measures["novelty"] == 0) == (generator == "symmetries")
