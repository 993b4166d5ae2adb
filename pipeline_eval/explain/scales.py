"""Round numbers and times, for the ends of ranges."""

import math
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, tzinfo
from decimal import Decimal
from typing import NamedTuple

MOST_STEPS = 50  # Of the finer edges between two main ones.
DAY = 24
_HOURS = (1000 * DAY, 100 * DAY, 10 * DAY, DAY, 6, 1)
_DIGITS = 13  # Within which a step of a float is still exact.
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Scale(NamedTuple):
    """What a column's numbers are. Times are whole hours since 1970."""

    unit: int = 0  # What they are all multiples of: 1 for whole numbers, 24 for dates, or else 0.
    zone: tzinfo | None = None  # For times, the zone to show them in.
    instants: bool = False

    def roundest(self, low: float, high: float) -> float:
        """The roundest number above `low` and up to `high`. Of several, the middle one."""
        multiples = (self._multiples(step, low, high) for step in self._steps(low, high))
        found = next(filter(None, multiples), [math.ceil(high / self.unit) * self.unit if self.unit else high])
        return found[len(found) // 2]

    def between(self, low: float, high: float) -> list[float]:
        """As many evenly spaced round numbers as may lie between two others."""
        steps = [step for step in self._steps(low, high) if high - low < float(step) * MOST_STEPS]
        return self._multiples(steps[-1], low, high) if steps else []

    def shown(self, number: float) -> float | str:
        if not self.zone:
            return int(number) if number == int(number) and abs(number) < 1e15 else number
        moment = (_EPOCH + timedelta(hours=number)).astimezone(self.zone)
        if self.instants:
            return moment.isoformat(timespec="minutes")
        return moment.replace(tzinfo=None).isoformat(timespec="minutes").removesuffix("T00:00")

    def _steps(self, low: float, high: float) -> Iterator[Decimal]:
        """From the largest down."""
        if self.zone:
            yield from (Decimal(hours) for hours in _HOURS if hours >= self.unit)
            return
        top = Decimal(max(abs(low), abs(high))).adjusted() + 1
        steps = (Decimal(digit).scaleb(power) for power in range(top, top - _DIGITS, -1) for digit in (5, 1))
        yield from (step for step in steps if step >= self.unit)

    def _multiples(self, step: Decimal, low: float, high: float) -> list[float]:
        first, last = (math.floor(Decimal(repr(end)) / step) for end in (low, high))
        return [float(times * step) for times in range(first + 1, last + 1)]
