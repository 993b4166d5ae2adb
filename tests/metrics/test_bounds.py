"""No bound on a few rows is surer than the exact one of a proportion."""

from collections import Counter
from itertools import combinations_with_replacement, product

import pytest

import pipeline_eval as pe
from pipeline_eval.counts.model import CHAMPION, Cell
from pipeline_eval.counts.tally import Tally
from pipeline_eval.metrics.bounds.methods import bounds, paired_bounds
from pipeline_eval.metrics.catalog import METRICS
from pipeline_eval.metrics.slice_counts import Context, SliceCounts
from pipeline_eval.metrics.term import Term

TERMS = [
    Term(metric, ("a",) * (metric.scope == "class") + (1,) * metric.takes_level)
    for metric in METRICS.values()
    if metric.scope in ("matrix", "right", "class") and metric.kind != "count" and not metric.multilabel
]


def samples(classes, columns, most):
    for n in range(1, most + 1):
        for rows in combinations_with_replacement(product(classes, repeat=columns), n):
            cells = {Cell(row[0], row[1:]): Tally(count, count, count) for row, count in Counter(rows).items()}
            yield SliceCounts(
                Context("a", {}, "", weighted=False, steps={name: at for at, name in enumerate(classes)}), cells
            )


@pytest.mark.parametrize("term", [term for term in TERMS if term.metric.scope == "matrix"], ids=str)
def test_a_tiny_matrix_shows_no_more_than_a_run_of_successes(term):
    for sample in samples("abc", 2, 3):
        if (value := term.value(sample).number) is not None:
            low, high = bounds(term, sample, float(value))(0.05)
            share = 0.05 ** (1 / sample.rows) + 1e-9
            assert high >= 1 - share * (1 - term.metric.low)
            assert low <= share or term.metric.high > 1


@pytest.mark.parametrize("term", TERMS, ids=str)
def test_four_rows_never_tell_two_models_apart(term):
    """Of two equal models, one wins four times out of four in 1 of 16 samples."""
    for sample in [*samples("ab", 3, 4), *samples("abc", 3, 2)]:
        ours, theirs = term.value(sample).number, term.value(sample, CHAMPION).number
        if ours is not None and theirs is not None and ours != theirs:
            low, high = paired_bounds(term, sample, float(ours - theirs), 1, lead=False)(0.05)
            assert low < 0 < high, sample.cells


def status(rows, rule, **keys):
    columns = dict(zip("apcn", zip(*rows, strict=True), strict=True))
    keys = keys or {"count": "n"}
    return pe.check(columns, actual="a", predicted="p", champion="c", confidence="95%", rules=[rule], **keys).verdict


def test_two_rows_of_one_class_do_not_beat_the_champion():
    rows, rule = {"a": [1, 1], "s": [0.9, 0.8], "c": [0, 0]}, "weighted_precision >= champion"
    result = pe.check(rows, actual="a", score="s", champion={"score": "c"}, confidence="95%", rules=[rule])
    assert result.verdict == "inconclusive"


@pytest.mark.parametrize("name", ["recall", "precision"])
def test_rows_outside_the_denominator_are_no_evidence(name):
    rows = [(1, 1, 0, 2), (0, 0, 1, 2)] if name == "precision" else [(1, 1, 0, 4)]
    assert status([*rows, (0, 0, 0, 1000)], f"{name} >= champion") == "inconclusive"


def test_rows_without_weight_are_no_evidence():
    rows = [(1, 1, 0, 1)] * 2 + [(1, 1, 0, 1e-9)] * 50
    assert status(rows, "weighted_precision >= champion", weight="n") == "inconclusive"


@pytest.mark.parametrize(
    ("row", "rule", "enough"), [((1, 1, 0), "recall >= champion", 5), ((1, 1, 1), "recall >= champion - 5pp", 59)]
)
def test_a_pair_takes_as_many_rows_as_the_exact_test(row, rule, enough):
    """0.5 ** 5 and 0.95 ** 59 are the first powers under 5%."""
    assert [status([(*row, n)], rule) for n in (enough - 1, enough)] == ["inconclusive", "pass"]
