"""Make a file's content readable where it lies: copied from a pipe, uncompressed, or taken out of a zip archive."""

import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from importlib import import_module
from io import BufferedIOBase, BufferedReader
from pathlib import Path, PurePosixPath
from typing import IO, Any

from pipeline_eval.engines.embedded.files.globs import is_data
from pipeline_eval.engines.embedded.files.locate import File, format_of, refuse_unread_format
from pipeline_eval.engines.embedded.files.staging import corrupt, new_copy
from pipeline_eval.errors import DataError, listed

# By the bytes that a file starts with, the module that opens it.
_CODECS = {
    b"\x1f\x8b": "gzip",
    b"\x28\xb5\x2f\xfd": "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd",
}
# These modules' `open` ignores what it cannot read after the first stream, so their streams are read one by one.
_DECOMPRESSORS = {
    b"\xfd7zXZ\0": ("lzma", "LZMADecompressor"),
    **{b"BZh%d" % level: ("bz2", "BZ2Decompressor") for level in range(1, 10)},
}
_BLOCK = 1 << 20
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
    for start, (module, name) in _DECOMPRESSORS.items():
        if magic.startswith(start):
            copy = new_copy(file, scratch)
            with file.path.open("rb") as stream, copy.path.open("wb") as target, _unpacking(file):
                target.writelines(_all_streams(stream, getattr(import_module(module), name)))
            return copy
    return file


def _all_streams(packed: BufferedReader, new_decompressor: Callable[[], Any]) -> Iterator[bytes]:
    """The content of every stream in a file. Zero bytes may stand between them."""
    rest = b""
    while rest or (rest := packed.read(_BLOCK)):
        if rest := rest.lstrip(b"\0"):
            stream = new_decompressor()
            yield stream.decompress(rest, _BLOCK)
            while not stream.eof:
                if stream.needs_input and not packed.peek(1):
                    raise EOFError("it ends within a compressed stream")
                yield stream.decompress(packed.read(_BLOCK) if stream.needs_input else b"", _BLOCK)
            rest = stream.unused_data


def _unzipped(file: File, scratch: Path) -> File:
    """The one data file in an archive. A workbook is an archive too, and stays whole."""
    from zipfile import ZipFile

    with ZipFile(file.path) as archive:
        if _IN_A_WORKBOOK.intersection(archive.namelist()):
            return file
        names = [name for name in archive.namelist() if not name.endswith("/") and _is_data(name)]
        for name in () if file.format_is_given else names:
            refuse_unread_format(name, f"{name!r} in {file.label}")
        if len(names) != 1:
            held = f"several files: {listed(names)}" if names else "no data file"
            raise DataError(f"{file.label} holds {held}. Unzip it, and name a file or the folder.")
        if not file.format_is_given:
            file = file._replace(format=format_of(names[0]) or file.format)
        with archive.open(names[0]) as packed:
            return _copied(packed, file, scratch)


def _is_data(member: str) -> bool:
    """Whether a file in an archive may hold rows. One in a folder such as _unknown may."""
    *folders, name = PurePosixPath(member).parts
    return is_data(name) and not any(folder[0] == "." or folder == "__MACOSX" for folder in folders)


def _copied(stream: IO[bytes] | BufferedIOBase, file: File, scratch: Path) -> File:
    copy = new_copy(file, scratch)
    with copy.path.open("wb") as target:
        shutil.copyfileobj(stream, target, _BLOCK)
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
