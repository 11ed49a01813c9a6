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


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _gather(
    rows: cython.p_const_uchar,
    height: cython.Py_ssize_t,
    size: cython.Py_ssize_t,
    places: cython.pointer[cython.const[Place]],
    count: cython.Py_ssize_t,
    out: cython.p_uchar,
) -> cython.void:
    i: cython.Py_ssize_t
    place: cython.Py_ssize_t
    for i in range(count):
        place = places[i]
        memcpy(out + i * size, rows + (place + height if place < 0 else place) * size, size)


def take(
    rows: cython.const[cython.uchar][:, ::1],
    places: cython.const[Place][::1],
    out: cython.uchar[:, ::1],
) -> None:
    """``out[:] = rows[places]``, several times faster than NumPy on three-byte rows."""
    if not places.shape[0]:
        return
    size: cython.Py_ssize_t = rows.shape[1]
    height: cython.Py_ssize_t = rows.shape[0]
    count: cython.Py_ssize_t = places.shape[0]
    source: cython.p_const_uchar = cython.address(rows[0, 0])
    target: cython.p_uchar = cython.address(out[0, 0])
    with cython.nogil:  # Given a constant size, the compiler makes each copy a move or two.
        if size == 1:
            _gather(source, height, 1, cython.address(places[0]), count, target)
        elif size == 3:
            _gather(source, height, 3, cython.address(places[0]), count, target)
        elif size == 4:
            _gather(source, height, 4, cython.address(places[0]), count, target)
        elif size == 12:
            _gather(source, height, 12, cython.address(places[0]), count, target)
        elif size == 16:
            _gather(source, height, 16, cython.address(places[0]), count, target)
        else:
            _gather(source, height, size, cython.address(places[0]), count, target)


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
