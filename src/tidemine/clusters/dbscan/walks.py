"""The kernels that take packets of asking points through the forest, looking for wanted points.

None lists neighbours, so memory does not grow with `eps`. Each walk starts at the packet's own
leaf, goes to the end, and takes a second lap from the beginning: near points come first. Each
returns the number of packets whose exact distances it took.
"""

import math
from typing import NamedTuple

from tidemine.clusters.dbscan.forest import Forest
from tidemine.clusters.dbscan.packets import WIDTH, Bits, distance, near_box, near_point
from tidemine.clusters.dbscan.sieve import roughen, sift
from tidemine.clusters.unions import find, join, swap
from tidemine.runtime.arrays import Array, Floats, Int32s, Int64s, i64
from tidemine.runtime.intrinsics import lowest_bit, popcount
from tidemine.runtime.kernels import inlined, kernel

EMPTY, MIXED = -2, -1

SIEVE_COLUMNS, SIEVE_LANES = 12, 4
"""From this many columns and lanes on, the sieve saves more than it costs."""


class Search(NamedTuple):
    """Who asks for whom."""

    queries: Floats
    """The packets of the asking points: the forest's own, or others."""
    asking: Bits
    wanted: Bits
    notes: Int32s
    """For each node: EMPTY if nothing under it is wanted, and otherwise MIXED, or a slot that is
    linked to all that is. Threads share the notes, since what one says stays true."""
    limit: float
    """The square of the radius."""


class Lanes(NamedTuple):
    """A thread's scratch, with an entry for each lane."""

    limits: Floats
    numbers: Int32s
    rough: Array
    roughened: Int64s
    """The one asking packet that is in `rough`."""


@kernel
def survey(forest: Forest, wanted: Bits, notes: Int32s) -> None:
    for node in range(len(notes) - 1, -1, -1):
        if forest.skips[node] == node + 1:
            notes[node] = MIXED if wanted[forest.firsts[node]] else EMPTY
        else:
            notes[node] = max(notes[node + 1], notes[forest.skips[node + 1]])


@inlined
def _reach(forest: Forest, search: Search, lanes: Lanes, packet: int, node: int) -> int:
    """The lanes that may find something under a node."""
    if search.notes[node] == EMPTY:
        return 0
    return near_box(search.queries, packet, forest.boxes, node, lanes.limits)


@inlined
def _sifted(forest: Forest, search: Search, lanes: Lanes, packet: int, leaf: int, near: int) -> int:
    """Those of the lanes `near` a leaf that may find something in it."""
    if forest.packets.shape[1] < SIEVE_COLUMNS or popcount(near) < SIEVE_LANES or not search.limit:
        return near
    scale = 1 / math.sqrt(search.limit)
    if lanes.roughened[0] != packet:
        lanes.roughened[0] = packet
        roughen(search.queries, packet, search.queries, packet, scale, lanes.rough, 0)
    roughen(forest.packets, leaf, search.queries, packet, scale, lanes.rough, 1)
    return sift(lanes.rough, near, i64(search.wanted[leaf]), lanes.limits, scale)


@kernel
def count(
    packets: Int64s, forest: Forest, search: Search, lanes: Lanes, enough: int, out: Bits
) -> int:
    """Set ``out[0]`` to those with `enough` neighbours, and ``out[1]`` to those with only one."""
    taken, counts = 0, lanes.numbers
    for packet in packets:
        short, home, company = i64(search.asking[packet]), i64(forest.homes[packet]), 0
        for lane in range(WIDTH):
            counts[lane] = 0
        for lap in range(2):
            node, stop = (0, home) if lap else (home, len(forest.skips))
            while short and node < stop:
                near = short & _reach(forest, search, lanes, packet, node)
                if near and forest.skips[node] > node + 1:
                    node += 1
                    continue
                leaf = forest.firsts[node]
                near = _sifted(forest, search, lanes, packet, leaf, near)
                while near:
                    lane = lowest_bit(near)
                    near &= near - 1
                    slot = packet * WIDTH + lane
                    hits = near_point(forest.packets, leaf, search.queries, slot, search.limit)
                    total = counts[lane] + i64(popcount(hits & search.wanted[leaf]))
                    counts[lane] = total
                    short &= ~(i64(total >= enough) << lane)
                    company |= i64(total > 1) << lane
                    taken += 1
                node = i64(forest.skips[node])
        out[0, packet], out[1, packet] = search.asking[packet] & ~short, short & ~company
    return taken


@kernel
def strike(packets: Int64s, forest: Forest, search: Search, lanes: Lanes) -> int:
    """Take every neighbour of an asking point out of the wanted points."""
    taken, wanted, notes = 0, search.wanted, search.notes
    for packet in packets:
        node = 0
        while node < len(notes):
            near = search.asking[packet] & _reach(forest, search, lanes, packet, node)
            if near and forest.skips[node] > node + 1:
                if notes[node + 1] == EMPTY and notes[forest.skips[node + 1]] == EMPTY:
                    notes[node] = EMPTY
                node += 1
                continue
            if near:
                leaf, hits = forest.firsts[node], 0
                near = _sifted(forest, search, lanes, packet, leaf, near)
                while near and wanted[leaf] & ~hits:
                    slot = packet * WIDTH + lowest_bit(near)
                    near &= near - 1
                    hits |= near_point(forest.packets, leaf, search.queries, slot, search.limit)
                    taken += 1
                left = i64(wanted[leaf])
                while left & hits and not swap(wanted, leaf, left, left & ~hits):
                    left = i64(wanted[leaf])
                if not left & ~hits:
                    notes[node] = EMPTY
            node = i64(forest.skips[node])
    return taken


@kernel
def link(
    packets: Int64s, forest: Forest, search: Search, lanes: Lanes, laps: int, links: Int32s
) -> int:
    """Join each asking point to its neighbours. One lap is enough if every wanted point asks."""
    taken, notes, roots, points = 0, search.notes, lanes.numbers, forest.packets
    for packet in packets:
        asking, home = i64(search.asking[packet]), i64(forest.homes[packet])
        taken += _link_inside(search, packet, links)
        _find_roots(links, packet, asking, roots)
        for lap in range(laps):
            node, stop = (0, home) if lap else (home + 1, len(notes))
            while node < stop:
                near = asking & _reach(forest, search, lanes, packet, node)
                note = i64(notes[node])
                if near and note == MIXED:
                    note = _summed_up(forest, search, node, links)
                    if note != MIXED:
                        notes[node] = note
                whole = note >= 0
                if near and whole:
                    near &= _apart(roots, find(links, note))
                if near and forest.skips[node] > node + 1:
                    node += 1
                    continue
                leaf = forest.firsts[node]
                near = _sifted(forest, search, lanes, packet, leaf, near)
                others, root, apart = i64(search.wanted[leaf]) if near else 0, -1, 0
                while others:
                    slot = leaf * WIDTH + lowest_bit(others)
                    others &= others - 1
                    if root != links[slot]:
                        root = find(links, slot)
                        apart = near & _apart(roots, root)
                    if not apart:
                        others = 0 if whole else others
                        continue
                    hits = apart & near_point(points, packet, points, slot, search.limit)
                    taken += 1
                    if hits:
                        while hits:
                            lane = lowest_bit(hits)
                            join(links, packet * WIDTH + lane, slot)
                            hits &= _apart(roots, i64(roots[lane]))
                        _find_roots(links, packet, asking, roots)
                        root = -1
                node = i64(forest.skips[node])
    return taken


@inlined
def _link_inside(search: Search, packet: int, links: Int32s) -> int:
    """Flood a packet from each of its asking points in turn."""
    points, first, taken = search.queries, packet * WIDTH, 0
    asking = waiting = i64(search.asking[packet])
    while waiting:
        source = lowest_bit(waiting)
        front = 1 << source
        dry = search.wanted[packet] & ~front
        while front and dry:
            hits = dry & near_point(points, packet, points, first + lowest_bit(front), search.limit)
            front = (front & (front - 1)) | (hits & asking)
            dry &= ~hits
            taken += 1
        flooded = search.wanted[packet] & ~dry
        waiting &= dry
        while flooded:
            join(links, first + source, first + lowest_bit(flooded))
            flooded &= flooded - 1
    return taken


@inlined
def _find_roots(links: Int32s, packet: int, members: int, roots: Int32s) -> None:
    while members:
        lane = lowest_bit(members)
        members &= members - 1
        roots[lane] = find(links, packet * WIDTH + lane)


@inlined
def _apart(roots: Int32s, root: int) -> int:
    """The lanes with another root."""
    lanes = 0
    for lane in range(WIDTH):
        lanes |= i64(roots[lane] != root) << lane
    return lanes


@inlined
def _summed_up(forest: Forest, search: Search, node: int, links: Int32s) -> int:
    """A slot that is linked to all the wanted points under a node, or MIXED if none is known."""
    if forest.skips[node] > node + 1:
        left, right = i64(search.notes[node + 1]), i64(search.notes[forest.skips[node + 1]])
        if min(left, right) == EMPTY:
            return max(left, right)
        same = min(left, right) >= 0 and find(links, left) == find(links, right)
        return left if same else MIXED
    leaf = forest.firsts[node]
    members = i64(search.wanted[leaf])
    root = find(links, leaf * WIDTH + lowest_bit(members))
    while members:
        if find(links, leaf * WIDTH + lowest_bit(members)) != root:
            return MIXED
        members &= members - 1
    return root


@kernel
def nearest(
    packets: Int64s, forest: Forest, search: Search, lanes: Lanes, rows: Int32s, out: Int32s
) -> int:
    """Give each asking slot its nearest neighbour, of equals the one of the lowest row, or -1."""
    taken, limits, found, skips = 0, lanes.limits, lanes.numbers, forest.skips
    for packet in packets:
        asking, first = i64(search.asking[packet]), packet * WIDTH
        for lane in range(WIDTH):
            limits[lane], found[lane] = search.limit, -1
        home = _leaf_near(forest, search.queries, first + lowest_bit(asking))
        for lap in range(2):
            node, stop = (0, home) if lap else (home, len(skips))
            while node < stop:
                near = asking & _reach(forest, search, lanes, packet, node)
                following = i64(skips[node])
                if near and following > node + 1 and not _is_point(forest.boxes, node):
                    node += 1
                    continue
                while near and skips[node] > node + 1:  # of many copies, only the first can win
                    node = i64(skips[node + 1]) if search.notes[node + 1] == EMPTY else node + 1
                leaf = forest.firsts[node]
                near = _sifted(forest, search, lanes, packet, leaf, near)
                while near:
                    lane = lowest_bit(near)
                    near &= near - 1
                    slot = first + lane
                    hits = near_point(forest.packets, leaf, search.queries, slot, limits[lane])
                    hits &= search.wanted[leaf]
                    taken += 1
                    while hits:
                        other = leaf * WIDTH + lowest_bit(hits)
                        hits &= hits - 1
                        gap = distance(search.queries, slot, forest.packets, other)
                        if gap < limits[lane] or (
                            gap == limits[lane]
                            and (found[lane] < 0 or rows[other] < rows[found[lane]])
                        ):
                            limits[lane], found[lane] = gap, other
                node = following
        for lane in range(WIDTH):
            if asking >> lane & 1:
                out[first + lane] = found[lane]
    return taken


@inlined
def _leaf_near(forest: Forest, queries: Floats, slot: int) -> int:
    """The leaf of the first tree that is reached by always taking the nearer box."""
    node, boxes = 0, forest.boxes
    while forest.skips[node] > node + 1:
        left, right, lead = node + 1, i64(forest.skips[node + 1]), 0.0
        for column in range(boxes.shape[1]):
            value = queries[slot >> 5, column, slot & 31]
            lead += max(boxes[right, column, 0] - value, value - boxes[right, column, 1], 0.0)
            lead -= max(boxes[left, column, 0] - value, value - boxes[left, column, 1], 0.0)
        node = left if lead >= 0 else right
    return node


@inlined
def _is_point(boxes: Floats, node: int) -> bool:
    column = 0
    while column < boxes.shape[1] and boxes[node, column, 0] == boxes[node, column, 1]:
        column += 1
    return column == boxes.shape[1]
