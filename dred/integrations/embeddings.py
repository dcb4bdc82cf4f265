"""Features of prompts from a sentence encoder."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from dred.core.levels import Levels
from dred.nn.hub import load_pretrained
from dred.spaces.features import Features
from dred.spaces.tasks import Tasks
from dred.support.errors import DredError, first_line
from dred.support.extras import need
from dred.support.messages import progress_bar
from dred.support.types import Array

COMPONENTS = 16
"""All of an embedding's hundreds of columns would crowd the other features out of the trees."""
_AT_ONCE, _BATCH, _TOKENS = 2048, 64, 256
Pooling = Callable[[torch.Tensor], torch.Tensor]
"""From one text's states [tokens, width] to its embedding [width]."""
# Each of sentence-transformers' modes, with the flag that stands for it in older files.
_POOLINGS: dict[str, tuple[str, Pooling]] = {
    "cls": ("cls_token", lambda states: states[0]),
    "max": ("max_tokens", lambda states: states.amax(0)),
    "mean": ("mean_tokens", lambda states: states.mean(0)),
    "mean_sqrt_len_tokens": ("mean_sqrt_len_tokens", lambda s: s.sum(0) / len(s) ** 0.5),
    "weightedmean": ("weightedmean_tokens", lambda states: _mean_by_position(states)),
    "lasttoken": ("lasttoken", lambda states: states[-1]),
}


def embedded_features(tasks: Any, encoder: str, device: str = "cpu") -> pd.DataFrame:
    """For `features=`: each task's default features, and the main components of its embedding.

    Args:
        tasks: texts, or a table with a column `prompt` of texts or conversations.
        encoder: a hub name or a folder. It reads a prompt's last 256 tokens, where the question is.
            They are pooled as its sentence-transformers files say, or else by their mean. Layers
            after the pooling are left out.
        device: where the encoder runs, such as "cpu" or "cuda".
    """
    space, levels = Tasks().extended(tasks)
    if not len(levels):
        raise DredError("there are no prompts to embed")
    need("llm", f"the model {encoder}", "transformers")
    with _unsharded():
        model, tokenizer = load_pretrained(encoder, "AutoModel", dtype="float32")
    model.to(device)
    tokenizer.truncation_side, tokenizer.padding_side = "left", "right"
    poolings = _poolings(encoder)
    features = Features(space, levels=levels)
    # The first part chooses the components for all, so it is a random sample of the table.
    order, axes, parts = np.random.default_rng(0).permutation(len(levels)), None, []
    with progress_bar("Embedding the prompts", len(levels)) as show:
        for start in range(0, len(levels), _AT_ONCE):
            rows = np.sort(order[start : start + _AT_ONCE])
            vectors = _embed(model, tokenizer, poolings, _texts(space, levels[rows]))
            if axes is None:
                axes = np.linalg.svd(vectors - vectors.mean(0), full_matrices=False).Vh[:COMPONENTS]
            columns = {f"embedding#{n}": column for n, column in enumerate(axes @ vectors.T)}
            parts.append(pd.DataFrame(features(levels[rows]) | columns, rows))
            show(sum(map(len, parts)), "")
    return pd.concat(parts).sort_index()


@contextmanager
def _unsharded() -> Iterator[None]:
    """Once a trainer's arguments name DeepSpeed's ZeRO-3, every model that is loaded is sharded.

    transformers has a public way to switch that off, but none to get the setting back.
    """
    from transformers.integrations import deepspeed

    if not deepspeed.is_deepspeed_zero3_enabled():
        yield
        return
    if not hasattr(deepspeed, "_hf_deepspeed_config_weak_ref"):
        raise DredError(
            "this version of transformers would shard the sentence encoder under ZeRO-3: call "
            "embedded_features before you make the trainer's arguments"
        )
    setting = deepspeed._hf_deepspeed_config_weak_ref()
    deepspeed.unset_hf_deepspeed_config()
    try:
        yield
    finally:
        deepspeed.set_hf_deepspeed_config(setting)


def _poolings(encoder: str) -> list[Pooling]:
    """Those that the encoder was trained with. Their embeddings go side by side."""
    config: dict[str, Any] = {}
    for module in _read(encoder, "modules.json") or ():  # a plain model has none
        if module["type"].endswith(".Pooling"):
            config = _read(encoder, f"{module['path']}/config.json") or {}
    flagged = [mode for mode, (flag, _) in _POOLINGS.items() if config.get(f"pooling_mode_{flag}")]
    modes = np.ravel(config.get("pooling_mode") or flagged or "mean").tolist()
    if unknown := [mode for mode in modes if mode not in _POOLINGS]:
        raise DredError(f"{encoder} pools by {unknown[0]}: choose one of {', '.join(_POOLINGS)}")
    return [_POOLINGS[mode][1] for mode in modes]


def _read(encoder: str, file: str) -> Any:
    """One of its JSON files, or None if it has no such file."""
    from transformers.utils import cached_file

    place = Path(encoder).expanduser().as_posix()
    try:
        return json.loads(Path(cached_file(place, file)).read_bytes())
    except OSError:
        return None
    except ValueError as error:
        raise DredError(f"{file} of {encoder} is damaged: {first_line(error)}") from error


def _mean_by_position(states: torch.Tensor) -> torch.Tensor:
    """The first token counts once, the second twice, and so on."""
    weights = torch.arange(1, len(states) + 1).to(states)
    return weights @ states / weights.sum()


def _texts(space: Tasks, levels: Levels) -> list[str]:
    texts = []
    for item in space.items(levels):
        prompt = item.get("prompt") if isinstance(item, Mapping) else item
        if not isinstance(prompt, str | list | np.ndarray):
            raise DredError("a sentence encoder needs texts, or a column prompt with none missing")
        texts.append(prompt if isinstance(prompt, str) else " ".join(map(_said, prompt)))
    return texts


def _said(turn: Mapping[str, Any]) -> str:
    content = turn.get("content")
    if content is None or isinstance(content, str):
        return content or ""
    return " ".join(part.get("text") or "" for part in content)


@torch.inference_mode()
def _embed(model: Any, tokenizer: Any, poolings: list[Pooling], texts: list[str]) -> Array:
    """[texts, width], scaled to length 1."""
    longest, vectors = min(_TOKENS, tokenizer.model_max_length), []
    for start in range(0, len(texts), _BATCH):
        batch = texts[start : start + _BATCH]
        tokens = tokenizer(
            batch, padding=True, truncation=True, max_length=longest, return_tensors="pt"
        ).to(model.device)
        states = model(tokens.input_ids, tokens.attention_mask).last_hidden_state
        counts = tokens.attention_mask.sum(1).clamp(min=1).tolist()  # a text may be empty
        for text, count in zip(states, counts, strict=True):
            vectors.append(torch.cat([pool(text[:count]) for pool in poolings]))
    return torch.nn.functional.normalize(torch.stack(vectors)).cpu().numpy()
