"""Find out what the user's SQL does with a column."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import chain, permutations

from pipeline_eval.counts.values import column_key
from pipeline_eval.engines.embedded.user_sql.syntax import Node, literal_of, name_of, operands_of, parsed, values_of

_ORDERS = re.compile(r"COMPARE_(LESS|GREATER|BETWEEN)\w*")
_EQUALS = re.compile(r"COMPARE_\w+|nullif|(list_|array_)?(contains|has|has_any|has_all|position)")
_ARITHMETIC = re.compile(r"[-+*/%]|//")
_TAKES_JSON = re.compile(r"->>|LAMBDA|json\w*|from_json\w*|OPERATOR_IS_(NOT_)?NULL")  # `->` is parsed as a lambda.
_ALL_TEXT = re.compile(r"\|\||!?~~[*~]?|\^@|(not_)?i?like_escape|concat(_ws)?|starts_with|ends_with|replace")
_FIRST_TEXT = re.compile(
    r"[lr]?trim|lower|upper|left|right|substr(ing)?|len(gth)?|contains|split_part|(try_)?strptime|regexp_\w+"
)
_MAKES_TEXT = re.compile(r"\|\||concat|[lr]?trim|lower|upper|replace")
_TEXT_TYPES = ("text", "varchar", "string")
_DAY = re.compile(r"\d{4}-\d\d-\d\d([T ]\d.*)?\s*")


class ColumnUsage:
    """What a condition does with a column, under the column's name and under the aliases that the SQL gives it.

    An alias that is `taken` means another column. `strings` names the columns that other tables store as strings.
    """

    def __init__(self, condition: str, column: str, taken: Sequence[str] = (), strings: Collection[str] = ()) -> None:
        self._nodes, self._named = parsed(condition) if condition else ([], [])
        self._strings = set(map(column_key, strings))
        self._names = {column_key(column)}
        while aliases := self._known_as(self._gives) - self._names - set(map(column_key, taken)):
            self._names |= aliases
        self._sized_by = self._compared_with(self._nodes, by_size=True)
        self._equal_to = self._compared_with(self._nodes, by_size=False)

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
    def matched_with_column(self) -> bool:
        """Whether it is tested for being equal to a column, as in a join."""
        tests = [node for node in self._nodes if node["type"] != "COMPARE_UNION"]
        return any(map(_column, self._compared_with(tests, by_size=False)))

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
            or any(_column(node) in self._strings for node in self._equal_to)
            or any(_casts_to_text(node) and self._gives(node["child"]) for node in self._nodes)
            or self._in_text_function
        )

    @property
    def as_json(self) -> bool:
        """Whether it is only ever given to JSON's operators and functions, cast to text or tested for NULL."""
        takers = (node for node in self._nodes if _TAKES_JSON.fullmatch(name_of(node)) or _casts_to_text(node))
        taken = {id(operand) for node in takers for operand in [node.get("lhs"), *operands_of(node)[:1]]}
        uses = {id(node) for node in self._nodes if self._is_within(node)}
        return bool(uses) and uses <= taken and all(self._is(node) for node in self._nodes if id(node) in uses)

    @property
    def at_position_0(self) -> bool:
        """Whether it, or a part of it, is indexed with [0]."""
        indexed = (operands_of(node) for node in self._nodes if name_of(node) == "ARRAY_EXTRACT")
        return any(literal_of(index, "INTEGER") == "0" and self._is_within(whole) for whole, index in indexed)

    @property
    def _in_text_function(self) -> bool:
        return self._given_to(_ALL_TEXT) or self._given_to(_FIRST_TEXT, 1)

    def renamed_to(self, names: Sequence[str]) -> bool:
        return not self._known_as(self._spells).isdisjoint(map(column_key, names))

    def _known_as(self, ours: Callable[[Node], bool]) -> set[str]:
        named = {name for name, value in self._named if ours(value)}
        return named | {column_key(alias) for node in self._nodes for alias in self._aliases_in_star(node, ours)}

    def _is(self, node: Node) -> bool:
        return _column(node) in self._names

    def _is_within(self, node: Node) -> bool:
        """Whether it is the column, or a field or an item at any depth of it."""
        if name_of(node) in ("ARRAY_EXTRACT", "STRUCT_EXTRACT"):
            return self._is_within(operands_of(node)[0])
        return not self._names.isdisjoint(map(column_key, node.get("column_names", ())))

    def _gives(self, node: Node) -> bool:
        return any(self._is(value) for _, value in values_of(node))

    def _spells(self, node: Node) -> bool:
        """Whether it gives the column, and otherwise only strings or NULL."""
        others = (value for _, value in values_of(node) if not self._is(value))
        return self._gives(node) and all(literal_of(value, "STRING", "NULL_LITERAL") is not None for value in others)

    def _given_to(self, functions: re.Pattern[str], first: int | None = None) -> bool:
        calls = (node for node in self._nodes if functions.fullmatch(name_of(node)))
        return any(self._gives(operand) for call in calls for operand in operands_of(call)[:first])

    def _aliases_in_star(self, node: Node, ours: Callable[[Node], bool]) -> list[str]:
        renamed = [
            entry["value"] for entry in node.get("rename_list", ()) if column_key(entry["key"]["column"]) in self._names
        ]
        return renamed + [entry["key"] for entry in node.get("replace_list", ()) if ours(entry["value"])]

    def _compared_with(self, nodes: list[Node], *, by_size: bool) -> list[Node]:
        """What it is compared with, by size or else for equality."""
        others = []
        for node in nodes:
            name = node.get("comparison_type") or name_of(node)
            if _EQUALS.fullmatch(name) and bool(_ORDERS.fullmatch(name)) == by_size:
                sides = [[*values_of(operand)] for operand in operands_of(node)]
                for ours, theirs in permutations([[*chain(*sides[:1])], [*chain(*sides[1:])]]):
                    positions = {position for position, value in ours if self._is(value)}
                    others += [value for position, value in theirs if position in positions]
        return list(self._followed(others))

    def _followed(self, nodes: list[Node]) -> Iterator[Node]:
        """The expressions, and those that the names among them stand for."""
        pending, seen = list(nodes), set()
        while pending:
            yield (node := pending.pop())
            if (column := _column(node)) and column not in seen:
                seen.add(column)
                pending += [value for name, named in self._named if name == column for _, value in values_of(named)]


def _column(node: Node) -> str | None:
    """The `column_key` of the column that it refers to, if it is such a reference."""
    return column_key(node["column_names"][-1]) if node["class"] == "COLUMN_REF" else None


def _casts_to_text(node: Node) -> bool:
    return node["class"] == "CAST" and node["type_expr"].get("type_name", "").lower() in _TEXT_TYPES


def _is_text(node: Node) -> bool:
    """Whether it is a string, or one that is made of constants."""
    if _MAKES_TEXT.fullmatch(name_of(node)) or _casts_to_text(node):
        return all(_is_text(operand) or _is_number(operand) for operand in operands_of(node))
    return literal_of(node, "STRING") is not None


def _is_number(node: Node) -> bool:
    if _ARITHMETIC.fullmatch(name_of(node)) or (node["class"] == "CAST" and not _casts_to_text(node)):
        return all(map(_is_number, operands_of(node)))
    return literal_of(node, "INTEGER", "NUMERIC") is not None


def _day(node: Node) -> str | None:
    """'2026-03-01' is a day, however the file spells it, and so no string."""
    text = literal_of(node["child"] if node["class"] == "CAST" else node, "STRING")
    return text if text and _DAY.fullmatch(text) else None
