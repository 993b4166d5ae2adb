"""Where a history is kept. This module loads no database library."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self
from urllib.parse import unquote

from pipeline_eval.paths import database_in


class HistoryLocation(NamedTuple):
    """The database of a history: a SQLite file, a server's URL, or a URL together with the file that it names."""

    file: Path | None  # From the working folder.
    url: str = ""  # As it was given.
    connect_args: Mapping[str, Any] = {}  # For the driver. They may hold secrets.

    @classmethod
    def of_url(cls, url: str, folder: Path, connect_args: Mapping[str, Any] = {}) -> Self:
        """A relative path in the URL starts from `folder`."""
        name = url.startswith(("sqlite", "duckdb")) and database_in(url)
        return cls(folder / unquote(name) if name else None, url, connect_args)

    def __hash__(self) -> int:
        """Gates are grouped by their history, whose arguments cannot be hashed."""
        return hash((self.file, self.url))

    def __str__(self) -> str:
        """A value for the key `history` that means this database from the working folder."""
        if self.url and self.file:
            return self.url.replace(f":///{database_in(self.url)}", f":///{self.file}", 1)
        return self.url or str(self.file)
