"""Soft edges for a label that is cut out of its picture."""

import cython
from cython.cimports.libc.math import sqrtf


def soften(
    pixels: cython.const[cython.uchar][:, :, ::1],
    sides: cython.const[cython.uchar][:, ::1],
    rows: cython.const[cython.longlong][::1],
    columns: cython.const[cython.longlong][::1],
    weights: cython.const[cython.float][:, :, ::1],
    nearby: cython.const[cython.float][:, ::1],
    least_contrast: cython.float,
    out: cython.float[:, ::1],
) -> None:
    """Write the unmixed colour and the opacity, 0 to 1, of the pixels at ``rows`` and ``columns``.

    ``sides`` holds 0 for a pixel to ignore, 1 and 2 for outside and inside near the border, and 3
    and 4 for outside and inside away from it. Each side's colour is a mean over a square window,
    with ``weights[0]`` for pixels near the border and ``weights[1]`` for the others. Opacity is
    where the pixel lies between the two colours; where they differ by less than
    ``least_contrast``, it tends to the share of the window that is inside, weighed by ``nearby``.
    """
    sums = cython.declare(cython.float[12])  # by side: the colour, its weight, `nearby`, its square
    gap = cython.declare(cython.float[3])
    reach: cython.Py_ssize_t = nearby.shape[0] // 2
    i: cython.Py_ssize_t
    y: cython.Py_ssize_t
    x: cython.Py_ssize_t
    top: cython.Py_ssize_t
    left: cython.Py_ssize_t
    axis: cython.int
    side: cython.int
    own: cython.p_float
    weight: cython.float
    contrast: cython.float
    along: cython.float
    alpha: cython.float
    left_over: cython.float
    with cython.nogil:
        for i in range(rows.shape[0]):
            top, left = rows[i] - reach, columns[i] - reach
            for axis in range(12):
                sums[axis] = 0
            for y in range(max(top, 0), min(top + nearby.shape[0], sides.shape[0])):
                for x in range(max(left, 0), min(left + nearby.shape[1], sides.shape[1])):
                    side = sides[y, x] - 1
                    if side < 0:
                        continue
                    own, weight = sums + 6 * (side % 2), weights[side // 2, y - top, x - left]
                    for axis in range(3):
                        own[axis] += weight * pixels[y, x, axis]
                        own[5] += weight * pixels[y, x, axis] * pixels[y, x, axis]
                    own[3] += weight
                    own[4] += nearby[y - top, x - left]
            y, x, contrast, along = rows[i], columns[i], 0, 0
            for axis in range(3):
                sums[axis] = sums[axis] / sums[3] if sums[3] else pixels[y, x, axis]
                sums[6 + axis] = sums[6 + axis] / sums[9] if sums[9] else pixels[y, x, axis]
                gap[axis] = sums[6 + axis] - sums[axis]
                contrast += gap[axis] * gap[axis]
                along += gap[axis] * (pixels[y, x, axis] - sums[axis])
            alpha = min(max(along / max(contrast, 1e-6), 0), 1)
            # A colour that no mix of the two sides explains says little about opacity.
            left_over = 0
            for axis in range(3):
                weight = pixels[y, x, axis] - sums[axis] - along / max(contrast, 1e-6) * gap[axis]
                left_over += weight * weight
            # Nor does any colour, where either side is as varied as the two are apart.
            for side in range(2):
                own = sums + 6 * side
                if own[3]:
                    weight = own[0] * own[0] + own[1] * own[1] + own[2] * own[2]
                    left_over += max(own[5] / own[3] - weight, 0)
            weight = (least_contrast * least_contrast + 4 * left_over) / max(contrast, 1e-6)
            weight = weight * weight / (1 + weight * weight) if weight < 1e6 else 1
            alpha += weight * (sums[10] / (sums[4] + sums[10]) - alpha)
            for axis in range(3):
                left_over = pixels[y, x, axis] - sums[axis] - alpha * gap[axis]
                out[i, axis] = sums[6 + axis] + sqrtf(alpha) * left_over
            out[i, 3] = alpha
