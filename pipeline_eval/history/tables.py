"""The history's tables. Rows are only ever added, so runs cannot get in each other's way.

Dashboards and stored histories depend on this layout: a change needs a new FORMAT and a migration.
"""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import mysql

from pipeline_eval.text import visible

FORMAT = 1
PART_BYTES = 1_000_000  # Well under what a server takes in one statement.
_MYSQL = ("mysql", "mariadb")
_INDEXED = ("sqlite", "postgresql", "mssql", "oracle", *_MYSQL)  # Warehouses have no indexes.


class _Text(sa.TypeDecorator[str]):
    """Text of any length. Control characters are escaped, since some databases refuse them."""

    impl = sa.Text().with_variant(mysql.LONGTEXT(), *_MYSQL)
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and visible(value)


class _Moment(sa.TypeDecorator[datetime]):
    """A time in UTC, stored without a zone so that no session's zone shifts it."""

    impl = sa.DateTime().with_variant(mysql.DATETIME(fsp=6), *_MYSQL)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


METADATA = sa.MetaData()
_KEY, _WORD = sa.String(32), sa.String(16)


def _numbered_key(name: str) -> sa.Column[int]:
    """A number in the primary key, which the writer gives."""
    return sa.Column(name, sa.Integer, primary_key=True, autoincrement=False)


def _table(name: str, **columns: Any) -> sa.Table:
    """A table of runs, or of their numbered details."""
    numbered = [] if name == "runs" else [_numbered_key("seq")]
    return sa.Table(
        f"pipeline_eval_{name}",
        METADATA,
        sa.Column("run_id", _KEY, primary_key=True),
        *numbered,
        *(sa.Column(column, kind) for column, kind in columns.items()),
        mysql_charset="utf8mb4",
        mariadb_charset="utf8mb4",
    )


FORMATS = sa.Table("pipeline_eval_format", METADATA, _numbered_key("version"))
RUNS = _table(
    "runs",
    gate=_Text,
    started_at=_Moment,
    verdict=_WORD,
    reason=_Text,
    accepted=sa.Boolean,
    window_start=_Moment,
    window_end=_Moment,
    data_until=_Moment,
    timezone=_Text,
    source=_Text,
    rows_total=sa.BigInteger,
    rows_evaluated=sa.BigInteger,
    version=_Text,
    gate_key=_KEY,
    window_key=_KEY,
)
_JUDGED = {"rule_text": _Text, "severity": _WORD, "status": _WORD, "value": sa.Double, "limit_value": sa.Double}
RULES = _table("rules", **_JUDGED)
CHECKS = _table(
    "checks", **_JUDGED, metric=_Text, slice=_Text, low=sa.Double, high=sa.Double, reason=_Text, waiver=_Text
)
METRICS = _table("metrics", metric=_Text, value=sa.Double, low=sa.Double, high=sa.Double)
MATRIX = _table("matrix", actual=_Text, predicted=_Text, amount=sa.Double)
RESULTS = _table("results", gzip=sa.LargeBinary().with_variant(mysql.MEDIUMBLOB(), *_MYSQL))


def _has_indexes(*_: Any, dialect: sa.Dialect, **__: Any) -> bool:
    return dialect.name in _INDEXED


INDEXES = [
    sa.Index(f"pipeline_eval_runs_{name}", *(RUNS.c[column] for column in columns)).ddl_if(callable_=_has_indexes)
    for name, columns in {
        "latest": ("gate_key", "started_at"),
        "accepted": ("gate_key", "accepted", "started_at"),
        "trend": ("gate_key", "data_until", "started_at"),
        "window": ("window_key", "started_at"),
    }.items()
]
