"""The places where a cutoff could be, and the evidence as it would be at each."""

from collections.abc import Iterator, Sequence
from decimal import ROUND_FLOOR, Context
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pipeline_eval.counts.model import BAND_TALLY, COSTS, ROWS, WEIGHT, Grouping, SliceValues, add_tally
from pipeline_eval.counts.values import as_printed, float32
from pipeline_eval.metrics.evidence import Evidence
from pipeline_eval.metrics.scores import Array
from pipeline_eval.metrics.slice_counts import CostColumn, Outcome, SliceCounts
from pipeline_eval.metrics.term import Term


class Cheapest(NamedTuple):
    cutoff: float
    total_cost: float


class _Movable:
    """One sample's tallies as running sums over its scores, so that any cutoff is a look-up."""

    def __init__(self, sample: SliceCounts, sides: tuple[str, str]) -> None:
        self._sample, self._sides = sample, sides
        fixed = dict(sample.cells)  # What is left are rows without a score, which no cutoff moves.
        self._runs: list[tuple[Outcome, Array, Array]] = []
        self.lows = np.zeros(0)
        if scores := sample.scores("score"):
            order = scores.low.argsort()
            self.lows, cells = scores.low[order], scores.outcome[order]
            for outcome in dict.fromkeys(scores.outcomes):
                own = np.array([other == outcome for other in scores.outcomes])[cells]
                under = np.pad(scores.table[order[own], BAND_TALLY:].cumsum(0), ((1, 0), (0, 0)))
                self._runs.append((outcome, self.lows[own], under))
                add_tally(fixed, outcome, self._tally(-under[-1]))
        self._fixed = {outcome: tally for outcome, tally in fixed.items() if tally[ROWS]}

    def _tally(self, sums: Array) -> tuple[Any, ...]:
        if sums.ndim > 1:
            return tuple(sums.T)
        whole = WEIGHT if self._sample.context.weighted else COSTS
        values = sums.tolist()
        return (*map(int, values[:whole]), *values[whole:])

    def at(self, cutoff: float | Array) -> SliceCounts:
        """The sample at a cutoff. Given many cutoffs, its tallies are arrays."""
        cells = dict(self._fixed)
        for (actual, _, champion), lows, under in self._runs:
            below = under[lows.searchsorted(cutoff)]
            for side, sums in zip(self._sides, (below, under[-1] - below), strict=True):
                if sums.any():
                    add_tally(cells, (actual, side, champion), self._tally(sums))
        return SliceCounts(self._sample.context, cells, left_out=self._sample.left_out)

    def values(self, term: Term, cutoffs: Array) -> Array:
        """A term's value at each cutoff, or NaN where it is undefined."""
        steps = cutoffs if len(cutoffs) <= len(self.lows) else np.append(self.lows, np.inf)
        sample = self.at(steps)
        # Counts of rows are exact, while a difference of weights that should be 0 may not be.
        defined = (term.ratio(sample, measure=ROWS)[1] != 0) & (sample.matrix().total > 0)
        with np.errstate(all="ignore"):
            numerator, denominator = (np.asarray(part, float) for part in term.ratio(sample))
            found = np.where(defined & (denominator != 0), numerator / denominator, np.nan) * np.ones(len(steps))
        return np.asarray(found if steps is cutoffs else found[steps.searchsorted(cutoffs)])


class CutoffGrid:
    """The places between scores where the counts allow a cutoff, and the evidence at each."""

    def __init__(self, evidence: Evidence, groupings: Sequence[Grouping]) -> None:
        self._evidence = evidence
        sides = str(evidence.labels.columns[1][False]), str(evidence.labels.columns[1][True])
        self._movable = {
            grouping: {values: _Movable(sample, sides) for values, sample in evidence.samples(grouping).items()}
            for grouping in {(), *groupings}
        }
        samples = (sample for grouping in self._movable for sample in evidence.samples(grouping).values())
        every = [scores for sample in samples if (scores := sample.scores("score"))]
        # A place has as many bands that end under it as bands that start under it.
        below = np.append(-np.inf, np.sort(np.concatenate([scores.high for scores in every])))
        above = np.append(np.sort(np.concatenate([scores.low for scores in every])), np.inf)
        allowed = below < above
        if above[0] >= 0 and below[-1] == 1:  # The gate refuses a cutoff over 1 for probabilities.
            allowed[-1] = False
        self._below, self._above = below[allowed], above[allowed]

    def __len__(self) -> int:
        return len(self._above)

    def evidence_at(self, place: int, grouping: Grouping) -> Evidence:
        moved = {
            by: {values: own.at(self._above[place]) for values, own in self._movable[by].items()}
            for by in {(), grouping}
        }
        return self._evidence.with_samples(moved)

    def values(self, term: Term, grouping: Grouping, places: Array) -> Iterator[tuple[SliceValues, Array]]:
        cutoffs = self._above[places]
        return ((values, own.values(term, cutoffs)) for values, own in self._movable[grouping].items())

    def place_of(self, cutoff: float) -> int:
        return int(np.searchsorted(self._above, cutoff))

    def named(self, place: int, *, highest: bool) -> float:
        """A short number that is a cutoff for this place, near its lower or its upper end."""
        below, above = float(self._below[place]), float(self._above[place])
        floor = max(below, as_printed(below)) if float32(below) == below else below
        highest = below == -np.inf or (highest and above != np.inf)
        for digits in range(4, 18):
            context = Context(prec=digits, rounding=ROUND_FLOOR)
            rounded = context.create_decimal(repr(above if highest else floor or 10.0**-digits))
            if floor < (short := float(rounded if highest or not floor else context.next_plus(rounded))) <= above:
                return short
        return above

    @cached_property
    def priced(self) -> Array:
        """The places at which every error has a cost. At the others the gate would stop with an error."""
        unpriced = np.zeros(len(self))
        if self._evidence.counts.cost_columns:
            for outcome, tally in self._movable[()][()].at(self._above).cells.items():
                if isinstance(price := self._evidence.context.prices.get(outcome[:2]), CostColumn):
                    unpriced += tally[price.at + 2]
        return np.flatnonzero(unpriced == 0)

    def cheapest(self) -> Cheapest:
        costs = np.asarray(self._movable[()][()].at(self._above[self.priced]).matrix().cost, float).reshape(-1)
        return Cheapest(self.named(self.priced[costs.argmin()], highest=True), float(costs.min()))
