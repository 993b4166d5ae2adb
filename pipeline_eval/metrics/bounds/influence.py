"""Bounds of score metrics, from how much each row moves the metric. For ROC AUC this is DeLong's method."""

import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from pipeline_eval.metrics.bounds.intervals import Interval, Tail, wilson, z_score
from pipeline_eval.metrics.scores import Array, Ranking, Scores, calibration_bin, surprise
from pipeline_eval.metrics.term import Term

# Given scores and whether each is of a positive row: the change in a metric per unit of weight added there.
Influence = Callable[[Array, Array], Array]
_BOLD = 0.05  # However timid the scores seen so far, the next may be this near to 0 or 1.
_CORNERS = np.array([[1, 1, 1, 1, 0, 0, 0, 0], [1, 1, 0, 0, 1, 1, 0, 0], [1, 0, 1, 0, 1, 0, 1, 0]], bool)


def _value(ranking: Ranking, name: str, *level: float) -> float:
    numerator, denominator = getattr(ranking, name)(*level)
    return float(numerator / denominator)


def _roc_auc(r: Ranking) -> Influence:
    auc = _value(r, "roc_auc")
    return lambda s, positive: (r.placements(s, positive) - auc) / np.where(positive, r.positives, r.negatives)


def _average_precision(r: Ranking) -> Influence:
    value, share = _value(r, "average_precision"), r.hits / np.maximum(r.tp + r.fp, 1e-300)
    # A row changes the precision of every positive that scores no higher.
    gain, loss = (np.append((share * by)[::-1].cumsum()[::-1], 0) for by in (1 - r.precision, r.precision))
    precision = np.append(1, r.precision)
    # A negative above all others would weigh on every positive. So the adverse one goes as high as one was seen, or
    # where the average positive is, as a wrong label would.
    loss = np.minimum(loss, max(loss[np.argmax(r.alarms > 0)], loss[:-1] @ r.hits / r.positives))

    def influence(s: Array, positive: Array) -> Array:
        higher, as_high = r.rank(s)
        return np.asarray(np.where(positive, precision[as_high] - value + gain[higher], -loss[higher]) / r.positives)

    return influence


def _mean(r: Ranking, name: str, of_row: Influence) -> Influence:
    value = _value(r, name)
    return lambda s, positive: (of_row(np.clip(s, 0, 1), positive) - value) / (r.positives + r.negatives)


def _ece(r: Ranking) -> Influence:
    signs = np.where(r.calibration[1] < r.calibration[2], -1, 1)
    return _mean(r, "ece", lambda s, positive: signs[calibration_bin(s)] * (positive - s))


def _window(level: float, size: float) -> float:
    """How far noise can move the rate at which a level is met."""
    return (2 * math.sqrt(size * level * (1 - level)) + 1) / size


def _slope(r: Ranking, name: str, level: float, size: float) -> float:
    """How fast a metric changes with its level, on the steeper side."""
    step = _window(level, size)
    under, at, over = (_value(r, name, level + away) for away in (-step, 0, step))
    return max(abs(at - under), abs(over - at)) / step


def _recall_at_fpr(r: Ranking, level: Fraction, size: float) -> Influence:
    recall, slope = _value(r, "recall_at_fpr", float(level)), _slope(r, "recall_at_fpr", float(level), size)
    taken = int(r.within_fpr(level).sum())
    fpr = r.fp[taken - 1] / r.negatives if taken else 0
    floor = r.scores[taken] if taken < len(r.scores) else -np.inf
    return lambda s, positive: np.where(
        positive, ((s > floor) - recall) / r.positives, slope * (fpr - (s > floor)) / r.negatives
    )


def _precision_at_recall(r: Ranking, level: Fraction, size: float) -> Influence:
    at = int(np.argmax(r.precision * r.reaches_recall(level)))
    slope = _slope(r, "precision_at_recall", float(level), size)

    def influence(s: Array, positive: Array) -> Array:
        chosen = s >= r.scores[at]
        direct = chosen * (positive - r.precision[at]) / (r.tp[at] + r.fp[at])
        return np.asarray(direct + slope * positive * (chosen - r.tp[at] / r.positives) / r.positives)

    return influence


def _influence(term: Term, scores: Scores) -> Influence:
    r, (negatives, positives) = scores.ranking, scores.sizes
    makers: dict[str, Callable[[], Influence]] = {
        "roc_auc": lambda: _roc_auc(r),
        "average_precision": lambda: _average_precision(r),
        "log_loss": lambda: _mean(r, "log_loss", lambda s, positive: surprise(np.where(positive, s, 1 - s))),
        "brier": lambda: _mean(r, "brier", lambda s, positive: (positive - s) ** 2),
        "ece": lambda: _ece(r),
        "recall_at_fpr": lambda: _recall_at_fpr(r, term.args[0], negatives),
        "precision_at_recall": lambda: _precision_at_recall(r, term.args[0], positives),
    }
    return makers[term.metric.name]()


def _variance(scores: Scores, squared_effects: Array) -> float:
    """Summed within each class with the divisor n - 1, as DeLong does."""
    sums = np.bincount(scores.positive, scores.squares * squared_effects, 2).tolist()
    return float(sum(own * size / max(size - 1, 1) for own, size in zip(sums, scores.sizes, strict=True)))


def _slack(term: Term, scores: Scores) -> tuple[float, float]:
    """How far a metric may be too high, and too low, in ways that no row's influence shows."""
    r = scores.ranking
    if term.metric.name == "ece":
        return _calibration_noise(scores), 0
    if not term.metric.takes_level:
        return 0, 0
    # Tied scores make the curve a staircase. A step near the level may or may not have been taken.
    if term.metric.name == "recall_at_fpr":
        rates, size, steps = r.fp / r.negatives, scores.sizes[0], r.hits / r.positives
    else:
        rates, size, steps = r.tp / r.positives, scores.sizes[1], -np.diff(r.precision, append=r.precision[-1])
    level = float(term.args[0])
    step = float(steps[np.abs(rates - level) <= _window(level, size)].max(initial=0))
    return step / 2, step / 2


def _calibration_noise(scores: Scores) -> float:
    """What noise may have added to the calibration error, in the bins whose gap is not clearly more than noise."""
    _, observed, expected = scores.ranking.calibration
    squares = scores.squares * np.maximum((scores.positive - scores.middle) ** 2, scores.middle * (1 - scores.middle))
    gaps = np.abs(observed - expected)
    noise = np.sqrt(np.bincount(calibration_bin(scores.middle), squares, len(gaps)))
    return float(np.minimum(gaps, noise) @ (gaps < 3 * noise) / scores.weights.sum())


def score_tails(term: Term, rows: Scores, models: list[tuple[Scores, float]]) -> tuple[Tail, Tail]:
    """The lower and upper tail of a sum of the models' metrics, each times its factor. `rows` has their joint bands."""
    effects, unknown, adverse, size = np.zeros(1), np.zeros(1), np.zeros(1), len(rows.positive)
    positive = np.concatenate([rows.positive, _CORNERS[0]])
    for at, (model, factor) in enumerate(models):
        influence, ranked = _influence(term, model), model.ranking.scores
        # The adverse row has either label, and lies past either end of each model's scores.
        top, bottom = math.nextafter(ranked[0], math.inf), math.nextafter(ranked[-1], -math.inf)
        corners = np.where(_CORNERS[1 + at], max(top, 1 - _BOLD), min(bottom, _BOLD))
        ends = [rows.middle] if rows is model else rows.table[:, 2 * at : 2 * at + 2].T
        found = [factor * influence(np.concatenate([end, corners]), positive) for end in ends]
        both = (found[0] + found[-1]) / 2
        effects, adverse = effects + both[:size], adverse + both[size:]
        unknown = unknown + (found[0] - found[-1])[:size] ** 2 / 4  # Where in a wide band each model put a row.
    usual = [square / weight for weight, square in rows.by_class if weight]
    adverse *= np.where(_CORNERS[0], usual[-1], usual[0])
    if term.metric.name == "ece":  # One row can turn a bin's gap round.
        adverse = np.append(adverse, -adverse)
    variance = _variance(rows, effects * effects + unknown)
    third = 2 * float(rows.squares**2 / np.maximum(rows.weights, 1e-300) @ (effects * effects * effects))
    down = up = 0.0
    for model, factor in models:
        under, over = _slack(term, model)[:: 1 if factor > 0 else -1]
        down, up = down + abs(factor) * under, up + abs(factor) * over
    return (
        Tail(variance, -third, max(-float(adverse.min()), 0), down),
        Tail(variance, third, max(float(adverse.max()), 0), up),
    )


def auc_interval(scores: Scores, auc: float, alpha: float) -> Interval:
    """DeLong's interval. With no variance to go by, it is that of a proportion of the smaller class."""
    variance, size = _variance(scores, _roc_auc(scores.ranking)(scores.middle, scores.positive) ** 2), min(scores.sizes)
    if size < 2 or variance < 1e-30:
        return wilson(auc * size, size, alpha)
    reach = z_score(alpha) * math.sqrt(variance)
    return Interval(max(auc - reach, 0), min(auc + reach, 1))
