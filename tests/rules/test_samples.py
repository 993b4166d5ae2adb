"""`sampled_by`: only a sample has labels."""

import numpy as np
import pytest
from sklearn import metrics as sk

import pipeline_eval as pe

KEYS = {"actual": "a", "predicted": "p", "count": "n"}


def table(names, *rows):
    return dict(zip(names.split(), map(list, zip(*rows, strict=True)), strict=True))


LIVER = table("a p n", (1, 1, 231), (1, 0, 27), (0, 1, 32), (0, 0, 54), (None, 1, 166), (None, 0, 140))


def test_liver_scans_are_corrected_for_who_was_verified():
    """Begg and Greenes (1983), on the data of Drum and Christacopoulos (1972)."""
    result = pe.check(LIVER, sampled_by="predicted", rules=["recall >= 80%", "specificity >= 70%"], **KEYS)
    assert [check.value for check in result.checks] == pytest.approx([0.836467, 0.738398], abs=1e-6)
    assert [tuple(stratum) for stratum in result.strata] == [
        ({"predicted": "0"}, 221, 81),
        ({"predicted": "1"}, 429, 263),
    ]
    assert (result.verdict, result.rows.no_actual) == ("pass", 306)


def test_the_interval_is_near_that_of_the_delta_method():
    positive, negative = 231 / 263, 27 / 81
    odds = 221 * negative / (429 * positive)
    spread = 650 / (429 * 221) + (1 - positive) / 231 + (1 - negative) / 27
    error = odds / (1 + odds) ** 2 * spread**0.5
    recall = pe.report(LIVER, sampled_by="p", **KEYS).metrics["recall(1)"]
    assert 2 * 1.96 * error < recall.high - recall.low < 2 * 1.96 * error * 1.15


def test_a_judge_sharpens_a_few_gold_labels():
    gold = [(0, 0, 1, 160), (0, 1, 1, 6), (1, 0, 1, 10), (1, 1, 1, 24)]
    judged = table("judge a p n", *gold, (0, None, 1, 8200), (1, None, 1, 1800))
    alone = pe.report(table("judge a p n", *gold), **KEYS).metrics["prevalence(1)"]
    sharpened = pe.report(judged, sampled_by="judge", **KEYS).metrics["prevalence(1)"]
    assert sharpened.value == pytest.approx(0.15656606)
    assert sharpened.high - sharpened.low < 0.95 * (alone.high - alone.low)


def test_figures_equal_those_of_scikit_learn_with_the_strata_as_weights(folder):
    random = np.random.default_rng(0)
    actual, shop = random.integers(2, size=(2, 3000))
    score = np.round(1 / (1 + np.exp(1 - 2 * actual - random.normal(size=3000))), 2)
    stratum = 2 * shop + (score >= 0.5)
    seen = random.random(3000) < np.array([0.1, 0.8, 0.3, 0.5])[stratum]
    weight = (np.bincount(stratum) / np.bincount(stratum[seen]))[stratum]
    rows = {
        "a": np.where(seen, actual, np.nan),
        "s": score,
        "not_s": 1 - score,
        "shop": shop,
        "half": np.arange(3000) % 2,
    }
    rules = ["mcc >= 0", "roc_auc(1) >= 0.5", "precision >= 1% by half"]
    odd = seen & (rows["half"] == 1)
    expected = [
        sk.matthews_corrcoef(actual[seen], score[seen] >= 0.5, sample_weight=weight[seen]),
        sk.roc_auc_score(actual[seen], score[seen], sample_weight=weight[seen]),
        sk.precision_score(actual[odd], score[odd] >= 0.5, sample_weight=weight[odd]),
    ]
    for model in ({"score": "s"}, {"scores": {1: "s", 0: "not_s"}}):
        rules[1] = "roc_auc >= 0.5" if "score" in model else "roc_auc(1) >= 0.5"
        keys = {"actual": "a", "sampled_by": ["shop", "predicted"], "rules": rules, "confidence": "95%", **model}
        for result in (pe.check(rows, json="run.json", **keys), pe.check(counts="run.json", **keys)):
            assert [result.checks[at].value for at in (0, 1, 3)] == pytest.approx(expected, abs=1e-9)
            assert result.verdict == "pass"


@pytest.mark.parametrize("rule", ["recall >= 85%", "specificity >= 50%"])
def test_a_stratum_without_labels_can_neither_pass_nor_fail(rule):
    rows = table("a p n", (1, 1, 90), (0, 1, 10), (None, 0, 5000))
    result = pe.check(rows, sampled_by="predicted", rules=rule, **KEYS)
    assert result.verdict == "inconclusive"
    assert "no row of the stratum predicted = 0 (5,000 rows) has a label" in result.reason


def test_a_slice_in_which_only_the_flagged_were_reviewed_does_not_pass():
    north = [("north", 1, 1, 90), ("north", 0, 0, 50), ("north", None, 0, 500)]
    rows = table("region a p n", *north, ("south", 1, 1, 90), ("south", None, 0, 500))
    checks = pe.check(rows, sampled_by="p", rules="recall >= 85% by region", **KEYS).checks
    assert [(check.value, check.status) for check in checks] == [(1, "pass"), (1, "inconclusive")]


@pytest.mark.parametrize("rule", ["recall >= 90%", "mcc >= 0.9", "roc_auc >= 0.95"])
def test_few_labels_among_many_rows_cannot_rule_out_misses(rule):
    """Each of the 30 clean labels stands for 1,000 rows. No unflagged row can be a false alarm, though."""
    rows = table("a s n", (1, 0.9, 1000), (0, 0.1, 30), (None, 0.1, 29_970))
    keys = {"actual": "a", "score": "s", "count": "n", "sampled_by": "predicted", "confidence": "95%"}
    checks = pe.check(rows, rules=[rule, "precision >= 99%"], **keys).checks
    assert [check.status for check in checks] == ["inconclusive", "pass"]


def test_rows_without_a_prediction_are_seen_among_the_unlabelled():
    rows = table("a p n shop", (1, 1, 90, "x"), (None, 1, 50, "x"), (None, None, 7, "x"))
    assert "7 rows with no prediction" in pe.check(rows, sampled_by="shop", rules="recall >= 1%", **KEYS).reason


@pytest.mark.parametrize(
    ("keys", "message"),
    [({"no_actual": 0}, "cannot give it a class"), ({"sampled_by": "a"}, "names the actual labels")],
)
def test_keys_that_would_undo_the_correction_are_refused(keys, message):
    with pytest.raises(pe.GateError, match=message):
        pe.report(LIVER, **KEYS | {"sampled_by": "p"} | keys)


def test_a_baseline_that_was_a_sample_is_read_only_as_one(folder):
    keys = KEYS | {"baseline": "old.json", "rules": "recall >= baseline - 1pp"}
    pe.check(LIVER, sampled_by="p", accept=True, **keys)
    assert pe.check(LIVER, sampled_by="p", **keys).checks[0].reference == pytest.approx(0.836467, abs=1e-6)
    assert pe.check(LIVER, no_actual="exclude", **keys).verdict == "inconclusive"


def test_a_large_slice_with_few_labels_is_not_skipped():
    eu = [("EU", 1, 1, 500), ("EU", None, 1, 500), ("tiny", 0, 1, 2), ("tiny", None, 1, 2)]
    rule = {"rule": "error_rate <= 5% by region", "min_support": 30}
    rows = table("region a p n", *eu, ("US", 0, 1, 25), ("US", None, 1, 50_000), ("ZA", None, 1, 5000))
    checks = pe.check(rows, sampled_by="region", rules=rule, **KEYS).checks
    assert [check.status for check in checks] == ["pass", "fail", "inconclusive", "skipped"]


def test_a_slice_without_labels_is_judged_on_its_coverage():
    rows = table("region a p n", ("EU", 1, 1, 500), ("EU", 0, 0, 500), ("ZA", None, 1, 50))
    rule = {"rule": "coverage >= 90% by region", "min_support": 30}
    checks = pe.check(rows, sampled_by="p", rules=rule, **KEYS).checks
    assert [check.status for check in checks] == ["pass", "fail"]


@pytest.mark.parametrize(("predicted", "old", "rule"), [(None, 1, "recall >= 90%"), (0, None, "recall >= champion")])
def test_labels_that_a_check_leaves_out_say_nothing_of_their_stratum(predicted, old, rule):
    rows = table("s a p old n", ("x", 1, 1, 1, 500), ("y", 1, predicted, old, 5), ("y", None, 0, 1, 9000))
    result = pe.check(rows, sampled_by="s", champion="old", no_prediction="exclude", rules=rule, **KEYS)
    assert result.verdict == "inconclusive"


def test_days_that_were_reviewed_at_different_rates_are_not_pooled(folder):
    """The first day has no errors and the second 20%."""
    first = [("2026-03-01", 1, 1, 5000), ("2026-03-01", None, 1, 5000)]
    second = [("2026-03-02", 1, 1, 80), ("2026-03-02", 0, 1, 20), ("2026-03-02", None, 1, 9900)]
    keys = KEYS | {"time": "t", "rules": "error_rate <= 5%", "sampled_by": ["p"]}
    both = table("t a p n", *first, *second)
    assert "differs by day(t)" in pe.check(both, start="2026-03-01", end="2026-03-03", **keys).reason
    for strata in (["p"], ["p", "day(t)"]):
        for name, day in {"1.json": first, "2.json": second}.items():
            pe.check(table("t a p n", *day), json=name, **keys | {"sampled_by": strata})
        if strata == ["p"]:
            with pytest.raises(pe.DataError, match="different shares of one stratum"):
                pe.check(counts=["1.json", "2.json"], **keys)
    assert pe.check(counts=["1.json", "2.json"], **keys | {"sampled_by": strata}).checks[0].value == pytest.approx(0.1)


def test_spellings_of_one_predicted_class_are_one_stratum():
    rows = table("a p n", ("spam", "spam", 90), ("spam", "ham", 2), ("ham", "ham", 98), (None, "ok", 900))
    result = pe.report(rows, sampled_by="predicted", rename={"ok": "ham"}, **KEYS)
    assert result.metrics["recall(spam)"].value == pytest.approx(90 / 110)


def test_more_labels_would_settle_a_bound_at_the_end_of_its_range():
    rows = table("a p n", (1, 1, 1000), (0, 0, 30), (None, 0, 29_970))
    assert pe.check(rows, sampled_by="p", confidence="95%", rules="mcc >= 0.9", **KEYS).checks[0].rows_needed
