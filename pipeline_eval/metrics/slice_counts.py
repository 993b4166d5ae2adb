"""The evaluated rows of one slice, with their labels read: everything that a metric can ask about."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import TYPE_CHECKING, Literal, NamedTuple

from pipeline_eval.counts.model import ROWS, WEIGHT, Band, KeyCounts, Lens, Tally, add_tally
from pipeline_eval.metrics.matrix import Amount, Matrix

if TYPE_CHECKING:
    from pipeline_eval.metrics.scores import Scores

# The actual class, the predicted class, and the champion's (None where there is none).
Outcome = tuple[str, str, str | None]
# Whose predictions to look at: a position in an Outcome, or the rows on which both models agree.
ModelAt = Literal[1, 2, 0]
CANDIDATE: ModelAt = 1
CHAMPION: ModelAt = 2
AGREED: ModelAt = 0


class CostColumn(NamedTuple):
    """Where a cost column's sums start in a Tally."""

    at: int


Prices = Mapping[tuple[str, str], Fraction | CostColumn]


class Context(NamedTuple):
    """What all samples of a run share."""

    positive: str | None
    prices: Prices
    no_costs: str  # Why costs cannot be told, if they cannot.
    weighted: bool
    keys: KeyCounts = KeyCounts()


@dataclass(slots=True)
class SliceCounts:
    context: Context
    cells: dict[Outcome, Tally] = field(default_factory=dict)
    bands: dict[Lens, list[tuple[Outcome, list[Band]]]] = field(default_factory=dict)
    no_actual: int = 0
    no_prediction: int = 0
    left_out: int = 0
    filled_errors: int = 0  # Rows that are wrong by the class that `no_prediction` gives them.
    _matrices: dict[tuple[ModelAt, int], Matrix] = field(default_factory=dict)
    _scores: dict[Lens, "Scores"] = field(default_factory=dict)
    _paired: "SliceCounts | None" = None

    def matrix(self, model: ModelAt = CANDIDATE, measure: int = WEIGHT) -> Matrix:
        """The matrix of one model's rows, weights or squared weights."""
        if not self.context.weighted:
            measure = WEIGHT
        if (model, measure) not in self._matrices:
            cells = self.cells.items()
            if model == AGREED:
                matrix = Matrix(
                    (actual, ours, tally[measure]) for (actual, ours, theirs), tally in cells if ours == theirs
                )
            else:
                matrix = Matrix((outcome[0], outcome[model], tally[measure]) for outcome, tally in cells)
            if self.context.prices and model != AGREED:
                matrix.cost = sum(self.cost_of(outcome, model, tally.__getitem__) for outcome, tally in cells)
            self._matrices[model, measure] = matrix
        return self._matrices[model, measure]

    def paired(self) -> "SliceCounts":
        """The rows that the champion predicted too."""
        if all(outcome[CHAMPION] for outcome in self.cells):
            return self
        if self._paired is None:
            self._paired = SliceCounts(
                self.context,
                {outcome: tally for outcome, tally in self.cells.items() if outcome[CHAMPION]},
                {lens: [cell for cell in cells if cell[0][CHAMPION]] for lens, cells in self.bands.items()},
            )
        return self._paired

    def cost_of(self, outcome: tuple[str | None, ...], model: ModelAt, measure: Callable[[int], Amount]) -> Amount:
        price = self.context.prices.get((str(outcome[0]), str(outcome[model])), 0)
        if isinstance(price, CostColumn):
            return measure(price.at)
        weight = measure(WEIGHT)
        return weight * (price if isinstance(weight, int) else float(price))

    @property
    def rows(self) -> int:
        """How many rows are evaluated."""
        return int(self.matrix(measure=ROWS).total)

    def scores(self, lens: Lens) -> "Scores | None":
        """One model's scores, or both models' together, if they were counted for this slice."""
        if lens not in self._scores and self.bands.get(lens):
            from pipeline_eval.metrics.scores import Scores

            self._scores[lens] = Scores.of(self.bands[lens], self.context.positive)
        return self._scores.get(lens)


def combined(samples: Sequence[SliceCounts]) -> SliceCounts:
    """The rows of several slices of one run as one slice."""
    total = SliceCounts(samples[0].context)
    for sample in samples:
        for outcome, tally in sample.cells.items():
            add_tally(total.cells, outcome, tally)
        for lens, cells in sample.bands.items():
            total.bands.setdefault(lens, []).extend(cells)
        total.no_actual += sample.no_actual
        total.no_prediction += sample.no_prediction
        total.left_out += sample.left_out
        total.filled_errors += sample.filled_errors
    return total
