"""A metric with its arguments, such as `recall(spam)`, and its value on a sample."""

import re
from fractions import Fraction
from typing import Any, NamedTuple

from pipeline_eval.counts.model import ROWS, WEIGHT
from pipeline_eval.formatting import Number
from pipeline_eval.metrics.catalog import Metric, Ratio
from pipeline_eval.metrics.matrix import Amount, Binary, without_noise
from pipeline_eval.metrics.slice_counts import CANDIDATE, CHAMPION, ModelAt, SliceCounts


class Value(NamedTuple):
    """A figure, or None with the reason why it is undefined. Binned scores leave it within `tolerance` of the truth."""

    number: Number | None
    reason: str = ""
    tolerance: float = 0


class Term(NamedTuple):
    metric: Metric
    args: tuple[Any, ...] = ()  # A class, an actual and a predicted class, or a level.

    def __str__(self) -> str:
        if not self.args:
            return self.metric.name
        if self.metric.takes_level:
            return f"{self.metric.name}({float(self.args[0] * 100):g}%)"
        return f"{self.metric.name}({' -> '.join(map(quoted, self.args))})"

    def binary(self, sample: SliceCounts, model: ModelAt = CANDIDATE, measure: int = WEIGHT) -> Binary | None:
        """The four counts that the metric is a function of, if there are such."""
        scope = self.metric.scope
        if scope in ("class", "pair"):
            return sample.matrix(model, measure).binary(self.args[0], self.args[-1])
        if scope == "right":
            matrix = sample.matrix(model, measure)
            return Binary(matrix.correct, without_noise(matrix.total - matrix.correct, matrix.total), 0, 0)
        return Binary(sample.rows, sample.left_out, 0, 0) if scope == "covered" else None

    def ratio(self, sample: SliceCounts, model: ModelAt = CANDIDATE, measure: int = WEIGHT) -> Ratio:
        if self.metric.scope == "keys":
            return self.metric.formula(sample.context.keys)
        return self.metric.formula(self.binary(sample, model, measure) or sample.matrix(model, measure))

    def support(self, sample: SliceCounts) -> int:
        """The rows in the metric's denominator, which `min_support` looks at."""
        counts = self.binary(sample, measure=ROWS)
        if counts is None or self.metric.kind == "count":
            return sample.rows
        return int(self.metric.formula(counts)[1] if self.metric.kind == "proportion" else sum(counts[:3]))

    def value(self, sample: SliceCounts, model: ModelAt = CANDIDATE) -> Value:
        metric = self.metric
        if metric.scope != "covered" and not sample.matrix().total:
            return Value(None, "every evaluated row has weight 0" if sample.cells else "no rows were evaluated")
        if metric.scope == "scores":
            scores = sample.scores("champion" if model == CHAMPION else "score")
            return scores.value(self) if scores else Value(None, "no scores were counted")
        if metric.scope == "costs" and sample.context.no_costs:
            return Value(None, sample.context.no_costs)
        numerator, denominator = self.ratio(sample, model)
        if not denominator:
            return Value(None, metric.undefined.format(*self.args))
        return Value(_divide(numerator, denominator))


def _divide(numerator: Amount, denominator: Amount) -> Number:
    """Exact, unless weights or a square root have already made it a float."""
    if isinstance(numerator, float) or isinstance(denominator, float):
        return float(numerator / denominator)
    return numerator if denominator == 1 else Fraction(numerator, denominator)


_AWKWARD = re.compile(r"""->|[()"']|^\*$""")


def quoted(label: str) -> str:
    """A label as a rule would write it."""
    return '"' + label.replace('"', '""') + '"' if _AWKWARD.search(label) else label
