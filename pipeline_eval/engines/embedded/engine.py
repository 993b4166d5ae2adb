"""Embedded DuckDB: the engine for files, lakes, frames and DuckDB's own files."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import tzinfo
from threading import Timer
from time import monotonic
from typing import TypeVar

import duckdb

from pipeline_eval.counts.values import column_key
from pipeline_eval.engines.base import BATCH, ColumnRef, ColumnRequest, ParsedColumn, Row
from pipeline_eval.engines.embedded.files.opener import Files
from pipeline_eval.engines.embedded.files.repays import repays_polars
from pipeline_eval.engines.embedded.frames import Held, open_frame
from pipeline_eval.engines.embedded.keys import DuckDBKeys
from pipeline_eval.engines.embedded.session import Session
from pipeline_eval.engines.embedded.snapshot import Snapshot
from pipeline_eval.engines.embedded.text_columns import spellings
from pipeline_eval.engines.errors import failure, retry
from pipeline_eval.engines.registry import database_file, packages_of
from pipeline_eval.errors import DataError, SourceError
from pipeline_eval.query.dialects import DUCKDB
from pipeline_eval.query.request import Request, Source
from pipeline_eval.query.scan import render
from pipeline_eval.query.table import REPEATS, Table
from pipeline_eval.query.window import Window

T = TypeVar("T")


class ReadsText(DuckDBKeys):
    """DuckDB reads numbers, times and keys from text."""

    def number(self, place: ColumnRef) -> ParsedColumn:
        return spellings.number(self, place) if place.column.kind == "text" else super().number(place)

    def moment(self, place: ColumnRef) -> ParsedColumn:
        return spellings.moment(self, place) if place.column.kind == "text" else super().moment(place)

    def in_zone(self, conversion: Callable[[str, tzinfo], str], time: str) -> str:
        """One of the conversions of `zones`, applied to a time that is computed only once."""
        return f"LIST_TRANSFORM([{time}], lambda pe_time: {conversion('pe_time', self.request.window.zone)})[1]"


class Embedded(ReadsText):
    dialect = DUCKDB
    glimpses_freely = True

    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self.session = Session(request, self.setup)
        self.snapshot = Snapshot()
        self.files = Files(self.session, self.snapshot)
        self._queries: dict[Source, Table] = {}
        self._filtered: dict[str, Table] = {}  # Typing a table for `where` scans it.
        self._lakes: dict[Source, Source] = {}
        self._macros: set[str] = set()
        self._attached = False

    def open(self, source: Source, wanted: ColumnRequest) -> Table:
        if source.path and ("://" in source.path or source.format in ("delta", "iceberg")):
            return self._open_lake(source, wanted)
        with self._errors():
            if source.frame is not None:
                table = open_frame(self.session, source, wanted)
            elif source.path is not None:
                table = self.files.open(source, wanted)
            else:
                table = self._open_sql(source, wanted)
            if wanted.condensed:
                table = self._condensed(table, source, wanted) or table
            if source.path and not table.condensed:
                self.files.check_quotes(source)
            return self._for_filter(table, source, wanted.where) if wanted.where else table

    def filter(self, table: Table, where: str) -> str:
        """The table was opened with NULL for NaN."""
        return where

    def _for_filter(self, table: Table, source: Source, where: str) -> Table:
        from pipeline_eval.engines.embedded.files.named import watch_files_in
        from pipeline_eval.engines.embedded.user_sql.columns import for_filter

        if table.sql not in self._filtered:
            watch_files_in(where, self.session, self.snapshot)
            self._filtered[table.sql] = for_filter(self, table, source, where)
        return self._filtered[table.sql]

    def in_zone(self, conversion: Callable[[str, tzinfo], str], time: str) -> str:
        """By a macro, so that the zone's rules are written out only once."""
        if (name := f"pe_{conversion.__name__}") not in self._macros:
            self.session.run(f"CREATE TEMP MACRO {name}(pe_given) AS {super().in_zone(conversion, 'pe_given')}")
            self._macros.add(name)
        return f"{name}({time})"

    def _condensed(self, table: Table, source: Source, wanted: ColumnRequest) -> Table | None:
        """The table with alike rows as one, if Polars is the quicker to read it."""
        columns = [table.columns[at] for at in wanted.among(table.columns, table.label)]
        names = [column.stored_as or column.name for column in columns]
        if REPEATS in map(column_key, names):
            return None
        if source.path and repays_polars(parts := self.files.parts[source], columns):
            from pipeline_eval.engines.embedded.files.pieces import csv_pieces

            pieces = csv_pieces(parts, columns)
        elif "polars" in packages_of(source.frame) and table.rows is None:
            from pipeline_eval.engines.embedded.preaggregate import lazy_pieces

            pieces = lazy_pieces(source.frame, {c.name: name for c, name in zip(columns, names, strict=True)})
        else:
            return None
        from pipeline_eval.engines.embedded.preaggregate import condense

        with closing(pieces):  # Or an error would leave Polars reading on.
            if (groups := condense(self._in_time(pieces))) is None:
                return None
        name = self.session.register(Held(groups))
        self.setup.append(render("condensed", name=name, table=table.sql, columns=map(DUCKDB.identifier, names)))
        return replace(table, sql=name, rows=len(groups), condensed=True)

    def _in_time(self, steps: Iterator[T]) -> Iterator[T]:
        deadline = monotonic() + self.request.timeout
        for step in steps:
            if monotonic() > deadline:
                raise self.timed_out()
            yield step

    def _open_lake(self, source: Source, wanted: ColumnRequest) -> Table:
        from pipeline_eval.engines.embedded.lakes import within_reach

        if source not in self._lakes:
            window = self.request.window if source is self.request.source else Window()
            mirror = self.session.scratch / self.session.new_name()
            self._lakes[source] = within_reach(source, wanted, window, mirror, self.snapshot)
        return replace(self.open(self._lakes[source], wanted), label=str(source))

    def _open_sql(self, source: Source, wanted: ColumnRequest) -> Table:
        if source.url and not self._attached:
            retry(lambda: self._attach(source))
        if source not in self._queries:
            from pipeline_eval.engines.embedded.user_sql.query import open_query, open_table

            self._queries[source] = open_query(self, source, wanted) if source.query else open_table(self, source)
        return self._queries[source]

    def _attach(self, source: Source) -> None:
        if not (path := database_file(source)).is_file():
            raise SourceError(f"There is no file {path}. Check the path.")
        self.snapshot.watch_files({str(path): path})
        with self._errors():
            self.session.run(f"SET TimeZone = {DUCKDB.literal(str(self.request.window.zone))}")
            self.session.run(f"ATTACH {DUCKDB.literal(str(path))} (TYPE duckdb, READ_ONLY)")
            (name,) = self.one("SELECT database_name FROM duckdb_databases() WHERE readonly")
            self.session.run(f"USE {DUCKDB.identifier(name)}")
        self._attached = True

    def fetch(self, sql: str) -> Iterator[Sequence[Row]]:
        with self._errors():
            try:
                answer = self.session.connection.execute(sql)
                batch = answer.fetchmany(BATCH)
            except (duckdb.InvalidInputException, duckdb.NotImplementedException) as error:
                if "CSV" not in str(error) or not self.files.tidy_up():
                    raise
                answer = self.session.connection.execute(sql)
                batch = answer.fetchmany(BATCH)
            while len(batch) == BATCH:
                yield batch
                batch = answer.fetchmany(BATCH)
            self.snapshot.refuse_changes()
            yield batch

    def close(self) -> None:
        self.session.close()

    @contextmanager
    def _errors(self) -> Iterator[None]:
        """Enforce the timeout, and put DuckDB's errors in the product's terms."""
        timer = Timer(self.request.timeout, self.session.connection.interrupt)
        timer.daemon = True
        timer.start()
        try:
            yield
        except duckdb.InterruptException:
            raise self.timed_out() from None
        except DataError:
            self.snapshot.refuse_changes()  # A file that is being written may look broken.
            raise
        except duckdb.Error as error:
            self.snapshot.refuse_changes()
            raise failure(self.request.source, re.sub(r"^[\w ]+ Error: ", "", str(error))) from error
        except RuntimeError as error:
            if isinstance(error.__cause__ or error.__context__, KeyboardInterrupt) or "interrupted" in str(error):
                self.session.connection.interrupt()
                raise KeyboardInterrupt from None
            raise
        finally:
            timer.cancel()
