"""The stream summaries, set so coarsely that these small blocks overflow them."""

from functools import partial

import numpy as np
import pyarrow as pa

import tidemine as tm
from tests.contract.member import Member
from tests.oracle.itemsets import random_baskets
from tidemine import streams


def block(seed):
    random = np.random.default_rng(seed)
    return pa.table({"x": random.zipf(1.5, 1200) + 7 * seed, "y": random.normal(size=1200)})


def of_values(name, make, binding=None):
    return Member(
        name,
        make,
        blocks=lambda: [block(seed) for seed in range(6)],
        empty=lambda: block(0)[:0],
        bad=lambda: pa.table({"x": [[1, 2]], "y": [0.5]}),
        binding=binding or {"column": "x"},
    )


def baskets():
    return [tm.transactions(random_baskets(seed, 200, 6)) for seed in range(6)]


MEMBERS = [
    of_values("Quantiles-kll", partial(streams.Quantiles, 0.05)),
    of_values("Quantiles-gk", partial(streams.Quantiles, 0.05, method="gk")),
    of_values("Distinct", partial(streams.Distinct, 0.03)),
    of_values("Moments", streams.Moments),
    of_values("Moments-3", partial(streams.Moments, 0.2, order=3)),
    of_values("HeavyHitters-misra-gries", partial(streams.HeavyHitters, 0.05)),
    of_values("HeavyHitters-count-min", partial(streams.HeavyHitters, 0.05, method="count-min")),
    of_values("Histogram-equi-depth", partial(streams.Histogram, 4)),
    of_values("Histogram-v-optimal", partial(streams.Histogram, 4, method="v-optimal")),
    of_values("Wavelet", partial(streams.Wavelet, 8)),
    of_values("Reservoir", partial(streams.Reservoir, 20)),
    of_values("CorrelatedAggregate", streams.CorrelatedAggregate),
    of_values(
        "CorrelatedAggregate-sum",
        partial(streams.CorrelatedAggregate, "sum"),
        {"features": ["x"], "target": "y"},
    ),
    Member(
        "LossyItemsets",
        partial(streams.LossyItemsets, 0.2, 0.1),
        baskets,
        lambda: baskets()[0].take([]),
        lambda: 7,
    ),
]
