"""Repair rows of text: copy them so that each has the header's width, or say which one is broken."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, repeat
from pathlib import Path
from typing import TYPE_CHECKING

from pipeline_eval.engines.embedded.files.header import Header
from pipeline_eval.engines.embedded.files.locate import File
from pipeline_eval.engines.embedded.files.staging import MOST_ROW_BYTES, in_utf8, new_copy, open_text
from pipeline_eval.errors import DataError

if TYPE_CHECKING:
    from _csv import Reader

_CURE = "Quote values that hold the separator, or export the file again if it is cut off."


def tidy_copy(file: File, header: Header, separator: str, scratch: Path) -> File:
    """A copy of a CSV file that DuckDB's strict reader reads soundly."""
    file = in_utf8(file, scratch)
    with open_text(file, "utf-8") as text:
        return write_tidy(file, with_line_numbers(file, split_rows(text, separator)), header, scratch, separator)


def split_rows(lines: Iterable[str], separator: str) -> "Reader":
    """The fields of each row in some lines of CSV."""
    csv.field_size_limit(max(csv.field_size_limit(), MOST_ROW_BYTES))
    # The csv module skips plain spaces before a quote, but no tabs or other spaces.
    space = rf"[^\S\r\n{separator}]"
    padded, quoted = re.compile(rf'(?! ){space} *"'), re.compile(rf'(?<![^{separator}]){space}*("(?:[^"]|"")*+)')
    lines = (quoted.sub(r"\1", line) if '"' in line and padded.search(line) else line for line in lines)
    if separator == " ":  # R writes a backslash before a quote within a value.
        lines = (line.replace('\\"', '""') for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


def with_line_numbers(file: File, reader: "Reader") -> Iterator[tuple[int, Sequence[str]]]:
    """Each row with the line that it starts on."""
    line = 1
    try:
        for row in reader:
            yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        long = f", or the row has more than {MOST_ROW_BYTES:,} bytes" if "field limit" in str(error) else ""
        raise DataError(
            f"{file.label}, line {line:,}: a quote is misplaced, or the file is cut off{long}. Double each quote within"
            " a value, or export the file again."
        ) from None


def write_tidy(
    file: File, rows: Iterable[tuple[int, Sequence[str]]], header: Header, scratch: Path, separator: str = ","
) -> File:
    """Copy the rows under the header, without empty ones unless the file is paired by position.

    Rows may end in more or fewer separators than the header, but only all alike. In a single row, an empty field too
    many may come from a separator within a value, which shifts the fields after it.
    """
    copy, width = new_copy(file, scratch), len(header.names)
    named = max(at + 1 for at, name in enumerate(header.names) if name.strip())
    first_line = usual = 0
    with copy.path.open("w", encoding="utf-8", newline="") as target:
        writer = csv.writer(target, delimiter=separator, quoting=csv.QUOTE_ALL, lineterminator="\n")
        writer.writerow(range(width))
        for line, row in islice(rows, header.position + 1, None):
            if not "".join(row).strip(" \t\x1a"):
                if file.paired:
                    writer.writerow([""] * width)
                continue
            if len(row) != width and (len(row) < named or "".join(row[width:]).strip()):
                raise _uneven(
                    file, line, row, f"`columns` names {width}" if file.columns else f"the header has {width}"
                )
            if len(row) != usual and not (len(row) == width > 1 and row[1:] == header.names[1:]):
                if usual:
                    raise _uneven(file, line, row, f"line {first_line:,} has {usual}")
                first_line, usual = line, len(row)
            writer.writerow(row if len(row) == width else islice(chain(row, repeat("")), width))
    return copy


def _uneven(file: File, line: int, row: Sequence[str], other: str) -> DataError:
    fields = f"{len(row)} fields" if len(row) > 1 else "1 field"
    return DataError(f"{file.label}, line {line:,}: the row has {fields}, but {other}. {_CURE}")
