"""Points to planes, and planes to labels. Sums run in one order, whatever the tile."""

import cython

BLOCK = cython.declare(cython.const[cython.int], 512)


def project(
    points: cython.const[cython.float][:, ::1],
    axes: cython.const[cython.float][:, ::1],
    planes: cython.float[:, ::1],
) -> None:
    """``planes[:] = axes @ points.T``."""
    block: cython.Py_ssize_t
    count: cython.Py_ssize_t
    i: cython.Py_ssize_t
    band: cython.Py_ssize_t
    axis: cython.Py_ssize_t
    weight: cython.float
    values = cython.declare(cython.float[512])
    source: cython.p_const_float
    out: cython.p_float
    with cython.nogil:
        for block in range((points.shape[0] + BLOCK - 1) // BLOCK):
            count = min(BLOCK, points.shape[0] - block * BLOCK)
            for axis in range(axes.shape[0]):
                out = cython.address(planes[axis, block * BLOCK])
                for i in range(count):
                    out[i] = 0
            for band in range(points.shape[1]):
                source = cython.address(points[block * BLOCK, band])
                if points.shape[1] == 3:  # With a constant stride, the loop is vectorised.
                    for i in range(count):
                        values[i] = source[3 * i]
                else:
                    for i in range(count):
                        values[i] = source[points.shape[1] * i]
                for axis in range(axes.shape[0]):
                    out, weight = cython.address(planes[axis, block * BLOCK]), axes[axis, band]
                    for i in range(count):
                        out[i] += weight * values[i]


def nearest(
    planes: cython.const[cython.float][:, ::1],
    centers: cython.const[cython.float][:, ::1],
    labels: cython.int[::1],
) -> None:
    """Give each column of ``planes`` its nearest centre; the first, if several are as near."""
    block: cython.Py_ssize_t
    count: cython.Py_ssize_t
    i: cython.Py_ssize_t
    axis: cython.Py_ssize_t
    label: cython.int
    center: cython.float
    best = cython.declare(cython.float[512])
    distances = cython.declare(cython.float[512])
    values: cython.p_const_float
    out: cython.p_int
    with cython.nogil:
        for block in range((labels.shape[0] + BLOCK - 1) // BLOCK):
            count = min(BLOCK, labels.shape[0] - block * BLOCK)
            out = cython.address(labels[block * BLOCK])
            for i in range(count):
                best[i], distances[i], out[i] = 3e38, 0, 0
            for label in range(centers.shape[0]):
                for axis in range(planes.shape[0]):
                    values, center = (
                        cython.address(planes[axis, block * BLOCK]),
                        centers[label, axis],
                    )
                    for i in range(count):
                        distances[i] += (values[i] - center) * (values[i] - center)
                for i in range(count):
                    out[i] += (label - out[i]) & -cython.cast(cython.int, distances[i] < best[i])
                    best[i], distances[i] = min(distances[i], best[i]), 0
