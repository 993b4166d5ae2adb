"""Files without a header, and files with spaces between their fields."""

import pandas as pd
import pytest

ROWS = [("cat", "dog"), ("cat", "cat"), ("cat", "dog"), ("dog", "dog")]
CELLS = {("cat", "dog"): 2, ("cat", "cat"): 1, ("dog", "dog"): 1}
TEXT = "".join(f"{a},{p}\n" for a, p in ROWS)


@pytest.mark.parametrize(
    "text",
    [
        *(TEXT.replace(",", mark) for mark in (",", ";", "\t", "|", " ", "   ", ", ")),
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", ",\n"),
        TEXT.replace("\n", "\r\n", 1),
        TEXT.replace("cat", '"cat"'),
        f"\ufeff{TEXT}",
        f"\n\n{TEXT}\n",
        f"a,p\n{TEXT}",
        f"\nA, P\n{TEXT}",
        TEXT.encode("utf-16"),
    ],
)
def test_each_row_counts_once(save, cells, text):
    assert cells(save(text), columns=["a", "p"]) == CELLS


def test_each_part_keeps_its_first_row(save, cells):
    for name, text in {"1": TEXT, "2": TEXT, "3": f"a,p\n{TEXT}", "4": "cat,dog"}.items():
        save(text, f"parts/{name}.csv")
    assert cells("parts", columns=["a", "p"]) == {("cat", "dog"): 7, ("cat", "cat"): 3, ("dog", "dog"): 3}


def test_a_sheet(folder, cells):
    pd.DataFrame(ROWS).to_excel("p.xlsx", header=False, index=False)
    assert cells("p.xlsx", columns=["a", "p"]) == CELLS


def test_a_comma_after_semicolons_is_a_decimal_mark(save, cells):
    assert cells(save("0,75;1\n0,25;1\n"), columns=["s", "a"], score="s") == {("1", "1"): 1, ("1", "0"): 1}


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("1,cat,dog\n2,cat,cat\n", "`columns` names 2, but the first row of p.csv has 3"),
        ("cat\ndog\n", "`columns` names 2, but the first row of p.csv has 1"),
        (f"{TEXT}cat,dog,dog\n", "line 5: the row has 3 fields, but `columns` names 2"),
        (f"label,guess\n{TEXT}", "a header of its own"),
        (f"p,a\n{TEXT}", "a header of its own"),
        ("label,guess\n1,0\n", "a header of its own"),
        ("a,a\na,p\np,p\n", "are also values"),
        ("a,p\na,a\np,p\n", "are also values"),
    ],
)
def test_names_that_do_not_fit(save, refusal, text, says):
    assert says in refusal(save(text), columns=["a", "p"])


def test_columns_are_for_text_and_sheets(save, refusal):
    assert "names its own columns" in refusal(save('{"a": 1, "p": 1}', "p.jsonl"), columns=["p", "a"])
    assert "are for files" in refusal({"a": [1], "p": [1]}, columns=["p", "a"])
    assert "one name twice" in refusal(save(TEXT), columns=["a", "p", "A"])


def test_a_missing_header_offers_columns(save, refusal):
    assert "`columns`" in refusal(save(TEXT))


@pytest.mark.parametrize(
    "text",
    [
        '"a" "p"\n"1" "cat" "dog"\n"2" "cat" "cat"\n"3" "cat" "dog"\n"4" "dog" "dog"\n',
        '"a" "p"\n"cat" "dog"\n"cat" "cat"\n"cat" "dog"\n"dog" "dog"\n',
        "a p\r\n1 cat dog\r\n2 cat cat\r\n3 cat dog\r\n4 dog dog\r\n",
        '"" "a" "p"\n"1" "cat" "dog"\n"2" "cat" "cat"\n"3" "cat" "dog"\n"4" "dog" "dog"\n',
        "    a   p\n1 cat dog\n2 cat cat\n3 cat dog\n4 dog dog\n",
        '"t" "a" "p"\n"1" "a, b; c" "cat" "dog"\n"2" "15\\" tall" "cat" "cat"\n'
        '"3" "" "cat" "dog"\n"4" NA "dog" "dog"\n',
    ],
)
def test_as_r_writes_a_table(save, cells, text):
    assert cells(save(text, "p.txt")) == CELLS


@pytest.mark.parametrize(
    "text", ["a p\ncat dog\nbig cat dog\n", "a p\nbig cat dog\nbig cat cat\n", "a p\n1 x y\n2 x\n"]
)
def test_a_space_within_a_value_shifts_nothing(save, refusal, text):
    assert "the row has" in refusal(save(text))
