# cython: infer_types=True
"""Telling thin inks from blends of the others. Colours are RGBA, premultiplied unless stated."""

import cython

Index = cython.typedef(cython.Py_ssize_t)
Bytes = cython.typedef(cython.p_const_uchar)

# These are tuned on benchmarks/tracing.py.
SEAM_BASES = cython.declare(cython.const[cython.int], 8)  # the largest inks, which seams lie on
SURELY_NO_SEAM = cython.declare(cython.const[cython.int], 40)  # pixels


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
    excess = _dot(color, color, base) - slack * slack
    if excess <= 0:
        return True
    for i in range(count):
        along, square = _dot(inks + 4 * i, color, base), _dot(inks + 4 * i, inks + 4 * i, base)
        if along > 0 and (
            excess <= 2 * along - square if along >= square else excess * square <= along * along
        ):
            return True
    return False


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_explained(
    colors: cython.const[cython.uchar][:, ::1],
    sides: cython.const[cython.uchar][:, :, ::1],
    i: Index,
    inks: Bytes,
    count: Index,
    slack: cython.double,
) -> cython.bint:
    for side in range(2):
        base: Bytes = cython.address(sides[side, i, 0])
        if _mixes_two(cython.address(colors[i, 0]), base, inks, count, slack):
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


def keep_boldest(
    colors: cython.const[cython.uchar][:, ::1],
    sides: cython.const[cython.uchar][:, :, ::1],
    is_alone: cython.const[cython.uchar][::1],
    is_left: cython.uchar[::1],
    inks: cython.uchar[:, ::1],
    known: Index,
    slack: cython.double,
    rounding: cython.double,
    least_count: Index,
    kept: cython.longlong[:, ::1],
) -> int:
    """Try the boldest stray that is left as an ink, once for each row of ``kept``.

    A stray is explained by an ink that blends to it, within ``slack``, with either of its (2, n)
    ``sides``; it is then no longer left. A new ink joins the ``known`` first of ``inks``, and
    ``kept`` gets its row and how many it explains. Returns the number of new inks.
    """
    count: Index = 0
    with cython.nogil:
        for _ in range(kept.shape[0]):
            best: Index = -1
            boldest = -1.0
            for i in range(colors.shape[0]):
                if is_left[i]:
                    color: Bytes = cython.address(colors[i, 0])
                    boldness = _dot(color, color, cython.address(sides[0, i, 0]))
                    if boldness > boldest:
                        best, boldest = i, boldness
            if best < 0:
                break
            ink: Bytes = cython.address(colors[best, 0])
            explained: Index = 0
            alone: Index = 0
            repeats: Index = 0
            for i in range(colors.shape[0]):
                if is_left[i] and _is_explained(colors, sides, i, ink, 1, slack):
                    is_left[i] = False
                    explained, alone = explained + 1, alone + is_alone[i]
                    repeats += _dot(ink, ink, cython.address(colors[i, 0])) == 0
            is_ink: cython.bint = alone >= 3 or (alone > 0 and explained == repeats) or repeats >= 6
            for side in range(2 if alone < SURELY_NO_SEAM else 0):
                is_ink = is_ink and not _mixes_three(
                    ink,
                    cython.address(sides[side, best, 0]),
                    cython.address(inks[0, 0]),
                    known + count,
                    rounding,
                )
            if is_ink and explained >= least_count:
                for channel in range(4):
                    inks[known + count, channel] = ink[channel]
                kept[count, 0], kept[count, 1] = best, explained
                count += 1
                for i in range(colors.shape[0]):
                    if is_left[i] and _is_explained(colors, sides, i, ink, 1, 1.5 * slack):
                        is_left[i] = False
    return count


def flag_unexplained(
    colors: cython.const[cython.uchar][:, ::1],
    sides: cython.const[cython.uchar][:, :, ::1],
    inks: cython.const[cython.uchar][:, ::1],
    slack: cython.double,
    is_left: cython.uchar[::1],
) -> None:
    """Flag the strays that none of the inks explains; see `keep_boldest`."""
    first: Bytes = cython.address(inks[0, 0])
    with cython.nogil:
        for i in range(colors.shape[0]):
            is_left[i] = not _is_explained(colors, sides, i, first, inks.shape[0], slack)
