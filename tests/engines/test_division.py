"""In DuckDB, 0 / 0 does not pass for a large number."""

import duckdb
import pytest

import pipeline_eval as pe

ROWS = "SELECT * FROM (VALUES (1, 0.1, 9, 10), (1, 0.9, 0, 0), (0, 1.0, 0, 0)) AS rows(a, s, used, quota)"
KEYS = {"actual": "a", "score": "s", "positive": 1, "rules": "recall >= 50%"}


@pytest.mark.parametrize("way", ["csv", "parquet", "query", "connection"])
def test_a_division_by_zero_lets_no_row_through_a_filter(folder, way):
    with duckdb.connect() as connection:
        connection.execute(f"CREATE TABLE t AS {ROWS}; COPY t TO 'p.csv'; COPY t TO 'p.parquet'")
        sources = {"query": {"query": ROWS}, "connection": {"connection": connection, "table": "t"}}
        gate = pe.Gate(sources.get(way, f"p.{way}"), **KEYS)
        with pytest.raises(pe.PipelineEvalError, match="NULLIF"):
            gate.check(where="used / quota > 0.5")
        for where in ("used / NULLIF(quota, 0) > 0.5", "quota > 0 AND used / quota > 0.5"):
            result = gate.check(where=where)
            assert (result.verdict, result.rows.total) == ("fail", 1)
        assert connection.sql("SELECT isnan(0 / 0)").fetchall() == [(True,)]


@pytest.mark.parametrize("way", ["csv", "connection"])
@pytest.mark.parametrize(
    "value", ["sqrt({})", "ln({})", "log10({})", "POW({}, 0.5)", "{} ** 0.5", "{} ^ 0.5", "acosh({})", "gamma({})"]
)
def test_a_function_outside_its_domain_lets_no_row_through_a_filter(folder, way, value):
    with duckdb.connect() as connection:
        connection.execute(f"CREATE TABLE t AS SELECT *, used - 1 AS x FROM ({ROWS}); COPY t TO 'p.csv'")
        gate = pe.Gate("p.csv" if way == "csv" else {"connection": connection, "table": "t"}, **KEYS)
        with pytest.raises(pe.PipelineEvalError, match="no number"):
            gate.check(where=value.format("x") + " > 0.5")
        result = gate.check(where=value.format("(CASE WHEN x > 0 THEN x END)") + " > 0.5")
        assert (result.verdict, result.rows.total) == ("fail", 1)
        assert connection.sql(f"SELECT isnan({value.format('(-1)')})").fetchall() == [(True,)]
