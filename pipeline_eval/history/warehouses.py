"""How a history is written on a warehouse, where each statement is slow and no transaction spans the tables.

Each INSERT holds many rows. Nothing reads details whose run has no row, and that row is written last.
"""

import re
from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from sqlalchemy import Column, Insert, MetaData, Table, literal_column
from sqlalchemy.schema import CreateTable

from pipeline_eval.history.rows import TableRow
from pipeline_eval.text import visible

_STATEMENT_BYTES = 900_000  # BigQuery takes a megabyte, and Snowflake advises no more.
_STATEMENT_VALUES = 30_000  # Redshift takes 32,767 parameters.
# Besides the quote and the backslash: a driver reads % as a parameter, and Databricks reads ${x} as a variable.
_SPECIAL = re.compile(r"['\\%$]")


class Literals(NamedTuple):
    """How values are written into a statement, where it may hold too few parameters for many rows."""

    moment: str
    binary: str  # From base64.

    def of_row(self, row: TableRow) -> TableRow:
        return {name: literal_column(self._of(value)) for name, value in row.items()}

    def _of(self, value: Any) -> str:
        match value:
            case None:
                return "NULL"
            case str():
                return "'" + _SPECIAL.sub(lambda found: f"\\u{ord(found[0]):04x}", visible(value)) + "'"
            case bytes():
                return self.binary.format(b64encode(value).decode())
            case datetime():
                return self.moment.format(value.astimezone(UTC).replace(tzinfo=None))
            case int():
                return str(value)
        return f"{float(value):.17e}"  # Without an exponent, Databricks would read it as a decimal.


# By SQLAlchemy's name. The drivers of those without literals take enough parameters.
WAREHOUSES: Mapping[str, Literals | None] = {
    "snowflake": None,
    "redshift": None,
    "bigquery": Literals("DATETIME '{}'", "FROM_BASE64('{}')"),
    "databricks": Literals("TIMESTAMP_NTZ '{}'", "UNBASE64('{}')"),
}


def creation(table: Table) -> CreateTable:
    """It has no primary key. No warehouse enforces one, and Databricks takes one only in Unity Catalog."""
    plain = Table(table.name, MetaData(), *(Column(column.name, column.type) for column in table.columns))
    return CreateTable(plain, if_not_exists=True)


def inserts(warehouse: str, table: Table, rows: Sequence[TableRow]) -> Iterator[Insert]:
    """As few statements as hold the rows."""
    literals = WAREHOUSES[warehouse]
    for batch in _batches(rows):
        yield table.insert().values(list(map(literals.of_row, batch)) if literals else batch)


def _batches(rows: Sequence[TableRow]) -> Iterator[list[TableRow]]:
    batch: list[TableRow] = []
    size = 0
    for row in rows:
        row_size = sum(map(_most_bytes, row.values()))
        if batch and (size + row_size > _STATEMENT_BYTES or (len(batch) + 1) * len(row) > _STATEMENT_VALUES):
            yield batch
            batch, size = [], 0
        batch.append(row)
        size += row_size
    yield batch


def _most_bytes(value: Any) -> int:
    """The room that a value may take in a statement, with its escapes."""
    if isinstance(value, str):
        text = visible(value)
        return 10 + len(text.encode()) + 5 * len(_SPECIAL.findall(text))
    return 50 + 2 * len(value) if isinstance(value, bytes) else 50
