"""Reading MiniGrid arrays, and the dataset folders of the paper's reference program."""

import io
import pickle
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from dred.core.levels import Levels
from dred.data.tables import open_array
from dred.domains.gridworld.tiles import SCHEMA, check_size, fault, from_minigrid
from dred.grids.text import checked_codes
from dred.support.errors import DredError, first_line
from dred.support.messages import warn
from dred.support.types import Array

MAX_PICKLE_BYTES = 512 * 2**20
_BATCH = 8192
_NESTED = "torch.storage._load_from_bytes"
_ALLOWED = frozenset(
    f"""builtins.int builtins.list builtins.dict typing.Any collections.OrderedDict
    collections.defaultdict numpy.dtype numpy.ndarray numpy.uint8 numpy.core.multiarray._reconstruct
    numpy.core.multiarray.scalar torch._utils._rebuild_tensor_v2 {_NESTED} util.DotDict
    omegaconf.dictconfig.DictConfig omegaconf.listconfig.ListConfig omegaconf.nodes.AnyNode
    omegaconf.base.ContainerMetadata omegaconf.base.Metadata""".split()
)
_ALLOWED_NESTED = frozenset({"torch.FloatStorage", "torch.LongStorage", "torch.BoolStorage"})


def read_arrays(path: Path) -> Iterator[Levels]:
    arrays = open_array(path)
    # MiniGrid's own arrays hold the agent, whose number is above any of our codes.
    if arrays.ndim == 2 or (arrays.ndim == 3 and (arrays.shape[2] != 3 or not (arrays > 6).any())):
        check_size(arrays.shape[-2], arrays.shape[-1], str(path))
        yield Levels.of(checked_codes(arrays, str(path), SCHEMA.codes, fault))
        return
    if arrays.ndim != 4 or len(arrays) <= _BATCH:
        yield Levels.of(from_minigrid(arrays, str(path)))
        return
    for start in range(0, len(arrays), _BATCH):
        yield Levels.of(
            from_minigrid(arrays[start : start + _BATCH], f"{path} from level {start + 1}")
        )


def read_reference(folder: Path) -> Iterator[Levels]:
    """The train batches in order, then the test batches."""
    found = (
        re.fullmatch(r"(test_)?batch_(\d+)\.data\.meta", path.name) for path in folder.iterdir()
    )
    batches = sorted((bool(match[1]), int(match[2]), folder / match[0]) for match in found if match)
    if not batches:
        raise DredError(
            f"{folder} is not a dataset of the reference: it has no batch_N.data.meta files"
        )
    summary = folder / "dataset.meta"
    stated = _load(summary).get("size") if summary.exists() else None
    total = 0
    for is_test, _, path in batches:
        try:
            contents = _load(path)["label_contents"]
            grids = from_minigrid(_array(contents["minigrid"]), str(path))
            structures = [str(name) for name in contents["task_structure"]]
            if len(structures) != len(grids):
                raise ValueError("it has another number of structures than of levels")
        except (KeyError, TypeError, ValueError, AttributeError, IndexError) as error:
            raise DredError(
                f"{path} is not a batch of the reference: {first_line(error)}"
            ) from error
        total += len(grids)
        yield Levels.of(grids, structure=structures, split="test" if is_test else "train")
    if isinstance(stated, int) and stated != total:
        warn(f"{summary} counts {stated:,} levels, and the batches beside it hold {total:,}")


class _Inert(dict[Any, Any]):
    """Stands in for every allowed class and function: it only records what it is given."""

    def __init__(self, *arguments: Any):
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __hash__(self) -> int:  # type: ignore[override]
        return id(self)


class _Reader(pickle.Unpickler):
    """Imports nothing and calls nothing that the file names."""

    def __init__(self, stream: io.BytesIO, path: Path, allowed: frozenset[str]):
        super().__init__(stream)
        self.path, self.allowed = path, allowed

    def find_class(self, module: str, name: str) -> Any:
        full = f"{module}.{name}"
        if full not in self.allowed:
            raise DredError(
                f"{self.path} is refused: it names {full!r:.80}, which a dataset has no use for"
            )
        return self._check_nested if full == _NESTED else type(name, (_Inert,), {})

    def persistent_load(self, pid: Any) -> None:
        return None

    def _check_nested(self, raw: bytes) -> None:
        """A tensor's storage is five pickles and then numbers that an import does not need."""
        stream = io.BytesIO(raw)
        for _ in range(5):
            _Reader(stream, self.path, _ALLOWED_NESTED).load()


def _load(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_PICKLE_BYTES:
        raise DredError(f"{path} is larger than the limit of {MAX_PICKLE_BYTES >> 20} MiB")
    try:
        return dict(_Reader(io.BytesIO(path.read_bytes()), path, _ALLOWED).load())
    except DredError:
        raise
    except Exception as error:  # a broken pickle can raise nearly anything
        raise DredError(f"{path} is damaged: {first_line(error)}") from error


def _array(record: Any) -> Array:
    _, shape, dtype, fortran, raw = record.state
    if dtype.arguments[0] != "u1":
        raise ValueError("its levels are not uint8")
    return np.frombuffer(raw, np.uint8).reshape(shape, order="F" if fortran else "C")
