"""Count for the search with one GROUP BY in the source's engine, however many tables are wanted."""

from collections.abc import Sequence
from itertools import accumulate, pairwise, permutations
from math import prod

import numpy as np

from pipeline_eval.arrays import Array
from pipeline_eval.counting.bind_bins import range_position
from pipeline_eval.errors import SourceError
from pipeline_eval.explain.aims import Aim
from pipeline_eval.explain.dimensions import Categories, Dimension
from pipeline_eval.explain.rows import CHANGED, MOST_SETS, JudgedRows, one_of, outcomes, position_among
from pipeline_eval.explain.search import Cut, Parts
from pipeline_eval.explain.significance import ROWS
from pipeline_eval.explain.survey import Survey
from pipeline_eval.query.columns import Columns
from pipeline_eval.query.scan import render

# In many rows, pairs cost more to count, and the columns of a segment stand out on their own.
_MOST_COMBINED, _MOST_COMBINED_IN_MANY_ROWS, _MANY_ROWS = 12, 5, 100_000
_MOST_SHARED_CELLS = 1_200  # Of a table that is counted in place of several smaller ones.


class GroupedRows:
    """A Counter for the columns of a source. Each row gets one number for each table: its cell and its outcome."""

    def __init__(self, rows: JudgedRows, survey: Survey, aim: Aim) -> None:
        self._rows, self._survey, self._aim = rows, survey, aim
        self.dimensions = survey.dimensions(aim)
        self._judged = np.array(aim.sums(rows.evidence.whole), float)[:, ROWS]
        self.most_combined = _MOST_COMBINED_IN_MANY_ROWS if self._judged.sum() > _MANY_ROWS else _MOST_COMBINED
        self._measures = list(dict.fromkeys(Columns(rows.scan, several_sets=False).tally[:3]))

    def count(self, cuts: Sequence[Cut], without: Sequence[Parts]) -> dict[Cut, Array]:
        covering = _covering(cuts)
        counted, tables = list(dict.fromkeys(covering.values())), {}
        for at in range(0, len(counted), MOST_SETS):
            tables |= self._tables(counted[at : at + MOST_SETS], without)
        for table in (table for cut, table in tables.items() if not (without or cut.within)):
            self._refuse_other_rows(table)
        return {cut: _margin(tables[covering[cut]], covering[cut].by, cut.by) for cut in cuts}

    def _tables(self, cuts: Sequence[Cut], without: Sequence[Parts]) -> dict[Cut, Array]:
        starts = list(accumulate((2 * _cells(cut.by) for cut in cuts), initial=1))
        sums = np.zeros((starts[-1], 3))  # Cell 0 gets the rows that do not meet a cut's conditions.
        for batch in self._rows.engine.fetch(self._query(cuts, starts, without)):
            found = np.array(batch, float).reshape(-1, 1 + len(self._measures))
            sums[found[:, 0].astype(int)] = found[:, 1:]  # Without weights, the rows stand for all three sums.
        return {
            cut: sums[start:stop].reshape(*(each.size for each in cut.by), 2, 3)
            for cut, (start, stop) in zip(cuts, pairwise(starts), strict=True)
        }

    def _refuse_other_rows(self, table: Array) -> None:
        if (table.reshape(-1, 2, 3).sum(0)[:, ROWS] != self._judged).any():
            raise SourceError(CHANGED)

    def _query(self, cuts: Sequence[Cut], starts: Sequence[int], without: Sequence[Parts]) -> str:
        conditions = [part for parts in (*without, *(cut.within for cut in cuts)) for part in parts]
        used = dict.fromkeys([*(each for cut in cuts for each in cut.by), *(part.dimension for part in conditions)])
        names = {dimension: f"pe_level_{at}" for at, dimension in enumerate(used)}
        columns = {column: f"pe_x_{at}" for at, column in enumerate(dict.fromkeys(each.column for each in used))}

        def meets(parts: Parts) -> str:
            return " AND ".join(one_of(names[part.dimension], part.levels) for part in parts)

        def cell(cut: Cut, start: int) -> str:
            steps = [f"{names[each]} * {2 * _cells(cut.by[at + 1 :])}" for at, each in enumerate(cut.by)]
            number = " + ".join([str(start), *steps, "pe_error"])
            return f"CASE WHEN {meets(cut.within)} THEN {number} END" if cut.within else number

        rows, read = self._rows, {name: self._survey.readings[column].value.sql for column, name in columns.items()}
        cells = list(map(cell, cuts, starts))
        return render(
            "segments",
            scan=rows.scan,
            rows=rows.with_outcome(self._aim, read),
            counted=outcomes(self._aim, False, True),
            error=outcomes(self._aim, True),
            levels={name: self._level(each, columns[each.column]) for each, name in names.items()},
            taken=list(map(meets, without)),
            cells=cells if rows.dialect.grouping_sets else [rows.one_by_one(cells, "BIGINT")],
            numbers="" if rows.dialect.grouping_sets else rows.numbers(len(cuts)),
            measures=self._measures,
        )

    def _level(self, dimension: Dimension, value: str) -> str:
        dialect, column = self._rows.dialect, dimension.column
        if isinstance(dimension, Categories):
            level = position_among(dialect, value, [self._survey.spellings(column, each) for each in dimension.values])
        elif dimension.edges:
            level = range_position(self._survey.readings[column].value._replace(sql=value), dimension.edges)
        else:
            level = f"CASE WHEN {value} IS NOT NULL THEN 0 END"
        return f"COALESCE({level}, {dimension.size - 1})"


def _cells(by: Sequence[Dimension]) -> int:
    return prod(each.size for each in by)


def _covering(cuts: Sequence[Cut]) -> dict[Cut, Cut]:
    """For each cut, the one to count in its place. A table by four columns holds six by two, at the cost of one."""
    left, covering = dict.fromkeys(sorted(cuts, key=lambda cut: -len(cut.by))), {}
    while left:
        by, within = next(iter(left))
        for more in dict.fromkeys(each for cut in left if cut.within == within for each in cut.by):
            helps = any(Cut(each, within) in left for each in _subsets((*by, more)) if more in each)
            if more not in by and helps and _cells((*by, more)) <= _MOST_SHARED_CELLS:
                by = (*by, more)
        for cut in (Cut(each, within) for each in _subsets(by)):
            if cut in left:
                del left[cut]
                covering[cut] = Cut(by, within)
    return covering


def _subsets(by: Sequence[Dimension]) -> list[tuple[Dimension, ...]]:
    return [each for n in (1, 2) for each in permutations(by, n)]


def _margin(table: Array, by: Sequence[Dimension], kept: Sequence[Dimension]) -> Array:
    """A table by some of its columns, in their given order."""
    axes = list(range(table.ndim))
    return np.asarray(np.einsum(table, axes, [*map(by.index, kept), *axes[-2:]]))
