"""Finding the clusters that fall apart when cores are lost.

The search starts at the cores next to the lost ones, and links the cores that it has reached into
groups. A group is closed once it holds all its neighbours. Groups that lost cores used to hold
together are a family. While a family has two open groups, both grow. When none has, any old path
through a family can be led through its one open group, so only the closed groups have split off.
"""

import itertools

import numpy as np

from tidemine.clusters.dbscan.neighbours import Neighbours
from tidemine.clusters.dbscan.packets import WIDTH, Bits, bits_of, mask_of, size_of, slots_of
from tidemine.clusters.unions import find, join
from tidemine.runtime.arrays import Int32s, Int64s
from tidemine.runtime.kernels import kernel

ROUNDS = 16
"""How often groups grow by one step, before the clusters still in doubt are linked anew."""

FEW = 64
"""That is done sooner if more than this many cores, and one in this many, are in doubt."""


def mend(neighbours: Neighbours, lost: Bits, cores: Bits, links: Int32s) -> None:
    """Make the `links` of the remaining `cores` right again. They must lead straight to roots."""
    groups = np.arange(len(links), dtype=np.int32)
    families, scratch = groups.copy(), np.empty_like(groups)
    reached = neighbours.around(lost, cores)
    neighbours.link(lost, lost | reached, families)
    new, searched = reached, np.zeros_like(cores)
    for turn in itertools.count():
        neighbours.link(new, reached, groups)
        doubted, edge = np.zeros_like(cores), slots_of(reached & ~searched)
        _doubt(slots_of(reached), edge, groups, families, scratch, doubted)
        if not doubted.any():
            break
        if turn == ROUNDS or size_of(doubted) > max(FEW, size_of(cores) // FEW):
            clusters = np.zeros(len(links) + 1, np.bool_)
            clusters[links[mask_of(doubted)]] = True
            doubted = cores & bits_of(clusters[links])
            neighbours.link(doubted, doubted, groups)
            reached, edge = reached | doubted, slots_of(reached & ~searched & ~doubted)
            break
        new = neighbours.around(doubted, cores & ~reached)
        reached, searched = reached | new, searched | doubted
    _relink(slots_of(cores), edge, reached, groups, scratch, links)


@kernel
def _doubt(
    reached: Int64s, edge: Int64s, groups: Int32s, families: Int32s, sole: Int32s, doubted: Bits
) -> None:
    """Find the cores of the `edge`, not searched yet, whose family has several open groups."""
    unseen, several = -1, -2
    for slot in reached:
        join(families, slot, find(groups, slot))
    for slot in edge:
        sole[find(families, slot)] = unseen
    for slot in edge:
        family, group = find(families, slot), find(groups, slot)
        sole[family] = group if sole[family] == unseen or sole[family] == group else several
    for slot in edge:
        if sole[find(families, slot)] == several:
            doubted[slot // WIDTH] |= 1 << slot % WIDTH


@kernel
def _relink(
    cores: Int64s, edge: Int64s, reached: Bits, groups: Int32s, heirs: Int32s, links: Int32s
) -> None:
    """A closed group is a cluster. The rest of an old cluster goes under its first core.

    Of the roots, only those of closed groups are left in `reached`.
    """
    for slot in cores:
        heirs[links[slot]] = -1
    for slot in edge:
        root = find(groups, slot)
        reached[root // WIDTH] &= ~(1 << root % WIDTH)
    for slot in cores:
        root = find(groups, slot)
        if not reached[root // WIDTH] >> root % WIDTH & 1:
            if heirs[links[slot]] < 0:
                heirs[links[slot]] = slot
            root = heirs[links[slot]]
        links[slot] = root
