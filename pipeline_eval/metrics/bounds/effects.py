"""How much a row moves a metric that is a function of four counts, by the sides that the row is on."""

from pipeline_eval.counts.model import CANDIDATE, CHAMPION
from pipeline_eval.metrics.bounds.intervals import Tail
from pipeline_eval.metrics.bounds.proportions import Sides, binary_cells, row_weight
from pipeline_eval.metrics.matrix import Binary
from pipeline_eval.metrics.slice_counts import SliceCounts
from pipeline_eval.metrics.term import Term

_STEP = 1e-30
_SIDES = ((True, True), (True, False), (False, True), (False, False))  # In the order of a Binary.


def side_effects(term: Term, counts: SliceCounts, factor: float | None) -> dict[Sides, float]:
    """The change per unit of weight in the term or, given a factor, in the term less so many times the champion's."""
    ours = _slopes(term, counts, CANDIDATE)
    if factor is None:
        return ours
    theirs = _slopes(term, counts, CHAMPION)
    return {
        (actual, predicted, rival): ours[actual, predicted] - factor * theirs[actual, rival]
        for actual, predicted in _SIDES
        for rival in (True, False)
    }


def _slopes(term: Term, counts: SliceCounts, model: int) -> dict[Sides, float]:
    """A step along the imaginary axis gives a formula's derivative with no error from rounding."""
    binary = term.binary(counts, model)
    slopes: dict[Sides, float] = {}
    assert binary is not None
    for at, sides in enumerate(_SIDES):
        numerator, denominator = term.metric.formula(
            Binary(*(n + 1j * _STEP * (at == i) for i, n in enumerate(binary)))
        )
        slopes[sides] = float((numerator / denominator).imag / _STEP)
    return slopes


def tails_of_rows(term: Term, counts: SliceCounts, factor: float | None) -> tuple[Tail, Tail]:
    """The lower and upper tail if the rows were independent, without their skew."""
    cells, effects = binary_cells(term, counts, paired=factor is not None), side_effects(term, counts, factor)
    variance = sum(square * effects[sides] ** 2 for sides, (_, square) in cells.items())
    of_one_row = [effect * row_weight(cells, sides) for sides, effect in effects.items()]
    return Tail(variance, 0, max(-min(of_one_row), 0)), Tail(variance, 0, max(*of_one_row, 0))
