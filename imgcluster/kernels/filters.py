"""Separable filters and changes of resolution. Edges are mirrored, as ``c b a | a b c``.

Each output is summed in one fixed order, so it does not depend on where its tile begins.
"""

import cython


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _mirrored(index: cython.Py_ssize_t, length: cython.Py_ssize_t) -> cython.Py_ssize_t:
    while index < 0 or index >= length:
        index = -1 - index if index < 0 else 2 * length - 1 - index
    return index


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _add_pair(
    before: cython.p_const_float,
    after: cython.p_const_float,
    tap: cython.float,
    parity: cython.float,
    out: cython.p_float,
    length: cython.Py_ssize_t,
) -> cython.void:
    x: cython.Py_ssize_t
    for x in range(length):
        out[x] += tap * (after[x] + parity * before[x])


def correlate_down(
    source: cython.const[cython.float][:, :, ::1],
    taps: cython.const[cython.float][::1],
    parity: cython.float,
    target: cython.float[:, :, ::1],
) -> None:
    """Filter the middle axis. ``taps`` run outwards; those before are ``parity`` times them."""
    plane: cython.Py_ssize_t
    y: cython.Py_ssize_t
    x: cython.Py_ssize_t
    step: cython.Py_ssize_t
    height: cython.Py_ssize_t = source.shape[1]
    width: cython.Py_ssize_t = source.shape[2]
    middle: cython.float = taps[0]
    row: cython.p_const_float
    out: cython.p_float
    with cython.nogil:
        for plane in range(source.shape[0]):
            for y in range(height):
                row, out = cython.address(source[plane, y, 0]), cython.address(target[plane, y, 0])
                for x in range(width):
                    out[x] = middle * row[x]
                for step in range(1, taps.shape[0]):
                    _add_pair(
                        cython.address(source[plane, _mirrored(y - step, height), 0]),
                        cython.address(source[plane, _mirrored(y + step, height), 0]),
                        taps[step],
                        parity,
                        out,
                        width,
                    )


def correlate_across(
    source: cython.const[cython.float][:, ::1],
    taps: cython.const[cython.float][::1],
    parity: cython.float,
    line: cython.float[::1],
    target: cython.float[:, ::1],
) -> None:
    """Filter the last axis, in place if wished. ``line`` has room for a row and both margins."""
    y: cython.Py_ssize_t
    x: cython.Py_ssize_t
    step: cython.Py_ssize_t
    width: cython.Py_ssize_t = source.shape[1]
    middle: cython.float = taps[0]
    padded: cython.p_float = cython.address(line[taps.shape[0] - 1])
    row: cython.p_const_float
    out: cython.p_float
    with cython.nogil:
        for y in range(source.shape[0]):
            row, out = cython.address(source[y, 0]), cython.address(target[y, 0])
            for x in range(width):
                padded[x] = row[x]
            for step in range(1, taps.shape[0]):
                padded[-step] = row[_mirrored(-step, width)]
                padded[width - 1 + step] = row[_mirrored(width - 1 + step, width)]
            for x in range(width):
                out[x] = middle * padded[x]
            for step in range(1, taps.shape[0]):
                _add_pair(padded - step, padded + step, taps[step], parity, out, width)


def halve(source: cython.const[cython.float][:, :, ::1], target: cython.float[:, :, ::1]) -> None:
    """Average blocks of 2 by 2. An odd last row or column counts twice."""
    plane: cython.Py_ssize_t
    y: cython.Py_ssize_t
    x: cython.Py_ssize_t
    width: cython.Py_ssize_t = source.shape[2]
    upper: cython.p_const_float
    lower: cython.p_const_float
    out: cython.p_float
    with cython.nogil:
        for plane in range(source.shape[0]):
            for y in range(target.shape[1]):
                upper = cython.address(source[plane, 2 * y, 0])
                lower = cython.address(source[plane, min(2 * y + 1, source.shape[1] - 1), 0])
                out = cython.address(target[plane, y, 0])
                for x in range(width // 2):
                    out[x] = (upper[2 * x] + lower[2 * x]) + (upper[2 * x + 1] + lower[2 * x + 1])
                    out[x] *= cython.cast(cython.float, 0.25)
                if width % 2:
                    out[width // 2] = (upper[width - 1] + lower[width - 1]) / 2


def double(
    source: cython.const[cython.float][:, :, ::1],
    line: cython.float[::1],
    target: cython.float[:, :, ::1],
) -> None:
    """Interpolate linearly to twice the size, or one less. ``line`` holds a source row and 2."""
    plane: cython.Py_ssize_t
    y: cython.Py_ssize_t
    x: cython.Py_ssize_t
    other: cython.Py_ssize_t
    width: cython.Py_ssize_t = source.shape[2]
    quarter: cython.float = 0.25
    near: cython.p_const_float
    far: cython.p_const_float
    row: cython.p_float = cython.address(line[1])
    out: cython.p_float
    with cython.nogil:
        for plane in range(source.shape[0]):
            for y in range(target.shape[1]):
                other = _mirrored(y // 2 + (1 if y % 2 else -1), source.shape[1])
                near = cython.address(source[plane, y // 2, 0])
                far = cython.address(source[plane, other, 0])
                for x in range(width):
                    row[x] = near[x] + quarter * (far[x] - near[x])
                line[0], row[width] = row[0], row[width - 1]
                out = cython.address(target[plane, y, 0])
                for x in range(target.shape[2] // 2):
                    out[2 * x] = row[x] + quarter * (row[x - 1] - row[x])
                    out[2 * x + 1] = row[x] + quarter * (row[x + 1] - row[x])
                if target.shape[2] % 2:
                    x = width - 1
                    out[2 * x] = row[x] + quarter * (row[x - 1] - row[x])
