"""sRGB to Oklab or CIELAB: both are a matrix, a cube root and a second matrix."""

import cython
from cython.cimports.libc.string import memcmp

Sample = cython.fused_type(cython.uchar, cython.ushort)
Bits = cython.union(real=cython.float, whole=cython.int)
BLOCK = cython.declare(cython.const[cython.int], 64)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _cube_root(value: cython.float) -> cython.float:
    """A third of the exponent, then two Halley steps; unlike libm's, this vectorises."""
    third: cython.float = 1.0 / 3.0
    guess = cython.declare(Bits)
    guess.real = value
    guess.whole = cython.cast(cython.int, cython.cast(cython.float, guess.whole) * third)
    guess.whole += 709921077
    root: cython.float = guess.real
    cube: cython.float
    for _ in range(2):
        cube = root * root * root
        root += root * (value - cube) / (cube + cube + value)
    return root


def convert(
    pixels: cython.const[Sample][:, ::1],
    to_linear: cython.const[cython.float][::1],
    inner: cython.const[cython.float][:, ::1],
    outer: cython.const[cython.float][:, ::1],
    knee: cython.float,
    out: cython.float[:, :],
) -> None:
    """Fill ``out[:, :3]``. The matrices are (3, 4) affine; the root is a line below ``knee``."""
    linear = cython.declare(cython.float[192])
    rooted = cython.declare(cython.float[192])
    start: cython.Py_ssize_t
    block: cython.Py_ssize_t
    pixel_bytes: cython.Py_ssize_t = pixels.shape[1] * (1 if Sample is cython.uchar else 2)
    length: cython.int
    count: cython.int
    axis: cython.int
    i: cython.int
    a: cython.float
    b: cython.float
    c: cython.float
    d: cython.float
    value: cython.float
    slope: cython.float = _cube_root(knee) / (3 * knee)
    with cython.nogil:
        for block in range((pixels.shape[0] + BLOCK - 1) // BLOCK):
            start = block * BLOCK
            count = length = min(BLOCK, pixels.shape[0] - start)
            if count > 1 and not memcmp(
                cython.address(pixels[start, 0]),
                cython.address(pixels[start + 1, 0]),
                (count - 1) * pixel_bytes,
            ):
                count = 1  # Most blocks of a graphic have one colour.
            for i in range(count):
                for axis in range(3):
                    linear[axis * BLOCK + i] = to_linear[pixels[start + i, axis]]
            for axis in range(3):
                a, b, c, d = inner[axis, 0], inner[axis, 1], inner[axis, 2], inner[axis, 3]
                for i in range(count):
                    value = a * linear[i] + b * linear[BLOCK + i] + c * linear[2 * BLOCK + i] + d
                    rooted[axis * BLOCK + i] = _cube_root(max(value, knee)) + slope * (
                        min(value, knee) - knee
                    )
            for axis in range(3):
                a, b, c, d = outer[axis, 0], outer[axis, 1], outer[axis, 2], outer[axis, 3]
                for i in range(count):
                    linear[axis * BLOCK + i] = (
                        a * rooted[i] + b * rooted[BLOCK + i] + c * rooted[2 * BLOCK + i] + d
                    )
            for i in range(count):
                for axis in range(3):
                    out[start + i, axis] = linear[axis * BLOCK + i]
            a, b, c = linear[0], linear[BLOCK], linear[2 * BLOCK]
            for i in range(count, length):
                out[start + i, 0], out[start + i, 1], out[start + i, 2] = a, b, c


def fade(
    points: cython.const[cython.float][:, ::1],
    colors: cython.const[cython.uchar][:, ::1],
    transparent: cython.const[cython.float][::1],
    out: cython.float[:, ::1],
) -> None:
    """Fill ``out`` (n, 4) with (n, 3) points, mixed with the transparent one by RGBA's alpha."""
    target = cython.declare(cython.float[4])
    i: cython.Py_ssize_t
    axis: cython.int
    opacity: cython.float
    rest: cython.float
    full: cython.float = 255
    one: cython.float = 1
    with cython.nogil:
        for axis in range(4):
            target[axis] = transparent[axis]
        for i in range(points.shape[0]):
            opacity = colors[i, 3] / full
            rest = one - opacity
            for axis in range(3):
                out[i, axis] = points[i, axis] * opacity + target[axis] * rest
            out[i, 3] = target[3] * rest
