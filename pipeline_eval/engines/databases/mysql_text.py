"""Make MySQL warn whenever the user's SQL takes a text that is no number for 0.

MySQL 8 reads the value 'v7' of a column as 0 in silence, but warns of it in the value of an expression. So a column
of text is written as CONCAT(column), except where it surely stays text and an index may serve.
"""

from collections.abc import Callable, Collection, Iterable

from sqlglot import exp, parse_one
from sqlglot.errors import SqlglotError

_COMPARISONS = (exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.In, exp.Between)
_TAKES_TEXT = (exp.Like, exp.RegexpLike, exp.Is, exp.MatchAgainst, exp.Collate, exp.JSONExtract, exp.JSONExtractScalar)
_LISTS_COLUMNS = (exp.Group, exp.Ordered, exp.Window, exp.Distinct, exp.Count)


def with_text_as_expressions(
    sql: str, texts: Iterable[str], texts_of: Callable[[str], Iterable[str]], modes: Collection[str]
) -> str:
    """A filter or a query, rewritten. `texts` are a filtered table's columns of text; `texts_of` gives any table's."""
    try:
        tree = parse_one(_in_default_mode(sql, modes), dialect="mysql")
    except SqlglotError:
        return sql  # The server will say what is wrong with it.
    text_columns = _TextColumns(tree, texts, texts_of)
    spans = {
        (column.parts[0].meta["start"], column.parts[-1].meta["end"] + 1)
        for column in tree.find_all(exp.Column)
        if column in text_columns and not _stays_text(column, text_columns)
    }
    for start, end in sorted(spans, reverse=True):
        sql = f"{sql[:start]}CONCAT({sql[start:end]}){sql[end:]}"
    return sql


def _in_default_mode(sql: str, modes: Collection[str]) -> str:
    """A text of the same length, whose names and strings SQLGlot finds where the server would."""
    sql = sql.replace("\\", " ") if "NO_BACKSLASH_ESCAPES" in modes else sql
    return sql.replace('"', "`") if "ANSI_QUOTES" in modes else sql


class _TextColumns:
    """The columns in some SQL that hold text. One of a subquery is known by its name alone."""

    def __init__(self, tree: exp.Expr, texts: Iterable[str], texts_of: Callable[[str], Iterable[str]]) -> None:
        self._by_table: dict[str, set[str]] = {}
        subqueries = {cte.alias for cte in tree.find_all(exp.CTE)}
        for table in tree.find_all(exp.Table):
            if table.name and (table.db or table.name not in subqueries) and table.name.upper() != "DUAL":
                found = texts_of(".".join(part.sql("mysql") for part in table.parts))
                self._by_table.setdefault(table.alias_or_name, set()).update(map(str.lower, found))
        self._names = set(map(str.lower, texts)).union(*self._by_table.values())
        aliases = list(tree.find_all(exp.Alias))
        while new := {alias.alias.lower() for alias in aliases if self._gives_text(alias.this)} - self._names:
            self._names |= new

    def __contains__(self, node: exp.Expr) -> bool:
        return isinstance(node, exp.Column) and node.name.lower() in self._by_table.get(node.table, self._names)

    def _gives_text(self, value: exp.Expr) -> bool:
        return value.unnest() in self or (isinstance(value, exp.Min | exp.Max | exp.AnyValue) and value.this in self)


def _stays_text(column: exp.Column, text_columns: _TextColumns) -> bool:
    parent = column.parent.parent if isinstance(column.parent, exp.Alias) else column.parent
    if isinstance(parent, exp.Select):  # Unless it is the value of a subquery, as in `n IN (SELECT name …)`.
        return not parent.find_ancestor(exp.Condition)
    if isinstance(parent, _COMPARISONS):
        return all(operand.is_string or operand in text_columns for operand in parent.iter_expressions())
    return isinstance(parent, _TAKES_TEXT + _LISTS_COLUMNS) and not isinstance(
        parent.args.get("expression"), exp.Boolean
    )
