"""Count for the search from the slices that a run has already counted, without a query."""

from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np

from pipeline_eval.arrays import Array
from pipeline_eval.counts.clusters import CLUSTER
from pipeline_eval.counts.slices import ByBins, ByPeriod, Grouping, Slice, quoted_column
from pipeline_eval.explain.aims import Aim
from pipeline_eval.explain.dimensions import CLUSTERS, Categories, Dimension, Ranges
from pipeline_eval.explain.scales import Scale
from pipeline_eval.explain.search import Cut, Parts
from pipeline_eval.explain.significance import ROWS, WEIGHT
from pipeline_eval.metrics.evidence import Evidence


class _Slices(NamedTuple):
    """The slices of one grouping."""

    levels: dict[Dimension, Array]  # The level of each slice.
    sums: Array

    def meeting(self, parts: Parts) -> Array:
        meets = np.ones(len(self.sums), bool)
        for part in parts:
            meets &= np.isin(self.levels[part.dimension], part.levels)
        return meets


class CountedSlices:
    """A Counter that can combine only the slices which some grouping has together."""

    is_large = False

    def __init__(self, aim: Aim, evidence: Evidence, groupings: Sequence[Grouping]) -> None:
        rows = np.array(aim.sums(evidence.whole))[:, ROWS].sum()
        known: dict[Slice, Dimension] = {CLUSTER: CLUSTERS}
        self._groupings: list[_Slices] = []
        by_cluster = [(*grouping, CLUSTER) for grouping in groupings] if evidence.context.clustered else []
        for grouping in (*groupings, *by_cluster):
            slices = evidence.slices(grouping)
            sums = np.array([aim.sums(counts) for counts in slices.values()], float).reshape(-1, 2, 3)
            if sums[..., ROWS].sum() != rows:  # A two-class view is counted only for the groupings of its rules.
                continue
            levels = {}
            for part, values in zip(grouping, zip(*slices, strict=True), strict=True):
                dimension = known[part] = known.get(part) or _dimension(part, values, sums)
                names = part.names if isinstance(part, ByBins) else cast(Categories, dimension).values
                level_of = {name: at for at, name in enumerate(names)}
                levels[dimension] = np.array([level_of.get(value, dimension.size - 1) for value in values])
            self._groupings.append(_Slices(levels, sums))
        self.dimensions = [each for each in known.values() if each is not CLUSTERS]

    def count(self, cuts: Sequence[Cut], without: Sequence[Parts]) -> dict[Cut, Array]:
        tables = {}
        for cut in cuts:
            needed = {*cut.by, *(part.dimension for parts in (cut.within, *without) for part in parts)}
            if slices := next((each for each in self._groupings if needed <= each.levels.keys()), None):
                kept = slices.meeting(cut.within)
                for parts in without:
                    kept &= ~slices.meeting(parts)
                tables[cut] = np.zeros((*(each.size for each in cut.by), 2, 3))
                np.add.at(tables[cut], tuple(slices.levels[each][kept] for each in cut.by), slices.sums[kept])
        return tables


def _dimension(part: Slice, values: Sequence[str | None], sums: Array) -> Dimension:
    if isinstance(part, ByBins):
        return Ranges(part.column, part.edges, Scale())
    sizes: dict[str | None, Array] = {}
    for value, size in zip(values, sums[..., WEIGHT], strict=True):
        sizes[value] = sizes.get(value, 0) + size
    written = str(part._replace(column=quoted_column(part.column))) if isinstance(part, ByPeriod) else ""
    return Categories.of(str(part), sizes, written)
