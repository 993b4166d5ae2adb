"""Renders a report's view with each template: the page, a notebook's cell, the email's two bodies, and Markdown."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from markupsafe import Markup

from pipeline_eval.report.elements import Capacity, ReportView
from pipeline_eval.report.rendering import as_html, as_mail_body, as_markdown, as_text
from pipeline_eval.report.style import PALETTE
from pipeline_eval.report.view import view
from pipeline_eval.result.model import Evaluation

_PAGE = Capacity(lines=5, rows=15, classes=12, groups=40, full=True)
_SUMMARIES = Capacity(4, 6, 6, 12), Capacity(3, 4, 5, 8), Capacity(3, 3, 4, 4), Capacity(1, 2, 3, 2)


class MailContent(NamedTuple):
    """An email's subject, and its body in plain text and in HTML."""

    subject: str
    text: str
    html: str


def _summaries(result: Evaluation) -> Iterator[ReportView]:
    """Ever shorter views, for an output whose size is limited. The last has no sections."""
    for capacity in _SUMMARIES:
        yield (summary := view(result, capacity))
        yield summary._replace(sections=[section for section in summary.sections if not section.minor])
    yield summary._replace(leading=(), sections=())


def to_html(result: Evaluation, *, framed: bool = False) -> str:
    return as_html("page.html.j2", view=view(result, _PAGE), palette=PALETTE, framed=framed)


def to_notebook(result: Evaluation) -> str:
    """The page in a frame, so that neither it nor the notebook restyles the other."""
    return as_html("notebook.html.j2", name=result.name, page=Markup.escape(to_html(result, framed=True)))


def to_mail(result: Evaluation) -> MailContent:
    summaries = _summaries(result)
    longest = next(summaries)
    html = as_mail_body("mail.html.j2", chain([longest], summaries))
    return MailContent(longest.subject, as_text("mail.txt.j2", longest), html)


def to_markdown(result: Evaluation) -> str:
    return as_markdown("summary.md.j2", _summaries(result))
