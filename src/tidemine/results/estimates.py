"""The answer of ``estimate``."""

from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tidemine.data.aggregates import Answer, Question
from tidemine.data.columns import blanked
from tidemine.data.labels import text_array
from tidemine.results.plain import PlainTable
from tidemine.results.provenance import Provenance
from tidemine.runtime.arrays import to_arrow, to_numpy

_OWN = ("aggregate", "estimate", "low", "high", "exact", "sampled_rows")


class Estimates(PlainTable):
    """A row for each group and aggregate: ``estimate``, ``low``, ``high`` and ``exact``."""

    kind = "estimates"
    noun = "estimate"
    unit = "stored row"

    @classmethod
    def of(cls, question: Question, answer: Answer, provenance: Provenance) -> Self:
        """In order of the groups, with null last, and then of the aggregates as they were asked."""
        names: list[str] = []
        for term in question.by:
            name = term.text
            while name.lower() in _OWN or name in names:
                name = f"by_{name}"
            names.append(name)
        if names and len(answer.estimate) > 1:
            keys = pa.Table.from_arrays(answer.keys, [str(at) for at in range(len(names))])
            order = pc.sort_indices(keys, [(name, "ascending") for name in keys.column_names])
            answer = answer.take(to_numpy(order, np.int64))
        groups, aggregates = (to_arrow(at.ravel()) for at in np.indices(answer.estimate.shape))
        columns = [key.take(groups) for key in answer.keys]
        columns.append(text_array(each.name for each in question.aggregates).take(aggregates))
        for values in map(np.ravel, (answer.estimate, answer.low, answer.high)):
            columns.append(blanked(to_arrow(values), ~np.isnan(values)))
        columns += [to_arrow(answer.sampled.ravel() == 0), to_arrow(answer.sampled.ravel())]
        return cls.from_arrow(pa.Table.from_arrays(columns, [*names, *_OWN]), provenance)
