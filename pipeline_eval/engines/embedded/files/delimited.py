"""Open CSV files and their relatives for DuckDB's strict reader.

A file is read where it lies, or from its copy in UTF-8. One that the reader would misread, or has refused, is read from
a tidy copy.
"""

import io
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pipeline_eval.engines.embedded.files.group import FileGroup
from pipeline_eval.engines.embedded.files.header import (
    Header,
    TextRows,
    check_header,
    ends_in_separator,
    find_header,
    first_rows,
    with_row_names,
)
from pipeline_eval.engines.embedded.files.headerless import NO_HEADER, given_header, sample
from pipeline_eval.engines.embedded.files.locate import File
from pipeline_eval.engines.embedded.files.quotes import has_padded_quote
from pipeline_eval.engines.embedded.files.staging import BLOCK, first_block, in_utf8, is_utf8
from pipeline_eval.engines.embedded.files.tidy import split_rows, tidy_copy
from pipeline_eval.errors import DataError
from pipeline_eval.query.dialects import DUCKDB
from pipeline_eval.query.table import Column
from pipeline_eval.text import encoding_of

_SEPARATORS = ",;\t|"
_FIRST_LINE = re.compile(rb'(?:[^\r\n"]|"[^\r\n"]*")*+[\r\n]')
# Past a file's first block, this check finds a padded quote, and its error leads to a tidy copy.
_UNLESS_PADDED = (
    r"""IF(CONTAINS({0}, '"') AND REGEXP_MATCHES({0}, '^[\t\pZ]+"'),"""
    " ERROR('A value has spaces before its quote.'), {0})"
)


class _CsvLayout(NamedTuple):
    """What the first block of a CSV file shows of how it is written."""

    header: Header
    group: FileGroup  # How to read the file where it lies.
    one_line_rows: bool  # Whether no value holds a line break.
    readable_in_place: bool  # Whether DuckDB would find the first row, and the fields.


def open_delimited(
    files: Sequence[File], names: Sequence[str], scratch: Path, to_tidy: Collection[str]
) -> Iterator[tuple[FileGroup, File]]:
    """How to read each file, and the file or copy to read. Those whose labels are in `to_tidy` get tidy copies."""
    # Finding a layout takes longer than reading a small file, so those with one header share it.
    by_header_line: dict[bytes, _CsvLayout] = {}
    for given in files:
        file, head = given, first_block(given.path)
        first_line = _FIRST_LINE.match(head) if len(head) < BLOCK else None
        layout = by_header_line.get(first_line[0]) if first_line else None
        if layout is None:
            if not is_utf8(given.encoding or encoding_of([head])):
                file = in_utf8(given, scratch)
                head = first_block(file.path)
            layout = _find_layout(file, head, names)
            if (
                first_line
                and file is given
                and layout.header.position == 0
                and not file.columns
                and layout.group.separator != " "
            ):
                by_header_line[first_line[0]] = layout
        if b'"' in head or len(head) >= BLOCK:
            file = file._replace(quoted_text=file.path)
        if file.label in to_tidy or file.paired or _would_be_misread(head, layout):
            separator = layout.group.separator
            yield strict_reader(layout.header.names, separator), tidy_copy(file, layout.header, separator, scratch)
        else:
            yield layout.group, file._replace(in_one_thread=len(files) > 1 or not layout.one_line_rows)


def _would_be_misread(head: bytes, layout: _CsvLayout) -> bool:
    """Whether a file's first block shows that DuckDB might lose or change rows without an error."""
    return not layout.readable_in_place or has_padded_quote(head, layout.group.separator)


def _find_layout(file: File, head: bytes, names: Sequence[str]) -> _CsvLayout:
    """The layout under the separator that gives the best header."""
    text = head.decode(errors="replace").removeprefix("\ufeff")
    lines = io.StringIO(text, newline="").readlines()

    def rows(separator: str) -> TextRows:
        return split_rows(lines, separator)

    separator, header = _best_header(rows, names)
    if not (header.filled or file.columns):
        raise DataError(f"{file.label} has no header. Its first line should name the columns.")
    if "\0" in "".join(header.names) or (not header.matches and "\0" in text):
        raise DataError(f"{file.label} is not text in a known encoding. Give its `format` or its `encoding`.")
    if file.columns:
        separator = _separator_for(len(file.columns), rows)
        header = given_header(file, rows(separator), names)
    else:
        check_header(header, rows(separator), names, file.label)
    one_line_rows = not any(map(_breaks_a_value, lines[:-1]))
    trailing = ends_in_separator(header, rows(separator))
    group = strict_reader(header.names, separator, header.position, parallel=one_line_rows, trailing=trailing)
    # DuckDB would take each space of a run for a separator, and would skip empty lines at the top of a file.
    top = lines[: max(header.position, 0) + 1]
    readable = separator != " " and _can_be_skipped(top) and bool(top[-1].strip())
    return _CsvLayout(header, replace(group, checked=_UNLESS_PADDED), one_line_rows, readable)


def _best_header(rows: Callable[[str], TextRows], names: Sequence[str]) -> tuple[str, Header]:
    """A separator and its header. Names and titles have spaces too, so those separate only if nothing else does."""
    headers = {mark: find_header(rows(mark), names) for mark in _SEPARATORS}
    separator, header = max(headers.items(), key=lambda item: (item[1].matches, item[1].filled, -item[1].position))
    # Labels that `|` joins can make a row of data look like a fuller header than the one above it.
    above = [mark for mark, each in headers.items() if each.filled > 1 and each.position < header.position]
    if separator == "|" and not header.matches and above:
        return above[0], headers[above[0]]
    if not header.matches:
        spaced = find_header(rows(" "), names)
        spaced = spaced if spaced.matches else find_header(first_rows(rows(" "), 1), names)
        if (
            spaced.filled > 1
            and (spaced.matches >= min(2, len(names)) if names else header.filled <= 1)
            and not {*_SEPARATORS} & {*"".join(spaced.names)}
        ):
            return " ", with_row_names(spaced, rows(" "))
    return separator, header


def _separator_for(width: int, rows: Callable[[str], TextRows]) -> str:
    """Of those that split the first row, the one that gives the most rows this width. A comma may be a decimal mark."""
    marks = "\t;,|" if width > 1 else "\t;,"  # In a single column, `|` joins labels.
    samples = {mark: top for mark in marks if (top := sample(rows(mark))) and len(top[0]) > 1}
    fits = {mark: sum(len(row) == width for row in top) for mark, top in samples.items()}
    return max(fits, key=fits.__getitem__, default=" " if width > 1 else ",")


def _can_be_skipped(lines: Sequence[str]) -> bool:
    """DuckDB loses rows after a title or a header whose lines end in different ways, or within quotes."""
    return len({line[len(line.rstrip("\r\n")) :] for line in lines}) == 1 and not any(map(_breaks_a_value, lines))


def _breaks_a_value(line: str) -> bool:
    return line.count('"') % 2 == 1


def strict_reader(
    names: Sequence[str], separator: str = ",", skip: int = 0, *, parallel: bool = False, trailing: bool = False
) -> FileGroup:
    """DuckDB's reader for text with this header. It guesses nothing, and refuses a row of another width.

    `skip` is the header's position. With `trailing`, each row has an empty field more than the header. In `parallel`,
    DuckDB has to guess where rows start, which line breaks within values can defeat.
    """
    fields = [f"pe_field_{at}" for at in range(len(names) + trailing)]
    types = ", ".join(f"{field}: 'TEXT'" for field in fields)
    check = f" WHERE IF({fields[-1]} = '', TRUE, ERROR('A row has a field too many.'))" if trailing else ""
    # DuckDB lets a field too many through if it is NULL, so empty ones become NULL only afterwards. In a single column
    # nothing can shift, and an empty line must stay a row.
    null = "CHR(10)" if len(fields) > 1 else "''"
    top = "header = false, skip = 0" if skip == NO_HEADER else f"header = true, skip = {skip}"
    reader = (
        f"(SELECT NULLIF(COLUMNS(*), '') FROM read_csv({{files}}, auto_detect = false, {top},"
        f""" strict_mode = true, nullstr = {null}, delim = {DUCKDB.literal(separator)}, quote = '"', escape = '"',"""
        f" parallel = {str(parallel).lower()}, compression = 'none', columns = {{{types}}}){check})"
    )
    columns = tuple(Column(name, "text", field) for name, field in zip(names, fields, strict=False))
    by_line = parallel and not trailing and skip != NO_HEADER
    return FileGroup(
        reader, columns, textual=True, separator=separator, width=len(names), skip=skip if by_line else None
    )
