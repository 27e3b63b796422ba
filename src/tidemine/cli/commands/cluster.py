"""``tidemine cluster``."""

import inspect
from typing import Annotated, Any

from tidemine.cli.command import Option, Options, command
from tidemine.cli.learners import TableOptions, with_column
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
    min_lift: Annotated[float | None, Option("How much fuller than expected it is.", "X")] = None
    min_columns: Annotated[int | None, Option("The fewest columns in a cluster.")] = None
    max_columns: Annotated[int | None, Option("The most columns in a cluster.")] = None
    max_cells: Annotated[int | None, Option("More dense cells than this are refused.")] = None


class MethodOptions(Options):
    title = "Clustering"

    method: Annotated[str | None, Option(f"{', '.join(_METHODS)}. Default: kmeans.")] = None
    centres: CentreOptions
    dbscan: DbscanOptions
    clique: CliqueOptions

    def make(self) -> Any:
        settings = self.given()
        check_choice("method", method := settings.pop("method", "kmeans"), _METHODS)
        if method == "mixture" and "n_clusters" in settings:
            settings["n_components"] = settings.pop("n_clusters")
        for name in settings:
            if not _takes(method, name):
                others = " and ".join(other for other in _METHODS if _takes(other, name))
                raise TidemineError(
                    f"`{name}` is for {others}, not for {method}. Leave it out, or set `method`."
                )
        return _kind(method)(**settings)


def _kind(method: str) -> Any:
    import tidemine as tm

    return getattr(tm, _METHODS[method])


def _takes(method: str, setting: str) -> bool:
    return setting in inspect.signature(_kind(method)).parameters


@command("Models")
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

        tidemine cluster customers.csv -k 5 --ignore id --save segments.model -o labelled.csv

        tidemine cluster places.parquet --method dbscan --eps 0.01 --features lat --features lon
    """
    to_file = output.output is not None
    check_choice("show", view := show or ("labels" if to_file or model else "clusters"), _VIEWS)
    if model is None:
        learner, rows = settings.make(), _numeric(table)
        _fit(learner, rows)
    else:
        learner, rows = _loaded(model, settings, table), table.open()
    if save is not None:
        learner.save(save)
        log.info(f"Saved the model to {printable(save)}.")
    if view == "clusters":
        output.emit(learner.tabulate(rows) if hasattr(learner, "tabulate") else learner.to_arrow())
        return
    every = getattr(rows, "data", rows).to_arrow()
    labels = learner.labels_ if hasattr(learner, "labels_") else learner.predict(every)
    output.emit(with_column(every, "cluster", labels))
    if to_file and model is None:
        from tidemine.clusters.table import as_text

        print(
            as_text(learner.tabulate(every)) if hasattr(learner, "tabulate") else learner.to_text()
        )


def _fit(learner: Any, rows: Any) -> None:
    try:
        learner.fit(rows)
    except TidemineError as error:
        raise TidemineError(str(error).replace("`n_components`", "`n_clusters`")) from None
    names = printable(", ".join(rows.names))
    columns = names if len(names) < 60 else counted(len(rows.names), "column")
    log.info(f"Clustered {counted(len(rows), 'row')} by {columns}.")


def _loaded(path: str, settings: MethodOptions, table: TableOptions) -> Any:
    from tidemine.clusters.clusterer import Clusterer

    if given := [*settings.given(), *(n for n in ("features", "ignore") if getattr(table, n))]:
        raise TidemineError(f"`{given[0]}` is for fitting; leave it out with `model`.")
    return Clusterer.load(path)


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
