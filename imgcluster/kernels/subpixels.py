# cython: infer_types=True
"""From blends of inks (see `unmixing`) to labels on a finer grid, and to points on their edges.

Points are complex numbers: x + iy, in pixels from the top left.
"""

import cython
from cython.cimports.libc.math import ceil, floor
from cython.cimports.libc.string import memcpy, memset

Index = cython.typedef(cython.Py_ssize_t)
Bytes = cython.typedef(cython.p_const_uchar)
Point = cython.typedef(cython.doublecomplex)

RIDGE_PEAK = cython.declare(cython.const[cython.int], 300)  # what a thin line is raised to, of 255
WIDEST_HAIRLINE = cython.declare(cython.const[cython.double], 0.88)  # pixels
TRACE = cython.declare(cython.const[cython.int], 3)  # of 255: a cover that may be only rounding
FARTHEST_SHIFT = cython.declare(cython.const[cython.double], 0.9)  # of an edge from its label's


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _cover(blend: Bytes, ink: cython.int) -> cython.int:
    return (255 - blend[2] if blend[0] == ink else 0) + (blend[2] if blend[1] == ink else 0)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _at(blends: Bytes, height: Index, width: Index, y: Index, x: Index) -> Bytes:
    return blends + 3 * (min(max(y, 0), height - 1) * width + min(max(x, 0), width - 1))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _eight(place: Bytes) -> cython.ulonglong:
    word = cython.declare(cython.ulonglong)
    memcpy(cython.address(word), place, 8)
    return word


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _alike(above: Bytes, row: Bytes, below: Bytes, room: Index) -> Index:
    """Count some blends, of ``room`` in a row, that all equal their four neighbours."""
    i: Index = 0
    while i + 11 <= 3 * room:
        word = _eight(row + i)
        across = (word ^ _eight(row + i - 3)) | (word ^ _eight(row + i + 3))
        if across | (word ^ _eight(above + i)) | (word ^ _eight(below + i)):
            break
        i += 8
    return i // 3


def raise_ridges(
    blends: cython.const[cython.uchar][:, :, ::1],
    faintest: cython.int,
    is_exact: cython.bint,
    out: cython.uchar[:, :, ::1],
) -> None:
    """Strengthen lines too thin to cover a pixel, lest they break up. ``out`` starts as a copy."""
    height, width = blends.shape[0], blends.shape[1]
    first: Bytes = cython.address(blends[0, 0, 0])
    with cython.nogil:
        for y in range(height):
            for x in range(width):
                if blends[y, x, 2] == 0:
                    continue
                for side in range(2):
                    ink: cython.int = blends[y, x, side]
                    peak: cython.int = 0
                    for row in range(max(y - 1, 0), min(y + 2, height)):
                        for column in range(max(x - 1, 0), min(x + 2, width) if peak < 240 else 0):
                            peak = max(peak, _cover(first + 3 * (row * width + column), ink))
                    if not faintest <= peak < 240:
                        continue
                    across = max(
                        _cover(_at(first, height, width, y, x - 2), ink),
                        _cover(_at(first, height, width, y, x + 2), ink),
                    )
                    down = max(
                        _cover(_at(first, height, width, y - 2, x), ink),
                        _cover(_at(first, height, width, y + 2, x), ink),
                    )
                    if 3 * min(across, down) < peak:
                        own = _cover(cython.address(blends[y, x, 0]), ink)
                        if is_exact and 2 * max(across, down) > peak:
                            # A line that straddles two pixels is no fainter there than elsewhere.
                            up, left = (0, 1) if across < down else (1, 0)
                            before = _cover(_at(first, height, width, y - up, x - left), ink)
                            after = _cover(_at(first, height, width, y + up, x + left), ink)
                            peak = max(own, before, after, 2 * peak // 3)
                        raised = min(own * (RIDGE_PEAK - peak // 6) // peak, 255)
                        out[y, x, 2] = raised if side else 255 - raised


def triple(blends: cython.const[cython.uchar][:, :, ::1], labels: cython.uchar[:, ::1]) -> None:
    """Label each ninth of a pixel with the ink whose interpolated coverage is greatest there."""
    height, width = blends.shape[0], blends.shape[1]
    first: Bytes = cython.address(blends[0, 0, 0])
    around = cython.declare(Bytes[9])
    covers = cython.declare(cython.int[9])
    best = cython.declare(cython.int[9])
    tried = cython.declare(cython.longlong[256])
    with cython.nogil:
        for ink in range(256):
            tried[ink] = -1
        for y in range(height):
            above, row = _at(first, height, width, y - 1, 0), _at(first, height, width, y, 0)
            below = _at(first, height, width, y + 1, 0)
            out: cython.p_uchar = cython.address(labels[3 * y, 0])
            resume: Index = 0
            for x in range(width):
                if x < resume:
                    continue
                # Most pixels lie in a stretch that is all alike, above and below too.
                if x and row[3 * x + 2] == 0:
                    resume = x + _alike(above + 3 * x, row + 3 * x, below + 3 * x, width - x)
                    if resume > x:
                        for i in range(3):
                            memset(out + 3 * (width * i + x), row[3 * x], 3 * (resume - x))
                        continue
                for i in range(3):
                    memset(out + 3 * (width * i + x), row[3 * x], 3)
                left, right, own = 3 * max(x - 1, 0), 3 * min(x + 1, width - 1), row[3 * x]
                # A pure pixel keeps even its corners, if its four neighbours are of its ink.
                mixed = row[3 * x + 2] | row[left + 2] | row[right + 2]
                mixed |= above[3 * x + 2] | below[3 * x + 2]
                mixed |= (row[left] ^ own) | (row[right] ^ own)
                if not (mixed | (above[3 * x] ^ own) | (below[3 * x] ^ own)):
                    continue
                for i in range(3):
                    line = above if i == 0 else row if i == 1 else below
                    around[3 * i], around[3 * i + 1] = line + left, line + 3 * x
                    around[3 * i + 2] = line + right
                    best[3 * i] = best[3 * i + 1] = best[3 * i + 2] = -1
                for candidate in range(10):  # Each ink of the pixel, then of its four neighbours.
                    ink = around[4 if candidate < 2 else candidate // 2 * 2 - 1][candidate % 2]
                    if tried[ink] == y * width + x:
                        continue
                    tried[ink] = y * width + x
                    for i in range(9):
                        covers[i] = _cover(around[i], ink)
                    for i in range(3):
                        for j in range(3):
                            score = 4 * covers[4] + 2 * (covers[3 + j] + covers[3 * i + 1])
                            score += covers[3 * i + j]
                            # Of equal scores, the first candidate's is the greater.
                            rank: cython.int = (score * 16 + 9 - candidate) * 256 + ink
                            best[3 * i + j] = max(best[3 * i + j], rank)
                for i in range(3):
                    for j in range(3):
                        out[3 * width * i + 3 * x + j] = best[3 * i + j] & 255


@cython.final
@cython.cclass
class _Edges:
    labels: cython.const[cython.uchar][:, ::1]
    blends: cython.const[cython.uchar][:, :, ::1]
    scale: Index
    reach: cython.double
    # Of the last crossing: -1 unless it is a hairline's, and then how far it may be from the truth.
    play: cython.double

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def hairline(
        self, line: Index, middle: cython.double, is_row: cython.bint, ink: Index, side: Index
    ) -> cython.double:
        """Place the near (-1) or far (1) side of a line thinner than a pixel, and set `play`.

        Where it lies across two pixels, their shares fix it. Within one, it could be anywhere.
        """
        covers = cython.declare(cython.double[5])
        pixel = cython.cast(Index, middle)
        first: Bytes = cython.address(self.blends[0, 0, 0])
        for i in range(5):
            y, x = (line, pixel + i - 2) if is_row else (pixel + i - 2, line)
            covers[i] = _cover(_at(first, self.blends.shape[0], self.blends.shape[1], y, x), ink)
        width = (covers[1] + covers[2] + covers[3]) / 255
        is_alone: cython.bint = max(covers[0], covers[4], min(covers[1], covers[3])) <= TRACE
        if not (is_alone and covers[2] > TRACE and width < WIDEST_HAIRLINE):
            return middle
        self.play = 0
        if covers[1] > TRACE:
            return pixel + (covers[2] if side > 0 else -covers[1]) / 255
        if covers[3] > TRACE:
            return pixel + 1 + (covers[3] if side > 0 else -covers[2]) / 255
        self.play = (1 - width) / 2
        return pixel + 0.5 + side * width / 2

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def crossing(self, line: Index, edge: Index, is_row: cython.bint) -> cython.double:
        """Place an edge along a row or column of labels, so that each ink keeps its area."""
        scale = self.scale
        length = self.labels.shape[1] if is_row else self.labels.shape[0]
        step = 1 if is_row else self.labels.shape[1]
        labels: Bytes = (
            cython.address(self.labels[line, 0]) if is_row else cython.address(self.labels[0, line])
        )
        before, after = labels[(edge - 1) * step], labels[edge * step]
        place = edge / cython.cast(cython.double, scale)
        low, high = floor(place - self.reach + 0.5), ceil(place + self.reach - 0.5)
        # A narrow area's other half belongs to its other edge.
        far: Index = cython.cast(Index, 2 * (self.reach + 0.5) * scale)
        start, stop = edge - 1, edge + 1
        while start > 0 and edge - start < far and labels[(start - 1) * step] == before:
            start -= 1
        while stop < length and stop - edge < far and labels[stop * step] == after:
            stop += 1
        self.play = -1
        for side in range(-1, 2, 2):
            end = start if side > 0 else stop
            if side * (edge - end) <= 2 * scale and 0 < end < length and self.play < 0:
                middle = (end + edge) / (2.0 * scale)
                ink = before if side > 0 else after
                found = self.hairline(line // scale, middle, is_row, ink, side)
                if self.play >= 0:
                    return found
        low = max(low, (start + edge) / (2.0 * scale) if start else 0)
        high = min(high, ((stop + edge) / 2.0 if stop < length else length) / scale)
        found = low
        for i in range(cython.cast(Index, low), cython.cast(Index, ceil(high))):
            blend: Bytes = (
                cython.address(self.blends[line // scale, i, 0])
                if is_row
                else cython.address(self.blends[i, line // scale, 0])
            )
            left, right = max(low, i), min(high, i + 1.0)
            own, other = _cover(blend, before), _cover(blend, after)
            if own + other > 64:
                found += (right - left) * own / (own + other)
            else:
                found += max(min(right, place) - left, 0)
        return found if abs(found - place) <= FARTHEST_SHIFT else place


def relabel(
    labels: cython.uchar[:, ::1], columns: Index, entries: cython.const[cython.uchar][::1]
) -> None:
    """Replace the labels in the first ``columns`` of each row by their entries."""
    table: Bytes = cython.address(entries[0])
    with cython.nogil:
        for y in range(labels.shape[0]):
            row: cython.p_uchar = cython.address(labels[y, 0])
            for x in range(columns):
                row[x] = table[row[x]]


def measure(
    turns: cython.const[cython.int][:, ::1], turn_starts: cython.const[cython.int][::1]
) -> tuple:
    """Return the steps in all the borders, and in the longest."""
    total: Index = 0
    longest: Index = 0
    with cython.nogil:
        for border in range(turn_starts.shape[0] - 1):
            steps: Index = 0
            for i in range(turn_starts[border] + 1, turn_starts[border + 1]):
                steps += abs(turns[i, 0] - turns[i - 1, 0]) + abs(turns[i, 1] - turns[i - 1, 1])
            total, longest = total + steps, max(longest, steps)
    return total, longest


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _straighten(
    points: cython.pointer(Point), last: Index, is_row: cython.bint, play: cython.double
) -> cython.void:
    """Move the points between the first and the last towards their chord, by ``play`` at most."""
    across: Point = 1 if is_row else 1j
    chord: Point = (points[last] - points[0]) / across
    if max(chord.imag, -chord.imag) > last - 0.01:  # Otherwise they turn round the end of the line.
        for i in range(1, last):
            offset: Point = (points[i] - points[0]) / across
            points[i] += across * min(max(chord.real * i / last - offset.real, -play), play)


def sample_edges(
    labels: cython.const[cython.uchar][:, ::1],
    blends: cython.const[cython.uchar][:, :, ::1],
    reach: cython.double,
    top: cython.int,
    first_line: Index,
    turns: cython.const[cython.int][:, ::1],
    turn_starts: cython.const[cython.int][::1],
    sides: cython.const[cython.int][:, ::1],
    steps: cython.int[:, ::1],
    points: Point[::1],
    starts: cython.int[::1],
) -> None:
    """Write each border's two ends and, between them, a point for about each pixel that it passes.

    A point lies on the centre line of the row or column that crosses the border most squarely;
    coverage within ``reach`` places it. ``steps`` is scratch, as long as the longest border.
    The turns count their rows from row ``top`` of the labels. No row above ``first_line`` is used.
    """
    edges: _Edges = _Edges()
    edges.labels, edges.blends, edges.reach = labels, blends, reach
    scale = edges.scale = labels.shape[0] // blends.shape[0]
    count: Index = 0
    with cython.nogil:
        for border in range(sides.shape[0]):
            starts[border] = count
            last: Index = 0
            x: cython.int = turns[turn_starts[border], 0]
            y: cython.int = top + turns[turn_starts[border], 1]
            steps[0, 0], steps[0, 1] = x, y
            for turn in range(turn_starts[border] + 1, turn_starts[border + 1]):
                while x != turns[turn, 0] or y != top + turns[turn, 1]:
                    x += (turns[turn, 0] > x) - (turns[turn, 0] < x)
                    y += (top + turns[turn, 1] > y) - (top + turns[turn, 1] < y)
                    last += 1
                    steps[last, 0], steps[last, 1] = x, y
            points[count] = (steps[0, 0] + 1j * steps[0, 1]) / cython.cast(cython.double, scale)
            count += 1
            fixed: Index = -1  # the last point that a hairline's pixels fix; those since have play
            play: cython.double = 0
            was_row: cython.bint = False
            edges.play = -1
            is_tiny: cython.bint = last <= 6 * scale
            for i in range(last if sides[border, 1] >= 0 else 0):
                is_row: cython.bint = steps[i, 0] == steps[i + 1, 0]
                axis = 1 if is_row else 0
                line = min(steps[i, axis], steps[i + 1, axis])
                if line % scale != scale // 2 or (is_row and line < first_line):
                    continue
                behind, ahead = max(i - max(scale, 2), 0), min(i + 1 + max(scale, 2), last)
                along = abs(steps[ahead, axis] - steps[behind, axis])
                aside = abs(steps[ahead, 1 - axis] - steps[behind, 1 - axis])
                if along + 1 < aside and not is_tiny:
                    continue
                was_hairline: cython.bint = edges.play >= 0 and is_row != was_row
                middle = (line + 0.5) / scale
                edge = edges.crossing(line, steps[i, 1 - axis], is_row)
                if was_hairline and edges.play < 0 and along <= aside + 1:
                    continue  # It runs along the hairline, where that steps to the next pixel.
                was_row = is_row
                point: Point = edge + 1j * middle if is_row else middle + 1j * edge
                gap: Point = point - points[count - 1]
                if gap.real * gap.real + gap.imag * gap.imag > 0.2 or count == starts[border] + 1:
                    points[count] = point
                    if edges.play > 0:
                        play = edges.play
                    else:
                        if edges.play == 0 and 0 <= fixed < count - 1:
                            _straighten(cython.address(points[fixed]), count - fixed, is_row, play)
                        fixed = count if edges.play == 0 else -1
                    count += 1
            points[count] = (x + 1j * y) / cython.cast(cython.double, scale)
            count += 1
        starts[sides.shape[0]] = count
