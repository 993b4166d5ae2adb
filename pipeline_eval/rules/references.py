"""What a rule's limit refers to: the champion, the baseline, all rows, or the lowest or highest slice."""

from collections.abc import Callable
from functools import cache

from pipeline_eval.counts.model import CHAMPION
from pipeline_eval.counts.slices import Grouping, SliceValues
from pipeline_eval.metrics.bounds.intervals import Interval
from pipeline_eval.metrics.bounds.methods import Bounds
from pipeline_eval.metrics.evidence import Evidence
from pipeline_eval.metrics.term import Term, Value
from pipeline_eval.rules.decide import Measured, Reference
from pipeline_eval.rules.rule import Rule
from pipeline_eval.rules.slices import in_run


def references(
    rule: Rule, term: Term, judged: dict[SliceValues, Measured], evidence: Evidence, baseline: Evidence | str
) -> Callable[[SliceValues, Measured], Reference | None]:
    """A function that gives each slice's reference. `baseline` is the reason why there is none, if so."""
    shared = None
    match rule.bound.reference:
        case "champion" if evidence.has_champion:
            return lambda _, measured: Reference(term.value(measured.counts, CHAMPION), source=measured)
        case "champion":
            shared = _reference("the gate names no `champion`")
        case "baseline":
            return lambda values, _: _reference(in_baseline(baseline, term, rule.by, values))
        case "overall":
            shared = _reference(Measured(term, evidence.whole))
        case "min" | "max" as end:
            shared = _extreme(min if end == "min" else max, judged)
    return lambda *_: shared


def in_baseline(baseline: Evidence | str, term: Term, grouping: Grouping, values: SliceValues) -> Measured | str:
    """The same term and slice in the baseline, or why it has none."""
    if isinstance(baseline, str):
        return baseline
    term = term._replace(args=(*map(baseline.labels.find, term.classes), *term.levels))
    if None in term.args:
        return "the baseline does not have this class"
    if term.metric.scope == "scores" and not term.classes and not term.metric.view and baseline.context.scored_classes:
        return "the baseline has a score for each class"
    counts = in_run(baseline, grouping, values)
    return Measured(term, counts) if counts else "the baseline does not have this slice"


def _reference(measured: Measured | str) -> Reference:
    """From a measured value, or from the reason why there is none."""
    if isinstance(measured, str):
        return Reference(Value(None, measured))
    return Reference(measured.value, lambda: measured.bounds, measured)


def _extreme(pick: Callable[..., float], slices: dict[SliceValues, Measured]) -> Reference:
    """The lowest or highest slice. Its bounds are the lowest or highest of all slices' bounds."""
    defined = [measured for measured in slices.values() if measured.value.number is not None]
    if len(defined) < 2:
        return _reference("fewer than two slices can be compared")
    values = [measured.value for measured in defined]
    value = Value(pick(each.number for each in values), tolerance=max(each.tolerance for each in values))

    @cache
    def bounds() -> Bounds | None:
        of_slices = [measured.bounds for measured in defined if measured.bounds]
        if len(of_slices) < len(defined):
            return None

        @cache
        def at(alpha: float) -> Interval:
            # The lowest of many slices is low partly by luck, so its upper bound is corrected for their number.
            plain, corrected = ([each(level) for each in of_slices] for level in (alpha, alpha / len(of_slices)))
            lows, highs = (plain, corrected) if pick is min else (corrected, plain)
            return Interval(pick(end.low for end in lows), pick(end.high for end in highs))

        return at

    which = next(values for values, measured in slices.items() if measured.value.number == value.number)
    return Reference(value, bounds, slices[which], which)
