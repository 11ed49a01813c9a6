"""Label images as runs along their rows: small enough to keep when the image is not."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.frozen import frozen
from imgcluster.kernels import runs as kernel

_NO_FLAGS = np.empty(0, bool)


@frozen()
class Runs:
    """Stretches of one label. After each row's last comes an end mark, so ``starts[i + 1]`` is
    where run i stops. An end mark starts at the width, and has the label -1.
    """

    starts: NDArray[np.int32]  # (n,), the first column
    labels: NDArray[np.int32]  # (n,)
    rows: NDArray[np.int32]  # (h + 1,): each row's first run, and then n

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def size(self) -> tuple[int, int]:
        """Height and width."""
        return len(self.rows) - 1, int(self.starts[-1])

    @property
    def lengths(self) -> NDArray[np.int32]:
        """The pixels in each run; 0 for an end mark."""
        return np.maximum(np.diff(self.starts, append=np.int32(0)), 0)

    def between(self, top: int, stop: int) -> "Runs":
        """Return the rows from ``top`` to ``stop``."""
        part = slice(self.rows[top], self.rows[stop])
        return Runs(self.starts[part], self.labels[part], self.rows[top : stop + 1] - part.start)


def row_starts(labels: NDArray[Any]) -> NDArray[np.int32]:
    """Return the `Runs.rows` of (h, w) labels in C order, without encoding them."""
    rows = np.empty(len(labels) + 1, np.int32)
    kernel.count(labels, rows)
    return rows


def encode_runs(labels: NDArray[Any]) -> Runs:
    """Encode (h, w) labels of uint8, uint16 or int32."""
    labels = np.ascontiguousarray(labels)
    rows = row_starts(labels)
    runs = Runs(np.empty(rows[-1], np.int32), np.empty(rows[-1], np.int32), rows)
    kernel.encode(labels, runs.starts, runs.labels)
    return runs


def stacked(strips: Sequence[Runs]) -> Runs:
    """Join strips of one width, top to bottom."""
    if len(strips) == 1:
        return strips[0]
    offsets = np.cumsum([0, *map(len, strips)], dtype=np.int32)
    rows = [strip.rows[:-1] + offset for strip, offset in zip(strips, offsets, strict=False)]
    return Runs(
        np.concatenate([strip.starts for strip in strips]),
        np.concatenate([strip.labels for strip in strips]),
        np.concatenate([*rows, offsets[-1:]]),
    )


def find_pieces(
    runs: Runs,
    slice_rows: int | None = None,
    known: NDArray[np.int32] | None = None,
    is_beside_hole: NDArray[np.bool_] = _NO_FLAGS,
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Return each run's 4-connected piece, -1 for an end mark; and each piece's last run.

    Pieces are numbered in the order in which they end. With ``slice_rows``, the rows are those of a
    volume's slices, and pieces are 6-connected. ``known`` covers some first rows whose pieces were
    found earlier: it holds the last run of each run's piece. For each hole of a flat piece that
    closes in these rows, one run to its right is flagged in ``is_beside_hole``.
    """
    pieces = np.arange(len(runs), dtype=np.int32)
    rows = np.arange(runs.size[0], dtype=np.int32)
    if known is not None:
        pieces[: len(known)] = known
        rows = rows[runs.rows[:-1] >= len(known)]
    arrays, closing = (runs.starts, runs.labels, runs.rows), is_beside_hole.view(np.uint8)
    kernel.join(*arrays, rows[rows % (slice_rows or runs.size[0]) > 0], 1, pieces, closing)
    if slice_rows:
        kernel.join(*arrays, rows[rows >= slice_rows], slice_rows, pieces, closing)
    last_runs = np.empty(len(runs), np.int32)
    return pieces, last_runs[: kernel.number(runs.rows, pieces, last_runs)]


def sums_by(groups: NDArray[np.int32], values: NDArray[Any], count: int) -> NDArray[Any]:
    """Sum the runs' values by their labels or pieces, of which there are ``count``; skip -1."""
    return np.bincount(groups + 1, values, count + 1)[1:]
