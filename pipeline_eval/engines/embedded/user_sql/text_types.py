"""Give a text column the type that the user's SQL takes it for: text, a number, a boolean or a time."""

import re

from pipeline_eval.engines.base import ColumnRef, Engine
from pipeline_eval.engines.embedded.text_columns.numbers import NUMBER
from pipeline_eval.engines.embedded.text_columns.survey import is_no_value, matches, survey
from pipeline_eval.engines.embedded.text_columns.times import ISO_WITH_ZONE
from pipeline_eval.engines.embedded.user_sql.usage import ColumnUsage
from pipeline_eval.errors import DataError, listed
from pipeline_eval.query.dialects import DUCKDB
from pipeline_eval.query.scan import render

_WHOLE = r"[+-]?(0|[1-9]\d{0,17})"
_PADDED = r"0\d+|\d{16,}"  # Codes and long ids, which a float would change.
_FRACTION = r"[+-]?\d*\.\d*[1-9]\d*"
_DATED = r"\d\d?[-/. ]\w{1,9}[-/. ]\d{4}\b.*|\d{4}[-/.]\d\d?[-/.]\d\d?([T ]\d.*)?|[A-Za-z]{3,9} \d\d?, \d{4}\b.*"


def typed_text(engine: Engine, ref: ColumnRef, usage: ColumnUsage, *, shown: bool) -> str:
    """A text column as what the user's SQL takes it for. One that is `shown` in the result loses no spelling."""
    name, column = ref.sql, ref.column
    text = f"NULLIF(TRIM({name}), '')"
    ordered, days = usage.ordered, usage.days
    if usage.as_text and not ordered and not days:
        return text
    numeric = "|".join(NUMBER.values()) + r"|[+-]?(?i:inf|infinity)"
    like_days = "|".join(sorted({re.sub(r"\d", r"\\d", re.escape(day)) for day in days}))
    patterns = _WHOLE, "(?i:true|false)", numeric, _PADDED, _FRACTION, _DATED, like_days
    tests = ["TRUE", *(matches("pe_text", pattern) for pattern in patterns)]
    values, wholes, truths, numbers, padded, fractions, dates, alike = survey(engine, ref, tests)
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
        time, what = engine.as_time(ref), "a date or time. Correct it, or set `time_format`."
        value = time.sql if time.kind == "instant" else as_precise_as_literals(time.sql, usage)
    elif (values and usage.ordered_as_number) or (numbers >= enough and (ordered or rounded or not keeps_spelling)):
        if fractions and not ordered and not usage.equated and usage.matched_with_column:
            _refuse_two_spellings(engine, ref)
        value, what = engine.as_number(ref).sql, "a number. Correct it, remove any unit, or set `decimal`."
    elif values:
        return text
    else:  # Every value is missing, or a word such as None that may be meant as written.
        return "NULL" if ordered else f"IF(LOWER({text}) = 'nan', NULL, {text})"
    before, after = f"{ref.table.label}: the column {column.name!r} holds '", f"', which cannot be read as {what}"
    error = f"ERROR({DUCKDB.literal(before)} || {name} || {DUCKDB.literal(after)})"
    return f"CASE WHEN NOT {is_no_value(name, column)} THEN COALESCE({value}, {error}) END"


def _refuse_two_spellings(engine: Engine, ref: ColumnRef) -> None:
    """As versions 1.1 and 1.10 differ, and as amounts they do not."""
    sql = render("two_spellings", column=ref.sql, table=ref.relation, fraction=matches("pe_text", _FRACTION))
    for spellings in engine.fetch_all(sql):
        name = ref.column.name
        raise DataError(
            f"{ref.table.label}: the column {name!r} holds {listed(spellings)}, which are equal only as numbers, and"
            f" the SQL matches it with another column. Write {name}::TEXT or {name}::DOUBLE on both sides."
        )


def as_precise_as_literals(time: str, usage: ColumnUsage) -> str:
    """DuckDB would drop a literal's offset beside a time without a zone, and its clock beside a date."""
    literals = usage.days + usage.limiting_days
    if any(re.fullmatch(ISO_WITH_ZONE, day) for day in literals):
        return f"({time})::TIMESTAMPTZ"
    return f"({time})::TIMESTAMP" if any(":" in day for day in literals) else time
