"""Open a history, and put the database's errors in the product's terms."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection
from sqlalchemy.exc import NoSuchModuleError

from pipeline_eval.engines.errors import failure
from pipeline_eval.engines.urls import parse_url, refuse_other_driver, sqlalchemy_engine
from pipeline_eval.errors import GateError, PipelineEvalError, SourceError
from pipeline_eval.history.location import HistoryLocation
from pipeline_eval.history.store import History

# In seconds: how long to wait for a file that another run is writing, or for a server that does not answer.
_TIMEOUTS = {
    "pysqlite": {"timeout": 60},
    **{driver: {"connect_timeout": 20} for driver in ("psycopg", "psycopg2", "mysqldb")},
    "pymysql": {"connect_timeout": 20, "read_timeout": 300, "write_timeout": 300},
}


@contextmanager
def open_history(
    location: HistoryLocation, hide: Callable[[str], str], *, writing: bool = False, must_exist: bool = False
) -> Iterator[History]:
    """The gate's history. Only `writing` makes a file or a table. Unless it `must_exist`, an absent file is empty."""
    url = _url(location)
    file = Path(str(url.database)) if url.get_backend_name() == "sqlite" else None
    label = str(file) if file else hide(location.url).partition("?")[0]
    try:
        if file and writing:
            file.parent.mkdir(parents=True, exist_ok=True)
        elif file and not file.exists():
            if must_exist:
                raise SourceError(f"There is no history file {file}. Check the path, or run `check` to start one.")
            url = url.set(database=":memory:")
        with _connect(url, location.connect_args) as connection:
            yield History(connection, label)
    except PipelineEvalError:
        raise
    except Exception as error:  # Drivers share no base class to catch.
        cause = str(getattr(error, "orig", None) or getattr(error, "strerror", None) or error)
        first_line = cause.strip().partition("\n")[0].rstrip(".")  # The rest may quote the statement and its values.
        kind = type(failure(label, cause))
        raise kind(f"The history {label} could not be {'written' if writing else 'read'}: {first_line}.") from None


def _url(location: HistoryLocation) -> URL:
    url = parse_url(location.url, "history") if location.url else URL.create("sqlite")
    if url.get_backend_name() != "sqlite":
        return url
    if location.url and url.database in (None, "", ":memory:"):
        raise GateError("`history` is a database in memory, which keeps nothing. Name a file, such as runs.db.")
    file = location.file
    return url.set(database=str(file.absolute() if file.name == ":memory:" else file)) if file else url


def _connect(url: URL, arguments: Mapping[str, Any]) -> Connection:
    """A URL without a driver is not shown. It may be no database's, and any part of a webhook's may be its token."""
    try:
        options = {key: n for key, n in _TIMEOUTS.get(url.get_driver_name(), {}).items() if key not in url.query}
        return sqlalchemy_engine(url, {**options, **arguments}, "history").connect()
    except (ImportError, NoSuchModuleError) as error:
        refuse_other_driver(url, "history")
        raise SourceError(
            f"The history's URL starts with {url.drivername}://, for which no database driver is installed ({error})."
            " The extra with the database's name, such as `postgres` or `snowflake`, brings one."
        ) from None
