"""Reads what the runs before one run found: for each of its rules, or for single checks."""

from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from sqlalchemy import Select, func, or_, select

from pipeline_eval.history.database import Database
from pipeline_eval.history.rows import slice_text
from pipeline_eval.history.tables import CHECKS, RULES, RUNS
from pipeline_eval.history.trends import MOST_POINTS
from pipeline_eval.result.model import TrendPoint
from pipeline_eval.rules.rule import UNMET, Check
from pipeline_eval.text import visible

MOST_BACK = 400  # How many runs are searched for the start of a break.
_MOST_TEXTS = 60  # For each of three columns. Databricks may take only 256 parameters.
_LATER = RUNS.alias("later")
# As NOT EXISTS, this would take MariaDB quadratic time for a window that is run very often.
LAST_OF_WINDOW = RUNS.c.started_at == (
    select(func.max(_LATER.c.started_at)).where(_LATER.c.window_key == RUNS.c.window_key).scalar_subquery()
)


class CheckPast(NamedTuple):
    """One rule on one class and slice, over the latest runs."""

    points: Sequence[TrendPoint]  # Oldest first, and the run's own last. A run that lacked the check has none.
    broken_since: str | None  # The `at` of the first point of its unbroken spell of failed or inconclusive points.
    broken_runs: int  # The length of that spell, which may reach back further than `points`.


def rule_points(database: Database, run: Mapping[str, Any]) -> dict[str, list[TrendPoint]]:
    """The earlier points of each rule, oldest first, by its text as stored. `run` is a row of RUNS."""
    query = _with_earlier_runs(select(RULES), run, MOST_POINTS - 1)
    points: dict[str, list[TrendPoint]] = {}
    for row in database.read(query):
        points.setdefault(row["rule_text"], []).append(_point(row))
    return points


def check_pasts(database: Database, run: Mapping[str, Any], checks: Sequence[Check]) -> list[CheckPast]:
    """The past of each of a few checks. It is one statement, and a second if a break is older than the points."""
    pasts = _pasts(database, run, checks, MOST_POINTS - 1)
    if any(past.broken_runs >= MOST_POINTS for past in pasts):
        longer = _pasts(database, run, checks, MOST_BACK)
        return [whole._replace(points=past.points) for past, whole in zip(pasts, longer, strict=True)]
    return pasts


def _pasts(database: Database, run: Mapping[str, Any], checks: Sequence[Check], runs: int) -> list[CheckPast]:
    if not checks:
        return []
    names = [(visible(check.rule), visible(check.metric), visible(slice_text(check))) for check in checks]
    naming = CHECKS.c["rule_text", "metric", "slice"]
    query = select(*naming, *CHECKS.c["run_id", "status", "value", "limit_value"])
    for column, texts in zip(naming, map(set, zip(*names, strict=True)), strict=True):
        if len(texts) <= _MOST_TEXTS:  # As IN, BigQuery's dialect would bind them as one array, which is no text.
            query = query.where(or_(*(column == text for text in texts)))
    found: dict[tuple[str, ...], dict[str, TrendPoint]] = {}
    for row in database.read(_with_earlier_runs(query, run, runs)):  # It may let other checks through.
        found.setdefault(tuple(row[column.name] for column in naming), {})[row["run_id"]] = _point(row)
    pasts = []
    for name, check in zip(names, checks, strict=True):
        points = [*found.get(name, {}).values(), TrendPoint(place_of(run), check.status, check.value, check.limit)]
        spell = list(takewhile(lambda point: point.status in UNMET, reversed(points)))
        pasts.append(CheckPast(points, spell[-1].at if spell else None, len(spell)))
    return pasts


def _with_earlier_runs(details: Select[Any], run: Mapping[str, Any], most: int) -> Select[Any]:
    """A query of details, limited to the runs that come before this one in a trend, with their times, oldest first."""
    other_start = RUNS.c.window_start.is_not(None)
    if run["window_start"]:
        other_start = RUNS.c.window_start.is_(None) | (RUNS.c.window_start != run["window_start"])
    times = ("window_start", "window_end", "data_until", "started_at", "timezone")
    earlier = (
        select(RUNS.c.run_id, *RUNS.c[times])
        .where(RUNS.c.gate_key == run["gate_key"], RUNS.c.data_until <= run["data_until"])
        .where((RUNS.c.data_until != run["data_until"]) | other_start, RUNS.c.verdict != "error", LAST_OF_WINDOW)
        .order_by(RUNS.c.data_until.desc(), RUNS.c.started_at.desc())
        .limit(most)
        .subquery("earlier")
    )
    joined = details.join(earlier, earlier.c.run_id == details.selected_columns.run_id)
    return joined.add_columns(*earlier.c[times]).order_by(earlier.c.data_until, earlier.c.started_at)


def _point(row: Mapping[str, Any]) -> TrendPoint:
    return TrendPoint(place_of(row), row["status"], row["value"], row["limit_value"])


def local(run: Mapping[str, Any], column: str) -> Any:
    """A time of a run, in the zone of its gate."""
    return run[column] and run[column].astimezone(ZoneInfo(run["timezone"]))


def place_of(run: Mapping[str, Any]) -> str:
    """When a run stands in a trend: at the start of a whole window, else where its data ends."""
    column = "window_start" if run["window_start"] and run["window_end"] else "data_until"
    return str(local(run, column).isoformat(timespec="seconds"))
