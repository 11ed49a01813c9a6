# cython: infer_types=True
"""Deciding which colours are inks. Colours are RGBA in uint8, and premultiplied unless stated."""

import cython

Index = cython.typedef(cython.Py_ssize_t)
Bytes = cython.typedef(cython.p_const_uchar)

NO_INK = cython.declare(cython.const[cython.int], 255)
GOLDEN_RATIO = cython.declare(cython.const[cython.double], 0.6180339887)
# These are tuned on benchmarks/tracing.py.
# So small an area that is not all one colour may be a pocket of shadow.
POCKET = cython.declare(cython.const[cython.int], 200)
NOISE = cython.declare(cython.const[cython.int], 90)  # levels, over the root of an area


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _difference(first: Bytes, second: Bytes) -> cython.int:
    red, green = abs(first[0] - second[0]), abs(first[1] - second[1])
    return max(red, green, abs(first[2] - second[2]), abs(first[3] - second[3]))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_sound(found: cython.p_const_int, is_exact: cython.bint) -> cython.bint:
    near, exact, inner = found[1], found[2], found[3]
    if not is_exact:
        return inner >= 2
    # One line of a straight shadow is all of one colour too, but lies on a slope.
    is_main: cython.bint = found[4] > 0 and not found[5]
    is_pure: cython.bint = exact >= (0.85 if near < POCKET else 0.5) * near
    return is_pure and (inner > 0 or (is_main and exact >= 2))


def choose(
    colors: cython.const[cython.uchar][:, ::1],
    found: cython.const[cython.int][:, ::1],
    is_exact: cython.bint,
    radius: cython.int,
    inks: cython.uchar[:, ::1],
    totals: cython.longlong[:, ::1],
) -> int:
    """Choose modes (see `areas.find_modes`) to stand for the inks, largest first, and count them.

    ``inks`` (2, modes) gets each mode's ink, and its difference from that. ``totals`` starts as
    zeros; a row gets an ink's mode, and the sums of its modes' near pixels, exact ones and sizes.
    """
    count: Index = 0
    with cython.nogil:
        inks[:, :] = NO_INK
        while count < totals.shape[0]:
            best: Index = -1
            for mode in range(found.shape[0]):
                is_larger: cython.bint = best < 0 or found[mode, 1] > found[best, 1]
                is_free: cython.bint = inks[0, mode] == NO_INK
                if is_larger and is_free and _is_sound(cython.address(found[mode, 0]), is_exact):
                    best = mode
            if best < 0:
                break
            for mode in range(found.shape[0]):
                gap = _difference(cython.address(colors[mode, 0]), cython.address(colors[best, 0]))
                # Noise has not averaged out of a small area, and JPEG bleeds its surroundings in.
                excess: Index = gap - radius
                is_same: cython.bint = excess <= 0 or (
                    not is_exact and excess * excess * (found[mode, 3] + 4) <= NOISE * NOISE
                )
                if is_same and gap < inks[1, mode]:
                    inks[0, mode], inks[1, mode] = count, gap
            totals[count, 0] = best
            count += 1
        for mode in range(found.shape[0]):
            if inks[0, mode] != NO_INK:
                totals[inks[0, mode], 1] += found[mode, 1]
                totals[inks[0, mode], 2] += found[mode, 2]
                totals[inks[0, mode], 3] += found[mode, 4]
    return count


def compare_cores(
    pixels: cython.const[cython.uchar][:, :, ::1],
    inks: cython.const[cython.uchar][:, ::1],
    cores: cython.const[cython.uchar][:, :],
    contrasts: cython.longlong[::1],
    spreads: cython.longlong[:, ::1],
) -> None:
    """Count each difference between the inks of cores that follow each other along a row.

    ``spreads`` (inks, 2) gets each ink's core pixels, and the sum of their differences from it.
    Both start as zeros.
    """
    with cython.nogil:
        for y in range(cores.shape[0]):
            last: Index = -1
            for x in range(cores.shape[1]):
                ink: Index = cores[y, x]
                if ink < inks.shape[0]:
                    color: Bytes = cython.address(inks[ink, 0])
                    spreads[ink, 0] += 1
                    spreads[ink, 1] += _difference(color, cython.address(pixels[y, x, 0]))
                    if ink != last >= 0:
                        contrasts[_difference(color, cython.address(inks[last, 0]))] += 1
                    last = ink


def count_common(
    pixels: cython.const[cython.uchar][:, :, :],
    samples: Index,
    commonest: Index,
    bins: cython.int[::1],
) -> int:
    """Return how many of some scattered straight pixels lie in the commonest of 16 ** 3 ``bins``.

    ``bins`` starts as zeros, and has ``samples`` + 1 more places, as scratch.
    """
    width, total = pixels.shape[1], pixels.shape[0] * pixels.shape[1]
    at_least: cython.p_int = cython.address(bins[4096])  # how many bins reach each count
    found: Index = 0
    with cython.nogil:
        for i in range(samples):
            turns = i * GOLDEN_RATIO
            place = cython.cast(Index, (turns - cython.cast(Index, turns)) * total)
            y, x = place // width, place % width
            cell: Index = 0
            alpha: cython.int = pixels[y, x, 3] if pixels.shape[2] == 4 else 255
            for channel in range(3):
                cell = 16 * cell + ((pixels[y, x, channel] * alpha + 127) // 255 >> 4)
            bins[cell] += 1
            at_least[bins[cell]] += 1
            found += at_least[bins[cell]] <= commonest
    return found


def drop_least_missed(
    squares: cython.const[cython.double][:, ::1],
    weights: cython.const[cython.double][::1],
    k: Index,
    locked: Index,
    losses: cython.double[::1],
    is_kept: cython.uchar[::1],
) -> None:
    """Drop, one at a time, the point whose loss adds the least squared error, until ``k`` are left.

    ``squares`` holds the squared distances. The ``locked`` first stay. ``is_kept`` starts as ones.
    """
    count = weights.shape[0]
    with cython.nogil:
        for _ in range(count - k):
            losses[:] = 0
            for point in range(count):
                nearest: Index = 0
                best: cython.double = 1e300
                second: cython.double = 1e300
                for other in range(count):
                    if is_kept[other] and squares[point, other] < second:
                        second = squares[point, other]
                        if second < best:
                            nearest, best, second = other, second, best
                losses[nearest] += weights[point] * (second - best)
            least: Index = -1
            for point in range(locked, count):
                if is_kept[point] and (least < 0 or losses[point] < losses[least]):
                    least = point
            if least >= 0:
                is_kept[least] = False
