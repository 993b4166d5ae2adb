"""Make NaN a missing value where a filter computes one, as a cast of the text NaN does, or infinity less infinity."""

import json
import re
from collections.abc import Callable, Iterator

from pipeline_eval.counts.values import column_key
from pipeline_eval.engines.base import Row
from pipeline_eval.engines.embedded.user_sql.syntax import Node, literal_of, name_of, operands_of
from pipeline_eval.query.dialects import DUCKDB
from pipeline_eval.query.table import Table, mentions

# For a value of any other type, DuckDB simplifies this away before it reads a row. The type is taken from the value as
# it was written, without the guards within it, which keeps nested guards small.
_UNLESS_NAN = (
    "CASE WHEN TYPEOF(pe_written) IN ('FLOAT', 'DOUBLE') AND ISNAN(TRY_CAST(pe_value AS DOUBLE)) THEN NULL"
    " ELSE pe_value END"
)
_FLOAT_TYPE = re.compile(r"\b(double|float[48]?|real)\b", re.IGNORECASE)
_HANDS_NAN_ON = {"+", "-", "*", "/", "%"}  # So in a formula, the last step alone needs the guard.
_TESTS_FOR_NAN = {"isnan", "isfinite"}
_NEVER_A_COMPUTED_FLOAT = re.compile(
    r"COLUMN_REF|VALUE_\w+|STAR|LAMBDA|COLLATE|COMPARE_\w+|CONJUNCTION_\w+|OPERATOR_(NOT|IS_\w+|UNPACK)"
)


def with_computed_nan_as_null(where: str, table: Table, fetch_all: Callable[[str], list[Row]]) -> str:
    """The filter with a guard around each value that it computes and then uses. Without floats, it needs none."""
    # Text that the filter reads as numbers is stored under another name.
    floats = [c.name for c in table.columns if c.kind in ("float", "float32", "nested") or c.stored_name != c.name]
    floats = [name for name in floats if mentions(where, name)]
    if not (floats or _FLOAT_TYPE.search(where)):
        return where

    def call(function: str, text: str) -> str:
        return str(fetch_all(f"SELECT {function}({DUCKDB.literal(text)})")[0][0])

    def parse(sql: str) -> tuple[Node, list[Node]]:
        """The tree of some SQL, and its expressions from the inside out."""
        nodes: list[Node] = []

        def collect(node: Node) -> Node:
            nodes.append(node)
            return node

        tree = json.loads(call("json_serialize_sql", f"SELECT ({sql}\n)"), object_hook=collect)
        return tree, [node for node in nodes if "class" in node]

    tree, expressions = parse(where)
    values = [(value, json.dumps(value)) for value in _to_guard(expressions, floats)]
    if not values:
        return where
    guard = json.dumps(parse(_UNLESS_NAN)[1][-1])
    for value, written in values:
        _put_in_guard(value, json.loads(written), guard)
    return call("json_deserialize_sql", json.dumps(tree)).removeprefix("SELECT ")


def _put_in_guard(value: Node, written: Node, guard: str) -> None:
    """Change a value, in its place in the tree, into the guard around it."""
    parts = {("pe_value",): value | {"alias": ""}, ("pe_written",): written | {"alias": ""}}
    guarded = json.loads(guard, object_hook=lambda node: parts.get(tuple(node.get("column_names", ())), node))
    value.clear()
    value.update(guarded, alias=written["alias"])


def _to_guard(expressions: list[Node], floats: list[str]) -> Iterator[Node]:
    """The computed operands, from the inside out, but none in which the filter looks for NaN itself."""
    sought = {id(part) for node in expressions if _looks_for_nan(node) for part in _with_its_parts(node)}
    for node in expressions:
        if id(node) not in sought and name_of(node) not in _HANDS_NAN_ON:
            # A function may take a NaN in, as SIGN does. Most that are nested deeply work on text.
            is_function = node["class"] in ("FUNCTION", "CAST")
            computed = filter(_is_computed, _operands(node))
            yield from (value for value in computed if not is_function or _involves_floats(value, floats))
    # A number that stands for the whole condition is true unless it is zero.
    yield from (whole for whole in expressions[-1:] if _is_computed(whole) and _involves_floats(whole, floats))


def _operands(node: Node) -> list[Node]:
    """What a subquery selects is sent as written."""
    if node["class"] == "SUBQUERY":
        return [node["child"]] if node.get("child") else []
    return [*operands_of(node), *(check["when_expr"] for check in node.get("case_checks", ()))]


def _with_its_parts(node: Node) -> Iterator[Node]:
    yield node
    for operand in filter(_is_computed, _operands(node)):
        yield from _with_its_parts(operand)


def _involves_floats(value: Node, floats: list[str]) -> bool:
    text = column_key(json.dumps(value, ensure_ascii=False))
    quoted_names = (json.dumps(column_key(name), ensure_ascii=False) for name in floats)
    return bool(_FLOAT_TYPE.search(text)) or any(name in text for name in quoted_names)


def _looks_for_nan(node: Node) -> bool:
    """As `isnan(x - y)` does, or `x - y = 'NaN'`."""
    if not name_of(node).startswith("COMPARE_"):
        return name_of(node) in _TESTS_FOR_NAN
    constants = (operand["child"] if operand["class"] == "CAST" else operand for operand in operands_of(node))
    return any((literal_of(constant, "STRING") or "").lower() == "nan" for constant in constants)


def _is_computed(value: Node) -> bool:
    """A column comes without NaN, and a constant is the user's own choice."""
    if value["class"] == "CAST":
        return bool(value["child"]["class"] != "CONSTANT")
    return not _NEVER_A_COMPUTED_FLOAT.fullmatch(value["type"])
