"""A fitted judge, and its folder: `judge.json` and `judge.safetensors`."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import safetensors
import safetensors.torch
import torch
from annotated_types import Ge, Le
from pydantic import BaseModel, ValidationError
from torch import Tensor

from dred.instructions.clips import MOST_KINDS, without
from dred.instructions.memo import Memo
from dred.instructions.models import MODELS, Committee, Words
from dred.nn.hub import load_pretrained
from dred.support.errors import DredError, first_line
from dred.support.files import atomic, check_version, checksum, read_json, write_json
from dred.support.types import Array, Natural

FORMAT_VERSION = 1
ABOUT, WEIGHTS = "judge.json", "judge.safetensors"
MOST_TOKENS, _BATCH = 128, 1024
_MOST_SENTENCES, _MOST_CLIPS = 100_000, 20_000
Members = Annotated[int, Ge(1), Le(32)]
Kind = Literal["frequency", "sequence"]


class JudgeSettings(BaseModel):
    """`no_op` is the action that is dropped from clips, and `actions` how many kinds there are."""

    kind: Kind
    encoder: str
    actions: Annotated[int, Ge(1), Le(MOST_KINDS)]
    no_op: Natural | None
    members: Members = 1


@cache
def _encoder(name: str) -> tuple[Any, Any]:
    return load_pretrained(name, "AutoModel", dtype="float32")


class Judge:
    def __init__(self, about: JudgeSettings):
        self.about = about
        model, self.tokenizer = _encoder(about.encoder)
        self.encoder = model.get_encoder() if model.config.is_encoder_decoder else model
        sizes = about.actions, model.config.hidden_size
        self.model = Committee(MODELS[about.kind](*sizes) for _ in range(about.members)).eval()
        self._sentences, self._clips = Memo(_MOST_SENTENCES), Memo(_MOST_CLIPS)

    @torch.no_grad()
    def states(self, sentences: Sequence[str]) -> list[Words]:
        tokens = [self.tokenizer.encode(sentence.lower()) for sentence in sentences]
        if long := next(
            (s for s, t in zip(sentences, tokens, strict=True) if len(t) > MOST_TOKENS), ""
        ):
            raise DredError(
                f"the instruction {long[:40]!r}... is past the limit of {MOST_TOKENS} tokens"
            )
        lengths, found = np.array(list(map(len, tokens))), dict[int, Tensor]()
        for length in np.unique(lengths):  # sentences of one length need no padding
            alike = np.flatnonzero(lengths == length)
            for rows in np.array_split(alike, -(-len(alike) // 64)):
                states = self.encoder(torch.tensor([tokens[row] for row in rows])).last_hidden_state
                found |= dict(zip(rows, states, strict=True))
        return [Words(torch.tensor(each), found[row]) for row, each in enumerate(tokens)]

    @torch.inference_mode()
    def read(self, sentences: Sequence[str]) -> Array:
        """[sentences, width]. Each is encoded once, which is far quicker in a large batch."""

        def encoded(new: list[int]) -> Array:
            return self.model.read(self.states([sentences[row] for row in new])).numpy()

        return self._sentences.rows(sentences, encoded)

    def _watch(self, actions: Array) -> Array:
        def encoded(new: list[int]) -> Array:
            return self.model.watch(without(actions[new], self.about.no_op)).numpy()

        return self._clips.rows(list(map(bytes, actions)), encoded)

    @torch.inference_mode()
    def chances(self, sentences: Sequence[str], actions: Array) -> Array:
        """[rows, labels] for each sentence and its row of `actions`, which may hold no-ops."""
        if actions.max() >= self.about.actions:
            raise DredError(
                f"this judge knows no action {actions.max()}, only 0 to {self.about.actions - 1}"
            )
        actions, found = actions.astype(np.int16), []
        for rows in (slice(start, start + _BATCH) for start in range(0, len(actions), _BATCH)):
            encodings = self.read(sentences[rows]), self._watch(actions[rows])
            found.append(self.model(*map(torch.from_numpy, encodings)).numpy())
        return np.concatenate(found)

    def save(self, folder: Path) -> None:
        with atomic(folder / WEIGHTS) as scratch:
            scratch.write_bytes(safetensors.torch.save(self.model.state_dict()))
        stamp = {"format_version": FORMAT_VERSION, "sha256": checksum(folder / WEIGHTS)}
        write_json(folder / ABOUT, stamp | self.about.model_dump())


def load_judge(folder: Path) -> Judge:
    if not ((folder / ABOUT).is_file() and (folder / WEIGHTS).is_file()):
        raise DredError(f"{folder} holds no judge: make one with `dred fit_reward out={folder}`")
    stored = read_json(folder / ABOUT)
    check_version(folder / ABOUT, stored.get("format_version"), FORMAT_VERSION)
    if stored.get("sha256") != checksum(folder / WEIGHTS):
        raise DredError(f"{folder / WEIGHTS} is damaged: it fails its checksum")
    try:
        judge = Judge(JudgeSettings.model_validate(stored))
        judge.model.load_state_dict(safetensors.torch.load_file(folder / WEIGHTS))
    except (ValidationError, RuntimeError, safetensors.SafetensorError) as error:
        raise DredError(f"{folder} is damaged: {first_line(error)}") from error
    return judge
