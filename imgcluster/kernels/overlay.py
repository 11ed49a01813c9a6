"""Labels drawn over an image."""

import cython


def draw(
    pixels: cython.uchar[:, :, ::1],
    labels: cython.const[cython.int][:, ::1],
    top: cython.Py_ssize_t,
    stop: cython.Py_ssize_t,
    colors: cython.const[cython.uchar][:, ::1],
    tint: cython.int,
    is_two_sided: cython.bint,
) -> None:
    """Mix ``tint`` parts in 256 of ``colors[label + 1]`` into the labelled pixels of these rows.

    A pixel beside a lower label, or with ``is_two_sided`` any other, takes the colour wholly.
    """
    height: cython.Py_ssize_t = labels.shape[0]
    width: cython.Py_ssize_t = labels.shape[1]
    row: cython.p_const_int
    above: cython.p_const_int
    below: cython.p_const_int
    out: cython.p_uchar
    color: cython.p_const_uchar
    y: cython.Py_ssize_t
    x: cython.Py_ssize_t
    channel: cython.int
    own: cython.int
    left: cython.int
    right: cython.int
    parts: cython.int
    with cython.nogil:
        for y in range(top, stop):
            row = cython.address(labels[y, 0])
            above = row - width if y > 0 else row
            below = row + width if y + 1 < height else row
            for x in range(width):
                own, left, right = row[x], row[max(x - 1, 0)], row[min(x + 1, width - 1)]
                parts = tint if own >= 0 else 0
                if min(left, right, above[x], below[x]) < own:
                    parts = 256
                if is_two_sided and max(left, right, above[x], below[x]) > own:
                    parts = 256
                if parts:
                    out, color = cython.address(pixels[y, x, 0]), cython.address(colors[own + 1, 0])
                    for channel in range(3):
                        out[channel] = (
                            color[channel] * parts + out[channel] * (256 - parts) + 128
                        ) >> 8
