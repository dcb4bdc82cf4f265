"""Judges of whether actions fit a sentence. Label 0 means that they do not.

A sentence and a clip are each encoded alone, so that a sentence is encoded once however often it
is judged against, and a batch of n pairs gives n * n examples.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_sequence

from dred.rewards.features import SUMMARY, frequencies, summaries
from dred.support.types import Array

WIDTH, _TOKEN_WIDTH, _DROPOUT = 128, 64, 0.2


def _mlp(inputs: int, outputs: int) -> nn.Module:
    hidden = (nn.Linear(inputs, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU())
    return nn.Sequential(*hidden, nn.Linear(WIDTH, outputs))


class FrequencyModel(nn.Module):
    """LEARN (Goyal et al., 2019): how often each action was taken, against a GRU over the words."""

    labels = 2

    def __init__(self, kinds: int, text_width: int):
        super().__init__()
        self.kinds = kinds
        self.words = nn.Sequential(
            nn.LayerNorm(text_width), nn.Dropout(_DROPOUT), nn.Linear(text_width, _TOKEN_WIDTH)
        )
        self.reader = nn.GRU(_TOKEN_WIDTH, WIDTH // 2, bidirectional=True)
        self.counted = _mlp(2 * kinds, WIDTH)
        self.head = nn.Sequential(
            nn.Linear(3 * WIDTH, WIDTH // 2), nn.ReLU(), nn.Linear(WIDTH // 2, self.labels)
        )

    def read(self, sentences: Sequence[Tensor]) -> Tensor:
        """[sentences, WIDTH], from the text encoder's states [words, text_width] of each."""
        packed = pack_sequence(list(sentences), enforce_sorted=False)
        return (
            self.reader(packed._replace(data=self.words(packed.data)))[1].transpose(0, 1).flatten(1)
        )

    def watch(self, actions: Array) -> Tensor:
        """[clips, WIDTH]. The roots of the frequencies let a rare action count."""
        shares = torch.as_tensor(frequencies(actions, self.kinds))
        return self.counted(4 * torch.cat([shares, shares.sqrt()], 1))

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


MODELS: dict[str, type[FrequencyModel]] = {"frequency": FrequencyModel, "sequence": SequenceModel}
