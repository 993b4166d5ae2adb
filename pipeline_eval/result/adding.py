"""Add stored runs up, unless that would count rows twice or mix what was counted differently."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Any

from pipeline_eval.counts.model import Cell, Counts, add_counts
from pipeline_eval.counts.slices import Grouping
from pipeline_eval.counts.tally import Tally, add_tally
from pipeline_eval.errors import DataError, listed
from pipeline_eval.formatting import plural
from pipeline_eval.query.window import Window
from pipeline_eval.result.migrations import is_query_as_sent
from pipeline_eval.result.model import Run
from pipeline_eval.result.overlap import EARLIEST, LATEST, CountedRun, overlapping, repeated, span_of
from pipeline_eval.result.provenance import differs
from pipeline_eval.result.stored import Stored

_moment = datetime.fromisoformat


def add_up(runs: Sequence[Stored], run: Run) -> tuple[Counts, Run, tuple[datetime | None, datetime | None]]:
    """The sum of the runs' counts, `run` with their provenance, and the start and end of them all."""
    for stored in runs:
        _refuse_other_settings(stored, run)
    parts = [(stored.label, part) for stored in runs for part in parts_of(stored)]
    counted = [CountedRun.of(label, part) for label, part in parts]
    if pair := next(repeated(counted), None):
        labels = " and ".join(each.label for each in pair)
        raise DataError(f"{labels} hold the same run, which would be counted twice. Give it once.")
    if pair := next(overlapping(counted), None):
        labels = " and ".join(each.label for each in pair)
        raise DataError(f"The windows of {labels} overlap, so rows would be counted twice. Leave one out.")
    if "repeats" in run.settings and len(runs) > 1:
        raise DataError(
            "Under `repeats`, each stored run kept one row of a key, and their sum could hold several. Count the source"
            " again over the whole window."
        )
    first, last = min(each.start for each in counted), max(each.end for each in counted)
    start, end = (None if moment in (EARLIEST, LATEST) else moment for moment in (first, last))
    run = run._replace(
        source=", ".join(stored.label for stored in runs),
        start=start.isoformat() if start else None,
        end=end.isoformat() if end else None,
        mature_until=None,
        parts=[part for _, part in parts],
    )
    return add_counts(_with_all_classes(runs)), run, (start, end)


def _with_all_classes(runs: Sequence[Stored]) -> list[Counts]:
    """The runs' counts with the same classes. Under `multilabel`, no row of a run has a label that it never met."""
    classes = dict.fromkeys(name for stored in runs for name in stored.counts.classes)
    parts = []
    for stored in runs:
        counts, views = stored.counts, stored.counts.views
        if absent := [name for name in classes if name not in counts.classes]:
            if "scores" in stored.run.settings or not views:
                raise DataError(f"{stored.label} has no score for {listed(absent)}. List every class under `classes`.")
            counts = replace(counts, views=replace(views, cells=_with_empty_views(counts, views, absent)))
        parts.append(counts)
    return parts


def _with_empty_views(counts: Counts, views: Counts, names: Sequence[str]) -> dict[Grouping, Any]:
    cells = {by: dict(slices) for by, slices in views.cells.items()}
    for by in filter(None, cells):
        for values, rows in counts.cells[by[1:]].items():
            negatives: dict[Cell, Tally] = {}
            for cell, tally in rows.items():
                actual, *predictions = (
                    None if labels is None else False for labels in (cell.actual, *cell.predictions)
                )
                add_tally(negatives, Cell(actual, tuple(predictions)), tally)
            cells[by] |= {(name, *values): negatives for name in names}
    return cells


def other_setting(stored: Stored, run: Run) -> str | None:
    """A key that a stored run was counted with another value of."""
    for key in sorted({*stored.run.settings, *run.settings}):
        theirs, ours = stored.run.settings.get(key), run.settings.get(key)
        filled_in = stored.format == 1 and key.endswith(".query") and is_query_as_sent(theirs, ours)
        if differs(key, stored.run, run) and not filled_in:
            return key
    return None


def _refuse_other_settings(stored: Stored, run: Run) -> None:
    if key := other_setting(stored, run):
        theirs, ours = stored.run.settings.get(key), run.settings.get(key)
        has = "another hidden value there" if theirs == ours else repr(ours)
        raise DataError(
            f"{stored.label} was counted with `{key}` = {theirs!r}, but this gate has {has}."
            " Use the same settings, or count the source again."
        )


def refuse_outside(runs: Sequence[Stored], window: Window) -> None:
    """Counts cannot be cut, so each run must lie between the gate's `start` and `end`."""
    for stored in runs:
        for start, end in map(span_of, parts_of(stored)):
            if start < (window.start or EARLIEST) or end > (window.end or LATEST):
                raise DataError(
                    f"{stored.label} may hold rows outside the gate's `start` and `end`, and counts cannot be cut."
                    " Leave it out, or give --start and --end that take it in."
                )


def set_aside(run: Run, window: Window) -> list[str]:
    """A sentence if added-up runs are about another time than the gate's rolling `window`."""
    if span_of(run._asdict()) == (window.start, window.end):
        return []
    reach = f" They reach from {run.start} to {run.end}." if run.start and run.end else ""
    return [f"`window` does not apply to stored runs, which are used whole.{reach}"]


def uncovered(run: Run, window: Window | None = None) -> list[str]:
    """A sentence on the time that added-up runs leave out: between them, or at the edges of a window."""
    spans = [(part["start"], part["end"]) for part in run.parts if part["start"] and part["end"]]
    edges = [edge.isoformat() for edge in (window.start, window.end) if edge] if window and spans else []
    ordered = sorted([*spans, *zip(edges, edges, strict=True)], key=lambda span: tuple(map(_moment, span)))
    gaps = [f"from {end} to {start}" for (_, end), (start, _) in pairwise(ordered) if _moment(end) < _moment(start)]
    more = f", nor {plural(len(gaps) - 1, 'later span')}" if gaps[1:] else ""
    return [f"No stored run covers the time {gap}{more}." for gap in gaps[:1]]


def parts_of(stored: Stored) -> Sequence[Mapping[str, Any]]:
    """The runs that read a source to make this one."""
    run = stored.run
    # Earlier sums hold such digests, so each cell is still written with three labels.
    rows = sorted(
        repr(((cell.actual, *cell.predictions, None)[:3], tally.rows)) for cell, tally in stored.counts.whole.items()
    )
    digest = hashlib.sha256(repr(rows).encode()).hexdigest()[:16]
    # A row at `mature_until` itself is counted, and one at `end` is not.
    mature = run.mature_until and (_moment(run.mature_until) + timedelta.resolution).isoformat()
    end = min(filter(None, (run.end, mature)), key=_moment, default=None)
    part = {"id": run.id, "source": run.source, "start": run.start, "end": end, "digest": digest}
    return run.parts or [part | {"source_digest": run.digests.get("source")}]
