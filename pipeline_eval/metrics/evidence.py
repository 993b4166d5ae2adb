"""Counts with their labels read and their errors priced."""

from collections import Counter
from collections.abc import Mapping
from copy import copy
from operator import itemgetter

from pipeline_eval.counts.clusters import BUCKETS, CLUSTER, number_of_clusters, position
from pipeline_eval.counts.design import Design, side_by_side, weighted_up
from pipeline_eval.counts.labels import EXCLUDE, LabelPolicy, steps_of
from pipeline_eval.counts.model import ABSTAINED, CANDIDATE, CHAMPION, Cell, Counts, ScoreKey, add_examples
from pipeline_eval.counts.read_labels import read_labels
from pipeline_eval.counts.slices import Grouping, SliceValues, slice_key, value_order
from pipeline_eval.counts.views import VIEW
from pipeline_eval.metrics.prices import Costs, read_prices, refuse_unusable_costs
from pipeline_eval.metrics.read_cells import ReadCells
from pipeline_eval.metrics.sample import Sample
from pipeline_eval.metrics.slice_counts import Context, PartName, SliceCounts
from pipeline_eval.metrics.views import read_views

Slices = dict[SliceValues, SliceCounts]
_PLAIN = Design()


class Evidence:
    """One run's counts in terms of classes: a SliceCounts for all rows (`whole`), and one for each slice."""

    def __init__(
        self, counts: Counts, policy: LabelPolicy, costs: Costs, design: Design = _PLAIN, *, may_abstain: bool = False
    ) -> None:
        self.counts, self.policy, self.design, self.may_abstain = counts, policy, design, may_abstain
        self.has_champion = counts.models > CHAMPION
        self.labels = read_labels(counts, policy)
        self._read_cells = ReadCells(counts.whole, self.labels, may_abstain=may_abstain)
        self._slices: dict[Grouping, Slices] = {}
        names = counts.views.cells[VIEW,] if counts.views else ()
        self._view_names = {str(name): self.class_of(str(name)) or str(name) for (name,) in names}
        is_sampled = design.strata and any("actual" in read.lacks for read in self._read_cells.special.values())
        sample = Sample(counts, design.strata, self.labels) if is_sampled else None
        self._weighted = weighted_up(counts, design.strata, sample.factor) if sample else counts
        self._parts = _parts(self._weighted, design, sample)
        self.context = self._context(costs)._replace(
            clustered=bool(design.cluster),
            clusters=number_of_clusters(counts.lowest_hashes) if design.cluster else None,
            sample=sample,
        )
        self.whole = self.slices(()).get(()) or SliceCounts(self.context)
        refuse_unusable_costs(self.whole, counts.cost_columns)

    def class_of(self, counted: str) -> str | None:
        """The class that one of the counts' `classes` stands for."""
        return self.labels.find(counted) if self.policy.multilabel else self.labels.predictions[0].get(counted)

    def predicted_class(self, cell: Cell) -> str | None:
        """What the model predicts in a cell of other counts than these, which may hold a label that is new."""
        known = self.labels.predictions[CANDIDATE]
        if cell.predicted in known or not isinstance(cell.predicted, str):
            return known.get(cell.predicted)
        return self.labels.find(cell.predicted) or cell.predicted

    def counted(self, grouping: Grouping) -> Grouping | None:
        """The grouping as the counts spell and order it, if they have it."""
        if grouping in self._weighted.cells:
            return grouping
        wanted = set(map(slice_key, grouping))
        return next((known for known in self._weighted.cells if set(map(slice_key, known)) == wanted), None)

    def has_bins(self, key: ScoreKey) -> bool:
        grouping = self.counted(key.grouping)
        return grouping is not None and ScoreKey(grouping, key.models) in self._weighted.bins

    def slices(self, grouping: Grouping) -> Slices:
        """Each slice that has mature rows, with numbers in their order. Empty if the grouping was not counted."""
        if grouping not in self._slices:
            known = self.counted(grouping)
            if known is None:
                return {}
            order = [list(map(slice_key, known)).index(slice_key(part)) for part in grouping]
            counted = _in_order(list(self.counts.cells[known]), known, order)
            named = counted if order == sorted(order) else map(itemgetter(*order), counted)
            found = (self._with_parts(known, values) for values in counted)
            self._slices[grouping] = dict(zip(named, found, strict=True))
        return self._slices[grouping]

    def with_slices(self, slices: dict[Grouping, Slices]) -> "Evidence":
        """The same classes and costs, with other rows."""
        other = copy(self)
        other._slices, other.whole = slices, slices[()][()]
        return other

    def examples(self, by_cell: Mapping[Cell, list[str]]) -> dict[tuple[str, str], list[str]]:
        """A few ids for each kind of error, from those of some cells of the counts."""
        found: dict[tuple[str, str], list[str]] = {}
        for cell, ids in by_cell.items():
            if (classes := self._read_cells[cell].classes) and classes.predicted not in (classes.actual, ABSTAINED):
                add_examples(found, (classes.actual, classes.predicted), ids)
        return found

    def unexplained(self) -> dict[str, int]:
        """How many rows are left out although the gate does not say `exclude`, by the part that they lack."""
        rows: Counter[str] = Counter()
        settled = {"actual": self.labels.no_actual or self.context.sample, "prediction": self.labels.no_prediction}
        for cell, (classes, lacks, _) in self._read_cells.special.items():
            if classes is None:
                part = next((part for part in lacks if not settled[part]), None)
                if part and (self.policy.no_actual if part == "actual" else self.policy.no_prediction) != EXCLUDE:
                    rows[part] += self.counts.whole[cell].rows
        return rows

    def rows_in_views(self) -> int:
        """How many rows each two-class view has: those with a label that the model itself answers or abstains on."""
        return self._read_cells.rows_with_classes() - self._read_cells.rows_lacking("prediction").total()

    def without_weight(self) -> int:
        """How many of the evaluated rows lack a weight."""
        return sum(rows for cell, rows in self.counts.no_weight.items() if self._read_cells[cell].classes)

    def given_no_actual(self) -> Counter[str | None]:
        """How many evaluated rows `no_actual` gave their class, by what the data has in its place."""
        rows: Counter[str | None] = Counter()
        for cell, filled in self._read_cells.rows_lacking("actual").items():
            rows[cell.actual] += filled
        return rows

    def filled_throughout(self, part: str) -> bool:
        """Whether there are evaluated rows, and `no_actual` or `no_prediction` gave every one of them this part."""
        filled = self._read_cells.rows_lacking(part).total()
        return bool(filled) and filled == self._read_cells.rows_with_classes()

    def _with_parts(self, grouping: Grouping, values: SliceValues) -> SliceCounts:
        counts = self._slice(self._weighted, grouping, values)
        for kind, source in self._parts.items():
            if grouping in source.cells:
                part = counts.parts[kind] = self._slice(source, grouping, values)
                for name in counts.views.keys() & part.views.keys():
                    counts.views[name].parts[kind] = part.views[name]
        return counts

    def _slice(self, source: Counts, grouping: Grouping, values: SliceValues) -> SliceCounts:
        counts = self._read_cells.slice_counts(source.cells[grouping][values], self.context)
        for key, slices in source.bins.items():
            if key.grouping == grouping:  # A row that abstains keeps its score.
                read = ((self._read_cells[cell].classes, bins) for cell, bins in slices.get(values, {}).items())
                counts.bins[key.models] = [(classes, bins) for classes, bins in read if classes]
        if source.views:
            counts.views |= read_views(source.views, self._view_names, grouping, values, self.context)
        return counts

    def _context(self, costs: Costs) -> Context:
        prices, problem = read_prices(costs, self.labels, self.counts.cost_columns)
        weighted = any(not tally.rows == tally.weight == tally.square for tally in self._weighted.whole.values())
        steps = steps_of(self.labels.classes, self.policy)
        scored = [name for name in map(self.class_of, self.counts.classes) if name in steps]
        keys, multilabel = self.counts.keys, self.policy.multilabel
        return Context(
            self.labels.positive,
            prices,
            problem,
            weighted,
            keys,
            steps,
            multilabel,
            sorted(scored, key=steps.__getitem__),
        )


def _in_order(slices: list[SliceValues], grouping: Grouping, positions: list[int]) -> list[SliceValues]:
    """Slices sorted by their values at some positions."""
    keys = [map(value_order(grouping[at]), map(itemgetter(at), slices)) for at in positions]
    return [row[-1] for row in sorted(zip(*keys, slices, strict=True))]


def _parts(counts: Counts, design: Design, sample: Sample | None) -> dict[PartName, Counts]:
    parts: dict[PartName, Counts] = {}
    if design.cluster:
        parts["clusters"] = side_by_side(counts, (CLUSTER,), lambda values: position(*values), BUCKETS)
    if sample:
        parts["strata"] = side_by_side(counts, design.strata, sample.positions.__getitem__, len(sample.strata))
    return parts
