"""NaN as a missing value in DuckDB's SQL. DuckDB itself takes it for a number that exceeds all others."""

import re
from typing import Any

from pipeline_eval.counts.values import fold
from pipeline_eval.query.dialects import DUCKDB


def without_nan(value: str, name: str, kind: Any, user_sql: str) -> str:
    """A value of a DuckDB type, with NULL for each NaN in it that the user's SQL may see. `name` is what that calls it.

    A value that needs no change comes back as it is.
    """
    match kind.id:
        case "float" | "double":
            # Not NULLIF: DuckDB takes a Parquet file's statistics for proof that no value equals NaN.
            return f"CASE WHEN NOT ISNAN({value}) THEN {value} END"
        case "list" | "array":
            return _list(value, kind.children[0][1], kind, user_sql) or value
        case "map":
            values = _list(f"MAP_VALUES({value})", kind.children[1][1], f"{kind.children[1][1]}[]", user_sql)
            return f"MAP(MAP_KEYS({value}), {values})" if values else value
        case "struct":
            return _struct(value, name, kind, user_sql)
    return value


def _list(value: str, item_kind: Any, kind: object, user_sql: str) -> str | None:
    item = without_nan("pe_item", "", item_kind, user_sql)
    return None if item == "pe_item" else f"LIST_TRANSFORM({value}, lambda pe_item: {item})::{kind}"


def _struct(value: str, name: str, kind: Any, user_sql: str) -> str:
    stored = {field: f"STRUCT_EXTRACT({value}, {DUCKDB.literal(field)})" for field, _ in kind.children}
    fields = {
        field: without_nan(stored[field], field, field_kind, user_sql) if _has(user_sql, field) else stored[field]
        for field, field_kind in kind.children
    }
    if fields == stored:
        return value
    packed = f"{{{', '.join(f'{DUCKDB.literal(field)}: {sql}' for field, sql in fields.items())}}}"
    # The test for NULL makes DuckDB read every field, so it is left out if the SQL only ever goes on to a field.
    if _has(user_sql, name) and not _has(user_sql, name, followed_by=r"(?!\"?\.)"):
        return packed
    return f"CASE WHEN {value} IS NOT NULL THEN {packed} END"


def _has(sql: str, name: str, followed_by: str = "") -> bool:
    """Strings are searched too, since `m['score']` names a field."""
    return re.search(rf"(?<!\w){re.escape(fold(name))}(?!\w){followed_by}", fold(sql)) is not None
