# cython: infer_types=True
"""The smooth areas of a picture, and the colours that dominate each.

Pixels are premultiplied RGBA, (h, w, 4) uint8. Colours differ by their largest channel difference.
"""

import cython

Index = cython.typedef(cython.Py_ssize_t)
Bytes = cython.typedef(cython.p_const_uchar)

UNSEEN = cython.declare(cython.const[cython.int], -2)
NO_MODE = cython.declare(cython.const[cython.int], -1)
MOST_MODES = cython.declare(cython.const[cython.int], 12)  # tried in one area
# A small area may be a pocket of shadow between shapes, so its mode must hold more of it.
POCKET = cython.declare(cython.const[cython.int], 600)
POCKET_SHARE = cython.declare(cython.const[cython.double], 0.7)
SLOPE_BEND = cython.declare(cython.const[cython.int], 10)  # levels, from one step to the next
WIGGLE = cython.declare(cython.const[cython.int], 12)  # the largest step that may be noise


def premultiply(pixels: cython.const[cython.uchar][:, ::1], out: cython.uchar[:, ::1]) -> None:
    """Convert (n, 3 or 4) straight colours to (n, 4)."""
    source: Bytes = cython.address(pixels[0, 0])
    target: cython.p_uchar = cython.address(out[0, 0])
    with cython.nogil:
        if pixels.shape[1] == 3:
            for i in range(pixels.shape[0]):
                for channel in range(3):
                    target[4 * i + channel] = source[3 * i + channel]
                target[4 * i + 3] = 255
        else:
            for i in range(pixels.shape[0]):
                alpha: cython.int = source[4 * i + 3]
                for channel in range(3):
                    target[4 * i + channel] = (source[4 * i + channel] * alpha + 127) // 255
                target[4 * i + 3] = alpha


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
def _is_wiggle(green: Bytes) -> cython.bint:
    """Say whether the step after a pixel reverses the one before, and soon ends."""
    before: Bytes = green - 8
    step = green[4] - green[0]
    previous = green[0] - before[4] if green[0] != before[4] else before[4] - before[0]
    return (
        step * step > 1
        and step * previous < 0
        and step * (green[16] - green[12]) <= 0
        and abs(green[16] - green[0]) <= 2 * WIGGLE
    )


def roughness(
    pixels: cython.const[cython.uchar][:, :, ::1],
    out: cython.uchar[:, ::1],
    counts: cython.longlong[::1],
) -> int:
    """Write each pixel's largest difference from its four neighbours, and count each value.

    ``out`` starts as zeros. Returns the number of slight peaks and dips along the rows, which
    noise has and drawn shapes do not.
    """
    height, width = pixels.shape[0], pixels.shape[1]
    wiggles: Index = 0
    with cython.nogil:
        for y in range(height):
            row: Bytes = cython.address(pixels[y, 0, 0])
            below: Bytes = cython.address(pixels[min(y + 1, height - 1), 0, 0])
            left: cython.int = 0
            even: Index = 0
            for x in range(width):
                here: Bytes = row + 4 * x
                right = _difference(here, here + 4) if x + 1 < width else 0
                down = _difference(here, below + 4 * x)
                if left or right or down or out[y, x]:
                    out[y, x] = max(left, right, down, out[y, x])
                    counts[out[y, x]] += 1
                    if down:
                        out[y + 1, x] = down
                    if 1 < right <= WIGGLE and 2 <= x < width - 4:
                        wiggles += _is_wiggle(here + 1)
                else:
                    even += 1
                left = right
            counts[0] += even
    return wiggles


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_even(pixel: Bytes, stride: Index, limit: cython.int) -> cython.bint:
    """Say whether the slope through five pixels changes by at most ``limit`` at each."""
    for i in range(3):
        first: Bytes = pixel + (i - 2) * stride
        for channel in range(4):
            bend = first[channel] - 2 * first[stride + channel] + first[2 * stride + channel]
            if not -limit <= bend <= limit:
                return False
    return True


def level_slopes(
    pixels: cython.const[cython.uchar][:, :, ::1], smooth: cython.int, rough: cython.uchar[:, ::1]
) -> int:
    """Lower the roughness of steep but even slopes, as in a shadow, to ``smooth``; count them."""
    count: Index = 0
    with cython.nogil:
        for y in range(2, rough.shape[0] - 2):
            for x in range(2, rough.shape[1] - 2):
                if rough[y, x] > smooth:
                    pixel: Bytes = cython.address(pixels[y, x, 0])
                    if _is_even(pixel, 4, SLOPE_BEND) and _is_even(
                        pixel, 4 * rough.shape[1], SLOPE_BEND
                    ):
                        rough[y, x] = smooth
                        count += 1
    return count


@cython.final
@cython.cclass
class _Area:
    """One connected area at a time: its runs, and a histogram of its colours."""

    pixels: Bytes
    rough: Bytes
    modes: cython.p_int  # for each pixel
    height: Index
    width: Index
    smooth: cython.int
    radius: cython.int
    runs: cython.int[:, ::1]  # first place and stop
    run_count: Index
    size: Index
    slots: cython.int[::1]  # a hash table of entries; -1 where free
    entries: cython.int[:, ::1]  # a place with the colour, its count, its slot, its mode
    entry_count: Index

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def is_open(self, place: Index) -> cython.bint:
        return self.modes[place] == UNSEEN and self.rough[place] <= self.smooth

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def add_run(self, place: Index) -> Index:
        """Add the run through a place, and return its stop."""
        row = place - place % self.width
        first, stop = place, place + 1
        while first > row and self.rough[first - 1] <= self.smooth:
            first -= 1
        while stop < row + self.width and self.rough[stop] <= self.smooth:
            stop += 1
        for place in range(first, stop):
            self.modes[place] = NO_MODE
        self.runs[self.run_count, 0], self.runs[self.run_count, 1] = first, stop
        self.run_count += 1
        self.size += stop - first
        return stop

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def entry(self, place: Index) -> Index:
        """Find or add the entry of a pixel's colour; -1 if the table is full."""
        word, mask = _word(self.pixels + 4 * place), self.slots.shape[0] - 1
        slot: Index = (cython.cast(cython.ulonglong, word) * 0x61C88647 >> 20) & mask
        while self.slots[slot] >= 0:
            if _word(self.color(self.slots[slot])) == word:
                return self.slots[slot]
            slot = (slot + 1) & mask
        new = self.entry_count
        if new == self.entries.shape[0]:
            return -1
        self.entries[new, 0], self.entries[new, 1] = place, 0
        self.entries[new, 2], self.entries[new, 3] = slot, NO_MODE
        self.slots[slot] = new
        self.entry_count += 1
        return new

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def color(self, entry: Index) -> Bytes:
        return self.pixels + 4 * cython.cast(Index, self.entries[entry, 0])

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def color_stop(self, place: Index, stop: Index) -> Index:
        """Return where the colour at a place next changes."""
        word = _word(self.pixels + 4 * place)
        while place < stop and _word(self.pixels + 4 * place) == word:
            place += 1
        return place

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def flood(self, start: Index) -> cython.void:
        for entry in range(self.entry_count):
            self.slots[self.entries[entry, 2]] = -1
        self.run_count = self.entry_count = self.size = 0
        self.add_run(start)
        run: Index = 0
        while run < self.run_count:
            first: Index = self.runs[run, 0]
            stop: Index = self.runs[run, 1]
            for side in range(2):
                shift = self.width if side else -self.width
                place = first + shift
                if 0 <= place < self.height * self.width:
                    while place < stop + shift:
                        place = self.add_run(place) if self.is_open(place) else place + 1
            while first < stop:
                place, entry = self.color_stop(first, stop), self.entry(first)
                if entry >= 0:
                    self.entries[entry, 1] += place - first
                first = place
            run += 1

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

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def mark(
        self,
        main: cython.int,
        stop_mode: cython.int,
        colors: Bytes,
        faint: cython.int,
        found: cython.int[:, ::1],
    ) -> cython.void:
        """Write each pixel's mode, and count the inner pixels of each mode."""
        width, level = self.width, min(self.smooth, self.radius)
        for run in range(self.run_count):
            first: Index = self.runs[run, 0]
            stop: Index = self.runs[run, 1]
            is_inner_row: cython.bint = width <= first < (self.height - 1) * width
            while first < stop:
                end, entry = self.color_stop(first, stop), self.entry(first)
                mode = self.entries[entry, 3] if entry >= 0 else NO_MODE
                if mode >= 0 and is_inner_row:
                    inner: cython.int = 0
                    for place in range(max(first, self.runs[run, 0] + 1), min(end, stop - 1)):
                        inner += max(self.rough[place - width], self.rough[place + width]) <= level
                    found[mode, 3] += inner
                if mode < 0:
                    # Near another mode, it may be the anti-aliasing of a faint edge.
                    mode = main
                    for other in range(main + 1, stop_mode):
                        if _difference(self.pixels + 4 * first, colors + 4 * other) <= faint // 2:
                            mode = NO_MODE
                for place in range(first, end):
                    self.modes[place] = mode
                first = end


def find_modes(
    pixels: cython.const[cython.uchar][:, :, ::1],
    rough: cython.const[cython.uchar][:, ::1],
    smooth: cython.int,
    radius: cython.int,
    least_share: cython.double,
    faint: cython.int,
    runs: cython.int[:, ::1],
    slots: cython.int[::1],
    entries: cython.int[:, ::1],
    modes: cython.int[:, ::1],
    colors: cython.uchar[:, ::1],
    found: cython.int[:, ::1],
) -> int:
    """Find the modes of each connected area no rougher than ``smooth``, and return their number.

    An area's main mode holds ``least_share`` of it within ``radius``; the rest is its shading. A
    faint or blurred edge may not divide two areas, so another colour is a mode too if it outnumbers
    the colours between: by far, unless it is within ``faint`` levels. Each mode gets a row of
    ``colors`` and of ``found``: the place of a pixel, the pixels within the radius, those of its
    commonest colour, those whose neighbours are level too, and for a main mode the area's size.

    ``modes`` starts as -2, which rough pixels keep; smooth ones with no
    mode get -1. ``slots`` starts as -1, and has a power of two of at least twice the ``entries``.
    """
    area: _Area = _Area()
    area.pixels, area.rough = cython.address(pixels[0, 0, 0]), cython.address(rough[0, 0])
    area.modes = cython.address(modes[0, 0])
    area.height, area.width = rough.shape[0], rough.shape[1]
    area.smooth, area.radius = smooth, radius
    area.runs, area.slots, area.entries = runs, slots, entries
    count: cython.int = 0
    with cython.nogil:
        for start in range(area.height * area.width):
            if not area.is_open(start):
                continue
            area.flood(start)
            main = count
            for attempt in range(MOST_MODES):
                peak = area.commonest()
                if peak < 0 or count == found.shape[0]:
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
                if is_mode:
                    found[count, 0], found[count, 1] = area.entries[peak, 0], near
                    found[count, 2], found[count, 3] = area.entries[peak, 1], 0
                    found[count, 4] = 0 if attempt else area.size
                    count += 1
                elif not attempt:
                    break
                else:
                    for entry in range(area.entry_count):
                        if area.entries[entry, 3] == count:
                            area.entries[entry, 3] = UNSEEN
            if count > main:
                area.mark(main, count, cython.address(colors[0, 0]), faint, found)
    return count
