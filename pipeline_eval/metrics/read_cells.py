"""What the gate's label keys make of each cell of the counts, and so of each slice."""

from collections import Counter
from collections.abc import Mapping
from operator import contains
from typing import NamedTuple

from pipeline_eval.counts.labels import Labels, Raw
from pipeline_eval.counts.model import ABSTAINED, Cell
from pipeline_eval.counts.tally import Tally, add_tally
from pipeline_eval.counts.views import ANSWERED
from pipeline_eval.metrics.slice_counts import NO, YES, Context, SliceCounts


class ReadCell(NamedTuple):
    """A cell of the counts with its labels read."""

    classes: Cell | None  # None for rows that are left out for lack of a label or a prediction.
    lacks: tuple[str, ...] = ()  # Which of `actual` and `prediction` the data does not give.
    answered: Cell | None = None  # Its cell in the view of who answers, if the model may abstain.


class ReadCells:
    """Reads the cells of one run. Most already hold class names, so only the `special` ones are kept."""

    def __init__(self, cells: Mapping[Cell, Tally], labels: Labels, *, may_abstain: bool) -> None:
        self._cells, self._labels, self._may_abstain = cells, labels, may_abstain
        actual, *models = map(_class_names, (labels.actual, *labels.predictions))
        predictions = {each for each in {cell.predictions for cell in cells} if all(map(contains, models, each))}
        self.special = {
            cell: self._read(cell)
            for cell in cells
            if may_abstain or cell.actual not in actual or cell.predictions not in predictions
        }

    def __getitem__(self, cell: Cell) -> ReadCell:
        return self.special.get(cell) or ReadCell(cell)

    def rows_lacking(self, part: str) -> Counter[Cell]:
        """The evaluated rows that `no_actual` or `no_prediction` gave their `actual` or their `prediction`."""
        filled = (cell for cell, read in self.special.items() if read.classes and part in read.lacks)
        return Counter({cell: self._cells[cell].rows for cell in filled})

    def rows_with_classes(self) -> int:
        """How many rows have a label, and a prediction or an abstention."""
        left_out = sum(self._cells[cell].rows for cell, read in self.special.items() if not read.classes)
        return int(sum(tally.rows for tally in self._cells.values()) - left_out)

    def slice_counts(self, cells: dict[Cell, Tally], context: Context) -> SliceCounts:
        """The cells of one slice in terms of classes, with an account of the rows that lack one."""
        unlabelled = SliceCounts(context) if context.sample else None
        if not self.special or self.special.keys().isdisjoint(cells.keys()):
            return SliceCounts(context, cells, unlabelled=unlabelled)
        counts = SliceCounts(context, unlabelled=unlabelled)
        for cell, tally in cells.items():
            if cell in self.special:
                self._add_special(counts, cell, tally)
            else:
                add_tally(counts.cells, cell, tally)
        return counts

    def _add_special(self, counts: SliceCounts, cell: Cell, tally: Tally) -> None:
        classes, lacks, answered = self.special[cell]
        if "actual" in lacks:
            counts.no_actual += tally.rows
            if counts.unlabelled:
                predictions = tuple(self._predictions(cell))
                add_tally(counts.unlabelled.cells, Cell(predictions[0], predictions), tally)
        elif lacks:
            counts.no_prediction += tally.rows
        if answered:
            if ANSWERED not in counts.views:
                counts.views[ANSWERED] = SliceCounts(counts.context.of_view(ANSWERED))
            add_tally(counts.views[ANSWERED].cells, answered, tally)
        if classes is None or classes.predicted == ABSTAINED:
            counts.left_out += tally.rows
            if classes:
                counts.abstained += tally.rows
                counts.abstained_classes |= {classes.actual}
            return
        add_tally(counts.cells, classes, tally)
        if "prediction" in lacks:
            counts.filled += tally.rows
            counts.filled_errors += tally.rows if classes.actual != classes.predicted else 0

    def _predictions(self, cell: Cell) -> list[str | None]:
        return [column.get(raw) for column, raw in zip(self._labels.predictions, cell.predictions, strict=True)]

    def _read(self, cell: Cell) -> ReadCell:
        labels = self._labels
        actual = labels.actual.get(cell.actual)
        predictions = self._predictions(cell)
        lacks: tuple[str, ...] = ()
        if actual is None:
            actual, lacks = labels.no_actual, ("actual",)
        if predictions[0] is None:  # Filling a gap that only the champion has would make it easy to beat.
            predictions, lacks = [known or labels.no_prediction for known in predictions], (*lacks, "prediction")
        if not (actual and predictions[0]):
            return ReadCell(None, lacks)
        answered = Cell(YES, tuple(label and (NO if label == ABSTAINED else YES) for label in predictions))
        rivals = (None if label == ABSTAINED else label for label in predictions[1:])
        return ReadCell(Cell(actual, (predictions[0], *rivals)), lacks, answered if self._may_abstain else None)


def _class_names(column: Mapping[Raw, str | None]) -> set[Raw]:
    """The values of a column that are spelled as the class that they stand for."""
    return {raw for raw, name in column.items() if name and name == raw != ABSTAINED}
