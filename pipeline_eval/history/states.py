"""Reads the latest state of every gate, in a few statements however many gates and runs there are."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from itertools import takewhile
from typing import Any, NamedTuple, get_args
from zoneinfo import ZoneInfo

from sqlalchemy import ColumnElement, case, func, or_, select

from pipeline_eval.history.database import Database
from pipeline_eval.history.earlier import local
from pipeline_eval.history.placing import LATEST, latest_runs
from pipeline_eval.history.tables import AUDIT, CHECKS, RULES, RUNS, among
from pipeline_eval.history.timeline import (
    BACKFILL,
    PlacedRun,
    leading_up_to,
    state_of,
    states_by_origin,
    states_by_variant,
)
from pipeline_eval.rules.rule import UNMET, Verdict

_VERDICTS = get_args(Verdict)
_DATED = RUNS.c.data_until < RUNS.c.started_at


class BrokenRule(NamedTuple):
    """The worst check of a rule that failed or is inconclusive."""

    rule: str
    severity: str
    status: str
    reason: str


class GateState(NamedTuple):
    """A gate as the run that is its state found it. Times are in the gate's zone."""

    name: str
    verdict: str
    reason: str  # The run's own, such as `1 of 2 checks failed`, or its error.
    broken: Sequence[BrokenRule]  # The gravest first: blocking before warning, failed before inconclusive.
    owner: str | None
    gate_file: str | None  # On the machine of the run.
    run: str  # Its id.
    started: datetime
    until: datetime | None  # Where the data of its window ends.
    as_of: datetime  # What staleness counts from: `started`, but at most a day after its window was due.
    since: datetime  # The `as_of` of the first run after the last one with another verdict.
    trend: Sequence[str]  # The verdicts of the latest runs, this one last.
    shared: bool  # Whether gates in several places have this name by default.
    varied: bool  # Whether runs with other values from the environment or from flags count too.
    passed_over: bool  # Whether a later check passed, and does not count.

    @property
    def main_reason(self) -> str:
        """The worst blocking check in words, or else the run's reason."""
        return next((rule.reason for rule in self.broken if rule.severity == "block"), self.reason)


def gate_states(database: Database, names: Collection[str] | None) -> list[GateState]:
    """The states of the named gates, or of all, by name."""
    if not (recent := latest_runs(database, names)):
        return []
    latest = {gate: state_of(runs) for gate, runs in recent.items()}
    ids = [run.id for run in latest.values()]
    broken, spells = _broken_rules(database, ids), _spells(database, latest)
    query = select(RUNS).where(among(RUNS.c.run_id, ids))
    if database.has(AUDIT):
        query = query.add_columns(*AUDIT.c["owner", "gate_file"]).outerjoin(AUDIT, AUDIT.c.run_id == RUNS.c.run_id)
    states = []
    for row in database.read(query):
        gate, zone = row["gate_key"], ZoneInfo(row["timezone"])
        run, runs = latest[gate], recent[gate]
        trend, namesakes = leading_up_to(run, runs)[-LATEST:], states_by_variant(runs)
        standing = set[PlacedRun]().union(*namesakes)
        state = GateState(
            name=row["gate"],
            verdict=row["verdict"],
            reason=row["reason"],
            broken=broken.get(run.id, []),
            owner=row.get("owner"),
            gate_file=row.get("gate_file"),
            run=run.id,
            started=local(row, "started_at"),
            until=local(row, "data_until") if row["data_until"] != row["started_at"] else None,
            as_of=min(each.as_of for each in standing).astimezone(zone),
            since=_since(trend, spells.get(gate), row["data_until"]).astimezone(zone),
            trend=[each.verdict for each in trend],
            shared=len(states_by_origin(runs)) > 1,
            varied=any(len({each.variant for each in variants}) > 1 for variants in namesakes),
            passed_over=any(
                each.verdict == "pass" and each.kind != BACKFILL and each.started > run.started
                for each in set(runs) - standing
                if each.kind != run.kind or each.variant == run.variant
            ),
        )
        states.append(state)
    return sorted(states, key=lambda state: state.name)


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


def _spells(database: Database, latest: Mapping[str, PlacedRun]) -> dict[str, Mapping[str, Any]]:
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


def _since(trend: Sequence[PlacedRun], spell: Mapping[str, Any] | None, until: datetime) -> datetime:
    """When the state's verdict began. `spell` tells if that was before the trend. The state's data ends at `until`."""
    state = trend[-1]
    alike = list(takewhile(lambda run: run.verdict == state.verdict, reversed(trend)))
    since = min(run.as_of for run in alike)
    if len(alike) < LATEST or not spell:
        return since
    first: datetime = min(spell["first_started"], spell["first_until"] + (state.as_of - until))
    return min(since, max(first, spell["not_before"] or first))
