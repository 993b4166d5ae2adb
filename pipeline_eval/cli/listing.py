"""Prints past runs as a table, or one of them whole, for `pipeline-eval history`."""

from collections.abc import Sequence
from datetime import datetime

from pipeline_eval.errors import GateError
from pipeline_eval.history.connect import open_history
from pipeline_eval.history.store import PastRun
from pipeline_eval.outputs.settings import DeliverySettings
from pipeline_eval.report.terminal import aligned
from pipeline_eval.text import visible

_LONGEST_REASON = 100


def listing(settings: DeliverySettings, limit: str | None, run: str | None) -> str:
    """The latest runs of one gate or of all. With `run`, that run's result."""
    if not settings.history:
        raise GateError("There is no history to show. Give `history` in the gate file, or --history.")
    if not (limit := limit or "20").isdecimal() or not 0 < int(limit) < 2**31:
        raise GateError(f"--limit takes a number of runs, such as 50, not {limit!r}.")
    gate = settings.name if settings.gate_file or settings.has_name or settings.source else None
    with open_history(settings.history, settings.hide, must_exist=True) as history:
        if run:
            return history.result(run).decode().rstrip()
        if runs := history.runs(gate, int(limit)):
            return _table(runs, named=gate is None)
        return visible(settings.hide(f"The history {history.label} has no run{f' of {gate}' if gate else ''}."))


def _table(runs: Sequence[PastRun], *, named: bool) -> str:
    columns = {
        "run": [run.id[:8] for run in runs],
        "started": [f"{run.started:%Y-%m-%d %H:%M %Z}" for run in runs],
        "gate": [run.gate if named else "" for run in runs],
        "window": [f"{_moment(run.start)} to {_moment(run.end)}" if run.start or run.end else "" for run in runs],
        "rows": ["" if run.verdict == "error" else f"{run.rows:,}" for run in runs],
        "verdict": [run.verdict for run in runs],
        "marks": [", ".join(mark for mark in ("accepted", "superseded") if getattr(run, mark)) for run in runs],
        "reason": [run.reason[:_LONGEST_REASON] + ("…" if run.reason[_LONGEST_REASON:] else "") for run in runs],
    }
    shown = {name: [name, *map(visible, cells)] for name, cells in columns.items() if any(cells)}
    numbers = [at for at, name in enumerate(shown) if name == "rows"]
    return "\n".join("  ".join(row).rstrip() for row in aligned([*zip(*shown.values(), strict=True)], right=numbers))


def _moment(moment: datetime | None) -> str:
    return f"{moment:%Y-%m-%d %H:%M}".removesuffix(" 00:00") if moment else "…"
