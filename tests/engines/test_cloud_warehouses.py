"""Signing in to the cloud warehouses, and their restricted tables. Each runs on a stand-in, not on the service."""

import json
import os
import subprocess
import sys
from base64 import urlsafe_b64decode
from pathlib import Path

import pytest
import sqlalchemy as sa
import yaml

import pipeline_eval as pe
from tests.conftest import ROOT
from tests.engines import loading
from tests.engines.loading import execute, new_name, on
from tests.servers import PASSWORD, free_port
from tests.stand_ins.fixtures import private_key, requests_to

KEYS = {"actual": "a", "predicted": "p", "rules": ["fn == 0"]}
ROWS = {"a": [1, 0], "p": [1, 0]}


@pytest.fixture
def sign_in(load, command):
    """Runs a gate file whose URL has no password, and gives all that it printed and wrote."""

    def run(**arguments):
        source = load(ROWS)
        source["url"] = source["url"].replace(f":{PASSWORD}@", "@")
        source["connect_args"] = source["connect_args"] | arguments
        Path("gate.yaml").write_text(yaml.safe_dump(KEYS | {"source": source, "json": "r.json", "html": "r.html"}))
        done = command("check", "gate.yaml")
        assert done.code == 0, done.text
        return done.text + Path("r.json").read_text() + Path("r.html").read_text()

    return run


def last_login(name):
    return [request["login"] for request in requests_to(name) if "login" in request][-1]


@on(loading.snowflake)
def test_snowflake_by_key_pair(sign_in, folder):
    (folder / "key.p8").write_text(private_key())
    (folder / "key.p8").chmod(0o600)
    sign_in(authenticator="SNOWFLAKE_JWT", private_key_file=str(folder / "key.p8"))
    login = last_login("snowflake")
    claims = json.loads(urlsafe_b64decode(login["TOKEN"].split(".")[1] + "=="))
    assert (login["AUTHENTICATOR"], claims["sub"]) == ("SNOWFLAKE_JWT", "DUMMY.GATE")


@on(loading.snowflake)
def test_snowflake_by_oauth(sign_in, monkeypatch):
    monkeypatch.setenv("OAUTH", "dummy-0auth-t0ken")
    assert "t0ken" not in sign_in(authenticator="oauth", token="${OAUTH}")
    login = last_login("snowflake")
    assert (login["AUTHENTICATOR"].upper(), login["TOKEN"]) == ("OAUTH", "dummy-0auth-t0ken")


@on(loading.snowflake)
def test_snowflake_is_tried_four_times_while_it_is_down(snowflake, engine, pauses):
    source = {"url": f"snowflake://gate:{PASSWORD}@127.0.0.1:{free_port()}/gate", "table": "scored"}
    with pytest.raises(pe.ConnectionLost):
        pe.check(source, connect_args=snowflake["connect_args"] | {"login_timeout": 1}, **KEYS)
    assert pauses == [0.5, 1, 2]


@on(loading.databricks)
def test_databricks_is_given_a_service_principal(sign_in, monkeypatch):
    monkeypatch.setenv("SECRET", "12345678")
    assert "12345678" not in sign_in(use_kernel=True, oauth_client_id="gate", oauth_client_secret="${SECRET}")
    wanted = {"use_kernel": True, "oauth_client_id": "gate", "oauth_client_secret": "12345678", "access_token": None}
    assert last_login("databricks").items() >= wanted.items()


@on(loading.databricks)
def test_databricks_never_waits_for_a_browser_in_the_place_of_a_service_principal(load):
    with pytest.raises(pe.GateError, match="Add `use_kernel: true`"):
        pe.check(load(ROWS), connect_args={"oauth_client_id": "gate", "oauth_client_secret": PASSWORD}, **KEYS)


@on(loading.bigquery)
def test_bigquery_by_default_credentials(sign_in):
    sign_in()
    assert requests_to("bigquery")[-1]["authorization"] == "Bearer dummy-token"


@on(loading.redshift)
def test_redshift_by_a_password_among_its_arguments(sign_in, monkeypatch):
    monkeypatch.setenv("WORD", PASSWORD)
    assert PASSWORD not in sign_in(password="${WORD}")


@on(loading.bigquery)
def test_bigquery_tables_that_require_a_partition_filter(bigquery, engine):
    scored, labels, required = new_name(), new_name(), "OPTIONS (require_partition_filter = TRUE)"
    execute(
        bigquery,
        f"CREATE TABLE {scored} (id INT64, a INT64, p INT64, ts TIMESTAMP) PARTITION BY DATE(ts) {required}",
        f"CREATE TABLE {labels} (id INT64, a INT64, day DATE) PARTITION BY day {required}",
        f"INSERT INTO {scored} VALUES (1, 1, 0, '2026-03-01'), (2, 1, 1, '2026-03-01'), (3, 1, 1, '2026-02-01')",
        f"INSERT INTO {labels} VALUES (1, 0, '2026-03-02'), (2, 1, '2026-03-03')",
    )
    source, window = bigquery | {"table": scored}, {"time": "ts", "start": "2026-03-01", "end": "2026-03-02"}
    assert pe.check(source, **window, **KEYS).rows.total == 2
    assert pe.check(source, **window, where="id > 1", **KEYS).rows.total == 1
    assert pe.check(source, where="ts < '2026-03-01'", **KEYS).rows.total == 1
    truth = {"source": {"query": f"SELECT * FROM {labels} WHERE day >= DATE(:start)"}, "key": "id"}
    result = pe.check(source, truth=truth, **window, **KEYS)
    assert (result.passed, result.rows.evaluated) == (True, 2)
    with pytest.raises(pe.SourceError, match="requires a filter on its partition column"):
        pe.check(source, **KEYS)
    with pytest.raises(pe.SourceError, match=r"refused `where`.*absent"):
        pe.check(source, **window, where="absent = 1", **KEYS)


@on(loading.bigquery)
def test_a_bigquery_array_is_no_plain_value(bigquery, engine):
    source = bigquery | {"query": "SELECT 1 AS a, 1 AS p, ['x', 'y'] AS tags"}
    with pytest.raises(pe.DataError, match="'tags' holds lists or records"):
        pe.check(source, slices=["tags"], **KEYS)
    assert [*pe.check(source, slices=["tags[1]"], **KEYS).slices[-1].slice.values()] == ["y"]


@on(loading.postgres)
def test_the_suite_runs_on_a_warehouse_of_ones_own_and_leaves_nothing(postgres, engine):
    everything = "SELECT nspname FROM pg_namespace UNION ALL SELECT relname FROM pg_class ORDER BY 1"
    before, url = execute(postgres, everything), sa.make_url(postgres)._replace(password=None)
    environment = os.environ | {"WAREHOUSE_URL": str(url), "WAREHOUSE_CONNECT_ARGS": json.dumps({"password": PASSWORD})}
    command = [sys.executable, "-m", "pytest", "-p", "tests.engines.own_warehouse", "tests/engines/test_keys.py"]
    command += ["-k", "missing_keys or grows"]
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, check=False)
    assert (done.returncode, "2 passed" in done.stdout) == (0, True), done.stdout
    assert execute(postgres, everything) == before
