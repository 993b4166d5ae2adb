"""Finds the day or the hour that a name such as preds-2026-03-01.csv stands for."""

import re
from contextlib import suppress
from datetime import datetime, timedelta

DATE = re.compile(
    r"(?<!\d)(?P<year>20\d\d)(?P<mark>[-/_.]?)(?P<month>0[1-9]|1[0-2])(?P=mark)(?P<day>[0-2]\d|3[01])"
    r"(?:[T _/-]?(?P<hour>[01]\d|2[0-3])(?:[0-5]\d){0,2})?(?!\d)"
)


def ends_of_named_times(text: str) -> tuple[datetime, ...]:
    """When each day or hour that the text names is over."""
    ends = []
    for date in DATE.finditer(text):
        with suppress(ValueError):  # Such as 30 February.
            midnight = datetime(int(date["year"]), int(date["month"]), int(date["day"]))
            ends.append(midnight + timedelta(hours=int(date["hour"] or 23) + 1))
    return tuple(ends)
