"""Judge rules against evidence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from fractions import Fraction
from typing import Any, NamedTuple

from pipeline_eval.counts.slices import SliceValues
from pipeline_eval.errors import GateError
from pipeline_eval.formatting import sentence
from pipeline_eval.metrics.bounds.methods import displayed
from pipeline_eval.metrics.catalog import METRICS
from pipeline_eval.metrics.evidence import Evidence, Slices
from pipeline_eval.metrics.slice_counts import SliceCounts
from pipeline_eval.metrics.term import Term, Value
from pipeline_eval.rules import explain, waivers
from pipeline_eval.rules.decide import Decision, Measured, Reference, decide, limit_of
from pipeline_eval.rules.doubts import doubt_on_labels, doubt_on_rows, doubt_on_sample
from pipeline_eval.rules.references import in_baseline, references
from pipeline_eval.rules.rule import Check, Rule, Status, Waiver, slice_name
from pipeline_eval.rules.slices import Expected
from pipeline_eval.rules.terms import Target, targets

MOST_CHECKS = 2_000_000


class _Case(NamedTuple):
    """One term of a rule on one slice, ready to be decided."""

    name: str  # Of the term.
    values: SliceValues
    measured: Measured
    skipped: bool
    reference: Reference | None
    doubt: str = ""  # Why it cannot pass, whatever its value.
    is_biased: bool = False  # Whether that doubt keeps it from failing too.


@dataclass(frozen=True)
class Judge:
    """Turns rules into checks on one run's evidence: one check for each class and slice that a rule covers."""

    evidence: Evidence
    today: date
    expected: Expected = field(default_factory=Expected)
    baseline: Evidence | None = None
    no_baseline: str = "there is no baseline"
    gaps: Sequence[str] = ()  # Why the evidence cannot carry a pass, whatever the checks say.

    def checks(self, rule: Rule, position: int = 0) -> list[Check]:
        checks = [self._check(rule, position, case, decision) for case, decision in self._decisions(rule)]
        if all(check.status == "skipped" for check in checks):
            reason = f"nothing is left to judge: everything has fewer than min_support = {rule.min_support:,} rows."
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
            or evidence.context.sample
            or self._slices(rule).keys() != evidence.slices(rule.by).keys()
            or self._rows_of(rule, evidence.whole) is not evidence.whole
            or doubt_on_labels(rule, evidence, self.baseline)
        )

    def absent_slices(self) -> Iterator[Check]:
        """An inconclusive check for each required slice without evaluated rows."""
        for part in self.expected.required:
            slices = self.evidence.slices((part,))
            absent = {
                values: SliceCounts(self.evidence.context) for values in self.expected.absent_required((part,), slices)
            }
            for values, counts in (slices | absent).items():
                if self.expected.is_required((part,), values) and not counts.matrix().total:
                    where = {str(part): values[0]}
                    reason = f"the required slice {slice_name(where)} has no evaluated rows"
                    reason += " of any weight." if counts.cells else "."
                    check = Check("required_slices", "rows", where, "block", "inconclusive", 0, 1, None, None, reason)
                    yield check._replace(term=Term(METRICS["rows"]))

    def idle_waivers(self, rule: Rule) -> list[Waiver]:
        """The rule's waivers that name a slice which the data does not have."""
        named = [waiver for waiver in rule.waivers if waiver.slice]
        used = [waiver for values in (self._slices(rule) if named else ()) for waiver in waivers.covering(rule, values)]
        return [waiver for waiver in named if waiver not in used]

    def _decisions(self, rule: Rule) -> list[tuple[_Case, Decision]]:
        found, slices = targets(rule, self.evidence, self.baseline), self._slices(rule)
        if len(found) * len(slices) > MOST_CHECKS:
            raise GateError(
                f"The rule {rule.text!r} gives {len(found) * len(slices):,} checks, and the most is {MOST_CHECKS:,}."
                " Name a class, or use fewer slices."
            )
        cases = [case for target in found for case in self._cases(rule, target, slices)]
        judged = sum(not case.skipped for case in cases)
        return [(case, _decision(rule, case, judged)) for case in cases]

    def _slices(self, rule: Rule) -> Slices:
        return self.expected.slices(rule, self.evidence, self.baseline)

    def _rows_of(self, rule: Rule, counts: SliceCounts) -> SliceCounts:
        """Only a comparison with the champion is limited to the rows that both models predicted."""
        return counts.paired() if rule.bound.reference == "champion" and self.evidence.has_champion else counts

    def _cases(self, rule: Rule, target: Target, slices: Slices) -> Iterator[_Case]:
        term, name = target.term, str(target.term)
        if target.problem:
            yield _Case(name, (), Measured(term, self.evidence.whole, Value(None, target.problem)), False, None)
            return
        rows = {values: self._rows_of(rule, counts) for values, counts in slices.items()}
        measured = {values: Measured(term, counts, term.value(counts)) for values, counts in rows.items()}
        skipped = {values for values in slices if rule.min_support and self._is_small(rule, term, values, slices)}
        judged = {values: each for values, each in measured.items() if values not in skipped}
        reference = references(rule, term, judged, self.evidence, self.baseline or self.no_baseline)
        on_labels = doubt_on_labels(rule, self.evidence, self.baseline)
        for values, on_slice in measured.items():
            bias = doubt_on_sample(term, slices[values], paired=rule.bound.reference == "champion")
            doubt = bias or on_labels or doubt_on_rows(rule, term, self.evidence, slices[values])
            yield _Case(name, values, on_slice, values in skipped, reference(values, on_slice), doubt, bool(bias))

    def _is_small(self, rule: Rule, term: Term, values: SliceValues, slices: Slices) -> bool:
        """Whether `min_support` skips a slice. What has gone since the baseline is measured by its size there."""
        counts = slices[values]
        support: float = term.support(counts)
        if counts.context.sample and counts.no_actual:  # A large slice is not small for having few labels.
            if doubt_on_sample(term, counts, paired=False) or not support:
                support = counts.rows + counts.no_actual
            else:
                support *= 1 + counts.no_actual / (counts.rows or support)
        if not support and rule.bound.reference == "baseline":
            then = in_baseline(self.baseline or self.no_baseline, term, rule.by, values)
            support = then.term.support(then.counts) if isinstance(then, Measured) else 0
        return support < rule.min_support and not self.expected.is_required(rule.by, values)

    def _check(self, rule: Rule, position: int, case: _Case, decision: Decision) -> Check:
        measured, limit = case.measured, limit_of(rule, case.reference)
        value, interval, status = _plain(measured.value.number), decision.interval, decision.status
        if interval is None and value is not None:
            interval = displayed(measured.term, measured.counts, value)
        low, high = interval or (None, None)
        where = dict(zip(map(str, rule.by), case.values, strict=False))
        reason = explain.reason(rule, where, measured, case.reference, decision, self.evidence.labels)
        if case.values and status == "inconclusive" and value is None and measured.counts.is_empty:
            reason += self.expected.why_expected(rule, case.values)
        reason += "."
        if case.doubt and (status == "pass" or (case.is_biased and status == "fail")):
            status, reason = "inconclusive", f"{reason} {sentence(case.doubt)}"
        check = Check(
            rule=rule.text,
            metric=case.name,
            slice=where,
            severity=rule.severity,
            status=status,
            value=value,
            limit=_plain(limit),
            low=low,
            high=high,
            reason=reason,
            op=rule.op,
            percent=rule.percent,
            reference=_plain(case.reference.value.number) if case.reference else None,
            confidence=float(rule.confidence) if rule.confidence and decision.interval else None,
            tolerance=decision.tolerance,
            rows_needed=decision.rows_needed,
            clusters_needed=decision.clusters_needed,
            position=position,
            term=measured.term,
            rule_args=rule.args,
        )
        return waivers.waived(check, rule, case.values, self.today)


def _decision(rule: Rule, case: _Case, judged: int) -> Decision:
    status: Status = "skipped" if case.skipped else "inconclusive"
    if case.skipped or case.measured.value.number is None or (case.reference and case.reference.value.number is None):
        return Decision(status)
    return decide(rule, case.measured, case.reference, judged) or Decision(status)


def _unjudged(rule: Rule, reason: str) -> Check:
    check = Check(rule.text, rule.metric.name, {}, rule.severity, "inconclusive", None, None, None, None, reason)
    return check._replace(op=rule.op, percent=rule.percent, term=Term(rule.metric), rule_args=rule.args)


def _plain(number: Any) -> float | None:
    """A number as JSON has it."""
    return number.numerator / number.denominator if type(number) is Fraction else number
