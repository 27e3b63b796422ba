"""Every verb and option on every source: the answer in memory, or a refusal that the docs give."""

import functools
import inspect

import pytest

import tidemine as tm
from tests.grid.cases import CASES, ELSEWHERE, OF_A_SAMPLE, STATEMENTS, VERBS, Case
from tests.grid.places import PLACES, RECORDS, ROLES, SALES, SLICES, TAXONOMY, grid, narrowed
from tests.grid.refusals import REFUSALS, outcome

SIDES = {"source", "a", "b"}


def parameters(verb):
    found = inspect.signature(getattr(tm, verb)).parameters
    return {
        n: each for n, each in found.items() if n not in SIDES and each.kind != each.VAR_KEYWORD
    }


@functools.cache
def in_memory(records=False):
    return (
        tm.transactions(RECORDS, layout="records") if records else tm.transactions(SALES, **ROLES)
    )


@functools.cache
def expected(case, condition):
    return case.ask(narrowed(in_memory(case.of_records), condition))


def gist(found):
    """All that a source must not change."""
    figures = found.provenance.notes if found.kind == "changes" else None
    made = found.provenance
    size = None if found.kind == "estimates" else made.baskets  # that counts the sample
    return found.to_arrow().to_pylist(), size, made.options.get("items"), figures


def check_same(found, wanted, place):
    if found.kind != "changes" or not place.keeps_baskets:
        assert gist(found) == gist(wanted)
        assert found.to_arrow().schema == wanted.to_arrow().schema
        return
    assert found.deviation == pytest.approx(wanted.deviation)
    assert 0 < found.p_value <= 1
    ours, theirs = (
        {tuple(row["items"]): (row["count_a"], row["count_b"]) for row in each}
        for each in (found, wanted)
    )
    if found.provenance.options["fdr"] == 1:
        assert ours == theirs
    assert all(ours[items] == theirs[items] for items in ours.keys() & theirs.keys())


@pytest.mark.parametrize(("place", "case", "condition"), grid(CASES, PLACES[1:]))
def test_the_answer_is_that_in_memory(opener, place, case, condition):
    source = opener(place, condition, case.of_records)
    with outcome(case.words, place):
        found = case.ask(source)
        check_same(found, expected(case, condition), place)


@pytest.mark.parametrize(("place", "verb", "condition"), grid(STATEMENTS, PLACES[1:]))
def test_so_is_that_of_a_statement(opener, place, verb, condition):
    text = STATEMENTS[verb].format(where=f"WHERE {condition}" if condition else "")
    wanted = tm.query(text, shop=in_memory(), tree=TAXONOMY)
    assert len(wanted)
    with outcome({verb}, place):
        check_same(tm.query(text, shop=opener(place), tree=TAXONOMY), wanted, place)


@pytest.mark.parametrize("verb", [verb for verb in VERBS if "max_results" in parameters(verb)])
def test_too_large_an_answer_is_refused(opener, place, verb):
    case = Case(verb, {"min_count": 20, "max_length": 1 + (verb == "rules"), "max_results": 1})
    with outcome(case.words, place):
        try:
            case.ask(opener(place))
        except tm.TooManyResults:
            return
        pytest.fail("It was answered.")


@pytest.mark.parametrize("verb", VERBS)
def test_every_option_has_a_case(verb):
    used = {option for case in CASES if case.verb == verb for option in case.options}
    assert not parameters(verb).keys() - used - ELSEWHERE.keys()


@pytest.mark.parametrize("case", CASES, ids=str)
def test_a_case_has_an_answer_that_each_of_its_options_shapes(case):
    assert all(len(expected(case, condition)) for condition in SLICES.values())
    idle = []
    for option in case.options:
        try:
            other = case.without(option).ask(in_memory(case.of_records))
        except (tm.TidemineError, TypeError):
            continue
        idle += [option] * (gist(other) == gist(expected(case, None)))
    assert set(idle) <= OF_A_SAMPLE


def test_the_verbs_mean_the_same_by_an_option():
    """Each lists its keywords in full, for help() and for editors. They must not drift apart."""
    ours = parameters("itemsets")
    for verb in VERBS:
        for name, theirs in parameters(verb).items():
            if name in ours and name != "min_length":
                assert theirs.default == ours[name].default, (verb, name)
                assert theirs.annotation == ours[name].annotation, (verb, name)
    assert ours.keys() <= parameters("rules").keys()


def test_every_refusal_in_the_docs_is_tried():
    from tests.grid.test_methods import WORDS

    tried = {"fit", *WORDS}.union(*(case.words for case in CASES))
    traits = frozenset().union(*(place.traits for place in PLACES))
    for row in REFUSALS:
        assert row.words <= tried
        assert row.traits <= traits
