"""Read a sheet of a workbook as rows of text."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError

from pipeline_eval.engines.embedded.files.delimited import strict_reader
from pipeline_eval.engines.embedded.files.group import FileGroup
from pipeline_eval.engines.embedded.files.header import check_header, find_header
from pipeline_eval.engines.embedded.files.headerless import given_header
from pipeline_eval.engines.embedded.files.locate import File
from pipeline_eval.engines.embedded.files.staging import corrupt
from pipeline_eval.engines.embedded.files.tidy import write_tidy
from pipeline_eval.errors import DataError, listed, nearest


def open_workbook(file: File, needed: Sequence[str], sheet: str | None, scratch: Path) -> tuple[FileGroup, File]:
    """The named sheet, or else the only one that has the needed columns."""
    if file.columns:
        rows = only_sheet(file, sheet)
        header = given_header(file, rows, needed)
        return strict_reader(header.names), write_tidy(file, enumerate(rows, 1), header, scratch)
    sheets = _sheets(file, sheet)
    headers = {name: find_header(_rows(cells), needed) for name, cells in sheets.items()}
    name, header = max(headers.items(), key=lambda item: (item[1].matches, item[1].filled))
    if not header.filled:
        raise DataError(f"{file.label} has no header. Its first row should name the columns.")
    if header.matches and len(rivals := [n for n, other in headers.items() if other.matches == header.matches]) > 1:
        raise DataError(f"In {file.label}, the sheets {listed(rivals)} all have the columns. Choose one with `sheet`.")
    file = file._replace(label=f"{file.label} (sheet {name!r})")
    check_header(header, _rows(sheets[name]), needed, file.label)
    return strict_reader(header.names), write_tidy(file, enumerate(_rows(sheets[name]), 1), header, scratch)


def only_sheet(file: File, sheet: str | None) -> list[list[str]]:
    """The rows of the named sheet, or else of the only one that has any."""
    sheets = {name: cells for name, cells in _sheets(file, sheet).items() if cells.height}
    if len(sheets) > 1:
        raise DataError(f"{file.label} has the sheets {listed(sheets)}. Choose one with `sheet`.")
    return [row for cells in sheets.values() for row in _rows(cells)]


def _sheets(file: File, sheet: str | None) -> dict[str, CalamineSheet]:
    """The named sheet, or else all."""
    try:
        with file.path.open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
        if sheet is not None and sheet not in book.sheet_names:
            raise DataError(f"{file.label} has no sheet {sheet!r}. {nearest(sheet, book.sheet_names)}")
        names = [sheet] if sheet else book.sheet_names
        return {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
    except CalamineError as error:
        raise corrupt(file, error) from error


def _rows(sheet: CalamineSheet) -> Iterator[list[str]]:
    """An error cell is a missing value. A row with nothing else is still a row, so it must not look empty."""
    for row in sheet.iter_rows(preserve_errors=True) if sheet.height else ():
        texts = [cell if type(cell) is str else _text(cell) for cell in row]
        only_errors = "" in texts and not "".join(texts).strip() and CellError in map(type, row)
        yield ["NaN" for _ in row] if only_errors else texts


def _text(cell: object) -> str:
    if type(cell) is float and cell.is_integer():
        return str(int(cell))
    return "" if type(cell) is CellError else str(cell)
