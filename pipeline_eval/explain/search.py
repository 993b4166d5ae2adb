"""Find the segments in which errors gather, from tables of counts.

Every segment that could be named has a share of the error rate, fixed without a look at the errors, and the shares add
up to at most 1. So the rate holds by Bonferroni's inequality, however the search moves from one segment to the next.
"""

import math
from collections.abc import Container, Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple, Protocol

from pipeline_eval.errors import SourceError
from pipeline_eval.explain.dimensions import CLUSTERS, Dimension, Part
from pipeline_eval.explain.significance import LEAST_ODDS_RATIO, Sums, surprise, surprise_in_clusters

MOST_SEGMENTS, MOST_PARTS = 5, 3
_MOST_COMBINED = 12  # Of more columns, those that stand out most on their own.
_MOST_PAIRED_IF_LARGE = 5  # Of more columns, not every pair is counted.
_FOLLOWED = 3  # How many leads get a closer look, unless the best one already stands out.
_FAINTEST_LEAD = -2  # The least strength of one condition that is worth another scan of many rows.
_MOST_LOOKS = 4
CHANGED = "The source gave other rows when it was read again."
Parts = tuple[Part, ...]
Table = Mapping[tuple[int, ...], Sums]  # By a level of each of some columns. Cells without rows may be absent.


class Cut(NamedTuple):
    """A table to count: the rows that meet some conditions, by the levels of some columns."""

    by: tuple[Dimension, ...]
    within: Parts = ()


class Counter(Protocol):
    """Where the counts come from: the source, or the slices that a run has counted."""

    @property
    def dimensions(self) -> Sequence[Dimension]: ...

    is_large: bool  # Whether tables cost much to count. In so many rows, one of a segment's columns stands out alone.

    def count(self, cuts: Sequence[Cut], without: Sequence[Parts]) -> Mapping[Cut, Table]:
        """The table of each cut that can be counted, leaving out some segments' rows."""


class Found(NamedTuple):
    """A segment, with the sums of its rows and of the other rows that were searched."""

    strength: float  # Minus the logarithm of its corrected p-value.
    parts: Parts
    inside: Sums
    outside: Sums


def segments(counter: Counter, whole: Sums, error_rate: float, *, clustered: bool) -> list[Found]:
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
        if not best.outside.errors:
            break
    return found


class _Round:
    """The search for one segment, among the rows that are in no earlier one. `total` has their sums."""

    def __init__(
        self, counter: Counter, taken: Sequence[Parts], total: Sums, least_odds_ratio: float = LEAST_ODDS_RATIO
    ) -> None:
        self._counter, self._taken, self._total, self._dimensions = counter, taken, total, counter.dimensions
        self._least_odds_ratio = least_odds_ratio

    def strongest(self) -> Found | None:
        best, followed = self._first_look()
        if best is None:
            return None
        for _ in range(_MOST_LOOKS):
            followed = [best] if best.strength > 0 else followed
            closer = self._best_of(list(dict.fromkeys(cut for each in followed for cut in self._near(each))))
            if not closer or closer[0].strength <= best.strength + 1e-6:
                break
            best, followed = closer[0], closer[:1]
        return best

    def _first_look(self) -> tuple[Found | None, list[Found]]:
        """The best segment so far, and the leads that are worth a closer look."""
        is_large, leads = self._counter.is_large, []
        by_pairs = not is_large or len(self._dimensions) <= _MOST_PAIRED_IF_LARGE
        if not by_pairs or len(self._dimensions) > _MOST_COMBINED:
            # A small segment raises the odds in each of its columns only a little, so any rise counts as a lead.
            leads = _Round(self._counter, self._taken, self._total, 1)._best_of(self._cuts(1))
            self._dimensions = [lead.parts[0].dimension for lead in leads[:_MOST_COMBINED]]
        found = self._best_of(self._cuts(1) + self._cuts(2) if by_pairs else self._cuts(1))
        if not by_pairs:  # Without their strength, since a lead is no likely segment yet.
            return found[0], [lead._replace(strength=0) for lead in leads[:_FOLLOWED] if lead.strength > _FAINTEST_LEAD]
        return next(iter(found), None), [] if is_large else found[:_FOLLOWED]

    def _cuts(self, columns: int) -> list[Cut]:
        return [Cut(by) for by in combinations(self._dimensions, columns)]

    def in_clusters(self, found: Found) -> Found | None:
        """A segment with no more strength than its clusters show. None if they were not counted."""
        cuts = [Cut((CLUSTERS,), found.parts), Cut((CLUSTERS,))]
        if len(tables := self._counter.count(cuts, self._taken)) < 2:
            return None
        inside, everywhere = (_by_level(tables[cut], CLUSTERS) for cut in cuts)
        lost = surprise(found.inside, found.outside) - surprise_in_clusters(inside, everywhere)
        return found._replace(strength=found.strength - max(lost, 0))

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
        for cut, table in self._counter.count(cuts, self._taken).items():
            whole = Sums.total(table.values())
            if cut.within:
                found.append(self._judged(cut.within, whole))
            elif (whole.fine_rows, whole.error_rows) != (self._total.fine_rows, self._total.error_rows):
                raise SourceError(CHANGED)
            if len(cut.by) == 1:
                found.append(self._best_part(cut.by[0], _by_level(table, cut.by[0]), cut.within))
            else:
                found.append(self._best_pair(table, *cut.by))
        return sorted(found, key=lambda each: -round(each.strength, 6))

    def _best_pair(self, table: Table, one: Dimension, other: Dimension) -> Found:
        """Improve each condition in turn: from all rows, and from the cell whose errors stand out most."""
        across, rate = {cell[::-1]: sums for cell, sums in table.items()}, self._total.error_rate
        _, worst = max(sorted(table), key=lambda cell: table[cell].excess(rate), default=(0, 0))
        firsts = (self._best_part(one, _by_level(table, one, start), ()).parts[0] for start in (None, [worst]))
        seconds = (
            self._best_part(other, _by_level(across, other, first.levels), (first,)).parts[1]
            for first in dict.fromkeys(firsts)
        )
        tried = (
            self._best_part(one, _by_level(table, one, second.levels), (second,)) for second in dict.fromkeys(seconds)
        )
        return max(tried, key=lambda each: each.strength)

    def _best_part(self, dimension: Dimension, sums: Sequence[Sums], others: Parts) -> Found:
        """The best condition to add to some others, given the sums of their rows at each level."""
        best = max(dimension.choices(sums), key=lambda choice: round(self._surprise(choice.sums) - choice.cost, 6))
        return self._judged((*others, Part(dimension, tuple(best.levels), best.cost)), best.sums)

    def _judged(self, parts: Parts, inside: Sums) -> Found:
        """Segments of one, two and three columns each have a third of the error rate, split evenly by columns."""
        columns = len(self._counter.dimensions)
        cost = math.log(min(MOST_PARTS, columns) * math.comb(columns, len(parts))) + sum(part.cost for part in parts)
        return Found(self._surprise(inside) - cost, parts, inside, self._total.minus(inside))

    def _surprise(self, inside: Sums) -> float:
        if inside.errors * self._total.fine <= inside.fine * self._total.errors:  # Half of all choices, at little cost.
            return 0
        return surprise(inside, self._total.minus(inside), self._least_odds_ratio)


def _by_level(table: Table, first: Dimension, second: Container[int] | None = None) -> list[Sums]:
    """The sums at each level of a table's first column: of all its rows, or of those at some levels of its second."""
    cells: list[list[Sums]] = [[] for _ in range(first.size)]
    for cell, sums in table.items():
        if second is None or cell[1] in second:
            cells[cell[0]].append(sums)
    return list(map(Sums.total, cells))
