"""Open JSON and JSON Lines files, with one object per row and every plain value as text."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import compress

from pipeline_eval.counts.values import column_key
from pipeline_eval.engines.base import ColumnRequest, Row
from pipeline_eval.engines.embedded.files.group import FileGroup, attribute_to_file, path_list
from pipeline_eval.engines.embedded.files.json_columns import by_row
from pipeline_eval.engines.embedded.files.locate import File
from pipeline_eval.engines.embedded.files.staging import corrupt, in_utf8, last_bytes
from pipeline_eval.engines.embedded.workspace import Workspace
from pipeline_eval.errors import DataError
from pipeline_eval.query.dialects import DUCKDB
from pipeline_eval.query.scan import render
from pipeline_eval.query.table import Column, mentions


def open_json(workspace: Workspace, files: Sequence[File], needs: ColumnRequest) -> Iterator[tuple[FileGroup, File]]:
    """Every object's keys are read, since a late one in another letter case would pass for a missing value."""
    files = [in_utf8(file, workspace.scratch) if file.encoding else file for file in files]
    files = by_row(files, workspace.scratch)
    try:
        keys, nested = _keys(workspace, files, needs.where or "")
    except DataError:  # As with CSV, only what DuckDB refuses is worth decoding.
        if files[0].encoding:
            raise
        files = [in_utf8(file, workspace.scratch) for file in files]
        keys, nested = _keys(workspace, files, needs.where or "")
    reader = cache(_reader)
    for file in files:
        if last_bytes(file.path, 4096).rstrip().endswith(b","):  # DuckDB takes this for the end of a list.
            raise corrupt(file, "it ends in a comma")
        yield reader(tuple(_columns(file, keys[str(file.path)], nested, needs.names))), file


def _keys(workspace: Workspace, files: Sequence[File], user_sql: str) -> tuple[dict[str, set[str]], set[str]]:
    """The keys of each file by its path, and the `column_key` of each that holds lists or objects.

    For a key that the user's SQL names, every row is looked at to tell. For the others, the first rows are.
    """

    def ask(template: str, **values: object) -> list[Row]:
        with attribute_to_file(files):
            return workspace.fetch_all(render(template, files=path_list(files), **values))

    first: dict[str, bool] = dict(ask("json_first_keys"))
    nested = {column_key(key) for key, holds_more in first.items() if holds_more}

    def in_doubt(keys: Iterable[str]) -> list[str]:
        return sorted(key for key in keys if column_key(key) not in nested and mentions(user_sql, key))

    rows = ask("json_keys", pointers=map(_pointer, probed := in_doubt(first)))
    if (with_late_ones := in_doubt({key for _, key, _ in rows})) != probed:
        rows = ask("json_keys", pointers=map(_pointer, probed := with_late_ones))
    keys: dict[str, set[str]] = {str(file.path): set() for file in files}
    for path, key, answers in rows:
        keys[path].add(key)
        nested.update(map(column_key, compress(probed, answers)))
    return keys, nested


def _pointer(key: str) -> str:
    return DUCKDB.literal("/" + key.replace("~", "~0").replace("/", "~1"))


def _columns(file: File, keys: set[str], nested: set[str], needed: Sequence[str]) -> list[Column]:
    spellings: dict[str, list[str]] = {}
    for key in sorted(filter(None, keys)):
        spellings.setdefault(column_key(key), []).append(key)
    if not spellings:
        raise DataError(f"{file.label} holds no objects. Give one JSON object per row, in a list or one to a line.")
    if twice := next((alike for name in map(column_key, needed) if len(alike := spellings.get(name, [])) > 1), None):
        raise DataError(f"{file.label} spells one key both {twice[0]!r} and {twice[1]!r}. Use one spelling.")
    return [Column(key, "nested" if column_key(key) in nested else "text", key) for key, *_ in spellings.values()]


def _reader(columns: tuple[Column, ...]) -> FileGroup:
    types = ", ".join(f"{DUCKDB.identifier(c.name)}: '{'JSON' if c.kind == 'nested' else 'TEXT'}'" for c in columns)
    return FileGroup(
        f"read_json({{files}}, records = true, compression = 'none', format = 'auto', columns = {{{types}}})",
        columns,
        textual=True,
    )
