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
            self.entries.reshape(PAGES, -1)[self._used_pages()] = 0
            self.pages[:] = 0

    def _used_pages(self) -> NDArray[np.intp]:
        return np.flatnonzero(self.pages.view(bool))

    def listed(self, most: int) -> tuple[NDArray[np.uint8], NDArray[np.uint32]]:
        """Return the RGBA colours whose entries are set, and their Morton keys, which ascend.

        There are no more than ``most``.
        """
        pages = self._used_pages().astype(np.int64, copy=False)
        keys = np.empty(min(len(pages) * kernel.PAGE_COLORS, most) + 1, np.uint32)
        keys = keys[: kernel.keys(self.entries, pages, keys)]
        keys.sort()
        colors = np.empty(len(keys), "<u4")
        kernel.colors_at(keys, colors)
        return colors.view(np.uint8).reshape(-1, 4), keys
