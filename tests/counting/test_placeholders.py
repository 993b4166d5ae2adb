"""Under `repeats`, a value that stands for no key merges no cases, and real keys need no setting."""

from datetime import datetime, timedelta

import numpy as np
import pytest

import pipeline_eval as pe


def check(ids, labels=None, **keys):
    times = [datetime(2026, 3, 1) + timedelta(seconds=at) for at in range(len(ids))]
    rows = {"id": ids, "a": labels or [1] * len(ids), "p": [1] * len(ids), "t": times}
    return pe.check(rows, actual="a", predicted="p", id="id", time="t", repeats="latest", rules="rows >= 1", **keys)


@pytest.mark.parametrize(
    ("shared", "labels"),
    [
        ([999999] * 3, None),
        ([-5] * 3, None),
        ([12345] * 5, None),
        ([12345] * 40 + [54321] * 30, None),
        ([12345] * 3, [1, 0, 1]),
        ([0] * 2, [0, 1]),
        (["ORD-0000"] * 3, None),
    ],
)
def test_a_key_that_stands_out_is_refused_until_the_gate_says_what_it_is(shared, labels):
    ids = shared + [type(shared[0])(number) for number in range(1, 21)]
    labels = labels and labels + [1] * 20
    with pytest.raises(pe.DataError, match="missing_ids"):
        check(ids, labels)
    assert check(ids, labels, missing_ids=sorted(set(shared))).rows.evaluated == len(ids)
    assert check(ids, labels, missing_ids="none").rows.evaluated == 20 + len(set(shared))


def test_real_keys_need_no_setting():
    draw = np.random.default_rng(1)
    rescored = np.repeat(np.arange(1, 2000), draw.geometric(0.4, 1999)).tolist()
    for ids in ([0, *rescored], list(range(50)) * 30, ["ann", "bo", "cy"] * 4, [0, 0, 1, 2]):
        assert check(ids).rows.evaluated == len(set(ids))


def test_a_placeholder_joins_no_label():
    rows = {"id": [0, 0, 0, 1, 2], "p": [0, 0, 1, 1, 1], "t": [f"2026-03-0{day}" for day in range(1, 6)]}
    truth = {"source": {"id": [0, 1, 2], "a": [1, 1, 1]}, "key": "id"}
    gate = pe.Gate(rows, truth=truth, actual="a", predicted="p", time="t", repeats="latest", rules="fn(1) == 0")
    with pytest.raises(pe.DataError, match="missing_ids"):
        gate.check()
    assert gate.check(missing_ids=0).rows.no_actual == 3


def test_a_case_that_was_tried_again_is_no_placeholder():
    ids = list(range(1000, 4000))
    assert [check(ids + [1500] * tries).rows.evaluated for tries in (4, 19)] == [3000, 3000]
    for more, labels in (([1500] * 20, None), ([1500] * 4, [1] * 3000 + [0] * 4)):
        with pytest.raises(pe.DataError, match="missing_ids"):
            check(ids + more, labels)
