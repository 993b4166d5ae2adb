import tempfile
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow.dataset
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pipeline_eval as pe

ROWS = st.lists(
    st.tuples(st.sampled_from([0, 1, None]), st.booleans(), st.sampled_from(["EU", "Zürich", "a,b", None])),
    min_size=1,
    max_size=20,
)
GATE = {"actual": "a", "predicted": "p", "rules": ["fnr <= 50% by region"]}


def sources(rows, folder):
    frame = pl.DataFrame(rows, schema={"a": pl.Int64, "p": pl.Boolean, "region": pl.String}, orient="row")
    table = frame.to_arrow()
    yield from (
        frame,
        frame.lazy(),
        frame.cast({"region": pl.Categorical}),
        frame.to_dict(as_series=False),
        frame.to_dict(),
    )
    yield from (frame.to_pandas(), frame.to_pandas().astype(object), frame.to_pandas().convert_dtypes())
    yield from (frame.to_pandas().set_index("region"), frame.to_pandas().astype("category"))
    yield from (table, table.to_reader(), pyarrow.dataset.dataset(table), duckdb.connect().from_arrow(table))
    for write, suffix in ((frame.write_parquet, "parquet"), (frame.write_csv, "csv"), (frame.write_ndjson, "jsonl")):
        write(path := Path(folder, f"rows.{suffix}"))
        yield path


@settings(max_examples=8)
@given(ROWS, st.randoms())
def test_row_order_and_source_type_change_nothing(rows, random):
    with tempfile.TemporaryDirectory() as folder:
        first = pe.check(next(sources(rows, folder)), **GATE)
        assert sum(cell.count for cell in first.matrix) == sum(a is not None for a, _, _ in rows)
        for source in sources(random.sample(rows, len(rows)), folder):
            result = pe.check(source, **GATE)
            assert (result.matrix, result.checks, result.rows, result.metrics) == (
                first.matrix,
                first.checks,
                first.rows,
                first.metrics,
            )


def test_a_late_fraction_in_an_object_column_is_not_rounded():
    frame = pd.DataFrame({"a": [1] * 5001, "p": pd.Series([1] * 5000 + [0.6], dtype=object)})
    with pytest.raises(pe.DataError, match=r"0\.6"):
        pe.report(frame, actual="a", predicted="p")


def test_a_lazy_frame_that_breaks_late_gives_no_counts():
    text = pl.LazyFrame({"a": ["1"] * 500_000 + ["x"], "p": 1})
    with pytest.raises(pe.SourceError):
        pe.report(text.cast({"a": pl.Int64}), actual="a", predicted="p")


def test_values_of_mixed_types():
    result = pe.report(
        {"a": [1, "1", True, 1.0, "0", None], "p": np.array([1, 1, 1, 0, 0, 0], np.uint8)}, actual="a", predicted="p"
    )
    assert [result.metrics[f"{name}(1)"].value for name in ("tp", "fn", "tn")] == [3, 1, 1]


def test_where_reads_columns_that_the_gate_does_not():
    rows = {"a": [1, 1, 1], "p": [1, 0, 0], "Model Version": [7, 7, 8], "unusable": [object()] * 3}
    result = pe.report(rows, actual="A", predicted="p", where='"Model Version" = :v', vars={"v": 7})
    assert result.metrics["recall(1)"].value == 0.5


def test_a_callers_duckdb_connection_is_left_as_it_was():
    connection = duckdb.connect()
    relation = connection.sql("SELECT range % 2 AS a, 1 AS p FROM range(10)")
    assert pe.report(relation, actual="a", predicted="p").metrics["accuracy"].value == 0.5
    assert connection.sql("SHOW ALL TABLES").fetchall() == []


@pytest.mark.parametrize(
    ("source", "says"),
    [
        ({"a": [1, 0], "p": [1]}, "differ in length"),
        ({"a": [1, 0], "p": np.ones((2, 2, 2))}, "one-dimensional"),
        ({"a": [1, 0], "p": [[1], [0]]}, "lists or records"),
        ({"a": [1], "q": [1]}, "no column 'p'"),
        (pd.DataFrame([[1, 1, 0]], columns=["a", "p", "p"]), "2 columns named 'p'"),
        (42, "is no source"),
        ([(1, 1)], "is no source"),
    ],
)
def test_bad_frames(source, says):
    with pytest.raises(pe.PipelineEvalError, match=says):
        pe.report(source, actual="a", predicted="p")


def test_a_cutoff_that_no_probability_reaches_is_refused():
    with pytest.raises(pe.DataError, match="cutoff 50"):
        pe.check({"a": [1, 0], "s": [0.9, 0.8]}, actual="a", score="s", cutoff=50, rules="fpr <= 1%")


@pytest.mark.parametrize(("slices", "by_polars"), [(["few"], True), (["few", "x", "y"], False)])
def test_a_lazy_frame_is_grouped_by_polars_while_its_rows_repeat(slices, by_polars):
    n = pl.int_range(1_200_000)
    frame = pl.select(a=n % 2, A=1, p=n % 3 == 0, few=n % 5, x=n % 401, y=n % 409).lazy()
    result = pe.report(frame, actual="a", predicted="p", slices=slices)
    assert [result.metrics[f"{name}(1)"].value for name in ("tp", "fn", "fp")] == [200_000, 400_000, 200_000]
    assert ("by Polars" in result.run.query) == by_polars


@pytest.mark.parametrize("where", ["COLUMNS(*) < 2", "COLUMNS('^[px]') < 2", "LIST_SUM([*COLUMNS(*)]) < 4"])
def test_a_filter_on_picked_columns_sees_only_those_of_the_frame(where):
    frame = pl.LazyFrame({"a": [1] * 4, "p": [1] * 4, "x": [0, 0, 0, 5]})
    assert pe.report(frame, actual="a", predicted="p", where=where).rows.total == 3


@pytest.mark.parametrize("name", ["pe_repeats", "PE_Repeats", "*", "^a$"])
def test_a_lazy_frame_may_name_a_column_anything(name):
    frame = pl.LazyFrame({"a": [1] * 3, "p": [1] * 3, name: [7] * 3})
    assert pe.report(frame, actual="a", predicted="p", slices=[name]).rows.total == 3


def test_a_lazy_frame_that_fails_is_blamed():
    def fail(_):
        raise ValueError("The model is gone")

    frame = pl.LazyFrame({"a": [1]}).with_columns(p=pl.col("a").map_batches(fail, return_dtype=pl.Int64))
    with pytest.raises(pe.SourceError, match=r"could not be read.*The model is gone"):
        pe.report(frame, actual="a", predicted="p")


def test_a_random_sample_joins_its_truth():
    ids = range(2000)
    truth = {"source": pl.DataFrame({"id": ids, "a": 1}), "key": "id"}
    for _ in range(10):  # Three times in four, a second draw has keys outside the range of the first.
        frame = pl.DataFrame({"id": ids, "p": 1})
        rows = pe.report(frame, actual="a", predicted="p", truth=truth, where="random() < 0.1").rows
        assert rows.total == rows.evaluated > 0 and not rows.repeated_keys
