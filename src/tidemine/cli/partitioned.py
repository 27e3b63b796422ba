"""The options for a source of many files, and its opening."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

from tidemine.cli.command import Option, Options
from tidemine.cli.databases import names_database
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.places import is_many_files, is_warehouse

if TYPE_CHECKING:
    from tidemine.data.source import Source


class PartitionOptions(Options):
    """Where, and within what memory, a glob or a folder of files is mined."""

    title = "Large data"

    memory: Annotated[
        str | None, Option("Stream the files within this much memory, such as 1GB.", "SIZE")
    ] = None
    workers: Annotated[int | None, Option("Start so many Dask workers on this machine.")] = None
    scheduler: Annotated[
        str | None, Option("Run on the Dask cluster at this address.", "ADDRESS")
    ] = None

    def applies_to(self, source: str) -> bool:
        """A glob, a folder that is no warehouse, or a file with one of these options."""
        if is_warehouse(source) or names_database(source):
            if option := next(iter(self.given()), None):
                raise TidemineError(f"`{option}` is for files, and not a warehouse or a database.")
            return False
        return bool(self.given()) or is_many_files(source)

    def open(self, source: str, keywords: Mapping[str, Any]) -> "Source":
        """`keywords` are all the reading options that were given, these among them."""
        from tidemine.distributed import partitions

        if "sheet" in keywords:
            raise TidemineError("`sheet` is for one workbook, which is read whole.")
        others = {name: value for name, value in keywords.items() if name != "scheduler"}
        return partitions(source, **others, client=self.scheduler)
