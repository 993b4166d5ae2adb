"""Reaching a source: its driver, what its errors mean, and trying again after a passing fault."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from time import sleep
from typing import TYPE_CHECKING, TypeVar

from pipeline_eval.engines.causes import Stage, cause_in_own_words, is_about_a_value, may_quote_a_row
from pipeline_eval.errors import ConnectionLost, GateError, SourceError

if TYPE_CHECKING:
    from sqlalchemy import URL

T = TypeVar("T")

PAUSES = (0.5, 1.0, 2.0)  # Seconds between attempts to connect.
# Drivers raise the same class for a wrong password as for a server that is down. Only their words differ.
_PASSING = re.compile(
    r"connection (is |was )?(refused|reset|aborted|closed|lost|timeout)|can't connect|could not connect|timed out"
    r"|lost connection|terminating connection|closed the connection|gone away|was killed|broken pipe|eof detected"
    r"|starting up|shutting down|initializing|too many (connections|clients)|max retries exceeded|retries_exceeded"
    r"|temporary failure|\bunavailable\b|unreachable|communication error|database is locked|could not set lock"
    r"|error sending request|couldn't connect",
    re.IGNORECASE,
)
_REFUSED = re.compile("authentication|access denied|password", re.IGNORECASE)
_QUOTATION = re.compile(
    r"\n+(?:LINE \d|\[SQL|== SQL|\(Background|JVM stacktrace|Possible [fS]|Try |Please try)| In scope "
)
# MySQL and ClickHouse quote the SQL after a syntax error up to some length, and a secret that is cut cannot be hidden.
_REST_OF_THE_SQL = re.compile(r"(to use near \\?'\w*|failed at position \d+ \(\w*).*", re.DOTALL)
_LONGEST = 1000
# For a URL that names no driver, the one that the extra installs.
_DRIVERS = {
    "postgres": "postgresql+psycopg",
    "postgresql": "postgresql+psycopg",
    "mysql": "mysql+pymysql",
    "mariadb": "mariadb+pymysql",
    "redshift": "redshift+redshift_connector",
}


def parse_url(url: str, key: str = "url") -> "URL":
    """A SQLAlchemy URL. No piece of a badly escaped password is left where a driver's message would quote it."""
    from sqlalchemy import make_url
    from sqlalchemy.exc import ArgumentError

    with suppress(ArgumentError, ValueError):
        parsed = make_url(url)
        if not (parsed.password and "@" in f"{parsed.host}{parsed.database}"):
            return parsed.set(drivername=_DRIVERS.get(parsed.drivername))
    raise GateError(
        f"`{key}` is not a valid URL. Write it as postgresql://user:password@host:5432/database, with an @, : or / in"
        " the password as %40, %3A or %2F."
    )


def refuse_other_driver(url: "URL", key: str = "url") -> None:
    """For a URL whose driver is missing. No extra would help if it names another driver than the extra's."""
    kind, _, driver = url.drivername.partition("+")
    if driver and url.drivername not in _DRIVERS.values():
        raise SourceError(
            f"`{key}` names the driver {driver}, which could not be loaded. Drop +{driver}, so that the URL starts with"
            f" {kind}://, or install that driver."
        ) from None


def failure(what: object, cause: object, stage: Stage = "reaching") -> SourceError:
    """The error that is being handled in the product's terms, without the SQL, the stack or the row that it quotes.

    `cause` is that error or its text.
    """
    raised = sys.exception()
    text = _REST_OF_THE_SQL.sub(r"\1…", _QUOTATION.split(str(cause))[0]).strip()
    words = re.sub(r"""(["'`])\w+\1""", "", text)  # A column or a value may be named "unavailable".
    passing = None if _REFUSED.search(words) or is_about_a_value(words) else _PASSING.search(words)
    if not may_quote_a_row(raised, words, stage):
        said = (
            text if len(text) <= _LONGEST else text[:_LONGEST].rpartition(" ")[0]
        )  # A cut secret could not be hidden.
    elif passing:
        said = f"The engine stopped in mid-query: {passing[0].lower()}. Try again."
    else:
        said = cause_in_own_words(raised, text)
    error = (ConnectionLost if passing else SourceError)(f"{what} could not be read. {said}")
    error.refusal = "" if passing else said
    return error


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
        raise SourceError(f"The engine refused `{key}`. {cause}{cure}") from None


def retry(connect: Callable[[], T]) -> T:
    for pause in PAUSES:
        try:
            return connect()
        except ConnectionLost:
            sleep(pause)
    return connect()


@contextmanager
def requires_extra(extra: str) -> Iterator[None]:
    """Names the extra that installs what an import in the block lacks."""
    try:
        yield
    except ImportError as error:
        command = f'pip install ".[{extra}]"'
        raise SourceError(f"A driver is missing ({error}). In the project's folder, run: {command}") from None
