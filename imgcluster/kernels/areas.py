# cython: infer_types=True
"""The smooth areas of a picture, the colours that dominate each, and the cores of their inks.

Pixels are straight RGB or RGBA with any strides, and are premultiplied as they are read. Colours
differ by their largest channel difference. All that is known of a pixel is one byte of a plane:
first its roughness, then a state, and at last its ink.
"""

import cython
from cython.cimports.libc.string import memcpy, memset

Index = cython.typedef(cython.Py_ssize_t)
Bytes = cython.typedef(cython.p_const_uchar)

# The state of a smooth pixel is UNSEEN plus its grade, less GRADES for each flood that has passed.
UNSEEN = cython.declare(cython.const[cython.int], 248)
GRADES = cython.declare(cython.const[cython.int], 4)
EVEN = cython.declare(cython.const[cython.int], 0)  # just like its neighbours
LEVEL = cython.declare(cython.const[cython.int], 1)  # within the radius of them
SHADED = cython.declare(cython.const[cython.int], 2)
SLOPE = cython.declare(cython.const[cython.int], 3)  # as rough as a smooth pixel can be
BARE = cython.declare(cython.const[cython.int], 254)  # smooth, but of no ink
ROUGH = cython.declare(cython.const[cython.int], 255)

NO_MODE = cython.declare(cython.const[cython.int], -1)
REJECTED = cython.declare(cython.const[cython.int], -2)
MOST_MODES = cython.declare(cython.const[cython.int], 12)  # tried in one area
# A small area may be a pocket of shadow between shapes, so its mode must hold more of it.
POCKET = cython.declare(cython.const[cython.int], 600)
POCKET_SHARE = cython.declare(cython.const[cython.double], 0.7)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _word(color: Bytes) -> cython.uint:
    return cython.cast(cython.p_uint, color)[0]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _difference(first: Bytes, second: Bytes) -> cython.int:
    most: cython.int = 0
    if _word(first) != _word(second):
        for channel in range(4):
            most = max(most, abs(cython.cast(cython.int, first[channel]) - second[channel]))
    return most


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _skip(plane: Bytes, place: Index, stop: Index, low: cython.int, count: cython.uint) -> Index:
    """Return the first place whose state is not one of the ``count`` from ``low`` on."""
    eight = cython.declare(cython.ulonglong)
    while place < stop and cython.cast(cython.uint, plane[place] - low) < count:
        alike = plane[place] * cython.cast(cython.ulonglong, 0x0101010101010101)
        place += 1
        while place + 8 <= stop:
            memcpy(cython.address(eight), plane + place, 8)
            if eight != alike:
                break
            place += 8
    return place


@cython.final
@cython.cclass
class _Area:
    """One connected area at a time: the runs at its flood's front, and a histogram of colours."""

    pixels: cython.const[cython.uchar][:, :, :]
    plane: cython.p_uchar
    height: Index
    width: Index
    radius: cython.int
    open: cython.int  # the first of the states that the flood may enter
    runs: cython.int[:, ::1]  # a ring of first places and stops
    added: Index
    taken: Index
    size: Index
    slots: cython.int[::1]  # a hash table of entries; -1 where free
    # A colour, its count, its slot, its mode, the count of its inner pixels, and its first place.
    entries: cython.int[:, ::1]
    entry_count: Index

    def __init__(self, pixels, plane: cython.uchar[:, ::1], radius):
        self.pixels, self.plane, self.radius = pixels, cython.address(plane[0, 0]), radius
        self.height, self.width = plane.shape[0], plane.shape[1]

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def read(self, y: Index, x: Index, color: cython.p_uchar) -> cython.void:
        color[3] = self.pixels[y, x, 3] if self.pixels.shape[2] == 4 else 255
        for channel in range(3):
            level = self.pixels[y, x, channel]
            color[channel] = level if color[3] == 255 else (level * color[3] + 127) // 255

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def add_run(self, first: Index, row: Index) -> Index:
        """Add the run through a place, and return its stop. A full ring leaves it for later."""
        plane, stop = self.plane, _skip(self.plane, first, row + self.width, self.open, GRADES)
        if self.added - self.taken < self.runs.shape[0]:
            while first > row and self.open <= plane[first - 1] < self.open + GRADES:
                first -= 1
            for place in range(first, stop):
                plane[place] -= GRADES
            slot = self.added & (self.runs.shape[0] - 1)
            self.runs[slot, 0], self.runs[slot, 1] = first, stop
            self.added += 1
            self.size += stop - first
        return stop

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def start(self, place: Index) -> cython.void:
        self.added = self.taken = self.size = 0
        self.add_run(place, place - place % self.width)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def advance(self, run: cython.pointer[Index]) -> cython.bint:
        """Write the next run's row, first column and stop, and flood on from it; False if none."""
        if self.taken == self.added:
            return False
        slot = self.taken & (self.runs.shape[0] - 1)
        self.taken += 1
        y = self.runs[slot, 0] // self.width
        run[0], run[1] = y, self.runs[slot, 0] - y * self.width
        run[2] = self.runs[slot, 1] - y * self.width
        for side in range(y - 1, y + 2, 2):
            row = side * self.width
            place, stop = row + run[1], row + run[2]
            while 0 <= side < self.height and place < stop:
                if self.open <= self.plane[place] < self.open + GRADES:
                    place = self.add_run(place, row)
                else:
                    place = _skip(self.plane, place, stop, self.plane[place], 1)
        return True

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def entry(self, color: Bytes, place: Index) -> Index:
        """Find or add the entry of a colour; -1 if the table is full."""
        word, mask = _word(color), self.slots.shape[0] - 1
        slot: Index = (cython.cast(cython.ulonglong, word) * 0x61C88647 >> 20) & mask
        while self.slots[slot] >= 0:
            if _word(self.color(self.slots[slot])) == word:
                return self.slots[slot]
            slot = (slot + 1) & mask
        new = self.entry_count
        if new == self.entries.shape[0]:
            return -1
        self.entries[new, 0], self.entries[new, 1], self.entries[new, 2] = word, 0, slot
        self.entries[new, 3], self.entries[new, 4], self.entries[new, 5] = NO_MODE, 0, place
        self.slots[slot] = new
        self.entry_count += 1
        return new

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def color(self, entry: Index) -> Bytes:
        return cython.cast(Bytes, cython.address(self.entries[entry, 0]))

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def count_colors(self, start: Index) -> cython.void:
        """Flood an area. Its inner pixels lie inside a run, between level ones above and below."""
        run, color = cython.declare(Index[3]), cython.declare(cython.uchar[4])
        for entry in range(self.entry_count):
            self.slots[self.entries[entry, 2]] = -1
        self.entry_count = 0
        self.start(start)
        while self.advance(run):
            y, x = run[0], run[1]
            line: Bytes = self.plane + y * self.width
            while x < run[2]:
                self.read(y, x, color)
                end = _skip(line, x + 1, run[2], UNSEEN - GRADES + EVEN, 1)
                entry = self.entry(color, y * self.width + x)
                if entry >= 0:
                    self.entries[entry, 1] += end - x
                if entry >= 0 and 0 < y < self.height - 1:
                    inner: cython.int = 0
                    for i in range(max(x, run[1] + 1), min(end, run[2] - 1)):
                        inner += ((line[i - self.width] | line[i + self.width]) & SHADED) == 0
                    self.entries[entry, 4] += inner
                x = end

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def commonest(self) -> Index:
        """Return the largest entry that no mode has claimed, or -1."""
        best: Index = -1
        for entry in range(self.entry_count):
            is_larger: cython.bint = best < 0 or self.entries[entry, 1] > self.entries[best, 1]
            if is_larger and self.entries[entry, 3] == NO_MODE:
                best = entry
        return best

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def claim(self, peak: Index, mode: cython.int, center: cython.p_uchar) -> Index:
        """Give a mode the colours round a peak; write their centre, and return their count."""
        sums = cython.declare(cython.longlong[4])
        count: Index = 0
        for channel in range(4):
            center[channel] = self.color(peak)[channel]
        for step in range(3):  # Mean shift, since in grain the commonest colour is an accident.
            count = sums[0] = sums[1] = sums[2] = sums[3] = 0
            for entry in range(self.entry_count):
                is_near: cython.bint = _difference(self.color(entry), center) <= self.radius
                if self.entries[entry, 3] == NO_MODE and is_near:
                    weight: Index = self.entries[entry, 1]
                    count += weight
                    for channel in range(4):
                        sums[channel] += weight * self.color(entry)[channel]
                    if step == 2:
                        self.entries[entry, 3] = mode
            if step < 2 and 4 * self.entries[peak, 1] < count:
                for channel in range(4):
                    center[channel] = (sums[channel] + count // 2) // count
        return count

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def is_spike(self, peak: Index) -> cython.bint:
        """Say whether one exact colour far outnumbers all that are like it."""
        count: Index = 0
        for entry in range(self.entry_count):
            if entry != peak and _difference(self.color(entry), self.color(peak)) <= 4:
                count += self.entries[entry, 1]
        return self.entries[peak, 1] >= 30 + 5 * count

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def stands_apart(self, first: Bytes, second: Bytes, faint: cython.int) -> cython.bint:
        """Say whether a colour far outnumbers those halfway to another, as a gradient's do not."""
        middle = cython.declare(cython.uchar[4])
        for channel in range(4):
            middle[channel] = (first[channel] + second[channel]) // 2
        reach = _difference(first, second) // 4
        factor: Index = 3 if 4 * reach <= faint else 10
        count: Index = 0
        for entry in range(self.entry_count):
            if _difference(self.color(entry), middle) <= reach:
                count -= factor * self.entries[entry, 1]
            elif _difference(self.color(entry), first) <= reach:
                count += self.entries[entry, 1]
        return count >= 8


def find_modes(
    pixels: cython.const[cython.uchar][:, :, :],
    plane: cython.uchar[:, ::1],
    smooth: cython.uchar,
    radius: cython.int,
    least_share: cython.double,
    faint: cython.int,
    runs: cython.int[:, ::1],
    slots: cython.int[::1],
    entries: cython.int[:, ::1],
    colors: cython.uchar[:, ::1],
    found: cython.int[:, ::1],
) -> int:
    """Find the modes of each connected area no rougher than ``smooth``, and return their number.

    An area's main mode holds ``least_share`` of it within ``radius``; the rest is its shading. A
    faint or blurred edge may not divide two areas, so another colour is a mode too if it outnumbers
    the colours between: by far, unless it is within ``faint`` levels. Each mode gets a row of
    ``colors`` and of ``found``: the place of a pixel, the pixels within the radius, those of its
    commonest colour, the inner ones, for a main mode the area's size, and 1 if it is on a slope.
    The last quarter of those rows is kept for areas so large that they cannot run out.

    ``plane`` starts as the roughness. ``runs`` has a power of two of rows. ``slots`` starts as -1,
    and has a power of two of at least twice the ``entries``.
    """
    area: _Area = _Area(pixels, plane, radius)
    area.open, area.runs, area.slots, area.entries = UNSEEN, runs, slots, entries
    count: cython.int = 0
    states, total, room = area.plane, area.height * area.width, found.shape[0]
    level: cython.uchar = min(smooth, radius)
    with cython.nogil:
        for place in range(total):
            rough = states[place]
            grade: cython.uchar = SHADED if rough < smooth else SLOPE
            grade = EVEN if rough == 0 else LEVEL if rough <= level else grade
            states[place] = ROUGH if rough > smooth else UNSEEN + grade
        start: Index = 0
        while start < total:
            if not UNSEEN <= states[start] < UNSEEN + GRADES:
                start = _skip(states, start, total, states[start], 1)
                continue
            area.count_colors(start)
            if 4 * count > 3 * room and area.size * room < 4 * total:
                continue
            main = count
            for attempt in range(MOST_MODES):
                peak = area.commonest()
                if peak < 0 or count == room:
                    break
                color: cython.p_uchar = cython.address(colors[count, 0])
                near = area.claim(peak, count, color)
                is_mode: cython.bint = near >= area.size * (
                    least_share if area.size >= POCKET else POCKET_SHARE
                )
                if attempt:
                    nearest: Bytes = cython.address(colors[main, 0])
                    for other in range(main + 1, count):
                        rival: Bytes = cython.address(colors[other, 0])
                        if _difference(color, rival) < _difference(color, nearest):
                            nearest = rival
                    is_mode = area.is_spike(peak) or area.stands_apart(color, nearest, faint)
                elif not is_mode:  # Several faint inks may share an area; their pixels are exact.
                    is_mode = area.entries[peak, 1] >= 0.05 * area.size and area.is_spike(peak)
                if not (is_mode or attempt):
                    break
                inner: cython.int = 0
                for entry in range(area.entry_count):
                    if area.entries[entry, 3] == count:
                        inner += area.entries[entry, 4]
                        area.entries[entry, 3] = count if is_mode else REJECTED
                if is_mode:
                    found[count, 0], found[count, 1] = area.entries[peak, 5], near
                    found[count, 2], found[count, 3] = area.entries[peak, 1], inner
                    found[count, 4] = 0 if attempt else area.size
                    found[count, 5] = states[found[count, 0]] == UNSEEN - GRADES + SLOPE
                    count += 1
    return count


def mark_cores(
    pixels: cython.const[cython.uchar][:, :, :],
    plane: cython.uchar[:, ::1],
    radius: cython.int,
    faint: cython.int,
    runs: cython.int[:, ::1],
    colors: cython.const[cython.uchar][:, ::1],
    found: cython.const[cython.int][:, ::1],
    inks: cython.const[cython.uchar][::1],
) -> None:
    """After `find_modes`, give each area's pixels the ``inks`` of their modes; 255 is no ink."""
    area: _Area = _Area(pixels, plane, radius)
    area.open, area.runs = UNSEEN - GRADES, runs
    run, color = cython.declare(Index[3]), cython.declare(cython.uchar[4])
    stop: Index = 0
    with cython.nogil:
        while stop < found.shape[0]:
            main, stop = stop, stop + 1
            while stop < found.shape[0] and not found[stop, 4]:
                stop += 1
            area.start(found[main, 0])
            while area.advance(run):
                line: cython.p_uchar = area.plane + run[0] * area.width
                x = run[1]
                while x < run[2]:
                    end, mode = run[2], main
                    if stop > main + 1:
                        end = _skip(line, x + 1, end, UNSEEN - 2 * GRADES + EVEN, 1)
                        area.read(run[0], x, color)
                        for other in range(main, stop):
                            gap = _difference(color, cython.address(colors[other, 0]))
                            if gap <= radius:
                                mode = other
                                break
                            if other > main and gap <= faint // 2:
                                mode = NO_MODE  # It may be the anti-aliasing of a faint edge.
                    memset(line + x, BARE if mode < 0 else min(inks[mode], BARE), end - x)
                    x = end


def grow_cores(
    pixels: cython.const[cython.uchar][:, :, :],
    inks: cython.const[cython.uchar][:, ::1],
    radius: cython.int,
    cores: cython.uchar[:, ::1],
) -> int:
    """Spread cores over the pixels within ``radius`` of their ink: forwards, then backwards.

    A value that numbers none of the premultiplied ``inks`` is no core. Returns how many are left.
    """
    area: _Area = _Area(pixels, cores, radius)
    height, width, count = area.height, area.width, inks.shape[0]
    color = cython.declare(cython.uchar[4])
    left: Index = 0
    with cython.nogil:
        for sweep in range(2):
            step: Index = -1 if sweep else 1
            left = 0
            for row in range(height):
                y = height - 1 - row if sweep else row
                line: cython.p_uchar = cython.address(cores[y, 0])
                first = _skip(line, 0, width, 0, count)
                for column in range(first, width):
                    x = width - 1 - column + first if sweep else column
                    if line[x] < count:
                        continue
                    area.read(y, x, color)
                    for side in range(2):
                        if row > 0 if side else 0 <= x - step < width:
                            ink = cores[y - step, x] if side else line[x - step]
                            if ink < count and (
                                _difference(color, cython.address(inks[ink, 0])) <= radius
                            ):
                                line[x] = ink
                    left += line[x] >= count
    return left
