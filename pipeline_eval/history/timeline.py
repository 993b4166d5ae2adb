"""Puts a gate's latest runs in order, so that a run of an old window neither hides nor freshens its state.

A run is *dated* if its window ended before it started. Dated runs are in the order of their data. The others, such as
errors and runs of a whole table, are in the order in which they started. This module loads no database library.
"""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from heapq import merge
from statistics import median_low
from typing import NamedTuple


class RecentRun(NamedTuple):
    """What decides a run's place."""

    id: str
    verdict: str
    started: datetime
    start: datetime | None  # Of its window.
    until: datetime  # Where its data ends.
    window_key: str
    backfilled: bool
    follows_clock: bool  # Whether its data was the newest that the gate could judge.

    @property
    def dated(self) -> bool:
        return self.until < self.started


class Timeline:
    """`runs` are oldest first, without superseded ones. The last is the gate's state."""

    def __init__(self, recent: Iterable[RecentRun]) -> None:
        by_start = sorted(recent, key=lambda run: (run.started, run.until))
        dated = _without_overtaken([run for run in by_start if run.dated])
        self.lag = _usual_lag(dated)
        standing = {run.window_key: run for run in by_start}
        dated = sorted((run for run in dated if standing[run.window_key] is run), key=lambda r: (r.until, r.started))
        undated = [run for run in by_start if not run.dated and standing[run.window_key] is run]
        self._slack = _step(dated) / 2
        self.runs = list(merge(reversed(dated), reversed(undated), key=self._place, reverse=True))[::-1]

    def time_of(self, run: RecentRun) -> datetime:
        """The time that a run speaks for: when it started or, if it was late, when its window was due."""
        return run.started if run.follows_clock else min(run.started, run.until + self.lag)

    def _place(self, run: RecentRun) -> datetime:
        """An error has no window. It is taken for a try of the one that was due nearest to it, which a retry mends."""
        return min(run.started, self.time_of(run) + self._slack)


def _without_overtaken(dated: list[RecentRun]) -> list[RecentRun]:
    """A run that follows the clock is of no old window, even if one before it reached further, with less maturity."""
    last = next((run for run in reversed(dated) if run.follows_clock), None)
    return [run for run in dated if not (last and run.started < last.started and run.until > last.until)]


def _usual_lag(dated: Sequence[RecentRun]) -> timedelta:
    """How long after a window's end the gate judges it. Backfills, reruns and runs that catch up do not show that."""
    lags: list[timedelta] = []
    last = None  # The run that had got furthest.
    for run in dated:
        if run.backfilled or (last and run.until <= last.until):
            continue
        if last is None or run.started - last.started >= (run.until - last.until) / 2:
            lags.append(run.started - run.until)
        last = run
    return median_low(lags) if lags else timedelta()


def _step(dated: Sequence[RecentRun]) -> timedelta:
    """How far the gate moves from one window to the next. With one window, that is its length."""
    ends = sorted({run.until for run in dated})
    if len(ends) > 1:
        return ends[-1] - ends[-2]
    return dated[-1].until - dated[-1].start if dated and dated[-1].start else timedelta(days=1)
