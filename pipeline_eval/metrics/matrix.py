"""A sparse confusion matrix with its margins."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

from pipeline_eval.counts.tally import Amount


class Binary(NamedTuple):
    """One class against the rest."""

    tp: Amount
    fn: Amount
    fp: Amount
    tn: Amount


class Matrix:
    """One model's confusion matrix: an amount for each actual and predicted class, and the sum for each class."""

    __slots__ = ("actual", "cells", "correct", "cost", "predicted", "total")

    def __init__(self, entries: Iterable[tuple[Hashable, Hashable, Amount]], cost: Amount = 0) -> None:
        self.cells: dict[tuple[Any, Any], Amount] = defaultdict(int)
        self.actual: dict[Any, Amount] = defaultdict(int)
        self.predicted: dict[Any, Amount] = defaultdict(int)
        self.correct: Amount = 0
        self.cost = cost
        for actual, predicted, amount in entries:
            self.cells[actual, predicted] += amount
            self.actual[actual] += amount
            self.predicted[predicted] += amount
            if actual == predicted:
                self.correct += amount
        self.total: Amount = sum(self.actual.values())

    def binary(self, actual: Hashable, predicted: Hashable) -> Binary:
        """Rows by whether their actual class is `actual`, and whether their prediction is `predicted`."""
        tp = self.cells.get((actual, predicted), 0)
        support, chosen = self.actual.get(actual, 0), self.predicted.get(predicted, 0)
        return Binary(tp, support - tp, chosen - tp, without_noise(self.total - support - (chosen - tp), self.total))

    def per_class(self) -> list[Binary]:
        """Each class that occurs in either column."""
        return [self.binary(name, name) for name in {**self.actual, **self.predicted}]


def without_noise(difference: Amount, scale: Amount) -> Amount:
    """Zero for a difference of weights that is only rounding noise, which would make an undefined ratio defined."""
    return 0.0 if type(difference) is float and difference < scale * 1e-14 else difference
