"""What every engine provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from pipeline_eval.errors import DataError, SourceError
from pipeline_eval.query.dialects import Dialect
from pipeline_eval.query.filters import with_nan_as_null
from pipeline_eval.query.request import Request, Source
from pipeline_eval.query.scan import KeyColumn, KeyTotals
from pipeline_eval.query.table import Column, ColumnKind, Table, find_column, mentions, picks_columns, require_column
from pipeline_eval.query.variables import with_values

Row = tuple[Any, ...]
BATCH = 20_000


class ColumnRequest(NamedTuple):
    """The columns that a table is opened for."""

    required: Sequence[str]
    optional: Sequence[str] = ()
    where: str | None = None  # The user's filter on it, with its variables filled in.
    everything: bool = False  # Whether all other columns are needed too.
    condensed: bool = False  # Whether rows that are alike in these columns may come as one.

    @property
    def names(self) -> list[str]:
        return [*self.required, *self.optional]

    def among(self, columns: Sequence[Column], label: str) -> list[int]:
        """The positions of the wanted columns, and of those that the filter may need."""
        named = [require_column(name, columns, label) for name in self.required]
        named += filter(None, (find_column(name, columns, label) for name in self.optional))
        where = self.where or ""
        if self.everything or picks_columns(where):
            return list(range(len(columns)))
        return [at for at, column in enumerate(columns) if column in named or mentions(where, column.name)]


class ColumnRef(NamedTuple):
    """A column within a query."""

    sql: str
    column: Column
    relation: str  # The subquery that `sql` selects from.
    table: Table
    source: Source


class ParsedColumn(NamedTuple):
    """A column's values as numbers or as times, and the condition under which one cannot be read."""

    sql: str
    kind: ColumnKind
    unreadable: str | None = None


class Engine(ABC):
    dialect: Dialect
    # Whether a look at the first rows costs so little that every run may take one.
    glimpses_freely = False
    joins_text_to_numbers = False  # Whether a key may be text in one table and of another type in the other.

    def __init__(self, request: Request) -> None:
        self.request = request
        self.setup: list[str] = []  # Statements that the queries rely on, for `pipeline-eval sql` to print.

    @abstractmethod
    def open(self, source: Source, wanted: ColumnRequest) -> Table:
        """The source as a table in this engine."""

    @abstractmethod
    def fetch(self, sql: str) -> Iterator[Sequence[Row]]:
        """The answer to a query in batches of tuples, or one of the product's errors. The caller may stop early."""

    @abstractmethod
    def close(self) -> None:
        """Release what the engine opened. What the caller owns stays open."""

    def one(self, sql: str) -> Row:
        """The only row of an answer."""
        return [row for batch in self.fetch(sql) for row in batch][-1]

    def filter(self, table: Table, where: str) -> str:
        """The user's `where` as it is sent."""
        return with_nan_as_null(where, table, self.dialect)

    def try_filter(self, table: Table, condition: str) -> None:
        """Run a filter on no rows, so that a mistake in it is told apart from a fault of the source."""
        list(self.fetch(f"SELECT 1 AS pe_one FROM {table.sql} WHERE 1 = 0 AND {condition} LIMIT 0"))

    def relation(self, source: Source) -> str | None:
        """What follows FROM, for a source that is a table or a query."""
        if source.query is None:
            return source.table
        return f"(\n{with_values(source.query, self.request.vars, self.dialect)}\n) AS pe_query"

    def timed_out(self) -> SourceError:
        return SourceError(f"The query ran for more than {self.request.timeout:g} s. Raise `timeout`.")

    def number(self, place: ColumnRef) -> ParsedColumn:
        """The column as 64-bit floats."""
        kind = place.column.kind
        if kind == "bool":
            return ParsedColumn(
                self.dialect.cast(f"CASE WHEN {place.sql} THEN 1 WHEN NOT {place.sql} THEN 0 END", "DOUBLE"), "number"
            )
        if kind not in ("number", "float", "float32", "unknown"):
            raise DataError(f"The column {place.column.name!r} must hold numbers. Cast it in a `query`.")
        return ParsedColumn(self.dialect.cast(place.sql, "DOUBLE"), kind)

    def moment(self, place: ColumnRef) -> ParsedColumn:
        """The column as dates or times."""
        kind = place.column.kind
        if kind not in ("date", "naive", "instant", "unknown"):
            raise DataError(f"The column {place.column.name!r} must hold dates or times. Cast it in a `query`.")
        return ParsedColumn(place.sql, "naive" if kind == "unknown" else kind)

    def key_place(self, place: ColumnRef) -> ColumnRef:
        """A key's column, with the kind that it is compared as."""
        return place

    def key_text(self, place: ColumnRef) -> str:
        """A key's column of any type as text that is compared exactly."""
        text = place.sql if place.column.kind == "text" else self.dialect.cast(place.sql, "TEXT")
        return self.dialect.exact_text.format(text)

    def holds_numbers(self, place: ColumnRef) -> bool:
        """Whether a key's column of text holds numbers rather than names. A database would have a type for those."""
        return False

    def quick_key_totals(self, key: list[KeyColumn], rows: str) -> KeyTotals | None:
        """The totals of a key in a FROM clause, if there is a quicker way to them than grouping by it."""
        return None

    def exact(self, place: ColumnRef) -> str:
        """The column in a form whose distinct values the engine keeps apart."""
        if place.column.kind == "nested":
            raise DataError(f"The column {place.column.name!r} holds lists or records. Give one plain value per row.")
        if place.column.kind in ("float32", "bits"):  # Some drivers would round the one, and give bytes for the other.
            return self.dialect.cast(place.sql, "DOUBLE")
        return self.dialect.exact_text.format(place.sql) if place.column.kind == "text" else place.sql
