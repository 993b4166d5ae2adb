"""Convert between instants and a zone's wall clock in DuckDB's SQL, by Python's rules for the zone.

Windows and days are worked out in Python. DuckDB's own rules come from ICU, and may be older or newer.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, tzinfo
from functools import cache, partial
from itertools import pairwise
from typing import NamedTuple

from pipeline_eval.query.window import DAY

Conversion = Callable[[str, tzinfo], str]  # From the SQL of a time, and a zone, to the SQL of the converted time.

_END = int(datetime(2060, 1, 1, tzinfo=UTC).timestamp())


class _ClockChange(NamedTuple):
    """The clocks change at a moment, in seconds since 1970, from one offset in seconds to another."""

    at: int
    before: int
    after: int


def wall_clock_of(instant: str, zone: tzinfo) -> str:
    offset = _offset_at(instant, zone, [change.at for change in _changes(zone)])
    return f"MAKE_TIMESTAMP(EPOCH_US({instant}) + {offset})"


def instant_of(wall_clock: str, zone: tzinfo) -> str:
    """A time that the clocks skip or repeat has the offset from before the change, as in Python."""
    offset = _offset_at(wall_clock, zone, [at + max(before, after) for at, before, after in _changes(zone)])
    return f"MAKE_TIMESTAMPTZ(EPOCH_US({wall_clock}) - {offset})"


def _offset_at(time: str, zone: tzinfo, starts: Sequence[int]) -> str:
    """In microseconds. `starts` has the moment of each change, on the same clock as `time`."""
    offsets = [_offset(zone, 0), *(change.after for change in _changes(zone))]
    passed = f"LEN(LIST_FILTER({starts}::BIGINT[], lambda pe_start: pe_start <= EPOCH({time})))"
    return f"{offsets}[1 + {passed}] * 1000000::BIGINT"


@cache
def _changes(zone: tzinfo) -> list[_ClockChange]:
    """Those from 1970 to 2060. Python does not list them, so each week is searched for one."""
    if zone.utcoffset(None) is not None:  # The offset is fixed.
        return []
    offset, changes = partial(_offset, zone), []
    for (start, before), (end, after) in pairwise((at, offset(at)) for at in range(0, _END, 7 * DAY)):
        if before != after:
            at = start + bisect_left(range(start, end), True, key=lambda at: offset(at) == after)
            changes.append(_ClockChange(at, before, after))
    return changes


def _offset(zone: tzinfo, at: int) -> int:
    offset = datetime.fromtimestamp(at, zone).utcoffset()
    return int(offset.total_seconds()) if offset else 0
