"""Stored runs must cover a window that has only one end."""

import pytest

import pipeline_eval as pe

ROWS = {"day": [f"2026-03-0{day}" for day in (1, 2, 3, 4)], "a": [1] * 4, "p": [1, 0, 1, 1]}
KEYS = {"actual": "a", "predicted": "p", "time": "day", "rules": "accuracy >= 90%"}


@pytest.mark.parametrize(
    ("days", "window", "verdict"),
    [
        ([3, 4], {"start": "2026-03-02"}, "inconclusive"),
        ([1], {"end": "2026-03-03"}, "inconclusive"),
        ([1, 3], {"start": "2026-03-01"}, "inconclusive"),
        ([1, 3], {"end": "2026-03-04"}, "inconclusive"),
        ([3, 4], {"start": "2026-03-03"}, "pass"),
        ([1], {"end": "2026-03-02"}, "pass"),
    ],
)
def test_a_day_that_is_left_out_is_a_doubt(folder, days, window, verdict):
    for day in days:
        pe.check(ROWS, **KEYS, start=f"2026-03-0{day}", end=f"2026-03-0{day + 1}", json=f"{day}.json")
    assert pe.check(ROWS, **KEYS, **window, counts=[f"{day}.json" for day in days]).verdict == verdict
