"""``tidemine tree``."""

from typing import Annotated, Any

from tidemine.cli.command import Option, Options, command
from tidemine.cli.learners import LearningOptions
from tidemine.cli.output import OutputOptions
from tidemine.runtime.errors import TidemineError, check_choice

_METHODS = ("auto", "rainforest", "sprint", "clouds", "boat", "hoeffding")
_VIEWS = ("tree", "rules", "sql")


class TreeOptions(Options):
    title = "Tree"

    method: Annotated[
        str | None,
        Option("auto, rainforest, sprint, clouds or boat, which give one tree; or hoeffding."),
    ] = None
    criterion: Annotated[str | None, Option("gini or entropy.")] = None
    max_depth: Annotated[int | None, Option("The most tests on the way to a leaf.")] = None
    min_samples_split: Annotated[int | None, Option("A node with fewer rows is a leaf.")] = None
    min_samples_leaf: Annotated[int | None, Option("The fewest rows in a leaf.")] = None
    pruning: Annotated[str | None, Option("mdl, or cost-complexity with --alpha.")] = None
    alpha: Annotated[float | None, Option("The error rate that a leaf must save.")] = None
    categorical: Annotated[
        list[str] | None, Option("A column of numbers that are only codes.", "COLUMN")
    ] = None
    memory_mb: Annotated[int | None, Option("Larger data is scanned instead of loaded.")] = None


@command("Learners")
def tree(
    learning: LearningOptions,
    settings: TreeOptions,
    output: OutputOptions,
    show: Annotated[
        str | None, Option("Print the tree, its rules or its sql. Default: tree, or rules with -o.")
    ] = None,
) -> None:
    """Fit a decision tree, score it, or predict with it.

    tidemine tree customers.csv --target left --max-depth 4 --test later.csv --save churn.model
    tidemine tree new.csv --model churn.model -o predictions.csv
    """
    given, to_table = settings.given(), bool(output.given())
    check_choice("method", given.get("method", "auto"), _METHODS)
    check_choice("show", view := show or ("rules" if to_table else "tree"), _VIEWS)
    if to_table and view != "rules":
        raise TidemineError(f'`show="{view}"` prints text, not a table; redirect it with >.')
    from tidemine.trees import HoeffdingTree, TreeClassifier
    from tidemine.trees.tree import TreeLearner

    kind: Any = TreeClassifier
    if learning.model is not None:
        kind = TreeLearner
    elif settings.method == "hoeffding":
        kind = HoeffdingTree
        del given["method"]
        if unknown := [name for name in given if name not in kind().get_params()]:
            raise TidemineError(f"`{unknown[0]}` is for exact trees, not for a Hoeffding tree.")

    def describe(learner: Any) -> None:
        if view == "rules":
            output.emit(learner.rules())
        elif view == "tree":
            print(learner.to_text() if show else learner)
        elif hasattr(learner, "to_sql"):
            print(learner.to_sql())
        else:
            raise TidemineError("A Hoeffding tree has no SQL form; ask for its rules.")

    if show is not None and learning.model is not None and learning.predict is None:
        describe(learning.table.load(kind, learning.model, given))
    else:
        learning.run(kind, given, output, describe)
