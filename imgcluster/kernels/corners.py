# cython: infer_types=True
"""Restoring the corners and junctions that pixels have rounded.

Points are complex numbers. Border b is ``points[starts[b]:starts[b + 1]]``, with both its ends.
"""

import cython
from cython.cimports.libc.math import atan2, cos, sqrt

Index = cython.typedef(cython.Py_ssize_t)
Point = cython.typedef(cython.doublecomplex)
Points = cython.typedef(cython.pointer(cython.doublecomplex))
Line = cython.struct(point=cython.doublecomplex, direction=cython.doublecomplex)

# These are tuned on benchmarks/tracing.py.
FLANK_TURN = cython.declare(cython.const[cython.double], 0.3)  # at most, of the corner's own turn
MOST_TURN_COSINE = cython.declare(cython.const[cython.double], -0.99)
JUNCTION_BLUR = cython.declare(cython.const[cython.double], 1.0)  # pixels that a third ink taints
JUNCTION_PULL = cython.declare(cython.const[cython.double], 0.02)  # towards where the labels meet


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _length(vector: Point) -> cython.double:
    return sqrt(vector.real * vector.real + vector.imag * vector.imag)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _cross(first: Point, second: Point) -> cython.double:
    return first.real * second.imag - first.imag * second.real


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _turn(first: Point, second: Point) -> cython.double:
    return atan2(_cross(first, second), first.real * second.real + first.imag * second.imag)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _line(start: Point, stop: Point) -> Line:
    return Line(start, (stop - start) * (1 / max(_length(stop - start), 1e-9)))


def place_junctions(
    points: Point[::1],
    starts: cython.const[cython.int][::1],
    junctions: cython.const[cython.int][:, ::1],
    span: Index,
    size: Point,
    sums: cython.double[:, ::1],
) -> None:
    """Move each junction to where its borders, carried straight on, come nearest to meeting.

    ``junctions`` numbers each border's two ends, -1 to leave one. Directions are taken over
    ``span`` points. ``sums`` (junctions, 5) starts as zeros. None leaves the frame of ``size``.
    """
    with cython.nogil:
        for border in range(junctions.shape[0]):
            inner = starts[border + 1] - starts[border] - 2
            for end in range(2):
                if junctions[border, end] < 0:
                    continue
                tip = starts[border + 1] - 1 if end else starts[border]
                step: Index = -1 if end else 1
                near: Index = 1
                while (
                    near <= inner
                    and _length(points[tip + near * step] - points[tip]) < JUNCTION_BLUR
                ):
                    near += 1
                far = min(near + span, inner - 1)
                if far <= near:
                    continue
                line = _line(points[tip + near * step], points[tip + far * step])
                offset = _cross(line.direction, line.point - points[tip])
                if abs(offset) < JUNCTION_BLUR:
                    x, y = -line.direction.imag, line.direction.real
                    total: cython.p_double = cython.address(sums[junctions[border, end], 0])
                    total[0] += x * x
                    total[1] += x * y
                    total[2] += y * y
                    total[3] += x * offset
                    total[4] += y * offset
        for border in range(junctions.shape[0]):
            for end in range(2):
                if junctions[border, end] < 0:
                    continue
                tip = starts[border + 1] - 1 if end else starts[border]
                total = cython.address(sums[junctions[border, end], 0])
                point: Point = points[tip]
                xx = total[0] + (JUNCTION_PULL if 0 < point.real < size.real - 1e-6 else 1e30)
                yy = total[2] + (JUNCTION_PULL if 0 < point.imag < size.imag - 1e-6 else 1e30)
                determinant = xx * yy - total[1] * total[1]
                x = (yy * total[3] - total[1] * total[4]) / determinant
                y = (xx * total[4] - total[1] * total[3]) / determinant
                shrink = min(1.0, 1.5 * JUNCTION_BLUR / max(sqrt(x * x + y * y), 1e-9))
                x = min(max(point.real + shrink * x, 0), size.real)
                points[tip] = x + 1j * min(max(point.imag + shrink * y, 0), size.imag)


@cython.final
@cython.cclass
class _Chain:
    """One border's points. A loop's indices wrap round; those of other borders stop at its ends."""

    points: Points
    count: Index
    is_loop: cython.bint
    span: Index
    least_turn_cosine: cython.double

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def index(self, i: Index) -> Index:
        if 0 <= i < self.count:
            return i
        if self.is_loop:
            return (i % self.count + self.count) % self.count
        return 0 if i < 0 else self.count - 1

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def at(self, i: Index) -> Point:
        return self.points[self.index(i)]

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def corner(self, first: Index, last: Index, span: Index, apex: Points) -> cython.double:
        """Score a corner that would replace the points between two; 0 if there is none."""
        start, stop = self.at(first), self.at(last)
        before, after = _line(self.at(first - span), start), _line(stop, self.at(last + span))
        sine = _cross(before.direction, after.direction)
        cosine = _cross(before.direction, 1j * after.direction)
        if not MOST_TURN_COSINE <= cosine <= self.least_turn_cosine:
            return 0
        lead = _cross(stop - start, after.direction) / sine
        trail = _cross(before.direction, stop - start) / sine
        # Pixels cut off only so much, and more of a sharper tip. A round end is cut off by more.
        tip: cython.double = abs(sine) / (1 + cosine)  # the tangent of half the turn
        longest = 0.9 + 0.2 * self.span + min(0.55 * tip, 0.5 * self.span)
        if not (sine != 0 and -0.2 <= lead <= longest and -0.2 <= trail <= longest):
            return 0
        apex[0] = start + lead * before.direction
        nearest = longest
        for i in range(first, last + 1):
            nearest = min(nearest, _length(apex[0] - self.at(i)))
        if nearest > 0.1 + 0.3 * self.span:  # The square end of a thin stroke is no tip.
            return 0
        turn = atan2(sine, cosine)
        # Along a curve, the flanks turn about as fast as the gap between them.
        bends: cython.double = 0
        for side in range(2):
            end, step = (last, 1) if side else (first, -1)
            half = (span + 1) // 2
            middle = self.at(end + step * half)
            bend = step * _turn(middle - self.at(end), self.at(end + 2 * step * half) - middle)
            bend = bend / turn if self.at(end + 2 * step * half) != middle else 0
            if bend > FLANK_TURN * half / (half + 1):
                return 0
            bends += abs(bend)
        return abs(turn) * max(1 - bends, 0.1) * (1 + 0.02 * span) / (1 + 0.02 * (last - first))

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def square_corner(self, i: Index, apex: Points) -> cython.bint:
        """Find a right angle of the pixel grid after a point. Such a one needs no long flanks."""
        before, after = self.at(i) - self.at(i - 1), self.at(i + 2) - self.at(i + 1)
        apex[0] = self.at(i) + 0.5 * before
        is_on_grid: cython.bint = before.real * before.imag == 0 and _length(before) == 1
        return (
            is_on_grid
            and abs(_cross(before, after)) == 1
            and apex[0] + 0.5 * after == self.at(i + 1)
        )


def sharpen(
    points: Point[::1],
    starts: cython.const[cython.int][::1],
    is_loop: cython.const[cython.uchar][::1],
    span: Index,
    least_turn: cython.double,
    scores: cython.double[::1],
    gaps: cython.int[::1],
    apexes: Point[::1],
    out: Point[::1],
    is_corner: cython.uchar[::1],
    out_starts: cython.int[::1],
) -> None:
    """Copy the borders, with each corner's apex in place of the points that round it.

    A corner turns by ``least_turn`` radians between flanks of ``span`` points. Ends are corners,
    except those of a smooth loop, which starts where it turns fastest. ``is_corner`` starts as
    zeros; ``scores``, ``gaps`` and ``apexes`` are scratch. ``points`` is spoilt.
    """
    chain: _Chain = _Chain()
    chain.span, chain.least_turn_cosine = span, cos(least_turn)
    apex = cython.declare(Point)
    count: Index = 0
    with cython.nogil:
        for border in range(is_loop.shape[0]):
            out_starts[border] = count
            head: Index = starts[border]
            tail: Index = starts[border + 1] - 1
            chain.is_loop = is_loop[border] and tail - head > 3
            if chain.is_loop:
                head, tail = head + 1, tail - 1
            elif not is_loop[border]:
                start, stop = points[head], points[tail]
                while head + 1 < tail and _length(points[head + 1] - start) < JUNCTION_BLUR:
                    head += 1
                while head + 1 < tail and _length(points[tail - 1] - stop) < JUNCTION_BLUR:
                    tail -= 1
                points[head], points[tail] = start, stop
            chain.points, chain.count = cython.address(points[head]), tail - head + 1
            size = chain.count
            origin: Index = 0
            sharpest = 0.0
            for i in range(size):
                scores[i] = 0
                entering, leaving = (
                    chain.at(i) - chain.at(i - span),
                    chain.at(i + span + 2) - chain.at(i + 2),
                )
                sine = abs(_cross(entering, leaving)) / max(
                    _length(entering) * _length(leaving), 1e-9
                )
                if sine > sharpest:
                    sharpest, origin = sine, chain.index(i + 1)
                is_onward: cython.bint = (
                    entering.real * leaving.real + entering.imag * leaving.imag > 0
                )
                if is_onward and sine < 0.5 * least_turn:
                    continue
                is_inner: cython.bint = chain.is_loop or 0 < i < size - 2
                if is_inner and chain.square_corner(i, cython.address(apex)):
                    scores[i], gaps[i], apexes[i] = 9, 1, apex
                    continue
                for gap in range(1, 4 + span // 4):
                    if not chain.is_loop and (i == 0 or i + gap >= size - 1):
                        continue
                    for flank in range(span - 1, span + 1):
                        score = chain.corner(i, i + gap, flank, cython.address(apex))
                        if score > scores[i]:
                            scores[i], gaps[i], apexes[i] = score, gap, apex
            # Of overlapping corners the best stays, marked by a negative score.
            for _ in range(2):
                for i in range(size):
                    if scores[i] <= 0:
                        continue
                    is_best: cython.bint = True
                    for j in range(i - 5 - span // 4, i + gaps[i] + 1):
                        rival = chain.index(j)
                        if rival == i or scores[rival] == 0 or j + gaps[rival] < i:
                            continue
                        if scores[rival] < 0:
                            scores[i], is_best = 0, False
                        elif scores[rival] > scores[i]:
                            is_best = False
                    if is_best:
                        scores[i] = -1
            i = 0
            if chain.is_loop:
                for j in range(size):
                    if scores[j] < 0:
                        origin = chain.index(j + gaps[j])
                        out[count], is_corner[count] = apexes[j], True
                count += is_corner[count]
                i = origin
            stop_index = i + size
            while i < stop_index:
                here = chain.index(i)
                if (
                    count == out_starts[border]
                    or _length(chain.at(i) - out[count - 1]) > 0.3
                    or i == stop_index - 1
                ):
                    out[count] = chain.at(i)
                    count += 1
                if scores[here] < 0:
                    if (
                        count - 1 > out_starts[border]
                        and not is_corner[count - 1]
                        and _length(apexes[here] - out[count - 1]) < 0.3
                    ):
                        count -= 1
                    out[count], is_corner[count] = apexes[here], True
                    count += 1
                    i += gaps[here]
                else:
                    i += 1
            if not chain.is_loop:
                is_corner[out_starts[border]] = is_corner[count - 1] = True
            elif not is_corner[out_starts[border]]:
                out[count] = out[out_starts[border]]
                count += 1
        out_starts[is_loop.shape[0]] = count


def smooth(
    points: Point[::1],
    starts: cython.const[cython.int][::1],
    is_corner: cython.const[cython.uchar][::1],
    passes: cython.int,
) -> None:
    """Take the jitter out of the points between corners, without shrinking what they enclose.

    Taubin, "Curve and surface smoothing without shrinkage" (1995).
    """
    with cython.nogil:
        for border in range(starts.shape[0] - 1):
            head, tail = starts[border], starts[border + 1] - 1
            for turn in range(2 * passes if tail - head > 8 else 0):
                weight = -0.26 if turn % 2 else 0.25
                previous, second = points[tail - 1], points[head + 1]
                for i in range(head, tail):
                    point = points[i]
                    if not is_corner[i]:
                        following = second if i == head else points[i + 1]
                        points[i] = point + weight * (previous + following - 2 * point)
                    previous = point
                if not is_corner[head]:
                    points[tail] = points[head]
