"""Follows each rule and its worst checks over past runs, and says what broke or recovered, and since when."""

import json
from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile
from typing import Any, Literal

from sqlalchemy import Select, select

from pipeline_eval.history.tables import CHECKS
from pipeline_eval.report.worst_checks import KINDS, rank
from pipeline_eval.result.model import CheckTrend, Trend, TrendPoint
from pipeline_eval.rules.rule import UNMET, Check, Status
from pipeline_eval.rules.worst import NOT_MET, worst_broken
from pipeline_eval.text import visible

MOST_POINTS = 30
_MOST_FOLLOWED = 300  # Databases limit the values in one statement.
Key = tuple[str, ...]  # As they are stored: a rule's text and, for one of its checks, the metric and the slice.


def worst_checks(checks: Iterable[Check]) -> dict[str, Check]:
    """The worst check of each rule, by its text."""
    by_rule: dict[str, list[Check]] = {}
    for check in checks:
        by_rule.setdefault(check.rule, []).append(check)
    return {rule: min(rule_checks, key=rank) for rule, rule_checks in by_rule.items()}


def followed(checks: Sequence[Check]) -> list[Check]:
    """The checks whose own past is looked up: the worst of each rule, and then the worst of the broken ones."""
    chosen = {_key(check): check for check in (*worst_checks(checks).values(), *worst_broken(checks))}
    return list(chosen.values())[:_MOST_FOLLOWED]


def past_of(checks: Sequence[Check], runs: Sequence[str]) -> Select[Any]:
    """The query for some checks in some runs. It may give other checks too."""
    rules, metrics, slices = (sorted({key[part] for key in map(_key, checks)}) for part in range(3))
    table = CHECKS.c
    return select(
        table.run_id, table.rule_text, table.metric, table.slice, table.status, table.value, table.limit_value
    ).where(table.run_id.in_(runs), table.rule_text.in_(rules), table.metric.in_(metrics), table.slice.in_(slices))


def key_in(row: Mapping[str, Any]) -> Key:
    """What a stored row of a rule or of a check is a point of."""
    return tuple(row[column] for column in ("rule_text", "metric", "slice") if column in row)


def _key(check: Check) -> Key:
    return visible(check.rule), visible(check.metric), visible(json.dumps(check.slice, ensure_ascii=False))


def trends(checks: Sequence[Check], at: str, earlier: Mapping[Key, Sequence[TrendPoint]]) -> list[Trend]:
    """The earlier points of each rule and of its followed checks, oldest first, and then this run's."""

    def with_this_run(key: Key, check: Check) -> list[TrendPoint]:
        return [*earlier.get(key, ()), TrendPoint(at, check.status, check.value, check.limit)]

    found, own = [], followed(checks)
    for rule, worst in worst_checks(checks).items():
        points = with_this_run((visible(rule),), worst)
        change = _change(points[-2].status, worst.status) if len(points) > 1 else None
        of_checks = [_check_trend(check, with_this_run(_key(check), check)) for check in own if check.rule == rule]
        found.append(Trend(rule, worst.percent, points, change, of_checks))
    return found


def _check_trend(check: Check, points: Sequence[TrendPoint]) -> CheckTrend:
    broken = list(takewhile(lambda point: point.status in NOT_MET, reversed(points)))
    return CheckTrend(check.metric, check.slice, points, len(broken), broken[-1].at if broken else None)


def _change(before: Status, now: Status) -> Literal["broke", "recovered"] | None:
    if now in UNMET and KINDS.index(now) < KINDS.index(before):
        return "broke"
    return "recovered" if now == "pass" != before else None
