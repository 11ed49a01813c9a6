# cython: infer_types=True
"""How far each pixel differs from its neighbours, and what that says of a picture.

Pixels are premultiplied RGBA, (h, w, 4) uint8: a band of rows, of which those from ``top`` on are
measured and the others are a halo. Colours differ by their largest channel difference.
"""

import cython
from cython.cimports.libc.string import memcpy

Index = cython.typedef(cython.Py_ssize_t)
Bytes = cython.typedef(cython.p_const_uchar)

SLOPE_BEND = cython.declare(cython.const[cython.int], 10)  # levels, from one step to the next
RAMP_STEP = cython.declare(cython.const[cython.int], 4)  # levels
WIGGLE = cython.declare(cython.const[cython.int], 12)  # the largest step that may be noise


def premultiply(pixels: cython.const[cython.uchar][:, :, :], out: cython.uchar[:, :, ::1]) -> None:
    """Convert (h, w, 3 or 4) straight colours to (h, w, 4)."""
    width, step, lane = pixels.shape[1], pixels.strides[1], pixels.strides[2]
    has_alpha: cython.bint = pixels.shape[2] == 4
    with cython.nogil:
        for y in range(pixels.shape[0]):
            source: Bytes = cython.address(pixels[y, 0, 0])
            target: cython.p_uchar = cython.address(out[y, 0, 0])
            if lane == 1 and step == 4 and has_alpha:
                memcpy(target, source, 4 * width)
            else:
                # Copying four bytes of three would read past the end of the row.
                quick = width - 1 if lane == 1 and step == 3 else 0
                for x in range(quick):
                    memcpy(target + 4 * x, source + 3 * x, 4)
                    target[4 * x + 3] = 255
                for x in range(quick, width):
                    target[4 * x + 3] = source[x * step + 3 * lane] if has_alpha else 255
                    for channel in range(3):
                        target[4 * x + channel] = source[x * step + channel * lane]
            for x in range(width if has_alpha else 0):
                alpha: cython.int = target[4 * x + 3]
                if alpha < 255:
                    for channel in range(3):
                        target[4 * x + channel] = (target[4 * x + channel] * alpha + 127) // 255


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _gap(first: cython.uchar, second: cython.uchar) -> cython.uchar:
    return max(first, second) - min(first, second)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_wiggle(green: Bytes) -> cython.bint:
    """Say whether the step after a pixel reverses the one before, and soon ends."""
    before: Bytes = green - 8
    step = green[4] - green[0]
    previous = green[0] - before[4] if green[0] != before[4] else before[4] - before[0]
    return (
        step * step > 1
        and step * previous < 0
        and step * (green[16] - green[12]) <= 0
        and abs(green[16] - green[0]) <= 2 * WIGGLE
    )


def measure(
    pixels: cython.const[cython.uchar][:, :, ::1],
    top: Index,
    gaps: cython.uchar[:, ::1],
    out: cython.uchar[:, ::1],
    counts: cython.longlong[::1],
) -> int:
    """Write each pixel's largest difference from its four neighbours, and add to their counts.

    ``gaps`` (2, 4 * w + 4) starts as zeros. Returns the number of slight peaks and dips along the
    rows, which noise has and drawn shapes do not.
    """
    height, width = pixels.shape[0], pixels.shape[1]
    lefts: cython.p_uchar = cython.address(gaps[0, 0])
    most: cython.p_uchar = cython.address(gaps[1, 0])
    wiggles: Index = 0
    with cython.nogil:
        for y in range(top, top + out.shape[0]):
            row: Bytes = cython.address(pixels[y, 0, 0])
            above: Bytes = cython.address(pixels[max(y - 1, 0), 0, 0])
            below: Bytes = cython.address(pixels[min(y + 1, height - 1), 0, 0])
            line: cython.p_uchar = cython.address(out[y - top, 0])
            for i in range(4, 4 * width):
                lefts[i] = _gap(row[i], row[i - 4])
            for i in range(4 * width):
                upright = max(_gap(row[i], above[i]), _gap(row[i], below[i]))
                most[i] = max(upright, max(lefts[i], lefts[i + 4]))
            for x in range(width):
                line[x] = max(
                    max(most[4 * x], most[4 * x + 1]), max(most[4 * x + 2], most[4 * x + 3])
                )
            counts[0] += width
            for x in range(width):
                if line[x]:
                    counts[0] -= 1
                    counts[line[x]] += 1
                    after: Bytes = lefts + 4 * x + 4
                    if after[1] > 1 and 2 <= x < width - 4:
                        is_slight: cython.bint = (
                            max(after[0], after[1], after[2], after[3]) <= WIGGLE
                        )
                        wiggles += is_slight and _is_wiggle(row + 4 * x + 1)
    return wiggles


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_even(pixel: Bytes, stride: Index) -> cython.bint:
    """Say whether the slope through five pixels hardly changes at each."""
    for i in range(3):
        first: Bytes = pixel + (i - 2) * stride
        for channel in range(4):
            bend = first[channel] - 2 * first[stride + channel] + first[2 * stride + channel]
            if not -SLOPE_BEND <= bend <= SLOPE_BEND:
                return False
    return True


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_ramp(pixel: Bytes, stride: Index) -> cython.bint:
    """Say whether green and alpha together rise, or fall, at each step through five pixels."""
    rising: cython.int = 0
    for i in range(4):
        first: Bytes = pixel + (i - 2) * stride
        step = first[stride + 1] + first[stride + 3] - first[1] - first[3]
        if -RAMP_STEP <= step <= RAMP_STEP:
            return False
        rising += step > 0
    return rising == 0 or rising == 4


def level_slopes(
    pixels: cython.const[cython.uchar][:, :, ::1],
    top: Index,
    smooth: cython.int,
    rough: cython.uchar[:, ::1],
) -> tuple:
    """Lower the roughness of steep but even slopes, as in a shadow, to ``smooth``.

    Returns their number, and that of the other rough pixels which lie on a ramp both ways. Blur
    makes such ramps, and anti-aliasing never does.
    """
    width = rough.shape[1]
    slopes: Index = 0
    ramps: Index = 0
    with cython.nogil:
        for y in range(max(top, 2), min(top + rough.shape[0], pixels.shape[0] - 2)):
            line: cython.p_uchar = cython.address(rough[y - top, 0])
            for x in range(2, width - 2):
                if line[x] > smooth:
                    pixel: Bytes = cython.address(pixels[y, x, 0])
                    if _is_even(pixel, 4) and _is_even(pixel, 4 * width):
                        line[x] = smooth
                        slopes += 1
                    elif _is_ramp(pixel, 4) and _is_ramp(pixel, 4 * width):
                        ramps += 1
    return slopes, ramps
