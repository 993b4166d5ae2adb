"""A result's confusion matrix."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from heapq import nlargest
from typing import Any


@dataclass(frozen=True, slots=True)
class MatrixCell:
    """How many rows of one actual class got one prediction."""

    actual: str
    predicted: str
    count: float  # The sum of weights, if there are any.


class MatrixCells(Sequence[MatrixCell]):
    """The cells that are not 0, in the order of the classes. It reads as a list, but makes a cell only when asked.

    There may be millions, so outputs take them by actual class.
    """

    def __init__(self, by_actual: Mapping[str, Mapping[str, float]] = {}, classes: Sequence[str] = ()) -> None:
        self._order = {name: at for at, name in enumerate(classes)}
        self._by_actual = {name: _without_zeros(by_actual[name]) for name in classes if name in by_actual}

    def rows(self) -> Iterator[tuple[str, Iterator[tuple[str, float]]]]:
        """Each actual class, with the count of each class that is predicted for it."""
        for actual, counts in self._by_actual.items():
            predicted = sorted(counts, key=self._order.__getitem__)
            yield actual, zip(predicted, map(counts.__getitem__, predicted), strict=True)

    def counts_of(self, actual: str) -> Mapping[str, float]:
        """For one actual class, the count of each predicted class, in no order."""
        return self._by_actual.get(actual, {})

    def commonest_errors(self, actual: str, most: int, *, above: float = 0) -> list[MatrixCell]:
        """Of one actual class, and only those whose count is above some number. Equal ones are in their order."""
        counts = self.counts_of(actual)
        sizes = sorted(counts.values(), reverse=True)[: most + 1]  # One of these may be of the right rows.
        least = sizes[-1] if sizes else 0
        wrong = [name for name, count in counts.items() if count >= least and count > above and name != actual]
        wrong.sort(key=self._order.__getitem__)
        return [MatrixCell(actual, name, counts[name]) for name in nlargest(most, wrong, counts.__getitem__)]

    @property
    def kinds_of_error(self) -> int:
        return sum(len(counts) - (actual in counts) for actual, counts in self._by_actual.items())

    def __len__(self) -> int:
        return sum(map(len, self._by_actual.values()))

    def __iter__(self) -> Iterator[MatrixCell]:
        return (MatrixCell(actual, predicted, count) for actual, row in self.rows() for predicted, count in row)

    @cached_property
    def _as_list(self) -> list[MatrixCell]:
        return list(self)

    def __getitem__(self, at: Any) -> Any:
        return self._as_list[at]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        return repr(list(self))


def _without_zeros(counts: Mapping[str, float]) -> Mapping[str, float]:
    """Rows whose weight is 0 leave a count of 0."""
    return counts if all(counts.values()) else {name: count for name, count in counts.items() if count}
