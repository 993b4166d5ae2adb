"""Shows checks: in sentences for the first screen, and drawn against their limits under each rule."""

import re
from collections.abc import Collection, Sequence
from itertools import groupby

from pipeline_eval.formatting import figure, sentence
from pipeline_eval.report.elements import BADGES, Capacity, CheckLine, Gauge, RuleChecks, Section
from pipeline_eval.report.lookup import term_of
from pipeline_eval.report.meanings import meaning, title
from pipeline_eval.report.words import UNDEFINED, clipped, showing, span
from pipeline_eval.report.worst_checks import WorstChecks, counts_in_words, kind_of
from pipeline_eval.rules.rule import EVERY, Check, slice_name

_BLOCKS = 100
_MARGIN = 0.15


def for_first_screen(check: Check) -> CheckLine:
    term = term_of(check)
    heading = title(term, with_class=bool(term._replace(args=check.rule_args).classes))
    if check.slice:
        heading += f" for {clipped(slice_name(check.slice), 120)}"
    heading += f" {_distance(check)}"
    return CheckLine(
        BADGES[kind_of(check)], heading, _reason(check), "", _rule(check), _waiver(check), *_gauges([check])
    )


def _rule(check: Check) -> str:
    return clipped(check.rule, 200)


def _reason(check: Check) -> str:
    """Overlong labels are cut first, so that the figures after them stay."""
    return clipped(re.sub(r"(\S{80})\S+", r"\1…", check.reason.removesuffix(f" {sentence(check.waiver or '')}")), 600)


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


def section(worst_checks: WorstChecks, said: Collection[Check], positive: str | None, capacity: Capacity) -> Section:
    """Every rule. The checks in `said` have their sentence on the first screen."""
    rules = []
    for worst, counts in worst_checks.rules[: capacity.groups]:
        checks, first, several = worst[: capacity.rows], worst[0], counts.total() > 1
        remarks = [
            _meaning(first, positive),
            counts_in_words(counts) if several else "",
            "only warns" if first.severity == "warn" else "",
        ]
        lines = [
            _under_rule(check, gauge, explained=check not in said and not (several and check.status == "pass"))
            for check, gauge in zip(checks, _gauges(checks), strict=True)
        ]
        left_out = showing(len(checks), counts.total(), "checks, the worst first")
        rules.append(RuleChecks(_rule(first), " · ".join(filter(None, remarks)), lines, left_out))
    about = "Each value against its limit, whose allowed side is shaded."
    about += " The range is its 95% interval or, where a rule asks for confidence, its bounds."
    left_out = showing(len(rules), len(worst_checks.rules), "rules, the worst first")
    return Section("Checks", about, rules=rules, left_out=left_out)


def _meaning(check: Check, positive: str | None) -> str:
    """Of the check's rule, which may be about every class."""
    term = term_of(check)
    return meaning(term, None if EVERY in check.rule_args else next(iter(term.classes), positive))


def _under_rule(check: Check, gauge: Gauge | None, *, explained: bool) -> CheckLine:
    def shown(value: float | None) -> str:
        return UNDEFINED if value is None else figure(value, percent=check.percent, unlike=check.limit)

    names = [check.metric if EVERY in check.rule_args else "", slice_name(check.slice)]
    subject, reason = clipped(", ".join(filter(None, names)), 80), _reason(check) if explained else ""
    interval = "" if check.low is None or check.high is None else span(shown(check.low), shown(check.high))
    return CheckLine(BADGES[kind_of(check)], subject, reason, shown(check.value), interval, _waiver(check), gauge)


def _gauges(checks: Sequence[Check]) -> list[Gauge | None]:
    """On one scale, so that slices can be compared. A limit is named wherever it changes."""
    numbers = [n for check in checks for n in (check.value, check.limit, check.low, check.high) if n is not None]
    least, most = min(numbers, default=0), max(numbers, default=0)
    # Without an interval to give the gap a scale, the size of the values does.
    size = abs(most) if all(check.low is None for check in checks) else 0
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
        label = (
            "" if check.limit == named else f"limit {figure(check.limit, percent=check.percent, unlike=check.value)}"
        )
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
