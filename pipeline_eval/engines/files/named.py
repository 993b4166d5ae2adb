"""The files that the user's SQL names: as tables, or in calls of DuckDB's readers."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pipeline_eval.engines.files.locate import format_of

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
