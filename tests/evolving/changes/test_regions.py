from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pytest

import tidemine as tm


class Cuts:
    """Regions between cuts of ``age``."""

    def __init__(self, cuts, outside=None):
        self.cuts, self.outside = cuts, outside

    def locate(self, rows):
        regions = np.searchsorted(self.cuts, rows["age"].to_numpy(), "right")
        return np.where(regions == self.outside, -1, regions)

    def describe(self, region):
        above = [f"age >= {cut:g}" for cut in self.cuts[max(region - 1, 0) : region]]
        return above + [f"age < {cut:g}" for cut in self.cuts[region : region + 1]]


class Median:
    def __init__(self, outside=None):
        self.outside, self.fitted_on = outside, []

    def fit_regions(self, rows, target):
        self.fitted_on.append(rows.column_names)
        return Cuts([np.median(rows["age"])], self.outside)


class Memoriser:
    """Two regions: the ages at which it has seen someone leave, and the rest."""

    def __init__(self, ages=()):
        self.ages = ages

    def fit_regions(self, rows, target):
        return Memoriser(rows["age"].filter(rows[target]).to_numpy())

    def locate(self, rows):
        return np.isin(rows["age"].to_numpy(), self.ages).astype(int)

    def describe(self, region):
        return [f"seen = {region}"]


def people(seed, size=600, young_leave=0.2):
    random = np.random.default_rng(seed)
    age = random.uniform(20, 60, size)
    return pa.table(
        {"age": age, "left": random.random(size) < np.where(age < 40, young_leave, 0.2)}
    )


def test_the_deviation_is_over_the_common_refinement_by_class():
    a, b = people(0, 50), people(1, 80, 0.7)
    cuts = [np.median(side["age"]) for side in (a, b)]
    in_a, in_b = (
        Counter((*(row["age"] >= cut for cut in cuts), row["left"]) for row in side.to_pylist())
        for side in (a, b)
    )
    found = tm.compare(a, b, model=Median(), target="left", fdr=1, resamples=3)
    cells = in_a | in_b
    assert found.deviation == pytest.approx(sum(abs(in_a[c] / 50 - in_b[c] / 80) for c in cells))
    counts = sorted((row["count_a"], row["count_b"]) for row in found)
    assert counts == sorted((in_a[c], in_b[c]) for c in cells)


def test_it_names_the_regions_that_moved_and_refits_each_time():
    model = Median()
    found = tm.compare(people(0), people(1, young_leave=0.7), model=model, target="LEFT")
    assert found.p_value == 0.01
    assert len(model.fitted_on) == 2 * 100
    assert {row["items"][-1] for row in found} == {"left = True", "left = False"}
    assert all(text.startswith("age < ") for row in found.head(2) for text in row["items"][:-1])
    assert "from 1,200 rows" in repr(found)


def test_clusters_need_no_target_and_may_leave_rows_outside():
    a, b = pa.table({"age": np.arange(100)}), pa.table({"age": np.arange(50.0, 150)})
    found = tm.compare(a, b, model=Median(outside=1))
    assert {tuple(row["items"]): (row["count_a"], row["count_b"]) for row in found} == {
        ("age < 49.5", "age < 99.5"): (50, 0),
        ("outside the model of a", "outside the model of b"): (0, 50),
    }


def test_a_model_that_overfits_raises_no_false_alarms():
    runs = [
        tm.compare(people(s), people(-s + 99), model=Memoriser(), target="left", resamples=19)
        for s in range(20)
    ]
    assert sum(run.p_value <= 0.05 for run in runs) <= 3
    assert sum(len(run) > 0 for run in runs) <= 3


def test_rows_of_one_customer_count_as_one():
    def repeated(seed):
        rows = people(seed, 40).append_column("who", pa.array(range(seed * 40, seed * 40 + 40)))
        return rows.take(np.repeat(np.arange(40), 50))

    model, sides = Median(), (repeated(0), repeated(1))
    found = tm.compare(*sides, model=model, target="left", customer="who")
    assert (len(found), model.fitted_on[0]) == (0, ["age", "left"])
    assert found.p_value > 0.05
    assert tm.compare(*sides, model=model, target="left", features="age").p_value == 0.01


def test_files_and_frames_agree(folder):
    a, b = people(0), people(1, young_leave=0.7)
    pyarrow.csv.write_csv(a, "a.csv")
    options = {"model": Median(), "target": "left", "resamples": 39}
    found = tm.compare("a.csv", b.select(["left", "age"]).to_pandas(), **options)
    assert len(found)
    assert list(found) == list(tm.compare(a, b, **options))


@pytest.mark.parametrize(
    ("b", "options", "message"),
    [
        (people(1), {"target": "gone"}, "no column 'gone'"),
        (people(1), {"model": Median}, "must be a learner"),
        (people(1), {"min_support": 0.1}, "`min_support` is for itemsets"),
        (people(1), {"resamples": 0}, "q-values come from `resamples`"),
        (people(1), {"target": "left", "features": ["left"]}, "at least one column"),
        (people(1)[:0], {}, "Side b has no rows"),
        (people(1).select(["age"]), {}, "Only side a has the column 'left'"),
        (pa.table({"age": ["old"], "left": [True]}), {}, "one type in a and another in b"),
    ],
)
def test_bad_input(b, options, message):
    with pytest.raises(tm.TidemineError, match=message):
        tm.compare(people(0), b, **{"model": Median()} | options)
