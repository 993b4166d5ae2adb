"""Time windows, maturity, and the days that rows fall on."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, tzinfo
from math import ceil
from typing import NamedTuple

from pipeline_eval.counts.slices import ByPeriod, Slice
from pipeline_eval.counts.values import column_key
from pipeline_eval.errors import DataError, GateError

DAY = 86_400
MOMENT_NAMES = ("start", "end", "as_of")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Moment(NamedTuple):
    """One of a window's moments, in the gate's zone, as a value for the user's SQL."""

    at: datetime


class Periods(NamedTuple):
    """The names of the days, weeks or months of a window."""

    reached: list[str]
    whole: list[str]  # Without those that the window's ends cut.


class Window(NamedTuple):
    """Rows from `start` up to but not including `end`. Those after `mature_until` are immature."""

    column: str | None = None
    start: datetime | None = None
    end: datetime | None = None
    mature_until: datetime | None = None
    zone: tzinfo = UTC
    as_of: datetime | None = None  # Labels that were given later are not yet known.
    preview_from: datetime | None = None  # Rows from then up to `as_of` that are not judged give the early warning.

    @property
    def bounded(self) -> bool:
        return any((self.start, self.end, self.mature_until))

    @property
    def with_preview(self) -> "Window":
        """A window that holds every row that is read."""
        if not self.preview_from:
            return self
        return self._replace(start=self.start and min(self.start, self.preview_from), end=None)

    @property
    def moments(self) -> dict[str, "Moment"]:
        """Those that the user's SQL can name, as `:start`."""
        return {name: Moment(moment) for name in MOMENT_NAMES if (moment := getattr(self, name))}

    def periods(self, part: Slice, now: datetime) -> Periods | None:
        """The periods of a slice by the window's column that it has reached by now. None unless it has both ends."""
        ends = [end for end in (self.end, self.mature_until) if end]
        if not (self.start and ends and self.column) or column_key(part.column) != column_key(self.column):
            return None
        period = part.period if isinstance(part, ByPeriod) else "day"
        first, last = self.start.timestamp(), min(*ends, now).timestamp()
        moments = [*range(ceil(first), ceil(last), DAY // 2), last - 1] if first < last else []
        reached = list(dict.fromkeys(period_name(at, self.zone, period) for at in moments))
        cut = {period_name(at, self.zone, period) for at in (first - 0.001, last)}
        return Periods(reached, [name for name in reached if name not in cut])


@dataclass(frozen=True)
class Timing:
    """The gate's time keys. They become a Window when the gate runs, since `as_of` defaults to that moment."""

    time: str | None = None
    start: datetime | None = None
    end: datetime | None = None
    window: timedelta | None = None
    matures_after: timedelta | None = None
    as_of: datetime | None = None
    timezone: tzinfo = UTC
    preview: timedelta | None = None

    def resolve(self, now: datetime) -> Window:
        start, end = (moment and self._local(moment) for moment in (self.start, self.end))
        if start and end and start >= end:
            raise GateError("`start` must be before `end`. The start is included and the end is not.")
        as_of = self._local(self.as_of or now)
        latest = as_of - (self.matures_after or timedelta())
        matures = self.time and not self.window and (self.matures_after is not None or self.as_of)
        if self.window:
            start, end = _midnight(latest) - self.window, _midnight(latest)
        preview_from = _midnight(as_of) - self.preview if self.preview else None
        return Window(self.time, start, end, latest if matures else None, self.timezone, as_of, preview_from)

    def _local(self, moment: datetime) -> datetime:
        return moment.astimezone(self.timezone) if moment.tzinfo else moment.replace(tzinfo=self.timezone)


def _midnight(moment: datetime) -> datetime:
    return moment.replace(hour=0, minute=0, second=0, microsecond=0, fold=0)


def bucket_seconds(zone: tzinfo) -> int:
    """The longest span that engines can group instants by, such that none straddles a midnight in the zone."""
    moments = (datetime(year, month, 1, tzinfo=zone) for year in range(1990, 2040) for month in (1, 7))
    offsets = {(moment.utcoffset() or timedelta()).total_seconds() for moment in moments}
    return next(span for span in (DAY, 3600, 900) if span == 900 or all(offset % span == 0 for offset in offsets))


def period_name(seconds: float, zone: tzinfo, period: str) -> str:
    """2026-03-02 for a day or for the week that starts on that Monday, 2026-03 for a month."""
    try:
        day: date = (_EPOCH + timedelta(seconds=seconds)).astimezone(zone).date()
    except (OverflowError, ValueError):
        raise DataError("A time lies outside the years 1 to 9999. Leave such rows out with `where`.") from None
    if period == "week":
        day -= timedelta(days=day.weekday())
    return day.isoformat()[: 7 if period == "month" else 10]
