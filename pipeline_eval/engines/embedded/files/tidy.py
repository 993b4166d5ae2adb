"""A tidy copy of rows of text, in which each has the header's width. This is where a broken row gets its message."""

import csv
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path

from pipeline_eval.engines.embedded.files.header import Header
from pipeline_eval.engines.embedded.files.locate import File
from pipeline_eval.engines.embedded.files.staging import new_copy
from pipeline_eval.errors import DataError

_CURE = "Quote values that hold the separator, or export the file again if it is cut off."


def write_tidy(
    file: File, rows: Iterable[tuple[int, Sequence[str]]], header: Header, scratch: Path, separator: str = ","
) -> File:
    """Copy the rows under the header, without empty ones.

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
                continue
            if len(row) != width and (len(row) < named or "".join(row[width:]).strip()):
                raise _uneven(file, line, row, f"the header has {width}")
            if len(row) != usual and not (len(row) == width > 1 and row[1:] == header.names[1:]):
                if usual:
                    raise _uneven(file, line, row, f"line {first_line:,} has {usual}")
                first_line, usual = line, len(row)
            writer.writerow(row if len(row) == width else [*row, *[""] * width][:width])
    return copy


def _uneven(file: File, line: int, row: Sequence[str], other: str) -> DataError:
    fields = f"{len(row)} field{'s' * (len(row) > 1)}"
    return DataError(f"{file.label}, line {line:,}: the row has {fields}, but {other}. {_CURE}")
