"""The ways to slice rows. Each kind of slice parses and prints itself."""

import re
from typing import NamedTuple

from pipeline_eval.counts.values import column_key

_PERIOD = re.compile(r"(day|week|month)\s*\((.+)\)", re.DOTALL | re.IGNORECASE)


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


Slice = ByValue | ByPeriod
# The slices whose combinations are counted, as in `by region, day(scored_at)`. The empty grouping is all rows.
Grouping = tuple[Slice, ...]
# One combination of a grouping, such as ("EU", "2026-03-01"). None is a missing value.
SliceValues = tuple[str | None, ...]


def parse_slice(text: str) -> Slice:
    return ByPeriod.parse(text) or ByValue.parse(text)


def slice_key(part: Slice) -> Slice:
    """What two slices share if they differ only in how their column's name is spelled."""
    return part._replace(column=column_key(part.column))
