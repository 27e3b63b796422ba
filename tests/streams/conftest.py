import pytest

from tests.oracle import streams as oracle


@pytest.fixture(params=oracle.SHAPES)
def shape(request):
    return request.param


@pytest.fixture
def fed():
    """A summary of these values, given in uneven batches or merged from a summary of each."""

    def feed(summary, values, seed=0, merged=False):
        for batch in oracle.batches(values, seed):
            part = summary.fresh() if merged else summary
            part.update(batch)
            if merged:
                summary.merge(part)
        return summary

    return feed
