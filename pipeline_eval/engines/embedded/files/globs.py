"""Expand a folder or a glob into its data files, in the same way on a disk and in object storage."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from fnmatch import fnmatch, fnmatchcase
from glob import has_magic
from pathlib import Path, PurePath
from typing import TypeVar

from pipeline_eval.errors import DataError

P = TypeVar("P", bound=PurePath)
Lister = Callable[[P], Collection[str] | None]  # Gives the names in a folder, and None for anything else.

_NOT_DATA = (".md", ".html", ".xml", ".eml", ".yaml", ".yml", ".log", ".crc", ".png", ".pdf")  # Also as a.log.1
# The folders in which writers keep their logs and their unfinished output.
_OF_WRITERS = re.compile(
    r"_(temporary|temp|tmp|staging|logs|metadata|checkpoints?|schemas|change_data|symlink_format_manifest|success"
    r"|(delta|spark|impala|dlt)_\w+|_macosx|_pycache|_magic)([\W_\d].*)?",
    re.IGNORECASE,
)


def fixed_folder(glob: P) -> P:
    """The folder above a glob's first wildcard, or the whole path if it has none."""
    return next(path for path in (glob, *glob.parents) if not has_magic(str(path)))


def data_files(base: P, glob: P, names_in: Lister[P]) -> Iterator[P]:
    """The files that a glob matches, starting from `base`, and the data files within the folders that it matches."""
    fits = fnmatch if isinstance(base, Path) else fnmatchcase  # Only a disk may ignore letter case.
    hidden_parts = [part for part in glob.parts if _is_hidden(part)]

    def is_meant(name: str, part: str) -> bool:
        """A hidden name is meant only if the glob asks for it. As in a shell, no wildcard matches a leading dot."""
        if name.startswith(".") and not part.startswith("."):
            return False
        return not _is_hidden(name) or any(fits(name, hidden) for hidden in hidden_parts)

    def matches(path: P, parts: Sequence[str]) -> Iterator[P]:
        if not parts:
            yield path
        elif (names := names_in(path)) is not None:
            first, *rest = parts
            fitting = (name for name in names if fits(name, first))
            meant = [path / name for name in fitting if is_meant(name, first) or _may_hold_data(path, name, names_in)]
            if first == "**":  # It stands for any number of folders and, at the end, for their files too.
                yield from matches(path, rest) if rest else [path, *meant]
            for child in [path / first] if first == ".." else meant:
                yield from matches(child, parts if first == "**" else rest)

    def refuse_unasked(file: P) -> None:
        """A folder such as _unknown may hold rows, and one such as _old may hold copies of them."""
        for name in file.parts[len(top.parts) : -1]:
            if name[0] == "_" and "=" not in name and not any(fits(name, p) for p in glob.parts if p[0] in "_["):
                raise DataError(
                    f"{file} is in the folder {name}, which may or may not be part of the data. Give `source` a glob"
                    " that has `[!.]*` in that folder's place to read it, or `[!_]*` to leave it out."
                )

    fixed = fixed_folder(glob)
    if names_in(top := base / fixed) is not None:
        for path in sorted(matches(top, glob.parts[len(fixed.parts) :]), key=str):
            for file in _files_under(path, names_in):
                refuse_unasked(file)
                yield file


def is_data(name: str) -> bool:
    """Whether something of this name in a source's folder is part of the source."""
    return not _is_hidden(name) and not name.lower().rstrip("0123456789.-").endswith(_NOT_DATA)


def _files_under(path: P, names_in: Lister[P]) -> Iterator[P]:
    if (names := names_in(path)) is None:
        yield path
    for name in sorted(names or ()):
        if is_data(name) or _may_hold_data(path, name, names_in):
            yield from _files_under(path / name, names_in)


def _may_hold_data(parent: P, name: str, names_in: Lister[P]) -> bool:
    """Whether this is a folder that starts with `_`, but is no writer's own."""
    return name.startswith("_") and not _OF_WRITERS.fullmatch(name) and names_in(parent / name) is not None


def _is_hidden(name: str) -> bool:
    """Markers, lock files and unfinished output, such as _SUCCESS, that writers leave beside the data."""
    return name.startswith((".", "_", "~$")) and "=" not in name
