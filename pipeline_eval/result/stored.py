"""A result as JSON, and the counts back from it."""

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import fields
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

import orjson

from pipeline_eval.counts.model import Counts
from pipeline_eval.counts.stored import dump_counts, load_counts
from pipeline_eval.errors import DataError, SourceError
from pipeline_eval.paths import Place
from pipeline_eval.result.migrations import migrated
from pipeline_eval.result.model import Estimate, Evaluation, MatrixCell, Run, SliceFigures
from pipeline_eval.rules.rule import Check

FORMAT = 2
_SIMPLE = {str, float, int, bool, type(None)}


def to_dict(result: Evaluation) -> dict[str, Any]:
    """The result's fields as JSON values. Only the counts hold tuples."""
    names = [field.name for field in fields(Evaluation) if field.name not in ("counts", "wrong_rows")]
    values = {name: _plain(getattr(result, name)) for name in names}
    run = values.pop("run")
    return {"format": FORMAT, **values, "run": run, "counts": result.counts and dump_counts(result.counts)}


@cache
def _json_fields(record: Any) -> list[str]:
    """A record's last field may hold the objects that its text names. Only outputs need those."""
    return [name for name in record._fields if name != ("by" if record is SliceFigures else "term")]


def _plain(value: Any) -> Any:
    kind: Any = type(value)
    parts: Iterable[tuple[str, Any]]
    if kind in _SIMPLE or isinstance(value, str):
        return value
    if kind is Estimate:
        number, low, high, tolerance, reason = value
        if low is not None and tolerance is reason is None:  # Nearly all, in a large result.
            return {"value": number, "low": low, "high": high}
        parts = zip(_json_fields(kind), value, strict=False)
        return {key: part for key, part in parts if part is not None or key == "value"}
    if kind is MatrixCell:
        return {"actual": value.actual, "predicted": value.predicted, "count": value.count}
    if kind is dict:
        parts = value.items()
    elif hasattr(value, "_fields"):
        parts = zip(_json_fields(kind), value, strict=False)
    else:
        return list(map(_plain, value)) if isinstance(value, list | tuple) else float(value)
    if kind is Check:
        return dict(parts)
    return {key: part if type(part) in _SIMPLE else _plain(part) for key, part in parts}


def to_json(result: Evaluation) -> str:
    """Strict JSON, with a line for each field."""
    lines = (f'  "{key}": {_ascii_json(value)}' for key, value in to_dict(result).items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def _ascii_json(value: Any) -> str:
    """orjson is ten times as fast on a large result, but it cannot escape other characters."""
    with suppress(TypeError):
        if (text := orjson.dumps(value)).isascii():
            return text.decode()
    return json.dumps(value, allow_nan=False)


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
