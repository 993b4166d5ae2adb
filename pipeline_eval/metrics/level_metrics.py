"""The metrics of scores at the cutoff that meets a level, such as recall_at_fpr(1%) or precision_at_top(500)."""

import math
from collections.abc import Callable
from fractions import Fraction

from pipeline_eval.arrays import Array, np
from pipeline_eval.metrics.metric import Influence, Ratio, RowEffect
from pipeline_eval.metrics.score_metrics import quotient, score_metric
from pipeline_eval.metrics.scores import Ranking, Scores

_NO_BUDGET = "the actual labels hold one class only, or the budget is less than one row"
Level = Fraction | float  # A share or, for a budget, an int that is a number of rows.


def _level_noise(level: Level, size: float) -> float:
    """How far noise can move the rate at which a level is met."""
    return (2 * math.sqrt(size * level * (1 - level)) + 1) / size


def _slope(formula: Callable[..., Ratio], r: Ranking, level: Level, size: float) -> float:
    """How fast a metric changes with its level, on the steeper side."""
    step = _level_noise(float(level), size)
    under, at, over = (quotient(formula(r, float(level) + away)) for away in (-step, 0, step))
    return max(abs(at - under), abs(over - at)) / step


def _step_slack(steps: Array, rates: Array, level: Level, size: float) -> tuple[float, float]:
    """Tied scores make a curve a staircase. A step near the level may or may not have been taken."""
    step = float(steps[np.abs(rates - float(level)) <= _level_noise(float(level), size)].max(initial=0))
    return step / 2, step / 2


def _recall_at_fpr(r: Ranking, level: Level) -> Ratio:
    return (r.tp * r.within_fpr(level)).max(), r.positives if r.has_both_classes else 0


def _recall_at_fpr_effect(scores: Scores, level: Level) -> RowEffect:
    r = scores.ranking
    recall, slope = quotient(_recall_at_fpr(r, level)), _slope(_recall_at_fpr, r, level, scores.sizes.negative)
    taken = int(r.within_fpr(level).sum())
    fpr = r.fp[taken - 1] / r.negatives if taken else 0
    floor = r.scores[taken] if taken < len(r.scores) else -np.inf
    return lambda s, positive: np.where(
        positive, ((s > floor) - recall) / r.positives, slope * (fpr - (s > floor)) / r.negatives
    )


def _recall_at_fpr_slack(scores: Scores, level: Level) -> tuple[float, float]:
    r = scores.ranking
    return _step_slack(r.hits / r.positives, r.fp / r.negatives, level, scores.sizes.negative)


def _precision_at_recall(r: Ranking, level: Level) -> Ratio:
    return (r.precision * r.reaches_recall(level)).max(), 1 if r.has_both_classes else 0


def _precision_at_recall_effect(scores: Scores, level: Level) -> RowEffect:
    r = scores.ranking
    at = int(np.argmax(r.precision * r.reaches_recall(level)))
    slope = _slope(_precision_at_recall, r, level, scores.sizes.positive)

    def effect(s: Array, positive: Array) -> Array:
        chosen = s >= r.scores[at]
        direct = chosen * (positive - r.precision[at]) / (r.tp[at] + r.fp[at])
        return np.asarray(direct + slope * positive * (chosen - r.tp[at] / r.positives) / r.positives)

    return effect


def _precision_at_recall_slack(scores: Scores, level: Level) -> tuple[float, float]:
    r = scores.ranking
    return _step_slack(-np.diff(r.precision, append=r.precision[-1]), r.tp / r.positives, level, scores.sizes.positive)


def _recall_at_precision(r: Ranking, level: Level) -> Ratio:
    return (r.tp * r.reaches_precision(level)).max(), r.positives if r.has_both_classes else 0


def _recall_at_precision_effect(scores: Scores, level: Level) -> RowEffect:
    r = scores.ranking
    at = int(np.argmax(r.tp * r.reaches_precision(level)))
    recall, chosen_weight = quotient(_recall_at_precision(r, level)), r.tp[at] + r.fp[at]
    slope = _slope(_recall_at_precision, r, level, _size_above(scores, at))

    def effect(s: Array, positive: Array) -> Array:
        chosen = s >= r.scores[at]
        direct = positive * (chosen - recall) / r.positives
        return np.asarray(direct + slope * chosen * (positive - float(level)) / chosen_weight)

    return effect


def _recall_at_precision_slack(scores: Scores, level: Level) -> tuple[float, float]:
    r = scores.ranking
    size = _size_above(scores, int(np.argmax(r.tp * r.reaches_precision(level))))
    return _step_slack(r.hits / r.positives, r.precision, level, size)


def _size_above(scores: Scores, at: int) -> float:
    """The effective number of rows down to a ranking's score at this position."""
    r = scores.ranking
    return float(max(sum(scores.sizes) * (r.tp[at] + r.fp[at]) / (r.positives + r.negatives), 1))


def _precision_at_top(r: Ranking, level: Level) -> Ratio:
    budget = r.budget(level)
    return r.hits_in_top(budget), budget if r.has_both_classes else 0


def _recall_at_top(r: Ranking, level: Level) -> Ratio:
    return r.hits_in_top(r.budget(level)), r.positives if r.has_both_classes else 0


def _hits_effect(scores: Scores, level: Level) -> RowEffect:
    """How one more row changes the positives within a budget: it pushes one out at the edge, and adds to the budget."""
    r, total = scores.ranking, scores.ranking.positives + scores.ranking.negatives
    budget = r.budget(level)
    step = _level_noise(budget / total, sum(scores.sizes)) * total
    low, high = max(budget - step, 0), min(budget + step, total)
    at_edge = (r.hits_in_top(high) - r.hits_in_top(low)) / (high - low)
    edge = r.scores[min((r.tp + r.fp).searchsorted(budget), len(r.scores) - 1)]
    return lambda s, positive: (s >= edge) * (positive - at_edge) + at_edge * budget / total


def _edge_slack(scores: Scores, level: Level, whole: float) -> tuple[float, float]:
    """Among tied scores at a budget's edge, the hits rise in a step. This is its noise, as a share of `whole`."""
    r, total = scores.ranking, scores.ranking.positives + scores.ranking.negatives
    budget, tied = r.budget(level), r.hits + r.alarms
    noise = _level_noise(budget / total, sum(scores.sizes)) * total
    near = (r.tp + r.fp >= budget - noise) & (r.tp + r.fp - tied <= budget + noise)
    step = float((r.hits * r.alarms / np.maximum(tied, 1e-300))[near].max(initial=0))
    return (min(step, noise / 2) / 4 / whole,) * 2


def _precision_at_top_effect(scores: Scores, level: Level) -> RowEffect:
    r, hits = scores.ranking, _hits_effect(scores, level)
    budget = r.budget(level)
    return lambda s, positive: (hits(s, positive) - r.hits_in_top(budget) / (r.positives + r.negatives)) / budget


def _recall_at_top_effect(scores: Scores, level: Level) -> RowEffect:
    r, hits = scores.ranking, _hits_effect(scores, level)
    recall = quotient(_recall_at_top(r, level))
    return lambda s, positive: (hits(s, positive) - positive * recall) / r.positives


# fmt: off
LEVEL_METRICS = [
    score_metric("recall_at_fpr", "higher", _recall_at_fpr, Influence(_recall_at_fpr_effect, _recall_at_fpr_slack),
                 "the best recall at a cutoff whose fpr is at most the level", level="share",
                 long_name="Recall at a false alarm rate"),
    score_metric("precision_at_recall", "higher", _precision_at_recall,
                 Influence(_precision_at_recall_effect, _precision_at_recall_slack),
                 "the best precision at a cutoff whose recall is at least the level", level="share"),
    score_metric("recall_at_precision", "higher", _recall_at_precision,
                 Influence(_recall_at_precision_effect, _recall_at_precision_slack),
                 "the best recall at a cutoff whose precision is at least the level", level="share"),
    score_metric("precision_at_top", "higher", _precision_at_top,
                 Influence(_precision_at_top_effect, lambda s, level: _edge_slack(s, level, s.ranking.budget(level))),
                 "the share of the highest-scoring rows that are positive", level="budget", undefined=_NO_BUDGET),
    score_metric("recall_at_top", "higher", _recall_at_top,
                 Influence(_recall_at_top_effect, lambda s, level: _edge_slack(s, level, s.ranking.positives)),
                 "the share of positive rows that are among the highest-scoring", level="budget"),
]
# fmt: on
