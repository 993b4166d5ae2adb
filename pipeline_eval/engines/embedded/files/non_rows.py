"""Tell the rows of a text file from its empty lines, and from the headers of files that were appended to it."""

import re
from collections.abc import Iterable, Sequence

from pipeline_eval.counts.values import NOT_AVAILABLE, column_key, is_number
from pipeline_eval.query.dialects import DUCKDB
from pipeline_eval.query.table import Table

# A file that was appended keeps its byte order mark, and with it the quotes around its first name.
_AROUND = ' "\ufeff'
# Values that no column is named by, unless the header itself does so.
_NO_NAME = "|".join([r"[-+.]?\d.*", "true", "false", "yes", "no", *map(re.escape, sorted(NOT_AVAILABLE))])


def is_row(table: Table) -> str:
    """A condition in DuckDB's SQL. A header in another order is an error, since the rows under it would be misread."""
    stored = [column for column in table.columns if column.name not in table.partitions]
    fields = [f"COALESCE({DUCKDB.column(column)}::TEXT, '')" for column in stored]
    row, header = _list(fields), _list(DUCKDB.literal(column.name) for column in stored)
    filled = f"LIST_FILTER({row}, lambda pe_field: pe_field <> '')"
    if all(is_number(column.name) for column in stored if column.name):  # Under the header ,0,1 the row ,0,1 is data.
        return f"LEN({filled}) > 0"
    misplaced = f"LIST_FILTER({row}, lambda pe_field, pe_at: pe_field NOT IN ('', {header}[pe_at]))"
    message = f"{table.label} repeats its header with other columns or in another order. Give each part as a file."
    names = [name for column in stored if (name := column.name.strip(_AROUND))]
    # By three fields, the first of which must be filled. Patterns take a tenth of the time that lists do.
    sampled = {fields[len(fields) // 2]: names, fields[-1]: names, fields[0]: ["", *names]}
    plainly_data = " AND ".join(f"NOT {_one_of(field, texts)}" for field, texts in sampled.items())
    # Where columns are named after the classes, the row `cat,dog,0.4,0.6` holds names too, but not the needed ones.
    names_needed = _holds_all(fields, [name for name in names if column_key(name) in map(column_key, table.needed)])
    values = f"LIST_FILTER({row}, lambda pe_field: pe_field = '' OR {_is_no_name('pe_field', names)})"
    return (
        f"CASE WHEN {plainly_data} THEN TRUE"  # Nearly every row.
        f" WHEN {_is_no_name(fields[-1], names)} AND NOT {names_needed} THEN TRUE"
        f" WHEN LEN({filled}) < 2 THEN LEN({filled}) = 1"
        f" WHEN LEN({misplaced}) = 0 THEN FALSE"
        f" WHEN LEN({values}) > 0 AND NOT {names_needed} THEN TRUE"
        f" WHEN LEN(LIST_INTERSECT({header}, {filled})) >= GREATEST(2, LEN({filled}) / 2)"
        f" AND LIST_UNIQUE({filled}) = LEN({filled}) THEN ERROR({DUCKDB.literal(message)}) ELSE TRUE END"
    )


def _list(texts: Iterable[str]) -> str:
    return f"[{', '.join(f'LOWER(TRIM({text}, {DUCKDB.literal(_AROUND)}))' for text in texts)}]"


def _one_of(sql: str, texts: Iterable[str]) -> str:
    return _matches(sql, _padded("|".join(map(re.escape, texts))))


def _is_no_name(sql: str, names: Sequence[str]) -> str:
    return f"({_matches(sql, _NO_NAME)} AND NOT {_one_of(sql, names)})"


def _holds_all(fields: Sequence[str], names: Sequence[str]) -> str:
    """Whether each of two or more names is one of the fields."""
    if len(names) < 2:
        return "FALSE"
    lines = f"CONCAT_WS(CHR(10), {', '.join(fields)})"
    tests = (_matches(lines, rf"(?s:.*\n)?{_padded(re.escape(name))}(?s:\n.*)?") for name in names)
    return f"({' AND '.join(tests)})"


def _padded(pattern: str) -> str:
    return f"[{_AROUND}]*(?:{pattern})[{_AROUND}]*"


def _matches(sql: str, pattern: str) -> str:
    return f"REGEXP_FULL_MATCH({sql}, {DUCKDB.literal(f'(?i){pattern}')})"
