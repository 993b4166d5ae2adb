"""Keep a judged run: in the history and, if it is accepted, as the baseline."""

from dataclasses import replace

from pipeline_eval.api.baseline import acceptable
from pipeline_eval.api.outputs import replace_file
from pipeline_eval.config.raw_settings import RawSettings
from pipeline_eval.errors import PipelineEvalError
from pipeline_eval.result.model import Evaluation
from pipeline_eval.result.stored import to_json

_ACCEPTED = "This run is now the baseline."
_REFUSED = "This run was not accepted as the baseline, since it did not pass. To accept a known drop, waive its rule."
_LOST = "This run is not the baseline, since it could not be stored."


def keep(evaluation: Evaluation, raw: RawSettings, *, accept: bool) -> tuple[Evaluation, tuple[str, ...]]:
    """The evaluation with its trends, and what could not be kept. That never changes the verdict."""
    accepted, file = accept and acceptable(evaluation, raw), raw.get("baseline")
    moved = False  # Whether the baseline has moved: in its file if there is one, else in the history.
    undelivered = []
    if accepted and file:
        try:
            replace_file(file.resolve(), to_json(evaluation).encode(), file.stat().st_mode if file.exists() else None)
            moved = True
        except OSError as error:
            undelivered.append(f"`baseline` could not be written to {file}: {error.strerror or error}.")
    if raw.get("history"):
        from pipeline_eval.history.connect import open_history

        marked = moved if file else accepted
        try:
            with open_history(raw, writing=True) as history:
                trends = history.append(evaluation, accepted=marked)
            evaluation, moved = replace(evaluation, trends=trends), marked
        except PipelineEvalError as error:
            undelivered.append(str(error))
        except Exception as error:  # Drivers raise errors of their own, too.
            undelivered.append(f"The history could not be written: {type(error).__name__}: {error}")
    if accept:
        note = _REFUSED if not accepted else _ACCEPTED if moved else _LOST
        evaluation = replace(evaluation, notes=[note, *evaluation.notes])
    return evaluation, tuple(map(raw.redacted, undelivered))
