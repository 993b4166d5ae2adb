"""Stored scores: small, without single rows, and still bounding every metric."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.metrics import log_loss, roc_auc_score

import pipeline_eval as pe
from pipeline_eval.counts.stored import dump_counts, load_counts

KEYS = {"actual": "a", "score": "s", "cutoff": 0.5}


def drawn(rows):
    draw = np.random.default_rng(0)
    actual = draw.integers(0, 2, rows)
    scores = {name: expit(draw.normal(3 * actual - 2, 2)) for name in ("s", "old")}
    return {"a": actual, **scores, "r": draw.integers(0, 8, rows), "w": draw.random(rows)}


@pytest.mark.parametrize(
    "keys",
    [
        {"rules": ["roc_auc >= 0.5"]},
        {"rules": ["fnr <= 90% by r", "roc_auc >= 0.5"], "weight": "w"},
        {"rules": ["roc_auc >= champion - 0.1 by r"], "champion": {"score": "old"}, "confidence": "95%"},
    ],
    ids=["plain", "weights", "champion"],
)
def test_a_result_is_small_while_its_verdict_is_exact(folder, keys):
    data = drawn(96_000)
    true = roc_auc_score(data["a"], data["s"], sample_weight=data.get(keys.get("weight")))
    live = pe.check(data, **KEYS, **keys, json="r.json").metrics["roc_auc"]
    assert (live.value, live.tolerance) == (pytest.approx(true, abs=1e-12), None)
    text = Path("r.json").read_text()
    assert len(text) < 1_500_000
    assert not set(re.findall(r"0\.\d{9,}", text)) & set(map(repr, data["s"].tolist()))
    again = pe.check(**KEYS, **keys, counts="r.json")
    assert again.passed and abs(again.metrics["roc_auc"].value - true) <= again.metrics["roc_auc"].tolerance < 1e-3


@pytest.mark.parametrize(
    "change",
    [lambda s: np.round(s * 7) / 7, lambda s: s.round(3), lambda s: s.round(1).astype("float32")],
    ids=["tree", "rounded", "32-bit"],
)
def test_ties_are_kept(folder, change):
    data = drawn(2000)
    data["s"] = change(data["s"])
    pe.report(data, **KEYS, json="r.json")
    again = pe.report(**KEYS, counts="r.json").metrics["roc_auc"]
    assert (again.value, again.tolerance) == (pytest.approx(roc_auc_score(data["a"], data["s"])), None)


@pytest.mark.parametrize(
    "change", [lambda s: 0.5 + (s - 0.5) / 1e5, lambda s: s**8, lambda s: 1 - s / 1e6, lambda s: 300 + 550 * s]
)
def test_the_grid_follows_the_scores(folder, change):
    data = drawn(5000)
    data["s"] = change(data["s"])
    pe.report(data, **KEYS, json="r.json")
    assert pe.report(**KEYS, counts="r.json").metrics["roc_auc"].tolerance < 1e-3


def test_a_single_score_is_in_no_output(folder):
    data = {"a": [1, 0, 1], "s": [0.8137265491, 0.1274839265, 0.6619283746]}
    result = pe.check(data, **KEYS, rules="fnr <= 5%", json="r.json")
    assert not re.search("81372|12748|66192", Path("r.json").read_text() + result.to_html() + str(result))
    again = pe.check(**KEYS, rules="fnr <= 5%", counts="r.json")
    loss = again.metrics["log_loss"]
    assert again.cutoff.passing and abs(loss.value - log_loss(data["a"], data["s"])) <= loss.tolerance < 1e-4


@given(st.lists(st.one_of(st.floats(0, 1), st.floats(-1e30, 1e30), st.floats(-1.7e308, 1.7e308)), min_size=1))
def test_every_score_lies_in_its_stored_bin(scores):
    counts = pe.report({"a": [1] * len(scores), "s": scores}, **KEYS).counts
    for _ in range(2):  # A sum is stored again.
        counts = load_counts(json.loads(json.dumps(dump_counts(counts), allow_nan=False)))
        bins = counts.whole_bins()
        assert bins.tally.rows.sum() == len(scores)
        assert all(((bins.low() <= score) & (score <= bins.high())).any() for score in scores)
        if min(scores) >= 0 and max(scores) <= 1:
            assert bins.low().min() >= 0 and bins.high().max() <= 1
