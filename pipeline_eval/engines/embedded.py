"""Embedded DuckDB: the engine for files, lakes, frames and DuckDB's own files."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import tzinfo
from functools import partial
from threading import Timer
from time import monotonic
from typing import TypeVar

import duckdb

from pipeline_eval.counts.values import fold
from pipeline_eval.engines import spellings, user_columns
from pipeline_eval.engines.base import BATCH, Place, Reading, Row, Wanted
from pipeline_eval.engines.duckdb_keys import DuckDBKeys
from pipeline_eval.engines.files.named import files_named_in, reader_calls
from pipeline_eval.engines.files.opener import Files
from pipeline_eval.engines.files.repays import repays_polars
from pipeline_eval.engines.frames import Held, open_frame
from pipeline_eval.engines.homes import database_file, packages_of
from pipeline_eval.engines.reach import failure, patiently
from pipeline_eval.engines.session import Session
from pipeline_eval.engines.snapshot import Snapshot, Versions, local_version
from pipeline_eval.errors import DataError, SourceError
from pipeline_eval.query.dialects import DUCKDB
from pipeline_eval.query.request import Request, Source
from pipeline_eval.query.scan import render
from pipeline_eval.query.table import REPEATS, Table, mentions
from pipeline_eval.query.variables import with_values
from pipeline_eval.query.window import Window

T = TypeVar("T")


class ReadsText(DuckDBKeys):
    """DuckDB reads numbers, times and keys from text."""

    def number(self, place: Place) -> Reading:
        return spellings.number(self, place) if place.column.kind == "text" else super().number(place)

    def moment(self, place: Place) -> Reading:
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
        self._snapshot = Snapshot()
        self._files = Files(self.session, self._snapshot)
        self._queries: dict[Source, Table] = {}
        self._filtered: dict[str, Table] = {}  # Typing a table for `where` scans it.
        self._lakes: dict[Source, Source] = {}
        self._macros: set[str] = set()
        self._attached = False

    def open(self, source: Source, wanted: Wanted) -> Table:
        if source.path and ("://" in source.path or source.format in ("delta", "iceberg")):
            return self._open_lake(source, wanted)
        with self._errors():
            if source.frame is not None:
                table = open_frame(self.session, source, wanted)
            elif source.path is not None:
                table = self._files.open(source, wanted)
            else:
                table = self._open_sql(source, wanted)
            if wanted.condensed:
                table = self._condensed(table, source, wanted) or table
            if source.path and not table.condensed:
                self._files.check_quotes(source)
            if not wanted.where:
                return table
            if table.sql not in self._filtered:
                self._watch_files_in(wanted.where)
                self._filtered[table.sql] = user_columns.for_filter(self, table, source, wanted.where)
            return self._filtered[table.sql]

    def in_zone(self, conversion: Callable[[str, tzinfo], str], time: str) -> str:
        """By a macro, so that the zone's rules are written out only once."""
        if (name := f"pe_{conversion.__name__}") not in self._macros:
            self.session.run(f"CREATE TEMP MACRO {name}(pe_given) AS {super().in_zone(conversion, 'pe_given')}")
            self._macros.add(name)
        return f"{name}({time})"

    def _condensed(self, table: Table, source: Source, wanted: Wanted) -> Table | None:
        """The table with alike rows as one, if Polars is the quicker to read it."""
        columns = [table.columns[at] for at in wanted.among(table.columns, table.label)]
        names = [column.stored_as or column.name for column in columns]
        if REPEATS in map(fold, names):
            return None
        if source.path and repays_polars(parts := self._files.parts[source], columns):
            from pipeline_eval.engines.files.pieces import csv_pieces

            pieces = csv_pieces(parts, columns)
        elif "polars" in packages_of(source.frame) and table.rows is None:
            from pipeline_eval.engines.condense import lazy_pieces

            pieces = lazy_pieces(source.frame, {c.name: name for c, name in zip(columns, names, strict=True)})
        else:
            return None
        from pipeline_eval.engines.condense import condense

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

    def _open_lake(self, source: Source, wanted: Wanted) -> Table:
        from pipeline_eval.engines.lakes import within_reach

        if source not in self._lakes:
            window = self.request.window if source is self.request.source else Window()
            mirror = self.session.scratch / self.session.new_name()
            self._lakes[source] = within_reach(source, wanted, window, mirror, self._snapshot)
        return replace(self.open(self._lakes[source], wanted), label=str(source))

    def _open_sql(self, source: Source, wanted: Wanted) -> Table:
        if source.url and not self._attached:
            patiently(lambda: self._attach(source))
        if source.query is None:
            return self.session.describe(str(source.table), str(source))
        if source not in self._queries:
            self._queries[source] = self._open_query(
                source, with_values(source.query, self.request.vars, DUCKDB), wanted
            )
        return self._queries[source]

    def _open_query(self, source: Source, query: str, wanted: Wanted) -> Table:
        condition = f"EXISTS (SELECT * FROM (\n{query}\n)) AND (\n{wanted.where or 'TRUE'}\n)"
        paths = [path for path, quoted in files_named_in(query).items() if quoted]
        self._watch_files_in(query, opened=paths)
        in_files = Wanted((), [*wanted.names, *_words_in(query)], f"{query}\n{wanted.where or ''}")
        files = [replace(source, query=None, path=path) for path in paths]
        tables = {file: self._files.open(file, in_files) for file in files}
        strings = [c.name for table in tables.values() if not table.textual for c in table.columns if c.kind == "text"]
        # DuckDB looks for a view before it looks for a file, so these go through the product's own readers.
        for file, table in tables.items():
            self._files.check_quotes(file)
            rows = user_columns.for_query(self, table, file, condition, strings)
            self.session.view(f"SELECT * FROM {rows}", str(file.path))
        for start, end, _ in reversed(list(reader_calls(query))):
            query = query[:start] + self._reader_call(query[start:end], source, condition) + query[end:]
        return self.session.describe(f"(\n{query}\n) AS pe_query", "The query")

    def _reader_call(self, call: str, source: Source, condition: str) -> str:
        """What stands for a call of one of DuckDB's readers, so that NaN is missing there too."""
        table = self.session.describe(call, "The query")
        if mentions(condition, "filename") and not table.find("filename"):  # Such a column is not among those of *.
            table = self.session.describe(f"(SELECT *, filename FROM {call})", table.label)
        rows = user_columns.for_query(self, table, source, condition)
        return call if rows == table.sql else rows

    def _watch_files_in(self, sql: str, opened: Sequence[str] = ()) -> None:
        """Watch what DuckDB reads by itself. It expands a glob for each statement, so a new file is a change too."""
        named = [DUCKDB.literal(path) for path in files_named_in(sql) if path not in opened]
        for paths in [*named, *(call.paths for call in reader_calls(sql))]:
            self._snapshot.watch(partial(self._versions, paths))

    def _versions(self, paths: str) -> Versions:
        found = self.session.connection.execute(f"FROM glob({paths}\n)").fetchall()
        return {path: local_version(path) for (path,) in found}

    def _attach(self, source: Source) -> None:
        if not (path := database_file(source)).is_file():
            raise SourceError(f"There is no file {path}. Check the path.")
        self._snapshot.watch_files({str(path): path})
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
                if "CSV" not in str(error) or not self._files.tidy_up():
                    raise
                answer = self.session.connection.execute(sql)
                batch = answer.fetchmany(BATCH)
            while len(batch) == BATCH:
                yield batch
                batch = answer.fetchmany(BATCH)
            self._snapshot.refuse_changes()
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
            self._snapshot.refuse_changes()  # A file that is being written may look broken.
            raise
        except duckdb.Error as error:
            self._snapshot.refuse_changes()
            raise failure(self.request.source, re.sub(r"^[\w ]+ Error: ", "", str(error))) from error
        except RuntimeError as error:
            if isinstance(error.__cause__ or error.__context__, KeyboardInterrupt) or "interrupted" in str(error):
                self.session.connection.interrupt()
                raise KeyboardInterrupt from None
            raise
        finally:
            timer.cancel()


def _words_in(query: str) -> list[str]:
    """What may be column names. Values are left out, or a row that holds them could pass for the header."""
    return re.findall(r"\b[^\W\d]\w*", re.sub(r"'[^']*'", "", query))
