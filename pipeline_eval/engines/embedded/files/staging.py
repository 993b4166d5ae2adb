"""Read a file's bytes, and make working copies of input that DuckDB cannot read soundly where it lies."""

import codecs
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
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
