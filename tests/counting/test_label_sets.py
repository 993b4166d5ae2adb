"""Labels as columns of 0 and 1."""

from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import f1_score

import pipeline_eval as pe
from pipeline_eval.counting import views

KEYS = {"multilabel": True, "actual": "a_*", "predicted": "p_*"}


@pytest.mark.parametrize("odd", [2, -1, 0.5, Decimal("0.5")])
def test_any_other_number_is_refused_with_its_column(odd, tmp_path):
    table = pa.table({"a_x": [1, 0], "a_y": [0, 1], "p_x": [1, 0], "p_y": [type(odd)(0), odd]})
    pq.write_table(table, path := tmp_path / "rows.parquet")
    with pytest.raises(pe.DataError, match=f"'p_y' holds '?{odd}"):
        pe.check(path, **KEYS, rules="macro_f1 >= 0.1")


@pytest.mark.parametrize("most_sums", [0, 100])
def test_sums_and_rows_give_the_same_figures_in_each_slice(monkeypatch, most_sums):
    monkeypatch.setattr(views, "_MOST_SUMS", most_sums)
    random = np.random.default_rng(2)
    actual, predicted, region = *random.integers(2, size=(2, 90, 4)), random.integers(3, size=90)
    rows = {
        f"{side}_{at}": flags[:, at].tolist() for side, flags in (("a", actual), ("p", predicted)) for at in range(4)
    }
    rows["a_0"][0] = None
    result = pe.check(rows | {"r": region}, **KEYS, no_actual="exclude", rules="macro_f1 >= 0.1 by r")
    slices = {str(at): (region == at) & (np.arange(90) > 0) for at in range(3)}
    wanted = {at: f1_score(actual[chosen], predicted[chosen], average="macro") for at, chosen in slices.items()}
    assert {check.slice["r"]: check.value for check in result.checks} == pytest.approx(wanted)


def flag_columns(**sides):
    """For each side, a column for each of the labels w, x, y and z."""
    return {f"{side}_{label}": flags[:, at] for side, flags in sides.items() for at, label in enumerate("wxyz")}


@pytest.mark.parametrize("key", ["count", "weight"])
def test_a_row_counts_for_each_label_by_its_count_or_weight(key):
    random = np.random.default_rng(3)
    actual, predicted, times = *random.integers(2, size=(2, 40, 4)), random.integers(5, size=40)
    rows = flag_columns(a=actual, p=predicted) | {"n": times}
    (check,) = pe.check(rows, **KEYS, **{key: "n"}, rules="macro_f1 >= 0.1").checks
    assert check.value == pytest.approx(f1_score(actual, predicted, average="macro", sample_weight=times))


def test_two_columns_that_are_renamed_to_one_label_count_once():
    actual, predicted = np.random.default_rng(4).integers(2, size=(2, 40, 4))
    result = pe.check(flag_columns(a=actual, p=predicted), **KEYS, rename={"z": "y"}, rules="micro_f1 >= 0.1")
    merged = (np.column_stack([flags[:, :2], flags[:, 2:].max(axis=1)]) for flags in (actual, predicted))
    assert result.checks[0].value == pytest.approx(f1_score(*merged, average="micro"))
