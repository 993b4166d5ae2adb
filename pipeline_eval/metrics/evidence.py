"""Counts with their labels read and their errors priced."""

from collections import Counter
from collections.abc import Mapping
from copy import copy
from fractions import Fraction
from operator import call
from typing import NamedTuple

from pipeline_eval.counts.clusters import BUCKETS, CLUSTER, number_of_clusters, position
from pipeline_eval.counts.design import Design, side_by_side, weighted_up
from pipeline_eval.counts.labels import EXCLUDE, LabelPolicy, read_labels, steps_of
from pipeline_eval.counts.model import ABSTAINED, CANDIDATE, CHAMPION, Cell, Counts, ScoreKey, add_examples
from pipeline_eval.counts.slices import Grouping, SliceValues, slice_key, value_order
from pipeline_eval.counts.tally import add_tally
from pipeline_eval.counts.views import ANSWERED, VIEW
from pipeline_eval.errors import DataError, listed
from pipeline_eval.metrics.sample import Sample
from pipeline_eval.metrics.slice_counts import NO, YES, Context, CostColumn, PartName, Price, SliceCounts
from pipeline_eval.metrics.views import read_views

# For each (actual, predicted) error, its cost or the column that holds it.
Costs = Mapping[tuple[str, str], Fraction | str]
Slices = dict[SliceValues, SliceCounts]
_PLAIN = Design()


class _ReadCell(NamedTuple):
    """What the gate's label keys make of a cell of the counts."""

    classes: Cell | None  # None for rows that are left out for lack of a label or a prediction.
    lacks: tuple[str, ...]  # Which of `actual` and `prediction` the data does not give.
    answered: Cell | None = None  # Its cell in the view of who answers, if the model may abstain.


class Evidence:
    """One run's counts in terms of classes: a SliceCounts for all rows (`whole`), and one for each slice."""

    def __init__(
        self, counts: Counts, policy: LabelPolicy, costs: Costs, design: Design = _PLAIN, *, may_abstain: bool = False
    ) -> None:
        self.counts, self.policy, self.design, self.may_abstain = counts, policy, design, may_abstain
        self.has_champion = counts.models > CHAMPION
        self.labels = read_labels(counts, policy)
        self._read_cells = {cell: self._read(cell) for cell in counts.whole}
        self._slices: dict[Grouping, Slices] = {}
        names = counts.views.cells[VIEW,] if counts.views else ()
        self._view_names = {str(name): self.class_of(str(name)) or str(name) for (name,) in names}
        is_sampled = design.strata and any("actual" in read.lacks for read in self._read_cells.values())
        sample = Sample(counts, design.strata, self.labels) if is_sampled else None
        self._weighted = weighted_up(counts, design.strata, sample.factor) if sample else counts
        self._parts = _parts(self._weighted, design, sample)
        self.context = self._context(costs)._replace(
            clustered=bool(design.cluster),
            clusters=number_of_clusters(counts.lowest_hashes) if design.cluster else None,
            sample=sample,
        )
        self.whole = self.slices(()).get(()) or SliceCounts(self.context)
        self._refuse_unusable_costs()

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
            found = {
                tuple([values[i] for i in order]): self._with_parts(known, values)
                for values in self.counts.cells[known]
            }
            orders = list(map(value_order, grouping))
            self._slices[grouping] = dict(sorted(found.items(), key=lambda item: tuple(map(call, orders, item[0]))))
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
        for cell, (classes, lacks, _) in self._read_cells.items():
            if classes is None:
                part = next((part for part in lacks if not settled[part]), None)
                if part and (self.policy.no_actual if part == "actual" else self.policy.no_prediction) != EXCLUDE:
                    rows[part] += self.counts.whole[cell].rows
        return rows

    def rows_in_views(self) -> int:
        """How many rows each two-class view has: those with a label that the model itself answers or abstains on."""
        cells = [
            cell for cell, (classes, lacks, _) in self._read_cells.items() if classes and "prediction" not in lacks
        ]
        return sum(self.counts.whole[cell].rows for cell in cells)

    def without_weight(self) -> int:
        """How many of the evaluated rows lack a weight."""
        return sum(rows for cell, rows in self.counts.no_weight.items() if self._read_cells[cell].classes)

    def given_no_actual(self) -> Counter[str | None]:
        """How many evaluated rows `no_actual` gave their class, by what the data has in its place."""
        rows: Counter[str | None] = Counter()
        for cell, (classes, lacks, _) in self._read_cells.items():
            if classes and "actual" in lacks:
                rows[cell.actual] += self.counts.whole[cell].rows
        return rows

    def filled_throughout(self, part: str) -> bool:
        """Whether there are evaluated rows, and `no_actual` or `no_prediction` gave every one of them this part."""
        evaluated = [lacks for classes, lacks, _ in self._read_cells.values() if classes]
        return bool(evaluated) and all(part in lacks for lacks in evaluated)

    def _predictions(self, cell: Cell) -> list[str | None]:
        return [column.get(raw) for column, raw in zip(self.labels.predictions, cell.predictions, strict=True)]

    def _read(self, cell: Cell) -> _ReadCell:
        labels = self.labels
        actual = labels.actual.get(cell.actual)
        predictions = self._predictions(cell)
        lacks: tuple[str, ...] = ()
        if actual is None:
            actual, lacks = labels.no_actual, ("actual",)
        if predictions[0] is None:  # Filling a gap that only the champion has would make it easy to beat.
            predictions, lacks = [known or labels.no_prediction for known in predictions], (*lacks, "prediction")
        if not (actual and predictions[0]):
            return _ReadCell(None, lacks)
        answered = Cell(YES, tuple(label and (NO if label == ABSTAINED else YES) for label in predictions))
        rivals = (None if label == ABSTAINED else label for label in predictions[1:])
        return _ReadCell(Cell(actual, (predictions[0], *rivals)), lacks, answered if self.may_abstain else None)

    def _with_parts(self, grouping: Grouping, values: SliceValues) -> SliceCounts:
        counts = self._slice(self._weighted, grouping, values)
        for kind, source in self._parts.items():
            if grouping in source.cells:
                part = counts.parts[kind] = self._slice(source, grouping, values)
                for name in counts.views.keys() & part.views.keys():
                    counts.views[name].parts[kind] = part.views[name]
        return counts

    def _slice(self, source: Counts, grouping: Grouping, values: SliceValues) -> SliceCounts:
        counts = SliceCounts(self.context, unlabelled=SliceCounts(self.context) if self.context.sample else None)
        for cell, tally in source.cells[grouping][values].items():
            classes, lacks, answered = self._read_cells[cell]
            if "actual" in lacks:
                counts.no_actual += tally.rows
                if counts.unlabelled:
                    predictions = tuple(self._predictions(cell))
                    add_tally(counts.unlabelled.cells, Cell(predictions[0], predictions), tally)
            elif lacks:
                counts.no_prediction += tally.rows
            if answered:
                view = counts.views.setdefault(ANSWERED, SliceCounts(self.context.of_view(ANSWERED)))
                add_tally(view.cells, answered, tally)
            if classes is None or classes.predicted == ABSTAINED:
                counts.left_out += tally.rows
                if classes:
                    counts.abstained += tally.rows
                    counts.abstained_classes |= {classes.actual}
                continue
            add_tally(counts.cells, classes, tally)
            if "prediction" in lacks:
                counts.filled += tally.rows
                counts.filled_errors += tally.rows if classes.actual != classes.predicted else 0
        for key, slices in source.bins.items():
            if key.grouping == grouping:  # A row that abstains keeps its score.
                read = ((self._read_cells[cell].classes, bins) for cell, bins in slices.get(values, {}).items())
                counts.bins[key.models] = [(classes, bins) for classes, bins in read if classes]
        if source.views:
            counts.views |= read_views(source.views, self._view_names, grouping, values, self.context)
        return counts

    def _context(self, costs: Costs) -> Context:
        prices: dict[tuple[str, str], Price] = {}
        problem = "" if costs else "the gate has no `costs`"
        given: dict[tuple[str, str], Fraction | str] = {}
        for pair, price in costs.items():
            actual, predicted = map(self.labels.find, pair)
            if actual is None or predicted is None:
                problem = f"`costs` names {listed(pair)}, but the labels are {listed(self.labels.classes)}"
            elif given.setdefault((actual, predicted), price) != price:
                raise DataError(
                    f"`costs` has two costs for {actual} -> {predicted}, since {' -> '.join(pair)} is read as that"
                    " too. Keep one, or give a column of costs."
                )
            elif isinstance(price, Fraction):
                prices[actual, predicted] = price
            elif price in self.counts.cost_columns:
                prices[actual, predicted] = CostColumn(self.counts.cost_columns.index(price))
            else:
                problem = f"the cost column {price!r} was not counted"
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

    def _refuse_unusable_costs(self) -> None:
        for cell, tally in self.whole.cells.items() if self.counts.cost_columns else ():
            for model, predicted in enumerate(cell.predictions):
                price = self.context.price(cell, model)
                if isinstance(price, CostColumn) and (rows := tally.costs[price.at].unusable):
                    raise DataError(
                        f"The cost column {self.counts.cost_columns[price.at]!r} is missing, negative or not a finite"
                        f" number for {rows:,.0f} of the {cell.actual} -> {predicted} errors. Give each a cost."
                    )


def _parts(counts: Counts, design: Design, sample: Sample | None) -> dict[PartName, Counts]:
    parts: dict[PartName, Counts] = {}
    if design.cluster:
        parts["clusters"] = side_by_side(counts, (CLUSTER,), lambda values: position(*values), BUCKETS)
    if sample:
        parts["strata"] = side_by_side(counts, design.strata, sample.positions.__getitem__, len(sample.strata))
    return parts
