"""How each engine's SQL differs. The templates in `sql/` use only what all of them share."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from pipeline_eval.errors import GateError, nearest
from pipeline_eval.query.table import ColumnKind, kind_of


@dataclass(frozen=True)
class Dialect:
    """Each `{}` stands for a column or, in `moment`, for a date or a time in ISO form."""

    name: str  # SQLGlot's name for it.
    moment: Mapping[str, str]  # By kind of time column, a literal to compare it with. For an instant it is in UTC.
    day: str  # The days since 1970 of a date, or of a time without a zone.
    epoch: str = ""  # The seconds since 1970 of an instant, where there are instants.
    is_nan: str | None = None  # None where floats cannot be NaN.
    exact_text: str = "{}"  # Text that groups and joins by its characters, whatever its collation.
    lower_text: str = "LOWER({})"  # Text in lower case, in a collation that compares exactly and allows patterns.
    composed_text: str = "{}"  # Like `exact_text`, but equal whether accents are characters of their own or not.
    without: str = "REGEXP_REPLACE({}, {}, '')"  # Text without what a pattern matches.
    any_type: str = "{}"  # A value in a form that a UNION can put beside a number or a time of another type.
    joins_by_index: bool = False  # Whether a join on `exact_text` alone would compare all pairs of rows.
    grouping_sets: bool = True
    suffix: str = ""
    kinds: Mapping[str, ColumnKind] = field(default_factory=dict)  # Patterns of types that `kind_of` would misread.

    def kind(self, type_code: object) -> ColumnKind:
        """The kind of a column, from the type that the engine's driver gives for it."""
        name = str(type_code).lower()
        return next((kind for pattern, kind in self.kinds.items() if re.fullmatch(pattern, name)), kind_of(name))

    def identifier(self, name: str) -> str:
        from sqlglot import exp

        return self._write(exp.to_identifier(name, quoted=True))

    def literal(self, value: object) -> str:
        from sqlglot import exp

        return self._write(exp.convert(value))

    def cast(self, sql: str, to: str) -> str:
        """A cast to DOUBLE, BIGINT or TEXT, under the engine's name for that type."""
        from sqlglot import exp

        return self._write(exp.cast(exp.var("pe_operand"), to)).replace("pe_operand", sql)

    def _write(self, expression: Any) -> str:
        from sqlglot import ErrorLevel

        return str(expression.sql(dialect=self.name, unsupported_level=ErrorLevel.RAISE))


class _Standard(Dialect):
    """Standard quoting, written out because importing SQLGlot takes longer than most small runs."""

    def identifier(self, name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    def literal(self, value: object) -> str:
        return "'" + value.replace("'", "''") + "'" if isinstance(value, str) else super().literal(value)

    def cast(self, sql: str, to: str) -> str:
        return f"CAST({sql} AS {'DOUBLE PRECISION' if to == 'DOUBLE' else to})"


def double(value: float) -> str:
    """A literal that every engine reads as a 64-bit float, not as a decimal."""
    text = repr(float(value))
    text = text if "e" in text else f"{text}e0"
    return f"({text})" if value < 0 else text


_DATE, _TIMESTAMP = "DATE '{}'", "TIMESTAMP '{}'"
_STANDARD_MOMENTS = {"date": _DATE, "naive": _TIMESTAMP, "instant": "TIMESTAMPTZ '{}+00'"}

DUCKDB = _Standard(
    "duckdb",
    moment=_STANDARD_MOMENTS,
    day="(CAST({} AS DATE) - DATE '1970-01-01')",
    epoch="EPOCH({})",
    is_nan="ISNAN({})",
    composed_text="NFC_NORMALIZE({})",
)

SQLITE = Dialect(
    "sqlite",
    moment={"naive": "'{}'"},
    day="FLOOR(JULIANDAY(SUBSTR({}, 1, 10)) - 2440587.5)",
    exact_text="{} COLLATE BINARY",
    lower_text="PE_LOWER({})",
    composed_text="PE_COMPOSED({})",
    without="PE_WITHOUT({}, {})",
    grouping_sets=False,
    kinds={".*": "unknown"},  # Each value has a type of its own.
)

POSTGRES = _Standard(
    "postgres",
    moment=_STANDARD_MOMENTS,
    day="(CAST({} AS DATE) - DATE '1970-01-01')",
    epoch="DATE_PART('epoch', {})",
    is_nan="({} = CAST('NaN' AS DOUBLE PRECISION))",
    exact_text='CAST({} AS TEXT) COLLATE "C"',
    lower_text='(LOWER(CAST({} AS TEXT) COLLATE "und-x-icu") COLLATE "C")',
    composed_text="NORMALIZE({}, NFKC)",
    # By object id. NUMERIC can be NaN, and the ids from 10000 on are of added types, such as enums and citext.
    kinds={
        "16": "bool", "20|21|23": "number", "701|1700": "float", "700": "float32", "1082": "date", "1114": "naive",
        "1184": "instant", r"18|19|25|1042|1043|\d{5,}": "text", r"114|3802|4000|10[0-2]\d|1231": "nested",
    },
)  # fmt: skip

REDSHIFT = Dialect(
    "redshift",
    moment=_STANDARD_MOMENTS,
    day=POSTGRES.day,
    epoch="EXTRACT(EPOCH FROM {})",
    is_nan=POSTGRES.is_nan,
    exact_text="COLLATE({}, 'case_sensitive')",
    lower_text="LOWER(COLLATE({}, 'case_sensitive'))",
    kinds=POSTGRES.kinds,
)

MYSQL = Dialect(
    "mysql",
    moment={"date": _DATE, "naive": _TIMESTAMP, "instant": _TIMESTAMP},  # The session is in UTC.
    day="DATEDIFF({}, DATE '1970-01-01')",
    epoch="UNIX_TIMESTAMP({})",
    exact_text="IF(CHARSET({0}) = 'binary', CAST({0} AS BINARY), CAST(CONVERT({0} USING utf8mb4) AS BINARY))",
    lower_text="LOWER(CONVERT({} USING utf8mb4) COLLATE utf8mb4_bin)",
    # MySQL reads the first comment and MariaDB the second. Both collations tell accents apart.
    composed_text=(
        "WEIGHT_STRING(CONVERT({} USING utf8mb4) /*!80000 COLLATE utf8mb4_0900_as_ci */"
        " /*M! COLLATE utf8mb4_thai_520_w2 */)"
    ),
    joins_by_index=True,
    grouping_sets=False,
    # By the protocol's type code.
    kinds={
        "0|1|2|3|8|9|13|246": "number", "4": "float32", "5": "float", "7": "instant", "12": "naive", "10|14": "date",
        "16": "bits", "245": "nested", "15|24[7-9]|25[0-4]": "text",
    },
)  # fmt: skip

TRINO = Dialect(
    "trino",
    moment={"date": _DATE, "naive": _TIMESTAMP, "instant": "TIMESTAMP '{} UTC'"},
    day="DATE_DIFF('day', DATE '1970-01-01', CAST({} AS DATE))",
    epoch="TO_UNIXTIME({})",
    is_nan="IS_NAN({})",
    composed_text="NORMALIZE({}, NFKC)",
)

CLICKHOUSE = Dialect(
    "clickhouse",
    moment={"date": "toDate32('{}')", "naive": "toDateTime64('{}', 6)", "instant": "toDateTime64('{}', 6, 'UTC')"},
    day="toInt32(toDate32({}))",
    epoch="toFloat64({})",
    is_nan="isNaN({})",
    any_type="toString({})",
    lower_text="lowerUTF8(toString({}))",
    composed_text="normalizeUTF8NFKC({})",
    without="replaceRegexpOne({}, {}, '')",
    # By default, a row that joins nothing gets 0 or '', and * leaves computed columns out.
    suffix=(
        "SETTINGS join_use_nulls = 1, asterisk_include_alias_columns = 1, asterisk_include_materialized_columns = 1"
    ),
    kinds={"datetime.*": "instant"},
)

SPARK = Dialect(
    "spark",
    moment={"date": _DATE, "naive": "TIMESTAMP_NTZ '{}'", "instant": "TIMESTAMP '{}Z'"},
    day="UNIX_DATE(CAST({} AS DATE))",
    epoch="UNIX_SECONDS({})",
    is_nan="ISNAN({})",
    exact_text="CAST({} AS BINARY)",
    lower_text="LOWER(CAST(CAST({} AS BINARY) AS STRING))",
    composed_text="COLLATE({}, 'UNICODE')",
    kinds={"timestamp": "instant"},
)

DATABRICKS = replace(SPARK, name="databricks")

SNOWFLAKE = Dialect(
    "snowflake",
    moment={"date": _DATE, "naive": "CAST('{}' AS TIMESTAMP_NTZ)", "instant": "CAST('{} +00:00' AS TIMESTAMP_TZ)"},
    day="DATEDIFF(DAY, DATE '1970-01-01', {})",
    epoch="DATE_PART(EPOCH_SECOND, {})",
    is_nan="({} = 'NaN')",
    exact_text="COLLATE({}, 'utf8')",
    lower_text="LOWER(COLLATE({}, ''))",
    composed_text="COLLATE({}, 'en')",
    # By the connector's type code.
    kinds={
        "0": "number", "1": "float", "2": "text", "3": "date", "4|8": "naive", "6|7": "instant", "13": "bool",
        "5|9|10|16|17": "nested",
    },
)  # fmt: skip

BIGQUERY = Dialect(
    "bigquery",
    moment={"date": _DATE, "naive": "DATETIME '{}'", "instant": "TIMESTAMP '{}+00'"},
    day="UNIX_DATE(CAST({} AS DATE))",
    epoch="UNIX_SECONDS({})",
    is_nan="IS_NAN({})",
    exact_text="COLLATE({}, '')",
    lower_text="LOWER(COLLATE({}, ''))",
    composed_text="NORMALIZE({}, NFKC)",
    kinds={"float": "float", "timestamp": "instant", "record|json": "nested"},
)

_ALL = (DUCKDB, SQLITE, POSTGRES, MYSQL, TRINO, CLICKHOUSE, SPARK, SNOWFLAKE, BIGQUERY, DATABRICKS, REDSHIFT)
DIALECTS = {dialect.name: dialect for dialect in _ALL} | {"postgresql": POSTGRES, "mariadb": MYSQL}


def find_dialect(name: str) -> Dialect:
    if name.lower() not in DIALECTS:
        raise GateError(f"There is no dialect {name!r}. {nearest(name, DIALECTS)}")
    return DIALECTS[name.lower()]
