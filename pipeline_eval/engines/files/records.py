"""JSON and JSON Lines: one object per row, every value read as text."""

from collections.abc import Iterator, Sequence
from functools import cache

from pipeline_eval.counts.values import fold
from pipeline_eval.engines.files.locate import File
from pipeline_eval.engines.files.part import Part, blamed, path_list
from pipeline_eval.engines.files.staging import corrupt, ending, in_utf8
from pipeline_eval.engines.session import Session
from pipeline_eval.errors import DataError
from pipeline_eval.query.dialects import DUCKDB
from pipeline_eval.query.scan import render
from pipeline_eval.query.table import Column


def open_records(
    session: Session, files: Sequence[File], wanted: Sequence[str], encoding: str | None
) -> Iterator[tuple[Part, File]]:
    """Every object's keys are read, since a late one in another letter case would pass for a missing value."""
    try:
        files = [in_utf8(file, encoding, session.scratch) for file in files] if encoding else files
        keys = _keys(session, files)
    except DataError:  # As with CSV, only what DuckDB refuses is worth decoding.
        if encoding:
            raise
        files = [in_utf8(file, None, session.scratch) for file in files]
        keys = _keys(session, files)
    part = cache(lambda *columns: _part(columns))
    for file in files:
        if ending(file.path, 4096).rstrip().endswith(b","):  # DuckDB takes this for the end of a list.
            raise corrupt(file, "it ends in a comma")
        yield part(*_columns(file, keys[str(file.path)], wanted)), file


def _keys(session: Session, files: Sequence[File]) -> dict[str, dict[str, bool]]:
    """By path, each key and whether it holds lists or objects."""
    keys: dict[str, dict[str, bool]] = {str(file.path): {} for file in files}
    with blamed(files):
        for path, key, nested in session.connection.execute(render("json_keys", files=path_list(files))).fetchall():
            keys[path][key] = nested
    return keys


def _columns(file: File, keys: dict[str, bool], wanted: Sequence[str]) -> list[Column]:
    spellings: dict[str, list[str]] = {}
    for key in sorted(key for key in keys if key and "\0" not in key):
        spellings.setdefault(fold(key), []).append(key)
    if not spellings:
        raise DataError(f"{file.label} holds no objects. Give one JSON object per row, in a list or one to a line.")
    if twice := next((alike for name in map(fold, wanted) if len(alike := spellings.get(name, [])) > 1), None):
        raise DataError(f"{file.label} spells one key both {twice[0]!r} and {twice[1]!r}. Use one spelling.")
    return [Column(key, "nested" if keys[key] else "text", key) for key, *_ in spellings.values()]


def _part(columns: tuple[Column, ...]) -> Part:
    types = ", ".join(f"{DUCKDB.identifier(c.name)}: '{'JSON' if c.kind == 'nested' else 'TEXT'}'" for c in columns)
    return Part(
        f"read_json({{files}}, records = true, compression = 'none', format = 'auto', columns = {{{types}}})",
        columns,
        textual=True,
    )
