"""What `baseline` means in a gate's rules, and which runs may take its place."""

import os
import sys
from pathlib import Path
from typing import NamedTuple

from pipeline_eval.config.raw_settings import RawSettings
from pipeline_eval.config.settings import Settings
from pipeline_eval.errors import DataError, GateError, PipelineEvalError, redact
from pipeline_eval.metrics.evidence import Evidence
from pipeline_eval.result.model import Evaluation, Run
from pipeline_eval.result.provenance import digest
from pipeline_eval.result.stored import Stored, parse_stored, read_stored
from pipeline_eval.rules.rule import Rule


class Baseline(NamedTuple):
    """The counts that `baseline` means and the id of their run, or why there are none."""

    evidence: Evidence | None = None
    run: str | None = None
    why_none: str = ""


def origin_of(raw: RawSettings) -> str | None:
    """What tells gates without a `name` apart in a history: their file, else their source, else their script."""
    if raw.get("name") or not (history := raw.get("history")):
        return None
    source = raw.get("source")
    if not raw.file and source and (source.table or source.query):
        return digest([source.table, source.query, redact(str(source))])
    place = raw.file or (source and source.path) or sys.argv[0]
    # A history file may move together with its gates.
    start = history.resolve().parent if isinstance(history, Path) else os.sep
    return digest(os.path.relpath(Path(place).absolute().parent.resolve() / Path(place).name, start))


def _comparing(raw: RawSettings) -> list[Rule]:
    return [rule for rule in raw.rules if rule.bound.reference == "baseline"]


def baseline_evidence(raw: RawSettings, settings: Settings, run: Run) -> Baseline:
    """The baseline under this gate's labels and costs."""
    stored = _find(raw, settings, run)
    if isinstance(stored, str):
        return Baseline(why_none=stored)
    try:
        evidence = settings.evidence(stored.counts)
    except DataError as error:
        return Baseline(why_none=f"the baseline's labels do not suit this gate ({error})")
    scored = stored.run.scored_class
    if scored and (evidence.labels.find(scored) or scored) != evidence.labels.positive:
        return Baseline(why_none=f"the baseline's scores are for {scored!r}, which is not this gate's `positive`")
    return Baseline(evidence, stored.run.id)


def _find(raw: RawSettings, settings: Settings, run: Run) -> Stored | str:
    """The baseline, or why there is none. One that cannot be used is an error, unless only warnings need it."""
    if not (settings.rules and (rules := _comparing(raw))):
        return "no rule needs it"
    try:
        stored = _read(raw)
        if isinstance(stored, Stored) and not raw.get("baseline"):
            _refuse_other_gate(stored, run, raw, settings)
        return stored
    except PipelineEvalError as error:
        if any(rule.severity == "block" for rule in rules):
            raise
        return raw.redacted(str(error)).rstrip(".")


def _refuse_other_gate(stored: Stored, run: Run, raw: RawSettings, settings: Settings) -> None:
    """Many gates have the same default name. A run that does not say where it was defined is known by its source."""
    if run.origin is None or stored.run.origin == run.origin:
        return
    if stored.run.origin is None and stored.run.source in (
        str(settings.counting),
        raw.redacted(str(settings.counting)),
    ):
        return
    raise GateError(
        f"{stored.label} may be of another gate that is also called {raw.name!r}, so it is no baseline for this one."
        f" Give each gate its own `name`. If the run is this gate's, write `name: {raw.name}`."
    )


def _read(raw: RawSettings) -> Stored | str:
    if path := raw.get("baseline"):
        return read_stored(path) if path.exists() else f"there is no file {path}; `check --accept` writes it"
    if not raw.get("history"):
        return "the gate names neither a `baseline` nor a `history`"
    from pipeline_eval.history.connect import open_history

    with open_history(raw) as history:
        if run := history.accepted(raw.name):
            return parse_stored(history.result(run), f"The accepted run {run[:8]}")
    return f"no run of {raw.name} was accepted (`check --accept`) before this one"


def is_baseline(run: Run, raw: RawSettings) -> bool:
    try:
        stored = _read(raw)
    except PipelineEvalError:
        return False
    return isinstance(stored, Stored) and stored.run.id == run.id


def require_place(raw: RawSettings) -> None:
    """Refuse --accept if the baseline has nowhere to go, or would replace a file that is something else."""
    if not (path := raw.get("baseline")) and not raw.get("history"):
        raise GateError("--accept needs a place to keep the baseline. Give `history`, or a file as `baseline`.")
    if path and path.exists():
        read_stored(path)


def acceptable(evaluation: Evaluation, raw: RawSettings) -> bool:
    """Whether a run passed, or lacks only a baseline to compare with. Accepting any other would let its retry pass."""
    if evaluation.verdict != "inconclusive":
        return evaluation.verdict == "pass"
    comparing = {rule.text for rule in _comparing(raw)}
    return not evaluation.gaps and all(
        check.rule in comparing and check.value is not None and check.reference is None
        for check in evaluation.checks
        if check.severity == "block" and check.status == "inconclusive"
    )
