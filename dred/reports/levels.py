"""Pictures of sets of levels."""

import numpy as np
from PIL import Image

from dred.core.levels import Levels
from dred.core.protocols import Domain, Gridded
from dred.grids.stats import hint_curves
from dred.reports.plotting import add_legend, colour, panels, plain, to_image
from dred.support.pictures import Row, contact_sheet

_ACROSS, _MOST_ROWS, _MOST_STRIPS, _MOST_CURVES = 8, 64, 6, 6


def _cells(domain: Domain, levels: Levels, captions: list[str]) -> list[tuple[np.ndarray, str]]:
    solvable = domain.metrics(levels)["solvable"]
    notes = [
        caption if ok else f"{caption} unsolvable".strip()
        for caption, ok in zip(captions, solvable, strict=True)
    ]
    return list(zip(map(domain.render, levels.data), notes, strict=True))


def strips(domain: Domain, levels: Levels, across: int) -> Image.Image:
    """The first levels, `across` to a row."""
    levels = levels[: across * _MOST_STRIPS]
    cells = _cells(domain, levels, [""] * len(levels))
    return contact_sheet(
        [("", cells[start : start + across]) for start in range(0, len(cells), across)]
    )


def hints_picture(domain: Domain, sets: dict[str, Levels]) -> Image.Image | None:
    """Each hint tile's share against the distance to the goal, if the domain has such tiles."""
    if not isinstance(domain, Gridded) or not domain.grid.hints:
        return None
    curves = {name: hint_curves(domain.grid, levels.data) for name, levels in sets.items()}
    tiles = list(next(iter(curves.values())))
    figure, axes = panels([f"share of {tile}" for tile in tiles])
    for ax, tile in zip(axes, tiles, strict=True):
        ax.set_xlabel("path distance to the goal", fontsize=9)
        for index, (name, curve) in enumerate(curves.items()):
            ax.plot(curve[tile], color=colour(index), label=plain(name))
    return to_image(add_legend(figure))


def dataset_picture(domain: Domain, levels: Levels, each: int) -> Image.Image:
    """`each` levels of every structure, above histograms of the metrics and the hint curves."""
    structures = levels.column("structure", "custom")
    groups = {str(name): levels[structures == name] for name in dict.fromkeys(structures)}
    rows: list[Row] = []
    for name, group in groups.items():
        shown = group[: min(each, _ACROSS * _MOST_ROWS)]
        captions = [f"{split} {number}" for number, split in enumerate(shown.column("split", ""))]
        cells = _cells(domain, shown, captions)
        rows += [
            ("" if start else name, cells[start : start + _ACROSS])
            for start in range(0, len(cells), _ACROSS)
        ]
    metrics = domain.metrics(levels)
    solvable = metrics.pop("solvable")
    figure, axes = panels(list(metrics), height=2.0)
    for ax, values in zip(axes, metrics.values(), strict=True):
        values = values.astype(int) if values.dtype == bool else values
        values = values[np.isfinite(values) & (solvable | ~solvable.any())]
        whole = values.dtype.kind in "iu" and len(values) and np.ptp(values) < 200
        ax.hist(
            values,
            np.arange(values.min() - 0.5, values.max() + 1).tolist() if whole else 30,
            color=colour(0),
        )
    parts = [contact_sheet(rows[:_MOST_ROWS]), to_image(figure)]
    if solvable.any() and (
        hints := hints_picture(
            domain, groups if len(groups) <= _MOST_CURVES else {"all levels": levels}
        )
    ):
        parts.append(hints)
    page = Image.new(
        "RGB", (max(part.width for part in parts), sum(part.height for part in parts)), "white"
    )
    for index, part in enumerate(parts):
        page.paste(part, (0, sum(above.height for above in parts[:index])))
    return page
