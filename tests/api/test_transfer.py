"""`dred import`, `export` and `show`."""

import io
import os
import pickle
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import REFERENCE, ROOM, needs_reference
from PIL import Image

from dred import open_dataset
from dred.domains.gridworld.tiles import SCHEMA
from dred.grids.graphs import edges


def edge_list(sources, targets):
    return sorted(zip(sources.tolist(), targets.tolist(), strict=True))


@pytest.mark.parametrize("suffix", ["txt", "npy"])
def test_export_and_import_give_the_same_levels(cli, domain, caves, suffix):
    text = domain.format(caves) + "\n" + ROOM
    Path("my levels (é).txt").write_text(text)
    cli("import out=first", "source=my levels (é).txt")
    cli(f"export source=first out=out.{suffix}")
    cli(f"import source=out.{suffix} out=second split=test")
    assert domain.format(open_dataset(Path("second"), domain).read("test")) == text
    assert "already exists" in cli.fails(f"export source=first out=out.{suffix}")
    assert "already exists" in cli.fails(f"import source=out.{suffix} out=second")


def test_an_unsolvable_level_is_flagged(cli, domain):
    Path("in.txt").write_text(ROOM + "\n" + ROOM.replace(".L.", "LLL"))
    cli("import source=in.txt out=d")
    assert "in.txt: 1 of 2 levels are unsolvable (line 7)" in cli.err
    assert open_dataset(Path("d"), domain).read().info["solvable"].tolist() == [True, False]


def test_bad_arrays(cli, domain):
    arrays = domain.export_array(domain.parse(ROOM))
    arrays[0, 2, 1, 0] = 5
    np.save("key.npy", arrays)
    np.save("objects.npy", np.array([{}]), allow_pickle=True)
    assert "object 5 at x=2, y=1" in cli.fails("import source=key.npy out=d")
    assert "not a .npy array of numbers" in cli.fails("import source=objects.npy out=d")
    assert not Path("d").exists()


def write_batch(path, arrays, extra):
    """A batch as the reference writes it, under NumPy 1's module names."""
    contents = {"minigrid": arrays, "task_structure": ["maze"] * len(arrays), "seed": extra}
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(
        pickle.dumps({"label_contents": contents}, 3).replace(b"numpy._core.", b"numpy.core.")
    )


def test_import_of_the_references_format(cli, domain, caves):
    for name, rows in {"batch_10": [2], "batch_2": [0, 1], "test_batch_0": [3]}.items():
        write_batch(
            Path(f"ref/{name}.data.meta"), domain.export_array(caves[rows]), torch.arange(2)
        )
    cli("import source=ref out=d")
    levels = open_dataset(Path("d"), domain).read()
    assert np.array_equal(levels.data, caves.data[:4])
    assert levels.info["split"].tolist() == ["train"] * 3 + ["test"]


class Calls:
    def __init__(self, *call):
        self.call = call

    def __reduce__(self):
        return self.call


@pytest.mark.parametrize("nested", [False, True])
def test_a_pickle_that_names_another_global_is_refused(cli, domain, caves, nested):
    extra = Calls(os.mkdir, ("made",))
    if nested:
        extra = Calls(torch.storage._load_from_bytes, (pickle.dumps(1) * 3 + pickle.dumps(extra),))
    write_batch(Path("ref/batch_0.data.meta"), domain.export_array(caves[:1]), extra)
    error = cli.fails("import source=ref out=d")
    assert "batch_0.data.meta is refused" in error
    assert "mkdir" in error
    assert not Path("made").exists()


def test_graph_of_a_level_worked_by_hand(domain):
    level = domain.parse("#####\n#S#L#\n#mG.#\n#####\n")  # nodes, column by column: S m, # G, L .
    pairs = [(0, 1), (1, 3), (3, 5), (2, 4), (3, 0), (3, 4)]
    assert edge_list(*edges(SCHEMA, SCHEMA.interior(level.data))) == sorted(
        pairs + [p[::-1] for p in pairs]
    )


@needs_reference
def test_the_references_dataset_imports_exactly(cli):
    cli("import out=d", f"source={REFERENCE / 'cave_escape_8'}")
    cli("export source=d out=levels.txt")
    assert (
        Path("levels.txt").read_text().strip()
        == (REFERENCE / "cave_escape_8.txt").read_text().strip()
    )
    dgl = pytest.importorskip("dgl")
    cli("export source=d out=graphs.bin")
    files = [
        REFERENCE / "cave_escape_8" / f"{split}batch_{i}.data"
        for split in ("", "test_")
        for i in range(4)
    ]
    theirs = [graph for file in files for graph in dgl.load_graphs(str(file))[0]]
    for mine, expected in zip(dgl.load_graphs("graphs.bin")[0], theirs, strict=True):
        assert edge_list(*mine.edges()) == edge_list(*expected.edges())
        assert all(torch.equal(mine.ndata[name], expected.ndata[name]) for name in mine.ndata)


def test_graph_export(cli, domain):
    dgl = pytest.importorskip("dgl")
    Path("in.txt").write_text(ROOM)
    cli("export source=in.txt out=graphs.bin")
    (graph,), labels = dgl.load_graphs("graphs.bin")
    assert labels["level_id"].tolist() == domain.parse(ROOM).ids.tolist()
    assert {
        name: graph.ndata[name].argmax().item() for name in ("start", "lava", "moss", "goal")
    } == {"start": 0, "lava": 4, "moss": 6, "goal": 8}


@pytest.mark.parametrize("source", ["cave_escape_8_4ts_varp", "classic", "in.txt"])
def test_show(cli, source):
    Path("in.txt").write_text(ROOM)
    cli(f"show source={source} out=levels.png")
    pixels = np.asarray(Image.open(io.BytesIO(Path("levels.png").read_bytes())))
    assert (pixels == (250, 204, 21)).all(2).any()  # a goal
