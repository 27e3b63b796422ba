"""The options for a SOURCE that is a database, and for answers that go into one."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

from tidemine.cli.command import Option, Options
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.messages import counted, log, printable
from tidemine.sql.address import Address

if TYPE_CHECKING:
    from tidemine.data.source import Source
    from tidemine.results.result import Result

_KEYWORDS = ("table", "in_database", "basket", "item", "customer", "time", "quantity")


def names_database(word: str | None) -> bool:
    """Any URL does, so that one of an unknown kind is refused without its password being shown."""
    return word is not None and "://" in word


class TableOptions(Options):
    title = "Database"

    table: Annotated[str | None, Option("The table or view to read.", "NAME")] = None
    in_database: Annotated[bool, Option("Let no transaction leave the database.")] = False

    def refuse(self) -> None:
        """For a source that is no database."""
        for option in self.given():
            raise TidemineError(f"`{option}` needs a database URL as the source.")


def open_table(url: str, options: dict[str, Any]) -> "Source":
    from tidemine.sql.database import database

    for option in options:
        if option not in _KEYWORDS:
            raise TidemineError(f"`{option}` is for files, and does not apply to a database.")
    return database(url, **options)


class StoreOptions(Options):
    title = TableOptions.title

    explain: Annotated[bool, Option("Print the plan that was run, with its SQL.")] = False
    into: Annotated[
        str | None, Option("Store the rows as this table, in the source or in -o URL.", "NAME")
    ] = None
    replace: Annotated[bool, Option("Let --into replace a table.")] = False

    def aim(self, output: str | None, inputs: Sequence[str]) -> None:
        """Settle which database the answer goes into, before any work is done."""
        if self.into is None:
            if self.replace or names_database(output):
                raise TidemineError("Name the table to write with `into`.")
            return
        urls = set(filter(names_database, inputs if output is None else [output]))
        if len(urls) != 1:
            raise TidemineError("`into` needs a database: as the source, or as a URL in `output`.")
        Address.parse(url := urls.pop())
        vars(self)["url"] = url

    def store(self, result: "Result") -> None:
        from tidemine.sql.database import database

        result.write(database(vars(self)["url"]), self.into, self.replace)
        log.info(f"Wrote {counted(len(result), result.noun)} to {printable(str(self.into))}.")


def print_plan(result: "Result") -> None:
    plan = result.provenance.plan or "-- Read into memory, and mined here"
    print("\n".join(map(printable, plan.split("\n"))))
