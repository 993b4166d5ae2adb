"""Which of the top rows of a text file or a sheet is its header."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from pipeline_eval.counts.values import fold
from pipeline_eval.errors import DataError

_WITHIN = 50  # Rows.
Rows = Iterable[Sequence[str]]


class Header(NamedTuple):
    matches: int  # How many of the wanted columns it names.
    filled: int
    position: int
    names: Sequence[str]


def find_header(rows: Rows, wanted: Sequence[str]) -> Header:
    """The first of the top rows to name the most wanted columns. With none named, the first of the fullest."""
    folded, top = set(map(fold, wanted)), []
    for position, row in enumerate(_first(rows, _WITHIN)):
        filled = sum(1 for name in row if name.strip())
        filled += filled > 1 and not row[0].strip()  # pandas gives its index no name.
        top.append(Header(len(folded & set(map(fold, row))), filled, position, row))
        if folded and top[-1].matches == len(folded):
            break
    best = max(top, key=lambda row: (row.matches, not row.matches and row.filled), default=Header(0, 0, 0, []))
    # A row above it that is as full and names a column is no title: it heads rows that must not be dropped.
    return next((row for row in top if row.matches and row.filled >= best.filled), best)


def refuse_data_above(header: Header, rows: Rows, wanted: Sequence[str], label: str) -> None:
    """A row is no title if two of the wanted columns are filled, and one has a value that recurs under the header."""
    if not header.position:
        return
    folded = set(map(fold, wanted))
    columns = [at for at, name in enumerate(header.names) if fold(name) in folded]
    top = [
        {(at, row[at].strip()) for at in columns if row[at].strip()} if len(row) == len(header.names) else set()
        for row in _first(rows, header.position + _WITHIN)
    ]
    beneath = set().union(*top[header.position + 1 :])
    if any(len(values) > 1 and values & beneath for values in top[: header.position]):
        raise DataError(
            f"{label} has data above its header, which is row {header.position + 1}. Move the header to the top."
        )


def ends_in_separator(header: Header, rows: Rows) -> bool:
    """Whether the row under the header has one field more, which is empty."""
    below = islice(_first(rows, header.position + 2), header.position + 1, None)
    return any(list(row[len(header.names) :]) == [""] for row in below)


def _first(rows: Rows, most: int) -> Iterator[Sequence[str]]:
    """Up to a broken one, which gets its message when the file is read."""
    with suppress(csv.Error):
        yield from islice(rows, most)
