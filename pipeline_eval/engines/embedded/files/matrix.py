"""Read a saved confusion matrix as one row for each of its cells."""

import csv
import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from pipeline_eval.counts.values import is_number
from pipeline_eval.engines.embedded.files.delimited import strict_reader
from pipeline_eval.engines.embedded.files.group import FileGroup
from pipeline_eval.engines.embedded.files.header import TextRows
from pipeline_eval.engines.embedded.files.locate import File
from pipeline_eval.engines.embedded.files.staging import in_utf8, new_copy, open_text
from pipeline_eval.engines.embedded.files.tidy import split_rows, with_line_numbers
from pipeline_eval.errors import DataError
from pipeline_eval.query.request import MATRIX_COLUMNS

# 1.000 is left out, since it may be one or a thousand.
_COUNT = re.compile(r"(?!\d{1,3}\.\d{3}$)\d{1,16}(\.\d*)?([eE]\+?\d{1,2})?", re.ASCII)
_TOTAL = re.compile(r"All|(?i:__all__|sum|(grand |row |column )?totals?)")
_PREDICTED = re.compile(r"(?<![a-z])(y?pred|y?hat\b|guess)", re.IGNORECASE)
_ACTUAL = re.compile(r"(?<![a-z])(actual|true|truth|reference|gold|observed)", re.IGNORECASE)


class _Line(NamedTuple):
    """A row or a column of a matrix."""

    name: str
    counts: Sequence[int]


def open_matrix(file: File, sheet: str | None, scratch: Path) -> tuple[FileGroup, File]:
    """A copy of the matrix with the columns MATRIX_COLUMNS."""
    predicted, rows = _labelled(file, _read(file, sheet, scratch))
    has_totals = any(_TOTAL.fullmatch(row.name) for row in rows)
    rows = _without_totals(file, rows, "row")
    columns = _without_totals(file, _transposed(rows, predicted), "column")
    rows = _transposed(columns, [row.name for row in rows])
    _refuse_other_totals(file, rows, columns)
    if any({sum(line.counts) for line in lines} - {0} == {1} for lines in (rows, columns)):
        raise DataError(f"{file.label} seems to hold shares, since each class adds up to 1. Save the counts.")
    if any({sum(line.counts) for line in lines} - {0} == {100} for lines in (rows, columns)) and not has_totals:
        raise DataError(
            f"{file.label} may hold percentages, since each class adds up to 100. Save the counts. If these are counts,"
            " add a row named Total."
        )
    copy = new_copy(file, scratch)
    with copy.path.open("w", encoding="utf-8", newline="") as target:
        writer = csv.writer(target, quoting=csv.QUOTE_ALL, lineterminator="\n")
        writer.writerow(MATRIX_COLUMNS)
        for row in rows:
            writer.writerows((row.name, column.name, n) for column, n in zip(columns, row.counts, strict=True) if n)
    return strict_reader(MATRIX_COLUMNS), copy


def _read(file: File, sheet: str | None, scratch: Path) -> list[list[str]]:
    """The rows that are not empty."""
    rows: TextRows
    if file.format == "xlsx":
        from pipeline_eval.engines.embedded.files.workbook import only_sheet

        rows = only_sheet(file, sheet)
    elif file.format == "csv":
        with open_text(in_utf8(file, scratch), "utf-8") as text:
            lines = [line for line in text if line.strip()]
        separator = next((mark for mark in "\t;,|" if lines and mark in re.sub('"[^"]*"', "", lines[-1])), " ")
        rows = (row for _, row in with_line_numbers(file, split_rows(lines, separator)))
    else:
        raise DataError(f"{file.label} is {file.format}, and a matrix is read from text or a sheet. Save it as CSV.")
    return [[field.strip() for field in row] for row in rows if "".join(row).strip()]


def _labelled(file: File, rows: list[list[str]]) -> tuple[Sequence[str], list[_Line]]:
    """The predicted classes, and the row of each actual class."""
    if classes := file.columns:
        if len(rows) != len(classes) or any(len(row) != len(classes) for row in rows) or not rows[0][0]:
            raise DataError(
                f"`columns` names {len(classes)} classes, but {file.label} is not a square of that size."
                " Leave `columns` out if the file names its classes."
            )
        rows = [["", *classes], *([name, *row] for name, row in zip(classes, rows, strict=True))]
    _refuse_transposed(file, rows)
    while rows and _is_title(rows[0]):
        rows = rows[1:]
    if len(rows) < 2:
        raise DataError(
            f"{file.label} is no matrix. It needs a row of predicted classes, and one for each actual class."
        )
    header, *body = rows
    corner, *predicted = (
        ["", *header] if len(header) == len(body[0]) - 1 and body[0][-1] else header
    )  # R has no corner.
    if is_number(corner):
        raise DataError(
            f"{file.label} does not name its classes in its first row and column. If it holds only counts, name the"
            " classes in their order with `columns`."
        )
    for name, *cells in body:
        if len(cells) < len(predicted) or any(cells[len(predicted) :]):
            raise DataError(f"{file.label}: the row {name!r} needs a count for each of {len(predicted)} classes.")
    return predicted, [_Line(name, [_count(file, cell) for cell in cells[: len(predicted)]]) for name, *cells in body]


def _is_title(row: list[str]) -> bool:
    return bool(row[0]) and not any(row[1:])


def _refuse_transposed(file: File, rows: list[list[str]]) -> None:
    """Look at the words that head the columns, which are in a title, and those that head the rows."""
    titles = [row[0] for row in takewhile(_is_title, rows)]
    header, *body = rows[len(titles) :] or [[""]]
    # A corner such as actual/predicted names the rows first.
    corner = header[0] if body and len(header) == len(body[0]) else ""
    of_rows = [_ACTUAL.split(corner)[0], *(row[0] for row in body[:1] if _is_title(row))]
    if any(map(_PREDICTED.search, of_rows)) or any(map(_ACTUAL.fullmatch, titles)):
        raise DataError(
            f"{file.label} seems to have predicted classes down its rows, by their heading. Save it transposed, with"
            " actual classes down its rows."
        )


def _count(file: File, cell: str) -> int:
    """A pivot table leaves a cell empty for 0."""
    if not _COUNT.fullmatch(cell := cell or "0") or int(number := Decimal(cell)) != number:
        raise DataError(
            f"{file.label} holds {cell[:60]!r}, which is no count. Save the matrix with plain whole numbers from 0 up,"
            " not normalised, and without rows or columns of other figures."
        )
    return int(number)


def _transposed(lines: Sequence[_Line], names: Sequence[str]) -> list[_Line]:
    return [_Line(name, [line.counts[at] for line in lines]) for at, name in enumerate(names)]


def _sums(lines: Sequence[_Line]) -> set[str]:
    """The names of the lines that are the sum of all the others."""
    totals = list(map(sum, zip(*(line.counts for line in lines), strict=True)))
    return {line.name for line in lines if [2 * count for count in line.counts] == totals}


def _without_totals(file: File, lines: list[_Line], kind: str) -> list[_Line]:
    """Without the line that is named as the totals and is them."""
    sums, seen = _sums(lines), set()
    for name, counts in lines:
        if name in seen and any(counts):
            raise DataError(f"{file.label} has two {kind}s for {name!r}. Give each matrix as a file of its own.")
        if _TOTAL.fullmatch(name) and name not in sums:
            raise DataError(f"{file.label}: the {kind} {name!r} is not the sum of the others. Correct or remove it.")
        seen.add(name)
    return [line for line in lines if not _TOTAL.fullmatch(line.name)]


def _refuse_other_totals(file: File, rows: Sequence[_Line], columns: Sequence[_Line]) -> None:
    """Under any other name, a sum of the others is taken for a class only if the other side shows it to be one."""
    sums = [_sums(lines) if sum(any(line.counts) for line in lines) > 2 else set() for lines in (rows, columns)]
    classes = {
        line.name for lines, own in zip((rows, columns), sums, strict=True) for line in lines if line.name not in own
    }
    if doubtful := set().union(*sums) - classes:
        raise DataError(
            f"{file.label}: {min(doubtful)!r} is the sum of the other classes, so it seems to hold totals. Remove it,"
            " or name it Total."
        )
