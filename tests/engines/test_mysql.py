"""MySQL and MariaDB: text that they would take for 0, their modes, and their collations."""

import pytest
import sqlalchemy as sa

import pipeline_eval as pe
from tests.engines import loading
from tests.engines.loading import execute, new_name, on

pytestmark = on(loading.mysql, loading.mariadb)
KEYS = {"actual": "a", "predicted": "p", "rules": ["fn == 0"]}


@pytest.fixture
def url(engine, request):
    return request.getfixturevalue(engine.__name__)


@pytest.fixture
def models(url):
    table = new_name()
    execute(
        url,
        f"CREATE TABLE {table} (a INT, p INT, model VARCHAR(9), note TEXT, size VARCHAR(9), KEY (model))",
        f"INSERT INTO {table} VALUES (1, 1, 'v7', 'v7', '7'), (0, 0, '0', '0', '0.5')",
    )
    return table


def with_mode(source, mode):
    return source | {"connect_args": {"sql_mode": mode}}


def test_text_is_never_guessed_to_be_0(url, models):
    filters = ["model = 0", "note = 0", "model IN (0, 1)", "model BETWEEN 0 AND 1", "model = a", "model + 0 < 1"]
    filters += ["NOT model", "(model) = 0", "model IS FALSE", "CAST(note AS DOUBLE) = 0", "ABS(`Model`) = 0"]
    filters += ["CASE model WHEN 0 THEN 1 END = 1", f"a IN (SELECT note FROM {models})", "(model, a) = (0, 1)"]
    sources = [{"table": models, "where": where} for where in filters]
    sources += [{"query": f"SELECT * FROM {models} WHERE {where}"} for where in filters]
    sources += [
        {"query": f"SELECT a, CAST(model AS DOUBLE) AS p FROM {models}"},
        {"query": f"SELECT a, p, model AS name FROM {models}", "where": "name = 0"},
        {"query": f"WITH w AS (SELECT a, p, model AS name FROM {models}) SELECT * FROM w WHERE w.name = 0"},
        {"query": f"SELECT x.a, y.p FROM {models} x JOIN (SELECT * FROM gate.{models}) y ON x.a = y.note"},
    ]
    for keys in sources:
        with pytest.raises(pe.DataError, match="could not convert a value") as caught:
            print(keys, pe.check(url, **keys, **KEYS).run.query)
        assert "v7" not in str(caught.value)


def test_text_that_is_a_number_or_stays_text_is_read(url, models):
    for where in ("size > 1", "CAST(size AS DOUBLE) = 7", "UPPER(model) = 'V7'", "model = note AND note LIKE 'v%'"):
        assert pe.check(url, table=models, where=where, **KEYS).rows.total == 1
    query = f"SELECT MAX(a) AS a, MAX(p) AS p, model FROM {models} GROUP BY model HAVING LENGTH(model) = 2"
    assert pe.check(url, query=query, **KEYS).rows.total == 1
    assert "(\nmodel IN ('v7', 'v8')\n)" in pe.Gate(url, table=models, where="model IN ('v7', 'v8')", **KEYS).sql()


def test_variables_and_counts_survive_every_mode(load, engine):
    names = ["a\\b", "a\\\\b", "a\b", "it's \\", '"', "", "x' OR model = 0 -- \\"]
    source = load({"id": [*"abcdefg"], "a": [1] * 7, "p": [0] * 7, "model": names, "s": [0.2] * 7})
    truth = {"source": load({"id": [*"abcdefg", ""], "a": [1] * 8}), "key": "id"}
    modes = ["", "NO_BACKSLASH_ESCAPES", "ANSI,NO_BACKSLASH_ESCAPES,HIGH_NOT_PRECEDENCE", "TRADITIONAL"]
    for mode in modes + (["ORACLE,EMPTY_STRING_IS_NULL"] if engine is loading.mariadb else []):
        for name in names:
            keys = {"where": "model = :name", "vars": {"name": name}, "slices": ["id"], "truth": truth}
            result = pe.check(with_mode(source, mode), **keys, **KEYS)
            assert [part.slice["id"] for part in result.slices if part.slice] == ["abcdefg"[names.index(name)]], mode
            assert result.checks[0].value == 1


def test_a_guess_is_seen_in_the_spelling_of_any_mode(url, models):
    for mode, where in [("ANSI_QUOTES", '"model" = 0'), ("NO_BACKSLASH_ESCAPES", "note <> '\\' AND model = 0")]:
        with pytest.raises(pe.DataError, match="could not convert a value"):
            pe.check(with_mode({"url": url, "table": models}, mode), where=where, **KEYS)


def test_json_in_a_column_of_text(load):
    source = load({"a": ['["x"]', '["x", "y"]'], "reply": ['{"tags": ["x"]}', '{"tags": ["y"]}']})
    result = pe.check(source, actual="a", predicted="reply.tags", multilabel=True, rules=["micro_recall > 0"])
    assert result.checks[0].value == pytest.approx(2 / 3)


def test_the_callers_connection_keeps_its_mode(url, models):
    with sa.create_engine(
        url, connect_args={"sql_mode": "HIGH_NOT_PRECEDENCE"}, poolclass=sa.NullPool
    ).connect() as mine:
        assert pe.check(mine, table=models, **KEYS).passed
        assert mine.exec_driver_sql("SELECT @@sql_mode").scalar() == "HIGH_NOT_PRECEDENCE"


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("utf8mb4_general_ci", "utf8mb4_unicode_ci"),
        ("latin1_swedish_ci", "utf8mb4_unicode_ci"),
        ("latin1_swedish_ci", "latin1_german1_ci"),
        ("utf8mb4_general_ci", "latin1_swedish_ci"),
        ("latin2_general_ci", "latin1_swedish_ci"),
    ],
)
def test_keys_join_exactly_across_collations(url, ours, theirs):
    scored, labels = new_name(), new_name()
    execute(
        url,
        f"CREATE TABLE {scored} (id VARCHAR(9) COLLATE {ours}, p INT)",
        f"CREATE TABLE {labels} (id VARCHAR(9) COLLATE {theirs}, a INT, KEY (id))",
        f"INSERT INTO {scored} VALUES ('Köln', 0), ('koln', 1), ('{'x' if 'latin1' in ours else 'Łódź'}', 1)",
        f"INSERT INTO {labels} VALUES ('Köln', 1), ('KOLN', 1)",
    )
    result = pe.check(url, table=scored, truth={"source": {"table": labels}, "key": "id"}, **KEYS)
    assert (result.rows.evaluated, result.rows.no_actual, result.checks[0].value) == (1, 2, 1)
