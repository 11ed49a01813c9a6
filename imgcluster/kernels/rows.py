"""Moving whole pixels, of any type, as rows of bytes."""

import cython
from cython.cimports.libc.string import memcpy


def sample_places(
    first: cython.longlong,
    stop: cython.longlong,
    step: cython.longlong,
    salt: cython.ulonglong,
    out: cython.longlong[::1],
) -> int:
    """List the sampled places in ``first..stop``, counted from ``first``; return how many.

    Every ``step`` places hold one, shifted by a hash so that no pattern in an image lines up with
    the sample. The places do not depend on how an image is cut into strips.
    """
    found: cython.Py_ssize_t = 0
    run: cython.longlong
    place: cython.longlong
    mixed: cython.ulonglong
    scrambler: cython.ulonglong = 0x9E3779B97F4A7C15
    with cython.nogil:
        for run in range(first // step, (stop + step - 1) // step):
            mixed = (run + salt) * scrambler
            mixed = (mixed ^ mixed >> 29) * scrambler
            place = run * step + ((mixed >> 32) * step >> 32)
            out[found] = place - first
            found += (place >= first) & (place < stop)
    return found


Place = cython.fused_type(cython.uchar, cython.ushort, cython.int, cython.longlong)


def take(
    rows: cython.const[cython.uchar][:, ::1],
    places: cython.const[Place][::1],
    out: cython.uchar[:, ::1],
) -> None:
    """``out[:] = rows[places]``, several times faster than NumPy on three-byte rows."""
    size: cython.Py_ssize_t = rows.shape[1]
    i: cython.Py_ssize_t
    place: cython.Py_ssize_t
    with cython.nogil:
        for i in range(places.shape[0]):  # A copy of a constant size is a move or two.
            place = places[i]
            if place < 0:
                place += rows.shape[0]
            if size == 3:
                memcpy(cython.address(out[i, 0]), cython.address(rows[place, 0]), 3)
            elif size == 4:
                memcpy(cython.address(out[i, 0]), cython.address(rows[place, 0]), 4)
            elif size == 1:
                out[i, 0] = rows[place, 0]
            elif size == 12:
                memcpy(cython.address(out[i, 0]), cython.address(rows[place, 0]), 12)
            elif size == 16:
                memcpy(cython.address(out[i, 0]), cython.address(rows[place, 0]), 16)
            else:
                memcpy(cython.address(out[i, 0]), cython.address(rows[place, 0]), size)


def flag_used(places: cython.const[Place][::1], flags: cython.uchar[::1]) -> None:
    """``flags[places] = 1``, for places that are not negative."""
    i: cython.Py_ssize_t
    with cython.nogil:
        for i in range(places.shape[0]):
            flags[places[i]] = 1


def leading_bytes(rows: cython.const[cython.uchar][:, ::1], out: cython.uchar[:, ::1]) -> None:
    """``out[:] = rows[:, :out.shape[1]]``."""
    size: cython.Py_ssize_t = out.shape[1]
    i: cython.Py_ssize_t
    with cython.nogil:
        for i in range(rows.shape[0]):
            if size == 3:
                memcpy(cython.address(out[i, 0]), cython.address(rows[i, 0]), 3)
            else:
                memcpy(cython.address(out[i, 0]), cython.address(rows[i, 0]), size)
