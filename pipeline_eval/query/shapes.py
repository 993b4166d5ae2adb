"""Describe what a nested column holds, in the same terms for every engine."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

from pipeline_eval.query.table import ColumnKind

# `json` has no types within it. `opaque` is anything else that the engine can turn into JSON, and `wrapped` a record
# that it must first unwrap.
Form = Literal["plain", "list", "map", "record", "wrapped", "json", "opaque"]

SPARK_VECTOR = ["type", "size", "indices", "values"]


class Shape(NamedTuple):
    """A type. The parts of a list are its `item`, those of a map its `key` and `item`, and a record's its fields."""

    form: Form
    parts: Mapping[str, "Shape"] = {}
    kind: ColumnKind = "nested"

    @property
    def is_vector(self) -> bool:
        """Whether it is the record in which Spark ML keeps a dense or sparse vector."""
        return self.form == "record" and list(self.parts) == SPARK_VECTOR


JSON, OPAQUE = Shape("json"), Shape("opaque")


def plain(kind: ColumnKind) -> Shape:
    return Shape("plain", kind=kind)


def list_of(item: Shape) -> Shape:
    return Shape("list", {"item": item})


def map_of(key: Shape, item: Shape) -> Shape:
    return Shape("map", {"key": key, "item": item})


def parse_shape(type_name: str, dialect: str, kind_of: Callable[[str], ColumnKind]) -> Shape:
    """The shape of a type as SQL spells it."""
    from sqlglot import exp

    def shape(node: Any) -> Shape:
        if node.is_type("array"):
            return list_of(shape(node.expressions[0]))
        if node.is_type("map"):
            return map_of(*map(shape, node.expressions))
        if node.is_type("struct"):
            named = [part for part in node.expressions if isinstance(part, exp.ColumnDef)]
            return Shape("record", {part.name: shape(part.kind) for part in named})
        if node.is_type("lowcardinality"):
            return shape(node.expressions[0])
        node.set("nullable", False)
        return OPAQUE if node.is_type("json", "variant") else plain(kind_of(node.sql(dialect)))

    return shape(exp.DataType.build(type_name, dialect=dialect, udt=True))
