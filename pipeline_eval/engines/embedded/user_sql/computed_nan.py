"""Make NaN a missing value where a filter computes one, as a cast of the text NaN does, or infinity less infinity."""

import json
import re
from collections.abc import Callable

from pipeline_eval.engines.base import Row
from pipeline_eval.engines.embedded.user_sql.syntax import Node
from pipeline_eval.query.dialects import DUCKDB
from pipeline_eval.query.table import Table, mentions

# For a value of any other type, DuckDB simplifies this away before it reads a row.
_UNLESS_NAN = (
    "CASE WHEN TYPEOF(pe_value) IN ('FLOAT', 'DOUBLE') AND ISNAN(TRY_CAST(pe_value AS DOUBLE)) THEN NULL"
    " ELSE pe_value END"
)
_FLOAT_TYPE = re.compile(r"\b(double|float[48]?|real)\b", re.IGNORECASE)
_OPERANDS = {"COMPARISON": ("left", "right"), "BETWEEN": ("input", "lower", "upper")}
_TESTS_OF_CHILDREN = {"COMPARE_IN", "COMPARE_NOT_IN", "OPERATOR_IS_NULL", "OPERATOR_IS_NOT_NULL", "OPERATOR_COALESCE"}


def with_computed_nan_as_null(where: str, table: Table, fetch_all: Callable[[str], list[Row]]) -> str:
    """The filter with a guard around each value that it computes and then tests. Without floats, it needs none."""
    # Text that the filter reads as numbers is stored under another name.
    floats = [c for c in table.columns if c.kind in ("float", "float32", "nested") or c.stored_name != c.name]
    if not (_FLOAT_TYPE.search(where) or any(mentions(where, column.name) for column in floats)):
        return where

    def call(function: str, text: str) -> str:
        return str(fetch_all(f"SELECT {function}({DUCKDB.literal(text)})")[0][0])

    def guarded(value: Node) -> Node:
        tree = json.loads(guard, object_hook=lambda node: value if node.get("column_names") == ["pe_value"] else node)
        return dict(tree["statements"][0]["node"]["select_list"][0])

    def all_guarded(operands: list[Node]) -> list[Node]:
        if any(map(_is_nan, operands)):  # The filter looks for NaN itself.
            return operands
        return [guarded(operand) if _is_computed(operand) else operand for operand in operands]

    def with_guards(node: Node) -> Node:
        if node.get("class") == "OPERATOR" and node["type"] in _TESTS_OF_CHILDREN:
            return node | {"children": all_guarded(node["children"])}
        sides = _OPERANDS.get(node.get("class", ""), ())
        return node | dict(zip(sides, all_guarded([node[side] for side in sides]), strict=True))

    guard, written = (call("json_serialize_sql", f"SELECT ({sql}\n)") for sql in (_UNLESS_NAN, where))
    if (tree := json.loads(written, object_hook=with_guards)) == json.loads(written):
        return where
    return call("json_deserialize_sql", json.dumps(tree)).removeprefix("SELECT ")


def _is_nan(value: Node) -> bool:
    return not _is_computed(value) and value["class"] != "COLUMN_REF" and '"nan"' in json.dumps(value).lower()


def _is_computed(value: Node) -> bool:
    """A column comes without NaN, and a constant is the user's own choice."""
    if value["class"] == "CAST":
        return bool(value["child"]["class"] != "CONSTANT")
    return value["class"] not in ("COLUMN_REF", "CONSTANT", "STAR")
