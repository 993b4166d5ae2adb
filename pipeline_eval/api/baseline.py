"""What `baseline` means in a gate's rules, and which runs may take its place."""

from pipeline_eval.config.draft import Draft
from pipeline_eval.config.settings import Settings
from pipeline_eval.errors import DataError, GateError, PipelineEvalError
from pipeline_eval.metrics.evidence import Evidence
from pipeline_eval.result.model import Evaluation, Run
from pipeline_eval.result.stored import Stored, parse_stored, read_stored
from pipeline_eval.rules.rule import Rule


def _comparing(draft: Draft) -> list[Rule]:
    return [rule for rule in draft.rules if rule.bound.reference == "baseline"]


def baseline_evidence(draft: Draft, settings: Settings) -> tuple[Evidence | None, str]:
    """The baseline under this gate's labels and costs, or why there is none."""
    stored = _find(draft)
    if isinstance(stored, str):
        return None, stored
    try:
        evidence = settings.evidence(stored.counts, champion="champion" in stored.run.settings)
    except DataError as error:
        return None, f"the baseline's labels do not suit this gate ({error})"
    scored = stored.run.scored_class
    if scored and (evidence.labels.find(scored) or scored) != evidence.labels.positive:
        return None, f"the baseline's scores are for {scored!r}, which is not this gate's `positive`"
    return evidence, ""


def _find(draft: Draft) -> Stored | str:
    """The baseline, or why there is none. One that cannot be read is an error, unless only warnings need it."""
    if not (rules := _comparing(draft)):
        return "no rule needs it"
    try:
        return _read(draft)
    except PipelineEvalError as error:
        if any(rule.severity == "block" for rule in rules):
            raise
        return draft.redacted(str(error)).rstrip(".")


def _read(draft: Draft) -> Stored | str:
    if path := draft.get("baseline"):
        return read_stored(path) if path.exists() else f"there is no file {path}; `check --accept` writes it"
    if not draft.get("history"):
        return "the gate names neither a `baseline` nor a `history`"
    from pipeline_eval.history.connect import open_history

    with open_history(draft) as history:
        if run := history.accepted(draft.name):
            return parse_stored(history.result(run), f"The accepted run {run[:8]}")
    return f"no run of {draft.name} was accepted (`check --accept`) before this one"


def is_baseline(run: Run, draft: Draft) -> bool:
    try:
        stored = _read(draft)
    except PipelineEvalError:
        return False
    return isinstance(stored, Stored) and stored.run.id == run.id


def require_place(draft: Draft) -> None:
    """Refuse --accept if the baseline has nowhere to go, or would replace a file that is something else."""
    if not (path := draft.get("baseline")) and not draft.get("history"):
        raise GateError("--accept needs a place to keep the baseline. Give `history`, or a file as `baseline`.")
    if path and path.exists():
        read_stored(path)


def acceptable(evaluation: Evaluation, draft: Draft) -> bool:
    """Whether a run passed, or lacks only a baseline to compare with. Accepting any other would let its retry pass."""
    if evaluation.verdict != "inconclusive":
        return evaluation.verdict == "pass"
    comparing = {rule.text for rule in _comparing(draft)}
    return not evaluation.gaps and all(
        check.rule in comparing and check.value is not None and check.reference is None
        for check in evaluation.checks
        if check.severity == "block" and check.status == "inconclusive"
    )
