"""Input: readers, coded baskets, thresholds and the contracts that sources keep."""
