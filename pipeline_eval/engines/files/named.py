"""The files that the user's SQL names: as tables, or in calls of DuckDB's readers."""

import re
from collections.abc import Collection, Iterator
from functools import partial
from typing import NamedTuple

from pipeline_eval.engines.files.locate import format_of
from pipeline_eval.engines.session import Session
from pipeline_eval.engines.snapshot import Snapshot, Versions, local_version
from pipeline_eval.query.dialects import DUCKDB

_TOKEN = re.compile(
    r""""(?:[^"]|"")*"|'(?:[^']|'')*'|--.*|/\*(?s:.*?)\*/"""  # Names, strings and comments hide the rest.
    r"|(?P<reader>\b(?i:read_(?:csv|json|ndjson|parquet|text)\w*|parquet_scan)\s*\()"
    r"|(?P<opening>[(\[{])|(?P<closing>[)\]}])|(?P<comma>,)"
)


class ReaderCall(NamedTuple):
    """Such as `read_parquet('parts/*.parquet', union_by_name = true)`."""

    start: int
    end: int
    paths: str  # The SQL of its first argument.


def files_named_in(sql: str) -> dict[str, bool]:
    """The paths and globs that stand where a table does, and whether each is in quotes. DuckDB reads `FROM p.csv`."""
    if not any(format_of(f"name{suffixes}") for suffixes in re.findall(r"(?:\.\w+)+", sql)):
        return {}
    from sqlglot import exp, parse_one
    from sqlglot.errors import SqlglotError

    try:
        tables = parse_one(sql, dialect="duckdb").find_all(exp.Table)
    except SqlglotError:
        return {}  # DuckDB will say what is wrong with it.
    names = {".".join(part.name for part in table.parts): not table.db for table in tables}
    return {name: quoted for name, quoted in names.items() if format_of(name)}


def reader_calls(sql: str) -> Iterator[ReaderCall]:
    tokens = _TOKEN.finditer(sql)
    for reader in (token for token in tokens if token["reader"]):
        depth, argument_ends = 1, []
        for token in tokens:
            depth += bool(token["opening"] or token["reader"]) - bool(token["closing"])
            if depth == 0 or (depth == 1 and token["comma"]):
                argument_ends.append(token.start())
            if depth == 0:
                yield ReaderCall(reader.start(), token.end(), sql[reader.end() : argument_ends[0]])
                break


def watch_files_in(sql: str, session: Session, snapshot: Snapshot, opened: Collection[str] = ()) -> None:
    """Watch what DuckDB reads by itself. It expands a glob for each statement, so a new file is a change too."""
    named = [DUCKDB.literal(path) for path in files_named_in(sql) if path not in opened]
    for paths in [*named, *(call.paths for call in reader_calls(sql))]:
        snapshot.watch(partial(_versions, session, paths))


def _versions(session: Session, paths: str) -> Versions:
    found = session.connection.execute(f"FROM glob({paths}\n)").fetchall()
    return {path: local_version(path) for (path,) in found}
