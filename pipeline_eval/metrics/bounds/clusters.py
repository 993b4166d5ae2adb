"""Bounds of a metric whose rows come in clusters, from how much each bucket of clusters moves it.

The adverse row of other bounds becomes an adverse cluster, as large as the one that a typical row is in.
"""

from collections.abc import Iterator
from typing import NamedTuple

from pipeline_eval.arrays import Array, np
from pipeline_eval.counts.clusters import BUCKETS
from pipeline_eval.counts.model import CANDIDATE, CHAMPION
from pipeline_eval.counts.tally import Amount, SumName, effective_size
from pipeline_eval.metrics.bounds.effects import side_effects
from pipeline_eval.metrics.bounds.intervals import Tail
from pipeline_eval.metrics.bounds.proportions import by_sides, one_row
from pipeline_eval.metrics.matrix import Matrix
from pipeline_eval.metrics.metric import Influence
from pipeline_eval.metrics.slice_counts import SliceCounts
from pipeline_eval.metrics.term import Term

_STEP = 1e-4  # The share of a bucket that is added to all rows, to see how it moves a formula.


class Clusters(NamedTuple):
    """What the clusters of one slice mean for one term."""

    effects: Array  # How much each bucket moves the term.
    unknown: float  # The variance of rows within their score bins, which the effects do not show.
    size: float  # How many rows the cluster of a typical row has.
    number: float  # How many clusters of that size the rows would fill.

    @property
    def variance(self) -> float:
        return _spread(self.effects) * self.number / max(self.number - 1, 1) + self.unknown * self.size

    def tails(self, of_rows: tuple[Tail, Tail]) -> tuple[Tail, Tail]:
        """The lower and upper tail, given those of independent rows."""
        third = 2 * float(((self.effects - self.effects.mean()) ** 3).sum())
        low, high = (
            Tail(max(self.variance, tail.variance), sign * third, tail.adverse * self.size, tail.bias * self.size**0.5)
            for sign, tail in zip((-1, 1), of_rows, strict=True)
        )
        return low, high


def clusters_of(term: Term, counts: SliceCounts, factor: float | None) -> Clusters | None:
    """For the term or, given a factor, for it less so many times the champion's. None if they were not counted."""
    if not (buckets := counts.parts.get("clusters")):
        return None
    models = {CANDIDATE: 1.0} if factor is None else {CANDIDATE: 1.0, CHAMPION: -factor}
    unknown = 0.0
    if term.binary(counts) is not None:
        weights = by_sides(term, buckets, "weight", paired=factor is not None)
        effects = sum(effect * weights[sides] for sides, effect in side_effects(term, counts, factor).items())
    elif isinstance(method := term.metric.bounds, Influence):
        effects = 0
        for model, times in models.items():
            whole, binned = counts.scores(model), buckets.scores(model)
            if not (whole and binned) or binned.bins.parts is None:
                return None
            effect = method.effect(whole, *term.levels)
            low, middle, high = (effect(at, binned.positive) for at in (binned.low, binned.middle, binned.high))
            effects += times * np.bincount(binned.bins.parts, binned.weights * middle, BUCKETS)
            unknown += times**2 * float(binned.squares @ (high - low) ** 2) / 12
    else:
        effects = sum(times * _matrix_effects(term, counts, buckets, model) for model, times in models.items())
    size, number = max(_sizes(term, counts, buckets, paired=factor is not None), default=(1, 1))
    return Clusters(effects + np.zeros(BUCKETS), unknown, size, number)


def _matrix_effects(term: Term, counts: SliceCounts, buckets: SliceCounts, model: int) -> Array:
    whole, parts = counts.matrix(model), buckets.matrix(model)
    entries = ((a, p, amount + _STEP * parts.by_actual[a][p]) for a, p, amount in whole.entries())
    moved = Matrix(entries, whole.steps)
    moved.cost = float(whole.cost) + _STEP * parts.cost
    numerator, denominator = term.metric.formula(moved)
    values = np.asarray(numerator / denominator, float)
    return np.asarray((values - values.mean()) / _STEP)


def _sizes(term: Term, counts: SliceCounts, buckets: SliceCounts, *, paired: bool) -> Iterator[tuple[float, float]]:
    """The size and number of clusters: in a ratio's denominator, or else in each class."""

    def sums(rows: SliceCounts, of: SumName) -> dict[object, Amount]:
        if term.binary(counts) is None:
            return rows.matrix(of=of).actual
        amounts = by_sides(term, rows, of, paired=paired).items()
        return {"": sum(n for (actual, *ours), n in amounts if any(one_row(term.metric, actual, p)[1] for p in ours))}

    squares = sums(counts, "square")
    for name, weights in sums(buckets, "weight").items():
        if squares[name] > 0:
            # Buckets differ in weight as much as the squared weights of their clusters add up to.
            size = max(_spread(weights) / squares[name], 1)
            yield size, max(effective_size(float(weights.sum()), squares[name]) / size, 1)


def _spread(by_bucket: Array) -> float:
    return float(by_bucket.var(ddof=1)) * BUCKETS
