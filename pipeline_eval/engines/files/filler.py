"""What a text file holds besides rows: empty lines, and the headers of files that were appended to it."""

import re
from collections.abc import Iterable

from pipeline_eval.counts.values import is_number
from pipeline_eval.query.dialects import DUCKDB
from pipeline_eval.query.table import Table

# A file that was appended keeps its byte order mark, and with it the quotes around its first name.
_AROUND = ' "\ufeff'


def is_row(table: Table) -> str:
    """A condition in DuckDB's SQL. A header in another order is an error, since the rows under it would be misread."""
    own = [column for column in table.columns if column.name not in table.partitions]
    fields = [f"COALESCE({DUCKDB.identifier(column.stored_as or column.name)}::TEXT, '')" for column in own]
    row, header = _list(fields), _list(DUCKDB.literal(column.name) for column in own)
    filled = f"LIST_FILTER({row}, lambda pe_field: pe_field <> '')"
    if all(is_number(column.name) for column in own if column.name):  # Under the header 0,1 the row 0,1 is data.
        return f"LEN({filled}) > 0"
    misplaced = f"LIST_FILTER({row}, lambda pe_field, pe_at: pe_field NOT IN ('', {header}[pe_at]))"
    message = f"{table.label} repeats its header with other columns or in another order. Give each part as a file."
    names = [name for column in own if (name := column.name.strip(_AROUND))]
    # By three fields, the first of which must be filled. Patterns take a tenth of the time that lists do.
    sampled = {fields[len(fields) // 2]: names, fields[-1]: names, fields[0]: ["", *names]}
    plainly_data = " AND ".join(f"NOT {_one_of(field, texts)}" for field, texts in sampled.items())
    return (
        f"CASE WHEN {plainly_data} THEN TRUE"  # Nearly every row.
        f" WHEN LEN({filled}) < 2 THEN LEN({filled}) = 1"
        f" WHEN LEN({misplaced}) = 0 THEN FALSE"
        f" WHEN LEN(LIST_INTERSECT({header}, {filled})) >= GREATEST(2, LEN({filled}) / 2)"
        f" AND LIST_UNIQUE({filled}) = LEN({filled}) THEN ERROR({DUCKDB.literal(message)}) ELSE TRUE END"
    )


def _list(texts: Iterable[str]) -> str:
    return f"[{', '.join(f'LOWER(TRIM({text}, {DUCKDB.literal(_AROUND)}))' for text in texts)}]"


def _one_of(sql: str, texts: Iterable[str]) -> str:
    pattern = f"(?i)[{_AROUND}]*(?:{'|'.join(map(re.escape, texts))})[{_AROUND}]*"
    return f"REGEXP_FULL_MATCH({sql}, {DUCKDB.literal(pattern)})"
