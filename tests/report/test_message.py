import re
from dataclasses import replace
from email import message_from_bytes, policy

import pytest

from pipeline_eval.report.message import compose
from pipeline_eval.report.page import to_mail, to_markdown


def read_back(result):
    return message_from_bytes(bytes(compose(result)), policy=policy.default)


def test_the_message_is_what_servers_and_clients_keep(any_result):
    raw, message = bytes(compose(any_result)), read_back(any_result)
    assert raw.isascii()
    assert max(map(len, raw.split(b"\r\n"))) <= 998
    kinds = ["multipart/mixed", "multipart/alternative", "text/plain", "text/html", "text/html"]
    assert [part.get_content_type() for part in message.walk()] == kinds
    assert message["Subject"].startswith((any_result.verdict or "report").upper())
    assert message["Date"] and message["Message-ID"]
    body = message.get_body(["html"])
    assert len(body.as_bytes()) < 100_000
    assert not re.search(r"<svg|<img|<details|var\(|display:\s*(flex|grid)", body.get_content())
    assert not re.search(r'class="[^"]*"(?! style=)', body.get_content())
    assert len(re.search("<style>.*</style></head>", body.get_content())[0]) < 16_000
    assert next(message.iter_attachments()).get_content().splitlines() == any_result.to_html().splitlines()


@pytest.mark.parametrize("letter", ["&", "猫", "x"])
def test_the_largest_gate_still_fits(case, letter):
    long, [*_, check] = letter * 2000, case("spam").checks
    checks = [
        check._replace(rule=f"{n}{long}", status=status, reason=long, waiver=f"{n}{long}", severity=severity)
        for n in range(60)
        for status in ("fail", "inconclusive", "waived")
        for severity in ("block", "warn")
    ]
    result = replace(case("fraud"), checks=checks, notes=[long] * 99)
    assert len(read_back(result).get_body(["html"]).as_bytes()) < 100_000
    assert len(to_markdown(result)) < 65_536
    assert "Waived" in to_mail(result).html


@pytest.mark.parametrize("name", ["a\r\nBcc: eve@example.com", "=?utf-8?q?a=0ABcc:_eve@example.com?=", "猫\u2028x"])
def test_a_name_adds_no_header(case, name):
    plain, message = read_back(case("spam")), read_back(replace(case("spam"), name=name))
    assert message.keys() == plain.keys()
    assert len(message["Subject"].splitlines()) == 1


def test_eml_needs_neither_a_server_nor_the_email_key(command, folder):
    (folder / "p.csv").write_text("a,p\n1,1\n0,1\n")
    ran = command("check", "p.csv", "--actual", "a", "--predicted", "p", "--rule", "accuracy >= 50%", "--eml", "m.eml")
    message = message_from_bytes((folder / "m.eml").read_bytes(), policy=policy.default)
    assert (ran.code, message["To"]) == (0, None)
    assert message["Subject"].startswith("PASS p: 1 of 1 check passed")


def test_a_long_error_fits_and_says_that_it_is_cut(case):
    result = replace(case("error"), reason="\n".join(["猫" * 5000] * 200))
    body = read_back(result).get_body(["html"])
    assert len(body.as_bytes()) < 100_000
    assert "of 200 lines" in body.get_content()
