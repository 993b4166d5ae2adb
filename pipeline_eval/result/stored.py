"""A result as JSON, and the counts back from it."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import fields
from datetime import datetime
from typing import Any, NamedTuple

from pipeline_eval.counts.model import Counts
from pipeline_eval.counts.stored import dump_counts, load_counts
from pipeline_eval.errors import DataError, SourceError
from pipeline_eval.paths import Place
from pipeline_eval.result.json_text import json_pieces
from pipeline_eval.result.migrations import migrated
from pipeline_eval.result.model import Estimate, Evaluation, Run, SliceFigures
from pipeline_eval.rules.rule import Check

FORMAT = 2
_SIMPLE = {str, float, int, bool, type(None)}


def to_json(result: Evaluation) -> str:
    """Strict JSON, with a line for each field."""
    return b"".join(to_json_pieces(result)).decode()


def to_json_pieces(result: Evaluation) -> Iterator[bytes]:
    """The same, a little at a time."""
    large = {
        "matrix": (
            {"actual": actual, "predicted": predicted, "count": count}
            for actual, row in result.matrix.rows()
            for predicted, count in row
        ),
        "metrics": _metrics(result.metrics),
        "checks": (dict(zip(Check._fields, check, strict=True)) for check in result.checks),
        "slices": map(_slice, result.slices),
    }
    names = [field.name for field in fields(Evaluation) if field.name not in ("counts", "wrong_rows")]
    values = {name: large[name] if name in large else _plain(getattr(result, name)) for name in names}
    run = values.pop("run")
    counts = result.counts and dump_counts(result.counts, gather=iter)
    return json_pieces({"format": FORMAT, **values, "run": run, "counts": counts})


def _slice(figures: SliceFigures) -> dict[str, Any]:
    """Without `by`, its last field, whose objects only outputs need."""
    plain = dict(zip(SliceFigures._fields[:-1], figures, strict=False))
    plain["metrics"], plain["changes"] = _metrics(figures.metrics), figures.changes and _plain(figures.changes)
    return plain


def _metrics(estimates: Mapping[str, Estimate]) -> dict[str, Any]:
    return {name: _estimate(estimate) for name, estimate in estimates.items()}


def _estimate(estimate: Estimate) -> dict[str, Any]:
    """Its value, and those other fields that apply."""
    if estimate.tolerance is None and estimate.reason is None:  # Nearly all, in a large result.
        if estimate.low is None:
            return {"value": estimate.value}
        return {"value": estimate.value, "low": estimate.low, "high": estimate.high}
    return {
        key: part for key, part in zip(estimate._fields, estimate, strict=True) if part is not None or key == "value"
    }


def _plain(value: Any) -> Any:
    """Any other part of a result as JSON values."""
    kind: Any = type(value)
    if kind in _SIMPLE or isinstance(value, str):
        return value
    if kind is Estimate:
        return _estimate(value)
    if kind is dict:
        return {key: _plain(part) for key, part in value.items()}
    if hasattr(value, "_fields"):  # A `term` is the object that another field names. Only outputs need it.
        return {key: _plain(part) for key, part in zip(value._fields, value, strict=True) if key != "term"}
    return list(map(_plain, value)) if isinstance(value, list | tuple) else float(value)


class Stored(NamedTuple):
    """What can be judged again of a stored result."""

    label: str  # How messages name it.
    run: Run
    counts: Counts
    format: int  # The one that it was written in.
    text: str | bytes  # All of it, as it was read.


def read_stored(path: Place) -> Stored:
    try:
        return parse_stored(path.read_bytes(), str(path))
    except OSError as error:
        raise SourceError(f"The stored result {path} could not be read: {error.strerror}.") from error


def parse_stored(text: str | bytes, label: str) -> Stored:
    try:
        stored = json.loads(text)
        if stored["format"] > FORMAT:
            raise DataError(
                f"{label} has format {stored['format']}, from a newer release. Upgrade pipeline-eval to read it."
            )
        if stored["counts"] is None:
            raise DataError(f"{label} is the result of a run that ended in an error, so it holds no counts.")
        current = migrated(stored)
        run = Run(**{key: value for key, value in current["run"].items() if key in Run._fields})
        for moment in filter(None, (run.started, run.start, run.end, run.mature_until)):
            datetime.fromisoformat(moment)
        run = run._replace(settings=dict(run.settings), digests=dict(run.digests))
        return Stored(label, run, load_counts(current["counts"]), stored["format"], text)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise DataError(f"{label} is cut off, or is not a result written by --json.") from error
