"""Find the quotes in a CSV file that DuckDB would misread without an error."""

import io
import re
from collections.abc import Iterator
from itertools import accumulate, takewhile
from pathlib import Path
from typing import NamedTuple

from pipeline_eval.engines.embedded.files.staging import BLOCK, MOST_ROW_BYTES
from pipeline_eval.errors import DataError

_SEARCHED_AT_ONCE = 1 << 18
_NEITHER_QUOTE_NOR_LINE_END = bytes(byte for byte in range(256) if byte not in b'"\r\n')
_PADDED_QUOTE = re.compile(rb'[,;\t|\r\n](?: |\xc2?\xa0)(?:(?: |\xc2?\xa0)+|(?<! ))"')
_TABBED_QUOTE = re.compile(rb'\t *"')


class _MultilineValue(NamedTuple):
    """A quoted value that spans lines."""

    offset: int  # In the file.
    position: int  # In its row.
    lines: list[bytes]


def has_padded_quote(text: bytes, separator: str) -> bool:
    """Whether a field's quote follows other spaces than a single plain one. DuckDB keeps such a quote in the value."""
    if any(mark in text for mark in (b'  "', b'\xa0"', b'\xa0 "')) and _PADDED_QUOTE.search(text):
        return True
    return separator != "\t" and b"\t" in text and _TABBED_QUOTE.search(text) is not None


def may_end_in_quotes(path: Path) -> bool:
    """Whether the last unpaired quote of a file starts a field."""
    with path.open("rb", buffering=0) as stream:
        end, rest = stream.seek(0, io.SEEK_END), b""
        while end:
            start = stream.seek(max(end - BLOCK, 0))
            block, end = stream.read(end - start) + rest, start
            # Quotes at the start of a block are judged with what comes before them.
            judged = block.lstrip(b'" ') if start else block
            rest = block[: len(block) - len(judged)]
            if b'"' in judged and (last := (unpaired := judged.replace(b'""', b"")).rfind(b'"')) >= 0:
                return unpaired[:last].rstrip(b" ")[-1:] in b",;\t|\r\n"
    return False


def refuse_swallowed_rows(path: Path, label: str, separator: str, width: int) -> None:
    """Refuse a file in which an unclosed quote makes one value of several rows.

    Such a file is valid CSV if a later value ends in a quote, as `15"` does. A value whose lines do not read as rows
    shows that the file's writer quotes line breaks, and ends the search.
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


def _values_that_span_lines(path: Path, separator: bytes) -> Iterator[_MultilineValue]:
    before = re.escape(separator) + rb"\r\n"
    quoted = re.compile(rb'"(?:(?<![^%b]")|(?<=[%b] "))((?:[^"]++|"")*+)"' % (before, before))
    with path.open("rb") as stream:
        start = 0
        while block := stream.read(_SEARCHED_AT_ONCE) + stream.readline(MOST_ROW_BYTES):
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
                        yield _MultilineValue(start + match.start(), position, lines)
            start = stream.seek(start + end)


def _has_unpaired_quote(block: bytes) -> bool:
    """Whether some line has an odd number of quotes."""
    if b'"' not in block:
        return False
    marks = block.translate(None, _NEITHER_QUOTE_NOR_LINE_END)
    return marks.count(b'"') != 2 * marks.count(b'""')


def _reads_as_rows(value: _MultilineValue, separator: bytes, width: int) -> bool:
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
