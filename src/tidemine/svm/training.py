"""The rows of a fit: surveyed once, then coded and scanned as often as a solver needs."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from tidemine.data.records import BATCH_ROWS
from tidemine.learning import classes
from tidemine.learning.examples import Batch as Columns
from tidemine.learning.examples import Examples
from tidemine.runtime.arrays import Array
from tidemine.svm.batches import Batch, spread
from tidemine.svm.coding import PIECE, Coding


class Training:
    """`parts` reads the rows afresh. Once coded, they are kept if they fit in `room` numbers.

    Their columns go by position, under these `names`. A row of weight 0 is as good as absent.
    """

    def __init__(
        self,
        parts: Callable[[], Iterable[Examples]],
        names: tuple[str, ...],
        room: float,
        declared: Array | None = None,
    ) -> None:
        self._parts, self._names, self.rows, self.scans = parts, names, 0, 0
        self._held: list[Batch] | None = None
        labels, coding = declared, None
        for batch in self._read():
            found, codes = classes.classes_of(batch.target)
            if batch.weights is not None:
                codes = codes[batch.weights > 0]
                found = found[np.unique(codes)]
            labels = classes.united(labels, found)
            coding = Coding.of(batch) if coding is None else Coding.of(batch).united(coding)
            self.rows += len(codes)
        assert labels is not None
        assert coding is not None
        self.classes, self.coding = labels, coding
        self._fits = self.rows * self.coding.width <= room

    def scan(self) -> Iterator[Batch]:
        if self._held is None and self._fits:
            self._held = list(self._coded())
        return self._coded() if self._held is None else iter(self._held)

    def standardise(self) -> None:
        self.coding, self._held = self.coding.standardising(*spread(self.scan)), None

    def _read(self) -> Iterator[Columns]:
        self.scans += 1
        for part in self._parts():
            for batch in part.batches(min(BATCH_ROWS, max(1024, PIECE // len(part.names)))):
                yield replace(batch, names=self._names)

    def _coded(self) -> Iterator[Batch]:
        for whole in self._read():
            for piece in self.coding.pieces(whole):
                weights = np.ones(len(piece)) if piece.weights is None else piece.weights.copy()
                codes = classes.codes_in(piece.target, self.classes)
                batch = Batch(self.coding.matrix(piece), codes, weights)
                if weights.any():
                    yield batch if weights.all() else batch.take(weights > 0)
