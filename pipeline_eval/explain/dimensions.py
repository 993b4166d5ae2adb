"""A column as the search sees it: a few levels, and the conditions that can be made of them.

Each condition has a share of the search's error rate, and the shares of a column's conditions add up to at most 1.
Its `cost` is minus the logarithm of that share, so a simple condition needs less evidence than an elaborate one.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, combinations, pairwise
from typing import NamedTuple

from pipeline_eval.counts.clusters import BUCKETS, CLUSTER, NO_CLUSTER
from pipeline_eval.counts.slices import ByBins, ByPeriod, quoted_column
from pipeline_eval.counts.values import sort_key
from pipeline_eval.explain.scales import MOST_STEPS, Scale
from pipeline_eval.explain.significance import Sums
from pipeline_eval.result.causes import Between, Condition, OneOf

MOST_VALUES = 24  # Of a column's values, only the most suspicious get a level of their own.
_OPEN_END, _MAIN_END, _FINE_END, _MISSING = 1 / 3, 1 / 2, 1 / 6, 1 / 9  # Missing has the share of empty ranges.


class Choice(NamedTuple):
    """A condition on one column that is worth a test."""

    levels: Sequence[int]
    cost: float
    sums: Sums  # Of the rows that meet it.


@dataclass(frozen=True, eq=False)
class Categories:
    """A level for each of some values, and a last one for all others, which no condition has."""

    column: str
    values: Sequence[str | None]
    distinct: int  # How many values there were to choose from.
    slice: str  # How a rule slices by it.

    @classmethod
    def of(cls, column: str, sums: Mapping[str | None, Sums], slice: str = "") -> "Categories":
        """From the sums of each value's rows."""
        values = sorted(sums, key=sort_key)
        chosen = sorted(_by_excess([sums[value] for value in values])[:MOST_VALUES])
        return cls(column, [values[at] for at in chosen], len(values), slice or quoted_column(column))

    @property
    def size(self) -> int:
        return len(self.values) + 1

    @cached_property
    def _costs(self) -> list[float]:
        """Sets of n values have the share 1/(n(n + 1)) between them."""
        return [math.log(n * (n + 1) * math.comb(self.distinct, n)) for n in range(1, self.size)]

    def choices(self, sums: Sequence[Sums]) -> Iterator[Choice]:
        """Given the sums of each level: the worst value, the worst two, and so on."""
        order = _by_excess(sums[:-1])
        for at, inside in enumerate(accumulate((sums[level] for level in order), Sums.plus)):
            yield Choice(sorted(order[: at + 1]), self._costs[at], inside)

    def finer(self, levels: Sequence[int]) -> "Categories":
        return self

    def condition(self, levels: Sequence[int]) -> Condition:
        return OneOf(self.column, [self.values[at] for at in levels])

    def slice_for(self, levels: Sequence[int]) -> str:
        return self.slice


@dataclass(frozen=True, eq=False)
class Ranges:
    """A level for each range between some edges, from the lowest up, and a last one for missing values."""

    column: str
    main_edges: tuple[float, ...]
    scale: Scale
    span: tuple[float, float] | None = None  # The lowest and highest value, if the rows can be counted more finely.
    fine_edges: tuple[float, ...] = ()

    @cached_property
    def edges(self) -> list[float]:
        return sorted({*self.main_edges, *self.fine_edges})

    @property
    def size(self) -> int:
        return len(self.edges) + 2

    @cached_property
    def _costs(self) -> list[float]:
        """Of each end that a range can have, from the lowest up."""
        main = len(self.main_edges)
        inner = [_MAIN_END / main if e in self.main_edges else _FINE_END / (main + 1) / MOST_STEPS for e in self.edges]
        return [-math.log(share) for share in (_OPEN_END, *inner, _OPEN_END)]

    def choices(self, sums: Sequence[Sums]) -> Iterator[Choice]:
        """Given the sums of each level: every range, and the missing values."""
        before, costs = list(accumulate(sums, Sums.plus, initial=Sums())), self._costs
        for start, stop in combinations(range(self.size), 2):
            yield Choice(range(start, stop), costs[start] + costs[stop], before[stop].minus(before[start]))
        yield Choice([self.size - 1], -math.log(_MISSING), sums[-1])

    def finer(self, levels: Sequence[int]) -> "Ranges":
        """With more edges on both sides of each end of a range."""
        if not self.span:
            return self
        bounds, ends = [self.span[0], *self.main_edges, self.span[1]], self.ends(levels)
        near = [(low, high) for low, high in pairwise(bounds) if any(e is not None and low <= e <= high for e in ends)]
        return replace(self, fine_edges=tuple(edge for pair in near for edge in self.scale.between(*pair)))

    def condition(self, levels: Sequence[int]) -> Condition:
        if self.is_missing(levels):
            return OneOf(self.column, [None])
        return Between(self.column, *(None if end is None else self.scale.shown(end) for end in self.ends(levels)))

    def slice_for(self, levels: Sequence[int]) -> str:
        if self.scale.zone:
            return str(ByPeriod(quoted_column(self.column), "day"))
        ends = tuple(end for end in self.ends(levels) if end is not None)
        return str(ByBins(self.column, ends or self.main_edges[len(self.main_edges) // 2 :][:1]))

    def is_missing(self, levels: Sequence[int]) -> bool:
        return levels[0] == self.size - 1

    def ends(self, levels: Sequence[int]) -> tuple[float | None, float | None]:
        bounds = [None, *self.edges, None, None]
        return bounds[levels[0]], bounds[levels[-1] + 1]


Dimension = Categories | Ranges
# Under `cluster`, the bucket of a row's cluster. No segment names it.
CLUSTERS = Categories(str(CLUSTER), [NO_CLUSTER, *map(str, range(BUCKETS))], BUCKETS + 1, "")


class Part(NamedTuple):
    """One condition of a segment: that a row is at one of some levels."""

    dimension: Dimension
    levels: tuple[int, ...]
    cost: float


def _by_excess(sums: Sequence[Sums]) -> list[int]:
    """The positions of some levels, from the one whose errors lie furthest above their share. Empty ones are last."""
    rate = Sums.total(sums).error_rate
    return sorted(range(len(sums)), key=lambda at: -sums[at].excess(rate))
