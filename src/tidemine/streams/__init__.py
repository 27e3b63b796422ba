"""Summaries of a stream, in one pass and bounded memory. Each states its error."""

from tidemine.streams.answers import Estimate
from tidemine.streams.correlated import CorrelatedAggregate
from tidemine.streams.distinct import Distinct
from tidemine.streams.heavy_hitters import HeavyHitters
from tidemine.streams.histogram import Histogram
from tidemine.streams.lossy import LossyItemsets
from tidemine.streams.moments import Moments
from tidemine.streams.quantiles import Quantiles
from tidemine.streams.reservoir import Reservoir
from tidemine.streams.summary import Summary
from tidemine.streams.wavelet import Wavelet

__all__ = [
    "CorrelatedAggregate",
    "Distinct",
    "Estimate",
    "HeavyHitters",
    "Histogram",
    "LossyItemsets",
    "Moments",
    "Quantiles",
    "Reservoir",
    "Summary",
    "Wavelet",
]
