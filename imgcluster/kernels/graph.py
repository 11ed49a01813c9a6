"""Connected pieces of a label image, the borders between them, and Ward merging."""

import cython

Candidate = cython.struct(cost=cython.float, pair=cython.int)
_BLOCK = cython.declare(cython.const[cython.Py_ssize_t], 32)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _root(parents: cython.p_int, node: cython.int) -> cython.int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _number_roots(parents: cython.p_int, count: cython.int) -> cython.int:
    """Replace each parent, which is never a later node, by its root's number from 0."""
    roots: cython.int = 0
    node: cython.int
    for node in range(count):
        if parents[node] == node:
            parents[node] = roots
            roots += 1
        else:
            parents[node] = parents[parents[node]]
    return roots


def pieces(labels: cython.int[:, ::1], above: cython.int[::1], parents: cython.int[::1]) -> int:
    """Renumber, in place, the 4-connected pieces of equal labels but -1; return their count.

    ``above`` (w) is scratch. Returns -1, with ``labels`` spoiled, if ``parents`` runs out.
    """
    width: cython.Py_ssize_t = labels.shape[1]
    links: cython.p_int = cython.address(parents[0])
    row: cython.p_int
    count: cython.int = 0
    y: cython.Py_ssize_t
    x: cython.Py_ssize_t
    label: cython.int
    previous: cython.int
    changes: cython.int
    step: cython.Py_ssize_t
    block: cython.Py_ssize_t
    piece: cython.int = 0
    first: cython.int
    second: cython.int
    with cython.nogil:
        above[:] = -1
        for y in range(labels.shape[0]):
            row, previous = cython.address(labels[y, 0]), -1
            if count + width > parents.shape[0]:
                count = -1
                break
            for step in range((width + _BLOCK - 1) // _BLOCK):
                block = step * _BLOCK
                if y and block and block + _BLOCK <= width:  # Most blocks lie within a piece.
                    changes = 0
                    for x in range(block, block + _BLOCK):
                        changes |= row[x] ^ previous | above[x] ^ previous | row[x - width] ^ piece
                    if not changes:
                        for x in range(block, block + _BLOCK):
                            row[x] = piece
                        continue
                for x in range(block, min(block + _BLOCK, width)):
                    label = row[x]
                    if label < 0:
                        piece = -1
                    elif label != previous and label == above[x]:
                        piece = row[x - width]
                    elif label != previous:
                        links[count] = piece = count
                        count += 1
                    elif (label == above[x]) and piece != row[x - width]:
                        first, second = _root(links, piece), _root(links, row[x - width])
                        links[max(first, second)] = min(first, second)
                        piece = row[x - width]
                    row[x], above[x], previous = piece, label, label
        if count > 0:
            count = _number_roots(links, count)
            for y in range(labels.shape[0]):
                for x in range(width):
                    if labels[y, x] >= 0:
                        labels[y, x] = links[labels[y, x]]
    return count


def borders(
    labels: cython.const[cython.int][:, ::1],
    slots: cython.int[::1],
    columns: cython.int[::1],
    pairs: cython.int[:, ::1],
    lengths: cython.int[::1],
    edges: cython.int[:, ::1],
) -> int:
    """List each pair of touching labels, and add up its border's length; return their count.

    Unless it is empty, ``edges`` takes a row for each step of a border: its pair, and the flat
    indices of the pixels on either side. ``slots`` is a hash table, a power of two of zeros.
    ``columns`` (w + 1) is scratch.
    """
    mask: cython.ulonglong = slots.shape[0] - 1
    scrambler: cython.ulonglong = 0x9E3779B97F4A7C15
    found: cython.int = 0
    y: cython.Py_ssize_t
    x: cython.Py_ssize_t
    i: cython.Py_ssize_t
    count: cython.Py_ssize_t
    width: cython.Py_ssize_t = labels.shape[1]
    listed: cython.Py_ssize_t = 0
    row: cython.p_const_int
    beside: cython.p_const_int
    down: cython.int
    low: cython.int
    high: cython.int
    pair: cython.int
    slot: cython.ulonglong
    with cython.nogil:
        for y in range(labels.shape[0]):
            for down in range(1 + (y + 1 < labels.shape[0])):
                row, count = cython.address(labels[y, 0]), 0
                beside = row + (width if down else 1)
                for x in range(width - 1 + down):
                    columns[count] = x
                    count += row[x] != beside[x]
                for i in range(count):
                    x = columns[i]
                    low, high = min(row[x], beside[x]), max(row[x], beside[x])
                    if low < 0:
                        continue
                    slot = (
                        cython.cast(cython.ulonglong, low) << 29 | high
                    ) * scrambler >> 32 & mask
                    pair = slots[slot] - 1
                    while pair >= 0 and (pairs[pair, 0] != low) | (pairs[pair, 1] != high):
                        slot = (slot + 1) & mask
                        pair = slots[slot] - 1
                    if pair < 0:
                        pair, pairs[found, 0], pairs[found, 1] = found, low, high
                        slots[slot] = found = found + 1
                    lengths[pair] += 1
                    if edges.shape[0]:
                        edges[listed, 0], edges[listed, 1] = pair, y * width + x
                        edges[listed, 2] = y * width + x + (beside - row)
                        listed += 1
    return found


def add_along(
    edges: cython.const[cython.int][:, ::1],
    values: cython.const[cython.float][::1],
    sums: cython.float[::1],
) -> None:
    """Add to each pair's sum the mean of the values on either side of its `borders` edges."""
    i: cython.Py_ssize_t
    with cython.nogil:
        for i in range(edges.shape[0]):
            sums[edges[i, 0]] += (values[edges[i, 1]] + values[edges[i, 2]]) / 2


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _sink(heap: cython.pointer[Candidate], size: cython.int, place: cython.int) -> cython.void:
    moved: Candidate = heap[place]
    child: cython.int = 2 * place + 1
    while child < size:
        child += (child + 1 < size) & (heap[child + 1].cost < heap[child].cost)
        if heap[child].cost >= moved.cost:
            break
        heap[place] = heap[child]
        place, child = child, 2 * child + 1
    heap[place] = moved


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _ward_cost(first: cython.p_double, second: cython.p_double, width: cython.int) -> cython.float:
    axis: cython.int
    total: cython.double = 1e-3  # Among equal colours, the small go first.
    for axis in range(1, width):
        total += (first[axis] - second[axis]) * (first[axis] - second[axis])
    return total * first[0] * second[0] / (first[0] + second[0])


def ward(
    pairs: cython.const[cython.int][:, ::1],
    nodes: cython.double[:, ::1],
    k: cython.int,
    min_size: cython.double,
    scratch: cython.double[::1],
    owners: cython.int[::1],
) -> int:
    """Merge touching nodes (size, then mean) that add least error, until ``k`` groups remain.

    Nodes under ``min_size`` go first. ``owners`` gets each node's group; returns their count,
    which is above ``k`` if no more touch. ``scratch`` holds one more value than there are pairs.
    """
    heap: cython.pointer[Candidate] = cython.cast(
        cython.pointer[Candidate], cython.address(scratch[0])
    )
    parents: cython.p_int = cython.address(owners[0])
    width: cython.int = nodes.shape[1]
    count: cython.int = nodes.shape[0]
    size: cython.int
    pair: cython.int
    first: cython.int
    second: cython.int
    axis: cython.int
    phase: cython.int
    kept: cython.p_double
    absorbed: cython.p_double
    cost: cython.float
    limit: cython.double
    with cython.nogil:
        for first in range(count):
            parents[first] = first
        for phase in range(min_size <= 1, 2):
            limit, size = 1e300 if phase else min_size, 0
            for pair in range(pairs.shape[0]):
                first, second = _root(parents, pairs[pair, 0]), _root(parents, pairs[pair, 1])
                kept, absorbed = cython.address(nodes[first, 0]), cython.address(nodes[second, 0])
                heap[size].cost, heap[size].pair = _ward_cost(kept, absorbed, width), pair
                size += (first != second) & (min(kept[0], absorbed[0]) < limit)
            for pair in range(size // 2 - 1, -1, -1):
                _sink(heap, size, pair)
            while size and count > k:
                pair = heap[0].pair
                first, second = _root(parents, pairs[pair, 0]), _root(parents, pairs[pair, 1])
                first, second = min(first, second), max(first, second)
                kept, absorbed = cython.address(nodes[first, 0]), cython.address(nodes[second, 0])
                if first != second and min(kept[0], absorbed[0]) < limit:
                    # A pair's cost is updated only when it reaches the top of the heap. A rise
                    # under 2% is ignored, or a large node's pairs would sink after its every merge.
                    cost = _ward_cost(kept, absorbed, width)
                    if cost > 1.02 * heap[0].cost:
                        heap[0].cost = cost
                        _sink(heap, size, 0)
                        continue
                    kept[0] += absorbed[0]
                    for axis in range(1, width):
                        kept[axis] += (absorbed[axis] - kept[axis]) * absorbed[0] / kept[0]
                    parents[second] = first
                    count -= 1
                size -= 1
                heap[0] = heap[size]
                _sink(heap, size, 0)
        _number_roots(parents, nodes.shape[0])
    return count
