import numpy as np

from tidemine.runtime import intrinsics as ops
from tidemine.runtime.kernels import kernel


@kernel
def use_all(words, codes, shared, length, code):
    ops.prefetch(words, 10**9)
    ops.copy_block(codes, 1, codes, 64)
    ops.insert_span(codes, 0, length, code, codes, 32)
    return (
        ops.popcount(words[0]),
        ops.lowest_bit(words[1]),
        ops.overlap(words, 0, words, 16, 16),
        ops.intersect(words, 1, words, 9, words, 32, 8),
        ops.copy_span(codes, 0, codes, 48, code),
        ops.fetch_add(shared, 1, length),
        ops.peek(shared, 1),
    )


def test_the_instructions_do_what_the_python_says():
    rng = np.random.default_rng(0)
    for length in range(ops.SPAN):
        words = rng.integers(0, 2**64, 40, np.uint64)
        words[1] = [0, 1, 2**63][length % 3]
        codes, code = np.arange(0, 160, 2, dtype=np.int32), 2 * int(rng.integers(17)) + 1
        outcomes = []
        for function in (use_all, getattr(use_all, "py_func", use_all)):
            w, c, shared = words.copy(), codes.copy(), np.array([3, 4])
            returned = function(w, c, shared, length, code)
            outcomes.append((returned, w.tolist(), c[: 33 + length].tolist(), c[48:].tolist()))
        assert outcomes[0] == outcomes[1]
