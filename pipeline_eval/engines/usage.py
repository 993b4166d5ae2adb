"""What the user's SQL does with a column.

DuckDB's own parser reads it, which knows all that DuckDB will run and costs no import.
"""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, permutations
from typing import Any

import duckdb

from pipeline_eval.counts.values import fold
from pipeline_eval.errors import GateError
from pipeline_eval.query.dialects import DUCKDB

Node = dict[str, Any]
_ORDERS = re.compile(r"COMPARE_(LESS|GREATER|BETWEEN)\w*")
_EQUALS = re.compile(r"COMPARE_\w+|nullif|(list_|array_)?(contains|has|has_any|has_all|position)")
_ARITHMETIC = re.compile(r"[-+*/%]|//")
# What gives back one of its operands, or a list of them.
_CHOOSES = re.compile(r"OPERATOR_COALESCE|ARRAY_CONSTRUCTOR|COLLATE|list_value|unnest|first|last|any_value")
_ALL_TEXT = re.compile(r"\|\||!?~~[*~]?|\^@|(not_)?i?like_escape|concat(_ws)?|starts_with|ends_with|replace")
_FIRST_TEXT = re.compile(
    r"[lr]?trim|lower|upper|left|right|substr(ing)?|len(gth)?|contains|split_part|(try_)?strptime|regexp_\w+"
)
_MAKES_TEXT = re.compile(r"\|\||concat|[lr]?trim|lower|upper|replace")
_TEXT_TYPES = ("text", "varchar", "string")
_DAY = re.compile(r"\d{4}-\d\d-\d\d([T ]\d.*)?\s*")


class Usage:
    """Of a column in a condition, under its own name and under those that the SQL gives it, unless they are `taken`."""

    def __init__(self, condition: str, column: str, taken: Sequence[str] = ()) -> None:
        self._nodes = _parsed(condition) if condition else []
        self._names = {fold(column)}
        while aliases := self._known_as(self._gives) - self._names - set(map(fold, taken)):
            self._names |= aliases
        self._sized_by, self._equal_to = self._rivals(by_size=True), self._rivals(by_size=False)

    @property
    def ordered(self) -> bool:
        """Whether its size matters, in a comparison or in arithmetic. A number cut from its text may have its name."""
        return bool(self._sized_by) or (self._given_to(_ARITHMETIC) and not self._in_text_function)

    @property
    def ordered_as_number(self) -> bool:
        return any(map(_is_number, self._sized_by))

    @property
    def equated(self) -> bool:
        """Whether it is tested for being some number."""
        return any(map(_is_number, self._equal_to))

    @property
    def days(self) -> list[str]:
        """The days and times that it is tested for being."""
        return [day for node in self._equal_to if (day := _day(node))]

    @property
    def limiting_days(self) -> list[str]:
        """The days and times that it is tested for being before or after."""
        return [day for node in self._sized_by if (day := _day(node))]

    @property
    def as_text(self) -> bool:
        """Whether its spelling matters, as '1.10' is not '1.1'."""
        return (
            any(_is_text(node) and not _day(node) for node in self._equal_to)
            or any(_casts_to_text(node) and self._gives(node["child"]) for node in self._nodes)
            or self._in_text_function
        )

    @property
    def _in_text_function(self) -> bool:
        return self._given_to(_ALL_TEXT) or self._given_to(_FIRST_TEXT, 1)

    def renamed_to(self, names: Sequence[str]) -> bool:
        return not self._known_as(self._spells).isdisjoint(map(fold, names))

    def _known_as(self, ours: Callable[[Node], bool]) -> set[str]:
        return {fold(alias) for node in self._nodes for alias in self._aliases(node, ours)}

    def _is(self, node: Node) -> bool:
        return node["class"] == "COLUMN_REF" and fold(node["column_names"][-1]) in self._names

    def _gives(self, node: Node) -> bool:
        return any(self._is(value) for _, value in _values(node))

    def _spells(self, node: Node) -> bool:
        """Whether it gives the column, and otherwise only strings or NULL."""
        others = (value for _, value in _values(node) if not self._is(value))
        return self._gives(node) and all(_literal(value, "STRING", "NULL_LITERAL") is not None for value in others)

    def _given_to(self, functions: re.Pattern[str], first: int | None = None) -> bool:
        calls = (node for node in self._nodes if functions.fullmatch(_name(node)))
        return any(self._gives(operand) for call in calls for operand in _operands(call)[:first])

    def _aliases(self, node: Node, ours: Callable[[Node], bool]) -> list[str]:
        renamed = [own["value"] for own in node.get("rename_list", ()) if fold(own["key"]["column"]) in self._names]
        renamed += [own["key"] for own in node.get("replace_list", ()) if ours(own["value"])]
        return [node["alias"]] if node["alias"] and ours(node) else renamed

    def _rivals(self, *, by_size: bool) -> list[Node]:
        """What it is compared with, by size or else for equality."""
        rivals = []
        for node in self._nodes:
            name = node.get("comparison_type") or _name(node)
            if _EQUALS.fullmatch(name) and bool(_ORDERS.fullmatch(name)) == by_size:
                sides = [[*_values(operand)] for operand in _operands(node)]
                for ours, theirs in permutations([[*chain(*sides[:1])], [*chain(*sides[1:])]]):
                    places = {place for place, value in ours if self._is(value)}
                    rivals += [value for place, value in theirs if place in places]
        return rivals


@lru_cache(maxsize=4)
def _parsed(condition: str) -> list[Node]:
    """Every expression in it. A broken one has none, and gets its message when it is run."""
    nodes = []

    def collect(node: Node) -> Node:
        if "class" in node:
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
    return nodes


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
            pivot.set(
                "expressions", [own if isinstance(own, exp.In) else own.isin(exp.null()) for own in pivot.expressions]
            )
    return tree.sql(dialect="duckdb")


def _name(node: Node) -> str:
    return str(node["function_name"].lower() if "function_name" in node else node["type"])


def _operands(node: Node) -> list[Node]:
    single = [node[key] for key in ("left", "right", "input", "lower", "upper", "child") if node.get(key)]
    listed = [*node.get("children", ()), *(argument["expression"] for argument in node.get("arguments", ()))]
    return single + listed + _selected(node)


def _selected(node: Node) -> list[Node]:
    """The rows that a subquery gives, as far as it spells them out."""
    select = node["subquery"]["node"] if node["class"] == "SUBQUERY" else {}
    rows = select.get("from_table", {}).get("values") or [select.get("select_list")]
    return [row[0] if len(row) == 1 else {"class": "", "type": "row", "children": row} for row in rows if row]


def _values(node: Node, place: tuple[int, ...] = ()) -> Iterator[tuple[tuple[int, ...], Node]]:
    """The expressions whose value it may have, each with its place in a tuple."""
    name, operands = _name(node), _operands(node)
    if name == "CASE_EXPR":
        operands = [*(check["then_expr"] for check in node["case_checks"]), node["else_expr"]]
    elif name in ("if", "nullif"):
        operands = operands[1:] if name == "if" else operands[:1]
    elif not (name == "row" or _CHOOSES.fullmatch(name) or node.get("subquery_type") == "SCALAR"):
        operands = []
    if not operands:
        yield place, node
    for at, operand in enumerate(operands):
        yield from _values(operand, (*place, at) if name == "row" else place)


def _literal(node: Node, *kinds: str) -> str | None:
    return node["literal"]["text"] if node["class"] == "CONSTANT" and node["literal"]["kind"] in kinds else None


def _casts_to_text(node: Node) -> bool:
    return node["class"] == "CAST" and node["type_expr"].get("type_name", "").lower() in _TEXT_TYPES


def _is_text(node: Node) -> bool:
    """Whether it is a string, or one that is made of constants."""
    if _MAKES_TEXT.fullmatch(_name(node)) or _casts_to_text(node):
        return all(_is_text(operand) or _is_number(operand) for operand in _operands(node))
    return _literal(node, "STRING") is not None


def _is_number(node: Node) -> bool:
    if _ARITHMETIC.fullmatch(_name(node)) or (node["class"] == "CAST" and not _casts_to_text(node)):
        return all(map(_is_number, _operands(node)))
    return _literal(node, "INTEGER", "NUMERIC") is not None


def _day(node: Node) -> str | None:
    """'2026-03-01' is a day, however the file spells it, and so no string."""
    text = _literal(node["child"] if node["class"] == "CAST" else node, "STRING")
    return text if text and _DAY.fullmatch(text) else None
