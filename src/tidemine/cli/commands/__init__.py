"""The commands. Every module here is imported at start-up, so a new file is all a command needs.

Import the library inside the function, to keep ``--help`` quick::

    @command("Patterns")
    def pairs(
        source: SourceOptions,
        size: SizeOptions,
        output: OutputOptions,
        method: Annotated[str, Option("How to search.")] = "auto",
    ) -> None:
        \"\"\"Find the items that are bought together.\"\"\"
        from tidemine import itemsets

        output.emit(itemsets(source.open(), max_length=2, method=method, **size.given()))

Each command must appear in the docs, in an example that starts ``$ tidemine pairs``.
"""
