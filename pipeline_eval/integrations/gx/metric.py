"""One run of a gate on a batch, in the batch's engine, for all the expectations that share its keys."""

from dataclasses import dataclass, replace
from typing import Any, Self

import sqlalchemy as sa
from great_expectations.core.metric_domain_types import MetricDomainTypes
from great_expectations.execution_engine import PandasExecutionEngine, SparkDFExecutionEngine, SqlAlchemyExecutionEngine
from great_expectations.expectations.metrics.metric_provider import metric_value
from great_expectations.expectations.metrics.table_metric_provider import TableMetricProvider

from pipeline_eval.api.run import assess
from pipeline_eval.config.raw_settings import RawSettings
from pipeline_eval.result.model import Evaluation, Run

METRIC = "table.pipeline_eval_gate"
Keys = dict[str, Any]


@dataclass(frozen=True)
class Judged:
    rules: list[Keys]
    evaluation: Evaluation

    def __deepcopy__(self, _: object) -> Self:
        return self  # GX copies a result each time that it stores or shows it.


def enrol(validation: dict[str, Any], keys: Keys, rule: Keys, rows: object) -> Keys:
    """Add a rule to the gate that has these keys and rows, and give the metric's arguments for that gate.

    GX asks every expectation for its metrics before it computes any, and hands all of them, and then the metric, one
    runtime configuration. So the gate is whole when it runs, and one scan serves every rule's slices and scores.
    """
    label_key = repr((keys, rows))
    rules = validation.setdefault(METRIC, {}).setdefault(label_key, {**keys, "rules": []})["rules"]
    if rule not in rules:
        rules.append(rule)
    return {"gate": label_key}


class GateMetric(TableMetricProvider):  # type: ignore[misc]
    metric_name = METRIC
    value_keys = ("gate",)

    @metric_value(engine=PandasExecutionEngine)  # type: ignore[untyped-decorator]
    def _pandas(cls, execution_engine: Any, **call: Any) -> Judged:
        return _judge({"frame": _batch(execution_engine, call)}, call)

    @metric_value(engine=SparkDFExecutionEngine)  # type: ignore[untyped-decorator]
    def _spark(cls, execution_engine: Any, **call: Any) -> Judged:
        return _judge({"frame": _batch(execution_engine, call)}, call)

    @metric_value(engine=SqlAlchemyExecutionEngine)  # type: ignore[untyped-decorator]
    def _sql(cls, execution_engine: Any, **call: Any) -> Judged:
        batch = _batch(execution_engine, call)
        with execution_engine.get_connection() as connection:
            return _judge({"connection": connection, "query": _query(batch, connection.dialect)}, call)


def _batch(engine: Any, call: Keys) -> Any:
    return engine.get_compute_domain(call["metric_domain_kwargs"], domain_type=MetricDomainTypes.TABLE)[0]


def _judge(source: Keys, call: Keys) -> Judged:
    keys = call["runtime_configuration"][METRIC][call["metric_value_kwargs"]["gate"]]
    evaluation, error = assess(RawSettings().overridden({**keys, "source": source}), judging=True)
    if error and not isinstance(error, Exception):
        raise error
    return Judged(keys["rules"], replace(evaluation, run=_without_query(evaluation.run)))


def _without_query(run: Run) -> Run:
    """The batch's SELECT is not the user's query, so it must not set this run apart from the gate's other runs."""
    settings, digests = dict(run.settings), dict(run.digests)
    for recorded in (settings, digests):
        recorded.pop("source.query", None)
    return run._replace(settings=settings, digests=digests)


def _query(batch: Any, dialect: sa.Dialect) -> str:
    """The batch's SELECT as the database reads it."""
    select = batch if isinstance(batch, sa.Select) else sa.select(sa.text("*")).select_from(batch)
    query = str(select.compile(dialect=dialect, compile_kwargs={"literal_binds": True}))
    # SQLAlchemy doubles each % for the drivers whose parameters start with one.
    return query.replace(str(sa.text("%").compile(dialect=dialect)), "%")
