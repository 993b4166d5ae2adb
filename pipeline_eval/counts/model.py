"""The counts of one run. They hold values as the data spells them, so that runs add up before labels are read."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from pipeline_eval.counts.bins import ScoreBins
from pipeline_eval.counts.slices import Grouping, SliceValues
from pipeline_eval.counts.tally import Tally, add_tally
from pipeline_eval.counts.values import sort_key

MOST_CLASSES = 20_000
MOST_SCORED_CLASSES = 2_000  # Under `scores` or `multilabel`, where each has an expression in the query.
MOST_SLICES = 100_000
MOST_CELLS = 5_000_000
EXAMPLES_PER_CELL = 5

# A gate's models are a list. These are their positions, and the words for their labels.
CANDIDATE, CHAMPION = 0, 1
MODEL_NAMES = ("predicted", "champion")
ABSTAINED = " abstained"  # The prediction of a row that the model does not answer. No label starts with a space.
T = TypeVar("T")
SliceExamples = dict[tuple[Grouping, SliceValues], dict["Cell", list[str]]]


class Cell(NamedTuple):
    """A cell of the confusion matrix: an actual label, and the prediction of each model.

    In `Counts` a label is the data's own text, or None if it is missing. The prediction of a model with scores is
    whether the score reaches the cutoff. `Evidence` turns both into class names.

    Under `multilabel`, a prediction is a pair: how many of the row's labels were found, and how many were predicted.
    `actual` is the pair that a perfect model would have.
    """

    actual: Any
    predictions: tuple[Any, ...]

    @property
    def predicted(self) -> Any:
        """The prediction of the model that is judged."""
        return self.predictions[CANDIDATE]


class ScoreKey(NamedTuple):
    """Names a table of score bins: how its rows are sliced, and the positions of the models whose scores it has."""

    grouping: Grouping
    models: tuple[int, ...] = (CANDIDATE,)


class KeyCounts(NamedTuple):
    """What the join keys and the ids showed. None stands for what was not looked for."""

    repeated_keys: int | None = None  # Keys that several predictions have.
    repeated_ids: int | None = None  # Ids that several of the counted rows, or of their clusters, have.
    unmatched_truth: int | None = None  # Rows of the truth that joined no prediction.
    near_keys: int | None = 0  # Predictions that joined nothing, but would under `match: loose`.
    missing_keys: int = 0  # Rows of the predictions or the truth that have no key, and so can join nothing.
    blank_labels: int = 0  # Counted predictions that joined a row of the truth whose label is empty.
    keys_across_clusters: int = 0  # Under `cluster`, the repeated keys whose rows lie in several clusters.
    of_one_run: bool = True  # In a sum of runs, a key that recurs in another run is not seen.


@dataclass(frozen=True)
class Counts:
    """All that leaves an engine: a tally for each cell of each slice, and bins of scores where a model has them."""

    cells: dict[Grouping, dict[SliceValues, dict[Cell, Tally]]]
    bins: dict[ScoreKey, dict[SliceValues, dict[Cell, ScoreBins]]] = field(default_factory=dict)
    models: int = 1  # How many predictions each cell has.
    cost_columns: tuple[str, ...] = ()
    examples: dict[Cell, list[str]] = field(default_factory=dict)  # A few ids.
    no_weight: Counter[Cell] = field(default_factory=Counter)  # Rows whose weight is missing. They are tallied as 1.
    immature: int = 0  # Rows that are too new to judge. They are in no cell.
    superseded: int = 0  # Rows that `repeats` leaves out. They are in no cell either.
    keys: KeyCounts = field(default_factory=KeyCounts)
    classes: tuple[str, ...] = ()  # Those that have a score or, under `multilabel`, a flag, as the data spells them.
    views: "Counts | None" = None  # See counts/views.py. Their labels are True and False.
    lowest_hashes: dict[str, int] = field(default_factory=dict)  # Of each bucket's clusters. See counts/clusters.py.
    preview: "Counts | None" = None  # Of the latest rows, which are not judged. They are neither stored nor added up.
    faulty: int = 0  # In a preview, the rows that are left out for a value that cannot be read.
    # A few ids of each slice's cells that may be errors. They are not stored.
    slice_examples: SliceExamples = field(default_factory=dict, compare=False)

    @property
    def whole(self) -> dict[Cell, Tally]:
        """The cells of all rows."""
        return self.cells[()].get((), {})

    def whole_bins(self, model: int = CANDIDATE, grouping: Grouping = ()) -> ScoreBins | None:
        """One model's bins in all slices of a grouping, if any row has a score."""
        slices = self.bins.get(ScoreKey(grouping, (model,)), {}).values()
        return ScoreBins.join(bins) if (bins := [each for by_cell in slices for each in by_cell.values()]) else None


def add_counts(parts: Sequence[Counts]) -> Counts:
    """The counts of all parts at once, for the groupings that every one has."""
    first, views = parts[0], [part.views for part in parts if part.views]
    total = Counts(
        {grouping: {} for grouping in first.cells if all(grouping in part.cells for part in parts)},
        {key: {} for key in first.bins if all(key in part.bins for part in parts)},
        first.models,
        first.cost_columns,
        immature=sum(part.immature for part in parts),
        superseded=sum(part.superseded for part in parts),
        keys=_add_keys([part.keys for part in parts]),
        classes=tuple(dict.fromkeys(name for part in parts for name in part.classes)),
        views=add_counts(views) if len(views) == len(parts) else None,
    )
    bins = defaultdict(list)
    for part in parts:
        for grouping, slices in total.cells.items():
            for values, cells in part.cells[grouping].items():
                for cell, tally in cells.items():
                    add_tally(slices.setdefault(values, {}), cell, tally)
        for key in total.bins:
            for values, by_cell in part.bins[key].items():
                for cell, more in by_cell.items():
                    bins[key, values, cell].append(more)
        for cell, ids in part.examples.items():
            add_examples(total.examples, cell, ids)
        total.no_weight.update(part.no_weight)
        for bucket, hashed in part.lowest_hashes.items():
            total.lowest_hashes[bucket] = min(hashed, total.lowest_hashes.get(bucket, hashed))
    for (key, values, cell), pieces in bins.items():
        total.bins[key].setdefault(values, {})[cell] = ScoreBins.join(pieces)
    return total


def _add_keys(parts: Sequence[KeyCounts]) -> KeyCounts:
    if len(parts) == 1:
        return parts[0]
    sums: list[Any] = [None if None in figures else sum(figures) for figures in zip(*parts, strict=True)]
    # A row of the truth that joined nothing in one run may have joined in another.
    return KeyCounts(*sums)._replace(unmatched_truth=None, of_one_run=False)


def add_examples(examples: dict[T, list[str]], key: T, ids: Iterable[str]) -> None:
    examples[key] = sorted({*examples.get(key, ()), *ids}, key=sort_key)[:EXAMPLES_PER_CELL]
