"""One run of a gate. Whatever happens, its outputs are delivered."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from pipeline_eval.api.baseline import is_baseline, require_place
from pipeline_eval.api.deliver import deliver
from pipeline_eval.api.evaluate import evaluate
from pipeline_eval.api.keep import keep
from pipeline_eval.api.outputs import Outputs
from pipeline_eval.api.result import Result
from pipeline_eval.config.raw_settings import RawSettings
from pipeline_eval.config.settings import validate
from pipeline_eval.engines.causes import unexpected
from pipeline_eval.errors import OUT_OF_MEMORY, PipelineEvalError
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
    outputs, judged = outputs or Outputs(raw, stored), None
    try:
        outputs.clear()
        ready()
        outputs.refuse_clashes()
        evaluation, error = assess(raw, judging=judging, stored=stored, accept=accept)
        judged = evaluation.run
        return publish(evaluation, raw, outputs, judging=judging, accept=accept and not error), error
    except BaseException as cause:  # A scheduler's timeout is no Exception. The caller raises it again.
        evaluation, error = _failure(cause, raw, _new_run(datetime.now(UTC)))
    if accept and judged and is_baseline(judged, raw):  # Nothing that is stored is ever taken back.
        evaluation = replace(evaluation, reason=f"{evaluation.reason} {_STILL_ACCEPTED}")
    return publish(evaluation, raw, outputs, judging=judging), error


def assess(
    raw: RawSettings, *, judging: bool, stored: Sequence[Path] = (), accept: bool = False
) -> tuple[Evaluation, BaseException | None]:
    """The first half of a run. It writes and sends nothing, and returns its exception instead of raising it."""
    run = _new_run(now := datetime.now(UTC))
    try:
        settings = validate(raw, judging=judging, reading=not stored)
        if accept:
            require_place(raw)
        return evaluate(raw, settings, run, now, stored), None
    except BaseException as cause:
        return _failure(cause, raw, run)


def publish(
    evaluation: Evaluation, raw: RawSettings, outputs: Outputs, *, judging: bool = True, accept: bool = False
) -> Result:
    """The second half: the history and its trends, then the files and the email."""
    evaluation, unkept = keep(evaluation, raw, accept=accept) if judging else (evaluation, ())
    return Result.of(evaluation, (*unkept, *deliver(evaluation, raw, outputs)))


def _new_run(now: datetime) -> Run:
    return Run(os.urandom(16).hex(), now.isoformat(), VERSION)


def _failure(cause: BaseException, raw: RawSettings, run: Run) -> tuple[Evaluation, BaseException]:
    error = as_product_error(cause, raw)
    reason = str(error) if isinstance(error, PipelineEvalError) else "The run was interrupted before it finished."
    source, zone = raw.redacted(str(raw.get("source") or "")), str(raw.get("timezone", UTC))
    return Evaluation(raw.name, "error", reason, run._replace(source=source, timezone=zone)), error


def as_product_error(cause: BaseException, raw: RawSettings) -> BaseException:
    """The error without secrets, and without a chain of causes that may hold them."""
    if not isinstance(cause, Exception):
        return cause
    if isinstance(cause, PipelineEvalError):
        return type(cause)(raw.redacted(str(cause))).with_traceback(cause.__traceback__)
    text = OUT_OF_MEMORY if isinstance(cause, MemoryError) else unexpected(cause)
    return PipelineEvalError(raw.redacted(text)).with_traceback(cause.__traceback__)
