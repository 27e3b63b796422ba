"""The options for mining over a taxonomy, or over ranges of a table's numbers."""

from collections.abc import Sequence
from typing import Annotated, Any

from tidemine.cli.command import Option, Options
from tidemine.cli.sources import ReadingOptions, items_of
from tidemine.runtime.errors import TidemineError


class NameOptions(Options):
    title = "Taxonomy"

    taxonomy: Annotated[str | None, Option("A product table.", "FILE")] = None
    name: Annotated[str | None, Option("Its column of names to show for ids.", "COLUMN")] = None
    taxonomy_item: Annotated[
        str | None, Option("Its column of items, if not named as in the sales.", "COLUMN")
    ] = None
    taxonomy_encoding: Annotated[str | None, Option("If its text is not UTF-8.", "NAME")] = None
    taxonomy_sheet: Annotated[str | None, Option("Its sheet in a workbook.", "NAME")] = None

    def check(self, inputs: Sequence[str]) -> None:
        given = self.given()
        if given and self.taxonomy is None:
            raise TidemineError(f"`{next(iter(given))}` needs `taxonomy`.")
        if given and not given.keys() & {"name", "levels", "child", "parent"}:
            more = ", or its columns of categories with `levels`" * hasattr(self, "levels")
            raise TidemineError(
                f"Say what to take from the `taxonomy`: its column of names with `name`{more}."
            )

    def keywords(self, source: str, reading: ReadingOptions | None = None) -> dict[str, Any]:
        """`taxonomy` and `level`, for the baskets of a SOURCE that is read in this way."""
        if self.taxonomy is None:
            return {}
        from tidemine.patterns.taxonomy import Taxonomy

        options = self._of_the_table()
        path, level = options.pop("taxonomy"), options.pop("level", None)
        item, options["ignore_case"] = items_of(source, reading)
        if not options.keys() & {"child", "parent"} and options.setdefault("item", item) is None:
            raise TidemineError("Name the taxonomy's column of items with `taxonomy_item`.")
        return {"taxonomy": Taxonomy(path, **options), "level": level}

    def clause(self) -> str:
        """The same taxonomy, as it follows TAXONOMY in a statement."""
        from tidemine.language import spelling

        given = self._of_the_table()
        named = f"NAMED {spelling.name(self.name)}" if self.name else ""
        words = spelling.text(given.pop("taxonomy")), spelling.reading(given), named
        return " ".join(filter(None, words))

    def _of_the_table(self) -> dict[str, Any]:
        return {name.removeprefix("taxonomy_"): value for name, value in self.given().items()}


class TaxonomyOptions(NameOptions):
    taxonomy: Annotated[str | None, Option("A product table, or a table of links.", "FILE")] = None
    levels: Annotated[
        list[str] | None, Option("Its columns of categories, finest first.", "COLUMN", commas=True)
    ] = None
    level: Annotated[
        list[str] | None, Option("Mine only these levels, and not all.", "COLUMN", commas=True)
    ] = None
    child: Annotated[str | None, Option("For links, the lower node.", "COLUMN")] = None
    parent: Annotated[str | None, Option("For links, the upper node.", "COLUMN")] = None


class RangeOptions(Options):
    title = "Ranges (with --layout records)"

    intervals: Annotated[int | None, Option("About how many to a column. Default: 8.")] = None
    completeness: Annotated[
        str | None, Option("Or as many as this partial completeness needs.", "K")
    ] = None
    max_range: Annotated[
        str | None, Option("Merge intervals up to this share of rows. Default: 30%.", "SHARE")
    ] = None
    cuts: Annotated[
        list[str] | None, Option("Your own bounds, such as age=30,40,65.", "COLUMN=N,N")
    ] = None
    categorical: Annotated[
        list[str] | None, Option("A column whose numbers are only codes.", "COLUMN")
    ] = None

    def given(self) -> dict[str, Any]:
        keywords = super().given()
        if self.cuts:
            parts = [text.rpartition("=") for text in self.cuts]
            if not all(column for column, _, _ in parts):
                raise TidemineError("Write `cuts` as a column and its bounds: age=30,40,65.")
            keywords["cuts"] = {column: numbers.split(",") for column, _, numbers in parts}
        return keywords
