"""Orders a result's slices for every output: the broken grouping first, and in it the worst slice first."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from heapq import nlargest
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from pipeline_eval.counts.slices import ByPeriod, Grouping
from pipeline_eval.counts.values import column_key
from pipeline_eval.report.lookup import term_of
from pipeline_eval.report.worst_checks import BROKEN, kind_of
from pipeline_eval.result.model import Estimate, Evaluation, SliceFigures
from pipeline_eval.rules.rule import Check

_Where = frozenset[tuple[str, str | None]]
_column_key = lru_cache(column_key)
# Pairs of metrics that add up to 1.
_MIRRORS = {
    "recall": "fnr",
    "specificity": "fpr",
    "fdr": "precision",
    "accuracy": "error_rate",
    "exact_match": "error_rate",
}


def _where(values: Mapping[str, str | None]) -> _Where:
    """The same for a check and for the figures of its slice, however each spells and orders the columns."""
    return frozenset(zip(map(_column_key, values), values.values(), strict=True))


class SliceGroup(NamedTuple):
    """The slices of one grouping."""

    by: Grouping
    slices: Sequence[SliceFigures]
    broken: Mapping[int, Check]  # By a slice's position, the gravest of its broken checks.

    @property
    def period(self) -> ByPeriod | None:
        """Its only part, if that is a period."""
        return part if len(self.by) == 1 and isinstance(part := self.by[0], ByPeriod) else None

    @property
    def lead(self) -> Estimate:
        """The first slice's estimate of the metric that orders the slices."""
        return self.slices[0].metrics[self.slices[0].ordered_by]

    @property
    def columns(self) -> list[str]:
        """The names of the metrics to show: the lead, then the others that do not merely mirror it."""
        lead, (first, *others) = term_of(self.lead), self.slices[0].metrics
        mirror = _MIRRORS.get(lead.metric.name, "") + first.removeprefix(lead.metric.name)
        return [first, *sorted((name for name in others if name != mirror), key="error_rate".__eq__)]

    def worst(self, most: int) -> list[int]:
        """The positions of the worst slices, the worst first.

        After the broken ones, they are chosen by the better end of their interval, so that a few unlucky rows do not
        crowd out a real problem.
        """
        higher_is_better = term_of(self.lead).metric.better == "higher"

        def badness(at: int, *, surely: bool) -> float:
            estimate = self.slices[at].metrics[self.slices[at].ordered_by]
            end = (estimate.high if higher_is_better else estimate.low) if surely else None
            number = estimate.value if end is None else end
            return -math.inf if number is None else -number if higher_is_better else number

        chosen = nlargest(most, range(len(self.slices)), lambda at: (at in self.broken, badness(at, surely=True)))
        return sorted(chosen, key=lambda at: (-badness(at, surely=False), at))

    def latest(self, most: int) -> list[int]:
        return list(range(len(self.slices))[-most:])


def slice_groups(result: Evaluation) -> list[SliceGroup]:
    """Those with a broken check come first, then those with a slice that is worse than the rest."""
    broken = [check for check in result.checks if check.slice and kind_of(check) in BROKEN]
    broken.sort(key=_gravity, reverse=True)
    gravest = {_where(check.slice): check for check in broken}
    groups = []
    for by, members in groupby(result.slices, attrgetter("by")):
        slices = list(members)
        marks = {at: gravest.get(_where(figures.slice)) for at, figures in enumerate(slices)} if gravest else {}
        groups.append(SliceGroup(by, slices, {at: check for at, check in marks.items() if check}))

    def urgency(group: SliceGroup) -> tuple[int, bool]:
        first = min(map(_gravity, group.broken.values()), default=len(BROKEN))
        return first, not any(figures.worse for figures in group.slices)

    return sorted(groups, key=urgency)


def _gravity(check: Check) -> int:
    return BROKEN.index(kind_of(check))


def slice_label(figures: SliceFigures) -> str:
    return " · ".join("(missing)" if value is None else value for value in figures.slice.values())
