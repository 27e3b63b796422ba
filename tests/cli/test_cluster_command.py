"""``tidemine cluster``."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import tidemine as tm
from tests.oracle.clusters import blobs

X, Y = blobs(0, 1200, 3, 2)
ROWS = pd.DataFrame({"id": range(len(Y)), "a": X[:, 0], "b": X[:, 1], "name": "x"})


@pytest.fixture(autouse=True)
def rows(folder):
    ROWS.to_csv(folder / "rows.csv", index=False)


def printed(run):
    assert run.status == 0, run.err
    return pd.read_csv(io.StringIO(run.out))


@pytest.mark.parametrize(
    "options", ["-k 3", "--method birch -k 3", "--method mixture -k 3", "--method dbscan --eps 2"]
)
def test_it_prints_clusters_writes_labels_and_reuses_a_model(cli, options):
    line = f"cluster rows.csv --ignore id {options}"
    run = cli(line)
    assert sorted(printed(run)["rows"]) == sorted(np.bincount(Y))
    assert "not all numbers: name" in run.err
    assert "3 clusters" in cli(f"{line} --save m.model -o out.csv").out
    labelled = pd.read_csv("out.csv")
    assert list(labelled) == [*ROWS, "cluster"]
    assert adjusted_rand_score(Y, labelled["cluster"]) == 1
    again = printed(cli("cluster rows.csv --model m.model"))
    assert again["cluster"].tolist() == labelled["cluster"].tolist()


def test_clique_describes_its_clusters(cli):
    found = printed(cli("cluster rows.csv --method clique --features a --features b"))
    assert len(found) == len(tm.Clique().fit(ROWS[["a", "b"]]).to_arrow()) > 0


def test_it_reads_a_slice_of_a_warehouse(cli):
    tm.Warehouse.create("rows.tm").append(ROWS)
    line = 'cluster rows.tm --where "id < 500" --ignore id -k 3'
    assert printed(cli(line))["rows"].sum() == 500
    assert printed(cli(f"{line} --show labels"))["id"].tolist() == list(range(500))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--eps 2", "--eps is for dbscan, not for kmeans"),
        ("--method k-means", "kmeans"),
        ("--method mixture -k 5000", "Lower --n-clusters"),
        ("--features name", "needs numbers"),
        ("--ignore id --ignore a --ignore b", "no column of numbers"),
        ("--model m.model -k 2", "--n-clusters is for fitting"),
    ],
)
def test_a_mistake_is_named(cli, options, message):
    run = cli(f"cluster rows.csv {options}")
    assert run.status
    assert message in " ".join(run.err.split())


@pytest.mark.parametrize("method", ["dbscan --eps 2", "clique"])
def test_a_saved_model_labels_other_rows_afresh(cli, method):
    cli(f"cluster rows.csv --ignore id --method {method} --save m.model")
    ROWS[::-1].to_csv("other.csv", index=False)
    found = printed(cli("cluster other.csv --model m.model"))
    assert found["cluster"].tolist() == tm.load("m.model").labels_[::-1].tolist()
    sizes = printed(cli('cluster other.csv --model m.model --where "id < 100" --show clusters'))
    assert sizes["rows"].sum() == 100


def test_standardized_centres_are_in_the_files_units(cli):
    ROWS.assign(b=ROWS["b"] * 1e6).to_csv("wide.csv", index=False)
    found = printed(cli("cluster wide.csv --ignore id -k 3 --standardize"))
    labels = tm.KMeans(3, standardize=True).fit_predict(X)
    assert list(found["b"]) == pytest.approx(list(ROWS.groupby(labels)["b"].mean() * 1e6))


def test_it_says_what_the_methods_of_density_found_out(cli):
    assert "would be cores with --eps" in cli("cluster rows.csv --method dbscan --eps 1e-6").err
    run = cli("cluster rows.csv --ignore id --method clique --min-lift none --format table")
    assert "Chose --min-support" in run.err
    assert run.out.strip() == tm.Clique(min_lift=None).fit(ROWS[["a", "b"]]).to_text()
