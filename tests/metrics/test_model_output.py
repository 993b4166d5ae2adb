"""A score for each class, several labels a row, ordered classes and abstentions, against scikit-learn."""

import json

import numpy as np
import polars as pl
import pytest
from scipy.special import softmax
from sklearn import metrics as sk
from sklearn.datasets import load_digits, make_multilabel_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

import pipeline_eval as pe
from pipeline_eval.counting import views
from pipeline_eval.errors import DataError

SEEDS = pytest.mark.parametrize("seed", range(6))


def per_class(seed, rows=300):
    random = np.random.default_rng(seed)
    classes = 3 + seed % 4
    actual = random.integers(classes, size=rows)
    scores = softmax(random.normal(size=(rows, classes)) + 1.5 * np.eye(classes)[actual], axis=1)
    return actual, scores, random.random(rows) * 3 if seed % 2 else np.ones(rows)


def per_label(seed, rows=300):
    random = np.random.default_rng(seed)
    actual = (random.random((rows, 2 + seed)) < 0.3).astype(int)
    scores = 1 / (1 + np.exp(1 - 2 * actual - random.normal(size=actual.shape)))
    return actual, scores, random.random(rows) * 3 if seed % 2 else np.ones(rows)


def spread(prefix, table):
    return {f"{prefix}{at}": np.ascontiguousarray(column) for at, column in enumerate(table.T)}


def of_classes(actual, scores, weight):
    weighted, top, predicted = {"sample_weight": weight}, scores.max(axis=1), scores.argmax(axis=1)
    one_hot, tenths = np.eye(scores.shape[1])[actual], sum(top > edge / 10 for edge in range(1, 10))
    return {
        "accuracy": sk.accuracy_score(actual, predicted, **weighted),
        "macro_f1": sk.f1_score(actual, predicted, average="macro", **weighted),
        "top_k_accuracy(2)": sk.top_k_accuracy_score(actual, scores, k=2, **weighted),
        "log_loss": sk.log_loss(actual, scores, **weighted),
        "brier": sk.brier_score_loss(actual, scores, **weighted),
        "ece": np.abs(np.bincount(tenths, weight * ((predicted == actual) - top))).sum() / weight.sum(),
        "macro_roc_auc": sk.roc_auc_score(actual, scores, multi_class="ovr", **weighted),
        "macro_average_precision": sk.average_precision_score(one_hot, scores, **weighted),
        "roc_auc(1)": sk.roc_auc_score(actual == 1, scores[:, 1], **weighted),
        "average_precision(2)": sk.average_precision_score(actual == 2, scores[:, 2], **weighted),
    }


def of_labels(actual, scores, weight):
    weighted, predicted = {"sample_weight": weight}, scores >= 0.5
    averages = {
        f"{how}_{name}": getattr(sk, f"{name}_score")(actual, predicted, average=how, zero_division=0, **weighted)
        for how in ("micro", "macro", "weighted")
        for name in ("precision", "recall", "f1")
    }
    return averages | {
        "exact_match": sk.accuracy_score(actual, predicted, **weighted),
        "hamming_loss": sk.hamming_loss(actual, predicted, **weighted),
        "recall(1)": sk.recall_score(actual[:, 1], predicted[:, 1], **weighted),
        "roc_auc(0)": sk.roc_auc_score(actual[:, 0], scores[:, 0], **weighted),
        "macro_roc_auc": sk.roc_auc_score(actual, scores, **weighted),
    }


SHAPES = {
    "classes": (per_class, of_classes, lambda actual: {"a": actual}, {"actual": "a"}),
    "labels": (per_label, of_labels, lambda actual: spread("a", actual), {"actual": "a*", "multilabel": True}),
}
BOTH = pytest.mark.parametrize(("draw", "known", "columns", "keys"), SHAPES.values(), ids=SHAPES)


def rules_on(names, tail=">= 0.001"):
    return [f"{name} {tail}" for name in names]


def values(result):
    return [check.value for check in result.checks]


@SEEDS
@BOTH
def test_figures_are_scikit_learns(seed, draw, known, columns, keys):
    actual, scores, weight = draw(seed)
    want, table = known(actual, scores, weight), columns(actual) | spread("p", scores) | {"w": weight}
    result = pe.check(table, scores="p*", weight="w" if seed % 2 else None, rules=rules_on(want), **keys)
    assert values(result) == pytest.approx(list(want.values()), abs=1e-9)


@BOTH
def test_slices_and_the_champion_have_their_own_figures(draw, known, columns, keys):
    actual, scores, weight = draw(1)
    theirs, half = scores[::-1], np.arange(len(actual)) % 2
    table = columns(actual) | spread("p", scores) | spread("c", theirs) | {"w": weight, "half": half}
    names = list(known(actual, scores, weight))
    rules = rules_on(names, ">= champion by half")
    checks = pe.check(table, scores="p*", champion={"scores": "c*"}, weight="w", rules=rules, **keys).checks
    assert len(checks) == 2 * len(names)
    for check in checks:
        rows, name = half == int(check.slice["half"]), check.rule.split()[0]
        want = [known(actual[rows], each[rows], weight[rows])[name] for each in (scores, theirs)]
        assert [check.value, check.reference] == pytest.approx(want, abs=1e-9), name


@BOTH
@pytest.mark.parametrize("rows", [200, 120_000])
def test_stored_parts_add_up_to_the_whole(command, folder, rows, draw, known, columns, keys):
    actual, scores, weight = draw(1, rows + 100)
    want, table = known(actual, scores, weight), pl.DataFrame(columns(actual) | spread("p", scores) | {"w": weight})
    (folder / "gate.yaml").write_text(json.dumps({"scores": "p*", "weight": "w", "rules": rules_on(want), **keys}))
    for at, part in enumerate([table[:rows], table[rows:]]):
        part.write_parquet(f"{at}.parquet")
        assert command("check", "gate.yaml", "--source", f"{at}.parquet", "--json", f"{at}.json").code == 0
    added = command("check", "gate.yaml", "--counts", "0.json", "--counts", "1.json", "--json", "-")
    for check, value in zip(json.loads(added.out)["checks"], want.values(), strict=True):
        assert abs(check["value"] - value) <= check.get("tolerance", 0) + 1e-9 < 0.02, check["rule"]


@BOTH
def test_a_baseline_has_the_same_figures(folder, draw, known, columns, keys):
    actual, scores, weight = draw(2)
    want, table = known(actual, scores, weight), columns(actual) | spread("p", scores)
    pe.check(table, scores="p*", rules=rules_on(want), json="first.json", **keys)
    result = pe.check(table, scores="p*", baseline="first.json", rules=rules_on(want, ">= baseline"), **keys)
    assert [check.reference for check in result.checks] == pytest.approx(list(want.values()), abs=0.005)
    assert "fail" not in [check.status for check in result.checks]  # Stored bins are coarser, and have a tolerance.


@BOTH
def test_every_figure_has_bounds_alone_and_against_a_champion(draw, known, columns, keys):
    actual, scores, weight = draw(2, 3000)
    table = columns(actual) | spread("p", scores) | spread("c", scores[::-1])
    keys = keys | {"scores": "p*", "champion": {"scores": "c*"}, "confidence": "95%"}
    for name, value in known(actual, scores, weight).items():
        op, sign = ("<=", 1) if name in ("log_loss", "brier", "ece", "hamming_loss") else (">=", -1)
        rules = [f"{name} {op} {value + sign * away:.6f}" for away in (0.001, 0.1)] + [f"{name} {op} champion"]
        statuses = [check.status for check in pe.check(table, rules=rules, **keys).checks]
        assert statuses == ["inconclusive", "pass", "pass"], name


def test_the_output_of_a_scikit_learn_model():
    features, actual = load_digits(return_X_y=True)
    model = LogisticRegression(C=1e-4, max_iter=300).fit(features[:400], actual[:400])
    actual, scores = actual[400:], model.predict_proba(features[400:])
    want = of_classes(actual, scores, np.ones(len(actual)))
    result = pe.check({"a": actual} | spread("proba_", scores), actual="a", scores="proba_*", rules=rules_on(want))
    assert values(result) == pytest.approx(list(want.values()), abs=1e-9)


def test_the_output_of_a_multilabel_scikit_learn_model():
    features, actual = make_multilabel_classification(600, random_state=0)
    predicted = RandomForestClassifier(10, random_state=0).fit(features[:300], actual[:300]).predict(features[300:])
    want = {name: value for name, value in of_labels(actual[300:], predicted, None).items() if "auc" not in name}
    table = spread("a", actual[300:]) | spread("p", predicted)
    result = pe.check(table, actual="a*", predicted="p*", multilabel=True, rules=rules_on(want))
    assert values(result) == pytest.approx(list(want.values()), abs=1e-9)


@SEEDS
def test_ordered_classes(seed):
    actual, scores, weight = per_class(seed)
    predicted, weighted = scores.argmax(axis=1), {"sample_weight": weight}
    want = {
        "linear_kappa": sk.cohen_kappa_score(actual, predicted, weights="linear", **weighted),
        "quadratic_kappa": sk.cohen_kappa_score(actual, predicted, weights="quadratic", **weighted),
        "mae": sk.mean_absolute_error(actual, predicted, **weighted),
        "within(1)": np.average(abs(actual - predicted) <= 1, weights=weight),
    }
    names = np.array(list("zbyaxc"))  # Their order is not the alphabet's.
    keys = {"actual": "a", "predicted": "p", "weight": "w", "ordered": True, "rules": rules_on(want)}
    by_number = pe.check({"a": actual + 8, "p": predicted + 8, "w": weight}, **keys)
    by_name = pe.check({"a": names[actual], "p": names[predicted], "w": weight}, classes=names.tolist(), **keys)
    assert values(by_number) == pytest.approx(list(want.values())) == values(by_name)


@SEEDS
def test_rows_in_a_band_of_scores_abstain(seed):
    actual, scores, _ = per_label(seed)
    actual, score = actual[:, 0], scores[:, 0]
    answered = (score < 0.3) | (score >= 0.6)
    want = {
        "abstain_rate": 1 - answered.mean(),
        "recall": sk.recall_score(actual[answered], score[answered] >= 0.6),
        "accuracy": sk.accuracy_score(actual[answered], score[answered] >= 0.6),
    }
    result = pe.check({"a": actual, "s": score}, actual="a", score="s", cutoff=[0.3, 0.6], rules=rules_on(want))
    assert values(result) == pytest.approx(list(want.values()))
    assert result.rows.abstained == (~answered).sum()


@pytest.mark.parametrize(
    ("limit", "verdict"),
    [
        ([], "inconclusive"),
        (["abstain_rate >= 1%"], "inconclusive"),
        ([{"rule": "abstain_rate <= 60%", "severity": "warn"}], "inconclusive"),
        (["abstain_rate <= 60%"], "pass"),
        (["abstain_rate <= 40%"], "fail"),
    ],
)
def test_abstaining_passes_only_under_a_limit(limit, verdict):
    table = {"a": [1, 1, 0, 0], "p": ["1", "review", "0", "review"]}
    assert pe.check(table, actual="a", predicted="p", abstain=["review"], rules=["fn == 0", *limit]).verdict == verdict


def test_ties_never_favour_the_model():
    table = {"a": ["x", "y"], "x": [0.4, 0.2], "y": [0.4, 0.4], "z": [0.2, 0.4]}
    assert values(pe.check(table, actual="a", scores=list("xyz"), rules=rules_on(["top_k_accuracy(1)"]))) == [0]
    table = {"a": [1, 1, 0, 0], "s": [0.9, 0.5, 0.5, 0.1]}
    assert values(pe.check(table, actual="a", score="s", rules=rules_on(["precision_at_top(2)"]))) == [0.5]


@pytest.mark.parametrize("rule", ["log_loss <= 9", "brier <= 0.9", "macro_roc_auc >= 0.1", "top_k_accuracy(2) >= 90%"])
def test_an_actual_class_without_a_score_never_passes(rule):
    table = {"a": ["x", "y", "z"], "x": [0.9, 0.1, 0.5], "y": [0.1, 0.9, 0.5]}
    try:
        assert pe.check(table, actual="a", scores=["x", "y"], rules=[rule]).verdict != "pass"
    except DataError as error:
        assert "'z'" in str(error)


@pytest.mark.parametrize("margins", [[2.0, -1.0], [0.9, -0.1], [0.9, 0.8]])
@pytest.mark.parametrize("name", ["log_loss", "brier", "ece"])
def test_margins_are_no_probabilities(margins, name):
    table = {"a": ["x", "y"], "x": margins, "y": margins[::-1]}
    result = pe.check(table, actual="a", scores=["x", "y"], rules=[f"{name} <= 0.99", "macro_roc_auc >= 0.9"])
    assert [check.status for check in result.checks] == ["inconclusive", "pass"]


@BOTH
@pytest.mark.parametrize("gaps", [False, True])
def test_a_scan_for_each_class_gives_the_same_figures(folder, monkeypatch, gaps, draw, known, columns, keys):
    monkeypatch.setattr(views, "MANY_ROWS", 0)
    actual, scores, weight = draw(1)
    table = pl.DataFrame(columns(actual) | spread("p", scores) | {"w": weight})
    unlabelled = table.head(9 * gaps).with_columns(pl.nth(0) + None)
    pl.concat([table, unlabelled]).write_parquet("rows.parquet")
    want = {name: value for name, value in known(actual, scores, weight).items() if "macro" in name}
    result = pe.check("rows.parquet", scores="p*", weight="w", no_actual="exclude", rules=rules_on(want), **keys)
    assert values(result) == pytest.approx(list(want.values()), abs=1e-9)


def test_a_thousand_classes(folder):
    random = np.random.default_rng(0)
    actual = random.integers(1000, size=200)
    scores = softmax(random.normal(size=(200, 1000)) + 2.5 * np.eye(1000)[actual], axis=1)
    pl.DataFrame({"a": actual} | spread("p", scores)).write_parquet("rows.parquet")
    result = pe.check("rows.parquet", actual="a", scores="p*", rules=rules_on(["top_k_accuracy(5)"]))
    assert values(result) == [sk.top_k_accuracy_score(actual, scores, k=5, labels=range(1000))]


@pytest.mark.parametrize("grades", [[1, 3], [1, 3, 5], [1, 2, 4]])
def test_grades_that_leave_one_out_need_their_classes(grades):
    with pytest.raises(DataError, match="not consecutive"):
        pe.check({"a": grades, "p": grades[::-1]}, actual="a", predicted="p", ordered=True, rules=["within(1) >= 1%"])


@pytest.mark.parametrize(
    ("table", "keys", "rule"),
    [
        ({"a": [0, 1, 2], "p": [-1, 1, 2]}, {"predicted": "p", "ordered": True}, "within(1) >= 99%"),
        ({"a": [["x"], []], "p": [["x"], ["ERROR"]]}, {"predicted": "p", "multilabel": True}, "fpr(x) <= 1%"),
        ({"a": ["x", "y"], "x": [0.0, 1.0], "y": [1.0, 0.0]}, {"scores": ["x", "y"]}, "top_k_accuracy(2) >= 99%"),
        (
            {"a": [["x"], ["y"], []], "px": [0.9, 0.1, None], "py": [0.1, 0.9, 0.1]},
            {"scores": "p*", "multilabel": True},
            "fpr(x) <= 1%",
        ),
    ],
)
def test_a_failed_call_or_an_idle_rule_is_no_pass(table, keys, rule):
    assert pe.check(table, actual="a", rules=[rule], **keys).verdict == "inconclusive"


def test_margins_of_labels_rank_without_a_cutoff(folder):
    actual, scores, _ = per_label(1)
    table, keys = (
        spread("a", actual) | spread("p", 9 * scores - 3),
        {"actual": "a*", "scores": "p*", "multilabel": True},
    )
    result = pe.check(table, rules=["macro_roc_auc >= 0.5"], html="report.html", json="result.json", **keys)
    assert values(result) == pytest.approx([sk.roc_auc_score(actual, scores)])
    assert "macro_f1" not in result.metrics and not result.undelivered
    for rules in (["macro_f1 >= 0.1"], ["macro_f1 >= 0.1", "macro_roc_auc >= 0.5"]):
        with pytest.raises(DataError, match="Give `cutoff`"):
            pe.check(table, rules=rules, **keys)
    with pytest.raises(DataError, match="Give `cutoff`"):
        pe.check(table, counts=["result.json"], rules=["macro_f1 >= 0.1"], **keys)


@pytest.mark.parametrize(("limit", "verdict"), [(1, "fail"), (1.6, "fail"), (1.7, "pass")])
def test_brier_over_all_classes_takes_a_limit_up_to_two(limit, verdict):
    table = {"a": ["x", "y"] * 200, "x": [0.1, 0.9] * 200, "y": [0.9, 0.1] * 200, "z": [0.0] * 400}
    keys = {"actual": "a", "scores": ["x", "y", "z"], "rules": [f"brier <= {limit}"]}
    result = pe.check(table, **keys)
    assert (result.verdict, result.checks[0].value) == (verdict, pytest.approx(2 * 0.9**2))
    [sure] = pe.check(table, confidence="95%", **keys).checks
    assert 1 < sure.low <= 2 * 0.9**2 <= sure.high <= 2


def test_brier_of_two_classes_cannot_pass_a_limit_that_it_cannot_break():
    table = {"a": ["x", "y"], "x": [0.0, 1.0], "y": [1.0, 0.0]}
    result = pe.check(table, actual="a", scores=["x", "y"], rules=["brier <= 1.5", "brier <= 0.99"])
    assert [(check.status, check.value) for check in result.checks] == [("inconclusive", None), ("fail", 1)]


@pytest.mark.parametrize(
    ("rule", "model", "message"),
    [
        ("brier <= 2", {"scores": ["x", "y"]}, "It cannot fail: brier lies between 0 and 2"),
        ("brier(x) <= 1.5", {"scores": ["x", "y"]}, "It cannot fail: brier lies between 0 and 1"),
        ("brier <= 1.5", {"score": "x", "positive": "x"}, "It cannot fail: brier lies between 0 and 1"),
        ("brier <= champion + 1", {"score": "x", "champion": {"score": "y"}}, "brier is at most 1"),
    ],
)
def test_a_limit_that_brier_cannot_break_is_refused(rule, model, message):
    with pytest.raises(pe.PipelineEvalError, match=message):
        pe.check({"a": ["x", "y"], "x": [0.1, 0.9], "y": [0.9, 0.1]}, actual="a", rules=[rule], **model)
