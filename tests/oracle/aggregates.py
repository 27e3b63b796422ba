"""COUNT, SUM and AVG over dicts, and the textbook estimators of an icicle."""

import math
import statistics


def grouped(rows, function, value, keys=lambda row: ()):
    """Each group's aggregate of ``value(row)``. None and NaN are missing."""
    groups = {}
    for row in rows:
        found = value(row)
        is_missing = found is None or (isinstance(found, float) and math.isnan(found))
        groups.setdefault(keys(row), []).extend([] if is_missing else [found])
    how = {"count": len, "sum": math.fsum, "avg": statistics.fmean}[function]
    return {key: how(kept) if kept or function == "count" else None for key, kept in groups.items()}


def icicle_sum(copies, population):
    """The estimate and its standard error from ``(y, frequency)``; y is 0 where a copy fails."""
    z = [population * y / frequency for y, frequency in copies]
    variance = (1 - len(z) / population) * statistics.variance(z) / len(z)
    return statistics.fmean(z), math.sqrt(variance)
