"""The history on a SQLite file, PostgreSQL and MariaDB."""

import json
import random
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import sqlalchemy as sa

import pipeline_eval as pe
from pipeline_eval.history.rows import key_of, run_row
from pipeline_eval.history.tables import METADATA, RULES, RUNS
from tests.history.runs import GATE, check_day, write_days, writer
from tests.servers import PASSWORD, free_port

pytestmark = pytest.mark.xdist_group("history")


def points(result):
    return [(point.at[:10], point.status, point.value) for point in result.trends[0].points]


def test_a_run_is_stored_with_its_checks_and_counts(db, command):
    assert command("check", "gate.yaml", "--json", "out.json").code == 0
    written = json.loads(Path("out.json").read_text())
    assert db("SELECT run_id, gate, verdict, rows_evaluated FROM pipeline_eval_runs") == [
        (written["run"]["id"], "daily", "pass", 11)
    ]
    assert db("SELECT rule_text, metric, slice, status, value, limit_value FROM pipeline_eval_checks") == [
        ("fnr <= 20%", "fnr(1)", "{}", "pass", 0.1, 0.2)
    ]
    matrix = db("SELECT actual, predicted, amount FROM pipeline_eval_matrix ORDER BY seq")
    assert matrix == [("0", "0", 1), ("1", "0", 1), ("1", "1", 9)]
    assert db("SELECT value FROM pipeline_eval_metrics WHERE metric = 'accuracy'") == [(10 / 11,)]
    stored = json.loads(command("history", "gate.yaml", "--run", written["run"]["id"][:8]).out)
    assert stored == written | {"trends": []}
    with db.engine.connect() as connection:
        assert connection.scalar(sa.select(RUNS.c.started_at)) == datetime.fromisoformat(written["run"]["started"])


def test_trends_say_what_broke_and_recovered(db):
    write_days({1: 1, 2: 3, 3: 4, 4: 2})
    results = [check_day(day) for day in (1, 2, 3, 4)]
    assert [result.trends[0].change for result in results] == [None, "broke", None, "recovered"]
    assert points(results[-1]) == [
        ("2026-03-01", "pass", 0.1),
        ("2026-03-02", "fail", 0.3),
        ("2026-03-03", "fail", 0.4),
        ("2026-03-04", "pass", 0.2),
    ]


def test_a_rerun_supersedes_its_window_without_deleting_it(db, command):
    write_days({1: 1, 2: 5, 3: 1})
    for day in (1, 2, 3):
        check_day(day)
    write_days({1: 1, 2: 0, 3: 1, 4: 1})
    assert points(check_day(2)) == [("2026-03-01", "pass", 0.1), ("2026-03-02", "pass", 0.0)]
    with pytest.raises(pe.DataError):
        check_day(3, actual="absent")
    assert [value for *_, value in points(check_day(4))] == [0.1, 0.0, 0.1, 0.1]
    assert db.count("runs") == 6
    lines = command("history", "gate.yaml").out.splitlines()
    assert [line.split()[4:9] for line in lines if "superseded" in line] == [
        ["2026-03-02", "to", "2026-03-03", "11", "fail"]
    ]
    assert len(lines) == 7 and "error" in lines[2]


@pytest.mark.parametrize(("db", "scheme"), [("postgres", "postgres"), ("mariadb", "mariadb")], indirect=["db"])
def test_a_url_need_not_name_its_driver(db, scheme):
    result = pe.check("gate.yaml", history=f"{scheme}://{db.url.partition('://')[2]}", name="🐈")
    assert (result.exit_code, db("SELECT gate FROM pipeline_eval_runs")) == (0, [("🐈",)])


def test_gates_are_apart_whatever_the_collation(db):
    for name in ("daily", "DAILY", "dáily"):
        assert len(pe.check("gate.yaml", name=name).trends[0].points) == 1
    assert len(pe.check("gate.yaml").trends[0].points) == 2


def test_any_text_is_stored_as_text(db, command):
    labels = ["'); DROP TABLE pipeline_eval_runs; --", "🐈 %s :x", "a\0b" + "x" * 70_000]
    keys = {"actual": "y", "predicted": "p", "history": db.url, "name": "\x1b[2J" + labels[0]}
    rule = "accuracy\t>= 50% by y"
    results = [pe.check({"y": labels, "p": labels}, rules=[rule], **keys) for _ in range(2)]
    assert [result.exit_code for result in results] == [0, 0]
    assert len(results[1].trends[0].points) == 2
    stored = {label for (label,) in db("SELECT actual FROM pipeline_eval_matrix")}
    assert stored == {label.replace("\0", "\\x00") for label in labels}
    assert "\\x1b[2J" in command("history", db.url).out


def test_a_large_result_comes_back_whole(db, monkeypatch):
    monkeypatch.setattr("pipeline_eval.history.rows.PART_BYTES", 20_000)
    draw = random.Random(1)
    data = {"y": [0, 1] * 10_000, "s": [draw.random() for _ in range(20_000)]}
    keys = {"actual": "y", "score": "s", "history": db.url, "rules": ["roc_auc >= baseline"]}
    first = pe.check(data, accept=True, **keys)
    assert db.count("results") > 2
    again = pe.check(data, **keys).checks[0]
    assert abs(again.reference - first.metrics["roc_auc"].value) <= again.tolerance < 1e-4


def test_a_newer_format_is_refused_and_left_alone(db, command):
    command("check", "gate.yaml")
    db("UPDATE pipeline_eval_format SET version = 3")
    run = command("check", "gate.yaml")
    assert run.code == 4 and "format 3" in run.err and "Upgrade" in run.err
    assert command("history", "gate.yaml").code == 2
    assert command("check", "gate.yaml", "--rule", "recall >= baseline").code == 2
    assert db.count("runs") == 1


def test_concurrent_first_runs_lose_nothing(db):
    writers = [writer() for _ in range(5)]
    assert [process.stdout.readline() for process in writers] == ["ready\n"] * 5
    for process in writers:
        process.stdin.close()
    assert [(process.stderr.read(), process.wait()) for process in writers] == [("", 0)] * 5
    assert [db.count(table) for table in ("runs", "checks", "results", "format")] == [5, 5, 5, 1]


def test_a_kill_in_mid_write_loses_nothing(db, command):
    def killed_after(statement):
        process = writer(statement)
        process.communicate()
        return process.returncode == -signal.SIGKILL

    assert killed_after("CREATE INDEX")
    assert command("check", "gate.yaml").code == 0
    assert len(sa.inspect(db.engine).get_indexes(RUNS.name)) == 5
    assert killed_after("INSERT INTO pipeline_eval_runs")
    assert len(pe.check("gate.yaml").trends[0].points) == 2
    assert [db.count(table) for table in ("runs", "checks", "results")] == [2, 2, 2]
    assert "accepted" not in command("history", "gate.yaml").out


def fill(db, template, n):
    """So many daily runs, without their results."""
    row, first = run_row(template, accepted=False), datetime(1990, 1, 1, tzinfo=UTC)
    days = [(key_of(day), first + timedelta(day)) for day in range(n)]
    runs = [row | {"run_id": key, "window_key": key, "started_at": at, "data_until": at} for key, at in days]
    rules = [{"run_id": key, "seq": 0, "rule_text": "fnr <= 20%", "status": "fail", "value": 0.5} for key, _ in days]
    with db.engine.begin() as connection:
        connection.execute(RUNS.insert(), runs)
        connection.execute(RULES.insert(), rules)


def test_ten_thousand_runs_are_not_read(db, command):
    fill(db, pe.check("gate.yaml", accept=True), 10_000)
    steps = []

    def count_steps(connection, _):
        if isinstance(connection, sqlite3.Connection):
            connection.set_progress_handler(lambda: steps.append(100), 100)

    sa.event.listen(sa.Pool, "connect", count_steps)
    try:
        result = pe.check("gate.yaml", rules=["recall >= baseline"])
        listed = command("history", "gate.yaml").out
    finally:
        sa.event.remove(sa.Pool, "connect", count_steps)
    assert result.exit_code == 0 and [len(trend.points) for trend in result.trends] == [30, 1]
    assert len(listed.splitlines()) == 21
    assert sum(steps) < 10_000 and bool(steps) == db.url.startswith("sqlite")  # Less than one step for each run.


def test_the_password_reaches_no_output(db, command):
    wrong = db.url.replace(PASSWORD, "dummy-wrong")
    for url in (db.url, wrong):
        check = ("check", "gate.yaml", "--history", url, "--json", "-")
        runs = [command(*check), command(*check, "--rule", "recall >= baseline"), command("history", url)]
        assert [run.code for run in runs] == ([0, 3, 0] if url == db.url else [4, 2, 2])
        assert not any("dummy-" in run.text for run in runs)
    if url != db.url:  # Trying again would not help.
        with pytest.raises(pe.SourceError) as refused, pytest.warns(UserWarning):
            pe.check("gate.yaml", history=url, rules=["recall >= baseline"])
        assert not isinstance(refused.value, pe.ConnectionLost)
    assert "dummy-" not in str(db("SELECT * FROM pipeline_eval_runs"))


@pytest.mark.parametrize(
    ("history", "said"),
    [
        ("p.csv", "not a database"),
        ("p.csv/runs.db", "could not be written"),
        (".", "could not be written"),
        ("sqlite://", "keeps nothing"),
        ("nodriver://gate:dummy-pw@127.0.0.1/x", "driver"),
        ("postgresql+psycopg://gate:dummy-pw@127.0.0.1:{port}/x", "could not be written"),
        ("postgresql+psycopg://gate:dummy-pw/x", "not a valid URL"),
        ("postgresql+psycopg://gate:pw@dummy-pw@127.0.0.1/x", "%40"),
    ],
)
def test_a_history_that_cannot_be_written_leaves_the_verdict(local, command, history, said):
    if "psycopg" in history:
        pytest.importorskip("psycopg")
    data = Path("p.csv").read_bytes()
    check = ("check", "gate.yaml", "--history", history.format(port=free_port()), "--json", "out.json")
    run = command(*check)
    written = json.loads(Path("out.json").read_text())
    assert (run.code, written["verdict"], written["trends"]) == (4, "pass", [])
    assert "NOT DELIVERED" in run.err and said in run.err and "dummy-pw" not in run.text
    assert command(*check, "--rule", "fnr <= 5%").code == 1
    assert Path("p.csv").read_bytes() == data


def test_a_baseline_on_a_server_that_is_down_is_worth_another_try(local):
    pytest.importorskip("pymysql")
    with pytest.raises(pe.ConnectionLost), pytest.warns(UserWarning):
        pe.check("gate.yaml", history=f"mysql+pymysql://gate@127.0.0.1:{free_port()}/x", rules=["recall >= baseline"])


def test_errors_are_recorded_and_reports_are_not(local, command):
    assert command("report", "gate.yaml").code == 0
    assert "no history file" in command("history", "gate.yaml").err
    assert not Path("runs.db").exists()
    Path("p.csv").unlink()
    assert command("check", "gate.yaml").code == 2
    Path("gate.yaml").write_text(GATE.format("runs.db") + "slices: [\n")
    assert command("check", "gate.yaml").code == 2
    _, broken, absent = command("history", "gate.yaml").out.splitlines()
    assert "not valid YAML" in broken and "error" in absent and "no file p.csv" in absent


def test_a_run_that_is_interrupted_in_delivery_ends_as_an_error(local, command, monkeypatch):
    def deliver(_, delivery):
        if delivery.evaluation.verdict == "pass":
            raise KeyboardInterrupt

    monkeypatch.setattr("pipeline_eval.outputs.deliver.EmailOutput.deliver", deliver)
    assert command("check", "gate.yaml").code == 2
    assert "interrupted" in command("history", "gate.yaml", "--limit", "1").out


def test_a_trend_follows_the_worst_check_in_the_gates_zone(local):
    write_days({1: 1, 2: 3, 3: 2})
    keys = {"time": "at", "timezone": "Asia/Tokyo", "rules": ["recall >= 60% by at"]}
    pe.check("gate.yaml", start="2026-03-01", end="2026-03-03", **keys)
    trend = pe.check("gate.yaml", start="2026-03-03", end="2026-03-04", **keys).trends[1]
    assert (trend.rule, trend.percent) == ("recall >= 60% by at", True)
    assert trend.points == [
        ("2026-03-01T00:00:00+09:00", "pass", 0.7, 0.6),
        ("2026-03-03T00:00:00+09:00", "pass", 0.8, 0.6),
    ]


@pytest.mark.parametrize("history", ["kept/runs.db", "sqlite:///kept/runs.db"])
def test_the_file_is_found_from_the_gate_file(local, command, history):
    Path("sub").mkdir()
    Path("sub/gate.yaml").write_text(GATE.format(history))
    assert command("check", "sub/gate.yaml", "--source", "p.csv").code == 0
    with closing(sqlite3.connect("sub/kept/runs.db")) as connection:
        assert connection.execute("SELECT gate FROM pipeline_eval_runs").fetchall() == [("daily",)]


def test_listing(local, command):
    for name in ("daily", "weekly", "daily"):
        command("check", "gate.yaml", "--name", name)
    Path("gate.yaml").write_text(GATE.format("runs.db") + "where: ${PIPELINE_EVAL_NOT_SET}\n")
    asked = [("gate.yaml",), ("gate.yaml", "--limit", "1"), ("runs.db",), ("runs.db", "--name", "weekly")]
    assert [len(command("history", *args).out.splitlines()) - 1 for args in asked] == [2, 1, 3, 1]
    for args, said in [
        ((), "no history"),
        (("absent.yaml",), "could not be read"),
        (("p.csv",), "not a database"),
        (("runs.db", "--limit", "0"), "--limit"),
        (("runs.db", "--run", "zz"), "no run whose id"),
        (("runs.db", "--rule", "x"), "no flag --rule"),
    ]:
        run = command("history", *args)
        assert run.code == 2 and said in run.err


def test_a_run_without_history_imports_no_database_library(local):
    code = (
        "import sys, pipeline_eval.cli as cli;"
        "assert cli.main(['check', 'p.csv', '--actual=y', '--predicted=p', '--rule=recall >= baseline']) == 3;"
        "assert not {'sqlalchemy', 'sqlite3'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


def test_the_manual_has_every_column_and_its_query_runs(db):
    manual = (Path(__file__).parents[2] / "docs" / "history-tables.md").read_text()
    names = {name for table in METADATA.sorted_tables for name in (table.name, *table.columns.keys())}
    assert {name for name in names if f"`{name}`" not in manual} == set()
    for missed in (5, 1):
        write_days({1: missed})
        check_day(1, name="fraud-daily")
    assert [row[1] for row in db(manual.split("```sql")[1].split("```")[0])] == [10 / 11]


@pytest.mark.parametrize("db", ["postgres", "mariadb"], indirect=True)
def test_the_driver_takes_connect_args_and_no_output_shows_them(db, command, monkeypatch):
    url = db.url.replace(f":{PASSWORD}", "")
    outputs = ("--json", "out.json", "--html", "out.html")
    for arguments, value, codes in [
        ('{password: "${SOME}", connect_timeout: 5}', PASSWORD, [0, 0]),
        ('{password: "${SOME}"}', "dummy-wrong", [4, 2]),
        (f'{{password: {PASSWORD}, user: "${{SOME}}"}}', "dummy-user", [4, 2]),
        (f"{{password: {PASSWORD}, no_such_argument: 1}}", "", [4, 2]),
    ]:
        monkeypatch.setenv("SOME", value)
        Path("gate.yaml").write_text(GATE.format(f"{{url: '{url}', connect_args: {arguments}}}"))
        runs = [command("check", "gate.yaml", *outputs), command("history", "gate.yaml")]
        assert [run.code for run in runs] == codes and all("The history" in run.err for run in runs if run.code)
        texts = [*(run.text for run in runs), *(Path(name).read_text() for name in outputs[1::2])]
        assert not any("dummy-" in text for text in texts)
    flag = f"{{url: '{url}', connect_args: {{password: {PASSWORD}}}}}"
    assert command("check", "gate.yaml", "--history", flag).code == 0
    assert pe.check("gate.yaml", history={"url": url, "connect_args": {"password": PASSWORD}}).exit_code == 0
    assert db.count("runs") == 3 and "dummy-" not in str(db("SELECT * FROM pipeline_eval_runs"))


def test_connect_args_are_not_written_into_a_file_or_a_suite(local, command):
    place = "{url: 'postgresql://gate@127.0.0.1/x', connect_args: {password: dummy-pw}}"
    run = command("init", "p.csv", "--output", "new.yaml", "--history", place)
    assert run.code == 2 and "connect_args" in run.err and "dummy-pw" not in run.text
    gx = pytest.importorskip("pipeline_eval.integrations.gx")
    Path("gate.yaml").write_text(GATE.format(place) + "  - recall >= baseline\n")
    with pytest.raises(pe.GateError, match="`history` holds a secret"):
        gx.gate_suite("gate.yaml")
