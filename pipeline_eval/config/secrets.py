"""Finds the passwords and tokens in a gate's URLs and options."""

import re
from collections.abc import Iterator, Mapping
from urllib.parse import unquote, unquote_plus

from pipeline_eval.errors import SECRET_NAME

# Typed as they are, a password's @, : and / belong to it.
_PASSWORD = re.compile(r"(?P<before>://[^:]*:)(?P<password>.*)(?=@)", re.DOTALL)
_OPTION = re.compile(r"[?&;\s]([\w.-]+)=([^?&;\s]*)")


def secret_values(named: Mapping[str, str]) -> Iterator[str]:
    """The values of the options or variables that are named like a secret."""
    return (value for name, value in named.items() if re.search(SECRET_NAME, name))


def options_of(url: str) -> dict[str, str]:
    return dict(_OPTION.findall(url))


def secrets_in(url: str) -> Iterator[str]:
    """A URL's password and secret options, both as typed and as a driver decodes them."""
    if login := _PASSWORD.search(url):
        yield from (login["password"], unquote(login["password"]))
    for value in secret_values(options_of(url)):
        yield from (value, unquote_plus(value))


def without_password(url: str) -> str:
    """The URL with *** for its password, unless that is only the name of a variable."""
    login = _PASSWORD.search(url)
    if not login or re.fullmatch(r"\$\{\w+\}", login["password"]):
        return url
    return _PASSWORD.sub(r"\g<before>***", url, count=1)
