"""Features of prompts from a sentence encoder."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import torch

from dred.core.levels import Levels
from dred.nn.hub import load_pretrained
from dred.spaces.features import Features
from dred.spaces.tasks import Tasks
from dred.support.errors import DredError
from dred.support.messages import progress_bar
from dred.support.types import Array

COMPONENTS = 16
"""All of an embedding's hundreds of columns would crowd the other features out of the trees."""
_AT_ONCE, _BATCH, _TOKENS = 2048, 64, 256


def embedded_features(tasks: Any, encoder: str, device: str = "cpu") -> pd.DataFrame:
    """For `features=`: each task's default features, and the main components of its embedding.

    Args:
        tasks: texts, or a table with a column `prompt` of texts or conversations.
        encoder: a hub name or a folder. It reads a prompt's last 256 tokens, where the question is.
    """
    space, levels = Tasks().extended(tasks)
    if not len(levels):
        raise DredError("there are no prompts to embed")
    model, tokenizer = load_pretrained(encoder, "AutoModel", dtype="float32")
    model.to(device)
    tokenizer.truncation_side = "left"
    features = Features(space, levels=levels)
    # The first part chooses the components for all, so it is a random sample of the table.
    order, axes, parts = np.random.default_rng(0).permutation(len(levels)), None, []
    with progress_bar("Embedding the prompts", len(levels)) as show:
        for start in range(0, len(levels), _AT_ONCE):
            rows = np.sort(order[start : start + _AT_ONCE])
            vectors = _embed(model, tokenizer, _texts(space, levels[rows]))
            if axes is None:
                axes = np.linalg.svd(vectors - vectors.mean(0), full_matrices=False).Vh[:COMPONENTS]
            columns = {f"embedding#{n}": column for n, column in enumerate(axes @ vectors.T)}
            parts.append(pd.DataFrame(features(levels[rows]) | columns, rows))
            show(sum(map(len, parts)), "")
    return pd.concat(parts).sort_index()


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
def _embed(model: Any, tokenizer: Any, texts: list[str]) -> Array:
    """[texts, width]: the mean over each text's tokens, scaled to length 1."""
    longest, means = min(_TOKENS, tokenizer.model_max_length), []
    for start in range(0, len(texts), _BATCH):
        batch = texts[start : start + _BATCH]
        tokens = tokenizer(
            batch, padding=True, truncation=True, max_length=longest, return_tensors="pt"
        ).to(model.device)
        states = model(tokens.input_ids, tokens.attention_mask).last_hidden_state
        means.append((states * tokens.attention_mask[..., None]).sum(1))
    return torch.nn.functional.normalize(torch.cat(means)).cpu().numpy()
