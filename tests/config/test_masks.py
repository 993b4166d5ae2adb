"""Passwords and values from the environment stay out of everything that a run writes."""

import json
from pathlib import Path

import pytest
import yaml

import pipeline_eval as pe
from pipeline_eval.config.raw_settings import RawSettings
from pipeline_eval.config.redactor import Redactor

FLAGS = ["--actual=a", "--predicted=p", "--rule=fnr <= 5%"]
OUTPUTS = {kind: f"out/result.{kind}" for kind in ("json", "html", "junit", "markdown", "eml")}
GATE = {"source": "p.csv", "actual": "a", "predicted": "p", "rules": ["fnr <= 5%"], "history": "out/runs.db", **OUTPUTS}
ROWS = "a,p,k,region\n1,1,x,EU\n1,0,x,EU\n0,0,y,US\n"
PASSWORD = "S3cr/3t.PW"
MISTYPED = [
    "postgresql//bob:{}@127.0.0.1:1/x",
    "postgresql:/bob:{}@127.0.0.1:1/x",
    "postgresql:bob:{}@127.0.0.1",
    "postgresql/bob:{}@127.0.0.1",
    "postgresql;//bob:{}@127.0.0.1",
    "postgresql:\\\\bob:{}@127.0.0.1",
    "postgresql ://bob:{}@127.0.0.1:1/x",
    "postgresql://bob:{}127.0.0.1:1/x",
    "jdbc:postgresql://127.0.0.1:1/x?user=bob&password={}",
    "//bob:{}@127.0.0.1",
    "bob:{}@127.0.0.1",
    "bob/{}@127.0.0.1:1/x",
    "127.0.0.1:1/x?user=bob&password={}",
    "host=127.0.0.1 port=1 user=bob password={}",
    "password = '{}' host = 127.0.0.1",
    "Server=127.0.0.1,1;Uid=bob;Pwd={{{}}};",
]


@pytest.fixture(autouse=True)
def rows(folder):
    Path("p.csv").write_text(ROWS)


@pytest.fixture
def gate(monkeypatch):
    def write(environment, **keys):
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        Path("gate.yaml").write_text(yaml.safe_dump(GATE | keys))
        return "gate.yaml"

    return write


def everything(*runs):
    """All that was printed, and the name and content of each file that was written."""
    written = [path for path in Path().rglob("*") if path.is_file() and path.suffix not in (".csv", ".yaml")]
    return "\n".join([*(run.text for run in runs), *(f"{path} {path.read_text('latin-1')}" for path in written)])


def result():
    return json.loads(Path(OUTPUTS["json"]).read_text())


@pytest.mark.parametrize("url", MISTYPED)
def test_a_mistyped_url_is_refused_unseen(command, gate, url):
    url, outputs = url.format(PASSWORD), [f"--{kind}={path}" for kind, path in OUTPUTS.items()]
    for args in (
        ["check", f"--url={url}", "--table=t", *FLAGS, *outputs, "--history=out/runs.db"],
        ["check", url, *FLAGS, *outputs],
        ["check", url, "--table=t", *FLAGS, *outputs],
        ["check", "p.csv", f"--history={url}", *FLAGS, *outputs],
        ["check", gate({}, truth={"source": url, "key": "k"})],
        ["sql", url, "--table=t", "--dialect=postgres", *FLAGS],
        ["init", url, "--output=-"],
        ["history", url],
    ):
        done = command(*args)
        assert (done.code in (1, 2), "a valid URL" in done.err) == (True, True), args
        assert "S3cr" not in everything(done) and "3t." not in everything(done), args
    assert "S3cr" not in everything(command(url), command("check", "p.csv", url, *FLAGS, *outputs))


@pytest.mark.parametrize("password", ["S3cr?3tPW", "S3cr;3tPW", "S3cr 3tPW", "S3cr%2F3tPW", "S3"])
def test_a_password_with_a_urls_own_signs_is_hidden(command, password):
    done = command("check", f"nosuch://bob:{password}@127.0.0.1/x", "--table=t", *FLAGS, "--json=-")
    assert json.loads(done.out)["run"]["source"] == "t on nosuch://bob:***@127.0.0.1/x"


@pytest.mark.parametrize("path", ["run:1@v2.csv", "t/06:00/m@v2.csv", "city=New York/day_key=1/p.csv", "a=1 b=2.csv"])
def test_a_file_with_an_odd_name_is_read_and_shown(path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(ROWS)
    run = pe.report(path, actual="a", predicted="p").run
    assert run.source == path and path in run.query


def test_sql_that_names_a_key_is_shown_whole():
    where = "a.key=b.key AND passed=1 AND (token=2)"
    assert Redactor(RawSettings()).hide(where) == where
    assert Redactor(RawSettings()).hide("dblink('host=db password=abc')") == "dblink('host=db password=***')"


@pytest.mark.parametrize(
    ("value", "keys"),
    [
        ("zq81hunter", {"where": "md5(k || '${WORD}') <> ''"}),
        ("zq81hunter", {"where": "k <> 'salt${WORD}x'"}),
        ("zq81hunter", {"where": "salt${WORD} = 1"}),
        ("zq81'hunter'x", {"where": "k <> '${WORD}'"}),
        ("zq81'hun\\ter", {"where": "k <> :word", "vars": {"word": "${WORD}"}}),
        ("k <> 'zq81hunter'", {"where": "${WORD}"}),
        ("zq81hunter", {"source": {"query": "SELECT * FROM 'p.csv' WHERE k <> '${WORD}'"}}),
        ("zq81hunter", {"source": {"path": "p.csv", "format": "${WORD}"}}),
        ("zq81hunter/*.csv", {"source": {"query": "SELECT * FROM '${WORD}'"}}),
        ("zq81", {"source": {"query": "SELECT *, 0.5::DOUBLE FROM read_csv('p.csv') WHERE k <> '${WORD}'"}}),
        ("zq81hunter", {"source": "${WORD}/p.csv"}),
        ("./zq81hunter/", {"source": "${WORD}"}),
        ("zq81hunter/*.csv", {"source": "${WORD}"}),
        ("zq81hunter/absent.csv", {"source": "${WORD}"}),
        ("zq81hunter", {"source": "${WORD}/p.csv", "actual": "absent"}),
        ("sqlite:///zq81hunter/absent.db", {"source": {"url": "${WORD}", "table": "t"}}),
        ("zq81hunter/p.csv", {"truth": {"source": "${WORD}", "key": ["a", "p"]}}),
        ("sqlite:///zq81hunter/p.csv", {"history": "${WORD}"}),
        ("zq81hunter/p.csv", {"history": "${WORD}"}),
    ],
)
def test_a_value_from_the_environment_is_shown_as_its_name(command, gate, value, keys):
    Path("zq81hunter").mkdir()
    Path("zq81hunter/p.csv").write_text(ROWS)
    path = gate({"WORD": value}, **keys)
    shown = everything(*(command(name, path) for name in ("check", "sql", "history")))
    assert "${WORD}" in shown
    assert not [line for line in shown.splitlines() if "zq81" in line or "hunter" in line]


def test_short_values_are_hidden_in_their_settings_and_garble_nothing(command, gate):
    Path("EU").mkdir()
    Path("EU/p.csv").write_text(ROWS)
    keys = {"where": "region = :region AND a <= ${MOST}", "vars": {"region": "${REGION}"}, "source": "${REGION}/p.csv"}
    path = gate({"REGION": "EU", "MOST": "1"}, name="fraud-${REGION}-${MOST}", **keys)
    done, run = command("check", path), result()["run"]
    assert (done.code, result()["name"], run["source"]) == (1, "fraud-EU-1", "${REGION}/p.csv")
    assert "1 of 2" in done.out
    assert "region = '${REGION}' AND a <= ${MOST}" in run["query"]
    assert (run["query"].count("${MOST}"), "EU" in run["query"]) == (1, False)
    raw = RawSettings.load(Path(path))
    assert [Redactor(raw).hide(raw.get("where")), Redactor(raw).hide("EU")] == [keys["where"], "${REGION}"]
    message = "1 of 2 rows in EU have the label '1', on line 1."
    assert Redactor(raw).hide(message) == message


def test_a_short_table_and_the_pieces_of_a_url_are_hidden(command, gate):
    url = "postgresql://${LOGIN}:${WORD}@${SERVER}/db"
    environment = {"LOGIN": "bob", "WORD": "pw", "SERVER": "db1", "RELATION": "t"}
    path = gate(environment, source={"url": url, "table": "${RELATION}"})
    raw = RawSettings.load(Path(path))
    assert Redactor(raw).hide(str(raw.get("source"))) == f"${{RELATION}} on {url}"
    assert Redactor(raw).hide('no user "bob" at "db1"') == 'no user "${LOGIN}" at "${SERVER}"'
    assert "FROM ${RELATION}" in command("sql", path, "--dialect=postgres").out


def test_the_words_of_a_url_garble_nothing(gate):
    path = gate({"PLACE": "postgresql://postgres@127.0.0.1/default"}, source={"url": "${PLACE}", "table": "t"})
    message = 'the default cutoff; pip install ".[postgres]"'
    assert Redactor(RawSettings.load(Path(path))).hide(message) == message


def test_a_name_tells_gates_apart_although_its_variable_is_hidden_elsewhere(gate):
    keys = {"name": "fraud-${REGION}", "where": "region <> '${REGION}'"}
    names = [pe.check(gate({"REGION": region}, **keys)).name for region in ("emea-north", "emea-south")]
    assert names == ["fraud-emea-north", "fraud-emea-south"]
