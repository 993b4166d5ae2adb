"""ClickHouse through its HTTP client, and for users who may change no setting."""

from base64 import b64decode
from datetime import UTC, datetime

import pyarrow as pa
import pytest

import pipeline_eval as pe
from tests.engines import loading
from tests.engines.loading import INSTANT, on
from tests.servers import PASSWORD

clickhouse_server = pytest.importorskip("tests.stand_ins.clickhouse_http").clickhouse_server
pytestmark = on(loading.clickhouse)
KEYS = {"actual": "a", "predicted": "p", "rules": ["fn == 0"]}
ROWS = {"a": [1, 1], "p": [1, 0], "ts": pa.array([datetime(2026, 3, 1, h, tzinfo=UTC) for h in (1, 23)], INSTANT)}


def url_of(server, password=PASSWORD):
    return f"clickhouse://gate:{password}@127.0.0.1:{server.server_port}/default"


@pytest.mark.parametrize("password", [PASSWORD, "sec/ret#1"])
def test_each_query_has_its_settings_and_its_tag(load, password):
    table = load(ROWS)["table"]
    with clickhouse_server() as server:
        result = pe.check(url_of(server, password), table=table, name="fraud", **KEYS)
    last = server.requests[-1]
    assert (result.rows.total, result.checks[0].value) == (2, 1)
    assert "GROUP BY" in last["sql"]
    wanted = {"readonly": "2", "session_timezone": "UTC", "read_overflow_mode": "throw"}
    assert last["options"].items() >= (wanted | {"log_comment": "pipeline-eval:fraud"}).items()
    assert b64decode(last["authorization"].split()[1]).decode() == f"gate:{password}"


def test_connect_args_reach_the_client(load):
    table = load(ROWS)["table"]
    with clickhouse_server() as server:
        url = f"clickhouse://127.0.0.1:{server.server_port}"
        pe.check(url, table=table, connect_args={"access_token": PASSWORD}, **KEYS)
    assert server.requests[-1]["authorization"] == f"Bearer {PASSWORD}"


def test_a_user_who_would_get_part_of_an_answer_is_refused(load):
    table = load(ROWS)["table"]
    with (
        clickhouse_server(max_rows_to_read=10**6, read_overflow_mode="break", readonly=1) as server,
        pytest.raises(pe.SourceError, match="setting read_overflow_mode, ClickHouse may count only some"),
    ):
        pe.check(url_of(server), table=table, **KEYS)


@pytest.mark.parametrize(
    "profile",
    [
        {"limit": 1000},
        {"limit": 2, "readonly": 1},
        {"read_overflow_mode_leaf": "break", "readonly": 1},
    ],
)
def test_other_settings_that_drop_counts_are_refused(load, profile):
    table = load(ROWS)["table"]
    with clickhouse_server(**profile) as server, pytest.raises(pe.SourceError, match="Under this user's setting"):
        pe.check(url_of(server), table=table, **KEYS)


@pytest.mark.parametrize("readonly", [0, 1])
def test_a_limit_that_can_be_lifted_drops_no_count(load, readonly):
    query = "SELECT number % 2 AS a, a AS p, number AS n FROM numbers(3000)"
    with clickhouse_server(limit=2500, session_timezone="UTC", readonly=readonly) as server:
        assert pe.check(url_of(server), query=query, slices=["n"], **KEYS).rows.total == 3000


@pytest.mark.parametrize("kind", ["DateTime('UTC')", "Nullable(DateTime64(3, 'America/Lima'))", "DateTime"])
def test_where_is_read_in_the_gates_zone_whatever_the_columns(load, kind):
    source = load(ROWS)
    source["query"] = f"SELECT a, p, CAST(t.ts AS {kind}) AS ts FROM {source.pop('table')} AS t"
    for where in ("toDate(ts) = '2026-03-02'", "ts >= '2026-03-02 00:00:00'"):
        result = pe.check(source, where=where, timezone="Asia/Tokyo", **KEYS)
        assert (result.rows.total, result.checks[0].value) == (1, 1)


def test_the_users_outer_join_never_takes_a_missing_label_for_0(load):
    query = "SELECT p, a FROM (SELECT number AS p FROM numbers(2)) s LEFT JOIN (SELECT 1 AS p, 1 AS a) l USING p"
    with (
        clickhouse_server(session_timezone="UTC", readonly=1) as server,
        pytest.raises(pe.SourceError, match="Set join_use_nulls to 1"),
    ):
        pe.check(url_of(server), query=query, **KEYS)
    with clickhouse_server(session_timezone="UTC", join_use_nulls=1, readonly=1) as server:
        assert pe.check(url_of(server), query=query, positive=1, **KEYS).rows.no_actual == 1


def test_an_outer_join_within_a_view_never_takes_a_missing_label_for_0(load):
    table, (inner, outer, with_setting, plain) = load(ROWS)["table"], (loading.new_name() for _ in range(4))
    join = "SELECT p, a FROM (SELECT number AS p FROM numbers(2)) s LEFT JOIN (SELECT 1 AS p, 1 AS a) l USING p"
    views = {inner: join, outer: f"SELECT * FROM {inner}", with_setting: f"{join} SETTINGS join_use_nulls = 1"}
    with clickhouse_server(session_timezone="UTC") as server:
        for name, select in (views | {plain: f"SELECT * FROM {table}"}).items():
            server.session.query(f"CREATE VIEW {name} AS {select}")
    with clickhouse_server(session_timezone="UTC", readonly=1) as server:
        in_filter = {"table": table, "where": f"a > (SELECT MIN(a) FROM {inner})"}
        for keys in ({"table": outer}, {"query": f"SELECT * FROM default.{inner}"}, in_filter):
            with pytest.raises(pe.SourceError, match=f"outer join in the view {inner}"):
                pe.check(url_of(server), **keys, **KEYS)
        with pytest.raises(pe.SourceError, match="outer join"):
            pe.check(url_of(server), table=with_setting, **KEYS)
        assert pe.check(url_of(server), table=plain, **KEYS).rows.total == 2
        assert pe.check(url_of(server), table=outer, trusted=outer, **KEYS).rows.total == 2


def test_the_users_sql_is_never_read_in_another_zone(load):
    table, late = load(ROWS)["table"], "ts >= toDateTime('2026-03-02 00:00:00')"
    with clickhouse_server(session_timezone="Asia/Tokyo", readonly=1) as server:
        for keys in ({"table": table, "where": late}, {"query": f"SELECT * FROM {table} WHERE {late}"}):
            assert pe.check(url_of(server), **keys, timezone="Asia/Tokyo", **KEYS).rows.total == 1
            with pytest.raises(pe.SourceError, match="Set `timezone` to Asia/Tokyo"):
                pe.check(url_of(server), **keys, **KEYS)
        assert pe.check(url_of(server), table=table, where="p = 0", **KEYS).rows.total == 1
