"""The evaluated rows of one slice, with their labels read: everything that a metric can ask about."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial
from typing import Literal, NamedTuple

from pipeline_eval.counts.bins import ScoreBins
from pipeline_eval.counts.model import CANDIDATE, Cell, KeyCounts
from pipeline_eval.counts.tally import Amount, SumName, Tally, add_tally
from pipeline_eval.counts.views import TOP_SCORE, WITHIN
from pipeline_eval.metrics.matrix import Matrix
from pipeline_eval.metrics.sample import Sample
from pipeline_eval.metrics.scores import Scores


class CostColumn(NamedTuple):
    """An error's cost that each row has for itself, by the column's position in a Tally's `costs`."""

    at: int


Price = Fraction | CostColumn
PartName = Literal["clusters", "strata"]
YES, NO = " yes", " no"  # The classes of a two-class view. That of a class has the class itself for YES.


class Context(NamedTuple):
    """What all slices of a run share."""

    positive: str | None
    prices: Mapping[tuple[str, str], Price]  # By actual and predicted class.
    no_costs: str  # Why costs cannot be told, if they cannot.
    weighted: bool
    keys: KeyCounts = KeyCounts()
    steps: Mapping[str, int] = {}  # Each class's position.
    multilabel: bool = False
    scored_classes: Sequence[str] = ()  # Those that have a two-class view of their own.
    view: str = ""  # The name of the two-class view that it is of, if any.
    clustered: bool = False
    clusters: int | None = None  # About how many there are.
    sample: Sample | None = None  # If only some of the rows are labelled, under `sampled_by`.

    def of_view(self, name: str) -> "Context":
        positive = name if name in self.steps else YES
        return Context(positive, {}, "", self.weighted, view=name, clustered=self.clustered, sample=self.sample)

    def is_positive(self, model: int, cell: Cell) -> bool:
        """For a model's score. A top score comes true where that model is right."""
        return bool((cell.predictions[model] if self.view == TOP_SCORE else cell.actual) == self.positive)

    def price(self, cell: Cell, model: int = CANDIDATE) -> Price:
        return self.prices.get((cell.actual, cell.predictions[model]), Fraction(0))

    def cost(self, cell: Cell, tally: Tally, model: int = CANDIDATE) -> Amount:
        """What a model's predictions cost in the rows of one cell."""
        price = self.price(cell, model)
        if isinstance(price, CostColumn):
            return tally.costs[price.at].total
        return tally.weight * (price if isinstance(tally.weight, int) else float(price)) if price else 0


@dataclass(slots=True)
class SliceCounts:
    """The tallies and score bins of one slice, or of all rows, in cells whose labels are class names."""

    context: Context
    cells: dict[Cell, Tally] = field(default_factory=dict)
    bins: dict[tuple[int, ...], list[tuple[Cell, ScoreBins]]] = field(default_factory=dict)  # By their models.
    views: dict[str, "SliceCounts"] = field(default_factory=dict)  # See counts/views.py.
    # The same rows with each sum as an array, which has a value for each bucket of clusters, or for each stratum.
    parts: dict[PartName, "SliceCounts"] = field(default_factory=dict)
    unlabelled: "SliceCounts | None" = None  # Under `sampled_by`, with each row's prediction in its label's place.
    no_actual: int = 0
    no_prediction: int = 0
    abstained: int = 0
    abstained_classes: frozenset[str] = frozenset()  # The actual classes of those rows.
    left_out: int = 0  # Mature rows that are in no cell.
    filled: int = 0  # Rows that `no_prediction` gives a class.
    filled_errors: int = 0  # Those of them that are wrong by it.
    _matrices: dict[tuple[int, SumName], Matrix] = field(default_factory=dict)
    _scores: dict[tuple[int, ...], Scores] = field(default_factory=dict)
    _paired: "SliceCounts | None" = None
    _agreed: "SliceCounts | None" = None

    def matrix(self, model: int = CANDIDATE, of: SumName = "weight") -> Matrix:
        """One model's matrix of rows, weights or squared weights."""
        key = model, of if self.context.weighted else "weight"
        return self._matrices.get(key) or self._matrices.setdefault(key, self._new_matrix(*key))

    def _new_matrix(self, model: int, of: SumName) -> Matrix:
        cells, at = self.cells.items(), Tally._fields.index(of)
        entries = ((cell.actual, cell.predictions[model], tally[at]) for cell, tally in cells)
        matrix = Matrix(entries, self.context.steps)
        if self.context.prices:
            matrix.cost = sum(self.context.cost(cell, tally, model) for cell, tally in cells)
        return matrix

    @property
    def rows(self) -> int:
        """How many rows are evaluated."""
        return int(self.matrix(of="rows").total)

    @property
    def is_empty(self) -> bool:
        return not (self.cells or self.left_out)

    def scores(self, *models: int) -> Scores | None:
        """One model's scores, or several models' together, if they were counted for this slice."""
        if models not in self._scores and self.bins.get(models):
            self._scores[models] = Scores(self.bins[models], partial(self.context.is_positive, models[0]))
        return self._scores.get(models)

    def view(self, name: str, *level: int) -> "SliceCounts":
        """A two-class view of these rows. It is empty if it was not counted."""
        key = name.format(*level) if level else name
        if key not in self.views and name == WITHIN:
            steps, near = self.context.steps, SliceCounts(self.context.of_view(key))
            for (actual, predictions), tally in self.cells.items():
                answers = (p and (YES if abs(steps[p] - steps[actual]) <= level[0] else NO) for p in predictions)
                add_tally(near.cells, Cell(YES, tuple(answers)), tally)
            near.parts = {kind: part.view(name, *level) for kind, part in self.parts.items()}
            self.views[key] = near
        return self.views.get(key) or SliceCounts(self.context.of_view(key))

    def paired(self) -> "SliceCounts":
        """The rows that every model predicted."""
        if self._paired is None:
            parts = [self, *self.views.values()]
            if all(all(cell.predictions) for part in parts for cell in part.cells):
                return self
            self._paired = self._only(lambda cell: all(cell.predictions))
            self._paired.views = {name: view.paired() for name, view in self.views.items()}
        return self._paired

    def agreed(self) -> "SliceCounts":
        """The rows for which all models predict the same class."""
        self._agreed = self._agreed or self._only(lambda cell: len(set(cell.predictions)) == 1)
        return self._agreed

    def _only(self, keep: Callable[[Cell], bool]) -> "SliceCounts":
        cells = {cell: tally for cell, tally in self.cells.items() if keep(cell)}
        bins = {models: [(cell, b) for cell, b in by_cell if keep(cell)] for models, by_cell in self.bins.items()}
        parts = {kind: part._only(keep) for kind, part in self.parts.items()}
        return SliceCounts(self.context, cells, bins, parts=parts, unlabelled=self.unlabelled)


def combined(slices: Sequence[SliceCounts]) -> SliceCounts:
    """The rows of several slices of one run as one slice."""
    total = SliceCounts(slices[0].context)
    for counts in slices:
        for cell, tally in counts.cells.items():
            add_tally(total.cells, cell, tally)
        for models, by_cell in counts.bins.items():
            total.bins.setdefault(models, []).extend(by_cell)
        total.no_actual += counts.no_actual
        total.no_prediction += counts.no_prediction
        total.abstained += counts.abstained
        total.left_out += counts.left_out
        total.filled += counts.filled
        total.filled_errors += counts.filled_errors
    for name in {name: None for counts in slices for name in counts.views}:
        total.views[name] = combined([counts.views[name] for counts in slices if name in counts.views])
    for kind in {kind for counts in slices for kind in counts.parts}:
        total.parts[kind] = combined([counts.parts[kind] for counts in slices if kind in counts.parts])
    if unlabelled := [counts.unlabelled for counts in slices if counts.unlabelled]:
        total.unlabelled = combined(unlabelled)
    return total
