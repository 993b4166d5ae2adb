"""Composes the email: the report as its body, in HTML and in plain text, with the full page attached."""

import re
from collections.abc import Sequence
from datetime import datetime
from email import policy
from email.headerregistry import Address
from email.message import EmailMessage

from pipeline_eval.report.page import to_html, to_mail
from pipeline_eval.report.words import clipped, moment, showing
from pipeline_eval.report.worst_checks import BROKEN, kind_of
from pipeline_eval.result.model import Evaluation
from pipeline_eval.text import visible

NOBODY = "pipeline-eval@localhost"
_MOST_CHECKS = 20


def compose(result: Evaluation, sender: str = NOBODY, to: Sequence[str] = ()) -> EmailMessage:
    subject, text, html = to_mail(result)
    message = addressed(result, subject, sender, to)
    message.set_content(text)
    message.add_alternative(html, subtype="html", cte="quoted-printable")
    name = re.sub(r"[^\w-]+", "-", result.name, flags=re.ASCII).strip("-")[:40]
    message.add_attachment(to_html(result), subtype="html", filename=f"{name or 'report'}.html", cte="base64")
    return message


def compose_bare(result: Evaluation, sender: str = NOBODY, to: Sequence[str] = ()) -> EmailMessage:
    """The verdict without a view or a template, for when `compose` fails."""
    heading = f"{(result.verdict or 'report').upper()} {clipped(result.name, 80)}: {clipped(result.reason, 140)}"
    broken = [f"{kind.upper()}  {check.reason}" for kind in BROKEN for check in result.checks if kind_of(check) == kind]
    lines = [
        heading,
        *broken[:_MOST_CHECKS],
        showing(_MOST_CHECKS, len(broken), "broken checks"),
        "The full report could not be laid out. The run’s log says why.",
    ]
    message = addressed(result, heading, sender, to)
    message.set_content("\n\n".join(visible(clipped(line, 600)) for line in lines if line))
    return message


def addressed(result: Evaluation, heading: str, sender: str, to: Sequence[str]) -> EmailMessage:
    origin, recipients = _address(sender), list(map(_address, to))
    international = not all(address.addr_spec.isascii() for address in (origin, *recipients))
    message = EmailMessage(policy.SMTP.clone(cte_type="7bit", utf8=international))
    # Gmail threads messages that share a subject, and clips them together.
    message["Subject"] = _header(f"{heading} · {moment(result.run.started)}")
    message["From"] = origin
    if recipients:
        message["To"] = recipients
    message["Date"] = datetime.fromisoformat(result.run.started)
    message["Message-ID"] = f"<{result.run.id}.{result.verdict or 'report'}@pipeline-eval.invalid>"
    message["Auto-Submitted"] = "auto-generated"
    return message


def _header(text: str) -> str:
    """One line, in which nothing is read as an encoded word."""
    return visible(text).replace("=?", "= ?")


def _address(text: str) -> Address:
    name, _, spec = text.removesuffix(">").rpartition("<")
    user, _, domain = spec.rpartition("@")
    return Address(_header(name.strip().strip('"')), user, domain)
