"""Read a file's bytes, and make working copies of input that DuckDB cannot read soundly where it lies."""

import codecs
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TextIO

from pipeline_eval.engines.embedded.files.locate import File
from pipeline_eval.errors import DataError
from pipeline_eval.text import encoding_of

BLOCK = 1 << 17
MOST_ROW_BYTES = 2_000_000  # As in DuckDB.


def new_copy(file: File, scratch: Path) -> File:
    """The file at a new path, yet to be written, that keeps its partition folders."""
    folder = Path(tempfile.mkdtemp(dir=scratch), *file.partitions)
    folder.mkdir(parents=True, exist_ok=True)
    return file._replace(path=folder / f"part.{file.format}")


def uncompressed(file: File, scratch: Path) -> File:
    """The file uncompressed, and readable more than once. DuckDB itself reads a cut-off zstd file without an error."""
    name = str(file.path)
    # DuckDB takes a backslash for a separator, and a path must be text to go into SQL.
    unnameable = not name.isprintable() or "\\" in file.path.as_posix()
    if name == "-" or name.startswith("/dev/") or unnameable or not file.path.is_file():
        opened = nullcontext(sys.stdin.buffer) if name == "-" else file.path.open("rb")
        file = new_copy(file, scratch)
        with opened as stream, file.path.open("wb") as target:
            shutil.copyfileobj(stream, target)
    with file.path.open("rb", buffering=0) as stream:
        magic = stream.read(4)
    if not magic:
        raise DataError(f"{file.label} is empty, without even a header. The export may have failed.")
    if magic[:2] == b"\x1f\x8b":
        import gzip as codec
    elif magic != b"\x28\xb5\x2f\xfd":
        return file
    elif sys.version_info >= (3, 14):
        from compression import zstd as codec
    else:
        from backports import zstd as codec  # type: ignore[no-redef]
    copy = new_copy(file, scratch)
    with codec.open(file.path) as packed, copy.path.open("wb") as target:
        try:
            shutil.copyfileobj(packed, target, 1 << 20)
        except Exception as error:
            if getattr(error, "errno", None):
                raise
            raise corrupt(file, error) from error
    return copy


def corrupt(file: File, cause: object) -> DataError:
    return DataError(
        f"{file.label} is cut off, corrupt or no {file.format} file ({cause}). Export it again, or give its `format`."
    )


def blocks(path: Path) -> Iterator[bytes]:
    """The file in pieces that do not end within a character."""
    with path.open("rb") as stream:
        while block := stream.read(BLOCK):
            while block[-1] >= 0x80 and len(block) < 2 * BLOCK and (more := stream.read(2)):
                block += more
            yield block


def first_block(path: Path) -> bytes:
    return next(blocks(path), b"")


def last_bytes(path: Path, size: int) -> bytes:
    with path.open("rb") as stream:
        stream.seek(max(stream.seek(0, 2) - size, 0))
        return stream.read()


@contextmanager
def open_text(file: File, encoding: str) -> Iterator[TextIO]:
    """The file's text, with its line ends as they are."""
    try:
        with file.path.open(encoding="utf-8-sig" if is_utf8(encoding) else encoding, newline="") as text:
            yield text
    except UnicodeError as error:
        raise DataError(
            f"{file.label} is not {encoding} text throughout. Give its `encoding`, or its `format`."
        ) from error


def in_utf8(file: File, scratch: Path) -> File:
    """The file itself if it is in UTF-8, or else a copy that is."""
    if is_utf8(encoding := file.encoding or encoding_of(blocks(file.path))):
        return file
    copy = new_copy(file, scratch)._replace(encoding="utf-8", guessed_1252=not file.encoding and encoding == "cp1252")
    with open_text(file, encoding) as text, copy.path.open("w", encoding="utf-8", newline="") as target:
        shutil.copyfileobj(text, target)
    return copy


def is_utf8(encoding: str) -> bool:
    return codecs.lookup(encoding).name.startswith("utf-8")
