"""Write the SQL that finds the range in which a row's number lies."""

from collections.abc import Sequence

from pipeline_eval.counting.bind_models import cutoff_sql
from pipeline_eval.counting.tables import Tables
from pipeline_eval.counts.slices import ByBins
from pipeline_eval.engines.base import ColumnRef, ParsedColumn
from pipeline_eval.query.scan import Field


def bind_bins(tables: Tables, part: ByBins, name: str, ref: ColumnRef) -> Field:
    number, names = tables.number(ref), part.names
    [value] = tables.side_of(ref).add_columns(name, [tables.number_or_null(number)])
    field = tables.field(name, ref, range_position(number._replace(sql=value), part.edges))
    return field._replace(decode=lambda at: None if at is None else names[int(at)])


def range_position(number: ParsedColumn, edges: Sequence[float]) -> str:
    """How many of some rising edges a number reaches, or NULL for NULL. Each comparison halves the edges left."""

    def between(least: int, most: int) -> str:
        if least == most:
            return str(least)
        middle = (least + most) // 2
        is_under = f"{number.sql} < {cutoff_sql(edges[middle], number)}"
        return f"CASE WHEN {is_under} THEN {between(least, middle)} ELSE {between(middle + 1, most)} END"

    return f"CASE WHEN {number.sql} IS NOT NULL THEN {between(0, len(edges))} END"
