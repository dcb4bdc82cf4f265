"""Running means and variances."""

import torch
from torch import Tensor, nn

from dred.support.types import Array

CLIP = 10.0


class Moments(nn.Module):
    """Of all the rows seen so far. They are buffers, so they are stored with the weights."""

    def __init__(self, width: int):
        super().__init__()
        self.count = nn.Buffer(torch.zeros((), dtype=torch.float64))
        self.mean = nn.Buffer(torch.zeros(width, dtype=torch.float64))
        self.variance = nn.Buffer(torch.ones(width, dtype=torch.float64))

    def add(self, rows: Array) -> None:
        new = torch.as_tensor(rows, device=self.mean.device).reshape(-1, len(self.mean)).double()
        share, shift = len(new) / (self.count + len(new)), new.mean(0) - self.mean
        self.variance.lerp_(new.var(0, correction=0), share).add_(share * (1 - share) * shift**2)
        self.mean.add_(share * shift)
        self.count.add_(len(new))

    @property
    def scale(self) -> Tensor:
        return (self.variance + 1e-8).sqrt()

    def forward(self, rows: Tensor) -> Tensor:
        return ((rows - self.mean.float()) / self.scale.float()).clamp(-CLIP, CLIP)
