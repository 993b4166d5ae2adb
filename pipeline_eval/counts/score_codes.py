"""Tells the numbers that stand for no score, such as -1 or 9999, from real scores."""

import re

from pipeline_eval.arrays import Array, np
from pipeline_eval.counts.bins import ScoreBins

_MOST_CODES = 3
_SEVERAL = 5  # Probabilities. Beside fewer, a score such as 2 or -3 may well be a margin.
_WIDE = 20  # A scale with so many steps, or that reaches so far, would not end at -1 by chance.
_SCALE = 10  # So many distinct scores show where a scale ends.
_NINES = re.compile(r"-?9{2,}(\.9+|\.0)?")
_INTEGER_LIMITS = {limit for bits in (15, 16, 31, 32, 63) for limit in (2.0**bits - 1, -(2.0**bits))}
_NEAR_FLOAT_LIMIT = 3.4e38


def score_codes(bins: ScoreBins) -> list[float]:
    """The few scores that lie off the scale of all the others, and look like a code."""
    if bins.low().min() >= 0 and bins.high().max() <= 1:
        return []
    ends = np.sort(bins.table[:, :2], axis=None)
    scores = ends[np.append(True, ends[1:] != ends[:-1])]
    return _off_probabilities(scores) or _below_zero(scores) or _far_off(scores) or _piled_apart(scores, bins)


def _off_probabilities(scores: Array) -> list[float]:
    """Margins and logits have many values outside 0..1, and counts have no fractions within it."""
    outside, fractions = scores[(scores < 0) | (scores > 1)], scores[(scores > 0) & (scores < 1)]
    if max(len(outside), _SEVERAL) <= len(fractions) and _are_whole(outside):
        return list(map(float, outside))
    is_round = (outside == -1) | (abs(outside) > 9) | ((outside == outside.round()) & (len(fractions) >= _SEVERAL))
    return outside.tolist() if len(outside) <= min(_MOST_CODES, len(fractions)) and is_round.all() else []


def _below_zero(scores: Array) -> list[float]:
    """On a scale that starts at 0, such as percentages."""
    negative, rest = scores[scores < 0], scores[scores >= 0]
    if _are_whole(negative) and (rest != np.floor(rest)).sum() >= _WIDE:
        return list(map(float, negative))
    is_lopsided = len(rest) > 1 and _are_whole(scores) and scores[0] != -scores[-1]  # Unlike -1, 0 and 1.
    if len(negative) > _MOST_CODES or not (is_lopsided or len(rest) >= _WIDE or rest.max(initial=0) >= _WIDE):
        return []
    return negative.tolist() if all(score in (-1, -9) or _is_code(score) for score in negative.tolist()) else []


def _far_off(scores: Array) -> list[float]:
    """On any scale: farther from the other scores than those are from each other."""
    ends = {*scores[:_MOST_CODES].tolist(), *scores[-_MOST_CODES:].tolist()}
    codes = sorted(filter(_is_code, ends))
    if not len(rest := np.delete(scores, scores.searchsorted(codes))):
        return codes if len(codes) == 1 else []
    low, high = float(rest[0]), float(rest[-1])
    return [code for code in codes if max(low - code, code - high) > max(high - low, abs(code) / 2)]


def _piled_apart(scores: Array, bins: ScoreBins) -> list[float]:
    """Whole numbers that repeat, past a gap of more than half the scale. A long tail has single rows there.

    Percentages may pile up at 0 and 100, and scores that were clipped do so at both ends alike.
    """
    if (scores[0] >= 0 and scores[-1] <= 100) or scores[0] == -scores[-1]:
        return []
    for count in range(min(_SCALE, len(scores) - _SCALE), 0, -1):
        for ordered in (scores, scores[::-1]):
            outer, rest = ordered[:count], ordered[count:]
            is_apart = abs(rest[0] - outer[-1]) > abs(rest[-1] - rest[0]) / 2
            if is_apart and _are_whole(outer) and all(bins.tally.rows[bins.low() == one].sum() > 1 for one in outer):
                return sorted(outer.tolist())
    return []


def _are_whole(scores: Array) -> bool:
    return bool((scores == np.floor(scores)).all())


def _is_code(score: float) -> bool:
    return score in _INTEGER_LIMITS or abs(score) >= _NEAR_FLOAT_LIMIT or bool(_NINES.fullmatch(f"{score:.15g}"))
