"""The sums that are kept of a group of rows."""

from collections.abc import Sequence
from itertools import chain
from operator import add
from typing import Any, Literal, NamedTuple, TypeVar

# An int or a float, or an array of them. Code that takes an Amount uses only arithmetic that suits all three.
Amount = Any
SumName = Literal["rows", "weight", "square"]
T = TypeVar("T")


class CostSums(NamedTuple):
    """What one cost column holds in a group of rows. Each cost is multiplied by its row's weight."""

    total: Amount
    square: Amount  # The sum of the squared costs.
    unusable: Amount  # How many rows have no valid cost.


class Tally(NamedTuple):
    """The sums of a group of rows. Without a `weight` column each row weighs 1, so the first three are equal."""

    rows: Amount
    weight: Amount
    square: Amount  # The sum of the squared weights.
    costs: tuple[CostSums, ...] = ()  # One for each cost column.

    @classmethod
    def from_flat(cls, sums: Sequence[Amount]) -> "Tally":
        """The reverse of `flat`."""
        if len(sums) == 3:
            return cls(*sums)
        rows, weight, square, *costs = sums
        return cls(rows, weight, square, tuple(CostSums(*costs[at : at + 3]) for at in range(0, len(costs), 3)))

    def flat(self) -> tuple[Amount, ...]:
        """All the sums in one row, as a query returns them and a result stores them."""
        return self.rows, self.weight, self.square, *chain.from_iterable(self.costs)

    def with_whole_rows(self, *, weighted: bool) -> "Tally":
        """With numbers of rows as integers again after a sum of floats, so that their ratios are exact."""
        rows = int(self.rows)
        return self._replace(rows=rows) if weighted else Tally(rows, rows, rows, self.costs)

    def weighted(self, factor: Amount) -> "Tally":
        """The sums if each row's weight were this many times as much."""
        costs = tuple(CostSums(total * factor, square * factor**2, unusable) for total, square, unusable in self.costs)
        return Tally(self.rows, self.weight * factor, self.square * factor**2, costs)

    def plus(self, other: "Tally") -> "Tally":
        if self.costs:
            return Tally.from_flat(list(map(add, self.flat(), other.flat())))
        return Tally(self.rows + other.rows, self.weight + other.weight, self.square + other.square)


def add_tally(tallies: dict[T, Tally], key: T, tally: Tally) -> None:
    known = tallies.get(key)
    tallies[key] = tally if known is None else known.plus(tally)


def effective_size(weight: float, squared_weight: float) -> float:
    """Kish's number of equally weighted rows that would be as precise."""
    return weight * weight / squared_weight if squared_weight > 0 else 0.0
