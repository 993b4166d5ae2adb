"""Expand a folder or a glob into its data files, in the same way on a disk and in object storage."""

from collections.abc import Callable, Collection, Iterator, Sequence
from fnmatch import fnmatch, fnmatchcase
from glob import has_magic
from pathlib import Path, PurePath
from typing import TypeVar

P = TypeVar("P", bound=PurePath)
Lister = Callable[[P], Collection[str] | None]  # Gives the names in a folder, and None for anything else.

_NOT_DATA = (".md", ".html", ".xml", ".eml", ".yaml", ".yml", ".log", ".crc", ".png", ".pdf")


def split_glob(pattern: P) -> tuple[P, tuple[str, ...]]:
    """The folder above a glob's first wildcard, and the rest of the glob."""
    fixed = next(path for path in (pattern, *pattern.parents) if not has_magic(str(path)))
    return fixed, pattern.parts[len(fixed.parts) :]


def data_files(folder: P, pattern: Sequence[str], names_in: Lister[P]) -> Iterator[P]:
    """The files that a glob matches within a folder, and the data files within the folders that it matches."""
    for path in sorted(_matches(folder, pattern, names_in), key=str):
        yield from _files_under(path, names_in)


def is_data(name: str) -> bool:
    """Whether something of this name in a source's folder is part of the source."""
    return not _is_hidden(name) and not name.lower().endswith(_NOT_DATA)


def _matches(path: P, pattern: Sequence[str], names_in: Lister[P]) -> Iterator[P]:
    """A hidden name matches only a part of the glob that asks for one."""
    if not pattern:
        yield path
        return
    first, *rest = pattern
    if first == "**":
        yield from _matches(path, rest, names_in)
    fits = fnmatch if isinstance(path, Path) else fnmatchcase  # Only a disk may ignore letter case.
    for name in names_in(path) or ():
        if fits(name, first) and (_is_hidden(first) or not _is_hidden(name)):
            yield from _matches(path / name, pattern if first == "**" else rest, names_in)


def _files_under(path: P, names_in: Lister[P]) -> Iterator[P]:
    if (names := names_in(path)) is None:
        yield path
    for name in sorted(filter(is_data, names or ())):
        yield from _files_under(path / name, names_in)


def _is_hidden(name: str) -> bool:
    """Markers, lock files and unfinished output, such as _SUCCESS, that writers leave beside the data."""
    return name.startswith((".", "_", "~$")) and "=" not in name
