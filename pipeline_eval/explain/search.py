"""Find the segments in which errors gather, from tables of counts.

Every segment that could be named has a share of the error rate, fixed without a look at the errors, and the shares add
up to at most 1. So the rate holds by Bonferroni's inequality, however the search moves from one segment to the next.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple, Protocol

import numpy as np

from pipeline_eval.arrays import Array
from pipeline_eval.errors import SourceError
from pipeline_eval.explain.dimensions import CLUSTERS, Dimension, Part
from pipeline_eval.explain.significance import ERROR, FINE, ROWS, WEIGHT, surprise, surprise_in_clusters

MOST_SEGMENTS, MOST_PARTS = 5, 3
_MOST_COMBINED, _MOST_COMBINED_IF_LARGE = 12, 5  # Of more columns, those that stand out most on their own.
_FOLLOWED = 3  # How many of the best pairs get a closer look, unless the best one already stands out.
_MOST_LOOKS = 4
CHANGED = "The source gave other rows when it was read again."
Parts = tuple[Part, ...]


class Cut(NamedTuple):
    """A table to count: the rows that meet some conditions, by the levels of some columns."""

    by: tuple[Dimension, ...]
    within: Parts = ()


class Counter(Protocol):
    """Where the counts come from: the source, or the slices that a run has counted."""

    @property
    def dimensions(self) -> Sequence[Dimension]: ...

    is_large: bool  # Whether tables cost much to count. In so many rows, a segment's columns stand out on their own.

    def count(self, cuts: Sequence[Cut], without: Sequence[Parts]) -> Mapping[Cut, Array]:
        """The sums of each cut that can be counted, with an axis for each column, leaving out some segments' rows."""


class Found(NamedTuple):
    """A segment, with the sums of its rows and of the other rows that were searched."""

    strength: float  # Minus the logarithm of its corrected p-value.
    parts: Parts
    inside: Array
    outside: Array


def segments(counter: Counter, whole: Array, error_rate: float, *, clustered: bool) -> list[Found]:
    """The strongest segment, then the strongest among the other rows, and so on while they are beyond noise.

    `whole` has the sums of all rows, as the gate counted them.
    """
    found: list[Found] = []
    while len(found) < MOST_SEGMENTS:
        search = _Round(counter, [each.parts for each in found], found[-1].outside if found else whole)
        best = search.strongest()
        if best and best.strength > 0 and clustered:
            best = search.in_clusters(best)
        if best is None or best.strength < -math.log(error_rate):
            break
        found.append(best)
        if not best.outside[ERROR, WEIGHT]:
            break
    return found


class _Round:
    """The search for one segment, among the rows that are in no earlier one. `total` has their sums."""

    def __init__(self, counter: Counter, taken: Sequence[Parts], total: Array) -> None:
        self._counter, self._taken, self._total, self._dimensions = counter, taken, total, counter.dimensions

    def strongest(self) -> Found | None:
        is_large = self._counter.is_large
        combined = _MOST_COMBINED_IF_LARGE if is_large else _MOST_COMBINED
        if len(self._dimensions) > combined:
            alone = self._best_of([Cut((each,)) for each in self._dimensions])
            self._dimensions = [found.parts[0].dimension for found in alone[:combined]]
        followed = self._best_of([Cut(by) for n in (1, 2) for by in combinations(self._dimensions, n)])[:_FOLLOWED]
        if not followed or (is_large and followed[0].strength <= 0):
            return None
        followed = followed[:1] if followed[0].strength > 0 else followed
        for _ in range(_MOST_LOOKS):
            closer = self._best_of(list(dict.fromkeys(cut for each in followed for cut in self._near(each))))
            if not closer or closer[0].strength <= followed[0].strength + 1e-6:
                break
            followed = closer[:1]
        return followed[0]

    def in_clusters(self, found: Found) -> Found | None:
        """A segment with no more strength than its clusters show. None if they were not counted."""
        inside, everywhere = Cut((CLUSTERS,), found.parts), Cut((CLUSTERS,))
        if len(sums := self._counter.count([inside, everywhere], self._taken)) < 2:
            return None
        lost = surprise(found.inside, found.outside) - surprise_in_clusters(
            sums[inside], sums[everywhere] - sums[inside]
        )
        return found._replace(strength=found.strength - max(float(lost), 0))

    def _near(self, found: Found) -> Iterator[Cut]:
        """The cuts that show whether to move, drop or add one condition. Only a likely segment gets finer edges."""
        parts = found.parts
        for part in parts:
            dimension = part.dimension.finer(part.levels) if found.strength > 0 else part.dimension
            yield Cut((dimension,), tuple(other for other in parts if other is not part))
        used = {part.dimension.column for part in parts}
        if len(parts) < MOST_PARTS:
            yield from (Cut((each,), parts) for each in self._dimensions if each.column not in used)

    def _best_of(self, cuts: Sequence[Cut]) -> list[Found]:
        """The best segments that some cuts show, the strongest first."""
        found: list[Found] = []
        for cut, sums in self._counter.count(cuts, self._taken).items():
            whole = sums.reshape(-1, *sums.shape[-2:]).sum(0)
            if cut.within:
                found.append(self._best_among(whole[None], np.zeros(1), cut.within)[0])
            elif (whole[:, ROWS] != self._total[:, ROWS]).any():
                raise SourceError(CHANGED)
            found.append(
                self._best_part(cut.by[0], sums, cut.within) if len(cut.by) == 1 else self._best_pair(cut, sums)
            )
        return sorted(found, key=lambda each: -round(each.strength, 6))

    def _best_pair(self, cut: Cut, sums: Array) -> Found:
        """From the cell whose errors lie furthest above their share, improve each condition in turn."""
        weights = sums[..., WEIGHT]
        rate = self._total[ERROR, WEIGHT] / (self._total[:, WEIGHT].sum() or 1)
        excess = (weights[..., ERROR] * (1 - rate) - weights[..., FINE] * rate) / np.sqrt(weights.sum(-1) + 1e-300)
        one, other = cut.by
        across = sums.swapaxes(0, 1)
        tried = []
        for levels in (range(other.size), [int(excess.max(0).argmax())]):
            first = self._best_part(one, across[list(levels)].sum(0), ()).parts[0]
            second = self._best_part(other, sums[list(first.levels)].sum(0), (first,)).parts[1]
            tried.append(self._best_part(one, across[list(second.levels)].sum(0), (second,)))
        return max(tried, key=lambda each: each.strength)

    def _best_part(self, dimension: Dimension, sums: Array, others: Parts) -> Found:
        """The best condition to add to some others, given the sums of their rows at each level."""
        choices = dimension.choices(sums)
        found, at = self._best_among(choices.sums, choices.costs, others, more=1)
        return found._replace(parts=(*others, Part(dimension, tuple(choices.levels(at)), float(choices.costs[at]))))

    def _best_among(self, inside: Array, costs: Array, parts: Parts, more: int = 0) -> tuple[Found, int]:
        """Segments of one, two and three columns each have a third of the error rate, split evenly by columns."""
        columns = len(self._counter.dimensions)
        shared = math.log(min(MOST_PARTS, columns) * math.comb(columns, len(parts) + more))
        inside, outside = np.maximum(inside, 0), np.maximum(self._total - inside, 0)
        strengths = surprise(inside, outside) - costs - sum(part.cost for part in parts) - shared
        at = int(strengths.round(6).argmax())
        return Found(float(strengths[at]), parts, inside[at], outside[at]), at
