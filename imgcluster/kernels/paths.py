# cython: infer_types=True
"""Fitted borders (see `beziers`) as SVG path data, in layers that run under those above them."""

import cython
from cython.cimports.libc.math import NAN, isnan, llround, sqrt

Index = cython.typedef(cython.Py_ssize_t)
Point = cython.typedef(cython.doublecomplex)

LEAST_UNDERLAP = cython.declare(cython.const[cython.double], 0.2)  # pixels
END_DEPTH = cython.declare(cython.const[cython.double], 1.5)  # the most, beside a junction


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
def _root(parents: cython.p_int, ring: cython.int) -> cython.int:
    while parents[ring] != ring:
        parents[ring] = parents[parents[ring]]
        ring = parents[ring]
    return ring


def find_covered_holes(
    ring_borders: cython.const[cython.int][::1],
    ring_starts: cython.const[cython.int][::1],
    piece_rings: cython.const[cython.int][::1],
    layers: cython.const[cython.int][::1],
    covers: cython.const[cython.int][::1],
    owners: cython.int[::1],
    parents: cython.int[::1],
    lowest: cython.int[::1],
    is_covered: cython.uchar[::1],
) -> None:
    """Flag the holes in which every piece, however deep, ``covers`` the layer of the hole's piece.

    A piece covers the layers up to that number. ``owners`` (borders,) starts as -1, ``parents`` as
    each ring's own number, and ``lowest`` (rings,) above every layer.
    """
    forest: cython.p_int = cython.address(parents[0])
    with cython.nogil:
        # A hole and the outlines directly inside it are linked by the borders that they share.
        for ring in range(parents.shape[0]):
            for use in range(ring_starts[ring], ring_starts[ring + 1]):
                border = max(ring_borders[use], ~ring_borders[use])
                if owners[border] >= 0:
                    parents[_root(forest, owners[border])] = _root(forest, ring)
                owners[border] = ring
        for piece in range(layers.shape[0]):  # Inner pieces come first.
            least: cython.int = covers[piece]
            for ring in range(piece_rings[piece] + 1, piece_rings[piece + 1]):
                inside = lowest[_root(forest, ring)]
                is_covered[ring] = inside >= layers[piece]
                least = min(least, inside)
            group = _root(forest, piece_rings[piece])
            lowest[group] = min(lowest[group], least)


@cython.final
@cython.cclass
class _Underlap:
    labels: cython.const[cython.uchar][:, ::1]
    covers: cython.const[cython.int][::1]
    scale: cython.double
    points: Point[::1]
    slack: cython.double[::1]  # how far the outline may stray from each point
    segments: Point[:, ::1]
    count: Index

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def is_hidden(self, x: cython.double, y: cython.double, layer: cython.int) -> cython.bint:
        x, y = x * self.scale, y * self.scale
        if not (0 <= x < self.labels.shape[1] and 0 <= y < self.labels.shape[0]):
            return False
        return self.covers[self.labels[cython.cast(Index, y), cython.cast(Index, x)]] > layer

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def depth(
        self, point: Point, normal: Point, most: cython.double, layer: cython.int
    ) -> cython.double:
        """Return how far to go along a normal, for a disc round that place to be hidden."""
        while most > 1.5 * LEAST_UNDERLAP:
            x, y = point.real + most * normal.real, point.imag + most * normal.imag
            is_hidden: cython.bint = self.is_hidden(x, y, layer)
            for ring in range(1, 2 + cython.cast(cython.int, most / 1.5)):
                radius = 0.7 * most - (ring - 1)
                for spoke in range(4):
                    u = radius * (
                        1 if spoke == 0 else 0 if spoke == 2 else 0.707 if spoke == 1 else -0.707
                    )
                    v = radius * (0 if spoke == 0 else 1 if spoke == 2 else 0.707)
                    is_hidden = (
                        is_hidden
                        and self.is_hidden(x + u, y + v, layer)
                        and self.is_hidden(x - u, y - v, layer)
                    )
            if is_hidden:
                return most
            most *= 0.65
        return LEAST_UNDERLAP

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def add(self, point: Point) -> cython.void:
        self.segments[self.count, 0] = self.segments[self.count, 1] = NAN
        self.segments[self.count, 2] = point
        self.count += 1

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def is_close(self, first: Index, last: Index) -> cython.bint:
        """Say whether a chord passes each point between its ends within that point's slack."""
        chord = self.points[last] - self.points[first]
        square = max(chord.real * chord.real + chord.imag * chord.imag, 1e-18)
        for i in range(first + 1, last):
            off = self.points[i] - self.points[first]
            t = min(max((off.real * chord.real + off.imag * chord.imag) / square, 0), 1)
            x, y = off.real - t * chord.real, off.imag - t * chord.imag
            if x * x + y * y > self.slack[i] * self.slack[i]:
                return False
        return True

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def add_simplified(self, last: Index) -> cython.void:
        """The points beside each end stay, for `write` may leave the ends out."""
        first: Index = 1
        self.add(self.points[0])
        self.add(self.points[1])
        while first < last - 1:
            good, step = first + 1, 1
            while step:
                if good + step < last and self.is_close(first, good + step):
                    good, step = good + step, 2 * step
                else:
                    step //= 2
            self.add(self.points[good])
            first = good
        self.add(self.points[last])


def underlap(
    segments: cython.const[Point][:, ::1],
    starts: cython.const[cython.int][::1],
    sides: cython.const[cython.int][::1],
    layers: cython.const[cython.int][::1],
    labels: cython.const[cython.uchar][:, ::1],
    covers: cython.const[cython.int][::1],
    scale: cython.double,
    most: cython.double,
    points: Point[::1],
    slack: cython.double[::1],
    out: Point[:, ::1],
    out_starts: cython.int[::1],
) -> None:
    """Give borders a second course, up to ``most`` pixels to one side, with the same ends.

    ``sides`` is 1 for the right, -1 for the left and 0 for no course. It keeps to labels that
    ``covers`` puts above the border's entry in ``layers``. ``points`` and ``slack`` are scratch.
    """
    self: _Underlap = _Underlap()
    self.labels, self.covers, self.scale = labels, covers, scale
    self.points, self.slack, self.segments = points, slack, out
    with cython.nogil:
        for border in range(sides.shape[0]):
            out_starts[border] = self.count
            if not sides[border]:
                continue
            points[0] = segments[starts[border], 2]
            count: Index = 1
            for row in range(starts[border] + 1, starts[border + 1]):
                start, end = segments[row - 1, 2], segments[row, 2]
                one, two = segments[row, 0], segments[row, 1]
                if isnan(one.real):
                    one, two = (2 * start + end) * (1 / 3.0), (start + 2 * end) * (1 / 3.0)
                length = _length(one - start) + _length(two - one) + _length(end - two)
                steps: Index = 2 + cython.cast(Index, length)
                for i in range(steps + 1):
                    if count == points.shape[0] - 1:
                        break
                    t = min(max(i / cython.cast(cython.double, steps), 0.01), 0.99)
                    middle: Point = one + t * (two - one)
                    a: Point = start + t * (one - start)
                    b: Point = two + t * (end - two)
                    a += t * (middle - a)
                    b = middle + t * (b - middle)
                    normal = (b - a) * 1j * (sides[border] / max(_length(b - a), 1e-9))
                    a += t * (b - a)
                    # Depth grows gradually, so no chord can leap a gap in what hides it.
                    reach = min(most, 2 * slack[count - 1] + 1) if count > 1 else END_DEPTH
                    if i == steps and row == starts[border + 1] - 1:
                        reach = min(reach, END_DEPTH)
                    depth = self.depth(a, normal, reach, layers[border])
                    points[count], slack[count] = a + depth * normal, depth / 2
                    count += 1
            points[count] = segments[starts[border + 1] - 1, 2]
            self.add_simplified(count)
        out_starts[sides.shape[0]] = self.count


@cython.final
@cython.cclass
class _Writer:
    """Writes relative commands. Places are whole units, so rounding errors never add up."""

    text: cython.p_uchar
    count: Index
    unit: cython.longlong  # units in a pixel: a power of ten
    x: cython.longlong
    y: cython.longlong
    command: cython.uchar
    has_point: cython.bint  # whether the last number had one

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def put(self, letter: cython.uchar) -> cython.void:
        self.text[self.count] = letter
        self.count += 1

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def begin(self, command: cython.uchar) -> cython.void:
        if command != self.command:
            self.put(command)
        self.command = command

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def number(self, value: cython.longlong) -> cython.void:
        whole, rest = abs(value) // self.unit, abs(value) % self.unit
        if value < 0:
            self.put(ord("-"))
        elif self.text[self.count - 1] <= ord("9") and not (self.has_point and rest and not whole):
            self.put(ord(" "))
        if whole or not rest:
            place: cython.longlong = 1
            while place * 10 <= whole:
                place *= 10
            while place:
                self.put(ord("0") + whole // place % 10)
                place //= 10
        self.has_point = rest != 0
        if rest:
            self.put(ord("."))
        place = self.unit
        while rest:
            place //= 10
            self.put(ord("0") + rest // place)
            rest %= place

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def pair(self, point: Point) -> cython.void:
        self.number(llround(point.real * self.unit) - self.x)
        self.number(llround(point.imag * self.unit) - self.y)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def segment(self, one: Point, two: Point, end: Point) -> cython.void:
        x, y = llround(end.real * self.unit), llround(end.imag * self.unit)
        if not isnan(one.real):
            self.begin(ord("c"))
            self.pair(one)
            self.pair(two)
            self.pair(end)
        elif x != self.x and y != self.y:
            self.begin(ord("l"))
            self.pair(end)
        elif x != self.x or y != self.y:
            self.begin(ord("h") if y == self.y else ord("v"))
            self.number(x - self.x + y - self.y)
        self.x, self.y = x, y


def write(
    segments: cython.const[Point][:, ::1],
    starts: cython.const[cython.int][::1],
    uses: cython.const[cython.int][::1],
    use_starts: cython.const[cython.int][::1],
    chains: cython.const[cython.int][::1],
    first_hidden: cython.int,
    is_closed: cython.bint,
    unit: cython.longlong,
    text: cython.uchar[::1],
    ends: cython.longlong[::1],
) -> None:
    """Write a subpath for each of ``chains``, and where its text ends.

    Chain c is ``uses[use_starts[c]:use_starts[c + 1]]``: a border b, or ~b to follow it backwards.
    Borders from ``first_hidden`` on are underlaps. Two in a row bypass the junction between them,
    which would else show a pinhole.
    """
    writer: _Writer = _Writer()
    writer.text, writer.unit = cython.address(text[0]), unit
    with cython.nogil:
        for i in range(chains.shape[0]):
            first, stop = use_starts[chains[i]], use_starts[chains[i] + 1]
            for use in range(first, stop):
                border = max(uses[use], ~uses[use])
                is_forward: cython.bint = uses[use] >= 0
                head, tail = starts[border], starts[border + 1] - 1
                following = uses[use + 1 if use + 1 < stop else first]
                bypasses: cython.bint = min(border, max(following, ~following)) >= first_hidden
                if use == first:
                    previous = max(uses[stop - 1], ~uses[stop - 1])
                    skipped: Index = 1 if min(border, previous) >= first_hidden else 0
                    start = segments[head + skipped if is_forward else tail - skipped, 2]
                    writer.x = writer.y = writer.command = 0
                    writer.begin(ord("M"))
                    writer.pair(start)
                    writer.x, writer.y = llround(start.real * unit), llround(start.imag * unit)
                for step in range(tail - head - 1 if bypasses else tail - head):
                    row = head + 1 + step if is_forward else tail - step
                    is_last: cython.bint = use == stop - 1 and step == tail - head - 1
                    if is_closed and is_last and isnan(segments[row, 0].real):
                        break
                    if is_forward:
                        writer.segment(segments[row, 0], segments[row, 1], segments[row, 2])
                    else:
                        writer.segment(segments[row, 1], segments[row, 0], segments[row - 1, 2])
            if is_closed:
                writer.put(ord("z"))
            ends[i] = writer.count
