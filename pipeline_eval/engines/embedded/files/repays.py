"""Whether some files are worth importing Polars for."""

from collections.abc import Mapping, Sequence

from pipeline_eval.engines.embedded.files.group import FileGroup
from pipeline_eval.engines.embedded.files.locate import File
from pipeline_eval.engines.embedded.files.staging import blocks
from pipeline_eval.query.table import Column

# DuckDB reads about this much in the time that Polars takes to load, and to start on a file.
LOADING_BYTES, STARTING_BYTES = 64 << 20, 1 << 20
MOST_DISTINCT = 0.9  # Of the first lines. Scores, ids and times are above it.


def repays_polars(parts: Mapping[FileGroup, Sequence[File]], columns: Sequence[Column]) -> bool:
    """Whether they are large, all delimited text, and seem to repeat the values of these columns."""
    # In a single column, an empty line is a row.
    if not all(part.skip is not None and part.width > 1 for part in parts):
        return False
    if sum(file.path.stat().st_size - STARTING_BYTES for files in parts.values() for file in files) < LOADING_BYTES:
        return False
    part, (file, *_) = next(iter(parts.items()))
    places, separator = part.positions(columns, file.label), part.separator.encode()
    rows = [line.split(separator) for line in next(blocks(file.path)).splitlines()]
    return len({tuple(row[at] for at in places if at < len(row)) for row in rows}) <= MOST_DISTINCT * len(rows)
