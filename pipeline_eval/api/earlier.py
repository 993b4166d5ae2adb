"""Finds the run that a change is measured from: the baseline, or else the last run that passed."""

from datetime import datetime

from pipeline_eval.api.baseline import comparable, read_baseline, refuse_other_gate
from pipeline_eval.config.settings import Settings
from pipeline_eval.errors import GateError
from pipeline_eval.explain.shifts import Earlier
from pipeline_eval.outputs.settings import DeliverySettings
from pipeline_eval.result.model import Run
from pipeline_eval.result.stored import Stored, parse_stored


def earlier_run(settings: Settings, run: Run) -> Earlier | None:
    """None if there is no such run, or if its counts do not mean what this run's do."""
    baseline = read_baseline(settings.delivery)
    stored = baseline if isinstance(baseline, Stored) else _last_passing(settings.delivery, run)
    if stored is None:
        return None
    try:
        refuse_other_gate(stored, run, settings)
    except GateError:
        return None
    evidence = comparable(stored, run, settings, uses_cutoff=True).evidence
    return Earlier(evidence, stored.run, "baseline" if stored is baseline else "last_pass") if evidence else None


def _last_passing(delivery: DeliverySettings, run: Run) -> Stored | None:
    """A run of an old window is not compared with later ones."""
    if not delivery.history:
        return None
    from pipeline_eval.history.connect import open_history

    with open_history(delivery.history, delivery.hide) as history:
        found = history.last_passing(delivery.name, datetime.fromisoformat(run.end) if run.end else None)
        return parse_stored(history.result(found), f"The run {found[:8]}") if found else None
