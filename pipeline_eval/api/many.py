"""The Python interface for many gates or many runs: `check_all`, `status`, `validate` and `backfill`."""

import os
import warnings
from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from pipeline_eval.api.backfill import run_backfill
from pipeline_eval.api.fleet import check_fleet
from pipeline_eval.api.gate import Gate
from pipeline_eval.api.status import read_status
from pipeline_eval.api.validation import validate_gates
from pipeline_eval.config.fleet import JOBS, GateLike, read_fleet
from pipeline_eval.config.raw_settings import read_settings
from pipeline_eval.errors import GateError, PipelineEvalError
from pipeline_eval.outputs.digest import Digest
from pipeline_eval.outputs.result import Result

OneGate = str | os.PathLike[str] | Gate
Gates = OneGate | Iterable[OneGate]


def check_all(gates: Gates, /, *, jobs: int = JOBS, accept: bool = False, dry_run: bool = False, **keys: Any) -> Digest:
    """Check gate files, globs of them or `Gate`s. A gate's error is in its result, and is not raised.

    Output keywords describe the digest. Other keywords act on every gate.
    """
    mistakes = [] if isinstance(jobs, int) and jobs > 0 else [f"`jobs` is a number from 1 up, not {jobs!r}."]
    fleet = read_fleet(_each(gates), keys, mistakes=mistakes, accept=accept, dry_run=dry_run)
    fleet.clear()
    return _concluded(*check_fleet(fleet, accept=accept, jobs=1 if mistakes else jobs))


def status(gates: Gates, /, *, stale_after: str | timedelta | None = None, **keys: Any) -> Digest:
    """The latest state of every gate in a history, or of some gates in their histories. It takes output keywords."""
    return _concluded(*read_status(_each(gates), keys, stale_after=stale_after))


def validate(gates: Gates, /, **keys: Any) -> None:
    """Raise GateError with every mistake that shows without data, connection or environment."""
    found = validate_gates(_each(gates), keys)
    lines = [line for gate in found if gate.mistakes for line in (f"In {gate.gate}:", *gate.mistakes)]
    if lines or not found:
        raise GateError("\n".join(lines) or "There is no gate to validate.")


def backfill(data: Any, /, *, step: str | timedelta | None = None, dry_run: bool = False, **keys: Any) -> list[Result]:
    """Add a run to the history for each day, or each `step`, from `start` to `end`. Nothing else is delivered."""
    raw = read_settings(data.raw if isinstance(data, Gate) else data, keys)
    flags = [key for key, value in keys.items() if value is not None]
    return run_backfill(raw, step, flags=flags, dry_run=dry_run).results


def _each(gates: Gates) -> list[GateLike]:
    given = [gates] if isinstance(gates, str | os.PathLike | Gate) else gates
    return [gate.raw if isinstance(gate, Gate) else gate for gate in given]


def _concluded(digest: Digest, error: BaseException | None) -> Digest:
    for reason in (*(reason for gate in digest.gates for reason in gate.undelivered), *digest.undelivered):
        warnings.warn(reason, stacklevel=3)
    if isinstance(error, PipelineEvalError):
        error.result = digest
    if error:
        raise error
    return digest
