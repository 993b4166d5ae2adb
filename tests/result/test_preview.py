"""`preview`: an early warning from rows whose labels have not come."""

import numpy as np
import pytest
from sklearn import metrics as sk
from sklearn.isotonic import IsotonicRegression

import pipeline_eval as pe

TIMES = {"time": "t", "matures_after": "30d", "as_of": "2026-04-01", "preview": "7d"}
OLD, NEW = "2026-03-01", "2026-03-31"


def log(seed=0, count=4000):
    """Half of the rows are new, and score lower in the south."""
    random = np.random.default_rng(seed)
    is_new, south = np.arange(count) >= count // 2, random.random(count) < 0.5
    score = np.round(random.beta(0.5, 0.5, count) ** np.where(is_new & south, 3, 1), 3)
    actual = np.where(is_new, np.nan, random.random(count) < score**2)
    return {"t": np.where(is_new, NEW, OLD), "a": actual, "s": score, "region": np.where(south, "south", "north")}


@pytest.mark.parametrize("window", [{}, {"window": "1d"}])
def test_the_estimate_is_that_of_isotonic_regression(window):
    rows = log()
    old, new = rows["s"][rows["t"] == OLD], rows["s"][rows["t"] == NEW]
    chance = IsotonicRegression(out_of_bounds="clip").fit(old, rows["a"][rows["t"] == OLD]).predict(new)
    actual, twice, weight = np.repeat([1, 0], len(new)), np.tile(new, 2), np.append(chance, 1 - chance)
    result = pe.report(rows, actual="a", score="s", **TIMES, **window)
    found = {name: estimate.value for name, estimate in result.preview.metrics.items()}
    assert found["roc_auc"] == pytest.approx(sk.roc_auc_score(actual, twice, sample_weight=weight))
    for name, metric in {"accuracy": sk.accuracy_score, "f1(1)": sk.f1_score, "recall(1)": sk.recall_score}.items():
        assert found[name] == pytest.approx(metric(actual, twice >= 0.5, sample_weight=weight))
    assert (result.preview.rows, result.rows.immature) == (2000, 0 if window else 2000)


def test_it_names_the_rules_that_would_break_and_leaves_the_verdict():
    rules = ["selection_rate >= 40% by region", "precision >= 50%", "rows >= 2000"]
    result = pe.check(log(), actual="a", score="s", rules=rules, **TIMES)
    assert (result.verdict, result.preview.rules) == ("pass", rules[:1])
    text = " ".join(result.preview.text)
    assert "region = south" in text and "1 rule cannot be estimated" in text and "cannot see a change" in text


def test_without_scores_it_shows_how_the_predicted_classes_moved():
    rows = {"t": [OLD] * 4 + [NEW] * 4, "a": [*"xxyy", *[None] * 4], "p": [*"xxyy", *"xxx", "ERROR"]}
    found = pe.check(rows, actual="a", predicted="p", rules="accuracy >= 90%", window="1d", **TIMES)
    assert [tuple(share) for share in found.preview.shares] == [("y", 0.5, 0), ("ERROR", 0, 0.25), ("x", 0.5, 0.75)]
    assert (found.verdict, found.classes, found.preview.metrics) == ("pass", ("x", "y"), {})


@pytest.mark.parametrize(("score", "count"), [("junk", "1"), ("inf", "1"), ("", "1"), ("0.2", "-5"), ("7", "1")])
def test_bad_new_rows_do_not_change_the_verdict(folder, score, count):
    lines = ["t,a,s,n", f"{OLD},1,0.9,9", f"{OLD},0,0.1,9", f"{NEW},,0.9,3", f"{NEW},odd,{score},{count}"]
    (folder / "p.csv").write_text("\n".join(lines))
    result = pe.check("p.csv", actual="a", score="s", count="n", rules="fnr <= 5%", window="1d", json="r.json", **TIMES)
    assert result.exit_code == 0
    assert result.preview.metrics["recall(1)"].value == 1


def test_it_says_so_when_there_are_no_new_rows():
    result = pe.report({"t": [OLD], "a": [1], "p": [1]}, actual="a", predicted="p", **TIMES)
    assert (result.preview.rows, result.preview.text[0][:21]) == (0, "There are no new rows")


def test_it_needs_rows_that_are_too_new_to_judge():
    with pytest.raises(pe.GateError, match="Say which those are with `matures_after`"):
        pe.Gate(actual="a", predicted="p", time="t", preview="7d")


def test_it_says_what_it_could_not_read_or_count(folder):
    (folder / "p.csv").write_text(f"t,a,s\n{OLD},1,0.9\n{OLD},0,0.1\n{NEW},,90\n" + f"{NEW},,ERR\n" * 5)
    found = pe.report("p.csv", actual="a", score="s", **TIMES).preview
    assert found.rows == 6 and "in 5 new rows" in found.text[0] and "outside 0..1" in found.text[1]
    rows = {"t": [OLD] + [NEW] * 25_000, "a": ["x"] + [None] * 25_000, "p": ["x", *map(str, range(25_000))]}
    result = pe.check(rows, actual="a", predicted="p", rules="accuracy >= 90%", window="1d", **TIMES)
    assert result.verdict == "pass" and "could not be counted" in result.preview.text[0]
