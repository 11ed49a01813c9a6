# cython: infer_types=True
"""Following borders from one to the next. Use 2b is border b, and use 2b + 1 is it backwards."""

import cython

Index = cython.typedef(cython.Py_ssize_t)


def follow(
    successors: cython.const[cython.int][::1],
    firsts: cython.const[cython.int][::1],
    is_one_way: cython.bint,
    is_taken: cython.uchar[::1],
    uses: cython.int[::1],
    starts: cython.int[::1],
) -> int:
    """List the chain from each of ``firsts`` that no earlier chain took, and return their number.

    A chain stops at the successor -1, or where it began. With ``is_one_way``, taking a use takes
    its reverse too. ``is_taken`` starts as zeros.
    """
    count: Index = 0
    chains: Index = 0
    with cython.nogil:
        for i in range(firsts.shape[0]):
            use = firsts[i]
            if is_taken[use]:
                continue
            starts[chains] = count
            chains += 1
            while use >= 0 and not is_taken[use]:
                is_taken[use] = True
                if is_one_way:
                    is_taken[use ^ 1] = True
                uses[count], use = use, successors[use]
                count += 1
        starts[chains] = count
    return chains
