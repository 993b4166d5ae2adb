"""Two files that `truth.key: line` pairs by position."""

import numpy as np
import pandas as pd
import pytest


def truth(source):
    return {"truth": {"source": source, "key": "line"}}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.txt", "a\nx\nx\ny\n"),
        ("t.txt", "a\r\nx\nx\r\ny\n\n\n"),
        ("t.csv", "Labels\n\nn,a\n1,x\nn,a\n2,x\n3,y\n,\n"),
        ("t.jsonl", '{"a": "x"}\n{"a": "x"}\n{"a": "y"}\n'),
        ("t.json", '{"a": {"7": "x", "10": "x", "2": "y"}}'),
    ],
)
def test_rows_pair_by_position(save, cells, name, text):
    assert cells(save("p\nx\ny\ny\n"), **truth(save(text, name))) == {("x", "x"): 1, ("x", "y"): 1, ("y", "y"): 1}


def test_an_empty_line_keeps_its_place(save, cells):
    gold = truth({"path": save("1\n0\n1\n\n0\n", "t.txt"), "columns": "a"})
    found = cells(save("\n0\n1\n1\n0\n"), columns="p", no_actual="exclude", no_prediction="exclude", **gold)
    assert found == {("0", "0"): 2, ("1", "1"): 1}


def test_a_filter_shifts_nothing(save, cells):
    source, gold = save("p,n\n1,1\n0,2\n1,3\n"), truth(save("a\n1\n0\n1\n", "t.csv"))
    assert cells(source, where="n > 1", **gold) == {("0", "0"): 1, ("1", "1"): 1}
    assert cells(source, where="line <> 2", **gold) == {("1", "1"): 2}


def test_large_files_keep_their_order(folder, cells):
    labels = np.random.default_rng(0).integers(2, size=400_000)
    pd.DataFrame({"p": labels}).to_parquet("p.parquet", row_group_size=10_000)
    pd.DataFrame({"a": labels}).to_csv("t.csv")
    assert cells("p.parquet", **truth("t.csv")) == {("0", "0"): (labels == 0).sum(), ("1", "1"): labels.sum()}


def test_a_column_of_that_name_is_the_key(save, cells):
    gold = truth(save("line,a\n9,0\n8,1\n7,1\n", "t.csv"))
    assert cells(save("line,p\n8,1\n9,0\n"), **gold) == {("0", "0"): 1, ("1", "1"): 1}


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("a\n1\n", "p.csv has 2 and t.csv has 1"),
        ("a\n1\n0\n1\n", "p.csv has 2 and t.csv has 3"),
        ("a\n1\n\n0\n", "p.csv has 2 and t.csv has 3"),
        ("line,a\n0,1\n1,0\n", "t.csv has a column 'line', and p.csv has none"),
    ],
)
def test_files_that_do_not_pair(save, refusal, text, says):
    assert says in refusal(save("p\n1\n0\n"), **truth(save(text, "t.csv")))


def test_several_files_have_no_order(save, refusal):
    save("p\n1\n", "parts/2.csv")
    save("p\n0\n", "parts/10.csv")
    assert "is several, whose order is not known" in refusal("parts", **truth(save("a\n1\n0\n", "t.csv")))
