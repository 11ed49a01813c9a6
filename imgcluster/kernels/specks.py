"""Removing small 4-connected pieces from a label image, or 6-connected ones from a volume."""

import cython

Label = cython.fused_type(cython.uchar, cython.ushort, cython.int)

UNSEEN = cython.declare(cython.const[cython.uchar], 0)
QUEUED = cython.declare(cython.const[cython.uchar], 1)
LARGE = cython.declare(cython.const[cython.uchar], 2)
STUCK = cython.declare(cython.const[cython.uchar], 3)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _neighbor(
    place: cython.Py_ssize_t,
    x: cython.Py_ssize_t,
    side: cython.int,
    width: cython.Py_ssize_t,
    plane: cython.Py_ssize_t,
    size: cython.Py_ssize_t,
) -> cython.Py_ssize_t:
    """The place on one of the six sides, or the place itself at the border."""
    within: cython.Py_ssize_t = place if plane == size else place % plane
    if side == 0:
        return place - width if within >= width else place
    if side == 1:
        return place - (x > 0)
    if side == 2:
        return place + (x + 1 < width)
    if side == 3:
        return place + width if within + width < plane else place
    if side == 4:
        return place - plane if place >= plane else place
    return place + plane if place + plane < size else place


def absorb(
    labels: Label[::1],
    height: cython.Py_ssize_t,
    width: cython.Py_ssize_t,
    colors: cython.const[cython.float][:, ::1],
    ranks: cython.const[cython.int][::1],
    states: cython.uchar[::1],
    queue: cython.longlong[:, ::1],
) -> int:
    """Relabel pieces of fewer pixels than ``queue`` (n, 2) has rows; count those left stuck.

    A piece takes the closest-coloured neighbouring label whose rank is no lower than its own.
    Label -1 and labels of rank 0 are left alone. ``states`` starts as zeros. If it is shorter than
    ``labels``, it is a ring: a power of two, each half longer than a search can reach.
    """
    size: cython.Py_ssize_t = labels.shape[0]
    plane: cython.Py_ssize_t = height * width
    sides: cython.int = 4 if plane == size else 6
    enough: cython.Py_ssize_t = queue.shape[0]
    is_ring: cython.bint = states.shape[0] < size
    half: cython.Py_ssize_t = states.shape[0] // 2
    mask: cython.Py_ssize_t = states.shape[0] - 1 if is_ring else -1
    stuck: cython.Py_ssize_t = 0
    start: cython.Py_ssize_t
    column: cython.Py_ssize_t = -1
    other: cython.Py_ssize_t
    count: cython.Py_ssize_t
    i: cython.Py_ssize_t
    axis: cython.Py_ssize_t
    side: cython.int
    own: cython.int
    label: cython.int
    closest: cython.int
    outcome: cython.uchar
    gap: cython.float
    least: cython.float
    with cython.nogil:
        for start in range(size):
            column = column + 1 if column + 1 < width else 0
            label = own = labels[start]
            if is_ring:
                states[start + half & mask] = UNSEEN
            if states[start & mask] != UNSEEN or label < 0 or ranks[label] == 0:
                continue
            if column and labels[start - 1] == label and states[start - 1 & mask] == LARGE:
                states[start & mask] = LARGE
                continue
            queue[0, 0], queue[0, 1], states[start & mask] = start, column, QUEUED
            count, outcome = 1, QUEUED
            while outcome == QUEUED:
                closest, least, i = -1, 3e38, 0
                while i < count and outcome == QUEUED:
                    for side in range(sides):
                        other = _neighbor(queue[i, 0], queue[i, 1], side, width, plane, size)
                        if labels[other] == label and states[other & mask] != QUEUED:
                            if states[other & mask] == LARGE or count + 1 >= enough:
                                outcome = LARGE
                                break
                            queue[count, 0], states[other & mask] = other, QUEUED
                            queue[count, 1] = queue[i, 1] + (side == 2) - (side == 1)
                            count += 1
                        elif labels[other] != label and labels[other] >= 0:
                            gap = 0 if ranks[labels[other]] >= ranks[label] else 3e38
                            for axis in range(colors.shape[1]):
                                gap += (colors[own, axis] - colors[labels[other], axis]) ** 2
                            if gap < least:
                                closest, least = labels[other], gap
                    i += 1
                if outcome == QUEUED and closest < 0:
                    outcome = STUCK
                    stuck += 1
                elif outcome == QUEUED:
                    label = closest
                    for i in range(count):
                        labels[queue[i, 0]] = label
            for i in range(count):
                states[queue[i, 0] & mask] = outcome
    return stuck
