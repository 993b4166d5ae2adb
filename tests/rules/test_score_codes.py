"""A number that stands for no score, such as -1, is no score."""

import numpy as np
import pytest

import pipeline_eval as pe

SCORES = [0.9, 0.8, 0.7, 0.3, 0.2, 0.1]
LABELS = [1, 1, 1, 0, 0, 0]


def with_code(code, scale=1):
    """The model has no score for 4 of the 7 negative rows or, if the code is high, of the 7 positive ones."""
    return {"a": LABELS + [int(code > 0)] * 4, "s": [score * scale for score in SCORES] + [code] * 4}


@pytest.mark.parametrize("code", [-1, -9.99, 2, 9999])
@pytest.mark.parametrize("keys", [{"cutoff": 0.5, "rules": "accuracy >= 99%"}, {"rules": "roc_auc >= 0.99"}])
def test_a_code_among_probabilities_is_a_doubt_until_it_is_listed(code, keys):
    gate = pe.Gate(actual="a", score="s", **keys)
    result = gate.check(with_code(code))
    assert result.verdict == "inconclusive" and f"include {code}" in result.reason and "missing_scores" in result.reason
    listed = gate.check(with_code(code), missing_scores=[code])
    assert (listed.verdict, listed.rows.evaluated, listed.rows.no_prediction) == ("inconclusive", 6, 4)
    assert gate.check(with_code(code), missing_scores=[code], no_prediction="exclude").passed
    assert gate.check(with_code(code), missing_scores="none").passed


@pytest.mark.parametrize(("code", "scale", "shift"), [(-1, 100, 0), (9999, 100, 0), (-999, 10, -5), (-32768, 10, -5)])
def test_a_code_is_seen_on_other_scales(code, scale, shift):
    rows = with_code(code, scale)
    rows["s"][:6] = [score + shift for score in rows["s"][:6]]
    assert "missing_scores" in pe.check(rows, actual="a", score="s", rules="roc_auc >= 0.99").reason


@pytest.mark.parametrize("rows", [12, 2_000])
def test_honest_scores_need_no_key(rows):
    draw = np.random.default_rng(rows)
    logits = draw.normal(0, 3, rows)
    shapes = [logits, logits.round(), logits.round(1), np.tanh(logits), logits.clip(-1, 3), draw.poisson(4, rows)]
    shapes += [np.sign(logits), draw.integers(0, 101, rows), draw.integers(300, 1000, rows), np.exp(logits).round(2)]
    for scores in shapes:
        data = {"a": np.arange(rows) % 2, "s": scores}
        assert pe.check(data, actual="a", score="s", rules="roc_auc >= 0.01").passed


def test_a_score_that_no_rule_reads_is_no_doubt():
    rows = with_code(-1) | {"p": with_code(-1)["a"]}
    assert pe.check(rows, actual="a", predicted="p", score="s", rules="fpr <= 1%").passed


def test_a_code_makes_no_champion_or_baseline_easy_to_beat(folder):
    rows = {"a": [*LABELS, 1], "s": [*SCORES, 0.6], "old": [*SCORES, -1]}
    result = pe.check(rows, actual="a", score="s", champion={"score": "old"}, rules="roc_auc >= champion")
    assert result.verdict == "inconclusive" and "'old'" in result.reason
    pe.report(rows, actual="a", score="old", json="old.json")
    result = pe.check(rows, actual="a", score="s", baseline="old.json", rules="roc_auc >= baseline")
    assert result.verdict == "inconclusive" and "missing_scores" in result.checks[0].reason


BY_CLASS = {"p_cat": [0.9, 0.2, -1.0], "p_dog": [0.1, 0.8, -1.0]}
ONE_LABEL = {"actual": "a", "rules": "accuracy >= 99%"}
LABEL_SETS = {"actual": "y_*", "multilabel": True, "cutoff": 0.4, "rules": "fpr(dog) <= 1%"}


@pytest.mark.parametrize("keys", [ONE_LABEL, LABEL_SETS])
def test_a_code_among_the_scores_of_classes_predicts_nothing(keys):
    rows = BY_CLASS | {"a": ["cat", "dog", "cat"], "y_cat": [1, 0, 0], "y_dog": [0, 1, 0]}
    gate = pe.Gate(scores="p_*", **keys)
    with pytest.raises(pe.DataError, match="missing_scores"):
        gate.check(rows)
    listed = gate.check(rows, missing_scores=-1)
    assert (listed.verdict, listed.rows.no_prediction) == ("inconclusive", 1)
    assert gate.check(rows | {"p_cat": [2.5, -0.3, -1.0]}).rows.evaluated == 3  # These are logits.


def test_a_code_for_one_class_is_seen_by_a_rule_on_its_scores():
    rows = {"a": ["cat", "dog", "dog"], "p_cat": [0.9, 0.2, -1.0], "p_dog": [0.1, 0.8, 0.7]}
    assert "missing_scores" in pe.check(rows, actual="a", scores="p_*", rules="roc_auc(cat) >= 0.9").reason


def test_flags_list_codes(command, folder):
    (folder / "p.csv").write_text("a,s\n1,0.9\n0,0.1\n0,-1\n")
    gate = ["check", "p.csv", "--actual", "a", "--score", "s", "--cutoff", "0.5", "--rule", "rows >= 3"]
    exits = [command(*gate, *flags).code for flags in ([], ["--missing-scores", "-1,-9"], ["--missing-scores", "none"])]
    assert exits == [3, 1, 0]


EVEN = np.linspace(0.01, 0.99, 60)


@pytest.mark.parametrize(
    ("scores", "codes"),
    [
        (EVEN, [-4, -3, -2, -1]),
        (EVEN * 100, [-4, -3, -2, -1]),
        (EVEN * 10 - 5, [-1e9]),
        (EVEN * 10 - 5, [-100]),
        (EVEN * 10 - 5, [float(np.finfo("float32").min)]),
        ((EVEN * 100).round(), [255]),
        ((300 + EVEN * 550).round(), [0]),
        ((1 + EVEN * 4).round(), [-1]),
        ((EVEN * 5).round(), [-9]),
    ],
)
def test_a_number_that_repeats_off_the_scale_is_a_doubt(scores, codes):
    def check(scores):
        return pe.check({"a": np.arange(len(scores)) % 2, "s": scores}, actual="a", score="s", rules="roc_auc >= 0.01")

    assert check(scores).passed
    result = check(np.append(scores, codes * 2))
    assert result.verdict == "inconclusive"
    assert f"include {' and '.join(f'{code:.17g}' for code in codes)}, which" in result.reason


@pytest.mark.parametrize("code", [np.finfo("float32").min, np.float64(np.finfo("float32").min), np.float64(2**63)])
def test_the_number_in_the_reason_settles_the_doubt(code):
    scores = np.append(EVEN * 10 - 5, [code] * 2).astype(code.dtype)
    gate = pe.Gate({"a": np.arange(62) % 2, "s": scores}, actual="a", score="s", rules="roc_auc >= 0.01")
    shown = gate.check().reason.partition("include ")[2].partition(",")[0]
    result = gate.check(missing_scores=[float(shown)], no_prediction="exclude")
    assert (result.verdict, result.rows.evaluated) == ("pass", 60)
