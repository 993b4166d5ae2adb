"""Numbers, times and keys that DuckDB holds as text. A column has one spelling; what does not fit it is an error."""

import re
from collections.abc import Sequence
from dataclasses import replace

from pipeline_eval.counts.values import NOT_AVAILABLE, fold, is_number
from pipeline_eval.engines.base import Engine, Place, Reading
from pipeline_eval.engines.files.filler import is_row
from pipeline_eval.engines.usage import Usage
from pipeline_eval.errors import DataError
from pipeline_eval.query.dialects import DUCKDB
from pipeline_eval.query.request import Source
from pipeline_eval.query.scan import render
from pipeline_eval.query.table import Column, Kind, Table, mentions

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


def _survey(engine: Engine, place: Place, tests: Sequence[str], rows: int | None = None) -> Sequence[int]:
    """How many distinct values meet each test on `pe_text`, among the first rows or all."""
    rows = None if place.table.condensed else rows  # Its first rows are not the file's.
    missing = _no_value("pe_text", place.column)
    return engine.one(
        render("spellings", column=place.sql, table=place.relation, tests=tests, rows=rows, missing=missing)
    )


def _reading(place: Place, sql: str, kind: Kind) -> Reading:
    return Reading(sql, kind, f"({sql} IS NULL AND NOT {_missing(place.sql)})")


def number(engine: Engine, place: Place) -> Reading:
    """Thousands marks are dropped only where the decimal mark is known, so that a late 1,234 is never a guess."""
    mark = place.source.decimal or _decimal_mark(engine, place)
    text = f"TRANSLATE({place.sql}, ',.', '.,')" if mark == "," else place.sql
    known = _NUMBER["."] if mark else _NUMBER["."].replace("[,'", "['")
    ungrouped = f"TRY_CAST(TRANSLATE({text}, ',''{_SPACES}', '') AS DOUBLE)"
    sql = f"COALESCE(TRY_CAST({text} AS DOUBLE), CASE WHEN {_matches(text, known)} THEN {ungrouped} END)"
    return _reading(place, sql, "float")


def _decimal_mark(engine: Engine, place: Place) -> str | None:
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


def moment(engine: Engine, place: Place) -> Reading:
    """Wall-clock time in the gate's zone."""
    text, zone = place.sql, DUCKDB.literal(str(engine.request.window.zone))
    if given := place.source.time_format:
        parsed = f"TRY_STRPTIME(TRIM({text}), {DUCKDB.literal(given)})"
        return _reading(place, f"TIMEZONE({zone}, {parsed})" if "%z" in given.lower() else parsed, "naive")
    other = _date_format(engine, place)
    with_seconds = rf"REGEXP_REPLACE({text}, '([T ]\d\d?:\d\d)\s*([Z+-])', '\1:00\2')"
    return _reading(
        place,
        f"CASE WHEN {_matches(text, _ISO)} THEN TRY_CAST({text} AS TIMESTAMP)"
        f" WHEN {_matches(text, _ISO_WITH_ZONE)}"
        f" THEN TIMEZONE({zone}, TRY_CAST({with_seconds} AS TIMESTAMPTZ))"
        f" WHEN {_matches(text, _EPOCH)}"
        f" THEN TIMEZONE({zone}, TO_TIMESTAMP({text}::DOUBLE / IF({text}::DOUBLE > 1e11, 1000, 1)))"
        + (f" ELSE {_parse(f'TRIM({text})', *_with_clocks(engine, place, other))} END" if other else " END"),
        "naive",
    )


def _parse(sql: str, *formats: str) -> str:
    # %Y would read the year 26 as such.
    listed = ", ".join(map(DUCKDB.literal, formats))
    return f"CASE WHEN REGEXP_MATCHES({sql}, '\\d{{4}}') THEN TRY_STRPTIME({sql}, [{listed}]) END"


def _with_clocks(engine: Engine, place: Place, date: str) -> list[str]:
    """The date's format with each clock's. The commonest comes first, since a format that does not fit is slow."""
    formats = [date + clock for clock in _CLOCKS]
    fits = _survey(engine, place, [f"{_parse('pe_text', own)} IS NOT NULL" for own in formats], _FIRST_ROWS // 20)
    return sorted(formats, key=lambda own: -fits[formats.index(own)])


def _date_format(engine: Engine, place: Place) -> str | None:
    """The one format that fits the most days that are not ISO dates."""
    other = f"NOT {_matches('pe_text', f'{_ISO}|{_ISO_WITH_ZONE}|{_EPOCH}')}"
    if not _survey(engine, place, [other], _FIRST_ROWS)[0]:
        return None
    days = place._replace(sql=rf"REGEXP_REPLACE({place.sql}, '[T ]\d\d?:\d\d.*', '')")  # Far fewer than the times.
    fits = _survey(engine, days, [f"{other} AND {_parse('pe_text', date)} IS NOT NULL" for date in _DATES])
    best = [date for date, n in zip(_DATES, fits, strict=True) if n and n == max(fits)]
    if len(best) > 1 and _survey(engine, days, [f"{_parse('pe_text', best[0])} <> {_parse('pe_text', best[1])}"])[0]:
        raise DataError(
            f"{place.table.label}: in the column {place.column.name!r}, day and month cannot be told apart."
            f" Set `time_format` to {best[0]!r} or {best[1]!r}, followed by the clock's format if there is one."
        )
    return best[0] if best else None


def _typed(engine: Engine, table: Table, source: Source, column: Column, usage: Usage, *, shown: bool = False) -> str:
    """A text column as what the user's SQL takes it for. One that is `shown` in the result loses no spelling."""
    name = DUCKDB.identifier(column.stored_as or column.name)
    place, text = Place(name, column, table.sql, table, source), f"NULLIF(TRIM({name}), '')"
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
        value, what = moment(engine, place).sql, "a date or time. Correct it, or set `time_format`."
        if any(re.fullmatch(_ISO_WITH_ZONE, day) for day in days + usage.limiting_days):
            value = f"({value})::TIMESTAMPTZ"  # Beside a time without a zone, DuckDB would drop the literal's offset.
    elif (values and usage.ordered_as_number) or (numbers >= enough and (ordered or rounded or not keeps_spelling)):
        value, what = number(engine, place).sql, "a number. Correct it, remove any unit, or set `decimal`."
    else:
        return "NULL" if ordered and not values else text
    before, after = f"{table.label}: the column {column.name!r} holds '", f"', which cannot be read as {what}"
    error = f"ERROR({DUCKDB.literal(before)} || {name} || {DUCKDB.literal(after)})"
    return f"CASE WHEN NOT {_no_value(name, column)} THEN COALESCE({value}, {error}) END"


def _mentioned(table: Table, sql: str) -> list[Column]:
    """The text columns that some SQL may refer to."""
    return [column for column in table.columns if column.kind == "text" and mentions(sql, column.name)]


def typed_for_filter(engine: Engine, table: Table, source: Source, where: str) -> Table:
    """Give `where` numbers and times to compare, while labels keep the text that they were written in."""
    kept = {column: f"pe_text_{at}" for at, column in enumerate(_mentioned(table, where))}
    if not kept:
        return table
    names = {column: DUCKDB.identifier(column.stored_as or column.name) for column in kept}
    typed = ", ".join(f"{_typed(engine, table, source, c, Usage(where, c.name))} AS {names[c]}" for c in kept)
    texts = ", ".join(f"pe_file.{names[column]} AS {alias}" for column, alias in kept.items())
    columns = [column._replace(stored_as=kept[column]) if column in kept else column for column in table.columns]
    sql = f"(SELECT * REPLACE ({typed}), {texts} FROM (SELECT * FROM {table.sql}) AS pe_file)"
    return replace(table, sql=sql, columns=columns)


def typed_for_query(engine: Engine, table: Table, source: Source, query: str, where: str | None) -> str:
    """Give a query and its filter numbers and times, except in the columns that become the gate's labels and slices."""
    request = engine.request
    condition = f"EXISTS (SELECT * FROM (\n{query}\n)) AND (\n{where or 'TRUE'}\n)"
    shown = [request.actual, *(m.column for m in (request.model, request.champion) if m and not m.scored)]
    shown += [part.column for grouping in request.groupings for part in grouping if not part.period]
    typed = []
    for column in _mentioned(table, f"{query}\n{where or ''}"):
        usage = Usage(condition, column.name, [other.name for other in table.columns])
        is_shown = fold(column.name) in map(fold, shown) or usage.renamed_to(shown)
        value = _typed(engine, table, source, column, usage, shown=is_shown)
        typed.append(f"{value} AS {DUCKDB.identifier(column.stored_as or column.name)}")
    replaced = f" REPLACE ({', '.join(typed)})" if typed else ""
    rows = f"(SELECT * FROM {table.sql} WHERE {is_row(table)})" if table.delimited else table.sql
    return f"(SELECT *{replaced} FROM {rows})"
