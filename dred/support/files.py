"""Reading files as people save them, and writing them so that a crash loses nothing."""

import codecs
import gzip
import hashlib
import json
import os
import shutil
import uuid
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from dred.support.errors import DredError, first_line
from dred.support.messages import say

MAX_TEXT_BYTES = 512 * 2**20

_listener: ContextVar[Callable[[Path], None] | None] = ContextVar("listener", default=None)


def wrote(path: Path) -> None:
    """Tell the run that this thread is training, if there is one, that `path` is its own file."""
    if listener := _listener.get():
        listener(path)


@contextmanager
def reporting_writes(listener: Callable[[Path], None] | None) -> Iterator[None]:
    """Within the block, `wrote` calls `listener`, or nothing."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` once it is complete and on disk."""
    scratch = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        wrote(path)  # first, so that a crash leaves no file of a run unrecorded
        scratch.replace(path)
    except OSError as error:
        raise DredError(f"cannot write {path}: {error.strerror or first_line(error)}") from error
    finally:
        if scratch.exists():
            scratch.unlink()


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2) + "\n")


def read_text(path: Path) -> str:
    """A file's text with plain newlines. It is UTF-8, or UTF-16 with a byte-order mark."""
    try:
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise DredError(f"{path} is larger than the limit of {MAX_TEXT_BYTES >> 20} MiB")
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            raw = file.read(MAX_TEXT_BYTES + 1 if path.suffix.lower() == ".gz" else -1)
    except (OSError, EOFError, zlib.error) as error:
        problem = getattr(error, "strerror", None) or first_line(error)
        raise DredError(f"cannot read {path}: {problem}") from error
    if len(raw) > MAX_TEXT_BYTES:
        raise DredError(f"{path} unpacks to more than the limit of {MAX_TEXT_BYTES >> 20} MiB")
    wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    encoding = "UTF-16" if wide else "UTF-8"
    try:
        text = raw.decode(encoding)
    except UnicodeDecodeError as error:
        line = _plain_newlines(raw[: error.start].decode(encoding)).count("\n") + 1
        raise DredError(f"{path}, line {line}: not valid {encoding}: save it as UTF-8") from None
    return _plain_newlines(text).replace("\ufeff", "").rstrip("\x1a")


def _plain_newlines(text: str) -> str:
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def read_json(path: Path) -> dict[str, Any]:
    try:
        value = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise DredError(f"{path} is damaged: {error}") from error
    if not isinstance(value, dict):
        raise DredError(f"{path} is damaged: it holds no JSON object")
    return value


def check_version(path: Path, found: object, supported: int) -> None:
    if not isinstance(found, int):
        raise DredError(f"{path} has no format version: it is damaged, or not written by dred")
    if found > supported:
        raise DredError(f"{path} has format {found} and this dred reads {supported}: upgrade dred")


def refuse_existing(path: Path, overwrite: bool) -> None:
    if path.exists() and not overwrite:
        raise DredError(f"{path} already exists: choose another name or pass overwrite=true")


def refuse_input(out: Path, *inputs: Path | None) -> None:
    """No flag lets a command write over what it reads."""
    for path in inputs:
        if path is not None and path.exists() and out.exists() and out.samefile(path):
            raise DredError(f"{out} is an input of this command: write to another name")


def replace_files(staging: Path, folder: Path, owned: Collection[str], last: str) -> None:
    """Move the files of `staging` into `folder`, in place of those that dred wrote there.

    `owned` names those, from `folder`. No other is touched. `last` is moved after the rest.
    """
    names = sorted(names_in(staging), key=lambda name: name == last)
    refuse_foreign(folder, names, owned)
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (staging / name).replace(folder / name)
    for name in set(owned) - set(names):
        (folder / name).unlink(missing_ok=True)
    shutil.rmtree(staging)


def refuse_foreign(folder: Path, names: Iterable[str], owned: Collection[str]) -> None:
    for name in names:
        if name not in owned and os.path.lexists(folder / name):
            raise DredError(
                f"{folder / name} was not written by dred, or was changed since: move it, or "
                "choose another folder"
            )


def names_in(folder: Path) -> list[str]:
    """Every file below `folder`, as a path from it."""
    return [path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()]


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fingerprint(value: Any) -> str:
    """A hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


@contextmanager
def locked(path: Path, wait: bool = True) -> Iterator[None]:
    """Hold the lock that guards `path`. The system frees it if the process dies."""
    from filelock import FileLock, Timeout

    path.parent.mkdir(parents=True, exist_ok=True)
    path = path if path.name not in ("", "..") else path.resolve()
    lock = FileLock(path.with_name(f".{path.name}.lock"))
    try:
        lock.acquire(timeout=0)
    except Timeout:
        if not wait:
            raise DredError(f"another process is writing {path}: wait for it or stop it") from None
        say(f"Waiting for another process to finish {path}")
        lock.acquire()
    except (NotImplementedError, OSError) as error:
        raise DredError(
            f"cannot lock {path} ({first_line(error)}): use a writable folder on a file system "
            "with flock, such as a local disk"
        ) from error
    try:
        yield
    finally:
        lock.release()


def is_locked(path: Path) -> bool:
    """Whether some process holds the lock of `path`. It makes no file."""
    from filelock import FileLock, Timeout

    file = path.with_name(f".{path.name}.lock")
    try:
        with FileLock(file, timeout=0) if file.exists() else nullcontext():
            return False
    except OSError as error:
        return isinstance(error, Timeout)
