"""Adds up stored results, so that a gate can judge them in place of its source."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from pipeline_eval.config.settings import Settings
from pipeline_eval.errors import DataError, listed, redact
from pipeline_eval.metrics.evidence import Evidence
from pipeline_eval.paths import Place, expanded
from pipeline_eval.query.request import Request
from pipeline_eval.query.window import Window
from pipeline_eval.result.adding import add_up, refuse_outside, set_aside, uncovered
from pipeline_eval.result.model import Run
from pipeline_eval.result.overlap import CountedRun, alike, span_of
from pipeline_eval.result.provenance import digest, source_digests, with_setting_of
from pipeline_eval.result.stored import read_stored


class Sum(NamedTuple):
    """Stored runs, added up."""

    evidence: Evidence
    run: Run
    window: Window  # The one that it should cover.
    notes: list[str]
    gaps: list[str]  # Why it cannot carry a pass.


def sum_stored(settings: Settings, run: Run, paths: Sequence[Place], window: Window, *, accept: bool) -> Sum:
    runs, rolling = list(map(read_stored, expanded(paths))), settings.timing.window is not None
    unaudited = []
    if accept and settings.delivery.history:
        from pipeline_eval.api.audit import audit

        unaudited = audit(runs, settings.delivery.history, settings.delivery.hide)
    if not settings.delivery.source:  # Then the stored runs need only agree with one another on their query.
        run = with_setting_of(runs[0].run, "source.query", run)
    counts, run, (start, end) = add_up(runs, run)
    if not rolling:
        refuse_outside(runs, window)
    evidence = settings.evidence(counts if settings.counting.id else replace(counts, examples={}))
    _refuse_uncounted(settings.counting, evidence)
    if evidence.context.sample and evidence.context.sample.is_uneven_over(stored.counts for stored in runs):
        raise DataError(
            "The stored runs have labels for different shares of one stratum, so their sum would favour those that were"
            " reviewed most. Add the day to `sampled_by`, as in day(scored_at), and count them again."
        )
    gaps = [*_time_left_out(run, window, rolling=rolling), *_rows_seen_twice(settings, run)]
    if rolling:
        notes = [*uncovered(run), *set_aside(run, window)]
    else:
        if window.end and window.mature_until:  # No run needs to cover immature days.
            window = window._replace(end=min(window.end, window.mature_until))
        notes, start, end = uncovered(run, window), window.start or start, window.end or end
        end = end and min(end, window.mature_until or end)
    if "truth.time" in run.settings:
        notes.append("Stored runs have the labels that were known to them. `as_of` cannot bring in later ones.")
    sources = dict.fromkeys(part["source"] for part in run.parts)
    if settings.delivery.source and (ours := settings.delivery.hide(str(settings.counting))) not in sources:
        notes.append(f"The stored runs are of {listed(sources, 3)}. The gate's source, {ours}, was not read.")
    return Sum(evidence, run, window._replace(start=start, end=end, mature_until=None), [*notes, *unaudited], gaps)


def _time_left_out(run: Run, window: Window, *, rolling: bool) -> Iterator[str]:
    """The source may have rows in a part of the gate's window that no stored run has counted.

    On a side where the window is open, it reaches as far as the stored runs do.
    """
    if not (window.start or window.end):
        return
    spans = sorted(span_of(part) for part in run.parts if part["end"] or not window.end)
    reached = window.start or spans[0][0]
    end = window.end or max(until for _, until in spans)
    end = min(end, window.mature_until or end, datetime.fromisoformat(run.started))
    for since, until in spans:
        reached = max(reached, until) if since <= reached else reached
    if reached < end:
        cure = "set `as_of` to the day that they are for" if rolling else "narrow `start` and `end`"
        yield f"no stored run covers the gate's window at {reached.isoformat()}; add that run, or {cure}"


def _rows_seen_twice(settings: Settings, run: Run) -> Iterator[str]:
    """Counts do not say which cases they are of."""
    request = settings.counting
    if request.repeats == "all" or len(run.parts) < 2:
        return
    cure = "count the source once, or set `repeats` to `all`"
    needs_bounds = any(rule.confidence and rule.severity == "block" for rule in settings.rules)
    if (request.truth or (request.id and needs_bounds)) and not request.design.cluster:
        yield f"a sum of stored runs cannot show whether one case is in several of them; {cure}"
    elif twins := next(alike([CountedRun.of(part["source"], part) for part in run.parts]), None):
        sources = " and ".join(repr(each.label) for each in twins)
        yield f"the stored runs of {sources} have the same counts, so one may be of a copy; {cure}"


def refuse_other_source(settings: Settings, run: Run) -> None:
    """A baseline speaks for the gate's source, so stored runs become one only if they are all of that source."""
    ours = str(settings.counting)
    if settings.delivery.source and source_digests(run) != {digest(redact(ours))}:
        theirs = listed(dict.fromkeys(part["source"] for part in run.parts), 3)
        raise DataError(
            f"The stored runs are of {theirs}, so they cannot be accepted as the baseline of {ours}. Count the gate's"
            " source, or give theirs as `source`."
        )


def _refuse_uncounted(request: Request, evidence: Evidence) -> None:
    lacking = [f"rows by {', '.join(map(str, by))}" for by in request.groupings if evidence.counted(by) is None]
    lacking += [
        f"scores by {', '.join(map(str, key.grouping))}" if key.grouping else "both models' scores together"
        for key in request.score_keys
        if not evidence.has_bins(key)
    ]
    if lacking:
        raise DataError(
            f"Not every stored run counted {lacking[0]}. Take that out of the gate, or count the source again."
        )
