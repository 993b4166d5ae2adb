"""Model output that could be read in a way that flatters the model."""

import numpy as np
import polars as pl
import pytest

import pipeline_eval as pe
from pipeline_eval.errors import DataError

NAN = float("nan")
TAGS = {"actual": "a", "predicted": "p", "multilabel": True}


def test_a_column_belongs_to_the_longer_of_two_patterns():
    table = {"a": ["x", "y"], "p_x": [0.6, 0.4], "p_y": [0.4, 0.6], "p_new_x": [0.9, 0.9], "p_new_y": [0.1, 0.1]}
    result = pe.check(table, actual="a", scores="p_new_*", champion={"scores": "p_*"}, rules="accuracy >= champion")
    assert (result.checks[0].value, result.checks[0].reference) == (0.5, 1)
    with pytest.raises(DataError, match="Both"):
        pe.check({"g_x": [1, 0]}, actual="g_*", predicted="G_*", multilabel=True, rules="micro_f1 >= 0.9")


def test_rows_of_one_key_and_time_that_differ_only_in_their_scores_are_refused():
    table = {"id": [1, 1], "t": ["2026-03-01"] * 2, "a": ["x", "x"], "x": [0.99, 0.51], "y": [0.01, 0.49]}
    with pytest.raises(DataError, match="neither is the latest"):
        pe.check(table, actual="a", scores=["x", "y"], id="id", time="t", repeats="latest", rules="log_loss <= 0.1")


def test_a_baseline_without_a_cutoff_has_no_accuracy(folder):
    table, keys = {"a": [0, 0, 1, 1], "s": [10, 20, 70, 80]}, {"actual": "a", "score": "s"}
    pe.check(table, rules="roc_auc >= 0.9", json="first.json", **keys)
    result = pe.check(table, cutoff=75, baseline="first.json", rules="accuracy >= baseline", **keys)
    assert result.verdict == "inconclusive" and "had no cutoff" in result.checks[0].reason


@pytest.mark.parametrize("then", [{"multilabel": False}, {"rename": {"y": "x"}}])
def test_a_baseline_whose_labels_were_read_in_another_way_is_none(folder, then):
    table = {"a": ["x", "y"], "p": ["x", "y"]}
    pe.check(table, rules="rows >= 1", json="first.json", **TAGS | then)
    result = pe.check(table, baseline="first.json", rules="exact_match >= baseline", **TAGS)
    assert result.verdict == "inconclusive" and "counted with another" in result.checks[0].reason


def test_the_scores_of_rows_without_a_prediction_are_left_out_with_them():
    table = {"a": list("xyxy"), "p": [None, None, "x", "y"], "x": [0.9, 0.1, 0.2, 0.8], "y": [0.1, 0.9, 0.8, 0.2]}
    keys = {"actual": "a", "predicted": "p", "scores": ["x", "y"], "no_prediction": "exclude"}
    assert pe.check(table, rules="roc_auc(x) >= 0.5", **keys).checks[0].value == 0


def test_labels_outside_the_window_thin_out_no_average():
    table = {"t": ["2020-01-01", "2026-03-01", "2026-03-01"], "a": [["u", "v"], ["x"], ["y"]], "p": [[], ["x"], []]}
    result = pe.check(table, time="t", start="2026-03-01", rules=["hamming_loss <= 0.2", "macro_recall >= 0.1"], **TAGS)
    assert [check.value for check in result.checks] == [0.25, 0.5]


def test_empty_lines_and_repeated_headers_are_no_rows_without_labels(folder):
    (folder / "p.csv").write_text("a,p\nx,y\n,\n,\na,p\ny,\n")
    result = pe.check("p.csv", separator="|", rules="exact_match >= 1%", **TAGS)
    assert (result.rows.evaluated, result.classes, result.verdict) == (2, ("x", "y"), "fail")


@pytest.mark.parametrize("column", "ap")
@pytest.mark.parametrize("word", ["ERROR", "nan"])
def test_a_row_with_only_missing_labels_is_missing(column, word):
    table = {"a": [["x"], []], "p": [["x", "ERROR"], []]} | {column: [["x"], [word]]}
    result = pe.check(table, missing=["ERROR"], rules="exact_match >= 99%", **TAGS)
    assert (result.rows.evaluated, result.verdict) == (1, "inconclusive")


def test_stored_runs_that_spell_a_label_in_two_ways_do_not_add_up(folder):
    for at, label in enumerate("xX"):
        pe.check({"a": [[label]] * (at + 1), "p": [[label]] * (at + 1)}, rules="rows >= 1", json=f"{at}.json", **TAGS)
    with pytest.raises(DataError, match="letter case"):
        pe.check({"a": [], "p": []}, counts=["0.json", "1.json"], rules="recall(x) >= 99%", **TAGS)


def test_a_champion_whose_scores_have_other_names_is_refused():
    table = {"a": [1, 2], "p1": [0.9, 0.1], "p2": [0.1, 0.9], "c": [[0.9, 0.1], [0.1, 0.9]]}
    with pytest.raises(DataError, match="champion has no score for '2'"):
        pe.check(table, actual="a", scores="p*", champion={"scores": "c"}, rules="top_k_accuracy(1) >= champion")


@pytest.mark.parametrize(
    "rules",
    [
        ["accuracy >= 99%", {"rule": "abstain_rate <= 5% by a", "min_support": 2}],
        ["balanced_accuracy >= 0.99", "abstain_rate <= 50%"],
        ["abstain_rate <= champion"],
    ],
)
def test_abstaining_hides_behind_no_rule(rules):
    table = {"a": list("xxyyz"), "p": ["[x]", "[x]", "[y]", "[y]", "no idea"], "c": list("xxyyz")}
    keys = {"actual": "a", "predicted": "p", "champion": "c", "extract": r"\[(\w)\]"}
    assert pe.check(table, rules=rules, **keys).verdict == "inconclusive"


def test_a_budget_of_weights_is_not_rounded():
    table = {"a": [1, 1, 0, 0, 0, 0], "s": [6, 5, 4, 3, 2, 1], "w": [0.5] * 6}
    result = pe.check(table, actual="a", score="s", weight="w", rules="precision_at_top(50%) >= 90%")
    assert result.checks[0].value == pytest.approx(2 / 3)


def test_labels_in_another_file(folder):
    pl.DataFrame({"id": [1, 2], "p": ["x|y", "x"]}).write_csv("p.csv")
    pl.DataFrame({"id": [2, 1], "a": ["y", "x|y"]}).write_csv("t.csv")
    result = pe.check("p.csv", truth={"source": "t.csv", "key": "id"}, separator="|", rules="micro_f1 >= 0.5", **TAGS)
    assert result.checks[0].value == pytest.approx(2 / 3)


@pytest.mark.parametrize("count", [2, 3])
def test_lists_of_bits_have_a_place_for_each_class_even_if_those_are_numbers(count):
    bits = np.eye(count, dtype=int)
    table = {"a": bits.tolist(), "p": np.roll(bits, 1, axis=0).tolist()}
    assert pe.check(table, classes=list(range(count)), rules="exact_match >= 1%", **TAGS).checks[0].value == 0


@pytest.mark.parametrize(("one", "other"), [("[1. 0.]", "[0. 1.]"), ("[1, -1]", "[-1, 1]")])
def test_bits_are_never_read_as_labels(one, other):
    with pytest.raises(DataError, match="holds only 0 and 1"):
        pe.check({"a": [one, other], "p": [other, one]}, rules="exact_match >= 1%", **TAGS)


def test_a_label_that_a_map_leaves_out_has_no_area():
    table = {"a": [["x"], ["y"], ["x"]], "s": ['{"x": 0.9}', '{"x": 0.1, "y": 0.9}', '{"y": 0.2}']}
    assert pe.check(table, actual="a", scores="s", multilabel=True, rules="roc_auc(x) >= 0.9").verdict == "inconclusive"


@pytest.mark.parametrize(
    "scores", [[[0.1, NAN], [0.1, 0.9]], [[0.1, None], [0.1, 0.9]], [{"0": 0.1, "1": NAN}, {"0": 0.1, "1": 0.9}]]
)
def test_a_gap_among_the_scores_is_no_prediction(scores):
    result = pe.check(pl.DataFrame({"a": [0, 1], "s": scores}), actual="a", scores="s", rules="accuracy >= 99%")
    assert (result.verdict, result.rows.no_prediction) == ("inconclusive", 1)


@pytest.mark.parametrize("rule", ["fpr(x) <= 1%", "hamming_loss <= 60%"])
def test_made_up_labels_help_no_rule(rule):
    table = {"a": ["x", ""], "p": ["x", "I cannot help with that"]}
    assert pe.check(table, separator="|", rules=rule, **TAGS).verdict == "inconclusive"


@pytest.mark.parametrize("champion", ["c", {"score": "c"}])
def test_scores_of_classes_are_compared_only_with_such_scores(champion):
    with pytest.raises(pe.GateError, match="for both models"):
        pe.check("absent.csv", actual="a", scores="p*", champion=champion, rules="log_loss <= champion")
