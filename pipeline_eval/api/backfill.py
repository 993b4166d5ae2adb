"""Fills a history with a run for each day of a span, each as a check of that day alone would be. It tells no one."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any, NamedTuple

from pipeline_eval.api.connections import Connections
from pipeline_eval.api.evaluate import CountFunction, count_source
from pipeline_eval.api.one_scan import OneScan
from pipeline_eval.api.run import as_product_error, assess
from pipeline_eval.config.dry_run import MESSAGE_KEYS
from pipeline_eval.config.fleet_clashes import stream_of
from pipeline_eval.config.raw_settings import RawSettings
from pipeline_eval.config.scalars import DAYS
from pipeline_eval.config.settings import Settings, validate
from pipeline_eval.config.shapes import read_option
from pipeline_eval.errors import DataError, GateError, SourceError
from pipeline_eval.formatting import plural
from pipeline_eval.outputs.result import Result

MOST_STEPS = 3660
Span = tuple[datetime, datetime]


class Backfill(NamedTuple):
    """The runs of a backfill, oldest first, and what a reader should know of how they were made."""

    results: list[Result]
    notes: list[str]


def run_backfill(raw: RawSettings, step: Any = None, *, flags: Sequence[str] = (), dry_run: bool = False) -> Backfill:
    """All runs are stored, or none. `flags` are the keys that the caller gave on top of the gate's."""
    try:
        outputs, found = [*raw.file_keys, *MESSAGE_KEYS], list(_mistakes(raw, flags, dry_run=dry_run))
        length = read_option("step", DAYS, "1d" if step is None else step, found)
        raw = raw.taken_out(*outputs, "preview").with_mistakes(*found)  # A preview is of today, and of no step.
        settings = validate(raw, judging=True)
        backfill = _judged(raw, settings, length)
        if not dry_run:
            _store(settings, backfill.results)
        return backfill
    except Exception as cause:
        error = as_product_error(cause, raw)
    raise error


def _mistakes(raw: RawSettings, flags: Sequence[str], *, dry_run: bool) -> Iterator[str]:
    for key in (*raw.file_keys, *MESSAGE_KEYS):
        if key in flags:
            yield f"A backfill writes the history alone. Leave `{key}` out, and use `status` afterwards."
    if raw.readable and not raw.values.keys() >= {"start", "end"}:
        yield "A backfill needs `start` and `end`, as in --start 2026-01-01 --end 2026-03-01."
    if raw.readable and "history" not in raw.values and not dry_run:
        yield "A backfill needs `history`, to keep its runs in."
    if any(map(stream_of, raw.sources)):
        yield "A backfill may read its source more than once, which a stream does not allow. Save it as a file."


def _judged(raw: RawSettings, settings: Settings, length: timedelta) -> Backfill:
    now = datetime.now(UTC)
    spans, notes = _spans(settings, length, now)
    gates = [raw.overridden({"start": start, "end": end}) for start, end in spans]
    with closing(Connections()) as connections:
        count = partial(count_source, engine_for=connections.engine_for)
        scan = OneScan(settings, [validate(gate, judging=True).request(now) for gate in gates], count)
        runs = [_run(gate, span, settings, scan, now) for gate, span in zip(gates, spans, strict=True)]
        for at in (again := [at for at, (result, _) in enumerate(runs) if scan.needs_own_count(result)]):
            runs[at] = _run(gates[at], spans[at], settings, count, now)
    if all(errors := [error for _, error in runs]) and errors[0]:  # Then the fault is the gate's, and no day's.
        raise errors[0]
    if scan.why_not and len(spans) > 1:
        notes.append(f"Each run was counted by itself, since {scan.why_not}.")
    if again:
        notes.append(f"One scan's bins of scores were too wide for {plural(len(again), 'run')}, each counted again.")
    return Backfill([result for result, _ in runs], notes)


def _spans(settings: Settings, length: timedelta, now: datetime) -> tuple[list[Span], list[str]]:
    """The steps that are over and mature, and a note on the others. Days are those of the gate's zone."""
    window = settings.timing.resolve(now)
    assert window.start and window.end
    if (steps := -((window.start - window.end) // length)) > MOST_STEPS:
        raise GateError(f"The span has {steps:,} steps, and the most is {MOST_STEPS:,}. Backfill it in parts.")
    starts = [window.start + number * length for number in range(steps)]
    latest = min(now, window.mature_until or now)
    spans = [(start, end) for start, end in zip(starts, [*starts[1:], window.end], strict=True) if end <= latest]
    if not spans:
        raise GateError("No step of the span is over and mature yet. Give an earlier `start`.")
    left_out = f"The steps from {spans[-1][1]:%Y-%m-%d} on were left out, since they are not over and mature yet."
    return spans, [left_out] if len(spans) < steps else []


def _run(
    gate: RawSettings, span: Span, settings: Settings, count: CountFunction, now: datetime
) -> tuple[Result, BaseException | None]:
    """One step. A fault in its rows is its verdict. Any other error ends the backfill."""
    evaluation, error = assess(gate, judging=True, count=count, now=now)
    if error and (isinstance(error, SourceError) or not isinstance(error, DataError | GateError)):
        raise error
    if error:  # It is placed at its day, and not at the time of the backfill.
        start, end = (moment.isoformat() for moment in span)
        run = evaluation.run._replace(start=start, end=end)
        evaluation = replace(evaluation, run=run)
    return Result(**vars(evaluation)), error


def _store(settings: Settings, results: Sequence[Result]) -> None:
    from pipeline_eval.history.connect import open_history

    assert settings.delivery.history
    with open_history(settings.delivery.history, settings.delivery.hide, writing=True) as history:
        history.append_many(results, settings.delivery.occasion)
