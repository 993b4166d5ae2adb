"""How the rows came about: in clusters, and labelled only in a sample. Both are counted as further slices."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple, TypeVar

from pipeline_eval.arrays import Array, np
from pipeline_eval.counts.bins import ScoreBins
from pipeline_eval.counts.clusters import CLUSTER
from pipeline_eval.counts.model import Cell, Counts, ScoreKey
from pipeline_eval.counts.slices import ByValue, Grouping, SliceValues, slice_key
from pipeline_eval.counts.tally import Tally, add_tally

PREDICTED = ByValue("(predicted)")  # The slice whose value is a row's predicted class.
T = TypeVar("T")
_Tables = Mapping[Grouping, Mapping[SliceValues, Mapping[Cell, T]]]


class Design(NamedTuple):
    """The keys `cluster` and `sampled_by`."""

    cluster: str | None = None  # A column.
    strata: Grouping = ()

    def groupings(self, by: Grouping) -> list[Grouping]:
        """All that must be counted to judge rows by a grouping."""
        clustered = [by, _joined(by, (CLUSTER,))] if self.cluster else [by]
        return list(dict.fromkeys([*clustered, *(_joined(each, self.strata) for each in clustered)]))

    def score_keys(self, key: ScoreKey) -> list[ScoreKey]:
        """Likewise for scores. Each model's effect on a cluster is worked out alone, so pairs need no buckets."""
        design = self if len(key.models) == 1 else self._replace(cluster=None)
        return [ScoreKey(by, key.models) for by in design.groupings(key.grouping)]


def _joined(by: Grouping, more: Grouping) -> Grouping:
    return tuple(dict.fromkeys([*by, *more]))


def split(
    tables: _Tables[T], by: Grouping, more: Grouping
) -> Iterator[tuple[SliceValues, SliceValues, Cell, T]] | None:
    """Each cell of a grouping, cut by some more slices, with the values of both. None if it was not counted so."""
    wanted = {*map(slice_key, by), *map(slice_key, more)}
    found = next((known for known in tables if set(map(slice_key, known)) == wanted), None)
    if found is None:
        return None
    order = list(map(slice_key, found))
    ours, theirs = ([order.index(slice_key(part)) for part in parts] for parts in (by, more))
    return (
        (values, part, cell, held)
        for both, cells in tables[found].items()
        for values, part in [(tuple([both[at] for at in ours]), tuple([both[at] for at in theirs]))]
        for cell, held in cells.items()
    )


def weighted_up(counts: Counts, strata: Grouping, factor: Callable[[SliceValues], float]) -> Counts:
    """The counts with each row's weight times its stratum's factor. What was not counted by stratum is left out."""
    cells: dict[Grouping, dict[SliceValues, dict[Cell, Tally]]] = {}
    for by in counts.cells:
        if (entries := split(counts.cells, by, strata)) is not None:
            slices = cells[by] = {}
            for values, stratum, cell, tally in entries:
                add_tally(slices.setdefault(values, {}), cell, tally.weighted(factor(stratum)))
    bins = _rebuilt_bins(counts, strata, lambda stratum, bins: bins.weighted(factor(stratum)))
    return replace(counts, cells=cells, bins=bins, views=counts.views and weighted_up(counts.views, strata, factor))


def side_by_side(counts: Counts, parts: Grouping, position: Callable[[SliceValues], int], size: int) -> Counts:
    """The counts with each sum as an array, which has a value for each part. A score bin knows its part's position."""
    cells: dict[Grouping, dict[SliceValues, dict[Cell, Tally]]] = {}
    width = 3 * (1 + len(counts.cost_columns))  # Of a flat tally.
    for by in counts.cells:
        if CLUSTER not in by and (entries := split(counts.cells, by, parts)) is not None:
            sums: dict[tuple[SliceValues, Cell], Array] = defaultdict(lambda: np.zeros((size, width)))
            for values, part, cell, tally in entries:
                sums[values, cell][position(part)] += tally.flat()
            slices = cells[by] = {}
            for (values, cell), table in sums.items():
                slices.setdefault(values, {})[cell] = Tally.from_flat(list(table.T))
    bins = _rebuilt_bins(
        counts, parts, lambda part, bins: bins._replace(parts=np.full(len(bins.table), position(part)))
    )
    views = counts.views and side_by_side(counts.views, parts, position, size)
    return replace(counts, cells=cells, bins=bins, views=views)


def _rebuilt_bins(
    counts: Counts, parts: Grouping, change: Callable[[SliceValues, ScoreBins], ScoreBins]
) -> dict[ScoreKey, dict[SliceValues, dict[Cell, ScoreBins]]]:
    """Each table of score bins, put together again from those of its parts after a change to each."""
    rebuilt: dict[ScoreKey, dict[SliceValues, dict[Cell, ScoreBins]]] = {}
    for key in counts.bins:
        tables = {other.grouping: table for other, table in counts.bins.items() if other.models == key.models}
        if (entries := split(tables, key.grouping, parts)) is not None:
            pieces = defaultdict(list)
            for values, part, cell, bins in entries:
                pieces[values, cell].append(change(part, bins))
            slices = rebuilt[key] = {}
            for (values, cell), some in pieces.items():
                slices.setdefault(values, {})[cell] = ScoreBins.join(some)
    return rebuilt
