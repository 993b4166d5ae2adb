"""The key `notify`, and the mistakes in who is told of a run and when."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from pipeline_eval.config.scalars import TEXT
from pipeline_eval.config.shapes import INVALID, Key, ListOf, Location, Record, choice
from pipeline_eval.errors import DeliveryError
from pipeline_eval.outputs.settings import Email, Notify

WHEN = choice("always", "not_pass", "changed")


class _NotifyList(ListOf):
    """A list that keeps its valid entries, so that they are told of a mistake in another.

    Its mistakes quote no URL, even one that stands in the place of a key or of `when`.
    """

    def read(self, value: Any, location: Location) -> Any:
        def report(line: int, mistake: str) -> None:
            location.report(line, re.sub(r"'[^']*://.*'(?=[. ])", "'***'", mistake))

        entries = enumerate(self.read_each(value, location._replace(report=report)), 1)
        return tuple(replace(entry, number=number) for number, entry in entries if entry is not INVALID)


NOTIFY = _NotifyList(
    Record(
        {
            "url": Key(TEXT._replace(json={"type": "string"}), "an Apprise URL, such as Slack's or a webhook's"),
            "when": Key(WHEN, "which runs are told of; default: `always`"),
        },
        lambda keys, _: Notify(**keys),
        required=("url",),
        short=lambda value: None if isinstance(value, Mapping) else {"url": value},
    )
)


def message_mistakes(email: Email | None, notify: Sequence[Notify], *, has_history: bool) -> Iterator[tuple[str, str]]:
    """Each with its key. A URL is read at every run, so that a wrong one shows before the day on which it is needed."""
    whens = {"email": [email.when] if email else [], "notify": [entry.when for entry in notify]}
    for key, chosen in whens.items():
        if "changed" in chosen and not has_history:
            yield key, "`when: changed` needs `history`, which remembers what was told. Add one, such as runs.db."
    for entry in notify:
        from pipeline_eval.notify import service_of

        try:
            service_of(entry.url)
        except DeliveryError as error:
            yield "notify", f"Entry {entry.number} of `notify` cannot be sent to: {error}"
