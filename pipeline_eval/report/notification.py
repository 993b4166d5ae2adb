"""Words a run as a short notification for a chat or a pager: the verdict, its owner and the worst checks."""

import re
from typing import NamedTuple

from pipeline_eval.report.lookup import cautions
from pipeline_eval.report.provenance import in_brief
from pipeline_eval.report.words import clipped, moment
from pipeline_eval.report.worst_checks import WorstChecks, kind_of
from pipeline_eval.result.model import Evaluation
from pipeline_eval.text import visible

MOST_CHARACTERS = 1000  # Of the title and the body together. PagerDuty takes 1,024.
_MOST_CHECKS = 5
# Each of these starts or holds together a mention, a link or an emoji in some chat.
_ACTIVE = re.compile(
    r"""
      @                      # @here, @U123, an email address
    | <(?![= ])              # <!channel>, <at>Ann</at>, <a href=…>
    | [#~&](?=[\w#])         # #channel, ~channel, &lt;
    | \](?=[(\[])            # [text](address)
    | (?<![0-9]):(?=\S)      # https://, mailto:, :emoji:
    | :(?=/)                 # s3://
    | (?<=\w)\.(?=[^\W\d]|[0-9]+\.\w)  # example.com, 192.0.2.1
    | (?<!\S)/(?=\w)         # /command
    """,
    re.VERBOSE,
)


class Notification(NamedTuple):
    """A notification in plain text. Apprise escapes it for a service that reads Markdown or HTML."""

    title: str
    body: str


def to_notification(result: Evaluation) -> Notification:
    """With as many of the broken checks as fit, and a count of the others."""
    title = _line(f"{(result.verdict or 'report').upper()} {result.name}", 100)
    worst_checks = WorstChecks(result.checks, _MOST_CHECKS)
    shown = worst_checks.broken(_MOST_CHECKS)[:_MOST_CHECKS]
    while True:
        lines = [
            _line(" ".join(result.reason.splitlines()), 200 if result.checks else 500),
            _line(" ".join(cautions(result)), 200),
            *(_line(f"{kind_of(check).upper()}: {check.reason}", 250) for check in shown),
            worst_checks.besides(shown),
            _line(f"Owner: {result.run.owner}", 80) if result.run.owner else "",
            _line(" · ".join(filter(None, in_brief(result))), 200) if result.counts or result.run.source else "",
            f"Run {result.run.id[:8]} · {moment(result.run.started)}",
        ]
        body = "\n".join(filter(None, lines))
        if not shown or len(title) + len(body) <= MOST_CHARACTERS:
            return Notification(title, body)
        shown.pop()


def _line(text: str, most: int) -> str:
    """One line that calls no one and links to nothing. A word joiner, which is invisible, breaks each such pattern."""
    return clipped(_ACTIVE.sub("\\g<0>\u2060", visible(text[: most + 1])), most)
