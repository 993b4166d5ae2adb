"""The confusion matrix as a heat map."""

import math
from collections import defaultdict
from collections.abc import Sequence

from pipeline_eval.report.parts import Figure, Heat, Room, Section
from pipeline_eval.report.words import class_name, clipped, more, percent, short_amount
from pipeline_eval.result.model import Evaluation

_SHADES = 5
# By whether the actual and the predicted class are the positive one.
_ROLES = {(True, True): "TP", (True, False): "FN · Type II", (False, True): "FP · Type I", (False, False): "TN"}


def section(result: Evaluation, room: Room) -> Section:
    if not result.matrix:
        return Section("Confusion matrix")
    shown = _shown(result, room.classes)
    at, rest = {label: index for index, label in enumerate(shown)}, len(shown)
    columns = [*(clipped(label, 30) for label in shown), *["Others"] * (len(shown) < len(result.classes))]
    counts: dict[tuple[int, int], float] = defaultdict(int)
    for cell in result.matrix:
        counts[at.get(cell.actual, rest), at.get(cell.predicted, rest)] += cell.count
    yes = at.get(result.positive or "") if len(result.classes) == 2 else None

    rows = []
    for row in range(len(shown)):
        own = [counts[row, column] for column in range(len(columns))]
        roles = ["" if yes is None else _ROLES[row == yes, column == yes] for column in range(len(columns))]
        cells = [_cell(n, sum(own), roles[column], right=row == column) for column, n in enumerate(own)]
        rows.append([Figure(columns[row]), *cells, Figure(short_amount(sum(own)))])
    totals = [sum(counts[row, column] for row in range(len(shown))) for column in range(len(columns))]
    left_out = more(len(result.classes), len(shown), "classes: those in the commonest errors. Totals are of these rows")

    about = f"{'Weights' if result.weighted else 'Counts'} and shares of each actual class. The diagonal is right."
    if yes is not None:
        name = class_name(shown[yes])
        about += f" A false negative (FN) is {name} that was missed; a false positive (FP) is a false alarm."
    return Section(
        "Confusion matrix", about, heat=Heat(columns, rows, [*map(short_amount, (*totals, sum(totals)))], left_out)
    )


def _shown(result: Evaluation, most: int) -> Sequence[str]:
    if len(result.classes) <= most:
        return result.classes
    confused = [label for error in result.confusions for label in (error.actual, error.predicted)]
    return list(dict.fromkeys([*confused, *result.classes[:most]]))[: max(most - 2, 2)]


def _cell(count: float, total: float, role: str, *, right: bool) -> Figure:
    if not count:
        return Figure("0", tone="empty", tag=role)
    shade = min(math.ceil(_SHADES * math.sqrt(count / total)), _SHADES)
    return Figure(short_amount(count), percent(count / total), f"{'right' if right else 'wrong'}{shade}", tag=role)
