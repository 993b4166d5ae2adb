"""Let Polars replace rows that are alike with one row and their number.

Polars reads CSV, lakes and Parquet labels of 0 and 1 faster than DuckDB does. So it may first group the raw values of
the needed columns, and the counting query then runs on those few rows. Filters, spellings and faults stay in
that query.
"""

from collections.abc import Generator, Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from time import monotonic

from pipeline_eval.counts.values import column_key
from pipeline_eval.engines.base import ColumnRequest, SessionOptions
from pipeline_eval.engines.embedded.files.group import GroupedFiles
from pipeline_eval.engines.embedded.files.polars_blocks import grouped_blocks
from pipeline_eval.engines.embedded.files.polars_sums import summed_files
from pipeline_eval.engines.embedded.workspace import ArrowStream, Workspace
from pipeline_eval.engines.libraries import pl
from pipeline_eval.query.dialects import DUCKDB
from pipeline_eval.query.scan import render
from pipeline_eval.query.table import REPEATS, Column, Table

MOST_GROUPS = 100_000  # Past this little is gained, and memory would grow with rows.
_BATCH_ROWS = 1_000_000
_MOST_HELD = 16


def preaggregate(
    workspace: Workspace, table: Table, needs: ColumnRequest, rows: "GroupedFiles | pl.LazyFrame"
) -> Table | None:
    """The table of some files or a lazy frame with its alike rows as one. None if DuckDB should read the rows."""
    columns = [table.columns[at] for at in needs.positions_in(table.columns, table.label)]
    names = [column.stored_name for column in columns]
    if REPEATS in map(column_key, names):
        return None
    if isinstance(rows, dict):
        pieces = summed_files(workspace, rows, columns) if table.by_column else grouped_blocks(rows, columns)
    else:
        pieces = _grouped_batches(rows, columns)
    if pieces is None:
        return None
    with closing(pieces):  # Or an error would leave Polars reading on.
        if (groups := _add_up(pieces, workspace.options)) is None:
            return None
    name = workspace.register(ArrowStream(lambda: groups))
    workspace.setup.append(render("preaggregated", name=name, table=table.sql, columns=map(DUCKDB.identifier, names)))
    return replace(table, sql=name, rows=len(groups), preaggregated=True)


def _grouped_batches(rows: "pl.LazyFrame", columns: Sequence[Column]) -> Generator["pl.DataFrame | None"]:
    """For each batch of a lazy frame, the distinct values of some columns with their numbers of rows."""
    names = rows.collect_schema().names()
    chosen = rows.select(pl.nth(names.index(column.name)).alias(column.stored_name) for column in columns)
    try:
        for batch in chosen.collect_batches(chunk_size=_BATCH_ROWS, maintain_order=False):
            yield batch.lazy().group_by(pl.all()).len(REPEATS).collect(engine="streaming")
    except Exception:  # A lazy frame may run any Python code, such as a lake's reader.
        yield None  # DuckDB will say what is wrong.


def _add_up(pieces: Iterable["pl.DataFrame | None"], options: SessionOptions) -> "pl.DataFrame | None":
    """The sum of grouped pieces, in a steady order. None if one is missing, or if they have too many groups."""

    def merged() -> pl.DataFrame:
        return pl.concat(held, how="diagonal").group_by(pl.exclude(REPEATS)).sum()

    deadline = monotonic() + options.timeout
    held: list[pl.DataFrame] = []
    with suppress(OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
        for piece in pieces:
            if monotonic() > deadline:
                raise options.timed_out()
            if piece is None or len(piece) > MOST_GROUPS:
                return None
            held.append(piece.cast({REPEATS: pl.Int64}))  # Polars' counts would wrap at 2**32.
            if len(held) > _MOST_HELD or sum(map(len, held)) > MOST_GROUPS:
                held = [merged()]
                if len(held[0]) > MOST_GROUPS:
                    return None
        return merged().sort(pl.all()) if held else None
    return None
