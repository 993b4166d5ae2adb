"""The ways to slice rows. Each kind of slice parses and prints itself."""

import math
import re
from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple
from unicodedata import normalize

from pipeline_eval.counts.values import canonical_text, column_key, is_number, loose_label_key, sort_key
from pipeline_eval.errors import GateError

_PERIOD = re.compile(r"(day|week|month)\s*\((.+)\)", re.DOTALL | re.IGNORECASE)
_BINS_START = re.compile(r"bins\s*\(", re.IGNORECASE)
_BINS = re.compile(r"""bins\s*\(\s*("(?:[^"]|"")+"|'(?:[^']|'')+'|[^,]+),(.*)\)""", re.DOTALL | re.IGNORECASE)
_MOST_EDGES = 100
_ACCENTS = re.compile("[\u0300-\u036f]")
_LEADING_ZEROS = re.compile(r"(?<![0-9])(?<![0-9][.,])0+(?=[0-9])")
_SEPARATORS = re.compile(r"(?<=[^\W_])[\s_.,:/'\u2019\u2010-\u2015-]+(?=[^\W_])")


class ByValue(NamedTuple):
    """A slice for each value of a column, such as `region`."""

    column: str

    @classmethod
    def parse(cls, text: str) -> "ByValue":
        column = text.strip()
        if len(column) > 2 and (quote := column[0]) in "\"'" and column[-1] == quote:
            return cls(column[1:-1].replace(quote * 2, quote))
        return cls(column)

    def __str__(self) -> str:
        return self.column


class ByPeriod(NamedTuple):
    """A slice for each day, week or month of a column of times, such as `day(scored_at)`."""

    column: str
    period: str

    @classmethod
    def parse(cls, text: str) -> "ByPeriod | None":
        found = _PERIOD.fullmatch(text.strip())
        return cls(ByValue.parse(found[2]).column, found[1].lower()) if found else None

    def __str__(self) -> str:
        return f"{self.period}({self.column})"


class ByBins(NamedTuple):
    """A slice for each range of a column of numbers, such as `bins(amount, 30, 100)`. An edge starts its range."""

    column: str
    edges: tuple[float, ...]

    @classmethod
    def parse(cls, text: str) -> "ByBins | None":
        if not _BINS_START.match(text := text.strip()):
            return None
        found = _BINS.fullmatch(text)
        numbers = [number.strip() for number in found[2].split(",")] if found else []
        if not found or not all(is_number(number) and not number.isalpha() for number in numbers):
            raise GateError(
                f"The slice {text[:80]!r} needs a column and then numbers, as in bins(amount, 30, 100). Within a"
                " [list], put it in quotes."
            )
        edges = tuple(map(float, numbers))
        if len(edges) > _MOST_EDGES or not all(low < high for low, high in pairwise([-math.inf, *edges, math.inf])):
            raise GateError(
                f"The slice {text[:80]!r} takes up to {_MOST_EDGES} numbers, each larger than the one before it. Write"
                " them without thousands marks."
            )
        return cls(ByValue.parse(found[1]).column, edges)

    @property
    def names(self) -> list[str]:
        """Of its ranges, from the lowest to the highest."""
        edges = list(map(canonical_text, self.edges))
        return [f"under {edges[0]}", *(f"{low} to {high}" for low, high in pairwise(edges)), f"{edges[-1]} and over"]

    def __str__(self) -> str:
        return f"bins({quoted_column(self.column)}, {', '.join(str(canonical_text(edge)) for edge in self.edges)})"


Slice = ByValue | ByPeriod | ByBins
# The slices whose combinations are counted, as in `by region, day(scored_at)`. The empty grouping is all rows.
Grouping = tuple[Slice, ...]
# One combination of a grouping, such as ("EU", "2026-03-01"). None is a missing value.
SliceValues = tuple[str | None, ...]


def parse_slice(text: str) -> Slice:
    return ByBins.parse(text) or ByPeriod.parse(text) or ByValue.parse(text)


def slice_from(fields: dict[str, Any]) -> Slice:
    """The slice that has these fields, as a stored result gives them."""
    if edges := fields.get("edges"):
        return ByBins(fields["column"], tuple(map(float, edges)))
    return ByPeriod(**fields) if fields.get("period") else ByValue(fields["column"])


def quoted_column(name: str) -> str:
    """A column's name as a slice writes it: in quotes, if it could be read as something else."""
    return '"' + name.replace('"', '""') + '"' if re.search(r"""[,()"']""", name) else name


def value_order(part: Slice) -> Callable[[str | None], Any]:
    """The sort key for the values of a slice. The missing value is last."""
    if not isinstance(part, ByBins):
        return sort_key
    positions: dict[str | None, int] = {name: at for at, name in enumerate(part.names)}
    return lambda value: positions.get(value, len(positions))


def slice_key(part: Slice) -> Slice:
    """What two slices share if they differ only in how their column's name is spelled."""
    return part._replace(column=column_key(part.column))


def loose_value_key(value: str) -> str:
    """What values share that differ only in letter case, width, accents, leading zeros or the marks between words.

    A sign at either end, as in -1 or A-, and the break between two numbers, as in 1.5, are part of a value.
    """
    text = loose_label_key(value)
    if not text.isascii():
        text = _ACCENTS.sub("", normalize("NFD", text))
    return _SEPARATORS.sub(_between_numbers, _LEADING_ZEROS.sub("", text))


def _between_numbers(marks: re.Match[str]) -> str:
    return " " if marks.string[marks.start() - 1].isdigit() and marks.string[marks.end()].isdigit() else ""
