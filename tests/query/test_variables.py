import pytest

from pipeline_eval.engines.registry import engines_by_dialect
from pipeline_eval.errors import GateError
from pipeline_eval.query.variables import with_values


@pytest.mark.parametrize(
    ("dialect", "sql", "filled"),
    [
        ("postgres", "a::text = :v AND b = ':v' -- :v", "a::text = 'it''s' AND b = ':v' -- :v"),
        ("postgres", "a = 1-:n", "a = 1-(-2)"),
        ("snowflake", "payload:v = :v", "payload:v = 'it\\'s'"),
        ("mysql", "`:v` IN (:v,:n)", "`:v` IN ('it''s',(-2))"),
    ],
)
def test_only_placeholders_are_filled(dialect, sql, filled):
    assert with_values(sql, {"v": "it's", "n": -2}, engines_by_dialect()[dialect].dialect) == filled


@pytest.mark.parametrize("dialect", engines_by_dialect())
def test_an_unset_variable_is_named(dialect):
    with pytest.raises(GateError, match="Did you mean 'version'"):
        with_values("model = :versio", {"version": 1}, engines_by_dialect()[dialect].dialect)
