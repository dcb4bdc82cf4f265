"""Levels to and from one Parquet file."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dred.core.levels import Levels
from dred.support.errors import DredError, first_line
from dred.support.files import atomic


def write_shard(path: Path, levels: Levels) -> None:
    """One row a level: `level_id`, the info columns, and `level`, the array's bytes in C order."""
    size = int(np.prod(levels.shape)) * levels.data.itemsize
    raw = pa.py_buffer(levels.data.tobytes())
    data = pa.FixedSizeBinaryArray.from_buffers(pa.binary(size), len(levels), [None, raw])
    layout = {"shape": levels.shape, "dtype": levels.data.dtype.str}
    table = pa.table(
        {"level_id": levels.ids, **levels.info, "level": data},
        metadata={"dred": json.dumps(layout)},
    )
    repetitive = [name for name in levels.info if not name.endswith("_id")]
    with atomic(path) as scratch:
        pq.write_table(table, scratch, compression="zstd", use_dictionary=repetitive)


def read_shard(path: Path) -> Levels:
    try:
        with pq.ParquetFile(path) as file:
            table = file.read(use_threads=False)
        layout = json.loads(table.schema.metadata[b"dred"])
        column = table["level"].combine_chunks()
        raw = np.frombuffer(column.buffers()[1], np.uint8, len(column) * column.type.byte_width)
        data = raw.view(layout["dtype"]).reshape(len(column), *layout["shape"]).copy()
        info = {
            name: table[name].to_numpy().copy() for name in table.column_names if name != "level"
        }
        return Levels(data, info.pop("level_id"), info)
    except (pa.ArrowException, OSError, KeyError, TypeError, ValueError) as error:
        raise DredError(f"{path} is damaged: {first_line(error)}") from error
