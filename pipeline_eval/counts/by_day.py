"""Splits counts that have the day as one more slice into the counts of single days, or of runs of days."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from pipeline_eval.counts.bins import ScoreBins
from pipeline_eval.counts.model import Cell, Counts, ScoreKey
from pipeline_eval.counts.slices import Grouping, Slice, SliceValues
from pipeline_eval.counts.tally import Tally, add_tally

_Cells = TypeVar("_Cells")


def with_day(grouping: Grouping, day: Slice) -> Grouping:
    return grouping if day in grouping else (*grouping, day)


class CountsByDay:
    """Counts in which every grouping has the slice `day`."""

    def __init__(self, counts: Counts, day: Slice) -> None:
        self._counts, self._day = (
            replace(counts, lowest_hashes={}),
            day,
        )  # They only estimate how many clusters there are.
        self._cells = {by: self._indexed(by, slices) for by, slices in counts.cells.items() if day in by}
        self._bins = {key: self._indexed(key.grouping, s) for key, s in counts.bins.items() if day in key.grouping}

    @property
    def is_separable(self) -> bool:
        """Whether it holds nothing that belongs to some day without saying which.

        Tallies and bins have their day. Any other figure, such as a repeated key, must be absent or zero, as it then
        is on each day too.
        """
        counts = self._counts
        plain = Counts(counts.cells, counts.bins, counts.models, counts.cost_columns, keys=counts.keys)
        findings = [figure for name, figure in counts.keys._asdict().items() if name != "of_one_run"]
        return counts == plain and not any(findings) and None not in self._cells[self._day,]

    def of_days(self, days: Sequence[str], groupings: Iterable[Grouping], keys: Iterable[ScoreKey]) -> Counts:
        """What a count of these days alone would give, though its bins of scores might be finer."""
        return replace(
            self._counts,
            cells={grouping: self._cells_of(days, grouping) for grouping in groupings},
            bins={key: self._bins_of(days, key) for key in keys},
        )

    def _cells_of(self, days: Sequence[str], grouping: Grouping) -> dict[SliceValues, dict[Cell, Tally]]:
        found: dict[SliceValues, dict[Cell, Tally]] = {}
        by_day = self._cells[with_day(grouping, self._day)]
        for values, cells in (pair for day in days for pair in by_day.get(day, ())):
            for cell, tally in cells.items():
                add_tally(found.setdefault(values[: len(grouping)], {}), cell, tally)
        return found

    def _bins_of(self, days: Sequence[str], key: ScoreKey) -> dict[SliceValues, dict[Cell, ScoreBins]]:
        found: dict[SliceValues, dict[Cell, list[ScoreBins]]] = {}
        by_day = self._bins[key._replace(grouping=with_day(key.grouping, self._day))]
        for values, cells in (pair for day in days for pair in by_day.get(day, ())):
            parts = found.setdefault(values[: len(key.grouping)], {})
            for cell, bins in cells.items():
                parts.setdefault(cell, []).append(bins)
        return {
            values: {cell: ScoreBins.join(parts) for cell, parts in cells.items()} for values, cells in found.items()
        }

    def _indexed(
        self, grouping: Grouping, slices: Mapping[SliceValues, _Cells]
    ) -> dict[Any, list[tuple[SliceValues, _Cells]]]:
        by_day, at = defaultdict(list), grouping.index(self._day)
        for values, cells in slices.items():
            by_day[values[at]].append((values, cells))
        return by_day
