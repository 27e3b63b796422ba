"""The other miners, each from its own loaded data. An answer is (results, sum of their counts)."""

from functools import cached_property
from typing import Any

import fim
import numpy as np
import rusket
import scipy.sparse

import tidemine as tm
from benchmarks.harness import Timing, best_of, contained

PYFIM = ("eclat", "fpgrowth")
RUSKET = ("fpgrowth", "eclat")


def digest(result: Any) -> tuple[int, int]:
    """The answer of one of our results."""
    return len(result), sum(int(chunk.to_numpy().sum()) for chunk in result["count"].chunks)


def pyfim_digest(rows: list[tuple[Any, ...]], count_at: int = 1) -> tuple[int, int]:
    return len(rows), sum(row[count_at] for row in rows)


def pyfim_rules(miner: str, baskets: list[Any], count: int, confidence: float, **more: Any) -> Any:
    """Rules with one item on the right, with support counted on both sides together."""
    options = {"target": "r", "zmin": 2, "mode": "o", "report": "acl"}
    return getattr(fim, miner)(baskets, supp=-count, conf=100 * confidence, **options, **more)


class Peers:
    """Items reach the peers as small integers, which is their fastest input."""

    def __init__(self, transactions: tm.Transactions) -> None:
        self.baskets, self.total = transactions.baskets, len(transactions)

    @cached_property
    def lists(self) -> list[list[int]]:
        """With an empty basket added, or pyfim would omit the sets that are in every basket."""
        codes = np.arange(len(self.baskets.labels)).astype(object)[self.baskets.codes].tolist()
        bounds = self.baskets.offsets.tolist()
        return [codes[bounds[i] : bounds[i + 1]] for i in range(self.total)] + [[]]

    @cached_property
    def matrix(self) -> scipy.sparse.csr_matrix:
        ones = np.ones(len(self.baskets.codes), np.int8)
        return scipy.sparse.csr_matrix((ones, self.baskets.codes, self.baskets.offsets))

    def pyfim_sets(self, count: int, target: str = "s", miners: Any = PYFIM) -> dict[str, Timing]:
        lists = self.lists
        return {
            f"pyfim {miner}": best_of(
                lambda miner=miner: getattr(fim, miner)(lists, supp=-count, target=target),
                pyfim_digest,
            )
            for miner in miners
        }

    def pyfim_rules(
        self, count: int, confidence: float, miners: Any = PYFIM, **more: Any
    ) -> dict[str, Timing]:
        lists = self.lists
        return {
            f"pyfim {miner}": best_of(
                lambda miner=miner: pyfim_rules(miner, lists, count, confidence, **more),
                lambda rows: pyfim_digest(rows, 2),
            )
            for miner in miners
        }

    def rusket(
        self, count: int, confidence: float | None, seconds: float, miners: Any = RUSKET
    ) -> dict[str, Timing]:
        """Itemsets, or with a confidence, every split. Each miner is stopped after `seconds`."""
        matrix, names = self.matrix, [str(code) for code in range(len(self.baskets.labels))]

        def measure(miner: str) -> Timing:
            return best_of(
                lambda: rusket_mine(miner, matrix, names, count, confidence),
                lambda frame: rusket_digest(frame, self.total),
            )

        return {
            f"rusket {miner}": contained(lambda miner=miner: measure(miner), seconds)
            for miner in miners
        }


def rusket_mine(miner: str, matrix: Any, names: Any, count: int, confidence: float | None) -> Any:
    """Thresholds are lowered a hair, since rusket compares them as floats."""
    total = matrix.shape[0]
    found = getattr(rusket, miner)(matrix, min_support=(count - 0.5) / total, column_names=names)
    if confidence is None:
        return found
    return rusket.association_rules(found, total, min_threshold=confidence - 1e-12)


def rusket_digest(frame: Any, total: int) -> tuple[int, int]:
    return len(frame), int(np.rint(frame["support"].to_numpy(float) * total).sum())
