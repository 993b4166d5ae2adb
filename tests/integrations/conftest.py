import os
import shutil
import socket
import sqlite3
import sys
from contextlib import closing
from email import message_from_bytes
from pathlib import Path

import pytest

from tests.servers import free_port

EXAMPLES = Path(__file__).parents[2] / "examples"

# Set before the tools are imported, and inherited by every process that a test starts.
os.environ.update(
    GX_ANALYTICS_ENABLED="false",
    DAGSTER_DISABLE_TELEMETRY="1",
    DBT_SEND_ANONYMOUS_USAGE_STATS="false",
    DO_NOT_TRACK="1",
    MLFLOW_DISABLE_TELEMETRY="true",
    SCARF_ANALYTICS="false",
)


@pytest.fixture
def examples(tmp_path, monkeypatch):
    """A copy of the examples, with this environment's `pipeline-eval` on the path."""
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    made = shutil.ignore_patterns("out", "target", "logs", "*.duckdb", "__pycache__")
    return shutil.copytree(EXAMPLES, tmp_path / "examples", ignore=made)


@pytest.fixture
def warehouse(tmp_path, monkeypatch):
    """Adds a day to the SQLite table at WAREHOUSE_URL: 100 legit orders, all right, and 20 frauds, some missed."""
    path = tmp_path / "warehouse.db"
    monkeypatch.setenv("WAREHOUSE_URL", f"sqlite:///{path}")

    def add(day, *, missed, version="v7"):
        pairs = [("legit", "legit")] * 100 + [("fraud", "legit")] * missed + [("fraud", "fraud")] * (20 - missed)
        with closing(sqlite3.connect(path)) as connection, connection:
            connection.execute(
                "CREATE TABLE IF NOT EXISTS predictions"
                " (scored_at TIMESTAMP, model_version TEXT, outcome TEXT, decision TEXT)"
            )
            rows = [(f"{day} 12:00:00", version, *pair) for pair in pairs]
            connection.executemany("INSERT INTO predictions VALUES (?, ?, ?, ?)", rows)

    return add


@pytest.fixture
def unreachable():
    """The URL of a database that refuses connections: its port is held, and nothing listens."""
    pytest.importorskip("psycopg")
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"postgresql+psycopg://gate:hunter2@127.0.0.1:{held.getsockname()[1]}/db"


@pytest.fixture
def inbox():
    controllers = pytest.importorskip("aiosmtpd.controller")

    class Inbox(list):
        async def handle_DATA(self, server, session, envelope):
            self.append(message_from_bytes(envelope.content))
            return "250 OK"

    inbox, port = Inbox(), free_port()
    inbox.url = f"smtp://127.0.0.1:{port}"
    controller = controllers.Controller(inbox, hostname="127.0.0.1", port=port)
    controller.start()
    yield inbox
    controller.stop()
