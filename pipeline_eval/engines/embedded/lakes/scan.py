"""Turn a Delta table, an Iceberg table or a URL into a source that embedded DuckDB can open."""

from pathlib import Path

import polars as pl

from pipeline_eval.engines.base import ColumnRequest
from pipeline_eval.engines.embedded.files.locate import format_of, paths_of
from pipeline_eval.engines.embedded.lakes.objects import SourceObjects
from pipeline_eval.engines.embedded.lakes.parquet import scan_objects
from pipeline_eval.engines.embedded.lakes.window import near_window
from pipeline_eval.engines.embedded.workspace import Workspace
from pipeline_eval.engines.errors import attribute_to_source
from pipeline_eval.engines.libraries import requires_extra
from pipeline_eval.errors import SourceError
from pipeline_eval.query.request import Source
from pipeline_eval.query.table import Column, require_column
from pipeline_eval.storage.access import Access
from pipeline_eval.storage.bucket import Bucket
from pipeline_eval.storage.options import cloud_of


def as_local_source(source: Source, needs: ColumnRequest, workspace: Workspace) -> Source:
    """The same rows as a lazy frame, whose files the workspace watches, or as copies in its scratch folder."""
    with attribute_to_source(source):
        lake = _scan_or_download(source, needs, workspace)
        if isinstance(lake, Source):
            return lake
        columns = [Column(name, "unknown") for name in lake.collect_schema().names()]
        for name in needs.required:
            require_column(name, columns, str(source))
        near = near_window(lake.collect_schema(), needs.window, str(source))
        return Source(frame=lake.filter(near.for_polars()) if near else lake)


def _scan_or_download(source: Source, needs: ColumnRequest, workspace: Workspace) -> pl.LazyFrame | Source:
    """A scan of Delta or Iceberg keeps to the version that it first sees."""
    path = str(source.path)
    path = path if "://" in path else str((source.folder / Path(path).expanduser()).absolute())
    if source.format == "iceberg":
        with requires_extra("iceberg"):
            from pipeline_eval.engines.embedded.lakes.iceberg import scan_iceberg
        return scan_iceberg(path, source.storage)
    access = Access(path, source.storage)
    if source.format == "delta":
        with requires_extra("delta"):
            from pipeline_eval.engines.embedded.lakes.delta import scan_delta
        return scan_delta(path, access, needs.window, str(source))
    if not cloud_of(path):
        if (source.format or format_of(path) or "parquet") != "parquet":
            raise SourceError(f"Only Parquet, Delta and Iceberg can be read from {source}. Download the files first.")
        if path.startswith("file://"):
            files = paths_of(Source(path=path.removeprefix("file://")))
            workspace.snapshot.watch_files({str(file): file for file in files})
        return pl.scan_parquet(path, **access.for_polars)
    objects = SourceObjects(source, Bucket(access))
    all_parquet = all((source.format or format_of(url)) == "parquet" for url in objects.urls)
    if all_parquet and (lake := scan_objects(objects.urls, access.for_polars, needs)) is not None:
        workspace.snapshot.include(objects.snapshot)
        return lake
    # Polars would pad a short row of text. The copies go through the same strict readers as any local file.
    return objects.download(workspace.scratch / workspace.new_name())
