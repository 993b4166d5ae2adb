"""A sparse confusion matrix with its margins."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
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

    __slots__ = ("_binaries", "actual", "by_actual", "correct", "cost", "predicted", "steps", "total")

    def __init__(self, entries: Iterable[tuple[Hashable, Hashable, Amount]], steps: Mapping[Any, int]) -> None:
        self.steps = steps  # Each class's position among all classes.
        self.by_actual: dict[Any, dict[Any, Amount]] = {}  # Then by predicted class.
        self.predicted: dict[Any, Amount] = {}
        by_actual, chosen = self.by_actual, self.predicted
        for actual, predicted, amount in entries:
            row = by_actual.get(actual) or by_actual.setdefault(actual, {})
            row[predicted] = row.get(predicted, 0) + amount
            chosen[predicted] = chosen.get(predicted, 0) + amount
        self.actual: dict[Any, Amount] = {}
        self.correct: Amount = 0
        for actual, row in by_actual.items():
            self.actual[actual] = sum(row.values())
            self.correct += row.get(actual, 0)
        self.total: Amount = sum(self.actual.values())
        self.cost: Amount = 0
        self._binaries: dict[Hashable, Binary] = {}

    def entries(self) -> Iterator[tuple[Any, Any, Amount]]:
        """The actual class, the predicted class and the amount of each cell."""
        return ((actual, *cell) for actual, row in self.by_actual.items() for cell in row.items())

    def binary(self, actual: Hashable, predicted: Hashable) -> Binary:
        """Rows by whether their actual class is `actual`, and whether their prediction is `predicted`."""
        if actual == predicted and actual in self._binaries:  # Most figures of a slice are about one class.
            return self._binaries[actual]
        tp = self.by_actual[actual].get(predicted, 0) if actual in self.by_actual else 0
        support, chosen = self.actual.get(actual, 0), self.predicted.get(predicted, 0)
        found = Binary(tp, support - tp, chosen - tp, without_noise(self.total - support - (chosen - tp), self.total))
        if actual == predicted:
            self._binaries[actual] = found
        return found

    def per_class(self) -> list[Binary]:
        """Each class that occurs in either column."""
        return [self.binary(name, name) for name in {**self.actual, **self.predicted}]


def without_noise(difference: Amount, scale: Amount) -> Amount:
    """Zero for a difference of weights that is only rounding noise, which would make an undefined ratio defined."""
    return 0.0 if type(difference) is float and difference < scale * 1e-14 else difference
