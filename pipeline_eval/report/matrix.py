"""The section that shows the confusion matrix as a heat map."""

import math
from collections.abc import Iterator, Sequence

from pipeline_eval.formatting import plural
from pipeline_eval.report.elements import Capacity, HeatMap, Section, TableCell
from pipeline_eval.report.lookup import failing_classes, is_ordered, lacks_cutoff
from pipeline_eval.report.words import NO_CUTOFF, class_name, clipped, percent, rounded, showing
from pipeline_eval.result.model import Evaluation

_SHADES = 5
# By whether the actual and the predicted class are the positive one.
_ROLES = {(True, True): "TP", (True, False): "FN · Type II", (False, True): "FP · Type I", (False, False): "TN"}


def section(result: Evaluation, capacity: Capacity) -> Section | None:
    if lacks_cutoff(result):
        return Section("Confusion matrix", "There is none, as no label is predicted.", texts=[NO_CUTOFF])
    if not result.matrix:
        return None
    shown = _shown(result, capacity.classes)
    at, rest = {label: index for index, label in enumerate(shown)}, len(shown)
    columns = [clipped(label, 30) for label in shown] + (["Others"] if len(shown) < len(result.classes) else [])
    counts: list[list[float]] = [[0] * len(columns) for _ in shown]
    for actual, amounts in zip(shown, counts, strict=True):
        for predicted, count in result.matrix.counts_of(actual).items():
            amounts[at.get(predicted, rest)] += count
    yes = at.get(result.positive or "") if len(result.classes) == 2 else None

    rows = []
    for row, amounts in enumerate(counts):
        roles = ["" if yes is None else _ROLES[row == yes, column == yes] for column in range(len(columns))]
        cells = [_cell(n, sum(amounts), roles[column], right=row == column) for column, n in enumerate(amounts)]
        rows.append([TableCell(columns[row]), *cells, TableCell(rounded(sum(amounts)))])
    totals = list(map(sum, zip(*counts, strict=True)))
    which = (
        "those that break a rule, with what they are mistaken for"
        if failing_classes(result)
        else "those in the commonest errors"
    )
    which = f"classes: {which}. Totals are of these rows"
    matrix = HeatMap(columns, rows, [*map(rounded, (*totals, sum(totals)))], showing(rest, len(result.classes), which))

    about = f"{'Weights' if result.weighted else 'Counts'} and shares of each actual class. The diagonal is right."
    if is_ordered(result):
        about += " The classes are in their order, so an error is worse the further it is from the diagonal."
    if result.rows.abstained:
        about += f" It leaves out {plural(result.rows.abstained, 'row')} that the model did not answer."
    if yes is not None:
        name = class_name(shown[yes])
        about += f" A false negative (FN) is {name} that was missed; a false positive (FP) is a false alarm."
    return Section("Confusion matrix", about, matrix=matrix)


def _shown(result: Evaluation, most: int) -> Sequence[str]:
    if len(result.classes) <= most:
        return result.classes
    confused = [label for error in result.confusions for label in (error.actual, error.predicted)]
    chosen = list(dict.fromkeys([*_failing_and_mistaken_for(result, most), *confused, *result.classes[:most]]))[
        : max(most - 2, 2)
    ]
    return sorted(chosen, key=result.classes.index) if is_ordered(result) else chosen


def _failing_and_mistaken_for(result: Evaluation, most: int) -> Iterator[str]:
    """Each of the worst failing classes, followed by the class that it is most often mistaken for."""
    for label in failing_classes(result)[:most]:
        yield label
        yield from (cell.predicted for cell in result.matrix.commonest_errors(label, 1))


def _cell(count: float, total: float, role: str, *, right: bool) -> TableCell:
    if not count:
        return TableCell("0", tone="empty", tag=role)
    shade = min(math.ceil(_SHADES * math.sqrt(count / total)), _SHADES)
    return TableCell(rounded(count), percent(count / total), f"{'right' if right else 'wrong'}{shade}", tag=role)
