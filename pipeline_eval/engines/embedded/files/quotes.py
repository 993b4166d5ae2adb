"""Rows that an unclosed quote swallows.

Such a file is valid CSV if a later value ends in a quote, as `15"` does. The rows between then become one value.
"""

import re
from collections.abc import Iterator
from itertools import accumulate, takewhile
from pathlib import Path
from typing import NamedTuple

from pipeline_eval.engines.embedded.files.staging import MOST_ROW_BYTES
from pipeline_eval.errors import DataError

_BLOCK = 1 << 18
_NEITHER_QUOTE_NOR_LINE_END = bytes(byte for byte in range(256) if byte not in b'"\r\n')


class _Value(NamedTuple):
    """A quoted value that spans lines."""

    offset: int  # In the file.
    position: int  # In its row.
    lines: list[bytes]


def refuse_swallowed_rows(path: Path, label: str, separator: str, width: int) -> None:
    """Refuse a file whose values that span lines all read just as well as rows.

    One that does not shows that the file's writer quotes line breaks, and ends the search.
    """
    first = None
    for value in _values_that_span_lines(path, separator.encode()):
        if not _reads_as_rows(value, separator.encode(), width):
            return
        first = first or value
    if first:
        line = _line_at(path, first.offset)
        raise DataError(
            f"{label}, line {line:,}: a quote seems unclosed, since the value runs on to line"
            f" {line + len(first.lines) - 1:,} and its lines look like rows. Close or double the quote. If the value is"
            " meant so, export the file as Parquet or JSON."
        )


def _values_that_span_lines(path: Path, separator: bytes) -> Iterator[_Value]:
    before = re.escape(separator) + rb"\r\n"
    quoted = re.compile(rb'"(?:(?<![^%b]")|(?<=[%b] "))((?:[^"]++|"")*+)"' % (before, before))
    with path.open("rb") as stream:
        start = 0
        while block := stream.read(_BLOCK) + stream.readline(MOST_ROW_BYTES):
            end = len(block)
            if _has_unpaired_quote(block):
                text = block + stream.read(MOST_ROW_BYTES)
                for match in quoted.finditer(text):
                    if match.start() >= len(block):
                        break
                    end = max(end, match.end())
                    if len(lines := re.split(rb"\r*\n|\r", match[1])) > 1:
                        row_start = max(text.rfind(mark, 0, match.start()) for mark in b"\r\n") + 1
                        position = quoted.sub(b"", text[row_start : match.start()]).count(separator)
                        yield _Value(start + match.start(), position, lines)
            start = stream.seek(start + end)


def _has_unpaired_quote(block: bytes) -> bool:
    """Whether some line has an odd number of quotes."""
    if b'"' not in block:
        return False
    marks = block.translate(None, _NEITHER_QUOTE_NOR_LINE_END)
    return marks.count(b'"') != 2 * marks.count(b'""')


def _reads_as_rows(value: _Value, separator: bytes, width: int) -> bool:
    """Whether each line would be a whole row if the quotes were plain characters. Rows may end in a separator.

    Two lines fit by chance too often, so there the last quote must follow a digit or stand alone, as a ditto mark does.
    """
    first, *between, last = value.lines
    counts = {line.count(separator) for line in between if line.strip()}
    if not counts and not (last[-1:].isdigit() or last.endswith(separator)):
        return False
    return (
        counts in (set(), {width - 1}, {width})
        and value.position + first.count(separator) >= width - 1
        and last.count(separator) == value.position
    )


def _line_at(path: Path, offset: int) -> int:
    with path.open(encoding="latin-1", newline="") as text:
        return 1 + sum(1 for _ in takewhile(lambda end: end <= offset, accumulate(map(len, text))))
