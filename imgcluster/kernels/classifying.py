"""The part of a taught classifier that runs on every pixel."""

import cython

LANES = 32  # The loops below are written for this many pixels, which stay in registers.


def add_scores(
    fine: cython.const[cython.float][:, :, :],
    coarse: cython.const[cython.float][:, :, ::1],
    top: cython.Py_ssize_t,
    left: cython.Py_ssize_t,
    hidden: cython.const[cython.float][:, ::1],
    output: cython.const[cython.float][:, ::1],
    lines: cython.float[:, ::1],
    scores: cython.float[:, :, ::1],
) -> None:
    """Add ``output @ relu(hidden @ fine + enlarged coarse)`` to the (k, h, w) ``scores``.

    ``fine`` is (features, h, w). ``coarse`` (units, ...) is at half that size, and its cell
    (``top``, ``left``) holds the first two rows and columns of pixels. ``lines`` is scratch: zeros,
    with a row for each unit, feature and class, each of `LANES` + 2 more than w / 2.
    """
    totals = cython.declare(cython.float[32])
    units: cython.Py_ssize_t = hidden.shape[0]
    features: cython.Py_ssize_t = hidden.shape[1]
    cells: cython.Py_ssize_t = (fine.shape[2] + 1) // 2
    quarter: cython.float = 0.25
    y: cython.Py_ssize_t
    x: cython.Py_ssize_t
    row: cython.Py_ssize_t
    other: cython.Py_ssize_t
    unit: cython.Py_ssize_t
    i: cython.Py_ssize_t
    odd: cython.Py_ssize_t
    count: cython.Py_ssize_t
    chunk: cython.Py_ssize_t
    lane: cython.int
    weight: cython.float
    near: cython.p_const_float
    far: cython.p_const_float
    line: cython.p_float
    with cython.nogil:
        for y in range(fine.shape[1]):
            row = top + y // 2
            other = min(max(row + (1 if y % 2 else -1), 0), coarse.shape[1] - 1)
            for unit in range(units):
                near = cython.address(coarse[unit, row, left])
                far = cython.address(coarse[unit, other, left])
                line = cython.address(lines[unit, 1])
                for x in range(cells):
                    line[x] = near[x] + quarter * (far[x] - near[x])
                x = -1 if left else 0
                lines[unit, 0] = near[x] + quarter * (far[x] - near[x])
                x = min(cells, coarse.shape[2] - 1 - left)
                line[cells] = near[x] + quarter * (far[x] - near[x])
            # Even and odd columns take turns, so that each reads the coarse cells in order.
            for odd in range(2):
                count = (fine.shape[2] + 1 - odd) // 2
                for i in range(features):
                    for x in range(count):
                        lines[units + i, x] = fine[i, y, 2 * x + odd]
                for i in range(output.shape[0]):
                    for x in range(lines.shape[1]):
                        lines[units + features + i, x] = 0
                for chunk in range((count + 31) // 32):
                    for unit in range(units):
                        near = cython.address(lines[unit, 32 * chunk + 1])
                        far = near + 2 * odd - 1
                        for lane in range(32):
                            totals[lane] = near[lane] + quarter * (far[lane] - near[lane])
                        for i in range(features):
                            weight = hidden[unit, i]
                            near = cython.address(lines[units + i, 32 * chunk])
                            for lane in range(32):
                                totals[lane] += weight * near[lane]
                        for lane in range(32):
                            totals[lane] = totals[lane] if totals[lane] > 0 else 0
                        for i in range(output.shape[0]):
                            weight = output[i, unit]
                            line = cython.address(lines[units + features + i, 32 * chunk])
                            for lane in range(32):
                                line[lane] += weight * totals[lane]
                for i in range(output.shape[0]):
                    for x in range(count):
                        scores[i, y, 2 * x + odd] += lines[units + features + i, x]


def highest(
    scores: cython.const[cython.float][:, :, ::1],
    best: cython.float[::1],
    labels: cython.int[:, ::1],
) -> None:
    """Write ``scores.argmax(0)``. ``best`` (w) is scratch."""
    y: cython.Py_ssize_t
    x: cython.Py_ssize_t
    label: cython.int
    with cython.nogil:
        for y in range(scores.shape[1]):
            for x in range(scores.shape[2]):
                best[x], labels[y, x] = scores[0, y, x], 0
            for label in range(1, scores.shape[0]):
                for x in range(scores.shape[2]):
                    labels[y, x] = label if scores[label, y, x] > best[x] else labels[y, x]
                    best[x] = scores[label, y, x] if scores[label, y, x] > best[x] else best[x]
