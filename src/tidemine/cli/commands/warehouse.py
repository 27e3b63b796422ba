"""The commands that make a warehouse, change its rows, list them and check them."""

from typing import TYPE_CHECKING, Annotated, Any

from tidemine.cli.command import Argument, Option, Options, command
from tidemine.cli.databases import names_database, open_table
from tidemine.cli.models import pairs
from tidemine.cli.output import OutputOptions
from tidemine.cli.sources import FileOptions, RoleOptions
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.messages import counted, log, printable

if TYPE_CHECKING:
    from tidemine.warehouse import Warehouse

Folder = Annotated[str, Argument("The warehouse's folder.", "WAREHOUSE")]
Append = Annotated[str, Argument("The append, as blocks --appends lists it.")]

SAMPLE_HELP = "The sample that estimate uses: a share such as 2%, a number of rows, or 0 for none."


class WriterOptions(Options):
    """A warehouse that is to be changed."""

    warehouse: Folder
    wait: Annotated[float, Option("How long to wait for another writer.", "SECONDS")] = 60

    def open(self) -> "Warehouse":
        from tidemine.warehouse import Warehouse

        return Warehouse(self.warehouse, wait=self.wait)


class DataOptions(Options):
    """How to read what is appended."""

    title = "Reading"

    context: Annotated[
        list[str] | None,
        Option("A column that the file lacks, such as region=west. Repeat it.", "COLUMN=VALUE"),
    ] = None
    layout: Annotated[
        str | None, Option("lines, onehot or records, if the warehouse has no basket column.")
    ] = None
    table: Annotated[str | None, Option("The table or view of a database URL.", "NAME")] = None
    file: FileOptions

    def open(self, word: str) -> Any:
        """A table if it is a URL, and else the file's name."""
        if names_database(word):
            return open_table(word, {"table": self.table})
        if self.table is not None:
            raise TidemineError("`table` needs a database URL as the source.")
        return word

    def keywords(self) -> dict[str, Any]:
        """With each context value typed as it would be in a CSV file."""
        from tidemine.data.labels import text_array
        from tidemine.data.readers.cells import Cells
        from tidemine.data.readers.options import Reading
        from tidemine.data.readers.table import MemoryTable

        context = {}
        for name, text in pairs("context", self.context).items():
            table = MemoryTable({name: text_array([text.strip()])}, 1)
            table.reading = Reading(**self.file.given())
            context[name] = Cells(table, name).ids()[0]
        reading = {option: value for option, value in self.given().items() if option != "table"}
        return reading | {"context": context}


@command("Warehouse")
def init(
    warehouse: Folder,
    roles: RoleOptions,
    every: Annotated[
        str | None, Option("Cut blocks by day, week or month. Default: a block an append.")
    ] = None,
    split_by: Annotated[
        list[str] | None, Option("Cut blocks by this column too. Repeat it for more.", "COLUMN")
    ] = None,
    stored_support: Annotated[
        str, Option("Store the counts of sets that are this common in a block.", "SHARE")
    ] = "0.1%",
    separator: Annotated[
        str | None, Option("What stands between the items of one line or cell.", "TEXT")
    ] = None,
    ignore_case: Annotated[bool, Option("Treat Tea and tea as one item.")] = False,
    sample: Annotated[str | None, Option(f"{SAMPLE_HELP} Default: 1%.", "SIZE")] = None,
) -> None:
    """Make an empty warehouse. Without --item, it holds plain records.

    tidemine init shop.tm --basket order_id --item product --time bought_at --every week
    """
    from tidemine.warehouse import Warehouse

    Warehouse.create(
        warehouse,
        **roles.given(),
        every=every,
        split_by=split_by,
        stored_support=stored_support,
        separator=separator,
        ignore_case=ignore_case,
        sample=sample,
    )
    log.info(f"Made the warehouse {printable(warehouse)}. Add to it with tidemine append.")


@command("Warehouse")
def append(
    writer: WriterOptions,
    files: Annotated[
        list[str], Argument("CSV, TSV, Parquet or xlsx files, a glob, or a database URL.", "FILE")
    ],
    data: DataOptions,
    name: Annotated[
        str | None, Option("What drop and replace will call it. Default: its number.")
    ] = None,
) -> None:
    """Add files to a warehouse, each whole or not at all.

    A file that is stored already changes nothing, so it is safe to run this again.

      tidemine append shop.tm january.csv --name jan --context region=west
    """
    if name is not None and len(files) > 1:
        raise TidemineError("`name` names one append; give one file with it.")
    shop, keywords = writer.open(), data.keywords()
    for file in files:
        if len(files) > 1 and "://" not in file:  # a URL may hold a password
            log.info(f"{printable(file)}:")
        shop.append(data.open(file), name, **keywords)


@command("Warehouse")
def replace(
    writer: WriterOptions,
    name: Append,
    file: Annotated[str, Argument("The corrected file.")],
    data: DataOptions,
) -> None:
    """Exchange the rows of one append for those of another file, in one step."""
    writer.open().replace(name, data.open(file), **data.keywords())


@command("Warehouse")
def drop(writer: WriterOptions, name: Append) -> None:
    """Remove the rows of one append."""
    writer.open().drop(name)


@command("Warehouse")
def delete(
    writer: WriterOptions,
    condition: Annotated[str | None, Argument("The rows to remove, as SQL.")] = None,
    where: Annotated[str | None, Option("The same, as an option.", "SQL")] = None,
    dry_run: Annotated[bool, Option("Only count the rows.")] = False,
) -> None:
    """Remove the rows that pass a condition, from every file and model. There is no undo.

    tidemine delete shop.tm "customer = 17"
    """
    if (chosen := where if condition is None else condition) is None or (condition and where):
        raise TidemineError('Give one condition, such as "customer = 17".')
    if dry_run:
        log.info(f"This would delete {counted(writer.open().where(chosen).row_count, 'row')}.")
    else:
        writer.open().delete(chosen)


@command("Warehouse")
def blocks(
    warehouse: Folder,
    output: OutputOptions,
    where: Annotated[str | None, Option("Only the blocks with a row that passes.", "SQL")] = None,
    appends: Annotated[bool, Option("List the appends instead.")] = False,
) -> None:
    """List a warehouse's blocks, or its appends."""
    from tidemine.warehouse import Warehouse

    if appends and where is not None:
        raise TidemineError("Give `appends` or `where`, not both.")
    shop = Warehouse(warehouse)
    table = shop.appends() if appends else (shop if where is None else shop.where(where)).blocks()
    output.emit(table, rows=len(table))


@command("Warehouse")
def check(
    writer: WriterOptions,
    rebuild: Annotated[bool, Option("Rebuild every derived file, damaged or not.")] = False,
) -> None:
    """Verify every file's checksum, and rebuild damaged derived files from the rows."""
    print(writer.open().check(rebuild))
