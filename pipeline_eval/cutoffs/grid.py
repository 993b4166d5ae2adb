"""The places where a cutoff could be, and the evidence as it would be at each."""

from collections.abc import Iterator, Sequence
from decimal import ROUND_FLOOR, Context
from functools import cached_property
from typing import NamedTuple

from pipeline_eval.arrays import Array, np
from pipeline_eval.counts.model import CANDIDATE, Cell
from pipeline_eval.counts.slices import Grouping, SliceValues
from pipeline_eval.counts.tally import Tally, add_tally
from pipeline_eval.counts.values import as_printed, float32
from pipeline_eval.metrics.evidence import Evidence
from pipeline_eval.metrics.slice_counts import CostColumn, SliceCounts
from pipeline_eval.metrics.term import Term


class Cheapest(NamedTuple):
    """The cutoff at which errors cost least."""

    cutoff: float
    total_cost: float


class _RunningSums:
    """One slice's tallies as running sums over its scores, so that any cutoff is a look-up."""

    def __init__(self, counts: SliceCounts, sides: tuple[str, str]) -> None:
        """`sides` are the classes that are predicted under the cutoff, and from it on."""
        self._counts, self._sides = counts, sides
        fixed = dict(counts.cells)  # What is left are rows without a score, which no cutoff moves.
        self._runs: list[tuple[Cell, Array, Array]] = []
        for cell, bins in counts.bins.get((CANDIDATE,), ()):
            order = bins.low().argsort()
            running = np.pad(bins.sums[order].cumsum(0), ((1, 0), (0, 0)))
            self._runs.append((cell, bins.low()[order], running))
            add_tally(fixed, cell, self._tally(-running[-1]))
        self._fixed = {cell: tally for cell, tally in fixed.items() if tally.rows}
        self.lows = np.sort(np.concatenate([np.zeros(0), *(lows for _, lows, _ in self._runs)]))

    def _tally(self, sums: Array) -> Tally:
        if sums.ndim > 1:
            return Tally.from_flat(list(sums.T))
        return Tally.from_flat(sums.tolist()).with_whole_rows(weighted=self._counts.context.weighted)

    def at(self, cutoff: float | Array) -> SliceCounts:
        """The slice's counts at a cutoff. Given many cutoffs, each sum is an array."""
        cells = dict(self._fixed)
        for cell, lows, running in self._runs:
            below = running[lows.searchsorted(cutoff)]
            for side, sums in zip(self._sides, (below, running[-1] - below), strict=True):
                if sums.any():
                    add_tally(cells, Cell(cell.actual, (side, *cell.predictions[1:])), self._tally(sums))
        return SliceCounts(self._counts.context, cells, views=self._counts.views, left_out=self._counts.left_out)

    def values(self, term: Term, cutoffs: Array) -> Array:
        """A term's value at each cutoff, or NaN where it is undefined."""
        steps = cutoffs if len(cutoffs) <= len(self.lows) else np.append(self.lows, np.inf)
        counts = self.at(steps)
        # Counts of rows are exact, while a difference of weights that should be 0 may not be.
        defined = (term.ratio(counts, of="rows")[1] != 0) & (counts.matrix().total > 0)
        with np.errstate(all="ignore"):
            numerator, denominator = (np.asarray(part, float) for part in term.ratio(counts))
            found = np.where(defined & (denominator != 0), numerator / denominator, np.nan) * np.ones(len(steps))
        return np.asarray(found if steps is cutoffs else found[steps.searchsorted(cutoffs)])


class CutoffGrid:
    """The places between scores where the counts allow a cutoff, and the evidence at each."""

    def __init__(self, evidence: Evidence, groupings: Sequence[Grouping]) -> None:
        self._evidence = evidence
        predicted = evidence.labels.predictions[CANDIDATE]
        sides = str(predicted[False]), str(predicted[True])
        self._sums = {
            grouping: {values: _RunningSums(counts, sides) for values, counts in evidence.slices(grouping).items()}
            for grouping in {(), *groupings}
        }
        slices = (counts for grouping in self._sums for counts in evidence.slices(grouping).values())
        every = [scores for counts in slices if (scores := counts.scores(CANDIDATE))]
        # A place has as many bins that end under it as bins that start under it.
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
            by: {values: sums.at(self._above[place]) for values, sums in self._sums[by].items()}
            for by in {(), grouping}
        }
        return self._evidence.with_slices(moved)

    def values(self, term: Term, grouping: Grouping, places: Array) -> Iterator[tuple[SliceValues, Array]]:
        cutoffs = self._above[places]
        return ((values, sums.values(term, cutoffs)) for values, sums in self._sums[grouping].items())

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
            for cell, tally in self._sums[()][()].at(self._above).cells.items():
                if isinstance(price := self._evidence.context.price(cell), CostColumn):
                    unpriced += tally.costs[price.at].unusable
        return np.flatnonzero(unpriced == 0)

    def cheapest(self) -> Cheapest:
        costs = np.asarray(self._sums[()][()].at(self._above[self.priced]).matrix().cost, float).reshape(-1)
        return Cheapest(self.named(self.priced[costs.argmin()], highest=True), float(costs.min()))
