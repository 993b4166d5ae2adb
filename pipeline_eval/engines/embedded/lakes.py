"""Delta and Iceberg tables, and files in object storage."""

import glob
import re
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, date, timedelta
from fnmatch import fnmatchcase
from functools import partial
from importlib import import_module
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import urlsplit

import polars as pl

from pipeline_eval.counts.values import column_key
from pipeline_eval.engines.base import ColumnRequest
from pipeline_eval.engines.embedded.files.locate import format_of, paths_of, refuse_copies
from pipeline_eval.engines.embedded.snapshot import Snapshot, Versions
from pipeline_eval.engines.embedded.user_sql.usage import Usage
from pipeline_eval.engines.errors import failure, requires_extra, retry
from pipeline_eval.errors import DataError, PipelineEvalError, SourceError
from pipeline_eval.query.request import Source
from pipeline_eval.query.table import Column, find_column, require_column
from pipeline_eval.query.window import Window

# The options of `storage` for S3, as Polars names them, with their names in Arrow and in Iceberg.
_S3_OPTIONS = {
    "access_key_id": ("access_key", "s3.access-key-id"),
    "secret_access_key": ("secret_key", "s3.secret-access-key"),
    "session_token": ("session_token", "s3.session-token"),
    "region": ("region", "s3.region"),
    "endpoint_url": ("endpoint_override", "s3.endpoint"),
    "endpoint": ("endpoint_override", "s3.endpoint"),
}
_ARROW, _ICEBERG = range(2)
_FOOTERS_AT_ONCE = 16
_LIBRARIES = {"delta": "deltalake", "iceberg": "pyiceberg"}


def within_reach(source: Source, wanted: ColumnRequest, window: Window, mirror: Path, snapshot: Snapshot) -> Source:
    """The same rows as a lazy frame, whose files the snapshot watches, or as copies in the folder `mirror`."""

    def attempt() -> Source:
        with _errors(source):
            lake = _locate(source, wanted, window, mirror, snapshot)
            if isinstance(lake, Source):
                return lake
            columns = [Column(name, "unknown") for name in lake.collect_schema().names()]
            for name in wanted.required:
                require_column(name, columns, str(source))
            time = find_column(window.column, columns, str(source)) if window.column else None
            return Source(frame=_near(lake, time.name, window) if time else lake)

    return retry(attempt)


@contextmanager
def _errors(source: Source) -> Iterator[None]:
    try:
        yield
    except PipelineEvalError:
        raise
    except Exception as error:  # Each library has classes of its own.
        raise failure(source, error) from None


def _locate(
    source: Source, wanted: ColumnRequest, window: Window, mirror: Path, snapshot: Snapshot
) -> pl.LazyFrame | Source:
    """A scan by Polars, or else local copies. A scan of Delta or Iceberg keeps to the version that it first sees."""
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
        return pl.scan_iceberg(path, storage_options={**source.storage, **_s3_options(source.storage, _ICEBERG)})
    if urlsplit(path).scheme not in ("s3", "s3a"):
        if (source.format or format_of(path) or "parquet") != "parquet":
            raise SourceError(f"Only Parquet, Delta and Iceberg can be read from {source}. Download the files first.")
        if path.startswith("file://"):
            snapshot.watch_files({str(file): file for file in paths_of(Source(path=path.removeprefix("file://")))})
        return pl.scan_parquet(path, **access)

    from pyarrow import fs

    store = fs.S3FileSystem(**_s3_options(source.storage, _ARROW))
    pattern = path.partition("://")[2].rstrip("/")
    keys = _keys(store, pattern, source)
    refuse_copies(f"s3://{key}" for key in keys)
    objects = Snapshot()
    objects.watch(partial(_versions, store, pattern, keys, source))
    if all((source.format or format_of(key)) == "parquet" for key in keys):
        scan = partial(pl.scan_parquet, glob=False, hive_partitioning=False, **access)
        if (lake := _streamed([f"s3://{key}" for key in keys], scan, wanted, window)) is not None:
            snapshot.include(objects)
            return lake
    # Polars would pad a short row of text. The copies go through the same strict readers as any local file.
    for key in keys:
        copy = mirror.joinpath(*(part for part in key.split("/") if part != ".."))
        copy.parent.mkdir(parents=True, exist_ok=True)
        fs.copy_files(key, str(copy), source_filesystem=store)
    objects.refuse_changes()
    return replace(source, path=str(copy if len(keys) == 1 else mirror))


def _streamed(
    urls: list[str], scan: Callable[..., pl.LazyFrame], wanted: ColumnRequest, window: Window
) -> pl.LazyFrame | None:
    """One scan of Parquet objects, unless Polars would read them otherwise than local files are read."""
    schema = scan(urls[0]).collect_schema()
    # Polars refuses parts whose types differ, except that it takes times in UTC and times without a zone for the same.
    if str(window.zone) != "UTC" and pl.Datetime in schema.dtypes():
        with ThreadPoolExecutor(_FOOTERS_AT_ONCE) as pool:
            if any(other != schema for other in pool.map(lambda url: scan(url).collect_schema(), urls)):
                return None
    folders = [dict(part.split("=", 1) for part in url.split("/")[:-1] if "=" in part[1:]) for url in urls]
    keys = {key for folder in folders for key in folder}
    added = {key for key in keys if column_key(key) not in map(column_key, schema)}
    if not added:
        return scan(urls)
    if any(folder.keys() != added for folder in folders):  # Polars would put a folder's value over the file's own.
        return None
    types = {key: _type_of(key, {folder[key] for folder in folders}, wanted) for key in folders[0]}
    return scan(urls, hive_partitioning=True, hive_schema=types)


def _type_of(key: str, values: set[str], wanted: ColumnRequest) -> type[pl.DataType]:
    """The type of a `column=value` folder. 01 stays apart from 1, unless it is only compared by size."""
    known = values - {"__HIVE_DEFAULT_PARTITION__"}
    only_compared = Usage(wanted.where or "", key).ordered and column_key(key) not in map(column_key, wanted.names)
    whole = r"-?[0-9]{1,18}" if only_compared else r"0|-?[1-9][0-9]{0,17}"
    if all(re.fullmatch(whole, value) for value in known):
        return pl.Int64
    with suppress(ValueError):
        if all(date.fromisoformat(value).isoformat() == value for value in known):
            return pl.Date
    return pl.String


def _s3_options(storage: Mapping[str, str], library: int) -> dict[str, str]:
    short = {name.lower().removeprefix("aws_"): value for name, value in storage.items()}
    return {_S3_OPTIONS[name][library]: value for name, value in short.items() if name in _S3_OPTIONS}


def _fixed_folder(pattern: str) -> str:
    """The folders of a glob up to its first wildcard."""
    return re.split(r"/[^/]*[*?[]", pattern)[0]


def _listing(store: Any, pattern: str) -> dict[str, Any]:
    """By key, what the store knows of the object of this name, or else of all that the pattern may mean."""
    from pyarrow import fs

    if (info := store.get_file_info(pattern)).is_file:
        return {pattern: info}
    listed = store.get_file_info(fs.FileSelector(_fixed_folder(pattern), recursive=True, allow_not_found=True))
    return {info.path: info for info in listed if info.is_file}


def _versions(store: Any, pattern: str, keys: list[str], source: Source) -> Versions:
    """The size and time of each of these objects that is still there."""
    with _errors(source):
        listing = _listing(store, pattern)
    return {f"s3://{key}": (listing[key].size, listing[key].mtime_ns) for key in keys if key in listing}


def _keys(store: Any, pattern: str, source: Source) -> list[str]:
    """The objects that a key, a folder or a glob means, without the markers that writers leave beside them."""
    if pattern in (listing := _listing(store, pattern)):
        return [pattern]
    folder = _fixed_folder(pattern)
    below = [PurePosixPath(key).relative_to(folder) for key in listing]
    if any("_delta_log" in key.parts or key.name.endswith(".metadata.json") for key in below):
        raise DataError(f"{source} is a Delta or Iceberg table, which keeps outdated files. Give its `format`.")
    wanted = PurePosixPath(pattern).relative_to(folder).parts if glob.has_magic(pattern) else ()
    shown = [key for key in below if not any(part[0] in "._" and "=" not in part for part in key.parts)]
    if keys := sorted(f"{folder}/{key}" for key in shown if _matches(key.parts, wanted)):
        return keys
    raise SourceError(f"There is no file at {source}. Check the path, and that the export has finished.")


def _matches(parts: tuple[str, ...], pattern: tuple[str, ...]) -> bool:
    """Whether a glob matches a file or a folder above it."""
    if not pattern or not parts:
        return not pattern
    if pattern[0] == "**":
        return _matches(parts, pattern[1:]) or _matches(parts[1:], pattern)
    return fnmatchcase(parts[0], pattern[0]) and _matches(parts[1:], pattern[1:])


def _near(lake: pl.LazyFrame, column: str, window: Window) -> pl.LazyFrame:
    """Only rows near the window, so that Polars skips the other partitions. The query then sets the exact limits."""
    kind, time, margin = lake.collect_schema()[column], pl.col(column), timedelta(days=2)
    if not isinstance(kind, pl.Date | pl.Datetime):
        return lake
    if window.start:
        lake = lake.filter((time >= pl.lit(window.start.astimezone(UTC) - margin).cast(kind)) | time.is_null())
    if window.end:
        lake = lake.filter((time <= pl.lit(window.end.astimezone(UTC) + margin).cast(kind)) | time.is_null())
    return lake
