"""Refuse a source that holds a file twice, so that its rows would count twice."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path, PurePath

from pipeline_eval.dates_in_names import DATE
from pipeline_eval.engines.embedded.files.nearly_empty import has_one_row_at_most
from pipeline_eval.engines.embedded.files.partitions import partition_folders
from pipeline_eval.errors import DataError

_SMALL_PART = 16_384  # Bytes. Numbered parts of this size may be empty, or be alike by chance.
_PIECE = 65_536
_NUMBERING = re.compile(r"[0-9a-f-]*[0-9][0-9a-f]*")
_HASH = re.compile(r'"?[0-9a-f]{32}(-\d+)?"?')  # A tag that is made from the content. Azure's is made from the time.
Pieces = Callable[[str], Iterator[bytes]]


def refuse_identical(sizes: Mapping[str, int], pieces: Pieces, tag: Callable[[str], str | None] | None = None) -> None:
    """Only files of one size are read. A store's `tag` of an object spares the download of numbered parts."""
    for alike in _groups(sizes, lambda path: sizes[path]):
        for paths in _groups(alike, lambda path: partition_folders(PurePath(path))):
            are_parts = len({_NUMBERING.sub("", path) for path in paths}) == 1
            by_tag = tag if tag and are_parts and all(_HASH.fullmatch(tag(path) or "") for path in paths) else None
            are_small = are_parts and sizes[paths[0]] < _SMALL_PART  # Then only those of different days are compared.
            for suspects in _groups(paths, partial(DATE.sub, "")) if are_small else [paths]:
                for same_start in _groups(suspects, by_tag or partial(_start, pieces)):
                    _refuse_equal(same_start, pieces)


def refuse_identical_files(paths: Sequence[Path]) -> None:
    if len(paths) > 1:
        refuse_identical({str(path): path.stat().st_size for path in paths}, _pieces_of_file)


def _refuse_equal(paths: Sequence[str], pieces: Pieces) -> None:
    if len(start := _start(pieces, paths[0])) < _PIECE and has_one_row_at_most(start):
        return  # Such files may be alike by chance.
    for first, second, *_ in _groups(paths, lambda path: _digest(pieces(path))):
        raise DataError(
            f"{first} and {second} are the same byte for byte, so their rows would count twice. Give a glob that"
            " matches only one of them, or set `repeats` to `all`."
        )


def _groups(paths: Iterable[str], key: Callable[[str], Hashable]) -> list[list[str]]:
    """Those of two or more paths that agree in a key."""
    groups = defaultdict(list)
    for path in paths:
        groups[hash(key(path))].append(path)
    return [group for group in groups.values() if len(group) > 1]


def _start(pieces: Pieces, path: str) -> bytes:
    return next(pieces(path), b"")[:_PIECE]


def _digest(pieces: Iterable[bytes]) -> bytes:
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(piece)
    return digest.digest()


def _pieces_of_file(path: str) -> Iterator[bytes]:
    with Path(path).open("rb") as file:
        yield from iter(partial(file.read, _PIECE), b"")
