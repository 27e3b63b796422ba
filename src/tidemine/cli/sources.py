"""The SOURCE argument, the options that say how to read it, and the one place that opens it."""

from typing import TYPE_CHECKING, Annotated, Any

from tidemine.cli.command import Argument, Option, Options
from tidemine.cli.databases import TableOptions, names_database, open_table
from tidemine.cli.partitioned import PartitionOptions
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.places import is_warehouse

if TYPE_CHECKING:
    from tidemine.data.source import Source


class RoleOptions(Options):
    """What the columns of a table mean."""

    title = "Columns"

    basket: Annotated[
        list[str] | None,
        Option(
            "The column that says which basket a row is in. Repeat it for a key of several.",
            "COLUMN",
        ),
    ] = None
    item: Annotated[str | None, Option("The column of items.", "COLUMN")] = None
    customer: Annotated[str | None, Option("The column that says who bought.", "COLUMN")] = None
    time: Annotated[str | None, Option("The column that says when.", "COLUMN")] = None
    quantity: Annotated[
        str | None, Option("The column of quantities; returns cancel purchases.", "COLUMN")
    ] = None


class FileOptions(Options):
    """What a file's text leaves open. These apply to any table, of baskets or not."""

    title = "Reading"

    encoding: Annotated[str | None, Option("Such as cp1252, if the text is not UTF-8.", "NAME")] = (
        None
    )
    day_first: Annotated[
        bool | None, Option("Read 01/02/2025 as 1 February.", opposite="--month-first")
    ] = None
    decimal: Annotated[str | None, Option("The decimal mark: . or ,", "MARK")] = None
    sheet: Annotated[str | None, Option("The sheet of a workbook.", "NAME")] = None


class LayoutOptions(Options):
    """How a file holds its baskets."""

    title = "Reading"

    layout: Annotated[
        str | None,
        Option("long (a row an item), lines (a line a basket), onehot, records or spmf."),
    ] = None
    separator: Annotated[
        str | None, Option("What stands between the items of one line or cell.", "TEXT")
    ] = None
    ignore_case: Annotated[bool, Option("Treat Tea and tea as one item.")] = False


class ReadingOptions(Options):
    """All the keywords of ``transactions``, for a command that names its own sources."""

    roles: RoleOptions
    layout_options: LayoutOptions
    file: FileOptions
    database: TableOptions
    partitioned: PartitionOptions

    def open(self, source: str, where: str | None = None) -> "Source":
        """The baskets that a SOURCE argument names, narrowed to `where`."""
        from tidemine.data.loading import transactions

        opened: Source
        if self.partitioned.applies_to(source):
            self.database.refuse()
            opened = self.partitioned.open(source, self.given())
        elif names_database(source):
            opened = open_table(source, self.given())
        elif is_warehouse(source):
            opened = self._warehouse(source)
        else:
            self.database.refuse()
            opened = transactions(source, **self.given())
        return opened if where is None else opened.where(where)

    def open_rows(self, source: str, where: str | None = None) -> Any:
        """The same as a plain table, which needs no `basket` or `item`."""
        from tidemine.data.records import records

        if self.partitioned.applies_to(source) or names_database(source) or is_warehouse(source):
            return self.open(source, where)
        if self.given().keys() - {"customer", *self.file.given()}:
            return self.open(source, where)
        rows = records(source, **self.file.given())
        return rows if where is None else rows.where(where)

    def _warehouse(self, folder: str) -> "Source":
        """Options that repeat what it was created with are allowed, and no others."""
        from tidemine.warehouse import Warehouse

        shop = Warehouse(folder)
        settled = vars(shop.settings) | vars(shop.roles) | {"basket": list(shop.roles.basket)}
        for option, value in self.given().items():
            if str(value).lower() != str(settled.get(option)).lower():
                raise TidemineError(
                    f"A warehouse keeps the settings it was created with; leave out `{option}`."
                )
        return shop


def items_of(source: str, reading: ReadingOptions | None) -> tuple[str | None, bool]:
    """The column of items and whether their case is ignored, which a warehouse knows itself."""
    if is_warehouse(source):
        from tidemine.warehouse import Warehouse

        settings = Warehouse(source).settings
        return settings.roles.item, settings.ignore_case
    return (reading.roles.item, reading.layout_options.ignore_case) if reading else (None, False)


class SourceOptions(Options):
    """One source, how to read it, and the slice of it to use."""

    title = "Source"

    source: Annotated[
        str,
        Argument(
            "A warehouse, a database URL, a glob in quotes, a folder of files, or a CSV, TSV, "
            "Parquet, xlsx, .dat or .basket file."
        ),
    ]
    where: Annotated[
        str | None, Option('Use only the rows that pass, such as "store = 7".', "SQL")
    ] = None
    reading: ReadingOptions

    def open(self) -> "Source":
        return self.reading.open(self.source, self.where)
