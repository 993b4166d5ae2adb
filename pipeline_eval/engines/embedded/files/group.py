"""Describe how DuckDB reads a group of files that are alike."""

import glob
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import duckdb

from pipeline_eval.counts.values import column_key
from pipeline_eval.engines.embedded.files.locate import File
from pipeline_eval.engines.embedded.files.partitions import folder_values
from pipeline_eval.engines.embedded.files.staging import corrupt
from pipeline_eval.query.dialects import DUCKDB
from pipeline_eval.query.table import Column, require_column
from pipeline_eval.text import GARBLED


@dataclass(frozen=True)
class FileGroup:
    """A reader and its columns. Files that have equal groups are read in one call."""

    reader: str  # A table function, in which {files} stands for the paths.
    columns: tuple[Column, ...]  # Each with the name that the reader gives it.
    textual: bool = False  # Whether numbers and times are held as text.
    partitions: tuple[str, ...] = ()  # The columns that come from folder names.
    checked: str = "{0}"  # How to select a needed column.
    separator: str = ""  # Of delimited text, as which sheets are read too.
    width: int = 0  # The number of fields in a row of delimited text.
    hive: bool = False  # Whether the reader itself adds the partitions' columns.
    skip: int | None = None  # The lines above the header, if no value is known to hold a line break.

    def partitioned(self, folders: Sequence[str]) -> "FileGroup":
        """With a column for each `column=value` folder, unless the files have that column themselves."""
        values = folder_values(folders)
        stored = {column_key(column.name) for column in self.columns}
        keys = tuple(key for key in values if column_key(key) not in stored)
        group = replace(self, columns=(*self.columns, *(Column(key, "text", key) for key in keys)), partitions=keys)
        if not keys or (len(keys) == len(values) and "{files}" in self.reader):
            return replace(group, hive=bool(keys))
        # The reader knows no folders, or would put some folders' values in the place of the files' own columns.
        added = ", ".join(f"{_text(values[key])} AS {DUCKDB.identifier(key)}" for key in keys)
        return replace(group, reader=f"(FROM {self.reader} SELECT *, {added})")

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


GroupedFiles = dict[FileGroup, list[File]]


def _text(value: str | None) -> str:
    return "NULL::TEXT" if value is None else DUCKDB.literal(value)


def path_list(files: Sequence[File]) -> str:
    return f"[{', '.join(DUCKDB.literal(glob.escape(str(file.path))) for file in files)}]"


@contextmanager
def attribute_to_file(files: Sequence[File]) -> Iterator[None]:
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
