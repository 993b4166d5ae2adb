"""Fills templates so that users' text stays text, and so that an email or a comment fits its limit."""

import re
from binascii import b2a_qp
from collections.abc import Callable, Iterable
from functools import cache

from jinja2 import Environment
from markupsafe import Markup

from pipeline_eval.report.style import inlined
from pipeline_eval.report.words import clipped
from pipeline_eval.templating import environment
from pipeline_eval.text import visible

_MAIL_BYTES = 90_000  # As quoted-printable. Gmail clips a message at about 102 KB.
_MARKDOWN_LENGTH = 60_000  # A comment on GitHub holds 65,536 characters.
_LONGEST_TEXT = 1000
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$#]|:(?=\S)|(?<=www)\.|^[-+=]")
_LIST_NUMBER = re.compile(r"^\d+(?=[.)]( |$))")


def as_html(template: str, /, **values: object) -> str:
    return _templates(_plain, html=True).get_template(template).render(values)


def as_text(template: str, view: object) -> str:
    return _templates(_plain, html=False).get_template(template).render(view=view)


def as_mail_body(template: str, views: Iterable[object]) -> str:
    """The first of some ever shorter views that a mail client would not clip."""
    sheet = as_html("elements.css")
    bodies = (inlined(as_html(template, view=view), sheet) for view in views)
    return _first_that_fits(bodies, lambda body: len(b2a_qp(body.encode())) <= _MAIL_BYTES)


def as_markdown(template: str, views: Iterable[object]) -> str:
    """The first of some ever shorter views that fits in a comment."""
    layout = _templates(_markdown, html=False).get_template(template)
    texts = (re.sub(r"\n{3,}", "\n\n", layout.render(view=view)) for view in views)
    return _first_that_fits(texts, lambda text: len(text) <= _MARKDOWN_LENGTH)


def _first_that_fits(texts: Iterable[str], fits: Callable[[str], bool]) -> str:
    """If none fits, it is the last."""
    for text in texts:
        if fits(text):
            break
    return text


def _plain(value: object) -> object:
    return clipped(visible(value), _LONGEST_TEXT) if isinstance(value, str) and type(value) is not Markup else value


def _markdown(value: object) -> object:
    """Text that stays text. A word joiner keeps an @ from calling anyone."""
    return _LIST_NUMBER.sub(r"\g<0>\\", _MARKUP.sub(r"\\\g<0>", str(_plain(value)))).replace("@", "@\u2060")


@cache
def _templates(finalize: Callable[[object], object], *, html: bool) -> Environment:
    return environment("templates", autoescape=html, finalize=finalize, keep_trailing_newline=True)
