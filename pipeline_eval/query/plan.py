"""Which combinations of keys one query groups by, and how finely it counts scores."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from math import prod
from typing import NamedTuple

from pipeline_eval.counts.model import MOST_CELLS, Grouping, Lens, Slice
from pipeline_eval.query.request import Request

EXACT_SCORES = 100_000
# Score bins per unit of log-odds. They are powers of two, so that each grid lies on the finer ones.
FINE, COARSE, PAIRED, _COARSEST = 1024, 32, 16, 2
_MOST_BANDS = 1_000_000
_MOST_JOINT_SLICES = 5_000
_MOST_SLICES_FOR_CUTOFFS = 200


class GroupingSet(NamedTuple):
    """One grouping set: the labels, these slices, and perhaps bins of scores."""

    slices: Grouping
    lens: Lens | None = None
    fineness: int = FINE
    exact: bool = False  # Whether each score is a bin of its own, whatever the fineness.

    @property
    def is_detail(self) -> bool:
        """Whether it is for something other than one model's scores on all rows."""
        return bool(self.slices) or self.lens == "pair"


class Cardinalities(NamedTuple):
    """How many distinct values each slice and score has in the first rows, and whether those are all the rows."""

    slices: Mapping[Slice, int]
    scores: Mapping[str, int]
    complete: bool = False


class Refinement(NamedTuple):
    """Ranges of one model's scores, each with the number of equal pieces to cut it into."""

    lens: Lens
    ranges: list[tuple[float, float, int]]


@dataclass(frozen=True)
class Plan:
    groupings: tuple[Grouping, ...]
    banded: tuple[GroupingSet, ...]
    joint: bool  # Whether one layer holds every combination of all slices, which is the fastest while they are few.
    zooms: tuple[Refinement, ...] = ()

    @property
    def slices(self) -> Grouping:
        return tuple(dict.fromkeys(part for grouping in self.groupings for part in grouping))

    @property
    def layers(self) -> tuple[GroupingSet, ...]:
        """The fewest layers from which every grouping can be added up."""
        layers = list(self.banded)
        for grouping in sorted(self.groupings, key=len, reverse=True):
            if not any(set(grouping) <= set(layer.slices) for layer in layers):
                layers.append(GroupingSet(self.slices if self.joint else grouping))
        return tuple(layers)

    @property
    def limit(self) -> int:
        """How many rows may come back before a coarser plan, or a refusal, is better."""
        return _MOST_BANDS if self.coarser() else MOST_CELLS

    def coarser(self) -> "Plan | None":
        """The next plan to try when this one gives too many rows. Overall scores keep their detail longest."""

        def details(change: Callable[[GroupingSet], GroupingSet]) -> Plan:
            return replace(self, banded=tuple(change(own) if own.is_detail else own for own in self.banded))

        steps = (
            replace(self, joint=False),
            details(lambda layer: layer._replace(exact=False)),
            replace(self, banded=tuple(layer._replace(exact=False) for layer in self.banded)),
            details(lambda layer: layer._replace(fineness=max(layer.fineness // 4, _COARSEST))),
        )
        return next((plan for plan in steps if plan.layers != self.layers), None)


def first_plan(request: Request, glimpse: Cardinalities) -> Plan:
    def size(grouping: Grouping) -> int:
        return prod(max(glimpse.slices.get(part, 1), 1) for part in grouping)

    def few(lens: Lens) -> bool:
        distinct = [glimpse.scores.get(name, 0) for name in (("score", "champion") if lens == "pair" else (lens,))]
        return max(distinct) <= EXACT_SCORES and (glimpse.complete or prod(distinct) <= _MOST_BANDS)

    def fineness(lens: Lens, grouping: Grouping) -> int:
        halvings = max((size(grouping) - 1).bit_length() - 3, 0)
        return max(PAIRED >> halvings // 2 if lens == "pair" else FINE >> halvings, _COARSEST)

    banded = [
        GroupingSet(grouping, lens, fineness(lens, grouping), few(lens)) for grouping, lens in request.score_views
    ]
    banded += [
        GroupingSet(grouping, "score", COARSE, glimpse.complete and few("score"))
        for grouping in request.cutoff_groupings
        if (grouping, "score") not in request.score_views and size(grouping) <= _MOST_SLICES_FOR_CUTOFFS
    ]
    plan = Plan(request.groupings, tuple(banded), joint=True)
    return replace(plan, joint=size(plan.slices) <= _MOST_JOINT_SLICES)
