"""Write the SQL of a key: the columns that join a prediction to its truth, or the id of a row's case."""

import re

from pipeline_eval.counts.values import NOT_AVAILABLE
from pipeline_eval.engines.base import ColumnRef, Engine, ParsedColumn
from pipeline_eval.errors import DataError, listed
from pipeline_eval.query.dialects import Dialect
from pipeline_eval.query.scan import KeyColumn, render
from pipeline_eval.query.table import ColumnKind

_JOINS_AS: dict[ColumnKind, ColumnKind] = {"float": "number", "float32": "number", "bits": "number", "date": "naive"}
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d[\d:.]*(Z|[+-][\d:]+)?)?")
_PAST_MICROSECONDS = "[.,][0-9]{6}0*[1-9]"
_ALSO_CODES = frozenset({"na", "none", "nil", "nat"})  # Beside other columns of a key, NA may be North America.
_SHORTENED = "^[1-9][.][0-9]+e[+](1[1-9]|[2-9][0-9])$"  # As a spreadsheet saves a long number: 1.23457E+15.


def join_key(
    engine: Engine, in_source: ColumnRef, in_truth: ColumnRef, *, loosely: bool, composite: bool
) -> tuple[KeyColumn, KeyColumn]:
    """One column of a truth's key, in the predictions and in the truth. `composite` says that the key has others."""
    refs = _with_times_read(engine, [engine.key_ref(in_source), engine.key_ref(in_truth)])
    kinds = {_JOINS_AS.get(ref.column.kind, ref.column.kind) for ref in refs} - {"unknown"}
    # Some engines would convert one type to the other, and so join 'abc' to 0.
    if len(kinds) > 1 and not ("text" in kinds and (loosely or engine.joins_text_to_numbers)):
        raise DataError(
            f"The key {in_source.column.name!r} has one type in the source and another in the truth. Cast one of them"
            " in a `query`."
        )
    holds_names = composite and kinds == {"text"} and not engine.holds_numbers(refs[0])
    missing = NOT_AVAILABLE - _ALSO_CODES if holds_names else NOT_AVAILABLE
    first, second = (
        _text_key(engine, ref, missing, loosely=loosely) if "text" in kinds else _plain_key(engine, ref) for ref in refs
    )
    return first._replace(rounded=_rounded(engine, refs[0])), second._replace(rounded=_rounded(engine, refs[1]))


def _with_times_read(engine: Engine, refs: list[ColumnRef]) -> list[ColumnRef]:
    """Where text stands for times, it is compared as times, since one time has many spellings."""
    texts = [ref for ref in refs if ref.column.kind == "text"]
    others_are_times = all(ref.column.kind in ("text", "date", "naive", "instant") for ref in refs)
    if not (engine.reads_text and others_are_times) or (len(texts) == 2 and not _holds_times(engine, texts[0])):
        return refs
    times = {ref.sql: engine.as_time(ref) for ref in texts}
    for ref in texts:
        if (value := _lost_as_time(engine, ref, times[ref.sql])) is None:
            continue
        if len(texts) == 2:
            return refs
        raise DataError(
            f"{ref.table.label}: the key {ref.column.name!r} holds {listed([value])}, which is no date or time to the"
            " microsecond, but the other table's key holds times. Correct it, set `time_format`, or give both keys one"
            " type in a `query`."
        )
    return [
        ref._replace(sql=t.sql, column=ref.column._replace(kind=t.kind)) if (t := times.get(ref.sql)) else ref
        for ref in refs
    ]


def _lost_as_time(engine: Engine, ref: ColumnRef, time: ParsedColumn) -> str | None:
    """A key that would become NULL or lose digits if it were read as a time. A repeated header is no key."""
    dialect, key = engine.dialect, ref.sql
    too_fine = f"{dialect.without.format(key, dialect.literal(_PAST_MICROSECONDS))} <> {key}"
    lost = f"({time.unreadable} OR {too_fine}) AND TRIM({key}) <> {dialect.literal(ref.column.name.strip())}"
    rows = engine.fetch_all(f"SELECT {key} FROM {ref.relation} WHERE {lost} LIMIT 1")
    return str(rows[0][0]) if rows else None


def _holds_times(engine: Engine, ref: ColumnRef) -> bool:
    values = [value for (value,) in engine.fetch_all(f"SELECT {ref.sql} FROM {ref.relation} LIMIT 100") if value]
    return bool(values) and all(map(_ISO_TIME.fullmatch, values))


def id_key(engine: Engine, ref: ColumnRef) -> KeyColumn:
    """The column `id` as a key."""
    ref = engine.key_ref(ref)
    return _text_key(engine, ref, NOT_AVAILABLE) if ref.column.kind == "text" else _plain_key(engine, ref)


def _plain_key(engine: Engine, ref: ColumnRef) -> KeyColumn:
    return KeyColumn(_unless_missing(engine.dialect, ref, engine.exact(ref), NOT_AVAILABLE))


def _text_key(engine: Engine, ref: ColumnRef, missing: frozenset[str], *, loosely: bool = False) -> KeyColumn:
    """A column of any type, compared as text."""
    dialect = engine.dialect
    bare = dialect.lower_text.format(dialect.as_text(ref.sql, ref.column.kind))
    for space in " \xa0\t\r\n\ufeff":
        bare = f"REPLACE({bare}, {dialect.literal(space)}, '')"
    if loosely:
        return KeyColumn(_unless_missing(dialect, ref, render("loose_key", dialect=dialect, text=bare), missing))
    return KeyColumn(_unless_missing(dialect, ref, engine.key_text(ref), missing), bare)


def _unless_missing(dialect: Dialect, ref: ColumnRef, value: str, words: frozenset[str]) -> str:
    """The value, or NULL if the column holds NaN, empty text or one of these words."""
    key, kind = ref.sql, ref.column.kind
    if kind in ("float", "float32"):
        return dialect.unless_nan(key, value)
    if kind != "text":
        return value
    # The first two tests spare nearly every key the pattern.
    plainly_present = f"{key} BETWEEN '0' AND '9999999' OR LENGTH({dialect.trim(key)}) > {max(map(len, words))}"
    pattern = dialect.literal(f"^ *({'|'.join(re.escape(word) for word in sorted(words))})? *$".replace("\\#", "#"))
    rest = dialect.without.format(dialect.lower_text.format(key), pattern)
    return f"CASE WHEN {plainly_present} OR {rest} <> '' THEN {value} END"


def _rounded(engine: Engine, ref: ColumnRef) -> str | None:
    """The condition under which a key may have lost its last digits."""
    dialect, key = engine.dialect, ref.sql
    if ref.column.kind == "text":
        text = dialect.lower_text.format(key)
        return f"({text} LIKE '%e+%' AND {dialect.without.format(text, dialect.literal(_SHORTENED))} = '')"
    # The sum tells a float from an exact decimal, which some engines give the same kind.
    too_large = {"float32": f"ABS({key}) >= {2**24}", "float": f"ABS({key}) >= {2**53} AND {key} + 1 - {key} <> 1"}
    if ref.column.kind not in too_large:
        return None
    is_number = f" AND NOT {dialect.is_nan.format(key)}" if dialect.is_nan else ""
    return f"({too_large[ref.column.kind]}{is_number})"
