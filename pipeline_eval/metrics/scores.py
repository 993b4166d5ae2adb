"""Score bins in the forms that score metrics need.

A bin knows only the lowest and highest score of its rows. So a metric is computed with the rows placed as well and as
badly as their bins allow. The true value lies between, which gives the guaranteed tolerance.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from pipeline_eval.arrays import Array, np
from pipeline_eval.counts.bins import ScoreBins
from pipeline_eval.counts.model import Cell
from pipeline_eval.counts.tally import effective_size

CALIBRATION_BINS = 10
_SLACK = 1e-12  # Lets a rate that equals its level meet it, whatever the rounding.


class Calibration(NamedTuple):
    """Sums for each of ten equal ranges of scores, which include their upper edge."""

    weight: Array
    observed: Array  # The weight of the positive rows.
    expected: Array  # The weighted sum of the scores.


class ByClass(NamedTuple):
    """A figure for the negative rows, and for the positive ones."""

    negative: float
    positive: float


class Ranking:
    """The weights of positive rows (`hits`) and negative rows (`alarms`) at each distinct score, highest first.

    `tp` and `fp` are their running sums: what a cutoff at each score would give.
    """

    def __init__(self, scores: Array, positive: Array, weights: Array, *, weighted: bool) -> None:
        self._weighted = weighted
        self._negated, place = np.unique(-scores, return_inverse=True)
        self.scores = -self._negated
        self.hits, self.alarms = (np.bincount(place, weights * side) for side in (positive, ~positive))
        self.tp, self.fp = self.hits.cumsum(), self.alarms.cumsum()
        self.positives, self.negatives = float(self.tp[-1]), float(self.fp[-1])
        self.has_both_classes = self.positives > 0 and self.negatives > 0
        self.probabilities = bool(self.scores[-1] >= 0 and self.scores[0] <= 1)
        self.weight_of_probabilities = self.positives + self.negatives if self.probabilities else 0

    @cached_property
    def precision(self) -> Array:
        return np.asarray(self.tp / np.maximum(self.tp + self.fp, 1e-300))

    @cached_property
    def calibration(self) -> Calibration:
        bins, weights = calibration_bin(self.scores), self.hits + self.alarms
        amounts = weights, self.hits, weights * self.scores
        return Calibration(*(np.bincount(bins, amount, CALIBRATION_BINS) for amount in amounts))

    def within_fpr(self, level: Fraction | float) -> Array:
        return np.asarray(self.fp <= (float(level) + _SLACK) * self.negatives)

    def reaches_recall(self, level: Fraction | float) -> Array:
        return np.asarray(self.tp >= (float(level) - _SLACK) * self.positives)

    def reaches_precision(self, level: Fraction | float) -> Array:
        return np.asarray(self.precision >= float(level) - _SLACK)

    def budget(self, level: Fraction | float) -> float:
        """The weight of the rows that a share, or a number of rows, allows. Part of a row is not taken."""
        total = self.positives + self.negatives
        if isinstance(level, int):
            return min(level, total)
        return float(level) * total if self._weighted else math.floor(level * int(total))

    def hits_in_top(self, budget: float) -> float:
        """The weight of the positives among the highest scores. Of rows that tie at the edge, negatives come first."""
        return float(np.clip(budget - (self.tp - self.hits + self.fp), 0, self.hits).sum())

    def rank(self, scores: Array) -> tuple[Array, Array]:
        """For each of these scores, how many distinct scores are higher, and how many are at least as high."""
        higher = self._negated.searchsorted(-scores)
        return higher, higher + (self.scores.take(higher, mode="clip") == scores)

    def placements(self, scores: Array, positive: Array) -> Array:
        """For rows with these scores, the share of the other class that each is rightly ordered against."""
        higher, as_high = self.rank(scores)
        tp, fp = (running[higher] + running[as_high] for running in (np.append(0, self.tp), np.append(0, self.fp)))
        return np.asarray(np.where(positive, 1 - fp / (2 * self.negatives), tp / (2 * self.positives)))


def calibration_bin(scores: Array) -> Array:
    return np.asarray(np.searchsorted(np.arange(1, CALIBRATION_BINS) / CALIBRATION_BINS, scores))


class Scores:
    """The score bins of one slice, and whether each is of the positive class. The arrays have a value for each bin."""

    def __init__(self, cells: list[tuple[Cell, ScoreBins]], is_positive: Callable[[Cell], bool]) -> None:
        self.bins = ScoreBins.join([bins for _, bins in cells])
        self.positive = np.repeat([is_positive(cell) for cell, _ in cells], [len(b.table) for _, b in cells])
        self.low, self.high = self.bins.low(), self.bins.high()
        self._rows, self.weights, self.squares, _ = self.bins.tally
        self.exact = bool((self.low == self.high).all())

    @property
    def rows(self) -> int:
        return int(self._rows.sum())

    @cached_property
    def middle(self) -> Array:
        return self.low if self.exact else np.clip(self.low / 2 + self.high / 2, self.low, self.high)

    def by_class(self, amounts: Array) -> ByClass:
        return ByClass(*np.bincount(self.positive, amounts, 2).tolist())

    @cached_property
    def sizes(self) -> ByClass:
        """The effective numbers of rows."""
        return ByClass(*map(effective_size, self.by_class(self.weights), self.by_class(self.squares)))

    @property
    def _weighted(self) -> bool:
        return not self.rows == self.weights.sum() == self.squares.sum()

    @cached_property
    def ranking(self) -> Ranking:
        """With each row in the middle of its bin."""
        return Ranking(self.middle, self.positive, self.weights, weighted=self._weighted)

    @cached_property
    def _placings(self) -> tuple[Array, Array]:
        """The worst and the best score that each bin allows its rows."""
        return np.where(self.positive, self.low, self.high), np.where(self.positive, self.high, self.low)

    @cached_property
    def extremes(self) -> list[Ranking]:
        """With each row placed as badly as its bin allows, and as well."""
        return [Ranking(placing, self.positive, self.weights, weighted=self._weighted) for placing in self._placings]

    def unordered(self) -> Array:
        """For each bin, the share of the other class whose order against its rows is unknown."""
        worst, best = (r.placements(at, self.positive) for r, at in zip(self.extremes, self._placings, strict=True))
        return np.asarray(best - worst)
