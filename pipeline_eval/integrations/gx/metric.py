"""Runs a gate once on a batch, in the batch's engine, for all the expectations that share its keys."""

from dataclasses import dataclass, replace
from typing import Any, Self

import sqlalchemy as sa
from great_expectations.core.metric_domain_types import MetricDomainTypes
from great_expectations.execution_engine import PandasExecutionEngine, SparkDFExecutionEngine, SqlAlchemyExecutionEngine
from great_expectations.expectations.metrics.metric_provider import metric_value
from great_expectations.expectations.metrics.table_metric_provider import TableMetricProvider

from pipeline_eval.api.run import assess
from pipeline_eval.config.raw_settings import RawSettings
from pipeline_eval.result.model import Evaluation

METRIC = "table.pipeline_eval_gate"
Keys = dict[str, Any]


@dataclass(frozen=True)
class BatchRun:
    """One run of a gate on a batch: the rules that its expectations gave, and what it found."""

    rules: list[Keys]
    evaluation: Evaluation

    def __deepcopy__(self, _: object) -> Self:
        return self  # GX copies a result each time that it stores or shows it.


def enrol(validation: dict[str, Any], keys: Keys, rule: Keys, rows: object) -> Keys:
    """Add a rule to the gate that has these keys and rows, and give the metric's arguments for that gate.

    GX asks every expectation for its metrics before it computes any, and hands all of them, and then the metric, one
    runtime configuration. So the gate is whole when it runs, and one scan serves every rule's slices and scores.
    """
    gate = repr((keys, rows))
    rules = validation.setdefault(METRIC, {}).setdefault(gate, {**keys, "rules": []})["rules"]
    if rule not in rules:
        rules.append(rule)
    return {"gate": gate}


class GateMetric(TableMetricProvider):  # type: ignore[misc]
    """The Great Expectations metric whose value is a gate's run on a batch."""

    metric_name = METRIC
    value_keys = ("gate",)

    def _frame(cls, execution_engine: Any, **call: Any) -> BatchRun:
        return _judge({"frame": _batch(execution_engine, call)}, call)

    _pandas = metric_value(engine=PandasExecutionEngine)(_frame)
    _spark = metric_value(engine=SparkDFExecutionEngine)(_frame)

    @metric_value(engine=SqlAlchemyExecutionEngine)  # type: ignore[untyped-decorator]
    def _sql(cls, execution_engine: Any, **call: Any) -> BatchRun:
        batch = _batch(execution_engine, call)
        with execution_engine.get_connection() as connection:
            return _judge({"connection": connection, "query": _query(batch, connection.dialect)}, call)


def _batch(engine: Any, call: Keys) -> Any:
    return engine.get_compute_domain(call["metric_domain_kwargs"], domain_type=MetricDomainTypes.TABLE)[0]


def _judge(source: Keys, call: Keys) -> BatchRun:
    keys = call["runtime_configuration"][METRIC][call["metric_value_kwargs"]["gate"]]
    evaluation, error = assess(RawSettings().overridden({**keys, "source": source}), judging=True)
    if error and not isinstance(error, Exception):
        raise error
    # The batch's SELECT is not the user's query, so it must not set this run apart from the gate's other runs.
    settings, digests = dict(evaluation.run.settings), dict(evaluation.run.digests)
    for recorded in (settings, digests):
        recorded.pop("source.query", None)
    return BatchRun(keys["rules"], replace(evaluation, run=evaluation.run._replace(settings=settings, digests=digests)))


def _query(batch: Any, dialect: sa.Dialect) -> str:
    """The batch's SELECT as the database reads it."""
    select = batch if isinstance(batch, sa.Select) else sa.select(sa.text("*")).select_from(batch)
    query = str(select.compile(dialect=dialect, compile_kwargs={"literal_binds": True}))
    # SQLAlchemy doubles each % for the drivers whose parameters start with one.
    return query.replace(str(sa.text("%").compile(dialect=dialect)), "%")
