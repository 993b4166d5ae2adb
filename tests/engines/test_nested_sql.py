"""The SQL for nested columns on the cloud warehouses, written without a connection."""

import pytest
import sqlglot

import pipeline_eval as pe
from pipeline_eval.engines.offline import Offline
from pipeline_eval.errors import DataError

PATHS = {"actual": "gold.label", "score": "reply.scores[1]", "rules": ["recall > 0"]}
CLOUD = ["snowflake", "bigquery", "databricks"]


@pytest.mark.parametrize("dialect", CLOUD)
def test_a_path_selects_from_the_column_that_it_starts_with(dialect):
    *_, counting = sqlglot.parse(pe.Gate(**PATHS).sql(dialect), dialect)
    columns = {column.name.lower() for column in counting.find_all(sqlglot.exp.Column) if column.table == "p"}
    assert columns == {"gold", "reply"}


@pytest.mark.parametrize("dialect", CLOUD)
@pytest.mark.parametrize(
    ("keys", "answers"),
    [
        ({"scores": "s"}, [[1], [0], [2]]),  # A list, not of records, of two scores.
        ({"scores": "s"}, [[0], [1], ["x", "y"]]),  # No list, but a map.
        ({"scores": "s"}, [[1], [1], ["label", "score"], ["x", "y"]]),  # A list of records.
        ({"predicted": "s", "multilabel": True}, [["x"], ['["x", "y"]'], [1], ["x", "y"]]),
    ],
)
def test_each_query_on_scores_and_labels_parses(dialect, keys, answers, monkeypatch):
    left = list(answers)

    def fetch(self, sql):
        sqlglot.parse_one(sql, dialect)
        yield [(value,) for value in left.pop(0)]

    monkeypatch.setattr(Offline, "fetch", fetch)
    *_, counting = sqlglot.parse(pe.Gate(actual="a", rules=["macro_f1 > 0"], **keys).sql(dialect), dialect)
    assert counting.find(sqlglot.exp.Group)
    assert not left


def test_redshift_refuses_a_path():
    with pytest.raises(DataError, match="On redshift, the gate cannot look into the column 'gold'"):
        pe.Gate(**PATHS).sql("redshift")
