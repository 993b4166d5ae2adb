"""The figures that every result shows, whatever its rules."""

from collections.abc import Iterable, Iterator, Sequence
from heapq import nlargest
from typing import NamedTuple

from pipeline_eval.counts.model import CHAMPION, Cell
from pipeline_eval.counts.slices import Grouping
from pipeline_eval.counts.tally import Tally, effective_size
from pipeline_eval.metrics.bounds.intervals import DISPLAYED, mcnemar, newcombe, wilson
from pipeline_eval.metrics.catalog import METRICS
from pipeline_eval.metrics.evidence import Evidence
from pipeline_eval.metrics.slice_counts import SliceCounts
from pipeline_eval.metrics.term import Term
from pipeline_eval.result.estimates import estimate, estimates
from pipeline_eval.result.model import Changes, Comparison, Confusion, MatrixCell, RowAccount, SliceFigures

_MOST_CONFUSIONS = 20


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


def matrix_cells(evidence: Evidence) -> list[MatrixCell]:
    order = {label: at for at, label in enumerate(evidence.labels.classes)}
    cells = sorted(evidence.whole.matrix().cells.items(), key=lambda item: (order[item[0][0]], order[item[0][1]]))
    return [MatrixCell(actual, predicted, amount) for (actual, predicted), amount in cells if amount]


def confusions(evidence: Evidence, cells: list[MatrixCell]) -> list[Confusion]:
    whole, examples = evidence.whole, evidence.examples()
    costs: dict[tuple[str, str], float] = {}
    for cell, tally in whole.cells.items() if evidence.context.prices else ():
        if (error := (cell.actual, cell.predicted)) in evidence.context.prices:
            costs[error] = costs.get(error, 0) + float(evidence.context.cost(cell, tally))
    errors = [cell for cell in cells if cell.actual != cell.predicted]
    chosen = {*nlargest(_MOST_CONFUSIONS, errors, key=lambda cell: cell.count)}
    shown = [cell for cell in errors if (cell.actual, cell.predicted) in costs or cell in chosen]
    return [
        Confusion(
            *pair, cell.count, cell.count / whole.matrix().actual[cell.actual], costs.get(pair), examples.get(pair, [])
        )
        for cell in sorted(shown, key=lambda cell: -cell.count)
        for pair in [(cell.actual, cell.predicted)]
    ]


def changes(cells: Iterable[tuple[Cell, Tally]]) -> Changes:
    fixed = broke = 0
    for (actual, (ours, theirs)), tally in cells:
        fixed += tally.rows * (ours == actual != theirs)
        broke += tally.rows * (theirs == actual != ours)
    return Changes(fixed, broke, mcnemar(fixed, broke))


def comparison(evidence: Evidence, extra: Sequence[Term], *, predicts: bool) -> Comparison:
    both = evidence.whole.paired()
    by_class: dict[str, list[tuple[Cell, Tally]]] = {label: [] for label in evidence.labels.classes}
    for cell, tally in both.cells.items() if predicts and not evidence.context.multilabel else ():
        by_class[cell.actual].append((cell, tally))
    return Comparison(
        changes=changes(both.cells.items()) if predicts else None,
        by_class={label: changes(cells) for label, cells in by_class.items() if cells},
        metrics=estimates(evidence, both, extra, CHAMPION, predicts=predicts),
        rows=both.rows,
        model_metrics=None if both is evidence.whole else estimates(evidence, both, extra, predicts=predicts),
    )


def slice_figures(evidence: Evidence, groupings: Iterable[Grouping]) -> Iterator[SliceFigures]:
    positive = evidence.labels.positive
    rates = (
        ("fnr", "fpr", "precision") if positive in evidence.labels.classes and not evidence.context.multilabel else ()
    )
    terms = [Term(METRICS["error_rate"]), *(Term(METRICS[name], (positive,)) for name in rates)]
    named, whole = {str(term): term for term in terms}, _errors(evidence.whole)
    for grouping in filter(None, groupings):
        slices, columns = evidence.slices(grouping), list(map(str, grouping))
        for values, counts in slices.items():
            errors = _errors(counts)
            yield SliceFigures(
                dict(zip(columns, values, strict=True)),
                counts.rows,
                errors.wrong / whole.wrong if whole.wrong else None,
                _is_worse_than_rest(errors, whole, DISPLAYED / len(slices)),
                {name: estimate(term, counts) for name, term in named.items()},
                changes(counts.paired().cells.items()) if evidence.has_champion else None,
                grouping,
            )


class _Errors(NamedTuple):
    """A slice's weight, squared weight and wrongly predicted weight."""

    weight: float
    square: float
    wrong: float


def _errors(counts: SliceCounts) -> _Errors:
    matrix = counts.matrix()
    return _Errors(matrix.total, counts.matrix(of="square").total, max(matrix.total - matrix.correct, 0))


def _is_worse_than_rest(part: _Errors, whole: _Errors, alpha: float) -> bool:
    others = whole.weight - part.weight
    if part.wrong * others <= (whole.wrong - part.wrong) * part.weight:
        return False
    size, size_of_rest = effective_size(part.weight, part.square), effective_size(others, whole.square - part.square)
    if size < 1 or size_of_rest < 1:
        return False
    rate, rate_of_rest = part.wrong / part.weight, min(max((whole.wrong - part.wrong) / others, 0), 1)
    # Wilson's lower bound is too bold for a few errors, so one of them is not counted.
    around = wilson(max(rate * size - 1, 0), size, alpha)
    return newcombe(rate, around, rate_of_rest, wilson(rate_of_rest * size_of_rest, size_of_rest, alpha)).low > 0
