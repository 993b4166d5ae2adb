"""Read a text column as dates and times, in the format that its values show."""

from collections.abc import Callable

from pipeline_eval.engines.base import ColumnRef, Engine, ParsedColumn
from pipeline_eval.engines.embedded.text_columns import zones
from pipeline_eval.engines.embedded.text_columns.survey import FIRST_ROWS, matches, parsed_as, survey
from pipeline_eval.errors import DataError
from pipeline_eval.query.dialects import DUCKDB

_EPOCH = r"1\d{9}(\d{3})?(\.\d+)?"  # Seconds or milliseconds since 1970, from 2001 to 2033.
_ISO = r"\s*\d{4}[-/]\d\d?[-/]\d\d?([T ]\d\d?:\d\d(:\d\d(\.\d+)?)?)?\s*"
ISO_WITH_ZONE = _ISO + r"(Z|UTC|[+-]\d\d(:?\d\d)?)\s*"
_DATES = ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y", "%m-%d-%Y", "%Y%m%d", "%Y.%m.%d"]
_DATES += ["%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y"]
_CLOCKS = ["", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p"]


def parse_times(engine: Engine, ref: ColumnRef, in_zone: Callable[[zones.Conversion, str], str]) -> ParsedColumn:
    """Instants if the first rows hold any, else wall-clock times. `in_zone` converts the other kind."""
    text = ref.sql
    if given := ref.source.time_format:
        parsed = f"TRY_STRPTIME(TRIM({text}), {DUCKDB.literal(given)})"
        return parsed_as(ref, parsed, "instant" if "%z" in given.lower() else "naive")
    instants = f"{ISO_WITH_ZONE}|{_EPOCH}"
    other = f"NOT {matches('pe_text', f'{_ISO}|{instants}')}"
    has_others, has_instants = survey(engine, ref, [other, matches("pe_text", instants)], FIRST_ROWS)
    wall_clock = f"WHEN {matches(text, _ISO)} THEN TRY_CAST({text} AS TIMESTAMP)"
    if has_others and (date := _date_format(engine, ref, other)):
        spelled = _parse(f"TRIM({text})", *_with_clocks(engine, ref, date))
        wall_clock += f" WHEN NOT {matches(text, instants)} THEN {spelled}"
    with_seconds = rf"REGEXP_REPLACE({text}, '([T ]\d\d?:\d\d)\s*([Z+-])', '\1:00\2')"
    instant = (
        f"WHEN {matches(text, ISO_WITH_ZONE)} THEN TRY_CAST({with_seconds} AS TIMESTAMPTZ)"
        f" WHEN {matches(text, _EPOCH)} THEN TO_TIMESTAMP({text}::DOUBLE / IF({text}::DOUBLE > 1e11, 1000, 1))"
    )
    if has_instants:
        rest = in_zone(zones.instant_of, f"CASE {wall_clock} END")
        return parsed_as(ref, f"CASE {instant} ELSE {rest} END", "instant")
    rest = in_zone(zones.wall_clock_of, f"CASE {instant} END")
    return parsed_as(ref, f"CASE {wall_clock} ELSE {rest} END", "naive")


def _parse(sql: str, *formats: str) -> str:
    # %Y would read the year 26 as such.
    each = ", ".join(map(DUCKDB.literal, formats))
    return f"CASE WHEN REGEXP_MATCHES({sql}, '\\d{{4}}') THEN TRY_STRPTIME({sql}, [{each}]) END"


def _with_clocks(engine: Engine, ref: ColumnRef, date: str) -> list[str]:
    """The date's format with each clock's. The commonest comes first, since a format that does not fit is slow."""
    formats = [date + clock for clock in _CLOCKS]
    fits = survey(engine, ref, [f"{_parse('pe_text', form)} IS NOT NULL" for form in formats], FIRST_ROWS // 20)
    return sorted(formats, key=lambda form: -fits[formats.index(form)])


def _date_format(engine: Engine, ref: ColumnRef, other: str) -> str | None:
    """The one format that fits the most days among the values that meet the test `other`."""
    days = ref._replace(sql=rf"REGEXP_REPLACE({ref.sql}, '[T ]\d\d?:\d\d.*', '')")  # Far fewer than the times.
    fits = survey(engine, days, [f"{other} AND {_parse('pe_text', date)} IS NOT NULL" for date in _DATES])
    best = [date for date, n in zip(_DATES, fits, strict=True) if n and n == max(fits)]
    if len(best) > 1 and survey(engine, days, [f"{_parse('pe_text', best[0])} <> {_parse('pe_text', best[1])}"])[0]:
        raise DataError(
            f"{ref.table.label}: in the column {ref.column.name!r}, day and month cannot be told apart."
            f" Set `time_format` to {best[0]!r} or {best[1]!r}, followed by the clock's format if there is one."
        )
    return best[0] if best else None
