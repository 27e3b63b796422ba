"""``tidemine cluster``."""

import contextlib
import inspect
from typing import Annotated, Any

from tidemine.cli.command import Option, Options, command
from tidemine.cli.learners import TableOptions, keep, with_column
from tidemine.cli.output import OutputOptions
from tidemine.runtime.errors import TidemineError, check_choice
from tidemine.runtime.messages import counted, log, printable

_METHODS = {
    "kmeans": "KMeans",
    "birch": "Birch",
    "mixture": "GaussianMixture",
    "dbscan": "DBSCAN",
    "clique": "Clique",
}
_VIEWS = ("clusters", "labels")


class CentreOptions(Options):
    title = "kmeans, birch and mixture"

    n_clusters: Annotated[int | None, Option("How many to find. Default: 8.", "N", "-k")] = None
    memory_mb: Annotated[float | None, Option("The size of the buffer or the tree.", "MB")] = None
    threshold: Annotated[float | None, Option("birch: the first radius of an entry.", "X")] = None
    covariance_type: Annotated[str | None, Option("mixture: diag or spherical.")] = None
    reg_covar: Annotated[float | None, Option("mixture: added to each variance.", "X")] = None
    n_init: Annotated[int | None, Option("Fruitless tries before the search ends.")] = None
    random_state: Annotated[int | None, Option("The seed. Default: 0.")] = None


class DbscanOptions(Options):
    title = "dbscan"

    eps: Annotated[float | None, Option("How near a neighbour is. Default: 0.5.", "X")] = None
    min_samples: Annotated[int | None, Option("The neighbours of a core. Default: 5.")] = None


class CliqueOptions(Options):
    title = "clique"

    intervals: Annotated[int | None, Option("The cuts of each column. Default: 10.")] = None
    min_support: Annotated[str | None, Option("What makes a cell dense.", "SHARE")] = None
    min_lift: Annotated[
        str | None, Option("How much fuller than expected it is, or none. Default: 1.25.", "X")
    ] = None
    min_columns: Annotated[int | None, Option("The fewest columns in a cluster.")] = None
    max_columns: Annotated[int | None, Option("The most columns in a cluster.")] = None
    max_cells: Annotated[int | None, Option("More dense cells than this are refused.")] = None


class MethodOptions(Options):
    title = "Clustering"

    method: Annotated[str | None, Option(f"{', '.join(_METHODS)}. Default: kmeans.")] = None
    standardize: Annotated[
        bool, Option("Bring the columns to one scale first. Use it if their units differ.")
    ] = False
    centres: CentreOptions
    dbscan: DbscanOptions
    clique: CliqueOptions

    def make(self) -> Any:
        settings = self.given()
        check_choice("method", method := settings.pop("method", "kmeans"), _METHODS)
        if method == "mixture" and "n_clusters" in settings:
            settings["n_components"] = settings.pop("n_clusters")
        if settings.get("min_lift", "").lower() == "none":
            settings["min_lift"] = None
        with contextlib.suppress(KeyError, TypeError, ValueError):
            settings["min_lift"] = float(settings["min_lift"])
        for name in settings:
            if not _takes(method, name):
                *some, last = (other for other in _METHODS if _takes(other, name))
                others = f"{', '.join(some)} and {last}" if some else last
                raise TidemineError(
                    f"`{name}` is for {others}, not for {method}. Leave it out, or set `method`."
                )
        return _kind(method)(**settings)


def _kind(method: str) -> Any:
    import tidemine as tm

    return getattr(tm, _METHODS[method])


def _takes(method: str, setting: str) -> bool:
    return setting in inspect.signature(_kind(method)).parameters


@command("Learners")
def cluster(
    table: TableOptions,
    settings: MethodOptions,
    output: OutputOptions,
    show: Annotated[
        str | None,
        Option("The clusters, or every row with its labels. Default: clusters, or labels with -o."),
    ] = None,
    save: Annotated[str | None, Option("Keep the fitted model in this file.", "PATH")] = None,
    model: Annotated[str | None, Option("Label SOURCE with a saved model.", "FILE")] = None,
) -> None:
    """Cluster the rows of a table, and print the clusters or label each row.

    Columns that do not hold numbers are left out. The label -1 is noise.

        tidemine cluster customers.csv -k 5 --ignore id --standardize -o labelled.csv

        tidemine cluster places.parquet --method dbscan --eps 0.01 --features lat --features lon
    """
    to_file = output.output is not None
    check_choice("show", view := show or ("labels" if to_file or model else "clusters"), _VIEWS)
    if model is None:
        learner, rows = settings.make(), _numeric(table)
        _fit(learner, rows)
    else:
        from tidemine.clusters.clusterer import Clusterer

        learner, rows = table.load(Clusterer, model, settings.given()), table.open()
    if save is not None:
        keep(learner, save)
    # A model that holds its rows has their labels. Any other gets them from a second scan.
    holds_rows = model is None and hasattr(learner, "labels_")

    def summary(source: Any) -> Any:
        return learner.to_arrow() if holds_rows else learner.tabulate(source)

    if view == "labels":
        from tidemine.clusters.table import as_text

        every = (rows if model else rows.data).to_arrow()
        labels = learner.labels_ if holds_rows else learner.predict(every)
        output.emit(with_column(every, "cluster", labels))
        if to_file and model is None:
            print(learner.to_text() if settings.method == "clique" else as_text(summary(every)))
    elif settings.method == "clique" and output.is_table and set(output.given()) <= {"format"}:
        print(learner.to_text())
    else:
        output.emit(summary(rows))


def _fit(learner: Any, rows: Any) -> None:
    from tidemine.clusters.holder import Holder

    try:
        learner.fit(rows)
    except TidemineError as error:
        raise TidemineError(str(error).replace("`n_components`", "`n_clusters`")) from None
    names = printable(", ".join(rows.names))
    columns = names if len(names) < 60 else counted(len(rows.names), "column")
    log.info(f"Clustered {counted(len(rows), 'row')} by {columns}.")
    if isinstance(learner, Holder):  # the others log their notes themselves
        for note in learner.notes_:
            log.info(note)


def _numeric(table: TableOptions) -> Any:
    """The features that the user named, or else all that hold numbers."""
    import pyarrow as pa

    from tidemine.data.columns import is_number

    rows = table.examples()
    if table.features:
        return rows
    schema = rows.data.rows(list(rows.names)).schema
    usable = [each.name for each in schema if is_number(each.type) or each.type == pa.bool_()]
    if not usable:
        raise TidemineError(f"{printable(table.source)} has no column of numbers to cluster by.")
    if others := [name for name in rows.names if name not in usable]:
        log.warning(f"Left out what is not all numbers: {printable(', '.join(others))}.")
    return rows.select(usable)
