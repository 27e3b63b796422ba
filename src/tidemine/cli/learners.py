"""Fit, score and predict: the flow that the commands of the learners share."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any

from tidemine.cli.command import Argument, Option, Options
from tidemine.cli.output import OutputOptions
from tidemine.cli.sources import FileOptions
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.messages import counted, log, printable


class TableOptions(Options):
    """One plain table, and the part of it to use."""

    title = "Source"

    source: Annotated[
        str, Argument("A CSV, Parquet or xlsx file, a quoted glob, or a warehouse folder.")
    ]
    where: Annotated[
        str | None, Option('Use only the rows that pass, such as "age > 17".', "SQL")
    ] = None
    features: Annotated[
        list[str] | None,
        Option("A column to learn from; repeat it for more. Default: all.", "COLUMN"),
    ] = None
    ignore: Annotated[
        list[str] | None, Option("A column not to learn from, such as an id.", "COLUMN")
    ] = None
    file: FileOptions

    def open(self, other: str | None = None) -> Any:
        """The rows of SOURCE that pass `where`, or all those of an `other` source."""
        import tidemine as tm

        name = other or self.source
        rows = tm.Warehouse(name) if Path(name).is_dir() else tm.records(name, **self.file.given())
        return (rows if other or self.where is None else rows.where(self.where)).pinned()

    def examples(self, target: str | None = None) -> Any:
        """The chosen features of SOURCE, as a learner's X. They still hold the `target`."""
        from tidemine.learning.examples import Examples

        every = Examples.of(self.open())
        kept = every.select([target] if target else []).names
        dropped = (*every.select(self.ignore or ()).names, *kept)
        names = every.select(self.features or every.names).names
        return every.select(
            [*(name for name in dict.fromkeys(names) if name not in dropped), *kept]
        )

    def load(self, kind: Any, path: str, settings: Mapping[str, Any]) -> Any:
        """A saved model, if no option was given that only a fit could use."""
        if given := [*settings, *(name for name in ("features", "ignore") if getattr(self, name))]:
            raise TidemineError(f"`{given[0]}` is for fitting; leave it out with `model`.")
        import tidemine as tm

        if not isinstance(model := tm.load(path), kind):
            raise TidemineError(
                f"{printable(path)} holds a {type(model).__name__}, which is for another command. "
                "Give `model` a file that this command wrote with `save`."
            )
        return model


class LearningOptions(Options):
    title = "Learning"

    table: TableOptions
    target: Annotated[str | None, Option("The column of classes.", "COLUMN")] = None
    test: Annotated[str | None, Option("Score the model on these other rows.", "FILE")] = None
    predict: Annotated[str | None, Option("Predict the class of these rows.", "FILE")] = None
    save: Annotated[str | None, Option("Keep the fitted model in this file.", "PATH")] = None
    model: Annotated[
        str | None,
        Option("Use a saved model: score SOURCE if --target is given, or else predict it.", "FILE"),
    ] = None

    def run(
        self,
        kind: Any,
        settings: Mapping[str, Any],
        output: OutputOptions,
        describe: Callable[[Any], None],
    ) -> None:
        """Fit ``kind(**settings)``, or load one, and do what the options ask.

        ``describe(learner)`` emits the fitted model, when no rows are to be predicted.
        """
        table, target, predict = self.table, self.target, self.predict
        if self.model is not None:
            learner = table.load(kind, self.model, settings)
            if target is not None:
                _report(learner, table.open(), target, table.source)
        elif target is None:
            raise TidemineError("Name the column to predict with `target`, or a saved `model`.")
        else:
            examples = table.examples(target)
            learner = kind(**settings).fit(examples, target)
            features = counted(learner.n_features_in_, "feature")
            log.info(f"Fitted on {counted(len(examples), 'row')} and {features}.")
        if self.save is not None:
            keep(learner, self.save)
        if self.test is not None:
            if target is None:
                raise TidemineError("`test` needs `target`, the column of classes.")
            _report(learner, table.open(self.test), target, self.test)
        if predict is not None or target is None:
            rows = table.open(predict).to_arrow()
            output.emit(with_column(rows, "predicted", learner.predict(rows)))
        elif self.model is None or output.output is not None:
            describe(learner)


def keep(learner: Any, path: str) -> None:
    learner.save(path)
    log.info(f"Saved the model to {printable(path)}.")


def _report(learner: Any, rows: Any, target: str, name: str) -> None:
    accuracy = learner.score(rows, target)
    log.info(f"Accuracy on {printable(name)}: {accuracy:.2%} of {counted(rows.row_count, 'row')}.")


def with_column(table: Any, name: str, values: Any) -> Any:
    """An Arrow table with one more column, whose name is numbered if it is taken."""
    import pyarrow as pa

    from tidemine.data.readers.table import unique_names

    return table.append_column(unique_names([*table.column_names, name])[-1], pa.array(values))
