"""MySQL and MariaDB: text that they would take for 0, their modes, and their collations."""

import pytest
import sqlalchemy as sa

import pipeline_eval as pe
from tests.engines import loading
from tests.engines.loading import execute, new_name, on
from tests.servers import PASSWORD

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


def test_text_is_never_guessed_to_be_0(url, models, engine):
    filters = ["model = 0", "note = 0", "model IN (0, 1)", "model BETWEEN 0 AND 1", "model = a", "model + 0 < 1"]
    filters += ["NOT model", "(model) = 0", "model IS FALSE", "CAST(note AS DOUBLE) = 0", "ABS(`Model`) = 0"]
    filters += ["CASE model WHEN 0 THEN 1 END = 1", f"a IN (SELECT note FROM {models})", "(model, a) = (0, 1)"]
    filters += ["COALESCE(model, 'x') = 0", "IFNULL(UPPER(model), 'x') = 0", "GREATEST(model, '0') = 0"]
    filters += [f"(SELECT MAX(model) FROM {models}) = 0", "IF(a = 1, model, '0') = 0", "NULLIF(model, 'x') = 0"]
    filters += ["EXISTS (SELECT 1 FROM (SELECT 1 AS one) o WHERE model = 0)"]
    filters += ["""CAST(JSON_VALUE(JSON_OBJECT('k', model), '$.k') AS DOUBLE) = 0"""]
    filters += ["REPLACE(note, '-', '') <> '' AND model = 0", "LEAST(model, 'w') = 0", "IFNULL(model, 0) = 0"]
    if engine is loading.mysql:
        filters += ["ANY_VALUE(model) = 0"]
        filters += ["""CAST(JSON_EXTRACT(JSON_OBJECT('k', model), '$.k') AS DOUBLE) = 0"""]
    sources = [{"table": models, "where": where} for where in filters]
    sources += [{"query": f"SELECT * FROM {models} WHERE {where}"} for where in filters]
    sources += [
        {"query": f"SELECT a, CAST(model AS DOUBLE) AS p FROM {models}"},
        {"query": f"SELECT a, p, model AS name FROM {models}", "where": "name = 0"},
        {"query": f"WITH w AS (SELECT a, p, model AS name FROM {models}) SELECT * FROM w WHERE w.name = 0"},
        {"query": f"SELECT x.a, y.p FROM {models} x JOIN (SELECT * FROM gate.{models}) y ON x.a = y.note"},
        {"query": f"SELECT * FROM (SELECT DISTINCT a, p, UPPER(model) AS name FROM {models}) x WHERE name = 0"},
        {"query": f"WITH w (a, p, name) AS (SELECT a, p, model FROM {models}) SELECT * FROM w WHERE name = 0"},
        {"query": f"SELECT a, MAX(p) AS p FROM {models} GROUP BY a HAVING MAX(model) = 0"},
        {"query": f"SELECT a, MAX(p) AS p, MAX(model) AS name FROM {models} GROUP BY a HAVING name = 0"},
        {"query": f"SELECT a, LAG(model) OVER w = 0 AS p FROM {models} WINDOW w AS (ORDER BY a DESC)"},
        {"query": f"SELECT * FROM (SELECT *, FIRST_VALUE(model) OVER (ORDER BY a DESC) k FROM {models}) x WHERE k = 0"},
        {"query": f"""SELECT a, p FROM {models}, JSON_TABLE('["v7"]', '$[*]' COLUMNS (k TEXT PATH '$')) j WHERE k"""},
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


def test_a_number_with_the_name_of_a_text_stays_a_number(url, models, engine):
    numbers = f"SELECT a, p, CAST(size AS DOUBLE) + 3 AS size FROM {models}"  # 10 and 3.5, which text would swap.
    for query in (
        f"WITH w AS ({numbers}) SELECT * FROM w WHERE size = (SELECT MAX(size) FROM w)",
        f"WITH {models} AS ({numbers}) SELECT * FROM {models} WHERE GREATEST(size, size - 1) = 10",
        f"SELECT x.* FROM ({numbers}) x JOIN {models} USING (a) WHERE x.size > 5 AND model LIKE 'v%'",
        f"SELECT a, p FROM {models} t WHERE a = 1 UNION SELECT a, p FROM {models} WHERE size > 1",
        "WITH RECURSIVE n (a) AS (SELECT 0 UNION SELECT a + 1 FROM n WHERE a < 1) SELECT a, a AS p FROM n WHERE a",
        f"SELECT a, p FROM {models} t, LATERAL (SELECT t.size + 0 AS n) l WHERE n > 1",
        f"SELECT a, p FROM {models}, JSON_TABLE('[7]', '$[*]' COLUMNS (n TEXT PATH '$')) j WHERE n + 0 = size",
    ):
        if "LATERAL" not in query or engine is loading.mysql:
            assert pe.check(url, query=query, positive=1, **KEYS | {"rules": ["tp == 1"]}).rows.total == 1, query


def test_sql_that_cannot_be_checked_gives_no_verdict(url, models):
    unparsed = "JSON_TABLE('[1]', '$[*]' COLUMNS (n INT PATH '$' DEFAULT '1' ON EMPTY)) j"
    for keys in (
        {"query": f"SELECT a, p FROM {models}, {unparsed} WHERE model = 0"},
        {"table": models, "where": f"model = 0 AND EXISTS (SELECT 1 FROM {unparsed})"},
        {"table": models, "where": "a >= 0 /*! AND model = 0 */"},
        {"query": f"SELECT a, p FROM {models} JOIN (SELECT a AS model FROM {models}) x USING (model)"},
        {"query": f"SELECT a, p FROM {models} NATURAL JOIN (SELECT a AS model FROM {models}) x"},
        {"table": models, "where": f"a IN (SELECT * FROM (SELECT DISTINCT model FROM {models}) x)"},
        {"table": models, "where": f"a IN (SELECT model FROM {models} UNION SELECT note FROM {models})"},
        {"table": models, "where": f"a IN (SELECT MAX(model) FROM {models})"},
        {"table": models, "where": f"a >= ALL (SELECT model FROM {models})"},
    ):
        with pytest.raises((pe.GateError, pe.DataError), match=r"cannot tell whether|could not convert a value"):
            print(keys, pe.check(url, **keys, **KEYS).run.query)
    with pytest.raises(pe.SourceError, match=r"refused `where`.*syntax"):
        pe.check(url, table=models, where="model = = 0", **KEYS)


def test_a_guess_within_a_view_is_seen(url, models):
    guessing, casting, outer, sound, joined = (new_name() for _ in range(5))
    execute(
        url,
        f"CREATE VIEW {guessing} AS SELECT a, p FROM {models} WHERE model = 0",
        f"CREATE VIEW {casting} AS SELECT a, CAST(note AS DOUBLE) AS p FROM {models}",
        f"CREATE VIEW {outer} AS SELECT * FROM {guessing}",
        f"CREATE VIEW {sound} AS SELECT a, p, COALESCE(note, 'it''s') AS note FROM {models} WHERE size > 1",
        f"CREATE VIEW {joined} AS WITH {joined} AS (SELECT * FROM {sound}) SELECT x.a, y.p, IF(y.a, 'é', y.note) AS n"
        f" FROM {joined} x JOIN {models} y ON x.a = y.a LEFT JOIN {models} z ON z.model = y.note WHERE y.model <> ''",
    )
    for keys in ({"table": guessing}, {"table": f"gate.{casting}"}, {"query": f"SELECT * FROM {outer}"}):
        with pytest.raises(pe.DataError, match="could not convert a value"):
            pe.check(url, **keys, **KEYS)
    assert [pe.check(url, table=view, **KEYS).rows.total for view in (sound, joined)] == [1, 1]


def test_a_view_that_the_user_may_not_see_into_is_read_only_if_it_is_trusted(url, models):
    view, user = new_name(), new_name()
    execute(url, f"CREATE VIEW {view} AS SELECT a, p FROM {models} WHERE size > 1")
    execute(url, f"CREATE USER {user}@'127.0.0.1' IDENTIFIED BY '{PASSWORD}'")
    for right in ("SELECT", "SHOW VIEW"):
        execute(url, f"GRANT {right} ON {view} TO {user}@'127.0.0.1'")
        gate = pe.Gate(url.replace("//gate:", f"//{user}:"), table=view, **KEYS)
        with pytest.raises(pe.GateError, match=f"the view {view}.*`trusted`"):
            gate.check()
        assert gate.check(trusted=view).rows.total == 1
    execute(url, f"GRANT SELECT ON {models} TO {user}@'127.0.0.1'")
    assert gate.check().rows.total == 1


def test_a_stored_function_is_called_only_if_it_is_trusted(url, models):
    function, view = new_name(), new_name()
    execute(
        url,
        f"CREATE FUNCTION {function}(x VARCHAR(9)) RETURNS INT DETERMINISTIC"
        " BEGIN IF x = 0 THEN RETURN 1; END IF; RETURN 0; END",
        f"CREATE VIEW {view} AS SELECT a, {function}(model) AS p FROM {models}",
    )
    call = f"{function}(model) = 1"
    for keys in ({"table": view}, {"table": models, "where": call}, {"query": f"SELECT * FROM {models} WHERE {call}"}):
        with pytest.raises(pe.GateError, match=f"stored function {function}.*`trusted`"):
            pe.check(url, **keys, **KEYS)
        assert pe.check(url, **keys, trusted=function, **KEYS).rows.total == 2


def test_a_guess_within_a_generated_column_is_seen(url):
    table = new_name()
    execute(
        url,
        f"CREATE TABLE {table} (a INT, model VARCHAR(9), guess INT AS (model = 0), p INT AS (guess + 0),"
        " sound INT AS (IF(model = 'it''s', 0, LENGTH(model) - 1)))",
        f"INSERT IGNORE INTO {table} (a, model) VALUES (1, 'v7')",
    )
    with pytest.raises(pe.DataError, match="could not convert a value"):
        pe.check(url, table=table, **KEYS)
    assert pe.check(url, table=table, **KEYS | {"predicted": "sound", "positive": 1}).passed


def test_a_string_from_json_is_never_guessed_to_be_0(url, engine):
    table, view, guessing = new_name(), new_name(), new_name()
    text, number = (f"JSON_EXTRACT(j, '$.{key}')" for key in ("model", "n"))
    execute(
        url,
        f"CREATE TABLE {table} (a INT, p INT, j JSON)",
        f"""INSERT INTO {table} VALUES (1, 1, '{{"model": "v7", "n": 3}}')""",
        f"CREATE VIEW {view} AS SELECT a, p, {text} AS model FROM {table}",
        f"CREATE VIEW {guessing} AS SELECT a, p FROM {table} WHERE {text} + 0 < 1",
    )
    uses = ["{} + 0 < 1", "CAST({} AS DOUBLE) = 0", "ABS({}) = 0", "ROUND(({})) = 0"]
    uses += ["{} < 0.5", "{} = FALSE"] if engine is loading.mariadb else []  # MySQL compares those as JSON.
    sources = [{"table": table, "where": use.format(text)} for use in uses]
    sources += [{"table": view, "where": use.format("model")} for use in uses]
    sources += [{"query": f"SELECT * FROM {view} WHERE model + 0 < 1"}]
    for keys in [*sources, {"table": guessing}]:
        with pytest.raises(pe.DataError, match="could not convert a value"):
            pe.check(url, **keys, **KEYS)
    sound = f"{number} + 1 = 4 AND {number} > 2 AND {text} = 'v7' AND JSON_UNQUOTE({text}) LIKE 'v%'"
    assert pe.check(url, table=table, where=sound, **KEYS).rows.total == 1
    query = f"SELECT a, MAX(p) AS p, SUM({number}) AS n FROM {table} WHERE {sound} GROUP BY a"
    assert pe.check(url, query=query, **KEYS).rows.total == 1


def test_a_guess_does_not_hide_behind_other_warnings(url, models):
    for kept, where in enumerate(["model = 0", "a / 0 IS NULL AND model = 0"]):
        arguments = {"init_command": f"SET max_error_count = {kept}"}
        with pytest.raises(pe.DataError, match=f"warnings and kept {kept}"):
            pe.check(url, table=models, connect_args=arguments, where=where, **KEYS)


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


def test_a_variable_is_found_after_a_plain_backslash(url, models):
    source = with_mode({"url": url, "table": models}, "NO_BACKSLASH_ESCAPES")
    where = "note <> '\\' AND model = :name AND note <> ' :name \\'"
    assert pe.check(source, where=where, vars={"name": "v7"}, **KEYS).rows.total == 1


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
