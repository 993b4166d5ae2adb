"""CSV and its relatives, and any other rows of text.

DuckDB's strict reader reads a file where it lies, or its copy in UTF-8. One that this reader refuses is copied row by
row into a tidy one.
"""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from pipeline_eval.engines.embedded.files.group import FileGroup
from pipeline_eval.engines.embedded.files.header import (
    Header,
    TextRows,
    ends_in_separator,
    find_header,
    refuse_data_above,
    refuse_data_as_header,
)
from pipeline_eval.engines.embedded.files.locate import File
from pipeline_eval.engines.embedded.files.staging import BLOCK, MOST_ROW_BYTES, blocks, in_utf8, is_utf8, reading
from pipeline_eval.engines.embedded.files.tidy import write_tidy
from pipeline_eval.errors import DataError
from pipeline_eval.query.dialects import DUCKDB
from pipeline_eval.query.table import Column
from pipeline_eval.text import encoding_of

if TYPE_CHECKING:
    from _csv import Reader

_FIRST_LINE = re.compile(rb'(?:[^\r\n"]|"[^\r\n"]*")*+[\r\n]')
# DuckDB keeps quotes that follow anything but one plain space as part of the value. Past the first block, its error on
# such a value leads to a tidy copy.
_PADDED_QUOTE = re.compile(rb'[,;\t|\r\n](?: |\xc2?\xa0)(?:(?: |\xc2?\xa0)+|(?<! ))"')
_TABBED_QUOTE = re.compile(rb'\t *"')
_UNLESS_PADDED = (
    r"""IF(CONTAINS({0}, '"') AND REGEXP_MATCHES({0}, '^[\t\pZ]+"'),"""
    " ERROR('The CSV has spaces before a quote.'), {0})"
)


def open_delimited(
    files: Sequence[File], wanted: Sequence[str], encoding: str | None, scratch: Path, *, tidy: bool
) -> Iterator[tuple[FileGroup, File]]:
    by_first_line: dict[bytes | None, tuple[FileGroup, str]] = {}
    for file in files:
        head = next(blocks(file.path), b"")
        if b'"' in head or len(head) >= BLOCK:
            file = file._replace(quoted_text=file.path)
        padded = any(mark in head for mark in (b'  "', b'\xa0"', b'\xa0 "')) and _PADDED_QUOTE.search(head)
        tabbed = b"\t" in head and _TABBED_QUOTE.search(head)
        copied = tidy or padded or (len(files) > 1 and _may_end_in_quotes(file.path))
        first = _FIRST_LINE.match(head) if len(head) < BLOCK else None
        if first and not copied and first[0] in by_first_line:
            part, separator = by_first_line[first[0]]
            if not tabbed or separator == "\t":
                yield part, file
                continue
        if not is_utf8(encoding or encoding_of([head])):
            copy = in_utf8(file, encoding, scratch)
            untidy = tidy or (len(files) > 1 and _may_end_in_quotes(copy.path))
            yield from open_delimited([copy], wanted, "utf-8", scratch, tidy=untidy)
            continue
        text = head.decode(errors="replace").removeprefix("\ufeff")
        separator, header = _layout(file, text, wanted)
        lines = io.StringIO(text, newline="").readlines()
        parallel = not any(map(_breaks_a_value, lines[:-1]))
        copied = copied or (tabbed and separator != "\t") or (not parallel and _may_end_in_quotes(file.path))
        if copied or not _can_be_skipped(lines[: header.position + 1]):
            file = in_utf8(file, encoding, scratch)
            with reading(file, "utf-8") as stream:
                copy = write_tidy(file, _numbered(file, _rows(stream, separator)), header, scratch, separator)
            yield csv_part(header.names, separator), copy
            continue
        trailing = ends_in_separator(header, _rows(lines, separator))
        part = csv_part(header.names, separator, header.position, parallel=parallel, trailing=trailing)
        part = replace(part, checked=_UNLESS_PADDED)
        if first and not header.position:
            by_first_line[first[0]] = part, separator
        yield part, file


def _layout(file: File, text: str, wanted: Sequence[str]) -> tuple[str, Header]:
    """The separator that gives the best header, and that header."""

    def rows(separator: str) -> TextRows:
        return _rows(io.StringIO(text, newline=""), separator)

    headers = {mark: find_header(rows(mark), wanted) for mark in ",;\t|"}
    separator, header = max(headers.items(), key=lambda item: (item[1].matches, item[1].filled, -item[1].position))
    if not header.filled:
        raise DataError(f"{file.label} has no header. Its first line should name the columns.")
    if "\0" in "".join(header.names) or (not header.matches and "\0" in text):
        raise DataError(f"{file.label} is not text in a known encoding. Give its `format` or its `encoding`.")
    refuse_data_above(header, rows(separator), wanted, file.label)
    refuse_data_as_header(header, rows(separator), wanted, file.label)
    return separator, header


def _may_end_in_quotes(path: Path) -> bool:
    """Whether the last unpaired quote starts a field.

    When one thread reads a file, as it does each of many, DuckDB drops all rows from an unclosed quote on.
    """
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


def _can_be_skipped(lines: Sequence[str]) -> bool:
    """DuckDB loses rows after a title or a header whose lines end in different ways, or within quotes."""
    return len({line[len(line.rstrip("\r\n")) :] for line in lines}) == 1 and not any(map(_breaks_a_value, lines))


def _breaks_a_value(line: str) -> bool:
    return line.count('"') % 2 == 1


def _rows(lines: Iterable[str], separator: str) -> "Reader":
    csv.field_size_limit(max(csv.field_size_limit(), MOST_ROW_BYTES))
    # The csv module skips plain spaces before a quote, but no tabs or other spaces.
    space = rf"[^\S\r\n{separator}]"
    padded, quoted = re.compile(rf'(?! ){space} *"'), re.compile(rf'(?<![^{separator}]){space}*("(?:[^"]|"")*+)')
    lines = (quoted.sub(r"\1", line) if '"' in line and padded.search(line) else line for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


def _numbered(file: File, reader: "Reader") -> Iterator[tuple[int, Sequence[str]]]:
    line = 1
    try:
        for row in reader:
            yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        long = f", or the row has more than {MOST_ROW_BYTES:,} bytes" * ("field limit" in str(error))
        raise DataError(
            f"{file.label}, line {line:,}: a quote is misplaced, or the file is cut off{long}. Double each quote within"
            " a value, or export the file again."
        ) from None


def csv_part(
    names: Sequence[str], separator: str = ",", skip: int = 0, *, parallel: bool = False, trailing: bool = False
) -> FileGroup:
    """With `trailing`, each row has an empty field more than the header.

    In parallel, DuckDB has to guess where rows start, which line breaks within values can defeat.
    """
    fields = [f"pe_field_{at}" for at in range(len(names) + trailing)]
    types = ", ".join(f"{field}: 'TEXT'" for field in fields)
    check = f" WHERE IF({fields[-1]} = '', TRUE, ERROR('The CSV has a field too many.'))" if trailing else ""
    # DuckDB lets a field too many through if it is NULL, so empty ones become NULL only afterwards. In a single column
    # nothing can shift, and an empty line must stay a row.
    null = "CHR(10)" if len(fields) > 1 else "''"
    reader = (
        f"(SELECT NULLIF(COLUMNS(*), '') FROM read_csv({{files}}, auto_detect = false, header = true, skip = {skip},"
        f""" strict_mode = true, nullstr = {null}, delim = {DUCKDB.literal(separator)}, quote = '"', escape = '"',"""
        f" parallel = {str(parallel).lower()}, compression = 'none', columns = {{{types}}}){check})"
    )
    columns = tuple(Column(name, "text", field) for name, field in zip(names, fields, strict=False))
    by_line = parallel and not trailing
    return FileGroup(
        reader, columns, textual=True, separator=separator, width=len(names), skip=skip if by_line else None
    )
