"""Why a check came out as it did, in counts and in the user's class names."""

from functools import lru_cache
from typing import NamedTuple

from pipeline_eval.counts.labels import Labels
from pipeline_eval.counts.model import CANDIDATE, CHAMPION
from pipeline_eval.formatting import Number, amount, figure, plural
from pipeline_eval.metrics.slice_counts import SliceCounts
from pipeline_eval.metrics.term import Term
from pipeline_eval.rules.decide import Decision, Measured, Reference, limit_of
from pipeline_eval.rules.rule import Rule, Status, slice_name

_DEMANDS = {
    "<=": "The maximum is",
    ">=": "The minimum is",
    "<": "It must be under",
    ">": "It must be over",
    "==": "It must be exactly",
}
_REFERENCES = {
    "overall": "all slices together",
    "min": "the lowest slice",
    "max": "the highest slice",
    "champion": "the champion",
    "baseline": "the baseline",
}


class Wording(NamedTuple):
    """What a check's reason says apart from its class and its slice, so that checks with equal counts can share it."""

    state: str  # Such as `is 76.5%`.
    rest: str | None = None  # What follows the counts behind that value, or None if there is no value to explain.


def wording(rule: Rule, measured: Measured, reference: Reference | None, decision: Decision) -> Wording:
    term, counts, value, limit = measured.term, measured.counts, measured.value.number, limit_of(rule, reference)
    if decision.status == "skipped":
        rows = plural(term.support(counts), "row")
        return Wording(f"is not judged. It rests on {rows}, and `min_support` asks for {rule.min_support:,}")
    if value is None:
        return Wording(f"is undefined: {measured.value.reason}")
    state = f"is {figure(value, percent=rule.percent, unlike=limit)}"
    if limit is None:
        why = reference.value.reason if reference else ""
        return Wording(state, f", but `{rule.bound.reference}` is undefined: {why}")
    if rule.confidence and decision.interval is None:
        lack = "no cost has occurred" if term.metric.scope == "costs" else "the counts are too many or too uneven"
        return Wording(state, f", but its bounds cannot be computed: {lack}")
    rest = f". {_demand(rule, measured, limit, exact=reference is None)}"
    rest += f". {_origin(rule, term, reference)}" if reference else ""
    return Wording(state, rest + _certainty(rule, decision, value, limit))


def reason(subject: str, measured: Measured, words: Wording, labels: Labels) -> str:
    """Such as `recall is 76.5% (130 of 170 spam found). The minimum is 90%, or 153 of the 170 rows`.

    Its last sentence has no full stop yet, so that the caller can go on with it.
    """
    if words.rest is None:
        return f"{subject} {words.state}"
    if in_counts := _in_counts(measured, labels):
        return f"{subject} {words.state} ({in_counts}){words.rest}"
    return f"{subject} {words.state}{words.rest}"


def size_of(term: Term, counts: SliceCounts, model: int = CANDIDATE) -> str:
    """What a figure rests on, such as `21 of 127 rows` for a proportion and `on 900 rows` for another metric."""
    if term.metric.kind == "proportion" and not counts.context.weighted:
        events, rows = term.ratio(counts, model)
        return f"{events:,} of {plural(int(rows), 'row')}"
    scores = term.rows_in(counts).scores(model) if term.metric.scope == "scores" else None
    return f"on {plural(scores.rows if scores else counts.rows, 'row')}"


def _in_counts(measured: Measured, labels: Labels) -> str:
    """Such as `40 of 170 spam missed`. Empty for a metric that is no simple count."""
    term, counts, metric = measured.term, measured.counts, measured.term.metric
    if metric.scope == "scores" and (scores := term.rows_in(counts).scores(CANDIDATE)):
        return f"on {plural(scores.rows, 'row')}"
    if not metric.counted:
        return f"on {plural(counts.rows, 'row')}" if metric.kind != "count" else ""
    if "{n}" in metric.counted or not (c := term.binary(counts)):
        numerator, denominator = measured.share or term.ratio(counts)
        parts = {"n": amount(numerator), "d": amount(denominator)}
    else:
        parts = {key: amount(n) for key, n in {**c._asdict(), "support": c.tp + c.fn, "others": c.fp + c.tn}.items()}
    names, parts["rest"] = _class_names(term.classes, () if counts.context.multilabel else labels.classes[:3])
    text = metric.counted.format(*names, **parts)
    return f"{text}, by weight" if counts.context.weighted and metric.scope != "covered" else text


@lru_cache(maxsize=1)
def _class_names(named: tuple[str, ...], classes: tuple[str, ...]) -> tuple[list[str], str]:
    """The words for a term's classes, and for all the others."""
    labels = named + classes
    words = [f"class {name}" if name[0].isdigit() and f"class {name}" not in labels else name for name in labels]
    if len(classes) != 2:
        return words, "other rows"
    return words, words[-1] if classes[0] == labels[0] else words[-2]


def _demand(rule: Rule, measured: Measured, limit: Number, *, exact: bool) -> str:
    """Such as `The maximum is 5%, or 8 of the 170 rows`. An `exact` limit is shown with all its digits."""
    term, counts, metric = measured.term, measured.counts, measured.term.metric
    shown = (
        _exactly(limit, rule.percent) if exact else figure(limit, percent=rule.percent, unlike=measured.value.number)
    )
    text = f"{_DEMANDS[rule.op]} {shown}"
    if metric.kind == "count" and (unit := _unit(term, counts)):
        text += f" {unit}" if shown == "1" else f" {unit}s"
    if metric.kind == "proportion" and not counts.context.weighted and rule.op != "==" and not rule.confidence:
        n, (above, below) = (measured.share or term.ratio(counts))[1], limit.as_integer_ratio()
        floor, ceiling = above * n // below, -(-above * n // below)
        allowed = {"<": ceiling - 1, "<=": floor, ">": floor + 1, ">=": ceiling}[rule.op]
        if 0 <= allowed <= n:
            side = {"<": "at most ", ">": "at least "}.get(rule.op, "")
            text += f", or {side}{allowed:,} of the {plural(int(n), 'row')}"
    return text + (f" ({metric.error_type} errors)" if metric.error_type else "")


def _unit(term: Term, counts: SliceCounts) -> str:
    """What a count is of. A cost and a sum of weights are in the user's own unit."""
    if term.metric.name == "repeated_keys":
        return "key"
    of_rows = term.metric.scope in ("covered", "keys") or not (term.metric.scope == "costs" or counts.context.weighted)
    return "row" if of_rows else ""


def _exactly(limit: Number, percent: bool) -> str:
    return f"{float(limit) * (100 if percent else 1):,.12g}{'%' if percent else ''}"


def _origin(rule: Rule, term: Term, reference: Reference) -> str:
    """Such as `That comes from the lowest slice, region = EU, with 8.7% (13 of 150 rows)`."""
    kind, number = str(rule.bound.reference), reference.value.number
    assert number is not None, "A limit is defined only if its reference is."
    name = _REFERENCES[kind] if rule.by or kind != "overall" else "all rows"
    if reference.slice:
        name += f", {slice_name(dict(zip(map(str, rule.by), reference.slice, strict=True)))}"
    text = f"That comes from {name}, with {figure(number, percent=rule.percent)}"
    if not (source := reference.source) or term.metric.kind == "count":
        return text
    return f"{text} ({size_of(source.term, source.counts, CHAMPION if kind == 'champion' else CANDIDATE)})"


def _certainty(rule: Rule, decision: Decision, value: Number, limit: Number) -> str:
    """What the tolerance adds to a check's reason or, under `confidence`, the one bound that decides the check."""
    unsure = decision.status == "inconclusive"
    if not (rule.confidence and decision.interval):
        return f". Scores are binned, so the value is known only to within {decision.tolerance:.2g}" if unsure else ""
    upper = upper_bound_decides(rule.op, decision.status, float(value), float(limit))
    bound = figure(decision.interval.high if upper else decision.interval.low, percent=rule.percent, unlike=limit)
    text = f". At {float(rule.confidence) * 100:g}% confidence it"
    if unsure:
        return f"{text} could be as {'high' if upper else 'low'} as {bound}"
    return f"{text} is at {'most' if upper else 'least'} {bound}"


def upper_bound_decides(op: str, status: Status, value: float, limit: float) -> bool:
    """Whether a check under `confidence` turns on its upper bound: the one that faces the limit from the value."""
    return value < limit if value != limit else (op[0] == "<") == (status != "fail")


def what_would_settle(rows: int | None, clusters: int | None, *, sampled: bool) -> str:
    """For a check whose bounds lie on both sides of its limit, given how many more rows or clusters it needs."""
    row = "label" if sampled else "row"
    if needed := clusters or rows:
        return f"About {plural(needed, 'more cluster' if clusters else f'more {row}')} would settle it"
    return f"More {row}s would not settle it"
