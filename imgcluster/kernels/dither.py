"""Error diffusion and ordered dithering, on points of three or four axes.

A fourth axis is transparency: an opaque pixel may only take an opaque entry. ``indices`` arrives
holding each pixel's nearest entry. A pixel that equals that entry keeps it and passes on no error,
which also stops error at transparent pixels.
"""

import cython
from cython.cimports.libc.math import sqrtf
from cython.cimports.libc.string import memcpy

Index = cython.fused_type(cython.uchar, cython.ushort)
Bits = cython.union(real=cython.float, whole=cython.int)

SWATH = cython.declare(cython.const[cython.int], 4)
LAG = cython.declare(cython.const[cython.int], 3)
# A colour's four entries, and the thresholds at which they take over.
Blend = cython.struct(color=cython.uint, entries=cython.ushort[4], starts=cython.float[4])
BLEND_BYTES = cython.sizeof(Blend)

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
    # Positive floats sort as their bits do. With the entry's number in the lowest 13 bits, one
    # integer minimum finds both the distance and the entry.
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
    finder: Finder, point: cython.p_float, width: cython.int, opaque: cython.bint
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
        slot[0] = known = key << 16 | _search(cython.address(finder), key)
    return known & 65535


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_exact(
    finder: Finder, point: cython.p_const_float, width: cython.int, j: cython.int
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
def _diffuse_swath(
    finder: Finder,
    points: cython.p_const_float,
    indices: cython.pointer[Index],
    rows: cython.int,
    length: cython.Py_ssize_t,
    width: cython.int,
    heading: cython.Py_ssize_t,
    shares: cython.p_const_float,
    errors: cython.p_float,
) -> cython.void:
    """Dither a few rows in one direction, each trailing the one above.

    Within a row, each search depends on the one before. Searches in different rows do not, so the
    processor can overlap them. The result is that of going row by row.
    """
    wanted = cython.declare(cython.float[4])
    carried = cython.declare(cython.float[32])  # for each row: to the next pixel, and the one after
    stride: cython.Py_ssize_t = 4 * (length + 2)
    turn: cython.Py_ssize_t
    x: cython.Py_ssize_t
    row: cython.int
    axis: cython.int
    entry: cython.int
    error: cython.float
    point: cython.p_const_float
    ahead: cython.p_float
    here: cython.p_float
    below: cython.p_float
    relayed: cython.p_float
    opaque: cython.bint
    for axis in range(32):
        carried[axis] = 0
    for turn in range(length + LAG * (rows - 1)):
        for row in range(rows):
            x = turn - LAG * row
            if x < 0 or x >= length:
                continue
            x = x if heading > 0 else length - 1 - x
            point, ahead = points + (row * length + x) * width, carried + 8 * row
            relayed = errors + 4 * (x + 1)
            here = relayed + (row + 1) * stride
            below = here + stride
            if _is_exact(finder, point, width, indices[row * length + x]):
                for axis in range(width):
                    ahead[axis] = ahead[4 + axis] = relayed[axis] = 0
                continue
            for axis in range(width):
                wanted[axis] = point[axis] + here[axis] + ahead[axis]
            opaque = width == 3 or point[3] == 0
            if opaque:
                wanted[3] = 0
            indices[row * length + x] = entry = _find(finder, wanted, width, opaque)
            for axis in range(width):
                error = wanted[axis] - finder.by_axis[axis * finder.k + entry]
                # Error meant for two pixels on is relayed by the pixel between, so that an exact
                # match there can stop it.
                ahead[axis] = error * shares[0] + ahead[4 + axis]
                below[axis - 4 * heading] += error * shares[1]
                below[axis] += error * shares[2] + relayed[axis]
                below[axis + 4 * heading] += error * shares[3]
                ahead[4 + axis] = relayed[axis] = error * shares[4]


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
    """Dither rows, changing direction every four. ``errors`` (6, w + 2, 4) carries over calls.

    ``by_axis`` is the (4, k) palette, and ``bounds`` (2, 4) spans under 2048 steps. ``shares`` go
    ahead, below and behind, below, below and ahead, and two on in both directions.
    """
    finder: Finder = _finder(by_axis, bounds, step, cache)
    parts: cython.p_const_float = cython.address(shares[0])
    state: cython.p_float = cython.address(errors[0, 0, 0])
    length: cython.Py_ssize_t = points.shape[1]
    stride: cython.Py_ssize_t = 4 * (length + 2)
    y: cython.Py_ssize_t = 0
    i: cython.Py_ssize_t
    heading: cython.Py_ssize_t
    rows: cython.int
    first: cython.p_const_float
    out: cython.pointer[Index]
    with cython.nogil:
        while y < points.shape[0]:
            rows = min(SWATH - (top + y) % SWATH, points.shape[0] - y)
            heading = 1 - 2 * ((top + y) // SWATH % 2)
            first, out = cython.address(points[y, 0, 0]), cython.address(indices[y, 0])
            for i in range(2 * stride, (2 + rows) * stride):
                state[i] = 0
            # A constant width lets the compiler keep a pixel in registers.
            if points.shape[2] == 3:
                _diffuse_swath(finder, first, out, rows, length, 3, heading, parts, state)
            else:
                _diffuse_swath(finder, first, out, rows, length, 4, heading, parts, state)
            for i in range(stride):
                state[stride + i] = state[(1 + rows) * stride + i]
            y += rows


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _pull(
    finder: Finder,
    entry: cython.int,
    width: cython.int,
    blend: cython.p_float,
    miss: cython.p_float,
) -> cython.float:
    """Return the share of the way from ``blend`` to an entry that best makes up for ``miss``."""
    axis: cython.int
    gap: cython.float
    along: cython.float = 0
    length: cython.float = 1e-12
    for axis in range(width):
        gap = finder.by_axis[axis * finder.k + entry] - blend[axis]
        along += gap * miss[axis]
        length += gap * gap
    return along / length


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _mix(
    finder: Finder,
    point: cython.p_const_float,
    width: cython.int,
    least: cython.float,
    rounds: cython.int,
    entries: cython.p_int,
    parts: cython.p_float,
) -> cython.void:
    """Add to ``entries[0]`` up to three more, and find the ``parts`` whose blend comes closest.

    Each of the ``rounds`` adds an entry or, from the fourth, exchanges one. An entry that would
    get less than ``least`` is left out: it would show as stray dots.
    """
    blend = cython.declare(cython.float[4])
    miss = cython.declare(cython.float[4])
    probe = cython.declare(cython.float[4])
    attempt: cython.int
    count: cython.int
    slot: cython.int
    axis: cython.int
    turn: cython.int
    i: cython.int
    j: cython.int
    entry: cython.int
    missed: cython.float
    reach: cython.float
    share: cython.float
    opaque: cython.bint = width == 3 or point[3] == 0
    for axis in range(width):
        blend[axis] = finder.by_axis[axis * finder.k + entries[0]]
        miss[axis] = point[axis] - blend[axis]
    for attempt in range(1, rounds + 1):
        missed = 0
        for axis in range(width):
            missed += miss[axis] * miss[axis]
        if (16 if attempt <= 3 else 1) * missed < finder.step * finder.step:
            return
        # Look ever farther in the direction of what is missing, for an entry that supplies it.
        reach = max(2, 4 * finder.step / sqrtf(missed))
        for _ in range(2 if least > 0.1 else 5):
            for axis in range(width):
                probe[axis] = point[axis] + reach * miss[axis]
            entry = _find(finder, probe, width, opaque)
            if _pull(finder, entry, width, blend, miss) > least:
                break
            reach *= 3
        else:
            return
        slot = count = min(attempt, 3)
        if attempt > 3:  # The blend is full, so the entry with the smallest part gives way.
            for j in range(3):
                if parts[j] < parts[slot]:
                    slot = j
            for j in range(4):
                if entries[j] == entry:
                    slot = j
            for axis in range(width):
                blend[axis] += parts[slot] * (
                    finder.by_axis[axis * finder.k + entry]
                    - finder.by_axis[axis * finder.k + entries[slot]]
                )
                miss[axis] = point[axis] - blend[axis]
        entries[slot] = entry
        # Mix it in, then let the earlier entries give or take in turn.
        for turn in range(1 if count == 1 else 2 * count + 2):
            i = (slot - turn) & 3 if count == 3 else count - turn % (count + 1)
            share = min(_pull(finder, entries[i], width, blend, miss), 1)
            share = max(share, parts[i] / min(parts[i] - 1, -1e-6))
            for j in range(4):
                parts[j] *= 1 - share
            parts[i] += share
            for axis in range(width):
                blend[axis] += share * (finder.by_axis[axis * finder.k + entries[i]] - blend[axis])
                miss[axis] = point[axis] - blend[axis]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _blend(
    finder: Finder,
    point: cython.p_const_float,
    width: cython.int,
    nearest: cython.int,
    least: cython.float,
    rounds: cython.int,
    ranks: cython.p_const_int,
    blend: cython.pointer[Blend],
) -> cython.void:
    """Lay a colour's entries out by rank, so that the pattern runs on where the nearest changes."""
    entries = cython.declare(cython.int[4], [nearest, nearest, nearest, nearest])
    parts = cython.declare(cython.float[4], [1, 0, 0, 0])
    i: cython.int
    j: cython.int
    place: cython.int
    is_before: cython.int
    start: cython.float
    if width == 3:
        _mix(finder, point, 3, least, rounds, entries, parts)
    else:
        _mix(finder, point, 4, least, rounds, entries, parts)
    for i in range(4):
        place, start = 0, 0
        for j in range(4):
            is_before = 4 * ranks[entries[j]] + j < 4 * ranks[entries[i]] + i
            place += is_before
            start += parts[j] * is_before
        blend.entries[place], blend.starts[place] = entries[i], start
    blend.starts[0] = 1  # Never compared, so it marks the blend as known.


def ordered(
    points: cython.const[cython.float][:, :, ::1],
    by_axis: cython.const[cython.float][:, ::1],
    bounds: cython.const[cython.float][:, ::1],
    step: cython.float,
    cache: cython.ulonglong[::1],
    top: cython.Py_ssize_t,
    indices: Index[:, ::1],
    pixels: cython.const[cython.uchar][:, :, ::1],
    thresholds: cython.const[cython.float][:, ::1],
    least: cython.float,
    ranks: cython.const[cython.int][::1],
    is_mapped: cython.bint,
    memory: cython.uchar[::1],
) -> None:
    """Give each pixel one entry of its blend, by a square of thresholds a power of two wide.

    ``memory`` is zeros, for the blends of 2**15 colours. If ``is_mapped``, the points were moved
    into the palette's gamut: ``indices`` may no longer be nearest, and an exact blend exists.
    """
    finder: Finder = _finder(by_axis, bounds, step, cache)
    blends: cython.pointer[Blend] = cython.cast(cython.pointer[Blend], cython.address(memory[0]))
    order: cython.p_const_int = cython.address(ranks[0])
    wrap: cython.Py_ssize_t = thresholds.shape[0] - 1
    scrambler: cython.uint = 2654435761
    blend: cython.pointer[Blend]
    x: cython.Py_ssize_t
    y: cython.Py_ssize_t
    color: cython.uint
    threshold: cython.float
    nearest: cython.int
    width: cython.int = points.shape[2]
    copy = cython.declare(cython.float[4])
    point: cython.p_const_float
    with cython.nogil:
        for y in range(points.shape[0]):
            for x in range(points.shape[1]):
                color = pixels[y, x, pixels.shape[2] - 1]
                color = color << 24 | pixels[y, x, 2] << 16 | pixels[y, x, 1] << 8 | pixels[y, x, 0]
                blend = blends + (cython.cast(cython.uint, color * scrambler) >> 17)
                if blend.color != color or not blend.starts[0]:
                    blend.color, point = color, cython.address(points[y, x, 0])
                    nearest = indices[y, x]
                    if is_mapped and not _is_exact(finder, point, width, nearest):
                        memcpy(copy, point, 4 * width)
                        nearest = _find(finder, copy, width, width == 3 or point[3] == 0)
                    _blend(
                        finder, point, width, nearest, least, 8 if is_mapped else 3, order, blend
                    )
                threshold = thresholds[(top + y) & wrap, x & wrap]
                indices[y, x] = blend.entries[
                    (threshold >= blend.starts[1])
                    + (threshold >= blend.starts[2])
                    + (threshold >= blend.starts[3])
                ]
