"""Checks in sentences for the first screen, and drawn against their limits."""

import re
from collections.abc import Collection, Sequence
from itertools import groupby

from pipeline_eval.formatting import figure
from pipeline_eval.report.parts import Gauge, Line, Room, RuleChecks, Section
from pipeline_eval.report.words import (
    MARKS,
    UNDEFINED,
    about,
    class_name,
    clipped,
    metric_of,
    more,
    sentence,
    span,
    title_of,
)
from pipeline_eval.report.worst_checks import WorstChecks, kind_of, tally
from pipeline_eval.rules.rule import Check, slice_name

_HAS_ARGUMENT, _EVERY = re.compile(r"[\w.]+\s*\("), re.compile(r"\(\s*\*|\*\s*\)")
_BLOCKS = 100
_MARGIN = 0.15


def in_words(check: Check) -> Line:
    """For the first screen."""
    where = f" for {clipped(slice_name(check.slice), 120)}" if check.slice else ""
    title = f"{title_of(check.metric)}{_of(check)}{where} {_distance(check)}"
    return Line(MARKS[kind_of(check)], title, _reason(check), "", _rule(check), _waiver(check), *_gauges([check]))


def _of(check: Check) -> str:
    """The class, error or level, if the rule itself has one."""
    argument, metric = check.metric.partition("(")[2].removesuffix(")"), metric_of(check.metric)
    if not (argument and metric and _HAS_ARGUMENT.match(check.rule)):
        return ""
    return f" of {class_name(argument) if metric.scope == 'class' else clipped(argument)}"


def _rule(check: Check) -> str:
    return clipped(check.rule, 200)


def _reason(check: Check) -> str:
    """Overlong labels are cut first, so that the figures after them stay."""
    return clipped(re.sub(r"(\S{80})\S+", r"\1…", check.reason.removesuffix(f"; {check.waiver}")) + ".", 600)


def _waiver(check: Check) -> str:
    return sentence(clipped(check.waiver, 300)) if check.waiver else ""


def _distance(check: Check) -> str:
    unsure = check.status == "inconclusive"
    if check.value is None or check.limit is None or (unsure and not (check.confidence or check.tolerance)):
        return "could not be judged"
    gap = figure(abs(check.value - check.limit), percent=check.percent)
    gap = gap.replace("%", " point" if gap == "1%" else " points")
    side = f"{gap} {'over' if check.value > check.limit else 'under'}" if check.value != check.limit else "exactly at"
    return f"is {side} the limit{', but not for certain' if unsure else ''}"


def section(worst_checks: WorstChecks, said: Collection[Check], positive: str | None, room: Room) -> Section:
    """Every rule. The checks in `said` have their sentence on the first screen."""
    rules = []
    for worst, kinds in worst_checks.rules[: room.groups]:
        checks, first, rule, several = worst[: room.rows], worst[0], _rule(worst[0]), kinds.total() > 1
        meaning = about(first.metric, None if _HAS_ARGUMENT.match(rule) else positive)
        remarks = [meaning, tally(kinds) * several, "only warns" * (first.severity == "warn")]
        lines = [
            _drawn(check, gauge, explained=check not in said and not (several and check.status == "pass"))
            for check, gauge in zip(checks, _gauges(checks), strict=True)
        ]
        left_out = more(kinds.total(), len(checks), "checks, the worst first")
        rules.append(RuleChecks(rule, " · ".join(filter(None, remarks)), lines, left_out))
    return Section(
        "Checks",
        "Each value against its limit, whose allowed side is shaded. The range is its 95% interval or, where a rule"
        " asks for confidence, its bounds.",
        rules=rules,
        left_out=more(len(worst_checks.rules), len(rules), "rules, the worst first"),
    )


def _drawn(check: Check, gauge: Gauge | None, *, explained: bool) -> Line:
    def shown(value: float) -> str:
        return figure(value, percent=check.percent, unlike=check.limit)

    names = [check.metric * bool(_EVERY.search(check.rule)), slice_name(check.slice)]
    return Line(
        MARKS[kind_of(check)],
        clipped(", ".join(filter(None, names)), 80),
        _reason(check) * explained,
        UNDEFINED if check.value is None else shown(check.value),
        "" if check.low is None or check.high is None else span(shown(check.low), shown(check.high)),
        _waiver(check),
        gauge,
    )


def _gauges(checks: Sequence[Check]) -> list[Gauge | None]:
    """On one scale, so that slices can be compared. A limit is named wherever it changes."""
    numbers = [n for check in checks for n in (check.value, check.limit, check.low, check.high) if n is not None]
    least, most = min(numbers, default=0), max(numbers, default=0)
    # Without an interval to give the gap a scale, the size of the values does.
    size = abs(most) * all(check.low is None for check in checks)
    margin = _MARGIN * (max(most - least, size) or 1)

    def place(number: float) -> float:
        return round(100 * (number - least + margin) / (most - least + 2 * margin), 1)

    gauges: list[Gauge | None] = []
    named = None
    for check in checks:
        if check.value is None or check.limit is None:
            gauges.append(None)
            continue
        value, limit, interval = place(check.value), place(check.limit), None
        if check.low is not None and check.high is not None:
            interval = place(check.low), round(place(check.high) - place(check.low), 1)
        allowed = {"<": (0, limit), ">": (limit, round(100 - limit, 1)), "=": (limit, 0)}[check.op[0]]
        label = f"limit {figure(check.limit, percent=check.percent, unlike=check.value)}" * (check.limit != named)
        gauges.append(Gauge(value, limit, interval, allowed, label, _blocks(value, limit, interval, allowed)))
        named = check.limit
    return gauges


def _blocks(
    value: float, limit: float, interval: tuple[float, float] | None, allowed: tuple[float, float]
) -> list[tuple[str, str, int]]:
    def row(ground: str, **layers: tuple[float, float]) -> list[str]:
        blocks = [ground] * _BLOCKS
        for kind, (start, width) in layers.items():
            blocks[int(start) : int(start + width)] = [kind] * (int(start + width) - int(start))
        return blocks

    marks = row("", interval=interval or (0, 0), value=(value - 1, 3), limit=(limit, 1))
    rail = row("track", allowed=allowed, limit=(limit, 1))
    return [(*kinds, len(list(run))) for kinds, run in groupby(zip(marks, rail, strict=True))]
