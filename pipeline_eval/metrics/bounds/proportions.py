"""Bounds of a proportion: alone, and less the champion's on the same rows."""

from collections.abc import Callable, Collection
from functools import cache
from itertools import product
from typing import NamedTuple

from pipeline_eval.counts.model import CANDIDATE, CHAMPION
from pipeline_eval.counts.tally import Amount, SumName, effective_size
from pipeline_eval.metrics.bounds.intervals import Interval, beta_quantile, clopper_pearson, newcombe, tango
from pipeline_eval.metrics.matrix import Binary
from pipeline_eval.metrics.metric import Metric
from pipeline_eval.metrics.slice_counts import SliceCounts
from pipeline_eval.metrics.term import Term

# Whether the actual label, the prediction and, in a pair, the champion's are a term's class.
Sides = tuple[bool, ...]
SideWeights = dict[Sides, tuple[float, float]]  # The weight and the squared weight of the rows on each.
_FAR_TAIL = 0.02


class _WeightSums(NamedTuple):
    """The events of a proportion, or its other rows."""

    weight: float
    square: float
    row: float  # The weight that one more of them could have.


def effective_counts(term: Term, counts: SliceCounts) -> tuple[float, float]:
    """The events and rows of a proportion. With weights, they are scaled to the denominator's effective size."""
    events, n = term.ratio(counts)
    if not counts.context.weighted:
        return events, n
    size = max(effective_size(n, term.ratio(counts, of="square")[1]), 1)
    return min(events / n, 1) * size, size


def exact_bounds(term: Term, counts: SliceCounts) -> Callable[..., Interval]:
    """Clopper-Pearson's bounds. With weights, the events and the other rows each have their own effective size."""
    if not counts.context.weighted:
        events, n = term.ratio(counts)
        return lambda alpha, times=1: clopper_pearson(events * times, n * times, alpha)
    cells = binary_cells(term, counts, paired=False)
    groups = [[sides for sides in cells if one_row(term.metric, *sides) == (event, 1)] for event in (1, 0)]
    hits, misses = (_WeightSums(*_sums(cells, group), max(row_weight(cells, s) for s in group)) for group in groups)
    return lambda alpha, times=1: Interval(
        _least_share(hits, misses, alpha, times), 1 - _least_share(misses, hits, alpha, times)
    )


def _least_share(part: _WeightSums, rest: _WeightSums, alpha: float, times: float) -> float:
    """The lower bound of a part's share. Each sum of weights is a gamma variable, and the rest gets one more row."""
    if not (part.weight and part.square):
        return 0.0
    weight, square = rest.weight * times + rest.row, rest.square * times + rest.row**2
    share = beta_quantile(effective_size(part.weight, part.square) * times, effective_size(weight, square), alpha)
    least = share * part.square / part.weight
    return least / (least + (1 - share) * square / weight)


def tango_bounds(term: Term, counts: SliceCounts, *, lead: bool) -> Callable[..., Interval] | None:
    """Bounds of the proportion less the champion's. None if their denominators are not the same rows.

    Tango's score interval is too bold far out in its tail, and for showing a `lead` over the champion. There it is
    widened to the interval that comes from Clopper-Pearson's bounds on each kind of difference.
    """
    only_ours = only_theirs = weight = square = differing_square = 0.0
    for (actual, ours, theirs), (cell_weight, cell_square) in binary_cells(term, counts, paired=True).items():
        (our_event, counted), (their_event, also) = (one_row(term.metric, actual, side) for side in (ours, theirs))
        if counted != also:
            return None
        only_ours += cell_weight * (our_event > their_event)
        only_theirs += cell_weight * (our_event < their_event)
        differing_square += cell_square * (our_event != their_event)
        weight, square = weight + counted * cell_weight, square + counted * cell_square
    # Weights count in rows of the usual weight, or of the weight where the models differ if that is more.
    row = max(square / weight, differing_square / (only_ours + only_theirs or 1))

    def bounds(alpha: float, times: float = 1) -> Interval:
        b, c, n = (amount * times / row for amount in (only_ours, only_theirs, weight))
        low, high = tango(b, c, n, alpha)
        if lead or alpha < _FAR_TAIL:
            exact = newcombe(b / n, clopper_pearson(b, n, alpha), c / n, clopper_pearson(c, n, alpha))
            low, high = min(low, exact.low), max(high, exact.high)
        return Interval(low, high)

    return bounds


def by_sides(term: Term, counts: SliceCounts, of: SumName, *, paired: bool) -> dict[Sides, Amount]:
    """One of the sums of the rows on each combination of sides."""
    ours = term.binary(counts, CANDIDATE, of)
    assert ours is not None
    amounts = list(ours)
    if paired:
        theirs, both = term.binary(counts, CHAMPION, of), term.binary(counts.agreed(), CANDIDATE, of)
        assert theirs is not None and both is not None
        amounts = [
            *(both.tp, ours.tp - both.tp, theirs.tp - both.tp, ours.fn - (theirs.tp - both.tp)),
            *(both.fp, ours.fp - both.fp, theirs.fp - both.fp, ours.tn - (theirs.fp - both.fp)),
        ]
    return dict(zip(product((True, False), repeat=3 if paired else 2), amounts, strict=True))


def binary_cells(term: Term, counts: SliceCounts, *, paired: bool) -> SideWeights:
    """The weight and the squared weight of the rows on each combination of sides."""
    # These are differences of sums, which rounding can take out of the range that the rows allow.
    all_rows, weights, squares = (by_sides(term, counts, of, paired=paired) for of in ("rows", "weight", "square"))
    return {
        sides: (weight, min(max(square, weight**2 / rows), weight**2)) if rows and weight > 0 else (0, 0)
        for (sides, rows), weight, square in zip(all_rows.items(), weights.values(), squares.values(), strict=True)
    }


@cache
def one_row(metric: Metric, actual: bool, predicted: bool) -> tuple[int, int]:
    """What such a row adds to the numerator and to the denominator."""
    return metric.formula(Binary(*(int((actual, predicted) == cell) for cell in product((True, False), repeat=2))))


def _sums(cells: SideWeights, group: Collection[Sides]) -> tuple[float, float]:
    return sum(cells[sides][0] for sides in group), sum(cells[sides][1] for sides in group)


def row_weight(cells: SideWeights, sides: Sides) -> float:
    """The weight to expect of one more row in a cell: that of its actual class, or else of any row."""
    weight, square = _sums(cells, [other for other in cells if other[0] == sides[0]])
    if not (weight and square):
        weight, square = _sums(cells, cells)
    return square / weight
