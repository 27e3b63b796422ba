"""``tidemine svm``."""

import contextlib
import warnings
from typing import Annotated, Any

from tidemine.cli.command import Option, Options, command
from tidemine.cli.learners import LearningOptions
from tidemine.cli.output import OutputOptions
from tidemine.runtime.messages import log


class SvmOptions(Options):
    title = "Machine"

    kernel: Annotated[str | None, Option("linear (the default) or rbf.")] = None
    C: Annotated[float | None, Option("The price of a margin error. Default: 1.", "X", "-C")] = None
    method: Annotated[
        str | None,
        Option("auto, smo, chunking, newton, proximal; or roughly: squashing, reduced, greedy."),
    ] = None
    standardize: Annotated[
        bool, Option("Bring numeric columns to one scale first. Use it if their units differ.")
    ] = False
    gamma: Annotated[str | None, Option("For rbf: a number, scale (the default) or auto.")] = None
    basis_size: Annotated[int | None, Option("The size of an approximation. Default: 500.")] = None
    tol: Annotated[float | None, Option("Where SMO stops. Default: 0.001.", "X")] = None
    max_iter: Annotated[int | None, Option("The most steps for each machine.")] = None
    cache_size: Annotated[float | None, Option("Memory for caches. Default: 200.", "MB")] = None
    random_state: Annotated[int | None, Option("The seed of an approximation.")] = None

    def settings(self) -> dict[str, Any]:
        settings = self.given()
        with contextlib.suppress(KeyError, ValueError):
            settings["gamma"] = float(settings["gamma"])
        return settings


@command("Learners")
def svm(learning: LearningOptions, machine: SvmOptions, output: OutputOptions) -> None:
    """Fit a support vector machine, score it, and predict with it.

    Prints the weight of each feature, or for rbf the size of each machine.

        tidemine svm customers.csv --target left --standardize --test later.csv --save churn.svm

        tidemine svm new.csv --model churn.svm -o predicted.csv
    """
    from sklearn.exceptions import ConvergenceWarning

    from tidemine.svm import SVMClassifier

    with warnings.catch_warnings():
        warnings.simplefilter("always", ConvergenceWarning)
        warnings.showwarning = lambda message, *_, **__: log.warning(str(message))
        learning.run(SVMClassifier, machine.settings(), output, lambda m: output.emit(m.to_arrow()))
