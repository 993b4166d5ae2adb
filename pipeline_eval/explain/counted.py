"""Count for the search from the slices that a run has already counted, without a query."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple, TypeVar, cast

from pipeline_eval.counts.clusters import CLUSTER
from pipeline_eval.counts.slices import ByBins, ByPeriod, Grouping, Slice, quoted_column
from pipeline_eval.explain.aims import Aim
from pipeline_eval.explain.dimensions import CLUSTERS, Categories, Dimension, Ranges
from pipeline_eval.explain.scales import Scale
from pipeline_eval.explain.search import Cut, Parts, Table
from pipeline_eval.explain.significance import Sums
from pipeline_eval.metrics.evidence import Evidence

_Key = TypeVar("_Key")


class _Slices(NamedTuple):
    """The slices of one grouping."""

    by: Sequence[Dimension]
    table: Table

    def cut(self, cut: Cut, without: Sequence[Parts]) -> Table:
        def meets(cell: Sequence[int], parts: Parts) -> bool:
            return all(cell[self.by.index(part.dimension)] in part.levels for part in parts)

        return _added_up(
            (tuple(cell[self.by.index(each)] for each in cut.by), sums)
            for cell, sums in self.table.items()
            if meets(cell, cut.within) and not any(meets(cell, parts) for parts in without)
        )


class CountedSlices:
    """A Counter that can combine only the slices which some grouping has together."""

    is_large = False

    def __init__(
        self, aim: Aim, evidence: Evidence, groupings: Sequence[Grouping], left_out: Collection[str] = ()
    ) -> None:
        rows = aim.sums(evidence.whole).rows
        known: dict[Slice, Dimension] = {CLUSTER: CLUSTERS}
        self._groupings: list[_Slices] = []
        by_cluster = [(*grouping, CLUSTER) for grouping in groupings] if evidence.context.clustered else []
        for grouping in (*groupings, *by_cluster):
            slices = evidence.slices(grouping)
            sums = list(map(aim.sums, slices.values()))
            if Sums.total(sums).rows != rows:  # A two-class view is counted only for the groupings of its rules.
                continue
            levels = []
            for part, values in zip(grouping, zip(*slices, strict=True), strict=True):
                dimension = known[part] = known.get(part) or _dimension(part, values, sums)
                names = part.names if isinstance(part, ByBins) else cast(Categories, dimension).values
                level_of = {name: at for at, name in enumerate(names)}
                levels.append([level_of.get(value, dimension.size - 1) for value in values])
            table = _added_up(zip(zip(*levels, strict=True), sums, strict=True))
            self._groupings.append(_Slices([known[part] for part in grouping], table))
        self.dimensions = [each for part, each in known.items() if each is not CLUSTERS and part.column not in left_out]

    def count(self, cuts: Sequence[Cut], without: Sequence[Parts]) -> dict[Cut, Table]:
        tables = {}
        for cut in cuts:
            needed = {*cut.by, *(part.dimension for parts in (cut.within, *without) for part in parts)}
            if slices := next((each for each in self._groupings if needed.issubset(each.by)), None):
                tables[cut] = slices.cut(cut, without)
        return tables


def _added_up(pairs: Iterable[tuple[_Key, Sums]]) -> dict[_Key, Sums]:
    found = defaultdict(list)
    for key, sums in pairs:
        found[key].append(sums)
    return {key: Sums.total(parts) for key, parts in found.items()}


def _dimension(part: Slice, values: Sequence[str | None], sums: Sequence[Sums]) -> Dimension:
    if isinstance(part, ByBins):
        return Ranges(part.column, part.edges, Scale())
    written = str(part._replace(column=quoted_column(part.column))) if isinstance(part, ByPeriod) else ""
    return Categories.of(str(part), _added_up(zip(values, sums, strict=True)), written)
