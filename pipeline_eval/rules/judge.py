"""Judge rules against evidence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date

from pipeline_eval.counts.slices import SliceValues
from pipeline_eval.errors import GateError
from pipeline_eval.metrics.catalog import METRICS
from pipeline_eval.metrics.evidence import Evidence, Slices
from pipeline_eval.metrics.slice_counts import SliceCounts
from pipeline_eval.metrics.term import Term, Value
from pipeline_eval.rules import waivers
from pipeline_eval.rules.cases import Case, checks_of, decisions
from pipeline_eval.rules.decide import Measured
from pipeline_eval.rules.doubts import doubt_on_labels, doubt_on_rows, doubt_on_sample
from pipeline_eval.rules.references import in_baseline, references
from pipeline_eval.rules.rule import Check, Rule, Waiver, slice_name
from pipeline_eval.rules.slices import Expected
from pipeline_eval.rules.terms import Target, targets

MOST_CHECKS = 2_000_000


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
        cases = self._cases(rule)
        checks = checks_of(rule, position, cases, self.evidence.labels)
        for at, case in enumerate(cases) if rule.waivers else ():
            checks[at] = waivers.waived(checks[at], rule, case.values, self.today)
        if all(check.status == "skipped" for check in checks):
            reason = f"nothing is left to judge: everything has fewer than min_support = {rule.min_support:,} rows."
            checks.append(waivers.waived(_unjudged(rule, reason)._replace(position=position), rule, (), self.today))
        return checks

    def holds(self, rule: Rule) -> bool:
        """Whether a rule would let the gate pass, without the cost of saying why."""
        cases = self._cases(rule)
        judged = [
            (decision.status == "pass" and not case.doubt) or waivers.in_force(rule, case.values, self.today)
            for case, decision in zip(cases, decisions(rule, cases), strict=True)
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

    def _cases(self, rule: Rule) -> list[Case]:
        found, slices = targets(rule, self.evidence, self.baseline), self._slices(rule)
        if len(found) * len(slices) > MOST_CHECKS:
            raise GateError(
                f"The rule {rule.text!r} gives {len(found) * len(slices):,} checks, and the most is {MOST_CHECKS:,}."
                " Name a class, or use fewer slices."
            )
        rows = {values: self._rows_of(rule, counts) for values, counts in slices.items()}
        on_labels = doubt_on_labels(rule, self.evidence, self.baseline)
        return [case for target in found for case in self._cases_of(rule, target, slices, rows, on_labels)]

    def _slices(self, rule: Rule) -> Slices:
        return self.expected.slices(rule, self.evidence, self.baseline)

    def _rows_of(self, rule: Rule, counts: SliceCounts) -> SliceCounts:
        """Only a comparison with the champion is limited to the rows that both models predicted."""
        return counts.paired() if rule.bound.reference == "champion" and self.evidence.has_champion else counts

    def _cases_of(self, rule: Rule, target: Target, slices: Slices, rows: Slices, on_labels: str) -> Iterator[Case]:
        """`rows` are those of each slice that the rule judges. `on_labels` is any doubt about the whole rule."""
        term, name, evidence = target.term, str(target.term), self.evidence
        if target.problem:
            yield Case(name, (), Measured(term, evidence.whole, Value(None, target.problem)))
            return
        judged = measured = {values: Measured(term, counts) for values, counts in rows.items()}
        if rule.min_support:
            judged = {values: measured[values] for values in slices if not self._is_small(rule, term, values, slices)}
        reference = references(rule, term, judged, evidence, self.baseline or self.no_baseline)
        paired = rule.bound.reference == "champion"
        for values, on_slice in measured.items():
            counts = slices[values]
            bias = doubt_on_sample(term, counts, paired=paired)
            doubt = bias or on_labels or doubt_on_rows(rule, term, evidence, counts)
            why = self.expected.why_expected(rule, values) if values and on_slice.counts.is_empty else ""
            yield Case(
                name, values, on_slice, values not in judged, reference(values, on_slice), doubt, bool(bias), why
            )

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


def _unjudged(rule: Rule, reason: str) -> Check:
    check = Check(rule.text, rule.metric.name, {}, rule.severity, "inconclusive", None, None, None, None, reason)
    return check._replace(op=rule.op, percent=rule.percent, term=Term(rule.metric), rule_args=rule.args)
