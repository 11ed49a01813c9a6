"""The steps that palette readers begin and end with."""

from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np

from imgcluster.color import without_needless_alpha
from imgcluster.errors import InputError
from imgcluster.types import MAX_COLORS, Palette

Entry = tuple[Sequence[int], str]  # RGB or RGBA, and a name


def decoded_text(data: bytes) -> str:
    text = data.decode("utf-8-sig")
    if "\0" in text:
        raise InputError("not UTF-8 text; save it as UTF-8")
    return text


def collect(entries: Iterable[Entry], most: int = MAX_COLORS) -> Palette:
    """Gather entries into a palette, reading no further than the limit."""
    found = list(islice(entries, most + 1))
    if not found:
        raise InputError("holds no colours; add at least one")
    if len(found) > most:
        raise InputError(f"holds more than {most} colours; cut it down")
    colors = np.array([(*color, 255)[:4] for color, _ in found], np.uint8)
    return Palette(without_needless_alpha(colors), names=tuple(name for _, name in found))
