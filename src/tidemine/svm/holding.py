"""What a model keeps of each batch or block that it has taken in."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NoReturn, Self

import numpy as np
import pyarrow as pa

from tidemine.data.blocks import Binding, Block, as_block
from tidemine.data.columns import is_text, plain
from tidemine.data.labels import as_text
from tidemine.data.model import State
from tidemine.data.readers.table import unique_names
from tidemine.learning.errors import BadInput
from tidemine.learning.examples import Examples
from tidemine.runtime.arrays import Floats
from tidemine.svm.coding import Coding
from tidemine.svm.proximal import Sums


@dataclass(frozen=True, eq=False)
class Held:
    """A block that a refit reads again, or for the proximal method only its id and its sums."""

    block: Block
    weights: Floats | None = None
    sums: Sums | None = None

    @classmethod
    def summed(cls, sums: Sums, id: str = "") -> Self:
        return cls(_Unread(id), sums=sums)

    @classmethod
    def copied(cls, examples: Examples, known: Coding | None) -> Self:
        """The rows of a batch, safe from later changes to the user's arrays.

        Its columns take the names that the model has `known`. A block forgets that numbers were
        a frame's categories, so those become text, unless the model has them as numbers.
        """
        batch = examples.whole()
        features = batch.names if known is None else known.names
        names = unique_names([*features, "target"])
        parts = [*map(batch.column, range(len(batch.names))), batch.target]
        columns: list[Any] = [
            pa.array(each) if isinstance(each, np.ndarray) else each for each in parts
        ]
        for at, column in enumerate(columns[:-1]):
            if pa.types.is_dictionary(column.type) and (not known or known.levels[at] is not None):
                columns[at] = column if is_text(column.type.value_type) else as_text(plain(column))
        table = pa.table(columns, names).take(np.arange(len(batch)))
        block = as_block(table, "table").bound(Binding(features, names[-1]))
        return cls(block, None if batch.weights is None else batch.weights.copy())

    def examples(self) -> Examples:
        return Examples.of(Examples.of_block(self.block), sample_weight=self.weights, empty=True)

    def matches(self, other: "Held") -> bool:
        if self.sums is not None and other.sums is not None:
            return self.sums.matches(other.sums)
        ours, theirs = (1 if each.weights is None else each.weights for each in (self, other))
        return self.block.matches(other.block) and bool(np.all(ours == theirs))

    def state(self) -> State:
        if self.sums is None:
            return {"block": self.block, "weights": self.weights}
        return {"id": self.block.id, "sums": self.sums.state()}

    @classmethod
    def restored(cls, state: State) -> Self:
        if "sums" in state:
            return cls.summed(Sums.restored(state["sums"]), state["id"])
        return cls(**state)


def without(held: Sequence[Held], removed: Sequence[Held]) -> list[Held]:
    left = list(held)
    for gone in removed:
        if (found := next(filter(gone.matches, left), None)) is None:
            raise BadInput(
                "These rows are not in the model as one batch: they were never added, or have been "
                "removed. Pass a whole batch as it was added, with the same weights."
            )
        left.remove(found)
    return left


class _Unread(Block):
    """Stands for a block whose rows are gone, so that it is known if it comes again."""

    def __init__(self, id: str) -> None:
        self.id = id

    def _gone(self, *_: object) -> NoReturn:
        raise LookupError("Only the sums of this block were kept.")

    __len__ = transactions = table = _gone  # type: ignore[assignment]
