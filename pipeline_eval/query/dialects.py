"""Describe how an engine's SQL differs. The templates in `sql/` use only what all engines share."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pipeline_eval.query.nested_sql import DUCKDB_NESTED, NestedSql
from pipeline_eval.query.table import Column, ColumnKind, kind_of


@dataclass(frozen=True, eq=False, repr=False)
class Dialect:
    """The pieces of SQL that one engine writes in its way. `engines/registry.py` declares one for each engine.

    Each `{}` stands for a column or, in `time_literal`, for a date or a time in ISO form.
    """

    name: str  # SQLGlot's name for it.
    time_literal: Mapping[str, str]  # By kind of time column, what to compare it with. For an instant it is in UTC.
    day: str  # The days since 1970 of a date, or of a time without a zone.
    epoch: str = ""  # The seconds since 1970 of an instant, where there are instants.
    hour: str = "EXTRACT(HOUR FROM {})"  # Of a time without a zone.
    is_nan: str | None = None  # None where floats cannot be NaN.
    at_least: str = "CASE WHEN {0} >= {1} THEN 1 WHEN {0} < {1} THEN 0 END"  # Whether one number reaches another.
    exact_text: str = "{}"  # Text that groups and joins by its characters, whatever its collation.
    own_key: str = "{}"  # Any other column, in a form that GROUPING tells from a second key of the same column.
    lower_text: str = "LOWER({})"  # Text in lower case, in a collation that compares exactly and allows patterns.
    composed_text: str = "{}"  # Like `exact_text`, but equal whether accents are characters of their own or not.
    without: str = "REGEXP_REPLACE({}, {}, '')"  # Text without what a pattern matches.
    extract: str = "REGEXP_EXTRACT({}, {}, 1)"  # What a pattern's group first matches in a text, else NULL or ''.
    matches: str = ""  # Whether a whole text fits a pattern, where that is quick and a further query costs little.
    is_trimmed: str = ""  # Where TRIM is slow, a quick proof that it would change nothing.
    contains: str = "POSITION({1} IN {0}) > 0"  # Whether a text holds another.
    concat: str = "({} || {} || {})"  # Three texts as one.
    md5_number: str = "CAST('0x' || SUBSTR(MD5({}), 1, 7) AS BIGINT)"  # The first 7 hex digits of a text's MD5.
    modulo: str = "MOD({}, {})"  # Of two whole numbers, with the sign of the first.
    is_no_bit: str = "{0} <> ABS(SIGN({0}))"  # Whether a number is neither 0 nor 1.
    greatest: str = "GREATEST"
    unnest: str = ""  # A row for each of some values, where that is quicker than a cross join.
    lookup: str = ""  # For a value, some keys and as many results, its result, where that is quicker than CASE.
    any_type: str = "{}"  # A value in a form that a UNION can put beside a number or a time of another type.
    nested: NestedSql | None = None  # None where the gate cannot look into lists, records and JSON.
    joins_by_index: bool = False  # Whether a join on `exact_text` alone would compare all pairs of rows.
    indexed_text: str = "{}"  # Text in a form in which such a join can look it up in an index.
    bills_by_scan: bool = False  # Whether each statement that reads data costs money, however little it returns.
    reads_sql_in_utc: bool = False  # Whether times in the user's SQL are in UTC, whatever the gate's zone.
    prefers_fields: bool = False  # Whether p.x means a part of a column p, even beside a subquery of that name.
    grouping_sets: bool = True
    upper_case_names: bool = False  # Whether a name that was created without quotes is kept in upper case.
    plain_backslashes: bool = False  # Whether a backslash in a string stands for itself, against SQLGlot's default.
    respelled: Mapping[str, str] = field(default_factory=dict)  # What a string must spell otherwise than SQLGlot does.
    suffix: str = ""  # What each query ends with.
    kinds: Mapping[str, ColumnKind] = field(default_factory=dict)  # Patterns of types that `kind_of` would misread.

    def kind(self, type_code: object) -> ColumnKind:
        """The kind of a column, from the type that the engine's driver gives for it."""
        name = str(type_code).lower()
        return next((kind for pattern, kind in self.kinds.items() if re.fullmatch(pattern, name)), kind_of(name))

    def identifier(self, name: str) -> str:
        from sqlglot import exp

        return self._write(exp.to_identifier(name, quoted=True))

    def column(self, column: Column) -> str:
        """The name by which a column is selected."""
        return self.identifier(column.stored_name)

    def unless_nan(self, number: str, value: str | None = None) -> str:
        """A value, by default the number itself, that is NULL where the number is NaN."""
        if not self.is_nan:
            return value or number
        return f"CASE WHEN NOT {self.is_nan.format(number)} THEN {value or number} END"

    def literal(self, value: object) -> str:
        from sqlglot import exp

        if self.plain_backslashes and isinstance(value, str):
            return _standard_string(value)
        sql = self._write(exp.convert(value))
        for text, spelling in self.respelled.items():
            sql = sql.replace(text, spelling)
        return sql

    def cast(self, sql: str, to: str) -> str:
        """A cast to DOUBLE, BIGINT or TEXT, under the engine's name for that type."""
        from sqlglot import exp

        return self._write(exp.cast(exp.var("pe_operand"), to)).replace("pe_operand", sql)

    def as_text(self, sql: str, kind: ColumnKind) -> str:
        """A value of any kind as text."""
        return sql if kind == "text" else self.cast(sql, "TEXT")

    def trim(self, text: str) -> str:
        """Text without the spaces around it."""
        slowly = f"TRIM({text})"
        return f"CASE WHEN {self.is_trimmed.format(text)} THEN {text} ELSE {slowly} END" if self.is_trimmed else slowly

    def _write(self, expression: Any) -> str:
        from sqlglot import ErrorLevel

        return str(expression.sql(dialect=self.name, unsupported_level=ErrorLevel.RAISE))


class StandardDialect(Dialect):
    """A dialect with standard quoting, which is written out because importing SQLGlot is slow."""

    def identifier(self, name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    def literal(self, value: object) -> str:
        return _standard_string(value) if isinstance(value, str) else super().literal(value)

    def cast(self, sql: str, to: str) -> str:
        return f"CAST({sql} AS {'DOUBLE PRECISION' if to == 'DOUBLE' else to})"


def _standard_string(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def double(value: float) -> str:
    """A literal that every engine reads as a 64-bit float, not as a decimal."""
    text = repr(float(value))
    text = text if "e" in text else f"{text}e0"
    return f"({text})" if value < 0 else text


STANDARD_TIMES = {"date": "DATE '{}'", "naive": "TIMESTAMP '{}'", "instant": "TIMESTAMPTZ '{}+00'"}

# It is here, and not in the registry, because the readers of files write their SQL with it.
DUCKDB = StandardDialect(
    "duckdb",
    time_literal=STANDARD_TIMES,
    day="(CAST({} AS DATE) - DATE '1970-01-01')",
    epoch="EPOCH({})",
    is_nan="ISNAN({})",
    at_least="CAST({} >= {} AS INTEGER)",
    composed_text="NFC_NORMALIZE({})",
    matches="REGEXP_FULL_MATCH({}, {})",
    is_trimmed="STRLEN({0}) = LENGTH({0}) AND NOT PREFIX({0}, ' ') AND NOT SUFFIX({0}, ' ')",
    # For integers, a file's statistics can then answer it.
    is_no_bit="CASE WHEN TYPEOF({0}) LIKE '%INT%' THEN {0} < 0 OR {0} > 1 ELSE {0} <> ABS(SIGN({0})) END",
    unnest="UNNEST([{}])",
    lookup="[{2}][LIST_POSITION([{1}], {0})]",
    nested=DUCKDB_NESTED,
)
