"""Read the URL of a database, and reach it through SQLAlchemy."""

from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from pipeline_eval.engines.registry import default_drivers, engines_by_any_name
from pipeline_eval.errors import GateError, SourceError

if TYPE_CHECKING:
    from sqlalchemy import URL, Engine


def parse_url(url: "str | URL", key: str = "url") -> "URL":
    """A SQLAlchemy URL. No piece of a badly escaped password is left where a driver's message would quote it."""
    from sqlalchemy import make_url
    from sqlalchemy.exc import ArgumentError

    with suppress(ArgumentError, ValueError):
        parsed = make_url(url)
        if not (parsed.password and "@" in f"{parsed.host}{parsed.database}"):
            return parsed.set(drivername=default_drivers().get(parsed.drivername))
    raise GateError(
        f"`{key}` is not a valid URL. Write it as postgresql://user:password@host:5432/database, with an @, : or / in"
        " the password as %40, %3A or %2F."
    )


def sqlalchemy_engine(url: "str | URL", connect_args: Mapping[str, Any], key: str = "url") -> "Engine":
    """A SQLAlchemy engine without a pool. It raises ImportError if the default driver is missing."""
    from sqlalchemy import NullPool, create_engine
    from sqlalchemy.exc import NoSuchModuleError

    parsed = parse_url(url, key)
    spec = engines_by_any_name().get(parsed.get_backend_name())
    arguments = {**(spec.connect_args if spec else {}), **connect_args}
    try:
        return create_engine(parsed, poolclass=NullPool, connect_args=arguments)
    except (ImportError, NoSuchModuleError) as error:
        refuse_other_driver(parsed, key)
        raise ImportError(error) from None


def refuse_other_driver(url: "URL", key: str = "url") -> None:
    """Refuse a URL whose driver is missing if it is not the default one, since then no extra would help."""
    kind, _, driver = url.drivername.partition("+")
    if driver and url.drivername not in default_drivers().values():
        raise SourceError(
            f"`{key}` names the driver {driver}, which could not be loaded. Drop +{driver}, so that the URL starts with"
            f" {kind}://, or install that driver."
        ) from None
