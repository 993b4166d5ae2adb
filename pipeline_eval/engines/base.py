"""Define what every engine provides, and the types in which it is asked and answers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from datetime import UTC, tzinfo
from typing import Any, NamedTuple, Self

from pipeline_eval.counts.values import NOT_AVAILABLE
from pipeline_eval.engines.spec import EngineSpec
from pipeline_eval.errors import DataError, SourceError
from pipeline_eval.query.filters import with_nan_as_null
from pipeline_eval.query.request import DEFAULT_TIMEOUT, Sender, Source
from pipeline_eval.query.scan import KeyColumn, KeyTotals
from pipeline_eval.query.shapes import OPAQUE, Shape
from pipeline_eval.query.table import (
    Column,
    ColumnKind,
    Table,
    computes,
    find_column,
    mentions,
    picks_columns,
    require_column,
    require_path,
)
from pipeline_eval.query.variables import with_values
from pipeline_eval.query.window import Window

Row = tuple[Any, ...]
BATCH = 20_000
MISSING_WORDS = ", ".join(f"'{word}'" for word in sorted({"", *NOT_AVAILABLE}))  # As a list in SQL.


class SourceRepaired(Exception):
    """The engine repaired a file that it could not read. Whoever was reading the source must start over."""


class SessionOptions(NamedTuple):
    """What holds for all the queries of one gate."""

    sources: Sequence[Source]  # The predictions, and then the truth if there is one.
    where: str | None = None
    vars: Mapping[str, Any] = {}
    zone: tzinfo = UTC  # In which the user's SQL is read.
    timeout: float = DEFAULT_TIMEOUT  # In seconds, for each query.
    sender: Sender = Sender()

    @property
    def source(self) -> Source:
        return self.sources[0]

    @property
    def has_user_sql(self) -> bool:
        return bool(self.where) or any(source.query for source in self.sources)

    @property
    def computing_sql(self) -> str:
        """The user's SQL, as far as it may compute a NaN. DuckDB takes that to exceed every number."""
        texts = self.where, *(source.query for source in self.sources)
        return "\n".join(sql for sql in texts if sql and computes(sql))

    def timed_out(self) -> SourceError:
        return SourceError(f"The query ran for more than {self.timeout:g} s. Raise `timeout`.")


class ColumnRequest(NamedTuple):
    """The columns that a table is opened for."""

    required: Sequence[str]
    optional: Sequence[str] = ()
    where: str | None = None  # The user's filter on it, with its variables filled in.
    shown: Sequence[str] = ()  # The columns whose values the result shows as they are spelled: labels and slices.
    window: Window = Window()  # Rows outside it may be left out.
    may_preaggregate: bool = False  # Whether rows that are alike in these columns may come as one.
    everything: bool = False  # Whether all other columns are needed too.
    paths: Sequence[str] = ()  # Required names that may be paths. They and their possible columns are `optional`.

    @property
    def names(self) -> list[str]:
        return [*self.required, *self.optional]

    def positions_in(self, columns: Sequence[Column], label: str) -> list[int]:
        """The positions of these columns among a table's, and of those that the filter may need."""
        named = [require_column(name, columns, label) for name in self.required]
        named += [require_path(name, columns, label)[0] for name in self.paths]
        named += filter(None, (find_column(name, columns, label) for name in self.optional))
        where = self.where or ""
        if self.everything or picks_columns(where):
            return list(range(len(columns)))
        return [at for at, column in enumerate(columns) if column in named or mentions(where, column.name)]


class ColumnRef(NamedTuple):
    """A column as a query refers to it, with the table and the source that it comes from."""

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
    """A connection to a database, or to files and frames. Gates use it in turn, each within a `session`."""

    # Whether a look at the first rows costs so little that every run may take one.
    looks_cheaply = False
    reads_rows = True  # False for one that only writes SQL.
    reads_text = False  # Whether it reads numbers and times from text.
    joins_text_to_numbers = False  # Whether a key may be text in one table and of another type in the other.

    def __init__(self, spec: EngineSpec, sources: Sequence[Source] = ()) -> None:
        self.spec, self.dialect, self.sources = spec, spec.dialect, sources
        self.on_close, self.on_session_end = ExitStack(), ExitStack()
        self._connected = False

    @contextmanager
    def session(self, options: SessionOptions) -> Iterator[Self]:
        """The span in which one gate opens its tables and sends its queries. The first one connects."""
        self.options = options
        try:
            self._begin_session()
            yield self
        finally:
            self._end_session()

    def close(self) -> None:
        """Release what the engine opened. What the caller owns stays open."""
        self._connected = False
        self.on_close.close()

    def _begin_session(self) -> None:
        self.setup: list[str] = []  # Statements that the queries rely on, for `pipeline-eval sql` to print.
        if not self._connected:
            self.connect()
            self._connected = True
        self.prepare_session()

    def _end_session(self) -> None:
        self.on_session_end.close()

    @abstractmethod
    def connect(self) -> None:
        """Reach the database or start the engine that holds `sources`. What undoes that goes into `on_close`."""

    @abstractmethod
    def prepare_session(self) -> None:
        """Apply `options` to the connection. What undoes that goes into `on_session_end`."""

    @abstractmethod
    def open(self, source: Source, needs: ColumnRequest) -> Table:
        """The source as a table in this engine."""

    @abstractmethod
    def fetch(self, sql: str) -> Iterator[Sequence[Row]]:
        """The answer to a query in batches of tuples, or one of the product's errors. The caller may stop early."""

    def make_room(self, columns: int) -> None:  # noqa: B027
        """Prepare to compute this many values for each row at once, such as a score for each class."""

    def prepare_for_nested(self) -> None:  # noqa: B027
        """Prepare to look into lists, records or JSON."""

    def fetch_all(self, sql: str) -> list[Row]:
        return [row for batch in self.fetch(sql) for row in batch]

    def fetch_one(self, sql: str) -> Row:
        """The only row of an answer."""
        return self.fetch_all(sql)[-1]

    def filter(self, table: Table, where: str) -> str:
        """The user's `where` as it is sent."""
        return with_nan_as_null(where, table, self.dialect)

    def try_filter(self, table: Table, condition: str) -> None:
        """Run a filter on no rows, so that a mistake in it is told apart from a fault of the source."""
        self.fetch_all(f"SELECT 1 AS pe_one FROM {table.sql} WHERE 1 = 0 AND {condition} LIMIT 0")

    def relation(self, source: Source) -> str | None:
        """What follows FROM, for a source that is a table or a query."""
        if source.query is None:
            return source.table
        return f"(\n{with_values(source.query, self.options.vars, self.dialect)}\n) AS pe_query"

    def shape(self, ref: ColumnRef) -> Shape:
        """The type of a column that may be nested."""
        return OPAQUE

    def as_number(self, ref: ColumnRef) -> ParsedColumn:
        """The column as 64-bit floats."""
        kind = ref.column.kind
        if kind == "bool":
            bit = f"CASE WHEN {ref.sql} THEN 1 WHEN NOT {ref.sql} THEN 0 END"
            return ParsedColumn(self.dialect.cast(bit, "DOUBLE"), "number")
        if kind not in ("number", "float", "float32", "unknown"):
            raise DataError(f"The column {ref.column.name!r} must hold numbers. Cast it in a `query`.")
        return ParsedColumn(self.dialect.cast(ref.sql, "DOUBLE"), kind)

    def as_time(self, ref: ColumnRef) -> ParsedColumn:
        """The column as dates or times."""
        kind = ref.column.kind
        if kind not in ("date", "naive", "instant", "unknown"):
            raise DataError(f"The column {ref.column.name!r} must hold dates or times. Cast it in a `query`.")
        return ParsedColumn(ref.sql, "naive" if kind == "unknown" else kind)

    def key_ref(self, ref: ColumnRef) -> ColumnRef:
        """A key's column, with the kind that it is compared as."""
        return ref

    def key_text(self, ref: ColumnRef) -> str:
        """A key's column of any type as text that is compared exactly."""
        text = self.dialect.as_text(ref.sql, ref.column.kind)
        return self.dialect.exact_text.format(text)

    def indexed_pair(self, ours: ColumnRef, theirs: ColumnRef) -> tuple[str, str]:
        """A key's column in the source and in the truth, in forms whose comparison can use the truth's index."""
        form = self.dialect.indexed_text.format
        our_sql, their_sql = (form(ref.sql) if ref.column.kind == "text" else ref.sql for ref in (ours, theirs))
        return our_sql, their_sql

    def null_where_unjoined(self, relation: str, alias: str) -> str:
        """A named subquery whose columns are NULL where a LEFT JOIN finds none of its rows."""
        return relation

    def holds_numbers(self, ref: ColumnRef) -> bool:
        """Whether a key's column of text holds numbers rather than names. A database would have a type for those."""
        return False

    def quick_key_totals(self, key: list[KeyColumn], rows: str) -> KeyTotals | None:
        """The totals of a key in a FROM clause, if there is a quicker way to them than grouping by it."""
        return None

    def exact(self, ref: ColumnRef) -> str:
        """The column in a form whose distinct values the engine keeps apart."""
        if ref.column.kind == "nested":
            raise DataError(f"The column {ref.column.name!r} holds lists or records. Give a path to one plain value.")
        if ref.column.kind in ("float32", "bits"):  # Some drivers would round the one, and give bytes for the other.
            return self.dialect.cast(ref.sql, "DOUBLE")
        return (
            self.dialect.exact_text.format(ref.sql)
            if ref.column.kind == "text"
            else self.dialect.own_key.format(ref.sql)
        )
