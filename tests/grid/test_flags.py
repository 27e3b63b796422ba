"""Each option of a verb has its flag on the command line, and each flag its option."""

import inspect

import pytest

import tidemine as tm
from tests.grid.cases import RANGES, VERBS
from tidemine.cli.command import _parameters
from tidemine.cli.extensions import TaxonomyOptions
from tidemine.cli.output import OutputOptions
from tidemine.cli.parsing import all_commands
from tidemine.cli.sources import ReadingOptions, SourceOptions

COMMANDS = {verb: verb for verb in VERBS} | {"evaluate": "recommend"}

NO_FLAG = {
    "evaluate": dict.fromkeys(RANGES, "a cart holds items, and no ranges"),
}
NO_OPTION = {
    "sequences": dict.fromkeys(["rules", "min_confidence", "min_lift"], "they call .rules()"),
    "compare": {
        **dict.fromkeys(["where_a", "where_b"], "they call .where() on a side"),
        "set": "it goes to the constructor of the model",
    },
    "evaluate": dict.fromkeys(["cart", "carts", "evaluate"], "they choose what recommend does"),
}
NO_READING_FLAG = {
    "data": "it is the SOURCE argument",
    "url": "it is the SOURCE argument",
    "client": "--scheduler takes its address",
    "max_candidates": "it follows from --memory, and is set only to study the methods",
}


def flags(*groups):
    return {each.name for group in groups for each in _parameters(group, "")}


def options(function):
    found = inspect.signature(function).parameters
    names = {name for name, each in found.items() if each.kind != each.VAR_KEYWORD}
    return names if len(names) == len(found) else names | options(tm.rules)


@pytest.mark.parametrize("verb", VERBS)
def test_options_and_flags_match(verb):
    given, taken = set(all_commands()[COMMANDS[verb]].parameters), options(getattr(tm, verb))
    assert taken - given == NO_FLAG.get(verb, {}).keys()
    # These open the source, build the taxonomy and write the answer.
    around = flags(SourceOptions, OutputOptions)
    around |= flags(TaxonomyOptions) if "taxonomy" in taken else set()
    assert given - taken - around == NO_OPTION.get(verb, {}).keys()


def test_so_do_those_that_open_a_source():
    taken = options(tm.transactions) | options(tm.database) | options(tm.partitions)
    assert taken - flags(ReadingOptions) == NO_READING_FLAG.keys()
    assert flags(ReadingOptions) - taken == {"scheduler"}


def test_so_do_those_of_a_taxonomy():
    given = {name.removeprefix("taxonomy_") for name in flags(TaxonomyOptions)}
    assert options(tm.Taxonomy) - given == {"data", "ignore_case"}  # --taxonomy, and the source's
    assert given - options(tm.Taxonomy) == {"taxonomy", "level"}  # which are the verb's
