import numpy as np
import pytest
from scipy import stats

import pipeline_eval as pe
from pipeline_eval.metrics.bounds.resample import cell_tails
from pipeline_eval.metrics.catalog import METRICS

HPC = [[1620, 141, 6, 2], [371, 647, 24, 36], [64, 219, 79, 50], [9, 60, 28, 111]]


def check(matrix, rule, confidence="95%", order=1):
    rows = [(a, p, n) for a, row in enumerate(matrix) for p, n in enumerate(row) if n][::order]
    columns = dict(zip("apn", zip(*rows, strict=True), strict=True))
    return pe.check(columns, actual="a", predicted="p", count="n", confidence=confidence, rules=[rule]).checks[0]


@pytest.mark.parametrize(("found", "n"), [(59, 59), (0, 30), (27, 30), (80, 100), (9_900, 10_000)])
def test_for_a_proportion_it_gives_clopper_pearsons_bounds(found, n):
    cells = {(True, True): (found, found), (True, False): (n - found,) * 2, (False, False): (50, 50)}
    down, up = cell_tails(METRICS["recall"], cells, found / n, None, {})
    low, high = stats.binomtest(found, n).proportion_ci(0.9)
    assert (down.distance(0.05), up.distance(0.05)) == pytest.approx(
        (found / n - low, high - found / n), rel=0.05, abs=1e-9
    )


def test_macro_f1_agrees_with_the_delta_method_on_a_large_sample():
    found = check(HPC, "macro_f1 >= 0.5", "97.5%")
    assert (found.low, found.high) == pytest.approx((0.5482098, 0.5926926), abs=0.002)


@pytest.mark.parametrize(("name", "value"), [("mcc", 0.5153081), ("kappa", 0.5082484)])
def test_bounds_agree_with_a_plain_bootstrap(name, value):
    drawn = np.random.default_rng(1).multinomial(3467, np.ravel(HPC) / 3467, 20_000).reshape(-1, 4, 4) / 3467
    actual, predicted = drawn.sum(2), drawn.sum(1)
    chance = (actual * predicted).sum(1)
    scale = 1 - chance if name == "kappa" else np.sqrt((1 - (actual**2).sum(1)) * (1 - (predicted**2).sum(1)))
    found = check(HPC, f"{name} >= 0.4")
    assert found.value == pytest.approx(value, abs=1e-6)
    plain = np.quantile((np.trace(drawn, axis1=1, axis2=2) - chance) / scale, [0.05, 0.95])
    assert (found.low, found.high) == pytest.approx(plain, abs=0.001)


@pytest.mark.parametrize("name", ["f2", "mcc", "kappa", "balanced_accuracy", "macro_f1", "weighted_precision"])
def test_a_small_perfect_sample_proves_little_and_a_large_one_enough(name):
    small, large = (check([[n, 0], [0, n]], f"{name} >= 0.95") for n in (10, 1000))
    assert (small.status, small.high, large.status) == ("inconclusive", 1, "pass")
    assert small.low < 0.92


@pytest.mark.parametrize("name", ["balanced_accuracy", "macro_precision", "weighted_precision"])
def test_a_perfect_sample_allows_for_errors_in_both_directions(name):
    """A model that gets 87% of each class right scores 0.87 on these, and has no error in 6% of samples of 20."""
    assert check([[10, 0], [0, 10]], f"{name} >= 0.87").status == "inconclusive"


@pytest.mark.parametrize("name", ["balanced_accuracy", "macro_f1", "macro_recall"])
def test_a_class_that_is_only_predicted_does_not_keep_bounds_wide(name):
    found = check([[90_000, 9_000, 1_000], [9_000, 90_000, 1_000]], f"{name} >= 0.5")
    assert found.high - found.low < 0.01


def test_bounds_do_not_depend_on_the_order_of_rows():
    assert check(HPC, "mcc >= 0.5") == check(HPC, "mcc >= 0.5", order=-1)


def test_a_thousand_classes_have_bounds(shared):
    source = shared / "data" / "imagenet_val.parquet"
    result = pe.check(source, actual="actual", predicted="predicted", confidence="95%", rules=["kappa >= 0.7"])
    # With equal classes kappa is nearly accuracy, whose bounds are known.
    low, high = stats.binomtest(36366, 50000).proportion_ci(0.9)
    assert (result.checks[0].low, result.checks[0].high) == pytest.approx((low, high), abs=0.001)


@pytest.mark.parametrize("name", ["macro_f1", "macro_precision", "macro_recall"])
def test_classes_that_the_sample_missed_do_not_fail_an_average(name):
    """1,000 equal classes, each mistaken for the next in 20% of its rows, average 0.8. Here 200 have one row each."""
    rows = {"a": [5 * at for at in range(200)], "p": [5 * at + (at < 40) for at in range(200)]}
    result = pe.check(rows, actual="a", predicted="p", confidence="95%", rules=[f"{name} >= 0.8", f"{name} >= 0.95"])
    assert [found.status for found in result.checks] == ["inconclusive", "fail"]
