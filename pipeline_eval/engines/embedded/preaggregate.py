"""Alike rows as one row with their number.

Polars reads CSV and lakes faster than DuckDB does. So it may first group the raw values of the wanted columns, and the
one query then runs on those few rows. Filters, spellings and faults stay in that query.
"""

from collections.abc import Generator, Iterable, Mapping, Sequence

import polars as pl

from pipeline_eval.query.table import REPEATS

MOST_GROUPS = 100_000  # Past this little is gained, and memory would grow with rows.
_PIECE_ROWS = 1_000_000
_MOST_HELD = 16


class Unfit(Exception):
    """These rows are left to DuckDB, which also says what is wrong with them if anything is."""


def condense(pieces: Iterable[pl.DataFrame]) -> pl.DataFrame | None:
    """The sum of grouped pieces, in a steady order. None if they are unfit, or have too many groups."""
    held: list[pl.DataFrame] = []
    try:
        for piece in pieces:
            if len(piece) > MOST_GROUPS:
                return None
            held.append(piece)
            if len(held) > _MOST_HELD or sum(map(len, held)) > MOST_GROUPS:
                held = [_merged(held)]
                if len(held[0]) > MOST_GROUPS:
                    return None
        return _merged(held).sort(pl.all()) if held else None
    except (Unfit, OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return None


def grouped(rows: pl.LazyFrame, keys: Sequence[pl.Expr], *more: pl.Expr) -> pl.DataFrame:
    groups = rows.group_by(keys).agg(pl.len().alias(REPEATS), *more).collect(engine="streaming")
    return groups.cast({REPEATS: pl.Int64})  # Polars' own counts wrap at 2**32.


def lazy_pieces(rows: pl.LazyFrame, names: Mapping[str, str]) -> Generator[pl.DataFrame]:
    """The groups of some columns, each under its new name."""
    own = rows.collect_schema().names()
    chosen = rows.select(pl.nth(own.index(name)).alias(new) for name, new in names.items())
    try:
        for piece in chosen.collect_batches(chunk_size=_PIECE_ROWS, maintain_order=False):
            yield grouped(piece.lazy(), [pl.all()])
    except Exception as error:  # A lazy frame may run any Python code, such as a lake's reader.
        raise Unfit from error


def _merged(pieces: list[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(pieces, how="diagonal").group_by(pl.exclude(REPEATS)).sum()
