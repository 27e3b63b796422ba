import random

import numpy as np
import pytest

from tidemine.data.order import pattern_order
from tidemine.runtime import threads


@pytest.mark.parametrize(("codes", "counts"), [(3, 2), (40, 5), (2**31 - 1, 2), (2**31 - 1, 2**26)])
def test_patterns_sort_by_count_then_length_then_codes(codes, counts, monkeypatch):
    monkeypatch.setattr(threads, "GRAIN", 50)
    rng = random.Random(codes)
    alphabet, levels = [0, codes // 2, codes], [1, counts // 2, counts]
    patterns = list({tuple(rng.choices(alphabet, k=rng.randint(1, 9))) for _ in range(3000)})
    given = [rng.choice(levels) for _ in patterns]
    offsets = np.cumsum([0, *map(len, patterns)])
    order = pattern_order(offsets, np.concatenate(patterns).astype(np.int32), np.array(given))
    keys = [(-count, len(row), row) for row, count in zip(patterns, given, strict=True)]
    assert [keys[row] for row in order] == sorted(keys)
