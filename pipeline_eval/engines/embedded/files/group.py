"""Files that can be read together, and their union by column name."""

import glob
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from urllib.parse import unquote

import duckdb

from pipeline_eval.counts.values import column_key
from pipeline_eval.engines.base import ColumnRequest
from pipeline_eval.engines.embedded.files.locate import File
from pipeline_eval.engines.embedded.files.non_rows import is_row
from pipeline_eval.engines.embedded.files.staging import corrupt
from pipeline_eval.errors import DataError
from pipeline_eval.query.dialects import DUCKDB
from pipeline_eval.query.table import Column, Table, mentions, require_column
from pipeline_eval.text import GARBLED


@dataclass(frozen=True)
class FileGroup:
    """How to read some files. Those with equal parts are read in one call."""

    reader: str  # A table function, in which {files} stands for the paths.
    columns: tuple[Column, ...]  # Each with the name that the reader gives it.
    textual: bool = False
    partitions: tuple[str, ...] = ()
    checked: str = "{0}"  # How to select a needed column.
    separator: str = ""  # Of delimited text, as which sheets are read too.
    width: int = 0  # The number of fields in a row of delimited text.
    hive: bool = False  # Whether the reader itself adds the partitions' columns.
    skip: int | None = None  # The lines above the header, if no value is known to hold a line break.

    def partitioned(self, folders: Sequence[str]) -> "FileGroup":
        """With a column for each `column=value` folder, unless the files have that column themselves."""
        values = folder_values(folders)
        own = {column_key(column.name) for column in self.columns}
        keys = tuple(key for key in values if column_key(key) not in own)
        part = replace(self, columns=(*self.columns, *(Column(key, "text", key) for key in keys)), partitions=keys)
        if not keys or (len(keys) == len(values) and "{files}" in self.reader):
            return replace(part, hive=bool(keys))
        # The reader knows no folders, or would put some folders' values in the place of the files' own columns.
        added = ", ".join(f"{_text(values[key])} AS {DUCKDB.identifier(key)}" for key in keys)
        return replace(part, reader=f"(FROM {self.reader} SELECT *, {added})")

    def refusing_garbled(self) -> "FileGroup":
        """With an error for a needed value that is UTF-8, in text that was read as Windows-1252."""
        message = (
            " is UTF-8 read as Windows-1252, as when files in both encodings are joined. Give each part as a file of"
            " its own. If the value is meant so, set `encoding` to cp1252."
        )
        pattern = DUCKDB.literal(GARBLED).replace("{", "{{").replace("}", "}}")
        garbled = f"STRLEN({{0}}) > LENGTH({{0}}) AND REGEXP_MATCHES({{0}}, {pattern})"
        error = f"ERROR('The value ' || TO_JSON(LEFT({{0}}, 60)) || {DUCKDB.literal(message)})"
        return replace(self, checked=f"IF({garbled}, {error}, {self.checked})")

    def positions(self, columns: Sequence[Column], label: str) -> list[int]:
        """Where it has some needed columns of the union."""
        return [self.columns.index(require_column(column.name, self.columns, label)) for column in columns]

    def sql(self, files: Sequence[File]) -> str:
        hive = "hive_partitioning = true, hive_types_autocast = false" if self.hive else "hive_partitioning = false"
        before, found, after = self.reader.partition("{files}")
        return f"{before}{path_list(files)}, {hive}{after}" if found else before


def folder_values(folders: Sequence[str]) -> dict[str, str | None]:
    """The values of `column=value` folders, as DuckDB reads them."""
    pairs = (folder.split("=", 1) for folder in folders)
    return {key: None if text == "__HIVE_DEFAULT_PARTITION__" else unquote(text) for key, text in pairs}


def _text(value: str | None) -> str:
    return "NULL::TEXT" if value is None else DUCKDB.literal(value)


def path_list(files: Sequence[File]) -> str:
    return f"[{', '.join(DUCKDB.literal(glob.escape(str(file.path))) for file in files)}]"


@contextmanager
def blamed(files: Sequence[File]) -> Iterator[None]:
    """Name the file that DuckDB could not read as the user knows it, not by the path of its copy."""
    try:
        yield
    except (duckdb.InvalidInputException, duckdb.IOException) as error:
        named = [file for file in files if len(files) == 1 or str(file.path) in str(error)]
        if not named or "Permission denied" in str(error):
            raise
        file = max(named, key=lambda file: len(str(file.path)))
        cause = re.sub(rf"""^[\w ]+Error: | ?(in |of )?(file )?['"]{re.escape(str(file.path))}['"]""", "", str(error))
        # DuckDB's line numbers in JSON are one too high.
        cause = re.sub(r"at byte \d+ in (line|record/value) (\d+)", lambda m: f"near {m[1]} {int(m[2]) - 1:,}", cause)
        raise corrupt(file, cause.partition("\n")[0].strip(" .")) from error


def union(parts: dict[FileGroup, list[File]], wanted: ColumnRequest, *, only_rows: bool) -> tuple[str, list[Column]]:
    """A query for the rows of all parts, and its columns. A column whose kind differs between parts becomes text.

    With `only_rows`, it leaves out the empty rows and repeated headers of the parts that can have them.
    """
    everywhere = [column for part in parts for column in part.columns]
    present = {column_key(column.name) for column in everywhere}
    filtered = [name for name in present if name and mentions(wanted.where or "", name)]
    needed = [*wanted.required, *(name for name in wanted.optional if column_key(name) in present)]
    needed += [name for name in filtered if name not in map(column_key, needed)]
    placed = [_places(part, files[0], needed) for part, files in parts.items()]

    merged: dict[tuple[str, int], Column] = {}
    for place in dict.fromkeys(place for columns in placed for place in columns):
        found = [columns[place] for columns in placed if place in columns]
        kind = found[0].kind if len({column.kind for column in found}) == 1 else "text"
        name = found[0].name.strip()
        if place[0] in filtered and kind != "nested" and any(column.kind == "nested" for column in found):
            raise DataError(
                f"The column {name!r} holds lists or records in some of the files, and plain values in others. Save"
                " all the files alike."
            )
        merged[place] = Column(name, kind, name if name and not place[1] else f"pe_column_{len(merged)}")
    selects, folded = [], set(map(column_key, needed))
    for (part, files), own in zip(parts.items(), placed, strict=True):
        values = (
            _select(own.get(place), column, part.checked if place[0] in folded else "{}")
            for place, column in merged.items()
        )
        rows = part.sql(files)
        if only_rows and part.separator:
            table = Table(rows, part.columns, files[0].label, partitions=part.partitions, needed=tuple(wanted.names))
            rows += f" WHERE {is_row(table)}"
        selects.append(f"SELECT {', '.join(values)} FROM {rows}")
    return "\nUNION ALL\n".join(selects), list(merged.values())


def _places(part: FileGroup, file: File, needed: Sequence[str]) -> dict[tuple[str, int], Column]:
    """A part's columns by their folded name and, where that repeats, their turn. The needed ones go first."""
    first = [require_column(name, part.columns, file.label) for name in needed]
    turns: Counter[str] = Counter()
    places = {}
    for column in dict.fromkeys([*first, *part.columns]):
        name = column_key(column.name)
        places[name, turns[name]] = column
        turns[name] += 1
    return places


def _select(own: Column | None, merged: Column, form: str) -> str:
    value = "NULL" if own is None else form.format(DUCKDB.identifier(own.stored_as or own.name))
    cast = "::TEXT" if own and own.kind != merged.kind else ""
    return f"{value}{cast} AS {DUCKDB.identifier(str(merged.stored_as))}"
