"""The metrics of scores. Each has a formula on a Ranking, the effect of one more row, and its declaration."""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from pipeline_eval.arrays import Array, np
from pipeline_eval.counts.views import ACTUAL_SCORE, SQUARED_ERROR, TOP_SCORE
from pipeline_eval.metrics.label_metrics import ONE_CLASS
from pipeline_eval.metrics.metric import Averaged, Better, Influence, Metric, Ratio, RowEffect
from pipeline_eval.metrics.scores import Ranking, Scores, calibration_bin

_EPSILON = 2.0**-52  # Probabilities of any type are clipped as scikit-learn clips 64-bit ones.
_NO_PROBABILITY = "the scores are not probabilities in 0..1"
Level = Fraction | float  # A share or, for a budget, an int that is a number of rows.


def score_metric(
    name: str, better: Better, formula: Callable[..., Ratio], bounds: Influence, about: str, **more: Any
) -> Metric:
    return Metric(name, "scores", "index", better, formula, about, bounds=bounds, **{"undefined": ONE_CLASS, **more})


def mean_of_rows(name: str, loss: RowEffect, about: str, **more: Any) -> Metric:
    """A metric that is the mean of a loss, which is a function of a row's probability and whether it is positive."""

    def formula(r: Ranking) -> Ratio:
        scores, positive = np.clip(r.scores, 0, 1), np.ones(len(r.scores), bool)
        return (r.hits * loss(scores, positive) + r.alarms * loss(scores, ~positive)).sum(), r.weight_of_probabilities

    bounds = Influence(lambda scores: _mean_effect(scores.ranking, formula, loss))
    return score_metric(name, "lower", formula, bounds, about, undefined=_NO_PROBABILITY, **more)


def _value(ratio: Ratio) -> float:
    return float(ratio[0] / ratio[1])


def _mean_effect(r: Ranking, formula: Callable[[Ranking], Ratio], of_row: RowEffect) -> RowEffect:
    mean = _value(formula(r))
    return lambda s, positive: (of_row(np.clip(s, 0, 1), positive) - mean) / (r.positives + r.negatives)


def _surprise(s: Array, positive: Array) -> Array:
    return np.asarray(-np.log(np.clip(np.where(positive, s, 1 - s), _EPSILON, 1 - _EPSILON)))


def _roc_auc(r: Ranking) -> Ratio:
    return (r.alarms * (r.tp - r.hits / 2)).sum(), r.positives * r.negatives


def _roc_auc_effect(scores: Scores) -> RowEffect:
    """This is DeLong's method."""
    r = scores.ranking
    auc = _value(_roc_auc(r))
    return lambda s, positive: (r.placements(s, positive) - auc) / np.where(positive, r.positives, r.negatives)


def _average_precision(r: Ranking) -> Ratio:
    return (r.hits * r.precision).sum(), r.positives if r.has_both_classes else 0


def _average_precision_effect(scores: Scores) -> RowEffect:
    r = scores.ranking
    value, share = _value(_average_precision(r)), r.hits / np.maximum(r.tp + r.fp, 1e-300)
    # A row changes the precision of every positive that scores no higher.
    gain, loss = (np.append((share * by)[::-1].cumsum()[::-1], 0) for by in (1 - r.precision, r.precision))
    precision = np.append(1, r.precision)
    # A negative above all others would weigh on every positive. So the adverse one goes as high as one was seen, or
    # where the average positive is, as a wrong label would.
    loss = np.minimum(loss, max(loss[np.argmax(r.alarms > 0)], loss[:-1] @ r.hits / r.positives))

    def effect(s: Array, positive: Array) -> Array:
        higher, as_high = r.rank(s)
        return np.asarray(np.where(positive, precision[as_high] - value + gain[higher], -loss[higher]) / r.positives)

    return effect


def _enclose_average_precision(scores: Scores, *_: float) -> list[float]:
    """Ties can raise it, so each positive counts the rows that may be above it at their fewest and their most."""
    low, high, weights = (values[scores.positive] for values in (scores.low, scores.high, scores.weights))
    ends = []
    for r, hits_from, alarms_from in zip(scores.extremes, (high, low), (low, high), strict=True):
        tp, fp = np.append(0, r.tp)[r.rank(hits_from)[1]], np.append(0, r.fp)[r.rank(alarms_from)[1]]
        ends.append(float((weights * (1 - fp / np.maximum(tp + fp, 1e-300))).sum()) / r.positives)
    return ends


def _ece(r: Ranking) -> Ratio:
    return np.abs(r.calibration.observed - r.calibration.expected).sum(), r.weight_of_probabilities


def _ece_effect(scores: Scores) -> RowEffect:
    r = scores.ranking
    signs = np.where(r.calibration.observed < r.calibration.expected, -1, 1)
    return _mean_effect(r, _ece, lambda s, positive: signs[calibration_bin(s)] * (positive - s))


def _ece_slack(scores: Scores) -> tuple[float, float]:
    """What noise may have added to the error, in the calibration bins whose gap is not clearly more than noise."""
    _, observed, expected = scores.ranking.calibration
    squares = scores.squares * np.maximum((scores.positive - scores.middle) ** 2, scores.middle * (1 - scores.middle))
    gaps = np.abs(observed - expected)
    noise = np.sqrt(np.bincount(calibration_bin(scores.middle), squares, len(gaps)))
    return float(np.minimum(gaps, noise) @ (gaps < 3 * noise) / scores.weights.sum()), 0


def _enclose_ece(scores: Scores, value: float, _: float) -> list[float]:
    """A row moves the error by the width of its score bin, or by up to 2 if that spans two calibration bins."""
    spans = calibration_bin(scores.low) != calibration_bin(scores.high)
    slack = float(scores.weights @ np.where(spans, 2, scores.high - scores.low) / scores.weights.sum())
    return [value - slack, value + slack]


def _level_noise(level: Level, size: float) -> float:
    """How far noise can move the rate at which a level is met."""
    return (2 * math.sqrt(size * level * (1 - level)) + 1) / size


def _slope(formula: Callable[..., Ratio], r: Ranking, level: Level, size: float) -> float:
    """How fast a metric changes with its level, on the steeper side."""
    step = _level_noise(float(level), size)
    under, at, over = (_value(formula(r, float(level) + away)) for away in (-step, 0, step))
    return max(abs(at - under), abs(over - at)) / step


def _step_slack(steps: Array, rates: Array, level: Level, size: float) -> tuple[float, float]:
    """Tied scores make a curve a staircase. A step near the level may or may not have been taken."""
    step = float(steps[np.abs(rates - float(level)) <= _level_noise(float(level), size)].max(initial=0))
    return step / 2, step / 2


def _recall_at_fpr(r: Ranking, level: Level) -> Ratio:
    return (r.tp * r.within_fpr(level)).max(), r.positives if r.has_both_classes else 0


def _recall_at_fpr_effect(scores: Scores, level: Level) -> RowEffect:
    r = scores.ranking
    recall, slope = _value(_recall_at_fpr(r, level)), _slope(_recall_at_fpr, r, level, scores.sizes.negative)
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
    recall, chosen_weight = _value(_recall_at_precision(r, level)), r.tp[at] + r.fp[at]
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
    recall = _value(_recall_at_top(r, level))
    return lambda s, positive: (hits(s, positive) - positive * recall) / r.positives


def _with_meaning_over_classes(metric: Metric, view: str, changed: Metric | None = None) -> Metric:
    return metric._replace(over_classes=(changed or metric)._replace(view=view))


def _macro(member: Metric, title: str) -> Metric:
    about = f"{member.name} of each class against the rest, averaged over the classes"
    metric = Metric(f"macro_{member.name}", "average", "index", member.better, member.formula, about, needs="scores")
    return metric._replace(bounds=Averaged(member), long_name=f"Macro {title}")


# fmt: off
_ROC_AUC = score_metric("roc_auc", "higher", _roc_auc, Influence(_roc_auc_effect, shown=True),
                        "the chance that a positive row outscores a negative one", long_name="ROC AUC",
                        aliases="auc auroc")
_AVERAGE_PRECISION = score_metric("average_precision", "higher", _average_precision,
                                  Influence(_average_precision_effect), "precision averaged over every level of recall",
                                  enclose=_enclose_average_precision)
_LOG_LOSS = mean_of_rows("log_loss", _surprise, "the mean surprise at the actual label", high=math.inf,
                         aliases="logloss")
_SQUARED_GAP = "the mean squared gap between score and outcome"
_BRIER = mean_of_rows("brier", lambda s, positive: (positive - s) ** 2, _SQUARED_GAP, long_name="Brier score",
                      aliases="brier_score")
_BRIER_OF_ALL = mean_of_rows("brier", lambda half, _: 2 * half, _SQUARED_GAP, long_name="Brier score", high=2)
_ECE = score_metric("ece", "lower", _ece, Influence(_ece_effect, _ece_slack, reversible=True),
                    "the mean gap between score and observed rate, over ten equal bins", undefined=_NO_PROBABILITY,
                    enclose=_enclose_ece, long_name="Calibration error")
_NO_BUDGET = "the actual labels hold one class only, or the budget is less than one row"

SCORE_METRICS = [
    _ROC_AUC,
    _AVERAGE_PRECISION,
    _with_meaning_over_classes(_LOG_LOSS, ACTUAL_SCORE),
    _with_meaning_over_classes(_BRIER, SQUARED_ERROR, _BRIER_OF_ALL),
    _with_meaning_over_classes(_ECE, TOP_SCORE),
    _macro(_ROC_AUC, "ROC AUC"),
    _macro(_AVERAGE_PRECISION, "average precision"),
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
