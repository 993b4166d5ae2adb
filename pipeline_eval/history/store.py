"""Add runs to a history, and read them back."""

import gzip
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime
from functools import partial
from itertools import islice
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from sqlalchemy import Connection, Index, Select, Table, func, inspect, select, true
from sqlalchemy.exc import DBAPIError

from pipeline_eval.errors import DataError
from pipeline_eval.history.rows import detail_rows, key_of, run_row
from pipeline_eval.history.tables import FORMAT, FORMATS, INDEXES, METADATA, RESULTS, RULES, RUNS
from pipeline_eval.history.trends import MOST_POINTS, trends
from pipeline_eval.result.adding import other_setting
from pipeline_eval.result.model import Evaluation, Run, Trend, TrendPoint
from pipeline_eval.result.provenance import source_digests
from pipeline_eval.result.stored import parse_stored

_BATCH = 5000
_LATER = RUNS.alias("later")
# As NOT EXISTS, this would take MariaDB quadratic time for a window that is run very often.
_LAST_OF_WINDOW = RUNS.c.started_at == (
    select(func.max(_LATER.c.started_at)).where(_LATER.c.window_key == RUNS.c.window_key).scalar_subquery()
)


class PastRun(NamedTuple):
    """A run as `pipeline-eval history` lists it. Its times are in the zone of its gate."""

    id: str
    gate: str
    started: datetime
    verdict: str
    reason: str
    start: datetime | None
    end: datetime | None
    rows: int
    accepted: bool
    superseded: bool


class History:
    """An open history database, to which runs are added and from which they are read back."""

    def __init__(self, connection: Connection, label: str) -> None:
        self._connection, self.label = connection, label
        version = self._version()
        if version and version > FORMAT:
            raise DataError(f"The history {label} has format {version}, from a newer release. Upgrade pipeline-eval.")
        self._empty = version is None

    def append(self, evaluation: Evaluation, *, accepted: bool = False) -> list[Trend]:
        """Add a run, wholly or not at all, and give the trends that lead up to it."""
        if self._empty:
            self._create()
        run = run_row(evaluation, accepted=accepted)
        run["window_key"] = self._inherited_key(run, evaluation.run) or run["window_key"]
        found = trends(evaluation.checks, _at(run), self._points_before(run))
        for table, rows in detail_rows(evaluation):
            while batch := list(islice(rows, _BATCH)):
                self._connection.execute(table.insert(), batch)
        # Last, so that even without transactions a run is never seen without its details.
        self._connection.execute(RUNS.insert(), run)
        self._connection.commit()
        return found

    def runs(self, gate: str | None, most: int) -> list[PastRun]:
        """The latest runs of one gate or of all, newest first."""
        query = select(RUNS).order_by(RUNS.c.started_at.desc()).limit(most)
        rows = self._read(query if gate is None else query.where(RUNS.c.gate_key == key_of(gate)))
        # A later run is in the list too, and comes first.
        latest = {row["window_key"]: row["run_id"] for row in reversed(rows)}
        return [
            PastRun(
                id=row["run_id"],
                gate=row["gate"],
                started=_local(row, "started_at"),
                verdict=row["verdict"],
                reason=row["reason"],
                start=_local(row, "window_start"),
                end=_local(row, "window_end"),
                rows=row["rows_evaluated"],
                accepted=row["accepted"],
                superseded=latest[row["window_key"]] != row["run_id"],
            )
            for row in rows
        ]

    def accepted(self, gate: str) -> str | None:
        """The id of the gate's last accepted run."""
        query = select(RUNS.c.run_id).where(RUNS.c.gate_key == key_of(gate), RUNS.c.accepted == true())
        rows = self._read(query.order_by(RUNS.c.started_at.desc()).limit(1))
        return rows[0]["run_id"] if rows else None

    def result(self, run: str) -> bytes:
        """What --json wrote, or would have, for the run whose id starts like this."""
        ids = self._read(select(RUNS.c.run_id).where(RUNS.c.run_id.between(run, run.ljust(32, "f"))).limit(2))
        if len(ids) != 1:
            many = "more than one run" if ids else "no run"
            raise DataError(f"The history {self.label} has {many} whose id starts with {run!r}.")
        parts = self._read(select(RESULTS.c.gzip).where(RESULTS.c.run_id == ids[0]["run_id"]).order_by(RESULTS.c.seq))
        return gzip.decompress(b"".join(part["gzip"] for part in parts))

    def _read(self, query: Select[Any]) -> list[Any]:
        return [] if self._empty else list(self._connection.execute(query).mappings())

    def _inherited_key(self, row: Mapping[str, Any], run: Run) -> str | None:
        """Release 0.1.0 keyed a run by its gate and window alone. A rerun takes that key to supersede it."""
        key = key_of(row["gate"], str(row["window_start"]), str(row["data_until"]))
        query = select(RUNS.c.run_id).where(RUNS.c.window_key == key).order_by(RUNS.c.started_at.desc()).limit(1)
        for last in self._read(query):
            with suppress(DataError):  # A run that cannot be read is not known to be the same.
                stored = parse_stored(self.result(last["run_id"]), self.label)
                same_source = source_digests(stored.run) == source_digests(run)
                if same_source and stored.run.origin in (None, run.origin) and not other_setting(stored, run):
                    return key
        return None

    def _points_before(self, run: Mapping[str, Any]) -> dict[str, list[TrendPoint]]:
        other_start = RUNS.c.window_start.is_distinct_from(run["window_start"])
        other_window = (RUNS.c.data_until != run["data_until"]) | other_start
        earlier = self._read(
            select(RUNS)
            .where(RUNS.c.gate_key == run["gate_key"], RUNS.c.data_until <= run["data_until"])
            .where(other_window, RUNS.c.verdict != "error", _LAST_OF_WINDOW)
            .order_by(RUNS.c.data_until.desc(), RUNS.c.started_at.desc())
            .limit(MOST_POINTS - 1)
        )
        moments = {row["run_id"]: _at(row) for row in reversed(earlier)}
        order = list(moments)
        points: dict[str, list[TrendPoint]] = {}
        rules = self._read(select(RULES).where(RULES.c.run_id.in_(order))) if order else []
        for row in sorted(rules, key=lambda row: order.index(row["run_id"])):
            point = TrendPoint(moments[row["run_id"]], row["status"], row["value"], row["limit_value"])
            points.setdefault(row["rule_text"], []).append(point)
        return points

    def _version(self) -> int | None:
        exists = inspect(self._connection).has_table(FORMATS.name)
        return self._connection.scalar(select(func.max(FORMATS.c.version))) if exists else None

    def _create(self) -> None:
        """Make what is missing. The version goes in last, so a first run that is killed is finished by the next."""
        parts: list[Table | Index] = [*METADATA.sorted_tables, *INDEXES]
        for part in parts:
            self._ensure(partial(part.create, self._connection, checkfirst=True))
        self._ensure(lambda: self._version() or self._connection.execute(FORMATS.insert(), {"version": FORMAT}))
        self._empty = False

    def _ensure(self, step: Callable[[], object]) -> None:
        """Take a step that looks before it acts. If another run acts in between, a second look shows that."""
        try:
            step()
        except DBAPIError:
            self._connection.rollback()
            step()
        self._connection.commit()


def _local(run: Mapping[str, Any], column: str) -> Any:
    return run[column] and run[column].astimezone(ZoneInfo(run["timezone"]))


def _at(run: Mapping[str, Any]) -> str:
    """When a run stands in a trend: at the start of a whole window, else where its data ends."""
    column = "window_start" if run["window_start"] and run["window_end"] else "data_until"
    return str(_local(run, column).isoformat(timespec="seconds"))
