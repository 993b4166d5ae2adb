"""The figures that every result shows, whatever its rules."""

from collections.abc import Iterable, Sequence
from heapq import nlargest
from math import prod

from pipeline_eval.counts.model import CHAMPION, Cell
from pipeline_eval.counts.tally import Tally
from pipeline_eval.metrics.bounds.intervals import DISPLAYED, mcnemar
from pipeline_eval.metrics.bounds.methods import paired_bounds
from pipeline_eval.metrics.catalog import METRICS
from pipeline_eval.metrics.evidence import Evidence
from pipeline_eval.metrics.slice_counts import SliceCounts
from pipeline_eval.metrics.term import Term
from pipeline_eval.result.estimates import estimates
from pipeline_eval.result.matrix import MatrixCell, MatrixCells
from pipeline_eval.result.model import Changes, Comparison, Confusion, RowAccount
from pipeline_eval.rules.rule import EVERY, Check

_MOST_CONFUSIONS = 20
# Besides those that rules name, the metrics whose difference from the champion's is tested.
_TESTED = ("accuracy", "exact_match", "abstain_rate", "roc_auc", "total_cost")
_TESTED_OF_POSITIVE = ("precision", "recall", "f1")
_TESTED_OF_MATRIX = ("balanced_accuracy", "macro_f1", "mcc", "quadratic_kappa", "mae")
_P_VALUES = [step * 10.0**power for power in range(-6, 0) for step in (1, 2, 3, 4, 5, 7)]
_FEW_CELLS = 100  # With more, resampling the matrix would slow a run down.
_MOST_TESTED = 15  # Of the checks of rules on every class.


def account(evidence: Evidence) -> RowAccount:
    whole, counts = evidence.whole, evidence.counts
    return RowAccount(
        total=whole.rows + whole.left_out + counts.immature + counts.superseded,
        evaluated=whole.rows,
        no_actual=whole.no_actual,
        no_prediction=whole.no_prediction,
        immature=counts.immature,
        superseded=counts.superseded,
        abstained=whole.abstained,
        repeated_keys=counts.keys.repeated_keys or 0,
        unmatched_truth=counts.keys.unmatched_truth,
    )


def confusions(evidence: Evidence, matrix: MatrixCells) -> list[Confusion]:
    """The commonest errors and all that have a cost, the largest first."""
    whole, examples = evidence.whole, evidence.examples(evidence.counts.examples)
    costs: dict[tuple[str, str], float] = {}
    for cell, tally in whole.cells.items() if evidence.context.prices else ():
        if (error := (cell.actual, cell.predicted)) in evidence.context.prices:
            costs[error] = costs.get(error, 0) + float(evidence.context.cost(cell, tally))
    commonest: list[MatrixCell] = []
    for actual in evidence.labels.classes:
        least = commonest[-1].count if len(commonest) == _MOST_CONFUSIONS else 0
        commonest += matrix.commonest_errors(actual, _MOST_CONFUSIONS, above=least)
        commonest = sorted(commonest, key=lambda cell: -cell.count)[:_MOST_CONFUSIONS]
    pairs = {(cell.actual, cell.predicted) for cell in commonest} | costs.keys()
    found = [
        Confusion(*pair, count, count / whole.matrix().actual[pair[0]], costs.get(pair), examples.get(pair, []))
        for pair in pairs
        if pair[0] != pair[1] and (count := matrix.counts_of(pair[0]).get(pair[1]))
    ]
    order = evidence.context.steps
    return sorted(found, key=lambda error: (-error.amount, order[error.actual], order[error.predicted]))


def changes(cells: Iterable[tuple[Cell, Tally]]) -> Changes:
    fixed = broke = 0
    for (actual, (ours, theirs)), tally in cells:
        fixed += tally.rows * (ours == actual != theirs)
        broke += tally.rows * (theirs == actual != ours)
    return Changes(fixed, broke, mcnemar(fixed, broke))


def changes_in(both: SliceCounts) -> Changes:
    """In rows that both models predicted. Under `cluster` or `sampled_by`, the p-value allows for that."""
    found = changes(both.cells.items())
    if not (both.context.clustered or both.context.sample) or found.p_value == 1:
        return found
    term = Term(METRICS["error_rate"])
    gap = float((term.value(both).number or 0) - (term.value(both, CHAMPION).number or 0))
    bounds = paired_bounds(term, both, gap, 1, lead=False)
    # The lowest level at which the bounds of the gap in error rate leave out 0.
    clear = (p for p in _P_VALUES if p >= found.p_value and bounds and prod(bounds(p / 2)) > 0)
    return found._replace(p_value=next(clear, 1.0))


def comparison(evidence: Evidence, extra: Sequence[Term], checks: Sequence[Check], *, predicts: bool) -> Comparison:
    both = evidence.whole.paired()
    by_class: dict[str, list[tuple[Cell, Tally]]] = {label: [] for label in evidence.labels.classes}
    for cell, tally in both.cells.items() if predicts and not evidence.context.multilabel else ():
        by_class[cell.actual].append((cell, tally))
    theirs = estimates(evidence, both, extra, CHAMPION, predicts=predicts)
    positive = evidence.labels.positive
    of_positive = [str(Term(METRICS[name], (positive,))) for name in _TESTED_OF_POSITIVE if positive]
    of_each = nlargest(_MOST_TESTED, (c for c in checks if EVERY in c.rule_args and not c.slice), lambda c: c.excess)
    of_matrix = _TESTED_OF_MATRIX if len(by_class) > 2 and len(both.cells) <= _FEW_CELLS else ()
    names = dict.fromkeys([*map(str, extra), *(check.metric for check in of_each), *_TESTED, *of_positive, *of_matrix])
    tests = {name: _beyond_noise(term, both) for name in names if name in theirs and (term := theirs[name].term)}
    return Comparison(
        changes=changes_in(both) if predicts else None,
        by_class={label: changes(cells) for label, cells in by_class.items() if cells},
        metrics=theirs,
        rows=both.rows,
        model_metrics=None if both is evidence.whole else estimates(evidence, both, extra, predicts=predicts),
        beyond_noise={name: answer for name, answer in tests.items() if answer is not None},
    )


def _beyond_noise(term: Term, both: SliceCounts) -> bool | None:
    """Whether the 95% interval of the difference between the models leaves out 0. None if it has no interval."""
    if term.metric.as_share:  # On the same rows, a count moves with its share.
        term = Term(METRICS[term.metric.as_share], term.args)
    ours, theirs = term.value(both), term.value(both, CHAMPION)
    if ours.number is None or theirs.number is None or not term.metric.better or term.metric.kind == "count":
        return None
    if ours.number == theirs.number:
        return False
    if not (bounds := paired_bounds(term, both, float(ours.number - theirs.number), 1, lead=False)):
        return None
    (low, high), tolerance = bounds(DISPLAYED), ours.tolerance + theirs.tolerance
    return low > tolerance or high < -tolerance
