"""The history's tables. Rows are only ever added, so runs cannot get in each other's way.

Dashboards and stored histories depend on this layout: a change needs a new FORMAT and a migration.
"""

import re
from base64 import b64decode, b64encode
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import mysql

from pipeline_eval.text import visible

FORMAT = 2
PART_BYTES = 48_000  # In base64, a part of a result still fits Redshift's longest text.
_LONGEST_ON_REDSHIFT = 65_535  # Bytes.
_MYSQL = ("mysql", "mariadb")
INDEXED = ("sqlite", "postgresql", "mssql", "oracle", *_MYSQL)  # Warehouses have no indexes.


class _Text(sa.TypeDecorator[str]):
    """Text of any length. Control characters are escaped, since some databases refuse them."""

    impl = sa.Text().with_variant(mysql.LONGTEXT(), *_MYSQL).with_variant(sa.String(_LONGEST_ON_REDSHIFT), "redshift")
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        if value and dialect.name == "redshift":
            return visible(value).encode()[:_LONGEST_ON_REDSHIFT].decode(errors="ignore")
        return value and visible(value)


class _Base64(sa.TypeDecorator[bytes]):
    """Bytes as text, for Redshift."""

    impl = sa.String(_LONGEST_ON_REDSHIFT)
    cache_ok = True

    def process_bind_param(self, value: bytes | None, dialect: sa.Dialect) -> str | None:
        return b64encode(value).decode() if value else None

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> bytes | None:
        return b64decode(value) if value else None


class _Moment(sa.TypeDecorator[datetime]):
    """A time in UTC, stored without a zone so that no session's zone shifts it."""

    impl = sa.DateTime().with_variant(mysql.DATETIME(fsp=6), *_MYSQL)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | str | None:
        plain = value and value.astimezone(UTC).replace(tzinfo=None)
        # Databricks takes a datetime parameter for an instant, and would compare it in the session's zone.
        return str(plain) if plain and dialect.name == "databricks" else plain

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


METADATA = sa.MetaData()
_KEY, _WORD = sa.String(32), sa.String(16)


def _numbered_key(name: str) -> sa.Column[int]:
    """A number in the primary key, which the writer gives."""
    return sa.Column(name, sa.Integer, primary_key=True, autoincrement=False)


def _table(name: str, key: str = "run_id", *, numbered: bool = True, **columns: Any) -> sa.Table:
    """A table with a row for each key, or with `numbered` rows for each."""
    return sa.Table(
        f"pipeline_eval_{name}",
        METADATA,
        sa.Column(key, _KEY, primary_key=True),
        *([_numbered_key("seq")] if numbered else []),
        *(sa.Column(column, kind) for column, kind in columns.items()),
        mysql_charset="utf8mb4",
        mariadb_charset="utf8mb4",
    )


FORMATS = sa.Table("pipeline_eval_format", METADATA, _numbered_key("version"))
RUNS = _table(
    "runs",
    numbered=False,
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
_JUDGED: dict[str, Any] = {
    "rule_text": _Text,
    "severity": _WORD,
    "status": _WORD,
    "value": sa.Double,
    "limit_value": sa.Double,
}
RULES = _table("rules", **_JUDGED)
CHECKS = _table(
    "checks", **_JUDGED, metric=_Text, slice=_Text, low=sa.Double, high=sa.Double, reason=_Text, waiver=_Text
)
METRICS = _table("metrics", metric=_Text, value=sa.Double, low=sa.Double, high=sa.Double)
MATRIX = _table("matrix", actual=_Text, predicted=_Text, amount=sa.Double)
_BYTES = sa.LargeBinary().with_variant(mysql.MEDIUMBLOB(), *_MYSQL).with_variant(_Base64(), "redshift")
RESULTS = _table("results", gzip=_BYTES)
AUDIT = _table(
    "audit",
    numbered=False,
    kind=_WORD,
    due_at=_Moment,
    gate_key=_KEY,
    origin_key=_KEY,
    variant_key=_KEY,
    series_key=_KEY,
    owner=_Text,
    meta=_Text,
    gate_file=_Text,
    gate_digest=_KEY,
    total_seconds=sa.Double,
    count_seconds=sa.Double,
)
TOLD = _table(
    "told", "told_id", numbered=False, gate=_Text, recipient_key=_KEY, told_at=_Moment, verdict=_WORD, rules_key=_KEY
)
NEW_IN_FORMAT_2 = (AUDIT, TOLD)


def _index(table: sa.Table, name: str, *columns: str) -> sa.Index:
    """It is on a copy of the table, since a table makes its own indexes even in a database that has none."""
    return sa.Index(f"{table.name}_{name}", *table.to_metadata(sa.MetaData()).c[columns])


INDEXES = [
    _index(RUNS, "latest", "gate_key", "started_at"),
    _index(RUNS, "accepted", "gate_key", "accepted", "started_at"),
    _index(RUNS, "trend", "gate_key", "data_until", "started_at"),
    _index(RUNS, "window", "window_key", "started_at"),
    _index(RUNS, "state", "gate_key", "verdict", "data_until", "started_at"),
    _index(AUDIT, "series", "gate_key", "series_key", "due_at"),
    _index(TOLD, "latest", "recipient_key", "told_at"),
]


def among(column: sa.ColumnElement[str], keys: Iterable[str]) -> sa.ColumnElement[bool]:
    """Whether a column has one of many keys. They are no parameters, of which a statement may hold few.

    Every stored key is hexadecimal. Any other text, such as an id from an edited file, stays out of the statement.
    """
    literals = ", ".join(f"'{key}'" for key in keys if re.fullmatch("[0-9a-f]+", key))
    return column.bool_op("IN")(sa.literal_column(f"({literals})")) if literals else sa.false()
