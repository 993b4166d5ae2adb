"""Read the folders named `column=value`, in which a partitioned table keeps a column."""

from collections.abc import Sequence
from pathlib import PurePath
from urllib.parse import unquote


def partition_folders(file: PurePath) -> tuple[str, ...]:
    """The names of those above a file."""
    return tuple(name for name in file.parts[:-1] if "=" in name[1:])


def folder_values(folders: Sequence[str]) -> dict[str, str | None]:
    """The value of each column, as DuckDB reads it."""
    pairs = (folder.split("=", 1) for folder in folders)
    return {key: None if text == "__HIVE_DEFAULT_PARTITION__" else unquote(text) for key, text in pairs}
