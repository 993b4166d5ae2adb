"""Closed-form intervals and tests on counts. `alpha` is the chance of error on each side."""

import math
from functools import cache
from typing import NamedTuple

DISPLAYED = 0.025  # Intervals that are only shown are two-sided at 95%.
_MOST_SUMMED = 10_000_000


class Interval(NamedTuple):
    """The range in which a true value is taken to lie."""

    low: float
    high: float


class Tail(NamedTuple):
    """How far the truth may lie to one side of a value. Each figure is positive towards that side.

    `adverse` is what one more row could do at worst. It counts as a row that was seen, which keeps a small sample
    without errors from giving bounds of no width. For a rare event, that is what Clopper-Pearson's bounds do.
    """

    variance: float
    third: float  # The third central moment.
    adverse: float
    bias: float = 0

    def distance(self, alpha: float, times: float = 1) -> float:
        """How far the bound lies from the value, for `times` as many rows.

        It is the quantile of a gamma distribution with these moments (Wilson-Hilferty).
        """
        adverse = self.adverse / times
        deviation = math.sqrt(max(self.variance, 0) / times + adverse**2)
        skew = (self.third / times**2 + 2 * adverse**3) / deviation**3 if deviation > 1e-100 else 0
        skew = min(max(skew, -1), 4)
        z = z_score(alpha) - skew / 6
        return max(self.bias / times + adverse + deviation * (z + skew * z**2 / 6 + skew**2 * z**3 / 108), 0)


@cache
def z_score(alpha: float) -> float:
    from statistics import NormalDist

    return -NormalDist().inv_cdf(alpha)


def wilson(events: float, n: float, alpha: float = DISPLAYED) -> Interval:
    z = z_score(alpha)
    square, spread = z * z, events * (n - events) / n if 0 < events < n else 0
    centre, margin, size = events + square / 2, z * math.sqrt(spread + square / 4), n + square
    return Interval((centre - margin) / size if events > 0 else 0.0, (centre + margin) / size if events < n else 1.0)


def beta_quantile(a: float, b: float, level: float) -> float:
    from scipy.special import betaincinv

    return float(betaincinv(a, b, level))


def clopper_pearson(events: float, n: float, alpha: float) -> Interval:
    low = beta_quantile(events, n - events + 1, alpha) if events > 0 else 0.0
    return Interval(low, beta_quantile(events + 1, n - events, 1 - alpha) if events < n else 1.0)


def newcombe(first: float, around_first: Interval, second: float, around_second: Interval) -> Interval:
    """The interval of `first - second` for independent samples, from the interval of each."""
    return Interval(
        first - second - math.hypot(first - around_first.low, around_second.high - second),
        first - second + math.hypot(around_first.high - first, second - around_second.low),
    )


def tango(only_first: float, only_second: float, n: float, alpha: float) -> Interval:
    """The score interval of the difference between two proportions of the same n rows."""
    z = z_score(alpha)

    def upper(b: float, c: float) -> float:
        inside = (b - c) / n
        outside = min(inside + 2 * z * (math.sqrt(b + c) + z) / n, 1)
        for _ in range(26):
            d = (inside + outside) / 2
            linear = (2 * n - b + c) * d - b - c
            q = (abs(linear * linear + 8 * n * c * d * (1 - d)) ** 0.5 - linear) / (4 * n)
            if (n * d - b + c) ** 2 > z * z * n * (2 * q + d * (1 - d)):
                outside = d
            else:
                inside = d
        return outside

    return Interval(-upper(only_second, only_first), upper(only_first, only_second))


def mcnemar(only_first: int, only_second: int) -> float:
    """The exact two-sided p-value for two models being right equally often."""
    fewer, n = min(only_first, only_second), only_first + only_second
    if n > _MOST_SUMMED:  # Here the normal curve agrees to more digits than the sum keeps.
        return min(1.0, math.erfc((n - 2 * fewer - 1) / math.sqrt(2 * n)))
    tail = term = math.exp(math.lgamma(n + 1) - math.lgamma(fewer + 1) - math.lgamma(n - fewer + 1) - n * math.log(2))
    while term > tail * 1e-17:
        term *= fewer / (n - fewer + 1)
        tail, fewer = tail + term, fewer - 1
    return 1.0 if abs(only_first - only_second) < 2 else 2 * tail
