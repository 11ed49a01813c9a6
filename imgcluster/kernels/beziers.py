# cython: infer_types=True
"""Fitting straight lines and cubic Bézier curves to points, which are complex numbers.

A segment is a row of three points: two handles and its end. A line's handles are NaN. Curves are
fitted as in Schneider, "An algorithm for automatically fitting digitized curves" (1990), but by
distance along the normal, which converges in a few steps.
"""

import cython
from cython.cimports.libc.math import NAN, sqrt

Index = cython.typedef(cython.Py_ssize_t)
Point = cython.typedef(cython.doublecomplex)
Points = cython.typedef(cython.pointer(cython.doublecomplex))
Line = cython.struct(point=cython.doublecomplex, direction=cython.doublecomplex)

# These are tuned on benchmarks/tracing.py.
MOST_SAMPLES = cython.declare(cython.const[cython.int], 40)  # that one curve is fitted to
SLIDE_COST = cython.declare(cython.const[cython.double], 0.004)  # of error along the curve
SHORTEST_LINE = cython.declare(cython.const[cython.int], 8)  # points, unless it joins two corners


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _dot(first: Point, second: Point) -> cython.double:
    return first.real * second.real + first.imag * second.imag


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
def _times(factor: cython.double, vector: Point) -> Point:
    """The operator would make the factor complex first."""
    vector.real *= factor
    vector.imag *= factor
    return vector


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _unit(vector: Point) -> Point:
    return _times(1 / sqrt(max(_dot(vector, vector), 1e-18)), vector)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _at(handle: Point, square: Point, cube: Point, t: cython.double) -> Point:
    """Evaluate a curve from the origin, given its first handle and its higher coefficients."""
    return _times(t, _times(3, handle) + _times(t, square + _times(t, cube)))


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _solve(rows: cython.p_double) -> cython.void:
    """Solve a positive definite system of four rows of five; the last column gets the answer."""
    for pivot in range(4):
        for row in range(4):
            if row != pivot:
                factor = rows[5 * row + pivot] / rows[6 * pivot]
                for column in range(pivot, 5):
                    rows[5 * row + column] -= factor * rows[5 * pivot + column]
    for row in range(4):
        rows[5 * row + 4] /= rows[6 * row]


@cython.final
@cython.cclass
class _Fitter:
    points: Points
    lengths: cython.p_double  # along the points, up to each
    tolerance: cython.double
    segments: Point[:, ::1]
    count: Index
    handles: Point[2]  # of the curve tried last

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def add(self, first: Point, second: Point, end: Point) -> cython.void:
        self.segments[self.count, 0], self.segments[self.count, 1] = first, second
        self.segments[self.count, 2] = end
        self.count += 1

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def line(self, first: Index, last: Index) -> Line:
        """Return the least-squares line through some points."""
        axis = _unit(self.points[last] - self.points[first])
        center: Point = 0
        for i in range(first, last + 1):
            center += self.points[i]
        center = _times(1.0 / (last - first + 1), center)
        spread, tilt = 1e-18, 0.0
        for i in range(first, last + 1):
            along = _dot(axis, self.points[i] - center)
            spread += along * along
            tilt += along * _cross(axis, self.points[i] - center)
        return Line(center, _unit(axis + _times(tilt / spread, 1j * axis)))

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def offset(self, line: Line, i: Index) -> cython.double:
        return abs(_cross(line.direction, self.points[i] - line.point))

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def is_straight(self, first: Index, last: Index, tolerance: cython.double) -> cython.bint:
        """Say whether points lie near a line, and scatter about it rather than bow."""
        line = self.line(first, last)
        bow = 0.0
        for i in range(first, last + 1):
            offset = _cross(line.direction, self.points[i] - line.point)
            if abs(offset) > tolerance:
                return False
            bow += offset if first + last < 4 * i - 2 * first < 3 * last - first else -offset
        is_long: cython.bint = self.lengths[last] - self.lengths[first] < 1.5 * _dot(
            line.direction, self.points[last] - self.points[first]
        )
        return is_long and abs(bow) <= 0.25 * tolerance * (last - first + 1)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def tangent(self, i: Index, before: Index, after: Index, step: Index) -> Point:
        """Return the direction at a point, from the widest chord that stays close to the points.

        The points behind it are counted back from ``before``, and there are ``step`` on each side.
        """
        direction: Point = 0
        for reach in range(1, min(step, 24) + 1):
            back, ahead = (
                self.points[i] - self.points[before - reach],
                self.points[after + reach] - self.points[i],
            )
            if reach > 1 and abs(_cross(_unit(back + ahead), back)) > 2 * self.tolerance:
                break
            direction = _times(_dot(ahead, ahead), back) + _times(_dot(back, back), ahead)
        return _unit(direction)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def try_curve(self, first: Index, last: Index, leaving: Point, arriving: Point) -> cython.bint:
        """Fit `handles`, and say whether they are close enough. A direction of 0 is free."""
        times = cython.declare(cython.double[40])
        targets = cython.declare(Point[40])
        rows = cython.declare(cython.double[20])
        terms = cython.declare(cython.double[5])
        axes = cython.declare(Point[2])
        chord, length = (
            self.points[last] - self.points[first],
            self.lengths[last] - self.lengths[first],
        )
        count = min(last - first - 1, MOST_SAMPLES)
        for i in range(count):
            source = first + (i + 1) * (last - first) // (count + 1)
            targets[i] = self.points[source] - self.points[first]
            times[i] = (self.lengths[source] - self.lengths[first]) / max(length, 1e-9)
        near = max((last - first) // 6, 1)
        axes[0] = leaving if leaving != 0 else _unit(self.points[first + near] - self.points[first])
        axes[1] = (
            -arriving if arriving != 0 else _unit(self.points[last - near] - self.points[last])
        )
        one, two = _times(length / 3, axes[0]), chord + _times(length / 3, axes[1])
        worst = 0.0
        for step in range(5):
            for i in range(20):
                rows[i] = 0
            worst = 0.0
            square, cube = _times(3, two - one - one), chord + _times(3, one - two)
            for i in range(count):
                t = times[i]
                speed = _times(3, one) + _times(t, square + square + _times(3 * t, cube))
                miss = targets[i] - _at(one, square, cube, t)
                pace = 1 / max(_dot(speed, speed), 1e-9)
                if step:
                    t = times[i] = min(max(t + _dot(miss, speed) * pace, 0), 1)
                    miss = targets[i] - _at(one, square, cube, t)
                worst = max(worst, _dot(miss, miss))
                along = _times(sqrt(pace), speed)
                for side in range(2):
                    weight = 3 * t * (1 - t) * (t if side else 1 - t)
                    terms[2 * side] = weight * _cross(along, axes[side])
                    terms[2 * side + 1] = weight * _dot(along, axes[side])
                terms[4] = _cross(along, miss)
                for row in range(4):
                    for column in range(5):
                        rows[5 * row + column] += terms[row] * terms[column]
            limit = self.tolerance * self.tolerance
            if step == 4 or (step >= 2 and (worst < limit / 4 or worst > 16 * limit)):
                break
            for row in range(4):
                is_fixed: cython.bint = row % 2 == 1 and (arriving if row == 3 else leaving) != 0
                rows[6 * row] += (
                    1e18 if is_fixed else 0.01 + SLIDE_COST * count / 10 / (1 + 3 * step)
                )
            _solve(rows)
            one += _times(rows[4], axes[0]) + _times(rows[9], 1j * axes[0])
            two += _times(rows[14], axes[1]) + _times(rows[19], 1j * axes[1])
        self.handles[0], self.handles[1] = self.points[first] + one, self.points[first] + two
        # Handles that point backwards or reach too far make loops between the points.
        lead, trail = _dot(one, axes[0]), _dot(two - chord, axes[1])
        is_tame: cython.bint = min(lead, trail) > 0.02 * length and lead + trail < 1.2 * length
        if not is_tame or worst > self.tolerance * self.tolerance:
            return False
        if count < last - first - 1:  # A small bump may lie between the samples.
            t = 0.0
            for i in range(first + 1, last):
                for _ in range(2):
                    speed = _times(3, one) + _times(t, square + square + _times(3 * t, cube))
                    miss = self.points[i] - self.points[first] - _at(one, square, cube, t)
                    t += _dot(miss, speed) / max(_dot(speed, speed), 1e-9)
                if abs(_cross(_unit(speed), miss)) > 1.3 * self.tolerance:
                    return False
        return True

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def add_curves(self, first: Index, last: Index, leaving: Point, arriving: Point) -> cython.void:
        """Join two points by curves, each as long as it can be and smooth with the next."""
        head = first
        while first < last:
            good, bad, stop = first, last + 1, min(last, first + 512)
            one = two = onward = cython.cast(Point, NAN)
            while bad - good > 1 + (good - first) // 6 or (good == first and bad > first + 1):
                direction = arriving
                if stop < last:
                    direction = self.tangent(stop, stop, stop, min(stop - head, last - stop))
                if self.try_curve(first, stop, leaving, direction):
                    good, one, two, onward = stop, self.handles[0], self.handles[1], direction
                    if stop == last:
                        break
                else:
                    bad = stop
                stop = (good + bad) // 2 if bad <= last else min(last, 2 * stop - first)
            if good == first:
                good, onward = first + 1, 0
            self.add(one, two, self.points[good])
            first, leaving = good, onward

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def straight_end(self, first: Index, last: Index) -> Index:
        """Return how far the points run straight from ``first``."""
        good, bad, stop = first, last + 1, first + SHORTEST_LINE
        while good < stop <= last:
            if self.is_straight(first, stop, self.tolerance / 2):
                good = stop
            elif good == first:
                break
            else:
                bad = stop
            stop = (good + bad) // 2 if bad <= last else min(last, 2 * stop - first)
        return good

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def add_section(self, first: Index, last: Index, closing: Point) -> cython.void:
        """Fit from one corner to the next, or a smooth loop that closes in this direction."""
        is_line: cython.bint = last - first == 1
        if not is_line and closing == 0:
            chord = Line(self.points[first], _unit(self.points[last] - self.points[first]))
            is_line = last - first < 4 or self.is_straight(first + 1, last - 1, self.tolerance)
            for i in range(first, last + 1):
                is_line = is_line and self.offset(chord, i) <= 1.5 * self.tolerance
        if is_line:
            self.add(NAN, NAN, self.points[last])
            return
        done, leaving, start = first, closing, first + 1
        while start + SHORTEST_LINE < last:
            stop = self.straight_end(start, last - 1)
            if stop == start:
                start += 2
                continue
            # The start may still be in the bend before; the middle tells the true line.
            line = self.line(start + (stop - start) // 6, stop - (stop - start) // 6)
            resume, close = start + max((stop - start) // 3, 2), self.tolerance / 3
            while start > done and self.offset(line, start - 1) < close:
                start -= 1
            while stop < last and self.offset(line, stop + 1) < close:
                stop += 1
            while start < stop and self.offset(line, start) > close:
                start += 1
            while start < stop and self.offset(line, stop) > close:
                stop -= 1
            if start - done <= 2 and self.offset(line, done) < self.tolerance and leaving == 0:
                start = done
            if last - stop <= 2 and self.offset(line, last) < self.tolerance and closing == 0:
                stop = last
            # Part of a wide curve is nearly straight too, but what follows leaves it gently.
            beyond = (stop - start) // 2
            is_line = stop - start >= SHORTEST_LINE
            if start - beyond > first:
                is_line = is_line and self.offset(line, start - beyond) > 5 * self.tolerance
            if stop + beyond < last:
                is_line = is_line and self.offset(line, stop + beyond) > 5 * self.tolerance
            if not is_line:
                start = resume
                continue
            for end in range(2):
                i = stop if end else start
                if done < i < last:
                    along = _dot(line.direction, self.points[i] - line.point)
                    self.points[i] = line.point + _times(along, line.direction)
            self.add_curves(done, start, leaving, line.direction)
            self.add(NAN, NAN, self.points[stop])
            done, leaving, start = stop, line.direction, max(stop, resume)
        self.add_curves(done, last, leaving, closing)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def straight_flank(
        self, corner: Index, other: Index, line: cython.pointer(Line)
    ) -> cython.bint:
        """Find the line that runs from a corner towards another, if one does."""
        step: Index = 1 if other > corner else -1
        count: Index = (other - corner) * step - 1
        for _ in range(3):
            skipped: Index = 1 if count > 6 else 0  # The points beside a corner are rounded.
            near: Index = corner + step * (1 + skipped)
            far: Index = corner + step * (count - skipped)
            if count >= 4 and self.is_straight(
                min(near, far), max(near, far), self.tolerance * 0.7
            ):
                line[0] = self.line(min(near, far), max(near, far))
                return True
            count = count // 2 if count > 12 else 0
        return False

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def square_up(self, before: Index, arrival: Index, corner: Index, after: Index) -> cython.void:
        """Put a corner on the lines beside it, which many points fix better than its few did."""
        lines = cython.declare(Line[2])
        has_first: cython.bint = self.straight_flank(arrival, before, cython.address(lines[0]))
        has_second: cython.bint = self.straight_flank(corner, after, cython.address(lines[1]))
        point = self.points[corner]
        if has_first and has_second and abs(_cross(lines[0].direction, lines[1].direction)) > 0.2:
            sine = _cross(lines[0].direction, lines[1].direction)
            along = _cross(lines[1].point - lines[0].point, lines[1].direction) / sine
            point = lines[0].point + _times(along, lines[0].direction)
        elif has_first or has_second:
            line = lines[0] if has_first else lines[1]
            point = line.point + _times(_dot(line.direction, point - line.point), line.direction)
        shift = point - self.points[corner]
        if _dot(shift, shift) < (0.6 + 2 * self.tolerance) ** 2:
            self.points[corner] = self.points[arrival] = point


def fit(
    points: Point[::1],
    starts: cython.const[cython.int][::1],
    is_corner: cython.const[cython.uchar][::1],
    is_loop: cython.const[cython.uchar][::1],
    tolerance: cython.double,
    lengths: cython.double[::1],
    corners: cython.int[::1],
    segments: Point[:, ::1],
    segment_starts: cython.int[::1],
) -> None:
    """Fit each border within ``tolerance``. Its first row holds only its start, as an end.

    ``lengths`` and ``corners`` are scratch. ``points`` is spoilt.
    """
    fitter: _Fitter = _Fitter()
    fitter.points, fitter.lengths = cython.address(points[0]), cython.address(lengths[0])
    fitter.tolerance, fitter.segments = tolerance, segments
    with cython.nogil:
        for border in range(starts.shape[0] - 1):
            segment_starts[border] = fitter.count
            head, tail = starts[border], starts[border + 1] - 1
            count: Index = 0
            lengths[head], corners[0] = 0, head
            for i in range(head + 1, tail + 1):
                step = points[i] - points[i - 1]
                lengths[i] = lengths[i - 1] + sqrt(_dot(step, step))
                if is_corner[i] or i == tail:
                    count += 1
                    corners[count] = i
            for i in range(1, count):
                fitter.square_up(corners[i - 1], corners[i], corners[i], corners[i + 1])
            closing: Point = 0
            if not is_corner[head]:
                closing = fitter.tangent(head, tail, head, (tail - head) // 3)
            elif is_loop[border]:
                fitter.square_up(corners[count - 1], tail, head, corners[1])
            fitter.add(NAN, NAN, points[head])
            for i in range(count):
                fitter.add_section(corners[i], corners[i + 1], closing)
        segment_starts[starts.shape[0] - 1] = fitter.count
