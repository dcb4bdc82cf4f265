"""The look that all figures share."""

import io
from typing import Any

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image


def colour(index: int) -> Any:
    """Ten strong colours, then their pale twins."""
    return colormaps["tab20"](2 * index % 20 + index // 10 % 2)


def plain(text: str) -> str:
    """`text` as Matplotlib must be given it to draw it literally."""
    return text.replace("$", r"\$")


def panels(titles: list[str], across: int = 3, height: float = 2.8) -> tuple[Figure, list[Axes]]:
    across = min(across, len(titles))
    rows = -(-len(titles) // across)
    figure = Figure((3.6 * max(across, 2), height * rows + 0.5), layout="constrained")
    axes = [figure.add_subplot(rows, across, index + 1) for index in range(len(titles))]
    for ax, title in zip(axes, titles, strict=True):
        ax.set_title(plain(title), fontsize=10, loc="left")
        ax.spines[["top", "right"]].set_visible(False)
        ax.grid(alpha=0.2)
        ax.tick_params(labelsize=8)
    return figure, axes


def add_legend(figure: Figure) -> Figure:
    """One legend below the panels, with each label once."""
    found: dict[str, Any] = {}
    for ax in figure.axes:
        handles, labels = ax.get_legend_handles_labels()
        found |= dict(zip(labels, handles, strict=True))
    if found:
        columns = max(1, min(6, int(figure.get_figwidth() * 14) // (max(map(len, found)) + 8)))
        figure.set_figheight(figure.get_figheight() + 0.2 * (len(found) // columns))
        figure.legend(
            list(found.values()),
            list(found),
            loc="outside lower center",
            ncols=columns,
            frameon=False,
            fontsize=8,
        )
    return figure


def to_image(figure: Figure) -> Image.Image:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=100)
    return Image.open(buffer).convert("RGB")


class _Picture(Figure):
    """A figure that a notebook shows even where pyplot has not been imported."""

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png")
        return buffer.getvalue()


def as_figure(picture: Image.Image) -> Figure:
    figure = _Picture((picture.width / 100, picture.height / 100), dpi=100)
    ax = figure.add_axes((0, 0, 1, 1))
    ax.imshow(picture)
    ax.set_axis_off()
    return figure
