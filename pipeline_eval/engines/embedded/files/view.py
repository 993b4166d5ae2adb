"""Open the files of a source as one view in DuckDB, and repair those that its strict reader refuses."""

import errno
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cache

import duckdb

from pipeline_eval.counts.values import column_key
from pipeline_eval.engines.base import ColumnRequest
from pipeline_eval.engines.embedded.files.columnar import open_arrow, open_parquet
from pipeline_eval.engines.embedded.files.damage import has_checksums, refuse_damage
from pipeline_eval.engines.embedded.files.group import FileGroup, GroupedFiles
from pipeline_eval.engines.embedded.files.locate import File, locate
from pipeline_eval.engines.embedded.files.quotes import may_end_in_quotes, refuse_swallowed_rows
from pipeline_eval.engines.embedded.files.union import union
from pipeline_eval.engines.embedded.files.unpacking import uncompressed
from pipeline_eval.engines.embedded.workspace import Workspace
from pipeline_eval.errors import DataError, SourceError
from pipeline_eval.query.request import Source
from pipeline_eval.query.table import Table

# What DuckDB raises for a row of CSV that it cannot read, and also for some mistakes in SQL.
READER_ERRORS = duckdb.InvalidInputException, duckdb.NotImplementedException


class FileView:
    """The files of one source as a view, which `table` describes."""

    def __init__(self, workspace: Workspace, source: Source, needs: ColumnRequest) -> None:
        self._workspace, self._source, self._needs = workspace, source, needs
        self._name = workspace.new_name()
        with self._os_errors():
            files = locate(source)
            if source.path != "-":
                workspace.snapshot.watch_files({file.label: file.path for file in files})
            self._files = [uncompressed(file, workspace.scratch) for file in files]
            self.table = self._define()
        self._repairable = any(file.format == "csv" for file in self._files)
        self._quotes_checked = False
        self._verified: set[str] = set()  # The keys of columns.

    def check_pages(self, needs: ColumnRequest) -> None:
        """Verify the checksums of the needed columns, in those Parquet files that have any."""
        named = needs._replace(required=(), paths=(), optional=needs.names)
        columns = self.table.columns
        keys = {column_key(columns[at].name) for at in named.positions_in(columns, self.table.label)} - self._verified
        self._verified |= keys
        with self._os_errors():
            for file in self._files:
                if keys and file.format == "parquet" and has_checksums(file):
                    refuse_damage(file, keys, needs.window)

    def blame_pages(self) -> None:
        """After an engine has failed, name the Parquet file whose damage is the cause, if there is one."""
        for file in self._files:
            if file.format == "parquet":
                refuse_damage(file, self._verified, self._needs.window)

    def check_quotes(self) -> None:
        """Look for rows that a quote has swallowed. There is no need where Polars has proven each line a row."""
        if self._quotes_checked:
            return
        self._quotes_checked = True
        with self._os_errors():
            read = (file for files in self.groups.values() for file in files)
            if unclosed := {file.label for file in read if file.in_one_thread and may_end_in_quotes(file.path)}:
                self._define(to_tidy=unclosed)
            for group, files in self.groups.items():
                for file in files:
                    if file.quoted_text:
                        refuse_swallowed_rows(file.quoted_text, file.label, group.separator, group.width)

    def repair(self) -> bool:
        """Read tidy copies from now on, if the strict reader refuses a CSV file. True if that changes the view.

        A scan without any of the user's SQL tells, in a small part of the time that the copies would take.
        """
        if not self._repairable:
            return False
        self._repairable = False
        try:
            self._workspace.fetch_all(f"SELECT COUNT(COLUMNS(*)) FROM {self._name}")
        except READER_ERRORS:
            with self._os_errors():
                self._define(to_tidy={file.label for file in self._files})
            return True
        return False

    def _define(self, to_tidy: Collection[str] = ()) -> Table:
        groups: GroupedFiles = {}
        partitioned = cache(FileGroup.partitioned)
        for reader, file in self._readers(to_tidy):
            group = reader.refusing_garbled() if file.guessed_1252 else reader
            groups.setdefault(partitioned(group, file.partitions), []).append(file)
        self.groups = groups
        delimited = all(group.separator for group in groups)
        query, columns = union(groups, self._needs, only_rows=not delimited)
        typed = {column_key(column.name) for group in groups for column in group.columns if column.kind != "text"}
        mixed = any(column.kind == "text" and column_key(column.name) in typed for column in columns)
        self._workspace.create_view(self._name, query)
        return Table(
            self._name,
            columns,
            self._files[0].label if len(self._files) == 1 else str(self._source),
            textual=mixed or any(group.textual or group.partitions for group in groups),
            delimited=delimited,
            decimal_comma=any(group.separator == ";" for group in groups),
            several_separators=len({group.separator == ";" for group in groups}) > 1,
            partitions=tuple(key for group in groups for key in group.partitions),
            needed=tuple(self._needs.names),
            by_column=all(file.format == "parquet" for file in self._files),
        )

    def _readers(self, to_tidy: Collection[str]) -> Iterator[tuple[FileGroup, File]]:
        """How to read each file, and the file or copy to read. Text readers are imported only if they are needed."""
        workspace, names = self._workspace, self._needs.names
        for kind in dict.fromkeys(file.format for file in self._files):
            files = [file for file in self._files if file.format == kind]
            if self._source.format == "matrix":
                from pipeline_eval.engines.embedded.files.matrix import open_matrix

                yield from (open_matrix(file, self._source.sheet, workspace.scratch) for file in files)
            elif self._source.columns and kind not in ("csv", "xlsx"):
                raise DataError(f"{files[0].label} names its own columns, as {kind} does. Leave `columns` out.")
            elif kind == "csv":
                from pipeline_eval.engines.embedded.files.delimited import open_delimited

                yield from open_delimited(files, names, workspace.scratch, to_tidy)
            elif kind == "xlsx":
                from pipeline_eval.engines.embedded.files.workbook import open_workbook

                yield from (open_workbook(file, names, self._source.sheet, workspace.scratch) for file in files)
            elif kind == "json":
                from pipeline_eval.engines.embedded.files.json_rows import open_json

                yield from open_json(workspace, files, self._needs)
            elif kind == "parquet":
                yield from open_parquet(workspace, files)
            else:
                yield from (open_arrow(workspace, file) for file in files)

    @contextmanager
    def _os_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise SourceError(
                    f"A working copy of {self._source} does not fit in {self._workspace.scratch.parent}:"
                    f" {error.strerror}. Free some space, or set TMPDIR to another folder."
                ) from error
            raise SourceError(f"{error.filename or self._source} could not be read: {error.strerror}.") from error
