"""The metrics of a whole ranking. Each has a formula on a Ranking, the effect of one more row, and its declaration."""

import math
from collections.abc import Callable
from typing import Any

from pipeline_eval.arrays import Array, np
from pipeline_eval.counts.views import ACTUAL_SCORE, SQUARED_ERROR, TOP_SCORE
from pipeline_eval.metrics.label_metrics import ONE_CLASS
from pipeline_eval.metrics.metric import Averaged, Better, Influence, Metric, Ratio, RowEffect
from pipeline_eval.metrics.scores import Ranking, Scores, calibration_bin

_EPSILON = 2.0**-52  # Probabilities of any type are clipped as scikit-learn clips 64-bit ones.
_NO_PROBABILITY = "the scores are not probabilities in 0..1"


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


def quotient(ratio: Ratio) -> float:
    return float(ratio[0] / ratio[1])


def _mean_effect(r: Ranking, formula: Callable[[Ranking], Ratio], of_row: RowEffect) -> RowEffect:
    mean = quotient(formula(r))
    return lambda s, positive: (of_row(np.clip(s, 0, 1), positive) - mean) / (r.positives + r.negatives)


def _surprise(s: Array, positive: Array) -> Array:
    return np.asarray(-np.log(np.clip(np.where(positive, s, 1 - s), _EPSILON, 1 - _EPSILON)))


def _roc_auc(r: Ranking) -> Ratio:
    return (r.alarms * (r.tp - r.hits / 2)).sum(), r.positives * r.negatives


def _roc_auc_effect(scores: Scores) -> RowEffect:
    """This is DeLong's method."""
    r = scores.ranking
    auc = quotient(_roc_auc(r))
    return lambda s, positive: (r.placements(s, positive) - auc) / np.where(positive, r.positives, r.negatives)


def _average_precision(r: Ranking) -> Ratio:
    return (r.hits * r.precision).sum(), r.positives if r.has_both_classes else 0


def _average_precision_effect(scores: Scores) -> RowEffect:
    r = scores.ranking
    value, share = quotient(_average_precision(r)), r.hits / np.maximum(r.tp + r.fp, 1e-300)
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

SCORE_METRICS = [
    _ROC_AUC,
    _AVERAGE_PRECISION,
    _with_meaning_over_classes(_LOG_LOSS, ACTUAL_SCORE),
    _with_meaning_over_classes(_BRIER, SQUARED_ERROR, _BRIER_OF_ALL),
    _with_meaning_over_classes(_ECE, TOP_SCORE),
    _macro(_ROC_AUC, "ROC AUC"),
    _macro(_AVERAGE_PRECISION, "average precision"),
]
# fmt: on
