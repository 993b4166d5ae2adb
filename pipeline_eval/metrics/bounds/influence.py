"""Bounds of score metrics, from how much each row moves the metric. For ROC AUC this is DeLong's method."""

import math

from pipeline_eval.arrays import Array, np
from pipeline_eval.metrics.bounds.intervals import Interval, Tail, wilson, z_score
from pipeline_eval.metrics.metric import Influence
from pipeline_eval.metrics.scores import Scores
from pipeline_eval.metrics.term import Term

_BOLD = 0.05  # However timid the scores seen so far, the next may be this near to 0 or 1.
# Eight rows, of which one is the worst that could come next: each label, at each end of each of two models' scores.
_NEXT_IS_POSITIVE = [True] * 4 + [False] * 4
_NEXT_IS_HIGH = [[True, True, False, False] * 2, [True, False] * 4]


def _variance(scores: Scores, squared_effects: Array) -> float:
    """Summed within each class with the divisor n - 1, as DeLong does."""
    sums = scores.by_class(scores.squares * squared_effects)
    return float(sum(total * size / max(size - 1, 1) for total, size in zip(sums, scores.sizes, strict=True)))


def score_tails(term: Term, rows: Scores, models: list[tuple[Scores, float]]) -> tuple[Tail, Tail]:
    """The lower and upper tail of a sum of the models' metrics, each times its factor. `rows` has their joint bins."""
    method = term.metric.bounds
    assert isinstance(method, Influence)
    effects, unknown, adverse, size = np.zeros(1), np.zeros(1), np.zeros(1), len(rows.positive)
    positive = np.concatenate([rows.positive, _NEXT_IS_POSITIVE])
    down = up = 0.0
    for at, (model, factor) in enumerate(models):
        effect, ranked = method.effect(model, *term.levels), model.ranking.scores
        top, bottom = math.nextafter(ranked[0], math.inf), math.nextafter(ranked[-1], -math.inf)
        next_rows = np.where(_NEXT_IS_HIGH[at], max(top, 1 - _BOLD), min(bottom, _BOLD))
        ends = [rows.middle] if rows is model else [rows.bins.low(at), rows.bins.high(at)]
        found = [factor * effect(np.concatenate([end, next_rows]), positive) for end in ends]
        both = (found[0] + found[-1]) / 2
        effects, adverse = effects + both[:size], adverse + both[size:]
        unknown = unknown + (found[0] - found[-1])[:size] ** 2 / 4  # Where in a wide bin each model put a row.
        under, over = method.slack(model, *term.levels)[:: 1 if factor > 0 else -1]
        down, up = down + abs(factor) * under, up + abs(factor) * over
    sums = zip(rows.by_class(rows.weights), rows.by_class(rows.squares), strict=True)
    usual_weights = [square / weight for weight, square in sums if weight]
    adverse *= np.where(_NEXT_IS_POSITIVE, usual_weights[-1], usual_weights[0])
    if method.reversible:
        adverse = np.append(adverse, -adverse)
    variance = _variance(rows, effects * effects + unknown)
    third = 2 * float(rows.squares**2 / np.maximum(rows.weights, 1e-300) @ (effects * effects * effects))
    return (
        Tail(variance, -third, max(-float(adverse.min()), 0), down),
        Tail(variance, third, max(float(adverse.max()), 0), up),
    )


def normal_interval(method: Influence, scores: Scores, value: float, alpha: float) -> Interval:
    """DeLong's interval of a metric in 0..1. With no variance to go by, it is that of a share of the smaller class."""
    variance, size = _variance(scores, method.effect(scores)(scores.middle, scores.positive) ** 2), min(scores.sizes)
    if size < 2 or variance < 1e-30:
        return wilson(value * size, size, alpha)
    margin = z_score(alpha) * math.sqrt(variance)
    return Interval(max(value - margin, 0), min(value + margin, 1))
