"""Several gates in one command, their digest, `status`, `validate` and `--dry-run`."""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from email import message_from_bytes, policy
from pathlib import Path
from xml.etree import ElementTree

import pytest

import pipeline_eval as pe
from tests.servers import wait_for
from tests.test_mail import serve  # noqa: F401

HOOK = "json://127.0.0.1:9/hook"
KEYS = "actual: a\npredicted: p\n"
GATES = {
    "pass": "source: p.csv\nrules: [fnr <= 50%]\n",
    "fail": "source: p.csv\nrules: [rows >= 1, fnr <= 5%]\n",
    "error": "source: gone.csv\nrules: [fnr <= 5%]\n",
    "inconclusive": "source: p.csv\nrules: [fpr <= 5%]\n",
    "undelivered": "source: p.csv\nrules: [fnr <= 50%]\nhtml: p.csv/r.html\n",
}


@pytest.fixture
def gate(folder):
    """Writes a gate file that ends in some way, with more keys."""
    Path("p.csv").write_text("a,p\n1,1\n1,0\n")

    def write(name, more="", like=None):
        Path(f"{name}.yaml").write_text(KEYS + GATES[like or (name if name in GATES else "pass")] + more)
        return f"{name}.yaml"

    return write


def read(path):
    return json.loads(Path(path).read_text())


def verdicts(digest):
    return {line.name: line.verdict for line in digest.gates}


@pytest.mark.parametrize(
    ("names", "code"),
    [
        ("pass other", 0),
        ("pass undelivered", 4),
        ("undelivered inconclusive", 3),
        ("inconclusive fail", 1),
        (" ".join(GATES), 2),
    ],
)
def test_the_exit_code_is_the_first_of_2_1_3_4_0(gate, command, names, code):
    assert command("check", *map(gate, names.split())).code == code


def test_the_digest_has_the_gravest_first_in_every_format(gate, command):
    files = [gate(name, f"owner: team-{name}\n") for name in GATES]
    formats = {"json": "d.json", "html": "d.html", "markdown": "d.md", "junit": "d.xml", "eml": "d.eml"}
    for _ in range(2):  # The second replaces the first.
        done = command("check", files[0], *(f"--{key}={path}" for key, path in formats.items()), *files[1:])
    order = ["error", "fail", "inconclusive", "undelivered", "pass"]
    assert [line["name"] for line in read("d.json")["gates"]] == order
    mail = message_from_bytes(Path("d.eml").read_bytes(), policy=policy.default)
    assert mail["Subject"].startswith("ERROR 4 of 5 gates need attention: error, fail,")
    bodies = [mail.get_body([kind]).get_content() for kind in ("plain", "html")]
    for text in done.out, Path("d.html").read_text(), Path("d.md").read_text(), *bodies:
        assert sorted(order, key=lambda name: text.index(f"team-{name}")) == order
        assert "1 of 2" in text and "missed" in text and "could not be written" in text
    assert ElementTree.parse("d.xml").getroot().attrib == {
        "name": "pipeline-eval",
        "tests": "5",
        "failures": "1",
        "errors": "2",
    }


def test_users_text_stays_text_in_a_digest(gate, command):
    hostile = gate("x", 'name: "<img src=x>|@all\\e[2J"\nowner: "[a](b)<b>"\n', like="fail")
    done = command("check", hostile, gate("pass"), "--html", "d.html", "--markdown", "d.md")
    assert "\x1b" not in done.out and "<img" not in Path("d.html").read_text()
    assert r"\<img src=x\>\|@" + "\u2060all" in (text := Path("d.md").read_text()) and r"\[a\](b)\<b\>" in text


def test_flags_act_on_every_gate_and_a_glob_is_expanded(gate, command):
    gate("a"), gate("b")
    assert command("check", "*.yaml", "a.yaml", "--rule", "rows >= 3", "--json", "d.json").code == 1
    assert [(line["name"], line["verdict"]) for line in read("d.json")["gates"]] == [("a", "fail"), ("b", "fail")]
    assert command("check", "none/*.yaml").code == 2
    assert pe.check_all([]).exit_code == 2


@pytest.mark.parametrize("flags", ["--jobs 0", "--name n", "--counts r.json", "--nope", "--html p.csv", "x.csv"])
def test_a_mistake_in_the_command_leaves_no_pass_in_place(gate, command, flags):
    files = [gate("a", "json: a.json\n"), gate("b")]
    assert command("check", *files, "--json", "d.json").code == 0
    assert command("check", *files, "--json", "d.json", *flags.split()).code == 2
    assert read("a.json")["verdict"] == read("d.json")["verdict"] == "error"
    assert Path("p.csv").read_text().startswith("a,p")


@pytest.fixture
def sent(monkeypatch):
    """The text of each notification."""
    texts = []
    monkeypatch.setattr(
        "pipeline_eval.notify.send", lambda url, title, body, _: texts.append(body.replace("\u2060", ""))
    )
    return texts


@pytest.mark.parametrize("keys", [{"jobs": 0}, {"html": "p.csv"}, {"notify": [{"url": HOOK, "when": "changed"}]}])
def test_a_mistake_in_the_command_is_no_run_of_a_gate(gate, sent, keys):
    files = [gate(name, f"history: runs.db\nnotify: [{{url: '{HOOK}', when: not_pass}}]\n") for name in "ab"]
    assert pe.check_all(files) and pe.check_all(files, **keys).exit_code == 2
    assert pe.status("runs.db") and len(sent) == ("notify" in keys)  # The digest's own message.


def test_a_digests_notification_says_why_a_gate_is_in_error(gate, sent):
    digest = pe.check_all("absent/*.yaml", notify=HOOK)
    assert "absent/*.yaml" in digest.gates[0].reason and digest.gates[0].reason in sent[0]


@pytest.mark.parametrize("own", ["", "history: runs.db\n"])
def test_a_base_that_is_gone_shows_wherever_it_can(gate, sent, own):
    Path("base.yaml").write_text("history: runs.db\n")
    assert pe.check_all(file := gate("a", f"extends: base.yaml\n{own}"))
    Path("base.yaml").unlink()
    assert pe.check_all(file, notify=HOOK).exit_code == 2 and "does not get this error" in sent[0]
    assert (pe.status(file).verdict, pe.status("runs.db").verdict) == ("error", "error")


@pytest.mark.parametrize(
    "url", ["json://127.0.0.1:9/dummytok?retry=0", "slack://dummytok/dummytok", "https://127.0.0.1:9/dummytok"]
)
def test_a_webhook_that_is_taken_for_a_history_is_not_shown(gate, command, url):
    pe.check(gate("a", "history: runs.db\n"))
    run = command("status", "runs.db", url, "--json", "s.json")
    assert run.code == 2 and "dummytok" not in run.text + Path("s.json").read_text()


@pytest.mark.parametrize(
    ("first", "second", "keys"),
    [
        ("json: r.json\n", "html: sub/../r.json\n", {}),
        ("errors: wrong.csv\n", "errors: wrong.csv\n", {}),
        ("name: n\nhistory: runs.db\n", "name: n\nhistory: ./runs.db\n", {}),
        ("baseline: b.json\n", "baseline: b.json\n", {"accept": True}),
    ],
)
def test_two_gates_that_would_write_one_thing_are_both_refused(gate, first, second, keys):
    digest = pe.check_all([gate("a", first), gate("b", second), gate("c", "baseline: c.json\n")], **keys)
    assert [result.verdict for result in digest.results] == ["error", "error", "pass"]
    assert "b.yaml" in digest.results[0].reason and "count" not in digest.results[0].run.durations


@pytest.mark.parametrize("source", ["in/p.jsonl", "in/*.jsonl", "in"])
def test_no_gate_overwrites_what_another_reads(gate, source):
    Path("in").mkdir()
    Path("in/p.jsonl").write_text(rows := '{"a": 1, "p": 1}\n')
    Path("b.yaml").write_text(f"{KEYS}source: {source}\nrules: [rows == 1]\n")
    assert verdicts(pe.check_all([gate("a", "errors: in/p.jsonl\n"), "b.yaml"])) == {"a": "error", "b": "pass"}
    assert Path("in/p.jsonl").read_text() == rows


@pytest.mark.parametrize("source", ["x" * 5000 + ".csv", "'[.csv'", "{url: 'nope://x', table: t}", "{}"])
def test_a_source_that_cannot_even_be_looked_at_stops_no_other_gate(gate, source):
    Path("bad.yaml").write_text(f"{KEYS}source: {source}\nrules: [fn == 0]\n")
    assert verdicts(pe.check_all(["bad.yaml", gate("a", "html: a.html\n")])) == {"bad": "error", "a": "pass"}


def test_two_gates_cannot_share_standard_input(gate):
    digest = pe.check_all([gate("a"), gate("b")], source="-")
    assert all("reads a stream" in line.reason for line in digest.gates)


def test_from_python_gates_may_be_objects_and_errors_are_not_raised(gate):
    frame = pe.Gate({"a": [1], "p": [1]}, name="frame", actual="a", predicted="p", rules="fn == 0")
    digest = pe.check_all([frame, Path(gate("error"))], meta={"by": "job"})
    assert [(r.name, r.verdict, r.run.meta["by"]) for r in digest.results] == [
        ("frame", "pass", "job"),
        ("error", "error", "job"),
    ]
    with pytest.raises(pe.VerdictError, match="1 of 2 gates needs attention") as caught:
        digest.raise_for_verdict()
    assert caught.value.result is digest and not digest


def on_server(url, name, query):
    source = {"url": url, "query": query}
    keys = {"source": source, "actual": "a", "predicted": "p", "rules": "fn == 0", "json": f"{name}.json"}
    Path(f"{name}.yaml").write_text(json.dumps(keys | {"slices": "pid"}))
    return f"{name}.yaml"


def test_gates_share_a_few_connections_and_a_failed_query_spoils_none(folder, postgres):
    query = "SELECT 1 AS a, 1 AS p, pg_backend_pid() AS pid FROM pg_sleep(0.05)"
    files = [on_server(postgres, f"g{n}", query.replace("1 AS p", "1 / 0 AS p") if n == 2 else query) for n in range(8)]
    digest = pe.check_all(files, jobs=2)
    assert [result.verdict for result in digest.results] == ["pass"] * 2 + ["error"] + ["pass"] * 5
    assert len({result.slices[0].slice["pid"] for result in digest.results if result}) in (2, 3)  # One is replaced.


def test_an_interrupt_stops_the_queries_and_leaves_an_error_for_each_unfinished_gate(gate, postgres):
    import psycopg

    files = [on_server(postgres, f"slow{n}", "SELECT 1 AS a, 1 AS p, 1 AS pid FROM pg_sleep(100)") for n in range(3)]
    command = [sys.executable, "-m", "pipeline_eval", "check", *files, gate("pass", "json: pass.json\n")]
    with psycopg.connect(postgres.replace("+psycopg", ""), autocommit=True) as server:

        def sleeping():
            return server.execute("SELECT COUNT(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'").fetchone()[0]

        with subprocess.Popen([*command, "--jobs", "2", "--json", "d.json"], stdout=subprocess.DEVNULL) as process:
            wait_for(lambda: sleeping() == 2 and os.path.exists("pass.json"), "two queries", 60)  # noqa: PTH110
            process.send_signal(signal.SIGTERM)
            assert process.wait(60) == 2
        assert sleeping() == 0
    assert [line["verdict"] for line in read("d.json")["gates"]] == ["error"] * 3 + ["pass"]
    assert all("interrupted" in read(f"slow{n}.json")["reason"] for n in range(3))


@pytest.fixture
def history(gate):
    """`a` has passed twice, and `b` passed and then failed."""
    for like in "pass", "fail":
        digest = pe.check_all([gate("a", "owner: us\n"), gate("b", like=like)], history="runs.db")
    return digest


def test_status_shows_what_the_run_showed(history):
    def shown(digest):
        return [line._replace(file=None, as_of=None) for line in digest.gates]

    assert [(line.name, line.trend) for line in history.gates] == [("b", ["pass", "fail"]), ("a", ["pass", "pass"])]
    assert history.gates[1].since < history.gates[0].since
    assert shown(pe.status("runs.db")) == shown(pe.status("*.yaml", history="runs.db")) == shown(history)


def test_a_stale_pass_and_a_gate_that_never_ran_are_no_pass(history, gate, command):
    assert command("status", "runs.db", "--name", "a", "--stale-after", "1h").code == 0
    done = command("status", "runs.db", "--name", "a", "--stale-after", "0s")
    assert done.code == 3 and "STALE  a" in done.out
    digest = pe.status([gate(name, "history: runs.db\n") for name in ("a", "new")] + [gate("unkept")])
    assert verdicts(digest) == {"a": "pass", "new": "inconclusive", "unkept": "error"}


@pytest.mark.parametrize("flags", ["gone.db", "p.csv", "runs.db --stale-after soon", "runs.db --html runs.db", ""])
def test_a_status_that_cannot_be_read_replaces_the_last(history, command, flags):
    command("status", "runs.db", "--name", "a", "--json", "s.json")
    assert command("status", *flags.split(), "--json", "s.json").code == 2
    assert read("s.json")["verdict"] == "error" and pe.status("runs.db").verdict == "fail"


def test_a_history_of_the_first_format_has_a_status(folder):
    shutil.copy(Path(__file__).parents[1] / "fixtures" / "history-1.db", "runs.db")
    before = Path("runs.db").read_bytes()
    assert all(line.run and line.trend for line in pe.status("runs.db").gates)
    assert Path("runs.db").read_bytes() == before


@pytest.mark.filterwarnings("ignore:::aiosmtpd")
def test_the_digest_is_mailed_once_and_a_dry_run_mails_no_one(history, gate, command, serve):  # noqa: F811
    inbox = serve()
    own = gate("a", "email: {to: own@example.com, from: g@example.com}\n")
    assert command("check", own, "b.yaml", "--to", "all@example.com", "--dry-run").code == 1
    assert command("status", "runs.db", "--to", "ann@example.com,bob@example.com").code == 1
    ((to, message),) = inbox.messages
    assert to == ["ann@example.com", "bob@example.com"] and message["Subject"].startswith("FAIL 1 of 2 gates")


@pytest.mark.parametrize("others", [[], ["pass"]])
def test_a_dry_run_reads_the_baseline_and_writes_only_what_flags_name(gate, command, others):
    kept = gate("kept", "history: runs.db\nhtml: live.html\nerrors: wrong.csv\n")
    assert command("check", kept, "--accept").code == 0
    Path(kept).write_text(Path(kept).read_text() + "notify: ${NO_SUCH_HOOK}\n")
    files = [kept, *map(gate, others)]
    before = {path: path.read_bytes() for path in Path().iterdir()}
    flags = ["--dry-run", "--history", "runs.db", "--rule", "rows >= baseline" if not others else "rows >= 1"]
    assert command("check", *files, *flags, "--json", "trial.json").code == 0
    assert command("check", *files, *flags, "--accept").code == 2
    assert read("trial.json")["verdict"] == "pass"
    assert {path: path.read_bytes() for path in Path().iterdir() if path.name != "trial.json"} == before


@pytest.mark.parametrize(
    ("more", "says"),
    [
        ("classes: [x, y]\npositive: z\n", "`positive` names 'z'"),
        ("classes: [fraud, ok]\nrules: ['rate(fraud -> okk) <= 1%', 'rows >= ${NO_SUCH}']\n", "Did you mean 'ok'?"),
        ("rules: [recall >= champion]\n", "needs `champion`"),
        ("rules: [recall >= baseline]\n", "needs `history` or `baseline`"),
        ("rules: []\n", "There is no rule"),
        ("where: a = :x\n", "The SQL uses :x"),
        ("time: t\nstart: 2026-02-01\nend: 2026-01-01\n", "`start` must be before `end`"),
        ("errors: gone.csv\n", "which the gate reads"),
        ("notify: nonsense://x\n", "`notify` cannot be sent to"),
        ("html: same.html\n", "writes there too"),
    ],
)
def test_validate_finds_mistakes_and_touches_nothing(gate, command, more, says):
    Path("bad.yaml").write_text(f"{KEYS}source: gone.csv\n{'' if 'rules' in more else 'rules: [fn == 0]'}\n{more}")
    done = command("validate", "bad.yaml", gate("other", "html: same.html\n"))
    assert done.code == 2 and says in done.out and "NO_SUCH" not in done.out
    assert sorted(os.listdir()) == ["bad.yaml", "other.yaml", "p.csv"]  # noqa: PTH208
    with pytest.raises(pe.GateError, match="In bad"):
        pe.validate("*.yaml")


def test_validate_needs_no_environment_and_says_what_it_could_not_check(folder, command):
    keys = "source: {url: '${NO_SUCH}', table: t}\nactual: ${NO_SUCH}\npredicted: p\nclasses: [a, b]\nrename: {c: a}\n"
    Path("g.yaml").write_text(keys + "rules: [recall(c) >= 5%, recall(*) >= 5%]\n")
    done = command("validate", "g.yaml")
    assert done.code == 0 and "`source`, `actual`" in done.out


def test_the_log_is_shown_only_when_asked_for(gate, command):
    file = gate("a", "json: a.json\n")
    assert "json delivered" in command("check", file, "-v").err
    assert command("check", file).err == ""


def test_validate_knows_the_moments_of_the_window(gate, command):
    where = "where: t >= :start AND t < :end AND t <= :as_of\ntime: t\n"
    assert command("validate", gate("daily", f"{where}window: 1d\n")).code == 0
    done = command("validate", gate("open", f"{where}end: 2026-01-01\n"))
    assert done.code == 2 and "The SQL uses :start, but the window has no start" in done.out
    assert command("validate", "open.yaml", "--start", "2025-01-01").code == 0


@pytest.mark.parametrize("verb", ["check", "status"])
def test_a_repeated_flag_leaves_no_earlier_digest_in_place(history, command, verb):
    assert command(verb, "a*.yaml", "--history", "runs.db", "--json", "d.json").code == 0
    assert command(verb, "a*.yaml", "--history", "runs.db", "--json", "d.json", "--json", "e.json").code == 2
    assert read("d.json")["verdict"] == read("e.json")["verdict"] == "error"


def test_a_name_picks_one_of_several_gate_files(history):
    assert [(line.name, line.file) for line in pe.status("*.yaml", history="runs.db", name="a").gates] == [
        ("a", "a.yaml")
    ]
    assert verdicts(pe.status("a.yaml", history="runs.db", name="b")) == {"b": "fail"}
    with pytest.raises(pe.GateError, match="No gate is called 'c'"):
        pe.status("*.yaml", history="runs.db", name="c")


def test_in_a_status_no_gates_pass_stands_for_another_with_its_name(gate):
    files = [gate(name, "name: shared\nhistory: runs.db\n") for name in ("fail", "pass")]
    assert [pe.check(file).verdict for file in files] == ["fail", "pass"]
    digest = pe.status(files)
    assert digest.exit_code == 2 and all("its own `name`" in line.reason for line in digest.gates)


def test_a_query_that_cannot_be_stopped_stops_no_later_gate(folder, postgres, monkeypatch):
    monkeypatch.setattr("pipeline_eval.engines.databases.remote._GRACE", 0.2)
    monkeypatch.setattr("pipeline_eval.engines.databases.dbapi.Database.cancel", lambda _: None)
    deaf = on_server(postgres, "deaf", "SELECT 1 AS a, 1 AS p, 1 AS pid FROM pg_sleep(3)")
    later = on_server(postgres, "later", "SELECT 1 AS a, 1 AS p, 1 AS pid")
    digest = pe.check_all([pe.Gate.load(deaf, timeout="1s"), later], jobs=1)
    assert [result.verdict for result in digest.results] == ["error", "pass"], str(digest)


def test_many_gates_read_one_sqlite_file(folder):
    with closing(sqlite3.connect("data.db")) as database, database:
        database.execute("CREATE TABLE d AS SELECT 1 AS a, 1 AS p, 1 AS pid")
    files = [on_server("sqlite:///data.db", f"g{n}", "SELECT * FROM d") for n in range(12)]
    assert {result.reason for result in pe.check_all(files).results} == {"1 of 1 check passed"}
