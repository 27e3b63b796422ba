"""The loops behind `Sets`. Those that take `first` and `last` work on that range of rows."""

from tidemine.runtime.arrays import Array, Int32s, Int64s, Mask, u32, u64
from tidemine.runtime.intrinsics import LANES, SPAN, copy_block, prefetch
from tidemine.runtime.kernels import inlined, kernel

_GAPS = (1149241, 510774, 227011, 100894, 44842, 19930, 8858, 3937, 1750, 701, 301, 132, 57, 23, 10)
_AHEAD = 16


@kernel
def tally(first: int, last: int, codes: Int32s, counts: Int64s) -> None:
    for code in codes[first:last]:
        counts[u32(code)] += 1


@inlined
def _insertion_pass(run: Array, gap: int) -> None:
    for i in range(gap, len(run)):
        value, at = run[i], i
        while at >= gap and run[at - gap] > value:
            run[at] = run[at - gap]
            at -= gap
        run[at] = value


@inlined
def sort_run(run: Array) -> None:
    """Shell sort, which compiles in a fraction of the time of NumPy's and suits short runs."""
    if len(run) > 24:
        for gap in _GAPS:
            _insertion_pass(run, gap)
    _insertion_pass(run, 1)


@inlined
def position(run: Array, value: int) -> int:
    """Where a value lies in an ascending run that is not empty, or -1."""
    low, size = 0, len(run)
    while size > 1:
        half = size // 2
        low += half * (run[u64(low + half)] <= value)
        size -= half
    return low if run[low] == value else -1


@kernel
def words_for(bits: int) -> int:
    """The words in a bitmap of so many bits, in whole vectors."""
    return (bits + 64 * LANES - 1) // (64 * LANES) * LANES


@kernel
def recode(
    first: int,
    last: int,
    offsets: Int64s,
    codes: Int32s,
    mapping: Int32s,
    out: Int32s,
    lengths: Int64s,
) -> int:
    """Write the rows back to back from ``offsets[first]``, and return their total length."""
    end = offsets[first]
    for row in range(first, last):
        start = end
        for code in codes[offsets[row] : offsets[row + 1]]:
            new = mapping[u32(code)] if code >= 0 else -1
            out[u64(end)] = new
            end += new >= 0
        run = out[start:end]
        sort_run(run)
        size = min(1, len(run))
        for i in range(1, len(run)):
            run[size] = run[i]
            size += run[size] != run[size - 1]
        lengths[row] = size
        end = start + size
    return end - offsets[first]


@kernel
def offsets_of_rows(offsets: Int64s, rows: Int64s, taken: Int64s) -> None:
    taken[0] = total = 0
    for i in range(len(rows)):
        prefetch(offsets, rows[min(i + 2 * _AHEAD, len(rows) - 1)])
        row = u64(rows[i])
        total += offsets[row + u64(1)] - offsets[row]
        taken[i + 1] = total


@kernel
def gather(
    first: int, last: int, offsets: Int64s, values: Int32s, rows: Int64s, taken: Int64s, out: Int32s
) -> None:
    for i in range(first, last):
        ahead = offsets[rows[min(i + _AHEAD, last - 1)]]
        prefetch(values, ahead)
        prefetch(values, ahead + SPAN - 1)
        start, at = offsets[rows[i]], taken[i]
        length = taken[i + 1] - at
        if length <= SPAN and start + SPAN <= len(values) and at + SPAN <= taken[last]:
            copy_block(values, start, out, at)  # the next row overwrites the excess
        else:
            for j in range(length):
                out[at + j] = values[start + j]


@kernel
def holding(offsets: Int64s, codes: Int32s, items: Mask, rows: Int64s, held: Int64s) -> int:
    """One flat pass, so that rows without such an item cost no mispredicted branch."""
    row, size = -1, 0
    for at in range(len(codes)):
        if items[u32(codes[at])]:
            if offsets[row + 1] <= at:
                while offsets[row + 1] <= at:
                    row += 1
                rows[size], held[size] = row, 0
                size += 1
            held[size - 1] += 1
    return size
