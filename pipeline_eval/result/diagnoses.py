"""What a reader asks next about a broken check: how the champion does there, and which errors broke it."""

from collections.abc import Iterable, Mapping, Sequence
from heapq import nsmallest
from itertools import product

from pipeline_eval.counts.model import CHAMPION, Cell, add_examples
from pipeline_eval.counts.slices import Grouping, SliceValues, slice_key
from pipeline_eval.metrics.evidence import Evidence
from pipeline_eval.metrics.matrix import Binary
from pipeline_eval.metrics.slice_counts import SliceCounts
from pipeline_eval.metrics.term import Term
from pipeline_eval.result.model import Confusion, Diagnosis
from pipeline_eval.rules.explain import size_of
from pipeline_eval.rules.judge import Judge
from pipeline_eval.rules.rule import Check, Rule
from pipeline_eval.rules.slices import Spellings
from pipeline_eval.rules.worst import worst_broken

_MOST_CONFUSIONS = 3


def diagnoses(
    judge: Judge, rules: Sequence[Rule], checks: Sequence[Check], predicts: Sequence[bool]
) -> list[Diagnosis]:
    """One for each of the worst broken checks. `predicts` says of each model whether it has predictions."""
    evidence, found = judge.evidence, []
    broken = [check for check in worst_broken(checks) if check.value is not None]
    for position, rule in enumerate(rules):
        of_rule = [check for check in broken if check.position == position]
        slices = evidence.slices(rule.by) if of_rule else {}
        if any(tuple(check.slice.values()) not in slices for check in of_rule):  # It has no rows, or several spellings.
            slices = judge.expected.slices(rule, evidence, judge.baseline)
        for check in of_rule:
            term, values = check.term, tuple(check.slice.values())
            assert term, "Every check of a run has its term."
            counts = slices[values]
            champion, size = _champion(rule, term, counts, predicts) if evidence.has_champion else (None, None)
            confusions = _confusions(term, counts, evidence.examples(_ids_in(evidence, rule.by, values)))
            found.append(Diagnosis(position, check.metric, check.slice, champion, size, confusions))
    return found


def _champion(rule: Rule, term: Term, counts: SliceCounts, predicts: Sequence[bool]) -> tuple[float | None, str | None]:
    """The champion's value and what it rests on, unless the check's reason already gives those."""
    can_compare = term.metric.on_scores or (term.metric.uses_cutoff and all(predicts))
    if not can_compare or rule.bound.reference == "champion":
        return None, None
    theirs = term.value(both := counts.paired(), CHAMPION).number
    return (None, None) if theirs is None else (float(theirs), size_of(term, both, CHAMPION))


def _ids_in(evidence: Evidence, grouping: Grouping, values: SliceValues) -> Mapping[Cell, list[str]]:
    """The ids that were kept of one slice, in all its spellings."""
    if not (values and (counted := evidence.counted(grouping))):
        return evidence.counts.examples
    by_part = {slice_key(part): value for part, value in zip(grouping, values, strict=True)}
    in_order = [by_part[slice_key(part)] for part in counted]
    found: dict[Cell, list[str]] = {}
    for spelled in product(*(value.each if isinstance(value, Spellings) else [value] for value in in_order)):
        for cell, ids in evidence.counts.slice_examples.get((counted, spelled), {}).items():
            add_examples(found, cell, ids)
    return found


def _confusions(term: Term, counts: SliceCounts, ids: Mapping[tuple[str, str], list[str]]) -> list[Confusion]:
    """The commonest errors of a slice among those that count against a term."""
    metric = term.metric
    if counts.context.multilabel or metric.view or not (metric.uses_cutoff and metric.better):
        return []
    matrix = counts.matrix()
    errors = (
        (-amount, actual, predicted)
        for actual, predicted in _cells_against(term, counts)
        if actual != predicted and (amount := matrix.by_actual.get(actual, {}).get(predicted))
    )
    return [
        Confusion(actual, predicted, -less, -less / matrix.actual[actual], None, ids.get((actual, predicted), []))
        for less, actual, predicted in nsmallest(_MOST_CONFUSIONS, errors)
    ]


def _cells_against(term: Term, counts: SliceCounts) -> Iterable[tuple[str, str]]:
    """The actual and predicted classes whose errors make a term worse, such as the misses of its class for recall."""
    by_actual = counts.matrix().by_actual
    match term.metric.scope:
        case "pair":
            return [term.args]
        case "costs":
            return [pair for pair, price in counts.context.prices.items() if price]
        case "class":
            label, (misses, alarms) = term.args[0], errors_that_count(term)
            missed = [(label, other) for other in by_actual.get(label, ()) if misses]
            return [*missed, *((other, label) for other in by_actual if alarms)]
    return ((actual, predicted) for actual, row in by_actual.items() for predicted in row)


def errors_that_count(term: Term) -> tuple[bool, bool]:
    """Whether a one-class metric moves with one more miss, and with one more false alarm."""
    without, missed, alarm = (term.metric.formula(Binary(1, fn, fp, 1)) for fn, fp in ((0, 0), (1, 0), (0, 1)))
    if without == missed == alarm:  # A count of right rows, which the errors of its own class take from.
        return term.metric.name == "tp", term.metric.name == "tn"
    return without != missed, without != alarm


def rests_on_predictions(term: Term) -> bool:
    """Whether predictions decide which rows are in a proportion's denominator, as they do for precision."""
    if term.metric.scope != "class":
        return False
    right, wrong = Binary(1, 0, 0, 2), Binary(0, 1, 2, 0)  # The same three rows.
    return bool(term.metric.formula(right)[1] != term.metric.formula(wrong)[1])
