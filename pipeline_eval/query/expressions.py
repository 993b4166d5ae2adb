"""SQL over one expression for each class. Engines limit how long or deep an expression may be, so these nest."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

from pipeline_eval.query.dialects import Dialect, double

_WIDTH = 50
LOWEST = "(-1.7e308)"  # Stands for a missing score, since engines disagree on the greatest of values with a NULL.


def raw_literal(dialect: Dialect, value: Any) -> str:
    """A value that an engine gave, as its SQL writes it."""
    if isinstance(value, bytes | bytearray | memoryview):
        return f"X'{bytes(value).hex()}'"
    if isinstance(value, bool | int | Decimal):
        return str(value).upper()
    return double(value) if isinstance(value, float) else dialect.literal(value)


def total(terms: Sequence[str]) -> str:
    return _nested(terms, lambda some: f"({' + '.join(some)})")


def greatest(dialect: Dialect, values: Sequence[str]) -> str:
    """Of values that are not NULL."""
    return _nested(values, lambda some: f"{dialect.greatest}({', '.join(some)})")


def first_where(cases: Sequence[tuple[str, object]]) -> str:
    """The value beside the first condition that holds, else NULL."""
    whens = [f"WHEN {condition} THEN {value}" for condition, value in cases]
    return _nested(
        [f"CASE {' '.join(some)} END" for some in _chunks(whens)], lambda some: f"COALESCE({', '.join(some)})"
    )


def one_by_one(dialect: Dialect, values: Sequence[str], kind: str, number: str) -> str:
    """Each of some values of one type in a row of its own. An engine that cannot unnest joins `numbers` for that."""
    null = dialect.cast("NULLIF(1, 1)", kind)
    typed = [null if value == "NULL" else value for value in values]
    if len(typed) == 1:
        return typed[0]
    if dialect.unnest:
        return dialect.unnest.format(", ".join(typed))
    return first_where([(f"{number} = {at}", value) for at, value in enumerate(typed)])


def numbers(count: int, name: str) -> str:
    """A query with a row for each number from 0."""
    selects = [f"SELECT {number} AS {name}" for number in range(count)]
    return " UNION ALL ".join(
        f"SELECT {name} FROM ({' UNION ALL '.join(some)}) AS pe_some" for some in _chunks(selects)
    )


def _nested(parts: Sequence[str], join: Callable[[Sequence[str]], str]) -> str:
    return (
        parts[0] if len(parts) == 1 else _nested([join(some) if some[1:] else some[0] for some in _chunks(parts)], join)
    )


def _chunks(parts: Sequence[str]) -> list[Sequence[str]]:
    return [parts[at : at + _WIDTH] for at in range(0, len(parts), _WIDTH)]
