"""Reword an engine's error whose text may quote a row.

Engines quote values in too many ways to cut them out. So none of their text is shown: only a cause from the list here,
and the error's code.
"""

import re
from typing import Literal

from pipeline_eval.engines.libraries import packages_of

Stage = Literal["connecting", "describing", "reading"]  # The source, a statement without its rows, or rows.

_TYPES = "Check the types in `where` or `query`, or in what computes the source."
_VALUE_CAUSES = {
    r"divi(sion|de).by.zero": "A row made the SQL divide by zero. Guard the divisor with NULLIF.",
    r"cannot take (square root|logarithm)|is undefined outside|zero raised to": (
        "A row made the SQL compute what is no number, such as the root of -1 or the logarithm of 0. Guard the"
        " argument, as in `sqrt(CASE WHEN x >= 0 THEN x END)`."
    ),
    r"out.of.range|overflow": f"A value is out of range for its type. {_TYPES}",
    r"(could not|cannot|can't|failed to|unable to) (convert|cast|parse|be cast|be converted|be parsed)|conversion"
    r"|invalid input (syntax|value)|invalid.(cast|format|datetime)|cast_invalid|incorrect \w+ value"
    r"|malformed json at": (f"A value could not be converted to the type that the SQL needs. {_TYPES}"),
}
_OTHER_CAUSES = {
    r"partition elimination": (
        "The table requires a filter on its partition column. Name that column as `time` and give a window, or filter"
        " on it in `where` or `query`, as in `day >= DATE(:start)`."
    ),
    r"read.?only": "The SQL tried to write, and the gate's session is read-only. Take that out of `where` or `query`.",
    r"permission|denied|privilege": "The engine denied access. Grant the gate's user the right to read the source.",
    r"memory|bad_alloc": "The engine ran out of memory. Give it more, or narrow the rows with `where` or a window.",
    r"no space|disk": "The engine ran out of disk space. Free some, or narrow the rows with `where` or a window.",
    r"cancel|timeout|time.?limit|execution.time": "The engine stopped the query. Raise its limit on a query's time.",
    r"existing extension": "A gate loads only the extensions that are installed. Install it, or convert the data.",
    r"data type mismatch": "The parts of the source differ in a column's type. Write them all alike.",
    r"collation": "Two text columns differ in collation. Convert one of them in a `query`.",
    r"more than (one|1) row": "A subquery in `where` or `query` gave more than one row. Make it give one.",
    r"json": "Some JSON is malformed, or not of the shape that the SQL needs. Correct it, or export it again.",
    r"csv": "A CSV file is malformed. Export it again.",
    r"parquet|magic bytes|tprotocol|corrupt": "A file is cut off or corrupt. Export it again, or give its `format`.",
}
_UNKNOWN_CAUSE = "The engine stopped at a row. Check `where`, `query` and `extract`, or what computes the source."
_TO_SEE = "The engine's own words may quote a row. To see them, run the query that `pipeline-eval sql` prints."
# Where each engine starts its message with one: Trino, Spark, ClickHouse, MySQL.
_CODE = r"\w+\(type=\w+, name=(\w+)|(?:\([\w.]+\) )?\[([A-Z_.]+)\]|[^'\"]{0,80}?[Cc]ode: (\d+)|\((\d+), ['\"]"
# The parts of DuckDB's and Polars' messages that say where a fault is, and hold no value.
_LOCATION = (
    r"""^(?:Malformed JSON|JSON transform error) in file "[^"]+", (?:at byte \d+ )?in [\w/]+ \d+"""
    r"""|duplicate key "\w+"$|Expected OBJECT|^CSV Error on Line: \d+"""
    r"|^No magic bytes found at end of file '[^']+'|^File '[^']+' too small to be a Parquet file"
    r'|data type mismatch for column \w+|Extension "\w+" is an existing extension'
    r"|(?<=failed: python: )\w+: [A-Za-z ]*"  # The caller's own function, up to the first sign or digit.
)
# What the product's own SQL raises through DuckDB's ERROR().
_RAISED_BY_OUR_SQL = (
    r"', which cannot be read as (a number|a date)| repeats its header | is UTF-8 read as Windows-1252,"
)
# DuckDB raises these classes for a statement, a file or the machine, and any other for a value.
_DUCKDB_WITHOUT_ROWS = "(Binder|Catalog|Parser|Syntax|IO|HTTP|Permission|Connection|Transaction)Exception"
_ENGINE_LIBRARIES = {"duckdb", "polars", "pyarrow", "pyspark"}


def is_about_a_value(text: str) -> bool:
    return any(re.search(words, text, re.IGNORECASE) for words in (*_VALUE_CAUSES, _RAISED_BY_OUR_SQL))


def may_quote_a_row(error: BaseException | None, text: str, stage: Stage) -> bool:
    library = packages_of(error)[0]
    if library == "duckdb":
        return not re.fullmatch(_DUCKDB_WITHOUT_ROWS, type(error).__name__)
    if stage == "describing" or library == "polars":
        # An engine may run a subquery while it only describes a query. ClickHouse then says "while executing".
        return is_about_a_value(text) or "while executing" in text
    return stage == "reading"


def cause_without_values(error: BaseException | None, text: str) -> str:
    """The cause and the cure, with nothing of the text but the error's code or its place in a file."""
    if packages_of(error)[0] == "duckdb" and re.search(_RAISED_BY_OUR_SQL, text):
        return text
    kind = type(error).__name__
    causes = _VALUE_CAUSES | _OTHER_CAUSES
    fitting = (cause for words, cause in causes.items() if re.search(words, f"{kind} {text}", re.IGNORECASE))
    cause = next(fitting, _UNKNOWN_CAUSE)
    if locations := re.findall(_LOCATION, text):
        return f"{': '.join(locations).strip()}. {cause}"
    code = re.match(_CODE, text)
    return f"{cause}\n{kind} {code[code.lastindex or 0]}: {_TO_SEE}" if code else f"{cause}\n{kind}: {_TO_SEE}"


def unexpected(error: Exception) -> str:
    """The message for an error that nothing caught."""
    if packages_of(error)[0] in _ENGINE_LIBRARIES:
        return cause_without_values(error, str(error))
    return f"An unexpected {type(error).__name__} ended the run: {error}"
