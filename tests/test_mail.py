"""Delivery to a real SMTP server on loopback."""

import asyncio
import json
import socket
import ssl
from contextlib import ExitStack
from email import message_from_bytes, policy
from pathlib import Path
from urllib.parse import quote

import pytest

from pipeline_eval import mail
from pipeline_eval.report import message as composer
from tests.servers import free_port

controller = pytest.importorskip("aiosmtpd.controller")
aiosmtpd = pytest.importorskip("aiosmtpd.smtp")
trustme = pytest.importorskip("trustme")
pytestmark = pytest.mark.filterwarnings("ignore:::aiosmtpd")

SPAM = Path(__file__).parents[1] / "examples" / "spam" / "predictions.csv"
PASSWORD = "s3cr3t/p@ss"
ANN, BOB = "ann@example.com", "bob@example.com"


class Inbox:
    """Keeps what it is sent. `replies` holds the answers to give first, by recipient or by command."""

    def __init__(self, replies, password):
        self.replies, self.password = replies, password
        self.messages, self.asked, self.logins, self.secure = [], [], 0, None

    def _scripted(self, key):
        return self.replies[key].pop(0) if self.replies.get(key) else None

    def authenticate(self, server, session, envelope, mechanism, login):
        self.logins += 1
        right = (login.login, login.password) == (b"gate", self.password.encode())
        refusal = None if right else f"535 {login.password.decode()} is wrong"
        return aiosmtpd.AuthResult(success=right, handled=False, message=refusal)

    async def handle_RCPT(self, server, session, envelope, address, options):
        self.asked.append(address)
        if reply := self._scripted(address):
            return reply
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if (reply := self._scripted("DATA")) == "stall":
            await asyncio.sleep(60)
        if reply == "hang up":
            server.transport.abort()
        if not reply:
            self.secure = bool(server.transport.get_extra_info("ssl_object"))
            self.messages.append((envelope.rcpt_tos, message_from_bytes(envelope.content, policy=policy.default)))
        return reply or "250 OK"

    async def handle_QUIT(self, server, session, envelope):
        if self._scripted("QUIT"):
            server.transport.abort()
        return "221 Bye"


@pytest.fixture
def serve(monkeypatch, tmp_path):
    """Starts a server, and names it in the environment."""
    monkeypatch.setattr(mail, "PAUSES", (0, 0))
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))

    def start(tls="starttls", replies=None, *, password=PASSWORD, given=None, issuer=authority, name="127.0.0.1"):
        inbox, port, context = Inbox(replies or {}, password), free_port(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        issuer.issue_cert(name).configure_cert(context)
        options = {
            "starttls": {"tls_context": context, "require_starttls": True, "auth_required": True},
            "implicit": {"ssl_context": context, "auth_require_tls": False},
            None: {"auth_require_tls": False},
        }[tls]
        server = controller.Controller(inbox, "127.0.0.1", port, authenticator=inbox.authenticate, **options)
        server.start()
        stack.callback(server.stop)
        inbox.url = f"smtp{'s' * (tls == 'implicit')}://gate:{quote(given or password, safe='')}@127.0.0.1:{port}"
        monkeypatch.setenv(mail.VARIABLE, inbox.url)
        return inbox

    with ExitStack() as stack:
        yield start


@pytest.fixture
def gate(command, folder):
    """Runs a gate that mails. No password may come out of it, and its files are written whatever happens."""

    def run(rule="accuracy >= 90%", to=(ANN,), when="always", verb="check", **keys):
        email = {"to": list(to), "from": "Gate, nightly <gate@example.com>", "when": when}
        keys = {"name": "spam-filter", "source": str(SPAM), "actual": "label", "predicted": "guess", **keys}
        keys |= {"positive": "spam", "rules": [rule], "email": email, "json": "out.json", "eml": "out.eml"}
        (folder / "gate.yaml").write_text(json.dumps(keys, ensure_ascii=False), encoding="utf-8")
        ran = command(verb, "gate.yaml")
        assert "s3cr3t" not in ran.text + (folder / "out.json").read_text() + (folder / "out.eml").read_text("utf-8")
        ran.verdict = json.loads((folder / "out.json").read_text())["verdict"]
        return ran

    return run


@pytest.mark.parametrize("tls", ["starttls", "implicit"])
def test_the_report_arrives_over_tls_with_a_login(serve, gate, tls):
    inbox = serve(tls)
    assert gate("fnr <= 5%", to=[ANN, f"Böb <{BOB}>"]).code == 1
    [(recipients, message)] = inbox.messages
    assert (recipients, inbox.secure, inbox.logins) == ([ANN, BOB], True, 1)
    assert message["Subject"].startswith("FAIL spam-filter: fnr is 23.5% (40 of 170 spam missed)")
    assert [address.display_name for address in message["From"].addresses] == ["Gate, nightly"]
    assert [address.display_name for address in message["To"].addresses] == ["", "Böb"]
    for kind in "plain", "html":
        assert "40 of 170 spam missed" in message.get_body([kind]).get_content()
    [page] = message.iter_attachments()
    assert page.get_filename() == "spam-filter.html"
    assert "<svg" in page.get_content()


@pytest.mark.parametrize("when", ["always", "not_pass"])
def test_an_error_is_mailed(serve, gate, when):
    inbox = serve()
    assert gate(actual="lable", when=when).code == 2
    [(_, message)] = inbox.messages
    assert message["Subject"].startswith("ERROR spam-filter: ")
    assert "lable" in message.get_body(["html"]).get_content()


@pytest.mark.parametrize("part", ["to_mail", "to_html"])
@pytest.mark.parametrize(
    ("rule", "code", "start"),
    [("accuracy >= 90%", 4, "PASS spam-filter: 1 of 1"), ("fnr <= 5%", 1, "FAIL spam-filter")],
)
def test_the_verdict_is_mailed_when_the_report_cannot_be_laid_out(serve, gate, monkeypatch, part, rule, code, start):
    monkeypatch.setattr(composer, part, lambda _: 1 / 0)
    inbox = serve()
    ran = gate(rule)
    [(_, message)] = inbox.messages
    assert ran.code == code
    assert ran.err.count("The email has only the verdict") == 1
    assert message["Subject"].startswith(start)
    assert ("40 of 170 spam missed" in message.get_content()) == (code == 1)


def test_not_pass_mails_neither_a_pass_nor_a_report(serve, gate):
    inbox = serve()
    assert (gate(when="not_pass").code, gate(when="not_pass", verb="report").code, inbox.messages) == (0, 0, [])
    assert (gate(when="not_pass", where="language = 'none'").code, len(inbox.messages)) == (3, 1)


def test_a_password_and_an_address_need_not_be_ascii(serve, gate):
    inbox = serve(password="s3cr3t-pässwörd")
    assert gate(to=["zoë@example.com"]).code == 0
    assert [recipients for recipients, _ in inbox.messages] == [["zoë@example.com"]]


@pytest.mark.parametrize("tls", ["starttls", "implicit"])
@pytest.mark.parametrize("fault", [{"issuer": trustme.CA()}, {"name": "other.example"}], ids=["issuer", "name"])
def test_a_wrong_certificate_gets_neither_login_nor_message(serve, gate, tls, fault):
    inbox = serve(tls, **fault)
    ran = gate()
    assert (ran.code, ran.verdict, inbox.logins, inbox.messages) == (4, "pass", 0, [])
    assert "certificate was refused" in ran.err
    assert "tried" not in ran.err


@pytest.mark.parametrize("given", ["s3cr3t/wrong", "s3cr3t-wröng"])
def test_a_wrong_password_is_neither_retried_nor_shown(serve, gate, given):
    inbox = serve(given=given)
    ran = gate()
    assert (ran.code, inbox.messages) == (4, [])
    assert "535 *** is wrong" in ran.err
    assert inbox.logins <= 2  # PLAIN, then LOGIN.


def test_loopback_needs_no_tls(serve, gate):
    inbox = serve(None)
    assert (gate().code, len(inbox.messages), inbox.secure) == (0, 1, False)


def test_another_host_gets_nothing_in_the_clear_unless_told(serve, gate, monkeypatch):
    inbox, connect = serve(None), socket.create_connection
    monkeypatch.setattr(socket, "create_connection", lambda to, *rest: connect(("127.0.0.1", to[1]), *rest))
    monkeypatch.setenv(mail.VARIABLE, url := inbox.url.replace("127.0.0.1", "mail.example"))
    ran = gate()
    assert (ran.code, inbox.logins, inbox.messages) == (4, 0, [])
    assert "?tls=off" in ran.err
    monkeypatch.setenv(mail.VARIABLE, f"{url}?tls=off")
    assert (gate().code, len(inbox.messages)) == (0, 1)


@pytest.mark.parametrize(
    "replies",
    [
        {ANN: ["450 greylisted", "450 greylisted"]},
        {BOB: ["421 closing"]},
        {"DATA": ["451 busy"]},
        {"DATA": ["hang up"]},
        {"QUIT": ["hang up"]},
    ],
    ids=str,
)
def test_after_a_temporary_fault_everyone_gets_one_copy(serve, gate, replies):
    inbox = serve(replies=replies)
    assert gate(to=[ANN, BOB]).code == 0
    assert sorted(to for recipients, _ in inbox.messages for to in recipients) == [ANN, BOB]
    assert not any(replies.values())


@pytest.mark.parametrize(
    ("key", "reply", "tries"), [(ANN, "550 unknown", 1), ("DATA", "554 spam", 1), (ANN, "452 full", 3)]
)
def test_only_temporary_refusals_are_tried_again(serve, gate, key, reply, tries):
    inbox = serve(replies={key: [reply] * 9})
    ran = gate()
    assert (ran.code, ran.verdict, inbox.asked) == (4, "pass", [ANN] * tries)
    assert reply in ran.err


def test_a_partly_refused_list_is_reported(serve, gate):
    inbox = serve(replies={BOB: ["550 unknown"], ANN: ["450 later"]})
    ran = gate(to=[ANN, BOB])
    assert (ran.code, inbox.asked, [to for to, _ in inbox.messages]) == (4, [ANN, BOB, ANN], [[ANN]])
    assert f"for {BOB}, the server answered 550 unknown. It was sent to {ANN}." in ran.err


def test_a_silent_server_times_out(serve, gate, monkeypatch):
    inbox = serve(replies={"DATA": ["stall"] * 3})
    monkeypatch.setenv(mail.VARIABLE, f"{inbox.url}?timeout=0.3")
    ran = gate()
    assert (ran.code, inbox.messages) == (4, [])
    assert "timed out" in ran.err


@pytest.mark.parametrize(("rule", "code"), [("accuracy >= 90%", 4), ("fnr <= 5%", 1)])
def test_a_closed_port_changes_only_exit_0(gate, monkeypatch, rule, code):
    monkeypatch.setattr(mail, "PAUSES", (0,))
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv(mail.VARIABLE, f"smtp://gate:s3cr3t@127.0.0.1:{deaf.getsockname()[1]}")
        ran = gate(rule)
    assert ran.code == code
    assert "could not be reached" in ran.err


@pytest.mark.parametrize(
    "url",
    [
        "",
        "gate:s3cr3t@127.0.0.1",
        "smtp://gate:s3cr3t/x@127.0.0.1",
        "smtp://gate:25/s3cr3t@127.0.0.1",
        "smtp://gate:25#s3cr3t@127.0.0.1",
        "smtp://gate:[s3cr3t@127.0.0.1",
        "smtp://gate:s3cr3t@127.0.0.1?tsl=off",
        "smtp://gate:s3cr3t@127.0.0.1?timeout=0",
        "smtps://gate:s3cr3t@127.0.0.1?tls=off",
    ],
)
def test_a_bad_url_is_explained_without_being_quoted(gate, monkeypatch, url):
    monkeypatch.setattr(socket, "create_connection", lambda *_: pytest.fail("It connected."))
    monkeypatch.setenv(mail.VARIABLE, url)
    ran = gate()
    assert ran.code == 4
    assert mail.VARIABLE in ran.err
    assert "smtp://user:" in ran.err


def test_changed_mails_a_break_and_a_recovery_once_to_each_address(serve, gate):
    inbox = serve(replies={BOB: ["550 The mailbox is full"]})
    rules = ["fnr <= 50%", "fnr <= 5%", "fnr <= 5%", "fnr <= 5%", "fnr <= 50%", "fnr <= 50%"]
    codes = [gate(rule, to=[ANN, f"Bob <{BOB}>"], when="changed", history="runs.db").code for rule in rules]
    assert codes == [0, 1, 1, 1, 0, 0]
    mailed = [(to, message["Subject"].split()[0]) for to, message in inbox.messages]
    assert mailed == [([ANN], "FAIL"), ([BOB], "FAIL"), ([ANN, BOB], "PASS")]
