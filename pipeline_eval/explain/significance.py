"""How unlikely it is that chance put so many of the errors into some rows.

The search is plain Python, since every failing gate with slices runs it, and importing NumPy takes longer than that.
"""

import math
from collections.abc import Iterable, Sequence
from operator import add, sub
from typing import NamedTuple

LEAST_ODDS_RATIO = 1.25  # In millions of rows, a difference too small to act on is beyond noise too.


class Sums(NamedTuple):
    """Of the rows that are fine, and then of the errors: their number, their weight and their squared weights."""

    fine_rows: float = 0
    fine: float = 0
    fine_square: float = 0
    error_rows: float = 0
    errors: float = 0
    error_square: float = 0

    @classmethod
    def total(cls, parts: Iterable["Sums"]) -> "Sums":
        return cls(*map(sum, zip(*parts, strict=True)))

    def plus(self, other: "Sums") -> "Sums":
        return Sums._make(map(add, self, other))

    def minus(self, other: "Sums") -> "Sums":
        """Never below 0, where rounding could take weights."""
        left = Sums._make(map(sub, self, other))
        return left if min(left) >= 0 else Sums._make(max(each, 0) for each in left)

    @property
    def rows(self) -> float:
        return self.fine_rows + self.error_rows

    @property
    def weight(self) -> float:
        return self.fine + self.errors

    @property
    def error_rate(self) -> float:
        return _ratio(self.errors, self.weight)

    def excess(self, usual_rate: float) -> float:
        """How far the errors lie above their usual share, on the scale of chance. Without rows, lowest of all."""
        return (self.errors - usual_rate * self.weight) / math.sqrt(self.weight) if self.weight > 0 else -math.inf


def surprise(inside: Sums, outside: Sums, least_odds_ratio: float = LEAST_ODDS_RATIO) -> float:
    """Minus the logarithm of the p-value of Fisher's one-sided test. It errs on the low side.

    The terms of the hypergeometric tail fall ever faster, so a geometric series from the first two bounds their sum.
    """
    fine, errors, other_fine, other_errors = _as_rows(inside, outside)
    if errors * other_fine <= least_odds_ratio * fine * other_errors:
        return 0
    ways = _log_ways(fine, errors) + _log_ways(other_fine, other_errors)
    first_term = ways - _log_ways(fine + other_fine, errors + other_errors)
    return math.log1p(-fine * other_errors / ((errors + 1) * (other_fine + 1))) - first_term


def surprise_in_clusters(inside: Sequence[Sums], everywhere: Sequence[Sums]) -> float:
    """Like `surprise`, from the sums of each bucket of clusters: a score test with the variance between the buckets.

    A bucket can add no more than 1 to the square of z, so a few clusters never make a segment, however large they are.
    """
    whole = Sums.total(everywhere)
    share, rate = Sums.total(inside).weight / whole.weight, whole.error_rate
    scores = [
        part.errors - rate * part.weight - share * (bucket.errors - rate * bucket.weight)
        for part, bucket in zip(inside, everywhere, strict=True)
    ]
    z = _ratio(sum(scores), math.hypot(*scores))
    return -math.log(math.erfc(z / math.sqrt(2)) / 2)


def _as_rows(inside: Sums, outside: Sums) -> Sequence[float]:
    """Weights as unweighted rows, with the same odds ratio and in no cell more than Kish's size.

    Each side is counted in rows of its own usual weight. Then each outcome is scaled down as far as a cell needs it.
    """
    weights = inside.fine, inside.errors, outside.fine, outside.errors
    if weights == (inside.fine_square, inside.error_square, outside.fine_square, outside.error_square):
        return weights
    sides = [(side, _ratio(side.fine_square + side.error_square, side.weight)) for side in (inside, outside)]
    fine_row = max(_ratio(side.fine_square, side.fine * row) for side, row in sides)
    error_row = max(_ratio(side.error_square, side.errors * row) for side, row in sides)
    return [
        min(_ratio(weight, row * scale), rows)
        for side, row in sides
        for weight, scale, rows in ((side.fine, fine_row, side.fine_rows), (side.errors, error_row, side.error_rows))
    ]


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole > 0 else 0


def _log_ways(one: float, other: float) -> float:
    """The logarithm of the number of ways to put so many rows of two kinds in a line."""
    return math.lgamma(one + other + 1) - math.lgamma(one + 1) - math.lgamma(other + 1)
