"""Delimited text, grouped by Polars a block at a time.

Polars pads a row that has too few fields, and misses one with too many unless it parses every column. So a block counts
only with proof that each line is one row of the header's width: it has as many separators as such rows would, and no
row is short or no row is long. Anything else is left to the strict reader.
"""

import io
import re
from collections.abc import Generator, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import BinaryIO, NamedTuple

import polars as pl

from pipeline_eval.engines.embedded.files.group import FileGroup, folder_values
from pipeline_eval.engines.embedded.files.locate import File
from pipeline_eval.engines.embedded.files.staging import MOST_ROW_BYTES, ending
from pipeline_eval.engines.embedded.preaggregate import Unfit, grouped
from pipeline_eval.query.table import REPEATS, Column
from pipeline_eval.text import GARBLED

BLOCK = 16 << 20
_CACHED = 1 << 20  # Bytes that stay in the processor's cache over several passes.
_MOST_AT_ONCE = 8
_EMPTY = "pe_empty"


class _Block(NamedTuple):
    """Whole lines of a file, and what to take from them."""

    path: Path
    start: int
    end: int
    part: FileGroup
    line_end: bytes
    fields: Mapping[str, int]  # By name, the position of a field.
    constants: Mapping[str, str | None]
    guessed_1252: bool

    def read(self) -> bytes:
        with self.path.open("rb") as file:
            file.seek(self.start)
            text = file.read(self.end - self.start)
        return text if text.endswith(b"\n") else text + self.line_end


def csv_pieces(parts: Mapping[FileGroup, Sequence[File]], columns: Sequence[Column]) -> Generator[pl.DataFrame]:
    """The groups of each block of each file, in these columns of the parts' union."""
    blocks = [block for part, files in parts.items() for file in files for block in _blocks(part, file, columns)]
    with ThreadPoolExecutor(min(pl.thread_pool_size() + 1, _MOST_AT_ONCE)) as pool:
        yield from pool.map(_piece, blocks)


def _blocks(part: FileGroup, file: File, columns: Sequence[Column]) -> Iterator[_Block]:
    assert part.skip is not None
    fields, constants = {}, {}
    for column, at in zip(columns, part.positions(columns, file.label), strict=True):
        if at < part.width:
            fields[str(column.stored_as)] = at
        else:
            constants[str(column.stored_as)] = folder_values(file.partitions)[part.columns[at].name]
    tail = ending(file.path, 4096)
    size = file.path.stat().st_size - len(tail) + len(tail.rstrip(b"\r\n"))
    with file.path.open("rb") as stream:
        *_, header = (_line(stream) for _ in range(part.skip + 1))
        line_end = b"\r\n" if header.endswith(b"\r\n") else b"\n"
        while (start := stream.tell()) < size:
            end = min(stream.seek(start + BLOCK) + len(_line(stream)), size)
            yield _Block(file.path, start, end, part, line_end, fields, constants, file.guessed_1252)


def _line(stream: BinaryIO) -> bytes:
    line = stream.readline(MOST_ROW_BYTES)
    if len(line) == MOST_ROW_BYTES or b"\r" in line.rstrip(b"\r\n"):
        raise Unfit
    return line


def _piece(block: _Block) -> pl.DataFrame:
    text = block.read()
    try:
        return _proven(text, block)
    except (Unfit, pl.exceptions.SchemaError):  # Empty lines are too rare to look for first.
        if (filled := re.sub(rb"\n[\r\n]+", b"\n", text).lstrip(b"\r\n")) == text:
            raise
        return _proven(filled, block)


def _proven(text: bytes, block: _Block) -> pl.DataFrame:
    separator, width = block.part.separator, block.part.width
    quoted = b'"' in text
    if quoted and not _quotes_enclose_fields(text, separator):
        raise Unfit
    # Where the last field is never empty, it alone shows that no row is short.
    whole = separator.encode() + block.line_end in text[: 1 << 14]
    groups = _groups(text, block, quoted=quoted, whole=whole)
    if not whole and groups[_EMPTY].sum():
        groups = _groups(text, block, quoted=quoted, whole=True)
    rows = groups[REPEATS].sum()
    if (
        _count(text, separator, unquoted=quoted) != rows * (width - 1)
        or (quoted and _count(text, "\n") != rows)
        or (b"\r" in text and (block.line_end == b"\n" or _count(text, "\r") != rows))
        or (block.guessed_1252 and any(groups[name].str.contains(GARBLED).any() for name in block.fields))
    ):
        raise Unfit
    constants = {name: pl.lit(value, pl.String) for name, value in block.constants.items()}
    return groups.drop(_EMPTY).with_columns(**constants)


def _quotes_enclose_fields(text: bytes, separator: str) -> bool:
    """Whether each quote starts a field, ends one or is doubled. Polars would read `"x"y"z"` as xyz."""
    stream = io.BytesIO(text)
    while lines := stream.read(_CACHED) + stream.readline():
        octets = pl.Series([b"\n" + lines + b"\n"], dtype=pl.Binary).cast(pl.List(pl.UInt8))[0]
        quote = octets == ord('"')
        edge = quote | (octets == ord(separator)) | (octets == ord("\n")) | (octets == ord("\r"))
        edge_before, edge_after = edge[:-2].filter(quote[1:-1]), edge[2:].filter(quote[1:-1])
        # Quotes open and close in turn.
        if not (edge_before.gather_every(2).all() and edge_after.gather_every(2, offset=1).all()):
            return False
    return True


def _groups(text: bytes, block: _Block, *, quoted: bool, whole: bool) -> pl.DataFrame:
    """With the number of empty fields: in the last column, or in the `whole` row."""
    schema = {f"pe_field_{at}": pl.String for at in range(block.part.width)}
    rows = pl.scan_csv(
        text, has_header=False, schema=schema, separator=block.part.separator, quote_char='"' if quoted else None
    )
    keys = [pl.nth(at).alias(name) for name, at in block.fields.items()]
    empty = [pl.col(name).null_count() for name in schema]
    return grouped(rows, keys, pl.sum_horizontal(empty if whole else empty[-1]).alias(_EMPTY))


def _count(text: bytes, mark: str, *, unquoted: bool = False) -> int:
    """How often a mark occurs, by taking it for the end of a line. That is ten times as fast as `bytes.count`."""
    quote = '"' if unquoted else None
    lines = pl.scan_csv(
        text, has_header=False, schema={"line": pl.String}, separator="\0", eol_char=mark, quote_char=quote
    )
    return int(lines.select(pl.len()).collect().item()) - (not text.endswith(mark.encode()))
