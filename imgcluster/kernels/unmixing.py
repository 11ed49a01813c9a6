# cython: infer_types=True
"""Explaining each pixel as a blend of two inks.

Pixels and inks are premultiplied RGBA in uint8. A core is a pixel known to be all of one ink. A
blend is three bytes: an ink, another, and how much of the pixel the other covers, out of 255.
"""

import cython

Index = cython.typedef(cython.Py_ssize_t)
Bytes = cython.typedef(cython.p_const_uchar)
Color = cython.struct(r=cython.float, g=cython.float, b=cython.float, a=cython.float)
Fit = cython.struct(error=cython.float, share=cython.float, contrast=cython.float)

MOST_NEARBY = cython.declare(cython.const[cython.int], 8)
LEAST_CONTRAST = cython.declare(cython.const[cython.float], 1e-6)
# Costs, in squared levels (benchmarks/tracing.py).
REMOTE_COST = cython.declare(cython.const[cython.float], 6)  # for each squared pixel to a core
FAINT_COST = cython.declare(cython.const[cython.float], 30)  # for covering none of a pixel
# Less of a third ink than this, between two, is a seam that the renderer left and no outline.
LEAST_OUTLINE = cython.declare(cython.const[cython.float], 0.4)
# Resampling and compression push a blend off its line by up to this share of the squared contrast.
BEND = cython.declare(cython.const[cython.float], 0.04)
# Of the tolerance: how much worse a bolder ink may fit. Under noise, the tolerance is far wider.
BOLDER = cython.declare(cython.const[cython.float], 0.5)
NOISY_BOLDER = cython.declare(cython.const[cython.float], 0.04)

# What `unmix` finds a pixel to be.
PURE = cython.declare(cython.const[cython.uchar], 0)
EDGE = cython.declare(cython.const[cython.uchar], 1)  # a blend of the inks nearby
OUTLINE = cython.declare(cython.const[cython.uchar], 2)  # holds a third ink, between two
THIN = cython.declare(cython.const[cython.uchar], 3)  # a blend with an ink that has no core nearby
STRAY = cython.declare(cython.const[cython.uchar], 4)  # no blend, beside one ink or none
STRAY_AT_EDGE = cython.declare(cython.const[cython.uchar], 5)  # no blend, between two inks
REMOTE = cython.declare(cython.const[cython.uchar], 6)  # no kind, but a count: with no core nearby
PARTIAL = cython.declare(cython.const[cython.uchar], 7)  # likewise: with a share of each ink
GROUNDED = cython.declare(cython.const[cython.uchar], 8)  # likewise: with the first ink
QUARTERED = cython.declare(cython.const[cython.uchar], 9)  # likewise: with whole quarters of each


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_near(first: Bytes, second: Bytes, radius: cython.int) -> cython.bint:
    for channel in range(4):
        if abs(cython.cast(cython.int, first[channel]) - second[channel]) > radius:
            return False
    return True


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _color(levels: Bytes, chroma: cython.float) -> Color:
    luma: cython.float = (77 * levels[0] + 150 * levels[1] + 29 * levels[2]) * (1 - chroma) / 256
    return Color(
        luma + chroma * levels[0], luma + chroma * levels[1], luma + chroma * levels[2], levels[3]
    )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _fit(pixel: Color, first: Color, second: Color) -> Fit:
    """Project a pixel on the segment between two colours."""
    along = Color(second.r - first.r, second.g - first.g, second.b - first.b, second.a - first.a)
    off = Color(pixel.r - first.r, pixel.g - first.g, pixel.b - first.b, pixel.a - first.a)
    contrast = along.r * along.r + along.g * along.g + along.b * along.b + along.a * along.a
    dot = along.r * off.r + along.g * off.g + along.b * off.b + along.a * off.a
    share: cython.float = dot / max(contrast, LEAST_CONTRAST)
    share = share if share > 0 else 0
    share = share if share < 1 else 1
    error = off.r * off.r + off.g * off.g + off.b * off.b + off.a * off.a
    return Fit(error - share * (2 * dot - share * contrast), share, contrast)


@cython.final
@cython.cclass
class _Unmixer:
    pixels: cython.const[cython.uchar][:, :, ::1]
    inks: cython.const[cython.uchar][:, ::1]
    cores: cython.const[cython.uchar][:, ::1]
    cored: cython.int
    blends: cython.uchar[:, :, ::1]
    radius: cython.int
    chroma: cython.float
    tolerance: cython.float
    ink_colors: Color[255]
    # From a pixel to those round it: in the plane, down, to the right, and the squared length.
    steps: Index[169]
    downs: cython.int[169]
    rights: cython.int[169]
    lengths: cython.int[169]
    is_listed: cython.uchar[256]  # always so for what is no core
    # The inks with a core near the present pixel: how they look there, and how far away that is.
    count: cython.int
    nearby: cython.int[8]
    colors: Color[8]
    distances: cython.int[8]

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def pixel(self, y: Index, x: Index) -> Color:
        return _color(cython.address(self.pixels[y, x, 0]), self.chroma)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def write(
        self, y: Index, x: Index, first: cython.int, second: cython.int, share: cython.float
    ) -> cython.void:
        self.blends[y, x, 0], self.blends[y, x, 1] = first, second
        self.blends[y, x, 2] = cython.cast(cython.uchar, 255 * share + 0.5)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def list_steps(self, reach: cython.int) -> cython.void:
        count: Index = 0
        for lot in range(2):
            first, far = count, reach << lot
            for down in range(-far, far + 1):
                for right in range(-far, far + 1):
                    if lot and max(abs(down), abs(right)) <= reach:
                        continue
                    i, length = count, down * down + right * right
                    while i > first and self.lengths[i - 1] > length:
                        self.downs[i], self.rights[i] = self.downs[i - 1], self.rights[i - 1]
                        self.lengths[i] = self.lengths[i - 1]
                        i -= 1
                    self.downs[i], self.rights[i], self.lengths[i] = down, right, length
                    count += 1
        for i in range(count):
            self.steps[i] = self.downs[i] * self.cores.shape[1] + self.rights[i]

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def look_around(self, y: Index, x: Index, reach: Index) -> cython.int:
        """List the inks nearby, and count them. If there are none, the last list stays."""
        sources = cython.declare(Bytes[8])
        count: cython.int = 0
        height, width = self.cores.shape[0], self.cores.shape[1]
        is_inside: cython.bint = reach <= y < height - reach and reach <= x < width - reach
        here: Bytes = cython.address(self.cores[y, x])
        # The steps within the first reach come first, and each lot is in order of length.
        for i in range((2 * reach + 1) * (2 * reach + 1)):
            if not is_inside and not (
                0 <= y + self.downs[i] < height and 0 <= x + self.rights[i] < width
            ):
                continue
            ink: cython.int = here[self.steps[i]]
            if not self.is_listed[ink] and count < MOST_NEARBY:
                self.is_listed[ink], self.nearby[count] = True, ink
                self.distances[count] = self.lengths[i]
                sources[count] = cython.address(self.pixels[y, x, 0]) + 4 * self.steps[i]
                count += 1
        for i in range(count):
            self.is_listed[self.nearby[i]] = False
            # Under a shadow or on uneven paper, an edge blends what is there, not the ink.
            is_plain: cython.bint = _is_near(
                sources[i], cython.address(self.inks[self.nearby[i], 0]), self.radius
            )
            self.colors[i] = (
                self.ink_colors[self.nearby[i]] if is_plain else _color(sources[i], self.chroma)
            )
        if count:
            self.count = count
        return count

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def blend_nearby(self, y: Index, x: Index) -> Fit:
        pixel = self.pixel(y, x)
        best = _fit(pixel, self.colors[0], self.colors[0])
        self.write(y, x, self.nearby[0], self.nearby[0], 0)
        least: cython.float = 3e38
        for i in range(self.count):
            for j in range(i):
                fit = _fit(pixel, self.colors[i], self.colors[j])
                cost = fit.error + REMOTE_COST * (self.distances[i] + self.distances[j])
                if cost < least:
                    least, best = cost, fit
                    self.write(y, x, self.nearby[i], self.nearby[j], fit.share)
        return best

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def blend_with_any(
        self, y: Index, x: Index, to_beat: cython.float, least: cython.float
    ) -> cython.float:
        """Try each nearby ink with each of all; return the error, or -1 if none does better."""
        pixel = self.pixel(y, x)
        error: cython.float = -1
        costs = cython.declare(cython.float[255])
        for i in range(self.count):
            base = self.colors[i]
            for ink in range(self.inks.shape[0]):  # Without a branch, this is done on vectors.
                fit = _fit(pixel, base, self.ink_colors[ink])
                costs[ink] = fit.error + FAINT_COST * (1 - fit.share)
            for ink in range(self.inks.shape[0]):
                if costs[ink] < to_beat:
                    fit = _fit(pixel, base, self.ink_colors[ink])
                    if fit.share >= least:
                        to_beat, error = costs[ink], max(fit.error, 0)
                        self.write(y, x, self.nearby[i], ink, fit.share)
        return error

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def agree(self, y: Index, x: Index, kinds: cython.uchar[:, ::1]) -> cython.void:
        """The flank of a thin black line is faint black, not grey: take the boldest ink around."""
        base: cython.int = self.blends[y, x, 0]
        ink: cython.int = self.blends[y, x, 1]
        pixel = self.pixel(y, x)
        best = _fit(pixel, self.ink_colors[base], self.ink_colors[ink])
        allowed = best.error + self.tolerance * (BOLDER if self.chroma == 1 else NOISY_BOLDER)
        for row in range(max(y - 2, 0), min(y + 3, kinds.shape[0])):
            for column in range(max(x - 2, 0), min(x + 3, kinds.shape[1])):
                other: cython.int = self.blends[row, column, 1]
                if other != ink and kinds[row, column] >= THIN:
                    fit = _fit(pixel, self.ink_colors[base], self.ink_colors[other])
                    if fit.contrast > best.contrast and fit.error <= allowed:
                        best, ink = fit, other
                        self.write(y, x, base, ink, fit.share)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def follow_outline(self, y: Index, x: Index, kinds: cython.uchar[:, ::1]) -> cython.void:
        """Let the pixels beside an outline hold its ink too, however little of it."""
        ink: cython.int = self.blends[y, x, 1]
        for row in range(max(y - 1, 0), min(y + 2, kinds.shape[0])):
            for column in range(max(x - 1, 0), min(x + 2, kinds.shape[1])):
                if self.cores[row, column] < self.cored or kinds[row, column] == OUTLINE:
                    continue
                first: cython.int = self.blends[row, column, 0]
                second: cython.int = self.blends[row, column, 1]
                pixel = self.pixel(row, column)
                least = _fit(pixel, self.ink_colors[first], self.ink_colors[second]).error
                for side in range(2):
                    base = second if side else first
                    fit = _fit(pixel, self.ink_colors[base], self.ink_colors[ink])
                    if fit.error < least:
                        least = fit.error
                        self.write(row, column, base, ink, fit.share)


def unmix(
    pixels: cython.const[cython.uchar][:, :, ::1],
    inks: cython.const[cython.uchar][:, ::1],
    cores: cython.const[cython.uchar][:, ::1],
    cored: cython.int,
    top: Index,
    stop: Index,
    reach: Index,
    radius: cython.int,
    chroma: cython.float,
    tolerance: cython.float,
    blends: cython.uchar[:, :, ::1],
    kinds: cython.uchar[:, ::1],
    counts: cython.longlong[::1],
) -> None:
    """Write each pixel's blend and kind, and count them outside the cores, from zeros.

    Only the first ``cored`` inks have cores, and only the rows from ``top`` to ``stop`` count.
    Inks with a core within ``reach`` are preferred, unless they miss by a squared ``tolerance``.
    ``chroma`` weighs hue against brightness. A core beyond ``radius`` of its ink is shaded.
    ``reach`` is at most 3.
    """
    self: _Unmixer = _Unmixer()
    self.pixels, self.inks, self.cores, self.blends = pixels, inks, cores, blends
    self.cored, self.radius, self.chroma, self.tolerance = cored, radius, chroma, tolerance
    has_thin: cython.bint = False
    with cython.nogil:
        for ink in range(inks.shape[0]):
            self.ink_colors[ink] = _color(cython.address(inks[ink, 0]), chroma)
        for ink in range(cored, 256):
            self.is_listed[ink] = True
        self.list_steps(reach)
        self.count, self.nearby[0], self.colors[0] = 1, 0, self.ink_colors[0]
        for y in range(cores.shape[0]):
            line: Bytes = cython.address(cores[y, 0])
            out: cython.p_uchar = cython.address(blends[y, 0, 0])
            for x in range(cores.shape[1]):
                if line[x] < cored:
                    out[3 * x], out[3 * x + 1], out[3 * x + 2] = line[x], line[x], 0
                    continue
                around = self.look_around(y, x, reach)
                is_remote: cython.bint = around == 0
                fit = self.blend_nearby(y, x)
                if chroma < 1 and around < 2 and fit.error > tolerance:
                    # Noise leaves a narrow tip without cores, and its hue could be any ink's.
                    around = self.look_around(y, x, 2 * reach)
                    fit = self.blend_nearby(y, x)
                kind: cython.uchar = EDGE if 8 < blends[y, x, 2] < 247 else PURE
                if fit.error > tolerance + BEND * fit.contrast:
                    # Where three inks meet, a pixel may hold them all.
                    is_junction: cython.bint = around > 2
                    error = self.blend_with_any(
                        y,
                        x,
                        fit.error / (16 if is_junction else 3),
                        LEAST_OUTLINE if around > 1 else 0,
                    )
                    if 0 <= error <= tolerance / 4:
                        kind = THIN if around < 2 else OUTLINE
                    elif not is_junction:
                        kind = STRAY_AT_EDGE if around == 2 else STRAY
                kinds[y, x] = kind
                has_thin |= OUTLINE <= kind <= STRAY
                if top <= y < stop:
                    counts[kind] += 1
                    counts[REMOTE] += is_remote
                    if 8 < blends[y, x, 2] < 247:
                        counts[PARTIAL] += 1
                        counts[QUARTERED] += (blends[y, x, 2] + 4) % 64 < 8
                    counts[GROUNDED] += blends[y, x, 0] == 0 or blends[y, x, 1] == 0
        if has_thin:
            for y in range(cores.shape[0]):
                for x in range(cores.shape[1]):
                    if kinds[y, x] == OUTLINE and chroma == 1:
                        self.follow_outline(y, x, kinds)
                    elif kinds[y, x] >= THIN:
                        self.agree(y, x, kinds)


def blend_errors(
    colors: cython.const[cython.uchar][:, ::1],
    bases: cython.const[cython.uchar][:, ::1],
    inks: cython.const[cython.uchar][:, ::1],
    chroma: cython.float,
    errors: cython.float[::1],
) -> None:
    """Write each colour's squared distance from the nearest blend of its base with any ink."""
    with cython.nogil:
        for i in range(colors.shape[0]):
            color = _color(cython.address(colors[i, 0]), chroma)
            base = _color(cython.address(bases[i, 0]), chroma)
            errors[i] = 3e38
            for ink in range(inks.shape[0]):
                fit = _fit(color, base, _color(cython.address(inks[ink, 0]), chroma))
                errors[i] = min(errors[i], fit.error)
