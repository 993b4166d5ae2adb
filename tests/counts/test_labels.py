"""The label table of docs/labels.md."""

from decimal import Decimal

import pytest

import pipeline_eval as pe
from pipeline_eval.counts.values import canonical_text


def read(actual, predicted, **keys):
    return pe.report({"a": actual, "p": predicted}, actual="a", predicted="p", **keys)


def cells(result):
    return {(cell.actual, cell.predicted): cell.count for cell in result.matrix}


@pytest.mark.parametrize(
    ("value", "label"),
    [
        *((one, "1") for one in (1, 1.0, "1", " 1 ", "1.0", "1,0", "1.000000e+00", Decimal("1.00"), b"1")),
        *((true, "true") for true in (True, "true", "True", "TRUE")),
        *((kept, kept) for kept in ("01", "1.10", "yes", "1e5", "1,000", "+1", "NA")),
        *((missing, None) for missing in (None, float("nan"), "", "  ", "NaN", Decimal("NaN"))),
        ("e\u0301", "é"),
        (-0.0, "0"),
        (2**63 + 1, "9223372036854775809"),
    ],
)
def test_spellings(value, label):
    assert canonical_text(value) == label


@pytest.mark.parametrize(
    ("actual", "predicted", "classes", "positive"),
    [
        ([1, 1], [1.0, 1.0], ("0", "1"), "1"),
        ([False, False], ["FALSE", "False"], ("false", "true"), "true"),
        ([True, False], [1, 0], ("0", "1"), "1"),
        (["yes", "no"], ["yes", "no"], ("no", "yes"), None),
        ([10, 9, 1], [10, 9, 1], ("1", "9", "10"), None),
        (["1.10", "1.1"], ["1.10", "1.1"], ("1.1", "1.10"), None),
        (["true", "false", "maybe"], ["True", "False", "maybe"], ("false", "true", "maybe"), None),
    ],
)
def test_classes_and_the_implied_positive(actual, predicted, classes, positive):
    result = read(actual, predicted)
    assert (tuple(result.classes), result.positive, result.metrics["accuracy"].value) == (classes, positive, 1)


def test_one_case_per_column_is_one_class_with_a_note():
    result = pe.check({"a": ["Spam", "Ham"], "p": ["spam", "spam"]}, actual="a", predicted="p", rules="fp(spam) == 0")
    assert cells(result) == {("Spam", "Spam"): 1, ("Ham", "Spam"): 1}
    assert (result.verdict, result.checks[0].value) == ("fail", 1)
    assert "'spam' are read as 'Spam'" in result.notes[0]


@pytest.mark.parametrize(
    ("actual", "predicted", "keys", "says"),
    [
        (["Spam", "spam"], ["spam", "spam"], {}, "'Spam', 'spam'.*`rename`"),
        (["spam.", "spam"], ["spam", "spam"], {}, "'spam', 'spam.'"),
        (["cat", "N/A"], ["cat", "cat"], {}, "'N/A'.*`missing`.*`classes`"),
        (["None", "None"], ["None", "Mild"], {}, "'None'"),
        (["ham", "spam"], [0, 1], {}, "share no class.*`rename`"),
        ([0, 1], [0.2, 1.0], {}, "fractions.*`score`"),
        (["cat", "cow"], ["cat", "cat"], {"classes": ["cat", "dog"]}, "'cow', not among `classes`"),
        (["ham", "spam", None], ["ham", "spam", "ham"], {"no_actual": "hamm"}, "Did you mean 'ham'"),
    ],
)
def test_what_would_be_a_guess_is_an_error(actual, predicted, keys, says):
    with pytest.raises(pe.DataError, match=says):
        read(actual, predicted, **keys)


@pytest.mark.parametrize(
    ("actual", "predicted", "keys", "matrix"),
    [
        (["Spam", "spam"], ["spam", "spam"], {"rename": {"Spam": "spam"}}, {("spam", "spam"): 2}),
        (["Spam", "spam"], ["spam", "spam"], {"classes": ["ham", "spam"]}, {("spam", "spam"): 2}),
        (["A", "a"], ["a", "a"], {"classes": ["A", "a"]}, {("A", "a"): 1, ("a", "a"): 1}),
        (["cat", "N/A"], ["cat", "cat"], {"missing": ["N/A"]}, {("cat", "cat"): 1}),
        (["1", "NA", "\\N"], ["1", "0", "0"], {}, {("1", "1"): 1}),
        (["ham", "spam"], [False, False], {"rename": {0: "ham", 1: "spam"}}, {("ham", "ham"): 1, ("spam", "ham"): 1}),
        (["-", "1", "?"], ["-", "1", "0"], {}, {("1", "1"): 1}),
        (["-", "+"], ["-", "-"], {}, {("-", "-"): 1, ("+", "-"): 1}),
        (["São\xa0Paulo"], ["São Paulo"], {}, {("São Paulo", "São Paulo"): 1}),
        (["cat"], ["dog"], {}, {("cat", "dog"): 1}),
        ([0.5, 1.5], [1.5, 1.5], {}, {("0.5", "1.5"): 1, ("1.5", "1.5"): 1}),
        (["fraud", None], ["fraud", "fraud"], {"no_actual": "legit"}, {("fraud", "fraud"): 1, ("legit", "fraud"): 1}),
    ],
)
def test_keys_settle_it(actual, predicted, keys, matrix):
    assert cells(read(actual, predicted, **keys)) == matrix


@pytest.mark.parametrize(
    ("keys", "verdict", "evaluated"),
    [
        ({}, "inconclusive", 2),
        ({"no_actual": "exclude"}, "inconclusive", 2),
        ({"no_actual": "exclude", "no_prediction": "exclude"}, "pass", 2),
        ({"no_actual": 0, "no_prediction": "exclude"}, "pass", 3),
        ({"no_actual": "exclude", "no_prediction": 0}, "fail", 3),
    ],
)
def test_rows_without_a_label_or_a_prediction(keys, verdict, evaluated):
    rows = {"a": [1, 0, None, 1, None], "p": [1, 0, 0, None, None], "id": range(5)}
    result = pe.check(rows, actual="a", predicted="p", rules="fn == 0", **keys)
    assert (result.verdict, result.rows[:4]) == (verdict, (5, evaluated, 2, 1))
    assert result.metrics["coverage"].value == evaluated / 5


def test_a_frames_row_of_nulls_is_a_row_without_a_label():
    result = pe.check(
        {"a": [1, None, 0], "p": [1, None, 0], "note": ["x", "", None]}, actual="a", predicted="p", rules="fn == 0"
    )
    assert (result.verdict, result.rows.total) == ("inconclusive", 3)


def test_a_score_needs_to_know_its_two_classes():
    rows = {"a": ["cat", "dog", "fox"], "s": [0.9, 0.1, 0.2]}
    with pytest.raises(pe.DataError, match="needs `positive`"):
        pe.report(rows, actual="a", score="s")
    with pytest.raises(pe.DataError, match="`rename`"):
        pe.report(rows, actual="a", score="s", positive="cat")
    assert cells(pe.report(rows, actual="a", score="s", positive="cat", rename={"fox": "dog"}))["dog", "dog"] == 2


def test_a_positive_class_that_only_the_cutoff_predicts_is_no_evidence():
    result = pe.check(
        {"a": ["legit", "legit"], "s": [0.1, 0.2]}, actual="a", score="s", positive="fruad", rules="fn == 0"
    )
    assert result.verdict == "inconclusive"


@pytest.mark.parametrize(
    ("actual", "keys", "says"),
    [
        (["legit", None], {"no_actual": "Exclude"}, "Did you mean 'exclude'"),
        (["legit", None], {"no_actual": "drop"}, "neither `exclude` nor a class"),
        (["legit", None], {"no_actual": "Legit"}, "spells it 'legit'"),
        (["Fraud", "legit"], {"positive": "fraud", "no_prediction": "fraud"}, "spells it 'Fraud'"),
        (["Fraud", "Fraud"], {"positive": "fraud", "score": "s", "predicted": None}, "spells it 'Fraud'"),
        (["Chargeback", "legit"], {"rename": {"chargeback": "fraud"}}, "Add 'Chargeback' to `rename`"),
        (["Unknown", "legit"], {"missing": ["unknown"]}, "Add 'Unknown' to `missing`"),
    ],
)
def test_a_slip_in_a_key_does_not_become_a_class(actual, keys, says):
    rows = {"a": actual, "p": ["legit", "legit"], "s": [0.1, 0.9]}
    with pytest.raises(pe.DataError, match=says):
        pe.report(rows, **{"actual": "a", "predicted": "p", **keys})


def test_classes_settle_a_label_that_is_like_a_renamed_one():
    rows = {"a": ["US", "us"], "p": ["us", "us"]}
    result = pe.report(rows, actual="a", predicted="p", rename={"US": "country"}, classes=["country", "us"])
    assert result.metrics["accuracy"].value == 0.5


def test_merged_labels_cannot_keep_two_costs():
    rows = {"a": ["fraud", "chargeback", "legit"], "p": ["legit"] * 3}
    gate = pe.Gate(rows, actual="a", predicted="p", rename={"chargeback": "fraud"})
    with pytest.raises(pe.DataError, match="two costs for fraud -> legit"):
        gate.report(costs={"fraud -> legit": 100, "chargeback -> legit": 1})
    assert gate.report(costs={"fraud -> legit": 100, "chargeback -> legit": 100}).metrics["total_cost"].value == 200


@pytest.mark.parametrize(
    ("no_prediction", "verdict"), [(None, "inconclusive"), (0, "inconclusive"), ("exclude", "pass")]
)
def test_a_gap_in_the_champion_alone_is_never_counted_against_it(no_prediction, verdict):
    rows = {"a": [1, 1, 1, 0], "p": [1, 1, 1, 0], "live": [1, None, None, 0]}
    result = pe.check(
        rows, actual="a", predicted="p", champion="live", no_prediction=no_prediction, rules="recall >= champion"
    )
    assert (result.verdict, result.checks[0].reference, result.rows.evaluated) == (verdict, 1, 4)
    assert ("by the champion" in result.checks[0].reason) == (verdict == "inconclusive")


@pytest.mark.parametrize(("actual", "predicted"), [([None, None], [0, 0]), ([0, 0], [None, None])])
def test_a_column_that_is_filled_in_throughout_is_no_evidence(actual, predicted):
    rows = {"a": actual, "p": predicted}
    result = pe.check(rows, actual="a", predicted="p", no_actual=0, no_prediction=0, rules="accuracy >= 95%")
    assert (result.verdict, result.checks[0].status) == ("inconclusive", "pass")


def test_a_score_metric_says_how_many_rows_had_a_score():
    result = pe.check(
        {"a": [1, 0, 1], "s": [0.9, 0.1, None]}, actual="a", score="s", no_prediction=0, rules="roc_auc >= 0.9"
    )
    assert "(on 2 rows)" in result.checks[0].reason


@pytest.mark.parametrize(("label", "garbled"), [("café", "cafÃ©"), ("déjà", "dÃ©jÃ\xa0"), ("5 €", "5 â‚¬")])
def test_a_label_in_the_wrong_encoding_is_no_other_class(label, garbled):
    for actual, keys in ([label, "x"], {}), (["x", "x"], {"positive": label}), (["x", "x"], {"missing": [label]}):
        with pytest.raises(pe.DataError, match="wrong encoding"):
            read(actual, [garbled, "x"], **keys)
    assert cells(read([label], [garbled], rename={garbled: label})) == {(label, label): 1}
    assert read([label], [garbled], classes=[label, garbled]).metrics["accuracy"].value == 0
    assert read([garbled], [garbled]).metrics["accuracy"].value == 1
