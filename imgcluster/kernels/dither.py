"""Error diffusion and ordered dithering, on points of three or four axes.

A fourth axis is clearness: a pixel with none may only take an entry with none. ``indices`` arrives
holding each pixel's nearest entry. A pixel that equals that entry keeps it and passes on no error,
which also stops error at clear pixels.
"""

import cython
from cython.cimports.libc.math import sqrtf

Index = cython.fused_type(cython.uchar, cython.ushort)
Bits = cython.union(real=cython.float, whole=cython.int)

# Remembers the nearest entry to the middle of each small cell of the space. Dithering makes up for
# the slight error, and an answer depends on the cell alone, so threads may share the cache.
Finder = cython.struct(
    by_axis=cython.p_const_float,
    k=cython.int,
    low=cython.float[4],
    high=cython.float[4],
    step=cython.float,
    per_step=cython.float,
    cache=cython.p_ulonglong,
    mask=cython.ulonglong,
)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _finder(
    by_axis: cython.const[cython.float][:, ::1],
    bounds: cython.const[cython.float][:, ::1],
    step: cython.float,
    cache: cython.ulonglong[::1],
) -> Finder:
    finder = cython.declare(Finder)
    axis: cython.int
    finder.by_axis, finder.k = cython.address(by_axis[0, 0]), by_axis.shape[1]
    finder.step, finder.per_step = step, 1 / step
    finder.cache, finder.mask = cython.address(cache[0]), cache.shape[0] - 1
    for axis in range(4):
        finder.low[axis], finder.high[axis] = bounds[0, axis], bounds[1, axis]
    return finder


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _search(finder: cython.pointer[Finder], key: cython.ulonglong) -> cython.int:
    middle = cython.declare(cython.float[4])
    half: cython.float = 0.5
    axis: cython.int
    j: cython.int
    gap: cython.float
    for axis in range(4):
        middle[axis] = finder.low[axis] + ((key >> 11 * axis & 2047) + half) * finder.step
    if key >> 44 & 1:
        middle[3] = 0
    penalty: cython.float = 1e12 if key >> 44 & 1 else 1
    # Floats above zero order as their bits do; the entry rides in the bits that matter least.
    total = cython.declare(Bits)
    best: cython.int = 0x7FFFFFFF
    high_bits: cython.int = -8192
    for j in range(finder.k):
        gap = finder.by_axis[3 * finder.k + j] - middle[3]
        total.real = gap * gap * penalty
        for axis in range(3):
            gap = finder.by_axis[axis * finder.k + j] - middle[axis]
            total.real += gap * gap
        best = min(best, total.whole & high_bits | j)
    return best & 8191


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _find(
    finder: cython.pointer[Finder], point: cython.p_float, width: cython.int, opaque: cython.bint
) -> cython.int:
    """Pull ``point`` inside the bounds, and return its entry."""
    scrambler: cython.ulonglong = 0x9E3779B97F4A7C15
    key: cython.ulonglong = cython.cast(cython.ulonglong, 2 + opaque) << 44
    axis: cython.int
    cell: cython.ulonglong
    for axis in range(width):
        point[axis] = min(max(point[axis], finder.low[axis]), finder.high[axis])
        cell = cython.cast(cython.int, (point[axis] - finder.low[axis]) * finder.per_step)
        key |= cell << 11 * axis
    slot: cython.p_ulonglong = finder.cache + (key * scrambler >> 40 & finder.mask)
    known: cython.ulonglong = slot[0]
    if known >> 16 != key:
        slot[0] = known = key << 16 | _search(finder, key)
    return known & 65535


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_exact(
    finder: cython.pointer[Finder], point: cython.p_const_float, width: cython.int, j: cython.int
) -> cython.bint:
    axis: cython.int
    is_exact: cython.bint = True
    for axis in range(width):
        is_exact &= point[axis] == finder.by_axis[axis * finder.k + j]
    return is_exact


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _diffuse_row(
    finder: cython.pointer[Finder],
    points: cython.p_const_float,
    indices: cython.pointer[Index],
    length: cython.Py_ssize_t,
    width: cython.int,
    heading: cython.int,
    shares: cython.p_const_float,
    here: cython.p_float,
    below: cython.p_float,
    relayed: cython.p_float,
) -> cython.void:
    wanted = cython.declare(cython.float[4])
    ahead = cython.declare(cython.float[4], [0, 0, 0, 0])
    farther = cython.declare(cython.float[4], [0, 0, 0, 0])
    x: cython.Py_ssize_t = 0 if heading > 0 else length - 1
    axis: cython.int
    entry: cython.int
    error: cython.float
    point: cython.p_const_float
    opaque: cython.bint
    for _ in range(length):
        point = points + x * width
        if _is_exact(finder, point, width, indices[x]):
            for axis in range(width):
                ahead[axis] = farther[axis] = relayed[4 * x + axis] = 0
        else:
            for axis in range(width):
                wanted[axis] = point[axis] + here[4 * x + axis] + ahead[axis]
            opaque = width == 3 or point[3] == 0
            if opaque:
                wanted[3] = 0
            indices[x] = entry = _find(finder, wanted, width, opaque)
            for axis in range(width):
                error = wanted[axis] - finder.by_axis[axis * finder.k + entry]
                # Error bound two pixels on travels through the one between, which may stop it.
                ahead[axis] = error * shares[0] + farther[axis]
                below[4 * (x - heading) + axis] += error * shares[1]
                below[4 * x + axis] += error * shares[2] + relayed[4 * x + axis]
                below[4 * (x + heading) + axis] += error * shares[3]
                farther[axis] = relayed[4 * x + axis] = error * shares[4]
        x += heading


def diffuse(
    points: cython.const[cython.float][:, :, ::1],
    by_axis: cython.const[cython.float][:, ::1],
    bounds: cython.const[cython.float][:, ::1],
    step: cython.float,
    cache: cython.ulonglong[::1],
    top: cython.Py_ssize_t,
    indices: Index[:, ::1],
    shares: cython.const[cython.float][::1],
    errors: cython.float[:, :, ::1],
) -> None:
    """Dither rows in alternate directions. ``errors`` (3, w + 2, 4) carries over between calls.

    ``by_axis`` is the (4, k) palette, and ``bounds`` (2, 4) spans under 2048 steps. ``shares`` go
    ahead, below and behind, below, below and ahead, and two on in both directions.
    """
    finder: Finder = _finder(by_axis, bounds, step, cache)
    y: cython.Py_ssize_t
    odd: cython.int
    width: cython.int
    with cython.nogil:
        for y in range(points.shape[0]):
            odd = (top + y) & 1
            errors[1 - odd, :, :] = 0
            for width in range(3, 5):  # Unrolled, so that each call has a constant width.
                if width == points.shape[2]:
                    _diffuse_row(
                        cython.address(finder),
                        cython.address(points[y, 0, 0]),
                        cython.address(indices[y, 0]),
                        points.shape[1],
                        width,
                        1 - 2 * odd,
                        cython.address(shares[0]),
                        cython.address(errors[odd, 1, 0]),
                        cython.address(errors[1 - odd, 1, 0]),
                        cython.address(errors[2, 1, 0]),
                    )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _mix(
    finder: cython.pointer[Finder],
    point: cython.p_const_float,
    width: cython.int,
    entries: cython.p_int,
    parts: cython.p_float,
) -> cython.int:
    """Add to ``entries[0]`` up to two more whose blend comes closest; return how many in all."""
    blend = cython.declare(cython.float[4])
    miss = cython.declare(cython.float[4])
    probe = cython.declare(cython.float[4])
    count: cython.int
    axis: cython.int
    j: cython.int
    entry: cython.int
    missed: cython.float
    reach: cython.float
    along: cython.float
    length: cython.float
    gap: cython.float
    opaque: cython.bint = width == 3 or point[3] == 0
    parts[0] = 1
    for axis in range(width):
        blend[axis] = finder.by_axis[axis * finder.k + entries[0]]
    for count in range(1, 3):
        missed = 0
        for axis in range(width):
            miss[axis] = point[axis] - blend[axis]
            missed += miss[axis] * miss[axis]
        if 16 * missed < finder.step * finder.step:
            return count
        # Look ever farther in the direction of what is missing, for an entry that supplies it.
        reach = max(2, 4 * finder.step / sqrtf(missed))
        for _ in range(5):
            for axis in range(width):
                probe[axis] = point[axis] + reach * miss[axis]
            entry = _find(finder, probe, width, opaque)
            along = length = 0
            for axis in range(width):
                gap = finder.by_axis[axis * finder.k + entry] - blend[axis]
                along += gap * miss[axis]
                length += gap * gap
            if along > 0 and 8 * along * along > missed * length:
                break
            reach *= 3
        else:
            return count
        along = min(along / length, 1)
        for j in range(count):
            parts[j] *= 1 - along
        entries[count], parts[count] = entry, along
        for axis in range(width):
            blend[axis] += along * (finder.by_axis[axis * finder.k + entry] - blend[axis])
    return 3


def ordered(
    points: cython.const[cython.float][:, :, ::1],
    by_axis: cython.const[cython.float][:, ::1],
    bounds: cython.const[cython.float][:, ::1],
    step: cython.float,
    cache: cython.ulonglong[::1],
    top: cython.Py_ssize_t,
    indices: Index[:, ::1],
    thresholds: cython.const[cython.float][:, ::1],
    strength: cython.float,
    ranks: cython.const[cython.int][::1],
) -> None:
    """Give each pixel one entry of its blend, by a square of thresholds a power of two wide.

    Blends are laid out by ``ranks``, so that the pattern carries on where the nearest changes.
    """
    finder: Finder = _finder(by_axis, bounds, step, cache)
    entries = cython.declare(cython.int[3])
    parts = cython.declare(cython.float[3])
    wrap: cython.Py_ssize_t = thresholds.shape[0] - 1
    x: cython.Py_ssize_t
    y: cython.Py_ssize_t
    i: cython.int
    j: cython.int
    count: cython.int
    chosen: cython.int
    before: cython.float
    latest: cython.float
    point: cython.p_const_float
    with cython.nogil:
        for y in range(points.shape[0]):
            for x in range(points.shape[1]):
                point = cython.address(points[y, x, 0])
                entries[0] = chosen = indices[y, x]
                if points.shape[2] == 3:
                    count = _mix(cython.address(finder), point, 3, entries, parts)
                else:
                    count = _mix(cython.address(finder), point, 4, entries, parts)
                for i in range(count):
                    parts[i] *= strength
                parts[0] += 1 - strength
                latest = -1
                for i in range(count):
                    before = 0
                    for j in range(count):
                        before += parts[j] * (ranks[entries[j]] < ranks[entries[i]])
                    if (before <= thresholds[(top + y) & wrap, x & wrap]) & (before > latest):
                        latest, chosen = before, entries[i]
                indices[y, x] = chosen
