"""What the clusterers that hold their rows share."""

from abc import abstractmethod

import numpy as np

from tidemine.clusters.clusterer import NOISE, Clusterer
from tidemine.data.blocks import Block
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

    def _read(self, block: Block) -> Floats:
        if len(examples := Examples.of_block(block, labelled=False)):
            return self._matrix(self._known(examples).whole())
        return np.empty((0, self.n_features_in_))

    def _noise(self) -> float:
        return int(np.count_nonzero(self.labels_ == NOISE))
