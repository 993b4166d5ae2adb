"""Large Parquet files of few values are summed by Polars. Here small ones are, and must come out as from DuckDB."""

import random
from collections import Counter

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pipeline_eval as pe
from pipeline_eval.engines.embedded.files import polars_sums


@pytest.fixture
def summed(folder, monkeypatch):
    """A source's result, which must be DuckDB's too, and whether Polars gave it."""
    monkeypatch.setattr(polars_sums, "STARTING_ROWS", 0)

    def once(source, keys, least):
        monkeypatch.setattr(polars_sums, "LOADING_ROWS", least)
        return pe.report(source, actual="a", predicted="p", no_actual="exclude", no_prediction="exclude", **keys)

    def read(source, **keys):
        grouped, result = once(source, keys, 1 << 40), once(source, keys, 0)
        assert "by Polars" not in grouped.run.query
        assert result.counts == grouped.counts and result.metrics == grouped.metrics
        return result, "by Polars" in result.run.query

    return read


def cells(result):
    return {(cell.actual, cell.predicted): tally.rows for cell, tally in result.counts.cells[()][()].items()}


@pytest.mark.parametrize("kind", [pa.int8(), pa.uint8(), pa.int32(), pa.int64(), pa.uint64(), pa.bool_()])
@pytest.mark.parametrize("seed", range(3))
def test_the_sums_are_the_counts_of_the_rows(summed, folder, kind, seed):
    draw = random.Random(seed)
    rows = [(draw.choice([0, 0, 1, None]), draw.choice([0, 1, 1, None])) for _ in range(600)]
    for part in range(3):
        a, p = (pa.array(column).cast(kind) for column in zip(*rows[part::3], strict=True))
        pq.write_table(pa.table({"id": range(200), "P": p, "A": a}), folder / f"[{part}].parquet", row_group_size=64)
    result, by_polars = summed("*.parquet")
    text = {None: None, 0: "false", 1: "true"} if kind == pa.bool_() else {None: None, 0: "0", 1: "1"}
    assert by_polars and cells(result) == Counter((text[a], text[p]) for a, p in rows)


def test_a_third_column_may_be_a_slice_or_a_filter(summed):
    pl.DataFrame({"a": [-1, -1, 0, 0], "p": [-1, 0, 0, 0], "new": [True, False, False, True]}).write_parquet(
        "x.parquet"
    )
    assert summed("x.parquet", slices=["new"])[1]
    result, by_polars = summed("x.parquet", where="NOT new")
    assert by_polars and cells(result) == {("-1", "0"): 1, ("0", "0"): 1}


def test_a_value_that_the_statistics_do_not_show_is_counted(summed):
    pq.write_table(pa.table({"a": [0, 1], "p": [0, 1]}), "1.parquet")
    pq.write_table(pa.table({"a": [1, 1], "p": [1, 7]}), "2.parquet", write_statistics=False)
    result, by_polars = summed("*.parquet")
    assert not by_polars and cells(result) == {("0", "0"): 1, ("1", "1"): 2, ("1", "7"): 1}


@pytest.mark.parametrize(
    "values",
    [
        pl.Series([0, 1, 900]),
        pl.Series([0.0, 1.0, 0.5]),
        pl.Series(["0", "1", "01"]),
        pl.Series(["0", "1", "0.5"]).cast(pl.Decimal(3, 1)),
        pl.Series([0, 1, 2**64 - 1], dtype=pl.UInt64),
        pl.Series([None, None, None], dtype=pl.Int8),
    ],
    ids=lambda values: str(values.dtype),
)
def test_other_columns_are_left_to_duckdb(summed, values):
    pl.DataFrame({"a": [0, 1, 1], "p": [0, 1, 1], "s": values}).write_parquet("x.parquet")
    result, by_polars = summed("x.parquet", slices=["s"])
    assert not by_polars and result.rows.evaluated == 3


def test_folders_that_are_needed_and_files_of_several_types_are_left_to_duckdb(summed, folder):
    for day, kind in [(1, pl.Int8), (2, pl.Int8), (3, pl.Int64)]:
        (folder / f"day={day}").mkdir()
        pl.DataFrame({"a": [0, 1], "p": [0, 1]}).cast(kind).write_parquet(folder / f"day={day}" / "x.parquet")
    assert summed("day=[12]/x.parquet")[1]
    assert not summed("day=[12]/x.parquet", slices=["day"])[1]
    assert not summed("day=*/x.parquet")[1]


@pytest.mark.parametrize("limit", ["MOST_ROWS", "MOST_ROWS_AT_ONCE"])
def test_too_many_rows_for_polars_are_left_to_duckdb(summed, monkeypatch, limit):
    pl.DataFrame({"a": [0, 1, 1], "p": [0, 1, 0]}).write_parquet("x.parquet")
    monkeypatch.setattr(polars_sums, limit, 2)
    assert not summed("x.parquet")[1]
