"""Thin lines, which smoothing and blur make too faint to label, found by averaging along them.

Planes are (axes, height, width), with 16 axes at most.
"""

import cython
from cython.cimports.libc.math import fabsf, sqrtf

REACH = 11  # No label depends on a pixel farther away than this.
HALF_LENGTH = cython.declare(cython.const[cython.int], 6)
SIDE = cython.declare(cython.const[cython.int], 3)  # how far across the background is read

# A view of the planes from one pixel, as heights above a background in one direction of colour.
Probe = cython.struct(
    axes=cython.int,
    height=cython.Py_ssize_t,
    width=cython.Py_ssize_t,
    y=cython.Py_ssize_t,
    x=cython.Py_ssize_t,
    way=cython.float[16],
    floor=cython.float,
    down=cython.float,  # the unit normal of the line
    right=cython.float,
)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _height(
    probe: cython.pointer(Probe), planes: cython.p_const_float, dy: cython.int, dx: cython.int
) -> cython.float:
    axis: cython.int
    y: cython.Py_ssize_t = min(max(probe.y + dy, 0), probe.height - 1)
    x: cython.Py_ssize_t = min(max(probe.x + dx, 0), probe.width - 1)
    total: cython.float = -probe.floor
    for axis in range(probe.axes):
        total += planes[(axis * probe.height + y) * probe.width + x] * probe.way[axis]
    return total


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _between(
    probe: cython.pointer(Probe),
    planes: cython.p_const_float,
    along: cython.float,
    across: cython.float,
) -> cython.float:
    """Interpolate the height at a place given along and across the line."""
    y: cython.float = across * probe.down + along * probe.right + 16
    x: cython.float = across * probe.right - along * probe.down + 16
    row: cython.int = cython.cast(cython.int, y)
    column: cython.int = cython.cast(cython.int, x)
    y, x, row, column = y - row, x - column, row - 16, column - 16
    upper: cython.float = _height(probe, planes, row, column)
    lower: cython.float = _height(probe, planes, row + 1, column)
    upper += x * (_height(probe, planes, row, column + 1) - upper)
    lower += x * (_height(probe, planes, row + 1, column + 1) - lower)
    return upper + y * (lower - upper)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _sides(profile: cython.p_float, across: cython.int) -> cython.float:
    return (profile[-across] + profile[across]) / 2


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _orient(probe: cython.pointer(Probe), smooth: cython.p_const_float) -> cython.bint:
    """Set the normal from the structure tensor; False where no one direction prevails."""
    y: cython.int
    x: cython.int
    heights = cython.declare(cython.float[11][11])
    dy: cython.float
    dx: cython.float
    total: cython.float = 0
    cosine: cython.float = 0  # of twice the angle, as is the sine
    sine: cython.float = 0
    for y in range(11):
        for x in range(11):
            heights[y][x] = _height(probe, smooth, y - 5, x - 5)
    for y in range(1, 10):
        for x in range(1, 10):
            dy, dx = heights[y + 1][x] - heights[y - 1][x], heights[y][x + 1] - heights[y][x - 1]
            total += dx * dx + dy * dy
            cosine += dx * dx - dy * dy
            sine += 2 * dx * dy
    length: cython.float = sqrtf(cosine * cosine + sine * sine)
    if not length > 0.25 * total:
        return False
    probe.right = sqrtf(max(1 + cosine / length, 0) / 2)
    probe.down = sqrtf(max(1 - cosine / length, 0) / 2) * (1 if sine > 0 else -1)
    return True


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _profile(
    probe: cython.pointer(Probe),
    raw: cython.p_const_float,
    least: cython.float,
    profile: cython.p_float,
) -> cython.float:
    """Average along the line at each step across it, and return its strength.

    It is 0 below ``least``, and for a blob or an edge: a line runs on both ways, between two sides.
    """
    along: cython.int
    across: cython.int
    value: cython.float
    strength: cython.float
    quarters = cython.declare(cython.float[4])
    for along in range(4):
        quarters[along] = 0
    for across in range(-SIDE, SIDE + 1):
        profile[across] = 0
    for along in range(-HALF_LENGTH, HALF_LENGTH + 1):
        for across in range(-1, 2):
            value = _between(probe, raw, along, across)
            profile[across] += value / (2 * HALF_LENGTH + 1)
            if along:
                quarters[(along + HALF_LENGTH - (along > 0)) // 3] += value / (6 if across else 3)
    strength = profile[0] + _sides(profile, 1)
    if (
        strength < least
        or min(quarters[0], quarters[1], quarters[2], quarters[3]) < 0.35 * strength
    ):
        return 0
    for along in range(-HALF_LENGTH, HALF_LENGTH + 1):
        for across in range(2, SIDE + 1):
            profile[across] += _between(probe, raw, along, across) / (2 * HALF_LENGTH + 1)
            profile[-across] += _between(probe, raw, along, -across) / (2 * HALF_LENGTH + 1)
    if max(fabsf(profile[-SIDE]), fabsf(profile[SIDE])) > 0.4 * profile[0]:
        return 0
    return strength if profile[0] > 0.85 * max((profile - 1)[0], profile[1]) else 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _runs_on(
    probe: cython.pointer(Probe),
    smooth: cython.p_const_float,
    dy: cython.int,
    dx: cython.int,
    least: cython.float,
) -> cython.bint:
    """Say whether a crest that is crossed by this step shows again some way on, at both ends."""
    end: cython.int
    shift: cython.int
    along: cython.int
    best: cython.float
    for end in range(2):
        along, best = (3 if dy and dx else 4) * (2 * end - 1), 0
        for shift in range(-1, 2):
            best = max(
                best, _height(probe, smooth, along * dx + shift * dy, shift * dx - along * dy)
            )
        if best < least:
            return False
    return True


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _flag_row(
    smooth: cython.p_const_float,
    row: cython.p_const_int,
    probe: cython.pointer(Probe),
    centers: cython.p_const_float,
    k: cython.int,
    faintest: cython.p_const_float,
    flags: cython.p_int,
) -> cython.void:
    """Flag the pixels that stray from their centre, or lie between two stretches of another."""
    x: cython.Py_ssize_t
    label: cython.int
    axis: cython.int
    turn: cython.int
    step: cython.Py_ssize_t
    center: cython.float
    limit: cython.float
    values: cython.p_const_float
    for x in range(probe.width):
        flags[x] = 0
    for turn in range(4):
        step = (SIDE if turn % 2 == 0 else SIDE - 1) * ((turn > 0) * probe.width + min(2 - turn, 1))
        for x in range(SIDE, probe.width - SIDE):
            flags[x] |= (row[x + step] == row[x - step]) & (row[x + step] != row[x])
    for label in range(k):
        limit = faintest[label] * faintest[label] * (1 if probe.axes == 1 else 0.75)
        for axis in range(probe.axes):
            values, center = (
                smooth + axis * probe.height * probe.width,
                centers[label * probe.axes + axis],
            )
            for x in range(probe.width):
                flags[x] |= (row[x] == label) & (
                    (values[x] - center) * (values[x] - center) > limit
                )


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _line_class(
    probe: cython.pointer(Probe),
    centers: cython.p_const_float,
    k: cython.int,
    background: cython.int,
    peak: cython.float,
) -> cython.int:
    """Return the class nearest to ``peak`` above the background."""
    label: cython.int
    axis: cython.int
    best: cython.int = background
    least: cython.float = peak * peak
    distance: cython.float
    gap: cython.float
    for label in range(k):
        distance = 0
        for axis in range(probe.axes):
            gap = centers[background * probe.axes + axis] + peak * probe.way[axis]
            gap -= centers[label * probe.axes + axis]
            distance += gap * gap
        if distance < least:
            best, least = label, distance
    return best


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _background(
    probe: cython.pointer(Probe),
    smooth: cython.p_const_float,
    labels: cython.p_const_int,
    centers: cython.p_const_float,
    k: cython.int,
    faintest: cython.p_const_float,
) -> cython.int:
    """Return the class on both sides of a crest, and aim the probe from it; -1 if no crest."""
    turn: cython.int
    axis: cython.int
    dy: cython.int
    dx: cython.int
    label: cython.int
    reach: cython.int
    top: cython.float
    place: cython.Py_ssize_t = probe.y * probe.width + probe.x
    for turn in range(4):
        dy, dx = (turn > 0), (1 if turn < 2 else 2 - turn)
        reach = SIDE if turn % 2 == 0 else SIDE - 1
        label = labels[place + reach * (dy * probe.width + dx)]
        if label != labels[place - reach * (dy * probe.width + dx)]:
            continue
        top = 0
        for axis in range(probe.axes):
            probe.way[axis] = smooth[axis * probe.height * probe.width + place]
            probe.way[axis] -= centers[label * probe.axes + axis]
            top += probe.way[axis] * probe.way[axis]
        if top <= faintest[label] * faintest[label]:
            continue
        top, probe.floor = sqrtf(top), 0
        for axis in range(probe.axes):
            probe.way[axis] /= top
            probe.floor += probe.way[axis] * centers[label * probe.axes + axis]
        if _line_class(probe, centers, k, label, 3 * top) == label:  # No class lies that way.
            continue
        if max(_height(probe, smooth, dy, dx), _height(probe, smooth, -dy, -dx)) > 1.02 * top:
            continue
        dy, dx = reach * dy, reach * dx
        if max(_height(probe, smooth, dy, dx), _height(probe, smooth, -dy, -dx)) > 0.5 * top:
            continue
        if _runs_on(probe, smooth, dy // reach, dx // reach, 0.6 * faintest[label]):
            return label
    return -1


def trace(
    raw: cython.const[cython.float][:, :, ::1],
    smooth: cython.const[cython.float][:, :, ::1],
    labels: cython.const[cython.int][:, ::1],
    centers: cython.const[cython.float][:, ::1],
    faintest: cython.const[cython.float][::1],
    noises: cython.const[cython.float][::1],
    significance: cython.float,
    sharpening: cython.float,
    flags: cython.int[::1],
    strengths: cython.float[:, ::1],
    out: cython.int[:, ::1],
) -> None:
    """Draw the lines up to 3 pixels wide into ``out``, a copy of ``labels``.

    A crest of ``smooth`` that is ``faintest`` above its background class is followed in ``raw``.
    ``strengths`` starts as 0; it turns positive on lines, and negative beside them. ``flags``
    is scratch for a row.
    """
    probe = cython.declare(Probe)
    steps = cython.declare(cython.float[7])
    profile: cython.p_float = cython.address(steps[SIDE])
    y: cython.Py_ssize_t
    x: cython.Py_ssize_t
    dy: cython.int
    dx: cython.int
    background: cython.int
    label: cython.int
    strength: cython.float
    level: cython.float
    mass: cython.float
    middle: cython.float
    half_width: cython.float
    rim: cython.float
    across: cython.float
    odds: cython.float
    noise: cython.float
    raws: cython.p_const_float = cython.address(raw[0, 0, 0])
    smooths: cython.p_const_float = cython.address(smooth[0, 0, 0])
    levels: cython.p_const_float = cython.address(centers[0, 0])
    probe.axes, probe.height, probe.width = raw.shape[0], raw.shape[1], raw.shape[2]
    at: cython.pointer(Probe) = cython.address(probe)
    with cython.nogil:
        for y in range(SIDE, probe.height - SIDE):
            _flag_row(
                smooths + y * probe.width,
                cython.address(labels[y, 0]),
                at,
                levels,
                centers.shape[0],
                cython.address(faintest[0]),
                cython.address(flags[0]),
            )
            for x in range(SIDE, probe.width - SIDE):
                if not flags[x]:
                    continue
                probe.y, probe.x = y, x
                background = _background(
                    at,
                    smooths,
                    cython.address(labels[0, 0]),
                    levels,
                    centers.shape[0],
                    cython.address(faintest[0]),
                )
                if background < 0 or not _orient(at, smooths):
                    continue
                noise = noises[background]
                strength = _profile(at, raws, significance * noise, profile)
                if not strength > 0:
                    continue
                level = profile[0] + sharpening * (profile[0] - _sides(profile, 1))
                label = _line_class(at, levels, centers.shape[0], background, level)
                if label == background:
                    continue

                # Blur spreads a line but keeps its mass, which is its width times its level.
                level, mass, middle = -probe.floor, 0, 0
                for dy in range(probe.axes):
                    level += centers[label, dy] * probe.way[dy]
                for dy in range(-2, 3):
                    mass += profile[dy]
                    middle += dy * max(profile[dy], 0)
                if mass < 0.55 * level:
                    continue
                middle /= mass
                half_width = min(max(mass / level, 1), 4) / 2
                dy = cython.cast(cython.int, half_width)
                rim = _sides(profile, dy) * (1 + dy - half_width)
                rim += _sides(profile, dy + 1) * (half_width - dy)
                for dy in range(-SIDE, SIDE + 1):
                    for dx in range(-SIDE, SIDE + 1):
                        across = fabsf(dy * probe.down + dx * probe.right - middle)
                        if (
                            fabsf(dy * probe.right - dx * probe.down) > 2.5
                            or across > half_width + 1.2
                            or strength <= fabsf(strengths[y + dy, x + dx])
                        ):
                            continue
                        # The pixel's place and its own value both have a say.
                        odds = (_height(at, raws, dy, dx) - rim) * profile[0] / (noise * noise)
                        odds += 8 * (half_width - across)
                        mass = _height(at, smooths, dy, dx) / level
                        if odds > 0 and -0.1 < mass < 1.5:
                            out[y + dy, x + dx], strengths[y + dy, x + dx] = label, strength
                        elif -0.5 < mass < 0.75:
                            out[y + dy, x + dx], strengths[y + dy, x + dx] = background, -strength
