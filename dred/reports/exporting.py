"""Writing levels in the format that a file's name asks for."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dred.core.levels import Levels, pad
from dred.core.protocols import Domain, Gridded, Portable, Tabular, Textual, require
from dred.core.spaces import space_of
from dred.data.dataset import Dataset
from dred.data.tile_levels import TEXT_SUFFIXES
from dred.grids.graphs import edges, node_classes
from dred.support.errors import DredError
from dred.support.files import atomic, refuse_existing, refuse_input
from dred.support.tables import csv_text
from dred.support.types import Count, Natural

MAX_GRAPHS = 100_000
_GRAPH_SUFFIXES = (".bin", ".dgl", ".data")


@dataclass(frozen=True)
class Export:
    """Levels `start` to `stop` of a split, to be written to `out`."""

    out: Path
    split: str
    start: Natural
    stop: Count | None
    overwrite: bool

    def write(self, dataset: Dataset, domain: Domain) -> int:
        """Gives the number of levels written."""
        total = dataset.count(self.split)
        start, stop = self.start, min(self.stop or total, total)
        if start >= stop:
            raise DredError(
                f"{dataset.path} has {total:,} levels in split={self.split}, and none "
                f"from start={start}"
            )
        check_destination(self.out, stop - start, self.overwrite, dataset.path)
        batches = (
            Levels(pad(batch.data, dataset.shape), batch.ids, batch.info)
            for batch in dataset.batches(self.split, start, stop)
        )
        write_levels(self.out, domain, batches, stop - start)
        return stop - start


def check_destination(path: Path, count: int, overwrite: bool, *inputs: Path) -> None:
    refuse_input(path, *inputs)
    if path.suffix.lower() not in (*TEXT_SUFFIXES, ".npy", ".csv", ".parquet", *_GRAPH_SUFFIXES):
        raise DredError(
            f"bad value out={path}: end it in .txt, .npy, .bin (DGL graphs), or for a table "
            ".csv or .parquet"
        )
    if path.suffix.lower() in _GRAPH_SUFFIXES and count > MAX_GRAPHS:
        raise DredError(
            f"{count:,} levels is past the limit of {MAX_GRAPHS:,} a graph file: use start= "
            "and stop="
        )
    refuse_existing(path, overwrite)


def write_levels(path: Path, domain: Domain, batches: Iterable[Levels], count: int) -> None:
    """`batches` hold `count` levels of one shape."""
    suffix = ".txt" if path.suffix.lower() in TEXT_SUFFIXES else path.suffix.lower()
    is_table = isinstance(domain, Tabular) and not isinstance(space_of(domain), Textual)
    if suffix in (".csv", ".parquet") or (suffix == ".txt" and is_table):
        table = require(domain, Tabular, "writing a table").to_frame(
            Levels.concatenate(list(batches))
        )
        with atomic(path) as scratch:
            if suffix == ".parquet":
                table.to_parquet(scratch)
            else:
                scratch.write_text(csv_text(table), "utf-8", newline="\n")
        return
    writer = {".txt": _text, ".npy": _array}.get(suffix, _graphs)
    with atomic(path) as scratch:
        writer(scratch, domain, batches, count)


def _text(path: Path, domain: Domain, batches: Iterable[Levels], count: int) -> None:
    textual = require(domain, Textual, "writing text")
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for number, batch in enumerate(batches):
            file.write("\n" * (number > 0) + textual.format(batch))


def _array(path: Path, domain: Domain, batches: Iterable[Levels], count: int) -> None:
    with path.open("wb") as file:
        for number, batch in enumerate(batches):
            array = domain.export_array(batch) if isinstance(domain, Portable) else batch.data
            if not number:
                header = {
                    "descr": array.dtype.str,
                    "fortran_order": False,
                    "shape": (count, *array.shape[1:]),
                }
                np.lib.format.write_array_header_1_0(file, header)
            file.write(array.tobytes())


def _graphs(path: Path, domain: Domain, batches: Iterable[Levels], count: int) -> None:
    import torch

    from dred.nn.graph import import_dgl

    dgl, schema = import_dgl(), require(domain, Gridded, "writing graphs").grid
    levels = Levels.concatenate(list(batches))
    graphs = []
    for interior in schema.unpadded(levels.data)[:, None]:
        graph = dgl.graph(
            tuple(map(torch.from_numpy, edges(schema, interior))), num_nodes=interior.size
        )
        classes = torch.from_numpy(node_classes(schema, interior)[0])
        for index, name in enumerate(schema.names):
            graph.ndata[name] = (classes == index).float()
        graphs.append(graph)
    dgl.save_graphs(str(path), graphs, {"level_id": torch.from_numpy(levels.ids)})
