"""Which combinations of keys one query groups by, and how finely it counts scores."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from math import prod
from typing import NamedTuple

from pipeline_eval.counts.clusters import BUCKETS, CLUSTER
from pipeline_eval.counts.model import CANDIDATE, MOST_CELLS, ScoreKey
from pipeline_eval.counts.slices import Grouping, Slice
from pipeline_eval.query.request import Request

EXACT_SCORES = 100_000
# Score bins per unit of log-odds. They are powers of two, so that each grid lies on the finer ones.
FINE, COARSE, PAIRED, _BY_CLUSTER, _COARSEST = 1024, 32, 16, 8, 2
_MOST_BINS = 1_000_000
_MOST_JOINT_SLICES = 5_000
_MOST_SLICES_FOR_CUTOFFS = 200


class GroupingSet(NamedTuple):
    """One of the query's GROUPING SETS: the labels, these slices, and the score bins of these models."""

    slices: Grouping
    models: tuple[int, ...] = ()
    fineness: int = FINE
    exact: bool = False  # Whether each score is a bin of its own, whatever the fineness.

    @property
    def is_detail(self) -> bool:
        """Whether it is for something other than one model's scores on all rows."""
        return bool(self.slices) or len(self.models) > 1


class Cardinalities(NamedTuple):
    """How many distinct values each slice and each model's scores have in the first rows."""

    slices: Mapping[Slice, int] = {}
    scores: Mapping[int, int] = {}  # By the model's position.
    complete: bool = False  # Whether the first rows are all the rows.


class Refinement(NamedTuple):
    """Ranges of one model's scores to count more finely, each with the number of equal pieces to cut it into."""

    model: int
    ranges: list[tuple[float, float, int]]


@dataclass(frozen=True)
class Plan:
    """How one query groups the rows, so that every grouping and score bin of a request can be added up from it."""

    groupings: tuple[Grouping, ...]
    binned: tuple[GroupingSet, ...]
    joint: bool  # Whether one set holds every combination of all slices, which is the fastest while they are few.
    refinements: tuple[Refinement, ...] = ()

    @property
    def slices(self) -> Grouping:
        return tuple(dict.fromkeys(part for grouping in self.groupings for part in grouping))

    @property
    def sets(self) -> tuple[GroupingSet, ...]:
        """The fewest sets from which every grouping can be added up."""
        sets = list(self.binned)
        for grouping in sorted(self.groupings, key=len, reverse=True):
            if not any(set(grouping) <= set(known.slices) for known in sets):
                sets.append(GroupingSet(self.slices if self.joint else grouping))
        return tuple(sets)

    @property
    def limit(self) -> int:
        """How many rows may come back before a coarser plan, or a refusal, is better."""
        return _MOST_BINS if self.coarser() else MOST_CELLS

    def coarser(self) -> "Plan | None":
        """The next plan to try when this one gives too many rows. Overall scores keep their detail longest."""

        def details(change: Callable[[GroupingSet], GroupingSet]) -> Plan:
            return replace(self, binned=tuple(change(each) if each.is_detail else each for each in self.binned))

        steps = (
            replace(self, joint=False),
            details(lambda each: each._replace(exact=False)),
            replace(self, binned=tuple(each._replace(exact=False) for each in self.binned)),
            details(lambda each: each._replace(fineness=max(each.fineness // 4, _COARSEST))),
        )
        return next((plan for plan in steps if plan.sets != self.sets), None)


def first_plan(request: Request, seen: Cardinalities) -> Plan:
    sizes = {**seen.slices, **request.slice_sizes, CLUSTER: BUCKETS}

    def size(grouping: Grouping) -> int:
        return prod(max(sizes.get(part, 1), 1) for part in grouping)

    def have_few_scores(models: tuple[int, ...]) -> bool:
        distinct = [seen.scores.get(model, 0) for model in models]
        return max(distinct) <= EXACT_SCORES and (seen.complete or prod(distinct) <= _MOST_BINS)

    def fineness(key: ScoreKey) -> int:
        if CLUSTER in key.grouping:  # These bins only tell how much clusters differ.
            return _BY_CLUSTER if size(key.grouping) <= 4 * BUCKETS else _COARSEST
        halvings = max((size(key.grouping) - 1).bit_length() - 3, 0)
        return max(PAIRED >> halvings // 2 if len(key.models) > 1 else FINE >> halvings, _COARSEST)

    binned = [
        GroupingSet(*key, fineness(key), CLUSTER not in key.grouping and have_few_scores(key.models))
        for key in request.score_keys
    ]
    binned += [
        GroupingSet(grouping, (CANDIDATE,), COARSE, seen.complete and have_few_scores((CANDIDATE,)))
        for grouping in request.cutoff_groupings
        if ScoreKey(grouping) not in request.score_keys and size(grouping) <= _MOST_SLICES_FOR_CUTOFFS
    ]
    plan = Plan(request.groupings, tuple(binned), joint=True)
    return replace(plan, joint=size(plan.slices) <= _MOST_JOINT_SLICES)
