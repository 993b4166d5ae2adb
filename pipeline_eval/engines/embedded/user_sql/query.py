"""Open the user's `query` in embedded DuckDB. The files that it names are read as any source is."""

import re
from collections.abc import Callable
from dataclasses import replace

from pipeline_eval.engines.base import ColumnRequest, Engine
from pipeline_eval.engines.embedded.files.view import FileView
from pipeline_eval.engines.embedded.user_sql.columns import ColumnTyper
from pipeline_eval.engines.embedded.user_sql.named_files import direct_reads, files_named_in, watch_files_in
from pipeline_eval.engines.embedded.workspace import Workspace
from pipeline_eval.query.dialects import DUCKDB
from pipeline_eval.query.request import Source
from pipeline_eval.query.table import Table, mentions
from pipeline_eval.query.variables import with_values

ViewOf = Callable[[Source, str, ColumnRequest], FileView]  # Opens a path with the options of a source.
_LABEL = "The query"


def open_query(engine: Engine, workspace: Workspace, source: Source, needs: ColumnRequest, view_of: ViewOf) -> Table:
    """The query of a source as a table."""
    query = with_values(str(source.query), workspace.options.vars, DUCKDB)
    condition = f"EXISTS (SELECT 1 FROM (\n{query}\n)) AND (\n{needs.where or 'TRUE'}\n)"
    typer = ColumnTyper(engine, workspace, source, condition, in_query=True, shown=needs.shown)
    paths = sorted(files_named_in(query))
    watch_files_in(query, workspace, opened=paths)
    of_files = ColumnRequest((), [*needs.names, *_words_in(query)], f"{query}\n{needs.where or ''}")
    views = {path: view_of(source, path, of_files) for path in paths}
    typed_tables = [view.table for view in views.values() if not view.table.textual]
    strings = [column.name for table in typed_tables for column in table.columns if column.kind == "text"]
    # DuckDB looks for a view before it looks for a file, so these go through the product's readers.
    for path, view in views.items():
        view.check_quotes()
        view.check_pages(of_files)
        workspace.create_view(path, f"SELECT * FROM {replace(typer, strings=strings).for_query(view.table)}")
    for start, end, _ in reversed(direct_reads(query)):
        query = query[:start] + _in_place_of(query[start:end], typer) + query[end:]
    return workspace.describe(f"(\n{query}\n) AS pe_query", _LABEL)


def _in_place_of(call: str, typer: ColumnTyper) -> str:
    """What stands for a call of one of DuckDB's readers, so that NaN is missing there too."""
    table = typer.workspace.describe(call, _LABEL)
    if mentions(typer.condition, "filename") and not table.find("filename"):  # DuckDB offers it, but not as part of *.
        table = typer.workspace.describe(f"(SELECT *, filename FROM {call})", _LABEL)
    rows = typer.for_query(table)
    return call if rows == table.sql else rows


def _words_in(query: str) -> list[str]:
    """What may be column names. Values are left out, or a row that holds them could pass for the header."""
    return re.findall(r"\b[^\W\d]\w*", re.sub(r"'[^']*'", "", query))
