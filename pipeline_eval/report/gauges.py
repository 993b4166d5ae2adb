"""Draws checks against their limits, on one scale for each metric."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby

from pipeline_eval.formatting import figure
from pipeline_eval.report.elements import Gauge
from pipeline_eval.report.lookup import term_of
from pipeline_eval.report.words import limit_name
from pipeline_eval.rules.explain import upper_bound_decides
from pipeline_eval.rules.rule import Check

_BLOCKS = 100
_MARGIN = 0.15


def deciding_bound(check: Check) -> float | None:
    """For a check under `confidence`, the one of its bounds that its reason gives."""
    if not check.confidence or check.value is None or check.limit is None:
        return None
    return check.high if upper_bound_decides(check.op, check.status, check.value, check.limit) else check.low


def _range(check: Check) -> list[float]:
    """The ends of what is drawn around a value: its 95% interval, or else as far as its deciding bound."""
    bound = deciding_bound(check)
    return sorted(
        end for end in ((check.low, check.high) if bound is None else (check.value, bound)) if end is not None
    )


class Gauges:
    """The gauges of all the checks that a report shows. Equal values of a metric lie at the same place in each."""

    def __init__(self, checks: Iterable[Check]) -> None:
        by_metric = defaultdict(list)
        for check in checks:
            by_metric[term_of(check).metric.name].append(check)
        self._scales = {name: _scale(alike) for name, alike in by_metric.items()}

    def of(self, checks: Sequence[Check]) -> list[Gauge | None]:
        """For checks that are shown one under another. A limit is named wherever it changes."""
        gauges: list[Gauge | None] = []
        named = None
        for check in checks:
            gauges.append(gauge := self._gauge(check, named=check.limit != named))
            named = check.limit if gauge else named
        return gauges

    def _gauge(self, check: Check, *, named: bool) -> Gauge | None:
        if check.value is None or check.limit is None:
            return None
        start, length = self._scales[term_of(check).metric.name]
        value, limit, *ends = (round(100 * (n - start) / length, 1) for n in (check.value, check.limit, *_range(check)))
        interval = (ends[0], round(ends[1] - ends[0], 1)) if ends else None
        allowed = {"<": (0, limit), ">": (limit, round(100 - limit, 1)), "=": (limit, 0)}[check.op[0]]
        label = f"{limit_name(check.op)} {figure(check.limit, percent=check.percent, unlike=check.value)}"
        return Gauge(value, limit, interval, allowed, label if named else "", _blocks(value, limit, interval, allowed))


def _scale(checks: Sequence[Check]) -> tuple[float, float]:
    """The value at the left end of the checks' gauges, and how far it is to the right end."""
    numbers = [n for check in checks for n in (check.value, check.limit, *_range(check)) if n is not None]
    least, most = min(numbers, default=0), max(numbers, default=0)
    # Without an interval to give the gap a scale, the size of the values does.
    size = abs(most) if all(check.low is None for check in checks) else 0
    margin = _MARGIN * (max(most - least, size) or 1)
    return least - margin, most - least + 2 * margin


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
