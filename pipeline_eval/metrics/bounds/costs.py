"""Bounds of the mean cost, from the moments of the cost per row."""

from collections.abc import Iterable
from fractions import Fraction

from pipeline_eval.counts.model import CHAMPION
from pipeline_eval.counts.tally import Tally
from pipeline_eval.metrics.bounds.intervals import Tail
from pipeline_eval.metrics.slice_counts import CostColumn, Price, SliceCounts


def cost_tails(counts: SliceCounts, value: float, factor: float) -> tuple[Tail, Tail] | None:
    """The lower and upper tail of the cost less `factor` times the champion's.

    None if a cost column holds nothing above 0, since nothing then tells what the next error would cost.
    """
    context, weight = counts.context, counts.matrix().total
    variance = third = least = most = dearest = 0.0
    for cell, tally in counts.cells.items():
        if not tally.weight:
            continue
        ours = context.price(cell)
        theirs = context.price(cell, CHAMPION) if factor else Fraction(0)
        (total, square), (their_total, their_square) = _sums(ours, tally), _sums(theirs, tally)
        # Two columns never have a negative product, so leaving it out can only add to the variance.
        apart = ours != theirs and CostColumn in (type(ours), type(theirs))
        square += factor**2 * their_square - (0 if apart else 2 * factor * (square * their_square) ** 0.5)
        row = tally.square / tally.weight
        mean = (total - factor * their_total) / tally.weight
        within = max(square - mean**2 * tally.square, 0)
        between = (mean - value) ** 2 * tally.square
        variance += within + between
        third += row * (mean - value) * (between + 3 * within)
        if abs(mean) > 1e-9 * within**0.5:
            # Costs within a cell are at least as skewed as if some were 0 and the rest equal, and are taken to be at
            # most as skewed as a gamma distribution.
            stretch = within / (tally.square * mean)
            ends = row * within * (stretch - mean), row * within * 2 * stretch
            least, most = least + min(ends), most + max(ends)

    for (actual, predicted), price in context.prices.items():
        of_class = {cell: tally for cell, tally in counts.cells.items() if cell.actual == actual}
        of_error = [tally for cell, tally in of_class.items() if cell.predicted == predicted]
        alike = max(_typical(price, of_error), _typical(price, of_class.values()))
        typical = alike or _typical(price, counts.cells.values())
        if isinstance(price, CostColumn) and not typical:
            return None
        dearest = max(dearest, typical)
    shift = value * counts.matrix(of="square").total / weight
    return (
        Tail(variance / weight**2, -2 * (third + least) / weight**3, max(factor * dearest + shift, 0) / weight),
        Tail(variance / weight**2, 2 * (third + most) / weight**3, max(dearest - shift, 0) / weight),
    )


def _sums(price: Price, tally: Tally) -> tuple[float, float]:
    """The sum of the rows' weighted costs, and of their squares."""
    if isinstance(price, CostColumn):
        return tally.costs[price.at].total, tally.costs[price.at].square
    return float(price) * tally.weight, float(price) ** 2 * tally.square


def _typical(price: Price, tallies: Iterable[Tally]) -> float:
    """The weighted cost of one of these rows, where dearer rows count for more."""
    total, square = map(sum, zip((0, 0), *(_sums(price, tally) for tally in tallies), strict=True))
    return float(square / total) if total else 0.0
