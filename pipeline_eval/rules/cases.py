"""Turns the cases of one rule into checks. Cases with equal counts are decided and worded once."""

from collections.abc import Hashable, Sequence
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

from pipeline_eval.counts.labels import Labels
from pipeline_eval.counts.slices import SliceValues
from pipeline_eval.formatting import sentence
from pipeline_eval.metrics.alike import once_for_alike
from pipeline_eval.metrics.bounds.intervals import wilson
from pipeline_eval.metrics.bounds.methods import displayed
from pipeline_eval.rules import explain
from pipeline_eval.rules.decide import Decision, Measured, Reference, decide, limit_of
from pipeline_eval.rules.rule import Check, Rule, Status, slice_name


class Case(NamedTuple):
    """One term of a rule on one slice, ready to be decided."""

    name: str  # Of the term.
    values: SliceValues
    measured: Measured
    skipped: bool = False
    reference: Reference | None = None
    doubt: str = ""  # Why it cannot pass, whatever its value.
    is_biased: bool = False  # Whether that doubt keeps it from failing too.
    why_expected: str = ""  # For a slice without rows, why it should have some.


class _Outcome(NamedTuple):
    """All of a check that follows from its counts and its limit, before any doubt."""

    decision: Decision
    words: explain.Wording
    value: float | None
    limit: float | None
    low: float | None
    high: float | None
    reference: float | None
    confidence: float | None


def decisions(rule: Rule, cases: Sequence[Case]) -> list[Decision]:
    """The decision on each case, before any doubt."""
    return once_for_alike(partial(_decision, rule, _judged(cases)), cases, map(_likeness, cases))


def checks_of(rule: Rule, position: int, cases: Sequence[Case], labels: Labels) -> list[Check]:
    """The check of each case, before any waiver."""
    outcomes = once_for_alike(partial(_outcome, rule, _judged(cases)), cases, map(_likeness, cases))
    columns = list(map(str, rule.by))
    return list(map(partial(_check, rule, position, columns, labels), cases, outcomes))


def _judged(cases: Sequence[Case]) -> int:
    return sum(not case.skipped for case in cases)


def _likeness(case: Case) -> Hashable:
    """What two cases of a rule share only if they have the same outcome: their counts, and the very same reference."""
    if case.skipped or not (share := case.measured.share):
        return None
    return share, id(case.reference), None if share[1] else case.name  # Why a value is undefined names its class.


def _decision(rule: Rule, judged: int, case: Case) -> Decision:
    status: Status = "skipped" if case.skipped else "inconclusive"
    if case.skipped or case.measured.value.number is None or (case.reference and case.reference.value.number is None):
        return Decision(status)
    return decide(rule, case.measured, case.reference, judged) or Decision(status)


def _outcome(rule: Rule, judged: int, case: Case) -> _Outcome:
    measured, reference, decision = case.measured, case.reference, _decision(rule, judged, case)
    value, interval = _plain(measured.value.number), decision.interval
    if interval is None and value is not None:
        interval = wilson(*measured.share) if measured.share else displayed(measured.term, measured.counts, value)
    low, high = interval or (None, None)
    return _Outcome(
        decision,
        explain.wording(rule, measured, reference, decision),
        value,
        _plain(limit_of(rule, reference)),
        low,
        high,
        _plain(reference.value.number) if reference else None,
        _plain(rule.confidence) if decision.interval else None,
    )


def _check(rule: Rule, position: int, columns: list[str], labels: Labels, case: Case, outcome: _Outcome) -> Check:
    decision, words, value, limit, low, high, reference, confidence = outcome
    measured, status, where = case.measured, decision.status, dict(zip(columns, case.values, strict=False))
    subject = case.name if rule.args else rule.metric.name
    reason = explain.reason(f"{subject} for {slice_name(where)}" if where else subject, measured, words, labels)
    rows_needed = clusters_needed = None
    if status == "inconclusive" and decision.interval:
        rows_needed, clusters_needed = decision.more_needed(measured.counts)
        sampled = bool(measured.counts.context.sample)
        reason += f". {explain.what_would_settle(rows_needed, clusters_needed, sampled=sampled)}"
    reason += f"{case.why_expected}." if status == "inconclusive" and value is None else "."
    if case.doubt and (status == "pass" or (case.is_biased and status == "fail")):
        status, reason = "inconclusive", f"{reason} {sentence(case.doubt)}"
    # Keywords would make this the slowest step of a rule on many slices.
    check = Check._make(
        (
            rule.text, case.name, where, rule.severity, status, value, limit, low, high, reason, rule.op, rule.percent,
            reference, confidence, decision.tolerance, rows_needed, None, position, clusters_needed,
        )
    )  # fmt: skip
    check.term, check.rule_args = measured.term, rule.args
    return check


def _plain(number: Any) -> float | None:
    """A number as JSON has it."""
    return number.numerator / number.denominator if type(number) is Fraction else number
