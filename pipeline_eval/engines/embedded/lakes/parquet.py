"""Scan Parquet objects with Polars, so that they give the same rows as local files do."""

import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date
from functools import partial
from pathlib import PurePosixPath
from typing import Any

import polars as pl

from pipeline_eval.counts.values import column_key
from pipeline_eval.engines.base import ColumnRequest
from pipeline_eval.engines.embedded.files.partitions import folder_values, partition_folders
from pipeline_eval.engines.embedded.user_sql.usage import ColumnUsage

_FOOTERS_AT_ONCE = 16


def scan_objects(urls: list[str], access: dict[str, Any], needs: ColumnRequest) -> pl.LazyFrame | None:
    """One scan of all the objects. None if Polars would read them otherwise than local files are read."""
    scan: Callable[..., pl.LazyFrame] = partial(pl.scan_parquet, glob=False, hive_partitioning=False, **access)
    schema = scan(urls[0]).collect_schema()
    # Polars refuses parts whose types differ, except that it takes times in UTC and times without a zone for the same.
    if str(needs.window.zone) != "UTC" and pl.Datetime in schema.dtypes():
        with ThreadPoolExecutor(_FOOTERS_AT_ONCE) as pool:
            if any(other != schema for other in pool.map(lambda url: scan(url).collect_schema(), urls)):
                return None
    folders = [folder_values(partition_folders(PurePosixPath(url))) for url in urls]
    keys = {key for folder in folders for key in folder}
    added = {key for key in keys if column_key(key) not in map(column_key, schema)}
    if not added:
        return scan(urls)
    if any(folder.keys() != added for folder in folders):  # Polars would put a folder's value over the file's.
        return None
    types = {key: _type_of(key, {folder[key] for folder in folders}, needs) for key in folders[0]}
    return scan(urls, hive_partitioning=True, hive_schema=types)


def _type_of(key: str, values: set[str | None], needs: ColumnRequest) -> type[pl.DataType]:
    """The type of a `column=value` folder. 01 stays apart from 1, unless it is only compared by size."""
    known = [value for value in values if value is not None]
    only_compared = ColumnUsage(needs.where or "", key).ordered and column_key(key) not in map(column_key, needs.names)
    whole = r"-?[0-9]{1,18}" if only_compared else r"0|-?[1-9][0-9]{0,17}"
    if all(re.fullmatch(whole, value) for value in known):
        return pl.Int64
    with suppress(ValueError):
        if all(date.fromisoformat(value).isoformat() == value for value in known):
            return pl.Date
    return pl.String
