"""What a caller can do with the objects of a result."""

import io
import json
import pickle

import pandas as pd
import pytest

import pipeline_eval as pe


@pytest.fixture(scope="module")
def result():
    data = {"y": [1, 0, 1, 0], "s": [0.9, 0.1, 0.8, 0.3], "g": list("aabb")}
    return pe.check(data, actual="y", score="s", rules=["recall(*) >= 0.5 by g", "recall_at_fpr(1%) >= 0.5"])


def test_checks_and_estimates_are_plain_values(result):
    checks = result.to_dict()["checks"]
    assert json.loads(json.dumps([check._asdict() for check in result.checks])) == checks
    assert list(pd.read_parquet(io.BytesIO(pd.DataFrame(result.checks).to_parquet()))) == list(checks[0])
    value, _low, _high, _tolerance, _reason = json.loads(json.dumps(result.metrics["accuracy"]))
    assert value == 1


def test_a_pickled_result_is_equal_and_is_laid_out_alike(result):
    copy = pickle.loads(pickle.dumps(result))
    assert copy == result and copy.to_html() == result.to_html()
    bins = result.counts.whole_bins()
    assert bins != bins._replace(table=bins.table + 1)
