"""Make NaN a missing value in the user's `where`. Some databases take it for a number that exceeds all others."""

import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

from pipeline_eval.counts.values import column_key
from pipeline_eval.errors import GateError
from pipeline_eval.query.dialects import Dialect
from pipeline_eval.query.table import Table, mentions

if TYPE_CHECKING:
    from sqlglot.expressions import Expr

_TESTS_FOR_NAN = r"(?i)is_?nan|is_?finite|nanvl|ifnotfinite"
_MAY_COMPUTE_NAN = r"(?i)(?<!')\b(double|float\d*|real|numeric|decimal|sqrt|pow|power|asin|acos)\b|to_?(float|double)"
_REACH = 16  # How many tokens a value may have before its first name or constant, and after its last.


class _Guard(NamedTuple):
    """Where a value is written, and what makes it NULL if it is NaN."""

    start: int
    end: int
    wrap: Callable[[str], str]


def with_nan_as_null(where: str, table: Table, dialect: Dialect) -> str:
    """The filter with NULL for a NaN that it reads or computes, except where it looks for NaN itself.

    Only those values are rewritten, so that the rest stays in the user's words.
    """
    floats = {column_key(c.name) for c in table.columns if c.kind in ("float", "float32") and mentions(where, c.name)}
    if not (dialect.is_nan and (floats or re.search(_MAY_COMPUTE_NAN, where))):
        return where
    from sqlglot.errors import SqlglotError

    sql = _bracketed(where)
    try:
        guards = sorted(_guards(sql, floats, dialect), key=lambda guard: (guard.start, -guard.end))
    except SqlglotError:
        raise GateError(
            f"`where` could not be read as {dialect.name} SQL, so NaN in its floats could not be made a missing value."
            " Correct it, or move it into a `query`."
        ) from None
    return _guarded(sql, guards, 1, 1 + len(where))


def _bracketed(sql: str) -> str:
    """Else SQLGlot would take a first word such as SHOW for a command, and print the text."""
    return f"({sql}\n)"


def _guards(sql: str, floats: Collection[str], dialect: Dialect) -> Iterator[_Guard]:
    from sqlglot import exp, parse_one

    def unless_spelled_nan(value: str) -> str:
        """By its text, since a computed value may have another type, as a float times an interval has."""
        return f"CASE WHEN LOWER({dialect.cast(f'({value})', 'TEXT')}) NOT IN ('nan', '-nan') THEN {value} END"

    def is_wanted(value: "Expr") -> bool:
        """A subquery has columns of its own."""
        return not value.find_ancestor(exp.Select) and not any(
            map(_is_tested_for_nan, [value, *_up_to_its_test(value)])
        )

    tree = parse_one(sql, dialect=dialect.name)
    for column in tree.find_all(exp.Column):
        if column_key(column.name) in floats and is_wanted(column):
            yield _Guard(column.parts[0].meta["start"], column.parts[-1].meta["end"] + 1, dialect.unless_nan)
    for value in tree.walk():
        outer = next((part for part in _up_to_its_test(value) if not isinstance(part, exp.Paren)), tree)
        # A NaN goes on through arithmetic, so the last step alone needs the guard.
        if _may_compute_nan(value, floats) and not _may_compute_nan(outer, floats) and is_wanted(value):
            yield _Guard(*_span(value, sql, dialect), unless_spelled_nan)


def _up_to_its_test(value: "Expr") -> Iterator["Expr"]:
    """The expressions around a value, from the inside out, as far as the first that is true or false."""
    from sqlglot import exp

    while value.parent and not isinstance(value, exp.Predicate):
        yield (value := value.parent)


def _is_tested_for_nan(value: "Expr") -> bool:
    """As x is in `isnan(x)`, `x = 'NaN'` and `CASE x WHEN 'NaN'`."""
    from sqlglot import exp

    if isinstance(value, exp.Predicate) or not (test := value.parent):
        return False
    if isinstance(test, exp.Case) and value is test.this:
        others = [branch.this for branch in test.args["ifs"]]
    else:
        others = list(test.iter_expressions()) if isinstance(test, exp.Predicate | exp.Nullif) else []
    constants = (other for other in others if not other.find(exp.Column, exp.Where))
    written = {literal.name.lower() for constant in constants for literal in constant.find_all(exp.Literal)}
    return "nan" in written or bool(re.fullmatch(_TESTS_FOR_NAN, _function_name(test)))


def _function_name(value: "Expr") -> str:
    from sqlglot import exp

    return value.name if isinstance(value, exp.Anonymous) else value.key


def _may_compute_nan(value: "Expr", floats: Collection[str]) -> bool:
    """As infinity less infinity does, a cast of the text NaN, or in Spark the root of -1."""
    from sqlglot import exp

    columns = {column_key(column.name) for column in value.find_all(exp.Column)}
    if isinstance(value, exp.Add | exp.Sub | exp.Mul | exp.Div | exp.Mod):
        return not columns.isdisjoint(floats)
    casts = isinstance(value, exp.Cast) and value.is_type(*exp.DataType.REAL_TYPES)
    return bool(columns) and (casts or bool(re.search(_MAY_COMPUTE_NAN, _function_name(value))))


def _span(value: "Expr", sql: str, dialect: Dialect) -> tuple[int, int]:
    """Where a computed value is written. SQLGlot only notes where its names and constants are."""
    from sqlglot import exp, parse_one, tokenize
    from sqlglot.errors import SqlglotError

    parts = value.walk(prune=lambda part: isinstance(part, exp.DataType))  # It fills in the size of a type.
    noted = [part.meta["start"] for part in parts if "start" in part.meta]
    tokens = tokenize(sql, dialect.name)
    starts = [token.start for token in tokens if token.start <= min(noted)][-_REACH:]
    ends = [token.end + 1 for token in tokens if token.start >= max(noted) and token.text.upper() != "AS"][:_REACH]
    for start, end in product(reversed(starts), reversed(ends)):  # The latest end, for a type of two words.
        with suppress(SqlglotError):
            if parse_one(_bracketed(sql[start:end]), dialect=dialect.name) == exp.paren(value):
                return start, end
    if value.parent and not isinstance(value.parent, exp.Predicate):  # It reads some functions as their formula.
        return _span(value.parent, sql, dialect)
    raise SqlglotError("The value is not found in the text.")


def _guarded(sql: str, guards: list[_Guard], start: int, end: int) -> str:
    """A part of the SQL with its guards, of which each comes before those within it."""
    text = ""
    for at, guard in enumerate(guards):
        if start <= guard.start and guard.end <= end:
            text += f"{sql[start : guard.start]}({guard.wrap(_guarded(sql, guards[at + 1 :], guard.start, guard.end))})"
            start = guard.end
    return text + sql[start:end]
