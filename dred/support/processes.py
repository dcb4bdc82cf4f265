"""Processes that work ahead on a list whose results are stored, where threads would share the GIL.

The caller goes through the whole list from the front, and its helpers take items from the back.
So the caller does whatever a helper fails at, and meets the error in its own process.
They are plain subprocesses, since `multiprocessing` would run the user's script again in each.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import TypeVar

from dred.support.host import reuse_buffers

T = TypeVar("T")


@contextmanager
def helping(
    work: Callable[[T], object], items: Sequence[T], count: int
) -> Iterator[Callable[[int], int]]:
    """Start `count` helpers that call `work`, which must pickle. None outlives the block.

    Yields `reach(position)`, to be called before each item in turn. It waits for the helpers if
    they have that item, and gives about how many items are done.
    """
    with ExitStack() as stack:
        claims = Path(stack.enter_context(TemporaryDirectory(prefix="dred-")))
        helpers = [stack.enter_context(_helper(work, items, claims)) for _ in range(count)]

        def reach(position: int) -> int:
            if not _claim(claims, position):
                for helper in helpers:
                    helper.wait()
            return max(position, len(list(claims.iterdir())) - count - 1)

        yield reach


def _claim(claims: Path, position: int) -> bool:
    try:
        (claims / str(position)).mkdir()
    except FileExistsError:
        return False
    return True


@contextmanager
def _helper(*orders: object) -> Iterator[subprocess.Popen[bytes]]:
    with TemporaryFile() as file:
        pickle.dump((os.getpid(), *orders), file)
        file.seek(0)
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=file,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        )
    with process:
        try:
            yield process
        finally:
            process.kill()


def _help(caller: int, work: Callable[[T], object], items: Sequence[T], claims: Path) -> None:
    for position in reversed(range(len(items))):
        if os.getppid() == caller and _claim(claims, position):
            with suppress(Exception):
                work(items[position])


if __name__ == "__main__":
    reuse_buffers()
    _help(*pickle.load(sys.stdin.buffer))
