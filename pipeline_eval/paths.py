"""Tells paths, URLs and gate files apart, and rewrites a relative path for another folder."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from glob import has_magic
from pathlib import Path

from pipeline_eval.errors import SECRET_NAME, SourceError
from pipeline_eval.storage.objects import ObjectPath, address_of
from pipeline_eval.storage.options import cloud_of

Place = Path | ObjectPath  # Where an output, a baseline or a stored result is.
STDOUT = Path("-")
_STORAGE = r"(s3a?|gs|gcs|az|abfss?|https?|file)://"
_URL = r"(?s)[a-zA-Z][\w+.-]*://(.*@)?(\[[^]]*\]|[^/:?;@]*)(:[0-9]*)?([/?;].*)?"
_SIGNS_OF_A_CONNECTION = (  # Each has a colon, an @ or an =.
    r"://",
    r"^[a-z][\w+.-]+:[/\\]",  # postgresql:/host
    r"^[\w+]*//[^/]*[:@]",  # postgresql//bob@host
    r"^(?![a-z]:[/\\])([\w+]*[:;/\\ ]+)?[^\W\d][\w.%+@-]*:.*@",  # bob:password@host, after any scheme but no drive
    r"@[\w.-]+:[0-9]+(/|$)",  # …@host:5432/database
    r"^\w[\w ]*=.*[\s;]\w+ *=",  # host=db user=bob
    rf"[\s;?&]{SECRET_NAME} *=|^{SECRET_NAME}=[^/]*$",  # …?password=…
)


def place_of(name: str | os.PathLike[str]) -> Place:
    return ObjectPath(name) if isinstance(name, str) and cloud_of(name) else Path(name)


def identity(place: Place) -> str:
    """A text that is the same for all names of one file or object. Nothing is opened, and no store is asked."""
    if isinstance(place, ObjectPath):
        return f"object:{address_of(place.url)}"
    return "-" if place == STDOUT else os.path.realpath(place)


def expanded(places: Iterable[Place]) -> Iterator[Place]:
    """With each glob in object storage replaced by its objects, as a shell does for local files."""
    for place in places:
        if isinstance(place, Path) or not has_magic(place.key):
            yield place
            continue
        try:
            found = place.matches()
        except OSError as error:
            raise SourceError(f"{place} could not be listed: {error.strerror}.") from None
        if not found:
            raise SourceError(f"No object matches {place}. Check the pattern.")
        yield from found


def local_first(places: Mapping[str, Place]) -> dict[str, Place]:
    """In an order in which a slow store holds up no local file."""
    return dict(sorted(places.items(), key=lambda item: isinstance(item[1], ObjectPath)))


def is_gate_file(source: object) -> bool:
    return isinstance(source, str | Path) and str(source).lower().endswith((".yaml", ".yml"))


def is_gate_pattern(target: object) -> bool:
    """Whether it is a glob of gate files that no shell has expanded."""
    return is_gate_file(target) and bool(re.search(r"[*?[]", str(target))) and not os.path.lexists(str(target))


def is_database_url(place: str) -> bool:
    """Whether a text is the URL of a database, as opposed to a path or the URL of a file."""
    return "://" in place and not re.match(_STORAGE, place)


def database_in(url: str) -> str:
    """The file that a database's URL names, or nothing for a server."""
    return url.partition(":///")[2].partition("?")[0]


def is_url(place: str) -> bool:
    """Whether a text is a well-formed URL, in which a password can be found and hidden."""
    return bool(re.fullmatch(_URL, place))


def resembles_url(place: str) -> bool:
    """Whether a text reads as a URL or a connection string, well-formed or not, rather than as a path."""
    if set(place).isdisjoint(":@=") or (place.startswith(("./", "../", "~/")) and "://" not in place):
        return False
    return any(re.search(sign, place, re.IGNORECASE | re.DOTALL) for sign in _SIGNS_OF_A_CONNECTION)


def moved(place: str, move: Callable[[str], str]) -> str:
    """A path or a URL with `move` applied to its relative path, if it has one."""
    scheme, mark, path = place.rpartition(":///")
    remote = "://" in place and not re.match("sqlite|duckdb", scheme)
    return place if remote or path == "-" or path.startswith(("~", "/")) else scheme + mark + move(path)
