"""Runs a gate once, and delivers its outputs whatever happens."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from pipeline_eval.api.baseline import acceptable, is_baseline, require_place
from pipeline_eval.api.evaluate import evaluate
from pipeline_eval.config.delivery import delivery_settings
from pipeline_eval.config.raw_settings import RawSettings
from pipeline_eval.config.settings import declared_rules, validate
from pipeline_eval.engines.causes import unexpected
from pipeline_eval.errors import INTERRUPTED, OUT_OF_MEMORY, PipelineEvalError
from pipeline_eval.outputs.deliver import Outputs
from pipeline_eval.outputs.result import Result
from pipeline_eval.result.model import Evaluation, Run
from pipeline_eval.version import VERSION

_STILL_ACCEPTED = "It had already been judged and stored, and it is now the baseline."


def run_gate(
    raw: RawSettings,
    *,
    judging: bool,
    stored: Sequence[Path] = (),
    accept: bool = False,
    outputs: Outputs | None = None,
    ready: Callable[[], None] = lambda: None,
) -> tuple[Result, BaseException | None]:
    """The result, and for the verdict `error` the exception to raise from Python.

    `ready` is called once an interrupt would be delivered as an `error`.
    """
    outputs, judged = outputs or Outputs(delivery_settings(raw), stored), None
    try:
        outputs.clear()
        ready()
        outputs.refuse_clashes()
        evaluation, error = assess(raw, judging=judging, stored=stored, accept=accept)
        judged = evaluation.run
        accepted = acceptable(evaluation, declared_rules(raw)) if accept and not error else None
        return outputs.deliver(evaluation, judging=judging, accepted=accepted), error
    except BaseException as cause:  # A scheduler's timeout is no Exception. The caller raises it again.
        evaluation, error = _failure(cause, raw, _new_run(datetime.now(UTC)))
    if accept and judged and is_baseline(judged, outputs.settings):  # Nothing that is stored is ever taken back.
        evaluation = replace(evaluation, reason=f"{evaluation.reason} {_STILL_ACCEPTED}")
    return outputs.deliver(evaluation, judging=judging), error


def assess(
    raw: RawSettings, *, judging: bool, stored: Sequence[Path] = (), accept: bool = False
) -> tuple[Evaluation, BaseException | None]:
    """Evaluate a gate, and deliver nothing. It returns its exception instead of raising it."""
    run = _new_run(now := datetime.now(UTC))
    try:
        settings = validate(raw, judging=judging, reading=not stored)
        if accept:
            require_place(settings.delivery)
        return evaluate(settings, run, now, stored, accept=accept), None
    except BaseException as cause:
        return _failure(cause, raw, run)


def _new_run(now: datetime) -> Run:
    return Run(os.urandom(16).hex(), now.isoformat(), VERSION)


def _failure(cause: BaseException, raw: RawSettings, run: Run) -> tuple[Evaluation, BaseException]:
    error, delivery = as_product_error(cause, raw), delivery_settings(raw)
    reason = str(error) if isinstance(error, PipelineEvalError) else INTERRUPTED
    run = run._replace(source=delivery.hide(str(delivery.source or "")), timezone=str(delivery.timezone))
    if isinstance(cause, PipelineEvalError) and cause.statement:
        run = run._replace(query=delivery.hide(cause.statement))
    return Evaluation(delivery.name, "error", reason, run), error


def as_product_error(cause: BaseException, raw: RawSettings) -> BaseException:
    """The error without secrets, and without a chain of causes that may hold them."""
    if not isinstance(cause, Exception):
        return cause
    if not isinstance(error := cause, PipelineEvalError):
        error = PipelineEvalError(OUT_OF_MEMORY if isinstance(cause, MemoryError) else unexpected(cause))
    return type(error)(delivery_settings(raw).hide(str(error))).with_traceback(cause.__traceback__)
