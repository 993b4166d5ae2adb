"""Renders a report's view with each template: the page, a notebook's cell, the email's two bodies, and Markdown."""

import re
from binascii import b2a_qp
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import chain
from typing import NamedTuple

from jinja2 import Environment
from markupsafe import Markup

from pipeline_eval.report.elements import Capacity, ReportView
from pipeline_eval.report.style import PALETTE, inlined
from pipeline_eval.report.view import view
from pipeline_eval.report.words import clipped
from pipeline_eval.result.model import Evaluation
from pipeline_eval.templating import environment
from pipeline_eval.text import visible

_PAGE = Capacity(lines=5, rows=15, classes=12, groups=40, full=True)
_SUMMARIES = Capacity(4, 6, 6, 12), Capacity(3, 4, 5, 8), Capacity(3, 3, 4, 4), Capacity(1, 2, 3, 2)
_MAIL_BYTES = 90_000  # As quoted-printable. Gmail clips a message at about 102 KB.
_MARKDOWN_LENGTH = 60_000  # A comment on GitHub holds 65,536 characters.
_LONGEST_TEXT = 1000
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$#]|:(?=\S)|(?<=www)\.|^[-+=]")
_LIST_NUMBER = re.compile(r"^\d+(?=[.)]( |$))")


class MailContent(NamedTuple):
    """An email's subject, and its body in plain text and in HTML."""

    subject: str
    text: str
    html: str


def _plain(value: object) -> object:
    return clipped(visible(value), _LONGEST_TEXT) if isinstance(value, str) and type(value) is not Markup else value


def _markdown(value: object) -> object:
    """Text that stays text. A word joiner keeps an @ from calling anyone."""
    return _LIST_NUMBER.sub(r"\g<0>\\", _MARKUP.sub(r"\\\g<0>", str(_plain(value)))).replace("@", "@\u2060")


@cache
def _templates(finalize: Callable[[object], object], *, html: bool) -> Environment:
    return environment("templates", autoescape=html, finalize=finalize, keep_trailing_newline=True)


def _html(name: str, /, **values: object) -> str:
    return _templates(_plain, html=True).get_template(name).render(values)


def _summaries(result: Evaluation) -> Iterator[ReportView]:
    """Ever shorter views, for an output whose size is limited. The last has no sections."""
    for capacity in _SUMMARIES:
        yield (summary := view(result, capacity))
        yield summary._replace(sections=[section for section in summary.sections if not section.minor])
    yield summary._replace(leading=(), sections=())


def _first_that_fits(texts: Iterable[str], fits: Callable[[str], bool]) -> str:
    """If none fits, it is the last."""
    for text in texts:
        if fits(text):
            break
    return text


def to_html(result: Evaluation, *, framed: bool = False) -> str:
    return _html("page.html.j2", view=view(result, _PAGE), palette=PALETTE, framed=framed)


def to_notebook(result: Evaluation) -> str:
    """The page in a frame, so that neither it nor the notebook restyles the other."""
    return _html("notebook.html.j2", name=result.name, page=Markup.escape(to_html(result, framed=True)))


def to_mail(result: Evaluation) -> MailContent:
    summaries, sheet = _summaries(result), _html("elements.css")
    longest = next(summaries)
    text = _templates(_plain, html=False).get_template("mail.txt.j2").render(view=longest)
    bodies = (inlined(_html("mail.html.j2", view=summary), sheet) for summary in chain([longest], summaries))
    html = _first_that_fits(bodies, lambda body: len(b2a_qp(body.encode())) <= _MAIL_BYTES)
    return MailContent(longest.subject, text, html)


def to_markdown(result: Evaluation) -> str:
    template = _templates(_markdown, html=False).get_template("summary.md.j2")
    texts = (re.sub(r"\n{3,}", "\n\n", template.render(view=summary)) for summary in _summaries(result))
    return _first_that_fits(texts, lambda text: len(text) <= _MARKDOWN_LENGTH)
