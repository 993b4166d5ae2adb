"""Notifications through Apprise, to a real web server on loopback."""

import json
import logging
import os
import re
import shutil
import socket
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from importlib import import_module
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import pipeline_eval as pe
from pipeline_eval.report.notification import to_notification
from tests.manual import PAGES, ROOT, blocks, follow
from tests.webhook import TOKEN

JOINER = "\u2060"
# Ten frauds and ten legit orders, by how many of each the model gets wrong.
DAYS = {"pass": (0, 0), "fail": (3, 0), "worse": (5, 0), "both": (3, 3)}


@pytest.fixture
def gate(command, folder, caplog):
    """Runs a gate on a day's rows. No token may be in what it prints, logs or writes."""
    caplog.set_level(1)

    def run(day, notify, *flags, verb="check", **keys):
        missed, flagged = DAYS.get(day, (0, 0))
        counts = {"1,1": 10 - missed, "1,0": missed, "0,1": flagged, "0,0": 10 - flagged}
        rows = "".join(f"{pair},2026-03-01\n" * count for pair, count in counts.items())
        (folder / "p.csv").write_text("gone\n1\n" if day == "error" else f"a,p,t\n{rows}")
        keys = {"name": "fraud", "source": "p.csv", "actual": "a", "predicted": "p", "history": "runs.db", **keys}
        keys |= {"rules": ["fnr <= 10%", "fpr <= 10%"], "notify": notify, "json": "out.json", "html": "out.html"}
        (folder / "gate.yaml").write_text(json.dumps({key: value for key, value in keys.items() if value}))
        ran = command(verb, "gate.yaml", *flags)
        written = b"".join(path.read_bytes() for path in folder.iterdir() if path.name != "gate.yaml")
        assert TOKEN not in ran.text + caplog.text + written.decode(errors="replace")
        return ran

    return run


def changed(*hooks):
    return [{"url": hook.url, "when": "changed"} for hook in hooks]


def test_a_message_has_the_verdict_the_broken_checks_and_the_owner(gate, webhook, monkeypatch):
    monkeypatch.setenv("HOOK", webhook.url)
    assert gate("fail", "${HOOK}", owner="risk-team").code == 1
    (message,) = webhook.messages
    assert (message["title"], message["type"]) == ("FAIL fraud", "failure")
    reason, check, owner, evaluated, _ = message["message"].replace(JOINER, "").splitlines()
    assert (reason, owner, evaluated) == ("1 of 2 checks failed", "Owner: risk-team", "20 rows · p.csv")
    assert check.startswith("FAIL: fnr is 30% (3 of 10")


@pytest.mark.parametrize(
    ("when", "told"),
    [
        ("always", "pass pass fail fail fail fail error error pass pass"),
        ("not_pass", "fail fail fail fail error error"),
        ("changed", "fail fail error pass"),
    ],
)
def test_when(gate, webhook, when, told):
    for day in ("pass", "pass", "fail", "fail", "worse", "both", "error", "error", "pass", "pass"):
        gate(day, {"url": webhook.url, "when": when})
    assert webhook.verdicts == told.split()


def test_what_did_not_arrive_is_told_at_the_next_run_and_only_there(gate, webhooks):
    down, up = webhooks(), webhooks()
    for day, code, undelivered_code in ("fail", 1, 1), ("pass", 0, 4):
        down.status = 503
        ran = gate(day, changed(down, up))
        assert ran.code == undelivered_code
        assert "Notification 1 was not delivered: JSON answered with the HTTP status 503." in ran.err
        down.status = 200
        assert [gate(day, changed(down, up)).code for _ in range(2)] == [code, code]
    assert down.verdicts == up.verdicts == ["fail", "pass"]
    assert down.requests == 2 * (3 + 1)


def test_a_url_that_replaces_a_dead_one_hears_of_the_break(gate, webhooks):
    dead, new = webhooks(), webhooks()
    dead.status = 404
    for hook in dead, new, new:
        gate("fail", changed(hook))
    assert new.verdicts == ["fail"]


def test_gates_that_share_a_history_and_a_url_are_told_apart(gate, webhook):
    for name in ("fraud", "churn", "fraud", "churn"):
        gate("fail", changed(webhook), name=name)
    assert [message["title"] for message in webhook.messages] == ["FAIL fraud", "FAIL churn"]


def test_a_history_of_format_1_tells_every_recipient_of_a_recovery(gate, webhooks, folder):
    shutil.copy(Path(__file__).parent / "fixtures" / "history-1.db", folder / "runs.db")
    with closing(sqlite3.connect(folder / "runs.db")) as history, history:
        history.execute("UPDATE pipeline_eval_runs SET verdict = 'fail', started_at = '2020-01-01 00:00:00.000000'")
        (name,) = history.execute("SELECT gate FROM pipeline_eval_runs").fetchone()
    hooks = webhooks(), webhooks()
    assert [gate("pass", changed(*hooks), name=name).code for _ in range(2)] == [0, 0]
    assert [hook.verdicts for hook in hooks] == [["pass"], ["pass"]]


def test_a_history_that_cannot_be_read_silences_nothing(gate, webhook, folder):
    (folder / "runs.db").write_text("This is no database. " * 10)
    ran = gate("fail", changed(webhook))
    assert (ran.code, ran.err.count("NOT DELIVERED"), webhook.verdicts) == (1, 1, ["fail"])


def test_a_report_is_no_change(gate, webhooks):
    follows, hears_all = webhooks(), webhooks()
    for verb in ("check", "report", "check"):
        gate("fail", [*changed(follows), hears_all.url], verb=verb)
    assert (follows.verdicts, hears_all.verdicts) == (["fail"], ["fail", "report", "fail"])


def test_changed_needs_a_history(gate, webhook):
    ran = gate("pass", changed(webhook), history=None)
    assert (ran.code, webhook.verdicts) == (2, ["error"])
    assert "`when: changed` needs `history`" in ran.err


def test_a_service_that_cannot_be_reached(gate, webhook):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        ran = gate("pass", [f"json://gate:{TOKEN}@127.0.0.1:{held.getsockname()[1]}/{TOKEN}?retry=0", webhook.url])
    assert (ran.code, webhook.verdicts) == (4, ["pass"])
    assert "JSON could not be reached" in ran.err


@pytest.mark.parametrize("url", [f"slak://{TOKEN}/a/b", f"slack://{TOKEN}!", TOKEN, f"json://[{TOKEN}"])
def test_a_wrong_url_is_a_mistake_before_it_is_needed_and_the_others_hear_of_it(gate, webhook, url):
    ran = gate("pass", [webhook.url, {"url": url, "when": "changed"}])
    assert (ran.code, webhook.verdicts) == (2, ["error"])
    assert "Entry 2 of `notify` cannot be sent to" in ran.err
    assert TOKEN not in json.dumps(webhook.messages)


@pytest.mark.parametrize("entry", [{f"slack://{TOKEN}": "changed"}, {"url": "changed", "when": f"slack://{TOKEN}"}])
def test_a_url_in_the_wrong_place_is_not_quoted(gate, entry):
    ran = gate("pass", [entry])
    assert ran.code == 2
    assert "'***'" in ran.err


def test_without_the_extra(gate, webhook, monkeypatch):
    monkeypatch.setitem(sys.modules, "apprise", None)
    ran = gate("pass", webhook.url)
    assert ran.code == 2
    assert "Install pipeline-eval[notify]" in ran.err


def test_a_file_that_is_no_yaml_still_tells_of_its_error(command, folder, webhook):
    (folder / "gate.yaml").write_text(f"notify: {webhook.url}\nrules: [fnr <= 5%\n")
    assert (command("check", "gate.yaml").code, webhook.verdicts) == (2, ["error"])


def test_flags_and_keywords_replace_the_files_entries(gate, webhooks):
    in_file, first, second = webhooks(), webhooks(), webhooks()
    gate(
        "pass", in_file.url, "--notify", f"{first.url}?tag=a,b", "--notify", f"{{url: '{second.url}', when: not_pass}}"
    )
    assert pe.check("gate.yaml", notify=second.url).passed
    assert pe.check("gate.yaml", notify=None).passed
    with pytest.raises(pe.GateError):
        pe.Gate.load("gate.yaml", cutoff="high")
    assert (in_file.verdicts, first.verdicts, second.verdicts) == ([], ["pass"], ["pass"])


def test_each_delivery_is_logged_with_its_time(gate, webhooks, caplog):
    up, down = webhooks(), webhooks()
    down.status = 500
    gate("pass", [up.url, down.url])
    logged = [re.fullmatch(r"fraud: (.*delivered) in \d+\.\d+ s", record.getMessage()) for record in caplog.records]
    assert [line[1] for line in logged if line] == [
        "history delivered",
        "json delivered",
        "html delivered",
        "notify 1 delivered",
        "notify 2 not delivered",
    ]


def test_threads_keep_their_tokens_and_the_callers_own_logging_goes_on(webhook, caplog):
    caplog.set_level(1)
    keys = {"actual": "a", "predicted": "p", "rules": "fn == 0", "notify": webhook.url}
    with ThreadPoolExecutor(4) as threads:
        assert {run.exit_code for run in threads.map(lambda _: pe.check({"a": [1], "p": [1]}, **keys), range(8))} == {0}
    logging.getLogger("apprise").warning("The caller's own")
    assert len(webhook.messages) == 8
    assert TOKEN not in caplog.text
    assert "The caller's own" in caplog.text


# Each with what a chat would act on.
LABELS = {
    "<!channel>": r"<!|<\\!",
    "<@U024BE7LH> @everyone": r"@\w",
    "<at>Ann</at>": "<at",
    "[win](https://a.example/x)": r"\]\(|://|a\.example",
    "www.a.example #general :smile:": r"www\.a|#general|:smile:",
}


def texts_in(payload):
    if isinstance(payload, dict | list):
        return " ".join(map(texts_in, payload.values() if isinstance(payload, dict) else payload))
    return payload if isinstance(payload, str) and "Ann" in payload else ""


@pytest.mark.parametrize(
    "url",
    [
        "slack://T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ",
        "slack://T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ?blocks=yes",
        f"discord://{'1' * 18}/{'t' * 64}",
        f"discord://{'1' * 18}/{'t' * 64}?format=markdown",
        "workflow://{address}/workflow1/signature1",
        "mmost://{address}/3ccdd113474722377935511fc85d3dd4",
    ],
)
def test_labels_call_no_one_and_link_to_nothing(webhook, monkeypatch, url):
    """Each service's own payload, which goes to the loopback server whatever address Apprise has for it."""
    adapter = import_module("requests.adapters").HTTPAdapter

    def send_to_webhook(self, request, send=adapter.send, **options):
        request.url = f"http://{webhook.address}/"
        return send(self, request, **options)

    monkeypatch.setattr(adapter, "send", send_to_webhook)
    rows = {"a": [1] * len(LABELS), "p": [0] * len(LABELS), "s": list(LABELS)}
    keys = {"actual": "a", "predicted": "p", "rules": ["fn == 0 by s", "fnr <= 1% by s"], "owner": "Ann"}
    for label in LABELS:
        result = pe.check(
            rows,
            **keys,
            name=f"Ann {label}",
            where="s = :s",
            vars={"s": label},
            notify=url.format(address=webhook.address),
        )
        assert result.undelivered == ()
        sent = texts_in(webhook.messages.pop()).replace("\\", "").replace("&lt;", "<").replace("&gt;", ">")
        assert sent.replace(JOINER, "").count(label) == 3
        assert not re.search(LABELS[label], sent)


@given(st.lists(st.text("@<>!:/.#[]()&ab1 \n", min_size=1, max_size=300).map("x{}x".format), min_size=1, max_size=8))
def test_any_message_is_short_and_inert(failed, labels):
    checks = [failed.checks[0]._replace(reason=label, position=at) for at, label in enumerate(labels)]
    run = failed.run._replace(owner=labels[0], source=labels[-1])
    title, body = to_notification(pe.Result(**vars(failed) | {"name": labels[0], "checks": checks, "run": run}))
    assert len(title) + len(body) <= 1000
    assert "\n" not in title
    assert not re.search(r"@[\w!]|<[!@#/\w]|://|\]\(|\w\.[a-z]|#\w", f"{title}\n{body}")
    others = re.search(r"Besides these, (\d+) failed", body)
    assert len(re.findall("(?m)^FAIL: ", body)) + (int(others[1]) if others else 0) == len(labels)


@pytest.fixture(scope="module")
def failed():
    return pe.check({"a": [1], "p": [0]}, actual="a", predicted="p", rules="fn == 0")


def test_the_manual_shows_the_messages_that_its_example_sends(folder, webhook, monkeypatch):
    monkeypatch.setenv("SLACK_URL", webhook.url)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    shutil.copytree(ROOT / "examples" / "spam", folder / "examples" / "spam")
    follow("docs/notify.md", blocks("docs/notify.md"))
    assert webhook.verdicts == ["fail", "pass"]
    lines = "{title}\n{message}".format(**webhook.messages[0]).replace(JOINER, "").splitlines()[:-1]
    assert "\n    ".join(lines) in PAGES["docs/notify.md"]


def test_a_dry_run_and_a_backfill_tell_no_one_and_use_up_no_change(gate, webhooks, folder):
    follows, hears_all = webhooks(), webhooks()
    notify = [*changed(follows), hears_all.url]
    assert gate("fail", notify, "--dry-run").code == 1
    assert not (folder / "runs.db").exists()
    gate("fail", notify, "--start", "2026-03-01", "--end", "2026-03-02", verb="backfill", time="t")
    with closing(sqlite3.connect(folder / "runs.db")) as history:
        assert history.execute("SELECT verdict FROM pipeline_eval_runs").fetchall() == [("fail",)]
    assert gate("error", notify, "--dry-run", "--notify", hears_all.url).code == 2
    assert follows.messages == hears_all.messages == []
    gate("fail", notify)
    assert follows.verdicts == hears_all.verdicts == ["fail"]


def test_many_gates_tell_of_their_own_changes_and_a_flag_of_them_all(command, folder, webhooks):
    team, lead = webhooks(), webhooks()
    (folder / "p.csv").write_text("a,p\n1,1\n1,0\n")
    base = {"source": "p.csv", "actual": "a", "predicted": "p", "history": "runs.db", "notify": changed(team)}
    (folder / "base.yaml").write_text(json.dumps(base))
    for misses in range(4):
        (folder / f"g{misses}.yaml").write_text(f"extends: base.yaml\nname: g{misses}\nrules: fn == {misses}\n")
    for _ in range(2):
        ran = command("check", *sorted(folder.glob("g*.yaml")), "--notify", lead.url, "-v")
        assert (ran.code, TOKEN in ran.text) == (1, False)
    assert sorted(message["title"] for message in team.messages) == ["FAIL g0", "FAIL g2", "FAIL g3"]
    assert lead.verdicts == ["fail", "fail"]
    names, _ = lead.messages[0]["message"].splitlines()
    assert names == "g0 (fail), g2 (fail), g3 (fail)"


@pytest.mark.parametrize("wrong", ["${NO_SUCH_HOOK}", {"url": f"slack://{TOKEN}", "wen": "always"}, {"when": "always"}])
def test_a_mistake_in_one_entry_is_told_to_the_others(gate, webhooks, wrong):
    follows, down = webhooks(), webhooks()
    down.status = 500
    ran = gate("pass", [wrong, *changed(follows), down.url])
    assert (ran.code, follows.verdicts) == (2, ["error"])
    assert "Notification 3 was not delivered" in ran.err
    assert TOKEN not in json.dumps(follows.messages)


@pytest.fixture
def two_gates(folder):
    (folder / "p.csv").write_text("a,p\n1,1\n")
    for name in "ab":
        (folder / f"{name}.yaml").write_text(
            "source: p.csv\nactual: a\npredicted: p\nrules: fn == 0\nhistory: runs.db\n"
        )
    return ["a.yaml", "b.yaml"]


def test_a_digest_is_told_once_whenever_a_gate_needs_attention(command, two_gates, webhooks):
    always, troubled = webhooks(), webhooks()
    flags = ["--notify", always.url, "--notify", f"{{url: '{troubled.url}', when: not_pass}}"]
    assert command("check", *two_gates, *flags).code == 0
    assert command("check", *two_gates, *flags, "--dry-run").code == 0
    assert command("status", "runs.db", "--stale-after", "0s", *flags).code == 3
    Path("b.yaml").write_text(Path("b.yaml").read_text() + "html: p.csv/r.html\n")
    assert command("check", *two_gates, *flags).code == 4
    assert always.verdicts == ["pass", "inconclusive", "pass"]
    assert [sent["message"].splitlines()[0] for sent in troubled.messages] == [
        "a (stale), b (stale)",
        "b (undelivered)",
    ]


def test_a_digest_that_is_not_delivered_or_asks_for_changes(command, two_gates, webhooks):
    down, follows = webhooks(), webhooks()
    down.status = 500
    ran = command("check", *two_gates, "--notify", down.url)
    assert (ran.code, TOKEN in ran.text) == (4, False)
    ran = command("check", *two_gates, "--notify", f"{{url: '{follows.url}', when: changed}}")
    assert (ran.code, follows.verdicts) == (2, ["error"])
