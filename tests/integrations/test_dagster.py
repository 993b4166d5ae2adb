"""Runs in Dagster's in-process executor. In the spam example, 40 of 170 spam are missed and 940 of 1,000 are right."""

import json
import runpy
from pathlib import Path

import pytest
import yaml

import pipeline_eval as pe

dg = pytest.importorskip("dagster")

from pipeline_eval.integrations.dagster import gate_checks  # noqa: E402

SPAM = {
    "source": str(Path(__file__).parents[2] / "examples" / "spam" / "predictions.csv"),
    "actual": "label",
    "predicted": "guess",
    "positive": "spam",
}
RETRIES = dg.RetryPolicy(max_retries=2)


@dg.asset
def scored():
    pass


@dg.asset(deps=[scored])
def published():
    pass


@pytest.fixture
def instance():
    with dg.DagsterInstance.ephemeral(settings={"telemetry": {"enabled": False}}) as instance:
        yield instance


@pytest.fixture
def gate(folder):
    def write(*rules, **keys):
        (folder / "spam.yaml").write_text(yaml.safe_dump(SPAM | {"rules": list(rules)} | keys))
        return folder / "spam.yaml"

    return write


@pytest.fixture
def run(instance):
    def run(gate, **options):
        checks = gate_checks(gate, asset=scored, retry_policy=RETRIES, **options)
        return dg.materialize([scored, checks, published], instance=instance, raise_on_error=False)

    return run


def made(result):
    return {event.asset_key.to_user_string() for event in result.get_asset_materialization_events()}


def checks(result):
    return {check.check_name: (check.passed, check.severity.value) for check in result.get_asset_check_evaluations()}


def retries(result):
    return sum(event.is_step_up_for_retry for event in result.all_events)


def failure(result):
    (event,) = result.get_step_failure_events()
    return event.step_failure_data.error.to_string()


def test_the_example_warns_and_publishes(examples, instance):
    defs = runpy.run_path(str(examples / "dagster" / "definitions.py"))["defs"]
    result = dg.materialize([*defs.assets, *defs.asset_checks], instance=instance)
    assert made(result) == {"predictions", "published"}
    assert checks(result) == {
        "spam__accuracy_at_least_90_pct": (True, "WARN"),
        "spam__fnr_at_most_25_pct": (True, "WARN"),
        "spam__fnr_at_most_5_pct": (False, "WARN"),
    }


def test_a_broken_rule_stops_downstream_assets_and_is_not_retried(run, gate, folder):
    result = run(gate("fnr <= 5%", "accuracy >= 90%", json="result.json"))
    assert (result.success, made(result), retries(result)) == (False, {"scored"}, 0)
    broken, met = result.get_asset_check_evaluations()
    assert (broken.passed, broken.severity.value, met.passed) == (False, "ERROR", True)
    assert (broken.metadata["value"].value, broken.metadata["limit"].value) == (40 / 170, 0.05)
    assert "40 of 170" in broken.metadata["reason"].value
    assert json.loads((folder / "result.json").read_text())["verdict"] == "fail"


def test_inconclusive_blocks(run, gate):
    result = run(gate("recall(phishing) >= 50%"))
    assert made(result) == {"scored"}
    assert result.get_asset_check_evaluations()[0].metadata["status"].value == "inconclusive"


def test_an_absent_slice_stops_even_a_gate_of_warnings(run, gate):
    result = run(gate({"rule": "fnr <= 50%", "severity": "warn"}, required_slices={"language": ["Welsh"]}))
    assert made(result) == {"scored"}
    assert checks(result) == {"spam__fnr_at_most_50_pct": (False, "ERROR")}


def test_a_waived_rule_passes(run, gate):
    waiver = {"until": "2999-01-01", "owner": "mail-team", "reason": "retraining"}
    result = run(gate({"rule": "fnr <= 5%", "waive": waiver}))
    assert made(result) == {"scored", "published"}
    assert result.get_asset_check_evaluations()[0].metadata["status"].value == "waived"


def test_rules_with_one_text_are_judged_apart(run, gate):
    result = run(gate("fnr <= 25%", {"rule": "fnr <= 25%", "confidence": "95%"}))
    assert checks(result) == {
        "spam__fnr_at_most_25_pct": (True, "WARN"),
        "spam__fnr_at_most_25_pct__2": (False, "ERROR"),
    }


def test_a_rule_without_a_check_of_its_own_still_blocks(run, gate):
    result = run(gate("accuracy >= 90%"), keys=lambda _: {"rules": ["fnr <= 5%"]})
    assert (made(result), retries(result)) == ({"scored"}, 0)
    assert "1 of 2 checks failed" in failure(result)


def test_a_wrong_column_blocks_and_is_not_retried(run, gate):
    result = run(gate("fnr <= 50%", actual="lable"))
    assert (made(result), retries(result)) == ({"scored"}, 0)
    assert "Did you mean 'label'?" in failure(result)


def test_a_pass_that_is_not_delivered_blocks(run, gate):
    result = run(gate("fnr <= 50%", json="spam.yaml/result.json"))
    assert made(result) == {"scored"}
    assert "could not be written" in failure(result)


def test_a_connection_error_is_retried(run, gate, unreachable):
    result = run(gate("fnr <= 50%", source={"url": unreachable, "table": "mail"}))
    assert (made(result), retries(result)) == ({"scored"}, 2)
    assert "hunter2" not in failure(result)


@pytest.mark.parametrize(("day", "passed"), [("2026-03-01", True), ("2026-03-02", False)])
def test_a_partition_gives_the_window(examples, warehouse, instance, day, passed):
    warehouse("2026-03-01", missed=2)
    warehouse("2026-03-02", missed=3)

    @dg.asset(partitions_def=dg.DailyPartitionsDefinition("2026-03-01"))
    def daily():
        pass

    def window(context):
        start, end = context.partition_time_window
        return {"start": start, "end": end, "vars": {"version": "v7"}}

    gated = gate_checks(examples / "airflow" / "gate.yaml", asset=daily, keys=window)
    result = dg.materialize([daily, gated], partition_key=day, instance=instance, raise_on_error=False)
    assert checks(result)["fraud_daily__fnr_at_most_10_pct"][0] is passed


def test_rules_that_cannot_be_read_are_refused_when_the_definitions_load(gate):
    with pytest.raises(pe.GateError, match="5%"):
        gate_checks(gate("fnr <= 5"), asset=scored)


def test_retries_tell_of_an_error_once(run, gate, webhook, unreachable):
    keys = {"notify": {"url": webhook.url, "when": "changed"}, "history": "runs.db"}
    assert retries(run(gate("fnr <= 50%", source={"url": unreachable, "table": "mail"}, **keys))) == 2
    assert run(gate("fnr <= 50%", **keys)).success
    assert webhook.verdicts == ["error", "pass"]


def test_a_base_gives_checks_too_and_none_takes_a_key_out(run, gate, webhook, folder):
    (folder / "base.yaml").write_text(yaml.safe_dump({"rules": ["fnr <= 5%"], "notify": webhook.url}))
    result = run(gate("accuracy >= 90%", extends="base.yaml"), keys={"notify": None})
    assert {name: passed for name, (passed, _) in checks(result).items()} == {
        "spam__fnr_at_most_5_pct": False,
        "spam__accuracy_at_least_90_pct": True,
    }
    assert webhook.messages == []
