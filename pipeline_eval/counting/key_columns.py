"""The SQL of a key: the columns that join a prediction to its truth, or the id that says which case a row is about."""

import re

from pipeline_eval.counts.values import NOT_AVAILABLE
from pipeline_eval.engines.base import ColumnRef, Engine
from pipeline_eval.errors import DataError
from pipeline_eval.query.dialects import Dialect
from pipeline_eval.query.scan import KeyColumn, render
from pipeline_eval.query.table import ColumnKind

_JOINS_AS: dict[ColumnKind, ColumnKind] = {"float": "number", "float32": "number", "bits": "number", "date": "naive"}
_ALSO_CODES = frozenset({"na", "none", "nil", "nat"})  # Beside other columns of a key, NA may be North America.
_SHORTENED = "^[1-9][.][0-9]+e[+](1[1-9]|[2-9][0-9])$"  # As a spreadsheet saves a long number: 1.23457E+15.


def join_key(
    engine: Engine, ours: ColumnRef, theirs: ColumnRef, *, loosely: bool, composite: bool
) -> tuple[KeyColumn, KeyColumn]:
    """One column of a truth's key, in the predictions and in the truth. `composite` says that the key has others."""
    places = engine.key_place(ours), engine.key_place(theirs)
    kinds = {_JOINS_AS.get(place.column.kind, place.column.kind) for place in places} - {"unknown"}
    # Some engines would convert one type to the other, and so join 'abc' to 0.
    if len(kinds) > 1 and not ("text" in kinds and (loosely or engine.joins_text_to_numbers)):
        raise DataError(
            f"The key {ours.column.name!r} has one type in the source and another in the truth. Cast one of them in a"
            " `query`."
        )
    names = composite and kinds == {"text"} and not engine.holds_numbers(places[0])
    missing = NOT_AVAILABLE - _ALSO_CODES if names else NOT_AVAILABLE
    first, second = (
        _text_column(engine, place, missing, loosely=loosely) if "text" in kinds else _column(engine, place)
        for place in places
    )
    return first._replace(rounded=_rounded(engine, places[0])), second._replace(rounded=_rounded(engine, places[1]))


def id_key(engine: Engine, place: ColumnRef) -> KeyColumn:
    """The column `id` as a key."""
    place = engine.key_place(place)
    return _text_column(engine, place, NOT_AVAILABLE) if place.column.kind == "text" else _column(engine, place)


def _column(engine: Engine, place: ColumnRef) -> KeyColumn:
    return KeyColumn(_unless_missing(engine.dialect, place, engine.exact(place), NOT_AVAILABLE))


def _text_column(engine: Engine, place: ColumnRef, missing: frozenset[str], *, loosely: bool = False) -> KeyColumn:
    """A column of any type, compared as text."""
    dialect = engine.dialect
    bare = dialect.lower_text.format(place.sql if place.column.kind == "text" else dialect.cast(place.sql, "TEXT"))
    for space in " \xa0\t\r\n\ufeff":
        bare = f"REPLACE({bare}, {dialect.literal(space)}, '')"
    if loosely:
        return KeyColumn(_unless_missing(dialect, place, render("loose_key", dialect=dialect, text=bare), missing))
    return KeyColumn(_unless_missing(dialect, place, engine.key_text(place), missing), bare)


def _unless_missing(dialect: Dialect, place: ColumnRef, value: str, words: frozenset[str]) -> str:
    """The value, or NULL if the column holds NaN, empty text or one of these words."""
    key, kind = place.sql, place.column.kind
    if kind in ("float", "float32") and dialect.is_nan:
        return f"CASE WHEN NOT {dialect.is_nan.format(key)} THEN {value} END"
    if kind != "text":
        return value
    # The first two tests spare nearly every key the pattern.
    plainly_present = f"{key} BETWEEN '0' AND '9999999' OR LENGTH(TRIM({key})) > {max(map(len, words))}"
    pattern = dialect.literal(f"^ *({'|'.join(re.escape(word) for word in sorted(words))})? *$".replace("\\#", "#"))
    rest = dialect.without.format(dialect.lower_text.format(key), pattern)
    return f"CASE WHEN {plainly_present} OR {rest} <> '' THEN {value} END"


def _rounded(engine: Engine, place: ColumnRef) -> str | None:
    """The condition under which a key may have lost its last digits."""
    dialect, key = engine.dialect, place.sql
    if place.column.kind == "text":
        text = dialect.lower_text.format(key)
        return f"({text} LIKE '%e+%' AND {dialect.without.format(text, dialect.literal(_SHORTENED))} = '')"
    # The sum tells a float from an exact decimal, which some engines give the same kind.
    too_large = {"float32": f"ABS({key}) >= {2**24}", "float": f"ABS({key}) >= {2**53} AND {key} + 1 - {key} <> 1"}
    if place.column.kind not in too_large:
        return None
    is_number = f" AND NOT {dialect.is_nan.format(key)}" if dialect.is_nan else ""
    return f"({too_large[place.column.kind]}{is_number})"
