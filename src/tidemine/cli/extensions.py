"""The options for mining over a taxonomy, or over ranges of a table's numbers."""

from typing import Annotated, Any

from tidemine.cli.command import Option, Options
from tidemine.cli.sources import ReadingOptions
from tidemine.runtime.errors import TidemineError


class TaxonomyOptions(Options):
    title = "Taxonomy"

    taxonomy: Annotated[str | None, Option("A product table, or a table of links.", "FILE")] = None
    levels: Annotated[
        list[str] | None, Option("Its columns of categories, finest first.", "COLUMN", commas=True)
    ] = None
    name: Annotated[str | None, Option("Its column of names to show for ids.", "COLUMN")] = None
    taxonomy_item: Annotated[
        str | None, Option("Its column of items, if not named as --item is.", "COLUMN")
    ] = None
    child: Annotated[str | None, Option("For links, the lower node.", "COLUMN")] = None
    parent: Annotated[str | None, Option("For links, the upper node.", "COLUMN")] = None
    taxonomy_encoding: Annotated[str | None, Option("If its text is not UTF-8.", "NAME")] = None
    taxonomy_sheet: Annotated[str | None, Option("Its sheet in a workbook.", "NAME")] = None
    level: Annotated[
        list[str] | None,
        Option("Mine only these levels, and not all of them.", "COLUMN", commas=True),
    ] = None

    def keywords(self, source: str, reading: ReadingOptions) -> dict[str, Any]:
        """`taxonomy` and `level`, for the baskets of a SOURCE that is read in this way."""
        given = self.given()
        if self.taxonomy is None:
            if given:
                raise TidemineError(f"`{next(iter(given))}` needs `taxonomy`.")
            return {}
        from tidemine.patterns.taxonomy import Taxonomy

        options = {name.removeprefix("taxonomy_"): value for name, value in given.items()}
        path, level = options.pop("taxonomy"), options.pop("level", None)
        item, options["ignore_case"] = reading.items_of(source)
        if not (self.levels or self.name or self.child or self.parent):
            raise TidemineError(
                "Say what to take from the `taxonomy`: its column of names with `name`, or its "
                "columns of categories with `levels`. A table of links has `child` and `parent`."
            )
        if not (self.child or self.parent) and options.setdefault("item", item) is None:
            raise TidemineError("Name the taxonomy's column of items with `taxonomy_item`.")
        return {"taxonomy": Taxonomy(path, **options), "level": level}

    def clause(self) -> str:
        """The same taxonomy, as it follows TAXONOMY in a statement."""
        from tidemine.language import spelling

        given = {name.removeprefix("taxonomy_"): value for name, value in self.given().items()}
        named = f" NAMED {spelling.name(self.name)}" if self.name else ""
        return f"{spelling.text(given.pop('taxonomy'))} {spelling.reading(given)}{named}"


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
