"""A metric with its arguments, such as `recall(spam)`, and its value on a slice."""

import re
from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple

from pipeline_eval.counts.model import CANDIDATE, MOST_CLASSES
from pipeline_eval.counts.tally import Amount, SumName
from pipeline_eval.formatting import Number
from pipeline_eval.metrics.catalog import METRICS, find_metric
from pipeline_eval.metrics.matrix import Binary
from pipeline_eval.metrics.metric import Averaged, Metric, Ratio
from pipeline_eval.metrics.scores import Scores
from pipeline_eval.metrics.slice_counts import SliceCounts

_NOT_COUNTED = "the run did not count what it needs"
_AWKWARD = re.compile(r"""->|[()"']|^\*$""")


class Value(NamedTuple):
    """A figure, or None with the reason why it is undefined. Binned scores leave it within `tolerance` of the truth."""

    number: Number | None
    reason: str = ""
    tolerance: float = 0


class Term(NamedTuple):
    """A metric with its arguments: none, a class, or an actual and a predicted class; and last, any level."""

    metric: Metric
    args: tuple[Any, ...] = ()  # None stands for `*`.
    shown_as: str = ""  # What its brackets hold, if it stands for more than its arguments.

    @property
    def classes(self) -> tuple[Any, ...]:
        return self.args[:-1] if self.metric.level else self.args

    @property
    def levels(self) -> tuple[Any, ...]:
        return self.args[-1:] if self.metric.level else ()

    @property
    def argument(self) -> str:
        """What its brackets hold, such as `cat -> dog` or `cat, 1%`."""
        classes = self.shown_as or " -> ".join(map(_written, self.classes))
        if not self.metric.level:
            return classes
        level = str(self.args[-1]) if isinstance(self.args[-1], int) else f"{float(self.args[-1] * 100):g}%"
        return f"{classes}, {level}" if classes else level

    def __str__(self) -> str:
        return f"{self.metric.name}({self.argument})" if self.args else self.metric.name

    def __repr__(self) -> str:
        return f"<Term {self}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """A formula cannot be pickled, so a result that is sent to another process has the metric's name."""
        return _term_named, (self.metric.name, self.metric.multilabel, self.metric.view, self.args, self.shown_as)

    def rows_in(self, counts: SliceCounts) -> SliceCounts:
        """What it is computed on: a slice's counts, or one of their two-class views."""
        context, metric = counts.context, self.metric
        if metric.view and not context.view:
            return counts.view(metric.view, *self.levels)
        if context.scored_classes and (metric.scope == "scores" or (metric.scope == "class" and context.multilabel)):
            return counts.view(self.args[0])
        return counts

    def members(self, counts: SliceCounts) -> list[tuple["Term", Amount]]:
        """For an average, the term of each class and its weight."""
        method, support = self.metric.bounds, METRICS["support"]
        assert isinstance(method, Averaged)
        return [
            (Term(method.member, (label,)), Term(support, (label,)).ratio(counts)[0] if method.weighted else 1)
            for label in counts.context.scored_classes
        ]

    def binary(self, counts: SliceCounts, model: int = CANDIDATE, of: SumName = "weight") -> Binary | None:
        """The four counts that the metric is a function of, if there are such."""
        scope, counts = self.metric.scope, self.rows_in(counts)
        if scope in ("class", "pair"):
            return counts.matrix(model, of).binary(self.args[0], self.args[-1])
        if scope == "right":
            return counts.matrix(model, of).right_and_wrong()
        return Binary(counts.matrix(of="rows").total, counts.left_out, 0, 0) if scope == "covered" else None

    def ratio(self, counts: SliceCounts, model: int = CANDIDATE, of: SumName = "weight") -> Ratio:
        if self.metric.scope == "keys":
            return self.metric.formula(counts.context.keys)
        return self.metric.formula(self.binary(counts, model, of) or counts.matrix(model, of))

    def share(self, counts: SliceCounts) -> Ratio | None:
        """The events and rows of a proportion, if these alone decide its bounds and its value, or why it has none."""
        context = counts.context
        if self.metric.bounds != "exact" or context.weighted or context.clustered or context.sample:
            return None
        ratio = self.metric.formula(self.binary(counts))
        return ratio if ratio[1] or self.rows_in(counts).cells else None

    def support(self, counts: SliceCounts) -> int:
        """The rows in the metric's denominator, which `min_support` looks at."""
        rows, counts = self.binary(counts, of="rows"), self.rows_in(counts)
        if rows is None or self.metric.kind == "count":
            return counts.rows
        return int(self.metric.formula(rows)[1] if self.metric.kind == "proportion" else rows.tp + rows.fn + rows.fp)

    def value(self, counts: SliceCounts, model: int = CANDIDATE) -> Value:
        metric, has_rows, counts = self.metric, bool(counts.cells), self.rows_in(counts)
        if has_rows and counts.is_empty:
            return Value(None, _NOT_COUNTED)
        if metric.scope == "scores" and (scores := counts.scores(model)) and scores.weights.any():
            return self.on_scores(scores)
        if metric.scope == "average" and counts.context.scored_classes and counts.views:
            return self._average(counts, model)
        if metric.scope != "covered" and not counts.matrix().total:
            return Value(None, "every evaluated row has weight 0" if counts.cells else "no rows were evaluated")
        if metric.scope in ("scores", "average"):
            return Value(None, "no scores were counted" if metric.on_scores else _NOT_COUNTED)
        if metric.scope == "costs" and counts.context.no_costs:
            return Value(None, counts.context.no_costs)
        numerator, denominator = self.ratio(counts, model)
        if not denominator:
            return Value(None, metric.undefined.format(*self.args))
        return Value(divide(numerator, denominator))

    def _average(self, counts: SliceCounts, model: int) -> Value:
        """As in scikit-learn, a label's undefined precision or recall counts as 0, but an undefined area does not."""
        total: Number = Fraction(0)
        weights = tolerance = 0.0
        for member, weight in self.members(counts):
            number, reason, within = member.value(counts, model)
            if number is None and member.metric.scope == "scores":
                return Value(None, f"{member} has no value, as {reason}")
            total, weights, tolerance = total + weight * (number or 0), weights + weight, tolerance + weight * within
        if not weights:
            return Value(None, "no row has a label")
        return Value(total / (int(weights) if weights.is_integer() else weights), tolerance=tolerance / weights)

    def on_scores(self, scores: Scores) -> Value:
        """The middle of the values that the bins allow a score metric to have."""
        rankings = [scores.ranking] if scores.exact else scores.extremes
        ratios = [self.metric.formula(ranking, *self.levels) for ranking in rankings]
        if not all(denominator for _, denominator in ratios):
            return Value(None, self.metric.undefined)
        ends = [float(numerator / denominator) for numerator, denominator in ratios]
        if self.metric.enclose and not scores.exact:
            ends = list(self.metric.enclose(scores, *ends))
        return Value(max((min(ends) + max(ends)) / 2, 0.0), tolerance=(max(ends) - min(ends)) / 2)


def _term_named(name: str, multilabel: bool, view: str, args: tuple[Any, ...], shown_as: str) -> Term:
    metric = find_metric(name, multilabel=multilabel)
    assert metric
    return Term(metric.over_classes if view and metric.over_classes else metric, args, shown_as)


def divide(numerator: Amount, denominator: Amount) -> Number:
    """Exact, unless weights or a square root have already made it a float."""
    if isinstance(numerator, float) or isinstance(denominator, float):
        return float(numerator / denominator)
    return numerator if denominator == 1 else Fraction(numerator, denominator)


@lru_cache(maxsize=MOST_CLASSES)
def _written(label: str | None) -> str:
    return "*" if label is None else quoted(label)


def quoted(label: str) -> str:
    """A label as a rule would write it."""
    return '"' + label.replace('"', '""') + '"' if _AWKWARD.search(label) else label
