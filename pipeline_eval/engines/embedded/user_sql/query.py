"""A `table` or `query` in embedded DuckDB. The files that a query names are read as any source is."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from pipeline_eval.engines.base import ColumnRequest
from pipeline_eval.engines.embedded.files.named import files_named_in, own_reads, watch_files_in
from pipeline_eval.engines.embedded.user_sql.columns import for_query
from pipeline_eval.query.dialects import DUCKDB
from pipeline_eval.query.request import Source
from pipeline_eval.query.table import Table, mentions
from pipeline_eval.query.variables import with_values

if TYPE_CHECKING:
    from pipeline_eval.engines.embedded.engine import Embedded

_LABEL = "The query"


def open_table(engine: "Embedded", source: Source) -> Table:
    watch_files_in(f"FROM {source.table}", engine.session, engine.snapshot)
    return engine.session.describe(str(source.table), str(source))


def open_query(engine: "Embedded", source: Source, wanted: ColumnRequest) -> Table:
    query = with_values(str(source.query), engine.request.vars, DUCKDB)
    condition = f"EXISTS (SELECT 1 FROM (\n{query}\n)) AND (\n{wanted.where or 'TRUE'}\n)"
    paths = sorted(files_named_in(query))
    watch_files_in(query, engine.session, engine.snapshot, opened=paths)
    in_files = ColumnRequest((), [*wanted.names, *_words_in(query)], f"{query}\n{wanted.where or ''}")
    files = [replace(source, query=None, path=path) for path in paths]
    tables = {file: engine.files.open(file, in_files) for file in files}
    strings = [c.name for table in tables.values() if not table.textual for c in table.columns if c.kind == "text"]
    # DuckDB looks for a view before it looks for a file, so these go through the product's own readers.
    for file, table in tables.items():
        engine.files.check_quotes(file)
        engine.session.view(f"SELECT * FROM {for_query(engine, table, file, condition, strings)}", str(file.path))
    for start, end, _ in reversed(own_reads(query)):
        query = query[:start] + _in_place_of(query[start:end], engine, source, condition) + query[end:]
    return engine.session.describe(f"(\n{query}\n) AS pe_query", _LABEL)


def _in_place_of(call: str, engine: "Embedded", source: Source, condition: str) -> str:
    """What stands for a call of one of DuckDB's readers, so that NaN is missing there too."""
    table = engine.session.describe(call, _LABEL)
    if mentions(condition, "filename") and not table.find("filename"):  # DuckDB offers it, but not as part of *.
        table = engine.session.describe(f"(SELECT *, filename FROM {call})", _LABEL)
    rows = for_query(engine, table, source, condition)
    return call if rows == table.sql else rows


def _words_in(query: str) -> list[str]:
    """What may be column names. Values are left out, or a row that holds them could pass for the header."""
    return re.findall(r"\b[^\W\d]\w*", re.sub(r"'[^']*'", "", query))
