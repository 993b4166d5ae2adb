"""The database under a history: its format, the making of its tables, and its reads and writes."""

import logging
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from sqlalchemy import Connection, Executable, Index, Table, inspect, select
from sqlalchemy.exc import DBAPIError

from pipeline_eval.errors import DataError
from pipeline_eval.history.rows import TableRow
from pipeline_eval.history.tables import FORMAT, FORMATS, INDEXED, INDEXES, METADATA, NEW_IN_FORMAT_2, RUNS
from pipeline_eval.history.warehouses import WAREHOUSES, creation, inserts

_BATCH = 5000
_log = logging.getLogger(__name__)


class Database:
    """A connection to a history of any format up to FORMAT. Only a write changes its format."""

    def __init__(self, connection: Connection, label: str) -> None:
        self._connection, self.label = connection, label
        self._name = connection.dialect.name
        self.indexed = self._name in INDEXED
        formats = self._stored_formats()
        self._format, self.began_in_format_1 = max(formats, default=0), 1 in formats
        if self._format > FORMAT:
            raise DataError(
                f"The history {label} has format {self._format}, from a newer release. Upgrade pipeline-eval."
            )

    def has(self, table: Table) -> bool:
        return self._format >= (2 if table in NEW_IN_FORMAT_2 else 1)

    def read(self, query: Executable) -> list[Any]:
        """The query's rows as mappings. A history without tables has none."""
        return list(self._connection.execute(query).mappings()) if self._format else []

    def write(self, rows: Iterable[tuple[Table, TableRow]]) -> None:
        """Add rows in few statements and, except on a warehouse, in one transaction.

        Rows of RUNS go in last, so that even without transactions a run is never seen without its details.
        """
        waiting: dict[Table, list[TableRow]] = {}
        for table, row in rows:
            if self.has(table):
                waiting.setdefault(table, []).append(row)
                if len(waiting[table]) == _BATCH and table is not RUNS:
                    self._insert(table, waiting.pop(table))
        for table in sorted(waiting, key=lambda table: table is RUNS):
            self._insert(table, waiting[table])
        self._connection.commit()

    def upgrade(self) -> None:
        """Bring the history to FORMAT. An account that may not make tables goes on in the format that is there."""
        try:
            if self._format < FORMAT:
                self._make_missing()
        except DBAPIError:
            if not self._format:
                raise
            self._connection.rollback()
            _log.info("The history %s stays in format %s, since no table could be made.", self.label, self._format)

    def _insert(self, table: Table, rows: list[TableRow]) -> None:
        if self._name not in WAREHOUSES:
            self._connection.execute(table.insert(), rows)
            return
        for statement in inserts(self._name, table, rows):
            # Redshift ends one of two transactions that each read or lock a table which the other writes.
            self._connection.commit()
            self._connection.execute(statement)

    def _create(self, part: Table | Index) -> None:
        if self._name in WAREHOUSES and isinstance(part, Table):
            self._connection.execute(creation(part))
        else:
            part.create(self._connection, checkfirst=True)

    def _stored_formats(self) -> set[int]:
        """Each format that the history has had. There is none until its tables are all made."""
        exists = inspect(self._connection).has_table(FORMATS.name)
        return set(self._connection.scalars(select(FORMATS.c.version))) if exists else set()

    def _make_missing(self) -> None:
        """A format only adds to the one before. Its number goes in last, so the next run finishes what is left."""
        parts: list[Table | Index] = [*METADATA.sorted_tables, *(INDEXES if self.indexed else ())]
        for part in parts:
            self._ensure(partial(self._create, part))
        number = FORMATS.insert().values(version=FORMAT)
        self._ensure(lambda: FORMAT in self._stored_formats() or self._connection.execute(number))
        self._format = FORMAT

    def _ensure(self, step: Callable[[], object]) -> None:
        """Take a step that looks before it acts. If another run acts in between, a second look shows that."""
        try:
            step()
        except DBAPIError:
            self._connection.rollback()
            step()
        self._connection.commit()
