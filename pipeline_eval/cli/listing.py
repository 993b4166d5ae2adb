"""`pipeline-eval history`: past runs as a table, or one of them whole."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from pipeline_eval.config.raw_settings import RawSettings
from pipeline_eval.config.shapes import INVALID
from pipeline_eval.errors import GateError
from pipeline_eval.history.connect import open_history
from pipeline_eval.history.store import PastRun
from pipeline_eval.report.terminal import aligned
from pipeline_eval.text import visible

_LONGEST_REASON = 100


def listing(raw: RawSettings, options: dict[str, Any]) -> str:
    """Only `history` and `name` matter here, so mistakes in other keys, such as an unset variable, are let be."""
    if raw.get("history") is None or raw.values.get("name") is INVALID:
        mistakes = raw.mistakes or ["There is no history to show. Give `history` in the gate file, or --history."]
        raise GateError("\n".join(mistakes))
    if not (limit := options["limit"] or "20").isdecimal() or not 0 < int(limit) < 2**31:
        raise GateError(f"--limit takes a number of runs, such as 50, not {limit!r}.")
    gate = raw.name if raw.file or raw.get("name") or raw.get("source") else None
    with open_history(raw, must_exist=True) as history:
        if options["run"]:
            return history.result(options["run"]).decode().rstrip()
        if runs := history.runs(gate, int(limit)):
            return _table(runs, named=gate is None)
        return visible(raw.redacted(f"The history {history.label} has no run{f' of {gate}' if gate else ''}."))


def _table(runs: Sequence[PastRun], *, named: bool) -> str:
    columns = {
        "run": [run.id[:8] for run in runs],
        "started": [f"{run.started:%Y-%m-%d %H:%M %Z}" for run in runs],
        "gate": [run.gate * named for run in runs],
        "window": [f"{_moment(run.start)} to {_moment(run.end)}" if run.start or run.end else "" for run in runs],
        "rows": [f"{run.rows:,}" * (run.verdict != "error") for run in runs],
        "verdict": [run.verdict for run in runs],
        "marks": [", ".join(mark for mark in ("accepted", "superseded") if getattr(run, mark)) for run in runs],
        "reason": [run.reason[:_LONGEST_REASON] + "…" * (len(run.reason) > _LONGEST_REASON) for run in runs],
    }
    shown = {name: [name, *map(visible, cells)] for name, cells in columns.items() if any(cells)}
    numbers = [at for at, name in enumerate(shown) if name == "rows"]
    return "\n".join("  ".join(row).rstrip() for row in aligned([*zip(*shown.values(), strict=True)], right=numbers))


def _moment(moment: datetime | None) -> str:
    return f"{moment:%Y-%m-%d %H:%M}".removesuffix(" 00:00") if moment else "…"
