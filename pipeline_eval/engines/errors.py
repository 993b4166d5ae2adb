"""Put an engine's errors in the product's terms, and try again after a lost connection."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import sleep
from typing import TypeVar

from pipeline_eval.engines.causes import Stage, cause_without_values, is_about_a_value, may_quote_a_row
from pipeline_eval.errors import ConnectionLost, PipelineEvalError, SourceError

T = TypeVar("T")

PAUSES = (0.5, 1.0, 2.0)  # Seconds between attempts to connect.
# Drivers raise the same class for a wrong password as for a server that is down. Only their words differ.
_TRANSIENT = (
    r"(?i)connection (is |was )?(refused|reset|aborted|closed|lost|timeout)|can't connect|could not connect|timed out"
    r"|lost connection|terminating connection|closed the connection|gone away|was killed|broken pipe|eof detected"
    r"|starting up|shutting down|initializing|too many (connections|clients)|max retries exceeded|retries_exceeded"
    r"|temporary failure|\bunavailable\b|unreachable|communication error|database is locked|could not set lock"
    r"|error sending request|couldn't connect"
)
_LOGIN_REFUSED = "(?i)authentication|access denied|password"
_QUOTATION = r"\n+(?:LINE \d|\[SQL|== SQL|\(Background|JVM stacktrace|Possible [fS]|Try |Please try)| In scope "
# MySQL and ClickHouse quote the SQL after a syntax error up to some length, and a secret that is cut cannot be hidden.
_REST_OF_THE_SQL = r"(?s)(to use near \\?'\w*|failed at position \d+ \(\w*).*"
_LONGEST = 1000


def failure(what: object, cause: object, stage: Stage = "connecting") -> SourceError:
    """The error that is being handled in the product's terms, without the SQL, the stack or the row that it quotes.

    `cause` is that error or its text.
    """
    raised = sys.exception()
    text = re.sub(_REST_OF_THE_SQL, r"\1…", re.split(_QUOTATION, str(cause))[0]).strip()
    words = re.sub(r"""(["'`])\w+\1""", "", text)  # A column or a value may be named "unavailable".
    transient = None if re.search(_LOGIN_REFUSED, words) or is_about_a_value(words) else re.search(_TRANSIENT, words)
    if not may_quote_a_row(raised, words, stage):
        # Only between words, since a secret that is cut could not be hidden.
        said = text if len(text) <= _LONGEST else text[:_LONGEST].rpartition(" ")[0]
    elif transient:
        said = f"The engine stopped in mid-query: {transient[0].lower()}. Try again."
    else:
        said = cause_without_values(raised, text)
    error = (ConnectionLost if transient else SourceError)(f"{what} could not be read. {said}")
    error.refusal = "" if transient else said
    return error


@contextmanager
def attribute_to_source(source: object, stage: Stage = "connecting") -> Iterator[None]:
    """Any library's error in the block is put down to the source. Drivers share no base class to catch."""
    try:
        yield
    except PipelineEvalError:
        raise
    except Exception as error:
        raise failure(source, error, stage) from None


@contextmanager
def attribute_to_user_sql(key: str, sql: str | None) -> Iterator[None]:
    """A failure in the block is put down to the user's SQL, if there is any."""
    try:
        yield
    except SourceError as error:
        if not (sql and (cause := error.refusal)):
            raise
        mistaken = [name for name in re.findall(r'"([^"]+)"', sql) if re.search(rf"\b{re.escape(name)}\b", cause)]
        cure = f"\nIf {mistaken[0]} is a value and no column, write it in single quotes." if mistaken else ""
        refused = SourceError(f"The engine refused `{key}`. {cause}{cure}")
        refused.statement = error.statement
        raise refused from None


def retry(connect: Callable[[], T]) -> T:
    """Call a function again, after a pause, while it loses its connection."""
    for pause in PAUSES:
        try:
            return connect()
        except ConnectionLost:
            sleep(pause)
    return connect()
