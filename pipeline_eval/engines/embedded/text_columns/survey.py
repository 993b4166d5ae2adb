"""Test the values of a text column, to learn how it spells numbers or times."""

from collections.abc import Sequence

from pipeline_eval.counts.values import is_number
from pipeline_eval.engines.base import MISSING_WORDS, ColumnRef, Engine, ParsedColumn
from pipeline_eval.query.dialects import DUCKDB
from pipeline_eval.query.scan import render
from pipeline_eval.query.table import Column, ColumnKind

FIRST_ROWS = 20_000


def _is_missing(sql: str) -> str:
    return f"LOWER(TRIM({sql})) IN ({MISSING_WORDS})"


def is_no_value(sql: str, column: Column) -> str:
    """The condition that a text is missing, or part of a repeated header."""
    name = DUCKDB.literal("" if is_number(column.name) else column.name.strip())
    return f"({_is_missing(sql)} OR LOWER(TRIM({sql}, ' \"' || CHR(65279))) = LOWER({name}))"


def matches(sql: str, pattern: str) -> str:
    return f"REGEXP_FULL_MATCH({sql}, {DUCKDB.literal(pattern)})"


def survey(engine: Engine, ref: ColumnRef, tests: Sequence[str], rows: int | None = None) -> Sequence[int]:
    """How many distinct values meet each test on `pe_text`, among the first rows or all."""
    rows = None if ref.table.preaggregated else rows  # Its first rows are not the file's.
    missing = is_no_value("pe_text", ref.column)
    return engine.fetch_one(
        render("spellings", column=ref.sql, table=ref.relation, tests=tests, rows=rows, missing=missing)
    )


def parsed_as(ref: ColumnRef, sql: str, kind: ColumnKind) -> ParsedColumn:
    """A text column as some SQL converts it. A value that the SQL makes NULL is unreadable unless it is missing."""
    return ParsedColumn(sql, kind, f"({sql} IS NULL AND NOT {_is_missing(ref.sql)})")
