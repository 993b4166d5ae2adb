"""Real servers on loopback, with dummy credentials. Each starts when a test first asks for it, or skips the test."""

import getpass
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

PASSWORD = "dummy-s3cret"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, what, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)


def _program(name, *folders):
    path = os.pathsep.join([os.environ["PATH"], *map(str, folders)])
    return shutil.which(name, path=path) or pytest.skip(f"{name} is not installed")


@contextmanager
def _scratch():
    """A folder, and the user to run a database as, since they refuse to run as root."""
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="pe-") as folder:
        if user:
            shutil.chown(folder, user)
        yield Path(folder), user


@contextmanager
def serving(command, folder, ready, stop=signal.SIGKILL, **options):
    """Runs a server, from the moment that its log says `ready`."""
    log = folder / "log"
    with log.open("w") as output:
        server = subprocess.Popen(
            list(map(str, command)), stdout=output, stderr=output, cwd=folder, start_new_session=True, **options
        )
    try:
        wait_for(lambda: ready in log.read_text() or server.poll() is not None, command[0])
        assert server.poll() is None, log.read_text()
        yield
    finally:
        if server.poll() is None:
            os.killpg(server.pid, stop)
        server.wait()


@pytest.fixture(scope="session")
def postgres():
    """The URL of an empty PostgreSQL database, whose sessions are not in UTC."""
    pytest.importorskip("psycopg")
    initdb = Path(_program("initdb", *sorted(Path("/usr/lib/postgresql").glob("*/bin")))).resolve()
    with _scratch() as (folder, user):
        (folder / "password").write_text(PASSWORD)
        options = ["-U", "gate", "--pwfile=password", "-A", "md5", "-E", "UTF8", "--locale=C", "--no-sync"]
        subprocess.run([initdb, "-D", "data", *options], cwd=folder, user=user, check=True, capture_output=True)
        port = free_port()
        command = [initdb.with_name("postgres"), "-D", "data", "-p", port, "-h", "127.0.0.1", "-k", folder, "-F"]
        with serving([*command, "-c", "timezone=Asia/Tokyo"], folder, "ready to accept", signal.SIGQUIT, user=user):
            yield f"postgresql+psycopg://gate:{PASSWORD}@127.0.0.1:{port}/postgres"


@pytest.fixture(scope="session")
def mariadb():
    """The URL of an empty MariaDB database, whose sessions are not in UTC."""
    pytest.importorskip("pymysql")
    server, install = _program("mariadbd", "/usr/sbin"), _program("mariadb-install-db")
    with _scratch() as (folder, user):
        options = ["--no-defaults", f"--datadir={folder}/data", "--innodb-log-file-size=8M"]
        subprocess.run([install, *options, "--skip-test-db"], cwd=folder, user=user, check=True, capture_output=True)
        (folder / "init.sql").write_text(
            "CREATE DATABASE gate;\n"
            f"GRANT ALL ON *.* TO gate@'127.0.0.1' IDENTIFIED BY '{PASSWORD}' WITH GRANT OPTION;\n"
        )
        port = free_port()
        options += [f"--socket={folder}/socket", f"--init-file={folder}/init.sql", "--skip-name-resolve"]
        options += ["--bind-address=127.0.0.1", f"--port={port}", "--character-set-server=utf8mb4"]
        with serving([server, *options, "--default-time-zone=+09:00"], folder, "ready for connections", user=user):
            yield f"mysql+pymysql://gate:{PASSWORD}@127.0.0.1:{port}/gate"


@pytest.fixture(scope="session")
def mysql():
    """The URL of an empty MySQL database, whose sessions are not in UTC."""
    pytest.importorskip("pymysql")
    home = Path(os.environ.get("MYSQL_SERVER_HOME") or pytest.skip("MYSQL_SERVER_HOME does not name MySQL's folder"))
    with _scratch() as (folder, _):  # Unlike the others, it runs as root when it is told to.
        server = [home / "bin" / "mysqld", "--no-defaults", f"--datadir={folder}/data", f"--user={getpass.getuser()}"]
        server += ["--innodb-redo-log-capacity=8M", "--innodb-doublewrite=OFF", "--innodb-flush-method=nosync"]
        subprocess.run([*server, "--initialize-insecure"], cwd=folder, check=True, capture_output=True)
        (folder / "init.sql").write_text(
            f"CREATE DATABASE gate;\nCREATE USER gate@'127.0.0.1' IDENTIFIED BY '{PASSWORD}';\n"
            "GRANT ALL ON *.* TO gate@'127.0.0.1' WITH GRANT OPTION;\n"
        )
        port = free_port()
        server += [f"--socket={folder}/socket", f"--init-file={folder}/init.sql", "--skip-name-resolve", "--mysqlx=OFF"]
        server += ["--bind-address=127.0.0.1", f"--port={port}", "--character-set-server=utf8mb4", "--skip-log-bin"]
        with serving([*server, "--default-time-zone=+09:00"], folder, "ready for connections"):
            yield f"mysql+pymysql://gate:{PASSWORD}@127.0.0.1:{port}/gate"


@pytest.fixture(scope="session")
def trino(tmp_path_factory):
    """The URL of an empty schema in Trino's memory."""
    pytest.importorskip("trino")
    _program("java")
    home = Path(os.environ.get("TRINO_HOME") or pytest.skip("TRINO_HOME does not name a Trino server's folder"))
    folder, port = tmp_path_factory.mktemp("trino"), free_port()
    (folder / "catalog").mkdir()
    (folder / "plugins").mkdir()
    (folder / "plugins" / "memory").symlink_to(home / "plugin" / "memory")
    files = {
        "config.properties": f"coordinator=true http-server.http.port={port} discovery.uri=http://127.0.0.1:{port}",
        "node.properties": "node.environment=test node.id=n1 node.bind-ip=127.0.0.1 node.internal-address=127.0.0.1",
        "jvm.config": "-Xmx2G -XX:TieredStopAtLevel=1 -Dcom.sun.management.jmxremote.host=127.0.0.1",
        "catalog/memory.properties": "connector.name=memory",
    }
    for name, lines in files.items():
        (folder / name).write_text("\n".join(lines.split()) + "\n")
    with (folder / "config.properties").open("a") as config:
        print(f"plugin.dir={folder / 'plugins'}\ncatalog.config-dir={folder / 'catalog'}", file=config)
    command = [sys.executable, home / "bin" / "launcher.py", "run", "--etc-dir", folder, "--data-dir", folder / "data"]
    with serving(command, folder, "SERVER STARTED"):
        wait_for(lambda: _trino_reads_tables(port), "Trino's node to take work")
        yield f"trino://gate@127.0.0.1:{port}/memory/default"


def _trino_reads_tables(port):
    """For some seconds after it has started, Trino may have no node to run a query on."""
    from trino.dbapi import connect
    from trino.exceptions import TrinoQueryError

    with connect(host="127.0.0.1", port=port, user="gate", catalog="memory", schema="default") as connection:
        try:
            for sql in ("CREATE TABLE IF NOT EXISTS ready AS SELECT 1 AS n", "SELECT n FROM ready", "DROP TABLE ready"):
                connection.cursor().execute(sql).fetchall()
        except TrinoQueryError:
            return False
    return True


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    """The `storage` options of an S3 server with the empty bucket `lake`."""
    pytest.importorskip("moto")
    boto3, port = pytest.importorskip("boto3"), free_port()
    keys = {"aws_access_key_id": "dummy", "aws_secret_access_key": PASSWORD}
    endpoint = f"http://127.0.0.1:{port}"
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", port]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        with serving(command, tmp_path_factory.mktemp("s3"), "Running on"):
            boto3.client("s3", endpoint_url=endpoint, region_name="us-east-1", **keys).create_bucket(Bucket="lake")
            yield {"aws_endpoint_url": endpoint, "aws_allow_http": "true", "aws_region": "us-east-1", **keys}


@pytest.fixture(scope="session")
def clickhouse():
    """The URL of ClickHouse's engine in this process, and a client for it."""
    pytest.importorskip("chdb")
    client = pytest.importorskip("clickhouse_connect").get_client(dsn="chdb://memory")
    yield "chdb://memory", client
    client.close()


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """A Spark session that is not in UTC, with two executor processes, and the URL of its Connect server."""
    sql = pytest.importorskip("pyspark.sql")
    _program("java")
    folder, port = tmp_path_factory.mktemp("spark"), free_port()
    settings = {
        "spark.master": "local-cluster[2,1,1024]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": port,
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
        "spark.sql.shuffle.partitions": 2,
        "spark.sql.session.timeZone": "Asia/Tokyo",
        "spark.sql.warehouse.dir": str(folder),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        session = sql.SparkSession.builder.config(map=settings).getOrCreate()
    yield session, f"sc://127.0.0.1:{port}"
    session.stop()
