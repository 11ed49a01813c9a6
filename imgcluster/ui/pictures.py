"""Decoded pictures, held so that a control does not wait for a file, and shown as PNG."""

import math
import secrets
import threading
from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import imagecodecs
import numpy as np

from imgcluster.options.digest import options_digest
from imgcluster.options.resolve import resolve
from imgcluster.options.table import Options
from imgcluster.pipeline.load import read
from imgcluster.pipeline.view import subsampled
from imgcluster.report.pixels import Pixels, as_shown, reduced, shown_rows
from imgcluster.types import Picture
from imgcluster.write.files import file_state

_MOST_HELD = 16
_HELD_PIXELS = 80_000_000
# A browser cannot be counted on to show more than this, so a larger picture gets only a preview.
_WHOLE_PIXELS = 64_000_000
_WHOLE_SIDE = 32_000
_LARGE_SIDE = 4096
_DRAFT_SIDE = 800
_ANIMATED_FORMATS = {"gif", "png", "webp"}


def quick_png(pixels: Pixels) -> bytes:
    """Encode without compressing, which is fastest for a browser on the same machine."""
    plain = imagecodecs.PNG.FILTER.NONE
    return bytes(imagecodecs.png_encode(np.ascontiguousarray(pixels), level=0, filter=plain))


@dataclass(eq=False)
class Held:
    """A picture as some options read it. Taught classes keep their features while it lives."""

    path: str
    picture: Picture
    options: Options
    id: str = field(default_factory=lambda: secrets.token_hex(8))

    @property
    def size(self) -> tuple[int, int]:
        """The height and width of what is shown."""
        rows = shown_rows(self.picture)
        return rows.stop - rows.start, self.picture.size[1]

    @property
    def is_too_large(self) -> bool:
        is_large = math.prod(self.size) > _WHOLE_PIXELS or max(self.size) > _WHOLE_SIDE
        return is_large or bool(self.picture.strip_rows)

    def drafted(self, picture: Picture) -> Picture:
        """Return the pixels of a preview, from this picture or from another of its size."""
        longest = max(self.size)
        side = _LARGE_SIDE // 2 if self.is_too_large else _DRAFT_SIDE
        return subsampled(picture, max(1, longest // max(2, math.ceil(longest / side))))

    @cached_property
    def draft(self) -> Picture:
        return self.drafted(self.picture)

    def draft_file(self) -> bytes:
        return quick_png(as_shown(self.draft, self.options).pixels[:])

    def original(self) -> tuple[bytes, str]:
        """Return a file that a browser shows as the pipeline sees the picture, and its format."""
        picture = self.picture
        if picture.animation and picture.format in _ANIMATED_FORMATS and not self.options.resize:
            return Path(self.path).read_bytes(), picture.format
        shown = as_shown(picture, self.options)
        return quick_png(
            reduced(shown, _LARGE_SIDE, self.options) if self.is_too_large else shown.pixels[:]
        ), "png"


def _key(path: str, options: Options) -> Hashable:
    """Return all that `read` depends on."""
    selects = ("mask", "ignore_background") if options.command == "palette" else ()
    reading = repr(options.reading)
    return path, file_state(path), reading, options_digest(options, {"resize", "crop", *selects})


class Pictures:
    def __init__(self) -> None:
        self._held: OrderedDict[Hashable, Held] = OrderedDict()
        self._lock = threading.Lock()

    def open(self, path: str, options: Options) -> Held:
        key = _key(path, options)
        with self._lock:  # A preview then waits for the same decoding, and does not repeat it.
            if key not in self._held:
                self._held[key] = Held(path, read(path, options), options)
            self._held.move_to_end(key)
            while len(self._held) > 1 and self._is_full():
                self._held.popitem(last=False)
            return self._held[key]

    def _is_full(self) -> bool:
        pictures = [held.picture for held in self._held.values()]
        pixels = sum(math.prod(picture.size) for picture in pictures if not picture.strip_rows)
        return len(pictures) > _MOST_HELD or pixels > _HELD_PIXELS

    def find(self, id: str) -> Held | None:
        return next((held for held in list(self._held.values()) if held.id == id), None)

    def latest(self, path: str) -> Held:
        """Return a picture as it was last read for `segment`."""
        for held in reversed(list(self._held.values())):
            if held.path == path and held.options.command == "segment":
                return held
        return self.open(path, resolve("segment", None, {}))
