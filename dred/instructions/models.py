"""Judges of whether actions fit a sentence. Label 0 means that they do not.

A sentence and a clip are each encoded alone, so that a sentence is encoded once however often it
is judged against, and a batch of n pairs gives n * n examples.
"""

from collections.abc import Sequence
from typing import NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from dred.instructions.features import SUMMARY, counts, summaries
from dred.support.types import Array

WIDTH, _TOKEN_WIDTH, _DROPOUT = 128, 64, 0.3
_OWN_WORDS = 2003  # tokens share these by their remainder


class Words(NamedTuple):
    """A sentence's token numbers, and the frozen encoder's state at each."""

    tokens: Tensor
    states: Tensor


def _mlp(inputs: int, outputs: int) -> nn.Module:
    hidden = (nn.Linear(inputs, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU())
    return nn.Sequential(*hidden, nn.Linear(WIDTH, outputs))


class FrequencyModel(nn.Module):
    """LEARN (Goyal et al., 2019): how often each action was taken, against the sentence."""

    labels = 2

    def __init__(self, kinds: int, text_width: int):
        super().__init__()
        self.kinds = kinds
        self.words = nn.Sequential(
            nn.LayerNorm(text_width), nn.Dropout(_DROPOUT), nn.Linear(text_width, _TOKEN_WIDTH)
        )
        self.own_words = nn.Embedding(_OWN_WORDS, _TOKEN_WIDTH)
        nn.init.normal_(self.own_words.weight, std=0.1)
        self.phrases = nn.Conv1d(_TOKEN_WIDTH, WIDTH, 3, padding=1)
        self.sentence = nn.Sequential(nn.Dropout(_DROPOUT), nn.Linear(3 * WIDTH, WIDTH))
        self.counted = _mlp(3 * kinds, WIDTH)
        self.head = nn.Sequential(
            nn.Linear(3 * WIDTH, WIDTH // 2), nn.LeakyReLU(0.2), nn.Linear(WIDTH // 2, self.labels)
        )

    def read(self, sentences: Sequence[Words]) -> Tensor:
        """[sentences, WIDTH]: which phrases each has, and whether early or late in it.

        A pretrained encoder puts "left" close to "right", so each word also has a learned vector.
        """
        tokens, states = (torch.cat(parts) for parts in zip(*sentences, strict=True))
        lengths = torch.tensor([len(words.tokens) for words in sentences])[:, None]
        vectors = self.words(states) + self.own_words(tokens % _OWN_WORDS)
        padded = pad_sequence(list(vectors.split(lengths[:, 0].tolist())), batch_first=True)
        places = (torch.arange(padded.shape[1]) / lengths)[:, None]
        phrases = self.phrases(padded.transpose(1, 2)).relu() * (places < 1)
        pooled = (phrases.amax(2), phrases.sum(2) / lengths, (phrases * (places - 0.5)).sum(2))
        return self.sentence(torch.cat(pooled, 1))

    def watch(self, actions: Array) -> Tensor:
        """[clips, WIDTH]. Roots and logarithms let a rare action count."""
        counted = torch.as_tensor(counts(actions, self.kinds))
        shares = counted / counted.sum(1, keepdim=True).clamp(min=1)
        return self.counted(torch.cat([4 * shares, 4 * shares.sqrt(), counted.log1p()], 1))

    def forward(self, read: Tensor, watched: Tensor) -> Tensor:
        """The labels' logits, for encodings whose shapes broadcast."""
        return self.head(torch.cat(torch.broadcast_tensors(read, watched, read * watched), -1))


class SequenceModel(FrequencyModel):
    """After TransLEARNer: a transformer reads the clip's summary, and the frequencies shift that.

    Labels 4 to 1 are a clip's own sentence, with none, 30%, 50% or 75% of its actions overwritten.
    """

    labels = 5

    def __init__(self, kinds: int, text_width: int):
        super().__init__(kinds, text_width)
        self.actions = nn.Embedding(kinds + 1, _TOKEN_WIDTH)
        self.places = nn.Parameter(torch.randn(SUMMARY, _TOKEN_WIDTH))
        self.transformer = nn.TransformerEncoderLayer(_TOKEN_WIDTH, 4, WIDTH, 0.0, batch_first=True)
        self.thirds = nn.Linear(3 * _TOKEN_WIDTH, WIDTH)
        self.gate = nn.Linear(2 * WIDTH, WIDTH)

    def watch(self, actions: Array) -> Tensor:
        tokens = self.actions(torch.as_tensor(summaries(actions, self.kinds))) + self.places
        order = self.thirds(self.transformer(tokens).unflatten(1, (3, -1)).mean(2).flatten(1))
        counted = super().watch(actions)
        return order + self.gate(torch.cat([order, counted], 1)).sigmoid() * counted


class Committee(nn.ModuleList):
    """The mean of several models' chances. Their encodings stand side by side."""

    def read(self, sentences: Sequence[Words]) -> Tensor:
        return torch.cat([cast(FrequencyModel, member).read(sentences) for member in self], 1)

    def watch(self, actions: Array) -> Tensor:
        return torch.cat([cast(FrequencyModel, member).watch(actions) for member in self], 1)

    def forward(self, read: Tensor, watched: Tensor) -> Tensor:
        """The labels' chances."""
        if len(self) == 1:  # shaping asks at every step, where the mean's overhead tells
            return next(iter(self))(read, watched).softmax(1)
        parts = zip(self, read.split(WIDTH, 1), watched.split(WIDTH, 1), strict=True)
        return torch.stack([member(*own).softmax(1) for member, *own in parts]).mean(0)


MODELS: dict[str, type[FrequencyModel]] = {"frequency": FrequencyModel, "sequence": SequenceModel}
