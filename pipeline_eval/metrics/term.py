"""A metric with its arguments, such as `recall(spam)`, and its value on a slice."""

import re
from fractions import Fraction
from typing import Any, NamedTuple

from pipeline_eval.counts.model import CANDIDATE
from pipeline_eval.counts.tally import Amount, SumName
from pipeline_eval.formatting import Number
from pipeline_eval.metrics.catalog import find_metric
from pipeline_eval.metrics.matrix import Binary, without_noise
from pipeline_eval.metrics.metric import Metric, Ratio
from pipeline_eval.metrics.scores import Scores
from pipeline_eval.metrics.slice_counts import SliceCounts

_AWKWARD = re.compile(r"""->|[()"']|^\*$""")


class Value(NamedTuple):
    """A figure, or None with the reason why it is undefined. Binned scores leave it within `tolerance` of the truth."""

    number: Number | None
    reason: str = ""
    tolerance: float = 0


class Term(NamedTuple):
    """A metric with its arguments: a class, an actual and a predicted class, a level, or none."""

    metric: Metric
    args: tuple[Any, ...] = ()  # None stands for `*`.
    shown_as: str = ""  # What its brackets hold, if it stands for more than its arguments.

    @property
    def argument(self) -> str:
        """What its brackets hold, such as `cat -> dog`."""
        if self.metric.takes_level:
            return f"{float(self.args[0] * 100):g}%"
        return self.shown_as or " -> ".join(["*" if label is None else quoted(label) for label in self.args])

    def __str__(self) -> str:
        return f"{self.metric.name}({self.argument})" if self.args else self.metric.name

    def __repr__(self) -> str:
        return f"<Term {self}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """A formula cannot be pickled, so a result that is sent to another process has the metric's name."""
        return _term_named, (self.metric.name, self.args, self.shown_as)

    def binary(self, counts: SliceCounts, model: int = CANDIDATE, of: SumName = "weight") -> Binary | None:
        """The four counts that the metric is a function of, if there are such."""
        scope = self.metric.scope
        if scope in ("class", "pair"):
            return counts.matrix(model, of).binary(self.args[0], self.args[-1])
        if scope == "right":
            matrix = counts.matrix(model, of)
            return Binary(matrix.correct, without_noise(matrix.total - matrix.correct, matrix.total), 0, 0)
        return Binary(counts.rows, counts.left_out, 0, 0) if scope == "covered" else None

    def ratio(self, counts: SliceCounts, model: int = CANDIDATE, of: SumName = "weight") -> Ratio:
        if self.metric.scope == "keys":
            return self.metric.formula(counts.context.keys)
        return self.metric.formula(self.binary(counts, model, of) or counts.matrix(model, of))

    def support(self, counts: SliceCounts) -> int:
        """The rows in the metric's denominator, which `min_support` looks at."""
        rows = self.binary(counts, of="rows")
        if rows is None or self.metric.kind == "count":
            return counts.rows
        return int(self.metric.formula(rows)[1] if self.metric.kind == "proportion" else rows.tp + rows.fn + rows.fp)

    def value(self, counts: SliceCounts, model: int = CANDIDATE) -> Value:
        metric = self.metric
        if metric.scope != "covered" and not counts.matrix().total:
            return Value(None, "every evaluated row has weight 0" if counts.cells else "no rows were evaluated")
        if metric.scope == "scores":
            scores = counts.scores(model)
            return self.on_scores(scores) if scores else Value(None, "no scores were counted")
        if metric.scope == "costs" and counts.context.no_costs:
            return Value(None, counts.context.no_costs)
        numerator, denominator = self.ratio(counts, model)
        if not denominator:
            return Value(None, metric.undefined.format(*self.args))
        return Value(_divide(numerator, denominator))

    def on_scores(self, scores: Scores) -> Value:
        """The middle of the values that the bins allow a score metric to have."""
        rankings = [scores.ranking] if scores.exact else scores.extremes
        ratios = [self.metric.formula(ranking, *self.args) for ranking in rankings]
        if not all(denominator for _, denominator in ratios):
            return Value(None, self.metric.undefined)
        ends = [float(numerator / denominator) for numerator, denominator in ratios]
        if self.metric.enclose and not scores.exact:
            ends = list(self.metric.enclose(scores, *ends))
        return Value(max((min(ends) + max(ends)) / 2, 0.0), tolerance=(max(ends) - min(ends)) / 2)


def _term_named(name: str, args: tuple[Any, ...], shown_as: str) -> Term:
    metric = find_metric(name)
    assert metric
    return Term(metric, args, shown_as)


def _divide(numerator: Amount, denominator: Amount) -> Number:
    """Exact, unless weights or a square root have already made it a float."""
    if isinstance(numerator, float) or isinstance(denominator, float):
        return float(numerator / denominator)
    return numerator if denominator == 1 else Fraction(numerator, denominator)


def quoted(label: str) -> str:
    """A label as a rule would write it."""
    return '"' + label.replace('"', '""') + '"' if _AWKWARD.search(label) else label
