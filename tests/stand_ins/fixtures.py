"""The cloud warehouses' stand-ins, on loopback and with dummy credentials. None is the real service.

Each warehouse's fixture gives the `url` and the `connect_args` of an empty schema.
"""

import json
import os
import sys
from collections import defaultdict
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest
import sqlalchemy as sa

from tests.servers import PASSWORD, free_port, serving
from tests.stand_ins.redshift_relay import SETUP

HERE = Path(__file__).parent
_LOGS, _IN_PROCESS = {}, defaultdict(list)


def requests_to(name):
    """What a stand-in has been asked so far, oldest first."""
    if name not in _LOGS:
        return _IN_PROCESS[name]
    return [json.loads(line) for line in _LOGS[name].read_text().splitlines() if line.startswith('{"')]


def private_key():
    """A new RSA key, in PEM."""
    from cryptography.hazmat.primitives.asymmetric import rsa
    from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

    key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    return key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode()


def _their_python():
    folder = os.environ.get("STAND_INS_VENV") or pytest.skip("STAND_INS_VENV does not name the stand-ins' environment")
    return Path(folder) / "bin" / "python"


@contextmanager
def _stand_in(name, command, ready, folder, **environment):
    """Runs a stand-in, with the environment that keeps its client on this machine."""
    _LOGS[name] = folder / "log"
    with pytest.MonkeyPatch.context() as patch:
        for variable, value in environment.items():
            patch.setenv(variable, str(value))
        with serving(command, folder, ready):
            yield


@pytest.fixture(scope="session")
def clickhouse_readonly(clickhouse):
    """The URL of ClickHouse over HTTP, for a user who may change no setting."""
    from tests.stand_ins.clickhouse_http import clickhouse_server

    with clickhouse_server(session_timezone="UTC", readonly=1) as server:
        yield f"clickhouse://gate:{PASSWORD}@127.0.0.1:{server.server_port}/default"


@pytest.fixture(scope="session")
def snowflake(tmp_path_factory):
    """Snowflake's real connector against fakesnow."""
    pytest.importorskip("snowflake.sqlalchemy")
    folder, port = tmp_path_factory.mktemp("snowflake"), free_port()
    command = [_their_python(), "-E", HERE / "snowflake_server.py", port]
    environment = {"SNOWFLAKE_DISABLE_PLATFORM_DETECTION": "true", "SNOWFLAKE_HOME": folder}
    no_telemetry = {"CLIENT_TELEMETRY_ENABLED": False, "CLIENT_OUT_OF_BAND_TELEMETRY_ENABLED": False}
    with _stand_in("snowflake", command, "Uvicorn running", folder, **environment):
        yield {
            "url": f"snowflake://gate:{PASSWORD}@127.0.0.1:{port}/gate/public",
            "connect_args": {"account": "dummy", "protocol": "http", "session_parameters": no_telemetry},
        }


@pytest.fixture(scope="session")
def bigquery(tmp_path_factory):
    """BigQuery's real driver against ZetaSQL. The default credentials are those of a dummy service account."""
    pytest.importorskip("sqlalchemy_bigquery")
    folder, port = tmp_path_factory.mktemp("bigquery"), free_port()
    account = {"type": "service_account", "project_id": "dummy", "client_email": "gate@example.com"}
    account |= {"private_key": private_key(), "token_uri": f"http://127.0.0.1:{port}/token"}
    (folder / "account.json").write_text(json.dumps(account))
    environment = {
        "GOOGLE_APPLICATION_CREDENTIALS": folder / "account.json",
        "BIGQUERY_EMULATOR_HOST": f"http://127.0.0.1:{port}",
        "NO_GCE_CHECK": "true",
        "GOOGLE_SDK_EXPERIMENTAL_PYTHON_REGIONAL_ACCESS_BOUNDARY_LOOKUP_ENABLED": "false",
    }
    with _stand_in(
        "bigquery", [_their_python(), "-E", HERE / "bigquery_server.py", port], "Listening", folder, **environment
    ):
        yield {"url": "bigquery://dummy/gate", "connect_args": {}}


@pytest.fixture(scope="session")
def redshift(postgres, tmp_path_factory):
    """Redshift's real driver against PostgreSQL."""
    pytest.importorskip("sqlalchemy_redshift")
    url, port = sa.make_url(postgres), free_port()
    for database, statements in [(url.database, ["CREATE DATABASE redshift"]), ("redshift", SETUP)]:
        engine = sa.create_engine(url.set(database=database), poolclass=sa.NullPool, isolation_level="AUTOCOMMIT")
        with engine.connect() as connection:
            for statement in statements:
                connection.exec_driver_sql(statement)
    command = [sys.executable, HERE / "redshift_relay.py", port, url.port]
    with _stand_in(
        "redshift", command, "Listening", tmp_path_factory.mktemp("redshift"), AWS_EC2_METADATA_DISABLED="true"
    ):
        yield {"url": f"redshift://gate:{PASSWORD}@127.0.0.1:{port}/redshift", "connect_args": {"ssl": False}}


@pytest.fixture(scope="session")
def databricks(spark):
    """Databricks' real SQLAlchemy dialect, with Spark in the place of its driver. It works in this process only."""
    pytest.importorskip("databricks.sqlalchemy")
    from tests.stand_ins.databricks_driver import Connection

    session = spark[0].newSession()  # All connections share it, since each new one would compile its code again.
    quick = ["SET spark.sql.adaptive.enabled = false", "SET spark.sql.shuffle.partitions = 1"]
    quick += ["SET spark.sql.leafNodeDefaultParallelism = 1", "SET spark.sql.codegen.wholeStage = false"]
    for statement in ("CREATE SCHEMA databricks", "USE databricks", *quick):
        session.sql(statement)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("databricks.sql.connect", partial(Connection, session, _IN_PROCESS["databricks"]))
        yield {
            "url": f"databricks://token:{PASSWORD}@127.0.0.1?http_path=/sql&catalog=spark_catalog&schema=databricks",
            "connect_args": {"enable_telemetry": False},
        }
