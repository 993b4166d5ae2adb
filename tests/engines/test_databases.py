"""Connections, safety and the traps of single databases."""

import os
import re
import signal
import sqlite3
import subprocess
import sys
import traceback
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from threading import Event, Thread
from types import SimpleNamespace

import duckdb
import polars as pl
import pyarrow as pa
import pytest
import sqlalchemy as sa
import yaml

import pipeline_eval as pe
from pipeline_eval.engines import errors
from pipeline_eval.errors import ConnectionLost, DataError, GateError, SourceError
from tests.engines import loading
from tests.engines.loading import DATABASES, INSTANT, STAND_INS, execute, new_name, on
from tests.servers import PASSWORD, free_port, wait_for

KEYS = {"actual": "a", "predicted": "p", "rules": ["fn == 0"]}
ROWS = {"id": [1, 2, 3], "a": [1, 1, 0], "p": [1, 0, 0]}
LATE = ROWS | {"ts": pa.array([datetime(2026, 3, 1, hour, tzinfo=UTC) for hour in (1, 12, 23)], INSTANT)}
# Each runs for far longer than any test.
ENDLESS = {
    "duckdb_file": "SELECT hash(range) % 2 AS a, 1 AS p FROM range(1000000000000)",
    "sqlite": "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n) SELECT 1 a, 1 p FROM n WHERE i < 0",
    "postgres": "SELECT 1 AS a, 1 AS p FROM pg_sleep(900)",
    "mariadb": "SELECT 1 AS a, 1 AS p FROM seq_1_to_1000000000000 WHERE seq % 7 = 8 + RAND()",
    "redshift": "SELECT 1 AS a, 1 AS p FROM pg_sleep(900)",
    "mysql": "SELECT 1 AS a, 1 AS p FROM DUAL WHERE BENCHMARK(1000000000000, RAND()) = 0",
    "trino": "SELECT (x + y + z) % 2 AS a, 1 AS p FROM "
    + ", ".join(f"UNNEST(SEQUENCE(1, 9999)) AS {name}s({name})" for name in "xyz"),
    "spark_connect": "SELECT hash(id) % 2 AS a, 1 AS p FROM range(1000000000000)",
}
RUNNING = {
    "postgres": "SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'",
    "mariadb": "SELECT id FROM information_schema.processlist WHERE info LIKE 'WITH pe_rows%'",
    "trino": "SELECT 1 FROM system.runtime.queries WHERE query LIKE 'WITH pe_rows%' AND \"end\" IS NULL",
}
RUNNING |= {"redshift": RUNNING["postgres"], "mysql": RUNNING["mariadb"]}


def endless(load, engine):
    return {key: value for key, value in load(ROWS).items() if key != "table"} | {"query": ENDLESS[engine.__name__]}


def running(source, engine):
    return execute(source, RUNNING[engine.__name__])


@on(*DATABASES, *STAND_INS)
def test_a_query_is_a_source(load):
    source = load(ROWS)
    query = f"SELECT a, p FROM {source.pop('table')} WHERE id < :n -- a comment"
    assert pe.check(source | {"query": query}, vars={"n": 3}, **KEYS).rows.total == 2


@on(*DATABASES, *STAND_INS)
def test_a_missing_table_is_an_error_that_is_not_retried(load, pauses):
    with pytest.raises(SourceError, match="absent") as caught:
        pe.check(load(ROWS) | {"table": "absent"}, **KEYS)
    assert not pauses
    assert not isinstance(caught.value, ConnectionLost)


@on(*DATABASES, *STAND_INS, loading.delta)
def test_a_mistake_in_where_is_named(load):
    with pytest.raises(SourceError, match=r"(?si)refused `where`.*absent"):
        pe.check(load(ROWS), where="absent = 1", **KEYS)


@on(*DATABASES, *STAND_INS)
def test_a_mistake_in_a_query_is_named(load):
    source = load(ROWS)
    query = f"SELECT a, absent AS p FROM {source.pop('table')}"
    with pytest.raises(SourceError, match=r"(?si)refused `query`.*absent"):
        pe.check(source | {"query": query}, **KEYS)


@on(loading.duckdb_file, loading.postgres)
@pytest.mark.parametrize(
    ("where", "cure"), [('state = "unavailable"', "single quotes"), ("CAST(state AS INT) = 1", "types in `where`")]
)
def test_a_slip_in_where_gets_its_cure_and_is_no_lost_connection(load, where, cure):
    with pytest.raises(SourceError, match=cure) as caught:
        pe.check(load(ROWS | {"state": ["unavailable"] * 3}), where=where, **KEYS)
    assert not isinstance(caught.value, ConnectionLost)


@on(loading.postgres, loading.mariadb)
def test_a_connection_may_give_its_rows_as_dictionaries(load, engine):
    source = load({"a": [1, 0] * 40, "s": [0.9, 0.1] * 40} | {name: range(80) for name in "wxyz"})
    with closing(sa.create_engine(source["url"], poolclass=sa.NullPool).raw_connection()) as pooled:
        connection = pooled.dbapi_connection
        if engine is loading.postgres:
            connection.row_factory = sys.modules["psycopg.rows"].dict_row
        else:
            connection.cursorclass = sys.modules["pymysql.cursors"].DictCursor
        result = pe.check(
            connection, table=source["table"], actual="a", score="s", slices=[*"wxyz"], rules=["tp == 40"]
        )
    assert (result.passed, len(result.slices)) == (True, 320)


@on(loading.postgres)
def test_a_gate_on_postgres_imports_no_other_engine(load):
    script = f"import sys, pipeline_eval as pe; pe.check({load(ROWS)!r}, **{KEYS!r}); print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"duckdb", "sqlglot", "polars", "pyarrow", "numpy"} & set(imported)


@on(loading.duckdb_file, loading.postgres, loading.trino, loading.spark_connect)
def test_a_filter_reads_times_in_the_gates_zone(load):
    keys = {"where": "ts < TIMESTAMP '2026-03-01 08:00:00'", "timezone": "America/New_York"}
    assert pe.check(load(LATE), **keys, **KEYS).rows.total == 2


@on(loading.postgres, loading.mariadb, loading.trino)
def test_the_callers_connection_keeps_its_zone_and_stays_usable(load, engine):
    source = load(LATE)
    zone = {"postgres": "SHOW timezone", "mariadb": "SELECT @@time_zone", "trino": "SELECT current_timezone()"}
    keys = KEYS | {"table": source["table"], "time": "ts", "start": "2026-03-01 12:00"}
    pool = sa.create_engine(source["url"])
    with pool.connect() as connection:
        assert pe.check(connection, **keys).rows.total == 2
        assert not connection.in_transaction()
        before = connection.exec_driver_sql(zone[engine.__name__]).scalar()
        for given in (pool, connection, connection.connection.dbapi_connection):
            assert pe.check(given, **keys).rows.total == 2
        assert connection.exec_driver_sql(zone[engine.__name__]).scalar() == before
    pool.dispose()


@on(loading.postgres, loading.mariadb, loading.sqlite)
def test_the_callers_open_transaction_is_read_and_left_open(load):
    source = load(ROWS)
    with sa.create_engine(source["url"], poolclass=sa.NullPool).connect() as connection:
        connection.exec_driver_sql(f"INSERT INTO {source['table']} VALUES (4, 1, 1)")
        assert pe.check({"connection": connection, "table": source["table"]}, **KEYS).rows.total == 4
        connection.commit()
    assert pe.check(source, **KEYS).rows.total == 4


@pytest.mark.parametrize("driver", [duckdb, sqlite3])
def test_a_drivers_own_connection_shows_its_temporary_tables(driver):
    with closing(driver.connect(":memory:")) as connection:
        connection.execute("CREATE TEMP TABLE scored AS SELECT 1 AS id, '0.2' AS s UNION ALL SELECT 2, '0.9'")
        connection.execute("CREATE TEMP TABLE labels AS SELECT 1 AS id, 1 AS a UNION ALL SELECT 2, 1")
        truth = {"source": {"table": "labels"}, "key": "id"}
        result = pe.check(connection, table="scored", truth=truth, actual="a", score="s", rules=["fn == 1"])
        assert result.passed
        assert connection.execute("SELECT COUNT(*) FROM scored").fetchall() == [(2,)]


def test_a_duckdb_file_joins_a_csv_file_whatever_it_is_named(folder):
    with closing(duckdb.connect("ml.db")) as connection:
        connection.execute("CREATE SCHEMA s; CREATE VIEW s.scored AS FROM (VALUES (1, 1), (2, 0)) AS v(id, p)")
    (folder / "truth.csv").write_text("id,a\n1,1\n2,1\n")
    result = pe.check("ml.db", table="ml.s.scored", truth={"source": "truth.csv", "key": "id"}, **KEYS)
    assert (result.rows.evaluated, result.checks[0].value) == (2, 1)


def test_a_duckdb_file_that_a_writer_holds_is_tried_again(folder, pauses):
    hold = "import duckdb; held = duckdb.connect('ml.duckdb'); print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", hold], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        with pytest.raises(ConnectionLost, match="lock"):
            pe.check("ml.duckdb", table="scored", **KEYS)
        writer.communicate(b"\n")
    assert len(pauses) == 3


@pytest.mark.parametrize("name", ["absent.sqlite", "absent.duckdb"])
def test_a_database_file_is_never_created(folder, name):
    with pytest.raises(SourceError, match="There is no file"):
        pe.check(name, table="scored", **KEYS)
    assert not list(folder.iterdir())


@on(loading.duckdb_file, loading.postgres, loading.mariadb)
def test_a_query_cannot_write(load, engine):
    source, sequence = load(ROWS), new_name()
    if engine is loading.duckdb_file:
        duckdb.connect(source["path"]).execute(f"CREATE SEQUENCE {sequence}").close()
    else:
        execute(source["url"], f"CREATE SEQUENCE {sequence}")
    name = sequence if engine is loading.mariadb else f"'{sequence}'"
    with pytest.raises(SourceError, match=r"(?i)read.only"):
        pe.check(source, where=f"NEXTVAL({name}) > 0", **KEYS)


@on(
    loading.duckdb_file,
    loading.sqlite,
    loading.postgres,
    loading.mariadb,
    loading.mysql,
    loading.redshift,
    loading.trino,
    loading.spark_connect,
)
def test_the_timeout_stops_the_query(load, engine, request):
    source = endless(load, engine)
    with pytest.raises(SourceError, match="ran for more than"):
        pe.check(source, timeout="8s" if engine in (loading.trino, loading.spark_connect) else "2s", **KEYS)
    if engine.__name__ in RUNNING:
        wait_for(lambda: not running(source, engine), "the query to stop", 30)
    if engine is loading.spark_connect:
        jobs = request.getfixturevalue("spark")[0].sparkContext.statusTracker()
        wait_for(lambda: not jobs.getActiveJobsIds(), "the job to stop", 30)


@on(loading.postgres, loading.mariadb, loading.trino)
def test_an_interrupt_cancels_the_query(load, engine):
    source = endless(load, engine)

    def interrupt():
        wait_for(lambda: running(source, engine), "the query")
        os.kill(os.getpid(), signal.SIGINT)

    Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        pe.check(source, **KEYS)
    wait_for(lambda: not running(source, engine), "the query to stop", 30)


def test_an_interrupt_stops_sqlite():
    with closing(sqlite3.connect(":memory:")) as connection:
        started = Event()
        connection.set_trace_callback(lambda sql: sql.startswith("WITH pe_rows") and started.set())
        Thread(target=lambda: started.wait(60) and os.kill(os.getpid(), signal.SIGINT), daemon=True).start()
        with pytest.raises(KeyboardInterrupt):
            pe.check(connection, query=ENDLESS["sqlite"], timeout="60s", **KEYS)


def test_an_interrupt_cancels_its_own_bigquery_job_and_no_other(monkeypatch):
    """The driver is a stand-in, whose counting job runs until it is cancelled."""
    ours, theirs = Event(), Event()
    jobs = {"pending": [SimpleNamespace(labels={"pipeline_eval": "another"}, cancel=theirs.set)], "running": []}

    def execute(sql, job_config):
        if "GROUP BY" in sql:
            jobs["running"].append(SimpleNamespace(labels=job_config.labels, cancel=ours.set))
            os.kill(os.getpid(), signal.SIGINT)
            ours.wait(30)

    class Connection:
        __module__ = "google.cloud.bigquery.dbapi"
        _client = SimpleNamespace(list_jobs=lambda state_filter: jobs[state_filter])

        def cursor(self):
            columns = [SimpleNamespace(name=name, field_type="INTEGER", mode="NULLABLE") for name in "ap"]
            rows = SimpleNamespace(schema=columns)
            return SimpleNamespace(execute=execute, description=columns, _query_rows=rows, fetchall=list, close=list)

    monkeypatch.setitem(sys.modules, "google.cloud.bigquery", SimpleNamespace(QueryJobConfig=SimpleNamespace))
    with pytest.raises(KeyboardInterrupt):
        pe.check(Connection(), table="scored", **KEYS)
    assert (ours.is_set(), theirs.is_set()) == (True, False)


@on(loading.postgres, loading.mariadb)
def test_a_connection_lost_in_mid_query_is_an_error(load, engine, pauses):
    source = endless(load, engine)
    end = "SELECT pg_terminate_backend({})" if engine is loading.postgres else "KILL CONNECTION {}"

    def disconnect():
        wait_for(lambda: running(source, engine), "the query")
        execute(source["url"], end.format(running(source, engine)[0][0]))

    Thread(target=disconnect).start()
    with pytest.raises(ConnectionLost):
        pe.check(source, **KEYS)
    assert not pauses


@on(loading.postgres, loading.mariadb, loading.mysql)
def test_a_wrong_password_is_neither_retried_nor_shown(load, command, folder, pauses):
    source = load(ROWS)
    url = source["url"].replace(PASSWORD, "wr0ng-w0rd")
    ran = command("check", url, "--table", "x", "--actual", "a", "--predicted", "p", "--rule", "fn == 0", "--json", "r")
    assert (ran.code, pauses) == (2, [])
    assert "password" in ran.text
    assert "wr0ng-w0rd" not in ran.text + (folder / "r").read_text()
    assert PASSWORD not in str(pe.check(source, **KEYS).to_dict())


@on(loading.postgres)
def test_a_server_that_comes_back_is_read(load, monkeypatch):
    source, name = load(ROWS), new_name()
    execute(
        source["url"], f"CREATE ROLE {name} LOGIN PASSWORD '{PASSWORD}' CONNECTION LIMIT 0 IN ROLE pg_read_all_data"
    )
    monkeypatch.setattr(errors, "sleep", lambda _: execute(source["url"], f"ALTER ROLE {name} CONNECTION LIMIT 1"))
    url = source["url"].replace("+psycopg://gate", f"://{name}")
    assert pe.check(source | {"url": url}, **KEYS).rows.total == 3


@pytest.mark.parametrize(
    ("scheme", "driver"),
    [
        ("postgres", "psycopg"),
        ("mysql", "pymysql"),
        ("trino", "trino"),
        ("redshift", "redshift_connector"),
        ("clickhouse", "clickhouse_connect"),
        ("sc", "pyspark"),
    ],
)
def test_a_server_that_is_down_is_tried_four_times(scheme, driver, pauses):
    pytest.importorskip(driver)
    with pytest.raises(ConnectionLost):
        pe.check(f"{scheme}://{'' if scheme == 'sc' else 'gate@'}127.0.0.1:{free_port()}", table="scored", **KEYS)
    assert pauses == [0.5, 1, 2]


@pytest.mark.parametrize(
    ("scheme", "module", "extra"),
    [
        ("postgresql", "psycopg", "postgres"),
        ("mariadb", "pymysql", "mysql"),
        ("clickhouse", "clickhouse_connect", "clickhouse"),
        ("sc", "pyspark.sql.connect.session", "spark"),
        ("snowflake", "snowflake.sqlalchemy", "snowflake"),
    ],
)
def test_a_missing_driver_is_named_with_its_install_command(monkeypatch, scheme, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(SourceError, match=rf'pip install "\.\[{extra}\]"'):
        pe.check(f"{scheme}://127.0.0.1:{free_port()}", table="scored", **KEYS)


@pytest.mark.parametrize("scheme", ["postgresql+psycopg2", "mysql+mysqldb", "postgresql+absent"])
def test_a_driver_that_no_extra_installs_is_to_be_dropped(monkeypatch, scheme):
    for module in ("psycopg2", "MySQLdb"):
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(SourceError, match=rf"Drop \+{scheme.partition('+')[2]}"):
        pe.check(f"{scheme}://127.0.0.1:{free_port()}", table="scored", **KEYS)


@pytest.mark.parametrize(
    ("source", "truth"),
    [
        ({"url": "sqlite:///a.db", "table": "scored"}, "truth.csv"),
        ({"url": "sqlite:///a.db", "table": "scored"}, {"url": "sqlite:///b.db", "table": "labels"}),
        ({"path": "a.duckdb", "table": "scored"}, {"path": "b.duckdb", "table": "labels"}),
        ("scored.csv", {"url": "sqlite:///b.db", "table": "labels"}),
    ],
)
def test_sources_that_no_one_engine_can_join(folder, source, truth):
    with pytest.raises(GateError, match="No one engine can join"):
        pe.check(source, truth={"source": truth, "key": "id"}, **KEYS)


@pytest.mark.parametrize("password", ["sec@127.0.0.1", "sec@127.0.0.1/ret"])
def test_a_password_that_is_not_escaped_is_refused_unseen(password):
    with pytest.raises(GateError, match="%40") as caught:
        pe.check(f"postgresql://gate:{password}@127.0.0.1:{free_port()}/db", table="scored", **KEYS)
    assert "sec" not in str(caught.value)


def test_what_is_no_database_is_refused():
    with pytest.raises(GateError, match="'oracle' are not supported"):
        pe.check("oracle://127.0.0.1", table="scored", **KEYS)
    with pytest.raises(GateError, match="is no connection"):
        pe.check(pa.table(ROWS), table="scored", **KEYS)


@on(loading.sqlite, loading.postgres, loading.mariadb, loading.clickhouse)
def test_text_is_never_taken_for_zero(load):
    source = load({"id": ["abc", "1"], "a": [1, 0], "p": [1, 0], "s": ["high", "0.1"]})
    with pytest.raises(DataError, match=r"'s' (must hold numbers|holds 'high')"):
        pe.check(source, actual="a", score="s", rules=["fn == 0"])
    with pytest.raises(DataError, match="The key 'id'"):
        pe.check(source, truth={"source": load({"id": [0, 1], "a": [1, 0]}), "key": "id"}, **KEYS)


PRIVATE = ROWS | {"note": ["jane.doe"] * 3, "state": ["jane timed out"] * 3, "big": [7_654_321_987] * 3}
TYPES, AT_A_ROW = "types in `where` or `query`", "stopped at a row"
# By engine, filters whose errors quote a row, each with what the message says instead.
QUOTING = {
    "duckdb_file": {
        "CAST(big AS INTEGER) = 1": TYPES,
        "big * big > a": TYPES,
        "STRPTIME(note, '%Y') > NOW()": TYPES,
        "JSON_EXTRACT_STRING(note, '$.a') = 'x'": TYPES,
        "TIMEZONE(note, NOW()) > NOW()": AT_A_ROW,
    },
    "postgres": {"CAST(note AS JSON) IS NULL": TYPES, "CAST(note AS REGCLASS) IS NULL": "InvalidSchemaName"},
    "mariadb": {"big * 9000000000 > 0": TYPES},
    "mysql": {"big * 9000000000 > 0": TYPES},
    "trino": {"CAST(big AS INTEGER) = 1": TYPES, "AT_TIMEZONE(NOW(), note) IS NULL": "TrinoUserError"},
    "clickhouse": {"a = (SELECT MAX(toInt32(note)) FROM {table})": TYPES, "toUUID(note) = toUUID(note)": TYPES},
    "spark_connect": {"CAST(big AS INTEGER) = 1": TYPES, "RAISE_ERROR(note) IS NULL": "USER_RAISED_EXCEPTION"},
}


@on(*(engine for engine in DATABASES if engine is not loading.sqlite))
def test_an_engines_error_quotes_no_row(load, engine, folder):
    source = load(PRIVATE)
    whole = "SIGNED" if engine is loading.mysql else "INTEGER"
    casts = [f"CAST(state AS {whole}) = 1", "CAST(note AS DATE) > DATE '2026-01-01'"]
    for where, says in (dict.fromkeys(casts, TYPES) | QUOTING[engine.__name__]).items():
        where = where.format(table=source["table"])
        query = {"table": None, "query": f"SELECT * FROM {source['table']} WHERE {where}"}
        for keys in ({"source": source, "where": where}, {"source": source | query}):
            with pytest.raises(pe.PipelineEvalError, match=says) as caught:
                pe.check(**keys, **KEYS, json="r.json", html="r.html")
            shown = "".join([*traceback.format_exception(caught.value), *map(Path.read_text, folder.glob("r.*"))])
            assert not re.search("jane|7654321987", shown), where
            assert not isinstance(caught.value, ConnectionLost), where


def lazy_polars():
    return pl.LazyFrame(PRIVATE).with_columns(p=pl.col("note").cast(pl.Int64))


def duckdb_relation():
    return duckdb.from_arrow(pa.table(PRIVATE)).project("a, CAST(note AS INTEGER) AS p")


@pytest.mark.parametrize("frame", [lazy_polars, duckdb_relation])
def test_a_lazy_frames_error_quotes_no_row(frame):
    with pytest.raises(SourceError, match=TYPES) as caught:
        pe.check(frame(), **KEYS)
    assert "jane" not in "".join(traceback.format_exception(caught.value))


@on(loading.spark_connect)
def test_pyspark_prints_no_row(load):
    source = load(PRIVATE)
    flags = [f"--table={source['table']}", "--where=CAST(note AS INTEGER) = 1", "--actual=a", "--predicted=p"]
    command = [sys.executable, "-m", "pipeline_eval", "report", source["url"], *flags]
    errors = subprocess.run(command, capture_output=True, text=True, check=False).stderr
    assert TYPES in errors and "jane" not in errors


@on(loading.spark_frame)
def test_a_spark_frames_error_quotes_no_row(load):
    with pytest.raises(SourceError, match=TYPES) as caught:
        pe.check(load(PRIVATE).selectExpr("a", "CAST(note AS INTEGER) AS p"), **KEYS)
    assert "jane" not in "".join(traceback.format_exception(caught.value))


@on(*DATABASES, loading.s3_parquet)
def test_no_part_of_a_place_from_the_environment_is_shown(load, command, folder, monkeypatch):
    source = load(ROWS)
    key = "url" if "url" in source else "path"
    monkeypatch.setenv("PLACE", source[key])
    monkeypatch.setenv("PEPPER", "zq81'hun\\ter" + "0" * 200)
    monkeypatch.setenv("RELATION", source.get("table", ""))
    hidden = {key: "${PLACE}"} | ({"table": "${RELATION}"} if "table" in source else {})
    gate = KEYS | {"source": source | hidden, "vars": {"pepper": "${PEPPER}"}, "json": "r.json", "html": "r.html"}
    for where, code in [(":pepper <> 'x'", 1), ("absent = :pepper", 2), ("a a :pepper", 2), ("'${PEPPER}' = 'x", 2)]:
        Path("gate.yaml").write_text(yaml.safe_dump(gate | {"where": where}))
        runs = [command("check", "gate.yaml"), command("sql", "gate.yaml")]
        shown = "".join([*(run.text for run in runs), *map(Path.read_text, folder.glob("r.*"))])
        assert runs[0].code == code, shown
        assert not re.findall(rf".*(?:zq81|hun\\|127\.0\.0\.1|rows_[0-9a-f]{{12}}|warehouse\.d|{PASSWORD}).*", shown)
        assert "${PLACE}" in Path("r.json").read_text()


@on(loading.postgres, loading.mariadb)
def test_a_refused_login_shows_no_part_of_a_url_from_the_environment(load, command, monkeypatch):
    url = sa.make_url(load(ROWS)["url"])
    gate = KEYS | {"source": {"url": "${PLACE}", "table": "t"}, "history": "${PLACE}"}
    Path("gate.yaml").write_text(yaml.safe_dump(gate))
    for wrong in (url.set(username="jane"), url.set(database="takeover")):
        monkeypatch.setenv("PLACE", wrong.render_as_string(hide_password=False))
        done = command("check", "gate.yaml", "--json", "-")
        assert (done.code, "The history ${PLACE} could not be written" in done.err) == (2, True)
        assert not re.findall(r".*(?:jane|takeover|127\.0\.0\.1).*", done.text)


@on(loading.mariadb, loading.mysql)
def test_mysql_bits_and_other_character_sets(engine, request):
    table, url = new_name(), request.getfixturevalue(engine.__name__)
    execute(
        url,
        f"CREATE TABLE {table} (a BIT(1), p BOOLEAN, city VARCHAR(9) CHARACTER SET latin1, tier ENUM('x', 'y'))",
        f"INSERT INTO {table} VALUES (1, 0, 'Köln', 'y'), (0, 0, 'Koln', 'y')",
    )
    result = pe.check(url, table=table, actual="a", predicted="p", rules=["fn == 0 by city, tier"])
    apart, together = {("Köln", "y"): 1, ("Koln", "y"): 0}, {("Koln / Köln", "y"): 1}
    assert {tuple(c.slice.values()): c.value for c in result.checks} == apart | together


@on(loading.sqlite)
def test_sqlite_reads_times_in_any_iso_spelling_and_refuses_the_rest(load):
    times = ["2026-03-02", "2026-03-02T23:59:59.9999", "2026-03-03 04:00Z", "2026-03-02T01:00:00+09:00"]
    keys = KEYS | {"time": "ts", "start": "2026-03-02", "end": "2026-03-03", "timezone": "America/New_York"}
    assert pe.check(load({"a": [1] * 4, "p": [1] * 4, "ts": times}), **keys).rows.total == 3
    for junk in ("2026-02-31", "now", 1772409600, 20260302, "02/03/2026"):
        source = load({"a": [1], "p": [1], "ts": [junk]})
        with pytest.raises(DataError, match="no date or time"):
            pe.check(source, **keys)
    assert pe.check(source | {"time_format": "%d/%m/%Y"}, **keys).rows.total == 1


@on(loading.postgres)
def test_a_window_prunes_partitions(postgres, engine):
    table = new_name()
    execute(
        postgres,
        f"CREATE TABLE {table} (a INT, p INT, ts TIMESTAMPTZ) PARTITION BY RANGE (ts)",
        *(
            f"CREATE TABLE {table}_{m} PARTITION OF {table} FOR VALUES FROM ('2026-{m}-1Z') TO ('2026-{m + 1}-1Z')"
            for m in (2, 3, 4)
        ),
    )
    gate = pe.Gate(postgres, table=table, time="ts", start="2026-03-01", end="2026-04-01", **KEYS)
    plan = str(execute(postgres, "EXPLAIN " + gate.sql().split(";\n\n")[-1]))
    assert [month for month in (2, 3, 4) if f"{table}_{month}" in plan] == [3]


@on(loading.postgres)
def test_postgres_enums_uuids_and_decimals_that_are_nan(postgres, engine):
    table = new_name()
    execute(
        postgres,
        f"CREATE TYPE {table}_label AS ENUM ('ham', 'spam')",
        f"CREATE TABLE {table} (a {table}_label, s NUMERIC, id UUID DEFAULT gen_random_uuid(), extra JSON)",
        f"INSERT INTO {table} VALUES ('spam', 'NaN'), ('spam', 0.1), ('ham', 0.2), (NULL, NULL)",
    )
    result = pe.check(postgres, table=table, actual="a", score="s", positive="spam", id="id", rules=["tp == 0"])
    assert (result.rows[:4], result.checks[0].value) == ((4, 2, 1, 1), 0)
    assert len(result.confusions[0].examples[0]) == 36


@on(loading.clickhouse)
def test_clickhouse_by_the_callers_client_with_its_own_column_types(clickhouse, engine, far_host):
    _, client = clickhouse
    client.command(
        f"CREATE TABLE {(table := new_name())} (a Enum8('ham' = 0, 'spam' = 1), guess LowCardinality(String),"
        " p String MATERIALIZED lower(guess), ts DateTime('Asia/Tokyo')) ENGINE = MergeTree ORDER BY ts"
    )
    client.command(
        f"INSERT INTO {table} VALUES ('spam', 'HAM', '2026-03-02 08:00:00'), ('ham', 'HAM', '2026-03-02 09:00:00')"
    )
    result = pe.check(client, table=table, actual="a", predicted="p", positive="spam", rules=["fn == 0 by day(ts)"])
    assert {c.slice["day(ts)"]: c.value for c in result.checks} == {"2026-03-01": 1, "2026-03-02": 0}


@on(loading.spark_frame)
def test_the_callers_spark_session_is_left_as_it_was(load, spark):
    session, frame = spark[0], load(ROWS).cache()
    frame.count()
    session.sql("SELECT 2 AS id, 0 AS a").createOrReplaceTempView("labels")
    truth = {"source": {"table": "labels"}, "key": "id"}
    assert pe.check(frame, truth=truth, where="id > 1", **KEYS).rows[:3] == (2, 1, 1)
    assert pe.check(session, query="SELECT a, a AS p FROM labels", **KEYS).rows.total == 1
    assert frame.storageLevel.useMemory
    assert session.conf.get("spark.sql.session.timeZone") == "Asia/Tokyo"
    assert [table.name for table in session.catalog.listTables()] == ["labels"]


@on(loading.spark_frame)
def test_the_output_of_a_fitted_spark_model(load):
    from pyspark.ml.classification import LogisticRegression
    from pyspark.ml.feature import VectorAssembler

    frame = load({"label": [0, 0, 1, 1], "size": [0.1, 0.2, 0.8, 0.9]})
    examples = VectorAssembler(inputCols=["size"], outputCol="features").transform(frame)
    model = LogisticRegression(maxIter=3, regParam=0.1).fit(examples)
    result = pe.check(model.transform(examples), actual="label", predicted="prediction", rules=["accuracy == 1"])
    assert result.passed
    assert [row.prediction for row in model.transform(examples).sort("size").collect()] == [0, 0, 1, 1]


@on(loading.spark_frame)
def test_the_timeout_stops_the_job_of_a_classic_spark_session(spark, engine):
    session = spark[0]
    with pytest.raises(SourceError, match="ran for more than"):
        pe.check(session, query=ENDLESS["spark_connect"], timeout="8s", **KEYS)
    wait_for(lambda: not session.sparkContext.statusTracker().getActiveJobsIds(), "the job to stop", 30)
    assert session.range(3).count() == 3
