"""Make a file's content readable where it lies: copied from a pipe, uncompressed, or taken out of a zip archive."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib import import_module
from io import BufferedIOBase
from pathlib import Path
from typing import IO

from pipeline_eval.engines.embedded.files.globs import is_data
from pipeline_eval.engines.embedded.files.locate import File, format_of, refuse_unread_format
from pipeline_eval.engines.embedded.files.staging import corrupt, new_copy
from pipeline_eval.errors import DataError, listed

# By the bytes that a file starts with, the module that opens it.
_CODECS = {
    b"\x1f\x8b": "gzip",
    b"\x28\xb5\x2f\xfd": "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd",
    b"\xfd7zXZ\0": "lzma",
    **{b"BZh%d" % level: "bz2" for level in range(1, 10)},
}
_IN_A_WORKBOOK = {"[Content_Types].xml", "mimetype"}


def uncompressed(file: File, scratch: Path) -> File:
    """The file uncompressed, and readable more than once. DuckDB itself reads a cut-off zstd file without an error."""
    name = str(file.path)
    # DuckDB takes a backslash for a separator, and a path must be text to go into SQL.
    unnameable = not name.isprintable() or "\\" in file.path.as_posix()
    if name == "-" or name.startswith("/dev/") or unnameable or not file.path.is_file():
        with nullcontext(sys.stdin.buffer) if name == "-" else file.path.open("rb") as stream:
            file = _copied(stream, file, scratch)
    with file.path.open("rb", buffering=0) as stream:
        magic = stream.read(6)
    if not magic:
        raise DataError(f"{file.label} is empty, without even a header. The export may have failed.")
    if magic.startswith(b"PK\3\4"):
        with _unpacking(file):
            return _unzipped(file, scratch)
    for start, codec in _CODECS.items():
        if magic.startswith(start):
            with import_module(codec).open(file.path) as packed, _unpacking(file):
                return _copied(packed, file, scratch)
    return file


def _unzipped(file: File, scratch: Path) -> File:
    """The one data file in an archive. A workbook is an archive too, and stays whole."""
    from zipfile import ZipFile

    with ZipFile(file.path) as archive:
        if _IN_A_WORKBOOK.intersection(archive.namelist()):
            return file
        names = [name for name in archive.namelist() if all(map(is_data, name.split("/"))) and not name.endswith("/")]
        for name in () if file.format_is_given else names:
            refuse_unread_format(name, f"{name!r} in {file.label}")
        if len(names) != 1:
            held = f"several files: {listed(names)}" if names else "no data file"
            raise DataError(f"{file.label} holds {held}. Unzip it, and name a file or the folder.")
        if not file.format_is_given:
            file = file._replace(format=format_of(names[0]) or file.format)
        with archive.open(names[0]) as packed:
            return _copied(packed, file, scratch)


def _copied(stream: IO[bytes] | BufferedIOBase, file: File, scratch: Path) -> File:
    copy = new_copy(file, scratch)
    with copy.path.open("wb") as target:
        shutil.copyfileobj(stream, target, 1 << 20)
    return copy


@contextmanager
def _unpacking(file: File) -> Iterator[None]:
    """Each library has errors of its own for a broken file. Those of the disk have a number."""
    try:
        yield
    except Exception as error:
        if isinstance(error, DataError) or getattr(error, "errno", None):
            raise
        raise corrupt(file, "it needs a password" if "password" in str(error) else error) from error
