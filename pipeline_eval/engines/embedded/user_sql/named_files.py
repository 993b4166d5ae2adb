"""Find the files that the user's SQL names, as tables or in calls of DuckDB's readers."""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache, partial
from typing import Any, NamedTuple

from pipeline_eval.engines.embedded.files.locate import format_of, refuse_copies
from pipeline_eval.engines.embedded.snapshot import Versions, local_version
from pipeline_eval.engines.embedded.workspace import Workspace
from pipeline_eval.query.dialects import DUCKDB

_TOKEN = re.compile(
    r""""(?:[^"]|"")*"|'(?:[^']|'')*'|--.*|/\*(?s:.*?)\*/"""  # Names, strings and comments hide the rest.
    r"|(?P<reader>\b(?i:read_(?:csv|json|ndjson|parquet|text)\w*|parquet_scan)\s*\()"
    r"|(?P<opening>[(\[{])|(?P<closing>[)\]}])|(?P<comma>,)"
)


class DirectRead(NamedTuple):
    """A span of SQL in which DuckDB reads files by itself: `read_parquet('parts/*')`, or `p.csv` without quotes."""

    start: int
    end: int
    paths: str  # As SQL.


def files_named_in(sql: str) -> set[str]:
    """The paths and globs in quotes that stand where a table does."""
    return {table.name for table in _tables(sql) if format_of(table.name)}


def direct_reads(sql: str) -> list[DirectRead]:
    """The direct reads of some SQL, in the order in which they stand."""
    reads = list(_reader_calls(sql))
    for parts in (table.parts for table in _tables(sql) if table.db and not format_of(table.name)):
        if format_of(path := ".".join(part.name for part in parts)):
            reads.append(DirectRead(parts[0].meta["start"], parts[-1].meta["end"] + 1, DUCKDB.literal(path)))
    return sorted(reads)


@lru_cache(maxsize=4)
def _tables(sql: str) -> list[Any]:
    """There are none if nothing in the SQL looks like a file's name, which spares the import."""
    if not any(format_of(f"name{suffixes}") for suffixes in re.findall(r"(?:\.\w+)+", sql)):
        return []
    from sqlglot import exp, parse_one
    from sqlglot.errors import SqlglotError

    try:
        return list(parse_one(sql, dialect="duckdb").find_all(exp.Table))
    except SqlglotError:
        return []  # DuckDB will say what is wrong with it.


def _reader_calls(sql: str) -> Iterator[DirectRead]:
    tokens = _TOKEN.finditer(sql)
    for reader in (token for token in tokens if token["reader"]):
        depth, argument_ends = 1, []
        for token in tokens:
            depth += bool(token["opening"] or token["reader"]) - bool(token["closing"])
            if depth == 0 or (depth == 1 and token["comma"]):
                argument_ends.append(token.start())
            if depth == 0:
                yield DirectRead(reader.start(), token.end(), sql[reader.end() : argument_ends[0]])
                break


def watch_files_in(sql: str, workspace: Workspace, opened: Collection[str] = ()) -> None:
    """Watch what DuckDB reads by itself. It expands a glob for each statement, so a new file is a change too."""
    named = [DUCKDB.literal(path) for path in files_named_in(sql) if path not in opened]
    for paths in [*named, *(read.paths for read in direct_reads(sql))]:
        workspace.snapshot.watch(partial(_versions, workspace, paths))


def _versions(workspace: Workspace, paths: str) -> Versions:
    found = [path for (path,) in workspace.fetch_all(f"FROM glob({paths}\n)")]
    refuse_copies(found)
    return {path: local_version(path) for path in found}
