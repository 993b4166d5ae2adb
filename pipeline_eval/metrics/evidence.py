"""Counts read under the gate's label policy and costs: a Sample for the whole data and for each slice."""

from collections import Counter
from collections.abc import Mapping
from copy import copy
from fractions import Fraction
from typing import NamedTuple

from pipeline_eval.counts.labels import EXCLUDE, LabelPolicy, read_labels
from pipeline_eval.counts.model import (
    COSTS,
    ROWS,
    SQUARE,
    WEIGHT,
    Cell,
    Counts,
    Grouping,
    SliceValues,
    add_examples,
    add_tally,
)
from pipeline_eval.counts.values import sort_key
from pipeline_eval.errors import DataError, listed
from pipeline_eval.metrics.slice_counts import CANDIDATE, CHAMPION, Context, CostColumn, Outcome, SliceCounts

# For each (actual, predicted) error, its cost or the column that holds it.
Costs = Mapping[tuple[str, str], Fraction | str]


class _Reading(NamedTuple):
    outcome: Outcome | None  # None for rows that are left out.
    lacks: tuple[str, ...]  # Which of actual and prediction the data does not give.


class Evidence:
    def __init__(self, counts: Counts, policy: LabelPolicy, costs: Costs, *, champion: bool) -> None:
        self.counts, self.policy, self.champion = counts, policy, champion
        self.labels = read_labels(counts.whole, policy)
        self._readings = {cell: self._read(cell) for cell in counts.whole}
        self._samples: dict[Grouping, dict[SliceValues, SliceCounts]] = {}
        self.context = self._context(costs)
        self.whole = self.samples(()).get(()) or SliceCounts(self.context)
        self._refuse_unusable_costs()

    def counted(self, grouping: Grouping) -> Grouping | None:
        """The grouping as the counts spell and order it, if they have it."""
        wanted = {part.folded for part in grouping}
        if grouping in self.counts.cells:
            return grouping
        return next((known for known in self.counts.cells if {part.folded for part in known} == wanted), None)

    def samples(self, grouping: Grouping) -> dict[SliceValues, SliceCounts]:
        """A sample for each slice that has mature rows, in natural order. Empty if the grouping was not counted."""
        if grouping not in self._samples:
            known = self.counted(grouping)
            if known is None:
                return {}
            order = [[part.folded for part in known].index(part.folded) for part in grouping]
            found = {
                tuple(values[i] for i in order): self._sample(known, values) for values in self.counts.cells[known]
            }
            self._samples[grouping] = dict(sorted(found.items(), key=lambda item: tuple(map(sort_key, item[0]))))
        return self._samples[grouping]

    def with_samples(self, samples: dict[Grouping, dict[SliceValues, SliceCounts]]) -> "Evidence":
        """The same classes and costs, with other rows."""
        other = copy(self)
        other._samples, other.whole = samples, samples[()][()]
        return other

    def examples(self) -> dict[tuple[str, str], list[str]]:
        """A few ids for each kind of error."""
        found: dict[tuple[str, str], list[str]] = {}
        for cell, ids in self.counts.examples.items():
            if (outcome := self._readings[cell].outcome) and outcome[0] != outcome[1]:
                add_examples(found, outcome[:2], ids)
        return found

    def _read(self, cell: Cell) -> _Reading:
        labels = self.labels
        actual, ours, theirs = (column.get(raw) for column, raw in zip(labels.columns, cell, strict=True))
        lacks = {"actual": actual is None, "prediction": ours is None}
        if self.champion and ours is None:  # Filling a gap that only the champion has would make it easy to beat.
            theirs = theirs or labels.no_prediction
        actual, ours = actual or labels.no_actual, ours or labels.no_prediction
        outcome = (actual, ours, theirs) if actual and ours else None
        return _Reading(outcome, tuple(part for part, lacking in lacks.items() if lacking))

    def unexplained(self) -> dict[str, int]:
        """How many rows are left out although the gate does not say `exclude`, by the part that they lack."""
        rows: Counter[str] = Counter()
        for cell, (outcome, lacks) in self._readings.items():
            if outcome is None:
                part = lacks[0] if lacks[0] != "actual" or self.labels.no_actual is None else lacks[1]
                if (self.policy.no_actual if part == "actual" else self.policy.no_prediction) != EXCLUDE:
                    rows[part] += self.counts.whole[cell][ROWS]
        return rows

    def without_weight(self) -> int:
        """How many of the evaluated rows lack a weight."""
        return sum(rows for cell, rows in self.counts.no_weight.items() if self._readings[cell].outcome)

    def filled_throughout(self, part: str) -> bool:
        """Whether there are evaluated rows, and `no_actual` or `no_prediction` gave every one of them this part."""
        evaluated = [lacks for outcome, lacks in self._readings.values() if outcome]
        return bool(evaluated) and all(part in lacks for lacks in evaluated)

    def _sample(self, grouping: Grouping, values: SliceValues) -> SliceCounts:
        sample = SliceCounts(self.context)
        for cell, tally in self.counts.cells[grouping][values].items():
            outcome, lacks = self._readings[cell]
            if "actual" in lacks:
                sample.no_actual += tally[ROWS]
            elif lacks:
                sample.no_prediction += tally[ROWS]
            if outcome:
                add_tally(sample.cells, outcome, tally)
                if "prediction" in lacks and outcome[0] != outcome[1]:
                    sample.filled_errors += tally[ROWS]
            else:
                sample.left_out += tally[ROWS]
        for (banded, lens), slices in self.counts.bands.items():
            if banded == grouping:
                read = ((self._readings[cell].outcome, bands) for cell, bands in slices.get(values, {}).items())
                sample.bands[lens] = [(outcome, bands) for outcome, bands in read if outcome]
        return sample

    def _context(self, costs: Costs) -> Context:
        prices: dict[tuple[str, str], Fraction | CostColumn] = {}
        problem = "" if costs else "the gate has no `costs`"
        given: dict[tuple[str, str], Fraction | str] = {}
        for pair, price in costs.items():
            actual, predicted = map(self.labels.find, pair)
            if actual is None or predicted is None:
                problem = f"`costs` names {listed(pair)}, but the labels are {listed(self.labels.classes)}"
            elif given.setdefault((actual, predicted), price) != price:
                raise DataError(
                    f"`costs` has two costs for {actual} -> {predicted}, since {' -> '.join(pair)} is read as that"
                    " too. Keep one, or give a column of costs."
                )
            elif isinstance(price, Fraction):
                prices[actual, predicted] = price
            elif price in self.counts.cost_columns:
                prices[actual, predicted] = CostColumn(COSTS + 3 * self.counts.cost_columns.index(price))
            else:
                problem = f"the cost column {price!r} was not counted"
        weighted = any(not tally[ROWS] == tally[WEIGHT] == tally[SQUARE] for tally in self.counts.whole.values())
        return Context(self.labels.positive, prices, problem, weighted, self.counts.keys)

    def _refuse_unusable_costs(self) -> None:
        for outcome, tally in self.whole.cells.items() if self.counts.cost_columns else ():
            for model in (CANDIDATE, CHAMPION):
                price = self.context.prices.get((outcome[0], outcome[model] or ""))
                if isinstance(price, CostColumn) and tally[price.at + 2]:
                    column = self.counts.cost_columns[(price.at - COSTS) // 3]
                    raise DataError(
                        f"The cost column {column!r} is missing, negative or not a finite number for"
                        f" {tally[price.at + 2]:,.0f} of the {outcome[0]} -> {outcome[model]} errors. Give each a cost."
                    )
