"""Reads the latest state of every gate, in four statements however many gates and runs there are."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple, get_args
from zoneinfo import ZoneInfo

from sqlalchemy import ColumnElement, Select, case, func, or_, select, true, union

from pipeline_eval.history.database import Database
from pipeline_eval.history.earlier import local
from pipeline_eval.history.rows import BACKFILL, CLOCK, key_of
from pipeline_eval.history.tables import AUDIT, CHECKS, RULES, RUNS, among
from pipeline_eval.history.timeline import RecentRun, Timeline
from pipeline_eval.rules.rule import UNMET, Verdict

TREND_RUNS = 10
_VERDICTS = get_args(Verdict)
_DATED = RUNS.c.data_until < RUNS.c.started_at
_PLACING = ("gate_key", "run_id", "verdict", "started_at", "window_start", "data_until", "window_key")


class BrokenRule(NamedTuple):
    """The worst check of a rule that failed or is inconclusive."""

    rule: str
    severity: str
    status: str
    reason: str


class GateState(NamedTuple):
    """A gate as its latest run left it. Times are in the gate's zone."""

    name: str
    verdict: str
    reason: str  # The run's own, such as `1 of 2 checks failed`, or its error.
    broken: Sequence[BrokenRule]  # The gravest first: blocking before warning, failed before inconclusive.
    owner: str | None
    run: str  # Its id.
    started: datetime
    start: datetime | None  # Of its window.
    end: datetime | None
    as_of: datetime  # What staleness counts from: `started`, or for a late run of an old window, when that was due.
    since: datetime  # The `as_of` of the first run after the last one with another verdict.
    trend: Sequence[str]  # The verdicts of the latest runs, this one last.

    @property
    def main_reason(self) -> str:
        """The worst blocking check in words, or else the run's reason."""
        return next((rule.reason for rule in self.broken if rule.severity == "block"), self.reason)


def gate_states(database: Database, names: Collection[str] | None) -> list[GateState]:
    """The states of the named gates, or of all, by name."""
    chosen = true() if names is None else among(RUNS.c.gate_key, map(key_of, names))
    timelines = _timelines(database, chosen)
    if not timelines:
        return []
    latest = {key: timeline.runs[-1] for key, timeline in timelines.items()}
    ids = [run.id for run in latest.values()]
    broken, spells = _broken_rules(database, ids), _spells(database, latest)
    states = []
    for row in database.read(_with_audit(database, select(RUNS), "owner").where(among(RUNS.c.run_id, ids))):
        timeline, zone = timelines[row["gate_key"]], ZoneInfo(row["timezone"])
        state = GateState(
            name=row["gate"],
            verdict=row["verdict"],
            reason=row["reason"],
            broken=broken.get(row["run_id"], []),
            owner=row.get("owner"),
            run=row["run_id"],
            started=local(row, "started_at"),
            start=local(row, "window_start"),
            end=local(row, "window_end"),
            as_of=timeline.time_of(timeline.runs[-1]).astimezone(zone),
            since=_since(timeline, spells.get(row["gate_key"])).astimezone(zone),
            trend=[run.verdict for run in timeline.runs[-TREND_RUNS:]],
        )
        states.append(state)
    return sorted(states, key=lambda state: state.name)


def _with_audit(database: Database, runs: Select[Any], *columns: str) -> Select[Any]:
    if not database.has(AUDIT):
        return runs
    return runs.add_columns(*AUDIT.c[columns]).outerjoin(AUDIT, AUDIT.c.run_id == RUNS.c.run_id)


def _timelines(database: Database, chosen: ColumnElement[bool]) -> dict[str, Timeline]:
    """The latest runs of each gate: of dated ones by their data, of the others, and of all by their start."""
    last = _last_by_index if database.indexed else _last_by_rank
    ids = union(
        last(chosen, _DATED, "data_until"), last(chosen, ~_DATED, "data_until"), last(chosen, true(), "started_at")
    ).subquery("recent")
    query = select(*RUNS.c[_PLACING]).join_from(ids, RUNS, RUNS.c.run_id == ids.c.run_id)
    recent: dict[str, list[RecentRun]] = {}
    for row in database.read(_with_audit(database, query, "kind")):
        gate, *values = (row[column] for column in _PLACING)
        kind = row.get("kind")
        recent.setdefault(gate, []).append(RecentRun._make([*values, kind == BACKFILL, kind == CLOCK]))
    return {gate: Timeline(runs) for gate, runs in recent.items()}


def _last_by_index(chosen: ColumnElement[bool], kind: ColumnElement[bool], order: str) -> Select[Any]:
    """The ids of each gate's last runs of a kind. An index finds where they begin, so the others are not read."""
    gates = select(RUNS.c.gate_key).where(chosen).distinct().subquery()
    of_gate = (RUNS.c.gate_key == gates.c.gate_key) & kind
    nth = select(RUNS.c[order]).where(of_gate).order_by(RUNS.c[order].desc()).limit(1).offset(TREND_RUNS - 1)
    first = select(func.min(RUNS.c[order])).where(of_gate)
    edge = func.coalesce(nth.scalar_subquery(), first.scalar_subquery())
    edges = select(gates.c.gate_key, edge.label("edge")).distinct().subquery()
    within = (RUNS.c.gate_key == edges.c.gate_key) & (RUNS.c[order] >= edges.c.edge)
    return select(RUNS.c.run_id).join_from(edges, RUNS, within).where(kind)


def _last_by_rank(chosen: ColumnElement[bool], kind: ColumnElement[bool], order: str) -> Select[Any]:
    """The same for a warehouse, which has no index and takes no LIMIT in a subquery for each gate."""
    rank = func.rank().over(partition_by=RUNS.c.gate_key, order_by=RUNS.c[order].desc())
    ranked = select(RUNS.c.run_id, rank.label("place")).where(chosen, kind).subquery()
    return select(ranked.c.run_id).where(ranked.c.place <= TREND_RUNS)


def _broken_rules(database: Database, ids: Collection[str]) -> dict[str, list[BrokenRule]]:
    """A rule's row has the figures of its worst check. The first check with those figures has the words."""
    same = [CHECKS.c[name] == RULES.c[name] for name in ("run_id", "rule_text", "severity", "status")]
    same += [(CHECKS.c[name] == RULES.c[name]) | RULES.c[name].is_(None) for name in ("value", "limit_value")]
    worst = (
        select(RULES.c.run_id, func.min(CHECKS.c.seq).label("first_seq"))
        .where(among(RULES.c.run_id, ids), RULES.c.status.in_(UNMET), *same)
        .group_by(RULES.c.run_id, RULES.c.seq)
        .subquery("worst")
    )
    query = select(*CHECKS.c["run_id", "rule_text", "severity", "status", "reason"]).order_by(CHECKS.c.seq)
    query = query.join(worst, (worst.c.run_id == CHECKS.c.run_id) & (worst.c.first_seq == CHECKS.c.seq))
    broken: dict[str, list[BrokenRule]] = {}
    for row in sorted(database.read(query), key=lambda row: (row["severity"] != "block", UNMET.index(row["status"]))):
        rule = BrokenRule(row["rule_text"], row["severity"], row["status"], row["reason"])
        broken.setdefault(row["run_id"], []).append(rule)
    return broken


def _spells(database: Database, latest: Mapping[str, RecentRun]) -> dict[str, Mapping[str, Any]]:
    """For each gate, the earliest start and data of the runs that come after all runs with another verdict."""
    gates: dict[str, list[str]] = {}
    for gate, run in latest.items():
        gates.setdefault(run.verdict, []).append(gate)

    def having(same: bool) -> ColumnElement[bool]:
        return or_(
            *(
                among(RUNS.c.gate_key, keys) & RUNS.c.verdict.in_([v for v in _VERDICTS if (v == verdict) == same])
                for verdict, keys in gates.items()
            )
        )

    other = (
        select(
            RUNS.c.gate_key,
            func.max(case((_DATED, RUNS.c.data_until))).label("last_until"),
            func.max(case((~_DATED, RUNS.c.started_at))).label("last_started"),
        )
        .where(having(same=False))
        .group_by(RUNS.c.gate_key)
        .subquery("other")
    )
    query = (
        select(
            RUNS.c.gate_key,
            func.min(RUNS.c.started_at).label("first_started"),
            func.min(RUNS.c.data_until).label("first_until"),
            func.max(other.c.last_started).label("not_before"),
        )
        .outerjoin_from(RUNS, other, other.c.gate_key == RUNS.c.gate_key)
        .where(having(same=True))
        .where(other.c.last_until.is_(None) | (RUNS.c.data_until > other.c.last_until))
        .where(other.c.last_started.is_(None) | (RUNS.c.started_at > other.c.last_started))
        .group_by(RUNS.c.gate_key)
    )
    return {row["gate_key"]: row for row in database.read(query)}


def _since(timeline: Timeline, spell: Mapping[str, Any] | None) -> datetime:
    """Without a spell, the latest run is a second try of a window that had another verdict."""
    now = timeline.time_of(timeline.runs[-1])
    if not spell:
        return now
    first: datetime = min(spell["first_started"], spell["first_until"] + timeline.lag)
    return min(now, max(first, spell["not_before"] or first))
