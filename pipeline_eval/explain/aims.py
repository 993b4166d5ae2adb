"""Choose the metrics to explain. Each is a proportion, so that a row is an error, is fine, or does not count."""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from pipeline_eval.counts.tally import SumName
from pipeline_eval.counts.views import TOP_K
from pipeline_eval.explain.significance import Sums
from pipeline_eval.metrics.catalog import METRICS, find_metric
from pipeline_eval.metrics.evidence import Evidence
from pipeline_eval.metrics.matrix import Binary
from pipeline_eval.metrics.slice_counts import SliceCounts
from pipeline_eval.metrics.term import Term
from pipeline_eval.rules.rule import UNMET, Check, Rule

MOST_AIMS = 3
# A row's outcome is the sum of those that hold. For a metric on all classes, the first two mean every other class.
IS_CLASS, IS_PREDICTED, IS_WRONG = 4, 2, 1
OUTCOMES = range(8)
_SUMS: tuple[SumName, ...] = ("rows", "weight", "square")


class Aim(NamedTuple):
    """A proportion, and which way it is bad."""

    term: Term
    counts_errors: bool  # True where its numerator is the errors, as for fnr, and False where it is the rest.
    rule: Rule | None = None  # The rule on this very metric that did not pass, if there is one.

    def sums(self, counts: SliceCounts) -> Sums:
        ratios = [self.term.ratio(counts, of=of) for of in _SUMS]
        events, others = [part for part, _ in ratios], [max(whole - part, 0) for part, whole in ratios]
        return Sums._make(map(float, others + events if self.counts_errors else events + others))

    def is_error(self, outcome: int) -> bool | None:
        """Whether a row with this outcome counts against it. None if the row is not in its denominator."""
        actual, predicted = bool(outcome & IS_CLASS), bool(outcome & IS_PREDICTED)
        if self.term.metric.scope == "right":
            actual, predicted = True, not outcome & IS_WRONG
        cells = [(actual, predicted) == cell for cell in ((True, True), (True, False), (False, True), (False, False))]
        event, counted = self.term.metric.formula(Binary(*map(int, cells)))
        return bool(event) == self.counts_errors if counted else None

    @property
    def key(self) -> Hashable:
        """What aims with the same errors among the same rows share, such as fnr and recall."""
        return self.term.args, self.term.levels, self.term.metric.view, *map(self.is_error, OUTCOMES)

    def value(self, error_rate: float) -> float:
        """The metric's value at this share of errors."""
        return error_rate if self.counts_errors else 1 - error_rate


def unmet(checks: Sequence[Check]) -> list[Check]:
    """The checks on the model that have a value and did not pass: the worst of each rule, and then the others."""
    found = [
        c for c in checks if c.status in UNMET and c.value is not None and c.term and c.term.metric.uses_predictions
    ]
    found.sort(key=lambda check: (check.severity != "block", check.status != "fail", -check.excess))
    worst = {check.position: check for check in reversed(found)}
    return sorted(found, key=lambda check: check is not worst[check.position])


def aims_of(checks: Sequence[Check], rules: Sequence[Rule], evidence: Evidence) -> list[Aim]:
    """The aims for some checks, in their order. Without checks, the usual ones."""
    aims: dict[Hashable, Aim] = {}
    wanted = (aim for check in checks for aim in _for_check(check, rules, evidence)) if checks else _usual(evidence)
    for aim in wanted:
        if aim.term.ratio(evidence.whole)[1]:
            aims.setdefault(aim.key, aim)
        if len(aims) == MOST_AIMS:
            break
    return list(aims.values())


def _for_check(check: Check, rules: Sequence[Rule], evidence: Evidence) -> Iterator[Aim]:
    """A count has its share. Any other metric that is no proportion has the error rates that it is made of."""
    assert check.term and check.position is not None
    term, metric, too_high = check.term, check.term.metric, check.op[0] == "<"
    if check.op == "==":
        too_high = (check.value or 0) > (check.limit or 0)
    if metric.kind == "proportion" and metric.scope != "scores" and metric.view != TOP_K:
        yield Aim(term, too_high, rules[check.position])
    elif metric.kind == "count" and METRICS[metric.as_share].kind == "proportion":
        yield Aim(term._replace(metric=METRICS[metric.as_share]), too_high)
    elif term.classes:
        yield from _of_class(term.classes[0])
    else:
        yield from _usual(evidence)


def _usual(evidence: Evidence) -> list[Aim]:
    labels = evidence.labels
    if evidence.context.multilabel and (exact_match := find_metric("exact_match", multilabel=True)):
        return [Aim(Term(exact_match), counts_errors=False)]
    if labels.positive and len(labels.classes) == 2:
        return _of_class(labels.positive)
    return [Aim(Term(METRICS["error_rate"]), counts_errors=True)]


def _of_class(label: str) -> list[Aim]:
    return [Aim(Term(METRICS[name], (label,)), counts_errors=True) for name in ("fnr", "fpr")]
