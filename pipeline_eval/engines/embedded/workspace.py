"""Hold what one gate creates in embedded DuckDB: its views, its working copies and the versions of its files."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import cached_property
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb

from pipeline_eval.engines.base import Row, SessionOptions
from pipeline_eval.engines.embedded.snapshot import Snapshot
from pipeline_eval.engines.embedded.undefined import strict_macros
from pipeline_eval.engines.statements import logged
from pipeline_eval.query.dialects import DUCKDB
from pipeline_eval.query.table import Column, Table, kind_of


class ArrowStream:
    """Shows DuckDB only a frame's Arrow stream, which it reads without importing the frame's library again."""

    def __init__(self, data: Callable[[], Any]) -> None:
        self._data = data  # Called for each scan.

    def __arrow_c_stream__(self, requested_schema: object = None) -> Any:
        return self._data().__arrow_c_stream__()


def temporary_folder(cleanup: ExitStack) -> Path:
    return Path(cleanup.enter_context(TemporaryDirectory(prefix="pipeline-eval-", ignore_cleanup_errors=True)))


class Workspace:
    """One gate's private connection to embedded DuckDB, with a scratch folder that goes away with it."""

    def __init__(self, database: duckdb.DuckDBPyConnection, options: SessionOptions, setup: list[str]) -> None:
        self.options, self.setup = options, setup
        self.snapshot = Snapshot()
        self.connection = database.cursor()
        self._cleanup = ExitStack()
        self._numbers = count(1)
        self.connection.execute("SET enable_progress_bar = false")
        if options.has_user_sql or len(options.sources) > 1:
            self.run(f"SET SESSION TimeZone = {DUCKDB.literal(str(options.zone))}")
            self.connection.execute(f"SET file_search_path = {DUCKDB.literal(str(options.source.folder.absolute()))}")
        if options.computing_sql:
            self.run("SET ieee_floating_point_ops = false")
            for statement in strict_macros(options.computing_sql).values():
                self.run(statement)

    @cached_property
    def scratch(self) -> Path:
        return temporary_folder(self._cleanup)

    def run(self, statement: str) -> None:
        """Run a statement that later queries rely on."""
        self.fetch_all(statement)
        self.setup.append(statement)

    def fetch_all(self, sql: str) -> list[Row]:
        """The answer to a query, or DuckDB's error as it is."""
        with logged(sql, self.options.sender):
            return self.connection.execute(sql).fetchall()

    def new_name(self) -> str:
        return f"pe_table_{next(self._numbers)}"

    def create_view(self, name: str, query: str) -> None:
        self.run(f"CREATE OR REPLACE TEMP VIEW {DUCKDB.identifier(name)} AS {query}")

    def register(self, data: object) -> str:
        """Make Arrow data or a lazy frame a table, without copying it."""
        name = self.new_name()
        self.connection.register(name, data)
        return name

    def describe(self, sql: str, label: str) -> Table:
        relation = self.connection.sql(f"SELECT * FROM {sql}")
        types = zip(relation.columns, relation.types, strict=True)
        return Table(sql, [Column(name, kind_of(str(kind))) for name, kind in types], label)

    def columns(self, sql: str, names: Iterable[str]) -> tuple[Column, ...]:
        """A table's columns under the names that the data has. DuckDB renames those that differ only in letter case."""
        stored = self.describe(sql, sql).columns
        return tuple(Column(name, column.kind, column.name) for name, column in zip(names, stored, strict=True))

    def close(self) -> None:
        with self._cleanup:
            self.connection.close()
