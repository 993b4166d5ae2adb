"""Turns a run into rows of the history's tables."""

import gzip
import hashlib
import json
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Table

from pipeline_eval.history.tables import AUDIT, CHECKS, MATRIX, METRICS, PART_BYTES, RESULTS, RULES
from pipeline_eval.history.timeline import PlacedRun
from pipeline_eval.history.trends import worst_checks
from pipeline_eval.result.model import Evaluation, Run
from pipeline_eval.result.stored import to_json
from pipeline_eval.rules.rule import Check

TableRow = dict[str, Any]


def key_of(*parts: object) -> str:
    """A short key that compares exactly, whatever the database's collation."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def run_row(evaluation: Evaluation, *, accepted: bool) -> TableRow:
    run = evaluation.run
    started = datetime.fromisoformat(run.started)
    start, end, mature_until = (
        datetime.fromisoformat(text).astimezone(UTC) if text else None
        for text in (run.start, run.end, run.mature_until)
    )
    until = end or mature_until
    return {
        "run_id": run.id,
        "gate": evaluation.name,
        "started_at": started,
        "verdict": evaluation.verdict,
        "reason": evaluation.reason,
        "accepted": accepted,
        "window_start": start,
        "window_end": end,
        "data_until": until or started,
        "timezone": run.timezone,
        "source": run.source,
        "rows_total": evaluation.rows.total,
        "rows_evaluated": evaluation.rows.evaluated,
        "version": run.version,
        "gate_key": key_of(evaluation.name),
        # Without an end, no two runs are known to be about the same rows.
        "window_key": key_of(evaluation.name, str(start), str(until), *_counted(run)) if until else run.id,
    }


def _counted(run: Run) -> list[Any]:
    """What a run counted. One of another model, filter or source is no second try of the same window."""
    sources = [part.get("source_digest") or part["source"] for part in run.parts]
    settings = {key: run.digests.get(key, value) for key, value in run.settings.items()}
    return [run.origin, sorted(set(sources)) or [run.digests.get("source", run.source)], settings]


def detail_rows(evaluation: Evaluation, place: PlacedRun, gate_file: str | None) -> Iterator[tuple[Table, TableRow]]:
    """A run's rows in every table but that of the runs."""
    packed = gzip.compress(to_json(evaluation).encode(), compresslevel=3)
    estimates, matrix = evaluation.metrics.items(), evaluation.matrix
    details: dict[Table, Iterable[TableRow]] = {
        RULES: map(_judged, worst_checks(evaluation.checks).values()),
        CHECKS: map(_check, evaluation.checks),
        METRICS: ({"metric": name, "value": e.value, "low": e.low, "high": e.high} for name, e in estimates),
        MATRIX: ({"actual": cell.actual, "predicted": cell.predicted, "amount": cell.count} for cell in matrix),
        RESULTS: ({"gzip": packed[at : at + PART_BYTES]} for at in range(0, len(packed), PART_BYTES)),
    }
    for table, rows in details.items():
        yield from ((table, {"run_id": evaluation.run.id, "seq": seq, **row}) for seq, row in enumerate(rows))
    yield AUDIT, _audit(evaluation, place) | {"gate_file": gate_file}


def _audit(evaluation: Evaluation, place: PlacedRun) -> TableRow:
    run = evaluation.run
    return {
        "run_id": run.id,
        "kind": place.kind,
        "due_at": place.due,
        "gate_key": key_of(evaluation.name),
        "origin_key": place.origin,
        "variant_key": place.variant,
        "series_key": key_of(place.kind, place.origin, place.variant, place.dated),
        "owner": run.owner,
        "meta": json.dumps(run.meta),
        "gate_digest": run.gate_digest,
        "total_seconds": run.durations.get("total"),
        "count_seconds": run.durations.get("count"),
    }


def slice_text(check: Check) -> str:
    return json.dumps(check.slice, ensure_ascii=False)


def _judged(check: Check) -> TableRow:
    return {
        "rule_text": check.rule,
        "severity": check.severity,
        "status": check.status,
        "value": check.value,
        "limit_value": check.limit,
    }


def _check(check: Check) -> TableRow:
    return _judged(check) | {
        "metric": check.metric,
        "slice": slice_text(check),
        "low": check.low,
        "high": check.high,
        "reason": check.reason,
        "waiver": check.waiver,
    }
