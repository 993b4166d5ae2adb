"""`cluster`: rows that share it are not independent."""

import numpy as np
import pytest
from scipy.stats import beta

import pipeline_eval as pe

KEYS = {"actual": "a", "cluster": "c", "confidence": "95%"}


def cases(count, seed=0):
    """Independent cases with two scored models, three classes, a cost and a slice."""
    random = np.random.default_rng(seed)
    actual = (random.random(count) < 0.4).astype(int)
    ours, theirs = (1 / (1 + np.exp(0.8 - 1.6 * actual - random.normal(size=count))) for _ in "ab")
    rows = {"c": np.arange(count), "a": actual, "s": ours, "old": theirs, "not_s": 1 - ours}
    return rows | {"amount": random.exponential(10, count), "shop": random.integers(2, size=count)}


def copied(rows, times):
    return {name: np.repeat(values, times) for name, values in rows.items()}


def width(check):
    return check.high - check.low


@pytest.mark.parametrize(
    ("rule", "more"),
    [
        *[
            (f"{metric} >= 0.1", {})
            for metric in ("recall", "f1", "f2", "mcc", "macro_f1", "roc_auc", "average_precision")
        ],
        *[(f"{metric} >= champion - 1pp", {"champion": {"score": "old"}}) for metric in ("recall", "kappa", "roc_auc")],
        ("log_loss <= 1", {}),
        ("fpr <= 50% by shop", {}),
        ("cost <= 5", {"costs": {"1 -> 0": "amount", "0 -> 1": 2}}),
        ("precision >= 10%", {"weight": "amount"}),
        ("abstain_rate <= 50%", {"cutoff": [0.4, 0.6]}),
        ("macro_roc_auc >= 0.1", {"score": None, "scores": {0: "not_s", 1: "s"}}),
    ],
)
def test_twenty_copies_of_each_case_prove_no_more_than_one(rule, more):
    rows, keys = cases(3000), KEYS | {"score": "s", "rules": rule} | more
    once = pe.check(rows, **keys | {"cluster": None}).checks[0]
    as_rows = pe.check(copied(rows, 20), **keys | {"cluster": None}).checks[0]
    as_clusters = pe.check(copied(rows, 20), **keys).checks[0]
    assert width(as_rows) < 0.3 * width(once)
    assert as_clusters.value == pytest.approx(once.value)
    assert 0.85 * width(once) < width(as_clusters) < 1.25 * width(once)


def test_shown_intervals_widen_too_and_never_narrow():
    rows, keys = cases(2000), {"actual": "a", "score": "s", "slices": "shop"}
    once, singles = pe.report(rows, **keys), pe.report(rows, cluster="c", **keys)
    copies = pe.report(copied(rows, 20), cluster="c", **keys)
    for name in ("accuracy", "fnr(1)", "f1(1)", "roc_auc"):
        assert width(singles.metrics[name]) >= width(once.metrics[name])
        assert width(copies.metrics[name]) == pytest.approx(width(once.metrics[name]), rel=0.2)
    assert width(copies.slices[0].metrics["fpr(1)"]) == pytest.approx(width(once.slices[0].metrics["fpr(1)"]), rel=0.2)


def test_clusters_without_an_error_prove_what_as_many_rows_would():
    rows = copied({"c": np.arange(40), "a": np.ones(40, int), "p": np.ones(40, int)}, 100)
    (check,) = pe.check(rows, predicted="p", rules="fnr <= 5%", **KEYS).checks
    assert (check.status, check.rows_needed) == ("inconclusive", None)
    assert check.high == pytest.approx(beta.ppf(0.95, 1, 40), rel=0.2)
    assert 10 <= check.clusters_needed <= 35  # It takes 59 rows.
    assert "more clusters" in check.reason


@pytest.mark.parametrize("count", [10, 300, 50_000])
def test_the_number_of_clusters_is_estimated(count):
    rows = copied({"c": np.arange(count) * 1000, "a": np.ones(count, int), "p": np.ones(count, int)}, 2)
    assert pe.report(rows, actual="a", predicted="p", cluster="c").clusters == pytest.approx(count, rel=0.15)


def test_stored_runs_add_up_when_customers_recur(folder):
    days = [cases(1500, seed) for seed in (1, 1, 2)]
    days[1] = {name: values[:1000] for name, values in days[1].items()}
    keys = KEYS | {"score": "s", "rules": ["recall >= 50%", "roc_auc >= 0.5"]}
    for at, rows in enumerate(days):
        pe.check(rows, json=f"{at}.json", **keys)
    added = pe.check(counts=[f"{at}.json" for at in range(3)], **keys)
    whole = pe.check({name: np.concatenate([rows[name] for rows in days]) for name in days[0]}, **keys)
    assert added.clusters == whole.clusters
    for ours, theirs in zip(added.checks, whole.checks, strict=True):
        assert (ours.low, ours.high) == pytest.approx((theirs.low, theirs.high), abs=2e-3)
    with pytest.raises(pe.DataError, match="counted with `cluster`"):
        pe.check(counts="0.json", **keys | {"cluster": None})


def test_rows_without_a_cluster_are_one_cluster():
    rows = {"c": [*range(100), *[None] * 900], "a": [1] * 1000, "p": [1] * 1000}
    result = pe.check(rows, predicted="p", rules="fnr <= 5%", **KEYS)
    assert result.verdict == "inconclusive"
    assert "'c' is missing in 900 rows, which together count as one cluster." in result.notes


@pytest.mark.parametrize("joined", [False, True])
def test_a_cluster_settles_repeated_cases_only_if_it_holds_them(joined):
    rows = {"order": [*range(500)] * 2, "row": [*range(1000)], "a": [1] * 1000, "p": [1] * 1000}
    key = {"truth": {"source": {"order": [*range(500)], "a": [1] * 500}, "key": "order"}} if joined else {"id": "order"}
    keys = KEYS | key | {"predicted": "p", "rules": "fnr <= 5%"}
    assert pe.check(rows, **keys | {"cluster": "order"}).verdict == "pass"
    assert "occurred in more than one cluster" in pe.check(rows, **keys | {"cluster": "row"}).reason


def test_a_baseline_without_clusters_gives_no_bounds(folder):
    rows, keys = cases(2000), KEYS | {"score": "s", "baseline": "old.json", "rules": "recall >= baseline - 20pp"}
    pe.check(rows, **keys | {"cluster": None}, accept=True)
    assert pe.check(rows, **keys).verdict == "inconclusive"
    assert pe.check(rows, **keys | {"confidence": None}).verdict == "pass"


def test_findings_are_not_made_of_one_customer():
    """One customer has all the errors of a shop, and all the rows that the model fixed."""
    count, heavy = 2000, np.arange(2000) < 60
    rows = {"c": np.where(heavy, 0, np.arange(count)), "a": np.ones(count, int), "shop": np.arange(count) < 1000}
    keys = {"actual": "a", "predicted": "p", "slices": "shop", "champion": "old"}
    rows |= {"p": (~heavy).astype(int), "old": np.ones(count, int)}
    as_rows, as_clusters = pe.report(rows, **keys), pe.report(rows, cluster="c", **keys)
    assert any(each.worse for each in as_rows.slices) and as_rows.champion.changes.p_value < 0.001
    assert not any(each.worse for each in as_clusters.slices) and as_clusters.champion.changes.p_value > 0.3
