"""Describe a table as an engine presents it: the SQL to select from, and its columns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from pipeline_eval.counts.values import column_key
from pipeline_eval.errors import DataError, MissingColumn, nearest
from pipeline_eval.query.paths import Step, readings

# `naive` is a time without a zone and `instant` one with. `unknown` is for engines that do not say.
ColumnKind = Literal[
    "text", "bool", "bits", "number", "float", "float32", "date", "naive", "instant", "nested", "other", "unknown"
]

REPEATS = "pe_repeats"

_KINDS: list[tuple[str, ColumnKind]] = [
    (r"(array|list|struct|map|row|tuple|object|union)\b|.*\]$", "nested"),
    (r"bool", "bool"),
    (r"(float|real|float4|float32)$", "float32"),
    (r"double|float", "float"),
    (r"u?(tiny|small|medium|big|huge)?int(eger|[0-9]*)\b|(big)?(decimal|numeric|number)", "number"),
    (r"timestamp.*(with time zone|(?<!n)tz$)", "instant"),
    (r"timestamp|datetime", "naive"),
    (r"date", "date"),
    (r".*(char|text|string)|enum", "text"),
]


def kind_of(type_name: str) -> ColumnKind:
    """The kind of a standard SQL type. Engines that name types in their own way translate first."""
    return next((kind for pattern, kind in _KINDS if re.match(pattern, type_name.lower())), "other")


class Column(NamedTuple):
    """A column of a table. Its kind is as much of its type as counting needs to know."""

    name: str  # As the data spells it.
    kind: ColumnKind
    stored_as: str | None = None  # The name to select, if it is another.
    in_json: bool = False  # Whether it is a plain value within JSON, which comes as text even if it is a number.

    @property
    def stored_name(self) -> str:
        return self.stored_as or self.name


@dataclass(frozen=True, repr=False)
class Table:
    """A source that an engine has opened, with what is known of how its rows were written."""

    sql: str  # What follows FROM.
    columns: Sequence[Column]
    label: str  # How messages name it.
    textual: bool = False  # Some of its numbers and times may be held as text.
    delimited: bool = False  # Read only from CSV and sheets, so it may hold empty rows and repeated headers.
    decimal_comma: bool = False  # Its separator is the semicolon.
    several_separators: bool = False  # Only some of its parts have the semicolon.
    partitions: tuple[str, ...] = ()  # Columns that come from folder names.
    needed: tuple[str, ...] = ()  # The names of the columns that a CSV file or a sheet was opened for.
    unread: tuple[str, ...] = ()  # The names of the columns that were left out when a frame was opened.
    by_column: bool = False  # Whether it is stored by column, so that reading a few of them costs little.
    rows: int | None = None  # Where that is known without a query.
    preaggregated: bool = False  # Whether each row stands for as many as its column REPEATS says.

    def find(self, name: str) -> Column | None:
        return find_column(name, self.columns, self.label)

    def require(self, name: str) -> Column:
        return require_column(name, self.columns, self.label)

    def about(self, column: str, message: str) -> str:
        """A message that goes on from the name of one of its columns."""
        return f"{self.label}: the column {column!r} {message}"


def find_column(name: str, columns: Sequence[Column], label: str) -> Column | None:
    """The column of this name, whatever its letter case and the spaces around it. An exact spelling wins."""
    key = column_key(name)
    alike = [column for column in columns if column_key(column.name) == key]
    found = [column for column in alike if column.name.strip() == name.strip()] or alike
    if len(found) > 1:
        raise DataError(f"{label} has {len(found)} columns named {name!r}. Rename or remove all but one.")
    return found[0] if found else None


def require_column(name: str, columns: Sequence[Column], label: str) -> Column:
    if column := find_column(name, columns, label):
        return column
    others = [column.name for column in columns if column.name.strip()]
    raise MissingColumn(f"{label} has no column {name!r}. {nearest(name, others)}", name)


def find_path(name: str, columns: Sequence[Column], label: str) -> tuple[Column, list[Step]] | None:
    """The column that a name starts with, and the steps that lead into it. A column of the whole name wins."""
    found = ((find_column(start, columns, label), steps) for start, steps in [(name, []), *readings(name)])
    return next(((column, steps) for column, steps in found if column), None)


def require_path(name: str, columns: Sequence[Column], label: str) -> tuple[Column, list[Step]]:
    return find_path(name, columns, label) or (require_column(name, columns, label), [])


def match_pattern(pattern: str, name: str) -> re.Match[str] | None:
    """Match a column's name against a pattern such as p_*. The one group is what the * stands for."""
    before, _, after = map(re.escape, pattern.strip().partition("*"))
    return re.fullmatch(f"{before}(.+){after}", name.strip(), re.IGNORECASE | re.DOTALL)


def mentions(sql: str, name: str) -> bool:
    """Whether the user's SQL may refer to this column by name."""
    key = column_key(name)
    return bool(key and re.search(rf"(?<!\w){re.escape(key)}(?!\w)", _outside_strings(sql)))


def picks_columns(sql: str) -> bool:
    """Whether the user's SQL has DuckDB's COLUMNS(…), which may mean any column that a table has."""
    return re.search(r"\bcolumns\s*\(", _outside_strings(sql)) is not None


def computes(sql: str) -> bool:
    """Whether the user's SQL may divide, raise to a power or call a function."""
    return re.search(r"[/%^(]|\*\*", re.sub('"[^"]*"', "", _outside_strings(sql))) is not None


def _outside_strings(sql: str) -> str:
    return column_key(re.sub(r"""("(?:[^"]|"")*")|'(?:[^']|'')*'|--.*|/\*(?s:.*?)\*/""", r"\1", sql).replace('""', '"'))
