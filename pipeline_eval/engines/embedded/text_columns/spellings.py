"""Numbers, times and keys that DuckDB holds as text. A column has one spelling; what does not fit it is an error."""

import re
from collections.abc import Sequence
from itertools import chain
from typing import TYPE_CHECKING

from pipeline_eval.counts.values import NOT_AVAILABLE, is_number
from pipeline_eval.engines.base import ColumnRef, Engine, ParsedColumn
from pipeline_eval.engines.embedded.text_columns import zones
from pipeline_eval.errors import DataError, listed
from pipeline_eval.query.dialects import DUCKDB
from pipeline_eval.query.scan import render
from pipeline_eval.query.table import Column, ColumnKind

if TYPE_CHECKING:
    from pipeline_eval.engines.embedded.engine import ReadsText
    from pipeline_eval.engines.embedded.user_sql.usage import Usage

_FIRST_ROWS = 20_000
_SPACES = " \xa0\u202f\u2009’"  # Marks that can only mean thousands.
# By decimal mark. 1,234 and 1.234 fit both, and may each be a thousand times the other.
_NUMBER = {
    mark: rf"\s*[+-]?(\d+|[1-9]\d{{0,2}}([{other}'{_SPACES}]\d{{3}})+|[{mark}]\d+)([{mark}]\d*)?([eE][+-]?\d+)?\s*"
    for mark, other in (".,", ",.")
}
_EPOCH = r"1\d{9}(\d{3})?(\.\d+)?"  # Seconds or milliseconds since 1970, from 2001 to 2033.
_ISO = r"\s*\d{4}[-/]\d\d?[-/]\d\d?([T ]\d\d?:\d\d(:\d\d(\.\d+)?)?)?\s*"
_ISO_WITH_ZONE = _ISO + r"(Z|UTC|[+-]\d\d(:?\d\d)?)\s*"
_DATES = ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y", "%m-%d-%Y", "%Y%m%d", "%Y.%m.%d"]
_DATES += ["%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y"]
_WHOLE = r"[+-]?(0|[1-9]\d{0,17})"
_PADDED = r"0\d+|\d{16,}"  # Codes and long ids, which a float would change.
_FRACTION = r"[+-]?\d*\.\d*[1-9]\d*"
_DATED = r"\d\d?[-/. ]\w{1,9}[-/. ]\d{4}\b.*|\d{4}[-/.]\d\d?[-/.]\d\d?([T ]\d.*)?|[A-Za-z]{3,9} \d\d?, \d{4}\b.*"
_CLOCKS = ["", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p"]


def _missing(sql: str) -> str:
    return f"LOWER(TRIM({sql})) IN ({', '.join(map(DUCKDB.literal, sorted({'', *NOT_AVAILABLE})))})"


def _no_value(sql: str, column: Column) -> str:
    """Missing, or part of a repeated header."""
    name = DUCKDB.literal("" if is_number(column.name) else column.name.strip())
    return f"({_missing(sql)} OR LOWER(TRIM({sql}, ' \"' || CHR(65279))) = LOWER({name}))"


def _matches(sql: str, pattern: str) -> str:
    return f"REGEXP_FULL_MATCH({sql}, {DUCKDB.literal(pattern)})"


def _survey(engine: Engine, place: ColumnRef, tests: Sequence[str], rows: int | None = None) -> Sequence[int]:
    """How many distinct values meet each test on `pe_text`, among the first rows or all."""
    rows = None if place.table.condensed else rows  # Its first rows are not the file's.
    missing = _no_value("pe_text", place.column)
    return engine.one(
        render("spellings", column=place.sql, table=place.relation, tests=tests, rows=rows, missing=missing)
    )


def _reading(place: ColumnRef, sql: str, kind: ColumnKind) -> ParsedColumn:
    return ParsedColumn(sql, kind, f"({sql} IS NULL AND NOT {_missing(place.sql)})")


def number(engine: Engine, place: ColumnRef) -> ParsedColumn:
    """Thousands marks are dropped only where the decimal mark is known, so that a late 1,234 is never a guess."""
    mark = place.source.decimal or _decimal_mark(engine, place)
    text = f"TRANSLATE({place.sql}, ',.', '.,')" if mark == "," else place.sql
    known = _NUMBER["."] if mark else _NUMBER["."].replace("[,'", "['")
    ungrouped = f"TRY_CAST(TRANSLATE({text}, ',''{_SPACES}', '') AS DOUBLE)"
    sql = f"COALESCE(TRY_CAST({text} AS DOUBLE), CASE WHEN {_matches(text, known)} THEN {ungrouped} END)"
    return _reading(place, sql, "float")


def _decimal_mark(engine: Engine, place: ColumnRef) -> str | None:
    """The mark that some value proves, else the usual one for the separator. None if no value has a mark."""
    usual, other = ",." if place.table.decimal_comma else ".,"
    fits = {mark: _matches("pe_text", pattern) for mark, pattern in _NUMBER.items()}
    tests = [f"{fits[usual]} AND NOT {fits[other]}", f"{fits[other]} AND NOT {fits[usual]}"]
    tests += [f"{fits[usual]} AND CONTAINS(pe_text, '{mark}')" for mark in (usual, other)]
    only_usual, only_other, with_usual, with_other = _survey(engine, place, tests, _FIRST_ROWS)
    if not only_usual and not only_other and (with_other or place.table.decimal_comma):
        only_usual, only_other, with_usual, with_other = _survey(engine, place, tests)
    if place.table.several_separators and all(_survey(engine, place, tests)[2:]):
        raise DataError(
            f"{place.table.label}: the column {place.column.name!r} has numbers like 0,9 and like 1.250, and only some"
            " of the files use semicolons, so the point may mark decimals or thousands. Save all the files alike."
        )
    if only_usual or only_other:
        return usual if only_usual else other
    if with_other:
        raise DataError(
            f"{place.table.label}: the column {place.column.name!r} has numbers like 1{other}234, in which"
            f" {other!r} may mark decimals or thousands. Set `decimal` to '{other}' for decimals, or to '{usual}'."
        )
    return usual if with_usual and usual == "," else None


def moment(engine: "ReadsText", place: ColumnRef) -> ParsedColumn:
    """Instants if the first rows hold any, else wall-clock times. The gate's zone converts the other kind."""
    text = place.sql
    if given := place.source.time_format:
        parsed = f"TRY_STRPTIME(TRIM({text}), {DUCKDB.literal(given)})"
        return _reading(place, parsed, "instant" if "%z" in given.lower() else "naive")
    instants = f"{_ISO_WITH_ZONE}|{_EPOCH}"
    other = f"NOT {_matches('pe_text', f'{_ISO}|{instants}')}"
    has_others, has_instants = _survey(engine, place, [other, _matches("pe_text", instants)], _FIRST_ROWS)
    wall_clock = f"WHEN {_matches(text, _ISO)} THEN TRY_CAST({text} AS TIMESTAMP)"
    if has_others and (date := _date_format(engine, place, other)):
        spelled = _parse(f"TRIM({text})", *_with_clocks(engine, place, date))
        wall_clock += f" WHEN NOT {_matches(text, instants)} THEN {spelled}"
    with_seconds = rf"REGEXP_REPLACE({text}, '([T ]\d\d?:\d\d)\s*([Z+-])', '\1:00\2')"
    instant = (
        f"WHEN {_matches(text, _ISO_WITH_ZONE)} THEN TRY_CAST({with_seconds} AS TIMESTAMPTZ)"
        f" WHEN {_matches(text, _EPOCH)} THEN TO_TIMESTAMP({text}::DOUBLE / IF({text}::DOUBLE > 1e11, 1000, 1))"
    )
    if has_instants:
        rest = engine.in_zone(zones.instant_of, f"CASE {wall_clock} END")
        return _reading(place, f"CASE {instant} ELSE {rest} END", "instant")
    rest = engine.in_zone(zones.wall_clock_of, f"CASE {instant} END")
    return _reading(place, f"CASE {wall_clock} ELSE {rest} END", "naive")


def _parse(sql: str, *formats: str) -> str:
    # %Y would read the year 26 as such.
    each = ", ".join(map(DUCKDB.literal, formats))
    return f"CASE WHEN REGEXP_MATCHES({sql}, '\\d{{4}}') THEN TRY_STRPTIME({sql}, [{each}]) END"


def _with_clocks(engine: Engine, place: ColumnRef, date: str) -> list[str]:
    """The date's format with each clock's. The commonest comes first, since a format that does not fit is slow."""
    formats = [date + clock for clock in _CLOCKS]
    fits = _survey(engine, place, [f"{_parse('pe_text', own)} IS NOT NULL" for own in formats], _FIRST_ROWS // 20)
    return sorted(formats, key=lambda own: -fits[formats.index(own)])


def _date_format(engine: Engine, place: ColumnRef, other: str) -> str | None:
    """The one format that fits the most days among the values that meet the test `other`."""
    days = place._replace(sql=rf"REGEXP_REPLACE({place.sql}, '[T ]\d\d?:\d\d.*', '')")  # Far fewer than the times.
    fits = _survey(engine, days, [f"{other} AND {_parse('pe_text', date)} IS NOT NULL" for date in _DATES])
    best = [date for date, n in zip(_DATES, fits, strict=True) if n and n == max(fits)]
    if len(best) > 1 and _survey(engine, days, [f"{_parse('pe_text', best[0])} <> {_parse('pe_text', best[1])}"])[0]:
        raise DataError(
            f"{place.table.label}: in the column {place.column.name!r}, day and month cannot be told apart."
            f" Set `time_format` to {best[0]!r} or {best[1]!r}, followed by the clock's format if there is one."
        )
    return best[0] if best else None


def typed(engine: "ReadsText", place: ColumnRef, usage: "Usage", *, shown: bool) -> str:
    """A text column as what the user's SQL takes it for. One that is `shown` in the result loses no spelling."""
    name, column = place.sql, place.column
    text = f"NULLIF(TRIM({name}), '')"
    ordered, days = usage.ordered, usage.days
    if usage.as_text and not ordered and not days:
        return text
    numeric = "|".join(_NUMBER.values()) + r"|[+-]?(?i:inf|infinity)"
    like_days = "|".join(sorted({re.sub(r"\d", r"\\d", re.escape(day)) for day in days}))
    patterns = _WHOLE, "(?i:true|false)", numeric, _PADDED, _FRACTION, _DATED, like_days
    tests = ["TRUE", *(_matches("pe_text", pattern) for pattern in patterns)]
    values, wholes, truths, numbers, padded, fractions, dates, alike = _survey(engine, place, tests)
    # As text, a day would never equal a date that is spelled in another way.
    ordered = ordered or (bool(days) and dates > alike)
    if usage.as_text and not ordered:
        return text
    if values and values in (wholes, truths):
        return f"TRY_CAST(TRIM({name}) AS {'BIGINT' if wholes else 'BOOLEAN'})"
    # Text that is put in order by mistake gives no error, so there a few stray values must not keep a column text.
    enough = (values / 2 if ordered else values) or 1
    keeps_spelling = shown or padded
    rounded = fractions and usage.equated  # In DuckDB, '1.4' = 1.
    if dates >= enough and (ordered or not shown):
        time, what = moment(engine, place), "a date or time. Correct it, or set `time_format`."
        value = time.sql if time.kind == "instant" else as_precise_as_literals(time.sql, usage)
    elif (values and usage.ordered_as_number) or (numbers >= enough and (ordered or rounded or not keeps_spelling)):
        if fractions and not ordered and not usage.equated and usage.matched_with_column:
            _refuse_two_spellings(engine, place)
        value, what = number(engine, place).sql, "a number. Correct it, remove any unit, or set `decimal`."
    elif values:
        return text
    else:  # Every value is missing, or a word such as None that may be meant as written.
        return "NULL" if ordered else f"IF(LOWER({text}) = 'nan', NULL, {text})"
    before, after = f"{place.table.label}: the column {column.name!r} holds '", f"', which cannot be read as {what}"
    error = f"ERROR({DUCKDB.literal(before)} || {name} || {DUCKDB.literal(after)})"
    return f"CASE WHEN NOT {_no_value(name, column)} THEN COALESCE({value}, {error}) END"


def _refuse_two_spellings(engine: Engine, place: ColumnRef) -> None:
    """As versions 1.1 and 1.10 differ, and as amounts they do not."""
    sql = render("two_spellings", column=place.sql, table=place.relation, fraction=_matches("pe_text", _FRACTION))
    for spellings in chain.from_iterable(list(engine.fetch(sql))):
        name = place.column.name
        raise DataError(
            f"{place.table.label}: the column {name!r} holds {listed(spellings)}, which are equal only as numbers, and"
            f" the SQL matches it with another column. Write {name}::TEXT or {name}::DOUBLE on both sides."
        )


def as_precise_as_literals(time: str, usage: "Usage") -> str:
    """DuckDB would drop a literal's offset beside a time without a zone, and its clock beside a date."""
    literals = usage.days + usage.limiting_days
    if any(re.fullmatch(_ISO_WITH_ZONE, day) for day in literals):
        return f"({time})::TIMESTAMPTZ"
    return f"({time})::TIMESTAMP" if any(":" in day for day in literals) else time
