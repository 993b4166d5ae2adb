"""Finds the stored run that `baseline` means in a rule, and decides which runs may take its place."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pipeline_eval.api.doubts import undeclared_codes
from pipeline_eval.config.settings import LABEL_KEYS, Settings
from pipeline_eval.counts.model import CANDIDATE
from pipeline_eval.counts.values import column_key
from pipeline_eval.errors import DataError, GateError, PipelineEvalError, redact
from pipeline_eval.metrics.evidence import Evidence
from pipeline_eval.outputs.settings import DeliverySettings
from pipeline_eval.result.model import Evaluation, Run
from pipeline_eval.result.provenance import digest
from pipeline_eval.result.stored import Stored, parse_stored, read_stored
from pipeline_eval.rules.rule import Rule


class Baseline(NamedTuple):
    """The counts that `baseline` means and the id of their run, or why there are none."""

    evidence: Evidence | None = None
    run: str | None = None
    why_none: str = ""


def origin_of(delivery: DeliverySettings) -> str | None:
    """What tells gates without a `name` apart in a history: their file, else their source, else their script."""
    history, source = delivery.history, delivery.source
    if delivery.has_name or not history:
        return None
    if not delivery.gate_file and source and (source.table or source.query):
        return digest([source.table, source.query, redact(str(source))])
    place = delivery.gate_file or (source and source.path) or sys.argv[0]
    # A history file may move together with its gates.
    start = history.file.resolve().parent if history.file and not history.url else os.sep
    return digest(os.path.relpath(Path(place).absolute().parent.resolve() / Path(place).name, start))


def _comparing(rules: Sequence[Rule]) -> list[Rule]:
    return [rule for rule in rules if rule.bound.reference == "baseline"]


def baseline_evidence(settings: Settings, run: Run) -> Baseline:
    """The baseline under this gate's labels and costs. An unreadable one is an error, unless only warnings need it."""
    if not (rules := _comparing(settings.rules)):
        return Baseline(why_none="no rule needs it")
    try:
        if isinstance(stored := read_baseline(settings.delivery), str):
            return Baseline(why_none=stored)
        refuse_other_gate(stored, run, settings)
    except PipelineEvalError as error:
        if any(rule.severity == "block" for rule in rules):
            raise
        return Baseline(why_none=settings.delivery.hide(str(error)).rstrip("."))
    return comparable(stored, run, settings, uses_cutoff=any(rule.metric.uses_cutoff for rule in rules))


def comparable(stored: Stored, run: Run, settings: Settings, *, uses_cutoff: bool) -> Baseline:
    """A stored run under this gate's labels and costs, or why the two cannot be compared."""
    if column_key(actual := stored.run.settings.get("actual", "")) != column_key(settings.counting.actual):
        return Baseline(why_none=f"the baseline's labels are from {actual!r}, which is not this gate's `actual`")
    both_by_class = stored.counts.classes and settings.counting.by_class
    sampled = ["sampled_by"] if "sampled_by" in stored.run.settings else []
    sampled += ["cluster"] if "cluster" in run.settings.keys() & stored.run.settings else []
    for key in ("multilabel", *sampled, *(LABEL_KEYS if both_by_class else ())):
        if stored.run.settings.get(key) != run.settings.get(key):
            return Baseline(why_none=f"the baseline was counted with another `{key}`")
    if not stored.run.predicts and uses_cutoff:
        return Baseline(why_none="the baseline's scores had no cutoff")
    try:
        evidence = settings.evidence(stored.counts)
    except DataError as error:
        return Baseline(why_none=f"the baseline's labels do not suit this gate ({error})")
    scored = stored.run.scored_class
    if scored and (evidence.labels.find(scored) or scored) != evidence.labels.positive:
        return Baseline(why_none=f"the baseline's scores are for {scored!r}, which is not this gate's `positive`")
    if codes := undeclared_codes(settings, evidence, CANDIDATE):
        return Baseline(why_none=f"the baseline's scores include {codes}, which may need `missing_scores`")
    return Baseline(evidence, stored.run.id)


def refuse_other_gate(stored: Stored, run: Run, settings: Settings) -> None:
    """Many gates have the same default name. A run that does not say where it was defined is known by its source."""
    if settings.delivery.baseline or run.origin is None or stored.run.origin == run.origin:
        return
    name, source = settings.delivery.name, str(settings.counting)
    if stored.run.origin is None and stored.run.source in (source, settings.delivery.hide(source)):
        return
    raise GateError(
        f"{stored.label} may be of another gate that is also called {name!r}, so it is no baseline for this one."
        f" Give each gate its own `name`. If the run is this gate's, write `name: {name}`."
    )


def read_baseline(delivery: DeliverySettings) -> Stored | str:
    """The baseline, or why there is none."""
    if path := delivery.baseline:
        return read_stored(path) if path.exists() else f"there is no file {path}; `check --accept` writes it"
    if not delivery.history:
        return "the gate names neither a `baseline` nor a `history`"
    from pipeline_eval.history.connect import open_history

    with open_history(delivery.history, delivery.hide) as history:
        if run := history.accepted(delivery.name):
            return parse_stored(history.result(run), f"The accepted run {run[:8]}")
    return f"no run of {delivery.name} was accepted (`check --accept`) before this one"


def is_baseline(run: Run, delivery: DeliverySettings) -> bool:
    try:
        stored = read_baseline(delivery)
    except PipelineEvalError:
        return False
    return isinstance(stored, Stored) and stored.run.id == run.id


def require_place(delivery: DeliverySettings) -> None:
    """Refuse --accept if the baseline has nowhere to go, or would replace a file that is something else."""
    if not (path := delivery.baseline) and not delivery.history:
        raise GateError("--accept needs a place to keep the baseline. Give `history`, or a file as `baseline`.")
    if path and path.exists():
        read_stored(path)


def acceptable(evaluation: Evaluation, rules: Sequence[Rule]) -> bool:
    """Whether a run passed, or lacks only a baseline to compare with. Accepting any other would let its retry pass."""
    if evaluation.verdict != "inconclusive":
        return evaluation.verdict == "pass"
    comparing = {rule.text for rule in _comparing(rules)}
    return not evaluation.gaps and all(
        check.rule in comparing and check.value is not None and check.reference is None
        for check in evaluation.checks
        if check.severity == "block" and check.status == "inconclusive"
    )
