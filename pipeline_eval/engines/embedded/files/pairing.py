"""Number the rows of two files, so that `truth.key: line` pairs them by position."""

from dataclasses import replace

from pipeline_eval.engines.base import Engine
from pipeline_eval.engines.embedded.files.non_rows import is_row
from pipeline_eval.engines.embedded.files.view import FileView
from pipeline_eval.engines.embedded.workspace import Workspace
from pipeline_eval.errors import DataError
from pipeline_eval.query.dialects import DUCKDB
from pipeline_eval.query.request import LINE
from pipeline_eval.query.table import Column, Table


class Pairing:
    """The predictions and the truth, as two files that are opened in turn."""

    def __init__(self, engine: Engine, workspace: Workspace) -> None:
        self._engine, self._workspace = engine, workspace
        self._tables: dict[FileView, Table] = {}

    def table(self, view: FileView) -> Table:
        """The file's table with the column LINE, its own or a new one, once it is known to fit the other file."""
        if view not in self._tables:
            for other in self._tables:
                _refuse_one_sided(other.table, view.table)
            table = view.table if view.table.find(LINE) else _numbered(self._engine, self._workspace, view)
            for first in self._tables.values():
                if first.rows != table.rows:
                    raise DataError(
                        f"`key: {LINE}` pairs rows by position, but {first.label} has {first.rows:,} and {table.label}"
                        f" has {table.rows:,}, with any empty lines between them. Give two files of equal length."
                    )
            self._tables[view] = table
        return self._tables[view]


def _numbered(engine: Engine, workspace: Workspace, view: FileView) -> Table:
    """A file's table with its length, and with each row's position from 1 as the column LINE.

    An empty row keeps its place, unless only empty rows follow it. A repeated header takes none.
    """
    table = view.table
    if sum(map(len, view.groups.values())) > 1:
        raise DataError(
            f"`key: {LINE}` pairs two files by position, and {table.label} is several, whose order is not known. Join"
            " them into one, or give both sides a column of ids as the `key`."
        )
    rows, filled = table.sql, "TRUE"
    if table.delimited:
        fields = (DUCKDB.column(column) for column in table.columns if column.name not in table.partitions)
        filled = f"TRIM(CONCAT({', '.join(fields)})) <> ''"
        rows += f" WHERE NOT {filled} OR {is_row(table)}"
    workspace.run("SET preserve_insertion_order = true")
    query = f"FROM (SELECT *, ROW_NUMBER() OVER () AS {LINE} FROM {rows})"
    (length,) = engine.fetch_one(f"SELECT COALESCE(MAX({LINE}) FILTER ({filled}), 0) {query}")
    workspace.create_view(name := workspace.new_name(), f"SELECT * {query} WHERE {LINE} <= {length}")
    return replace(table, sql=name, columns=[*table.columns, Column(LINE, "number")], delimited=False, rows=length)


def _refuse_one_sided(first: Table, second: Table) -> None:
    """A column of that name in only one of the files may count from 0, or mean something else."""
    if bool(first.find(LINE)) != bool(second.find(LINE)):
        has, lacks = (first, second) if first.find(LINE) else (second, first)
        raise DataError(
            f"{has.label} has a column {LINE!r}, and {lacks.label} has none. Add it there to join on it, or rename it"
            " to pair the rows by position."
        )
