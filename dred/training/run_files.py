"""Which files in a run's folder are the run's own.

A run lists them in `meta.json`. One stored without that list owns only the files that its config
called for, and whose content is what it would have written there.
"""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from PIL import Image

from dred.data.runs import RunFolder
from dred.nn.checkpoints import load_state
from dred.support.errors import DredError
from dred.support.files import names_in, read_text
from dred.support.types import Config

_SHEET_WIDTHS = range(136, 1033, 128)  # of one to eight levels in a row


def own_files(run: RunFolder) -> list[str]:
    """As paths from the run's folder."""
    found = run.written()
    with suppress(DredError):  # a damaged config or `meta.json` shows nothing more
        if "files" not in (meta := run.meta()):
            config = run.config()
            found += [name for name in names_in(run.path) if _is_own(run.path, name, config, meta)]
    return found


def _is_own(folder: Path, name: str, config: Config, meta: Config) -> bool:
    for pattern, check in _KINDS.items():
        if found := re.fullmatch(pattern, name):
            with suppress(DredError, OSError, KeyError, ValueError, TypeError):
                return check(folder / name, int(found[1]), config, meta)
    return False


def _is_archive(path: Path, count: int, config: Config, _meta: Config) -> bool:
    if not config["archive_interval"] or count % config["archive_interval"]:
        return False
    state = load_state(path)
    counters = state["counters"]
    return (
        "teacher" not in state  # as a copy of `model.tar` has
        and counters[config["checkpoint_basis"]] == count
        and counters["updates"] <= config["updates"]
    )


def _is_screenshot(path: Path, update: int, config: Config, meta: Config) -> bool:
    interval, budgets = config["screenshot_interval"], [config["updates"]]
    budgets += meta.get("extended_from", [])
    if not interval or update > config["updates"] or (update % interval and update not in budgets):
        return False
    with Image.open(path, formats=["PNG"]) as picture:
        return picture.width in _SHEET_WIDTHS


def _is_event_log(path: Path, began: int, config: Config, meta: Config) -> bool:
    with path.open("rb") as file:
        is_ours = b"scoring_steps" in file.read(4096)
    return is_ours and bool(config["tensorboard"]) and began >= int(meta.get("began", 0))


def _is_language_file(path: Path, iteration: int, config: Config, _meta: Config) -> bool:
    if "sampling" not in config["student"] or iteration > config["updates"]:
        return False
    if path.suffix == ".tar":
        return "stats" in load_state(path)
    return all(isinstance(json.loads(line), dict) for line in read_text(path).split("\n") if line)


_KINDS: dict[str, Callable[[Path, int, Config, Config], bool]] = {
    r"model_([1-9]\d*)\.tar": _is_archive,
    r"screenshots/update_([1-9]\d*)\.png": _is_screenshot,
    r"tensorboard/events\.out\.tfevents\.(\d+)\.[^/]+\.\d+\.\d+": _is_event_log,
    r"language/transcript_(0|[1-9]\d*)\.jsonl": _is_language_file,
    r"language/iteration_(0|[1-9]\d*)/(critic\.tar|(replay_buffer|(q|improve)_target"
    r"|(q|critic|policy)_training)\.jsonl)": _is_language_file,
}
