"""Places that keep their meaning when they are written down in another folder."""

import re
from collections.abc import Callable


def moved(place: str, move: Callable[[str], str]) -> str:
    """A path or a URL with `move` applied to its relative path, if it has one."""
    scheme, mark, path = place.rpartition(":///")
    remote = "://" in place and not re.match("sqlite|duckdb", scheme)
    return place if remote or path == "-" or path.startswith(("~", "/")) else scheme + mark + move(path)
