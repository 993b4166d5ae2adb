import pytest

from pipeline_eval.engines.registry import POSTGRES, SPARK
from pipeline_eval.query.filters import with_nan_as_null
from pipeline_eval.query.table import Column, Table

TABLE = Table("t", [Column("a", "float"), Column("b", "float")], "t")


@pytest.mark.parametrize(("engine", "test"), [(SPARK, "NOT isnan(a)"), (POSTGRES, "a <> 'NaN'")])
def test_a_look_for_nan_in_one_column_leaves_it_missing_in_another(engine, test):
    sent = with_nan_as_null(f"{test} AND b > 0.5", TABLE, engine.dialect)
    assert sent == f"{test} AND ({engine.dialect.unless_nan('b')}) > 0.5"
