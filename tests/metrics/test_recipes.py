"""The recipes of docs/architecture.md for a new metric: one declaration, which everything else picks up."""

import pickle

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit
from sklearn import metrics as sk

import pipeline_eval as pe
from pipeline_eval.metrics.catalog import METRICS
from tests.manual import PAGES


@pytest.fixture(autouse=True)
def declared(monkeypatch):
    """Runs the manual's two declarations among the names of the files that they go into."""
    from pipeline_eval.metrics import label_metrics, score_metrics

    section = PAGES["docs/architecture.md"].partition("## Adding a metric")[2].partition("\n## ")[0]
    blocks = [block.partition("```")[0] for block in section.split("```py\n")[1:]]
    for block, module in zip(blocks, (label_metrics, score_metrics), strict=True):
        metric = eval(block, vars(module))
        monkeypatch.setitem(METRICS, metric.name, metric)


@pytest.fixture(scope="module")
def data():
    random = np.random.default_rng(0)
    actual = random.integers(0, 2, 4000)
    scores = {name: expit(random.normal(2 * actual - 1, noise)) for name, noise in (("s", 1), ("c", 2))}
    return {"a": actual, "r": random.integers(0, 2, 4000), **scores}


def check(data, *rules, **keys):
    return pe.check(data, actual="a", score="s", champion={"score": "c"}, confidence="95%", rules=rules, **keys)


def test_a_metric_of_labels(data):
    result = check(data, "informedness >= 0.5", "informedness >= champion by r")
    known = sk.balanced_accuracy_score(data["a"], data["s"] >= 0.5, adjusted=True)
    first = result.checks[0]
    assert result.passed and first.value == pytest.approx(known)
    error = np.hypot(*(stats.sem(data["s"][data["a"] == label] >= 0.5) for label in (0, 1)))
    assert first.low == pytest.approx(known - 1.645 * error, abs=0.002)
    assert "Youden’s J is" in check(data, "informedness >= 0.9").to_html()


def test_a_metric_of_scores(data):
    result = check(data, "absolute_error <= 0.4", "absolute_error <= champion by r")
    errors, first = np.abs(data["a"] - data["s"]), result.checks[0]
    assert result.passed and first.value == pytest.approx(sk.mean_absolute_error(data["a"], data["s"]))
    assert first.high == pytest.approx(errors.mean() + 1.645 * stats.sem(errors), abs=0.0005)
    assert "Absolute error is" in check(data, "absolute_error <= 0.1").to_html()


def test_a_metric_of_scores_keeps_its_tolerance_in_a_stored_result(data, folder):
    check(data, "absolute_error <= 0.4", json="r.json")
    stored = check(None, "absolute_error <= 0.4", counts="r.json").metrics["absolute_error"]
    assert abs(stored.value - np.abs(data["a"] - data["s"]).mean()) <= stored.tolerance < 1e-3


def test_a_result_can_be_sent_to_another_process(data):
    result = check(data, "f0.5 >= 0.5 by r", "recall_at_fpr(5%) >= 10%")
    assert pickle.loads(pickle.dumps(result)).to_html() == result.to_html()
