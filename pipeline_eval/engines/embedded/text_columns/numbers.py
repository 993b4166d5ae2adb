"""Read a text column as numbers, with either decimal mark."""

from pipeline_eval.engines.base import ColumnRef, Engine, ParsedColumn
from pipeline_eval.engines.embedded.text_columns.survey import FIRST_ROWS, matches, parsed_as, survey
from pipeline_eval.errors import DataError

_SPACES = " \xa0\u202f\u2009’"  # Marks that can only mean thousands.
# By decimal mark. 1,234 and 1.234 fit both, and may each be a thousand times the other.
NUMBER = {
    mark: rf"\s*[+-]?(\d+|[1-9]\d{{0,2}}([{other}'{_SPACES}]\d{{3}})+|[{mark}]\d+)([{mark}]\d*)?([eE][+-]?\d+)?\s*"
    for mark, other in (".,", ",.")
}


def parse_numbers(engine: Engine, ref: ColumnRef) -> ParsedColumn:
    """Thousands marks are dropped only where the decimal mark is known, so that a late 1,234 is never a guess."""
    mark = ref.source.decimal or _decimal_mark(engine, ref)
    text = f"TRANSLATE({ref.sql}, ',.', '.,')" if mark == "," else ref.sql
    known = NUMBER["."] if mark else NUMBER["."].replace("[,'", "['")
    ungrouped = f"TRY_CAST(TRANSLATE({text}, ',''{_SPACES}', '') AS DOUBLE)"
    sql = f"COALESCE(TRY_CAST({text} AS DOUBLE), CASE WHEN {matches(text, known)} THEN {ungrouped} END)"
    return parsed_as(ref, sql, "float")


def _decimal_mark(engine: Engine, ref: ColumnRef) -> str | None:
    """The mark that some value proves, else the usual one for the separator. None if no value has a mark."""
    usual, other = ",." if ref.table.decimal_comma else ".,"
    fits = {mark: matches("pe_text", pattern) for mark, pattern in NUMBER.items()}
    tests = [f"{fits[usual]} AND NOT {fits[other]}", f"{fits[other]} AND NOT {fits[usual]}"]
    tests += [f"{fits[usual]} AND CONTAINS(pe_text, '{mark}')" for mark in (usual, other)]
    only_usual, only_other, with_usual, with_other = survey(engine, ref, tests, FIRST_ROWS)
    if not only_usual and not only_other and (with_other or ref.table.decimal_comma):
        only_usual, only_other, with_usual, with_other = survey(engine, ref, tests)
    if ref.table.several_separators and all(survey(engine, ref, tests)[2:]):
        raise DataError(
            f"{ref.table.label}: the column {ref.column.name!r} has numbers like 0,9 and like 1.250, and only some"
            " of the files use semicolons, so the point may mark decimals or thousands. Save all the files alike."
        )
    if only_usual or only_other:
        return usual if only_usual else other
    if with_other:
        raise DataError(
            f"{ref.table.label}: the column {ref.column.name!r} has numbers like 1{other}234, in which"
            f" {other!r} may mark decimals or thousands. Set `decimal` to '{other}' for decimals, or to '{usual}'."
        )
    return usual if with_usual and usual == "," else None
