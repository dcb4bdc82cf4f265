"""Contact sheets: labelled rows of small pictures."""

import base64
import io
from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from dred.support.files import atomic
from dred.support.types import Array

Row = tuple[str, Sequence[tuple[Array, str]]]
"""A title, and RGB pictures with their captions."""

_SIDE, _GAP, _LINE = 120, 8, 15


def contact_sheet(rows: Sequence[Row], across: int = 1) -> Image.Image:
    """Lay out `rows`, `across` of them side by side."""
    font = ImageFont.load_default(11)
    captions = max(len(text.splitlines()) for _, cells in rows for _, text in cells)
    titled = _LINE if any(title for title, _ in rows) else 0
    width = max(len(cells) for _, cells in rows) * (_SIDE + _GAP) + _GAP
    height = titled + _SIDE + captions * _LINE + _GAP
    sheet = Image.new("RGB", (width * across, height * -(-len(rows) // across) + _GAP), "white")
    draw = ImageDraw.Draw(sheet)
    for index, (title, cells) in enumerate(rows):
        left, top = index % across * width + _GAP, index // across * height + _GAP
        draw.text((left, top), title, "black", font)
        for column, (pixels, caption) in enumerate(cells):
            picture = Image.fromarray(pixels)
            scale = _SIDE / max(picture.size)
            size = (max(1, round(picture.width * scale)), max(1, round(picture.height * scale)))
            x = left + column * (_SIDE + _GAP)
            sheet.paste(picture.resize(size, Image.Resampling.BOX), (x, top + titled))
            draw.multiline_text((x, top + titled + _SIDE + 1), caption, "#555555", font, spacing=2)
    return sheet


def save_picture(path: Path, picture: Image.Image) -> None:
    with atomic(path) as scratch:
        picture.save(scratch, "PNG")


def png_text(picture: Image.Image | Array) -> str:
    """A PNG file in base 64."""
    buffer = io.BytesIO()
    (picture if isinstance(picture, Image.Image) else Image.fromarray(picture)).save(buffer, "PNG")
    return base64.b64encode(buffer.getvalue()).decode()
