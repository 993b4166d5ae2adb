"""Make NaN a missing value in the user's `where`. Some databases take it for a number that exceeds all others."""

import re

from pipeline_eval.counts.values import column_key
from pipeline_eval.errors import GateError, listed
from pipeline_eval.query.dialects import Dialect
from pipeline_eval.query.table import Table, mentions

_ASKS_FOR_NAN = r"(?i)is_?nan|'nan'|nanvl"


def with_nan_as_null(where: str, table: Table, dialect: Dialect) -> str:
    """The filter with NULL for NaN in the table's columns of floats, except where it looks for NaN itself."""
    floats = {column_key(c.name) for c in table.columns if c.kind in ("float", "float32") and mentions(where, c.name)}
    if not (floats and dialect.is_nan):
        return where
    from sqlglot import exp, parse_one
    from sqlglot.errors import SqlglotError

    sql = f"({where}\n)"  # Else SQLGlot would take a first word such as SHOW for a command, and print the filter.
    try:
        columns = list(parse_one(sql, dialect=dialect.name).find_all(exp.Column))
    except SqlglotError:
        raise GateError(
            f"`where` could not be read as {dialect.name} SQL, so NaN in {listed(sorted(floats))} could not be made a"
            " missing value. Correct it, or move it into a `query`."
        ) from None
    # Only these spans are rewritten, so that the rest stays in the user's words. A subquery has columns of its own.
    spans = [
        (column.parts[0].meta["start"], column.parts[-1].meta["end"] + 1)
        for column in columns
        if column_key(column.name) in floats and not column.find_ancestor(exp.Select)
        if not re.search(
            _ASKS_FOR_NAN, (column.find_ancestor(exp.Predicate, exp.IsNan, exp.Anonymous, exp.Nanvl) or column).sql()
        )
    ]
    for start, end in sorted(set(spans), reverse=True):
        sql = f"{sql[:start]}({dialect.unless_nan(sql[start:end])}){sql[end:]}"
    return sql[1:-2]
