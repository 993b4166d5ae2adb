"""Count for the search with one GROUP BY in the source's engine, however many tables are wanted."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import accumulate, pairwise, permutations
from math import prod

import numpy as np

from pipeline_eval.arrays import Array
from pipeline_eval.counting.bind_bins import range_position
from pipeline_eval.counting.bind_models import cutoff_sql
from pipeline_eval.counts.clusters import CLUSTER
from pipeline_eval.explain.aims import Aim
from pipeline_eval.explain.dimensions import CLUSTERS, Categories, Dimension, Part
from pipeline_eval.explain.rows import MOST_AT_ONCE, JudgedRows, among, outcomes, position_among
from pipeline_eval.explain.search import Cut, Parts, Table
from pipeline_eval.explain.significance import Sums
from pipeline_eval.explain.survey import Survey
from pipeline_eval.query.columns import Columns
from pipeline_eval.query.scan import render

_MANY_ROWS = 100_000
_MOST_TABLES = 40  # In one query. Spark takes 64 columns in GROUPING SETS.
_MOST_SHARED_CELLS = 1_200  # Of a table that is counted in place of several smaller ones.


class GroupedRows:
    """A Counter for the columns of a source. Each row gets one number for each table: its cell and its outcome."""

    def __init__(self, rows: JudgedRows, survey: Survey, aim: Aim) -> None:
        self._rows, self._survey, self._aim = rows, survey, aim
        surveyed = survey.dimensions(aim)
        self.dimensions = list(surveyed)
        readings = enumerate(survey.readings.items())
        self._values = {column: reading.value._replace(sql=f"pe_x_{at}") for at, (column, reading) in readings}
        self.is_large = aim.term.support(rows.evidence.whole) > _MANY_ROWS
        # For the segments that are left out, the tables that have been counted.
        self._known: dict[tuple[Parts, ...], dict[Cut, Table]] = {
            (): {Cut((each,)): table for each, table in surveyed.items() if table}
        }
        self._measures = list(dict.fromkeys(Columns(rows.scan, several_sets=False).tally[:3]))

    def count(self, cuts: Sequence[Cut], without: Sequence[Parts]) -> dict[Cut, Table]:
        known = self._known.setdefault(tuple(without), {})
        if new := [cut for cut in cuts if cut not in known]:
            known |= self._subtracted(new, without) or self._counted(new, without)
        return {cut: known[cut] for cut in cuts}

    def _subtracted(self, cuts: Sequence[Cut], without: Sequence[Parts]) -> dict[Cut, Table] | None:
        """Earlier tables less the latest segment, which has few rows to count. Only whole numbers subtract exactly."""
        before = self._known.get(tuple(without[:-1]), {})
        if not without or self._rows.scan.weight or not all(cut in before for cut in cuts):
            return None
        insides = self.count([Cut(cut.by, (*without[-1], *cut.within)) for cut in cuts], without[:-1])
        return {
            cut: {cell: sums.minus(inside.get(cell, Sums())) for cell, sums in before[cut].items()}
            for cut, inside in zip(cuts, insides.values(), strict=True)
        }

    def _counted(self, cuts: Sequence[Cut], without: Sequence[Parts]) -> dict[Cut, Table]:
        covering = _covering(cuts)
        tables: dict[Cut, Array] = {}
        for some in (batch for group in self._groups(dict.fromkeys(covering.values())) for batch in _batches(group)):
            conditions = [self._meets_any(dict.fromkeys(cut.within for cut in some))]
            conditions += [f"CASE WHEN {self._meets_any(without)} THEN 1 ELSE 0 END = 0"] if without else []
            tables |= self._tables(some, " AND ".join(conditions))
        return {cut: _margin(tables[covering[cut]], covering[cut].by, cut.by) for cut in cuts}

    def _groups(self, cuts: Collection[Cut]) -> Iterable[list[Cut]]:
        """In many rows, cuts that share their conditions get a query of their own, which skips all other rows."""
        sizes, groups = Counter(cut.within for cut in cuts), defaultdict(list)
        for cut in cuts:
            groups[cut.within if self.is_large and sizes[cut.within] > 1 else None].append(cut)
        return groups.values()

    def _tables(self, cuts: Sequence[Cut], condition: str) -> dict[Cut, Array]:
        starts = list(accumulate((2 * _cells(cut.by) for cut in cuts), initial=1))
        sums = np.zeros((starts[-1], 3))  # Cell 0 gets the rows that do not meet a cut's conditions.
        for batch in self._rows.engine.fetch(self._query(cuts, starts, condition)):
            found = np.array(batch, float).reshape(-1, 1 + len(self._measures))
            sums[found[:, 0].astype(int)] = found[:, 1:]  # Without weights, the rows stand for all three sums.
        return {
            cut: sums[start:stop].reshape(*(each.size for each in cut.by), 2, 3)
            for cut, (start, stop) in zip(cuts, pairwise(starts), strict=True)
        }

    def _query(self, cuts: Sequence[Cut], starts: Sequence[int], condition: str) -> str:
        axes = dict.fromkeys((each, cut.within) for cut in cuts for each in cut.by)
        names = {axis: f"pe_level_{at}" for at, axis in enumerate(axes)}
        are_alike = len({cut.within for cut in cuts}) == 1  # Then `condition` has left only the rows that count.
        levels = {name: self._level(each, () if are_alike else within) for (each, within), name in names.items()}
        used = set(re.findall(r"pe_x_[0-9]+", " ".join([*levels.values(), condition])))
        read = {value.sql: self._survey.readings[c].value.sql for c, value in self._values.items() if value.sql in used}
        if any(dimension is CLUSTERS for dimension, _ in axes):
            read["pe_bucket"] = self._rows.scan.slices[CLUSTER].sql

        def cell(cut: Cut, start: int) -> str:
            steps = [f"{names[each, cut.within]} * {2 * _cells(cut.by[at + 1 :])}" for at, each in enumerate(cut.by)]
            return " + ".join([str(start), *steps, "pe_error"])

        rows, cells = self._rows, list(map(cell, cuts, starts))
        return render(
            "segments",
            scan=rows.scan,
            rows=rows.with_outcome(self._aim, read),
            counted=outcomes(self._aim, False, True),
            error=outcomes(self._aim, True),
            levels=levels,
            condition=condition,
            cells=cells if rows.dialect.grouping_sets else [rows.one_by_one(cells, "BIGINT")],
            numbers="" if rows.dialect.grouping_sets else rows.numbers(len(cuts)),
            measures=self._measures,
        )

    def _level(self, dimension: Dimension, within: Parts) -> str:
        """A row's level, or NULL if it does not meet some conditions."""
        if dimension is CLUSTERS:
            known = "pe_bucket + 1"
        elif isinstance(dimension, Categories):
            value = self._values[dimension.column]
            spellings = [self._survey.spellings(dimension.column, each) for each in dimension.values]
            known = position_among(self._rows.dialect, value.sql, spellings)
        else:
            known = range_position(self._values[dimension.column], dimension.edges)
        level = f"COALESCE({known}, {dimension.size - 1})"
        return f"CASE WHEN {self._meets(within)} THEN {level} END" if within else level

    def _meets(self, parts: Parts) -> str:
        return " AND ".join(test for part in parts for test in self._tests(part)) or "1 = 1"

    def _meets_any(self, segments: Iterable[Parts]) -> str:
        return f"({' OR '.join(f'({self._meets(parts)})' for parts in segments)})"

    def _tests(self, part: Part) -> Iterator[str]:
        dimension, value = part.dimension, self._values[part.dimension.column]
        if isinstance(dimension, Categories):
            raw = [raw for at in part.levels for raw in self._survey.spellings(dimension.column, dimension.values[at])]
            yield among(self._rows.dialect, value.sql, raw)
        else:
            yield f"{value.sql} IS {'NULL' if dimension.is_missing(part.levels) else 'NOT NULL'}"
            ends = zip((">=", "<"), dimension.ends(part.levels), strict=True)
            yield from (f"{value.sql} {op} {cutoff_sql(end, value)}" for op, end in ends if end is not None)


def _cells(by: Sequence[Dimension]) -> int:
    return prod(each.size for each in by)


def _batches(cuts: Iterable[Cut]) -> Iterator[list[Cut]]:
    """As many cuts at a time as one query may count."""
    some: list[Cut] = []
    for cut in cuts:
        columns = {each.column for one in (*some, cut) for each in one.by}
        if len(some) == _MOST_TABLES or len(columns) > MOST_AT_ONCE:
            yield some
            some = []
        some.append(cut)
    yield some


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


def _margin(table: Array, by: Sequence[Dimension], kept: Sequence[Dimension]) -> Table:
    """A table by some of its columns, in their given order."""
    axes = list(range(table.ndim))
    margin = np.einsum(table, axes, [*map(by.index, kept), *axes[-2:]])
    return dict(zip(np.ndindex(margin.shape[:-2]), map(Sums._make, margin.reshape(-1, 6).tolist()), strict=True))
