"""Scan a Delta table: with Polars, which is faster, or with deltalake if the table has a feature that Polars lacks."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import polars as pl
import pyarrow as pa
from deltalake import DeltaTable
from deltalake.exceptions import DeltaError, DeltaProtocolError
from polars.io.plugins import register_io_source

from pipeline_eval.engines.embedded.lakes.window import near_window
from pipeline_eval.errors import SourceError
from pipeline_eval.query.window import Window
from pipeline_eval.storage.access import Access, storage_errors

# How deltalake names a feature that it cannot read: on a scan, on opening the table, and for a catalog's table.
_UNREAD_FEATURE = re.compile(r"table features required: \[([^]]+)\]|Feature '([\w-]+)' is not|(?i:(catalog.?managed))")


def scan_delta(path: str, access: Access, window: Window, label: str) -> pl.LazyFrame:
    """Either reader leaves out the rows in deletion vectors, and keeps to the version that it first sees."""
    with storage_errors(), _naming_features(label):
        with suppress(DeltaProtocolError):
            lake = pl.scan_delta(path, **access.for_polars)
            lake.collect_schema()
            return lake
        return _scan_with_deltalake(DeltaTable(path, storage_options=access.fixed_options), window, label)


def _scan_with_deltalake(table: DeltaTable, window: Window, label: str) -> pl.LazyFrame:
    schema = pl.Schema(table.scan(predicate="false").schema)
    near = near_window(schema, window, label)

    def batches(columns: list[str] | None, keep: pl.Expr | None, most: int | None, _: object) -> Iterator[pl.DataFrame]:
        """Polars leaves it to its source to choose the columns, and to filter and limit the rows."""
        # Through Arrow's reader, which lets other threads run while it waits for a batch.
        for batch in pa.RecordBatchReader.from_stream(table.scan(columns, near and near.as_sql())):
            rows = pl.DataFrame(batch)[:most]
            yield rows if keep is None else rows.filter(keep)
            if most is not None and (most := most - len(rows)) == 0:
                return

    return register_io_source(batches, schema=schema, validate_schema=True)


@contextmanager
def _naming_features(label: str) -> Iterator[None]:
    try:
        yield
    except DeltaError as error:
        if not (found := _UNREAD_FEATURE.search(str(error))):
            raise
        features = ", ".join(name[0].lower() + name[1:] for name in found[found.lastindex or 0].split(", "))
        raise SourceError(
            f"{label} uses the Delta feature {features}, which neither Polars nor deltalake reads. Let Spark read the"
            ' table: pass spark.read.format("delta").load(path) from Python, or give the `url` of Spark Connect or'
            " Databricks with a `table`."
        ) from None
