"""Find damage within the pages of a Parquet file. DuckDB and Polars verify no checksums, so PyArrow does."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import Any

from pipeline_eval.counts.values import column_key
from pipeline_eval.engines.embedded.files.locate import File
from pipeline_eval.engines.embedded.files.partitions import folder_values
from pipeline_eval.errors import DataError
from pipeline_eval.query.window import Window

# Only a page's header says whether it has a checksum. That is then its fourth integer, after its type and two sizes.
_WITH_CHECKSUM = re.compile(rb"PAR1(?:\x15[\x80-\xff]*[\x00-\x7f]){3}\x15")
_MARGIN = timedelta(days=2)  # More than any difference between time zones.


def has_checksums(file: File) -> bool:
    with file.path.open("rb") as stream:
        return bool(_WITH_CHECKSUM.match(stream.read(32)))


def refuse_damage(file: File, keys: Collection[str], window: Window) -> None:
    """Read the columns that have these keys, in the row groups that may reach into the window."""
    if _is_outside(window, *[_day_of_folder(file, window)] * 2):
        return
    from pyarrow import ArrowInvalid, ArrowNotImplementedError, parquet

    try:
        # What PyArrow cannot read is left to DuckDB.
        with (
            suppress(ArrowNotImplementedError),
            parquet.ParquetFile(file.path, page_checksum_verification=True) as rows,
        ):
            names = [name for name in rows.schema_arrow.names if column_key(name) in keys]
            for at in range(rows.num_row_groups):
                if not _is_outside(window, *_times_in(rows.metadata.row_group(at), window)):
                    for _ in rows.iter_batches(row_groups=[at], columns=names):
                        pass
    except (ArrowInvalid, OSError) as error:
        fault = "does not match its checksum" if "checksum" in str(error) else "cannot be decoded"
        raise DataError(f"{file.label} is corrupt: a page of it {fault}. Copy or export it again.") from None


def _day_of_folder(file: File, window: Window) -> date | None:
    for name, value in folder_values(file.partitions).items():
        if window.column and column_key(name) == column_key(window.column):
            with suppress(ValueError):
                return date.fromisoformat(value or "")
    return None


def _times_in(group: Any, window: Window) -> tuple[object, object]:
    """The least and the greatest value of the window's column, if the statistics have them."""
    for column in map(group.column, range(group.num_columns) if window.column else ()):
        if column_key(column.path_in_schema) == column_key(str(window.column)) and column.is_stats_set:
            with suppress(ValueError, OverflowError):  # Python has no such time.
                return column.statistics.min, column.statistics.max
    return None, None


def _is_outside(window: Window, first: object, last: object) -> bool:
    first, last = (time.date() if isinstance(time, datetime) else time for time in (first, last))
    if not (isinstance(first, date) and isinstance(last, date)):
        return False
    is_before = window.start and window.start.date() - last > _MARGIN
    return bool(is_before or (window.end and first - window.end.date() > _MARGIN))
