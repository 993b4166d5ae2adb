"""Give JSON values the types that they would have in Parquet: records, lists, text, numbers and booleans."""

import json
from collections import Counter
from typing import Any

from pipeline_eval.counts.values import column_key
from pipeline_eval.engines.base import ColumnRef, Engine
from pipeline_eval.errors import DataError
from pipeline_eval.query.dialects import DUCKDB
from pipeline_eval.query.scan import render
from pipeline_eval.query.table import mentions

_MOST_KEYS = 1000  # An object with more is keyed by values, such as ids.


def typed_json(engine: Engine, ref: ColumnRef, user_sql: str) -> str:
    """A JSON column with the types of all its rows. What has no one type stays JSON, and the SQL may not name it."""
    structure, has_long_numbers = engine.fetch_one(render("json_structure", column=ref.sql, table=ref.relation))
    # DuckDB proposes unsigned integers, which overflow in a subtraction.
    integer = "HUGEINT" if has_long_numbers else "BIGINT"

    def settled(found: Any, path: tuple[str, ...]) -> Any:
        if isinstance(found, list):
            return [settled(found[0], path)]
        if isinstance(found, dict):
            if (flaw := _flaw_of_keys(found)) is None:
                return {key: settled(value, (*path, key)) for key, value in found.items()}
        elif found == "JSON":
            flaw = "has no one type"
        else:
            return integer if found.endswith("INT") else found
        if all(_names(user_sql, key) for key in path):
            raise DataError(_refusal(ref, path, flaw))
        return "JSON"

    types = settled(json.loads(structure or '"NULL"'), ())
    return f"JSON_TRANSFORM({ref.sql}, {DUCKDB.literal(json.dumps(types))})"


def _flaw_of_keys(keys: dict[str, Any]) -> str | None:
    """Why DuckDB can make no record of an object."""
    if len(keys) > _MOST_KEYS:
        return f"has more than {_MOST_KEYS:,} keys"
    if "" in keys:
        return "has an empty key"
    if max(Counter(map(column_key, keys)).values()) > 1:
        return "has keys that differ only in letter case"
    return None


def _names(sql: str, key: str) -> bool:
    """Whether the SQL may name a field, as in `m.env` or `m['env']`."""
    return mentions(sql, key) or column_key(f"[{DUCKDB.literal(key)}]") in column_key(sql)


def _refusal(ref: ColumnRef, path: tuple[str, ...], flaw: str) -> str:
    column = ref.column.name
    example = f"{column}->>{DUCKDB.literal('.'.join(['$', *path]))}"
    return (
        f"{ref.table.label}: {'.'.join([column, *path])!r} {flaw} over all rows. Read it as text with JSON"
        f" operators, as in `{example}`."
    )
