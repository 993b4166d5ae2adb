"""Logging to MLflow on SQLite. In the spam example, 40 of 170 spam are missed and 940 of 1,000 are right."""

import json
import runpy
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import pipeline_eval as pe

mlflow = pytest.importorskip("mlflow")

from mlflow.utils.validation import _validate_metric_name  # noqa: E402

from pipeline_eval.integrations.mlflow import _name, log_result  # noqa: E402

pytestmark = pytest.mark.xdist_group("mlflow")

EXAMPLES = Path(__file__).parents[2] / "examples"
SPAM = {"source": EXAMPLES / "spam" / "predictions.csv", "actual": "label", "predicted": "guess", "positive": "spam"}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    home = tmp_path_factory.mktemp("mlflow")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{home}/mlflow.db")
        patch.setenv("MLFLOW_REGISTRY_URI", f"sqlite:///{home}/mlflow.db")
        patch.setenv("MLFLOW_EXPERIMENT_ID", mlflow.create_experiment("gates", (home / "artifacts").as_uri()))
        yield mlflow.MlflowClient()


@pytest.fixture
def new_run(client):
    return lambda: client.create_run(client.get_experiment_by_name("gates").experiment_id).info.run_id


def test_the_active_run_gets_the_metrics_the_verdict_and_the_page(client, folder):
    rules = ["fnr <= 5%", "accuracy >= 90% by language", "rows >= 10"]
    result = pe.check(**SPAM, name="spam", owner="mail-team", meta={"commit": "4f2a"}, rules=rules)
    with mlflow.start_run() as run:
        log_result(result)
    logged = client.get_run(run.info.run_id).data
    assert (logged.metrics["spam/accuracy"], logged.metrics["spam/rows"]) == (0.94, 1000)
    assert logged.metrics["spam/recall.spam"] == pytest.approx(130 / 170)
    tags = [logged.tags[f"spam/{name}"] for name in ("verdict", "owner", "meta.commit", "run")]
    assert tags == ["fail", "mail-team", "4f2a", result.run.id]
    files = Path(client.download_artifacts(run.info.run_id, "spam", str(folder)))
    assert "40 of 170 spam missed" in (files / "report.html").read_text(encoding="utf-8")
    assert json.loads((files / "result.json").read_text())["verdict"] == "fail"
    assert pe.check(**SPAM, counts=files / "result.json", rules="accuracy == 94%").passed


def test_gates_that_share_a_run_keep_their_own_verdicts(client, new_run):
    run = new_run()
    log_result(pe.check(**SPAM, name="strict", rules="fnr <= 5%"), run)
    log_result(pe.check(**SPAM, name="lax", rules="fnr <= 50%"), run)
    log_result(pe.report(**SPAM, name="figures"), run)
    assert [client.get_run(run).data.tags[f"{name}/verdict"] for name in ("strict", "lax", "figures")] == [
        "fail",
        "pass",
        "report",
    ]


def test_an_error_leaves_no_figure_of_an_earlier_pass(client, new_run):
    run = new_run()
    for name in ("spam", "spam-2"):
        log_result(pe.check(**SPAM, name=name, rules="fnr <= 50%"), run)
    with pytest.raises(pe.PipelineEvalError) as raised:
        pe.check(**SPAM | {"actual": "absent"}, name="spam", rules="fnr <= 50%")
    log_result(raised.value.result, run)
    logged = client.get_run(run).data
    assert (logged.tags["spam/verdict"], logged.metrics["spam-2/accuracy"]) == ("error", 0.94)
    assert {str(value) for name, value in logged.metrics.items() if name.startswith("spam/")} == {"nan"}


def test_any_labels_are_logged_apart_and_an_undefined_figure_is_left_out(client, new_run):
    rows = {"a": ["a+b", "a+b", "a/b", "../x"], "p": ["a+b", "a/b", "a/b", "a/b"]}
    run = new_run()
    log_result(pe.report(rows, name="../up", actual="a", predicted="p", classes=["a+b", "a/b", "../x"]), run)
    metrics = client.get_run(run).data.metrics
    assert sorted(value for name, value in metrics.items() if "/recall." in name) == [0, 0.5, 1]
    assert sorted(value for name, value in metrics.items() if "/precision." in name) == pytest.approx([1 / 3, 1])


@given(st.text(min_size=1, max_size=300), st.text(max_size=300))
def test_mlflow_takes_every_name(gate, label):
    _validate_metric_name(f"{_name(gate)}/{_name(f'recall({label})')}")


def test_there_must_be_a_run(client):
    with pytest.raises(pe.GateError, match="No MLflow run is active"):
        log_result(pe.report(**SPAM))


def test_the_example_moves_the_alias_only_on_a_pass(client, new_run, monkeypatch):
    """Version 1 finds 170 of 200 who left and version 2 finds 140. Version 3 has no predictions."""
    client.create_registered_model("churn")
    for number, code, verdict in (1, 0, "pass"), (2, 1, "fail"), (3, 3, "inconclusive"):
        run = new_run()
        client.create_model_version("churn", f"runs:/{run}/model", run)
        monkeypatch.setattr(sys, "argv", ["promote.py", "churn", str(number)])
        with pytest.raises(SystemExit) as ended:
            runpy.run_path(str(EXAMPLES / "mlflow" / "promote.py"))
        assert (ended.value.code, client.get_run(run).data.tags["churn/verdict"]) == (code, verdict)
        assert int(client.get_model_version_by_alias("churn", "champion").version) == 1
