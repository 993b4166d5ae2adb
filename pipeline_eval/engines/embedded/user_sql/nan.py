"""Make NaN a missing value in DuckDB's SQL. DuckDB itself takes it for a number that exceeds all others."""

import re
from typing import Any

from pipeline_eval.counts.values import column_key
from pipeline_eval.query.dialects import DUCKDB

_FIELD = r'"?\.(?:"|\w++(?!\s*\())'  # What follows a record's name in `m.score`, but not in `m.*` or `m.to_json()`.


def without_nan(value: str, kind: Any, user_sql: str, name: str = "") -> str:
    """A value of a DuckDB type, with NULL for each NaN in it that the user's SQL may see. It may come back as it is.

    Give its `name` if the SQL can reach it by that alone, and not also through a `*`.
    """
    match kind.id:
        case "float" | "double":
            return DUCKDB.unless_nan(value)
        case "list" | "array":
            return _list(value, kind.children[0][1], kind, user_sql) or value
        case "map":
            values = _list(f"MAP_VALUES({value})", kind.children[1][1], f"{kind.children[1][1]}[]", user_sql)
            return f"MAP(MAP_KEYS({value}), {values})" if values else value
        case "struct":
            return _struct(value, kind, user_sql, name)
    return value


def _list(value: str, item_kind: Any, kind: object, user_sql: str) -> str | None:
    item = without_nan("pe_item", item_kind, user_sql)
    return None if item == "pe_item" else f"LIST_TRANSFORM({value}, lambda pe_item: {item})::{kind}"


def _struct(value: str, kind: Any, user_sql: str, name: str) -> str:
    by_fields = bool(name) and not _has(user_sql, name, followed_by=f"(?!{_FIELD})")
    stored = {field: f"STRUCT_EXTRACT({value}, {DUCKDB.literal(field)})" for field, _ in kind.children}
    named = {
        field: without_nan(stored[field], field_kind, user_sql, field if by_fields else "")
        for field, field_kind in kind.children
        if _has(user_sql, field)
    }
    if named.items() <= stored.items():
        return value
    # Where the SQL only picks fields, the others are left out, so that DuckDB need not read them.
    return _packed(named) if by_fields else f"CASE WHEN {value} IS NOT NULL THEN {_packed(stored | named)} END"


def _packed(fields: dict[str, str]) -> str:
    return f"{{{', '.join(f'{DUCKDB.literal(field)}: {value}' for field, value in fields.items())}}}"


def _has(sql: str, name: str, followed_by: str = "") -> bool:
    """Strings are searched too, since `m['score']` names a field."""
    return re.search(rf"(?<!\w){re.escape(column_key(name))}(?!\w){followed_by}", column_key(sql)) is not None
