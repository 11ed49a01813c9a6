# cython: infer_types=True
"""Fitted borders (see `beziers`) as SVG path data, in layers that run under those above them."""

import cython
from cython.cimports.libc.math import isnan, llround, sqrt

Index = cython.typedef(cython.Py_ssize_t)
Point = cython.typedef(cython.doublecomplex)

LEAST_UNDERLAP = cython.declare(cython.const[cython.double], 0.2)  # pixels
END_DEPTH = cython.declare(cython.const[cython.double], 1.5)  # the most, beside a junction
WAITING = cython.declare(cython.const[cython.int], 1024)  # points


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
class _Writer:
    """Writes relative commands. Places are whole units, so rounding errors never add up."""

    text: cython.p_uchar
    room: Index
    count: Index  # It counts on past the room.
    letter: cython.uchar  # the last one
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
        if self.count < self.room:
            self.text[self.count] = letter
        self.count, self.letter = self.count + 1, letter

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
        elif self.letter <= ord("9") and not (self.has_point and rest and not whole):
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
    def curve(self, one: Point, two: Point, end: Point) -> cython.void:
        self.begin(ord("c"))
        self.pair(one)
        self.pair(two)
        self.pair(end)
        self.x, self.y = llround(end.real * self.unit), llround(end.imag * self.unit)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def line(self, end: Point) -> cython.void:
        """Draw a line; the first point of a subpath is only moved to."""
        x, y = llround(end.real * self.unit), llround(end.imag * self.unit)
        if not self.command or (x != self.x and y != self.y):
            self.begin(ord("l") if self.command else ord("M"))
            self.pair(end)
        elif x != self.x or y != self.y:
            self.begin(ord("h") if y == self.y else ord("v"))
            self.number(x - self.x + y - self.y)
        self.x, self.y = x, y


@cython.final
@cython.cclass
class _Underlap:
    """A border's second course: lines to its left, under the labels that hide them."""

    labels: cython.const[cython.uchar][:, ::1]
    covers: cython.const[cython.int][::1]
    scale: cython.double
    most: cython.double
    writer: _Writer
    points: Point[1024]  # WAITING, to be simplified
    slack: cython.double[1024]  # how far the outline may stray from each point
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
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def is_disc_hidden(
        self, x: cython.double, y: cython.double, depth: cython.double, layer: cython.int
    ) -> cython.bint:
        for ring in range(1 + cython.cast(cython.int, depth / 1.5)):
            radius = 0.7 * depth - ring
            for side in range(-1, 2, 2):
                far, near = side * radius, side * 0.707 * radius
                if not (
                    self.is_hidden(x + far, y, layer)
                    and self.is_hidden(x, y + far, layer)
                    and self.is_hidden(x + near, y + near, layer)
                    and self.is_hidden(x - near, y + near, layer)
                ):
                    return False
        return self.is_hidden(x, y, layer)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def depth(
        self, point: Point, normal: Point, most: cython.double, layer: cython.int
    ) -> cython.double:
        """Return how far to go along a normal, for a disc round that place to be hidden."""
        while most > 1.5 * LEAST_UNDERLAP:
            x, y = point.real + most * normal.real, point.imag + most * normal.imag
            if self.is_disc_hidden(x, y, most, layer):
                return most
            most *= 0.65
        return LEAST_UNDERLAP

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
    def flush(self) -> cython.void:
        """Draw as few of the waiting points as will do. The first is drawn already."""
        first: Index = 0
        while first < self.count - 1:
            good, step = first + 1, 1
            while step:
                if good + step < self.count and self.is_close(first, good + step):
                    good, step = good + step, 2 * step
                else:
                    step //= 2
            self.writer.line(self.points[good])
            first = good
        self.points[0], self.slack[0], self.count = self.points[first], self.slack[first], 1

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def follow(
        self, start: Point, one: Point, two: Point, end: Point, is_last: cython.bint, layer: Index
    ) -> cython.void:
        """Go along one segment. ``count`` is 0 before a border's first."""
        if isnan(one.real):
            one, two = (2 * start + end) * (1 / 3.0), (start + 2 * end) * (1 / 3.0)
        steps: Index = 2 + cython.cast(Index, abs(one - start) + abs(two - one) + abs(end - two))
        i: Index = 0
        while i <= steps:
            t = min(max(i / cython.cast(cython.double, steps), 0.01), 0.99)
            middle: Point = one + t * (two - one)
            a: Point = start + t * (one - start)
            b: Point = two + t * (end - two)
            a += t * (middle - a)
            b = middle + t * (b - middle)
            normal: Point = (a - b) * 1j
            normal *= 1 / sqrt(max(normal.real * normal.real + normal.imag * normal.imag, 1e-18))
            a += t * (b - a)
            # Depth grows gradually, so no chord can leap a gap in what hides it.
            reach = min(self.most, 2 * self.slack[self.count - 1] + 1) if self.count else END_DEPTH
            if i == steps and is_last:
                reach = min(reach, END_DEPTH)
            depth = self.depth(a, normal, reach, layer)
            if self.count == WAITING:
                self.flush()
            self.points[self.count], self.slack[self.count] = a + depth * normal, depth / 2
            if not self.count:
                self.writer.line(self.points[0])
            self.count += 1
            # The discs that `depth` has tried still overlap at this stride.
            i += max(min(cython.cast(Index, depth / 4), (steps - i) // 8), 1)
        if is_last:
            self.flush()
            self.count = 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _point(segments: cython.const[cython.float][:, ::1], row: Index, point: Index) -> Point:
    return segments[row, 2 * point] + 1j * segments[row, 2 * point + 1]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_under(
    side_covers: cython.const[cython.int][:, ::1], use: cython.int, layer: cython.int
) -> cython.bint:
    return (side_covers[use, 1] if use >= 0 else side_covers[~use, 0]) > layer


def write(
    segments: cython.const[cython.float][:, ::1],
    starts: cython.const[cython.int][::1],
    uses: cython.const[cython.int][::1],
    use_starts: cython.const[cython.int][::1],
    is_closed: cython.bint,
    unit: cython.longlong,
    layers: cython.const[cython.int][::1],
    side_covers: cython.const[cython.int][:, ::1],
    labels: cython.const[cython.uchar][:, ::1],
    covers: cython.const[cython.int][::1],
    scale: cython.double,
    most: cython.double,
    chains: cython.const[cython.int][::1],
    text: cython.uchar[::1],
    ends: cython.longlong[::1],
) -> int:
    """Write a subpath for each of ``chains``, and where its text ends; return how many had room.

    Chain c is ``uses[use_starts[c]:use_starts[c + 1]]``: a border b, or ~b to follow it backwards.
    Where ``side_covers`` has what is on its left above its entry in ``layers``, it runs up to
    ``most`` pixels under that, keeping to the labels that ``covers`` puts above it. Two underlaps
    in a row bypass the junction between them, which would else show a pinhole.
    """
    writer: _Writer = _Writer()
    writer.text, writer.room, writer.unit = cython.address(text[0]), text.shape[0], unit
    underlap: _Underlap = _Underlap()
    underlap.labels, underlap.covers, underlap.writer = labels, covers, writer
    underlap.scale, underlap.most = scale, most
    done: Index = 0
    with cython.nogil:
        while done < chains.shape[0]:
            chain = chains[done]
            first, stop, layer = use_starts[chain], use_starts[chain + 1], layers[chain]
            writer.x = writer.y = writer.command = 0
            was_under = _is_under(side_covers, uses[stop - 1], layer)
            for use in range(first, stop):
                border = max(uses[use], ~uses[use])
                is_forward: cython.bint = uses[use] >= 0
                is_under = _is_under(side_covers, uses[use], layer)
                head, tail = starts[border], starts[border + 1] - 1
                start: Point = _point(segments, head if is_forward else tail, 2)
                if not (is_under and was_under):
                    writer.line(start)
                for step in range(tail - head):
                    row = head + 1 + step if is_forward else tail - step
                    one: Point = _point(segments, row, 0 if is_forward else 1)
                    two: Point = _point(segments, row, 1 if is_forward else 0)
                    end: Point = _point(segments, row if is_forward else row - 1, 2)
                    is_last: cython.bint = step == tail - head - 1
                    if is_under:
                        underlap.follow(start, one, two, end, is_last, layer)
                    elif not isnan(one.real):
                        writer.curve(one, two, end)
                    elif not (is_closed and is_last and use == stop - 1):
                        writer.line(end)
                    start = end
                was_under = is_under
            if is_closed:
                writer.put(ord("z"))
            ends[done] = writer.count
            if writer.count > writer.room:
                break
            done += 1
    return done
