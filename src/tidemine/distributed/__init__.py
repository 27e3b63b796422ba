"""Mining files that outgrow memory: a piece at a time on one machine, or on a Dask cluster."""

from tidemine.distributed.source import Partitions, partitions

__all__ = ["Partitions", "partitions"]
