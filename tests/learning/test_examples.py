import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import tidemine as tm
from tidemine.learning import classes
from tidemine.learning.examples import Examples

DATA = {"a": [1, 2, 3], "y": ["no", "yes", "no"], "b": [0.5, 1.5, 2.5]}


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table, tm.records, dict])
def test_every_form_gives_the_same_batches(make):
    examples = Examples.of(make(DATA), "y", [1, 2, 3])
    assert (examples.names, len(examples)) == (("a", "b"), 3)
    first, second = examples.batches(2)
    assert first.matrix().tolist() == [[1, 0.5], [2, 1.5]]
    assert classes.codes_in(first.target, np.array(["no", "yes"])).tolist() == [0, 1]
    assert second.weights.tolist() == [3]
    assert examples.select(["B", "a"]).whole().matrix()[0].tolist() == [0.5, 1]


def test_an_array_is_not_copied():
    X = np.ones((3, 2))
    assert Examples.of(X, [0, 1, 0]).whole().matrix() is X


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (DATA, "z", "no column 'z'"),
        (DATA, "a", "'y' holds string"),
        ([[1.0], [np.inf]], [0, 1], "infinity"),
        ({"a": [1, None]}, [0, 1], "'a' contains missing"),
        ([[1], [2]], [0], "inconsistent"),
        ([[1], [2]], [0.5, 1], "continuous"),
        ([[1], [2]], ["a", None], "target is missing"),
        ([1, 2], [0, 1], "Reshape"),
    ],
)
def test_mistakes_are_named(X, y, message):
    def read():
        batch = Examples.of(X, y).whole()
        return classes.classes_of(batch.target), batch.matrix()

    with pytest.raises(tm.TidemineError, match=message):
        read()


def test_baskets_are_refused():
    with pytest.raises(tm.TidemineError, match="plain table"):
        tm.TreeClassifier().fit(tm.transactions([["a", "b"], ["b"]]), "region")
