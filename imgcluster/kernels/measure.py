"""Sums over the pixels of each label."""

import cython

Sample = cython.fused_type(cython.uchar, cython.ushort, cython.float, cython.double)


def add_labels(
    pixels: cython.const[Sample][:, :, ::1],
    labels: cython.const[cython.int][:, ::1],
    top: cython.longlong,
    origins: cython.const[cython.double][:, :],
    sums: cython.double[:, :, ::1],
    places: cython.longlong[:, ::1],
) -> None:
    """Add rows that start at ``top`` to the running totals of each label but -1.

    ``sums`` (k, 2, bands) takes the values less ``origins`` (k, bands), and their squares.
    ``places`` (k, 7) takes the count, twice the sum of x, the sum of y, then the least x and y and
    the greatest.
    """
    y: cython.Py_ssize_t
    x: cython.Py_ssize_t
    start: cython.Py_ssize_t
    stop: cython.Py_ssize_t
    band: cython.Py_ssize_t
    label: cython.int
    origin: cython.double
    value: cython.double
    total: cython.double
    squares: cython.double
    with cython.nogil:
        for y in range(labels.shape[0]):
            stop = 0
            while stop < labels.shape[1]:
                start, label = stop, labels[y, stop]
                while stop < labels.shape[1] and labels[y, stop] == label:
                    stop += 1
                if label < 0:
                    continue
                for band in range(sums.shape[2]):
                    total, squares, origin = 0, 0, origins[label, band]
                    for x in range(start, stop):
                        value = pixels[y, x, band] - origin
                        total += value
                        squares += value * value
                    sums[label, 0, band] += total
                    sums[label, 1, band] += squares
                places[label, 0] += stop - start
                places[label, 1] += (stop - start) * (start + stop - 1)
                places[label, 2] += (stop - start) * (top + y)
                places[label, 3] = min(places[label, 3], start)
                places[label, 4] = min(places[label, 4], top + y)
                places[label, 5] = max(places[label, 5], stop - 1)
                places[label, 6] = max(places[label, 6], top + y)


def first_places(
    labels: cython.const[cython.int][::1], places: cython.longlong[::1], missing: cython.Py_ssize_t
) -> None:
    """Replace the ``missing`` -1s of ``places`` by where each label first appears, if it does."""
    i: cython.Py_ssize_t
    with cython.nogil:
        for i in range(labels.shape[0]):
            if labels[i] >= 0 and places[labels[i]] == -1:
                places[labels[i]] = i
                missing -= 1
                if not missing:
                    break
