"""Open the files of a source as one table."""

import errno
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache

from pipeline_eval.counts.values import column_key
from pipeline_eval.engines.base import ColumnRequest
from pipeline_eval.engines.embedded.files.group import FileGroup, union
from pipeline_eval.engines.embedded.files.locate import File, locate
from pipeline_eval.engines.embedded.files.quotes import refuse_swallowed_rows
from pipeline_eval.engines.embedded.files.staging import plain
from pipeline_eval.engines.embedded.session import Session
from pipeline_eval.engines.embedded.snapshot import Snapshot
from pipeline_eval.errors import SourceError
from pipeline_eval.query.request import Source
from pipeline_eval.query.table import Table


class Files:
    def __init__(self, session: Session, snapshot: Snapshot) -> None:
        self._session, self._snapshot = session, snapshot
        self._in_place: list[tuple[str, Source, list[File], ColumnRequest]] = []
        self._tables: dict[Source, Table] = {}
        self._quotes_checked: set[Source] = set()
        self.parts: dict[Source, dict[FileGroup, list[File]]] = {}

    def open(self, source: Source, wanted: ColumnRequest) -> Table:
        if source not in self._tables:  # Standard input can be read only once.
            self._tables[source] = self._open(source, wanted)
        return self._tables[source]

    def _open(self, source: Source, wanted: ColumnRequest) -> Table:
        name = self._session.new_name()
        with self._os_errors(source):
            files = locate(source)
            if source.path != "-":
                self._snapshot.watch_files({file.label: file.path for file in files})
            files = [plain(file, self._session.scratch) for file in files]
            table = self._define(name, source, files, wanted, tidy=False)
        if any(file.format == "csv" for file in files):
            self._in_place.append((name, source, files, wanted))
        return table

    def check_quotes(self, source: Source) -> None:
        """Look for rows that a quote has swallowed. There is no need where Polars has proven each line a row."""
        if source in self._quotes_checked:
            return
        self._quotes_checked.add(source)
        for part, files in self.parts[source].items():
            for file in files:
                if file.quoted_text:
                    with self._os_errors(source):
                        refuse_swallowed_rows(file.quoted_text, file.label, part.separator, part.width)

    def tidy_up(self) -> bool:
        """Read tidy copies from now on, since DuckDB refused a CSV file. False if that is done already."""
        untidy, self._in_place = self._in_place, []
        for name, source, files, wanted in untidy:
            with self._os_errors(source):
                self._define(name, source, files, wanted, tidy=True)
        return bool(untidy)

    @contextmanager
    def _os_errors(self, source: Source) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise SourceError(
                    f"A working copy of {source} does not fit in {self._session.scratch.parent}: {error.strerror}."
                    " Free some space, or set TMPDIR to another folder."
                ) from error
            raise SourceError(f"{error.filename or source} could not be read: {error.strerror}.") from error

    def _define(self, name: str, source: Source, files: list[File], wanted: ColumnRequest, *, tidy: bool) -> Table:
        parts = self.parts[source] = {}
        partitioned = cache(FileGroup.partitioned)
        for read, file in self._parts(source, files, wanted, tidy=tidy):
            part = read.refusing_garbled() if file.guessed_1252 else read
            parts.setdefault(partitioned(part, file.partitions), []).append(file)
        delimited = all(part.separator for part in parts)
        query, columns = union(parts, wanted, only_rows=not delimited)
        typed = {column_key(column.name) for part in parts for column in part.columns if column.kind != "text"}
        mixed = any(column.kind == "text" and column_key(column.name) in typed for column in columns)
        self._session.view(query, name)
        return Table(
            name,
            columns,
            files[0].label if len(files) == 1 else str(source),
            textual=mixed or any(part.textual or part.partitions for part in parts),
            delimited=delimited,
            decimal_comma=any(part.separator == ";" for part in parts),
            several_separators=len({part.separator == ";" for part in parts}) > 1,
            partitions=tuple(key for part in parts for key in part.partitions),
            needed=tuple(wanted.names),
        )

    def _parts(
        self, source: Source, files: Sequence[File], wanted: ColumnRequest, *, tidy: bool
    ) -> Iterator[tuple[FileGroup, File]]:
        """Each format's reader is imported when a file needs it."""
        session = self._session
        for kind in dict.fromkeys(file.format for file in files):
            alike = [file for file in files if file.format == kind]
            if kind == "csv":
                from pipeline_eval.engines.embedded.files.delimited import open_delimited

                yield from open_delimited(alike, wanted.names, source.encoding, session.scratch, tidy=tidy)
            elif kind == "xlsx":
                from pipeline_eval.engines.embedded.files.workbook import open_workbook

                yield from (open_workbook(file, wanted.names, source.sheet, session.scratch) for file in alike)
            elif kind == "json":
                from pipeline_eval.engines.embedded.files.json_rows import open_records

                yield from open_records(session, alike, wanted, source.encoding)
            else:
                from pipeline_eval.engines.embedded.files.columnar import open_arrow, open_parquet

                yield from (
                    open_parquet(session, alike) if kind == "parquet" else (open_arrow(session, file) for file in alike)
                )
