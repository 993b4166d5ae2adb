"""Find the header among the top rows of a text file or a sheet."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from pipeline_eval.counts.values import NOT_AVAILABLE, column_key, is_number
from pipeline_eval.errors import DataError

_WITHIN = 50  # Rows.
SAMPLED = 1000  # Rows.
TextRows = Iterable[Sequence[str]]


class Header(NamedTuple):
    """A row that may name the columns of a text file or a sheet."""

    matches: int  # How many of the needed columns it names.
    filled: int  # How many of its fields are not empty.
    position: int
    names: Sequence[str]


def find_header(rows: TextRows, needed: Sequence[str]) -> Header:
    """The first of the top rows to name the most needed columns. With none named, the first of the fullest."""
    keys, top = set(map(column_key, needed)), []
    for position, row in enumerate(first_rows(rows, _WITHIN)):
        filled = sum(1 for name in row if name.strip())
        filled += filled > 1 and not row[0].strip()  # pandas gives its index no name.
        top.append(Header(len(keys & set(map(column_key, row))), filled, position, row))
        if keys and top[-1].matches == len(keys):
            break
    best = max(top, key=lambda row: (row.matches, not row.matches and row.filled), default=Header(0, 0, 0, []))
    # A row above it that is as full and names a column is no title: it heads rows that must not be dropped.
    return next((row for row in top if row.matches and row.filled >= best.filled), best)


def check_header(header: Header, rows: TextRows, needed: Sequence[str], label: str) -> None:
    """Refuse a header that would make rows of data go uncounted."""
    top = list(first_rows(rows, header.position + SAMPLED))
    keys = set(map(column_key, needed))
    if header.position and _has_data_above(header, top, keys):
        raise DataError(
            f"{label} has data above its header, which is row {header.position + 1}. Move the header to the top."
        )
    # In a file without a header, the first row would be lost, and with it every row that equals it.
    width, below = len(header.names), top[header.position + 1 :]
    distinct = {tuple(map(_bare, row[:width])) for row in set(map(tuple, below)) if len(row) >= width}
    if looks_like_data(tuple(map(_bare, header.names)), distinct, keys):
        raise DataError(
            f"{label} seems to have no header: its row {header.position + 1} looks like the rows under it."
            " Name its fields with `columns`, or start the file with names that are not among its values."
        )


def _has_data_above(header: Header, rows: TextRows, needed: set[str]) -> bool:
    """A row is no title if two of the needed columns are filled, and one has a value that recurs under the header."""
    columns = [at for at, name in enumerate(header.names) if column_key(name) in needed]
    top = [
        {(at, row[at].strip()) for at in columns if row[at].strip()} if len(row) == len(header.names) else set()
        for row in first_rows(rows, header.position + _WITHIN)
    ]
    beneath = set().union(*top[header.position + 1 :])
    return any(len(values) > 1 and values & beneath for values in top[: header.position])


def looks_like_data(names: tuple[str, ...], rows: set[tuple[str, ...]], needed: set[str]) -> bool:
    """Whether all the needed names look like values, or else the header repeats and all but one of its names do."""
    named = {at: name for at, name in enumerate(names) if column_key(name) in needed}
    if rows == {names}:
        return bool(named)
    # A header in another order gets a message of its own.
    reordered = {row for row in rows if set(row) >= {*named.values()} and any(row[at] != named[at] for at in named)}
    columns = [set(column) for column in zip(*rows - reordered - {names}, strict=True)]
    numeric = [at for at, column in enumerate(columns) if holds_numbers(column)]
    if any(is_word(names[at], at) for at in numeric):
        return False
    values = set().union(*columns) - {""}
    like_values = {at for at, name in enumerate(names) if name in values or (at in numeric and is_number(name.lower()))}
    if not named and needed:  # A message on the absent columns would list this row's values.
        return 2 * len(like_values) >= len(names)
    if len(named) > 1 and like_values.issuperset(named):
        return True
    return names in rows and not like_values.isdisjoint(named) and len(like_values) >= len(names) - 1


def _bare(text: str) -> str:
    """The header of a file that was appended keeps its byte order mark, and with it the quotes of its first name."""
    return text.strip(' "\ufeff')


def holds_numbers(column: set[str]) -> bool:
    filled = set(map(str.lower, column)) - {"", *NOT_AVAILABLE}
    return bool(filled) and all(map(is_number, filled))


def is_word(name: str, position: int) -> bool:
    """Whether a name cannot be a value of a column of numbers. pandas gives its index, the first column, no name."""
    return not is_number(name.lower()) and name.lower() not in NOT_AVAILABLE and (bool(name) or position == 0)


def with_row_names(header: Header, rows: TextRows) -> Header:
    """With an unnamed first column, if each row starts with a name of its own that the header lacks, as in R."""
    below = [row for row in islice(first_rows(rows, SAMPLED), header.position + 1, None) if row]
    named = {row[0] for row in below if len(row) == len(header.names) + 1}
    if not below or len(named) < len(below):
        return header
    if not any(row[-1] for row in below):
        raise DataError("Spaces separate the fields, and the first or last column is unclear. Save the file as CSV.")
    return header._replace(names=["", *header.names])


def ends_in_separator(header: Header, rows: TextRows) -> bool:
    """Whether the row under the header has one field more, which is empty."""
    below = islice(first_rows(rows, header.position + 2), header.position + 1, None)
    return any(list(row[len(header.names) :]) == [""] for row in below)


def first_rows(rows: TextRows, most: int) -> Iterator[Sequence[str]]:
    """Up to a broken one, which gets its message when the file is read."""
    with suppress(csv.Error):
        yield from islice(rows, most)
