"""Why a check came out as it did, in counts and in the user's class names."""

from collections.abc import Mapping
from functools import lru_cache

from pipeline_eval.counts.labels import Labels
from pipeline_eval.counts.model import CANDIDATE
from pipeline_eval.formatting import Number, amount, figure, plural
from pipeline_eval.metrics.slice_counts import SliceCounts
from pipeline_eval.metrics.term import Term, Value
from pipeline_eval.rules.decide import Decision, Measured, Reference, limit_of
from pipeline_eval.rules.rule import Rule, slice_name

_NO_VALUE = Value(None)
_WORDS = {"<": "under ", "<=": "", ">": "over ", ">=": "", "==": "exactly "}
_REFERENCES = {
    "overall": "the overall value",
    "min": "the lowest slice",
    "max": "the highest slice",
    "champion": "the champion",
    "baseline": "the baseline",
}


def reason(
    rule: Rule,
    where: Mapping[str, str | None],
    measured: Measured,
    reference: Reference | None,
    decision: Decision,
    labels: Labels,
) -> str:
    """Such as `fnr is 23.5% (40 of 170 spam missed); the limit is 5%, at most 8`."""
    term, counts, value, limit = measured.term, measured.counts, measured.value.number, limit_of(rule, reference)
    subject = str(term) if rule.args else rule.metric.name
    subject += f" for {slice_name(where)}" if where else ""
    if decision.status == "skipped":
        return f"{subject} is not judged: its denominator is {term.support(counts):,}, under {rule.min_support:,}"
    if value is None:
        return f"{subject} is undefined: {measured.value.reason}"
    in_counts = _in_counts(term, counts, labels)
    text = f"{subject} is {figure(value, percent=rule.percent, unlike=limit)}"
    text += f" ({in_counts})" if in_counts else ""
    theirs = reference.value if reference else _NO_VALUE
    if limit is None:
        return f"{text}, but `{rule.bound.reference}` is undefined: {theirs.reason}"
    if rule.confidence and decision.interval is None:
        lack = "no cost has occurred" if term.metric.scope == "costs" else "the counts are too many or too uneven"
        return f"{text}, but its bounds cannot be computed: {lack}"
    return f"{text}; {_against(rule, term, counts, value, limit, theirs.number)}{_certainty(rule, decision, limit)}"


def _in_counts(term: Term, counts: SliceCounts, labels: Labels) -> str:
    """Such as `40 of 170 spam missed`. Empty for a metric that is no simple count."""
    if term.metric.scope == "scores" and (scores := term.rows_in(counts).scores(CANDIDATE)):
        return f"on {plural(scores.rows, 'row')}"
    if not term.metric.counted:
        return f"on {plural(counts.rows, 'row')}" if term.metric.kind != "count" else ""
    if "{n}" in term.metric.counted or not (c := term.binary(counts)):
        numerator, denominator = term.ratio(counts)
        parts = {"n": amount(numerator), "d": amount(denominator)}
    else:
        parts = {key: amount(n) for key, n in {**c._asdict(), "support": c.tp + c.fn, "others": c.fp + c.tn}.items()}
    names, rest = _class_names(term.classes, () if counts.context.multilabel else labels.classes[:3])
    text = term.metric.counted.format(*names, rest=rest, **parts)
    return f"{text}, by weight" if counts.context.weighted and term.metric.scope != "covered" else text


@lru_cache(maxsize=1)
def _class_names(named: tuple[str, ...], classes: tuple[str, ...]) -> tuple[list[str], str]:
    """The words for a term's classes, and for all the others."""
    labels = (*named, *classes)
    words = {name: f"class {name}" if name[0].isdigit() and f"class {name}" not in labels else name for name in labels}
    rest = next(words[name] for name in classes if name != labels[0]) if len(classes) == 2 else "other rows"
    return [words[name] for name in labels], rest


def _against(
    rule: Rule, term: Term, counts: SliceCounts, value: Number, limit: Number, reference: Number | None
) -> str:
    """Such as `the limit is 5%, at most 8`."""
    shown = (
        figure(limit, percent=rule.percent, unlike=value) if reference is not None else _exactly(limit, rule.percent)
    )
    text = f"the limit is {_WORDS[rule.op]}{shown}"
    if reference is not None:
        text += f" ({_REFERENCES[str(rule.bound.reference)]} has {figure(reference, percent=rule.percent)})"
    if term.metric.kind == "proportion" and not counts.context.weighted and rule.op != "==" and not rule.confidence:
        n, (above, below) = term.ratio(counts)[1], limit.as_integer_ratio()
        floor, ceiling = above * n // below, -(-above * n // below)
        allowed = {"<": ceiling - 1, "<=": floor, ">": floor + 1, ">=": ceiling}[rule.op]
        if 0 <= allowed <= n:
            text += f", {'at most' if rule.op[0] == '<' else 'at least'} {allowed:,}"
    return text + (f" ({term.metric.error_type} errors)" if term.metric.error_type else "")


def _exactly(limit: Number, percent: bool) -> str:
    return f"{float(limit) * (100 if percent else 1):,.12g}{'%' if percent else ''}"


def _certainty(rule: Rule, decision: Decision, limit: Number) -> str:
    """What the bounds or the tolerance add to a check's reason."""
    status, interval, tolerance, rows_needed, _ = decision
    if not (rule.confidence and interval):
        unsure = status == "inconclusive"
        return f"; scores are binned, so the value is known only to within {tolerance:.2g}" if unsure else ""
    low, high = (figure(end, percent=rule.percent, unlike=limit) for end in interval)
    text = f"; at {float(rule.confidence) * 100:g}% confidence it"
    if status == "inconclusive":
        more = f"about {rows_needed:,} more rows would settle it" if rows_needed else "more rows would not settle it"
        return f"{text} may be anywhere from {low} to {high}; {more}"
    return f"{text} is at most {high}" if (rule.op[0] == "<") == (status == "pass") else f"{text} is at least {low}"
