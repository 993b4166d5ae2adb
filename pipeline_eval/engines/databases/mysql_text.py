"""Make MySQL warn whenever the user's SQL takes a text that is no number for 0.

MySQL 8 reads 'v7' as 0 in silence when it comes from a column, a subquery or one of a few functions, but warns of it
in the value of CONCAT. So such a text is put in CONCAT(…), except where it surely stays text and an index may serve.
"""

from collections.abc import Callable, Iterator

from sqlglot import exp

from pipeline_eval.engines.databases.mysql_parsing import ParsedSql, Uncheckable
from pipeline_eval.engines.databases.mysql_scopes import OF_ANOTHER_ROW, in_its_scope, on_both_sides

_HANDS_ON = (exp.Coalesce, exp.Greatest, exp.Least, exp.Min, exp.Max, exp.AnyValue)  # One of its arguments.
_COMPARISONS = (exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.In, exp.Between)
_TAKES_TEXT = (
    exp.Like, exp.RegexpLike, exp.MatchAgainst, exp.Collate, exp.JSONExtract, exp.JSONExtractScalar, exp.Concat,
    exp.Upper, exp.Lower, exp.Trim, exp.Length,
)  # fmt: skip
_LISTS_VALUES = (exp.Group, exp.Ordered, exp.Window, exp.Distinct, exp.Count)

IsText = Callable[[str], bool]  # Asks the server whether an expression gives text.


def with_text_watched(parsed: ParsedSql, is_text: IsText, *, on_mariadb: bool = False) -> str:
    """The filter or the query, with CONCAT around each text that MySQL might take for a number in silence."""

    def holds_text(value: exp.Expr) -> bool:
        return is_text(in_its_scope(value))

    for join in parsed.tree.find_all(exp.Join):
        _require_like_types(join, is_text)
    if any(select.is_star and _is_compared(select) for select in parsed.tree.find_all(exp.Select)):
        raise Uncheckable("In a subquery whose rows are compared, name the columns in the place of *.")
    silent = _json_values(parsed.tree) if on_mariadb else _silent_values(parsed.tree)
    texts = [value for value in silent if not _stays_text(value, holds_text) and holds_text(value)]
    if any(text.find_ancestor(exp.All, exp.Any) for text in texts):  # There, not even CONCAT draws a warning.
        raise Uncheckable("Compare with a subquery's text by IN, MIN or MAX, not by ALL or ANY.")
    spans = map(parsed.span, texts)
    sql = parsed.sql
    for at, piece in sorted((pair for start, end in spans for pair in [(start, "CONCAT("), (end, ")")]), reverse=True):
        sql = sql[:at] + piece + sql[at:]
    return sql


def _require_like_types(join: exp.Join, is_text: IsText) -> None:
    """Without ON, there is no place for CONCAT."""
    if join.method == "NATURAL":
        raise Uncheckable("Write its NATURAL JOIN with ON.")
    for name in join.args.get("using") or ():
        if len(set(map(is_text, on_both_sides(join, name)))) > 1:
            raise Uncheckable("It joins text to another type with USING. Write that join with ON.")


def _is_compared(select: exp.Select) -> bool:
    """Whether a subquery's rows are compared with a value, as in `n IN (SELECT name …)`."""
    user = select.find_ancestor(exp.From, exp.Join, exp.CTE, exp.Condition)
    return isinstance(user, exp.Condition) and not isinstance(user, exp.Exists)


def _silent_values(tree: exp.Expr) -> Iterator[exp.Expr]:
    for node in tree.walk():
        if isinstance(node, exp.Subquery):
            is_table = node.arg_key == "query" or isinstance(node.parent, exp.Any | exp.All | exp.Exists | exp.Subquery)
            if not is_table and _is_in_a_value(node) and len(node.selects) == 1:
                yield node
        elif isinstance(node, exp.Window):
            if isinstance(node.this, _HANDS_ON + OF_ANOTHER_ROW):
                yield node
        elif isinstance(node, (exp.Column, *_HANDS_ON)) and not node.is_star:
            yield node


def _json_values(tree: exp.Expr) -> Iterator[exp.Expr]:
    """MariaDB is silent only of JSON_EXTRACT, which any value may hand on. Against TRUE or FALSE it does warn."""
    for value in (*tree.find_all(exp.JSONExtract), *_silent_values(tree)):
        parent = value.parent
        if not (isinstance(parent, exp.EQ | exp.NEQ) and isinstance(parent.expression, exp.Boolean)):
            yield value


def _is_in_a_value(subquery: exp.Subquery) -> bool:
    if isinstance(subquery.parent, exp.Join):
        return subquery.arg_key == "on"
    return not isinstance(subquery.parent, exp.From | exp.Lateral | exp.CTE | exp.SetOperation | None)


def _stays_text(value: exp.Expr, holds_text: Callable[[exp.Expr], bool]) -> bool:
    """Whether a text would be used as text, or be handed on to something that is itself watched."""
    parent = value.parent
    if isinstance(parent, exp.Paren | exp.Alias):
        return _stays_text(parent, holds_text)
    if value.arg_key in ("true", "false", "default") and isinstance(parent, exp.If | exp.Case):
        return _stays_text(parent.parent if parent.arg_key == "ifs" and parent.parent else parent, holds_text)
    if isinstance(parent, exp.Select):
        return not _is_compared(parent)
    if isinstance(parent, _COMPARISONS):
        return all(
            other is value
            or other.is_string
            or isinstance(other, exp.Introducer)
            or (isinstance(other, exp.Column) and holds_text(other))
            for other in parent.iter_expressions()
        )
    if isinstance(parent, exp.Is):
        return not isinstance(parent.expression, exp.Boolean)
    if isinstance(parent, OF_ANOTHER_ROW):
        return value.arg_key != "offset"
    return isinstance(parent, _HANDS_ON + _TAKES_TEXT + _LISTS_VALUES)
