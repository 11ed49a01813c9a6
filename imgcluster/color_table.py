"""A byte for each of the 2**24 RGB colours, in which a pixel finds its colour without a search."""

import weakref
from collections import deque

import numpy as np
from numpy.typing import NDArray

from imgcluster.kernels import color_table as kernel

TABLE_PIXELS = 1 << 16  # Fewer pixels than this do not repay setting up a table.
ENTRIES = 1 << 24
PAGES = ENTRIES // kernel.PAGE_COLORS

# Tables are kept for the next picture: allocating 16 MB afresh would take a third of a small
# photo's time.
_spare: deque[tuple[NDArray[np.uint8], NDArray[np.uint8]]] = deque(maxlen=2)


class ColorTable:
    """The ``entries``, and flags for the ``pages`` of them that may be other than zero."""

    def __init__(self, is_cleared: bool = True) -> None:
        try:
            self.entries, self.pages = _spare.pop()
        except IndexError:
            self.entries, self.pages = np.zeros(ENTRIES, np.uint8), np.zeros(PAGES, np.uint8)
        weakref.finalize(self, _spare.append, (self.entries, self.pages))
        if is_cleared:
            self.entries.reshape(PAGES, -1)[self.used_pages()] = 0
            self.pages[:] = 0

    def used_pages(self) -> NDArray[np.int32]:
        return np.flatnonzero(self.pages).astype(np.int32)

    def listed(
        self, pages: NDArray[np.int32], most: int
    ) -> tuple[NDArray[np.uint8], NDArray[np.uint8], NDArray[np.int32]]:
        """Return the RGBA colours in these pages, their entries, and their ascending places.

        There are no more than ``most``.
        """
        room = min(len(pages) * kernel.PAGE_COLORS, most) + 1
        colors, places = np.empty(room, "<u4"), np.empty(room, np.int32)
        counts = np.empty(room, np.uint8)
        found = kernel.listed(self.entries, pages, colors, counts, places)
        return colors[:found].view(np.uint8).reshape(-1, 4), counts[:found], places[:found]
