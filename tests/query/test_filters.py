import pytest
from sqlglot import exp, parse_one

from pipeline_eval.engines.registry import POSTGRES, SNOWFLAKE, SPARK
from pipeline_eval.errors import GateError
from pipeline_eval.query.dialects import DUCKDB
from pipeline_eval.query.filters import with_nan_as_null
from pipeline_eval.query.table import Column, Table

TABLE = Table("t", [Column("a", "float"), Column("b", "float")], "t")


@pytest.mark.parametrize(
    ("engine", "test"), [(SPARK, "NOT isnan(a)"), (POSTGRES, "a <> 'NaN'"), (POSTGRES, "NOT isfinite(a - 1)")]
)
def test_a_look_for_nan_in_one_column_leaves_it_missing_in_another(engine, test):
    sent = with_nan_as_null(f"{test} AND b > 0.5", TABLE, engine.dialect)
    assert sent == f"{test} AND ({engine.dialect.unless_nan('b')}) > 0.5"


def test_a_filter_on_floats_that_cannot_be_parsed_is_refused():
    with pytest.raises(GateError, match="NaN in its floats could not be made a missing value"):
        with_nan_as_null("a > 0.5 AND AND", TABLE, POSTGRES.dialect)


@pytest.mark.parametrize(
    ("before", "value", "after"),
    [
        ("n + ", "sqrt(n)", " > 1"),
        ("abs(", "t::double precision", ") > 1 -- why"),
        ("1 < ", "CAST(trim(t) AS NUMERIC(10, 2))", ""),
        ("n IN (1, ", "power(n, 2)", ")"),
        ("", "float8(t)", " > 0.5"),
        ("CAST(", "sqrt(n)", " AS INT) > 1"),
        ("-- it's\n", "t::float", " > 1 AND s <> 'z'"),
    ],
)
def test_only_the_computed_value_is_rewritten(before, value, after):
    guard = f"(CASE WHEN LOWER(CAST(({value}) AS TEXT)) NOT IN ('nan', '-nan') THEN {value} END)"
    assert with_nan_as_null(before + value + after, TABLE, POSTGRES.dialect) == before + guard + after


@pytest.mark.parametrize(
    "where", ["n - 1 > 0", "kind = 'real' AND AND", "n > 1::float", "t::float = 'NaN'", "n > (SELECT sqrt(n) FROM u)"]
)
def test_a_filter_that_computes_no_nan_or_asks_for_it_stays_as_written(where):
    assert with_nan_as_null(where, TABLE, POSTGRES.dialect) == where


@pytest.mark.parametrize(
    "where",
    [
        "CASE k WHEN 'nan' THEN 0 ELSE {} END > 0.5",
        "CASE k WHEN 'nan' THEN {} END > 0.5",
        "{} > (SELECT 0.5 WHERE 'k' <> 'nan')",
    ],
)
def test_the_text_nan_elsewhere_is_no_look_for_nan(where):
    guarded = f"({POSTGRES.dialect.unless_nan('a')})"
    assert with_nan_as_null(where.format("a"), TABLE, POSTGRES.dialect) == where.format(guarded)


def test_a_case_may_look_for_nan():
    where = "CASE a WHEN 'NaN' THEN false ELSE true END"
    assert with_nan_as_null(where, TABLE, POSTGRES.dialect) == where


def without_guards(node):
    is_guard = isinstance(node, exp.Paren) and isinstance(node.this, exp.Case)
    return node.this.args["ifs"][0].args["true"].transform(without_guards) if is_guard else node


@pytest.mark.parametrize("dialect", [DUCKDB, POSTGRES.dialect, SPARK.dialect, SNOWFLAKE.dialect], ids=lambda d: d.name)
@pytest.mark.parametrize(
    "where",
    [
        "CAST(a * 100 AS INT) > 1",
        "n::numeric / 2 > 1",
        "round(a * 100, 1) > 1",
        "n IN (a + 1, b + 2)",
        "coalesce(a - b, 0) * 2 > 1",
        "div0(a, n) > 1",
    ],
)
def test_the_guards_change_nothing_else(dialect, where):
    sent = with_nan_as_null(where, TABLE, dialect)
    assert sent != where
    assert parse_one(sent, dialect=dialect.name).transform(without_guards) == parse_one(where, dialect=dialect.name)
