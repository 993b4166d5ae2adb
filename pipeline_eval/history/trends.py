"""Follows each rule over past runs, and says which newly broke or recovered."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from pipeline_eval.report.worst_checks import KINDS, rank
from pipeline_eval.result.model import Trend, TrendPoint
from pipeline_eval.rules.rule import UNMET, Check, Status
from pipeline_eval.text import visible

MOST_POINTS = 30


def worst_checks(checks: Iterable[Check]) -> dict[str, Check]:
    """The worst check of each rule, by its text."""
    by_rule: dict[str, list[Check]] = {}
    for check in checks:
        by_rule.setdefault(check.rule, []).append(check)
    return {rule: min(rule_checks, key=rank) for rule, rule_checks in by_rule.items()}


def trends(checks: Iterable[Check], at: str, earlier: Mapping[str, Sequence[TrendPoint]]) -> list[Trend]:
    """The earlier points of each rule, oldest first and by its text as stored, followed by this run's."""
    found = []
    for rule, check in worst_checks(checks).items():
        before = earlier.get(visible(rule), ())
        change = _change(before[-1].status, check.status) if before else None
        point = TrendPoint(at, check.status, check.value, check.limit)
        found.append(Trend(rule, check.percent, [*before, point], change))
    return found


def _change(before: Status, now: Status) -> Literal["broke", "recovered"] | None:
    if now in UNMET and KINDS.index(now) < KINDS.index(before):
        return "broke"
    return "recovered" if now == "pass" != before else None
