"""The files of an iteration. A stage whose file is there is read, and not run again."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from dred.core.protocols import Stateful
from dred.language.models.speaking import Message
from dred.language.students.base import write_lines
from dred.nn.checkpoints import load_state, save_state
from dred.support.components import suggestion
from dred.support.errors import DredError, Paused, first_line
from dred.support.files import read_text
from dred.support.types import Fraction, Natural, Stats

FILES = {
    "collect": "replay_buffer.jsonl",
    "estimate": "q_target.jsonl",
    "format": "q_training.jsonl",
    "merge": "critic_training.jsonl",
    "tune_critic": "critic.tar",
    "improve": "improve_target.jsonl",
    "format_policy": "policy_training.jsonl",
}


class Episode(BaseModel):
    """`state` is one longer than the other lists."""

    level_id: int
    state: list[str]
    action: list[Natural]
    reward: list[float]
    reason: str
    invalid: Natural


class Target(BaseModel):
    """A conversation, whose last message is the answer of the aggregator or the improver."""

    state: str
    action: Natural | None = None
    conversation: list[Message]
    valid: bool


class Example(BaseModel):
    """A prompt and the answer to learn. A model that chooses learns `shares` of its options."""

    prompt: str
    answer: str
    shares: list[Fraction] = []


Row = TypeVar("Row", bound=BaseModel)


class Stages:
    """With no `folder` nothing is stored. The run pauses once the stage `until` is done."""

    def __init__(self, folder: Path | None, iteration: int, until: str | None):
        if until is not None and until not in FILES:
            raise DredError(f"bad value until={until}{suggestion(until, FILES)}")
        self.folder, self.iteration, self.until = folder, iteration, until

    def _path(self, stage: str, iteration: int) -> Path | None:
        return self.folder and self.folder / f"iteration_{iteration}" / FILES[stage]

    def _done(self, stage: str) -> None:
        if stage == self.until:
            raise Paused(f"Stopped after {stage}, in {self._path(stage, self.iteration)}")

    def rows(self, stage: str, kind: type[Row], make: Callable[[], list[Row]]) -> list[Row]:
        path = self._path(stage, self.iteration)
        if path and path.exists():
            rows = _read(path, kind)
        else:
            rows = make()
            if path:
                write_lines(path, (row.model_dump() for row in rows))
        self._done(stage)
        return rows

    def tuning(self, stage: str, model: Stateful, tune: Callable[[], Stats]) -> Stats:
        """Only the latest iteration's weights are kept."""
        path, before = (self._path(stage, self.iteration - age) for age in (0, 1))
        if path and path.exists():
            state = load_state(path)
            model.load_state_dict(state)
            stats: Stats = state["stats"]
        else:
            stats = tune()
            if path and before:
                save_state(path, model.state_dict() | {"stats": stats})
                before.unlink(missing_ok=True)
        self._done(stage)
        return stats


def _read(path: Path, kind: type[Row]) -> list[Row]:
    rows = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        try:
            rows += [kind.model_validate_json(line)] if line.strip() else []
        except ValidationError as error:
            problem = first_line(ValueError(error.errors()[0]["msg"]))
            raise DredError(
                f"{path}, line {number}: {problem}: mend it, or delete the file"
            ) from None
    return rows
