"""Reads the counts of two-class views, which counts/views.py describes."""

from collections.abc import Mapping

from pipeline_eval.counts.model import Cell, Counts
from pipeline_eval.counts.slices import Grouping, SliceValues
from pipeline_eval.counts.tally import add_tally
from pipeline_eval.counts.views import VIEW
from pipeline_eval.metrics.slice_counts import NO, Context, SliceCounts


def read_views(
    counts: Counts, names: Mapping[str, str], grouping: Grouping, values: SliceValues, context: Context
) -> dict[str, SliceCounts]:
    """One slice's views. `names` has the name of each in the counts, and in terms of the gate's classes."""
    by, views = (VIEW, *grouping), {}
    for counted, name in names.items() if by in counts.cells else ():
        view = views[name] = SliceCounts(context.of_view(name))
        yes = str(view.context.positive)
        for cell, tally in counts.cells[by].get((counted, *values), {}).items():
            if classes := _classes(cell, yes):
                add_tally(view.cells, classes, tally)
            elif cell.actual is not None:
                view.left_out += tally.rows
        for key, slices in counts.bins.items():
            if key.grouping == by:
                read = ((_classes(cell, yes), bins) for cell, bins in slices.get((counted, *values), {}).items())
                view.bins[key.models] = [(classes, bins) for classes, bins in read if classes]
    return views


def _classes(cell: Cell, yes: str) -> Cell | None:
    """None for rows that lack a label, or a prediction by the model that is judged."""
    actual, *predictions = ({True: yes, False: NO}.get(answer) for answer in (cell.actual, *cell.predictions))
    return Cell(actual, tuple(predictions)) if actual and predictions[0] else None
