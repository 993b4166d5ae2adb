"""What each recipient of a gate's messages was last told, so that `when: changed` tells of each change once."""

import os
from collections.abc import Collection, Iterable, Mapping
from datetime import UTC, datetime
from typing import NamedTuple, Self

from sqlalchemy import func, select

from pipeline_eval.errors import DataError
from pipeline_eval.history.database import Database
from pipeline_eval.history.placing import latest_runs_of
from pipeline_eval.history.rows import key_of
from pipeline_eval.history.tables import RULES, TOLD, among
from pipeline_eval.history.timeline import BACKFILL, PlacedRun, state_of
from pipeline_eval.result.model import Evaluation
from pipeline_eval.rules.rule import UNMET
from pipeline_eval.text import visible

_LONG_AGO = datetime(1970, 1, 2, tzinfo=UTC)


class _News(NamedTuple):
    """What a message says that matters: the verdict, and which rules are broken."""

    verdict: str | None
    rules_key: str

    @classmethod
    def of(cls, verdict: str | None, broken: Iterable[str]) -> Self:
        return cls(verdict, key_of(*sorted(set(map(visible, broken)))))


_NOTHING_BROKEN = _News.of("pass", ())


def untold(database: Database, evaluation: Evaluation, run: PlacedRun, recipients: Collection[str]) -> set[str]:
    """The recipients who were last told another verdict or other broken rules, if this run is the gate's state.

    One without a record knows the state before this run. That becomes the record, since the state moves on, and a
    message that had not arrived would never be sent again. But one who joins recipients with records also hears of a
    standing break, as a URL that replaces a dead one has missed what was sent there.
    """
    if not recipients:
        return set()
    gate, news = evaluation.name, _news_of(evaluation)
    others = [other for other in latest_runs_of(database, gate) if other.id != run.id]
    state = state_of([*others, run])
    if state != run and not state.verdict == run.verdict == "pass":
        return set()
    known = _last_told(database, gate, recipients)
    if new := set(recipients) - known.keys():
        joins = database.has(TOLD) and database.read(select(TOLD).where(TOLD.c.gate == gate).limit(1))
        last = _news_after(database, others)
        first = dict.fromkeys(new, _NOTHING_BROKEN if joins and last == news else last)
        if database.has(TOLD):
            _record(database, gate, first, _LONG_AGO)
        known |= first
    if state != run:  # It may still end an alarm, as when an altered run had raised one.
        return {recipient for recipient in recipients if known[recipient].verdict != "pass"}
    return {recipient for recipient in recipients if known[recipient] != news}


def record_told(database: Database, evaluation: Evaluation, recipients: Collection[str]) -> None:
    if recipients and not database.has(TOLD):
        raise DataError(
            f"The history {database.label} has no table for what `when: changed` has told, and it could not be made."
            " Run a gate once with an account that may create tables there."
        )
    _record(database, evaluation.name, dict.fromkeys(recipients, _news_of(evaluation)), datetime.now(UTC))


def _news_of(evaluation: Evaluation) -> _News:
    return _News.of(evaluation.verdict, (check.rule for check in evaluation.checks if check.status in UNMET))


def _record(database: Database, gate: str, told: Mapping[str, _News], at: datetime) -> None:
    common = {"gate": gate, "told_at": at}
    database.write(
        (TOLD, {"told_id": os.urandom(16).hex(), "recipient_key": key_of(gate, recipient), **common, **news._asdict()})
        for recipient, news in told.items()
    )


def _last_told(database: Database, gate: str, recipients: Collection[str]) -> dict[str, _News]:
    if not database.has(TOLD):
        return {}
    by_key = {key_of(gate, recipient): recipient for recipient in recipients}
    last = (
        select(TOLD.c.recipient_key, func.max(TOLD.c.told_at).label("last_at"))
        .where(among(TOLD.c.recipient_key, by_key))
        .group_by(TOLD.c.recipient_key)
        .subquery("last_told")
    )
    is_last = (last.c.recipient_key == TOLD.c.recipient_key) & (last.c.last_at == TOLD.c.told_at)
    rows = database.read(select(TOLD).join(last, is_last))
    return {by_key[row["recipient_key"]]: _News(row["verdict"], row["rules_key"]) for row in rows}


def _news_after(database: Database, runs: Iterable[PlacedRun]) -> _News:
    """The state that some runs left. A backfill tells nobody."""
    if not (checked := [run for run in runs if run.kind != BACKFILL]):
        return _NOTHING_BROKEN
    state = state_of(checked)
    rows = database.read(select(RULES.c.rule_text).where(RULES.c.run_id == state.id, RULES.c.status.in_(UNMET)))
    return _News.of(state.verdict, (row["rule_text"] for row in rows))
