"""DAG runs in Airflow's own scheduling loop and task runner, on a new SQLite metadata database."""

import json
import os
import shutil
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime
from importlib.util import find_spec
from multiprocessing import get_context
from pathlib import Path

import pytest

from tests.integrations import airflow_worker

pytestmark = [
    pytest.mark.skipif(not find_spec("airflow"), reason="Airflow is not installed"),
    pytest.mark.xdist_group("airflow"),
]

MARCH_2 = datetime(2026, 3, 2, tzinfo=UTC)  # A run at this midnight covers 1 March.
BY_PARAMS = """
from datetime import timedelta
from airflow.sdk import DAG
from pipeline_eval.integrations.airflow import PipelineEvalOperator

with DAG("by_params", params={"actual": "outcome", "json": "/dev/null"}) as dag:
    PipelineEvalOperator(
        task_id="gate", gate="gate.yaml", window="1d", as_of="{{ dag_run.run_after }}", vars={"version": "v7"},
        keys={"actual": "{{ params.actual }}", "json": "{{ params.json }}"}, retries=2, retry_delay=timedelta(0),
    )
"""
BY_CONNECTION = """
from airflow.sdk import DAG
from pipeline_eval.integrations.airflow import PipelineEvalOperator

with DAG("by_connection", params={"conn_id": "orders", "json": "/dev/null"}) as dag:
    PipelineEvalOperator(
        task_id="gate", gate="gate.yaml", conn_id="{{ params.conn_id }}", vars={"version": "v7"},
        keys={"json": "{{ params.json }}"},
    )
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    home = tmp_path_factory.mktemp("airflow")
    dags = shutil.copytree(Path(__file__).parents[2] / "examples" / "airflow", home / "dags")
    (dags / "by_params.py").write_text(BY_PARAMS)
    (dags / "by_connection.py").write_text(BY_CONNECTION)
    with ProcessPoolExecutor(1, get_context("spawn")) as worker:
        worker.submit(airflow_worker.start, home).result()

        def run(name, **params):
            environment = {
                key: os.environ[key] for key in ("WAREHOUSE_URL", "AIRFLOW_CONN_ORDERS") if key in os.environ
            }
            return worker.submit(airflow_worker.run, dags / f"{name}.py", MARCH_2, params, environment).result()

        yield run


def test_the_example_judges_only_its_interval_and_version(run, warehouse):
    warehouse("2026-03-01", missed=2)
    warehouse("2026-03-01", missed=20, version="v8")
    warehouse("2026-02-28", missed=20)
    warehouse("2026-03-02", missed=20)
    done = run("fraud_daily")
    assert done.states == {"gate": "success", "publish": "success"}
    assert done.xcom == {"verdict": "pass", "reason": "2 of 2 checks passed", "exit_code": 0, "return_value": "pass"}


@pytest.mark.parametrize(("version", "verdict"), [("v8", "fail"), ("v9", "inconclusive")])
def test_a_gate_that_does_not_pass_stops_the_dag_and_is_not_retried(run, warehouse, version, verdict):
    warehouse("2026-03-01", missed=2)
    warehouse("2026-03-01", missed=3, version="v8")
    done = run("fraud_daily", version=version)
    assert done.states == {"gate": "failed", "publish": "upstream_failed"}
    assert (done.xcom["verdict"], done.tries) == (verdict, 1)


def test_a_window_counts_back_from_the_run(run, warehouse):
    warehouse("2026-03-01", missed=2)
    warehouse("2026-02-28", missed=20)
    assert run("by_params").states == {"gate": "success"}


def test_a_wrong_column_is_not_retried(run, warehouse):
    warehouse("2026-03-01", missed=0)
    done = run("by_params", actual="outcom")
    assert (done.states, done.tries, done.xcom["verdict"]) == ({"gate": "failed"}, 1, "error")
    assert "Did you mean 'outcome'?" in done.xcom["reason"]


def test_a_pass_that_is_not_delivered_fails_the_task(run, warehouse, tmp_path):
    warehouse("2026-03-01", missed=0)
    (tmp_path / "file").touch()
    done = run("by_params", json=str(tmp_path / "file" / "result.json"))
    assert (done.states, done.tries) == ({"gate": "failed"}, 1)
    assert (done.xcom["verdict"], done.xcom["exit_code"]) == ("pass", 4)


def test_a_connection_error_is_retried(run, monkeypatch, unreachable):
    monkeypatch.setenv("WAREHOUSE_URL", unreachable)
    done = run("by_params")
    assert (done.states, done.tries, done.xcom["verdict"]) == ({"gate": "failed"}, 3, "error")
    assert "hunter2" not in done.xcom["reason"]


def test_a_connection_takes_the_place_of_the_url(run, warehouse, monkeypatch, tmp_path):
    warehouse("2026-03-01", missed=2)
    monkeypatch.setenv("WAREHOUSE_URL", f"sqlite:///{tmp_path}/absent.db")
    monkeypatch.setenv("AIRFLOW_CONN_ORDERS", json.dumps({"conn_type": "sqlite", "host": f"{tmp_path}/warehouse.db"}))
    result = tmp_path / "result.json"
    assert run("by_connection", json=str(result)).states == {"gate": "success"}
    assert json.loads(result.read_text())["rows"]["evaluated"] == 120

    done = run("by_connection", conn_id="order", json=str(result))
    assert (done.states, json.loads(result.read_text())["verdict"]) == ({"gate": "failed"}, "error")
    assert "The Airflow connection 'order' gave no database" in done.xcom["reason"]
