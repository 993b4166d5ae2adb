"""How a metric is declared. Rules, bounds, results and reports take all that they know of it from here."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

from pipeline_eval.arrays import Array
from pipeline_eval.counts.tally import Amount
from pipeline_eval.metrics.matrix import Matrix

# A numerator and a denominator, so that a ratio of counts stays exact and a zero denominator is seen.
Ratio = tuple[Amount, Amount]
# What a formula is given. A Binary: one class against the rest, one error `pair`, the rows that are `right` (tp) and
# wrong (fn), or the rows that are `covered` (tp) and left out (fn). Otherwise a Matrix, a Ranking of `scores`,
# or the counts of `keys`. An `average` has no formula of its own.
Scope = Literal["class", "pair", "right", "covered", "matrix", "costs", "scores", "keys", "average"]
# A proportion's numerator counts rows that its denominator also counts. An index is any other ratio or mean.
MetricKind = Literal["count", "proportion", "index"]
Better = Literal["higher", "lower"] | None  # None where the model has no say, or neither way is better.
# Given some scores and whether each is of a positive row: the change in a metric per unit of weight added there.
RowEffect = Callable[[Array, Array], Array]


class Resampled(NamedTuple):
    """Bounds from redrawing the cells of the confusion matrix. They suit any formula."""

    equal_classes: bool = False  # Whether it is an average in which a small class counts as much as a large one.
    counts_predicted: bool = False  # Whether a class that is only predicted is in that average, as 0.
    extremes: Callable[[Matrix], list[Any]] | None = None  # The classes between which an error would matter most.


class Averaged(NamedTuple):
    """An average of a one-class metric over the two-class views of all classes. Its bounds are the average of theirs.

    That holds however much the classes' errors go together, as they do when they share rows.
    """

    member: "Metric"
    weighted: bool = False  # By each class's actual rows.


class Converted(NamedTuple):
    """Exact bounds, for a metric that is a rising function of a proportion."""

    proportion: "Metric"
    convert: Callable[[float], float]


class Influence(NamedTuple):
    """Bounds of a score metric, from how much each row moves it. Both functions take Scores, then any level."""

    effect: Callable[..., RowEffect]
    slack: Callable[..., tuple[float, float]] = lambda *_: (0, 0)  # How far it may be too high and too low besides.
    reversible: bool = False  # Whether one more row can turn the sign of other rows' effects.
    shown: bool = False  # Whether results show its 95% interval.


class Metric(NamedTuple):
    """A figure that rules can name: its formula, how it is bounded, and the words for it."""

    name: str
    scope: Scope
    kind: MetricKind
    better: Better
    formula: Callable[..., Ratio]
    about: str
    counted: str = ""  # The figure in counts. {0} and {1} are class names, {n} and {d} the two parts of the ratio.
    undefined: str = "there are no rows"
    bounds: Literal["exact", "costs"] | Resampled | Converted | Influence | Averaged = Resampled()
    long_name: str = ""  # Its title in reports, where that is more than its name with a capital.
    aliases: str = ""  # Its other names, with spaces between them.
    low: float = 0
    high: float = 1
    error_type: str = ""
    as_share: str = ""  # For a count, the metric that a percentage would have meant.
    uses_predictions: bool = True
    # The number that it takes, if any: a share as in recall_at_fpr(1%), a whole one as in within(1), or either.
    level: Literal["", "share", "whole", "budget"] = ""
    needs: str = ""  # A key of the gate without which it has no meaning.
    view: str = ""  # The two-class view that it is computed on, with {} for its level. See counts/views.py.
    over_classes: "Metric | None" = None  # What it means without a class, for a model with a score per class.
    multilabel: bool = False  # Whether it is for rows with several labels.
    # For binned scores, where its values with every row placed as badly and as well as it can be do not enclose it.
    # Takes Scores and those two values, and gives two that do.
    enclose: Callable[..., Sequence[float]] | None = None

    @property
    def takes_level(self) -> bool:
        return bool(self.level)

    @property
    def on_scores(self) -> bool:
        """Whether it judges scores, and not predicted labels."""
        return self.scope == "scores" or self.needs == "scores"

    @property
    def uses_cutoff(self) -> bool:
        """Whether it looks at predicted labels, such as a cutoff gives."""
        return self.uses_predictions and not self.on_scores

    @property
    def title(self) -> str:
        return self.long_name or self.name.replace("_", " ").capitalize()
