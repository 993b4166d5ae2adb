"""Find two runs that share rows, in a time that grows no faster than the number of runs."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import PurePath
from typing import Any, NamedTuple

EARLIEST, LATEST = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)


class CountedRun(NamedTuple):
    """A run that read a source. A stored result is one such run, or the sum of several."""

    label: str  # Of the stored result that holds it.
    id: str
    source: tuple[str, ...]  # The names along its path.
    start: datetime
    end: datetime
    digest: str  # Of its counts.

    @classmethod
    def of(cls, label: str, part: Mapping[str, Any]) -> "CountedRun":
        """From an entry of a run's `parts`."""
        names = PurePath(part.get("source_digest") or part["source"]).parts
        source = tuple(name for name in names if name != "..")
        return cls(label, part["id"], source, *span_of(part), part["digest"])


Pair = tuple[CountedRun, CountedRun]


def span_of(part: Mapping[str, Any]) -> tuple[datetime, datetime]:
    start, end = (part[key] and datetime.fromisoformat(part[key]) for key in ("start", "end"))
    return start or EARLIEST, end or LATEST


def repeated(runs: Sequence[CountedRun]) -> Iterator[Pair]:
    """Pairs that are one run, or have equal counts from the same source and window."""
    by_id: dict[str, CountedRun] = {}
    by_content: dict[tuple[Any, ...], CountedRun] = {}
    for run in sorted(runs, key=lambda run: len(run.source)):
        alike = (by_content.get((source, run.start, run.end, run.digest)) for source in _shorter_names(run.source))
        if earlier := by_id.get(run.id) or next(filter(None, alike), None):
            yield earlier, run
        by_id[run.id] = by_content[run.source, run.start, run.end, run.digest] = run


def alike(runs: Sequence[CountedRun]) -> Iterator[Pair]:
    """Pairs that have equal counts from the same window, whatever their sources are called."""
    first: dict[tuple[Any, ...], CountedRun] = {}
    for run in runs:
        if (earlier := first.setdefault((run.start, run.end, run.digest), run)) is not run:
            yield earlier, run


def overlapping(runs: Sequence[CountedRun]) -> Iterator[Pair]:
    """Pairs whose windows overlap. A run without a start is taken to be apart from those of other sources."""
    in_order = sorted(runs, key=lambda run: (run.start, run.end))
    yield from (
        (one, other) for one, other in pairwise(r for r in in_order if r.start > EARLIEST) if one.end > other.start
    )
    # Runs without any window are of one path that is written anew each day.
    windowed: dict[tuple[str, ...], list[CountedRun]] = {}
    startless: dict[tuple[str, ...], CountedRun] = {}  # Of each source, the one that ends last.
    for run in in_order:
        if (run.start, run.end) != (EARLIEST, LATEST):
            windowed.setdefault(run.source, []).append(run)
        if run.start == EARLIEST:
            startless[run.source] = run
    for long in dict.fromkeys(run.source for run in runs):
        for short in _shorter_names(long):
            for ours, theirs in ((long, short), (short, long)):
                if one := startless.get(ours):
                    first = (other for other in windowed.get(theirs, [])[:2] if other is not one)
                    yield from ((one, other) for other in first if other.start < one.end)


def _shorter_names(source: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    """How a source is named from each folder along its path."""
    return (source[at:] for at in range(len(source) or 1))
