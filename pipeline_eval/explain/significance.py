"""How unlikely it is that chance put so many of the errors into some rows.

Sums are arrays whose last two axes are FINE or ERROR, and then ROWS, WEIGHT or SQUARE.
"""

import math

import numpy as np

from pipeline_eval.arrays import Array

FINE, ERROR = range(2)
ROWS, WEIGHT, SQUARE = range(3)
_LEAST_ODDS_RATIO = 1.25  # In millions of rows, a difference too small to act on is beyond noise too.
_TINY = 1e-300


def surprise(inside: Array, outside: Array) -> Array:
    """Minus the logarithm of the p-value of Fisher's one-sided test, for each pair of sums. It errs on the low side.

    The terms of the hypergeometric tail fall ever faster, so a geometric series from the first two bounds their sum.
    """
    table = _as_rows(np.stack([inside, outside], axis=-3))
    (fine, errors), (other_fine, other_errors) = np.moveaxis(table, (-2, -1), (0, 1))
    is_worse = errors * other_fine > _LEAST_ODDS_RATIO * fine * other_errors
    sides, outcomes, total = table.sum(-1), table.sum(-2), table.sum((-2, -1))
    expected = sides[..., :, None] * outcomes[..., None, :] / np.maximum(total, _TINY)[..., None, None]
    deviance = (table * np.log(np.maximum(table, _TINY) / np.maximum(expected, _TINY))).sum((-2, -1))
    margins = _stirling(sides).sum(-1) + _stirling(outcomes).sum(-1)
    first_term = margins - _stirling(table).sum((-2, -1)) - _stirling(total) - deviance
    ratio = np.where(is_worse, fine * other_errors / ((errors + 1) * (other_fine + 1)), 0)
    return np.where(is_worse, np.log1p(-ratio) - first_term, 0)


def surprise_in_clusters(inside: Array, outside: Array) -> float:
    """Like `surprise`, from the sums of each bucket of clusters: a score test with the variance between the buckets.

    A bucket can add no more than 1 to the square of z, so a few clusters never make a segment, however large they are.
    """
    weights = np.stack([inside, outside])[..., WEIGHT]  # By side, bucket and outcome.
    share, rate = weights[0].sum() / weights.sum(), weights[..., ERROR].sum() / weights.sum()
    excess = weights[..., ERROR] - rate * weights.sum(-1)
    scores = (1 - share) * excess[0] - share * excess[1]
    z = scores.sum() / max(math.sqrt((scores**2).sum()), _TINY)
    return -math.log(math.erfc(z / math.sqrt(2)) / 2)


def _as_rows(sums: Array) -> Array:
    """A table of weights as one of unweighted rows, with the same odds ratio and in no cell more than Kish's size.

    Each side is counted in rows of its own usual weight. Then each outcome is scaled down as far as a cell needs it.
    """
    weight, square = sums[..., WEIGHT], sums[..., SQUARE]
    if np.array_equal(weight, square):
        return weight
    row_of_cell, row_of_side = _ratio(square, weight), _ratio(square.sum(-1), weight.sum(-1))[..., None]
    row_of_outcome = _ratio(row_of_cell, row_of_side).max(-2, keepdims=True)
    return np.minimum(_ratio(weight, row_of_side * row_of_outcome), sums[..., ROWS])


def _ratio(part: Array, whole: Array) -> Array:
    return np.where(whole > 0, part / np.where(whole > 0, whole, 1), 0)


def _stirling(n: Array) -> Array:
    """What ln(n!) has beyond n ln(n) - n, by Gosper's formula."""
    return np.where(n > 0, np.log(2 * np.pi * n + np.pi / 3) / 2, 0)
