import json
import subprocess
import sys
from pathlib import Path

import pytest

import pipeline_eval as pe

EXAMPLES = Path(__file__).parents[2] / "examples"
SPAM = EXAMPLES / "spam" / "predictions.csv"
KEYS = {"actual": "label", "predicted": "guess", "positive": "spam"}


def test_the_result_has_the_documented_shape():
    result = pe.check(SPAM, **KEYS, name="spam", rules=["accuracy >= 90%", "fnr <= 5%"]).to_dict()
    assert [result[key] for key in ("format", "name", "verdict", "reason", "classes", "positive")] == [
        2, "spam", "fail", "1 of 2 checks failed", ["ham", "spam"], "spam",
    ]  # fmt: skip
    assert (
        result["rows"].items()
        >= {"total": 1000, "evaluated": 1000, "no_actual": 0, "no_prediction": 0, "immature": 0}.items()
    )
    assert {"actual": "spam", "predicted": "ham", "count": 40} in result["matrix"]
    assert result["metrics"]["recall(spam)"]["value"] == 130 / 170
    wanted = {
        "rule": "fnr <= 5%",
        "metric": "fnr(spam)",
        "slice": {},
        "severity": "block",
        "status": "fail",
        "value": 40 / 170,
        "limit": 0.05,
    }
    assert result["checks"][1].items() >= wanted.items()
    assert (result["checks"][1]["low"], result["checks"][1]["high"]) == pytest.approx((0.1778, 0.3044), abs=1e-4)


def test_truth_and_raising():
    passed, failed = (pe.check(SPAM, **KEYS, rules=rule) for rule in ("fnr <= 25%", "fnr <= 5%"))
    assert (bool(passed), passed.passed, bool(failed), failed.exit_code) == (True, True, False, 1)
    passed.raise_for_verdict()
    with pytest.raises(pe.VerdictError, match="40 of 170 spam missed"):
        failed.raise_for_verdict()


def test_a_report_judges_nothing():
    result = pe.report(SPAM, **KEYS, rules="fnr <= 5%")
    assert (result.verdict, result.passed, result.exit_code, list(result.checks)) == (None, False, 0, [])


def test_one_gate_on_several_sources():
    gate = pe.Gate(**KEYS, rules="fn == 0")
    assert gate.check({"label": ["spam", "ham"], "guess": ["spam", "ham"]}).verdict == "pass"
    assert gate.check(SPAM).verdict == "fail"
    with pytest.raises(pe.GateError, match="`source` is missing"):
        gate.check()


def test_an_error_is_raised_and_written(folder):
    (folder / "r.json").write_text('{"verdict": "pass"}')
    with pytest.raises(pe.DataError, match="Did you mean 'label'"):
        pe.check(SPAM, actual="lable", predicted="guess", rules="accuracy >= 90%", json="r.json")
    assert json.loads((folder / "r.json").read_text())["verdict"] == "error"


def test_a_gate_file_that_does_not_load_leaves_no_earlier_pass(folder):
    (folder / "r.json").write_text('{"verdict": "pass"}')
    (folder / "gate.yaml").write_text("actual: [\njson: r.json\n")
    with pytest.raises(pe.GateError, match="not valid YAML"):
        pe.Gate.load("gate.yaml")
    assert json.loads((folder / "r.json").read_text())["verdict"] == "error"


def test_a_crash_is_an_error(monkeypatch):
    monkeypatch.setattr("pipeline_eval.api.evaluate.evaluation", lambda *_: 1 / 0)
    with pytest.raises(pe.PipelineEvalError, match="unexpected ZeroDivisionError"):
        pe.check(SPAM, **KEYS, rules="fnr <= 25%")


def test_a_run_on_a_file_loads_no_heavy_library(folder):
    script = f"""
import sys, pipeline_eval as pe
pe.check({str(SPAM)!r}, **{KEYS}, rules="fnr <= 5% by language", html="r.html", json="r.json")
assert callable(pe.report)
print(*sys.modules)"""
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    heavy = {
        "numpy",
        "scipy",
        "pandas",
        "polars",
        "pyarrow",
        "sqlglot",
        "sqlalchemy",
        "great_expectations",
        "airflow",
        "dagster",
    }
    assert "duckdb" in loaded
    assert not heavy & set(loaded)
    unused = ["engines.registry", "config.masks", "storage.bucket", "counting.nested_column", "counting.bind_truth"]
    assert not {"logging", *(f"pipeline_eval.{module}" for module in unused)} & set(loaded)


def test_report_stays_the_function_whatever_is_imported_first():
    script = "import pipeline_eval.report.page, pipeline_eval as pe; from pipeline_eval import *; print(pe.report)"
    assert "<function report" in subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout


def test_a_schedulers_timeout_is_written_as_an_error_and_raised_again(folder, monkeypatch):
    class Timeout(BaseException):
        pass

    def time_out(*_):
        raise Timeout

    monkeypatch.setattr("pipeline_eval.api.evaluate.evaluation", time_out)
    with pytest.raises(Timeout):
        pe.check(SPAM, **KEYS, rules="fnr <= 25%", json="r.json")
    assert json.loads((folder / "r.json").read_text())["verdict"] == "error"
