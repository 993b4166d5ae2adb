"""Why a check came out as it did, in counts and in the user's class names."""

from pipeline_eval.counts.labels import Labels
from pipeline_eval.counts.model import CANDIDATE
from pipeline_eval.formatting import Number, amount, figure, plural
from pipeline_eval.metrics.slice_counts import SliceCounts
from pipeline_eval.metrics.term import Term, Value
from pipeline_eval.rules.decide import Measured, Reference
from pipeline_eval.rules.rule import Check, Rule, slice_name

_WORDS = {"<": "under ", "<=": "", ">": "over ", ">=": "", "==": "exactly "}
_REFERENCES = {
    "overall": "the overall value",
    "min": "the lowest slice",
    "max": "the highest slice",
    "champion": "the champion",
    "baseline": "the baseline",
}


def reason(
    rule: Rule, check: Check, measured: Measured, reference: Reference | None, limit: Number | None, labels: Labels
) -> str:
    """Such as `fnr is 23.5% (40 of 170 spam missed); the limit is 5%, at most 8`."""
    term, counts, value = measured.term, measured.counts, measured.value.number
    subject = check.metric if rule.args else rule.metric.name
    subject += f" for {slice_name(check.slice)}" if check.slice else ""
    if check.status == "skipped":
        return f"{subject} is not judged: its denominator is {term.support(counts):,}, under {rule.min_support:,}"
    if value is None:
        return f"{subject} is undefined: {measured.value.reason}"
    in_counts = _in_counts(term, counts, labels)
    text = f"{subject} is {figure(value, percent=rule.percent, unlike=limit)}"
    text += f" ({in_counts})" if in_counts else ""
    theirs = reference.value if reference else Value(None)
    if limit is None:
        return f"{text}, but `{rule.bound.reference}` is undefined: {theirs.reason}"
    if rule.confidence and check.confidence is None:
        lack = "no cost has occurred" if term.metric.scope == "costs" else "the counts are too many or too uneven"
        return f"{text}, but its bounds cannot be computed: {lack}"
    return f"{text}; {_against(rule, term, counts, value, limit, theirs.number)}{_certainty(check)}"


def _in_counts(term: Term, counts: SliceCounts, labels: Labels) -> str:
    """Such as `40 of 170 spam missed`. Empty for a metric that is no simple count."""
    if term.metric.scope == "scores" and (scores := counts.scores(CANDIDATE)):
        return f"on {plural(scores.rows, 'row')}"
    if not term.metric.counted:
        return f"on {plural(counts.rows, 'row')}" if term.metric.kind != "count" else ""
    numerator, denominator = term.ratio(counts)
    parts = {"n": numerator, "d": denominator}
    if "{n}" not in term.metric.counted and (c := term.binary(counts)):
        parts = {**c._asdict(), "support": c.tp + c.fn, "others": c.fp + c.tn}
    names = [f"class {name}" if name[0].isdigit() else name for name in (*term.args, *labels.classes[:2])]
    rest = next(name for name in names[-2:] if name != names[0]) if len(labels.classes) == 2 else "other rows"
    text = term.metric.counted.format(*names, rest=rest, **{key: amount(part) for key, part in parts.items()})
    return f"{text}, by weight" if counts.context.weighted and term.metric.scope != "covered" else text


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


def _certainty(check: Check) -> str:
    """What the bounds or the tolerance add to a check's reason."""
    if check.confidence is None or check.low is None or check.high is None:
        unsure = check.status == "inconclusive"
        return f"; scores are binned, so the value is known only to within {check.tolerance:.2g}" if unsure else ""
    low, high = (figure(end, percent=check.percent, unlike=check.limit) for end in (check.low, check.high))
    text = f"; at {check.confidence * 100:g}% confidence "
    if check.status != "inconclusive":
        return text + (
            f"it is at most {high}" if (check.op[0] == "<") == (check.status == "pass") else f"it is at least {low}"
        )
    more = (
        f"about {check.rows_needed:,} more rows would settle it"
        if check.rows_needed
        else "more rows would not settle it"
    )
    return f"{text}it may be anywhere from {low} to {high}; {more}"
