"""What each recipient of a gate's messages was last told, so that `when: changed` tells of each change once."""

import os
from collections.abc import Collection, Iterable, Mapping
from datetime import UTC, datetime
from typing import NamedTuple, Self

from sqlalchemy import func, select

from pipeline_eval.errors import DataError
from pipeline_eval.history.database import Database
from pipeline_eval.history.rows import BACKFILL, key_of
from pipeline_eval.history.tables import AUDIT, RULES, RUNS, TOLD, among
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


def untold(database: Database, evaluation: Evaluation, recipients: Collection[str]) -> set[str]:
    """The recipients who were last told another verdict, or other broken rules.

    One without a record knows what the gate's last run found. That becomes the record, since at the next run this one
    is the last, and a message that had not arrived would never be sent again. But one who joins recipients with
    records also hears of a standing break, as a URL that replaces a dead one has missed what was sent there.
    """
    if not recipients:
        return set()
    known = _last_told(database, evaluation.name, recipients)
    if new := set(recipients) - known.keys():
        joins = database.has(TOLD) and database.read(select(TOLD).where(TOLD.c.gate == evaluation.name).limit(1))
        last = _last_run(database, evaluation)
        first = dict.fromkeys(new, _News.of("pass", ()) if joins and last == _news_of(evaluation) else last)
        if database.has(TOLD):
            _record(database, evaluation.name, first, _LONG_AGO)
        known |= first
    news = _news_of(evaluation)
    return {recipient for recipient in recipients if known[recipient] != news}


def record_told(database: Database, evaluation: Evaluation, recipients: Collection[str]) -> None:
    if recipients and not database.has(TOLD):
        raise DataError(
            f"The history {database.label} has no table for what `when: changed` has told, and it could not be made."
            " Run a gate once with an account that may create tables there."
        )
    started = datetime.fromisoformat(evaluation.run.started)
    _record(database, evaluation.name, dict.fromkeys(recipients, _news_of(evaluation)), started)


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


def _last_run(database: Database, evaluation: Evaluation) -> _News:
    """What the run before this one found. A backfill tells nobody. Before the first run, nothing was broken."""
    started = datetime.fromisoformat(evaluation.run.started)
    before = select(*RUNS.c["run_id", "verdict"]).where(
        RUNS.c.gate_key == key_of(evaluation.name), RUNS.c.started_at <= started, RUNS.c.run_id != evaluation.run.id
    )
    if database.has(AUDIT):
        backfilled = (AUDIT.c.run_id == RUNS.c.run_id) & (AUDIT.c.kind == BACKFILL)
        before = before.outerjoin(AUDIT, backfilled).where(AUDIT.c.run_id.is_(None))
    last = before.order_by(RUNS.c.started_at.desc()).limit(1).subquery("last_run")
    broken = (RULES.c.run_id == last.c.run_id) & RULES.c.status.in_(UNMET)
    rows = database.read(select(last.c.verdict, RULES.c.rule_text).select_from(last).outerjoin(RULES, broken))
    return _News.of(rows[0]["verdict"] if rows else "pass", filter(None, (row["rule_text"] for row in rows)))
