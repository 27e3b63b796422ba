"""What the clusterers that hold their rows share."""

from abc import abstractmethod

import numpy as np

from tidemine.clusters.clusterer import NOISE, Clusterer
from tidemine.data.blocks import Block, Periods, blocks_of
from tidemine.learning.examples import Examples
from tidemine.runtime.arrays import Floats


class Holder(Clusterer):
    """A clusterer with a label for each of the rows that it has."""

    keeps_order = True
    _largest = 1e150

    @property
    @abstractmethod
    def notes_(self) -> list[str]:
        """What the user should know of the fit."""

    def follow(self, before: Periods, after: Periods) -> None:
        """The rows keep the warehouse's order: those behind a new block leave, and come again."""
        old, new = blocks_of(before), blocks_of(after)
        ids = {block.id for block in new}
        staying = [block.id for block in old if block.id in ids]
        same = next((at for at, id in enumerate(staying) if id != new[at].id), len(staying))
        if same < len(staying) and self.can_remove:
            self.change(new[same:], [block for block in old if block.id not in staying[:same]])
        elif same < len(staying):
            rebuilt = self.fresh()
            rebuilt.change(new)
            self._become(rebuilt)
        else:
            super().follow(before, after)

    def _read(self, block: Block) -> Floats:
        if len(examples := Examples.of_block(block, labelled=False)):
            return self._matrix(self._known(examples).whole())
        return np.empty((0, self.n_features_in_))

    def _noise(self) -> float:
        return int(np.count_nonzero(self.labels_ == NOISE))
