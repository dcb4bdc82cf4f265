"""Fitting a judge, and measuring it on games that it has not seen."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import cast

import numpy as np
import torch
from pydantic import ConfigDict
from pydantic.dataclasses import dataclass
from sklearn.metrics import matthews_corrcoef, roc_auc_score
from torch import Tensor
from torch.nn import functional as F

from dred.instructions.clips import NOTHING, Clips
from dred.instructions.judge import Judge, JudgeSettings
from dred.instructions.models import FrequencyModel, Words
from dred.support.messages import progress_bar
from dred.support.types import Array, Count, Positive, Stats

_OVERWRITTEN = np.array([0.0, 0.75, 0.5, 0.3, 0.0])  # at each of five labels
_CLEAN = 0.9  # the share of clips left whole, since those are what a judge is used on
_RANDOM = 0.1  # the share of a batch's clips that are wholly random, and fit nothing
_AVERAGING = 0.99


@dataclass(frozen=True, config=ConfigDict(extra="forbid"))
class Fitting:
    """If sentences are `exact`, a clip with one action changed is taught not to fit."""

    epochs: Count = 20
    batch_size: Count = 64
    lr: Positive = 2e-3
    exact: bool = False


def _overwritten(
    actions: Array, shares: Array, about: JudgeSettings, rng: np.random.Generator
) -> Array:
    kinds = [kind for kind in range(about.actions) if kind != about.no_op]
    hit = (rng.random(actions.shape) < shares[:, None]) & (actions != NOTHING)
    return np.where(hit, rng.choice(kinds, actions.shape), actions).astype(np.int16)


def _loss(
    model: FrequencyModel,
    about: JudgeSettings,
    read: Tensor,
    batch: Clips,
    rng: np.random.Generator,
) -> Tensor:
    """Every sentence against every clip. The pairs that fit weigh as much as all the others."""
    n = len(batch)
    labels = np.full(n, model.labels - 1)
    if model.labels > 2:
        labels = np.where(rng.random(n) < _CLEAN, 4, rng.integers(1, 4, n))
    shares = _OVERWRITTEN[labels] if model.labels > 2 else np.zeros(n)
    extra = round(_RANDOM * n)
    actions = np.vstack([batch.actions, batch.actions[:extra]])
    actions = _overwritten(actions, np.append(shares, np.ones(extra)), about, rng)
    fits = (batch.clips[:, None] == batch.clips) | (batch.sentences[:, None] == batch.sentences)
    targets = torch.as_tensor(np.pad(fits * labels, ((0, 0), (0, extra))))
    logits = model(read[:, None], model.watch(actions))
    losses = F.cross_entropy(logits.flatten(0, 1), targets.flatten(), reduction="none")
    fitting = targets.flatten() > 0
    return (losses[fitting].mean() + losses[~fitting].sum() / (~fitting).sum().clamp(min=1)) / 2


def _near_miss_loss(
    model: FrequencyModel, read: Tensor, batch: Clips, rng: np.random.Generator
) -> Tensor:
    rows, actions = np.arange(len(batch)), batch.actions.copy()
    places = rng.integers(0, (actions != NOTHING).sum(1))
    actions[rows, places] = rng.choice(actions[actions != NOTHING], len(rows))
    losses = -model(read, model.watch(actions)).log_softmax(1)[:, 0]
    return (losses * torch.as_tensor((actions != batch.actions).any(1))).mean() / 2


def pairs(clips: Clips, rng: np.random.Generator) -> tuple[Clips, Array]:
    """Each row, then each sentence with the actions of a random other clip; and which fit."""
    others = rng.integers(0, len(clips), len(clips))
    while (same := clips.clips[others] == clips.clips).any() and np.ptp(clips.clips):
        others[same] = rng.integers(0, len(clips), same.sum())
    both = clips[np.append(np.arange(len(clips)), others)]
    sentences, fits = np.tile(clips.sentences, 2), np.arange(len(both)) < len(clips)
    return Clips(sentences, both.actions, both.games, both.clips), fits


def _measures(related: Array, fits: Array) -> Stats:
    return {
        "auc": float(roc_auc_score(fits, related)),
        "accuracy": float(((related > 0.5) == fits).mean()),
        "matthews": float(matthews_corrcoef(fits, related > 0.5)),
    }


def measure(judge: Judge, examples: Clips, fits: Array) -> Stats:
    return _measures(1 - judge.chances(examples.sentences.tolist(), examples.actions)[:, 0], fits)


def fit(
    about: JudgeSettings, splits: Sequence[Sequence[Clips]], settings: Fitting, seed: int
) -> Judge:
    """`splits` has the training and the validation clips of each member."""
    rng = np.random.default_rng(seed)
    with torch.random.fork_rng(devices=[]):
        Judge(about)  # loading the encoder must not move the random stream
        torch.default_generator.manual_seed(seed)
        judge = Judge(about)
        sentences = list(dict.fromkeys(s for parts in splits for p in parts for s in p.sentences))
        states = dict(zip(sentences, judge.states(sentences), strict=True))
        for member, (train, valid) in zip(judge.model, splits, strict=True):
            _fit_member(cast(FrequencyModel, member), about, states, train, valid, settings, rng)
    return judge


def _fit_member(
    model: FrequencyModel,
    about: JudgeSettings,
    states: Mapping[str, Words],
    train: Clips,
    valid: Clips,
    settings: Fitting,
    rng: np.random.Generator,
) -> None:
    """It keeps the running average of its weights, at the epoch of the highest AUC on `valid`."""
    examples, fits = pairs(valid, rng)
    best = -1.0, model.train().state_dict()
    adam = torch.optim.AdamW(model.parameters(), settings.lr, weight_decay=0.05, fused=True)
    averaging = torch.optim.swa_utils.get_ema_multi_avg_fn(_AVERAGING)
    average = torch.optim.swa_utils.AveragedModel(model, multi_avg_fn=averaging).eval()
    with progress_bar("Judge epochs", settings.epochs) as show:
        for epoch in range(settings.epochs):
            order = rng.permutation(len(train))
            for rows in np.array_split(order, -(-len(train) // settings.batch_size)):
                read = model.read([states[sentence] for sentence in train.sentences[rows]])
                loss = _loss(model, about, read, train[rows], rng)
                if settings.exact:
                    loss = loss + _near_miss_loss(model, read, train[rows], rng)
                adam.zero_grad()
                loss.backward()
                adam.step()
                average.update_parameters(model)
            with torch.no_grad():
                held = cast(FrequencyModel, average.module)
                read = held.read([states[sentence] for sentence in examples.sentences])
                unrelated = held(read, held.watch(examples.actions)).softmax(1)[:, 0].numpy()
            if (auc := _measures(1 - unrelated, fits)["auc"]) >= best[0]:
                best = auc, deepcopy(held.state_dict())
            show(epoch + 1, f"validation AUC {auc:.3f}")
    model.eval().load_state_dict(best[1])
