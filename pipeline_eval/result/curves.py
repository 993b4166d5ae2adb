"""The ROC, precision-recall and calibration curves of a model with scores."""

from collections.abc import Iterator

from pipeline_eval.arrays import Array, np
from pipeline_eval.counts.model import CANDIDATE
from pipeline_eval.counts.views import TOP_SCORE
from pipeline_eval.metrics.scores import Ranking, calibration_bin
from pipeline_eval.metrics.slice_counts import SliceCounts
from pipeline_eval.result.model import CalibrationBin, Curves

_POINTS = 200
_FEW_SCORES = 5
_MOST_CLASSES = 30


def curves(ranking: Ranking) -> Curves | None:
    if not ranking.has_both_classes:
        return None
    recall, fpr = ranking.tp / ranking.positives, ranking.fp / ranking.negatives
    calibration = list(_calibration(ranking)) if ranking.probabilities else []
    return Curves(_thinned(np.r_[0, fpr], np.r_[0, recall]), _thinned(recall, ranking.precision), calibration)


def class_curves(whole: SliceCounts) -> dict[str, Curves]:
    """Each class against the rest, where its scores were counted and the classes are few."""
    classes = whole.context.scored_classes
    scores = {name: whole.view(name).scores(CANDIDATE) for name in classes if len(classes) <= _MOST_CLASSES}
    return {name: found for name, each in scores.items() if each and (found := curves(each.ranking))}


def top_class_calibration(whole: SliceCounts) -> Curves | None:
    """For a model with a score per class: how often its highest score comes true."""
    scores = whole.view(TOP_SCORE).scores(CANDIDATE)
    return Curves((), (), list(_calibration(scores.ranking))) if scores and scores.ranking.probabilities else None


def _calibration(ranking: Ranking) -> Iterator[CalibrationBin]:
    """The mean of a few scores is rounded, since it may be that of a single row."""
    weights, observed, expected = (column.tolist() for column in ranking.calibration)
    distinct = np.bincount(calibration_bin(ranking.scores), minlength=len(weights)).tolist()
    for weight, hits, total, scores in zip(weights, observed, expected, distinct, strict=True):
        if weight:
            mean = round(total / weight, 4) if scores < _FEW_SCORES else total / weight
            yield CalibrationBin(mean, hits / weight, weight / sum(weights))


def _thinned(x: Array, y: Array) -> list[tuple[float, float]]:
    """Points evenly spaced along the curve."""
    length = np.r_[0, np.hypot(np.diff(x), np.diff(y)).cumsum()]
    after = np.searchsorted(length, np.linspace(0, length[-1], _POINTS // 2))
    around = np.clip(np.r_[after - 1, after], 0, len(x) - 1)
    # np.unique would load masked arrays, which takes longer than the curves do.
    kept = np.arange(len(x)) if len(x) <= _POINTS else np.flatnonzero(np.bincount(around))
    return list(zip(x[kept].tolist(), y[kept].tolist(), strict=True))
