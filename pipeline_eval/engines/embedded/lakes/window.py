"""Narrows a lake to the rows near a window, so that its reader skips the other partitions.

The counting query then sets the exact limits, and reports the rows that have no time.
"""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import polars as pl

from pipeline_eval.query.dialects import DUCKDB
from pipeline_eval.query.table import Column, find_column
from pipeline_eval.query.window import Window

_MARGIN = timedelta(days=2)  # More than any difference between time zones.


class NearWindow(NamedTuple):
    """The times that a column of dates or times must lie between. Either end may be open."""

    column: str
    kind: pl.DataType
    first: datetime | None
    last: datetime | None

    def for_polars(self) -> pl.Expr:
        time = pl.col(self.column)
        limits = [time >= pl.lit(self.first).cast(self.kind)] if self.first else []
        limits += [time <= pl.lit(self.last).cast(self.kind)] if self.last else []
        return pl.all_horizontal(limit | time.is_null() for limit in limits)

    def as_sql(self) -> str:
        time = DUCKDB.identifier(self.column)
        limits = [f"{time} >= '{self.first.date()}'"] if self.first else []
        limits += [f"{time} <= '{self.last.date() + timedelta(days=1)}'"] if self.last else []
        return f"({' AND '.join(limits)}) OR {time} IS NULL"


def near_window(schema: pl.Schema, window: Window, label: str) -> NearWindow | None:
    """None if no row can be left out, as when the times are text."""
    columns = [Column(name, "unknown") for name in schema]
    time = find_column(window.column, columns, label) if window.column else None
    if not (time and isinstance(schema[time.name], pl.Date | pl.Datetime) and (window.start or window.end)):
        return None
    first = window.start and window.start.astimezone(UTC) - _MARGIN
    last = window.end and window.end.astimezone(UTC) + _MARGIN
    return NearWindow(time.name, schema[time.name], first, last)
