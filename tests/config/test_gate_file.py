"""`extends`, defaults for variables, keywords that are None, and what a run records of its gate."""

import json
from pathlib import Path

import pytest

import pipeline_eval as pe

BASE = "source: p.csv\nactual: a\npredicted: p\nrules: [rows >= 2]\n"


@pytest.fixture
def write(folder):
    def files(**texts):
        for name, text in {"p.csv": "a,p,g\n1,1,x\n1,0,y\n0,0,y\n", **texts}.items():
            path = Path(name.replace("__", "/") + ("" if "." in name else ".yaml"))
            path.parent.mkdir(exist_ok=True)
            path.write_text(text)

    return files


def mistakes(path, **keys):
    with pytest.raises(pe.GateError) as caught:
        pe.check(path, **keys)
    return str(caught.value).splitlines()


def test_lists_add_other_keys_replace_and_paths_are_their_files(write):
    write(
        base=BASE + "owner: all\nmeta: {a: 1, b: 1}\nwhere: g = :g\nvars: {g: x}\njson: base.json\n",
        team__mid="extends: ../base.yaml\nrules: [fn <= 1]\nslices: g\nhtml: mid.html\n",
        team__gate="extends: mid.yaml\nowner: us\nmeta: {b: 2}\nvars: {g: y}\n",
    )
    result = pe.check("team/gate.yaml", meta={"c": 3})
    assert [(check.rule, check.value) for check in result.checks] == [("rows >= 2", 2), ("fn <= 1", 1)]
    assert (result.name, result.run.owner, result.run.meta) == ("gate", "us", {"a": "1", "b": "2", "c": "3"})
    assert Path("base.json").exists() and Path("team/mid.html").exists()


def test_a_base_can_be_a_flag_and_a_score_replaces_its_labels(write, command):
    write(base=BASE, gate="score: p\n")
    assert command("check", "gate.yaml", "--extends", "base.yaml", "--json", "r.json").code == 0
    assert "predicted" not in json.loads(Path("r.json").read_text())["run"]["settings"]


def test_each_mistake_is_placed_in_the_file_that_holds_it(write):
    write(base="actual: a\nrules: [roc_auc >= 0.5]\nwindw: 7d\n", gate="extends: base.yaml\n" + BASE + "cutoff: x\n")
    assert [line.partition(": ")[0] for line in mistakes("gate.yaml")] == [
        "base.yaml, line 3",
        "gate.yaml, line 6",
        "base.yaml, line 2",
    ]


@pytest.mark.parametrize(
    ("base", "says"),
    [
        ("extends: gate.yaml\n", "base.yaml, line 1: The files extend one another in a circle"),
        ("extends: gone.yaml\n", "base.yaml, line 1: The gate file gone.yaml could not be read"),
        ("extends: ${NO_SUCH_BASE}\n", "base.yaml, line 1: The environment variable NO_SUCH_BASE is not set"),
        ("rules: [\n", "base.yaml, line 2: This is not valid YAML"),
    ],
)
def test_a_gate_whose_base_cannot_be_read_never_passes(write, base, says):
    write(base=base, gate="extends: base.yaml\n" + BASE)
    (mistake,) = mistakes("gate.yaml")
    assert mistake.startswith(says)


def test_a_misspelt_var_does_not_leave_the_bases_in_force(write):
    write(base=BASE + "where: g = :group\nvars: {group: y}\n", gate="extends: base.yaml\nvars: {grupo: x}\n")
    assert "Did you mean 'group'?" in mistakes("gate.yaml")[0]


def test_a_broken_file_still_clears_the_output_that_its_base_names(write):
    write(base=BASE + "json: r.json\n", gate="extends: base.yaml\n")
    assert pe.check("gate.yaml").passed
    write(gate="extends: base.yaml\nrules: [\n")
    mistakes("gate.yaml")
    assert json.loads(Path("r.json").read_text())["verdict"] == "error"


@pytest.mark.parametrize(
    ("typed", "value", "read"),
    [
        ("${V:-a b}", None, "a b"),
        ("${V:-a}", "", "a"),
        ("${V:-a}", "set", "set"),
        ("x${V:-}y", None, "xy"),
        ("${V:-${OTHER}}", None, "other"),
        ("${V:-${UNSET}}", "set", "set"),
        ("$${V:-a}", "set", "${V:-a}"),
    ],
)
def test_a_default_acts_as_in_a_shell(write, monkeypatch, typed, value, read):
    monkeypatch.setenv("OTHER", "other")
    monkeypatch.delenv("V", raising=False) if value is None else monkeypatch.setenv("V", value)
    write(gate=BASE + f"meta: {{m: '{typed}'}}\n")
    assert pe.check("gate.yaml").run.meta == {"m": read}


def test_a_value_from_the_environment_is_hidden_in_a_base_and_beside_a_default(write, monkeypatch):
    monkeypatch.setenv("DATA", "private-name.csv")
    monkeypatch.setenv("API_TOKEN", "t0ps3cret")
    base = BASE.replace("p.csv", "${DATA:-p.csv}") + "meta: {t: '${API_TOKEN}'}\n"
    write(**{"team__private-name.csv": "a,p\n1,1\n1,1\n"}, team__base=base, gate="extends: team/base.yaml\n")
    text = json.dumps(pe.check("gate.yaml").to_dict())
    assert "${DATA}" in text and "private-name" not in text and "t0ps3cret" not in text


def test_none_takes_a_key_out_with_the_variables_that_it_needs(write):
    write(gate=BASE + "where: g = 'y'\nhistory: runs.db\nemail: {to: '${NO_SUCH_TEAM}', from: a@example.com}\n")
    assert pe.check("gate.yaml", where=None, history=None, email=None).rows.total == 3
    assert pe.Gate.load("gate.yaml", email=None, history=None).check(None).rows.total == 2
    assert not Path("runs.db").exists()
    assert "no key 'wehre'" in mistakes("gate.yaml", email=None, wehre=None)[0]


def test_none_takes_out_an_inner_key(write):
    write(gate=BASE.replace("p.csv", "{path: p.csv, format: parquet}"))
    assert pe.check("gate.yaml", format=None).passed


def test_a_variable_that_another_key_needs_stays_a_mistake(write):
    write(gate="{source: p.csv, actual: a, predicted: p, rules: rows >= 1, where: '${NO_SUCH}', html: '${NO_SUCH}'}")
    assert "NO_SUCH is not set" in mistakes("gate.yaml", html=None)[0]


def test_the_digest_changes_with_how_a_gate_judges_and_with_nothing_else(write):
    write(base=BASE, gate="extends: base.yaml\nowner: us\nhtml: r.html\n")

    def digest(path="base.yaml", **keys):
        return pe.check(path, **keys).run.gate_digest

    assert digest() == digest("gate.yaml") == digest(meta={"commit": "abc"}, name="other")
    changes = [{}, {"rules": "fnr <= 5%"}, {"rules": "fnr <= 6%"}, {"where": "g = 'y'"}, {"confidence": "95%"}]
    changes += [{"rules": {"rule": "fnr <= 5%", "severity": "warn"}}, {"positive": 0}, {"rename": {"a": "b"}}]
    assert len({digest(**keys) for keys in changes}) == len(changes)


def test_an_error_carries_its_result_with_the_audit_trail(write):
    write(gate=BASE + "owner: us\n")
    with pytest.raises(pe.DataError) as caught:
        pe.check("gate.yaml", actual="gone", meta={"by": "job"})
    result = caught.value.result
    assert (result.verdict, result.exit_code, result.reason) == ("error", 2, str(caught.value))
    assert (result.run.owner, result.run.meta) == ("us", {"by": "job"}) and result.run.gate_digest
    assert 0 < result.run.durations["count"] <= result.run.durations["total"]


def test_a_pass_that_was_not_delivered_raises_for_its_verdict(write):
    write(gate=BASE)
    with pytest.warns(UserWarning, match="could not be written"):
        result = pe.check("gate.yaml", html="p.csv/report.html")
    with pytest.raises(pe.VerdictError, match="`html` could not be written") as caught:
        result.raise_for_verdict()
    assert caught.value.result is result and result.exit_code == 4
