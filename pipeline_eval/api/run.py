"""Runs a gate once, and delivers its outputs whatever happens."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from pipeline_eval.api.baseline import acceptable, is_baseline, origin_of, require_place
from pipeline_eval.api.evaluate import CountFunction, count_source, evaluate
from pipeline_eval.api.stopwatch import Stopwatch
from pipeline_eval.config.audit import audited
from pipeline_eval.config.delivery import delivery_settings
from pipeline_eval.config.raw_settings import RawSettings
from pipeline_eval.config.settings import declared_rules, validate
from pipeline_eval.engines.causes import unexpected
from pipeline_eval.errors import INTERRUPTED, OUT_OF_MEMORY, GateError, MissingColumn, PipelineEvalError
from pipeline_eval.outputs.deliver import Outputs
from pipeline_eval.outputs.result import Result
from pipeline_eval.paths import Place
from pipeline_eval.result.model import Evaluation, Run
from pipeline_eval.version import VERSION

_STILL_ACCEPTED = "It had already been judged and stored, and it is now the baseline."
Assessment = tuple[Evaluation, BaseException | None]  # For the verdict `error`, it has the exception too.


def run_gate(
    raw: RawSettings,
    *,
    judging: bool,
    stored: Sequence[Place] = (),
    accept: bool = False,
    outputs: Outputs | None = None,
    ready: Callable[[], None] = lambda: None,
    assessment: Callable[[], Assessment] | None = None,
) -> tuple[Result, BaseException | None]:
    """The result, and for the verdict `error` the exception to raise from Python.

    `ready` is called once an interrupt would be delivered as an `error`. `assessment` takes the place of `assess`.
    """
    outputs, judged, watch = outputs or Outputs(delivery_settings(raw), stored), None, Stopwatch()
    kept = judging and not raw.dry  # In the history.
    try:
        outputs.clear()
        ready()
        outputs.refuse_clashes()
        evaluation, error = (assessment or partial(assess, raw, judging=judging, stored=stored, accept=accept))()
        judged = evaluation.run
        accepted = acceptable(evaluation, declared_rules(raw)) if accept and not error else None
        return _paired(outputs.deliver(evaluation, judging=kept, accepted=accepted), error)
    except BaseException as cause:  # A scheduler's timeout is no Exception. The caller raises it again.
        run = audited(new_run(datetime.now(UTC)), raw)._replace(durations=watch.durations)
        evaluation, error = _failure(cause, raw, run)
    if accept and judged and is_baseline(judged, outputs.settings):  # Nothing that is stored is ever taken back.
        evaluation = replace(evaluation, reason=f"{evaluation.reason} {_STILL_ACCEPTED}")
    return _paired(outputs.deliver(evaluation, judging=kept), error)


def _paired(result: Result, error: BaseException | None) -> tuple[Result, BaseException | None]:
    if isinstance(error, PipelineEvalError):
        error.result = result
    return result, error


def assess(
    raw: RawSettings,
    *,
    judging: bool,
    stored: Sequence[Place] = (),
    accept: bool = False,
    count: CountFunction = count_source,
    now: datetime | None = None,
) -> Assessment:
    """Evaluate a gate, and deliver nothing. It returns its exception instead of raising it.

    `now` is what its window counts back from, by default the start of the run.
    """
    run, watch = audited(new_run(started := datetime.now(UTC)), raw), Stopwatch()
    try:
        settings = validate(raw, judging=judging, reading=not stored)
        if accept and raw.dry:
            raise GateError("A dry run keeps nothing, so it cannot become the baseline. Leave --accept out.")
        if accept:
            require_place(settings.delivery)
        found, error = evaluate(settings, run, now or started, watch.timed("count", count), stored, accept=accept), None
    except BaseException as cause:
        found, error = _failure(cause, raw, run)
    return replace(found, run=found.run._replace(durations=watch.durations)), error


def new_run(now: datetime) -> Run:
    return Run(os.urandom(16).hex(), now.isoformat(), VERSION)


def _failure(cause: BaseException, raw: RawSettings, run: Run) -> tuple[Evaluation, BaseException]:
    error, delivery = as_product_error(cause, raw), delivery_settings(raw)
    reason = str(error) if isinstance(error, PipelineEvalError) else INTERRUPTED
    run = run._replace(source=delivery.hide(str(delivery.source or "")), timezone=str(delivery.timezone))
    if isinstance(cause, PipelineEvalError) and cause.statement:
        run = run._replace(query=delivery.hide(cause.statement))
    return Evaluation(delivery.name, "error", reason, run._replace(origin=origin_of(delivery))), error


def as_product_error(cause: BaseException, raw: RawSettings) -> BaseException:
    """The error without secrets, and without a chain of causes that may hold them."""
    if not isinstance(cause, Exception):
        return cause
    if isinstance(cause, MissingColumn):
        from pipeline_eval.config.column_keys import with_its_keys

        cause = with_its_keys(cause, raw).with_traceback(cause.__traceback__)
    if not isinstance(error := cause, PipelineEvalError):
        error = PipelineEvalError(OUT_OF_MEMORY if isinstance(cause, MemoryError) else unexpected(cause))
    return type(error)(delivery_settings(raw).hide(str(error))).with_traceback(cause.__traceback__)
