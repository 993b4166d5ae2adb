"""Group the rows of large CSV files with Polars, a block at a time.

Polars pads a row that has too few fields, and misses one with too many unless it parses every column. So a block counts
only with proof that each line is one row of the header's width: it has as many separators as such rows would, and no
row is short or no row is long. Anything else is left to the strict reader.
"""

import io
import re
from collections.abc import Generator, Iterator, Sequence
from typing import BinaryIO, NamedTuple

from pipeline_eval.arrays import np
from pipeline_eval.engines.embedded.files.group import FileGroup, GroupedFiles
from pipeline_eval.engines.embedded.files.locate import File
from pipeline_eval.engines.embedded.files.partitions import folder_values
from pipeline_eval.engines.embedded.files.staging import MOST_ROW_BYTES, first_block, last_bytes
from pipeline_eval.engines.libraries import pl
from pipeline_eval.query.table import REPEATS, Column
from pipeline_eval.text import GARBLED

# On about this many rows, Polars gains the time that it takes to load, and to start on a file.
LOADING_ROWS, STARTING_ROWS = 2_500_000, 50_000
MOST_DISTINCT = 0.9  # Of the first lines. Scores, ids and times are above it.
BLOCK, BLOCK_ROWS = 16 << 20, 500_000  # Polars needs memory for each byte, and for each row.
_CACHED = 1 << 18  # Bytes that stay in the processor's cache over several passes.
_MOST_AT_ONCE = 8
_EMPTY = "pe_empty"


class _Unproven(Exception):
    """The lines of a block may not each be one row of the header's width."""


class _Block(NamedTuple):
    """Whole lines of a CSV file, and what to take from them."""

    file: File
    group: FileGroup
    start: int
    end: int
    line_end: bytes
    fields: dict[str, int]  # By name, the position of a field.
    constants: dict[str, str | None]  # By name, the value of a `column=value` folder.

    def read(self) -> bytes:
        with self.file.path.open("rb") as stream:
            stream.seek(self.start)
            text = stream.read(self.end - self.start)
        return text if text.endswith(b"\n") else text + self.line_end


def grouped_blocks(groups: GroupedFiles, columns: Sequence[Column]) -> Generator["pl.DataFrame | None"] | None:
    """For each block of these files, the distinct values of some columns with their numbers of rows.

    None stands for a block that lacks its proof, or for all of them if DuckDB is the quicker.
    """
    return _group_blocks(groups, columns) if _worth_polars(groups, columns) else None


def _worth_polars(groups: GroupedFiles, columns: Sequence[Column]) -> bool:
    """Whether the files are large, all delimited text, and seem to repeat the values of these columns."""
    # In a single column, an empty line is a row.
    if not all(group.skip is not None and group.width > 1 for group in groups):
        return False
    group, (file, *_) = next(iter(groups.items()))
    sizes, head = [file.path.stat().st_size for files in groups.values() for file in files], first_block(file.path)
    if sum(sizes) * head.count(b"\n") < (LOADING_ROWS + STARTING_ROWS * len(sizes)) * len(head):
        return False
    positions, separator = group.positions(columns, file.label), group.separator.encode()
    rows = [line.split(separator) for line in head.splitlines()]
    return len({tuple(row[at] for at in positions if at < len(row)) for row in rows}) <= MOST_DISTINCT * len(rows)


def _group_blocks(groups: GroupedFiles, columns: Sequence[Column]) -> Generator["pl.DataFrame | None"]:
    from concurrent.futures import ThreadPoolExecutor

    try:
        blocks = [block for group, files in groups.items() for file in files for block in _blocks(group, file, columns)]
        with ThreadPoolExecutor(min(pl.thread_pool_size() + 1, _MOST_AT_ONCE)) as pool:
            yield from pool.map(_group_block, blocks)
    except _Unproven:
        yield None


def _blocks(group: FileGroup, file: File, columns: Sequence[Column]) -> Iterator[_Block]:
    assert group.skip is not None
    fields, constants = {}, {}
    for column, at in zip(columns, group.positions(columns, file.label), strict=True):
        if at < group.width:
            fields[column.stored_name] = at
        else:
            constants[column.stored_name] = folder_values(file.partitions)[group.columns[at].name]
    tail = last_bytes(file.path, 4096)
    rows_end = file.path.stat().st_size - len(tail) + len(tail.rstrip(b"\r\n"))
    most_bytes = min(BLOCK, BLOCK_ROWS * len(tail) // max(tail.count(b"\n"), 1))
    with file.path.open("rb") as stream:
        *_, header = (_line(stream) for _ in range(group.skip + 1))
        line_end = b"\r\n" if header.endswith(b"\r\n") else b"\n"
        while (start := stream.tell()) < rows_end:
            end = stream.seek(min(start + most_bytes, rows_end)) + len(_line(stream))
            yield _Block(file, group, start, end, line_end, fields, constants)


def _line(stream: BinaryIO) -> bytes:
    line = stream.readline(MOST_ROW_BYTES)
    if len(line) == MOST_ROW_BYTES or b"\r" in line.rstrip(b"\r\n"):
        raise _Unproven
    return line


def _group_block(block: _Block) -> "pl.DataFrame":
    text = block.read()
    try:
        return _group_with_proof(text, block)
    except (_Unproven, pl.exceptions.SchemaError):  # Empty lines are too rare to look for first.
        if (filled := re.sub(rb"\n[\r\n]+", b"\n", text).lstrip(b"\r\n")) == text:
            raise
        return _group_with_proof(filled, block)


def _group_with_proof(text: bytes, block: _Block) -> "pl.DataFrame":
    separator, width = block.group.separator, block.group.width
    quoted = b'"' in text
    if quoted and not _quotes_enclose_fields(text, separator):
        raise _Unproven
    # Where the last field is never empty, it alone shows that no row is short.
    whole = separator.encode() + block.line_end in text[: 1 << 14]
    groups = _group_by(text, block, quoted=quoted, whole=whole)
    if not whole and groups[_EMPTY].sum():
        groups = _group_by(text, block, quoted=quoted, whole=True)
    rows = groups[REPEATS].sum()
    if (
        _count(text, separator, unquoted=quoted) != rows * (width - 1)
        or (quoted and _count(text, "\n") != rows)
        or (b"\r" in text and (block.line_end == b"\n" or _count(text, "\r") != rows))
        or (block.file.guessed_1252 and any(groups[name].str.contains(GARBLED).any() for name in block.fields))
    ):
        raise _Unproven
    return groups.drop(_EMPTY)


def _quotes_enclose_fields(text: bytes, separator: str) -> bool:
    """Whether each quote starts a field, ends one or is doubled. Polars would read `"x"y"z"` as xyz."""
    stream, is_edge = io.BytesIO(text), np.zeros(256, bool)
    is_edge[list(f'"\r\n{separator}'.encode())] = True
    while lines := stream.read(_CACHED) + stream.readline():
        octets = np.frombuffer(b"\n" + lines + b"\n", np.uint8)
        quotes = np.flatnonzero(octets == ord('"'))
        # Quotes open and close in turn.
        before, after = octets.take(quotes[::2] - 1), octets.take(quotes[1::2] + 1)
        if not (is_edge.take(before).all() and is_edge.take(after).all()):
            return False
    return True


def _group_by(text: bytes, block: _Block, *, quoted: bool, whole: bool) -> "pl.DataFrame":
    """A block's groups, each with its number of empty fields: in the last column, or in the `whole` row."""
    schema = {f"pe_field_{at}": pl.String for at in range(block.group.width)}
    rows = pl.scan_csv(
        text, has_header=False, schema=schema, separator=block.group.separator, quote_char='"' if quoted else None
    )
    keys = [pl.nth(at).alias(name) for name, at in block.fields.items()]
    empty = [pl.col(name).null_count() for name in schema]
    totals = pl.len().alias(REPEATS), pl.sum_horizontal(empty if whole else empty[-1]).alias(_EMPTY)
    constants = {name: pl.lit(value, pl.String) for name, value in block.constants.items()}
    return rows.group_by(keys).agg(totals).collect(engine="streaming").with_columns(**constants)


def _count(text: bytes, mark: str, *, unquoted: bool = False) -> int:
    """How often a mark occurs, by taking it for the end of a line. That is ten times as fast as `bytes.count`."""
    quote = '"' if unquoted else None
    lines = pl.scan_csv(
        text, has_header=False, schema={"line": pl.String}, separator="\0", eol_char=mark, quote_char=quote
    )
    return int(lines.select(pl.len()).collect().item()) - (not text.endswith(mark.encode()))
