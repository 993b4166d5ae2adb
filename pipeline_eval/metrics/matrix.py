"""A sparse confusion matrix with its margins."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

from pipeline_eval.counts.tally import Amount


class Binary(NamedTuple):
    """One class against the rest."""

    tp: Amount
    fn: Amount
    fp: Amount
    tn: Amount


_binary = partial(tuple.__new__, Binary)  # As `Binary._make`, in half the time.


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
        neither = without_noise(self.total - support - (chosen - tp), self.total)
        found = _binary((tp, support - tp, chosen - tp, neither))
        if actual == predicted:
            self._binaries[actual] = found
        return found

    def right_and_wrong(self) -> Binary:
        """The rows that are predicted correctly as `tp`, and the others as `fn`."""
        return _binary((self.correct, without_noise(self.total - self.correct, self.total), 0, 0))

    def per_class(self) -> list[Binary]:
        """Each class that occurs in either column."""
        return [self.binary(name, name) for name in {**self.actual, **self.predicted}]


def without_noise(difference: Amount, scale: Amount) -> Amount:
    """Zero for a difference of weights that is only rounding noise, which would make an undefined ratio defined."""
    return 0.0 if type(difference) is float and difference < scale * 1e-14 else difference
