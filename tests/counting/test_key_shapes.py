"""The quick proofs about keys: that none nearly matches another, and that none repeats."""

import random
from collections import defaultdict
from itertools import product
from uuid import UUID

import duckdb
import pytest

import pipeline_eval as pe
from pipeline_eval.counting.key_check import KeyCheck
from pipeline_eval.counting.key_shapes import shapes_of
from pipeline_eval.query.dialects import DUCKDB
from pipeline_eval.query.scan import render

draw = random.Random(1)
UUIDS = [str(UUID(int=draw.getrandbits(128))) for _ in range(30)]
CLEAN = {
    "numbers": [str(7 * at) for at in range(30)],
    "padded": [f"{at:08}" for at in range(30)],
    "prefixed": [f"ORD-{at}" for at in range(30)],
    "mixed prefix": [f"Order_{at}" for at in range(30)],
    "addresses": [f"user{at}@example.com" for at in range(30)],
    "uuids": UUIDS,
    "digests": [key.replace("-", "").upper() for key in UUIDS],
}


def check(keys, known):
    truth = {"source": {"frame": {"id": known, "a": ["x"] * len(known)}}, "key": "id"}
    rows = {"id": keys, "p": ["x", "y"] * (len(keys) // 2)}
    return pe.check(rows, truth=truth, actual="a", predicted="p", no_actual="y", rules="rows >= 1")


def test_keys_of_one_shape_never_match_loosely():
    short = ["".join(letters) for length in range(1, 6) for letters in product("01eE.,+-a", repeat=length)]
    long = [form for key in UUIDS for form in (key, key.replace("-", ""), "0000" + key.replace("-", ""), key.upper())]
    loose = render("loose_key", dialect=DUCKDB, text="LOWER(key)")
    query = f"SELECT LIST(key) FROM (SELECT DISTINCT UNNEST(STRING_SPLIT(?, '|')) AS key) GROUP BY {loose}"
    groups = [keys for (keys,) in duckdb.execute(query, ["|".join(short + long)]).fetchall() if len(keys) > 1]
    assert len(groups) > 1000
    for keys in groups:
        by_shape = defaultdict(set)
        for key in keys:
            for shape in shapes_of(key):
                by_shape[shape].add(key)
        assert all(len(alike) == 1 for alike in by_shape.values()), by_shape


@pytest.mark.parametrize("keys", CLEAN.values(), ids=CLEAN)
def test_clean_keys_are_spared_the_search(monkeypatch, keys):
    monkeypatch.setattr(KeyCheck, "_number", lambda _, template: pytest.fail(f"{template} was sent"))
    assert check(keys, keys[::2]).verdict == "pass"


@pytest.mark.parametrize("keys", CLEAN.values(), ids=CLEAN)
@pytest.mark.parametrize("in_truth", [False, True])
def test_one_near_key_in_the_last_row_is_found(keys, in_truth):
    last = keys[-1]
    near = last.swapcase() if last != last.swapcase() else "0" + last
    sides = ([*keys[:-1], last], [*keys[:10], near]) if in_truth else ([*keys[:-1], near], [*keys[:10], last])
    with pytest.raises(pe.DataError, match="match"):
        check(*sides)


@pytest.mark.parametrize("again", ["k-1", " k-1", "k-1\xa0", "\u2003k-1"])
def test_a_text_key_repeats_whatever_spaces_are_around_it(again):
    with pytest.raises(pe.DataError, match="not unique"):
        check(["k-1", "k-2"], ["k-1", "k-2", again])


@pytest.mark.parametrize("key", [["id", "shop"], ["shop", "id"]], ids=str)
def test_a_clean_column_of_a_key_does_not_hide_a_near_one(key):
    truth = {"source": {"frame": {"id": ["k1", "k2"], "shop": ["s", "s"], "a": ["x", "x"]}}, "key": key}
    rows = {"id": ["k1", "K2"], "shop": ["s", "s"], "p": ["x", "y"]}
    with pytest.raises(pe.DataError, match="misses one of the truth only by"):
        pe.check(rows, truth=truth, actual="a", predicted="p", no_actual="y", rules="rows >= 1")
