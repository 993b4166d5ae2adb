"""Turn a Delta table, an Iceberg table or a URL into a source that embedded DuckDB can open."""

from datetime import UTC, timedelta
from importlib import import_module
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import polars as pl

from pipeline_eval.engines.base import ColumnRequest
from pipeline_eval.engines.embedded.files.locate import format_of, paths_of
from pipeline_eval.engines.embedded.lakes.parquet import scan_objects
from pipeline_eval.engines.embedded.lakes.s3 import S3Objects, s3_options
from pipeline_eval.engines.embedded.workspace import Workspace
from pipeline_eval.engines.errors import attribute_to_source
from pipeline_eval.engines.libraries import requires_extra
from pipeline_eval.errors import SourceError
from pipeline_eval.query.request import Source
from pipeline_eval.query.table import Column, find_column, require_column
from pipeline_eval.query.window import Window

_LIBRARIES = {"delta": "deltalake", "iceberg": "pyiceberg"}


def as_local_source(source: Source, needs: ColumnRequest, workspace: Workspace) -> Source:
    """The same rows as a lazy frame, whose files the workspace watches, or as copies in its scratch folder."""
    with attribute_to_source(source):
        lake = _scan_or_download(source, needs, workspace)
        if isinstance(lake, Source):
            return lake
        columns = [Column(name, "unknown") for name in lake.collect_schema().names()]
        for name in needs.required:
            require_column(name, columns, str(source))
        time = find_column(needs.window.column, columns, str(source)) if needs.window.column else None
        return Source(frame=_near_window(lake, time.name, needs.window) if time else lake)


def _scan_or_download(source: Source, needs: ColumnRequest, workspace: Workspace) -> pl.LazyFrame | Source:
    """A scan of Delta or Iceberg keeps to the version that it first sees."""
    path = str(source.path)
    # Without options, Polars looks for credentials as the cloud's own tools do.
    access: dict[str, Any] = (
        {"storage_options": dict(source.storage), "credential_provider": None} if source.storage else {}
    )
    path = path if "://" in path else str((source.folder / Path(path).expanduser()).absolute())
    if source.format in _LIBRARIES:
        with requires_extra(source.format):
            import_module(_LIBRARIES[source.format])
    if source.format == "delta":
        return pl.scan_delta(path, **access)
    if source.format == "iceberg":
        return pl.scan_iceberg(path, storage_options={**source.storage, **s3_options(source.storage, "iceberg")})
    if urlsplit(path).scheme not in ("s3", "s3a"):
        if (source.format or format_of(path) or "parquet") != "parquet":
            raise SourceError(f"Only Parquet, Delta and Iceberg can be read from {source}. Download the files first.")
        if path.startswith("file://"):
            files = paths_of(Source(path=path.removeprefix("file://")))
            workspace.snapshot.watch_files({str(file): file for file in files})
        return pl.scan_parquet(path, **access)
    objects = S3Objects(source)
    all_parquet = all((source.format or format_of(url)) == "parquet" for url in objects.urls)
    if all_parquet and (lake := scan_objects(objects.urls, access, needs)) is not None:
        workspace.snapshot.include(objects.snapshot)
        return lake
    # Polars would pad a short row of text. The copies go through the same strict readers as any local file.
    return objects.download(workspace.scratch / workspace.new_name())


def _near_window(lake: pl.LazyFrame, column: str, window: Window) -> pl.LazyFrame:
    """Only rows near the window, so that Polars skips the other partitions. The query then sets the exact limits."""
    kind, time, margin = lake.collect_schema()[column], pl.col(column), timedelta(days=2)
    if not isinstance(kind, pl.Date | pl.Datetime):
        return lake
    if window.start:
        lake = lake.filter((time >= pl.lit(window.start.astimezone(UTC) - margin).cast(kind)) | time.is_null())
    if window.end:
        lake = lake.filter((time <= pl.lit(window.end.astimezone(UTC) + margin).cast(kind)) | time.is_null())
    return lake
