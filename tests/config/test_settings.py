import json
from datetime import timedelta
from pathlib import Path

import pytest

import pipeline_eval as pe

GATE = "source: rows.csv\nactual: a\npredicted: p\nrules: [accuracy >= 50%]\n"


@pytest.fixture
def gate(folder):
    (folder / "team").mkdir()
    (folder / "team/rows.csv").write_text("a,p,s,model\nno,no,0.1,v7\n01,01,0.9,v7\n01,no,0.8,v8\n")

    def write(text):
        (folder / "team/gate.yaml").write_text(text)
        return "team/gate.yaml"

    return write


def test_all_mistakes_come_together_with_their_lines_before_any_data_is_read(gate, command):
    path = gate(
        "source: absent.csv\nactuall: a\npredicted: p\npredicted: q\nwindow: soon\n"
        "rules:\n  - fnr <= 5\n  - {rule: fnr <= 5%, severty: warn}\n"
    )
    done = command("check", path)
    assert done.code == 2
    for line, says in [
        (2, "Did you mean 'actual'"),
        (4, "repeated"),
        (5, "such as 7d"),
        (7, "Did you mean 5%"),
        (8, "'severity'"),
    ]:
        assert any(f"gate.yaml, line {line}:" in text and says in text for text in done.err.splitlines()), (
            line,
            done.err,
        )
    assert "absent.csv" not in done.err


def test_labels_are_read_as_typed_and_paths_start_from_the_file(gate):
    result = pe.Gate.load(gate(GATE + "classes: [no, 01]\npositive: 01\njson: out/r.json\n")).check()
    assert (result.classes, result.positive, result.name) == (("no", "01"), "01", "gate")
    assert json.loads(Path("team/out/r.json").read_text())["verdict"] == "pass"


@pytest.mark.parametrize(
    ("key", "span", "read"),
    [
        ("timeout", timedelta(days=1), timedelta(hours=24)),
        ("timeout", timedelta(seconds=0.5), timedelta(milliseconds=500)),
        ("matures_after", timedelta(days=200, hours=1), timedelta(hours=4801)),
        ("window", timedelta(weeks=1, microseconds=5), timedelta(days=7)),
    ],
)
def test_a_span_may_be_a_timedelta(key, span, read):
    assert pe.Gate(actual="a", predicted="p", time="t", **{key: span}).raw.get(key) == read


@pytest.mark.parametrize(
    ("key", "span"), [("window", timedelta(hours=36)), ("timeout", timedelta(0)), ("matures_after", timedelta(-1))]
)
def test_a_timedelta_has_the_limits_of_its_key(key, span):
    with pytest.raises(pe.GateError, match=f"`{key}` must be"):
        pe.Gate(actual="a", predicted="p", time="t", **{key: span})


def test_flags_override_and_rules_slices_and_vars_add(gate, command):
    path = gate(GATE + "where: model IN (:one, :two)\nvars: {one: v7, two: v7}\npositive: no\n")
    flags = ["--var", "two=v8", "--rule", "fn == 0", "--slice", "model", "--score", "s", "--positive", "01"]
    assert command("check", path, *flags, "--json", "r.json").code == 0
    result = json.loads(Path("r.json").read_text())
    assert [(check["metric"], check["value"]) for check in result["checks"]] == [("accuracy", 1), ("fn(01)", 0)]
    assert [own["rows"] for own in result["slices"]] == [2, 1]


def test_the_environment(gate, monkeypatch):
    path = gate(GATE + "name: ${TEAM}-$${TEAM}\n")
    monkeypatch.delenv("TEAM", raising=False)
    with pytest.raises(pe.GateError, match="line 5: The environment variable TEAM is not set"):
        pe.Gate.load(path)
    monkeypatch.setenv("TEAM", "risk")
    assert pe.Gate.load(path).check().name == "risk-${TEAM}"


@pytest.mark.parametrize(
    ("keys", "says"),
    [
        ({"predicted": None}, "one of `predicted`"),
        ({"cutoff": 0.5}, "`cutoff` needs `score`"),
        ({"predicted": "a"}, "both the column 'a'"),
        ({"champion": "p"}, "champion.*the column 'p'"),
        ({"predicted": "A"}, "both the column 'a'"),
        ({"champion": "P"}, "champion.*the column 'p'"),
        ({"predicted": None, "score": "p", "champion": {"score": "p", "cutoff": 0.5}}, "champion.*the column 'p'"),
        ({"window": "7d"}, "`window` needs `time`"),
        ({"time": "t", "window": "7d", "start": "2026-01-01"}, "not both"),
        ({"time": "t", "window": "36h"}, "whole days"),
        ({"time": "t", "start": "2026-02-01", "end": "2026-01-01"}, "`start` must be before `end`"),
        ({"timezone": "Europe/Berlim"}, "Did you mean 'Europe/Berlin'"),
        ({"repeats": "latest", "id": "k"}, "`repeats: latest` needs `time`"),
        ({"repeats": "first", "time": "t"}, "`repeats` needs `truth` or `id`"),
        ({"rules": "repeated_keys == 0"}, "needs `truth` or `id`"),
        ({"rules": "unmatched_truth == 0", "id": "k"}, "needs `truth`,"),
        ({"rules": []}, "no rule"),
        ({"rules": "roc_auc >= 0.9"}, "needs `score`"),
        ({"rules": "cost <= 3"}, "needs `costs`"),
        ({"rules": {"rule": "fn <= 3", "confidence": "95%"}}, "is on a count"),
        ({"rules": "fnr == 0", "confidence": 0.95}, "cannot be shown with confidence"),
        ({"rules": {"rule": "fnr <= 5%", "waive": {"until": "2030-01-01"}}}, "needs `owner` and `reason`"),
        ({"confidence": 95}, "such as 95%"),
        ({"costs": {"1 -> 0": -4}}, "not negative"),
        ({"classes": [1, "1.0"]}, "names a class twice"),
        ({"classes": ["ham", "spam"], "no_actual": "hamm"}, "Did you mean 'ham'"),
        ({"email": {"to": "ml@example.com\nBcc: x@example.com", "from": "gate@example.com"}}, "an email address"),
        ({"posative": 1}, "Did you mean 'positive'"),
    ],
)
def test_mistakes_in_keywords(keys, says):
    with pytest.raises(pe.GateError, match=says):
        pe.check({"a": [1], "p": [1]}, **{"actual": "a", "predicted": "p", "rules": "fnr <= 5%", **keys})


def test_a_gates_confidence_is_the_default_for_ratios_only():
    rules = ["fnr <= 5%", "fn <= 1", {"rule": "fnr <= 4%", "confidence": "none"}]
    result = pe.check({"a": [1, 0], "p": [1, 0]}, actual="a", predicted="p", confidence="95%", rules=rules)
    assert [check.status for check in result.checks] == ["inconclusive", "pass", "pass"]


def test_two_columns_may_differ_in_letter_case_only(gate):
    Path("cased.csv").write_text("y,Y\n1,0\n0,0\n")
    assert pe.report("cased.csv", actual="y", predicted="Y").metrics["accuracy"].value == 0.5


def test_a_hidden_name_cannot_key_a_history(gate, monkeypatch):
    monkeypatch.setenv("TENANT_KEY", "north")
    with pytest.raises(pe.GateError, match="line 5: `name` holds a secret"):
        pe.Gate.load(gate(GATE + "name: fraud-${TENANT_KEY}\nhistory: runs.db\n"))


def test_a_misspelt_var_does_not_leave_the_default_in_force(gate, command):
    path = gate(GATE + "where: model = :version\nvars: {version: v7}\n")
    done = command("check", path, "--var", "verison=v8")
    assert done.code == 2 and "Did you mean 'version'" in done.err
    assert command("check", path, "--where", "model = :other", "--var", "other=v8").code == 1


def test_two_sources_are_one_too_many(gate, command):
    done = command("report", "other.csv", "--source", "team/rows.csv", "--actual", "a", "--predicted", "p")
    assert done.code == 2 and "Give one" in done.err
