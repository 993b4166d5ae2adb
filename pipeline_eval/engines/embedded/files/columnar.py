"""Parquet and Arrow files, which carry their own types."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from pipeline_eval.engines.embedded.files.group import FileGroup, blamed, path_list
from pipeline_eval.engines.embedded.files.locate import File
from pipeline_eval.engines.embedded.files.staging import corrupt, ending
from pipeline_eval.engines.embedded.session import Session
from pipeline_eval.query.scan import render
from pipeline_eval.query.table import Column

_END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"


def open_parquet(session: Session, files: Sequence[File]) -> Iterator[tuple[FileGroup, File]]:
    """DuckDB would cast every file to the first one's types, so only files of one schema are read together."""
    by_path = {str(file.path): file for file in files}
    schemas: dict[str, list[Any]] = {}
    with blamed(files):
        for path, *element in session.connection.execute(render("parquet_schemas", files=path_list(files))).fetchall():
            schemas.setdefault(path, []).append(tuple(element))
    parts: dict[tuple[Any, ...], FileGroup] = {}
    for path, elements in schemas.items():
        file, schema = by_path[path], tuple(elements[1:])
        if schema not in parts:
            # The alias keeps apart schemas whose columns are of the same kinds, such as integer and decimal.
            part = FileGroup(f"read_parquet({{files}}){f' AS pe_schema_{len(parts)}' * bool(parts)}", ())
            stored = session.columns(part.sql([file]))
            columns = (Column(name, c.kind, c.name) for name, c in zip(_top_level(schema), stored, strict=True))
            parts[schema] = replace(part, columns=tuple(columns))
        yield parts[schema], file


def _top_level(schema: Sequence[tuple[Any, ...]]) -> Iterator[str]:
    """The names as written, since DuckDB renames a repeated one. The schema lists nested fields after their parent."""
    nested = 0
    for name, children, *_ in schema:
        if nested:
            nested -= 1
        else:
            yield name
        nested += children or 0


def open_arrow(session: Session, file: File) -> tuple[FileGroup, File]:
    import pyarrow as pa

    from pipeline_eval.engines.embedded.frames import Stream

    with file.path.open("rb") as stream:
        seekable = stream.read(6) == b"ARROW1"
    if not seekable and ending(file.path, 8) != _END_OF_STREAM:  # Cut off between two batches, it would seem whole.
        raise corrupt(file, "its end marker is missing")

    def reader() -> Any:
        if not seekable:
            return pa.ipc.open_stream(pa.OSFile(str(file.path)))
        whole = pa.ipc.open_file(pa.OSFile(str(file.path)))
        return pa.RecordBatchReader.from_batches(whole.schema, map(whole.get_batch, range(whole.num_record_batches)))

    try:
        names = reader().schema.names
        for batch in reader():
            batch.validate(full=True)  # DuckDB follows offsets unchecked.
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise corrupt(file, error) from error
    table = session.register(Stream(reader))
    columns = tuple(Column(name, c.kind, c.name) for name, c in zip(names, session.columns(table), strict=True))
    return FileGroup(table, columns), file
