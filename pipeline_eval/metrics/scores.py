"""Score metrics from bands of scores.

A band knows only the lowest and highest score of its rows. Each metric is computed with the rows placed as well and as
badly as their bands allow; the true value lies between, which gives the guaranteed tolerance.
"""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np

from pipeline_eval.counts.model import BAND_TALLY, ROWS, SQUARE, WEIGHT, Band
from pipeline_eval.metrics.bounds.intervals import effective_size
from pipeline_eval.metrics.catalog import Ratio
from pipeline_eval.metrics.slice_counts import Outcome
from pipeline_eval.metrics.term import Term, Value

Array = np.ndarray[Any, Any]
CALIBRATION_BINS = 10
_EPSILON = float(np.finfo(float).eps)  # Probabilities of any type are clipped as scikit-learn clips 64-bit ones.
_SLACK = 1e-12  # Lets a rate that equals its level meet it, whatever the rounding.


class Ranking:
    """Weights of positive and negative rows at each distinct score, highest first."""

    def __init__(self, scores: Array, positive: Array, weights: Array) -> None:
        self._negated, place = np.unique(-scores, return_inverse=True)
        self.scores = -self._negated
        self.hits, self.alarms = (np.bincount(place, weights * side) for side in (positive, ~positive))
        self.tp, self.fp = self.hits.cumsum(), self.alarms.cumsum()
        self.positives, self.negatives = float(self.tp[-1]), float(self.fp[-1])
        self._both = self.positives > 0 and self.negatives > 0
        self.probabilities = bool(self.scores[-1] >= 0 and self.scores[0] <= 1)
        self._rows = (self.positives + self.negatives) * self.probabilities

    @cached_property
    def precision(self) -> Array:
        return np.asarray(self.tp / np.maximum(self.tp + self.fp, 1e-300))

    @cached_property
    def calibration(self) -> tuple[Array, ...]:
        """The weight, the positives and the summed score in each of ten bins that include their upper edge."""
        bins, weights = calibration_bin(self.scores), self.hits + self.alarms
        return tuple(np.bincount(bins, own, CALIBRATION_BINS) for own in (weights, self.hits, weights * self.scores))

    def roc_auc(self) -> Ratio:
        return (self.alarms * (self.tp - self.hits / 2)).sum(), self.positives * self.negatives

    def average_precision(self) -> Ratio:
        return (self.hits * self.precision).sum(), self.positives * self._both

    def log_loss(self) -> Ratio:
        return (self.hits * surprise(self.scores) + self.alarms * surprise(1 - self.scores)).sum(), self._rows

    def brier(self) -> Ratio:
        scores = np.clip(self.scores, 0, 1)
        return (self.hits * (1 - scores) ** 2 + self.alarms * scores**2).sum(), self._rows

    def ece(self) -> Ratio:
        _, observed, expected = self.calibration
        return np.abs(observed - expected).sum(), self._rows

    def recall_at_fpr(self, level: Fraction | float) -> Ratio:
        return (self.tp * self.within_fpr(level)).max(), self.positives * self._both

    def precision_at_recall(self, level: Fraction | float) -> Ratio:
        return (self.precision * self.reaches_recall(level)).max(), self._both * 1

    def within_fpr(self, level: Fraction | float) -> Array:
        return np.asarray(self.fp <= (float(level) + _SLACK) * self.negatives)

    def reaches_recall(self, level: Fraction | float) -> Array:
        return np.asarray(self.tp >= (float(level) - _SLACK) * self.positives)

    def rank(self, scores: Array) -> tuple[Array, Array]:
        """For each of these scores, how many distinct scores are higher, and how many are at least as high."""
        higher = self._negated.searchsorted(-scores)
        return higher, higher + (self.scores.take(higher, mode="clip") == scores)

    def placements(self, scores: Array, positive: Array) -> Array:
        """For rows with these scores, the share of the other class that each is rightly ordered against."""
        higher, as_high = self.rank(scores)
        tp, fp = (run[higher] + run[as_high] for run in (np.concatenate([[0], own]) for own in (self.tp, self.fp)))
        return np.asarray(np.where(positive, 1 - fp / (2 * self.negatives), tp / (2 * self.positives)))


def surprise(probabilities: Array) -> Array:
    return np.asarray(-np.log(np.clip(probabilities, _EPSILON, 1 - _EPSILON)))


def calibration_bin(scores: Array) -> Array:
    return np.asarray(np.searchsorted(np.arange(1, CALIBRATION_BINS) / CALIBRATION_BINS, scores))


@dataclass(frozen=True)
class Scores:
    """The bands of one sample, as a table with a Band in each row."""

    table: Array
    positive: Array
    outcomes: list[Outcome]
    outcome: Array  # Each band's position in `outcomes`.

    @classmethod
    def of(cls, cells: list[tuple[Outcome, list[Band]]], positive: str | None) -> Self:
        outcomes, groups = [outcome for outcome, _ in cells], [bands for _, bands in cells]
        width = len(groups[0][0])
        table = np.fromiter(chain.from_iterable(chain.from_iterable(groups)), float).reshape(-1, width)
        which = np.repeat(np.arange(len(cells)), list(map(len, groups)))
        return cls(table, np.array([outcome[0] == positive for outcome in outcomes])[which], outcomes, which)

    @property
    def low(self) -> Array:
        return self.table[:, 0]

    @property
    def high(self) -> Array:
        return self.table[:, 1]

    @cached_property
    def middle(self) -> Array:
        return self.low if self.exact else np.clip(self.low / 2 + self.high / 2, self.low, self.high)

    @property
    def rows(self) -> int:
        return int(self.table[:, BAND_TALLY + ROWS].sum())

    @property
    def weights(self) -> Array:
        return self.table[:, BAND_TALLY + WEIGHT]

    @property
    def squares(self) -> Array:
        return self.table[:, BAND_TALLY + SQUARE]

    @cached_property
    def by_class(self) -> list[tuple[float, float]]:
        """The weight and the squared weight of the negative rows, and of the positive ones."""
        sums = (np.bincount(self.positive, own, 2).tolist() for own in (self.weights, self.squares))
        return list(zip(*sums, strict=True))

    @property
    def sizes(self) -> list[float]:
        """The effective numbers of negative and of positive rows."""
        return [effective_size(*sums) for sums in self.by_class]

    @cached_property
    def exact(self) -> bool:
        return bool((self.low == self.high).all())

    @cached_property
    def ranking(self) -> Ranking:
        return Ranking(self.middle, self.positive, self.weights)

    @cached_property
    def _placings(self) -> tuple[Array, Array]:
        """The worst and the best score that each band allows its rows."""
        return np.where(self.positive, self.low, self.high), np.where(self.positive, self.high, self.low)

    @cached_property
    def _extremes(self) -> list[Ranking]:
        return [Ranking(placing, self.positive, self.weights) for placing in self._placings]

    def unordered(self) -> Array:
        """For each band, the share of the other class whose order against its rows is unknown."""
        worst, best = (r.placements(at, self.positive) for r, at in zip(self._extremes, self._placings, strict=True))
        return np.asarray(best - worst)

    def value(self, term: Term) -> Value:
        ratios = [term.metric.formula(r, *term.args) for r in ([self.ranking] if self.exact else self._extremes)]
        if not all(denominator for _, denominator in ratios):
            return Value(None, term.metric.undefined)
        ends = [float(numerator / denominator) for numerator, denominator in ratios]
        if not self.exact and term.metric.name == "average_precision":
            ends = self._precision_range()
        if not self.exact and term.metric.name == "ece":
            ends = [ends[0] - self._calibration_slack(), ends[0] + self._calibration_slack()]
        return Value(max((min(ends) + max(ends)) / 2, 0.0), tolerance=(max(ends) - min(ends)) / 2)

    def _precision_range(self) -> list[float]:
        """Average precision at its least and most. Ties can raise it, so the two placings do not bound it."""
        low, high, weights = (own[self.positive] for own in (self.low, self.high, self.weights))
        ends = []
        for r, hits_from, alarms_from in zip(self._extremes, (high, low), (low, high), strict=True):
            tp, fp = np.append(0, r.tp)[r.rank(hits_from)[1]], np.append(0, r.fp)[r.rank(alarms_from)[1]]
            ends.append(float((weights * (1 - fp / np.maximum(tp + fp, 1e-300))).sum()) / r.positives)
        return ends

    def _calibration_slack(self) -> float:
        """A row moves the error by its band's width, or by up to 2 if the band spans two calibration bins."""
        spans = calibration_bin(self.low) != calibration_bin(self.high)
        return float(self.weights @ np.where(spans, 2, self.high - self.low) / self.weights.sum())
