"""Open sources and run queries in embedded DuckDB."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from threading import Timer
from typing import Any

import duckdb

from pipeline_eval.counts.values import column_key
from pipeline_eval.engines.base import BATCH, ColumnRef, ColumnRequest, Row, SourceRepaired
from pipeline_eval.engines.causes import is_about_a_value
from pipeline_eval.engines.embedded.database import database_for_frames, keep_to_share, new_database
from pipeline_eval.engines.embedded.duckdb_base import DuckDBEngine
from pipeline_eval.engines.embedded.files.pairing import Pairing
from pipeline_eval.engines.embedded.files.view import READER_ERRORS, FileView
from pipeline_eval.engines.embedded.frames import open_frame
from pipeline_eval.engines.embedded.preaggregate import preaggregate
from pipeline_eval.engines.embedded.text_columns.zones import Conversion
from pipeline_eval.engines.embedded.workspace import Workspace, temporary_folder
from pipeline_eval.engines.errors import failure, retry
from pipeline_eval.engines.libraries import packages_of
from pipeline_eval.engines.statements import logged
from pipeline_eval.errors import DataError
from pipeline_eval.query.dialects import DUCKDB
from pipeline_eval.query.request import LINE, Source
from pipeline_eval.query.table import Table

_OF_THE_SQL = duckdb.BinderException, duckdb.CatalogException, duckdb.ParserException


class Embedded(DuckDBEngine):
    """The engine for files, lakes, frames and DuckDB's database files, which runs in this process."""

    looks_cheaply = True

    def connect(self) -> None:
        self._has_own_database = len(self.sources) > 1 or self.sources[0].frame is None
        if not self._has_own_database:
            self._database = database_for_frames(os.getpid())
        else:
            self._database = self.on_close.enter_context(new_database(temporary_folder(self.on_close) / "spill"))

    def prepare_session(self) -> None:
        self._workspace = Workspace(self._database, self.options, self.setup)
        self._attached = False
        self.on_session_end.callback(self._workspace.close)
        # A count that starts over opens its sources again, and some input can be read only once.
        self._views: dict[tuple[Source, str], FileView] = {}
        self._tables: dict[Source, Table] = {}
        self._pairing = Pairing(self, self._workspace)
        self._lakes: dict[Source, Source] = {}
        self._filtered: dict[str, Table] = {}  # Typing a table for `where` scans it.
        self._macros: set[str] = set()

    def open(self, source: Source, needs: ColumnRequest) -> Table:
        if source.is_lake:
            return self._open_lake(source, needs)
        with self._errors():
            table = self._open_files(source, needs) if source.path else self._open_table(source, needs)
            return self._for_filter(table, source, needs.where) if needs.where else table

    def make_room(self, columns: int) -> None:
        if self._has_own_database:
            keep_to_share(self._database, columns)

    def _open_lake(self, source: Source, needs: ColumnRequest) -> Table:
        from pipeline_eval.engines.embedded.lakes.scan import as_local_source

        if source not in self._lakes:
            self._lakes[source] = retry(lambda: as_local_source(source, needs, self._workspace))
        return replace(self.open(self._lakes[source], needs), label=str(source))

    def _open_files(self, source: Source, needs: ColumnRequest) -> Table:
        if source.paired:
            required = [name for name in needs.required if column_key(name) != LINE]
            needs = needs._replace(required=required, optional=[*needs.optional, LINE])
        view = self._view_of(source, str(source.path), needs)
        view.check_pages(needs)
        if needs.may_preaggregate and (grouped := preaggregate(self._workspace, view.table, needs, view.groups)):
            return grouped
        view.check_quotes()
        return self._pairing.table(view) if source.paired else view.table

    def _view_of(self, source: Source, path: str, needs: ColumnRequest) -> FileView:
        if (source, path) not in self._views:
            self._views[source, path] = FileView(self._workspace, replace(source, query=None, path=path), needs)
        return self._views[source, path]

    def _open_table(self, source: Source, needs: ColumnRequest) -> Table:
        """A frame, a `table` or a `query`."""
        if source not in self._tables and source.frame is not None:
            self._tables[source] = open_frame(self._workspace, source.frame, needs)
        elif source not in self._tables:
            self._tables[source] = self._open_sql(source, needs)
        table = self._tables[source]
        if needs.may_preaggregate and table.rows is None and "polars" in packages_of(source.frame):
            return preaggregate(self._workspace, table, needs, source.frame) or table
        return table

    def _open_sql(self, source: Source, needs: ColumnRequest) -> Table:
        from pipeline_eval.engines.embedded.user_sql.named_files import watch_files_in
        from pipeline_eval.engines.embedded.user_sql.query import open_query

        if source.url and not self._attached:
            retry(lambda: self._attach(source))
        if source.query:
            return open_query(self, self._workspace, source, needs, self._view_of)
        watch_files_in(f"FROM {source.table}", self._workspace)
        return self._workspace.describe(str(source.table), str(source))

    def _attach(self, source: Source) -> None:
        path, workspace = source.existing_database_file(), self._workspace
        workspace.snapshot.watch_files({str(path): path})
        with self._errors():
            workspace.run(f"SET TimeZone = {DUCKDB.literal(str(self.options.zone))}")
            workspace.run(f"ATTACH {DUCKDB.literal(str(path))} (TYPE duckdb, READ_ONLY)")
            (name,) = self.fetch_one("SELECT database_name FROM duckdb_databases() WHERE readonly")
            self.on_session_end.callback(self._database.execute, f"DETACH {DUCKDB.identifier(name)}")
            workspace.run(f"USE {DUCKDB.identifier(name)}")
        self._attached = True

    def _for_filter(self, table: Table, source: Source, where: str) -> Table:
        from pipeline_eval.engines.embedded.user_sql.columns import ColumnTyper
        from pipeline_eval.engines.embedded.user_sql.named_files import watch_files_in

        if table.sql not in self._filtered:
            watch_files_in(where, self._workspace)
            self._filtered[table.sql] = ColumnTyper(self, self._workspace, source, where).for_filter(table)
        return self._filtered[table.sql]

    def filter(self, table: Table, where: str) -> str:
        """The table was opened with NULL for NaN, so only what the filter computes can be NaN."""
        from pipeline_eval.engines.embedded.user_sql.computed_nan import with_computed_nan_as_null

        with self._errors():
            return with_computed_nan_as_null(where, table, self._workspace.fetch_all)

    def type_of(self, ref: ColumnRef) -> Any:
        with self._errors():
            return self._workspace.connection.sql(f"SELECT {ref.sql} FROM {ref.relation}").types[0]

    def in_zone(self, conversion: Conversion, time: str) -> str:
        """The call of a macro, so that the zone's rules are written out only once."""
        if (name := f"pe_{conversion.__name__}") not in self._macros:
            self._workspace.run(f"CREATE TEMP MACRO {name}(pe_given) AS {super().in_zone(conversion, 'pe_given')}")
            self._macros.add(name)
        return f"{name}({time})"

    def fetch(self, sql: str) -> Iterator[Sequence[Row]]:
        with logged(sql, self.options.sender), self._errors():
            try:
                answer = self._workspace.connection.execute(sql)
                while len(batch := answer.fetchmany(BATCH)) == BATCH:
                    yield batch
            except READER_ERRORS:
                if any(view.repair() for view in self._views.values()):
                    raise SourceRepaired from None
                raise
            self._workspace.snapshot.refuse_changes()
            yield batch

    @contextmanager
    def _errors(self) -> Iterator[None]:
        """Enforce the timeout, and put DuckDB's errors in the product's terms."""
        connection, snapshot = self._workspace.connection, self._workspace.snapshot
        timer = Timer(self.options.timeout, connection.interrupt)
        timer.daemon = True
        timer.start()
        try:
            yield
        except duckdb.InterruptException:
            raise self.options.timed_out() from None
        except DataError:
            snapshot.refuse_changes()  # A file that is being written may look broken.
            raise
        except duckdb.Error as error:
            snapshot.refuse_changes()
            if not (isinstance(error, _OF_THE_SQL) or is_about_a_value(str(error))):
                for view in self._views.values():
                    view.blame_pages()
            raise failure(self.options.source, re.sub(r"^[\w ]+ Error: ", "", str(error))) from error
        except RuntimeError as error:
            if isinstance(error.__cause__ or error.__context__, KeyboardInterrupt) or "interrupted" in str(error):
                connection.interrupt()
                raise KeyboardInterrupt from None
            raise
        finally:
            timer.cancel()
