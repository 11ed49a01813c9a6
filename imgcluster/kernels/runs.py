"""Run-length coding of label images, and the connected pieces of the runs.

Each row's runs are followed by an end mark: a run that starts at the width, in no piece.
"""

import cython

Label = cython.fused_type(cython.uchar, cython.ushort, cython.int)

BLOCK = cython.declare(cython.const[cython.Py_ssize_t], 32)


def count(labels: cython.const[Label][:, ::1], rows: cython.int[::1]) -> None:
    """Write the index of each row's first run to ``rows``, and then the number of all runs."""
    y: cython.Py_ssize_t
    x: cython.Py_ssize_t
    total: cython.int = 0
    with cython.nogil:
        for y in range(labels.shape[0]):
            rows[y] = total
            total += 2
            for x in range(1, labels.shape[1]):
                total += labels[y, x] != labels[y, x - 1]
        rows[labels.shape[0]] = total


def encode(
    labels: cython.const[Label][:, ::1], starts: cython.int[::1], values: cython.int[::1]
) -> None:
    """Write each run's first column and label."""
    y: cython.Py_ssize_t
    x: cython.Py_ssize_t
    run: cython.Py_ssize_t = 0
    label: cython.int
    previous: cython.int
    i: cython.Py_ssize_t
    changes: Label
    with cython.nogil:
        for y in range(labels.shape[0]):
            previous = labels[y, 0]
            starts[run], values[run] = 0, previous
            run += 1
            x = 1
            while x < labels.shape[1]:
                if x + BLOCK <= labels.shape[1]:  # Most blocks lie within a run.
                    changes = 0
                    for i in range(BLOCK):
                        changes |= labels[y, x + i] ^ labels[y, x + i - 1]
                    if not changes:
                        x += BLOCK
                        continue
                for i in range(x, min(x + BLOCK, labels.shape[1])):
                    label = labels[y, i]
                    if label != previous:
                        starts[run], values[run], previous = i, label, label
                        run += 1
                x += BLOCK
            starts[run], values[run] = labels.shape[1], -1
            run += 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _root(parents: cython.p_int, run: cython.int) -> cython.int:
    while parents[run] != run:
        parents[run] = parents[parents[run]]
        run = parents[run]
    return run


def join(
    starts: cython.const[cython.int][::1],
    labels: cython.const[cython.int][::1],
    rows: cython.const[cython.int][::1],
    lower_rows: cython.const[cython.int][::1],
    distance: cython.Py_ssize_t,
    parents: cython.int[::1],
    closing: cython.uchar[::1],
) -> None:
    """Unite each run of ``lower_rows`` with those of its label that it meets ``distance`` rows up.

    ``parents`` is a disjoint-set forest in which a piece's root is its last run. Unless it is
    empty, ``closing`` flags each upper run that was united already, and so closes a loop.
    """
    i: cython.Py_ssize_t
    upper: cython.int
    lower: cython.int
    end: cython.int
    first: cython.int
    second: cython.int
    with cython.nogil:
        for i in range(lower_rows.shape[0]):
            upper, lower = rows[lower_rows[i] - distance], rows[lower_rows[i]]
            end = rows[lower_rows[i] + 1] - 1
            while lower < end:
                if labels[upper] == labels[lower]:
                    first = _root(cython.address(parents[0]), upper)
                    second = _root(cython.address(parents[0]), lower)
                    parents[min(first, second)] = max(first, second)
                    if first == second and closing.shape[0]:
                        closing[upper] = True
                first, second = starts[upper + 1], starts[lower + 1]
                upper += first <= second
                lower += second <= first


def number(
    rows: cython.const[cython.int][::1], parents: cython.int[::1], last_runs: cython.int[::1]
) -> int:
    """Replace each parent by the number of its piece, or -1 for an end mark; count the pieces.

    Pieces are numbered in the order of their last runs, which go to ``last_runs``.
    """
    y: cython.Py_ssize_t
    run: cython.int
    pieces: cython.int = 0
    piece: cython.int
    with cython.nogil:
        for y in range(1, rows.shape[0]):
            parents[rows[y] - 1] = -1
        for run in range(parents.shape[0]):
            if parents[run] == run:
                last_runs[pieces] = run
                pieces += 1
        piece = pieces
        for run in range(parents.shape[0] - 1, -1, -1):
            if parents[run] == run:
                piece -= 1
                parents[run] = piece
            elif parents[run] >= 0:
                parents[run] = parents[parents[run]]
    return pieces
