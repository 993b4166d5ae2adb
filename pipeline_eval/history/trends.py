"""Follows each rule and its worst checks over past runs, and says what broke or recovered, and since when."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal

from pipeline_eval.report.worst_checks import KINDS, rank
from pipeline_eval.result.model import CheckTrend, Trend, TrendPoint
from pipeline_eval.rules.rule import UNMET, Check, Status
from pipeline_eval.rules.worst import worst_broken
from pipeline_eval.text import visible

MOST_POINTS = 30
_MOST_FOLLOWED = 300  # Databases limit the values in one statement.


def worst_checks(checks: Iterable[Check]) -> dict[str, Check]:
    """The worst check of each rule, by its text."""
    by_rule: dict[str, list[Check]] = {}
    for check in checks:
        by_rule.setdefault(check.rule, []).append(check)
    return {rule: min(rule_checks, key=rank) for rule, rule_checks in by_rule.items()}


def trends(
    checks: Sequence[Check],
    at: str,
    earlier: Mapping[str, Sequence[TrendPoint]],
    pasts_of: Callable[[Sequence[Check]], Sequence[tuple[Sequence[TrendPoint], str | None, int]]],
) -> list[Trend]:
    """The earlier points of each rule, oldest first and by its text as stored, followed by this run's.

    `pasts_of` looks up some checks' own points, and since when and for how many runs each is broken.
    """
    worst = worst_checks(checks)
    followed = list({id(check): check for check in (*worst.values(), *worst_broken(checks))}.values())[:_MOST_FOLLOWED]
    own: dict[str, list[CheckTrend]] = {rule: [] for rule in worst}
    for check, past in zip(followed, pasts_of(followed), strict=True):
        own[check.rule].append(CheckTrend(check.metric, check.slice, *past))
    found = []
    for rule, check in worst.items():
        before = earlier.get(visible(rule), ())
        change = _change(before[-1].status, check.status) if before else None
        point = TrendPoint(at, check.status, check.value, check.limit)
        found.append(Trend(rule, check.percent, [*before, point], change, own[rule]))
    return found


def _change(before: Status, now: Status) -> Literal["broke", "recovered"] | None:
    if now in UNMET and KINDS.index(now) < KINDS.index(before):
        return "broke"
    return "recovered" if now == "pass" != before else None
