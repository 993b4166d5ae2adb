"""Bounds of a metric from a sample that was drawn within strata.

How the strata differ is known from all their rows, so only the noise within each is a sample's. That is why a cheap
judge's label, as a stratum, makes a few gold labels go further.
"""

from pipeline_eval.arrays import Array, np
from pipeline_eval.counts.tally import SumName
from pipeline_eval.metrics.bounds.effects import side_effects
from pipeline_eval.metrics.bounds.intervals import Tail
from pipeline_eval.metrics.bounds.proportions import by_sides
from pipeline_eval.metrics.slice_counts import SliceCounts
from pipeline_eval.metrics.term import Term


def stratified_tails(term: Term, counts: SliceCounts, factor: float | None) -> tuple[Tail, Tail]:
    """For a function of four counts. The adverse row is the worst that any one stratum could hold."""
    sample, strata = counts.context.sample, counts.parts["strata"]
    assert sample

    def table(of: SumName, rows: SliceCounts = strata) -> Array:
        """A line for each combination of sides, with a value for each stratum."""
        amounts = by_sides(term, rows, of, paired=factor is not None).values()
        return np.maximum([amount + np.zeros_like(sample.rows) for amount in amounts], 0)

    effects = np.array([*side_effects(term, counts, factor).values()])[:, None]
    rows, weights, squares, labels = table("rows"), table("weight"), table("square"), np.maximum(sample.labels, 1)
    mean = (weights * effects).sum(0) / labels  # Of a labelled row, where those of other slices have no effect.
    known = np.where(labels > 1, mean * np.sqrt(1 - sample.labels / sample.rows), 0)  # What the strata's sizes settle.
    variance = ((squares * effects**2).sum(0) - labels * known**2) @ (labels / np.maximum(labels - 1, 1))
    around = effects * weights / np.maximum(rows, 1) - known
    third = 2 * float((rows * around**3).sum() - (labels - rows.sum(0)) @ known**3)

    possible = np.broadcast_to(rows.sum(0) > 0, rows.shape)
    if term.metric.scope != "right" and strata.unlabelled:  # A stratum's predictions are known for all its rows.
        of_class, of_rest = np.split(rows + table("rows", strata.unlabelled), 2)
        possible = possible & np.tile(of_class + of_rest > 0, (2, 1))
    adverse = (effects * row_weights(strata) - known)[possible]
    return Tail(variance, -third, -adverse.min(initial=0)), Tail(variance, third, adverse.max(initial=0))


def row_weights(strata: SliceCounts) -> Array:
    """What one more labelled row would weigh in each stratum."""
    return np.asarray(strata.matrix(of="square").total / np.maximum(strata.matrix().total, 1e-300))


def with_heaviest_row(tails: tuple[Tail, Tail], counts: SliceCounts) -> tuple[Tail, Tail]:
    """For any other metric: the tails of weighted rows, whose adverse row may come from the least labelled stratum."""
    weights, squares = counts.matrix().actual, counts.matrix(of="square").actual
    lightest = min(squares[name] / weight for name, weight in weights.items() if weight)
    times = max(float(row_weights(counts.parts["strata"]).max()) / lightest, 1)
    low, high = (tail._replace(adverse=tail.adverse * times) for tail in tails)
    return low, high
