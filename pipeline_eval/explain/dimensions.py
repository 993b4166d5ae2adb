"""A column as the search sees it: a few levels, and the conditions that can be made of them.

Each condition has a share of the search's error rate, and the shares of a column's conditions add up to at most 1.
Its `cost` is minus the logarithm of that share, so a simple condition needs less evidence than an elaborate one.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pipeline_eval.arrays import Array
from pipeline_eval.counts.clusters import BUCKETS, CLUSTER, NO_CLUSTER
from pipeline_eval.counts.slices import ByBins, ByPeriod, quoted_column
from pipeline_eval.counts.values import sort_key
from pipeline_eval.explain.scales import MOST_STEPS, Scale
from pipeline_eval.explain.significance import ERROR, WEIGHT
from pipeline_eval.result.causes import Between, Condition, OneOf

MOST_VALUES = 24  # Of a column's values, only the most suspicious get a level of their own.
_OPEN_END, _MAIN_END, _FINE_END, _MISSING = 1 / 3, 1 / 2, 1 / 6, 1 / 9  # Missing has the share of empty ranges.


class Choices(NamedTuple):
    """The conditions on one column that are worth a test, given the sums of its levels."""

    sums: Array  # Of the rows that meet each.
    costs: Array
    levels: Callable[[int], Sequence[int]]  # Those of the condition at a position.


@dataclass(frozen=True, eq=False)
class Categories:
    """A level for each of some values, and a last one for all others, which no condition has."""

    column: str
    values: Sequence[str | None]
    distinct: int  # How many values there were to choose from.
    slice: str  # How a rule slices by it.

    @classmethod
    def of(cls, column: str, sizes: Mapping[str | None, Array], slice: str = "") -> "Categories":
        """From how many of each value's rows are fine, and how many are errors."""
        values = sorted(sizes, key=sort_key)
        chosen = np.sort(_by_excess(np.array([sizes[value] for value in values], float))[:MOST_VALUES])
        return cls(column, [values[at] for at in chosen], len(values), slice or quoted_column(column))

    @property
    def size(self) -> int:
        return len(self.values) + 1

    @cached_property
    def _costs(self) -> Array:
        """Sets of n values have the share 1/(n(n + 1)) between them."""
        return np.array([math.log(n * (n + 1) * math.comb(self.distinct, n)) for n in range(1, self.size)])

    def choices(self, sums: Array) -> Choices:
        order = _by_excess(sums[:-1, :, WEIGHT])
        return Choices(sums[order].cumsum(0), self._costs, lambda at: sorted(order[: at + 1].tolist()))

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
    def _ranges(self) -> tuple[Array, Array, Array]:
        """For each range its first level, the level after its last, and its cost. The missing level is the last."""
        main = len(self.main_edges)
        inner = [_MAIN_END / main if e in self.main_edges else _FINE_END / (main + 1) / MOST_STEPS for e in self.edges]
        ends = -np.log([_OPEN_END, *inner, _OPEN_END])
        starts, stops = np.triu_indices(len(ends), 1)
        costs = np.append(ends[starts] + ends[stops], -math.log(_MISSING))
        return np.append(starts, self.size - 1), np.append(stops, self.size), costs

    def choices(self, sums: Array) -> Choices:
        starts, stops, costs = self._ranges
        before = np.concatenate([np.zeros_like(sums[:1]), sums.cumsum(0)])
        return Choices(before[stops] - before[starts], costs, lambda at: range(starts[at], stops[at]))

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


def _by_excess(sizes: Array) -> Array:
    """The positions of some levels, from the one whose errors lie furthest above their share. Empty ones are last."""
    totals = sizes.sum(1)
    excess = sizes[:, ERROR] - totals * sizes[:, ERROR].sum() / (totals.sum() or 1)
    return np.argsort(np.where(totals > 0, -excess / np.sqrt(np.where(totals > 0, totals, 1)), np.inf), kind="stable")
