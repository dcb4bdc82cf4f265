"""A model of a grid of classes, each cell given the cells before it in reading order."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_MASKED = -1e9


class Raster(nn.Module):
    """A cell sees the earlier cells within `reach`, and how often each class came earlier in its
    column and in its row. Grids are int64 [n, height, width], where `classes` stands for no cell.
    """

    def __init__(self, classes: int, reach: int, width: int):
        super().__init__()
        self.classes, self.reach = classes, reach
        span = torch.arange(-reach, reach + 1)
        offsets = torch.cartesian_prod(span, span)[: len(span) ** 2 // 2]
        self.offsets = nn.Buffer(offsets + reach, persistent=False)
        self.first = nn.Linear((len(offsets) + 2) * classes, width)
        self.rest = nn.Sequential(
            nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, classes)
        )

    def _one_hot(self, grids: Tensor) -> Tensor:
        return F.one_hot(grids, self.classes + 1)[..., :-1].float()

    def _logits(self, window: Tensor, above: Tensor, left: Tensor, context: Tensor) -> Tensor:
        seen = torch.cat([window.flatten(-2), above.log1p(), left.log1p()], -1)
        return self.rest(self.first(seen) + context)

    def loss(self, grids: Tensor, context: Tensor, allowed: Tensor) -> Tensor:
        """The summed cross-entropy. `context` is [n, height, width, self.width], and `allowed`
        [n, height, width, classes] marks the classes that each cell may have.
        """
        cells = self._one_hot(grids)
        padded = F.pad(cells, (0, 0, *[self.reach] * 4))
        height, width = grids.shape[1:]
        views = [padded[:, y : y + height, x : x + width] for y, x in self.offsets.tolist()]
        above, left = cells.cumsum(1) - cells, cells.cumsum(2) - cells
        logits = self._logits(torch.stack(views, 3), above, left, context)
        logits = logits.masked_fill(~allowed, _MASKED).permute(0, 3, 1, 2)
        return F.cross_entropy(logits, grids, ignore_index=self.classes, reduction="sum")

    def sample(self, context: Tensor, allowed: Tensor, gumbel: Tensor) -> Tensor:
        """Grids, with no cell where no class is allowed. `gumbel` is noise in `allowed`'s shape."""
        n, height, width, _ = allowed.shape
        grids = torch.where(allowed.any(3), 0, self.classes)
        padded = context.new_zeros(n, height + self.reach, width + 2 * self.reach, self.classes)
        above, left = (context.new_zeros(n, side, self.classes) for side in (width, height))
        for y, x in self._fronts(height, width):
            window = padded[:, y[:, None] + self.offsets[:, 0], x[:, None] + self.offsets[:, 1]]
            logits = self._logits(window, above[:, x], left[:, y], context[:, y, x])
            logits = (logits.nan_to_num(0.0).clamp(-1e4, 1e4) + gumbel[:, y, x]).masked_fill(
                ~allowed[:, y, x], _MASKED
            )
            grids[:, y, x] = torch.maximum(grids[:, y, x], logits.argmax(2))
            drawn = self._one_hot(grids[:, y, x])
            padded[:, y + self.reach, x + self.reach] = drawn
            above[:, x] += drawn
            left[:, y] += drawn
        return grids

    def _fronts(self, height: int, width: int) -> Iterator[tuple[Tensor, Tensor]]:
        """Slanted lines of cells, none of which sees another, so that they are drawn together."""
        rows, lag = torch.arange(height, device=self.offsets.device), self.reach + 1
        for front in range(width + lag * (height - 1)):
            columns = front - lag * rows
            inside = (columns >= 0) & (columns < width)
            yield rows[inside], columns[inside]
