import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as sk

import pipeline_eval as pe


def run(rows, *rules, **keys):
    columns = dict(zip("apcn", zip(*rows, strict=True), strict=True))
    return pe.check(columns, actual="a", predicted="p", champion="c", count="n", rules=rules, **keys)


def reach(check):
    """The bounds of the model's value less the champion's."""
    return check.low - check.reference, check.high - check.reference


def test_mcnemar_on_published_comparisons(shared, expected):
    want = expected["ecg.csv"]
    for key in [key for key in want if key.endswith("mcnemar_p_exact")]:
        models, label, _ = key.split("/")
        ours, theirs = (f"{name}_{label}" for name in models.split("_vs_"))
        result = pe.report(shared / "data" / "ecg.csv", actual=f"gold_{label}", predicted=ours, champion=theirs)
        changes = result.to_dict()["champion"]["changes"]
        names = {"fixed": "only_second_wrong", "broke": "only_first_wrong", "p_value": "mcnemar_p_exact"}
        assert changes == pytest.approx({own: want[f"{models}/{label}/{name}"] for own, name in names.items()})


@pytest.mark.parametrize(
    ("rule", "sign"), [("recall >= champion", 1), ("fnr <= champion", -1), ("rate(1 -> 0) <= champion", -1)]
)
def test_a_shared_denominator_gets_tangos_published_bounds(rule, sign):
    rows = [(1, 1, 0, 9), (1, 0, 1, 3), (1, 1, 1, 10), (1, 0, 0, 10), (0, 1, 0, 7), (0, 0, 0, 50)]
    (check,) = run(rows, rule, confidence="97.5%").checks
    assert sorted(sign * end for end in reach(check)) == pytest.approx([-0.0270905, 0.3896975], abs=1e-6)


def test_two_different_wrong_answers_are_no_change_in_accuracy():
    rows = [("x", "x", "y", 6), ("y", "z", "y", 16), ("z", "x", "y", 39), ("z", "z", "z", 100)]
    (check,) = run(rows, "accuracy >= champion", confidence="97.5%").checks
    assert reach(check) == pytest.approx((-0.1240234, -0.0054334), abs=1e-6)
    assert check.status == "fail"


def test_far_out_a_bound_is_no_bolder_than_the_exact_one():
    (check,) = run([(1, 0, 1, 22), (1, 1, 1, 978)], "recall >= champion - 1.1pp", confidence="99.95%").checks
    assert reach(check)[1] >= -stats.binomtest(22, 1000).proportion_ci(0.999).low
    assert check.status == "inconclusive"


@pytest.mark.parametrize("rule", ["recall >= champion + 4.4pp", "fnr <= champion - 4.4pp"])
def test_a_lead_is_shown_no_more_easily_than_by_the_exact_test(rule):
    assert stats.binomtest(8, 100, 0.044, alternative="greater").pvalue > 0.05
    assert run([(1, 1, 0, 8), (1, 1, 1, 92)], rule, confidence="95%").verdict == "inconclusive"


ROWS = [(1, 1, 1, 700), (1, 1, 0, 90), (1, 0, 1, 50), (1, 0, 0, 160), (0, 1, 1, 90), (0, 1, 0, 70), (0, 0, 1, 40)]
ROWS += [(0, 0, 0, 2800)]
FORMULAS = {
    "recall": lambda tp, fn, fp, tn: tp / (tp + fn),
    "precision": lambda tp, fn, fp, tn: tp / (tp + fp),
    "f1": lambda tp, fn, fp, tn: 2 * tp / (2 * tp + fp + fn),
    "balanced_accuracy": lambda tp, fn, fp, tn: (tp / (tp + fn) + tn / (tn + fp)) / 2,
    "mcc": lambda tp, fn, fp, tn: (tp * tn - fp * fn) / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)),
    "cost": lambda tp, fn, fp, tn: (10 * fn + fp) / (tp + fn + fp + tn),
}


@pytest.mark.parametrize("factor", [1, 0.8])
@pytest.mark.parametrize("name", FORMULAS)
def test_paired_bounds_agree_with_resampling_the_rows(name, factor):
    counts = np.array([row[3] for row in ROWS])
    drawn = np.random.default_rng(0).multinomial(counts.sum(), counts / counts.sum(), 40_000)
    cells = [(1, 1), (1, 0), (0, 1), (0, 0)]
    ours, theirs = (
        FORMULAS[name](*(drawn @ [(row[0], row[model]) == cell for row in ROWS] for cell in cells)) for model in (1, 2)
    )
    low, high = np.quantile(ours - factor * theirs, [0.05, 0.95])
    (check,) = run(ROWS, f"{name} >= {factor} * champion", confidence="95%", costs={"1 -> 0": 10, "0 -> 1": 1}).checks
    assert (check.low - check.limit, check.high - check.limit) == pytest.approx((low, high), abs=0.05 * (high - low))


@pytest.mark.parametrize("name", [*FORMULAS, "macro_f1", "kappa"])
def test_models_that_agree_on_few_rows_are_not_shown_to_be_close(name):
    rule = f"{name} <= champion + 0.01" if name == "cost" else f"{name} >= champion - 1pp"
    for times, verdict in ((1, "inconclusive"), (1000, "pass")):
        rows = [(1, 1, 1, 20 * times), (1, 0, 0, 2 * times), (0, 0, 0, 20 * times)]
        assert run(rows, rule, confidence="95%", costs={"1 -> 0": 10}).verdict == verdict


def test_each_class_and_slice_has_its_own_champion():
    random = np.random.default_rng(0)
    actual, ours, theirs, region = random.integers(0, 3, (4, 400))
    columns = {"a": actual, "p": ours, "c": theirs, "r": region}
    result = pe.check(columns, actual="a", predicted="p", champion="c", rules=["precision(*) >= champion by r"])
    assert len(result.checks) == 9
    for check in result.checks:
        own = region == int(check.slice["r"])
        true = [sk.precision_score(actual[own], m[own], average=None)[int(check.metric[-2])] for m in (ours, theirs)]
        assert [check.value, check.reference] == pytest.approx(true)


def test_a_matrix_metric_has_bounds_where_the_champion_lacks_a_prediction():
    data = {"y": list("aabb"), "p": list("aabb"), "c": ["a", None, "b", "b"]}
    keys = {"actual": "y", "predicted": "p", "rules": "mcc >= 0.3", "confidence": "90%"}
    assert pe.check(data, champion="c", **keys).checks[0].low is not None
