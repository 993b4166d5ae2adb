"""Saved confusion matrices."""

import numpy as np
import pandas as pd
import pytest

import pipeline_eval as pe

CELLS = {("spam", "spam"): 130, ("spam", "ham"): 40, ("ham", "spam"): 20, ("ham", "ham"): 810}
TEXT = ",spam,ham\nspam,130,40\nham,20,810\n"
ROWS = pd.DataFrame([pair for pair, count in CELLS.items() for _ in range(count)], columns=["actual", "predicted"])


def cells(source, **keys):
    matrix = pe.report(source, format="matrix", **keys).to_dict()["matrix"]
    return {(cell["actual"], cell["predicted"]): cell["count"] for cell in matrix}


@pytest.mark.parametrize(
    "text",
    [
        *(TEXT.replace(",", mark) for mark in ",;\t| "),
        f"Results,,\n\nactual{TEXT}\n",
        TEXT.replace("\n", ",\r\n"),
        ",ham,spam\nspam,40.0,130.0\nham,810.0,20.0\n",
        '"spam" "ham"\n"spam" 130 40\n"ham" 20 810\n',
        ",spam,ham,Sum\nspam,130,40,170\nham,20,810,830\n",
        ",spam,ham\nTotal,150,850\nspam,130,40\nham,20,810\n",
        pd.crosstab(ROWS.actual, ROWS.predicted).to_csv(),
        pd.crosstab(ROWS.actual, ROWS.predicted, margins=True).to_csv(),
        TEXT.encode("utf-16"),
    ],
)
def test_forms(save, text):
    assert cells(save(text)) == CELLS


def test_a_sheet(folder):
    pd.crosstab(ROWS.actual, ROWS.predicted, margins=True).to_excel("m.xlsx")
    assert cells("m.xlsx") == CELLS


def test_bare_counts_need_their_classes(folder):
    np.savetxt("m.txt", [[130, 40], [20, 810]])
    assert cells("m.txt", columns=["spam", "ham"]) == CELLS
    with pytest.raises(pe.DataError, match="name the classes in their order with `columns`"):
        cells("m.txt")
    with pytest.raises(pe.DataError, match="not a square of that size"):
        cells("m.txt", columns=["spam", "ham", "eggs"])


def test_the_matrices_of_a_folder_add_up(save):
    save(TEXT, "days/1.csv")
    save(",ham\nspam,5\nham,\n", "days/2.csv")
    assert cells("days") == CELLS | {("spam", "ham"): 45}


def test_a_class_may_be_named_all_or_equal_a_sum(save):
    assert sum(cells(save(",AML,ALL\nAML,5,5\nALL,5,5\n")).values()) == 20
    assert sum(cells(save(",x,y,z\nx,5,0,1\ny,0,5,2\nz,5,5,3\n")).values()) == 26


@pytest.mark.parametrize(
    ("text", "says"),
    [
        (pd.crosstab(ROWS.actual, ROWS.predicted, normalize="index").to_csv(), "which is no count"),
        (
            pd.crosstab(ROWS.actual, ROWS.predicted, margins=True, margins_name="Gesamt").to_csv(),
            "seems to hold totals",
        ),
        (pd.crosstab(ROWS.predicted, ROWS.actual).to_csv(), "Save it transposed"),
        (",spam,ham,support\nspam,130,40,170\nham,20,810,830\n", "'support' is the sum"),
        (f"{TEXT}All,150,851\n", "the row 'All' is not the sum"),
        (",x,y\nx,1.0,0.0\ny,0.0,1.0\n", "seems to hold shares"),
        *((TEXT.replace("40", cell), "which is no count") for cell in ("-40", "4%", "1.000", '"1,000"', "nan", "inf")),
        (TEXT.removesuffix(",810\n"), "the row 'ham' needs a count for each of 2 classes"),
        (f"{TEXT}spam,1,1\n", "two rows for 'spam'"),
        ("actual,predicted\nspam,ham\n", "'ham', which is no count"),
        (",spam,ham\n", "is no matrix"),
    ],
)
def test_what_is_no_matrix_of_counts(save, text, says):
    with pytest.raises(pe.DataError, match=says):
        cells(save(text))


@pytest.mark.parametrize("key", ["actual", "predicted", "count", "score", "weight", "champion"])
def test_a_matrix_has_no_other_columns(key):
    with pytest.raises(pe.GateError, match=f"`{key}` cannot go with it"):
        cells("absent.csv", **{key: "x"})


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("         Direction\nglm.pred a b\n  a 50 40\n  b 1 10\n", "down its rows"),
        (".pred_class,a,b\na,50,40\nb,1,10\n", "down its rows"),
        ("actual\n,a,b\na,50,40\nb,1,10\n", "down its rows"),
        ("actual,a,b\npredicted,,\na,50,40\nb,1,10\n", "down its rows"),
        (",a,b\na,1,0\nb,0,0\n", "shares"),
        (",a,b\na,99,1\nb,4,96\n", "percentages"),
    ],
)
def test_what_may_be_transposed_or_normalised(save, text, says):
    with pytest.raises(pe.DataError, match=says):
        cells(save(text))


def test_totals_show_a_hundred_rows_a_class_to_be_counts(save):
    assert cells(save('actual/predicted,"a;x",b\n"a;x",99,1\nb,4,96\nTotal,103,97\n'))["b", "a;x"] == 4


def test_init_reads_a_matrix(save, command):
    assert command("init", str(save(TEXT)), "--format", "matrix").code == 0
