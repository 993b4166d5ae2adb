"""The search, bins() and the wrong rows on every engine, against sums that NumPy makes of the same rows."""

import csv
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

import pipeline_eval as pe
from pipeline_eval.result.causes import Between, OneOf
from tests.engines.loading import ENGINES, on

pytestmark = on(*ENGINES)
KEYS = {"actual": "a", "predicted": "p", "positive": "fraud"}


def labels(actual, wrong):
    return {"a": np.where(actual, "fraud", "ok").tolist(), "p": np.where(actual ^ wrong, "fraud", "ok").tolist()}


def test_a_category_with_a_range_and_then_a_gap_in_time(load):
    draw, n = np.random.default_rng(5), 900
    device, amount = draw.choice(["it's é", "IT'S É", "web"], n), draw.uniform(0, 200, n).round(2)
    hours, gift, actual = draw.integers(0, 96, n), draw.random(n) < 0.5, draw.random(n) < 0.9
    first = (device == "it's é") & (amount >= 100)
    second = (hours >= 72) & gift & ~first
    wrong = draw.random(n) < np.select([first, second], [1, 0.8], 0.01)
    times = [datetime(2026, 3, 1, 0, 30, tzinfo=UTC) + timedelta(hours=int(hour)) for hour in hours]
    columns = {"device": device.tolist(), "amount": amount, "seen": times, "coupon": [None if g else 0.5 for g in gift]}
    columns |= {"ref": [f"r{at}" for at in range(n)], "flagged": actual ^ wrong, "w": np.where(wrong, 2.0, 1.0)}
    result = pe.check(load(labels(actual, wrong) | columns), **KEYS, weight="w", explain="all", rules="fnr <= 5%")
    assert (result.notes, set(result.search.left_out)) == ([], {"ref", "flagged"})
    one, two = result.segments
    assert one.where == [OneOf("device", ["it's é"]), Between("amount", 100, None)]
    assert (two.where[0], two.where[1].low[:10], two.where[1].high) == (OneOf("coupon", [None]), "2026-03-04", None)
    for segment, inside in ((one, first & actual), (two, second & actual)):
        assert (segment.rows, segment.errors) == (inside.sum(), wrong[inside].sum())
        assert segment.value == pytest.approx(np.average(wrong[inside], weights=columns["w"][inside]))


def test_bins_and_the_wrong_rows_of_a_broken_slice(load, tmp_path):
    amount = [5.0, 29.99, 30.0, 100.0, 250.0, None, 7.0]
    rows = labels(np.ones(7, bool), np.array([1, 0, 0, 1, 1, 0, 0], bool)) | {"amount": amount, "k": list(range(7))}
    keys = {"rules": "fnr <= 50% by bins(amount, 30, 100)", "errors": tmp_path / "out" / "wrong.csv", "id": "k"}
    result = pe.check(load(rows), **KEYS, **keys)
    found = [(*check.slice.values(), check.value) for check in result.checks]
    assert found == [("under 30", 1 / 3), ("30 to 100", 0), ("100 and over", 1), (None, 0)]
    with keys["errors"].open() as file:
        assert [(row["k"], row["predicted_class"]) for row in csv.DictReader(file)] == [(k, "ok") for k in "340"]
