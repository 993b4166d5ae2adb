"""Lays a digest out as a page, an email, Markdown and JUnit XML."""

from collections import Counter
from collections.abc import Sequence
from email.message import EmailMessage
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from pipeline_eval.report.digest_terminal import summary
from pipeline_eval.report.digest_view import digest_view
from pipeline_eval.report.message import NOBODY, addressed
from pipeline_eval.report.rendering import as_html, as_mail_body, as_markdown
from pipeline_eval.report.style import PALETTE
from pipeline_eval.result.digest import Overview
from pipeline_eval.text import visible

_FEWER_GATES = (200, 100, 50, 25, 10, 3)  # To try in turn, for an output whose size is limited.
_JUNIT_TAGS = {"pass": "system-out", "undelivered": "system-out", "fail": "failure"}  # Any other state is an error.


def to_html(overview: Overview) -> str:
    return as_html("digest_page.html.j2", view=digest_view(overview), palette=PALETTE)


def to_markdown(overview: Overview) -> str:
    return as_markdown("digest.md.j2", (digest_view(overview, most) for most in _FEWER_GATES))


def compose(overview: Overview, sender: str = NOBODY, to: Sequence[str] = ()) -> EmailMessage:
    """The digest as its body, with the whole page attached."""
    html = as_mail_body("digest_mail.html.j2", (digest_view(overview, most) for most in _FEWER_GATES))
    message = addressed(overview.as_evaluation(), digest_view(overview, 0).subject, sender, to)
    message.set_content(summary(overview))
    message.add_alternative(html, subtype="html", cte="quoted-printable")
    message.add_attachment(to_html(overview), subtype="html", filename="gates.html", cte="base64")
    return message


def to_junit(overview: Overview) -> str:
    """A test for each gate."""
    cases = [(gate.name, gate.state, gate.reason) for gate in overview.gates] or [("gates", "error", overview.reason)]
    tags = Counter(_JUNIT_TAGS.get(state, "error") for _, state, _ in cases)
    totals = {"tests": str(len(cases)), "failures": str(tags["failure"]), "errors": str(tags["error"])}
    root = Element("testsuites", {"name": "pipeline-eval", **totals})
    suite = SubElement(root, "testsuite", root.attrib | {"name": "gates", "timestamp": overview.run.started[:19]})
    for name, state, reason in cases:
        tag, text = _JUNIT_TAGS.get(state, "error"), "\n".join(map(visible, reason.split("\n")))
        case = SubElement(suite, "testcase", classname="gates", name=visible(name))
        SubElement(case, tag, {} if tag == "system-out" else {"message": f"{state}: {text}"}).text = text
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'
