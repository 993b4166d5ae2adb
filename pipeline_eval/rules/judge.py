"""Judge rules against evidence: one check for each class and slice that a rule covers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from typing import NamedTuple

from pipeline_eval.counts.model import Grouping, Slice, SliceValues
from pipeline_eval.counts.values import identity
from pipeline_eval.errors import GateError
from pipeline_eval.metrics.evidence import Evidence
from pipeline_eval.metrics.intervals import Interval
from pipeline_eval.metrics.sample import CHAMPION, Sample
from pipeline_eval.metrics.term import Number, Term, Value
from pipeline_eval.metrics.uncertainty import Bounds, displayed
from pipeline_eval.rules import explain
from pipeline_eval.rules.decide import Decision, Measured, Reference, decide, limit_of
from pipeline_eval.rules.rule import UNMET, Check, Rule, Status, Waiver, slice_name
from pipeline_eval.rules.terms import Target, targets

MOST_CHECKS = 2_000_000


class _Case(NamedTuple):
    target: Target
    values: SliceValues
    measured: Measured
    skipped: bool
    reference: Reference | None


@dataclass(frozen=True)
class Judge:
    evidence: Evidence
    today: date
    required: Mapping[Slice, Sequence[str]] = field(default_factory=dict)
    baseline: Evidence | None = None
    no_baseline: str = "there is no baseline"
    periods: Mapping[Slice, Sequence[str]] = field(default_factory=dict)  # Those of the window, for rules on `rows`.

    def checks(self, rule: Rule, position: int = 0) -> list[Check]:
        checks = [self._check(rule, position, case, decision) for case, decision in self._decisions(rule)]
        if all(check.status == "skipped" for check in checks):
            reason = f"nothing is left to judge: everything has fewer than min_support = {rule.min_support:,} rows"
            checks.append(self._waived(rule, (), _unjudged(rule, reason)._replace(position=position)))
        return checks

    def holds(self, rule: Rule) -> bool:
        """Whether a rule would let the gate pass, without the cost of saying why."""
        decisions = self._decisions(rule)
        judged = [
            d.status == "pass" or self._waiver(rule, case.values) for case, d in decisions if d.status != "skipped"
        ]
        return all(judged) and bool(judged or self._waiver(rule, ()))

    def absent_slices(self) -> Iterator[Check]:
        """An inconclusive check for each required slice without evaluated rows."""
        for part in self.required:
            for (value,), sample in self._samples((part,)).items():
                if self._is_required((part,), (value,)) and not sample.matrix().total:
                    where = {str(part): value}
                    reason = f"the required slice {slice_name(where)} has no evaluated rows"
                    reason += " of any weight" if sample.cells else ""
                    yield Check("required_slices", "rows", where, "block", "inconclusive", 0, 1, None, None, reason)

    def idle_waivers(self, rule: Rule) -> list[Waiver]:
        """The rule's waivers that name a slice which the data does not have."""
        named = [waiver for waiver in rule.waivers if waiver.slice]
        used = [waiver for values in (self._samples(rule.by) if named else ()) for waiver in _covering(rule, values)]
        return [waiver for waiver in named if waiver not in used]

    def _decisions(self, rule: Rule) -> list[tuple[_Case, Decision]]:
        found, samples = targets(rule, self.evidence, self.baseline), self._samples(rule.by)
        if rule.metric.name == "rows" and len(rule.by) == 1 and (periods := self.periods.get(rule.by[0])):
            samples.pop((), None)
            samples = {(period,): Sample(self.evidence.context) for period in periods} | samples
        if len(found) * len(samples) > MOST_CHECKS:
            raise GateError(
                f"The rule {rule.text!r} gives {len(found) * len(samples):,} checks, and the most is {MOST_CHECKS:,}."
                " Name a class, or use fewer slices."
            )
        cases = [case for target in found for case in self._cases(rule, target, samples)]
        judged = sum(not case.skipped for case in cases)
        return [(case, _decision(rule, case, judged)) for case in cases]

    def _samples(self, grouping: Grouping) -> dict[SliceValues, Sample]:
        samples = dict(self.evidence.samples(grouping))
        if len(grouping) == 1:
            present = {value and identity(value) for (value,) in samples}
            absent = [v for part, values in self.required.items() if part.folded == grouping[0].folded for v in values]
            samples |= {(value,): Sample(self.evidence.context) for value in absent if identity(value) not in present}
        return samples or {(): self.evidence.whole}

    def _is_required(self, grouping: Grouping, values: SliceValues) -> bool:
        return bool(values and self.required) and all(
            any(
                part.folded == own.folded and value and identity(value) in map(identity, names)
                for own, names in self.required.items()
            )
            for part, value in zip(grouping, values, strict=True)
        )

    def _cases(self, rule: Rule, target: Target, samples: dict[SliceValues, Sample]) -> Iterator[_Case]:
        term = target.term
        if target.problem:
            yield _Case(target, (), Measured(term, self.evidence.whole, Value(None, target.problem)), False, None)
            return
        measured = {values: Measured(term, sample, term.value(sample)) for values, sample in samples.items()}
        small = {
            values for values, sample in samples.items() if rule.min_support and term.support(sample) < rule.min_support
        }
        skipped = {values for values in small if not self._is_required(rule.by, values)}
        reference = self._references(rule, term, [own for values, own in measured.items() if values not in skipped])
        for values, own in measured.items():
            yield _Case(target, values, own, values in skipped, reference(values, own))

    def _references(
        self, rule: Rule, term: Term, judged: list[Measured]
    ) -> Callable[[SliceValues, Measured], Reference | None]:
        shared = None
        match rule.bound.reference:
            case "champion":
                absent = Value(None, "the gate names no `champion`")
                return lambda _, own: Reference(term.value(own.sample, CHAMPION) if self.evidence.champion else absent)
            case "baseline":
                return lambda values, _: self._in_baseline(term, rule.by, values)
            case "overall":
                shared = _measure(term, self.evidence.whole)
            case "min" | "max" as end:
                shared = _extreme(min if end == "min" else max, judged)
        return lambda *_: shared

    def _in_baseline(self, term: Term, grouping: Grouping, values: SliceValues) -> Reference:
        baseline = self.baseline
        if baseline is None:
            return Reference(Value(None, self.no_baseline))
        if term.metric.scope in ("class", "pair"):
            term = term._replace(args=tuple(map(baseline.labels.find, term.args)))
            if None in term.args:
                return Reference(Value(None, "the baseline does not have this class"))
        sample = baseline.samples(grouping).get(values)
        return _measure(term, sample) if sample else Reference(Value(None, "the baseline does not have this slice"))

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
        return self._waived(rule, case.values, check._replace(reason=reason))

    def _waiver(self, rule: Rule, values: SliceValues) -> Waiver | None:
        return next((waiver for waiver in _covering(rule, values) if waiver.until >= self.today), None)

    def _waived(self, rule: Rule, values: SliceValues, check: Check) -> Check:
        if not rule.waivers or check.status not in UNMET:
            return check
        if waiver := self._waiver(rule, values):
            return check._replace(status="waived", waiver=str(waiver), reason=f"{check.reason}; {waiver}")
        ended = max((waiver.until for waiver in _covering(rule, values)), default=None)
        return check._replace(reason=f"{check.reason}; its waiver ended on {ended}") if ended else check


def _covering(rule: Rule, values: SliceValues) -> Iterator[Waiver]:
    own = {part.folded: value and identity(value) for part, value in zip(rule.by, values, strict=False)}
    for waiver in rule.waivers:
        if all(own.get(Slice.parse(column).folded) == identity(value) for column, value in waiver.slice.items()):
            yield waiver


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


def _measure(term: Term, sample: Sample) -> Reference:
    measured = Measured(term, sample, term.value(sample))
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
