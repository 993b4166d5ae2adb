"""Expand a folder or a glob into its data files, in the same way on a disk and in object storage."""

from collections.abc import Callable, Collection, Iterator, Sequence
from fnmatch import fnmatch, fnmatchcase
from glob import has_magic
from pathlib import Path, PurePath
from typing import TypeVar

P = TypeVar("P", bound=PurePath)
Lister = Callable[[P], Collection[str] | None]  # Gives the names in a folder, and None for anything else.

_NOT_DATA = (".md", ".html", ".xml", ".eml", ".yaml", ".yml", ".log", ".crc", ".png", ".pdf")  # Also as a.log.1


def fixed_folder(glob: P) -> P:
    """The folder above a glob's first wildcard, or the whole path if it has none."""
    return next(path for path in (glob, *glob.parents) if not has_magic(str(path)))


def data_files(base: P, glob: P, names_in: Lister[P]) -> Iterator[P]:
    """The files that a glob matches, starting from `base`, and the data files within the folders that it matches."""
    fits = fnmatch if isinstance(base, Path) else fnmatchcase  # Only a disk may ignore letter case.
    hidden_parts = [part for part in glob.parts if _is_hidden(part)]

    def is_meant(name: str, part: str) -> bool:
        """A hidden name is meant only if the glob asks for it. As in a shell, no wildcard matches a leading dot."""
        if not fits(name, part) or (name.startswith(".") and not part.startswith(".")):
            return False
        return not _is_hidden(name) or any(fits(name, hidden) for hidden in hidden_parts)

    def matches(path: P, parts: Sequence[str]) -> Iterator[P]:
        if not parts:
            yield path
        elif (names := names_in(path)) is not None:
            first, *rest = parts
            meant = [path / name for name in names if is_meant(name, first)]
            if first == "**":  # It stands for any number of folders and, at the end, for their files too.
                yield from matches(path, rest) if rest else [path, *meant]
            for child in [path / first] if first == ".." else meant:
                yield from matches(child, parts if first == "**" else rest)

    fixed = fixed_folder(glob)
    if names_in(base / fixed) is not None:
        for path in sorted(matches(base / fixed, glob.parts[len(fixed.parts) :]), key=str):
            yield from _files_under(path, names_in)


def is_data(name: str) -> bool:
    """Whether something of this name in a source's folder is part of the source."""
    return not _is_hidden(name) and not name.lower().rstrip("0123456789.-").endswith(_NOT_DATA)


def _files_under(path: P, names_in: Lister[P]) -> Iterator[P]:
    if (names := names_in(path)) is None:
        yield path
    for name in sorted(filter(is_data, names or ())):
        yield from _files_under(path / name, names_in)


def _is_hidden(name: str) -> bool:
    """Markers, lock files and unfinished output, such as _SUCCESS, that writers leave beside the data."""
    return name.startswith((".", "_", "~$")) and "=" not in name
