"""The look that all figures share."""

import io
import re
from collections import Counter
from textwrap import fill
from typing import Any
from zlib import crc32

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator
from PIL import Image

# Okabe and Ito's palette without its yellow and with grey for black, then three of Paul Tol's.
_PALETTE = "#0072B2 #D55E00 #009E73 #CC79A7 #E69F00 #56B4E9 #707070 #332288 #882255 #999933"
_METHODS = "vae_dred accel plr sfl uniform el_dred dr robust_plr mna accel_d paired minimax"
_COLOURS = {name: index for index, name in enumerate(_METHODS.split())}
_COLOURS |= {"frontier": 7, "ladder": 3, "adr": 9}
_DASHES = ("-", "--", ":", "-.")
COLUMN = 3.25
"""The width of a paper's column, in inches."""


def colour(index: int) -> Any:
    return _PALETTE.split()[index % 10]


def styles(labels: list[str]) -> dict[str, dict[str, Any]]:
    """A method has the same colour in every report. Labels that share one get other dashes."""
    found, used = {}, Counter[str]()
    for label in labels:
        method = label.partition(" (")[0].rpartition(": ")[2]
        own = colour(_COLOURS.get(method, crc32(method.encode())))
        found[label] = {"color": own, "linestyle": _DASHES[used[own] % len(_DASHES)]}
        used[own] += 1
    return found


def plain(text: str) -> str:
    """`text` as Matplotlib must be given it to draw it literally."""
    return text.replace("$", r"\$")


def count_axis(axis: Axis, largest: float, ticks: int = 4) -> None:
    """Few ticks, with 20k for 20,000."""
    axis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 5, 10], integer=largest >= 4))
    if largest >= 10_000:
        axis.set_major_formatter(EngFormatter(sep=""))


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


def print_panels(
    titles: list[str], width: float, height: float = 1.45
) -> tuple[Figure, list[Axes]]:
    """Panels in a figure `width` inches wide, with type of 7 and 8 points."""
    across = min(len(titles), max(1, int(width / (2.0 if len(titles) <= 3 else 1.6))))
    figure, axes = panels(titles, across)
    figure.set_size_inches(width, height * -(-len(titles) // across))
    for ax, title in zip(axes, titles, strict=True):
        ax.set_title(_wrapped(plain(title), int(13 * width / across)), size=8, loc="left", pad=3)
        ax.tick_params(labelsize=7, length=2, pad=2)
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
            axis.label.set_fontsize(7)
            axis.get_offset_text().set_fontsize(7)
    return figure, axes


def _wrapped(text: str, letters: int) -> str:
    """Lines may also end after the joints of `ground=ice` and of a path."""
    lines = [""]
    for word in re.findall(r"[^=/ ]+[=/ ]*|[=/ ]+", text):
        if lines[-1] and len(lines[-1] + word.rstrip()) > letters:
            lines.append("")
        lines[-1] += word
    return "\n".join(fill(line, letters) for line in lines)


def add_legend(figure: Figure) -> Figure:
    """One legend below the panels, with each label once."""
    found: dict[str, Any] = {}
    for ax in figure.axes:
        handles, labels = ax.get_legend_handles_labels()
        found |= dict(zip(labels, handles, strict=True))
    if found:
        letters = int(figure.get_figwidth() * 15)
        labels = [fill(label, letters - 6) for label in found]
        columns = max(1, min(6, letters // (max(map(len, labels)) + 7)))
        lines = -(-sum(label.count("\n") + 1 for label in labels) // columns)
        figure.set_figheight(figure.get_figheight() + 0.17 * lines)
        figure.legend(
            list(found.values()),
            labels,
            loc="outside lower center",
            ncols=columns,
            frameon=False,
            fontsize=7.5,
            columnspacing=1.2,
        )
    return figure


def to_image(figure: Figure, dpi: int = 100) -> Image.Image:
    figure.set_dpi(dpi)
    pixels, size = FigureCanvasAgg(figure).print_to_buffer()
    return Image.frombytes("RGBA", size, pixels).convert("RGB")


class Picture(Figure):
    """A figure that a notebook shows even where pyplot has not been imported."""

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png")
        return buffer.getvalue()


def as_figure(picture: Image.Image) -> Figure:
    figure = Picture((picture.width / 100, picture.height / 100), dpi=100)
    ax = figure.add_axes((0, 0, 1, 1))
    ax.imshow(picture)
    ax.set_axis_off()
    return figure
