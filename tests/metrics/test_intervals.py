"""Published values are those of Newcombe (1998), Tango (1998), Fagerland (2014) and R's binom.test."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from pipeline_eval.counts.tally import effective_size
from pipeline_eval.metrics.bounds.intervals import Tail, clopper_pearson, mcnemar, newcombe, tango, wilson


def near(values):
    return pytest.approx(values, rel=1e-5, abs=1e-6 if max(map(abs, values)) > 1e-3 else 0)


@pytest.mark.parametrize(
    ("x", "n", "by_wilson", "by_clopper_pearson"),
    [
        (0, 10, (0, 0.2775328), (0, 0.3084971)),
        (3, 10, (0.1077913, 0.6032219), (0.0667395, 0.6524529)),
        (10, 10, (0.7224672, 1), (0.6915029, 1)),
        (0, 20, (0, 0.1611252), (0, 0.1684335)),
        (1, 29, (0.00611321, 0.1717552), (0.000872647, 0.1776443)),
        (15, 148, (0.0623864, 0.1604872), (0.0578440, 0.1616505)),
        (13, 16, (0.5699112, 0.9340840), (0.5435435, 0.9595263)),
        (0, 1, (0, 0.7934507), (0, 0.975)),
        (1, 1, (0.2065493, 1), (0.025, 1)),
        (20, 100, (0.1333669, 0.2888292), (0.1266556, 0.2918427)),
        (5, 100, (0.0215437, 0.1117505), (0.0164319, 0.1128349)),
        (27, 258, (0.0729240, 0.1479786), (0.0701066, 0.1486023)),
        (50, 1_000_000, (3.79294e-05, 6.59116e-05), (3.71112e-05, 6.59182e-05)),
    ],
)
def test_one_proportion(x, n, by_wilson, by_clopper_pearson):
    assert wilson(x, n) == near(by_wilson)
    assert clopper_pearson(x, n, 0.025) == near(by_clopper_pearson)


@pytest.mark.parametrize(
    ("method", "x", "n", "upper"),
    [
        (wilson, 3, 10, 0.5583002),
        (wilson, 0, 10, 0.2129420),
        (wilson, 0, 51, 0.0503774),
        (wilson, 0, 52, 0.0494565),
        (clopper_pearson, 0, 10, 0.2588656),
        (clopper_pearson, 20, 100, 0.2772002),
        (clopper_pearson, 0, 58, 0.0503393),
        (clopper_pearson, 0, 59, 0.0495076),
    ],
)
def test_one_sided_upper_bounds(method, x, n, upper):
    assert method(x, n, 0.05).high == pytest.approx(upper, abs=1e-6)


@pytest.mark.parametrize(
    ("first", "second", "interval"),
    [
        ((5, 56), (0, 29), (-0.0381371, 0.1925600)),
        ((7, 34), (1, 34), (0.0189214, 0.3403687)),
        ((56, 70), (48, 80), (0.0524315, 0.3338727)),
        ((9, 10), (3, 10), (0.1705227, 0.8090180)),
        ((0, 10), (0, 20), (-0.1611252, 0.2775328)),
        ((10, 10), (0, 20), (0.6790860, 1)),
        ((532, 1901), (461, 966), (-0.2345588, -0.1598596)),
    ],
)
def test_newcombe(first, second, interval):
    assert newcombe(first[0] / first[1], wilson(*first), second[0] / second[1], wilson(*second)) == near(interval)


@pytest.mark.parametrize(
    ("b", "c", "n", "alpha", "interval"),
    [
        (9, 3, 32, 0.025, (-0.0270905, 0.3896975)),
        (0, 1, 44, 0.05, (-0.0956624, 0.0365169)),
        (1, 7, 21, 0.025, (-0.5172323, -0.0260030)),
        (3, 1, 14, 0.025, (-0.1669745, 0.4326639)),
        (6, 16, 161, 0.025, (-0.1240234, -0.0054334)),
        (3, 0, 3, 0.025, (-0.1229941, 1)),
        (0, 3, 3, 0.025, (-1, 0.1229941)),
        (5, 0, 827, 0.025, (0.00139442, 0.0140744)),
        (5, 5, 100, 0.025, (-0.0702212, 0.0702212)),
        (0, 0, 10, 0.025, (-0.2775328, 0.2775328)),
        (0, 0, 50, 0.025, (-0.0713476, 0.0713476)),
        (0, 0, 827, 0.025, (-0.00462358, 0.00462358)),
    ],
)
def test_tango(b, c, n, alpha, interval):
    assert tango(b, c, n, alpha) == near(interval)


@given(st.integers(0, 10**5), st.integers(0, 50), st.integers(1, 10**9), st.sampled_from([0.2, 0.05, 1e-6]))
def test_tangos_limit_is_where_its_statistic_reaches_z(b, c, rest, alpha):
    n = b + c + rest
    d = tango(b, c, n, alpha).low
    linear = (2 * n - b + c) * d - b - c
    q = ((linear**2 + 8 * n * c * d * (1 - d)) ** 0.5 - linear) / (4 * n)
    assert (b - c - n * d) / (n * (2 * q + d * (1 - d))) ** 0.5 == pytest.approx(stats.norm.isf(alpha), rel=1e-2)


@pytest.mark.parametrize(
    ("b", "c", "p"),
    [
        (6, 16, 0.0524788), (1, 7, 0.0703125), (5, 0, 0.0625), (1, 0, 1), (3, 3, 1), (40, 20, 0.0134893),
        (5200, 4800, 6.59352e-05), (0, 0, 1), (0, 10**6, 0),
    ],
)  # fmt: skip
def test_mcnemar(b, c, p):
    assert mcnemar(b, c) == pytest.approx(p, rel=1e-5)


@pytest.mark.parametrize("n", [10, 1001, 10**6, 10**7 - 1, 10**7 + 1, 10**12])
@pytest.mark.parametrize("z", [0.1, 1, 2, 3])
def test_mcnemar_equals_the_binomial_test_at_any_size(n, z):
    b = int(n / 2 - z * n**0.5 / 2)
    assert mcnemar(b, n - b) == pytest.approx(min(2 * stats.binom.cdf(b, n, 0.5), 1), rel=1e-5)


@pytest.mark.parametrize(
    ("weights", "size"),
    [([1] * 4, 4), ([2.5] * 4, 4), ([1, 2, 3, 4], 10 / 3), ([1, 1, 0, 0], 2), ([100, 1, 1, 1, 1], 1.0811675), ([0], 0)],
)
def test_kish(weights, size):
    assert effective_size(sum(weights), sum(w * w for w in weights)) == pytest.approx(size)


@pytest.mark.parametrize("events", [0, 1, 5, 100])
@pytest.mark.parametrize("alpha", [0.05, 0.001])
def test_a_tail_gives_the_exact_upper_bound_of_a_poisson_count(events, alpha):
    bound = events + Tail(variance=events, third=2 * events, adverse=1).distance(alpha)
    assert bound == pytest.approx(stats.chi2.isf(alpha, 2 * events + 2) / 2, rel=0.025)


def test_a_tail_scales_as_counts_do():
    assert Tail(5, 10, 1).distance(0.05, times=4) == pytest.approx(Tail(20, 40, 1).distance(0.05) / 4)
