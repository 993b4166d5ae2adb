"""Open Parquet and Arrow files, which carry their types."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from pipeline_eval.engines.embedded.files.group import FileGroup, attribute_to_file, path_list
from pipeline_eval.engines.embedded.files.locate import File
from pipeline_eval.engines.embedded.files.staging import corrupt, last_bytes
from pipeline_eval.engines.embedded.workspace import ArrowStream, Workspace
from pipeline_eval.engines.libraries import pa
from pipeline_eval.query.scan import render

_END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"


def open_parquet(workspace: Workspace, files: Sequence[File]) -> Iterator[tuple[FileGroup, File]]:
    """DuckDB would cast every file to the first one's types, so only files of one schema are read together."""
    by_path = {str(file.path): file for file in files}
    schemas: dict[str, list[Any]] = {}
    with attribute_to_file(files):
        for path, *element in workspace.fetch_all(render("parquet_schemas", files=path_list(files))):
            schemas.setdefault(path, []).append(tuple(element))
    groups: dict[tuple[Any, ...], FileGroup] = {}
    for path, elements in schemas.items():
        file, schema = by_path[path], tuple(elements[1:])
        if schema not in groups:
            # The alias keeps apart schemas whose columns are of the same kinds, such as integer and decimal.
            alias = f" AS pe_schema_{len(groups)}" if groups else ""
            group = FileGroup("read_parquet({files})" + alias, ())
            groups[schema] = replace(group, columns=workspace.columns(group.sql([file]), _top_level(schema)))
        yield groups[schema], file


def _top_level(schema: Sequence[tuple[Any, ...]]) -> Iterator[str]:
    """The names as written, since DuckDB renames a repeated one. The schema lists nested fields after their parent."""
    nested = 0
    for name, children, *_ in schema:
        if nested:
            nested -= 1
        else:
            yield name
        nested += children or 0


def open_arrow(workspace: Workspace, file: File) -> tuple[FileGroup, File]:
    with file.path.open("rb") as stream:
        seekable = stream.read(6) == b"ARROW1"
    if not seekable and last_bytes(file.path, 8) != _END_OF_STREAM:  # Cut off between two batches, it would seem whole.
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
    table = workspace.register(ArrowStream(reader))
    return FileGroup(table, workspace.columns(table, names)), file
