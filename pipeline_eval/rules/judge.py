"""Judge rules against evidence: one check for each class and slice that a rule covers."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from typing import NamedTuple

from pipeline_eval.counts.model import Grouping, SliceValues
from pipeline_eval.errors import GateError
from pipeline_eval.formatting import Number
from pipeline_eval.metrics.bounds.intervals import Interval
from pipeline_eval.metrics.bounds.methods import Bounds, displayed
from pipeline_eval.metrics.evidence import Evidence
from pipeline_eval.metrics.slice_counts import CHAMPION, SliceCounts
from pipeline_eval.metrics.term import Term, Value
from pipeline_eval.rules import explain, waivers
from pipeline_eval.rules.decide import Decision, Measured, Reference, decide, limit_of
from pipeline_eval.rules.doubts import doubt_on_labels, doubt_on_rows
from pipeline_eval.rules.rule import Check, Rule, Status, Waiver, slice_name
from pipeline_eval.rules.slices import Expected, Samples, in_run
from pipeline_eval.rules.terms import Target, targets

MOST_CHECKS = 2_000_000


class _Case(NamedTuple):
    target: Target
    values: SliceValues
    measured: Measured
    skipped: bool
    reference: Reference | None
    doubt: str = ""  # Why it cannot pass, whatever its value.


@dataclass(frozen=True)
class Judge:
    """Judges rules on one run's evidence."""

    evidence: Evidence
    today: date
    expected: Expected = field(default_factory=Expected)
    baseline: Evidence | None = None
    no_baseline: str = "there is no baseline"
    gaps: Sequence[str] = ()  # Why the evidence cannot carry a pass, whatever the checks say.

    def checks(self, rule: Rule, position: int = 0) -> list[Check]:
        checks = [self._check(rule, position, case, decision) for case, decision in self._decisions(rule)]
        if all(check.status == "skipped" for check in checks):
            reason = f"nothing is left to judge: everything has fewer than min_support = {rule.min_support:,} rows"
            checks.append(waivers.waived(_unjudged(rule, reason)._replace(position=position), rule, (), self.today))
        return checks

    def holds(self, rule: Rule) -> bool:
        """Whether a rule would let the gate pass, without the cost of saying why."""
        judged = [
            (decision.status == "pass" and not case.doubt) or waivers.in_force(rule, case.values, self.today)
            for case, decision in self._decisions(rule)
            if decision.status != "skipped"
        ]
        return all(judged) and bool(judged or waivers.in_force(rule, (), self.today))

    def is_plain(self, rule: Rule) -> bool:
        """Whether a rule's outcome follows from its values and limits on the evaluated rows of the data's slices."""
        evidence = self.evidence
        return not (
            rule.waivers
            or rule.min_support
            or self._samples(rule).keys() != evidence.samples(rule.by).keys()
            or self._rows_of(rule, evidence.whole) is not evidence.whole
            or doubt_on_labels(rule, evidence, self.baseline)
        )

    def absent_slices(self) -> Iterator[Check]:
        """An inconclusive check for each required slice without evaluated rows."""
        for part in self.expected.required:
            samples = self.evidence.samples((part,))
            absent = {
                values: SliceCounts(self.evidence.context) for values in self.expected.absent_required((part,), samples)
            }
            for values, sample in (samples | absent).items():
                if self.expected.is_required((part,), values) and not sample.matrix().total:
                    where = {str(part): values[0]}
                    reason = f"the required slice {slice_name(where)} has no evaluated rows"
                    reason += " of any weight" if sample.cells else ""
                    yield Check("required_slices", "rows", where, "block", "inconclusive", 0, 1, None, None, reason)

    def idle_waivers(self, rule: Rule) -> list[Waiver]:
        """The rule's waivers that name a slice which the data does not have."""
        named = [waiver for waiver in rule.waivers if waiver.slice]
        used = [
            waiver for values in (self._samples(rule) if named else ()) for waiver in waivers.covering(rule, values)
        ]
        return [waiver for waiver in named if waiver not in used]

    def _decisions(self, rule: Rule) -> list[tuple[_Case, Decision]]:
        found, samples = targets(rule, self.evidence, self.baseline), self._samples(rule)
        if len(found) * len(samples) > MOST_CHECKS:
            raise GateError(
                f"The rule {rule.text!r} gives {len(found) * len(samples):,} checks, and the most is {MOST_CHECKS:,}."
                " Name a class, or use fewer slices."
            )
        cases = [case for target in found for case in self._cases(rule, target, samples)]
        judged = sum(not case.skipped for case in cases)
        return [(case, _decision(rule, case, judged)) for case in cases]

    def _samples(self, rule: Rule) -> Samples:
        return self.expected.samples(rule, self.evidence, self.baseline)

    def _rows_of(self, rule: Rule, sample: SliceCounts) -> SliceCounts:
        """Only a comparison with the champion is limited to the rows that both models predicted."""
        return sample.paired() if rule.bound.reference == "champion" and self.evidence.champion else sample

    def _cases(self, rule: Rule, target: Target, samples: Samples) -> Iterator[_Case]:
        term = target.term
        if target.problem:
            yield _Case(target, (), Measured(term, self.evidence.whole, Value(None, target.problem)), False, None)
            return
        rows = {values: self._rows_of(rule, sample) for values, sample in samples.items()}
        measured = {values: Measured(term, sample, term.value(sample)) for values, sample in rows.items()}
        skipped = {values for values in samples if rule.min_support and self._is_small(rule, term, values, samples)}
        reference = self._references(rule, term, [own for values, own in measured.items() if values not in skipped])
        on_labels = doubt_on_labels(rule, self.evidence, self.baseline)
        for values, own in measured.items():
            doubt = on_labels or doubt_on_rows(rule, self.evidence, samples[values])
            yield _Case(target, values, own, values in skipped, reference(values, own), doubt)

    def _is_small(self, rule: Rule, term: Term, values: SliceValues, samples: Samples) -> bool:
        """Whether `min_support` skips a slice. What has gone since the baseline is measured by its size there."""
        support = term.support(samples[values])
        if not support and rule.bound.reference == "baseline":
            then = self._in_baseline(term, rule.by, values)
            support = then.term.support(then.sample) if isinstance(then, Measured) else 0
        return support < rule.min_support and not self.expected.is_required(rule.by, values)

    def _references(
        self, rule: Rule, term: Term, judged: list[Measured]
    ) -> Callable[[SliceValues, Measured], Reference | None]:
        shared = None
        match rule.bound.reference:
            case "champion":
                absent = Value(None, "the gate names no `champion`")
                return lambda _, own: Reference(term.value(own.sample, CHAMPION) if self.evidence.champion else absent)
            case "baseline":
                return lambda values, _: _reference(self._in_baseline(term, rule.by, values))
            case "overall":
                shared = _reference(Measured(term, self.evidence.whole, term.value(self.evidence.whole)))
            case "min" | "max" as end:
                shared = _extreme(min if end == "min" else max, judged)
        return lambda *_: shared

    def _in_baseline(self, term: Term, grouping: Grouping, values: SliceValues) -> Measured | str:
        """The same term and slice in the baseline, or why it has none."""
        baseline = self.baseline
        if baseline is None:
            return self.no_baseline
        if term.metric.scope in ("class", "pair"):
            term = term._replace(args=tuple(map(baseline.labels.find, term.args)))
            if None in term.args:
                return "the baseline does not have this class"
        sample = in_run(baseline, grouping, values)
        return Measured(term, sample, term.value(sample)) if sample else "the baseline does not have this slice"

    def _check(self, rule: Rule, position: int, case: _Case, decision: Decision) -> Check:
        measured, limit = case.measured, limit_of(rule, case.reference)
        value, interval = measured.value.number, decision.interval
        if interval is None and value is not None:
            interval = displayed(measured.term, measured.sample, float(value))
        low, high = interval or (None, None)
        check = Check(
            rule=rule.text,
            metric=case.target.name,
            slice=dict(zip(map(str, rule.by), case.values, strict=False)),
            severity=rule.severity,
            status=decision.status,
            value=_plain(value),
            limit=_plain(limit),
            low=low,
            high=high,
            reason="",
            op=rule.op,
            percent=rule.percent,
            reference=_plain(case.reference.value.number) if case.reference else None,
            confidence=float(rule.confidence) if rule.confidence and decision.interval else None,
            tolerance=decision.tolerance,
            rows_needed=decision.rows_needed,
            position=position,
        )
        reason = explain.reason(rule, check, measured, case.reference, limit, self.evidence.labels)
        if case.doubt and check.status == "pass":
            check, reason = check._replace(status="inconclusive"), f"{reason}; {case.doubt}"
        return waivers.waived(check._replace(reason=reason), rule, case.values, self.today)


def _decision(rule: Rule, case: _Case, judged: int) -> Decision:
    status: Status = "skipped" if case.skipped else "inconclusive"
    if case.skipped or case.measured.value.number is None or (case.reference and case.reference.value.number is None):
        return Decision(status)
    return decide(rule, case.measured, case.reference, judged) or Decision(status)


def _unjudged(rule: Rule, reason: str) -> Check:
    name = rule.metric.name
    return Check(
        rule.text, name, {}, rule.severity, "inconclusive", None, None, None, None, reason, rule.op, rule.percent
    )


def _plain(number: Number | None) -> float | None:
    """A number as JSON has it."""
    return number if number is None or isinstance(number, int) else float(number)


def _reference(measured: Measured | str) -> Reference:
    """From a measured value, or from the reason why there is none."""
    if isinstance(measured, str):
        return Reference(Value(None, measured))
    return Reference(measured.value, lambda: measured.bounds)


def _extreme(pick: Callable[..., float], slices: list[Measured]) -> Reference:
    """The lowest or highest slice. Its bounds are the lowest or highest of all slices' bounds."""
    defined = [own for own in slices if own.value.number is not None]
    if len(defined) < 2:
        return Reference(Value(None, "fewer than two slices can be compared"))
    value = Value(pick(own.value.number for own in defined), tolerance=max(own.value.tolerance for own in defined))

    @cache
    def bounds() -> Bounds | None:
        each = [own.bounds for own in defined if own.bounds]
        if len(each) < len(defined):
            return None

        @cache
        def at(alpha: float) -> Interval:
            # The lowest of many slices is low partly by luck, so its upper bound is corrected for their number.
            plain, corrected = ([own(level) for own in each] for level in (alpha, alpha / len(each)))
            lows, highs = (plain, corrected) if pick is min else (corrected, plain)
            return Interval(pick(end.low for end in lows), pick(end.high for end in highs))

        return at

    return Reference(value, bounds)
