"""The manual's recipe for a new engine: one declaration, and a class only if the driver needs one."""

import sqlite3
from dataclasses import replace

import pytest

import pipeline_eval as pe
from pipeline_eval.engines import registry
from pipeline_eval.engines.databases.sqlite import SQLite
from pipeline_eval.engines.registry import EngineSpec
from tests.engines import loading
from tests.manual import blocks

KEYS = {"actual": "a", "predicted": "p", "rules": ["fn == 1"]}


@pytest.fixture
def declare(monkeypatch):
    """Declares an engine whose SQL is like another's, under one of SQLGlot's names that no engine has."""

    def add(name, like, **keys):
        dialect = replace(registry.find_dialect(like).dialect, name=name)
        monkeypatch.setattr(registry, "ENGINES", [*registry.ENGINES, EngineSpec(dialect, **keys)])

    return add


@pytest.fixture
def from_the_manual():
    (text,) = (block.text for block in blocks("docs/architecture.md") if block.text.startswith("EngineSpec("))
    return eval(text, vars(registry))


def test_a_declaration_is_a_dialect(from_the_manual, monkeypatch):
    monkeypatch.setattr(registry, "ENGINES", [*registry.ENGINES, from_the_manual])
    assert "GROUP BY" in pe.Gate({"table": "predictions"}, **KEYS).sql("risingwave")


@loading.on(loading.postgres)
def test_a_database_with_a_sqlalchemy_driver_needs_only_its_declaration(load, from_the_manual, monkeypatch):
    source = load({"a": [1, 1, 0], "p": [1, 0, 0]})
    source["url"] = source["url"].replace("postgresql+psycopg", "rw")
    with pytest.raises(pe.GateError, match="'rw' are not supported"):
        pe.check(source, **KEYS)
    monkeypatch.setattr(registry, "ENGINES", [*registry.ENGINES, from_the_manual])
    result = pe.check(source, timezone="Asia/Tokyo", **KEYS)
    assert (result.passed, result.rows.total) == (True, 3)
    assert result.run.query.startswith("SET TRANSACTION READ ONLY;\nSET TIME ZONE 'Asia/Tokyo';")


class Connection(sqlite3.Connection):
    __module__ = "new_driver.dbapi"


class Logging(SQLite):
    def execute(self, sql):
        self.raw.sent.append(sql)
        super().execute(sql)


def test_a_drivers_connection_gets_the_declared_class(declare):
    declare("materialize", "sqlite", engine_class=f"{__name__}:Logging", packages=("new_driver",))
    connection = Connection(":memory:")
    connection.sent = []
    assert pe.check(connection, query="SELECT 1 AS a, 0 AS p", **KEYS).passed
    assert "GROUP BY" in connection.sent[-1]
    connection.close()
