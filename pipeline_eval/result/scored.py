"""What only a model with scores has: curves, and advice on the cutoff."""

from collections.abc import Iterator, Sequence

import numpy as np

from pipeline_eval.cutoffs.grid import CutoffGrid
from pipeline_eval.cutoffs.search import can_move, lacks_a_figure, passing_cutoffs
from pipeline_eval.formatting import amount, plural
from pipeline_eval.metrics.scores import Array, Ranking, calibration_bin
from pipeline_eval.result.model import CalibrationBin, Curves, CutoffAdvice
from pipeline_eval.rules.judge import Judge
from pipeline_eval.rules.rule import Rule

_POINTS = 200
_RANGES = 3
_FEW_SCORES = 5


def curves(ranking: Ranking) -> Curves | None:
    if not (ranking.positives > 0 and ranking.negatives > 0):
        return None
    recall, fpr = ranking.tp / ranking.positives, ranking.fp / ranking.negatives
    calibration = list(_calibration(ranking)) if ranking.probabilities else []
    return Curves(_thinned(np.r_[0, fpr], np.r_[0, recall]), _thinned(recall, ranking.precision), calibration)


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
    kept = np.arange(len(x)) if len(x) <= _POINTS else np.unique(np.clip(np.r_[after - 1, after], 0, len(x) - 1))
    return list(zip(x[kept].tolist(), y[kept].tolist(), strict=True))


def advice(judge: Judge, rules: Sequence[Rule], cutoff: float) -> CutoffAdvice:
    evidence, cheapest = judge.evidence, None
    passing, sentence = _passing(judge, [rule for rule in rules if rule.severity == "block"], cutoff)
    sentences = [sentence] if sentence else []
    if evidence.context.prices and not evidence.context.no_costs:
        places = CutoffGrid(evidence, [])
        cheapest = places.cheapest()
        sentences.append(
            f"The cheapest cutoff is {_exactly(cheapest.cutoff)}, with a total cost of"
            f" {amount(cheapest.total_cost)} against {amount(evidence.whole.matrix().cost)} now."
        )
        if len(places.priced) < len(places):
            sentences.append("Cutoffs that would get a row without a cost wrong were not tried.")
    if passing or cheapest:
        sentences.append("This was chosen on the same data, so confirm it on new data.")
    best, cost = cheapest or (None, None)
    return CutoffAdvice(cutoff, passing, best, cost, " ".join(sentences))


def _passing(judge: Judge, rules: Sequence[Rule], cutoff: float) -> tuple[list[tuple[float, float]] | None, str]:
    """The ranges in which blocking rules would pass, and a sentence. Neither, if what they lack is evidence."""
    movable = [rule for rule in rules if rule.depends_on_cutoff]
    if not movable or judge.gaps or any(judge.absent_slices()):
        return None, ""
    if not can_move(judge.evidence, movable):
        return None, "Other cutoffs were not tried: the rules have too many slices."
    if stuck := next((rule for rule in rules if not rule.depends_on_cutoff and not judge.holds(rule)), None):
        return [], f"Another cutoff would not help: {stuck.text} does not depend on it."
    if passing := passing_cutoffs(judge, movable, cutoff):
        ranges = [
            f"from {_exactly(low)} to {_exactly(high)}" if low < high else f"of {_exactly(high)}"
            for low, high in passing[:_RANGES]
        ]
        more = f", and in {plural(len(passing) - _RANGES, 'more range')}" if len(passing) > _RANGES else ""
        return passing, f"All rules would pass at a cutoff {' or '.join(ranges)}{more}."
    if lacks_a_figure(judge, movable):
        return None, ""
    plain = [rule._replace(confidence=None) for rule in movable]
    if any(rule.confidence for rule in movable) and passing_cutoffs(judge, plain, cutoff):
        return [], "Some cutoffs meet all the limits, but on too few rows to pass with confidence."
    return [], "No cutoff would pass all the rules."


def _exactly(cutoff: float) -> str:
    return repr(cutoff).removesuffix(".0")
