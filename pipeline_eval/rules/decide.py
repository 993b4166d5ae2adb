"""Decide one check: a value against its limit, exactly or with confidence."""

import math
import operator
from collections.abc import Callable
from functools import cached_property, partial
from typing import NamedTuple

from pipeline_eval.counts.slices import SliceValues
from pipeline_eval.formatting import Number
from pipeline_eval.metrics.bounds import methods
from pipeline_eval.metrics.bounds.intervals import Interval, newcombe
from pipeline_eval.metrics.bounds.methods import Bounds
from pipeline_eval.metrics.slice_counts import SliceCounts
from pipeline_eval.metrics.term import Term, Value, divide
from pipeline_eval.rules.rule import Rule, Status

_HOLDS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq}
ROUNDING = 1e-12  # Sums of weights differ by this share from one engine or run to the next.
_MOST_TIMES = 1e9


class Measured:
    """A term on one slice. Its value, unless that is given, and its bounds are worked out when they are asked for."""

    def __init__(self, term: Term, counts: SliceCounts, value: Value | None = None) -> None:
        self.term, self.counts, self._value = term, counts, value
        self.share = None if value else term.share(counts)

    @property
    def value(self) -> Value:
        if not self._value:
            events, rows = self.share or (0, 0)
            self._value = Value(divide(events, rows)) if rows else self.term.value(self.counts)
        return self._value

    @cached_property
    def bounds(self) -> Bounds | None:
        number = self.value.number
        return None if number is None else methods.bounds(self.term, self.counts, float(number))


class Reference(NamedTuple):
    """The value that a limit is worked out from, such as the champion's."""

    value: Value
    bounds: Callable[[], Bounds | None] | None = None  # Its own bounds. None for the champion, which is paired.
    source: Measured | None = None  # The term and the rows that it is the value of.
    slice: SliceValues = ()  # Which slice is the lowest or the highest.


class Decision(NamedTuple):
    """A check's status, and the bounds that decided it if there were any."""

    status: Status
    interval: Interval | None = None
    tolerance: float = 0
    times_needed: float | None = None  # How many times as much evidence would settle it.

    def more_needed(self, counts: SliceCounts) -> tuple[int | None, int | None]:
        """How many more rows would settle it and, in their place where rows come in clusters, how many of those."""
        if self.times_needed is None:
            return None, None
        if clusters := counts.context.clusters:
            return None, _rounded_up(clusters * (self.times_needed - 1))
        return _rounded_up(counts.rows * (self.times_needed - 1)), None


def limit_of(rule: Rule, reference: Reference | None) -> Number | None:
    if reference is None:
        return rule.bound.offset
    number = reference.value.number
    return None if number is None else rule.bound.factor * number + rule.bound.offset


def decide(rule: Rule, measured: Measured, reference: Reference | None, checks: int) -> Decision | None:
    """Decide a check whose value and limit are defined. None if it needs bounds that the counts cannot give."""
    value, limit = measured.value.number, limit_of(rule, reference)
    assert value is not None and limit is not None
    tolerance = measured.value.tolerance + (float(rule.bound.factor) * reference.value.tolerance if reference else 0)
    if not (rule.confidence or tolerance or isinstance(value, float) or isinstance(limit, float)):
        return Decision("pass" if _HOLDS[rule.op](value, limit) else "fail")
    gap = value - limit
    if isinstance(gap, float) and abs(gap) <= ROUNDING * max(abs(float(value)), abs(float(limit))):
        gap = 0
    if not rule.confidence:
        return Decision(_status(rule.op, gap - tolerance, gap + tolerance), tolerance=tolerance)

    value, limit = float(value), float(limit)
    bounds = _gap_bounds(rule, measured, reference, value, limit)
    if bounds is None:
        return None
    # All checks must pass, so a pass needs no correction. Any one may fail, so that bound is corrected.
    alpha = float(1 - rule.confidence)
    single = bounds(alpha)
    corrected = bounds(alpha / checks) if checks > 1 else single
    low, high = (corrected.low, single.high) if rule.op[0] == "<" else (single.low, corrected.high)
    status = _status(rule.op, low - tolerance, high + tolerance)
    times = math.inf
    if status == "inconclusive" and abs(float(gap)) > tolerance:
        level = alpha if _HOLDS[rule.op](gap, 0) else alpha / checks
        times = _times_needed(partial(bounds, level), Interval(low, high), float(gap), tolerance)
    metric = measured.term.metric
    ends = (min(max(limit + end, metric.low), metric.high) for end in (low - tolerance, high + tolerance))
    return Decision(status, Interval(*ends), tolerance, times if times < _MOST_TIMES else None)


def _status(op: str, low: Number, high: Number) -> Status:
    """The status when value - limit lies somewhere from low to high."""
    if _HOLDS[op](low, 0) and _HOLDS[op](high, 0):
        return "pass"
    broken = low > 0 or high < 0 if op == "==" else not _HOLDS[op](low, 0) and not _HOLDS[op](high, 0)
    return "fail" if broken and not (math.isnan(low) or math.isnan(high)) else "inconclusive"


def _gap_bounds(
    rule: Rule, measured: Measured, reference: Reference | None, value: float, limit: float
) -> Bounds | None:
    """Bounds of value - limit."""
    factor, offset = float(rule.bound.factor), float(rule.bound.offset)
    scaled = limit - offset
    if reference is None:
        bounds = measured.bounds
    elif reference.bounds is None:
        lead = not _HOLDS[rule.op](-offset, 0) and offset != 0  # Whether a model equal to the champion would break it.
        bounds = methods.paired_bounds(measured.term, measured.counts, value - scaled, factor, lead=lead)
    else:
        ours, theirs = measured.bounds, reference.bounds()
        if ours is None or theirs is None:
            return None

        def bounds(alpha: float, times: float) -> Interval:
            narrower = 1 if rule.bound.reference == "baseline" else math.sqrt(times)  # A baseline gets no more rows.
            around = Interval(*(scaled + (factor * end - scaled) / narrower for end in theirs(alpha)))
            return newcombe(value, ours(alpha, times), scaled, around)

    if bounds is None:
        return None

    def of_gap(alpha: float, times: float = 1) -> Interval:
        low, high = bounds(alpha, times)
        return Interval(low - offset, high - offset)

    return of_gap


def _times_needed(bounds: Callable[[float], Interval], now: Interval, gap: float, tolerance: float) -> float:
    """How many times as many rows would bring the bounds of a gap clear of 0: the secant method, on logarithms.

    Bounds narrow with the square root of rows, but faster near 0 and 1, and not past those of a baseline.
    """

    def shortfall(around: Interval) -> float:
        return (around.high - gap if gap < 0 else gap - around.low) / (abs(gap) - tolerance)

    at, error, slope = 0.0, math.log(max(shortfall(now), 1)), -0.5
    for _ in range(20):
        step = min(-error / slope, 3)  # A bound at the end of its range does not show how fast it will narrow.
        if at + step >= math.log(_MOST_TIMES):
            return math.inf
        if abs(step) <= 0.01 * min(at, 1):
            break
        at, before = max(at + step, 0), error
        error = math.log(max(shortfall(bounds(math.exp(at))), 1e-3))
        slope = min((error - before) / step, -0.05)
    return math.exp(at - error / slope)


def _rounded_up(rows: float) -> int:
    """To two significant digits."""
    step: int = 10 ** max(len(str(int(max(rows, 1)))) - 2, 0)
    return max(math.ceil(rows / step) * step, 1)
