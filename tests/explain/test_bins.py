"""bins() wherever a slice may stand."""

import numpy as np
import pytest

import pipeline_eval as pe
from pipeline_eval.counts.slices import parse_slice

ROWS = {"a": [1] * 6, "p": [1, 1, 1, 0, 0, 1], "price, net": [-5, 4.99, 5, 100, 250, float("nan")], "r": list("xxxxyy")}
KEYS = {"actual": "a", "predicted": "p"}
BINS = 'bins("price, net", -1, 5, 100)'


def values(result):
    return [(*check.slice.values(), check.status) for check in result.checks]


def test_ranges_are_in_order_and_stored_runs_add_up(tmp_path):
    keys = KEYS | {"rules": f"fnr <= 5% by {BINS}, r"}
    expected = [("under -1", "x", "pass"), ("-1 to 5", "x", "pass"), ("5 to 100", "x", "pass")]
    expected += [("100 and over", "x", "fail"), ("100 and over", "y", "fail"), (None, "y", "pass")]
    assert values(pe.check(ROWS, **keys, json=tmp_path / "r.json")) == expected
    respelled = KEYS | {"rules": "fnr <= 5% by BINS('Price, net',-1.0,5,1e2), r"}
    assert values(pe.check(counts=tmp_path / "r.json", **respelled)) == expected
    with pytest.raises(pe.DataError, match="Not every stored run counted"):
        pe.check(counts=tmp_path / "r.json", **KEYS, rules='fnr <= 5% by bins("price, net", 6), r')


def test_waivers_and_required_slices():
    waiver = {"until": "2999-01-01", "owner": "ml", "reason": "known", "slice": {BINS: "100 and over"}}
    rules = [{"rule": f"fnr <= 5% by {BINS}", "waive": waiver}]
    assert pe.check(ROWS, **KEYS, rules=rules, required_slices={BINS: "5 to 100"}).verdict == "pass"
    result = pe.check(ROWS, **KEYS, rules=rules, required_slices={'bins("price, net", 1000)': "1000 and over"})
    assert result.verdict == "inconclusive" and "1000 and over" in result.checks[-1].reason


def test_a_32_bit_number_is_where_it_prints():
    rows = {"a": [1, 1], "p": [1, 0], "x": np.array([0.6, 0.7], np.float32)}
    assert values(pe.check(rows, **KEYS, rules="fn == 0 by bins(x, 0.7)")) == [
        ("under 0.7", "pass"),
        ("0.7 and over", "fail"),
    ]


def test_text_that_is_no_number_is_an_error():
    with pytest.raises(pe.DataError, match="cannot be read as a number"):
        pe.check(ROWS, **KEYS, rules="fn == 0 by bins(r, 1)")


@pytest.mark.parametrize(
    "text", ["bins(x)", "bins(x", "bins(x, 5, 5)", "bins(x, 1,000)", "bins(x, a)", "bins(x, 1e999)"]
)
def test_mistakes(text):
    with pytest.raises(pe.GateError, match="The slice"):
        parse_slice(text)


def test_a_rule_on_rows_expects_every_range():
    result = pe.check(ROWS, **KEYS, rules='rows >= 1 by bins("price, net", 1000)')
    assert ("1000 and over", "fail") in values(result)


@pytest.mark.parametrize("by", ["bins(x, 5)", "r, bins(x, 5)", "bins(x, 5), bins(x, 9)"])
def test_a_column_without_any_number_does_not_pass(by, tmp_path):
    rows = {"a": [1, 0], "p": [1, 0], "r": ["x", "y"], "x": [float("nan")] * 2}
    result = pe.check(rows, **KEYS, rules=f"accuracy >= 95% by {by}", html=tmp_path / "r.html")
    assert result.exit_code == 3 and any("no row has a number" in check.reason for check in result.checks)
