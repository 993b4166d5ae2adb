"""Builds the tables of a report from cells and plain text."""

from collections.abc import Iterable, Sequence

from pipeline_eval.report.elements import Capacity, ReportTable, TableCell
from pipeline_eval.report.lookup import term_of
from pipeline_eval.report.words import UNDEFINED, number, span
from pipeline_eval.result.model import Estimate

Row = Sequence[TableCell | str]
_MAIN_COLUMNS = 4


def table(
    head: Row,
    rows: Iterable[Row],
    capacity: Capacity,
    left_out: str = "",
    *,
    title: str = "",
    labels: int = 1,
    folded: str = "",
) -> ReportTable:
    """Where space is short, the table has only its first columns."""

    def cells(row: Row) -> list[TableCell]:
        kept = row if capacity.full else row[:_MAIN_COLUMNS]
        return [TableCell(cell) if isinstance(cell, str) else cell for cell in kept]

    return ReportTable(cells(head), list(map(cells, rows)), left_out, title, labels, folded)


def estimate_cell(estimate: Estimate, *, full_bar: float = 0) -> TableCell:
    """A value, with its interval beneath it. It has a bar if `full_bar` gives the value that would fill one."""
    metric, value, low, high = term_of(estimate).metric, estimate.value, estimate.low, estimate.high
    if value is None:
        return TableCell(UNDEFINED, "undefined")
    note = "" if low is None or high is None else span(number(metric, low), number(metric, high))
    return TableCell(number(metric, value), note, bar=max(round(100 * value / full_bar), 0) if full_bar else None)
