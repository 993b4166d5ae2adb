"""Send a notification to the service that an Apprise URL names.

Any part of such a URL may be its token. So no message here quotes the URL, or what Apprise or the service said.
"""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from pipeline_eval.errors import DeliveryError

if TYPE_CHECKING:
    from apprise import NotifyBase

RETRIES = 2  # Unless the URL has ?retry=N.
PAUSE = 3.0  # Seconds before each of them, unless the URL has ?wait=SECONDS.
_TYPES = {"pass": "success", "fail": "failure", "error": "failure", "inconclusive": "warning", None: "info"}
# Apprise, and the libraries that it sends with. They log the addresses that they call, with the tokens in them.
_LIBRARIES = ("apprise", "urllib3", "requests", "requests_oauthlib", "oauthlib", "slixmpp")
_TO_SEE_WHY = "To see why, try the URL with `apprise -vv -b test URL`."
_withheld: ContextVar[list[str] | None] = ContextVar("withheld_log_lines", default=None)


def service_of(url: str) -> "NotifyBase":
    """The service behind a URL, which is not yet contacted. Raises DeliveryError if nothing could be sent there."""
    try:
        from apprise import Apprise, AppriseAsset
    except ImportError:
        raise DeliveryError("Apprise is not installed. Install pipeline-eval[notify].") from None
    sender = AppriseAsset(app_id="pipeline-eval", default_service_retry=RETRIES, default_service_wait=PAUSE)
    with _logs_withheld():
        try:
            service = Apprise.instantiate(url, asset=sender)
        except Exception:  # Its words may quote the URL.
            service = None
    if service is None:
        raise DeliveryError(f"Apprise cannot use its URL, which is not shown since it may hold a token. {_TO_SEE_WHY}")
    return service


def send(url: str, title: str, body: str, verdict: str | None) -> None:
    """Raises DeliveryError unless the service took the message. The verdict sets its colour or its severity."""
    service = service_of(url)
    from apprise import Apprise

    with _logs_withheld() as logged:
        if not Apprise(service).notify(body, title, _TYPES[verdict], body_format="text"):
            raise DeliveryError(f"{service.service_name} {_failure_in(logged)}. {_TO_SEE_WHY}")


def _failure_in(logged: Sequence[str]) -> str:
    """What went wrong last, in words of our own."""
    for line in reversed(logged):
        if status := re.search(r"\berror=(\d{3})\b", line):
            return f"answered with the HTTP status {status[1]}"
        if "connection error" in line.lower():
            return "could not be reached, or did not answer in time"
    return "did not take it"


@contextmanager
def _logs_withheld() -> Iterator[list[str]]:
    """Collect what the libraries log for this block, and let it reach no handler. Other threads log as before."""
    for name, logger in list(logging.root.manager.loggerDict.items()):
        if isinstance(logger, logging.Logger) and name.partition(".")[0] in _LIBRARIES:
            logger.addFilter(_may_be_logged)
    lines: list[str] = []
    token = _withheld.set(lines)
    try:
        yield lines
    finally:
        _withheld.reset(token)


def _may_be_logged(record: logging.LogRecord) -> bool:
    if (lines := _withheld.get()) is not None:
        lines.append(record.getMessage())
    return lines is None
