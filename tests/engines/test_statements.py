"""What shows of a gate's statements: the log, the tags, and the one that failed."""

import json
import logging
import re
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
import yaml

import pipeline_eval as pe
from tests.engines import loading
from tests.engines.loading import execute, on
from tests.servers import PASSWORD
from tests.stand_ins.fixtures import requests_to

KEYS = {"name": "Fraud, daily", "actual": "a", "predicted": "p", "rules": ["fn == 0"]}
ROWS = {"a": [1, 0], "p": [1, 0], "model": ["v7", "v8"]}
TAG = "pipeline-eval:fraud__daily"


@pytest.fixture
def run(load, command, monkeypatch, caplog):
    """Runs a gate file with a secret variable, and gives its result and its log."""

    def with_filter(where):
        monkeypatch.setenv("PEPPER", "zq81'hun\\ter${x}")
        gate = KEYS | {"source": load(ROWS), "where": where, "vars": {"pepper": "${PEPPER}"}}
        Path("gate.yaml").write_text(yaml.safe_dump(gate))
        with caplog.at_level(logging.INFO, "pipeline_eval"):
            done = command("check", "gate.yaml", "--json", "-")
        lines = [record.getMessage() for record in caplog.records if record.name == "pipeline_eval"]
        assert not re.search(f"zq81|hun\\\\|{PASSWORD}", done.text + "".join(lines))
        return json.loads(done.out), [line for line in lines if "a statement" in line]

    return with_filter


@on(loading.duckdb_file, loading.sqlite, loading.postgres, loading.mysql, loading.clickhouse, *loading.STAND_INS)
def test_each_statement_is_logged_with_its_time_and_without_secrets(run):
    result, lines = run("model <> :pepper")
    assert all(re.fullmatch(r"Fraud, daily: a statement ran in \d+\.\d{3} s: .+", line) for line in lines)
    for statement in result["run"]["query"].split(";\n"):
        assert any(line.endswith(" ".join(statement.split())) for line in lines), statement
    assert "${PEPPER}" in result["run"]["query"]


@on(loading.mysql, loading.sqlite)
def test_a_filter_that_starts_like_a_statement_shows_no_secret(run, caplog):
    result, _ = run("replace(model, '-', '') <> :pepper AND COALESCE(model, :pepper) <> LOWER(:pepper)")
    assert result["verdict"] == "pass"
    assert "zq81" not in caplog.text


@on(loading.postgres)
def test_nan_is_missing_in_a_filter_that_starts_like_a_statement(load, caplog):
    source = load(ROWS | {"show": [1.0, float("nan")]})
    assert pe.check(source, where="show > 0", **KEYS).rows.total == 1
    assert "show > 0" not in caplog.text


@on(loading.duckdb_file, loading.postgres, loading.bigquery)
@pytest.mark.parametrize(
    ("where", "failed"), [("absent <> :pepper", "pe_one"), ("CAST(model AS NUMERIC) > LENGTH(:pepper)", "COUNT(")]
)
def test_the_statement_that_failed_is_in_the_result(run, where, failed):
    result, lines = run(where)
    assert result["verdict"] == "error"
    assert failed in result["run"]["query"] and "${PEPPER}" in result["run"]["query"]
    assert failed in next(line for line in lines if "a statement failed" in line)


@on(loading.postgres)
def test_postgres_has_the_tag_as_its_application_unless_the_user_named_one(load):
    source = load(ROWS)
    keys = KEYS | {"where": "current_setting('application_name') = :tag", "table": source["table"]}
    with closing(sa.create_engine(source["url"], poolclass=sa.NullPool).raw_connection()) as pooled:
        assert pe.check(pooled.dbapi_connection, vars={"tag": TAG}, **keys).rows.total == 2
        assert pooled.dbapi_connection.execute("SHOW application_name").fetchall() == [("",)]
    assert pe.check(source, connect_args={"application_name": "own"}, vars={"tag": "own"}, **keys).rows.total == 2


@on(*loading.STAND_INS)
def test_a_cloud_warehouse_is_told_the_gates_name(load, engine):
    pe.check(load(ROWS), **KEYS)
    requests = requests_to(engine.__name__)
    counting = [request for request in requests if "GROUP BY" in request.get("sql", request.get("query", ""))][-1]
    match engine.__name__:
        case "snowflake":
            assert counting["parameters"]["QUERY_TAG"] == TAG
        case "redshift":
            assert {"sql": f"SET query_group TO '{TAG}'"} in requests
        case "bigquery" | "databricks":
            assert (counting.get("labels") or counting["query_tags"])["pipeline_eval_gate"] == "fraud__daily"


@on(loading.trino)
def test_trino_has_the_tag_among_its_client_tags(load):
    import requests

    pe.check(source := load(ROWS), **KEYS)
    counting = f"query LIKE 'WITH pe_rows%{source['table']}%'"
    [(query_id,)] = execute(source, f"SELECT query_id FROM system.runtime.queries WHERE {counting}")
    address = f"http://127.0.0.1:{sa.make_url(source['url']).port}/v1/query/{query_id}"
    assert requests.get(address, headers={"X-Trino-User": "gate"}).json()["session"]["clientTags"] == [TAG]


@on(loading.spark_frame)
def test_spark_jobs_have_the_tag(load, spark):
    context = spark[0].sparkContext
    pe.check(load(ROWS), **KEYS)
    assert len(context._jsc.sc().statusTracker().getJobIdsForTag(TAG)) > 0
    assert not context.getJobTags()
