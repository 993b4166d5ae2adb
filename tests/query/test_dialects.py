"""The SQL for services that cannot run here. After a change, read the new text in pinned/ against the vendor's docs."""

from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import pytest
import sqlglot

import pipeline_eval as pe
from pipeline_eval.config.settings import validate
from pipeline_eval.counting.run import CountRun, gate_session
from pipeline_eval.counting.views import ViewScan
from pipeline_eval.counts.model import Cell, Counts
from pipeline_eval.counts.tally import Tally
from pipeline_eval.engines.offline import Offline
from pipeline_eval.engines.registry import engines_by_dialect, find_dialect
from pipeline_eval.errors import GateError
from pipeline_eval.query.counting import counting_query
from pipeline_eval.query.plan import Cardinalities, first_plan
from pipeline_eval.query.table import Column, Table

GATE = {
    "source": {"table": "ml.predictions"},
    "truth": {"source": {"table": "risk.outcomes"}, "key": "order_id"},
    "where": "model = :model",
    "vars": {"model": "it's v7"},
    "actual": "outcome",
    "score": "p_fraud",
    "no_actual": "false",
    "repeats": "latest",
    "weight": "weight",
    "id": "order_id",
    "time": "scored_at",
    "timezone": "Europe/Paris",
    "start": "2026-03-01",
    "end": "2026-04-01",
    "slices": ["day(scored_at)", "month(ordered_at)"],
    "rules": ["roc_auc >= 0.9"],
}
KINDS = {"order_id": "text", "outcome": "bool", "p_fraud": "float", "weight": "number"}
KINDS |= {"scored_at": "instant", "ordered_at": "naive"}
# What each driver calls those types.
TYPES = {
    "snowflake": [2, 13, 1, 0, 7, 8],
    "bigquery": ["STRING", "BOOLEAN", "FLOAT", "INTEGER", "TIMESTAMP", "DATETIME"],
    "databricks": ["string collate UTF8_LCASE", "boolean", "double", "decimal(10,2)", "timestamp", "timestamp_ntz"],
    "redshift": [1043, 16, 701, 23, 1184, 1114],
}


class Typed(Offline):
    def open(self, source, needs):
        table = super().open(source, needs)
        return Table(table.sql, [Column(c.name, KINDS[c.name], c.stored_as) for c in table.columns], table.label)


@pytest.mark.parametrize("name", TYPES)
def test_the_drivers_types_are_understood(name):
    assert list(map(find_dialect(name).dialect.kind, TYPES[name])) == list(KINDS.values())


@pytest.mark.parametrize("name", TYPES)
def test_the_sql_is_as_pinned(name):
    request = validate(pe.Gate(**GATE).raw, judging=True).request(datetime.now(UTC))
    with gate_session(Typed(find_dialect(name)), request) as engine:
        counter = CountRun(engine, request, look=False)
    counter.plan = first_plan(request, Cardinalities(scores={0: 10**6}))
    assert ";\n\n".join(counter.statements) + "\n" == (Path(__file__).parent / "pinned" / f"{name}.sql").read_text()


@pytest.mark.parametrize("name", engines_by_dialect())
def test_sql_is_written_for_any_dialect_without_a_connection(name):
    *_, counting = sqlglot.parse(pe.Gate(**GATE).sql(name), find_dialect(name).dialect.name)
    assert {"predictions", "outcomes"} <= {table.name for table in counting.find_all(sqlglot.exp.Table)}
    assert "it's v7" in [literal.name for literal in counting.find_all(sqlglot.exp.Literal)]


def test_an_unknown_dialect_is_named_with_the_nearest():
    with pytest.raises(GateError, match="Did you mean 'snowflake'"):
        pe.Gate(**GATE).sql("snowflak")


@pytest.mark.parametrize("name", TYPES)
def test_the_scan_of_each_class_is_sql_of_the_dialect(name):
    keys = {"actual": "a", "scores": ["x", "y", "z"], "rules": ["macro_roc_auc >= 0.9", "top_k_accuracy(2) >= 90%"]}
    settings = validate(pe.Gate({"table": "predictions"}, **keys).raw, judging=True)
    request = settings.request(datetime.now(UTC))
    with gate_session(Offline(find_dialect(name)), request) as engine:
        scan = CountRun(engine, request, look=False).scan
    counts = Counts({(): {(): {Cell(label, (label,)): Tally(1, 1, 1) for label in "xyz"}}}, classes=("x", "y", "z"))
    first_count = SimpleNamespace(distinct=lambda field: set("xyz") if field is scan.actual else {0, 1, 2})
    views = ViewScan(request, scan, settings.evidence(counts), first_count, by_column=False)
    parsed = sqlglot.parse_one(counting_query(views.scans[0], views.plan()).sql, name)
    assert {"x", "y", "z"} <= {column.name.lower() for column in parsed.find_all(sqlglot.exp.Column)}
