"""Count large Parquet files whose needed columns have very few values, such as 0 and 1, without grouping them.

Polars compares a column with a value and sums the answers several times as fast as any engine groups rows. The files'
statistics suggest the values. They are not trusted: the sums count only if they add up to the number of rows.
"""

from collections.abc import Generator, Sequence
from itertools import product
from math import prod

from pipeline_eval.engines.embedded.files.group import GroupedFiles, path_list
from pipeline_eval.engines.embedded.files.locate import File
from pipeline_eval.engines.embedded.workspace import Workspace
from pipeline_eval.engines.libraries import pl
from pipeline_eval.query.scan import render
from pipeline_eval.query.table import REPEATS, Column

# DuckDB groups about this many rows in the time that Polars takes to load, and to start on a file.
LOADING_ROWS, STARTING_ROWS = 50_000_000, 100_000
ROWS_PER_BYTE = 25  # Hardly any file holds more, so a small one is not worth a look at its statistics.
MOST_COMBINATIONS = 27  # Three columns of 0, 1 and NULL.
MOST_ROWS_AT_ONCE = 2**21  # Polars holds whole row groups in memory.
MOST_ROWS = 2**32 - 1  # Past this, its sums would wrap.

_Values = dict[str, list[int | None]]  # By a column's name in the files, the values that it may have.


def summed_files(
    workspace: Workspace, groups: GroupedFiles, columns: Sequence[Column]
) -> Generator["pl.DataFrame | None"] | None:
    """The distinct values of some columns with their numbers of rows, in one piece. None if DuckDB is the quicker."""
    (group, files), *other_schemas = groups.items()
    if other_schemas or any(column.kind not in ("bool", "number") for column in columns):
        return None
    names = [group.columns[at].name for at in group.positions(columns, files[0].label)]
    values = _few_values(workspace, files, names)
    return _sum(files, values, [column.stored_name for column in columns]) if values else None


def _few_values(workspace: Workspace, files: Sequence[File], names: Sequence[str]) -> _Values | None:
    """The values that the statistics allow in these columns, if they are few and the rows are many."""
    enough = LOADING_ROWS + STARTING_ROWS * len(files)
    if sum(file.path.stat().st_size for file in files) * ROWS_PER_BYTE < enough:
        return None
    statistics = workspace.fetch_all(render("parquet_ranges", files=path_list(files)))
    ranges = {
        name: (low, high)
        for name, low, high, rows, largest_group in statistics
        if name in names and enough <= rows <= MOST_ROWS and largest_group <= MOST_ROWS_AT_ONCE
    }
    if len(ranges) < len(names) or prod(high - low + 2 for low, high in ranges.values()) > MOST_COMBINATIONS:
        return None
    return {name: [*range(ranges[name][0], ranges[name][1] + 1), None] for name in names}


def _sum(files: Sequence[File], values: _Values, names: Sequence[str]) -> Generator["pl.DataFrame | None"]:
    """Each combination of values that occurs, under these names, with its rows. None if the files hold others too."""
    rows = pl.scan_parquet([file.path for file in files], glob=False, hive_partitioning=False)
    rows = rows.select(pl.selectors.by_name(values))
    groups = pl.DataFrame(list(product(*values.values())), names, orient="row")
    groups = groups.cast(dict(zip(names, rows.collect_schema().dtypes(), strict=True)))
    sums = [
        pl.all_horizontal(pl.nth(at).eq_missing(value) for at, value in enumerate(combination)).sum().alias(str(number))
        for number, combination in enumerate(groups.rows())
    ]
    total, *found = rows.select(pl.len(), *sums).collect(engine="streaming").row(0)
    groups = groups.with_columns(pl.Series(REPEATS, found)).filter(pl.col(REPEATS) > 0)
    yield groups if sum(found) == total else None
