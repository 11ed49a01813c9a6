# cython: infer_types=True
"""Deciding which colours are inks. Colours are RGBA in uint8, and premultiplied unless stated."""

import cython

Index = cython.typedef(cython.Py_ssize_t)
Bytes = cython.typedef(cython.p_const_uchar)

NO_INK = cython.declare(cython.const[cython.int], 255)
# These are tuned on benchmarks/tracing.py.
# So small an area that is not all one colour may be a pocket of shadow.
POCKET = cython.declare(cython.const[cython.int], 200)
NOISE = cython.declare(cython.const[cython.int], 90)  # levels, over the root of an area
SEAM_BASES = cython.declare(cython.const[cython.int], 8)  # the largest inks, which seams lie on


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
                gap: cython.int = 0
                for channel in range(4):
                    gap = max(gap, abs(colors[mode, channel] - colors[best, channel]))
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


def count_loose(
    pixels: cython.const[cython.uchar][:, :, :],
    cores: cython.const[cython.uchar][:, ::1],
    cored: cython.int,
    colors: cython.uchar[:, ::1],
    counts: cython.longlong[::1],
) -> int:
    """Count the straight colours outside the cores; return their number, or one too many."""
    words = cython.cast(cython.p_uint, cython.address(colors[0, 0]))
    word = cython.declare(cython.uint)
    color = cython.cast(cython.p_uchar, cython.address(word))
    count: Index = 0
    with cython.nogil:
        for y in range(cores.shape[0]):
            for x in range(cores.shape[1]):
                if cores[y, x] < cored or count > counts.shape[0]:
                    continue
                color[3] = pixels[y, x, 3] if pixels.shape[2] == 4 else 255
                for channel in range(3):
                    color[channel] = pixels[y, x, channel] if color[3] else 0
                entry: Index = 0
                while entry < count and words[entry] != word:
                    entry += 1
                count = max(count, entry + 1)
                if entry < counts.shape[0]:
                    words[entry] = word
                    counts[entry] += 1
    return count


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _dot(first: Bytes, second: Bytes, base: Bytes) -> cython.double:
    total: cython.int = 0
    for channel in range(4):
        total += (first[channel] - base[channel]) * (second[channel] - base[channel])
    return total


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _mixes_two(
    color: Bytes, base: Bytes, inks: Bytes, count: Index, slack: cython.double
) -> cython.bint:
    distance = _dot(color, color, base)
    for i in range(count):
        along, square = _dot(inks + 4 * i, color, base), _dot(inks + 4 * i, inks + 4 * i, base)
        share = min(max(along / square, 0.0), 1.0) if square else 0.0
        if distance - share * (2 * along - share * square) <= slack * slack:
            return True
    return False


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _mixes_three(
    color: Bytes, base: Bytes, inks: Bytes, count: Index, slack: cython.double
) -> cython.bint:
    along, squares = cython.declare(cython.double[256]), cython.declare(cython.double[256])
    least = _dot(color, color, base) - slack * slack
    for i in range(count):
        ink: Bytes = inks + 4 * i
        along[i], squares[i] = _dot(ink, color, base), _dot(ink, ink, base)
        for j in range(i):
            product = _dot(ink, inks + 4 * j, base)
            determinant = max(squares[i] * squares[j] - product * product, 1.0)
            first = along[i] * squares[j] - product * along[j]
            second = along[j] * squares[i] - product * along[i]
            is_near: cython.bint = first * along[i] + second * along[j] >= least * determinant
            if is_near and first > 0 and second > 0 and first + second < 1.02 * determinant:
                return True
    return False


def mixes_three(
    color: cython.const[cython.uchar][::1],
    base: cython.const[cython.uchar][::1],
    inks: cython.const[cython.uchar][:, ::1],
    slack: cython.double,
) -> bool:
    """Say whether a colour is a mix of a base and two inks, as at a seam or a junction."""
    first: Bytes = cython.address(inks[0, 0])
    return _mixes_three(
        cython.address(color[0]), cython.address(base[0]), first, inks.shape[0], slack
    )


def keep_unmixed(
    colors: cython.uchar[:, ::1], known: Index, slack: cython.double, kept: cython.longlong[::1]
) -> int:
    """Let each colour after the ``known`` join them, boldest first, unless it is a mix of them.

    ``kept`` has a row for each such colour, and gets the numbers of those that join. ``colors`` is
    spoilt. Returns how many join.
    """
    inks: cython.p_uchar = cython.address(colors[0, 0])
    words = cython.cast(cython.p_uint, inks)
    count: Index = 0
    with cython.nogil:
        for i in range(kept.shape[0]):
            kept[i] = i
        for turn in range(kept.shape[0]):
            best, boldest = turn, -1.0
            for i in range(turn, kept.shape[0]):
                boldness = _dot(inks + 4 * (known + i), inks + 4 * (known + i), inks)
                if boldness > boldest:
                    best, boldest = i, boldness
            word, number = words[known + best], kept[best]
            words[known + best], kept[best] = words[known + turn], kept[turn]
            words[known + count], kept[count] = word, number
            color: Bytes = inks + 4 * (known + count)
            is_mix: cython.bint = False
            for base in range(known + count):
                is_mix = is_mix or _mixes_two(color, inks + 4 * base, inks, base + 1, slack)
            for base in range(min(known + count, SEAM_BASES)):
                is_mix = is_mix or _mixes_three(color, inks + 4 * base, inks, known + count, slack)
            count += not is_mix
    return count
