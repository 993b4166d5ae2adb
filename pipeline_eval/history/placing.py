"""Gives a new run its place among those of its gate, and reads the places of the latest ones."""

from collections.abc import Collection
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from sqlalchemy import ColumnElement, FromClause, Select, and_, func, select, true

from pipeline_eval.errors import GateError
from pipeline_eval.history.database import Database
from pipeline_eval.history.rows import key_of
from pipeline_eval.history.tables import AUDIT, RUNS, among
from pipeline_eval.history.timeline import ALTERED, OWN, Occasion, PlacedRun, in_plain_sight
from pipeline_eval.query.window import Timing
from pipeline_eval.result.model import Evaluation, Run

LATEST = 10  # How many windows are read of each series: the runs that are alike in kind, origin, variant and `dated`.
_OF_RUN = RUNS.c["gate_key", "run_id", "verdict", "started_at"]


def placed(database: Database, evaluation: Evaluation, occasion: Occasion) -> PlacedRun:
    """A sum of stored results did not read the source, so it is not the gate's own run."""
    run = evaluation.run
    started = datetime.fromisoformat(run.started)
    kind = ALTERED if run.parts and occasion.kind == OWN else occasion.kind
    origin = run.origin and key_of(run.origin)
    named_end = _named_end(evaluation, occasion)
    due = _due(run, occasion.timing, started, named_end)
    place = PlacedRun(run.id, str(evaluation.verdict), started, due, kind, origin, occasion.variant)
    if named_end and evaluation.verdict != "pass":
        # The date may be that of a version that was rolled back to, so it may not hide a run that does not pass.
        return in_plain_sight(place, latest_runs_of(database, evaluation.name))
    return place


def _named_end(evaluation: Evaluation, occasion: Occasion) -> datetime | None:
    """For a run without a window, the end of the day that its values name.

    Of several dates, any may be the day of the data. So a pass takes the earliest, and another verdict the latest.
    """
    if evaluation.run.end or occasion.timing.end or occasion.timing.window:
        return None
    choose = min if evaluation.verdict == "pass" else max
    return choose(occasion.named_ends, default=None)


def _due(run: Run, timing: Timing, started: datetime, named_end: datetime | None) -> datetime:
    """An error has no window in its result, and is placed at the one that it was to judge."""
    zone = ZoneInfo(run.timezone)
    ends = [datetime.fromisoformat(text).astimezone(zone) for text in (run.end, run.mature_until) if text]
    dues = [started]
    with suppress(GateError, OverflowError):
        if not ends:
            window = timing.resolve(started)
            ends = [end for end in (window.end, window.mature_until) if end]
            dues.append(window.as_of or started)
        if named_end:
            ends.append(named_end.replace(tzinfo=zone))
            dues.append(started - timedelta(seconds=1))  # A day that is not yet over still comes after those that are.
        dues += [end + timing.matures_after if timing.matures_after else end for end in ends]
    return min(due.astimezone(started.tzinfo) for due in dues)


def latest_runs(database: Database, names: Collection[str] | None) -> dict[str, list[PlacedRun]]:
    """By the key of each of these gates, or of all, the runs that its state and its trend can be among."""
    queries = []
    if database.has(AUDIT):
        ids = _last(database, AUDIT, ["gate_key", "series_key"], "due_at", _of_gates(AUDIT, names))
        audited = select(*_OF_RUN, *AUDIT.c["due_at", "kind", "origin_key", "variant_key"])
        queries.append(audited.join_from(AUDIT, RUNS, AUDIT.c.run_id == RUNS.c.run_id).where(AUDIT.c.run_id.in_(ids)))
    if database.began_in_format_1:
        queries += [_of_format_1(database, names, dated) for dated in (True, False)]
    found: dict[str, list[PlacedRun]] = {}
    for row in (row for query in queries for row in database.read(query)):
        started, kind = row["started_at"], row.get("kind", ALTERED)
        keys = row.get("origin_key"), row.get("variant_key")
        run = PlacedRun(row["run_id"], row["verdict"], started, min(started, row["due_at"]), kind, *keys)
        found.setdefault(row["gate_key"], []).append(run)
    return found


def latest_runs_of(database: Database, gate: str) -> list[PlacedRun]:
    """The runs that one gate's state and trend can be among."""
    return latest_runs(database, [gate]).get(key_of(gate), [])


def _of_format_1(database: Database, names: Collection[str] | None, dated: bool) -> Select[Any]:
    """Those runs do not say how they were made, so they are not known to be the gate's own."""
    is_dated = RUNS.c.data_until < RUNS.c.started_at
    chosen = _of_gates(RUNS, names) & (is_dated if dated else ~is_dated)
    if database.has(AUDIT):
        chosen &= RUNS.c.run_id.not_in(select(AUDIT.c.run_id))
    ids = _last(database, RUNS, ["gate_key"], "data_until", chosen)
    return select(*_OF_RUN, RUNS.c.data_until.label("due_at")).where(RUNS.c.run_id.in_(ids))


def _of_gates(table: FromClause, names: Collection[str] | None) -> ColumnElement[bool]:
    return true() if names is None else among(table.c.gate_key, map(key_of, names))


def _last(database: Database, table: FromClause, by: list[str], order: str, chosen: ColumnElement[bool]) -> Select[Any]:
    """The ids of the last runs of each series, whose runs agree in the columns `by`."""
    series = [table.c[name] for name in by]
    if not database.indexed:  # A warehouse takes no LIMIT in a subquery for each series, and may have killed runs.
        rank = func.dense_rank().over(partition_by=series, order_by=table.c[order].desc())
        whole = table.c.run_id.in_(select(RUNS.alias("whole").c.run_id))
        ranked = select(table.c.run_id, rank.label("place")).where(chosen, whole).subquery()
        return select(ranked.c.run_id).where(ranked.c.place <= LATEST)
    # An index finds where they begin, so the others are not read.
    keys = select(*series).where(chosen).distinct().subquery()
    of_series = select(table.c[order]).where(chosen, *(table.c[key.name] == key for key in keys.c)).correlate(keys)
    nth = of_series.distinct().order_by(table.c[order].desc()).limit(1).offset(LATEST - 1)
    first = of_series.order_by(table.c[order]).limit(1)
    edge = func.coalesce(nth.scalar_subquery(), first.scalar_subquery())
    edges = select(keys, edge.label("edge")).distinct().subquery()
    within = and_(*(table.c[key.name] == edges.c[key.name] for key in keys.c), table.c[order] >= edges.c.edge)
    return select(table.c.run_id).join_from(edges, table, within).where(chosen).correlate(None)
