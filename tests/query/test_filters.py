import pytest

from pipeline_eval.engines.registry import POSTGRES, SPARK
from pipeline_eval.errors import GateError
from pipeline_eval.query.filters import with_nan_as_null
from pipeline_eval.query.table import Column, Table

TABLE = Table("t", [Column("a", "float"), Column("b", "float")], "t")


@pytest.mark.parametrize(("engine", "test"), [(SPARK, "NOT isnan(a)"), (POSTGRES, "a <> 'NaN'")])
def test_a_look_for_nan_in_one_column_leaves_it_missing_in_another(engine, test):
    sent = with_nan_as_null(f"{test} AND b > 0.5", TABLE, engine.dialect)
    assert sent == f"{test} AND ({engine.dialect.unless_nan('b')}) > 0.5"


def test_a_filter_on_floats_that_cannot_be_parsed_is_refused():
    with pytest.raises(GateError, match="NaN in 'a' could not be made a missing value"):
        with_nan_as_null("a > 0.5 AND AND", TABLE, POSTGRES.dialect)
