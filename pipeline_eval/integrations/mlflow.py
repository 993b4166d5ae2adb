"""Logs a gate's result to an MLflow run."""

import hashlib
import math
import re
import time

import mlflow
from mlflow.entities import Metric, RunTag

from pipeline_eval.errors import GateError
from pipeline_eval.outputs.result import Result

_LONGEST_NAME = 100  # Of a gate, and of a figure. MLflow takes 250 characters for both.
_LONGEST_TAG = 5000


def log_result(result: Result, run_id: str | None = None) -> None:
    """Log a result's verdict as tags, its figures as metrics, and its page and its JSON as artifacts.

    They go to the run `run_id`, or else to the active run. Every name starts with the gate's, so that several gates
    can share a run and no verdict replaces another gate's.
    """
    if run_id is None:
        if not (active := mlflow.active_run()):
            raise GateError("No MLflow run is active. Log within `mlflow.start_run()`, or give `run_id`.")
        run_id = active.info.run_id
    client, gate, now = mlflow.MlflowClient(), _name(result.name), int(time.time() * 1000)
    # The verdict goes first, so that an earlier `pass` does not stay if the rest cannot be logged.
    tags = [RunTag(f"{gate}/{name}", text[:_LONGEST_TAG]) for name, text in _tags(result).items()]
    client.log_batch(run_id, tags=tags, synchronous=True)
    # MLflow deletes no metric, so those of the gate's earlier result that this one lacks become NaN.
    values = {name: math.nan for name in client.get_run(run_id).data.metrics if name.startswith(f"{gate}/")}
    values |= {f"{gate}/{_name(name)}": value for name, value in _figures(result).items()}
    metrics = [Metric(name, value, now, step=0) for name, value in values.items()]
    client.log_batch(run_id, metrics=metrics, synchronous=True)
    client.log_text(run_id, result.to_html(), f"{gate}/report.html")
    client.log_dict(run_id, result.to_dict(), f"{gate}/result.json")


def _tags(result: Result) -> dict[str, str]:
    return {
        "verdict": result.verdict or "report",
        "reason": result.reason,
        "run": result.run.id,
        **({"owner": result.run.owner} if result.run.owner else {}),
        **{f"meta.{_name(key)}": value for key, value in result.run.meta.items()},
    }


def _figures(result: Result) -> dict[str, float]:
    """Those of all rows that are defined. MLflow has no value for an undefined one."""
    values = {name: estimate.value for name, estimate in result.metrics.items()}
    values |= {check.metric: check.value for check in result.checks if not check.slice and check.metric not in values}
    return {name: float(value) for name, value in values.items() if value is not None}


def _name(text: str) -> str:
    """A name that MLflow takes: recall(spam) is recall.spam. One that loses characters gets a digest, to stay apart."""
    called = re.fullmatch(r"(\w+)\((.*)\)", text)
    name = ".".join(re.sub(r"[^\w -]", "_", part) for part in (called.groups() if called else [text]))
    if name == (".".join(called.groups()) if called else text) and len(name) <= _LONGEST_NAME:
        return name
    return f"{name[:_LONGEST_NAME]}-{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:8]}"
