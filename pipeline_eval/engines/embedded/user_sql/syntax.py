"""Parse the user's SQL into a tree.

DuckDB's own parser reads it, which knows all that DuckDB will run and costs no import.
"""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import takewhile
from typing import Any, NamedTuple

import duckdb

from pipeline_eval.counts.values import column_key
from pipeline_eval.errors import GateError
from pipeline_eval.query.dialects import DUCKDB

Node = dict[str, Any]
# What gives back one of its operands, or a list of them.
_CHOOSES = re.compile(r"OPERATOR_COALESCE|ARRAY_CONSTRUCTOR|COLLATE|list_value|unnest|first|last|any_value")


class ParsedSql(NamedTuple):
    """The expressions in some SQL, and the names that it gives them."""

    expressions: list[Node]  # With the comparisons that USING, NATURAL JOIN, UNION and the like imply.
    names: list[tuple[str, Node]]  # The `column_key` of each name that AS or a position gives an expression.


@lru_cache(maxsize=4)
def parsed(condition: str) -> ParsedSql:
    """A broken condition has nothing in it, and gets its message when it is run."""
    nodes: list[Node] = []
    ctes: dict[str, Node] = {}

    def collect(node: Node) -> Node:
        """It is called for inner nodes first, and for a CTE before the tables that refer to it."""
        if isinstance(node.get("value"), dict) and "query_node" in node["value"]:
            ctes[column_key(node["key"])] = node["value"]
        if node.get("type") == "BASE_TABLE":
            node["cte"] = ctes.get(column_key(node["table_name"]))
        nodes.append(node)
        return node

    def parse(sql: str) -> Node:
        with duckdb.connect(config={"threads": 1}) as connection:
            ((tree,),) = connection.execute(f"SELECT json_serialize_sql({DUCKDB.literal(sql)})").fetchall()
        try:
            return dict(json.loads(tree, object_hook=collect))
        except RecursionError:
            raise GateError(
                "The SQL chains too many operators. Bracket them in groups, as in `(a + b) + (c + d)`."
            ) from None

    if parse(sql := f"SELECT (\n{condition}\n)").get("error_type") == "not implemented":
        parse(_without_pivoted_columns(sql))
    expressions = [node for node in nodes if "class" in node]
    names = [(column_key(node["alias"]), node) for node in expressions if node["alias"]]
    names += [(column_key(name), value) for node in nodes for name, value in _named_by_position(node)]
    return ParsedSql(expressions + [test for node in nodes for test in _implied_comparisons(node, names)], names)


def _without_pivoted_columns(sql: str) -> str:
    """DuckDB gives no tree for a PIVOT whose columns depend on the data."""
    from sqlglot import exp, parse_one
    from sqlglot.errors import SqlglotError

    try:
        tree = parse_one(sql, dialect="duckdb")
    except SqlglotError:
        raise GateError(
            "The PIVOT in the SQL cannot be read. List its columns, as in `ON model IN ('a', 'b')`."
        ) from None
    for pivot in tree.find_all(exp.Pivot):
        if not pivot.unpivot and not pivot.fields:
            listed = [key if isinstance(key, exp.In) else key.isin(exp.null()) for key in pivot.expressions]
            pivot.set("expressions", listed)
    return tree.sql(dialect="duckdb")


def _rows(node: Node) -> list[list[Node]]:
    """The expressions of each row or branch of a query or a table, as far as it spells them out."""
    match node.get("type"):
        case "SELECT_NODE" if node["select_list"][0]["class"] == "STAR":
            return _rows(node["from_table"])
        case "SELECT_NODE":
            return [list(takewhile(lambda value: value["class"] != "STAR", node["select_list"]))]
        case "SET_OPERATION_NODE":
            return [row for branch in node["children"] for row in _rows(branch)]
        case "EXPRESSION_LIST":
            return list(node["values"])
        case "TABLE_FUNCTION":
            return [[node["function"]]]
        case "SUBQUERY":
            return _rows(node["subquery"]["node"])
        case "BASE_TABLE" if node["cte"]:
            return _rows(node["cte"]["query_node"])
    return []


def _is_positional_union(node: Node) -> bool:
    """Or INTERSECT, or EXCEPT."""
    return node.get("type") == "SET_OPERATION_NODE" and "NAME" not in node["setop_type"]


def _named_by_position(node: Node) -> Iterator[tuple[str, Node]]:
    """As in `WITH w(v) AS …`, in `(VALUES …) AS w(v)`, and in a UNION, whose first branch names its columns."""
    if "query_node" in node:
        names, rows = node.get("aliases", []), _rows(node["query_node"])
    elif _is_positional_union(node) and (rows := _rows(node)):
        names = [value["alias"] or value.get("column_names", [""])[-1] for value in rows[0]]
    elif names := node.get("column_name_alias"):
        rows = _rows(node)
    else:
        return
    yield from (pair for row in rows for pair in zip(names, row, strict=False))


def _implied_comparisons(node: Node, names: list[tuple[str, Node]]) -> Iterator[Node]:
    if _is_positional_union(node):
        alike = [_made("list_value", children=list(column)) for column in zip(*_rows(node), strict=False)]
    elif node.get("ref_type") == "NATURAL" or node.get("type") == "SET_OPERATION_NODE":
        alike = [_made("COLUMN_REF", column_names=[name]) for name in dict(names)]
    else:
        alike = [_made("COLUMN_REF", column_names=[name]) for name in node.get("using_columns", ())]
    kind = "COMPARE_UNION" if "UNION" in node.get("setop_type", "") else "COMPARE_EQUAL"
    yield from (_made(kind, left=values, right=values) for values in alike)


def _made(kind: str, **parts: object) -> Node:
    return {"class": kind, "type": kind, "alias": "", **parts}


def name_of(node: Node) -> str:
    return str(node["function_name"].lower() if "function_name" in node else node["type"])


def operands_of(node: Node) -> list[Node]:
    single = [node[key] for key in ("left", "right", "input", "lower", "upper", "child") if node.get(key)]
    listed = [*node.get("children", ()), *(argument["expression"] for argument in node.get("arguments", ()))]
    return single + listed + _selected(node)


def _selected(node: Node) -> list[Node]:
    """The rows that a subquery gives."""
    rows = _rows(node) if node["class"] == "SUBQUERY" else []
    return [row[0] if len(row) == 1 else _made("row", children=row) for row in rows if row]


def values_of(node: Node, position: tuple[int, ...] = ()) -> Iterator[tuple[tuple[int, ...], Node]]:
    """The expressions whose value it may have, each with its position in a tuple."""
    name, operands = name_of(node), operands_of(node)
    if name == "CASE_EXPR":
        operands = [*(check["then_expr"] for check in node["case_checks"]), node["else_expr"]]
    elif name in ("if", "nullif"):
        operands = operands[1:] if name == "if" else operands[:1]
    elif not (name == "row" or _CHOOSES.fullmatch(name) or node.get("subquery_type") == "SCALAR"):
        operands = []
    if not operands:
        yield position, node
    for at, operand in enumerate(operands):
        yield from values_of(operand, (*position, at) if name == "row" else position)


def literal_of(node: Node, *kinds: str) -> str | None:
    return node["literal"]["text"] if node["class"] == "CONSTANT" and node["literal"]["kind"] in kinds else None
