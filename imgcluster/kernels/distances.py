# cython: infer_types=True
"""The exact Euclidean distance transform.

Felzenszwalb and Huttenlocher, "Distance transforms of sampled functions" (2012).
"""

import cython

Index = cython.typedef(cython.Py_ssize_t)

FAR = cython.declare(cython.const[cython.int], 30000)  # Twice its square fits in an int.


def nearest_sources(
    is_source: cython.const[cython.uchar][:, ::1],
    labels: cython.uchar[:, ::1],
    squares: cython.int[:, ::1],
    hull: cython.int[:, ::1],
    bounds: cython.double[::1],
) -> None:
    """Give each pixel the label of its nearest source, and write the squared distance.

    ``hull`` (width, 3) and ``bounds`` (width,) are scratch.
    """
    height, width = labels.shape[0], labels.shape[1]
    with cython.nogil:
        for y in range(height):
            for x in range(width):
                if is_source[y, x]:
                    squares[y, x] = 0
                elif y and squares[y - 1, x] < FAR:
                    squares[y, x], labels[y, x] = squares[y - 1, x] + 1, labels[y - 1, x]
                else:
                    squares[y, x] = FAR
        for y in range(height - 2, -1, -1):
            for x in range(width):
                if squares[y + 1, x] + 1 < squares[y, x]:
                    squares[y, x], labels[y, x] = squares[y + 1, x] + 1, labels[y + 1, x]
        for y in range(height):
            # The lower envelope of a parabola for each column: its place, height and label.
            top: Index = -1
            for x in range(width):
                square: Index = squares[y, x] * squares[y, x]
                crossing = -1e30
                while top >= 0:
                    other: Index = hull[top, 0]
                    crossing = (square + x * x - hull[top, 1] - other * other) / (2.0 * (x - other))
                    if crossing > bounds[top]:
                        break
                    top -= 1
                top += 1
                hull[top, 0], hull[top, 1], hull[top, 2] = x, square, labels[y, x]
                bounds[top] = crossing if top else -1e30
            for x in range(width - 1, -1, -1):
                while bounds[top] > x:
                    top -= 1
                across: Index = min(max(x - hull[top, 0], hull[top, 0] - x), FAR)
                squares[y, x], labels[y, x] = hull[top, 1] + across * across, hull[top, 2]
