"""The key `connect_args`: the types of its values, its secrets, and where it is refused."""

from pathlib import Path

import pytest

import pipeline_eval as pe
from pipeline_eval.config.redactor import Redactor
from tests.servers import free_port

KEYS = {"actual": "a", "predicted": "p", "rules": ["fn == 0"]}
GATE = """
source:
  url: postgresql://127.0.0.1/ml
  table: scored
  connect_args:
    port: 5439
    user: "1234"
    password: ${PIN}
    iam: false
    options: {passphrase: typed-in-full, hosts: ["${HOST}", 2.5]}
"""


@pytest.fixture
def raw(folder, monkeypatch):
    monkeypatch.setenv("PIN", "80417")
    monkeypatch.setenv("HOST", "db.internal")
    Path("gate.yaml").write_text(GATE)
    return pe.Gate("gate.yaml", **KEYS).raw


def test_values_have_the_types_that_they_are_written_in(raw):
    options = {"passphrase": "typed-in-full", "hosts": ["db.internal", 2.5]}
    wanted = {"port": 5439, "user": "1234", "password": "80417", "iam": False, "options": options}
    assert raw.get("source").connect_args == wanted


def test_secrets_and_values_from_the_environment_are_hidden_at_any_depth(raw):
    assert Redactor(raw).hide("80417, typed-in-full, db.internal, 5439") == "***, ***, ${HOST}, 5439"


def test_objects_from_python_are_passed_as_they_are():
    arguments = {"private_key": b"\0key", "credentials_provider": print, "headers": [("a", "b")]}
    gate = pe.Gate("postgresql://127.0.0.1", table="scored", connect_args=arguments, **KEYS)
    assert gate.raw.get("source").connect_args == arguments


@pytest.mark.parametrize("source", ["rows.csv", {"url": "sqlite:///ml.db", "table": "t"}])
def test_a_source_without_a_server_takes_none(folder, source):
    with pytest.raises(pe.GateError, match="is for the `url` of a database server"):
        pe.check(source, connect_args={"timeout": 3}, **KEYS)


def test_the_truth_cannot_sign_in_otherwise():
    truth = {"source": {"table": "labels", "connect_args": {"user": "other"}}, "key": "id"}
    with pytest.raises(pe.GateError, match="read on the source's connection"):
        pe.check({"url": f"postgresql://127.0.0.1:{free_port()}", "table": "t"}, truth=truth, **KEYS)
