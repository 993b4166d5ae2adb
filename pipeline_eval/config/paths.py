"""Paths and URLs: telling them apart, and writing them down in another folder."""

import re
from collections.abc import Callable

from pipeline_eval.errors import SECRET_NAME

_URL = re.compile(r"[a-zA-Z][\w+.-]*://(.*@)?(\[[^]]*\]|[^/:?;@]*)(:[0-9]*)?([/?;].*)?", re.DOTALL)
_SIGNS_OF_A_CONNECTION = (
    r"://",
    r"^[a-z][\w+.-]+:[/\\]",  # postgresql:/host
    r"^[\w+]*//[^/]*[:@]",  # postgresql//bob@host
    r"^(?![a-z]:[/\\])([\w+]*[:;/\\ ]+)?[^\W\d][\w.%+@-]*:.*@",  # bob:password@host, after any scheme but no drive
    r"@[\w.-]+:[0-9]+(/|$)",  # …@host:5432/database
    r"^\w[\w ]*=.*[\s;]\w+ *=",  # host=db user=bob
    rf"[\s;?&]{SECRET_NAME} *=|^{SECRET_NAME}=[^/]*$",  # …?password=…
)


def is_url(place: str) -> bool:
    """Whether a text is a well-formed URL, in which a password can be found and hidden."""
    return bool(_URL.fullmatch(place))


def resembles_url(place: str) -> bool:
    """Whether a text reads as a URL or a connection string, well-formed or not, rather than as a path."""
    if place.startswith(("./", "../", "~/")) and "://" not in place:
        return False
    return any(re.search(sign, place, re.IGNORECASE | re.DOTALL) for sign in _SIGNS_OF_A_CONNECTION)


def moved(place: str, move: Callable[[str], str]) -> str:
    """A path or a URL with `move` applied to its relative path, if it has one."""
    scheme, mark, path = place.rpartition(":///")
    remote = "://" in place and not re.match("sqlite|duckdb", scheme)
    return place if remote or path == "-" or path.startswith(("~", "/")) else scheme + mark + move(path)
