"""A NaN that a filter computes does not pass for a large number."""

from datetime import date
from math import inf

import duckdb
import polars as pl
import pytest

import pipeline_eval as pe

ROWS = pl.DataFrame(
    {
        "a": [1, 1, 0],
        "p": [0, 1, 0],
        "text": ["0.9", "NaN", "0.1"],
        "x": [2.0, inf, 0.0],
        "y": [1.0, inf, 0.0],
        "day": [date(2026, 1, 2)] * 3,
    }
)


@pytest.mark.parametrize("way", ["parquet", "frame", "connection"])
@pytest.mark.parametrize(
    "where",
    [
        "text::DOUBLE > 0.5",
        "0.5 <= TRY_CAST(text AS REAL) -- a comment",
        "text::FLOAT NOT BETWEEN 0 AND 0.5",
        "x - y > 0.5",
        "NOT (x + y * 0 < 1)",
        "x - y <> 0 AND day + 1 > DATE '2026-01-02' AND lower(text) <> 'it''s' AND a::TEXT = '1'",
        "x - y > (SELECT 0.5) AND [x][1] > 1",
        "text::DOUBLE NOT IN (SELECT 0.1::DOUBLE)",
        "text::DOUBLE NOT IN [0.1]",
        "text::DOUBLE > ALL (SELECT 0.5)",
        "x - y > ANY ([0.5])",
        "sign(text::DOUBLE) >= 0 AND a = 1",
        "CASE WHEN x - y > 0.5 THEN 'far' END <> 'nan'",
        "(x - y)::BOOLEAN",
        "x - y",
        "CASE WHEN x - y THEN true END",
        "greatest(x - y, 0) > 0.5",
        "{'gap': x - y}.gap > 0.5",
        "x - y > (SELECT 0.5 WHERE 'a' <> 'nan')",
        "x - y > 0.5 AND coalesce(*COLUMNS(['a', 'p'])) = 1",
    ],
)
def test_only_the_row_with_a_real_value_is_judged(folder, way, where):
    ROWS.write_parquet("p.parquet")
    with duckdb.connect() as connection:
        connection.execute("CREATE TABLE t AS FROM 'p.parquet'")
        source = {"parquet": "p.parquet", "frame": ROWS, "connection": {"connection": connection, "table": "t"}}[way]
        result = pe.check(source, actual="a", predicted="p", rules="accuracy >= 50%", where=where)
    assert (result.verdict, result.rows.total) == ("fail", 1)


@pytest.mark.parametrize("where", ["x - y > 0.5", "NOT (x + y * 0 < 1)"])
def test_numbers_in_a_text_file_are_guarded_too(folder, where):
    ROWS.write_csv("p.csv")
    result = pe.check("p.csv", actual="a", predicted="p", rules="accuracy >= 50%", where=where)
    assert (result.verdict, result.rows.total) == ("fail", 1)


def test_a_filter_that_computes_nothing_stays_in_the_users_words():
    result = pe.report(ROWS, actual="a", predicted="p", where="x  >  1")
    assert result.rows.total == 2 and "x  >  1" in result.run.query


@pytest.mark.parametrize("where", ["x - y = 'NaN'", "'nan'::DOUBLE = text::DOUBLE", "isnan(abs(x - y))"])
def test_a_filter_may_look_for_nan_itself(where):
    assert pe.report(ROWS, actual="a", predicted="p", where=where).rows.total == 1
